"""Report a student's points so far, and what remains to be done in a set."""

import importlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from course_kit.cells import get_nbgrader_metadata, is_proof_cell
from course_kit.homework.runner import Problem, list_problems
from course_kit.homework.verdict import Status

# nbgrader's text, which the starters of release 1.0 hold alone.
ANSWER_MARKER = "YOUR ANSWER HERE"
PROOF_PLACEHOLDER = (
    f"> ✍️ **{ANSWER_MARKER}.** Double-click this cell, replace this text with your "
    "answer or a pasted photograph of it, and press Shift+Enter."
)
PROBLEM_HEADING = re.compile(r"^## (Problem \d+)", re.MULTILINE)


def is_placeholder(source: str) -> bool:
    """Return whether a proof cell holds nothing but the starter's text."""
    return not source.replace(PROOF_PLACEHOLDER, "").replace(ANSWER_MARKER, "").strip()


def report_progress(set_name: str) -> None:
    """Print the points from the checks run so far, and the problems that are left.

    Written answers are read from the saved notebook, if it can be found.
    """
    problems = list_problems(importlib.import_module(f"{__package__}.{set_name}"))
    path, cells = _read_saved_notebook(set_name, sys._getframe(1).f_globals)
    rows = list(_list_rows(problems, cells))
    verdicts = [verdict for p in problems if (verdict := p.get_latest_verdict())]
    points = sum(v.points for v in verdicts if v.status is not Status.TO_MARK)
    max_points = sum(sum(problem.parts.values()) for problem in problems)
    print(f"Code: {points:g} of {max_points:g} points so far.")
    for title, text, _ in rows:
        print(f"  {title}: {text}")
    remaining = dict.fromkeys(title for title, _, is_done in rows if not is_done)
    print(f"Left to do: {', '.join(remaining) or ('nothing' if path else 'no code')}.")
    if path:
        print(f"Written answers are read from {path.name} as last saved.")
    else:
        print("The saved notebook was not found: check the written answers yourself.")


def _list_rows(
    problems: list[Problem], cells: list[dict[str, Any]]
) -> Iterator[tuple[str, str, bool]]:
    """Yield (title, text, is_done) for each problem, in the notebook's order."""
    unlisted, title = list(problems), "A problem"
    for cell in cells:
        source = cell["source"]
        if cell["cell_type"] == "code":
            for problem in [p for p in unlisted if f".{p.name}(" in source]:
                unlisted.remove(problem)
                yield title, *_describe_code_problem(problem)
        elif is_proof_cell(cell):
            points = f"{get_nbgrader_metadata(cell).get('points', 0):g} points"
            if is_placeholder(source):
                yield title, f"○ no written answer in the saved file ({points})", False
            else:
                yield title, f"✎ written, for your instructor to mark ({points})", True
        elif heading := PROBLEM_HEADING.search(source):
            title = heading[1]
    for problem in unlisted:
        yield problem.name.removeprefix("check_"), *_describe_code_problem(problem)


def _describe_code_problem(problem: Problem) -> tuple[str, bool]:
    verdict = problem.get_latest_verdict()
    if verdict is None:
        return "○ not checked: run its answer, then its check", False
    if verdict.status is Status.TO_MARK:
        return verdict.status, False
    score = f"{verdict.points:g} of {verdict.max_points:g} points"
    return f"{verdict.status} {score}", verdict.status is Status.PASSED


def _read_saved_notebook(
    set_name: str, namespace: dict[str, Any]
) -> tuple[Path | None, list[dict[str, Any]]]:
    """Find the running notebook by the name that VS Code or Jupyter sets."""
    names = [namespace.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]
    # Jupyter's name can be relative to its root; the kernel starts beside the file.
    paths = [path for name in names if name for path in (name, Path(name).name)]
    for path in map(Path, paths or [f"{set_name}.ipynb"]):
        try:
            cells = json.loads(path.read_bytes())["cells"]
            return path, [cell | {"source": "".join(cell["source"])} for cell in cells]
        except OSError, ValueError, LookupError, TypeError:
            continue
    return None, []
