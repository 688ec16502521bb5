"""The teaching plan matches the lectures, and its short route is self-contained."""

import re

import nbformat
import pytest

from instructor.paths import LECTURES, ROOT
from tests.support.lectures import execute_cell

PATHS = sorted(LECTURES.glob("*.ipynb"))
CORE_LECTURES = PATHS[:6]
SECTION = re.compile(r"^## (.+)$", re.MULTILINE)


def join_prose(cells):
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def build_short_route(path):
    """Return the notebook without its sections marked † and its exercises."""
    notebook, is_skipped = nbformat.read(path, as_version=4), False
    cells, notebook.cells = notebook.cells, []
    for cell in cells:
        is_prose = cell.cell_type == "markdown"
        for section in re.split(r"(?m)^(?=## )", cell.source) if is_prose else [None]:
            if section and (heading := SECTION.match(section)):
                is_skipped = heading[1].endswith("†") or heading[1] == "Exercises"
            if not is_skipped:
                retained_cell = (
                    nbformat.v4.new_markdown_cell(section) if is_prose else cell
                )
                notebook.cells.append(retained_cell)
    return notebook


def test_the_plan_gives_minutes_for_every_section():
    plan = (ROOT / "docs" / "teaching.md").read_text()
    planned = re.findall(r"^\| \d+ \| (.+) \| \d+ \|$", plan, re.MULTILINE)
    prose = join_prose(c for p in PATHS for c in nbformat.read(p, as_version=4).cells)
    taught = [s for s in SECTION.findall(prose) if not re.match("Recap|Exercises", s)]
    assert planned == taught


@pytest.mark.parametrize("path", CORE_LECTURES, ids=lambda path: path.stem)
def test_the_short_route_needs_nothing_that_it_skips(path):
    notebook = build_short_route(path)
    prose = join_prose(notebook.cells)
    cited = set(re.findall(r"\{(?:prf:ref|eq)\}`(.+?)`", prose))
    labelled = set(re.findall(r"(?::label: |\$\$ \()([\w-]+)", prose))
    assert cited <= labelled
    namespace = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            execute_cell(cell.source, namespace)
