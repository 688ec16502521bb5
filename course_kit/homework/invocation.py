"""Call a student's function once, and report the outcome as JSON data.

At home this runs in the notebook's kernel. In grading it runs in the confined worker,
and it is the only part of a check that does.
"""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import CodeType
from typing import Any

from course_kit.homework.arguments import instantiate_arguments
from course_kit.homework.errors import OUT_OF_RANGE_HINT, Cause, LimitExceeded, Mistake
from course_kit.homework.limits import (
    CALL_TIMEOUT_SECONDS,
    TruncatedBuffer,
    limit_time,
)
from course_kit.homework.values import Json, encode_value

LIBRARY_SAMPLERS = {
    "gibbs",
    "importance_sample",
    "metropolis_hastings",
    "rejection_sample",
}
ALGORITHMS = "algorithms"  # stands for any function of that subpackage
EXCEPTION_PREFIX = "Your function "
# Python reserves the sys.monitoring ids 0, 1, 2 and 5 for debuggers and profilers.
MONITORING_TOOL_ID = 4
CAUSE_BY_EXCEPTION = {
    NameError: Cause.UNDEFINED_NAME,
    ImportError: Cause.MISSING_MODULE,
    MemoryError: Cause.OUT_OF_MEMORY,
}


def invoke(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    timeout: float = CALL_TIMEOUT_SECONDS,
) -> Json:
    """Call `function`, and return the report that `Answer` reads."""
    instances, usages = instantiate_arguments(arguments)
    printed, result, mistake = TruncatedBuffer(), None, None
    with (
        redirect_stdout(printed),
        redirect_stderr(printed),
        _record_library_samplers() as samplers,
    ):
        try:
            with limit_time(timeout):
                result = encode_value(function(*instances))
        except Mistake as error:  # raised by a function that the check passed
            mistake = error
        except LimitExceeded as error:
            mistake = error.mistake
        except (Exception, SystemExit) as error:  # noqa: BLE001 (it is the verdict)
            mistake = _diagnose_exception(error, function)
    return {
        "result": result,
        "mistake": mistake and [mistake.message, mistake.hint, mistake.cause],
        "usages": [usage.encode() for usage in usages],
        "printed": printed.getvalue(),
        "library_samplers": sorted(samplers),
        "name": str(getattr(function, "__name__", "answer")),
        "parameters": _list_parameters(function),
    }


@contextmanager
def _record_library_samplers() -> Iterator[set[str]]:
    """Collect the names of lecture_lib's samplers that run, under whatever alias."""
    monitoring, names = sys.monitoring, set[str]()

    def record_start(code: CodeType, offset: int) -> object:
        module = str(sys._getframe(1).f_globals.get("__name__"))
        # An import runs the bodies of modules and classes, which lack this flag.
        is_function = code.co_flags & inspect.CO_OPTIMIZED
        if module.startswith("lecture_lib.") and code.co_name in LIBRARY_SAMPLERS:
            names.add(code.co_name)
        elif module.startswith(f"lecture_lib.{ALGORITHMS}") and is_function:
            names.add(ALGORITHMS)
        return monitoring.DISABLE  # each function is reported once, so loops run fast

    monitoring.use_tool_id(MONITORING_TOOL_ID, __name__)
    try:
        event = monitoring.events.PY_START
        monitoring.register_callback(MONITORING_TOOL_ID, event, record_start)
        monitoring.set_events(MONITORING_TOOL_ID, event)
        monitoring.restart_events()
        yield names
    finally:
        monitoring.free_tool_id(MONITORING_TOOL_ID)


def _diagnose_exception(error: BaseException, function: Callable[..., Any]) -> Mistake:
    message = f"{EXCEPTION_PREFIX}raised {type(error).__name__}: {error}"
    namespace = getattr(inspect.unwrap(function), "__globals__", None)
    frames = list(traceback.walk_tb(error.__traceback__))
    own_frames = [(f, line) for f, line in frames if f.f_globals is namespace]
    if own_frames:
        frame = traceback.StackSummary.extract(own_frames)[-1]
        # A library may raise NotImplementedError too, and that is not the stub.
        if isinstance(error, NotImplementedError) and own_frames[-1] == frames[-1]:
            return Mistake(
                f"In `{frame.name}`, put your code in place of the line that raises "
                "NotImplementedError. Then run that cell, and this one again.",
                cause=Cause.NOT_ATTEMPTED,
            )
        message += f"\nThat was in `{frame.name}`, line {frame.lineno}: {frame.line}"
    causes = (c for kind, c in CAUSE_BY_EXCEPTION.items() if isinstance(error, kind))
    hint = OUT_OF_RANGE_HINT if isinstance(error, ArithmeticError) else ""
    return Mistake(message, hint, next(causes, Cause.EXCEPTION))


def _list_parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except TypeError, ValueError:
        return []
