"""Two weeks of a term, published to a bare repository and pulled by nbgitpuller."""

import os
import shutil
import subprocess
import sys
from urllib.parse import parse_qs, unquote, urlsplit
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from instructor.leaks import collect_solutions, find_leaks
from instructor.paths import LECTURES, ROOT
from tests.support.jupyter import run_jupyter_server, wait_for_kernel

SETTINGS = """\
title = "Theory <i>II</i> & *more*"
instructor = "The $5 <b>instructor</b>"
term = "Spring 2027"
hand_in = "Use the box_1_a for $0 or $1."
through = 1
repository_url = "{repository}"
site_url = "https://example.org/notes"
hub_url = "https://example.org/jupyter/"
binder_url = "https://example.org/binder"
[due_dates]
hw1 = 2027-01-22 17:00:00
"""
LECTURE_PAGE = "docs/notebooks/01_bayes_estimators.html"


def run_git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True)


def run_publish(course, *arguments):
    # No PDF: it is printed from the same pages, and test_pdf.py covers the printing.
    return subprocess.run(
        [sys.executable, "-m", "instructor.publish", *arguments],
        cwd=course,
        env=os.environ | {"CHROMIUM": "missing"},
        capture_output=True,
        text=True,
        check=False,
    )


def parse_page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    path = tmp_path_factory.mktemp("remote") / "students.git"
    run_git("init", "--quiet", "--bare", "--initial-branch=trunk", path)
    return path


@pytest.fixture(scope="module")
def course(tmp_path_factory, repository, book):
    """A copy of the project. Building `book` has filled the cache of outputs."""
    course = tmp_path_factory.mktemp("instructor") / "my course"
    ignore = shutil.ignore_patterns(
        ".git", ".venv*", ".*_cache", "html", "tests", "work"
    )
    shutil.copytree(ROOT, course, ignore=ignore)
    (course / "course.toml").write_text(SETTINGS.format(repository=repository.as_uri()))
    return course


@pytest.fixture(scope="module")
def week_1(course, repository, tmp_path_factory):
    """A clone of week 1, which was published over a mistaken week 2."""
    for arguments in (["--through", "2"], []):
        result = run_publish(course, *arguments)
        assert result.returncode == 0, result.stderr
    assert "Published through week 1" in result.stdout
    clone = tmp_path_factory.mktemp("student") / "clone"
    run_git("clone", "--quiet", repository, clone)
    return clone


def test_nothing_of_a_later_week_is_published(week_1):
    names = run_git("-C", week_1, "ls-files").splitlines()
    with ZipFile(week_1 / "docs/stat543.zip") as handout:
        names += handout.namelist()
    assert {"course_kit/homework/hw1.py", "docs/.nojekyll", LECTURE_PAGE} <= set(names)
    assert [n for n in names if "hw2" in n or "02_" in n or "instructor" in n] == []
    files = [*week_1.glob("docs/**/*.html"), week_1 / "docs/searchindex.js"]
    text = "".join(file.read_text() for file in [*files, *week_1.glob("**/*.ipynb")])
    for lecture in sorted(LECTURES.glob("*.ipynb"))[1:]:
        assert lecture.stem not in text
    assert "dominates" in parse_page(week_1 / "docs/jupyter_book/glossary.html").text
    assert "burn-in" not in parse_page(week_1 / "docs/jupyter_book/glossary.html").text
    assert (
        "metropolis_hastings"
        in parse_page(week_1 / "docs/jupyter_book/library.html").text
    )


def test_settings_appear_as_text(week_1):
    front_page = parse_page(week_1 / "docs/jupyter_book/index.html")
    title = "Theory <i>II</i> & *more*"
    assert front_page.select_one("article h1").text.startswith(title)
    assert front_page.select_one(".navbar-brand").text.strip() == title
    assert "The $5 <b>instructor</b> · Spring 2027" in front_page.text
    homework = parse_page(week_1 / "docs/notebooks/homework/hw1.html").text
    assert "Friday 22 January 2027, 17:00" in homework
    assert "Use the box_1_a for $0 or $1." in homework
    starter = nbformat.read(week_1 / "notebooks/homework/hw1.ipynb", as_version=4)
    assert "22 January" in starter.cells[1].source


def test_book_without_chromium_has_no_pdf_link(week_1):
    assert not list(week_1.glob("docs/*.pdf"))
    assert not parse_page(week_1 / "docs/jupyter_book/index.html").select(
        "a[href$='.pdf']"
    )


def test_binder_button_names_the_repository_and_the_lecture(week_1, repository):
    link = parse_page(week_1 / LECTURE_PAGE).find("a", string="Open in Binder")
    url = urlsplit(link["href"])
    assert unquote(url.path) == f"/binder/v2/git/{repository.as_uri()}/HEAD"
    assert (
        week_1 / parse_qs(url.query)["urlpath"][0].removeprefix("lab/tree/")
    ).exists()


def test_hub_button_opens_the_lecture_with_its_packages(week_1, browser, tmp_path):
    link = parse_page(week_1 / LECTURE_PAGE).find("a", string="Open on the hub")
    # A hub redirects this prefix to the user's own server.
    path = link["href"].removeprefix("https://example.org/jupyter/hub/user-redirect/")
    with run_jupyter_server(["-m", "jupyterlab"], tmp_path, tmp_path / "home") as url:
        page = browser.new_page()
        page.goto(url)
        page.goto(f"http://{urlsplit(url).netloc}/{path}")
        expect(page.get_by_role("tab", name="01_bayes_estimators")).to_be_visible()
        wait_for_kernel(page)
        location = page.evaluate("""async () => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const user_expressions = { file: "__import__('course_kit').__file__" };
            const request = kernel.requestExecute({ code: "", user_expressions });
            const reply = await request.done;
            return reply.content.user_expressions.file.data["text/plain"];
        }""")
        page.close()
    assert str(tmp_path / "students") in location


def test_leak_stops_the_push(week_1, course, repository):
    assert find_leaks(week_1) == set()
    original_commit = run_git("-C", repository, "rev-parse", "HEAD")
    (course / "constraints.txt").write_text(collect_solutions()["hw3-tail-draws"])
    result = run_publish(course)
    assert "constraints.txt: hw3-tail-draws" in result.stderr
    assert run_git("-C", repository, "rev-parse", "HEAD") == original_commit


def test_missing_repository_is_explained(course, tmp_path):
    result = run_publish(course, "--repository", tmp_path / "missing.git")
    assert result.stderr.startswith("Nothing was published")
