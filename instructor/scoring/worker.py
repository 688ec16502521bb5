"""The process that runs a student's code: ``python -m instructor.scoring.worker``.

Requests arrive on stdin as pickles, from the trusted process. Each reply is one line
of JSON. The student's code can write any reply that it likes, so no reply holds a
verdict. This module and `shell` are the only ones of `instructor` in the sandbox.
"""

import inspect
import json
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from course_kit.homework import Problem
from course_kit.homework.invocation import invoke
from course_kit.homework.values import Json
from instructor.scoring.shell import NotebookShell

# A problem's check name, function name and parameter names.
type Signature = tuple[str, str, tuple[str, ...]]


class Worker:
    """Runs cells, and keeps every function that may be an answer."""

    def __init__(self) -> None:
        self._shell = NotebookShell.create(self._record_named_functions)
        self._signatures: Sequence[Signature] = []
        self._functions: list[tuple[str, Callable[..., Any]]] = []
        self._new_definitions: list[tuple[str, int, bool]] = []

    def register_problems(self, signatures: Sequence[Signature]) -> Json:
        self._signatures = signatures
        names = {check_name: name for check_name, name, _ in signatures}

        def record_call(problem: Problem, function: Callable[..., Any]) -> None:
            if problem.name in names:
                self._record_function(names[problem.name], function, is_named=False)

        # A check in the notebook only shows which function the student meant.
        Problem.__call__ = record_call  # type: ignore[method-assign, assignment]
        return {}

    def run_cell(self, source: str, timeout: float) -> Json:
        self._new_definitions = []
        report = self._shell.run_notebook_cell(source, timeout)
        self._record_renamed_functions()
        return report | {"definitions": self._new_definitions}

    def call_function(
        self, index: int, arguments: Sequence[Any], timeout: float
    ) -> Json:
        with self._shell.builtin_trap:
            return invoke(self._functions[index][1], arguments, timeout)

    def _record_named_functions(self) -> None:
        for _, name, _ in self._signatures:
            if callable(function := self._shell.user_ns.get(name)):
                self._record_function(name, function, is_named=True)

    def _record_renamed_functions(self) -> None:
        """Record the functions that have a problem's parameters, under any name."""
        namespace = self._shell.user_ns
        for value in list(namespace.values()):
            if inspect.isfunction(value) and value.__globals__ is namespace:
                code = value.__code__
                for _, name, parameters in self._signatures:
                    if code.co_varnames[: code.co_argcount] == parameters:
                        self._record_function(name, value, is_named=False)

    def _record_function(
        self, name: str, function: Callable[..., Any], *, is_named: bool
    ) -> None:
        if not any(n == name and f is function for n, f in self._functions):
            self._new_definitions.append((name, len(self._functions), is_named))
            self._functions.append((name, function))


def main() -> None:
    # Move the pipes off descriptors 0 to 2, which C code and child processes use.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    worker = Worker()
    # `limit_time` needs SIGINT, which a shell's background job starts with ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    null_device = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null_device, descriptor)
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    sys.path.insert(0, "")  # as in a kernel, for a module written with %%writefile
    if sys.platform != "win32":  # a forked child must neither reply nor hold the pipe
        os.register_at_fork(after_in_child=replies.close)
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        reply = getattr(worker, method)(*arguments)
        line = f"{json.dumps(reply, ensure_ascii=False)}\n"
        replies.write(line.encode(errors="replace"))
        replies.flush()
    os._exit(0)  # without waiting for the notebook's threads or atexit handlers


if __name__ == "__main__":
    main()
