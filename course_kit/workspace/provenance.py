"""Determine a cell's released source, without the old handout.

Unpacking a newer zip overwrites the old notebooks, so a student's copy carries a hash
of each cell's released source in its metadata.
"""

import copy
import re

from nbformat import NotebookNode

from course_kit.cells import get_grade_id, get_nbgrader_metadata, has_checksum_of
from course_kit.hashing import compute_short_digest

RECORD_KEY = "released_cells"
# The keys of released cells in format 1: a digest of the source, or a grade id.
FORMAT_1_KEY = re.compile(r"[0-9a-f]{12}(-\d+)?|hw\d+-.+")


def get_cell_key(cell: NotebookNode) -> str:
    """Return the grade id, which survives editors that replace ids, or else the id."""
    return get_grade_id(cell) or str(cell.get("id"))


def record_release(notebook: NotebookNode) -> NotebookNode:
    """Return a copy of `notebook` that records its cells as the released ones."""
    recorded = copy.deepcopy(notebook)
    recorded.metadata[RECORD_KEY] = {
        get_cell_key(cell): compute_short_digest(cell.source.strip())
        for cell in notebook.cells
    }
    return recorded


class Provenance:
    """The released state of the cells of a student's notebook."""

    def __init__(self, notebook: NotebookNode):
        self._record: dict[str, str] | None = notebook.metadata.get(RECORD_KEY)

    def was_released(self, cell: NotebookNode) -> bool:
        """Return whether `cell` came with the handout, edited since or not."""
        key = get_cell_key(cell)
        if self._record is not None:
            return key in self._record
        return bool(FORMAT_1_KEY.fullmatch(key))

    def was_released_as(self, cell: NotebookNode, source: str) -> bool:
        """Return whether `cell` held `source` when it was handed out."""
        key, source_hash = get_cell_key(cell), compute_short_digest(source.strip())
        if self._record is not None:
            return self._record.get(key) == source_hash
        # Format 1 has no record, but a homework cell has nbgrader's checksum, and a
        # lecture cell's id is the hash of its source.
        if get_nbgrader_metadata(cell).get("checksum"):
            return has_checksum_of(cell, source)
        return key.partition("-")[0] == source_hash

    def is_edited(self, cell: NotebookNode) -> bool:
        """Return whether `cell` holds anything that the student wrote or pasted."""
        if self.was_released_as(cell, cell.source):
            return False
        return bool(cell.source.strip() or cell.get("attachments"))
