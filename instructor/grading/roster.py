"""Read the class list, as a spreadsheet or a course site saves it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bs4 import UnicodeDammit
lazy import openpyxl

from instructor.grading import GradingError
from instructor.grading.sites import SITES, Site

FULL_NAME = re.compile(r"(student|full)?name|student")
FIRST_NAME = re.compile(r"(first|given|fore)names?|first")
LAST_NAME = re.compile(r"(last|family|sur)name|last")
ID = re.compile(r"(student|sisuser|orgdefined|s)?id(number)?|student(number|no)")
LOGIN = re.compile(r"(sislogin|user|net|login)id|username|login|email(address)?")
# Moodle numbers its participants anew for each assignment, so this id comes last.
PARTICIPANT = re.compile("identifier")
DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")
POINTS_ROW_NAME = "Points Possible"
MAX_ROSTER_BYTES = 10_000_000  # empirical

type Row = list[str]


@dataclass(frozen=True)
class Student:
    """`site_id` is the id in the names of the site's files."""

    name: str
    ids: tuple[str, ...]
    site_id: str = field(default="", compare=False)
    is_late: bool = field(default=False, compare=False)

    @property
    def key(self) -> str:
        """The student's id in the gradebook, valid as a file name."""
        return make_key(self.ids[0] if self.ids else self.name)

    def __str__(self) -> str:
        if self.name and self.ids:
            return f"{self.name} ({self.ids[0]})"
        return self.name or self.ids[0]


@dataclass(frozen=True)
class Roster:
    """A table and its students. `students` is indexed like `rows`."""

    header: Row
    rows: list[Row]
    students: dict[int, Student]
    site: Site | None

    def list_students(self) -> list[Student]:
        return list(dict.fromkeys(self.students.values()))


def split_words(text: str) -> list[str]:
    """Split into runs of letters and digits, without case or accents."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(c for c in decomposed if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", unaccented)


def normalize_heading(heading: str) -> str:
    return "".join(split_words(heading))


def normalize_id(text: str) -> str:
    """Remove Brightspace's leading # and the .0 that pandas appends to a number."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text.removeprefix("#"))


def make_key(text: str) -> str:
    # Spreadsheets drop leading zeros, which must not change the key.
    return "_".join(split_words(text)).lstrip("0")


def read_roster(path: Path) -> Roster:
    """Read a CSV or Excel file with a column of names or of ids, or both."""
    if not path.is_file():
        raise GradingError(
            f"There is no roster at {path}. Save the course site's gradebook export "
            "there, or a list with the columns id and name, or pass it with --roster."
        )
    if path.stat().st_size > MAX_ROSTER_BYTES:
        raise GradingError(f"{path} is over {MAX_ROSTER_BYTES:,} bytes: not a roster.")
    try:
        # A title above the header can look like a header of one column.
        candidates = [
            (count, -index, table)
            for table in _read_tables(path)
            for index, row in enumerate(table)
            if (count := _count_known_headings(row))
        ]
        if candidates:
            _, negated_index, table = max(candidates, key=lambda item: item[:2])
            return parse_table(table, -negated_index)
    except (csv.Error, zipfile.BadZipFile, ValueError) as error:
        raise GradingError(f"{path}: {error}") from None
    raise GradingError(
        f"{path} has no header row. It should be a CSV or .xlsx file with the "
        "columns id and name (or first name and last name)."
    )


def _read_tables(path: Path) -> Iterator[list[Row]]:
    """Yield each sheet of a workbook, or a text file split by each usual delimiter."""
    data = path.read_bytes()
    if zipfile.is_zipfile(path):
        try:
            workbook = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
        except KeyError, OSError:
            raise ValueError("it is neither CSV nor .xlsx. Save it as one.") from None
        for sheet in workbook.worksheets:
            yield [["" if v is None else str(v) for v in row] for row in sheet.values]
        return
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        # Otherwise spaces are kept, so that an export can be written back unchanged.
        is_padded = f'{delimiter} "' in text
        table = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded))
        if delimiter == ";":  # such a spreadsheet also writes decimal commas
            table = [[DECIMAL_COMMA.sub(r"\1.\2", c) for c in row] for row in table]
        yield table


def _count_known_headings(row: Row) -> int:
    patterns = (ID, LOGIN, PARTICIPANT, FULL_NAME, LAST_NAME)
    headings = set(map(normalize_heading, row))
    return sum(any(map(pattern.fullmatch, headings)) for pattern in patterns)


def parse_table(table: list[Row], header_index: int) -> Roster:
    header = table[header_index]
    headings = list(map(normalize_heading, header))
    site = next((site for site in SITES if site.signature <= set(headings)), None)
    rows: list[Row] = []
    students: dict[int, Student] = {}
    students_by_key: dict[str, Student] = {}
    for line, row in enumerate(table[header_index + 1 :], start=header_index + 2):
        cells = [" ".join(cell.split()) for cell in row]
        if not any(cells) or list(map(normalize_heading, row)) == headings:
            continue
        padding = [""] * (len(header) - len(row))
        try:
            student = _parse_student(headings, cells + padding, site)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        if student:
            first = students_by_key.setdefault(student.key, student)
            # A repeated row is one student if it has an id, and perhaps two if not.
            if first is not student and (first != student or not student.ids):
                raise ValueError(
                    f"line {line}: {student} cannot be distinguished from {first}. "
                    "Give each a different id."
                )
            students[len(rows)] = student
        rows.append((row + padding)[: len(header)])
    if not students:
        raise ValueError("there is no student below the header.")
    return Roster(header, rows, students, site)


def _parse_student(headings: Row, row: Row, site: Site | None) -> Student | None:
    """Return the student of `row`, or None if it describes none."""
    cells = dict(zip(headings, row, strict=False))

    def select_cells(pattern: re.Pattern[str]) -> list[str]:
        pairs = zip(headings, row, strict=False)
        return [cell for heading, cell in pairs if pattern.fullmatch(heading)]

    def matches_any(patterns: dict[str, str]) -> bool:
        return any(re.search(p, cells.get(h, "")) for h, p in patterns.items())

    parts = select_cells(FIRST_NAME)[:1] + select_cells(LAST_NAME)[:1]
    if len(parts) < 2:
        parts = select_cells(FULL_NAME)[:1] or parts
    name = " ".join(parts).strip()
    id_cells = select_cells(ID) + select_cells(LOGIN) + select_cells(PARTICIPANT)
    ids = tuple(filter(None, map(normalize_id, id_cells)))
    if not (name or ids) or name == POINTS_ROW_NAME:
        return None
    if site and matches_any(site.non_student_cells):
        return None
    if any(row[len(headings) :]):
        raise ValueError("more cells than headings. Quote a name that holds a comma.")
    if ids and re.fullmatch(r"\d([.,]\d+)?E\+\d+", ids[0], re.IGNORECASE):
        raise ValueError(f"the id {ids[0]} has been rounded. Store the ids as text.")
    site_id = cells.get(site.id_heading, "") if site and site.id_heading else ""
    student = Student(
        name,
        ids,
        site_id=normalize_id(site_id).rpartition(" ")[2],  # "Participant 12" is 12
        is_late=bool(site and matches_any(site.late_cells)),
    )
    if (id_cells and not ids) or not student.key:
        raise ValueError(f"{student} has no id. Give one, or delete the row.")
    return student
