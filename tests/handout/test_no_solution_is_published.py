"""No homework solution is in anything that students get, and a leak is detected."""

import shutil
import subprocess
import sys

import pytest

from instructor.handout import write_handout
from instructor.leaks import collect_secret_lines, collect_solutions, find_leaks
from instructor.paths import MASTERS, ROOT, STARTERS
from instructor.settings import Settings


def run_module(*arguments):
    subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)


def build_distributions(project, directory):
    run_module(
        "build", "--sdist", "--wheel", "--no-isolation", "--outdir", directory, project
    )
    return [*directory.glob("*.whl"), *directory.glob("*.tar.gz")]


def find_leaked_ids(path):
    return {solution_id for _, solution_id in find_leaks(path)}


def test_every_solution_is_detectable():
    assert collect_secret_lines().keys() == collect_solutions().keys()
    assert find_leaked_ids(MASTERS) | find_leaked_ids(
        ROOT / "instructor/samples"
    ) == set(collect_secret_lines())


def test_handout_has_no_solution(tmp_path):
    assert find_leaks(write_handout(tmp_path / "stat543.zip", Settings())) == set()


def test_wheel_and_sdist_have_no_solution(tmp_path):
    distributions = build_distributions(ROOT, tmp_path)
    assert [find_leaks(file) for file in distributions] == [set(), set()]


def test_book_with_its_pdf_index_and_downloads_has_no_solution(book):
    assert (book / "searchindex.js").is_file()
    assert (book / "notebooks/homework/hw7.ipynb").is_file()
    assert find_leaks(book) == set()


def test_a_leak_into_the_packages_is_detected(tmp_path):
    course = tmp_path / "stat543"
    shutil.unpack_archive(write_handout(tmp_path / "clean.zip", Settings()), tmp_path)
    with (course / "course_kit/homework/hw3.py").open("a", encoding="utf-8") as check:
        check.write(collect_solutions()["hw3-tail-draws"])
    handout = write_handout(tmp_path / "leaky.zip", Settings(), course)
    for file in [handout, *build_distributions(course, tmp_path)]:
        assert find_leaked_ids(file) == {"hw3-tail-draws"}


@pytest.fixture(scope="module")
def leaky_book(tmp_path_factory):
    """A book that was given the master of set 3 by mistake."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    shutil.copy(STARTERS / "hw3.ipynb", source / "index.ipynb")
    shutil.copy(MASTERS / "hw3.ipynb", source)
    (source / "conf.py").write_text(
        "extensions = ['myst_nb', 'sphinx-mathjax-offline']\n"
        "myst_enable_extensions = ['dollarmath']\n"
        "nb_execution_mode = 'off'\n"
    )
    run_module("sphinx", "--doctree-dir", source / "doctrees", source, site)
    return site


def test_a_leak_into_a_page_its_source_or_its_pdf_is_detected(leaky_book, browser):
    page = browser.new_page()
    page.goto((leaky_book / "hw3.html").as_uri())
    page.wait_for_selector("mjx-container")
    page.pdf(path=leaky_book / "hw3.pdf")
    expected_ids = find_leaked_ids(MASTERS / "hw3.ipynb")
    assert {"hw3-tail-draws", "hw3-leftovers-proof"} <= expected_ids
    for name in ("hw3.html", "_sources/hw3.ipynb.txt", "hw3.pdf"):
        assert find_leaked_ids(leaky_book / name) == expected_ids, name
