"""Read a set's code problems, and their solutions, from its master."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from course_kit.cells import (
    get_grade_id,
    get_nbgrader_metadata,
    get_tags,
    is_answer_cell,
    is_grade_cell,
)
from course_kit.homework import Problem
from instructor.authoring.starters import INSTRUCTOR_ONLY, make_starter
from instructor.scoring.results import ScoringError

# The starter's figures and progress report. No answer depends on them.
DISPLAY_TAGS = {"hide-input", "remove-cell"}


@dataclass(frozen=True)
class CodeProblem:
    """A check cell, with the answer cell that defines the function it checks."""

    check_id: str
    answer_id: str
    function_name: str
    problem: Problem
    solution: Callable[..., Any]
    points: float
    stub: str

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.solution).parameters)


@dataclass(frozen=True)
class Master:
    """`display_sources` holds the source of each cell that scoring need not run."""

    problems: list[CodeProblem]
    display_sources: frozenset[str]


def list_code_cells(path: Path) -> list[NotebookNode]:
    """Return the code cells of a master that its starter has too."""
    return [
        cell
        for cell in nbformat.read(path, as_version=4).cells
        if cell.cell_type == "code" and INSTRUCTOR_ONLY not in get_tags(cell)
    ]


def load_master(path: Path) -> Master:
    """Run the master's solutions in this process, and pair each with its check."""
    stubs = {cell.id: cell.source.strip() for cell in make_starter(path).cells}
    namespace: dict[str, Any] = {"__name__": path.stem}
    problems, display_sources, answer_id = [], set(), ""
    for cell in list_code_cells(path):
        grade_id = get_grade_id(cell)
        if DISPLAY_TAGS & get_tags(cell):
            display_sources.add(cell.source.strip())
            continue
        if is_answer_cell(cell):
            answer_id = grade_id
        try:
            tree = ast.parse(cell.source)
            is_check = is_grade_cell(cell) and not is_answer_cell(cell)
            check_call = tree.body.pop() if is_check else None
            exec(compile(tree, path.name, "exec"), namespace)  # noqa: S102
            if check_call:
                problem, name = _resolve_check_call(check_call, namespace)
                problems.append(
                    CodeProblem(
                        grade_id,
                        answer_id,
                        name,
                        problem,
                        namespace[name],
                        get_nbgrader_metadata(cell)["points"],
                        stubs[answer_id],
                    )
                )
        except Exception as error:
            name = grade_id or cell.source.partition("\n")[0]
            raise ScoringError(f"{path.name}, cell {name}: {error!r}") from error
    return Master(problems, frozenset(display_sources))


def _resolve_check_call(
    statement: ast.stmt, namespace: dict[str, Any]
) -> tuple[Problem, str]:
    match statement:
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name(module), check), [ast.Name(name)])
        ) if isinstance(problem := getattr(namespace[module], check), Problem):
            return problem, name
    raise ValueError("A check cell must end with a call like hw3.check_name(name).")
