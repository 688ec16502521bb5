"""The course's own sets, through the command and the Markdown renderer."""

import re

import nbformat
import pytest

from course_kit.cells import is_proof_cell
from instructor.authoring.starters import list_masters
from instructor.grading.markdown import MAX_FORMULA_LENGTH, render_markdown
from instructor.grading.nbgrader_adapter import get_points
from instructor.leaks import find_leaks
from instructor.paths import STARTERS
from tests.support.homework import build_solved_notebook


# tests/homework scores every set's solution.
@pytest.mark.parametrize(
    "master", [list_masters()[0], list_masters()[-1]], ids=["first", "last"]
)
def test_starter_scores_zero_and_solution_scores_in_full(course, master):
    solution = build_solved_notebook(master)
    course.write_roster("untouched", "right")
    course.submit("untouched.ipynb", (STARTERS / master.name).read_bytes())
    course.submit("right.ipynb", solution)
    rows = course.grade(set_name=master.stem)

    assert rows["untouched"]["total"] == "0"
    assert rows["untouched"]["notes"] == "untouched.ipynb is the untouched starter"
    assert not rows["right"]["notes"]
    proofs = {cell.id for cell in solution.cells if is_proof_cell(cell)}
    for name, points in get_points(solution).items():
        assert rows["right"][name] == ("" if name in proofs else f"{points:g}")
    assert not find_leaks(course.get_feedback_path("untouched", master.stem))
    assert find_leaks(course.get_feedback_path("right", master.stem))


@pytest.mark.parametrize("master", list_masters(), ids=lambda path: path.stem)
def test_every_formula_converts_to_mathml(master):
    for cell in nbformat.read(master, as_version=4).cells:
        if cell.cell_type == "markdown":
            html = render_markdown(cell.source)
            assert 'class="latex"' not in html
            assert "$" not in re.sub("<code>.*?</code>", "", html)


@pytest.mark.parametrize("length", [MAX_FORMULA_LENGTH, 10 * MAX_FORMULA_LENGTH])
def test_deeply_nested_formula_is_shown_as_text(length):
    assert 'class="latex"' in render_markdown(f"${'{' * length}$")
