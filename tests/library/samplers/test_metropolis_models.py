"""Default settings give the right answer on ordinary problems, and refuse none."""

import numpy as np
import pytest
from scipy import special, stats

from course_kit.assertions import assert_agree
from lecture_lib import Refusal, data, metropolis_hastings
from lecture_lib._core.errors import UnexploredRegion
from lecture_lib._numerics.laplace import fit_laplace_approximation
from tests.support.outside_models import MODELS


@pytest.mark.parametrize("name", MODELS)
def test_default_sampler_matches_reference_mean(name):
    log_target, start, exact = MODELS[name]()
    draws = metropolis_hastings(log_target, 1000, start=start, rng=1)
    assert_agree(draws.mean(), exact)
    assert draws.ess.min() > 100


@pytest.mark.parametrize(
    ("counts", "mean", "sd", "median"),
    [
        (data.linkage.counts, 0.6228061319, 0.0509403635, 0.6241216559),
        (data.linkage_small.counts, 0.8311240146, 0.1079404, 0.8520018),
    ],
)
def test_linkage_summary_matches_reference(counts, mean, sd, median):
    def log_target(theta):
        cells = [2 + theta, 1 - theta, 1 - theta, theta]
        return counts @ np.log(cells) if 0 < theta < 1 else -np.inf

    table = metropolis_hastings(log_target, 2500, start=0.1, rng=1).summary()
    for heading, exact in {"mean": mean, "sd": sd, "median": median}.items():
        assert_agree(table[heading][0], exact)


def test_challenger_matches_reference():
    def log_target(theta):
        eta = theta[:, :1] + theta[:, 1:] * data.challenger.temperature
        log_L = (data.challenger.damage * eta - np.logaddexp(0, eta)).sum(axis=1)
        return log_L - (theta**2).sum(axis=1) / 200

    options = {"start": [0, 0], "chains": 128, "vectorized": True, "rng": 1}
    draws = metropolis_hastings(log_target, 300, **options)
    assert_agree(draws.mean(), [11.80676, -0.185799])
    assert_agree(draws.summary()["sd"][0], 5.31314)
    assert_agree(draws.expect(lambda theta: special.expit(theta @ [1, 31])), 0.966515)
    assert draws.ess.min() > 128 * 300 / 2


def test_pumps_mean_matches_reference():
    y, t, _ = data.pumps

    def log_target(theta):
        rates, beta = theta[:, :10], theta[:, 10]
        terms = (y + 0.802) * np.log(rates) - rates * (t + beta[:, None])
        log_Lg = terms.sum(axis=1) + 17.03 * np.log(beta) - beta
        return np.where((theta > 0).all(axis=1), log_Lg, -np.inf)

    options = {"start": [1] * 11, "chains": 128, "vectorized": True, "rng": 1}
    draws = metropolis_hastings(log_target, 300, **options)
    assert_agree(draws.mean()[[0, 9, 10]], [0.0702789, 1.8432676, 2.470975])


def test_univariate_z_scores_have_unit_variance():
    distributions = [
        stats.Normal(mu=-40, sigma=3),
        stats.Uniform(a=2, b=7),
        stats.Logistic(),
        stats.gamma(0.5),
        stats.gamma(200, scale=1e-6),
        stats.beta(1, 300),
        stats.lognorm(1, scale=1e5),
        stats.t(4),
        stats.pareto(5),
        stats.gumbel_l(),
    ]
    z_scores = []
    for distribution in distributions:
        for seed in range(4):
            options = {"start": distribution.median(), "chains": 16, "vectorized": True}
            mean = metropolis_hastings(
                distribution.logpdf, 250, rng=seed, **options
            ).mean()
            z_scores.append((mean.value - distribution.mean()) / mean.error)
    assert 1e-4 < stats.chi2(len(z_scores)).sf(np.square(z_scores).sum()) < 1 - 1e-4


def log_funnel(theta):
    """τ is half-normal, and five effects are N(0, τ²)."""
    tau, squares = theta[:, 0], (theta[:, 1:] ** 2).sum(axis=1)
    log_Lg = -(tau**2) / 2 - 5 * np.log(tau) - squares / (2 * tau**2)
    return np.where(tau > 0, log_Lg, -np.inf)


@pytest.mark.parametrize("chains", [4, 64])
def test_funnel_neck_has_exact_probability(chains):
    options = {"start": [1] * 6, "chains": chains, "vectorized": True, "rng": 1}
    draws = metropolis_hastings(log_funnel, 8000 // chains, **options)
    in_neck = draws.probability(lambda theta: theta[0] < 0.05)
    assert_agree(in_neck, stats.halfnorm.cdf(0.05))
    assert in_neck.error < 0.006


def test_two_funnels_raise_with_reparametrization_advice():
    def log_target(theta):
        return log_funnel(theta[:, :6]) + log_funnel(theta[:, 6:])

    options = {"start": [1] * 12, "chains": 16, "vectorized": True, "warmup": 3000}
    with pytest.raises(Refusal, match="narrow neck.*μ \\+ τz"):
        metropolis_hastings(log_target, 50, rng=1, **options).mean()


def test_laplace_approximation_recovers_normal_posterior():
    distribution = stats.multivariate_normal(
        [500, -3], [[100, 0.099], [0.099, 1e-4]], True
    )
    mode, axes = fit_laplace_approximation(
        distribution.logpdf, np.array([480, -3.02]), np.diag([1, 1e-3])
    )
    assert mode == pytest.approx(distribution.mean)
    assert axes.T @ axes == pytest.approx(distribution.cov, rel=1e-4)
    _, axes = fit_laplace_approximation(lambda t: t[:, 0], np.zeros(1), np.eye(1))
    assert axes is None


def test_label_switching_raises_unexplored_region():
    x = np.random.default_rng(1).normal(np.repeat([-3, 3], 30))

    def log_target(means):
        terms = -((x - means[:, :, None]) ** 2) / 2
        log_L = np.logaddexp(terms[:, 0], terms[:, 1]).sum(axis=1)
        return log_L - (means**2).sum(axis=1) / 200

    options = {"start": [0, 0], "chains": 32, "vectorized": True, "rng": 1}
    with pytest.raises(UnexploredRegion) as refusal:
        metropolis_hastings(log_target, 200, **options).mean()
    assert np.sort(refusal.value.theta) == pytest.approx([-3, 3], abs=0.5)
