"""Collect what students get: the listed files, up to the last week released."""

import argparse
import dataclasses
import re
import shutil
from pathlib import Path, PurePosixPath

import nbformat
from nbformat import NotebookNode

from course_kit.cells import is_answer_cell
from course_kit.links import PAGE_LINK, get_relative_url, rewrite_links
from course_kit.paths import REFERENCE_PAGES, get_week, list_notebooks
from course_kit.workspace.provenance import Provenance
from instructor.authoring.hand_in import escape_markdown, insert_hand_in_cell
from instructor.errors import CommandError
from instructor.paths import ROOT
from instructor.settings import Settings, list_weeks, load_settings

# Nothing goes to students unless it is a lecture, a starter, a reference page or
# matches one of these.
FILE_PATTERNS = (
    ".python-version",
    "constraints.txt",
    "environment.yml",
    "pyproject.toml",
    "start.py",
    "course_kit/**/*.py",
    "course_kit/py.typed",
    "lecture_lib/**/*.py",
    "lecture_lib/py.typed",
)
README = Path(__file__).with_name("handout_readme.md")
WEEKLY_FILE = re.compile(r"notebooks/.*|course_kit/homework/hw\d+\.py")
EMPTY_TABLE = re.compile(r"(?m)^(#+ .*\n\n)?\|.*\n\|[-:| ]+\n(?!\|)")


def add_through_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--through",
        type=int,
        choices=list_weeks(),
        help="the last week to release (default: as in course.toml)",
    )


def load_release_settings(through: int | None) -> Settings:
    """Return the settings in ``course.toml``, with `through` overriding if given."""
    settings = load_settings()
    return dataclasses.replace(settings, through=through or settings.through)


def write_release(directory: Path, settings: Settings, course: Path = ROOT) -> None:
    """Write the students' files into `directory`."""
    for pattern in FILE_PATTERNS:
        for path in course.glob(pattern):
            name = PurePosixPath(path.relative_to(course).as_posix())
            is_hidden = any(part.startswith(".") for part in name.parent.parts)
            if is_released(name, settings) and not is_hidden:
                shutil.copy2(path, _prepare_path(directory, name))
    for path in list_notebooks(course):
        name = PurePosixPath(path.relative_to(course).as_posix())
        if is_released(name, settings):
            notebook = _read_notebook(course, name, settings)
            nbformat.write(notebook, _prepare_path(directory, name))
    for name in REFERENCE_PAGES:
        write_page(directory, name, settings, course)
    title = escape_markdown(settings.title)
    readme = f"# {title}\n{README.read_text('utf-8').partition('\n')[2]}"
    (directory / "README.md").write_text(readme, "utf-8")


def write_page(
    directory: Path, name: PurePosixPath, settings: Settings, course: Path = ROOT
) -> None:
    """Write a Markdown page, less the table rows that link only to later weeks."""
    lines = []
    for line in (course / name).read_text("utf-8").splitlines(keepends=True):
        is_withheld_row = (
            line.startswith("|")
            and PAGE_LINK.search(line)
            and not PAGE_LINK.search(_unlink_later_weeks(line, name, settings))
        )
        if not is_withheld_row:
            lines.append(line)
    text = _unlink_later_weeks(EMPTY_TABLE.sub("", "".join(lines)), name, settings)
    _prepare_path(directory, name).write_text(text, "utf-8")


def is_released(name: PurePosixPath, settings: Settings) -> bool:
    if settings.through is None or not WEEKLY_FILE.fullmatch(str(name)):
        return True
    return get_week(name) <= settings.through


def _read_notebook(
    course: Path, name: PurePosixPath, settings: Settings
) -> NotebookNode:
    notebook: NotebookNode = nbformat.read(course / name, as_version=4)
    if name.parent.name == "homework":
        # An added cell could hold a solution as well as an answer cell could.
        cells = [cell for cell in notebook.cells if _may_hold_answer(cell)]
        if any(map(Provenance(notebook).is_edited, cells)):
            raise CommandError(
                f"{course / name} has been worked in, and would give answers away. "
                "Move it elsewhere, and run python -m instructor.sync."
            )
        insert_hand_in_cell(notebook, course / name, settings)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _unlink_later_weeks(cell.source, name, settings)
        elif cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def _may_hold_answer(cell: NotebookNode) -> bool:
    return is_answer_cell(cell) or not cell.id.startswith("hw")


def _unlink_later_weeks(markdown: str, page: PurePosixPath, settings: Settings) -> str:
    def get_url(target: PurePosixPath, fragment: str) -> str | None:
        url = get_relative_url(target, page) + fragment
        return url if is_released(target, settings) else None

    return rewrite_links(markdown, page, get_url)


def _prepare_path(directory: Path, name: PurePosixPath) -> Path:
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    return directory / name
