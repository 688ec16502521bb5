"""Arguments that are instantiated in the process that runs the answer.

In grading, a check sends its arguments to that process with pickle. So a function
among them is defined at module level, or is a `functools.partial` of one.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, override

import numpy as np
from numpy.random import Generator

from course_kit.homework.errors import Cause, LimitExceeded, Mistake
from course_kit.homework.values import (
    MAX_ARRAY_SIZE,
    Json,
    decode_value,
    encode_value,
)

# Stops a vectorised infinite loop, which is slow to reach `max_calls`. Empirical.
MAX_VALUE_COUNT = 50_000_000


@dataclass
class Usage:
    """What the answer did with a monitored argument during one call.

    `value_count` counts the points at which a function was evaluated, or the random
    numbers drawn. `points` holds the first arguments of a function, flattened.
    `methods` names the methods of a generator that were called.
    """

    call_count: int = 0
    value_count: int = 0
    points: list[float] = field(default_factory=list)
    methods: set[str] = field(default_factory=set)

    def encode(self) -> Json:
        return {
            "counts": [self.call_count, self.value_count],
            "points": encode_value(self.points),
            "methods": sorted(self.methods),
        }

    @classmethod
    def decode(cls, data: Json) -> Self:
        call_count, value_count = map(int, data["counts"])
        points = decode_value(data["points"]).ravel().tolist()
        return cls(call_count, value_count, points, set(map(str, data["methods"])))


@dataclass(kw_only=True)
class Monitored:
    """An argument that stops the answer after `max_calls`, and reports its `usage`.

    Set `max_calls` to several times the count of the least efficient correct answer.
    """

    name: str
    max_calls: int
    hint: str = "Can its loop ever end?"
    usage: Usage = field(default_factory=Usage)

    def instantiate(self) -> Any:
        """Return the object that the answer receives."""
        raise NotImplementedError

    def _count_call(self) -> None:
        usage = self.usage
        usage.call_count += 1
        if usage.call_count > self.max_calls or usage.value_count > MAX_VALUE_COUNT:
            message = (
                f"Your function called `{self.name}` {usage.call_count - 1:,} times "
                "without returning, far more than it needs, so the check stopped it."
            )
            raise LimitExceeded(Mistake(message, self.hint, Cause.CALL_LIMIT))


@dataclass
class MonitoredFunction(Monitored):
    """A function to pass to the answer. `formula` names it in messages."""

    function: Callable[..., Any]
    formula: str
    records_points: bool = False

    @property
    def description(self) -> str:
        return f"<{self.formula}>"

    @override
    def instantiate(self) -> Callable[..., Any]:
        usage = self.usage

        def call_monitored(*args: Any, **kwargs: Any) -> Any:
            self._count_call()
            point: Any = args[0] if args else next(iter(kwargs.values()), ())
            is_scalar = isinstance(point, float)  # the common case, and numpy is slow
            usage.value_count += 1 if is_scalar else np.size(point)
            if self.records_points and usage.value_count <= MAX_ARRAY_SIZE:
                usage.points += [point] if is_scalar else np.ravel(point).tolist()
            return self.function(*args, **kwargs)

        return call_monitored


@dataclass(kw_only=True)
class MonitoredRng(Monitored):
    """A `Generator` to pass to the answer, with a new seed at each call."""

    name: str = "rng"
    seed: int = 0
    description = "rng"

    @override
    def instantiate(self) -> Generator:
        rng, usage, count_call = (
            np.random.default_rng(self.seed),
            self.usage,
            self._count_call,
        )

        def wrap_method(name: str) -> Any:
            method = getattr(rng, name)

            def call_monitored(*args: Any, **kwargs: Any) -> Any:
                count_call()
                usage.methods.add(name)
                result = method(*args, **kwargs)
                usage.value_count += getattr(result, "size", 1)
                return result

            return staticmethod(call_monitored)

        # A subclass, because scipy.stats requires random_state to be a Generator.
        methods = {
            name: wrap_method(name)
            for name in dir(rng)
            if not name.startswith("_") and callable(getattr(rng, name))
        }
        generator: Generator = type("Generator", (Generator,), methods)(
            rng.bit_generator
        )
        return generator


@dataclass(frozen=True)
class LazyArgument:
    """An argument that `build()` creates, because it is costly or hard to pickle."""

    build: Callable[[], Any]
    description: str


def instantiate_arguments(arguments: Sequence[Any]) -> tuple[list[Any], list[Usage]]:
    """Return the objects for one call, and the usage of each monitored one.

    They are copies, so an answer that works in place cannot change the check's inputs.
    """
    instances, usages = [], []
    for argument in map(copy.deepcopy, arguments):
        match argument:
            case Monitored():
                usages.append(argument.usage)
                instances.append(argument.instantiate())
            case LazyArgument():
                instances.append(argument.build())
            case _:
                instances.append(argument)
    return instances, usages
