"""The shape of a generalised Pareto distribution fitted to a sample's upper tail."""

import math

import numpy as np

from lecture_lib._core.types import Array

# The constants are those of Pareto-smoothed importance sampling, as in arviz-stats.
MAX_PARETO_SHAPE = 0.7  # above it, an average converges too slowly to be of use
MIN_TAIL_SIZE = 5
TAIL_SIZE_DIVISOR, TAIL_SIZE_ROOT_FACTOR = 5, 3  # in min(n/5, 3√n)
MIN_GRID_SIZE = 30
GRID_QUARTILE_FACTOR = 3  # times the first quartile: the inverse scale of the grid
FIRST_QUARTILE_LEVEL = 0.25
PRIOR_SHAPE, PRIOR_SAMPLE_SIZE = 0.5, 10
# Empirical, in multiples of the mean: the shape of nearly equal weights is noise.
MIN_OUTLIER_WEIGHT = 3


@np.errstate(all="ignore")
def estimate_pareto_shape(log_weights: Array) -> float:
    """Return k̂ of exp(`log_weights`). The moments of order below 1/k̂ exist.

    The tail is the largest min(n/5, 3√n) weights, and the fit is Zhang and
    Stephens' (2009) posterior mean over a grid of rates. The result is -inf if
    the largest weights are tied, and +inf if there are too few to fit.
    """
    sample_size = log_weights.size
    max_tail_size = TAIL_SIZE_ROOT_FACTOR * math.sqrt(sample_size)
    tail_size = int(min(sample_size / TAIL_SIZE_DIVISOR, max_tail_size))
    if tail_size < MIN_TAIL_SIZE or not np.isfinite(log_weights.max()):
        return math.inf
    largest = np.partition(log_weights, -tail_size - 1, axis=None)[-tail_size - 1 :]
    weights = np.exp(np.sort(largest) - largest.max())
    excesses = weights[1:] - weights[0]
    quartile = excesses[int(tail_size * FIRST_QUARTILE_LEVEL + 0.5) - 1]
    if quartile == 0:  # tied weights are bounded, unless they have underflowed
        return -math.inf if weights[0] else math.inf
    grid_size = MIN_GRID_SIZE + math.isqrt(tail_size)
    offsets = 1 - np.sqrt(grid_size / (np.arange(grid_size) + 0.5))
    rates = 1 / excesses[-1] + offsets / (GRID_QUARTILE_FACTOR * quartile)
    shapes = np.log1p(-rates[:, None] * excesses).mean(axis=1)
    log_likelihoods = tail_size * (np.log(-rates / shapes) - shapes - 1)
    log_likelihoods = np.nan_to_num(log_likelihoods, nan=-np.inf)
    rate = np.average(rates, weights=np.exp(log_likelihoods - log_likelihoods.max()))
    shape = np.log1p(-rate * excesses).mean()
    return float(
        np.average([shape, PRIOR_SHAPE], weights=[tail_size, PRIOR_SAMPLE_SIZE])
    )


def has_heavy_tail(log_weights: Array) -> bool:
    """Tell whether importance weights have an outlier, and too large a Pareto shape."""
    relative_mean = np.exp(log_weights - log_weights.max()).mean()
    has_outlier = relative_mean < 1 / MIN_OUTLIER_WEIGHT
    return has_outlier and estimate_pareto_shape(log_weights) > MAX_PARETO_SHAPE
