"""The filters of the marking pages: offline formulas, rubrics and notes.

The server runs in nbgrader's course directory.
"""

from functools import cache
from itertools import pairwise
from pathlib import Path

import nbformat
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from nbformat import NotebookNode
from traitlets.config import Config

from course_kit.cells import get_grade_id, get_tags, is_proof_cell
from instructor.authoring.starters import INSTRUCTOR_ONLY
from instructor.grading.directory import SetDirectory
from instructor.grading.markdown import render_markdown, render_output
from instructor.grading.nbgrader_adapter import (
    build_formgrader_config,
    open_gradebook,
)
from instructor.grading.notes import list_notes
from instructor.grading.records import load_records
from instructor.paths import MASTERS
from instructor.settings import load_settings

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
# The formgrader reads its settings from this file only.
CONFIG_FILE_NAME = "nbgrader_config.py"
CONFIG_SOURCE = f"""\
from {__name__} import build_config

get_config().merge(build_config())
"""


def build_config() -> Config:
    filters = {
        "markdown2html": f"{__name__}.render_cell_markdown",
        "output": f"{__name__}.render_cell_output",
        "rubric": f"{__name__}.get_rubric",
        "notes": f"{__name__}.load_notes",
    }
    return build_formgrader_config(Path.cwd(), TEMPLATE_DIRECTORY, filters)


@pass_context
def render_cell_markdown(context: Context, source: str) -> str:
    return str(render_markdown(source, context.get("cell", {}).get("attachments")))


def render_cell_output(output: NotebookNode) -> str:
    return str(render_output(output))


def load_notes(key: str, set_name: str) -> list[str]:
    directory = SetDirectory(Path.cwd().parent, set_name)
    records = load_records(directory)
    due = load_settings().due_dates.get(directory.set_number)
    with open_gradebook(directory.root, set_name) as gradebook:
        marks = gradebook.read_marks(key)
    matches = [record for record in records if record.key == key]
    return list_notes(matches[0], records, marks, due) if matches else []


def get_rubric(cell_id: str, set_name: str) -> str:
    return _load_rubrics(set_name).get(cell_id, "")


@cache
def _load_rubrics(set_name: str) -> dict[str, str]:
    """Return, for each proof, the instructor's cell below it and the solution."""
    cells = nbformat.read(MASTERS / f"{set_name}.ipynb", as_version=4).cells
    details = Markup("<details><summary>Show the solution</summary>{}</details>")
    return {
        get_grade_id(proof): render_markdown(rubric.source)
        + details.format(render_markdown(proof.source))
        for proof, rubric in pairwise(cells)
        if is_proof_cell(proof) and INSTRUCTOR_ONLY in get_tags(rubric)
    }
