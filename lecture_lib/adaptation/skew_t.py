"""The default independence proposal h: a Student t, skewed by a normalizing flow.

Constants are empirical unless their comment derives them.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lecture_lib._core.types import Array
from lecture_lib._numerics.pareto import has_heavy_tail
from lecture_lib.adaptation.importance_weights import WeightedSample
from lecture_lib.adaptation.layers import (
    MIN_SCALE_RATIO,
    NORMAL_IQR,
    QUARTILE_LEVELS,
    SKEW_LEVELS,
    Affine,
    Coupling,
    Skew,
    compute_quantiles,
)

# Whitened coordinates have unit scale, so single precision moves a draw by about 1e-7
# standard deviations. It is faster, and θ itself is computed in double precision.
WHITENED_DTYPE = np.float32
INITIAL_DF_DIVISOR = 12  # of k²
FIT_POINTS_PER_EFFECTIVE_DRAW = 3
MIN_PLANNED_ESS_PER_DIMENSION = 60  # bounds the fit's size below, and its inflation
FOURTH_MOMENT_DF = 4  # a sample covariance has a finite variance only above it
HEAVY_TAIL_RADIUS_MARGIN, LIGHT_TAIL_RADIUS_MARGIN = 4, 25
MAX_COUPLINGS = 2
MIN_COUPLING_ESS = 100
MAX_TAIL_FIT_POINTS = 1500
MAX_LOG_TERM_DROP = 700.0  # points this far below the best are left out of that fit
VARIANCE_GRID = np.array([0.5, 0.7, 0.9, 1.15, 1.5])  # times that implied by the IQR
MAX_DF_INTERCEPT, MAX_DF_SLOPE = 4, 2  # in k; keeps the tails polynomial in practice
PRODUCT_DFS = (2.0, 4.0, 8.0)
MAX_PRODUCT_DIMENSION = 20  # above it, separate t's cost more to fit than they save
# Times 1/√ESS, for each doubling of df: a sample understates the cost of light tails.
LIGHT_TAIL_PENALTY = 1.8
PRODUCT_PENALTY = 0.02  # a product of t's takes twice as long to draw
# Too wide an h costs far less than too narrow a one, so the scale grows by a constant
# share, and by this multiple of 1/√ESS for the noise in the fit.
MIN_INFLATION, NOISE_INFLATION = 1.01, 1.2


@dataclass(frozen=True)
class SkewT:
    """The law of a Student t column z, mapped by each of `layers` and then `affine`.

    If `is_product`, z has independent t coordinates. Otherwise it is a multivariate t.
    """

    affine: Affine
    df: float
    is_product: bool = False
    layers: tuple[Skew | Coupling, ...] = ()

    @classmethod
    def from_normal(cls, centre: Array, axes: Array) -> Self:
        """A symmetric t in place of the normal with covariance ``axes.T @ axes``."""
        dimension = len(centre)
        # Heavy tails reach more of the posterior, but waste more draws as k grows.
        df = max(min(dimension, 2), dimension**2 / INITIAL_DF_DIVISOR)
        return cls(Affine(centre[:, None], axes, np.linalg.inv(axes)), df)

    @property
    def max_scale_slope(self) -> float:
        """The most that a log scale changes with one standard deviation of a pivot."""
        couplings = [layer for layer in self.layers if isinstance(layer, Coupling)]
        return max((float(abs(each.slopes).max()) for each in couplings), default=0)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return `size` draws, and their log density up to a constant."""
        shape = len(self.affine.axes), size
        return self._transform(sample_t(shape, self.df, self.is_product, rng))

    def sample_antithetic(
        self, size: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The same in adjacent pairs z and -z, which cancels noise in a fitted skew."""
        shape = len(self.affine.axes), size // 2
        z = sample_t(shape, self.df, self.is_product, rng)
        return self._transform(np.stack([z, -z], axis=-1).reshape(len(z), -1))

    def _transform(self, z: Array) -> tuple[Array, Array]:
        log_h = compute_log_t(z, self.df, self.is_product)
        for layer in (*self.layers, self.affine):
            z, log_jacobian = layer.apply(z)
            log_h -= log_jacobian
        return z.T, log_h

    def log_density(self, points: Array) -> Array:
        """Return the log density of each row, up to the same constant."""
        z, log_jacobian = self._invert(points)
        return compute_log_t(z, self.df, self.is_product) - log_jacobian

    def _invert(self, points: Array) -> tuple[Array, Array]:
        z, total = points.T, np.zeros(len(points))
        for layer in (self.affine, *reversed(self.layers)):
            z, log_jacobian = layer.invert(z)
            total += log_jacobian
        return z, total

    def refit(self, sample: WeightedSample, ess: float) -> SkewT:
        """Fit each layer to a sample of the posterior, from the outermost inwards."""
        size, dimension = sample.points.shape
        planned_ess = max(ess, MIN_PLANNED_ESS_PER_DIMENSION * dimension)
        noise = 1 / math.sqrt(planned_ess)
        fit_size = int(FIT_POINTS_PER_EFFECTIVE_DRAW * planned_ess)
        y = sample.points.T.take(sample.resample_indices(min(fit_size, size)), axis=1)
        # The squared radius has mean k. It is capped tightly under heavy tails, and
        # otherwise only where a normal sample would not reach.
        if self.df < FOURTH_MOMENT_DF:
            affine = self.affine.refit(y, dimension + HEAVY_TAIL_RADIUS_MARGIN)
        else:
            affine = self.affine.refit(y, 2 * dimension + LIGHT_TAIL_RADIUS_MARGIN)
        y = affine.invert(y)[0].astype(WHITENED_DTYPE)

        couplings: list[Coupling] = []
        while len(couplings) < MAX_COUPLINGS and dimension > 1:
            if ess < MIN_COUPLING_ESS or not (coupling := Coupling.fit(y, ess)):
                break
            y = coupling.invert(y)[0]
            couplings.insert(0, coupling)

        quantiles = compute_quantiles(y, SKEW_LEVELS + QUARTILE_LEVELS)
        *skew_points, first_quartile, _, third_quartile = quantiles
        skew = Skew.fit(*skew_points)
        iqr_scales = (third_quartile - first_quartile) / NORMAL_IQR
        iqr_ratios = np.maximum(iqr_scales / skew.scale, MIN_SCALE_RATIO)

        rows = slice(None, None, size // MAX_TAIL_FIT_POINTS + 1)
        h = replace(self, affine=affine, layers=(skew, *couplings))
        z, log_jacobian = h._invert(sample.points[rows])
        log_terms = sample.log_weights[rows] + sample.log_Lg[rows] + log_jacobian
        variances = np.mean(iqr_ratios**2) * VARIANCE_GRID
        max_df = MAX_DF_INTERCEPT + MAX_DF_SLOPE * dimension
        if has_heavy_tail(sample.log_weights):  # h is too light, whatever the fit says
            max_df = min(max_df, int(self.df))
        df, is_product, variance = _fit_tails(
            z * z, log_terms, variances, max_df, LIGHT_TAIL_PENALTY * noise
        )
        inflation = MIN_INFLATION + NOISE_INFLATION * noise
        skew = replace(skew, scale=skew.scale * math.sqrt(variance) * inflation)
        return SkewT(affine, df, is_product, (skew, *couplings))


def sample_t(
    shape: tuple[int, int], df: float, is_product: bool, rng: np.random.Generator
) -> Array:
    """Return columns z, each a multivariate t or a product of univariate ones."""
    if is_product:  # Bailey's polar method, which takes half the time of standard_t
        log_U = np.log((1 - rng.random(shape)).astype(WHITENED_DTYPE))
        z = np.sqrt(df * abs(np.exp(-2 / df * log_U) - 1))
        z *= np.cos(np.pi * rng.random(shape, WHITENED_DTYPE))
    else:
        z = rng.standard_normal(shape, WHITENED_DTYPE)
        z *= np.sqrt(df / rng.chisquare(df, shape[1])).astype(z.dtype)
    return np.asarray(z)


def compute_log_t(z: Array, df: float, is_product: bool) -> Array:
    """Return the log density of each such column, up to a constant."""
    if is_product:
        return np.asarray(
            -(df + 1) / 2 * np.log((df + z * z).prod(axis=0, dtype=float))
        )
    squared_radii = np.einsum("ij,ij->j", z, z)
    return np.asarray(-(df + len(z)) / 2 * np.log(df + squared_radii, dtype=float))


def _fit_tails(
    squares: Array, log_terms: Array, variances: Array, max_df: int, df_penalty: float
) -> tuple[float, bool, float]:
    """Choose df, `is_product` and one of `variances` for z, by grid search.

    A chain rarely leaves a large Lg / h, so the choice minimizes its posterior mean,
    which is the χ² divergence up to constants. `log_terms` is log(weight·Lg) of each z.
    """
    dimension = len(squares)
    is_relevant = log_terms > log_terms.max() - MAX_LOG_TERM_DROP
    squares = squares.astype(WHITENED_DTYPE).compress(is_relevant, axis=1)
    log_terms = (log_terms[is_relevant] - log_terms.max()).astype(WHITENED_DTYPE)
    radii = squares.sum(axis=0, keepdims=True)

    def search_variances(
        df: float, is_product: bool
    ) -> tuple[float, float, bool, float]:
        blocks = squares if is_product else radii
        block_size = dimension / len(blocks)
        factors = blocks * (1 / (df * variances)).astype(WHITENED_DTYPE)[:, None, None]
        factors += 1
        exponents = log_terms + (df + block_size) / 2 * np.log(factors.prod(axis=1))
        largest = exponents.max(axis=1)
        log_sums = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1))
        log_gamma_ratio = math.lgamma((df + block_size) / 2) - math.lgamma(df / 2)
        log_volumes = dimension / 2 * np.log(df * variances)
        costs = np.fmin(log_sums + log_volumes - len(blocks) * log_gamma_ratio, np.inf)
        cost = costs.min() + df_penalty * math.log2(df)
        cost += PRODUCT_PENALTY * is_product
        return cost, df, is_product, variances[costs.argmin()]

    dfs = [2.0**power for power in range(max_df.bit_length())]
    fits = [search_variances(df, False) for df in dfs]
    if 1 < dimension <= MAX_PRODUCT_DIMENSION:
        fits += [search_variances(df, True) for df in PRODUCT_DFS if df <= max_df]
    return min(fits)[1:]
