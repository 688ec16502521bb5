"""The user's `log_target`, as a validated function of a batch of θ."""

from typing import NoReturn

import numpy as np

from lecture_lib._core.batching import DOMAIN_ERRORS, BatchedFunction
from lecture_lib._core.errors import InvalidLogDensity, Refusal, format_theta
from lecture_lib._core.types import Array, Function

NEGLIGIBLE_LOG_DENSITY_DROP = 30.0  # e⁻³⁰ ≈ 1e-13 of the maximum density
# These are empirical.
MAX_BISECTIONS = 110
MAX_REFERENCE_POINTS = 256
NAN_GROUP_GROWTH = 4  # the size ratio of successive groups of NaN points


class Target:
    """log L(θ)g(θ) on a batch of θ: each value is finite or -inf.

    A value of +inf raises `InvalidLogDensity`. A NaN counts as -inf, and its θ is
    logged for `validate_nan_points`, which the caller runs before it returns a result.
    """

    def __init__(self, log_target: Function, *, vectorized: bool) -> None:
        self.vectorized = vectorized
        self._function = BatchedFunction(
            log_target, vectorized=vectorized, name="log_target"
        )
        self._nan_points: list[Array] = []

    def __call__(self, thetas: Array) -> Array:
        values = self.evaluate_unvalidated(thetas)
        if not values.max(initial=-np.inf) < np.inf:
            if np.isposinf(values).any():
                self._raise_invalid(thetas[np.isposinf(values)][0])
            self._nan_points.append(thetas[np.isnan(values)])
            return np.fmax(values, -np.inf)
        return values

    @np.errstate(all="ignore")
    def evaluate_unvalidated(self, thetas: Array) -> Array:
        """Return NaN and +inf as they are."""
        return self._function(thetas, DOMAIN_ERRORS)

    @np.errstate(all="ignore")
    def probe(self, thetas: Array) -> Array:
        """Evaluate at θ that the library generated, where any failure means -inf."""
        try:
            return np.fmax(self._function(thetas, (Exception,)), -np.inf)
        except Refusal:  # some row gave a result that is not a number
            if len(thetas) == 1:
                return np.array([-np.inf])
            return np.concatenate([self.probe(t) for t in np.array_split(thetas, 2)])

    def validate_nan_points(self, references: Array) -> None:
        """Raise `InvalidLogDensity` unless each logged NaN is in a negligible tail.

        Rounding often gives NaN far out. There the log density drops by
        `NEGLIGIBLE_LOG_DENSITY_DROP` on the path to it from the best of
        `references`, which are θ from the posterior's bulk.
        """
        if not self._nan_points:
            return
        points, self._nan_points = np.concatenate(self._nan_points), []
        references = references[:: len(references) // MAX_REFERENCE_POINTS + 1]
        values = self.probe(references)
        if values.max() == -np.inf:
            self._raise_invalid(points[0])
        threshold = values.max() - NEGLIGIBLE_LOG_DENSITY_DROP
        # Growing groups, since an invalid point takes every bisection and one suffices.
        exponents = np.arange(len(points).bit_length() // 2)
        for group in np.split(points, NAN_GROUP_GROWTH**exponents):
            self._bisect_paths(references[values.argmax()], group, threshold)

    def _bisect_paths(self, origin: Array, points: Array, threshold: float) -> None:
        """Raise unless a value between `origin` and each point is below `threshold`."""
        # On the arcsinh scale, so that 1e300 takes few more steps than 1.
        inner, outer = np.broadcast_arrays(np.arcsinh(origin), np.arcsinh(points))
        for _ in range(MAX_BISECTIONS):
            middle = (inner + outer) / 2
            thetas = np.sinh(middle).astype(points.dtype)
            values = self.evaluate_unvalidated(thetas)
            is_nan = np.isnan(values).reshape(-1, *[1] * (outer.ndim - 1))
            inner = np.where(is_nan, inner, middle)
            outer = np.where(is_nan, middle, outer)
            pending = ~(values <= threshold)
            points, inner, outer = points[pending], inner[pending], outer[pending]
            if not len(points):
                return
        self._raise_invalid(points[0])

    @np.errstate(all="ignore")
    def _raise_invalid(self, theta: Array) -> NoReturn:
        cause = None
        try:
            value = self._function(np.array([theta]))[0]
            outcome = "returned NaN" if np.isnan(value) else f"returned {value:+}"
        except DOMAIN_ERRORS as error:
            outcome, cause = f"raised {error!r:.300}", error
        raise InvalidLogDensity(
            f"log_target {outcome} at θ = {format_theta(theta)}. "
            "Return -inf outside the support, and a finite number inside it. If this "
            "θ is inside, look for an overflow, a log(0) or a 0/0.",
            theta=theta,
        ) from cause
