"""Write a set's grades, upload file, feedback and overview from the gradebook."""

import datetime as dt
import io
from collections import Counter
from collections.abc import Container
from zipfile import ZIP_DEFLATED, ZipFile

from course_kit.paths import write_atomically
from instructor.grading.directory import SetDirectory, create_private_directory
from instructor.grading.export import Export, format_csv
from instructor.grading.nbgrader_adapter import SetGradebook, get_points
from instructor.grading.notes import list_notes
from instructor.grading.pages import (
    Result,
    SubmissionStatus,
    render_feedback,
    render_overview,
)
from instructor.grading.records import Record, load_records, save_records


def write_reports(
    directory: SetDirectory,
    gradebook: SetGradebook,
    due: dt.datetime | None,
    sources: Container[str] = (),
) -> list[str]:
    """Write every report, and return the lines to print. The last is the summary.

    Unchanged notes are repeated only for the files from `sources`.
    """
    records = load_records(directory)
    results = []
    for record in records:
        marks = gradebook.read_marks(record.key) if record.graded else None
        results.append(Result(record, marks, list_notes(record, records, marks, due)))
    starter = directory.read_notebook("source")
    assert starter is not None
    points = get_points(starter)

    output_directory = directory.output_directory
    create_private_directory(output_directory)
    write_atomically(output_directory / "grades.csv", _format_grades(results, points))
    overview = render_overview(directory.set_number, starter, results)
    write_atomically(output_directory / "overview.html", _encode_page(overview))
    _write_feedback(directory, results)

    lines = _list_note_lines(results, sources)
    lines += _list_changed_totals(results)
    lines += _write_upload(directory, results, sum(points.values()))
    counts = Counter(result.status for result in results)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    lines.append(
        f"{directory.set_name}: {summary}. "
        f"Grades and feedback are in {output_directory}"
    )
    for record in records:
        record.previous_total = None
    save_records(directory, records)
    # A file name could hold a terminal's escape codes.
    return ["".join(filter(str.isprintable, line)) for line in lines]


def _encode_page(page: str) -> bytes:
    return page.encode(errors="replace")


def _format_grades(results: list[Result], points: dict[str, float]) -> bytes:
    """Return grades.csv, in which a mark that nobody has given is empty, not 0."""
    columns = [
        "id",
        "name",
        "status",
        "total",
        "out_of",
        "so_far",
        *points,
        "file",
        "notes",
    ]
    rows: list[list[object]] = [list(columns)]
    for result in results:
        record, marks = result.record, result.marks
        row: dict[str, object] = {
            "id": record.id,
            "name": record.name,
            "status": result.status,
            "out_of": sum(points.values()),
            "file": record.file,
            "notes": ". ".join(result.notes),
        }
        if marks:
            row |= {name: grade.score for name, grade in marks.grades.items()}
            row["so_far"] = marks.total
            row["total"] = marks.total if marks.is_complete else None
        rows.append([row.get(column) for column in columns])
    return format_csv(rows, "utf-8-sig")  # Excel needs the byte-order mark


def _write_feedback(directory: SetDirectory, results: list[Result]) -> None:
    """Write a page for each student, and a zip of them under the downloaded names."""
    feedback_directory = directory.output_directory / "feedback"
    feedback_directory.mkdir(exist_ok=True)
    obsolete_pages = set(feedback_directory.glob("*.html"))
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for result in results:
            record, marks = result.record, result.marks
            notebook = marks and directory.read_notebook("autograded", record.key)
            if marks and notebook:
                page = _encode_page(render_feedback(notebook, record, marks))
                path = feedback_directory / f"{record.key}.html"
                write_atomically(path, page)
                obsolete_pages.discard(path)
                is_unique = record.feedback_name not in {"", *archive.namelist()}
                archive.writestr(record.feedback_name if is_unique else path.name, page)
    write_atomically(directory.output_directory / "feedback.zip", buffer.getvalue())
    for path in obsolete_pages:
        path.unlink()


def _list_note_lines(results: list[Result], sources: Container[str]) -> list[str]:
    """Return a line for each new or repeated note, and store it in its record."""
    lines = []
    for result in results:
        record, line = result.record, ""
        if result.notes or result.status is SubmissionStatus.NO_SUBMISSION:
            line = f"{record.label}: {'. '.join(result.notes) or result.status}"
        if line and (line != record.reported_line or record.source in sources):
            lines.append(line)
        record.reported_line = line
    return lines


def _list_changed_totals(results: list[Result]) -> list[str]:
    return [
        f"{result.record.label}: the total{'' if marks.is_complete else ' so far'} "
        f"changed from {previous:g} to {marks.total:g}"
        for result in results
        if (marks := result.marks)
        and (previous := result.record.previous_total) is not None
        and f"{previous:g}" != f"{marks.total:g}"
    ]


def _write_upload(
    directory: SetDirectory, results: list[Result], max_total: float
) -> list[str]:
    """Write upload.csv if the roster was an export, and return the lines to print."""
    export = Export.load(directory)
    if not export:
        return []
    records: list[Record] = [result.record for result in results]
    totals = {
        r.record.key: r.marks.total for r in results if r.marks and r.marks.is_complete
    }
    data = export.format_upload(directory.set_number, records, totals)
    write_atomically(directory.output_directory / "upload.csv", data)

    heading = export.get_heading(directory.set_number)
    lines = [f"upload.csv has the totals of the graded students in {heading!r}."]
    if export.column_index is None:
        lines.append("That column is new. To fill another one, name it with --column.")
    if (site_total := export.get_max_points()) not in (None, max_total):
        lines.append(
            f"The site has {site_total:g} points, but the set has {max_total:g}. "
            "Change that on the site before you upload."
        )
    return lines
