"""Make a student's starter from a homework master. `instructor.sync` writes them."""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_kit.cells import get_grade_id, get_tags, is_answer_cell
from course_kit.homework.progress import PROOF_PLACEHOLDER
from course_kit.paths import HOMEWORK_NAME, list_by_week
from instructor.authoring.hand_in import insert_hand_in_cell
from instructor.grading.nbgrader_adapter import remove_solutions
from instructor.paths import MASTERS
from instructor.settings import load_settings

INSTRUCTOR_ONLY = "instructor-only"
# Text that shows that a cell belongs to the master alone.
SOLUTION_TEXT = re.compile(
    r"(begin|end)\W*(solution|hidden tests|mark scheme)"
    r"|^[#*_ ]+(rubric|solution|discussion)\b"
    r"|assert_all_passed",
    re.IGNORECASE | re.MULTILINE,
)


def list_masters() -> list[Path]:
    return list_by_week(MASTERS, HOMEWORK_NAME)


def make_starter(master: Path) -> NotebookNode:
    """Return the master without its solutions, rubrics and outputs."""
    notebook: NotebookNode = nbformat.read(master, as_version=4)
    notebook.cells = [
        cell for cell in notebook.cells if INSTRUCTOR_ONLY not in get_tags(cell)
    ]
    _assign_cell_ids(notebook.cells, master.stem)
    try:
        notebook = remove_solutions(notebook, PROOF_PLACEHOLDER)
    except ValueError as error:
        raise ValueError(f"{master.name}: {error}") from error
    notebook.metadata = {
        key: value
        for key, value in notebook.metadata.items()
        if key in {"kernelspec", "language_info"}
    }
    for cell in notebook.cells:
        if match := SOLUTION_TEXT.search(cell.source):
            raise ValueError(
                f"{master.name}: the cell that holds {match[0]!r} would reach the "
                f"students. Tag it {INSTRUCTOR_ONLY!r}, or make it a solution cell "
                "with the lines ### BEGIN SOLUTION and ### END SOLUTION."
            )
        if is_answer_cell(cell):
            cell.pop("attachments", None)  # may be an image of the solution
    insert_hand_in_cell(notebook, master, load_settings())
    return notebook


def _assign_cell_ids(cells: list[NotebookNode], set_name: str) -> None:
    """Give each cell a stable id, and lock the statements.

    A plain cell is named after its metadata's `name` or else the next answer, so that
    adding a problem renames no other. Plain code stays unlocked: grading must keep an
    import added to it.
    """
    anchor, distance = f"{set_name}-end", 0
    for cell in reversed(cells):
        if "nbgrader" in cell.metadata:
            cell.id = anchor = get_grade_id(cell)
            distance = 0
            continue
        if "name" in cell.metadata:
            cell.id = f"{set_name}-{cell.metadata.name}"
        else:
            distance += 1
            cell.id = f"{anchor}-intro-{distance}"
        if cell.cell_type == "markdown":
            cell.metadata.nbgrader = {
                "grade_id": cell.id,
                "grade": False,
                "solution": False,
                "locked": True,
                "schema_version": 3,
            }
