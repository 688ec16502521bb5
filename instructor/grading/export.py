"""Fill one set's column in a course site's gradebook export."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Self

from course_kit.paths import write_atomically
from instructor.grading import GradingError
from instructor.grading.directory import SetDirectory
from instructor.grading.records import Record, link_records
from instructor.grading.roster import (
    POINTS_ROW_NAME,
    Roster,
    normalize_heading,
    parse_table,
)

SET_TITLE = (
    r"(homework|hw|assignment|problem ?set|p?set|ps)[\s_#:.-]*0*{number}(?![.,]?\d)"
)
# What the sites add around a title: "(881)", "[Total Pts: 30 Score] |7", "(Real)".
HEADING_AFFIX = re.compile(
    r"^Assignment: |\s*(\([^()]*\)|\[Total Pts.*|Points Grade.*)$"
)
POINTS_IN_HEADING = re.compile(r"(?:Total Pts|MaxPoints):\D*(\d+(?:\.\d+)?)")
# Where a spreadsheet would start a formula, whichever delimiter it splits on.
FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")
NUMBER_OR_DASH = re.compile(r"-|[+-]?\d+([.,]\d+)?")


def format_csv(rows: Iterable[Iterable[object]], encoding: str) -> bytes:
    """Return CSV in which no text can start a formula. None becomes an empty cell."""

    def format_cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:g}"
        if isinstance(value, str) and not NUMBER_OR_DASH.fullmatch(value):
            return FORMULA_START.sub(r"\1'", value)
        return value

    text = io.StringIO()
    csv.writer(text).writerows(map(format_cell, row) for row in rows)
    return text.getvalue().encode(encoding, errors="replace")


@dataclass(frozen=True)
class Export:
    """A roster and the index of the set's column, which is None if it has none."""

    roster: Roster
    column_index: int | None

    def save(self, directory: SetDirectory) -> None:
        table = [self.roster.header, *self.roster.rows]
        text = json.dumps({"table": table, "column_index": self.column_index})
        write_atomically(directory.export_path, text.encode())

    @classmethod
    def load(cls, directory: SetDirectory) -> Self | None:
        if not directory.export_path.exists():
            return None
        stored = json.loads(directory.export_path.read_bytes())
        return cls(parse_table(stored["table"], 0), stored["column_index"])

    def get_heading(self, set_number: int) -> str:
        if self.column_index is not None:
            return self.roster.header[self.column_index]
        assert self.roster.site
        return self.roster.site.new_heading.format(number=set_number)

    def get_max_points(self) -> float | None:
        """Return the points that the site has for the set, if the export says."""
        if self.column_index is None:
            return None
        headings = list(map(normalize_heading, self.roster.header))
        texts = POINTS_IN_HEADING.findall(self.roster.header[self.column_index])
        for row in self.roster.rows:
            if row[0].strip() == POINTS_ROW_NAME:
                texts.append(row[self.column_index])
            if "maximumgrade" in headings:
                texts.append(row[headings.index("maximumgrade")])
        numbers = [text for text in texts if re.fullmatch(r"\d+([.,]\d+)?", text)]
        return float(numbers[0].replace(",", ".")) if numbers else None

    def format_upload(
        self, set_number: int, records: list[Record], totals: Mapping[str, float]
    ) -> bytes:
        """Return the export with `totals`, by key. Other grades keep their values."""
        roster, site = self.roster, self.roster.site
        headings = list(map(normalize_heading, roster.header))
        table: list[list[object]] = [list(row) for row in [roster.header, *roster.rows]]
        kept = [
            not (site and site.upload_headings) or h in site.upload_headings
            for h in headings
        ]
        index = self.column_index
        if index is None:
            index = len(headings) - (headings[-1] == "endoflineindicator")
            kept.insert(index, True)
            for row in table:
                row.insert(index, "")
        kept[index] = True
        suffix_pattern = site.heading_suffix_pattern if site else ""
        table[0][index] = re.sub(suffix_pattern, "", self.get_heading(set_number))

        links = link_records(roster.list_students(), records)
        for row_index, student in roster.students.items():
            if student in links and links[student].key in totals:
                table[row_index + 1][index] = totals[links[student].key]
        rows = (compress(row, kept) for row in table)
        return format_csv(rows, site.encoding if site else "utf-8-sig")


def find_export(roster: Roster, set_number: int, column: str | None) -> Export | None:
    """Find the set's column, or `column`. Return None for a plain class list."""
    titles = [HEADING_AFFIX.sub("", heading.strip()) for heading in roster.header]
    if column:
        pattern = re.escape(column.strip())
    elif roster.site and roster.site.grade_heading:
        pattern = roster.site.grade_heading
    else:
        pattern = rf"^(Assignment: )?{SET_TITLE.format(number=set_number)}"
    # "Homework 3" is preferred to "Homework 3 corrections".
    indices = [
        i
        for i, title in enumerate(titles)
        if re.fullmatch(pattern, title, re.IGNORECASE)
    ] or [
        i for i, h in enumerate(roster.header) if re.search(pattern, h, re.IGNORECASE)
    ]
    if len(indices) > 1:
        headings = ", ".join(repr(roster.header[index]) for index in indices)
        raise GradingError(f"The roster has {headings}. Choose one with --column.")
    if column and not indices:
        raise GradingError(f"No heading of the roster contains --column {column!r}.")
    if indices:
        return Export(roster, indices[0])
    return Export(roster, None) if roster.site else None
