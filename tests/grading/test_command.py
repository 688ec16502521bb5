"""The command as a process, and the errors that stop it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from instructor.paths import ROOT
from tests.grading.support import RIGHT, build_notebook

TIMEOUT_SECONDS = 120
COMMAND = [sys.executable, "-m", "instructor.grade"]


def test_checkout_uses_its_own_packages_and_settings(course):
    """The installed course_kit is this repository's, not the copy's."""
    checkout = course.path / "stat [543]"
    ignored = shutil.ignore_patterns("*.md", "samples")
    for name in ("course_kit", "lecture_lib", "instructor", "notebooks"):
        shutil.copytree(ROOT / name, checkout / name, ignore=ignored)
    (checkout / "course.toml").write_text("[due_dates]\nhw3 = 2027-01-04\n")
    (checkout / "course_kit/only_in_copy.py").touch()
    course.write_roster("a")
    notebook = build_notebook("a", f"import course_kit.only_in_copy\n{RIGHT}")
    course.submit("HW3_a_attempt_2027-01-05-10-00-00_hw3.ipynb", notebook)
    subprocess.run([*COMMAND, *course.build_arguments()], cwd=checkout, check=True)
    row = course.read_grades()["a"]
    assert (row["total"], row["notes"]) == ("4", "late by 10 h 1 min")


def wait_for_descendant(process, name):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline and process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.name() == name:
                    return child
        time.sleep(0.2)
    pytest.fail(f"The grader started no process named {name}.")


def test_second_grader_stops_and_interrupt_prints_one_line(course):
    course.write_roster("1001", "1002")
    course.submit("1001.ipynb", build_notebook("a"))
    before = course.grade()["1001"]
    sleep_source = "import subprocess\nsubprocess.run(['sleep', '50'])"
    course.submit("1002.ipynb", build_notebook("b", sleep_source))
    with subprocess.Popen(
        [*COMMAND, *course.build_arguments()],
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            sleep_process = wait_for_descendant(process, "sleep")
            with pytest.raises(SystemExit, match="Another grader"):
                course.grade()
        finally:
            os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors.count("\n")) == (130, 1), errors
    sleep_process.wait(10)

    course.submit("1002.ipynb", build_notebook("b"))
    rows = course.grade()
    assert (rows["1001"], rows["1002"]["total"]) == (before, "4")


def test_missing_sandbox_stops_unless_unconfined(course, monkeypatch):
    monkeypatch.setenv("PATH", str(course.path))
    course.write_roster("1001")
    course.submit("1001.ipynb", build_notebook("a"))
    with pytest.raises(SystemExit, match="--unconfined"):
        course.grade()
    assert course.grade("--unconfined")["1001"]["total"] == "4"


def test_tie_between_sets_raises(course):
    course.submit("1001.ipynb", build_notebook("a"))
    course.submit("1002.ipynb", (ROOT / "notebooks/homework/hw2.ipynb").read_bytes())
    with pytest.raises(SystemExit, match=r"1 of hw2, 1 of hw3.*--set"):
        course.grade()


def test_output_inside_the_submissions_raises(course):
    with pytest.raises(SystemExit, match="a directory of their own"):
        course.grade(source=course.path)
