"""The launcher creates and updates ``work/``, and never loses what a student wrote."""

import copy
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_kit.paths import list_notebooks
from course_kit.workspace.merge import CONFLICT_NOTE, merge_notebooks
from course_kit.workspace.provenance import Provenance, record_release
from course_kit.workspace.update import update_workspace
from instructor.paths import ROOT

HOMEWORK = "homework/hw3.ipynb"
LECTURE = "01_bayes_estimators.ipynb"
ANSWER_ID = "hw3-cauchy-envelope"
ANSWER = "def cauchy_envelope(s):\n    return 1, 2  # θ"
# Notebooks as release 1.0.0 copied them into work/.
FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def course(tmp_path):
    course = tmp_path / "my course [1]"
    (course / "notebooks/homework").mkdir(parents=True)
    for name in (LECTURE, HOMEWORK):
        shutil.copy(ROOT / "notebooks" / name, course / "notebooks" / name)
    return course


def run_launcher(directory):
    command = [sys.executable, "-m", "course_kit.lab", "--copy-only"]
    return subprocess.run(
        command, cwd=directory, capture_output=True, text=True, check=False
    )


def run_update(course):
    return list(update_workspace(course))


def read_notebook(path):
    return nbformat.read(path, as_version=4)


def read_sources(path):
    return [cell.source for cell in read_notebook(path).cells]


def edit_cells(path, function):
    notebook = read_notebook(path)
    function(notebook.cells)
    nbformat.write(notebook, path)


def find_cell(cells, cell_id):
    return next(cell for cell in cells if cell.id == cell_id)


def find_proof(cells):
    return next(
        cell
        for cell in cells
        if cell.cell_type == "markdown"
        and cell.metadata.get("nbgrader", {}).get("solution")
    )


def answer_homework(cells):
    answer = find_cell(cells, ANSWER_ID)
    answer.update(source=ANSWER, outputs=[new_output("stream", text="mine")])
    cells.insert(cells.index(answer), new_code_cell("helper = 1"))
    next(c for c in cells if c.cell_type == "code").source += "\nimport fractions"
    photograph = {"a.png": {"image/png": "AAAA"}}
    find_proof(cells).update(source="![](attachment:a.png)", attachments=photograph)


def correct_homework(cells):
    statement = cells[cells.index(find_cell(cells, ANSWER_ID)) - 1]
    statement.source += "\n\nCorrected."
    find_cell(cells, ANSWER_ID).source += "  # s is positive"
    metadata = {"nbgrader": {"grade_id": "hw3-new", "solution": True}}
    cells.append(new_code_cell("def new(): ...", id="hw3-new", metadata=metadata))


