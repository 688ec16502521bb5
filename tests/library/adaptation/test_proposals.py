"""The default proposal's densities describe its draws, and its kernel is invariant."""

import numpy as np
import pytest
from scipy import stats

from lecture_lib.adaptation.cyclic_proposal import CyclicProposal
from lecture_lib.adaptation.importance_weights import WeightedSample
from lecture_lib.adaptation.layers import Affine, Coupling, Skew
from lecture_lib.adaptation.piecewise_t import PiecewiseTProposal
from lecture_lib.adaptation.skew_t import SkewT, sample_t
from lecture_lib.algorithms.metropolis import ChainState


def assert_zero_mean(terms):
    assert (abs(terms.mean(axis=0)) < 4 * stats.sem(terms)).all()


def log_normal(points):
    return -(points**2).sum(axis=1) / 2


@pytest.mark.parametrize("is_product", [False, True])
def test_skew_t_samples_match_its_log_density(is_product):
    axes, skew = np.array([[2.0, 0.5], [-0.3, 1.0]]), np.array([[0.6], [-0.3]])
    layers = (
        Skew(np.array([[0.2], [0]]), np.array([[1.3], [0.8]]), skew),
        Coupling(0, np.array([[0, 0, 0], [0.1, 0.2, -0.3]]), np.array([[0], [0.4]])),
    )
    affine = Affine(np.array([[1.0], [-2.0]]), axes, np.linalg.inv(axes))
    h = SkewT(affine, 5.0, is_product, layers)
    points, log_h = h.sample(200_000, np.random.default_rng(1))
    assert np.allclose(h.log_density(points), log_h, atol=1e-4)
    # Weighted by 1/h, draws that fall in a box are uniform on it.
    inside = (abs(points - [1, -2]) < [3, 2]).all(axis=1)
    offsets, weights = points[inside] - [1, -2], np.exp(-log_h[inside])
    moments = np.hstack([offsets, offsets**2 - [9 / 3, 4 / 3]])
    assert_zero_mean(weights[:, None] * moments)


def test_piecewise_t_samples_match_its_log_density():
    def log_density(theta):  # x ~ N(0, 1), and y ~ N(x, e^x)
        x, y = theta.T
        return -(x**2 + x + (y - x) ** 2 * np.exp(-x)) / 2

    h = PiecewiseTProposal.fit(log_density, np.zeros(2), np.array([0.5, 1]), 0)
    points, log_h = h.sample(100_000, np.random.default_rng(1))
    assert np.allclose(h.log_density(points), log_h)
    weights = np.exp(log_density(points) - log_h)
    moments = np.hstack([points, points**2 - [1, 1 + np.exp(0.5)]])
    assert_zero_mean(weights[:, None] * moments)


@pytest.mark.parametrize("random_walk_steps", [1, 12])
def test_cycle_preserves_target_with_poor_h(random_walk_steps):
    rng = np.random.default_rng(1)
    h = SkewT.from_normal(np.array([1.5, -1.0]), np.diag([0.7, 2.0]))
    theta = rng.standard_normal((10_000, 2))
    state, trace = CyclicProposal.from_fit(h, random_walk_steps).run(
        log_normal, ChainState(theta, log_normal(theta)), 30, rng
    )
    assert_zero_mean(np.hstack([state.theta, state.theta**2 - 1]))
    assert np.allclose(state.log_Lg, log_normal(state.theta))
    assert (trace.Y[1:] == (trace.theta[1:] != trace.theta[:-1]).any(axis=2)).all()


def test_efficiency_matches_closed_form():
    # For a N(0, 1) target and a N(0, 4) proposal, E[w²] = 4 / √7.
    points = np.random.default_rng(1).normal(0, 2, (100_000, 1))
    log_Lg = log_normal(points)
    sample = WeightedSample(points, log_Lg, log_Lg - log_normal(points / 2))
    assert sample.efficiency == pytest.approx(np.sqrt(7) / 4, abs=0.005)
    assert points[sample.resample_indices(50_000)].std() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("distribution", "is_product"),
    [(stats.t(np.full(5, 3)), True), (stats.multivariate_t(np.zeros(5), df=3), False)],
)
def test_refit_chooses_independent_or_multivariate_tails(distribution, is_product):
    rng = np.random.default_rng(1)
    h = SkewT.from_normal(np.zeros(5), np.eye(5))

    def log_target(points):
        return distribution.logpdf(points).reshape(len(points), -1).sum(axis=1)

    sample = WeightedSample.from_draws(log_target, *h.sample(5000, rng))
    h = h.refit(sample, 5000 * sample.efficiency)
    assert h.is_product == is_product
    assert WeightedSample.from_draws(log_target, *h.sample(5000, rng)).efficiency > 0.7


def test_coupling_recovers_pivot_shift_and_scale():
    y = np.random.default_rng(1).standard_normal((4, 20_000))
    assert Coupling.fit(y, 20_000) is None
    y[0] += 0.5 * (y[2] ** 2 - 1)
    y[1] *= np.exp(0.3 * y[2])
    coupling = Coupling.fit(y, 20_000)
    assert coupling.pivot == 2
    assert coupling.shifts[0] == pytest.approx([-0.5, 0, 0.5], abs=0.03)
    assert coupling.slopes.ravel() == pytest.approx([0, 0.3, 0, 0], abs=0.03)


@pytest.mark.parametrize("is_product", [False, True])
@pytest.mark.parametrize("df", [2.0, 8.0])
def test_sample_t_has_t_marginals(df, is_product):
    z = sample_t((2, 100_000), df, is_product, np.random.default_rng(1))
    assert stats.kstest(z[0], stats.t(df).cdf).pvalue > 0.001
    assert_zero_mean((abs(z[1]) > stats.t(df).isf(0.0005)) - 0.001)
