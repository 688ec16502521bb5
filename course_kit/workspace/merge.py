"""Merge a newer release of a notebook into a student's copy, a whole cell at a time.

nbdime and nbgitpuller both need the common ancestor, which a zip does not keep, and a
line-based merge could alter an answer.
"""

import copy
import re
from dataclasses import dataclass

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from course_kit.cells import is_answer_cell
from course_kit.hashing import compute_digest
from course_kit.workspace.provenance import (
    RECORD_KEY,
    Provenance,
    get_cell_key,
)

# Jaccard similarity of words above which two cells are versions of one. Empirical.
MIN_SIMILARITY = 0.3
# The scores of exact matches, which no similarity exceeds. A second criterion
# that holds adds 1.
SAME_ANSWER_SCORE = 1
SAME_SOURCE_SCORE = 2
GENERATED_ID_LENGTH = 8  # as in nbformat; a released cell's id is longer
# Students' notebooks store these notes, and grading recognises them by their text.
CONFLICT_NOTE = (
    "*An update changed a cell that you had edited. Your version is the next cell; "
    "delete it if you no longer need it.*"
)
STUB_NOTE = "*An update changed the starter of your answer below. It is now:*"


@dataclass(frozen=True)
class MergeResult:
    notebook: NotebookNode
    changed_cell_count: int
    new_answer_count: int
    edited_cell_count: int


def merge_notebooks(current: NotebookNode, release: NotebookNode) -> MergeResult:
    """Return the cells of `release`, with all that the student wrote in `current`."""
    provenance = Provenance(current)
    # Each released cell heads a group, and the first group is the top of the notebook.
    groups = [[], *([cell] for cell in copy.deepcopy(release.cells))]
    counterparts = _match_cells(current.cells, release.cells, provenance)
    group = groups[0]
    for index, cell in enumerate(copy.deepcopy(current.cells)):
        is_edited = provenance.is_edited(cell)
        if index in counterparts:
            group = groups[counterparts[index] + 1]
            group[:] = _merge_cell(cell, group[0], provenance)
        elif is_edited:
            is_obsolete = provenance.was_released(cell) and not is_answer_cell(cell)
            group.append(_detach_cell(cell) if is_obsolete else cell)

    merged = copy.deepcopy(release)
    merged.cells = _assign_unique_ids([cell for group in groups for cell in group])
    record = {RECORD_KEY: release.metadata[RECORD_KEY]}
    merged.metadata = release.metadata | current.metadata | record
    unchanged = [
        new_index
        for index, new_index in counterparts.items()
        if _has_source(current.cells[index], release.cells[new_index], provenance)
    ]
    added = set(range(len(release.cells))) - set(counterparts.values())
    released_sources = {cell.source for cell in release.cells}
    return MergeResult(
        merged,
        changed_cell_count=len(release.cells) - len(unchanged),
        new_answer_count=sum(is_answer_cell(release.cells[index]) for index in added),
        edited_cell_count=sum(
            provenance.is_edited(cell) and cell.source not in released_sources
            for cell in current.cells
        ),
    )


def _match_cells(
    current: list[NotebookNode], release: list[NotebookNode], provenance: Provenance
) -> dict[int, int]:
    """Pair indices of `current` with indices of `release`, the best matches first."""
    candidates = []
    score: float
    new_words = [_collect_words(new) for new in release]
    for index, cell in enumerate(current):
        words = _collect_words(cell)
        is_released = provenance.was_released(cell)
        for new_index, new in enumerate(release):
            has_same_key = get_cell_key(cell) == get_cell_key(new)
            if is_answer_cell(cell) or is_answer_cell(new):
                # A pasted copy of an answer has its grade id, but another id.
                has_same_id = cell.get("id") == new.get("id")
                score = SAME_ANSWER_SCORE + has_same_id if has_same_key else 0
            elif cell.source.strip() == new.source.strip() or (
                is_released and provenance.was_released_as(cell, new.source)
            ):
                score = SAME_SOURCE_SCORE + has_same_key
            elif is_released and cell.cell_type == new.cell_type:
                union = words | new_words[new_index]
                score = len(words & new_words[new_index]) / max(len(union), 1)
            else:
                continue
            if score >= MIN_SIMILARITY:
                candidates.append((-float(score), index, new_index))
    counterparts: dict[int, int] = {}
    for _, index, new_index in sorted(candidates):
        if index not in counterparts and new_index not in counterparts.values():
            counterparts[index] = new_index
    return counterparts


def _merge_cell(
    cell: NotebookNode, new: NotebookNode, provenance: Provenance
) -> list[NotebookNode]:
    """Return what replaces `new`, given the student's version of it."""
    is_edited = provenance.is_edited(cell)
    if _has_source(cell, new, provenance) and cell.source.strip():
        return [_copy_id_and_metadata(cell, new)]
    if not is_edited:
        return [new]
    if is_answer_cell(new):
        note = new_markdown_cell(f"{STUB_NOTE}\n\n````python\n{new.source}\n````")
        notes = [note] if new.cell_type == "code" else []
        return [*notes, _copy_id_and_metadata(cell, new)]
    if set(cell.source.splitlines()) <= set(new.source.splitlines()):
        return [new]
    # The student's version runs second, so its assignments take effect.
    return [new, new_markdown_cell(CONFLICT_NOTE), _detach_cell(cell)]


def _detach_cell(cell: NotebookNode) -> NotebookNode:
    """Make a released cell into one that the student added."""
    cell.id = _generate_id(get_cell_key(cell), cell.source)
    cell.metadata = NotebookNode()
    return cell


def _has_source(cell: NotebookNode, new: NotebookNode, provenance: Provenance) -> bool:
    """Return whether `cell` holds the source of `new`, or was released with it."""
    return cell.source == new.source or provenance.was_released_as(cell, new.source)


def _copy_id_and_metadata(cell: NotebookNode, new: NotebookNode) -> NotebookNode:
    cell.id = new.id
    cell.metadata.update(new.metadata)
    return cell


def _assign_unique_ids(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Fill in the ids that some editors drop. Of two equal ids the first stays."""
    used_ids = set()
    for index, cell in enumerate(cells):
        if "id" not in cell or cell.id in used_ids:
            cell.id = _generate_id(index, cell.source)
        used_ids.add(cell.id)
    return cells


def _generate_id(key: str | int, source: str) -> str:
    return compute_digest([key, source])[:GENERATED_ID_LENGTH]


def _collect_words(cell: NotebookNode) -> set[str]:
    return set(re.findall(r"\w+", cell.source))
