"""The notes on a submission, for grades.csv, the terminal and the marking page."""

import datetime as dt
import math

from instructor.grading.nbgrader_adapter import Marks
from instructor.grading.records import Record

MAX_LISTED_NAMES = 5  # empirical


def list_notes(
    record: Record, records: list[Record], marks: Marks | None, due: dt.datetime | None
) -> list[str]:
    """Return the notes on `record`, which is one of the set's `records`."""
    notes = [*_list_lateness_notes(record, due), *record.notes]
    if record.file:
        notes += record.run_notes
    if not record.is_in_roster:
        notes.append("not in the roster")
    if record.key and record.file and not record.graded and not notes:
        notes.append("grading was interrupted: grade again")
    if marks:
        notes += _list_duplicate_notes(record, records)
        notes += _list_manual_score_notes(record, marks)
    return list(dict.fromkeys(notes))


def _list_lateness_notes(record: Record, due: dt.datetime | None) -> list[str]:
    if not record.file:
        return []
    if due and record.submitted_at:
        delay = dt.datetime.fromisoformat(record.submitted_at) - due.astimezone()
        if delay > dt.timedelta(0):
            hours, minutes = divmod(math.ceil(delay / dt.timedelta(minutes=1)), 60)
            return [f"late by {hours} h {minutes} min"]
    return ["late, according to the course site"] if record.is_marked_late else []


def _list_duplicate_notes(record: Record, records: list[Record]) -> list[str]:
    labels = [
        other.label
        for other in records
        if other.graded and other is not record
        if other.answer_digest and other.answer_digest == record.answer_digest
    ]
    if len(labels) > MAX_LISTED_NAMES:
        labels = [f"{len(labels)} other students"]
    return (
        [f"the answers are identical to those of {', '.join(labels)}"] if labels else []
    )


def _list_manual_score_notes(record: Record, marks: Marks) -> list[str]:
    notes = []
    for name, grade in marks.grades.items():
        manual_score, auto_score = grade.manual_score, grade.auto_score
        if manual_score is None:
            continue
        given = f"{name} was given {manual_score:g} by hand"
        if grade.score is None:
            notes.append(f"the work changed after {given}: confirm it")
        elif record.stale_overrides.get(name) == manual_score != auto_score:
            outcome = "no score" if auto_score is None else f"{auto_score:g}"
            notes.append(f"{given}, which stands, but the check now gives {outcome}")
    return notes
