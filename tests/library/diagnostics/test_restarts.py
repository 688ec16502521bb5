"""A Gibbs sampler's restarted chains must rejoin its draws."""

import numpy as np
import pytest
from scipy import special, stats

from lecture_lib import gibbs
from lecture_lib._core.errors import (
    ConvergenceFailure,
    ImproperPosterior,
    UnexploredRegion,
)
from tests.support.assertions import assert_covers


def build_spike_and_slab(y, spike_sd):
    """Return conditionals of (β, inclusion) for y ~ N(β, 1), and their exact means."""
    sds = np.array([spike_sd, 10])
    shrinkage = sds**2 / (1 + sds**2)

    def draw_beta(theta, rng):
        factor = shrinkage[theta[..., 1].astype(int)]
        return rng.normal(factor * y, np.sqrt(factor))

    def draw_inclusion(theta, rng):
        log_odds = theta[..., 0] ** 2 / 2 * (sds[0] ** -2 - sds[1] ** -2)
        return rng.binomial(1, special.expit(log_odds + np.log(sds[0] / sds[1])))

    weights = special.softmax(stats.norm(0, np.hypot(1, sds)).logpdf(y))
    return {0: draw_beta, 1: draw_inclusion}, [y * weights @ shrinkage, weights[1]]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_stuck_indicator_is_refused(order, seed):
    conditionals, _ = build_spike_and_slab(2.5, 0.001)
    conditionals = {j: conditionals[j] for j in order}
    draws = gibbs(conditionals, 1000, start=[2.5, 1], vectorized=True, rng=seed)
    with pytest.raises((UnexploredRegion, ConvergenceFailure)):
        draws.mean()


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("y", "spike_sd"), [(7, 0.001), (30, 0.001), (7, 0.1), (2.5, 0.5)]
)
def test_certain_or_mobile_indicator_is_answered(y, spike_sd, vectorized):
    conditionals, expected = build_spike_and_slab(y, spike_sd)
    draws = gibbs(conditionals, 1000, start=[y, 1], vectorized=vectorized, rng=1)
    assert_covers(draws.mean(), expected, within=0.08)


@pytest.mark.parametrize("gap", [12, 40])
def test_distant_component_is_refused(gap):
    conditionals = [
        lambda theta, rng: rng.normal(gap * theta[1]),
        lambda theta, rng: rng.binomial(1, special.expit(gap * (theta[0] - gap / 2))),
    ]
    draws = gibbs(conditionals, 500, start=[0, 0], names=["x", "component"], rng=1)
    with pytest.raises(UnexploredRegion) as refusal:
        draws.mean()
    assert refusal.value.theta == pytest.approx([gap, 1], abs=5)


def test_distant_continuous_mode_is_refused():
    def draw_given(j):  # for the density exp(-(x²y² + x² + y² - 30x - 30y) / 2)
        def draw(theta, rng):
            variance = 1 / (1 + theta[j] ** 2)
            return rng.normal(15 * variance, np.sqrt(variance))

        return draw

    draws = gibbs([draw_given(1), draw_given(0)], 500, start=[15, 0], rng=1)
    with pytest.raises(UnexploredRegion) as refusal:
        draws.mean()
    assert refusal.value.theta == pytest.approx([0, 15], abs=5)


EFFECTS = np.array([-9, -6, -4, -2, -1, 1, 3, 4, 6, 8])


def sample_random_effects(shape, rate, *, as_precision=False, unit=1, seed=1):
    """y ~ N(u, unit²) and u ~ N(0, τ²), where τ² has an inverse gamma prior."""

    def draw_effects(theta, rng):
        variance = 1 / theta[10] if as_precision else theta[10]
        factor = variance / (variance + unit**2)
        return rng.normal(factor * unit * EFFECTS, unit * np.sqrt(factor))

    def draw_scale(theta, rng):
        precision = rng.gamma(shape + 5, 1 / (rate + theta[:10] @ theta[:10] / 2))
        return precision if as_precision else 1 / precision

    conditionals = {10: draw_scale, slice(0, 10): draw_effects}
    return gibbs(conditionals, 500, start=[*unit * EFFECTS, 1], rng=seed)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("as_precision", "edge"), [(False, 0), (True, np.inf)])
def test_improper_variance_prior_is_refused(as_precision, edge, seed):
    draws = sample_random_effects(0, 0, as_precision=as_precision, seed=seed)
    with pytest.raises(ImproperPosterior) as refusal:
        draws.median()
    assert (refusal.value.coordinate, refusal.value.value) == (10, edge)


@pytest.mark.parametrize(
    ("shape", "rate", "unit"),
    [(-0.5, 0, 1), (-1, 0, 1), (0.001, 0.001, 1), (0.001, 0.001, 1e4), (2, 2, 1)],
)
def test_proper_variance_posterior_is_answered(shape, rate, unit):
    variance = np.geomspace(1e-2, 1e5, 20_000)  # in units of unit²
    log_weights = -shape * np.log(variance) - rate / unit**2 / variance
    log_weights -= 5 * np.log1p(variance) + EFFECTS @ EFFECTS / (2 + 2 * variance)
    median = variance[special.softmax(log_weights).cumsum().searchsorted(0.5)] * unit**2
    draws = sample_random_effects(shape, rate, unit=unit)
    assert_covers(draws.median()[10], median, within=0.03 * median)


def test_rejection_loop_at_restart_state_terminates():
    def draw_truncated(theta, rng):  # never accepts if theta[1] is huge
        while (x := rng.normal(-theta[1] / 100)) < 0:
            pass
        return x

    conditionals = [draw_truncated, lambda theta, rng: rng.exponential()]
    assert_covers(
        gibbs(conditionals, 500, start=[1, 1], rng=1).mean()[1], 1, within=0.03
    )


def sample_by_metropolis_step(log_density, step_size):
    def take_step(theta, rng):
        candidate = rng.normal(theta[0], step_size)
        log_r = log_density(candidate) - log_density(theta[0])
        return candidate if -rng.exponential() < log_r else theta[0]

    return gibbs(
        [take_step, lambda theta, rng: rng.normal(theta[0])], 600, start=[0, 0], rng=1
    )


@pytest.mark.parametrize("gap", [14, 40])
def test_distant_mode_of_metropolis_step_is_refused(gap):
    draws = sample_by_metropolis_step(
        lambda x: np.logaddexp(-(x**2) / 2, -((x - gap) ** 2) / 2), 1.5
    )
    with pytest.raises(UnexploredRegion) as refusal:
        draws.mean()
    assert refusal.value.theta[0] == pytest.approx(gap, abs=4)


def test_slow_return_from_power_tail_is_answered():
    draws = sample_by_metropolis_step(lambda x: -3 * np.log1p(x**2 / 5), 2)
    assert_covers(draws.median(), [0, 0], within=0.1)


def test_metropolis_within_gibbs_is_answered():
    def take_step(theta, rng):
        candidate = theta[0] + rng.normal(0, 1.5)
        log_r = (
            2 * np.log(candidate / theta[0]) - candidate + theta[0]
            if candidate > 0
            else -np.inf
        )
        return candidate if -rng.exponential() < log_r else theta[0]

    conditionals = [take_step, lambda theta, rng: rng.normal(theta[0])]
    assert_covers(
        gibbs(conditionals, 2000, start=[1, 1], rng=1).mean(), [3, 3], within=0.12
    )
