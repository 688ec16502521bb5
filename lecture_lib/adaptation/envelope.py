"""The search for the least M with Mh ≥ Lg."""

import math

import numpy as np

from lecture_lib._core.distributions import Distribution
from lecture_lib._core.errors import InvalidEnvelope, Refusal, format_theta
from lecture_lib._core.estimate import RELATIVE_SUM_ROUNDING
from lecture_lib._core.target import NEGLIGIBLE_LOG_DENSITY_DROP, Target
from lecture_lib._core.types import Array
from lecture_lib._numerics.optimize import is_singularity, search_modes, select_starts

LOG_M_TOLERANCE = 1e-6  # an M this close to the least changes no result
SPREAD_LEVELS = (0.16, 0.5, 0.84)  # a normal's mean and ± one standard deviation
# The rest are empirical. Distances are in multiples of h's spread.
MAX_SEARCH_RADIUS = 1e5
SCALAR_RAY_POINTS, RAY_POINTS = 200, 30
MIN_RAY_RADIUS = 0.5
PILOT_RAYS_PER_DIMENSION = 16
BOUNDARY_OFFSETS = np.outer([-1, 1], np.geomspace(1e-15, 1, 31)).ravel()
MIN_SEARCH_SCALE = 0.1
INNER_RADIUS_DIVISOR = 4  # a maximiser is compared with a point this many times nearer
MIN_UNBOUNDED_GAIN = 0.01  # of log(Lg/h), from that point to the maximiser
SINGULARITY_STEP = 1e-12
MAX_PRINTABLE_LOG_M = 600
ADVISED_LOG_M_SCALE = 1e4  # the advised log_M is rounded up to four decimals
ADVISED_M_TOLERANCE = 1e-9  # in log M, so that an M of exactly 2 is not advised as 2.01


