"""Time each command in a subprocess, on a copy of the project with no cache.

Run as a module, this times only grading and marking, for a class of 300.
"""

import argparse
import contextlib
import csv
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

import nbformat

from course_kit.paths import list_notebooks
from instructor.paths import MASTERS, ROOT
from tests.benchmarks.grading_time import run_module, write_submission
from tests.benchmarks.report import format_number, format_table, write_table
from tests.support.homework import build_solved_notebook
from tests.support.jupyter import run_formgrader

SET_NAME = "hw3"
USUAL_CLASS_SIZE = 30
HEADINGS = ["Command", "Seconds"]
EXCLUDED_PATTERNS = (".git", ".venv*", ".*_cache", "_build", "dist", "work")


@contextlib.contextmanager
def record_time(rows, label):
    start_time = time.perf_counter()
    yield
    rows.append([label, format_number(time.perf_counter() - start_time)])


def append_to_first_cell(paths, text):
    for path in paths:
        notebook = nbformat.read(path, as_version=4)
        notebook.cells[0].source += f"\n\n{text}"
        nbformat.write(notebook, path)


def time_course_commands(directory):
    course, repository = directory / "course", directory / "students.git"
    ignore = shutil.ignore_patterns(*EXCLUDED_PATTERNS)
    # The top-level grading/ has students' work, and instructor/grading/ is source code.
    shutil.copytree(
        ROOT,
        course,
        ignore=lambda parent, names: (
            ignore(parent, names) | ({"grading"} if Path(parent) == ROOT else set())
        ),
    )
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    run_module("compileall", "-q", ".", cwd=course)
    rows = []

    def time_module(label, *arguments):
        with record_time(rows, label):
            run_module(*arguments, cwd=course)

    launcher = ("course_kit.lab", "--copy-only")
    publish = ("instructor.publish", "--repository", repository)
    time_module("`make sync`, no change", "instructor.sync")
    time_module("`make handout`", "instructor.handout")
    time_module("`make solutions`", "instructor.solutions", 3)
    time_module("`make book`, no cache", "instructor.book")
    time_module("`make book`, no change", "instructor.book")
    time_module("`make publish`, to an empty repository", *publish)
    append_to_first_cell(list_notebooks(course)[:1], "A correction.")
    time_module("`make sync`, one lecture edited", "instructor.sync")
    time_module("`make pdf`, after that edit of prose", "instructor.pdf")
    time_module("`make lab`, creating `work/`", *launcher)
    time_module("`make lab`, no change", *launcher)
    append_to_first_cell(course.glob("work/**/*.ipynb"), "A student's note.")
    append_to_first_cell(list_notebooks(course), "Another correction.")
    time_module("`make lab`, merging every notebook", *launcher)
    assert len(list(course.glob("work/**/.backups/**/*.ipynb"))) >= 18
    return rows


def fetch_page(server, path):
    headers = {"Authorization": f"token {server['token']}"}
    with urlopen(Request(f"{server['url']}formgrader/{path}", headers=headers)) as page:
        return page.read()


def time_grading_commands(directory, student_count):
    submissions, grading = directory / "submissions", directory / "grading"
    roster = directory / "roster.csv"
    student_ids = range(1000, 1001 + student_count)
    roster.write_text("id,name\n" + "".join(f"{n},Student {n}\n" for n in student_ids))
    solution = build_solved_notebook(MASTERS / f"{SET_NAME}.ipynb")
    grade = ("instructor.grade", submissions, "--roster", roster, "--into", grading)
    rows = []
    for label, new_ids in [
        (f"`make grade`, {student_count} submissions", student_ids[:-1]),
        ("`make grade`, again with one late file", student_ids[-1:]),
    ]:
        for student_id in new_ids:
            write_submission(solution, student_id, submissions / f"{student_id}.ipynb")
        with record_time(rows, label):
            run_module(*grade, cwd=ROOT)
    table = (grading / SET_NAME / "grades.csv").read_text("utf-8-sig")
    statuses = [row["status"] for row in csv.DictReader(table.splitlines())]
    assert statuses == ["to mark"] * len(student_ids), table

    with contextlib.ExitStack() as stack:
        with record_time(rows, "`make mark`, starting the server"):
            server = stack.enter_context(run_formgrader(grading, directory / "home"))
        with record_time(rows, "`make mark`, listing the submissions"):
            path = f"api/submitted_notebooks/{SET_NAME}/{SET_NAME}"
            notebooks = json.loads(fetch_page(server, path))
        assert len(notebooks) == len(student_ids)
        for label, notebook in zip(("the first", "another"), notebooks, strict=False):
            with record_time(rows, f"`make mark`, opening {label} submission"):
                fetch_page(server, f"submissions/{notebook['id']}/")
        with record_time(rows, "`make mark`, stopping and rewriting the reports"):
            stack.close()
    return rows


def measure_commands():
    with tempfile.TemporaryDirectory() as name:
        rows = time_course_commands(Path(name))
        rows += time_grading_commands(Path(name), USUAL_CLASS_SIZE)
    return format_table(HEADINGS, rows)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        rows = time_grading_commands(Path(name), 10 * USUAL_CLASS_SIZE)
    print(table := format_table(HEADINGS, rows))
    write_table("large-class", table)


if __name__ == "__main__":
    main()
