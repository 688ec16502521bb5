"""Merge new files into a set's records. A student with no new file is unchanged."""

import datetime as dt
import re
from pathlib import PurePosixPath

from nbformat import NotebookNode

from course_kit.paths import write_atomically
from instructor.grading.directory import SetDirectory
from instructor.grading.records import Record, link_records, load_records, save_records
from instructor.grading.roster import Roster
from instructor.grading.selection import Upload, group_by_student, select_notebook


def store_uploads(
    directory: SetDirectory,
    uploads: list[Upload],
    roster: Roster,
    starter: NotebookNode,
) -> list[Record]:
    """Store each student's selected notebook, and return all the set's records."""
    old_records = load_records(directory)
    students = roster.list_students()
    links = link_records(students, old_records)
    student_files, unmatched_files = group_by_student(uploads, roster)
    sources = {upload.source for upload in uploads}

    old_keys = {record.key for record in old_records}
    records = []
    for student in students:
        key = student.key
        while key in old_keys:  # an earlier roster may have used it for someone else
            key += "_"
        record = links.get(student) or Record(key)
        record.id, record.name = "".join(student.ids[:1]), student.name
        record.is_in_roster = True
        if (
            record.file
            and not directory.get_notebook_path("submitted", record.key).exists()
        ):
            record = Record(record.key, record.id, record.name)
        for source in sources:
            record.other_digests.pop(source, None)
        if files := student_files.get(student):
            _store_student_files(directory, record, files, starter, len(uploads) == 1)
        elif not record.file and record.source in sources:
            record.notes = []
        record.is_marked_late |= student.is_late
        records.append(record)

    keys = {record.key for record in records}
    unmatched_records = []
    for record in old_records:
        if record.key and record.key not in keys and record.file:
            record.is_in_roster = False
            records.append(record)
        elif not record.key and record.source not in {"", *sources}:
            unmatched_records.append(record)
    # An unmatched file from another source stays listed until it is given again.
    digests = {upload.digest for upload in uploads}
    records += [r for r in unmatched_records if r.file_digest not in digests]
    records += [
        Record(file=u.name, source=u.source, file_digest=u.digest, notes=[reason])
        for u, reason in unmatched_files
    ]
    save_records(directory, records)
    return records


def _store_student_files(
    directory: SetDirectory,
    record: Record,
    files: list[Upload],
    starter: NotebookNode,
    is_only_file: bool,
) -> None:
    selection = select_notebook(files, starter, directory.set_name)
    record.notes = list(selection.notes)
    for file in selection.other_files:
        record.other_digests.setdefault(file.source, []).append(file.digest)
    if selection.is_ambiguous:
        record.file, record.graded = "", False
    upload = selection.upload
    if not upload:
        record.source = record.source if record.file else files[0].source
        return
    if record.file and _is_superseded(upload, record) and not is_only_file:
        record.notes.append(
            f"{upload.name} is older than {record.file}, and was not graded. "
            "To use it, grade it alone"
        )
        return

    if upload.digest != record.file_digest:
        if record.file_digest and upload.source != record.source:
            record.replaced_digests.append(record.file_digest)
        record.graded, record.submitted_at, record.is_marked_late = False, "", False
    record.file, record.source = upload.name, upload.source
    record.file_digest = upload.digest
    if not record.is_reusable:  # a busy machine may have caused its crash or timeout
        record.input_digest = ""
    site_path = upload.site_path
    if site_path.site:
        record.feedback_name = _build_feedback_name(site_path.path)
        record.is_marked_late = site_path.is_late
    if site_path.submitted_at:
        record.submitted_at = site_path.submitted_at.isoformat()
    write_atomically(directory.get_notebook_path("submitted", record.key), upload.data)


def _is_superseded(upload: Upload, record: Record) -> bool:
    """Return whether `upload` is from an older download than the stored notebook."""
    if upload.source == record.source or upload.digest == record.file_digest:
        return False
    time = upload.site_path.submitted_at
    if time and record.submitted_at:
        return time < dt.datetime.fromisoformat(record.submitted_at)
    return upload.digest in record.replaced_digests


def _build_feedback_name(path: str) -> str:
    """Return the downloaded name, up to any inner zip, with the suffix .html."""
    outer_path = re.split(r"(?i)(?<=\.zip)/", path)[0]
    return str(PurePosixPath(outer_path).with_suffix(".html"))
