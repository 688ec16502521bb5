"""Start worker processes, and exchange messages with them under a timeout."""

import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from course_kit.homework.values import Json
from instructor.grading.sandbox import LIBRARY_ENVIRONMENT
from instructor.paths import ROOT
from instructor.scoring.results import ScoringError

type CommandWrapper = Callable[[Sequence[str], Sequence[Path]], Sequence[str]]

WORKER_COMMAND = (sys.executable, "-m", "instructor.scoring.worker")
WORKER_MODULES = tuple(Path(__file__).with_name(n) for n in ("worker.py", "shell.py"))
# The sandbox sets its own environment; this one is for an unconfined worker.
WORKER_ENVIRONMENT = LIBRARY_ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
MAX_REPLY_BYTES = 32 * 2**20  # three base64 arrays of MAX_ARRAY_SIZE floats
EXIT_TIMEOUT_SECONDS = 2  # empirical
# JSON can carry a lone surrogate, which no UTF-8 file could then hold.
ESCAPED_SURROGATE = re.compile(r"\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


class WorkerError(ConnectionError):
    """The worker exited, exceeded a limit or sent an invalid reply."""


class WorkerProcess:
    """One worker, with a temporary working directory."""

    def __init__(self, wrap_command: CommandWrapper) -> None:
        self._directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.has_replied = False
        self._timed_out = False
        self._process = subprocess.Popen(
            wrap_command(WORKER_COMMAND, WORKER_MODULES),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self._directory.name,
            env=os.environ | WORKER_ENVIRONMENT | {"IPYTHONDIR": self._directory.name},
            start_new_session=True,  # Ctrl-C must not look like a student's crash
        )

    def request(self, method: str, *arguments: Any, timeout: float) -> Json:
        """Call a method of `worker.Worker`, or raise WorkerError."""
        assert self._process.stdin and self._process.stdout
        message = pickle.dumps((method, *arguments))
        timer = threading.Timer(timeout, self._kill_after_timeout)
        timer.start()
        try:
            self._process.stdin.write(message)
            self._process.stdin.flush()
            line = self._process.stdout.readline(MAX_REPLY_BYTES).decode()
            reply = json.loads(ESCAPED_SURROGATE.sub(r"\\ufffd", line))
        except OSError, ValueError, RecursionError:
            reply = None
        finally:
            timer.cancel()
        if not isinstance(reply, dict):
            self.kill()
            raise WorkerError("hung" if self._timed_out else "crashed")
        self.has_replied = True
        return reply

    def read_startup_error(self) -> str:
        """Return the last line of stderr. Call this only before any cell has run."""
        self.kill()
        assert self._process.stderr
        text: str = self._process.stderr.read().decode(errors="replace")
        return text.strip().rpartition("\n")[2]

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        """End the worker. A normal exit adds its CPU time to the parent's usage."""
        assert self._process.stdin
        with suppress(BrokenPipeError, subprocess.TimeoutExpired):
            self._process.stdin.close()
            self._process.wait(EXIT_TIMEOUT_SECONDS)
        with self._process:
            self.kill()
        self._directory.cleanup()

    def _kill_after_timeout(self) -> None:
        self._timed_out = True
        self.kill()


class WorkerGroup:
    """The running workers of one scorer, which any thread can kill together."""

    def __init__(self, wrap_command: CommandWrapper) -> None:
        self._wrap_command = wrap_command
        self._workers: set[WorkerProcess] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def start_worker(self) -> WorkerProcess:
        with self._lock:
            self.raise_if_closed()
            worker = WorkerProcess(self._wrap_command)
            self._workers.add(worker)
            return worker

    def stop_worker(self, worker: WorkerProcess) -> None:
        with self._lock:
            self._workers.discard(worker)
        worker.close()

    def raise_if_closed(self) -> None:
        if self._is_closed:
            raise ScoringError("Scoring was interrupted.")

    def close(self) -> None:
        """Kill the workers. The owner of one that is starting must stop it."""
        with self._lock:
            self._is_closed = True
            # bwrap, if killed while it starts, leaves a child that holds the pipes.
            for worker in self._workers:
                if worker.has_replied:
                    worker.kill()
