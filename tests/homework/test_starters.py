"""The masters are well formed, and the starters are the masters less their answers."""

import importlib
import itertools
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from course_kit.cells import (
    get_grade_id,
    get_nbgrader_metadata,
    get_tags,
    has_checksum_of,
    is_proof_cell,
)
from course_kit.homework import Status, list_problems
from course_kit.homework.progress import is_placeholder
from course_kit.paths import list_notebooks
from instructor.authoring import starters
from instructor.authoring.starters import INSTRUCTOR_ONLY, list_masters, make_starter
from instructor.paths import STARTERS
from instructor.scoring.master import load_master

each_master = pytest.mark.parametrize(
    "master", list_masters(), ids=lambda path: path.stem
)


def read_notebook(path):
    return nbformat.read(path, as_version=4)


def list_checks(master):
    return list_problems(importlib.import_module(f"course_kit.homework.{master.stem}"))


def test_each_lecture_has_a_master_and_a_starter():
    lectures = sorted(STARTERS.parent.glob("[0-9]*.ipynb"))
    names = [f"hw{int(lecture.name[:2])}.ipynb" for lecture in lectures]
    assert [master.name for master in list_masters()] == names
    assert {path.name for path in STARTERS.glob("*.ipynb")} == set(names)


def test_sets_are_listed_in_numeric_order_without_copies(tmp_path, monkeypatch):
    directory = tmp_path / "notebooks" / "homework"
    directory.mkdir(parents=True)
    for name in ("hw10", "hw2", "hw1", "hw2-Copy1"):
        (directory / f"{name}.ipynb").touch()
    monkeypatch.setattr(starters, "MASTERS", directory)
    for paths in (list_masters(), list_notebooks(tmp_path)):
        assert [path.stem for path in paths] == ["hw1", "hw2", "hw10"]


@each_master
def test_starter_is_up_to_date(master):
    def list_contents(notebook):
        # The hand-in cell follows course.toml, and each release writes it again.
        cells = [cell for cell in notebook.cells if not cell.id.endswith("-hand-in")]
        return [(cell.id, cell.source, get_nbgrader_metadata(cell)) for cell in cells]

    committed = read_notebook(STARTERS / master.name)
    assert list_contents(committed) == list_contents(make_starter(master)), (
        "Run `make sync`."
    )


@each_master
def test_checksums_agree_with_nbgraders(master):
    cells = list(filter(get_grade_id, make_starter(master).cells))
    assert cells
    for cell in cells:
        assert has_checksum_of(cell, cell.source), cell.id
        assert not has_checksum_of(cell, f"{cell.source}x"), cell.id


@each_master
def test_headings_state_the_points_that_are_given(master):
    stated, given = [], []
    for cell in make_starter(master).cells:
        for points in re.findall(
            r"^## Problem .*\((\d+) points\)", cell.source, re.MULTILINE
        ):
            stated.append(int(points))
            given.append(0)
        if "points" in get_nbgrader_metadata(cell):
            given[-1] += get_nbgrader_metadata(cell)["points"]
    assert stated
    assert stated == given
    assert f"worth {sum(given)} points" in read_notebook(master).cells[0].source


@each_master
def test_parts_add_up_to_the_points_of_each_check(master):
    problems = load_master(master).problems
    assert {p.problem for p in problems} == set(list_checks(master))
    for p in problems:
        assert sum(p.problem.parts.values()) == p.points, p.check_id


@each_master
def test_starter_has_proof_placeholders_and_ends_with_its_progress(master):
    cells = make_starter(master).cells
    assert all(is_placeholder(cell.source) for cell in filter(is_proof_cell, cells))
    assert cells[-1].source.endswith(f'report_progress("{master.stem}")')


@each_master
def test_text_that_the_book_shows_mentions_no_omitted_cell(master):
    for cell in make_starter(master).cells:
        is_omitted = is_proof_cell(cell) or "remove-cell" in get_tags(cell)
        if cell.cell_type == "markdown" and not is_omitted:
            assert not re.search(r"\b[Tt]he\s+checks?\b|YOUR ANSWER", cell.source)


