"""Run one notebook's cells in a worker, and restart the worker after a crash."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode, from_dict

from course_kit.homework.limits import CALL_TIMEOUT_SECONDS
from course_kit.homework.values import Json
from instructor.scoring.master import CodeProblem
from instructor.scoring.process import WorkerError, WorkerGroup, WorkerProcess
from instructor.scoring.results import ScoringError

# All the limits below are empirical.
# The worker interrupts itself after `timeout` seconds of CPU time. It is killed after
# KILL_FACTOR * timeout + KILL_GRACE_SECONDS of wall time, to allow for a busy machine.
KILL_FACTOR = 2
KILL_GRACE_SECONDS = 15
STARTUP_TIMEOUT_SECONDS = 120
# A whole notebook may take this many of those wall-time limits.
NOTEBOOK_TIMEOUT_FACTOR = 5
MAX_CRASH_COUNT = 4
MAX_OUTPUT_CHARACTERS = 10_000_000
MAX_NOTE_LENGTH = 200
MIME_TYPES = {
    *("text/plain", "text/html", "text/markdown", "text/latex"),
    *("image/png", "image/jpeg", "image/svg+xml"),
}


@dataclass(frozen=True)
class Definition:
    """A function that may be an answer. `is_named`: it has the problem's name."""

    cell_id: str
    index: int
    is_named: bool


class Session:
    """The state of a student's notebook. Every reply of its worker is untrusted."""

    def __init__(
        self, workers: WorkerGroup, problems: Sequence[CodeProblem], timeout: float
    ) -> None:
        self.outputs: dict[str, list[NotebookNode]] = {}
        self.notes: list[str] = []
        self.error_notes: dict[str, str] = {}
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        self.crash_count = 0
        self._workers, self._timeout = workers, timeout
        self._signatures = [
            (p.problem.name, p.function_name, p.parameters) for p in problems
        ]
        self._kill_timeout = KILL_FACTOR * timeout + KILL_GRACE_SECONDS
        self._deadline = time.monotonic() + NOTEBOOK_TIMEOUT_FACTOR * self._kill_timeout
        self._worker: WorkerProcess | None = None
        self._completed_cells: list[NotebookNode] = []
        self._output_length = 0

    @property
    def is_exhausted(self) -> bool:
        """Whether the notebook has reached MAX_CRASH_COUNT or its deadline."""
        return self.crash_count >= MAX_CRASH_COUNT or time.monotonic() > self._deadline

    def run_cell(self, cell: NotebookNode, *, is_quiet: bool = False) -> None:
        """Run `cell`. Unless `is_quiet`, keep its outputs and note its errors."""
        try:
            report = self._execute_cell(self._get_worker(), cell)
            if not is_quiet:
                self._record_report(cell.id, report)
        except (WorkerError, TypeError, ValueError, LookupError) as error:
            self._discard_worker()
            event = error if isinstance(error, WorkerError) else "sent an invalid reply"
            self._add_error_note(cell.id, f"Python {event} in cell {cell.id}")
            self._add_error_output(
                cell.id, "KernelLost", f"Python {event} in this cell."
            )
        else:
            self._completed_cells.append(cell)

    def call_function(self, definition: Definition, arguments: Sequence[Any]) -> Json:
        """Return the report of one call, or raise WorkerError."""
        timeout = min(self._timeout, CALL_TIMEOUT_SECONDS)
        request = "call_function", definition.index, arguments, timeout
        try:
            return self._get_worker().request(
                *request, timeout=self._get_remaining_seconds()
            )
        except WorkerError:
            self._discard_worker()
            raise

    def close(self) -> None:
        if self._worker:
            self._workers.stop_worker(self._worker)
            self._worker = None

    def _get_remaining_seconds(self) -> float:
        return min(self._kill_timeout, self._deadline - time.monotonic())

    def _discard_worker(self) -> None:
        self.close()
        self._workers.raise_if_closed()
        self.crash_count += 1

    def _get_worker(self) -> WorkerProcess:
        """Return the worker. A new one first repeats the cells that completed."""
        if self._worker is None:
            self._worker = worker = self._workers.start_worker()
            request = "register_problems", self._signatures
            try:
                worker.request(*request, timeout=STARTUP_TIMEOUT_SECONDS)
            except WorkerError:
                cause = worker.read_startup_error()
                raise ScoringError(f"The worker did not start: {cause}") from None
            self._workers.raise_if_closed()
            for cell in self._completed_cells:
                request = "run_cell", cell.source
                worker.request(
                    *request, self._timeout, timeout=self._get_remaining_seconds()
                )
        return self._worker

    def _execute_cell(self, worker: WorkerProcess, cell: NotebookNode) -> Json:
        request = "run_cell", cell.source, self._timeout
        report = worker.request(*request, timeout=self._get_remaining_seconds())
        if report["out_of_memory"]:  # the cell's variables may still hold it all
            raise WorkerError("ran out of memory")
        for name, index, is_named in report["definitions"]:
            definition = Definition(cell.id, int(index), bool(is_named))
            self.definitions[str(name)].append(definition)
        return report

    def _record_report(self, cell_id: str, report: Json) -> None:
        self.outputs[cell_id] = []
        if printed := str(report["printed"]):
            self._add_output(cell_id, "stream", name="stdout", text=printed)
        for bundle in map(dict, report["displays"]):
            data = {key: str(bundle[key]) for key in MIME_TYPES if key in bundle}
            self._add_output(cell_id, "display_data", data=data, metadata={})
        for name, message, text in report["errors"]:
            event = f"raised {name}: {message}" if message else f"raised {name}"
            event = "called exit()" if name == "SystemExit" else event
            self._add_error_note(cell_id, f"cell {cell_id} {event}")
            self._add_error_output(cell_id, str(name), str(text))
        if report["timed_out"]:
            event = f"was stopped after {self._timeout:g} seconds"
            self._add_error_note(cell_id, f"cell {cell_id} {event}")
            self._add_error_output(cell_id, "TimeoutError", f"This cell {event}.")
        if report["started_process"]:
            self.notes.append(
                f"cell {cell_id} ran a shell command or started a process"
            )

    def _add_error_note(self, cell_id: str, note: str) -> None:
        """Note the first error of a cell, which the others often follow from."""
        if cell_id not in self.error_notes:
            self.error_notes[cell_id] = shorten_note(note)
            self.notes.append(self.error_notes[cell_id])

    def _add_error_output(self, cell_id: str, name: str, text: str) -> None:
        lines = text.splitlines() or [name]
        value = lines[-1].removeprefix(f"{name}: ")
        self._add_output(cell_id, "error", ename=name, evalue=value, traceback=lines)

    def _add_output(self, cell_id: str, output_type: str, **fields: Any) -> None:
        self._output_length += len(str(fields))
        if self._output_length <= MAX_OUTPUT_CHARACTERS:
            output = from_dict({"output_type": output_type, **fields})
            self.outputs.setdefault(cell_id, []).append(output)


def shorten_note(text: str) -> str:
    """Return `text` as one printable line of bounded length."""
    characters = (c if c.isprintable() else " " for c in text[: 2 * MAX_NOTE_LENGTH])
    line = " ".join("".join(characters).split())
    return line if len(line) <= MAX_NOTE_LENGTH else f"{line[:MAX_NOTE_LENGTH]}…"
