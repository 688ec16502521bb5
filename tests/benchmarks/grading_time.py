"""Time the grading of a class, beside plain ``nbgrader autograde`` on the same files.

    python -m tests.benchmarks.grading_time [--students 30] [--set 3] [--unconfined]

Every answer is right, so every check runs to its end. One proof in three is a
photograph of 1 MB. CPU time is that of each command and its descendants, on Linux.
"""

import argparse
import base64
import contextlib
import copy
import csv
import ctypes
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from course_kit.cells import is_answer_cell, is_proof_cell
from instructor.grading.nbgrader_adapter import get_points, open_gradebook
from instructor.paths import MASTERS, ROOT, STARTERS
from tests.support.homework import build_solved_notebook

PR_SET_CHILD_SUBREAPER = 36
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def write_submission(solution, student_id, *paths):
    notebook = copy.deepcopy(solution)
    for cell in filter(is_answer_cell, notebook.cells):
        cell.source += f"\n# {student_id}"  # no two submissions are identical
    if student_id % 3 == 0:
        photograph = base64.b64encode(random.randbytes(1_000_000)).decode()
        proof = next(filter(is_proof_cell, notebook.cells))
        proof.attachments = {"proof.jpg": {"image/jpeg": photograph}}
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, path)


def run_module(*arguments, cwd):
    command = [sys.executable, "-m", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr


def get_child_cpu_seconds():
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_module(label, *arguments, cwd):
    wall_start, cpu_start = time.perf_counter(), get_child_cpu_seconds()
    run_module(*arguments, cwd=cwd)
    cpu, wall = get_child_cpu_seconds() - cpu_start, time.perf_counter() - wall_start
    print(f"{label:<44}{cpu:>7.1f} s CPU{wall:>7.1f} s wall", flush=True)


def run_benchmark(directory, set_name, student_count, grade_options):
    file_name = f"{set_name}.ipynb"
    solution = build_solved_notebook(MASTERS / file_name)
    submissions, baseline = directory / "submissions", directory / "baseline"
    roster = directory / "roster.csv"
    *punctual_ids, late_id = ids = range(1000, 1001 + student_count)
    roster.write_text("id,name\n" + "".join(f"{n},Student {n}\n" for n in ids))
    source = baseline / "source" / set_name / file_name
    source.parent.mkdir(parents=True)
    source.write_bytes((STARTERS / file_name).read_bytes())
    run_module("nbgrader", "generate_assignment", set_name, cwd=baseline)

    grade = ["instructor.grade", submissions, "--roster", roster, *grade_options]
    grade += ["--into", directory / "grading"]
    for label, new_ids in [
        (f"{student_count} submissions", punctual_ids),
        ("again, with one late file", [late_id]),
    ]:
        for student_id in new_ids:
            write_submission(
                solution,
                student_id,
                submissions / f"{student_id}.ipynb",
                baseline / "submitted" / str(student_id) / set_name / file_name,
            )
        time_module(f"make grade: {label}", *grade, cwd=ROOT)
        time_module(
            f"nbgrader: {label}", "nbgrader", "autograde", set_name, cwd=baseline
        )

    # A time counts only if both graders gave every code point.
    points = get_points(solution)
    proofs = {cell.id for cell in solution.cells if is_proof_cell(cell)}
    expected = [sum(points[name] for name in points.keys() - proofs)] * len(ids)
    table = (directory / "grading" / set_name / "grades.csv").read_text("utf-8-sig")
    totals = [float(row["so_far"]) for row in csv.DictReader(table.splitlines())]
    assert totals == expected, table
    with open_gradebook(baseline, set_name) as gradebook:
        assert [gradebook.read_marks(str(n)).total for n in ids] == expected


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--set", type=int, default=3)
    options, grade_options = parser.parse_known_args()
    # bwrap does not wait for its init process, which holds the workers' CPU time.
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    with tempfile.TemporaryDirectory() as directory:
        set_name = f"hw{options.set}"
        run_benchmark(Path(directory), set_name, options.students, grade_options)


if __name__ == "__main__":
    main()
