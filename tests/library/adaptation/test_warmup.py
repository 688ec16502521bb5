"""Which stage of warm-up a posterior reaches, and what it returns."""

import numpy as np
import pytest

from lecture_lib import metropolis_hastings
from lecture_lib._core.errors import ImproperPosterior
from tests.support.assertions import assert_covers

BATCH_OPTIONS = {"chains": 64, "vectorized": True, "rng": 1}


def test_smooth_posterior_needs_few_evaluations():
    batch_sizes = []

    def log_target(theta):  # the logarithms of five Gamma(4, 1) variables
        batch_sizes.append(len(theta))
        return (4 * theta - np.exp(theta)).sum(axis=1)

    options = {"start": np.zeros(5), "check": False, **BATCH_OPTIONS}
    draws = metropolis_hastings(log_target, 160, **options)
    assert sum(batch_sizes) - 64 * 160 < 4000
    assert_covers(draws.mean(), np.full(5, 1.2561177), within=0.008)


def test_curved_ridge_is_fitted_by_coupling():
    def log_target(theta):  # x ~ N(0, 1), and y ~ N(x², 1/4)
        x, y = theta.T
        return -(x**2) / 2 - 2 * (y - x**2) ** 2

    draws = metropolis_hastings(log_target, 200, start=[0, 0], **BATCH_OPTIONS)
    assert draws.ess.min() > 64 * 200 / 4
    assert_covers(draws.mean(), [0, 1], within=0.03)
    assert_covers(draws.std(), [1, 1.5], within=0.07)


def test_mild_funnel_is_unbiased_with_many_short_chains():
    def log_target(theta):  # v ~ N(0, 1.5²), and four effects are N(0, e^v)
        v, squares = theta[:, 0], (theta[:, 1:] ** 2).sum(axis=1)
        return -(v**2) / 4.5 - 2 * v - squares * np.exp(-v) / 2

    options = {"start": np.zeros(5), "chains": 1000, "vectorized": True}
    means = [
        metropolis_hastings(log_target, 100, rng=seed, **options).mean()[0]
        for seed in range(12)
    ]
    z_scores = [mean.value / mean.error for mean in means]
    assert abs(np.mean(z_scores)) < 3.5 / np.sqrt(len(means))
    assert max(mean.error for mean in means) < 0.008


@pytest.mark.parametrize("seed", range(5))
def test_short_chains_are_thinned_enough_to_pass_rhat(seed):
    def log_target(theta):  # uniform on a cube, which no t fits well
        return np.where((abs(theta - 2) < 3).all(axis=1), 0.0, -np.inf)

    options = {"start": np.ones(5), "chains": 256, "vectorized": True, "rng": seed}
    draws = metropolis_hastings(log_target, 100, **options)
    assert_covers(draws.mean(), np.full(5, 2), within=0.05)


def test_posterior_without_smooth_mode_falls_back_on_chains():
    def log_target(theta):  # uniform on a triangle
        inside = (theta[:, 0] > 2) & (theta[:, 1] > theta[:, 0]) & (theta[:, 1] < 5)
        return np.where(inside, 0.0, -np.inf)

    draws = metropolis_hastings(log_target, 200, start=[2.1, 2.2], **BATCH_OPTIONS)
    assert_covers(draws.mean(), [3, 4], within=0.02)


def test_bound_that_holds_only_at_start_is_not_transformed():
    def log_target(theta):  # x > y looks like x > 0 while y = 0
        return np.where(theta[:, 0] > theta[:, 1], -(theta**2).sum(axis=1) / 2, -np.inf)

    draws = metropolis_hastings(log_target, 200, start=[1, 0], **BATCH_OPTIONS)
    assert_covers(draws.mean(), np.array([1, -1]) / np.sqrt(np.pi), within=0.02)


@pytest.mark.parametrize(
    ("log_target", "start"),
    [
        (lambda theta: theta, 0),
        (lambda theta: theta**2, 0),
        (lambda theta: 0.0, 0),
        (lambda theta: 0.0 if theta > 0 else -np.inf, 1),
        (lambda theta: theta[0] - theta[1] ** 2, [0, 0]),
    ],
)
def test_improper_posterior_returns_draws_only_if_unchecked(log_target, start):
    draws = metropolis_hastings(log_target, 500, start=start, rng=1, check=False)
    assert draws.values.shape[:2] == (4, 500)
    assert 1e6 < abs(draws.values).max() < np.inf
    with pytest.raises(ImproperPosterior):
        metropolis_hastings(log_target, 500, start=start, rng=1)
