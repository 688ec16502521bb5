"""Posteriors with exact answers, and the z-scores of each sampler's estimates."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from lecture_lib import (
    RandomWalk,
    Refusal,
    gibbs,
    importance_sample,
    metropolis_hastings,
    rejection_sample,
)

KINDS = ("Mean", "SD", "Covariance", "Probability", "Quantile", "Action", "log Z")
SIZE = 1000  # draws in each of four chains; the other samplers make twice this in all
RHO = 0.9
PROPOSAL_DF = 4  # of the Student t proposals; empirical
EVENT_PROBABILITY, QUANTILE_LEVEL = 0.2, 0.9


@dataclass(frozen=True)
class ReferencePosterior:
    """A posterior of θ = (x, y), and the exact law of x. Functions take a batch."""

    log_density: Callable[..., Any]
    log_Z: float
    marginal: Any
    conditionals: list[Callable[..., Any]]
    h: Any
    start: list[float]
    step: list[float]
    covariance: float | None  # None if x or y lacks the fourth moment that std() needs

    def log_target(self, theta):
        return self.log_density(*theta.T)


POSTERIORS = {
    "symmetric": ReferencePosterior(
        lambda x, y: np.where(y > 0, 4.5 * np.log(y) - y * (5 + x**2 / 2), -np.inf),
        np.log(np.sqrt(2 * np.pi) * 24 / 5**5),
        stats.t(10),
        [
            lambda t, rng: rng.standard_normal(len(t)) / np.sqrt(t[:, 1]),
            lambda t, rng: rng.standard_gamma(5.5, len(t)) / (5 + t[:, 0] ** 2 / 2),
        ],
        stats.multivariate_t([0, 1], [1, 0.2], df=3),
        start=[3, 2],
        step=[1.8, 0.7],
        covariance=0,
    ),
    "heavy-tailed": ReferencePosterior(
        lambda x, y: np.where((x > 0) & (y > 0), 3 * np.log(x) - x * (1 + y), -np.inf),
        np.log(2),
        stats.gamma(3),
        [
            lambda t, rng: rng.standard_gamma(4, len(t)) / (1 + t[:, 1]),
            lambda t, rng: rng.standard_exponential(len(t)) / t[:, 0],
        ],
        stats.lomax([4, 1.5], scale=[12, 1]),
        start=[1, 1],
        step=[2.2, 0.7],
        covariance=None,
    ),
    "bounded": ReferencePosterior(
        lambda x, y: np.where(
            (x > 0) & (y > 0) & (x + y < 1), np.log(x * (y * (1 - x - y)) ** 2), -np.inf
        ),
        special.betaln(2, 6) + special.betaln(3, 3),
        stats.beta(2, 6),
        [
            lambda t, rng: rng.beta(2, 3, len(t)) * (1 - t[:, 1]),
            lambda t, rng: rng.beta(3, 3, len(t)) * (1 - t[:, 0]),
        ],
        stats.uniform([0, 0], [1, 1]),
        start=[0.8, 0.1],
        step=[0.2, 0.22],
        covariance=-6 / 576,
    ),
    "correlated": ReferencePosterior(
        lambda x, y: -(x**2 - 2 * RHO * x * y + y**2) / (2 - 2 * RHO**2),
        np.log(2 * np.pi * np.sqrt(1 - RHO**2)),
        stats.norm(),
        [
            lambda t, rng: RHO * t[:, 1] + rng.normal(0, (1 - RHO**2) ** 0.5, len(t)),
            lambda t, rng: RHO * t[:, 0] + rng.normal(0, (1 - RHO**2) ** 0.5, len(t)),
        ],
        stats.multivariate_normal([0, 0], 2.5),
        start=[3, -3],
        step=[1, 1],
        covariance=RHO,
    ),
    "skewed": ReferencePosterior(
        lambda x, y: np.where((x > 0) & (y > x), np.log(x**2 * (y - x)) - y, -np.inf),
        np.log(2),
        stats.gamma(3),
        [
            lambda t, rng: rng.beta(3, 2, len(t)) * t[:, 1],
            lambda t, rng: rng.standard_gamma(2, len(t)) + t[:, 0],
        ],
        stats.expon(scale=[3, 5]),
        start=[1, 2],
        step=[2, 2.6],
        covariance=3,
    ),
}

SAMPLERS = {
    "rejection": lambda reference: partial(
        rejection_sample, reference.log_target, 2 * SIZE, proposal=reference.h
    ),
    "importance": lambda reference: partial(
        importance_sample, reference.log_target, 2 * SIZE, proposal=reference.h
    ),
    "Gibbs": lambda reference: partial(
        gibbs, reference.conditionals, SIZE, start=reference.start
    ),
    "Metropolis, default": lambda reference: partial(
        metropolis_hastings, reference.log_target, SIZE, start=reference.start
    ),
    "Metropolis, random walk": lambda reference: partial(
        SAMPLERS["Metropolis, default"](reference), proposal=RandomWalk(reference.step)
    ),
}

PARETO_ROW = ("Metropolis, random walk", "Pareto")
T_IMPORTANCE = "importance, Student t"
# For the posteriors whose h has no power tail. The location and the scale matrix are
# the posterior's exact mean and covariance.
T_PROPOSALS = {
    "bounded": stats.multivariate_t(
        [2 / 8, 3 / 8], np.array([[12, -6], [-6, 15]]) / 576, df=PROPOSAL_DF
    ),
    "correlated": stats.multivariate_t([0, 0], [[1, RHO], [RHO, 1]], df=PROPOSAL_DF),
    "skewed": stats.multivariate_t([3, 5], [[3, 3], [3, 5]], df=PROPOSAL_DF),
}
ROWS = [
    *product(SAMPLERS, POSTERIORS),
    PARETO_ROW,
    *product([T_IMPORTANCE], T_PROPOSALS),
]


def compute_asymmetric_loss(x, a):
    """Squared error, tripled when a is too low. The library has to search for a."""
    return np.where(x > a, 3, 1) * (x - a) ** 2


def solve_asymmetric_action(law) -> float:
    def compute_slope(a):
        return law.mean() - a + 2 * law.expect(lambda x: x - a, lb=a)

    return optimize.brentq(compute_slope, *law.interval(0.99))


def get_x(theta):
    return theta[:, 0]


def compute_pareto_z_score(seed: int) -> float:
    """For the mean of the density θ⁻⁵ on θ ≥ 1, which is 4/3. NaN if refused."""
    try:
        mean = metropolis_hastings(
            lambda theta: np.where(theta >= 1, -5 * np.log(theta), -np.inf),
            2 * SIZE,
            start=1.5,
            proposal=RandomWalk(0.5),
            vectorized=True,
            rng=np.random.default_rng([len(POSTERIORS), seed]),
        ).mean()
    except Refusal:
        return np.nan
    return (mean.value - 4 / 3) / mean.error


def compute_z_scores(sampler: str, posterior: str, runs: int) -> dict[str, np.ndarray]:
    """(value − exact) / error for each kind of estimate and seed. NaN if refused."""
    if (sampler, posterior) == PARETO_ROW:
        return {
            "Mean": np.array([compute_pareto_z_score(seed) for seed in range(runs)])
        }
    reference = POSTERIORS[posterior]
    if sampler == T_IMPORTANCE:
        sampler, reference = "importance", replace(reference, h=T_PROPOSALS[posterior])
    sample, law = SAMPLERS[sampler](reference), reference.marginal
    threshold = law.ppf(EVENT_PROBABILITY)
    queries = {
        "Mean": (law.mean(), lambda d: d.mean()[0]),
        "Probability": (
            EVENT_PROBABILITY,
            lambda d: d.probability(lambda t: get_x(t) < threshold, vectorized=True),
        ),
        "Quantile": (
            law.ppf(QUANTILE_LEVEL),
            lambda d: d.quantile(QUANTILE_LEVEL, get_x, vectorized=True),
        ),
        "Action": (
            solve_asymmetric_action(law),
            lambda d: d.bayes_action(compute_asymmetric_loss, get_x, vectorized=True),
        ),
    }
    if sampler in ("rejection", "importance"):
        queries["log Z"] = reference.log_Z, lambda d: d.log_evidence
    if reference.covariance is not None:
        queries["SD"] = law.std(), lambda d: d.std()[0]
        queries["Covariance"] = reference.covariance, lambda d: d.cov()[0, 1]
    z = defaultdict(list)
    for run in range(runs):
        seed = [list(POSTERIORS).index(posterior), run]
        scores = dict.fromkeys(queries, np.nan)
        with suppress(Refusal):
            draws = sample(vectorized=True, rng=np.random.default_rng(seed))
            for kind, (exact, query) in queries.items():
                with suppress(Refusal):
                    estimate = query(draws)
                    scores[kind] = (estimate.value - exact) / estimate.error
        for kind, score in scores.items():
            z[kind].append(score)
    return {kind: np.array(scores) for kind, scores in z.items()}
