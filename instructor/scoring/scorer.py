"""Score notebooks against one master."""

import importlib.metadata
import re
import threading
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Self

from nbformat import NotebookNode
from nbformat.v4 import new_output

import course_kit
from course_kit.cells import get_nbgrader_metadata
from course_kit.hashing import compute_digest, compute_source_digest
from instructor.paths import ROOT
from instructor.scoring import DEFAULT_TIMEOUT_SECONDS
from instructor.scoring.attempts import ProblemAttempts
from instructor.scoring.master import Master, list_code_cells, load_master
from instructor.scoring.process import CommandWrapper, WorkerGroup
from instructor.scoring.results import NotebookScore, ScoringError
from instructor.scoring.session import Session

SOURCE_DIRECTORIES = ("course_kit", "lecture_lib", "instructor/scoring")
CHECK_MODULE = re.compile(r"hw\d+")


class Scorer:
    """Scores the code problems of one set. `score_notebook` is thread-safe.

    `wrap_command` confines a worker's command line. `timeout` is the CPU time allowed
    to each top-level statement of a notebook, in seconds.
    """

    def __init__(
        self,
        master_path: Path,
        *,
        wrap_command: CommandWrapper,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        if (directory := Path(course_kit.__file__).resolve().parents[1]) != ROOT:
            raise ScoringError(
                f"Python imported course_kit from {directory}, so that checkout's "
                f"checks would be used. Run this command in {ROOT}."
            )
        self._master_path, self._timeout = master_path, timeout
        self._workers = WorkerGroup(wrap_command)
        self._master_lock = threading.Lock()
        self._master_code = repr(
            [(c.source, get_nbgrader_metadata(c)) for c in list_code_cells(master_path)]
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill the workers. Calls in progress raise ScoringError."""
        self._workers.close()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a verdict depends on, apart from the notebook."""
        versions = [importlib.metadata.version(name) for name in ("numpy", "scipy")]
        paths = [
            path
            for directory in SOURCE_DIRECTORIES
            for path in (ROOT / directory).rglob("*.py")
            if path.stem == self._master_path.stem
            or not CHECK_MODULE.fullmatch(path.stem)
        ]
        source_digest = compute_source_digest(ROOT, paths)
        timeout = float(self._timeout)
        return compute_digest([self._master_code, timeout, versions, source_digest])

    def score_notebook(self, notebook: NotebookNode) -> NotebookScore:
        """Run `notebook`, whose cells have the starter's ids, and score its answers."""
        with self._master_lock:
            master = self._master
        cells = notebook.cells
        with closing(Session(self._workers, master.problems, self._timeout)) as session:
            attempts = {
                p.check_id: ProblemAttempts(
                    p, session, self._derive_seed(p.check_id, cells)
                )
                for p in master.problems
            }
            for cell in cells:
                if _should_run_cell(cell, master, session):
                    session.run_cell(cell, is_quiet=cell.id in attempts)
                if cell.id in attempts:
                    attempts[cell.id].judge_current_definition()
            for problem_attempts in attempts.values():
                problem_attempts.judge_other_definitions()
        self._workers.raise_if_closed()
        scores = {name: a.build_score(cells) for name, a in attempts.items()}
        outputs = session.outputs | {
            name: [new_output("stream", name="stdout", text=f"{score.feedback}\n")]
            for name, score in scores.items()
        }
        notes = session.notes + [n for score in scores.values() for n in score.notes]
        is_reusable = not (session.crash_count or session.is_exhausted)
        return NotebookScore(scores, outputs, tuple(notes), is_reusable)

    @cached_property
    def _master(self) -> Master:
        return load_master(self._master_path)

    def _derive_seed(self, check_id: str, cells: list[NotebookNode]) -> int:
        """Return a seed that is repeatable, but that a student cannot compute.

        It depends on the notebook's code, so inputs that one feedback page shows are
        not used again for a changed notebook.
        """
        sources = [cell.source for cell in cells if cell.cell_type == "code"]
        return int(compute_digest([self._master_code, check_id, sources]), 16)


def _should_run_cell(cell: NotebookNode, master: Master, session: Session) -> bool:
    source = cell.source.strip()
    if cell.cell_type != "code" or source in master.display_sources:
        return False
    # An untouched stub must not replace an answer that an earlier cell defined.
    is_answered = any(
        source == problem.stub and definition.is_named
        for problem in master.problems
        for definition in session.definitions[problem.function_name]
    )
    return not (is_answered or session.is_exhausted)