class Envelope:
    """A multistart search for the supremum of log(Lg/h)."""

    def __init__(self, target: Target, h: Distribution) -> None:
        self.target, self.h = target, h
        self.pilot = h.pilot.reshape(len(h.pilot), -1)
        low, self.centre, high = np.quantile(self.pilot, SPREAD_LEVELS, axis=0)
        self.spread = np.maximum((high - low) / 2, h.discrete)

    def find_least_log_M(self, *violation_points: Array) -> tuple[float, Array]:
        """Return the supremum and its θ, or raise `InvalidEnvelope` if there is none.

        `violation_points` are θ at which an earlier envelope was exceeded.
        """
        points = np.vstack(
            [self.pilot, self._build_probe_points(), *map(np.ravel, violation_points)]
        )
        self._check_support(points, self.target(self.h.pilot).max())
        ratios = self._compute_log_ratio(points)
        if ratios.max() == -np.inf:
            return -np.inf, self._convert_to_thetas(points)[0]
        starts = points[select_starts(points, ratios)]
        maximiser = search_modes(
            self._compute_log_ratio, starts, self.centre, MIN_SEARCH_SCALE * self.spread
        )[0]
        theta = self._convert_to_thetas(maximiser[None])[0]
        distance = abs((maximiser - self.centre) / self.spread).max()
        inner_point = self.centre + (maximiser - self.centre) / INNER_RADIUS_DIVISOR
        maximum, inner_value = self._compute_log_ratio(
            np.array([maximiser, inner_point])
        )
        if (
            distance > MAX_SEARCH_RADIUS / 2
            and maximum > inner_value + MIN_UNBOUNDED_GAIN
        ):
            raise _build_unbounded_error(
                theta, "h's tails are too light. Try a Student t, or a Cauchy"
            )
        if not self.h.discrete and is_singularity(
            self._compute_log_ratio, maximiser, SINGULARITY_STEP * self.spread
        ):
            raise _build_unbounded_error(
                theta,
                "h must be unbounded where the target is, and may vanish only as fast "
                "as it does. Try a beta or a gamma, or a parameter such as log θ",
            )
        return float(maximum), theta

    def _convert_to_thetas(self, points: Array) -> Array:
        if self.h.pilot.dtype.kind == "i":
            points = points.round().astype(int)
        return points.reshape(-1, *self.h.shape)

    def _build_probe_points(self) -> Array:
        """Return points on rays from h's centre, and beside its support's bounds."""
        axes = np.diag(self.spread)
        k = len(axes)
        pilot_rays = self.pilot[: PILOT_RAYS_PER_DIMENSION * (k - 1)] - self.centre
        rays = np.vstack([axes, -axes, pilot_rays])
        radius_count = SCALAR_RAY_POINTS if k == 1 else RAY_POINTS
        radii = np.geomspace(MIN_RAY_RADIUS, MAX_SEARCH_RADIUS, radius_count)
        probes = [self.centre + np.multiply.outer(radii, rays)]
        for bounds in (self.h.low, self.h.high):
            for j in np.flatnonzero(np.isfinite(bounds)):
                edge = np.where(np.arange(k) == j, bounds[j], self.centre)
                probes.append(edge + np.outer(BOUNDARY_OFFSETS, axes[j]))
        return np.vstack([probe.reshape(-1, k) for probe in probes])

    def _evaluate_target(self, points: Array) -> Array:
        try:
            values = self.target.evaluate_unvalidated(self._convert_to_thetas(points))
        except LookupError as error:
            raise Refusal(
                f"log_target raised {error!r} when it was tried beyond h's draws. "
                "Return -inf outside the support."
            ) from error
        return np.where(np.isfinite(values), values, -np.inf)

    def _check_support(self, points: Array, max_log_Lg: float) -> None:
        thetas = self._convert_to_thetas(points)
        flat = thetas.reshape(points.shape)
        is_outside = ((flat < self.h.low) | (flat > self.h.high)).any(axis=1)
        is_on_bound = ((flat == self.h.low) | (flat == self.h.high)).any(axis=1)
        is_h_zero = is_outside | (
            np.isneginf(self.h.log_density(thetas)) & ~is_on_bound
        )
        values = self._evaluate_target(points[is_h_zero])
        is_uncovered = values > max_log_Lg - NEGLIGIBLE_LOG_DENSITY_DROP
        if is_uncovered.any():
            theta = thetas[is_h_zero][is_uncovered][0]  # the innermost on any ray
            raise InvalidEnvelope(
                f"h is 0 at θ = {format_theta(theta)}, where the target is positive, "
                "so no M makes Mh cover it. Use an h with a wider support or, if the "
                "target should be 0 there, return -inf from log_target.",
                theta=theta,
            )

    def _compute_log_ratio(self, points: Array) -> Array:
        """log(Lg/h), less its rounding error, which is large far out in a tail."""
        ratios = np.full(len(points), -np.inf)
        distances = abs(points - self.centre) / self.spread
        (rows,) = np.nonzero(distances.max(axis=1) <= MAX_SEARCH_RADIUS)
        if len(rows):
            log_h = self.h.log_density(self._convert_to_thetas(points[rows]))
            rows, log_h = rows[np.isfinite(log_h)], log_h[np.isfinite(log_h)]
            rounding = RELATIVE_SUM_ROUNDING * abs(log_h)
            ratios[rows] = self._evaluate_target(points[rows]) - log_h - rounding
        return ratios


def build_low_M_error(log_M: float, least: float, theta: Array) -> Refusal:
    """Return the refusal of a given M, which names one that works."""
    advised_log_M = math.ceil(least * ADVISED_LOG_M_SCALE) / ADVISED_LOG_M_SCALE
    advice = f"log_M={advised_log_M}"
    if abs(least) < MAX_PRINTABLE_LOG_M:
        unit = 10 ** (math.floor(least / math.log(10)) - 2)
        advised_M = math.ceil(math.exp(least - ADVISED_M_TOLERANCE) / unit) * unit
        advice = f"M = {advised_M:.3g} ({advice})"
    return InvalidEnvelope(
        f"log_M={log_M:.8g} is too low: L(θ)g(θ) is above Mh(θ) at θ = "
        f"{format_theta(theta)}, so the draws would not follow the posterior. "
        f"Use {advice}, or leave log_M out.",
        theta=theta,
        value=least,
    )


def _build_unbounded_error(theta: Array, remedy: str) -> Refusal:
    return InvalidEnvelope(
        "No M exists: L(θ)g(θ)/h(θ) grows without bound towards θ = "
        f"{format_theta(theta)}. {remedy}.",
        theta=theta,
    )
