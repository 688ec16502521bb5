"""The interface through which a check calls a student's function."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from course_kit.homework.arguments import (
    Monitored,
    MonitoredRng,
    Usage,
    instantiate_arguments,
)
from course_kit.homework.errors import Cause, Mistake
from course_kit.homework.limits import TruncatedBuffer
from course_kit.homework.values import (
    Floats,
    Json,
    Shape,
    ValueWithError,
    count_items,
    decode_value,
    describe_value,
    encode_value,
    read_array,
)
from course_kit.homework.verdict import Failure

# Runs `invocation.invoke` on the student's function, in this process or in a worker.
type Invoker = Callable[[Sequence[Any]], Json]

# An unseen case's expected value can be a simulation too, which multiplies a standard
# error by √2. The rest allows for inputs unlike the published ones.
UNSEEN_TOLERANCE_FACTOR = 2.0
MAX_MESSAGE_LENGTH = 2000  # characters of untrusted text (empirical)
MAX_SEED = 2**63  # the largest bound of `Generator.integers` for int64


@dataclass(frozen=True)
class Case:
    """One call of the answer.

    `mistakes` maps a hint to what that mistake returns, and `hint` is shown for any
    other wrong result. For an unseen case, `expected` is what the master returns.
    """

    arguments: tuple[Any, ...]
    expected: Any = None
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    hint: str = ""
    is_unseen: bool = False

    @property
    def tolerance_factor(self) -> float:
        """The factor by which to widen a tolerance or a standard error."""
        return UNSEEN_TOLERANCE_FACTOR if self.is_unseen else 1.0


class TupleResult:
    """A returned tuple. Each item is validated when it is read, inside its own part."""

    def __init__(self, items: Iterable[Any], shapes: Mapping[str, Shape]) -> None:
        self._items = dict(zip(shapes, items, strict=True))
        self._shapes = shapes

    def __getitem__(self, name: str) -> Floats:
        return read_array(self._items[name], self._shapes[name], f"`{name}`")

    def __iter__(self) -> Iterator[Floats]:
        return (self[name] for name in self._shapes)


class Answer:
    """Calls the student's function, and records which parts of the problem fail.

    Every failure in a call is raised as a `Mistake`. The verdict shows the latest
    call under the message, so a check need not describe its inputs. `solution` is the
    master's function, which only grading has.
    """

    def __init__(
        self,
        invoke: Invoker,
        parts: Iterable[str],
        rng: Generator,
        solution: Callable[..., Any] | None = None,
    ) -> None:
        self.failures: dict[str, Failure] = {}
        self.review_reasons: list[str] = []
        self.library_samplers: set[str] = set()
        self.printed = TruncatedBuffer()
        self._invoke, self._rng, self._solution = invoke, rng, solution
        self._parts = tuple(parts)
        self._latest_call = ""
        self._is_unseen = False
        self._timeout: Mistake | None = None

    def __call__(self, *arguments: Any) -> Any:
        """Return what the function returns, decoded but not validated."""
        if self._timeout:  # later calls fail at once, without a second timeout
            raise self._timeout
        report = self._invoke(self._prepare_arguments(arguments))
        self._latest_call = _format_call(report, arguments)
        self.printed.write(str(report["printed"]))
        self.library_samplers.update(map(str, report["library_samplers"]))
        monitored = [a for a in arguments if isinstance(a, Monitored)]
        for argument, usage in zip(monitored, report["usages"], strict=True):
            argument.usage = Usage.decode(usage)
        if report["mistake"]:
            message, hint, cause = (
                str(text)[:MAX_MESSAGE_LENGTH] for text in report["mistake"]
            )
            mistake = Mistake(message, hint, Cause(cause))
            self._timeout = mistake if mistake.cause is Cause.TIMEOUT else None
            raise mistake
        if report["result"] is None:
            raise Mistake("Your function returned None.", "Does it end with `return`?")
        return decode_value(report["result"])

    def call_scalar(self, *arguments: Any) -> float:
        """Call the function, which should return one finite number."""
        return float(self.call_array((), *arguments))

    def call_array(self, shape: Shape, *arguments: Any) -> Floats:
        """Call the function, which should return finite numbers of `shape`."""
        return read_array(self(*arguments), shape, "the result")

    def call_tuple(self, shapes: Mapping[str, Shape], *arguments: Any) -> TupleResult:
        """Call the function, which should return one item for each key of `shapes`."""
        result = self(*arguments)
        if isinstance(result, ValueWithError):
            result = (result.value, result.error) if "error" in shapes else result.value
        if count_items(result) != len(shapes):
            raise Mistake(
                f"Your function should return {len(shapes)} things, "
                f"({', '.join(shapes)}), but it returned {describe_value(result)}."
            )
        return TupleResult(result, shapes)

    def iterate_cases(
        self,
        published: Iterable[Case],
        unseen: Iterable[tuple[Any, ...]],
        *,
        needs_expected: bool = True,
    ) -> Iterator[Case]:
        """Yield `published` and, in grading, a case for each tuple of `unseen`."""
        self._is_unseen = False
        yield from published
        for arguments in unseen if self._solution else ():
            self._is_unseen = True
            expected = self.compute_expected(*arguments) if needs_expected else None
            yield Case(arguments, expected, is_unseen=True)
        self._is_unseen = False

    def compute_expected(self, *arguments: Any) -> Any:
        """Return what the master's solution returns. Valid only for an unseen case."""
        if self._solution is None:
            raise RuntimeError("compute_expected needs the master, as in grading.")
        instances, _ = instantiate_arguments(self._prepare_arguments(arguments))
        return decode_value(encode_value(self._solution(*instances)))

    @contextmanager
    def score_part(self, *parts: str) -> Iterator[None]:
        """Let a `Mistake` in the block fail only `parts`, and continue after it."""
        if unknown := set(parts) - set(self._parts):
            raise KeyError(f"@problem does not list the part {min(unknown)!r}.")
        try:
            yield
        except Mistake as mistake:
            self.fail_parts(mistake, *parts)

    def fail_parts(self, mistake: Mistake, *parts: str) -> None:
        """Record `mistake` for each of `parts` that has not failed already."""
        failure = Failure(mistake, self._latest_call, self._is_unseen)
        for part in parts:
            self.failures.setdefault(part, failure)

    def request_review(self, reason: str) -> None:
        """Flag the problem for manual marking, unless every part fails."""
        if reason not in self.review_reasons:
            self.review_reasons.append(reason)

    def _prepare_arguments(self, arguments: Sequence[Any]) -> list[Any]:
        """Reset the monitors, and give each generator a stream of its own."""
        prepared = []
        for argument in arguments:
            if isinstance(argument, Monitored):
                argument.usage = Usage()
            if isinstance(argument, MonitoredRng):
                argument.seed = int(self._rng.integers(MAX_SEED))
            if isinstance(argument, Generator):
                argument = np.random.default_rng(self._rng.integers(MAX_SEED))
            prepared.append(argument)
        return prepared


def _format_call(report: Json, arguments: Sequence[Any]) -> str:
    shown = [describe_value(argument) for argument in arguments]
    names = report["parameters"]
    if len(names) >= len(shown):
        shown = [f"{name}={text}" for name, text in zip(names, shown, strict=False)]
    return f"{report['name']}({', '.join(shown)})"[:MAX_MESSAGE_LENGTH]
