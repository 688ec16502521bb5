"""Parse a student's notebook, keeping only what the student wrote."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

from nbformat import NotebookNode
from nbformat.v4 import to_notebook_json

from course_kit.cells import get_grade_id, has_checksum_of
from course_kit.hashing import compute_digest

SET_NAME_PREFIX = re.compile(r"(hw\d+)-")
STRUCTURE_ERRORS = (
    AttributeError,
    LookupError,
    OverflowError,
    RecursionError,
    TypeError,
)


@dataclass(frozen=True)
class Cell:
    """`name` is the starter's id. `is_unmodified` means that its checksum holds."""

    name: str
    cell_type: str
    source: str
    attachments: dict[str, dict[str, str]]
    is_unmodified: bool


@dataclass(frozen=True)
class Submission:
    cells: list[Cell]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Parse a notebook, or raise ValueError."""
        try:
            notebook = to_notebook_json(json.loads(data))
            # Version 1.0 stored its copies with the statements restored, but without
            # their checksums.
            is_restored = "grading" in notebook.get("metadata", {})
            return cls([_parse_cell(cell, is_restored) for cell in notebook.cells])
        except json.JSONDecodeError as error:
            cause = "it is truncated, or is not JSON" if data.strip() else "it is empty"
            raise ValueError(cause) from error
        except STRUCTURE_ERRORS as error:
            raise ValueError("it has no list of cells") from error

    @property
    def set_name(self) -> str | None:
        """The set that most of the cell ids belong to."""
        matches = (SET_NAME_PREFIX.match(cell.name) for cell in self.cells)
        counts = Counter(match[1] for match in matches if match)
        return max(counts, key=counts.__getitem__, default=None)

    @property
    def digest(self) -> str:
        """Equal for copies that differ only in outputs, or in how they were saved."""
        contents = [(c.source, c.attachments) for c in self.cells if c.source]
        return compute_digest(contents)


def _parse_cell(cell: NotebookNode, is_restored: bool) -> Cell:
    # Some editors drop the metadata and some replace the ids; either one is enough.
    name = get_grade_id(cell) or str(cell.get("id") or cell.metadata.get("id"))
    # A lone surrogate is valid JSON, but cannot be encoded again.
    cell.source = cell.source.replace("\r\n", "\n").encode(errors="replace").decode()
    is_restored_statement = is_restored and "-intro-" in name
    return Cell(
        name=name,
        cell_type=cell.cell_type,
        source=cell.source.rstrip(),
        attachments={
            file_name: {mime_type: "".join(data) for mime_type, data in bundle.items()}
            for file_name, bundle in (cell.get("attachments") or {}).items()
        },
        is_unmodified=is_restored_statement or has_checksum_of(cell, cell.source),
    )
