"""The convergence diagnostics, on chains whose autocorrelation is known."""

import numpy as np
import pytest

from lecture_lib import Draws, Refusal
from lecture_lib._core.errors import ConvergenceFailure
from lecture_lib.diagnostics import convergence
from tests.support.chains import simulate_autoregression


def diagnose_values(values):
    return convergence.diagnose_convergence(values, False, ["θ"])


@pytest.mark.parametrize("shape", [(1, 4000), (4, 1000), (128, 100), (256, 60)])
@pytest.mark.parametrize("rho", [0, 0.7])
def test_stationary_chains_pass(shape, rho):
    for seed in range(10):
        assert diagnose_values(simulate_autoregression(rho, shape, seed)) is None


def test_ess_near_twenty_is_refused():
    for seed in range(10):
        values = simulate_autoregression(0.99, (4, 1000), seed)
        assert isinstance(diagnose_values(values), ConvergenceFailure)


def test_low_ess_is_refused_when_rhat_passes():
    values = simulate_autoregression(0.98, (4, 1000), seed=3)
    refusal = diagnose_values(values)
    assert Draws(values).rhat < convergence.MAX_RHAT
    assert refusal.value == pytest.approx(Draws(values).ess, rel=0.2)


@pytest.mark.parametrize("size", [500, 50_000])
def test_chain_with_different_scale_is_refused(size):
    values = simulate_autoregression(0, (4, size))
    values[0] *= 0.01
    assert diagnose_values(values).value == pytest.approx(Draws(values).rhat, rel=0.05)


def test_few_crossings_of_gap_are_refused():
    values = simulate_autoregression(0, (4, 1000))
    values[:, np.r_[100:280, 600:780]] += 20
    assert Draws(values).rhat < convergence.MAX_RHAT and Draws(values).ess > 40
    assert diagnose_values(values).value < convergence.MIN_BULK_ESS


def test_shifted_heavy_tailed_chain_is_refused():
    values = np.random.default_rng(1).standard_cauchy((4, 5000))
    values[0] += 8
    assert diagnose_values(values).value == pytest.approx(Draws(values).rhat, rel=0.05)


def test_refusal_carries_coordinate_and_name():
    values = simulate_autoregression(0, (4, 500, 2))
    values[0, :, 1] += 2
    with pytest.raises(ConvergenceFailure, match="about slope") as refusal:
        Draws(values, names=["intercept", "slope"]).mean()
    assert refusal.value.coordinate == 1


@pytest.mark.parametrize(
    ("rho", "shape"), [(0.9, (32, 500)), (0.3, (32, 500)), (0.9, (3, 32, 200))]
)
def test_transposed_draws_are_refused(rho, shape):
    steps_first = simulate_autoregression(rho, shape).T
    with pytest.raises(Refusal, match="along the first axis"):
        Draws(steps_first)
    assert Draws(steps_first.swapaxes(0, 1)).values.shape[0] == 32


@pytest.mark.parametrize("shape", [(500, 32), (2, 50), (32, 500)])
@pytest.mark.parametrize("rho", [0, 0.99])
def test_independent_chains_are_not_taken_for_transposed(shape, rho):
    for seed in range(20):
        values = simulate_autoregression(rho, shape, seed)
        assert (Draws(values).values == values).all()
