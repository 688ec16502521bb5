"""The zip that students get."""

import os
import re
import subprocess
import sys
from zipfile import ZipFile

import nbformat
import pytest

from course_kit.paths import list_notebooks
from instructor.errors import CommandError
from instructor.handout import main, write_handout
from instructor.paths import ROOT
from instructor.settings import Settings

LINK = re.compile(r"\]\(([\w./-]+\.(?:md|ipynb))")


def list_names(handout):
    with ZipFile(handout) as archive:
        return {name.removeprefix("stat543/") for name in archive.namelist()}


@pytest.fixture
def unpacked_course(tmp_path):
    with ZipFile(write_handout(tmp_path / "whole.zip", Settings())) as archive:
        archive.extractall(tmp_path / "my directory")
    return tmp_path / "my directory" / "stat543"


def test_handout_contains_the_notebooks_the_packages_and_the_environment(tmp_path):
    packages = [*ROOT.glob("lecture_lib/**/*"), *ROOT.glob("course_kit/**/*")]
    files = [f for f in packages if f.is_file() and "__pycache__" not in f.parts]
    files += [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/homework/*.ipynb")]
    pages = ("appendix", "glossary", "library", "notation", "references", "setup")
    assert list_names(write_handout(tmp_path / "handout.zip", Settings())) == {
        *(file.relative_to(ROOT).as_posix() for file in files),
        *(f"jupyter_book/{page}.md" for page in pages),
        *("README.md", "pyproject.toml", "environment.yml", "constraints.txt"),
        *("start.py", ".python-version"),
    }


@pytest.mark.parametrize("week", [1, 3])
def test_through_excludes_the_later_notebooks_and_checks(tmp_path, week):
    all_names = list_names(write_handout(tmp_path / "whole.zip", Settings()))
    released_names = list_names(
        write_handout(tmp_path / "part.zip", Settings(through=week))
    )
    later = re.compile(rf"(notebooks/0|\w+/homework/hw)[{week + 1}-9].*")
    assert released_names == {name for name in all_names if not later.match(name)}
    assert sum(name.endswith(".ipynb") for name in released_names) == 2 * week


def test_nonexistent_week_is_rejected(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["handout", "--through", "30"])
    with pytest.raises(SystemExit):
        main()
    assert "invalid choice" in capsys.readouterr().err


def test_unlisted_files_are_excluded(unpacked_course, tmp_path):
    for name in (
        "work/homework/hw1.ipynb",
        "notebooks/Untitled.ipynb",
        "notebooks/01_bayes_estimators-Copy1.ipynb",
        "notebooks/homework/hw3_solutions.ipynb",
        "notebooks/homework/hw3 (1).ipynb",
        "notebooks/homework/.ipynb_checkpoints/hw1-checkpoint.ipynb",
        "course_kit/.ipynb_checkpoints/lab-checkpoint.py",
        "grading/roster.csv",
    ):
        (unpacked_course / name).parent.mkdir(parents=True, exist_ok=True)
        (unpacked_course / name).write_text("private")
    handout = write_handout(tmp_path / "again.zip", Settings(), unpacked_course)
    assert list_names(handout) == list_names(tmp_path / "whole.zip")


@pytest.mark.parametrize("in_new_cell", [False, True])
def test_starter_with_an_answer_is_not_handed_out(
    unpacked_course, tmp_path, in_new_cell
):
    starter = unpacked_course / "notebooks/homework/hw2.ipynb"
    notebook = nbformat.read(starter, as_version=4)
    answer_cell = next(
        cell for cell in notebook.cells if "NotImplementedError" in cell.source
    )
    if in_new_cell:
        notebook.cells.append(answer_cell := nbformat.v4.new_code_cell())
    answer_cell.source = "def answer(): ..."
    nbformat.write(notebook, starter)
    with pytest.raises(CommandError, match="hw2.ipynb has been worked in"):
        write_handout(tmp_path / "again.zip", Settings(), unpacked_course)
    assert not (tmp_path / "again.zip").exists()


def test_every_link_target_is_in_the_handout(unpacked_course):
    pages = [
        *list_notebooks(unpacked_course),
        *unpacked_course.glob("jupyter_book/*.md"),
    ]
    links = [
        p.parent / link for p in pages for link in LINK.findall(p.read_text("utf-8"))
    ]
    assert len(links) > len(pages)
    assert [link for link in links if not link.is_file()] == []


def test_packages_import_without_the_instructor_dependencies(unpacked_course):
    script = """\
import importlib, pkgutil, sys
sys.modules.update(instructor=None, nbgrader=None, jupytext=None)
for package in ("lecture_lib", "course_kit"):
    for module in pkgutil.walk_packages([package], f"{package}."):
        print(importlib.import_module(module.name).__file__)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=unpacked_course,
        env=os.environ | {"PYTHONPATH": str(unpacked_course)},
        text=True,
    )
    assert str(unpacked_course / "course_kit" / "homework" / "hw7.py") in output
    assert all(line.startswith(str(unpacked_course)) for line in output.splitlines())
