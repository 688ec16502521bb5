"""What quadrature refuses, and what it says."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import integrate, stats

from lecture_lib import Refusal, quadrature
from lecture_lib._core.errors import TargetChanged, UndefinedMoment
from tests.support.assertions import assert_bounded
from tests.support.models import HALF_LINE, LINE

IMPROPER_TARGETS = {
    "flat": (lambda t: 0.0, LINE),
    "flat above 0": (lambda t: 0.0, HALF_LINE),
    "rising": (lambda t: t, LINE),
    "1/θ at 0": (lambda t: -np.log(t), (0, 1)),
    "1/θ in the tail": (lambda t: -np.log(t), (1, np.inf)),
    "separated data": (lambda t: -np.logaddexp(0, -t), LINE),
    "a bump on a level floor": (lambda t: np.logaddexp(-(t**2), -10), LINE),
    "one flat coordinate": (lambda t: -(t[0] ** 2), [LINE, LINE]),
    "a level ridge": (lambda t: -((t[0] + t[1]) ** 2), [LINE, LINE]),
}


@pytest.mark.parametrize(
    ("log_target", "bounds"), IMPROPER_TARGETS.values(), ids=IMPROPER_TARGETS
)
def test_improper_posterior_raises(log_target, bounds):
    with pytest.raises(Refusal, match="improper"):
        quadrature(log_target, bounds)


@pytest.mark.parametrize(
    ("log_target", "fault"),
    [
        (lambda t: -np.sqrt(t), "NaN"),
        (lambda t: -math.sqrt(t), "ValueError"),
        (lambda t: np.nan, "NaN"),
        (lambda t: np.nan if 1 < t < 2 else -(t**2), "NaN"),
        (lambda t: np.inf if 1 < t < 2 else -(t**2), r"\+inf"),
    ],
)
def test_nan_or_inf_in_bulk_raises(log_target, fault):
    with pytest.raises(Refusal, match=f"{fault}.* at θ = .*Return -inf outside"):
        quadrature(log_target, LINE)


def test_cauchy_has_median_but_no_mean():
    posterior = quadrature(stats.cauchy(3).logpdf, LINE, vectorized=True)
    with pytest.raises(UndefinedMoment):
        posterior.mean()
    with pytest.raises(UndefinedMoment):
        posterior.expect(abs)
    assert_bounded(posterior.median(), 3)
    assert_bounded(posterior.expect(lambda t: np.arctan(t - 3)), 0)


def test_undefined_bivariate_mean_raises():
    def log_target(t):
        return -(t[:, 0] ** 2) - np.log1p(t[:, 1] ** 2)

    with pytest.raises(UndefinedMoment):
        quadrature(log_target, [LINE, LINE], vectorized=True).mean()


@pytest.mark.parametrize("q", [lambda t: 1 / t, lambda t: (t - 0.3) ** -2])
def test_nonintegrable_pole_in_q_raises(q):
    with pytest.raises(Refusal, match=r"does not exist|infinite|is inf"):
        quadrature(lambda t: 0.0, (0, 1)).expect(q)


@pytest.mark.parametrize(
    ("log_target", "bounds", "message"),
    [
        (sum, [(0, 1)] * 12, "limit is k = 3"),
        (abs, (1, 0), "low < high"),
        (abs, (0, np.nan), "low < high"),
        (abs, (0, 1, 2), "low < high"),
        (abs, [(0, 1), (0,)], "low < high"),
        (abs, None, "low < high"),
        (lambda t: -t[0] - t[1], (0, 1), "for each coordinate"),
        (lambda t: -(t**2), [LINE, LINE], "must return one number"),
        (lambda t: None, (0, 1), "end in a return"),
        (lambda t: -np.inf, (0, 1), "add logarithms"),
        (stats.poisson(3).logpmf, HALF_LINE, "discrete"),
    ],
)
def test_invalid_input_raises(log_target, bounds, message):
    with pytest.raises(Refusal, match=message):
        quadrature(log_target, bounds)


@pytest.mark.parametrize(
    "log_target",
    [
        lambda t: -(t**2).sum(),
        lambda t: -(t**2).sum(axis=0),
        lambda t: -t[:, 0] * t.sum(),
    ],
)
def test_sum_over_batch_axis_raises(log_target):
    with pytest.raises(Refusal, match="vectorized=True"):
        quadrature(log_target, [(0, 1)] * 2, vectorized=True)


@pytest.mark.parametrize("step_count", [83, 97])
def test_many_discontinuities_raise(step_count):
    def log_target(theta):
        return 3 * (np.floor(step_count * theta).sum(axis=1) % 2)

    with pytest.raises(Refusal, match="many jumps.*metropolis_hastings"):
        quadrature(log_target, [(0, 1)] * 3, vectorized=True)


@pytest.mark.parametrize(
    "query",
    [
        lambda posterior: posterior.mean(),
        lambda posterior: posterior.median(),
        lambda posterior: posterior.summary(),
        lambda posterior: posterior.probability(lambda t: t > 0.5),
        lambda posterior: posterior.bayes_action(lambda t, a: abs(t - a)),
    ],
)
@pytest.mark.parametrize("change", [{"n": 12}, {"n": 10 + 1e-8}, {"limit": 0.9}])
def test_changed_target_raises_until_restored(query, change):
    original = {"n": 10, "limit": 1}
    variables = original.copy()

    def log_target(t):
        log_L = 3 * np.log(t) + (variables["n"] - 3) * np.log(1 - t)
        return log_L if t < variables["limit"] else -np.inf

    posterior = quadrature(log_target, (0, 1))
    variables |= change
    with pytest.raises(TargetChanged):
        query(posterior)
    variables |= original
    assert_bounded(posterior.median(), stats.beta(4, 8).median())


def test_heavy_tail_beyond_python_int_range_raises():
    with pytest.raises(Refusal, match="np.round"):
        quadrature(lambda t: -np.log(round(t)), (59.5, np.inf))


def log_product_ridge(theta, prior_sd):
    """Only xy is identified, so the posterior follows a ridge that narrows."""
    log_g = -(theta**2).sum(axis=1) / (2 * prior_sd**2)
    return log_g - (theta.prod(axis=1) - 1) ** 2


@pytest.mark.parametrize("prior_sd", [1000, np.inf])
def test_unresolved_ridge_raises(prior_sd):
    log_target = partial(log_product_ridge, prior_sd=prior_sd)
    with pytest.raises(Refusal, match="thin ridge"):
        quadrature(log_target, [(-np.inf, np.inf)] * 2, vectorized=True)


def test_ridge_is_followed_between_nodes():
    def compute_marginal(x):  # y integrates in closed form
        precision = x**2 + 1 / 200
        return np.sqrt(np.pi / precision) * np.exp(x**2 / precision - 1 - x**2 / 200)

    exact = np.log(2 * integrate.quad(compute_marginal, 0, 100, points=[0.1, 1])[0])
    log_target = partial(log_product_ridge, prior_sd=10)
    posterior = quadrature(log_target, [(-np.inf, np.inf)] * 2, vectorized=True)
    assert (
        abs(posterior.log_evidence.value - exact) < posterior.log_evidence.error < 0.002
    )