def test_every_link_stays_in_work(tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    (tmp_path / "jupyter_book").mkdir()
    for page in ROOT.glob("jupyter_book/*.md"):
        shutil.copy(page, tmp_path / "jupyter_book")
    assert run_launcher(tmp_path).returncode == 0
    work = tmp_path / "work"
    targets = {
        (path.parent / link).resolve()
        for path in work.rglob("*.ipynb")
        for source in read_sources(path)
        for link in re.findall(r'(?:\]\(|href=")([\w./-]+\.[a-z]{2,5})[)#"]', source)
    }
    assert {work / "reference/appendix.ipynb", work / HOMEWORK} <= targets
    assert [t for t in targets if not (t.is_file() and t.is_relative_to(work))] == []
    start_page = "".join(read_sources(work / "START_HERE.ipynb"))
    assert all(path.name in start_page for path in list_notebooks(ROOT))


@pytest.mark.parametrize("is_format_1", [False, True])
def test_update_applies_corrections_and_keeps_answers(course, is_format_1):
    path = course / "work" / HOMEWORK
    run_update(course)
    if is_format_1:
        shutil.copy(FORMAT_1 / f"{HOMEWORK}.json", path)
    edit_cells(path, answer_homework)
    before = path.read_bytes()
    edit_cells(course / "notebooks" / HOMEWORK, correct_homework)

    (line,) = run_launcher(course).stdout.splitlines()
    assert "1 new problem" in line
    assert (course / re.search(r"backup: (.+)\)", line)[1]).read_bytes() == before
    notebook = read_notebook(path)
    nbformat.validate(notebook)
    answer = find_cell(notebook.cells, ANSWER_ID)
    assert (answer.source, answer.outputs[0].text) == (ANSWER, "mine")
    assert find_proof(notebook.cells).attachments == {"a.png": {"image/png": "AAAA"}}
    text = "\n".join(read_sources(path))
    expected = ["import fractions", "Corrected.", "helper = 1", "s is positive", ANSWER]
    assert sorted(expected, key=text.index) == expected
    assert text.count("## Problem 1.") == 1
    assert notebook.cells[-1].id == "hw3-new"
    assert run_update(course) == []


@pytest.mark.parametrize("name", [LECTURE, HOMEWORK])
def test_untouched_format_1_notebook_is_replaced(course, name):
    run_update(course)
    path = course / "work" / name
    expected = read_sources(path)
    shutil.copy(FORMAT_1 / f"{name}.json", path)
    (line,) = run_update(course)
    assert "backup" not in line
    assert read_sources(path) == expected


def test_format_1_lecture_keeps_edited_and_added_cells(course):
    run_update(course)
    path = course / "work" / LECTURE
    released = read_sources(path)
    notebook = read_notebook(FORMAT_1 / f"{LECTURE}.json")
    edited = [cell for cell in notebook.cells if cell.cell_type == "code"][1]
    edited.source += "\nprior = 7"
    notebook.cells.append(new_markdown_cell("My note."))
    nbformat.write(notebook, path)
    run_update(course)
    added = [s for s in read_sources(path) if s not in [*released, CONFLICT_NOTE]]
    assert added == [edited.source, "My note."]


def test_same_handout_leaves_the_file_unchanged(course):
    run_update(course)
    path = course / "work" / HOMEWORK
    edit_cells(path, lambda cells: cells.pop(0))
    before = path.read_bytes()
    assert run_update(course) == []
    assert path.read_bytes() == before


def test_answers_survive_an_editor_that_drops_ids(course):
    run_update(course)
    path = course / "work" / HOMEWORK
    notebook = read_notebook(path)
    answer_homework(notebook.cells)
    for cell in notebook.cells:
        del cell["id"]
    notebook.update(nbformat_minor=0, metadata={})
    path.write_text(nbformat.writes(notebook).replace("\n", "\r\n"), "utf-8-sig")
    edit_cells(course / "notebooks" / HOMEWORK, correct_homework)
    run_update(course)
    nbformat.validate(read_notebook(path))
    assert find_cell(read_notebook(path).cells, ANSWER_ID).source == ANSWER
    assert "\n".join(read_sources(path)).count("## Problem 1.") == 1


@pytest.mark.parametrize("content", [b"", b"<<<<<<< HEAD", b"[]", b"\xff\xfe"])
def test_unreadable_copy_is_reported_and_unchanged(course, content):
    run_update(course)
    (course / "work" / HOMEWORK).write_bytes(content)
    (line,) = run_update(course)
    assert "hw3.ipynb cannot be read" in line
    assert (course / "work" / HOMEWORK).read_bytes() == content


EDITS = st.lists(
    st.tuples(st.sampled_from(["edit", "insert", "delete"]), st.integers(0, 9)),
    max_size=4,
)


def apply_edits(notebook, edits, label):
    notebook = copy.deepcopy(notebook)
    for number, (action, index) in enumerate(edits):
        index %= len(notebook.cells)
        if action == "edit":
            notebook.cells[index].source += f"\n{label}_{number}"
        elif action == "insert":
            notebook.cells.insert(index, new_code_cell(f"{label}_{number}"))
        elif len(notebook.cells) > 1:
            del notebook.cells[index]
    return notebook


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(EDITS, EDITS), min_size=1, max_size=3))
def test_no_sequence_of_updates_loses_an_edit_or_a_correction(rounds):
    cells = [new_code_cell(f"x_{index} = a + b") for index in range(5)]
    release = current = record_release(new_notebook(cells=cells))
    for number, (student_edits, course_edits) in enumerate(rounds):
        current = apply_edits(current, student_edits, f"student_{number}")
        written = [c.source for c in current.cells if "student" in c.source]
        release = record_release(apply_edits(release, course_edits, f"course_{number}"))
        current = merge_notebooks(current, release).notebook
        sources = [cell.source for cell in current.cells]
        assert all(source in sources for source in written)
        assert all(any(c.source in s for s in sources) for c in release.cells)
        assert len({cell.id for cell in current.cells}) == len(sources)
        is_edited = Provenance(current).is_edited
        assert all(is_edited(c) for c in current.cells if "student" in c.source)


def test_launcher_finds_the_course_from_work(course):
    run_update(course)
    assert run_launcher(course / "work/homework").returncode == 0
    assert not (course / "work/homework/work").exists()


def test_wrong_directory_is_explained(tmp_path):
    result = run_launcher(tmp_path)
    assert result.returncode != 0
    assert "Change to the course's directory" in result.stderr
    assert not (tmp_path / "work").exists()


def test_git_ignores_answers_and_marks():
    private = ["work/homework/hw1.ipynb", "grading/roster.csv", "submissions/a.ipynb"]
    command = ["git", "check-ignore", *private]
    ignored = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert ignored.stdout.split() == private
