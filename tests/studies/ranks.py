"""Simulation-based calibration on the linkage model, with its uniform prior."""

from functools import partial

import numpy as np
from scipy import stats

from lecture_lib import gibbs, metropolis_hastings, rejection_sample

ANIMAL_COUNT = 197
DRAW_COUNT, THINNING = 19, 20  # draws this far apart are all but independent


def log_likelihood(counts, theta):
    a, b, c, d = counts
    value = a * np.log(2 + theta) + (b + c) * np.log(1 - theta) + d * np.log(theta)
    return np.where((theta > 0) & (theta < 1), value, -np.inf)


def sample_by_rejection(counts, rng):
    log_target, h = partial(log_likelihood, counts), stats.uniform()
    draws = rejection_sample(
        log_target, DRAW_COUNT, proposal=h, vectorized=True, rng=rng
    )
    return draws.values[0]


def sample_by_gibbs(counts, rng):
    """The second coordinate counts the animals in the θ/4 part of the first class."""
    a, b, c, d = counts
    conditionals = [
        lambda t, rng: rng.beta(t[1] + d + 1, b + c + 1),
        lambda t, rng: rng.binomial(a, t[0] / (2 + t[0])),
    ]
    draws = gibbs(
        conditionals, DRAW_COUNT * THINNING, start=[0.5, 0], chains=1, rng=rng
    )
    return draws.values[0, ::THINNING, 0]


def sample_by_metropolis(counts, rng):
    log_target = partial(log_likelihood, counts)
    draws = metropolis_hastings(
        log_target, 5 * THINNING, start=0.5, vectorized=True, rng=rng
    )
    return draws.values[:, ::THINNING].ravel()[:DRAW_COUNT]


METHODS = {
    "rejection": sample_by_rejection,
    "Gibbs": sample_by_gibbs,
    "Metropolis, default": sample_by_metropolis,
}


def compute_ranks(method: str, runs: int) -> np.ndarray:
    """Where the true θ, and its likelihood, rank among the draws: a row a data set."""
    rows = []
    for run in range(runs):
        rng = np.random.default_rng([list(METHODS).index(method), run])
        theta = rng.uniform()
        cells = np.array([2 + theta, 1 - theta, 1 - theta, theta]) / 4
        counts = rng.multinomial(ANIMAL_COUNT, cells)
        draws = METHODS[method](counts, rng)
        fit = partial(log_likelihood, counts)
        rows.append([(draws < theta).sum(), (fit(draws) < fit(theta)).sum()])
    return np.array(rows)


def compute_uniformity_p_values(ranks: np.ndarray) -> list[float]:
    """The p-value of a chi-squared test on each column, in ten bins."""
    bins = ranks.T * 10 // (DRAW_COUNT + 1)
    return [stats.chisquare(np.bincount(b, minlength=10)).pvalue for b in bins]
