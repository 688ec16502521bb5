"""The invertible maps that shape a Student t into the default proposal.

Each acts on the columns of a (k, n) array. `apply` and `invert` both return the new
columns and the log Jacobian of `apply`. Constants are empirical unless their comment
derives them.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from lecture_lib._core.types import Array

QUARTILE_LEVELS = (0.25, 0.5, 0.75)
SKEW_LEVELS = (0.05, 0.5, 0.95)
NORMAL_IQR = 1.349
NORMAL_95TH_PERCENTILE = 1.645
# Skew s moves both of z = ±1.645 by s times this, and leaves the median in place.
SKEW_QUANTILE_SHIFT = math.hypot(1, NORMAL_95TH_PERCENTILE) - 1
MAX_SKEW = 0.8  # the map is monotone for |skew| < 1
MIN_SCALE_RATIO = 0.1  # the most that one fit can shrink an axis
# Above 1, because a spurious correlation tilts a heavy tail off its axis.
SHRINKAGE_FACTOR = 1.5
JITTER = 1e-9  # keeps a covariance positive definite

MAX_PIVOT = 4.0  # in standard deviations; beyond it a coupling is constant
MIN_SQUARED_Z_SCORE = 4.0  # of a coupling's coefficient, below which it is set to 0
GRAM_RIDGE = 1e-3  # keeps the regression stable if the pivot has few distinct values
MAX_EXPLAINED_VARIANCE = 0.99
ABSOLUTE_NORMAL_CV_SQUARED = math.pi / 2 - 1  # Var|z| / (E|z|)²
MIN_COUPLING_GAIN = 0.015  # in Kullback-Leibler divergence


@dataclass(frozen=True)
class Affine:
    """y = centre + axes.T @ u. `centre` is a column."""

    centre: Array
    axes: Array
    inverse_axes: Array

    def apply(self, u: Array) -> tuple[Array, float]:
        y = self.axes.T @ u.astype(float, copy=False)
        y += self.centre
        return y, 0.0  # the true constant would cancel in every ratio

    def invert(self, y: Array) -> tuple[Array, float]:
        return self.inverse_axes.T @ (y - self.centre), 0.0

    def refit(self, y: Array, max_squared_radius: float) -> Affine:
        """Fit the median and a root of the covariance, after winsorizing the radius."""
        u = self.invert(y)[0]
        low, median, high = compute_quantiles(u, QUARTILE_LEVELS)
        scale = np.maximum((high - low) / NORMAL_IQR, MIN_SCALE_RATIO)
        u = (u - median) / scale
        squared_radii = np.maximum(np.einsum("ij,ij->j", u, u), max_squared_radius)
        u *= np.sqrt(max_squared_radius / squared_radii)
        u -= u.mean(axis=1, keepdims=True)
        factor = np.linalg.cholesky(_estimate_covariance(u)).T * scale.T @ self.axes
        # The symmetric square root of the correlation matrix (ZCA-cor whitening) stays
        # closest to the user's coordinates, where skew and heavy tails usually lie.
        sd = np.linalg.norm(factor, axis=0)
        _, singular_values, rotation = np.linalg.svd(factor / sd)
        singular_values = np.maximum(singular_values, JITTER)
        root = (rotation.T * singular_values) @ rotation
        inverse_root = (rotation.T / singular_values) @ rotation
        return Affine(self.apply(median)[0], root * sd, inverse_root / sd[:, None])


@dataclass(frozen=True)
class Skew:
    """y = median + scale·(u + skew·(√(1 + u²) − 1)), with a column of each."""

    median: Array
    scale: Array
    skew: Array

    @classmethod
    def fit(cls, low: Array, median: Array, high: Array) -> Self:
        """Map a normal's quantiles at `SKEW_LEVELS` to these."""
        scale = np.maximum((high - low) / (2 * NORMAL_95TH_PERCENTILE), MIN_SCALE_RATIO)
        skew = ((low + high) / 2 - median) / (scale * SKEW_QUANTILE_SHIFT)
        return cls(median, scale, skew.clip(-MAX_SKEW, MAX_SKEW))

    def apply(self, u: Array) -> tuple[Array, Array]:
        y = np.square(u)  # in place from here, since this is the sampler's inner loop
        y += 1
        np.sqrt(y, out=y)
        slopes = u / y
        slopes *= self.skew
        slopes += 1
        y *= self.skew
        y += u
        y *= self.scale
        y += self.median - self.scale * self.skew
        return y, np.log(slopes.prod(axis=0, dtype=float))

    def invert(self, y: Array) -> tuple[Array, Array]:
        y, leading = (y - self.median) / self.scale + self.skew, 1 - self.skew**2
        root = np.sqrt(y * y + leading)
        u = (y - self.skew * root) / leading
        return u, -np.log(((1 - self.skew * y / root) / leading).prod(axis=0))


