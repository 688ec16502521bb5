"""An IPython shell that runs a student's cells without a kernel.

It runs in the worker. A statement that raises does not stop its cell, so a missing
import fails only the code that needs the module.
"""

import base64
import io
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from types import CodeType, FrameType
from typing import Any, override

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course_kit.homework.errors import LimitExceeded
from course_kit.homework.limits import TruncatedBuffer, limit_time
from course_kit.homework.values import Json

# Empirical limits on the outputs of one cell.
MAX_PRINTED_CHARACTERS = 10_000
MAX_DISPLAYS_PER_CELL = 20
MAX_ERRORS_PER_CELL = 5
MAX_DISPLAY_CHARACTERS = 1_000_000
# Starters import these in case an answer needs them, and scipy.stats takes a second.
LAZY_MODULES = ("scipy", "matplotlib.pyplot")
PROCESS_EVENTS = {
    "subprocess.Popen",
    "os.fork",
    "os.forkpty",
    "os.posix_spawn",
    "os.system",
}


class _Publisher(DisplayPublisher):
    @override
    def publish(self, data: Any, *args: Any, **kwargs: Any) -> None:
        NotebookShell.instance().record_display(data)

    @override
    def clear_output(self, wait: bool = False) -> None:
        pass


class _ResultHook(DisplayHook):
    @override
    def quiet(self) -> bool:
        """Honour a final semicolon. IPython's own version needs the history."""
        result: Any = self.exec_result
        return bool(DisplayHook.semicolon_at_end_of_expression(result.info.raw_cell))

    @override
    def write_output_prompt(self) -> None:
        pass

    @override
    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        NotebookShell.instance().record_display(format_dict)


class NotebookShell(InteractiveShell):
    """Calls `after_statement` whenever a top-level statement has run."""

    after_statement: Callable[[], None]
    _report: Json

    @classmethod
    def create(cls, after_statement: Callable[[], None]) -> NotebookShell:
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(
            config=config, display_pub_class=_Publisher, displayhook_class=_ResultHook
        )
        shell.after_statement = after_statement
        shell.user_ns.update(exit=sys.exit, quit=sys.exit)
        shell.user_ns["__lazy_modules__"] = LAZY_MODULES
        # Figures are collected after each cell, so no backend needs to be selected.
        shell.register_magic_function(lambda line: None, magic_name="matplotlib")
        shell._reset_report()
        sys.addaudithook(shell._record_process_start)
        return shell

    def run_notebook_cell(self, source: str, timeout: float) -> Json:
        """Run `source`, and return its outputs and errors, as JSON data."""
        self._reset_report()
        self._timeout = timeout
        printed = TruncatedBuffer(MAX_PRINTED_CHARACTERS)
        with redirect_stdout(printed), redirect_stderr(printed):
            self.run_cell(source)  # type: ignore[no-untyped-call]
            self._collect_figures()
        return self._report | {"printed": printed.getvalue()}

    @override
    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> bool:
        """Run one statement. Return whether to abandon the cell, after a timeout."""
        try:
            with limit_time(self._timeout):
                value = eval(code_obj, self.user_global_ns, self.user_ns)
                if async_:
                    await value
        except LimitExceeded:
            self._report["timed_out"] = True
        except BaseException:  # noqa: BLE001 (exit() must not end the worker)
            self.showtraceback()
        self.after_statement()
        return bool(self._report["timed_out"])

    @override
    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Record the current exception. IPython's own formatting is slow to import."""
        error = sys.exception()
        self._report["out_of_memory"] |= isinstance(error, MemoryError)
        if error is None or len(self._report["errors"]) >= MAX_ERRORS_PER_CELL:
            return
        summary = traceback.TracebackException.from_exception(error)
        summary.stack[:] = [f for f in summary.stack if f.filename.startswith("<ipy")]
        text = "".join(summary.format(chain=False))[-MAX_PRINTED_CHARACTERS:]
        name = next(c.__name__ for c in type(error).__mro__ if c.__name__[0] != "_")
        message = str(error)[:MAX_PRINTED_CHARACTERS]
        self._report["errors"].append([name, message, text])

    showsyntaxerror = showindentationerror = show_usage_error = showtraceback

    @override
    def system(self, cmd: str) -> None:
        """Run a `!command`, and print its output."""
        self._report["started_process"] = True
        output = subprocess.run(
            self.var_expand(cmd, depth=1),  # type: ignore[no-untyped-call]
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=self._timeout,
            check=False,
        ).stdout
        print(output.decode(errors="replace"), end="")

    def record_display(self, data: dict[str, Any]) -> None:
        bundle = {
            mime_type: base64.b64encode(content).decode()
            if isinstance(content, bytes)
            else content
            for mime_type, content in data.items()
            if isinstance(content, str | bytes)
            and len(content) < MAX_DISPLAY_CHARACTERS
        }
        if len(self._report["displays"]) < MAX_DISPLAYS_PER_CELL:
            self._report["displays"].append(bundle)

    def _reset_report(self) -> None:
        self._report = {
            "displays": [],
            "errors": [],
            "timed_out": False,
            "out_of_memory": False,
            "started_process": False,
        }

    def _collect_figures(self) -> None:
        """Display and close pyplot's figures, as the inline backend does."""
        if (pyplot := sys.modules.get("matplotlib.pyplot")) is None:
            return
        try:
            for number in pyplot.get_fignums()[:MAX_DISPLAYS_PER_CELL]:
                image = io.BytesIO()
                pyplot.figure(number).savefig(image, format="png", bbox_inches="tight")
                self.record_display({"image/png": image.getvalue()})
        except Exception:  # noqa: BLE001 (invalid mathtext raises only when drawn)
            self.showtraceback()
        pyplot.close("all")

    def _record_process_start(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note a process that the notebook starts, but not one that a package does."""
        if event not in PROCESS_EVENTS:
            return
        frame: FrameType | None = sys._getframe(1)
        while frame and _is_standard_library(frame):
            frame = frame.f_back
        if frame and frame.f_globals is self.user_global_ns:
            self._report["started_process"] = True


def _is_standard_library(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] in sys.stdlib_module_names