@each_master
def test_ids_are_unique_and_start_with_the_set_name(master):
    starter = make_starter(master)
    ids = [cell.id for cell in starter.cells]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(rf"{master.stem}-[\w-]{{1,60}}", name) for name in ids)


@each_master
def test_there_is_a_proof_and_each_has_a_rubric(master):
    cells = read_notebook(master).cells
    rubrics = [cells[i + 1] for i, cell in enumerate(cells) if is_proof_cell(cell)]
    assert rubrics
    for rubric in rubrics:
        assert rubric.source.startswith("**Rubric.**")
        assert INSTRUCTOR_ONLY in rubric.metadata.tags


@each_master
def test_each_rubric_adds_up_to_its_points(master):
    for proof, rubric in itertools.pairwise(read_notebook(master).cells):
        if is_proof_cell(proof):
            rows = re.findall(r"^\| \(.*?\) \| (\d+) \|", rubric.source, re.MULTILINE)
            assert sum(map(int, rows)) == get_nbgrader_metadata(proof)["points"]


@each_master
def test_master_ends_by_requiring_every_pass(master):
    assert (
        read_notebook(master)
        .cells[-1]
        .source.endswith(f"assert_all_passed({master.stem})")
    )


@each_master
def test_untouched_starter_reports_each_problem_as_not_attempted(master, capsys):
    namespace = {}
    for cell in read_notebook(STARTERS / master.name).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)  # noqa: S102
    out = capsys.readouterr().out
    verdicts, _, progress = out.partition("Code: 0 of ")
    assert verdicts.count(Status.NOT_ATTEMPTED) == len(list_checks(master))
    assert progress.count(Status.NOT_ATTEMPTED) == len(list_checks(master))
    assert Status.PASSED not in out
    assert Status.FAILED not in out


@pytest.mark.parametrize(
    "cell",
    [
        new_markdown_cell("**Rubric.** One point for Jensen."),
        new_markdown_cell("**Solution.** By Jensen."),
        new_markdown_cell("### Discussion\nBy Jensen."),
        new_code_cell("### BEGIN SOLUTION\nx = 1\n### END SOLUTION"),
        new_code_cell("# begin solution\nx = 1\n# end solution"),
        new_code_cell("### BEGIN HIDDEN TESTS\nassert x\n### END HIDDEN TESTS"),
    ],
    ids=lambda cell: cell.source.splitlines()[0],
)
def test_unmarked_solution_is_rejected(tmp_path, cell):
    notebook = read_notebook(list_masters()[0])
    notebook.cells.insert(1, cell)
    nbformat.write(notebook, tmp_path / "hw1.ipynb")
    with pytest.raises(ValueError, match="hw1.ipynb.*solution cell"):
        make_starter(tmp_path / "hw1.ipynb")


def test_unclosed_solution_region_is_rejected(tmp_path):
    notebook = read_notebook(list_masters()[0])
    answer = next(cell for cell in notebook.cells if "END SOLUTION" in cell.source)
    answer.source = answer.source.replace("### END SOLUTION", "")
    nbformat.write(notebook, tmp_path / "hw1.ipynb")
    with pytest.raises(ValueError, match="hw1.ipynb.*no end solution"):
        make_starter(tmp_path / "hw1.ipynb")


def test_outputs_and_attachments_of_a_solution_are_dropped(tmp_path):
    notebook = read_notebook(list_masters()[0])
    proof = next(filter(is_proof_cell, notebook.cells))
    proof.attachments = {"proof.png": {"image/png": "c2VjcmV0"}}
    code = next(cell for cell in notebook.cells if cell.cell_type == "code")
    code.outputs = [nbformat.v4.new_output("stream", text="c2VjcmV0")]
    nbformat.write(notebook, tmp_path / "hw1.ipynb")
    assert "c2VjcmV0" not in nbformat.writes(make_starter(tmp_path / "hw1.ipynb"))