@dataclass(frozen=True)
class Coupling:
    """An affine coupling layer: coordinate `pivot` shifts and scales the others.

    In a hierarchical model a scale parameter does that to the effects. Row j of
    `shifts` has the coefficients of 1, t and t² in the shift of coordinate j, where t
    is the pivot, and its log scale is t times `slopes[j]`.
    """

    pivot: int
    shifts: Array
    slopes: Array

    @classmethod
    def fit(cls, y: Array, ess: float) -> Self | None:
        """Regress whitened y on the best pivot, or return None if none helps."""
        t = y.clip(-MAX_PIVOT, MAX_PIVOT)
        shift_r, scale_r = _correlate(t * t, y), _correlate(t, abs(y))
        explained = np.minimum(_threshold(shift_r, ess) ** 2, MAX_EXPLAINED_VARIANCE)
        gains = ABSOLUTE_NORMAL_CV_SQUARED * _threshold(scale_r, ess) ** 2
        gains -= np.log1p(-explained) / 2
        np.fill_diagonal(gains, 0)
        pivot = int(gains.sum(axis=1).argmax())
        if not gains[pivot].sum() > MIN_COUPLING_GAIN:
            return None

        def regress(values: Array, powers: Array) -> Array:
            """Return each row's thresholded coefficients, with 0 for the pivot's."""
            gram = powers @ powers.T / y.shape[1]
            gram += GRAM_RIDGE * np.eye(len(gram))
            orthonormalizer = np.linalg.inv(np.linalg.cholesky(gram))
            means = values @ powers.T / y.shape[1]
            sd = values.std(axis=1, keepdims=True) + JITTER
            coefficients = sd * _threshold(means @ orthonormalizer.T / sd, ess)
            coefficients[pivot] = 0
            return np.asarray(coefficients @ orthonormalizer)

        powers = _compute_powers(y[pivot])
        shifts = regress(y, powers)
        residuals = abs(y - shifts @ powers)
        residuals /= residuals.mean(axis=1, keepdims=True) + JITTER
        return cls(pivot, shifts, regress(residuals, powers[:2])[:, 1:])

    def apply(self, u: Array) -> tuple[Array, Array]:
        powers = _compute_powers(u[self.pivot])
        y = u * np.exp(self.slopes * powers[1])
        y += self.shifts @ powers
        return y, self.slopes.sum() * powers[1]

    def invert(self, y: Array) -> tuple[Array, Array]:
        powers = _compute_powers(y[self.pivot])
        u = (y - self.shifts @ powers) * np.exp(-self.slopes * powers[1])
        return u, self.slopes.sum() * powers[1]


def compute_quantiles(rows: Array, levels: tuple[float, ...]) -> list[Array]:
    """Return a column for each level. A sort is faster than `np.quantile`."""
    ordered = np.sort(rows)
    return [ordered[:, [int(level * rows.shape[1])]] for level in levels]


def _compute_powers(pivots: Array) -> Array:
    t = pivots.clip(-MAX_PIVOT, MAX_PIVOT)
    return np.array([np.ones_like(t), t, t * t])


def _correlate(first: Array, second: Array) -> Array:
    """Return the correlation of each row of `first` with each row of `second`."""
    first, second = (
        rows - rows.mean(axis=1, keepdims=True) for rows in (first, second)
    )
    norms = np.sqrt(np.outer(np.vecdot(first, first), np.vecdot(second, second)))
    return np.asarray(first @ second.T / (norms + JITTER))


def _threshold(r: Array, ess: float) -> Array:
    """Shrink correlations by the non-negative garrote, which sets noise to 0."""
    return np.asarray(r * np.fmax(1 - MIN_SQUARED_Z_SCORE / (ess * r * r), 0))


def _estimate_covariance(y: Array) -> Array:
    """The covariance of centred columns, with linear shrinkage of its correlations.

    They shrink in proportion to the disagreement between the sample's two halves. In
    whitened coordinates that keeps the previous fit where the sample cannot improve it.
    """
    first, second = (half @ half.T / half.shape[1] for half in np.array_split(y, 2, 1))
    identity = np.eye(len(y))
    covariance = (first + second) / 2 + JITTER * identity
    variances = covariance.diagonal()
    pair_weights = (1 - identity) / np.outer(variances, variances)
    noise = np.sum(pair_weights * (first - second) ** 2) / 4
    signal = np.sum(pair_weights * covariance**2)
    shrinkage = min(SHRINKAGE_FACTOR * noise, signal) / signal if signal else 1
    return np.asarray((1 - shrinkage) * covariance + shrinkage * np.diag(variances))
