import nbformat
import pytest

from course_kit.cells import is_answer_cell
from instructor.authoring.starters import list_masters, make_starter
from instructor.solutions import build_solutions
from tests.support.homework import build_solved_notebook


@pytest.mark.parametrize("master", list_masters(), ids=lambda path: path.stem)
def test_export_has_every_answer_and_no_marker(master):
    exported = build_solutions(master)
    nbformat.validate(exported)
    text = "\n".join(cell.source for cell in exported.cells)
    assert "SOLUTION" not in text
    for cell in filter(is_answer_cell, build_solved_notebook(master).cells):
        lines = [line for line in cell.source.splitlines() if "###" not in line]
        assert all(line in text for line in lines)
    assert len(exported.cells) > len(make_starter(master).cells)
