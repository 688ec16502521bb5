"""The function of θ that a query is about, split into scalar components."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lecture_lib._core.batching import DOMAIN_ERRORS, BatchedFunction
from lecture_lib._core.errors import Refusal, format_theta
from lecture_lib._core.types import Array, Function

MAX_CACHED_BATCHES = 4  # empirical: the first batches are the large, shared ones
FINITE_ADVICE = (
    "It must be finite wherever the posterior is positive. If it overflows in a tail, "
    "its mean may not exist: ask about its logarithm."
)


@dataclass(frozen=True)
class Component:
    """One number for each θ in a batch."""

    name: str
    evaluate: Callable[[Array], Array]
    degree: int = 0  # as a polynomial in θ, or 0 for any other function
    factor_count: int = 1  # 2 for a product of deviations

    def multiply_deviations(
        self, other: Component, mean: float, other_mean: float
    ) -> Component:
        """Return (self - mean)(other - other_mean), whose mean is the covariance."""

        def evaluate(thetas: Array) -> Array:
            deviations = self.evaluate(thetas) - mean
            if other is self:
                return np.asarray(deviations**2)
            return np.asarray(deviations * (other.evaluate(thetas) - other_mean))

        name = f"({self.name} − its mean)"
        name += "²" if other is self else f"({other.name} − its mean)"
        degree = self.degree + other.degree if self.degree and other.degree else 0
        return Component(name, evaluate, degree, factor_count=2)


@dataclass(frozen=True)
class Quantity:
    """A number or an array for each θ. `components` lists its entries, row-major."""

    shape: tuple[int, ...]
    components: list[Component]
    evaluate: Callable[[Array], Array]  # gives shape (m, *shape)

    @classmethod
    def from_coordinates(cls, shape: tuple[int, ...], names: Sequence[str]) -> Quantity:
        """Return θ itself."""
        components = [
            Component(name, partial(_select_column, np.asarray, j), degree=1)
            for j, name in enumerate(names)
        ]
        return cls(shape, components, np.asarray)

    @classmethod
    def from_function(
        cls, function: Function, example: Array, *, vectorized: bool, name: str
    ) -> Quantity:
        """Wrap the user's `function`. Its shape is read at `example`, a batch of 1."""
        checked = _CheckedFunction(function, example, vectorized=vectorized, name=name)
        components = [
            Component(
                f"{name}(θ){list(index) if index else ''}",
                partial(_select_column, checked, j),
            )
            for j, index in enumerate(np.ndindex(checked.shape))
        ]
        return cls(checked.shape, components, checked)


class _CheckedFunction:
    """A user's function of a batch, refused unless every value is finite."""

    def __init__(
        self, function: Function, example: Array, *, vectorized: bool, name: str
    ) -> None:
        self._function, self._vectorized, self._name = function, vectorized, name
        self.shape = self._infer_shape(example)
        self._batched = BatchedFunction(
            function, vectorized=vectorized, name=name, shape=self.shape
        )
        # Every component asks for the same batch, which is evaluated once.
        self._cache: list[tuple[Array, Array]] = []

    def __call__(self, thetas: Array) -> Array:
        for cached_thetas, values in self._cache:
            if cached_thetas is thetas or np.array_equal(cached_thetas, thetas):
                return values
        values = self._evaluate(thetas)
        if len(self._cache) < MAX_CACHED_BATCHES:
            self._cache.append((thetas, values))
        return values

    @np.errstate(all="ignore")
    def _infer_shape(self, example: Array) -> tuple[int, ...]:
        """Return the shape of one result. An array of one number counts as a number."""
        try:
            result = np.asarray(self._call_once(example[0]))
        except Exception:  # noqa: BLE001 - evaluation repeats it, with θ and advice
            return ()
        if self._vectorized and result.shape[:1] != (1,):
            return ()
        return result.shape[self._vectorized :] if result.size > 1 else ()

    def _call_once(self, theta: Array) -> object:
        return self._function(np.array([theta]) if self._vectorized else theta.copy())

    @np.errstate(all="ignore")
    def _evaluate(self, thetas: Array) -> Array:
        try:
            values = self._batched(thetas)
        except Refusal:
            raise
        except DOMAIN_ERRORS:
            for theta in thetas:
                try:
                    self._call_once(theta)
                except DOMAIN_ERRORS as error:
                    raise _build_refusal(
                        f"{self._name} raised {error!r}", theta
                    ) from None
            raise
        return validate_finite(values, thetas, self._name)


def validate_finite(values: Array, thetas: Array, name: str) -> Array:
    """Return `values`, which function `name` gave at `thetas`, if all are finite."""
    if not np.isfinite(values).all():
        index = tuple(np.argwhere(~np.isfinite(values))[0])
        raise _build_refusal(f"{name} is {values[index]}", thetas[index[0]])
    return values


def _build_refusal(problem: str, theta: Array) -> Refusal:
    return Refusal(
        f"{problem} at θ = {format_theta(theta)}. {FINITE_ADVICE}", theta=theta
    )


def is_indicator(values: Array) -> bool:
    """Return whether every value is 0 or 1. Most arrays fail at index 0."""
    return values[0] in (0, 1) and bool(((values == 0) | (values == 1)).all())


def _select_column(function: Callable[[Array], Array], j: int, thetas: Array) -> Array:
    values = function(thetas)
    column = values.reshape(len(values), math.prod(values.shape[1:]))[:, j]
    return np.ascontiguousarray(column, dtype=float)
