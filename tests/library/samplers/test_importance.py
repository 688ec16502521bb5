"""Importance sampling: its evidence, its errors and its refusals."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import special, stats

from lecture_lib import Refusal, importance_sample
from lecture_lib._core.errors import (
    UndefinedMoment,
    UnexploredRegion,
    UnreliableWeights,
)
from tests.support.assertions import assert_covers


def draw_sample(log_target, h, size=5000, rng=1, **options):
    return importance_sample(
        log_target, size, proposal=h, vectorized=True, rng=rng, **options
    )


def log_normal(theta):
    return -(theta**2) / 2


def test_unvectorized_target_gives_evidence_and_weighted_mean():
    def log_target(p):
        return 3 * np.log(p) + 7 * np.log(1 - p) - 2000 if 0 < p < 1 else -np.inf

    result = importance_sample(log_target, 5000, proposal=stats.t(4, 0.5, 0.3), rng=1)
    assert_covers(result.log_evidence, special.betaln(4, 8) - 2000, within=0.02)
    assert_covers(result.mean(), 1 / 3, within=0.003)
    assert result.weights @ result.values == pytest.approx(result.mean().value)
    # Some draws are negative, where q is undefined and the weight is 0.
    exact = special.digamma(4) - special.digamma(12)
    assert_covers(result.expect(np.log), exact, within=0.01)


def test_discrete_proposal():
    result = draw_sample(stats.poisson(4).logpmf, stats.nbinom(3, 0.4))
    assert_covers(result.mean(), 4, within=0.03)
    assert_covers(result.log_evidence, 0, within=0.01)


def test_proposal_equal_to_posterior_gives_equal_weights():
    result = draw_sample(log_normal, stats.norm())
    assert result.ess == pytest.approx(5000)
    assert_covers(result.log_evidence, np.log(2 * np.pi) / 2, within=0.001)


def test_pareto_shape_of_nearly_equal_weights_is_ignored():
    results = [
        draw_sample(stats.t(60).logpdf, stats.norm(), size=1000, rng=seed)
        for seed in range(20)
    ]
    noisiest = max(results, key=lambda result: result.pareto_shape)
    assert noisiest.pareto_shape > 0.7
    assert_covers(noisiest.mean(), 0, within=0.05)


def test_rare_event_has_small_relative_error():
    result = draw_sample(log_normal, stats.norm(0, 4), size=20_000)
    estimate = result.probability(lambda theta: theta > 5, vectorized=True)
    assert_covers(estimate, stats.norm.sf(5), within=stats.norm.sf(5) / 10)


def test_large_pareto_shape_raises_unless_unchecked():
    with pytest.raises(UnreliableWeights) as caught:
        draw_sample(log_normal, stats.norm(3, 0.5))
    unchecked = draw_sample(log_normal, stats.norm(3, 0.5), check=False)
    assert caught.value.value == unchecked.pareto_shape > 0.7


@pytest.mark.parametrize(
    ("log_target", "h", "refusal_type"),
    [
        (stats.gamma(3).logpdf, stats.uniform(0, 5), UnexploredRegion),
        (stats.cauchy.logpdf, stats.norm(0, 2), (UnexploredRegion, UnreliableWeights)),
        (log_normal, stats.norm(0, 300), UnreliableWeights),
        (stats.uniform(5, 1).logpdf, stats.uniform(), UnreliableWeights),
        (log_normal, 0.5, Refusal),
    ],
    ids=["truncated", "light-tailed", "low ESS", "disjoint", "not a distribution"],
)
def test_unsuitable_proposal_raises(log_target, h, refusal_type):
    with pytest.raises(refusal_type):
        draw_sample(log_target, h)


def test_errors_include_bias_from_narrow_proposal():
    """The weights' Pareto shape is 0.6, where the delta method alone covers 60%."""
    h, is_covered = stats.norm(0, np.sqrt(0.4)), []
    for seed in range(60):
        with suppress(Refusal):
            variance = draw_sample(log_normal, h, size=1000, rng=seed).cov()
            is_covered.append(abs(variance.value - 1) < 2 * variance.error < 0.8)
    assert len(is_covered) >= 20
    assert np.mean(is_covered) > 0.85


def test_exponential_tails_have_std_and_cov():
    """Over half of these runs give squared deviations a Pareto shape above 0.7."""

    def log_target(theta):  # x ~ Gamma(3) and y - x ~ Gamma(2)
        x, y = theta.T
        return np.where((x > 0) & (y > x), np.log(x**2 * (y - x)) - y, -np.inf)

    h = stats.multivariate_t([2, 3], [[2, 2], [2, 3]], df=4)
    for seed in range(10):
        result = draw_sample(log_target, h, size=2000, rng=seed)
        assert_covers(result.std(), np.sqrt([3, 5]), within=0.3)
        assert_covers(result.cov(), [[3, 3], [3, 5]], within=1.5)


def test_infinite_variance_along_curved_ridge_raises():
    def log_target(theta):  # of (μ, log σ), where μ is marginally t on 2 degrees
        mu, log_sigma = theta.T
        return -3 * log_sigma - (2 + mu**2) * np.exp(-2 * log_sigma) / 2

    result = draw_sample(log_target, stats.multivariate_t([0, 0], df=1))
    with pytest.raises(UndefinedMoment):
        result.std()
