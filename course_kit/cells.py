"""Read a notebook cell's tags and nbgrader metadata, without importing nbgrader."""

import hashlib
from collections.abc import Mapping
from typing import Any

# A `NotebookNode`, or the plain dictionary in a notebook's JSON.
type CellData = Mapping[str, Any]


def get_tags(cell: CellData) -> set[str]:
    return set(cell["metadata"].get("tags", ()))


def get_nbgrader_metadata(cell: CellData) -> Mapping[str, Any]:
    metadata: Mapping[str, Any] = cell["metadata"].get("nbgrader", {})
    return metadata


def get_grade_id(cell: CellData) -> str:
    """Return nbgrader's id of `cell`, or an empty string if it has none."""
    return str(get_nbgrader_metadata(cell).get("grade_id") or "")


def is_grade_cell(cell: CellData) -> bool:
    """Return whether `cell` carries points: a check or a proof."""
    return bool(get_nbgrader_metadata(cell).get("grade"))


def is_answer_cell(cell: CellData) -> bool:
    """Return whether the student writes in `cell`: a function or a proof."""
    return bool(get_nbgrader_metadata(cell).get("solution"))


def is_proof_cell(cell: CellData) -> bool:
    return is_grade_cell(cell) and is_answer_cell(cell)


def has_checksum_of(cell: CellData, source: str) -> bool:
    """Return whether the checksum in `cell` is the one that it has with `source`.

    The fields and their order are those of nbgrader's schema version 3.
    """
    metadata = get_nbgrader_metadata(cell)
    if "checksum" not in metadata:
        return False
    is_graded, is_answer = is_grade_cell(cell), is_answer_cell(cell)
    is_locked = not is_answer and (is_graded or bool(metadata.get("locked")))
    fields = [source, cell["cell_type"], is_graded, is_answer, is_locked]
    fields.append(get_grade_id(cell))
    if is_graded:
        fields.append(float(metadata.get("points", 0)))
    digest = hashlib.md5("".join(map(str, fields)).encode(), usedforsecurity=False)
    return bool(metadata["checksum"] == digest.hexdigest())
