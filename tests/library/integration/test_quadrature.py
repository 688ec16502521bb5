"""Quadrature's stated error bounds its real one, and valid problems are not refused."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from lecture_lib import quadrature
from tests.support.assertions import assert_bounded
from tests.support.models import HALF_LINE, LINE

DISTRIBUTIONS = {
    "far from 0": stats.norm(800, 1),
    "narrow": stats.norm(0.3, 0.001),
    "a timestamp": stats.norm(1.7e9, 100),
    "tiny": stats.norm(0, 1e-9),
    "poles at both ends": stats.beta(0.5, 0.5),
    "a strong pole": stats.gamma(0.1),
    "log-normal": stats.lognorm(2),
    "no variance": stats.t(1.5),
    "a kink": stats.laplace(3),
    "a triangle": stats.triang(0.3),
    "a power tail": stats.pareto(2.5),
    "flat": stats.uniform(2, 3),
    "bounded above": stats.weibull_max(2),
}


def assert_matches_distribution(posterior, distribution, levels=(0.001, 0.5, 0.975)):
    width = np.ptp(distribution.interval(0.999))
    assert_bounded(posterior.log_evidence, 0, within=1e-5)
    assert_bounded(posterior.mean(), distribution.mean(), within=1e-5 * width)
    for p in levels:
        threshold = distribution.ppf(p)
        assert_bounded(posterior.quantile(p), threshold, within=1e-4 * width)
        below = posterior.probability(
            lambda t, threshold=threshold: t < threshold, vectorized=True
        )
        assert_bounded(below, distribution.cdf(threshold), within=1e-5)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS.values(), ids=DISTRIBUTIONS)
def test_difficult_densities(distribution):
    assert_matches_distribution(
        quadrature(distribution.logpdf, distribution.support(), vectorized=True),
        distribution,
    )


@pytest.mark.parametrize("name", ["narrow", "a triangle", "a kink", "flat"])
@pytest.mark.parametrize("bounds", [LINE, (-1e6, 1e6)])
def test_bounds_far_wider_than_the_support(name, bounds):
    assert_matches_distribution(
        quadrature(DISTRIBUTIONS[name].logpdf, bounds, vectorized=True),
        DISTRIBUTIONS[name],
    )


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    family=st.sampled_from([stats.gamma, stats.t, stats.skewnorm, stats.invgamma]),
    shape=st.floats(1.5, 50),
    shift=st.floats(-100, 100),
    log_scale=st.floats(-12, 12),
    p=st.floats(0.001, 0.999),
)
def test_random_univariate_distributions(family, shape, shift, log_scale, p):
    distribution = family(shape, shift * np.exp(log_scale), np.exp(log_scale))
    assert_matches_distribution(
        quadrature(distribution.logpdf, distribution.support(), vectorized=True),
        distribution,
        [p],
    )


@settings(derandomize=True, deadline=None, max_examples=8)
@given(k=st.sampled_from([2, 2, 3]), seed=st.integers(0, 1000), p=st.floats(0.02, 0.98))
def test_random_multivariate_normals(k, seed, p):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(k, k)) * 10 ** rng.uniform(-3, 3, (k, 1))
    sd, whitening = np.linalg.norm(root, axis=1), np.linalg.inv(root)
    centre = rng.normal(0, 10 * sd)

    def compute_squared_radius(theta):
        return (((theta - centre) @ whitening.T) ** 2).sum(axis=1)

    posterior = quadrature(
        lambda t: -compute_squared_radius(t) / 2, [LINE] * k, vectorized=True
    )
    log_Z = k / 2 * np.log(2 * np.pi) + np.linalg.slogdet(root).logabsdet
    assert_bounded(posterior.log_evidence, log_Z, within=1e-3)
    assert_bounded(posterior.mean(), centre, within=1e-3 * sd)
    assert_bounded(posterior.quantile(p), stats.norm.ppf(p, centre, sd), within=sd / 10)
    threshold = stats.chi2.ppf(p, k)
    inside = posterior.probability(
        lambda t: compute_squared_radius(t) < threshold, vectorized=True
    )
    assert_bounded(inside, p, within=0.02)


def test_unknown_mean_and_variance():
    y = np.array([4.1, 5.3, 6.2, 4.9, 5.5, 7.1, 3.8])

    def log_target(theta):
        mu, sigma = theta
        return -8 * math.log(sigma) - ((y - mu) ** 2).sum() / (2 * sigma**2)

    posterior = quadrature(log_target, [LINE, HALF_LINE])
    mu = stats.t(6, y.mean(), stats.sem(y))
    assert_bounded(
        posterior.expect(lambda theta: theta[1] ** -2), 1 / y.var(ddof=1), within=1e-5
    )
    assert_bounded(posterior.quantile(0.975)[0], mu.ppf(0.975), within=0.01)


@pytest.mark.parametrize("sign", [-1, 1])
def test_ridge_with_kink(sign):
    def log_target(theta):
        x, y = theta.T
        return -100 * abs(x + sign * y) - (x - sign * y) ** 2 / 2

    posterior = quadrature(log_target, [LINE, LINE], vectorized=True)
    assert_bounded(
        posterior.log_evidence, np.log(2 * np.pi) / 2 - np.log(100), within=1e-5
    )


def test_non_rectangular_support():
    def log_dirichlet(theta):
        return np.where(theta.sum(axis=1) < 1, np.log(theta) @ [2, 3], -np.inf)

    posterior = quadrature(log_dirichlet, [(0, 1)] * 2, vectorized=True)
    assert_bounded(posterior.log_evidence, np.log(12 / 5040), within=0.005)
    assert_bounded(posterior.mean(), [3 / 8, 4 / 8], within=0.001)


@pytest.mark.parametrize("sd", [1e-12, 1e20, 1e45])
def test_extreme_scale(sd):
    posterior = quadrature(stats.norm(0, sd).logpdf, LINE, vectorized=True)
    assert_bounded(posterior.log_evidence, 0)
    assert_bounded(posterior.std(), sd, within=1e-6 * sd)


@pytest.mark.parametrize(("location", "sd"), [(10, 1), (1000, 1), (5, 0.01), (100, 30)])
def test_bimodal_density(location, sd):
    def log_target(theta):
        other = stats.norm.logpdf(theta, location, sd)
        return np.logaddexp(np.log(0.7) + stats.norm.logpdf(theta), np.log(0.3) + other)

    assert_bounded(quadrature(log_target, LINE, vectorized=True).mean(), 0.3 * location)


@pytest.mark.parametrize(
    "distribution", [stats.norm(800), stats.invgamma(1.5), stats.expon(5)]
)
def test_event_narrower_than_node_spacing(distribution):
    posterior = quadrature(distribution.logpdf, LINE, vectorized=True)
    for p in np.linspace(0.1, 0.9, 9):
        low, high = distribution.ppf([p, p + 1e-4])
        estimate = posterior.probability(lambda t, a=low, b=high: a < t < b)
        assert_bounded(estimate, 1e-4, within=0.002)


@pytest.mark.parametrize("bounds", [(0, 1), [(0, 1), (0, 1)]])
def test_event_missed_by_all_nodes_has_positive_error(bounds):
    estimate = quadrature(lambda t: 0.0, bounds).probability(
        lambda t: np.all(t == 0.123)
    )
    assert estimate.value == 0 < estimate.error < 0.002


def test_probability_near_pole():
    distribution = stats.beta(0.5, 0.5)
    posterior, threshold = (
        quadrature(distribution.logpdf, (0, 1), vectorized=True),
        1 - 1e-11,
    )
    assert_bounded(
        posterior.probability(lambda t: t > threshold),
        distribution.sf(threshold),
        within=1e-5,
    )


def test_functions_of_theta():
    posterior = quadrature(lambda t: 2 * math.log(t) - t, HALF_LINE)
    whole_part = stats.gamma(3).sf(np.arange(1, 100)).sum()
    assert_bounded(posterior.expect(math.floor), whole_part)
    assert_bounded(posterior.expect(lambda t: math.exp(t / 2)), 8)
    assert_bounded(posterior.expect(math.log), special.digamma(3))
    assert_bounded(posterior.median(of=math.floor), 2)
    assert_bounded(posterior.quantile(0.1, lambda t: 1 / t), stats.invgamma(3).ppf(0.1))


def test_finite_bounds_truncate_support():
    posterior = quadrature(lambda theta: -(theta**2) / 2, (10, np.inf))
    assert_bounded(posterior.mean(), stats.norm.pdf(10) / stats.norm.sf(10))


def test_one_coordinate_as_an_array():
    posterior = quadrature(lambda theta: -((theta[0] - 2) ** 2), [LINE])
    assert posterior.mean().value.shape == posterior.median().value.shape == (1,)
    assert_bounded(posterior.mean(), [2])


def test_target_that_rounds_to_python_int():
    posterior = quadrature(lambda t: -4 * np.log(round(t)), (59.5, np.inf))
    exact = special.zeta(3, 60) / special.zeta(4, 60)
    assert_bounded(posterior.mean(), exact, within=0.05)


def test_memory_is_bounded_with_many_observations():
    y = np.random.default_rng(1).normal(3, 1, 20_000)
    batch_sizes = []

    def log_target(theta):
        batch_sizes.append(len(theta))
        return -((y - theta[:, None]) ** 2).sum(axis=1) / 2

    posterior = quadrature(log_target, LINE, vectorized=True)
    assert_bounded(posterior.median(), y.mean())
    assert max(batch_sizes) * y.nbytes < 2**27
