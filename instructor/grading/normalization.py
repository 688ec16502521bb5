"""Copy a submission onto the current starter's cells, with a note on each repair.

Statements and checks come from the starter, and answers from the student.
"""

import copy
import re

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_kit.cells import (
    is_answer_cell,
    is_grade_cell,
    is_proof_cell,
)
from course_kit.homework.progress import is_placeholder
from course_kit.workspace.merge import CONFLICT_NOTE, STUB_NOTE
from instructor.authoring.hand_in import HAND_IN_ID_SUFFIX
from instructor.grading.markdown import list_missing_images
from instructor.grading.submission import Cell, Submission

# Graded notebooks store these two, and a regrade recognises them by their text.
BLANK_PROOF_SOURCE = "*This cell holds no answer, but another cell or file may.*"
DELETED_ANSWER_SOURCE = "# Deleted."
ADDED_CELL_PREFIX = "cell-"
IMPORT_OR_BLANK_LINE = re.compile(r"((lazy )?(from [\w.]+ )?import [\w .,]+)?")


def list_written_cells(submission: Submission, starter: NotebookNode) -> list[Cell]:
    """Return the cells that hold more than a starter's text or imports."""
    released_sources = {cell.source.rstrip() for cell in starter.cells}

    def is_released(cell: Cell) -> bool:
        has_only_imports = cell.cell_type == "code" and all(
            map(IMPORT_OR_BLANK_LINE.fullmatch, cell.source.splitlines())
        )
        return (
            cell.is_unmodified
            or cell.source in released_sources
            or is_placeholder(cell.source)
            or cell.name.endswith(HAND_IN_ID_SUFFIX)
            or cell.source == CONFLICT_NOTE
            or cell.source.startswith(STUB_NOTE)
            or has_only_imports
        )

    return [c for c in submission.cells if c.attachments or not is_released(c)]


def normalize_submission(
    submission: Submission, starter: NotebookNode, *, has_other_files: bool
) -> tuple[NotebookNode, list[str]]:
    """Return the notebook to grade, and notes for the instructor."""
    templates = {cell.id: cell for cell in starter.cells if "nbgrader" in cell.metadata}
    written = list_written_cells(submission, starter)
    # Of a duplicated cell, the last copy that the student wrote in counts.
    primary = {c.name: c for c in [*submission.cells, *written] if c.name in templates}
    cells, notes = [], []
    extra_work = ["another file"] if has_other_files else []
    for index, cell in enumerate(submission.cells):
        is_written = cell in written
        template = templates[cell.name] if primary.get(cell.name) is cell else None
        if template and is_answer_cell(template):
            cells.append(_copy_answer(template, cell, is_written))
            continue
        if template:
            cells.append(copy.deepcopy(template))
            if is_written:
                notes.append(f"cell {cell.name} was edited, and has been restored")
        is_plain_code = cell.cell_type == "code" and cell.name not in templates
        if is_written or (is_plain_code and cell.source and not cell.is_unmodified):
            cells.append(_create_added_cell(cell, index))
            if is_written:
                extra_work.append(cells[-1].id)

    notes += _restore_missing_cells(cells, templates)
    for merged in cells:
        if extra_work and is_proof_cell(merged) and merged == templates[merged.id]:
            merged.source = BLANK_PROOF_SOURCE
            notes.append(
                f"cell {merged.id} is blank, but the proof may be elsewhere: "
                f"see {', '.join(extra_work)}"
            )
        if merged.cell_type == "markdown" and merged != templates.get(merged.id):
            notes += [
                f"the picture {name} is missing, or is not JPEG or PNG"
                for name in list_missing_images(
                    merged.source, merged.get("attachments")
                )
            ]
    return new_notebook(cells=cells, metadata=starter.metadata), notes


def _restore_missing_cells(
    cells: list[NotebookNode], templates: dict[str, NotebookNode]
) -> list[str]:
    """Insert each missing starter cell before its successor, and return notes."""
    notes: list[str] = []
    index = len(cells)
    for name, template in reversed(templates.items()):
        names = [cell.id for cell in cells]
        if name in names:
            index = names.index(name)
            continue
        restored = copy.deepcopy(template)
        if is_answer_cell(template):  # a stub would redefine an answer in another cell
            restored.source = (
                BLANK_PROOF_SOURCE if is_proof_cell(template) else DELETED_ANSWER_SOURCE
            )
        cells.insert(index, restored)
        if is_answer_cell(template) or is_grade_cell(template):
            notes.insert(0, f"cell {name} was missing, and has been restored")
    return notes


def _copy_answer(
    template: NotebookNode, answer: Cell, is_written: bool
) -> NotebookNode:
    cell = copy.deepcopy(template)
    if is_written or (template.cell_type == "code" and not answer.is_unmodified):
        cell.source = f"{answer.source}\n"
    if answer.attachments and cell.cell_type == "markdown":
        cell.attachments = from_dict(answer.attachments)
    return cell


def _create_added_cell(cell: Cell, index: int) -> NotebookNode:
    name = f"{ADDED_CELL_PREFIX}{index + 1}"
    added: NotebookNode = (
        new_code_cell(cell.source, id=name)
        if cell.cell_type == "code"
        else new_markdown_cell(cell.source, id=name, attachments=cell.attachments)
    )
    return added


def pair_answers(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """Return the answer cell of each graded cell: itself, or the last one above it."""
    answers = {}
    answer = None
    for cell in notebook.cells:
        answer = cell if is_answer_cell(cell) else answer
        if is_grade_cell(cell) and answer:
            answers[cell.id] = answer
    return answers


def find_changed_answers(old: NotebookNode, new: NotebookNode) -> set[str]:
    """Return the graded cells whose work differs between two normalized notebooks."""
    old_work, new_work = _collect_work(old), _collect_work(new)
    return {name for name, work in new_work.items() if old_work.get(name) != work}


def _collect_work(notebook: NotebookNode) -> dict[str, list[object]]:
    """Return what a marker reads for each graded cell."""
    added = [cell for cell in notebook.cells if cell.id.startswith(ADDED_CELL_PREFIX)]
    work: dict[str, list[object]] = {}
    for name, answer in pair_answers(notebook).items():
        if answer.source.strip() in (BLANK_PROOF_SOURCE, DELETED_ANSWER_SOURCE):
            cells = added
        elif is_proof_cell(answer):  # it may continue in an added cell
            cells = [answer, *(cell for cell in added if cell.cell_type == "markdown")]
        else:
            cells = [answer]
        work[name] = [
            (cell.source.split(), cell.get("attachments") or {})
            for cell in cells
            if cell.get("attachments") or not is_placeholder(cell.source)
        ]
    return work
