"""Every kind of posterior gives the same answers to the same queries."""

import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from lecture_lib import (
    Draws,
    Refusal,
    absolute_loss,
    importance_sample,
    linear_loss,
    metropolis_hastings,
    quadrature,
    rejection_sample,
    squared_loss,
)
from lecture_lib._core.errors import UndefinedMoment
from tests.support.assertions import assert_bounded, assert_covers

METHODS = ["quadrature", "rejection", "importance", "metropolis"]
DISTRIBUTIONS = {
    "uniform": (stats.uniform(), stats.uniform()),
    "beta": (stats.beta(3, 9), stats.uniform()),
    "gamma": (stats.gamma(3), stats.expon(scale=3)),
    "far": (stats.norm(800), stats.norm(800, 2)),
    "cauchy": (stats.cauchy(), stats.cauchy(0, 2)),
    "t2": (stats.t(2), stats.cauchy(0, 2)),
    "log-normal": (stats.lognorm(1), stats.halfcauchy()),
}


def fit_posterior(method, log_target, distribution, h):
    if method == "quadrature":
        return quadrature(log_target, distribution.support(), vectorized=True)
    options = {"vectorized": True, "rng": 1}
    if method == "rejection":
        return rejection_sample(log_target, 20_000, proposal=h, **options)
    if method == "importance":
        return importance_sample(log_target, 20_000, proposal=h, **options)
    start = distribution.median()
    return metropolis_hastings(log_target, 1000, start=start, chains=32, **options)


@cache
def get_posterior(method, name):
    distribution, h = DISTRIBUTIONS[name]
    return fit_posterior(method, distribution.logpdf, distribution, h)


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


def assert_matches(method, estimate, exact, within):
    check = assert_bounded if method == "quadrature" else assert_covers
    check(estimate, exact, within=within)


def test_loss_values():
    theta = np.array([1.0, 5.0])
    assert list(squared_loss(theta, 2)) == [1, 9]
    assert list(absolute_loss(theta, 2)) == [1, 3]
    assert list(linear_loss(under=3, over=2)(theta, 2)) == [2, 9]


@pytest.mark.parametrize("cost", [0, -1, np.inf, np.nan])
def test_linear_loss_requires_positive_costs(cost):
    with pytest.raises(Refusal, match="positive and finite"):
        linear_loss(under=1, over=cost)


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize(
    ("name", "loss", "exact"),
    [
        ("uniform", linear_loss(under=3, over=1), 0.75),
        ("beta", squared_loss, 0.25),
        ("beta", absolute_loss, stats.beta(3, 9).median()),
        ("beta", linear_loss(under=1, over=3), stats.beta(3, 9).ppf(0.25)),
        ("far", squared_loss, 800),
        ("cauchy", absolute_loss, 0),
    ],
)
def test_search_matches_closed_form_action(method, name, loss, exact, is_wrapped):
    given_loss = (lambda theta, a: loss(theta, a)) if is_wrapped else loss
    estimate = get_posterior(method, name).bayes_action(given_loss, vectorized=True)
    assert_matches(
        method,
        estimate,
        exact,
        within=np.ptp(DISTRIBUTIONS[name][0].interval(0.5)) / 50,
    )


@pytest.mark.parametrize(
    ("name", "loss", "exact", "within"),
    [
        ("beta", lambda t, a: (t - a) ** 2 / (t * (1 - t)), 0.2, 0.003),
        ("gamma", lambda t, a: np.exp(a - t) - (a - t), 3 * np.log(2), 0.03),
        ("gamma", lambda t, a: a / t - math.log(a) + np.log(t), 2, 0.03),
        ("gamma", lambda t, a: abs(t - a) > 1, 1 / np.tanh(0.5), 0.3),
        ("uniform", lambda t, a: (100 + t - a) ** 2, 100.5, 0.005),
    ],
    ids=["weighted", "linex", "undefined below 0", "a window", "outside the support"],
)
def test_custom_loss_matches_exact_action(method, name, loss, exact, within):
    estimate = get_posterior(method, name).bayes_action(loss, vectorized=True)
    assert_matches(method, estimate, exact, within)


@pytest.mark.parametrize("offset", [-20, 3, 6])
def test_search_finds_global_minimum(method, offset):
    def loss(theta, a):
        return np.minimum(1 + (theta - a) ** 2, (theta + offset - a) ** 2)

    estimate = get_posterior(method, "beta").bayes_action(loss, vectorized=True)
    assert_matches(method, estimate, 0.25 + offset, within=0.003)


@pytest.mark.parametrize("loss", [squared_loss, lambda odds, a: (odds - a) ** 2])
def test_action_for_function_of_theta(method, loss):
    estimate = get_posterior(method, "beta").bayes_action(
        loss, of=lambda t: t / (1 - t), vectorized=True
    )
    assert_matches(method, estimate, 3 / 8, within=0.005)


def test_unvectorized_loss():
    estimate = get_posterior("quadrature", "uniform").bayes_action(
        lambda theta, a: 3 * (theta - a) if theta > a else a - theta
    )
    assert_bounded(estimate, 0.75, within=0.002)


def test_loss_of_vector_matches_mean_within_documented_call_count():
    values = np.random.default_rng(1).normal(size=(4, 5000, 3))
    actions = []

    def loss(theta, a):
        actions.append(a)
        return (theta[1] - a) ** 2

    estimate, mean = Draws(values).bayes_action(loss), Draws(values).mean()[1]
    assert estimate.value == pytest.approx(mean.value, abs=mean.error / 10)
    assert estimate.error == pytest.approx(mean.error, rel=0.05)
    assert len(actions) < 25 * 20_000


def test_action_for_discrete_draws():
    draws = Draws(np.random.default_rng(1).choice(3, (4, 500), p=[0.98, 0.01, 0.01]))
    assert draws.bayes_action(absolute_loss).value == 0
    assert draws.bayes_action(lambda t, a: abs(t - a), vectorized=True).value == 0
    assert draws.bayes_action(lambda t, a: t != a, vectorized=True).value == 0


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda t, a: -((t - a) ** 2), "no clear minimum"),
        (lambda t, a: t, "no clear minimum"),
        (lambda t, a: t * np.nan, "not finite for any action"),
        (linear_loss, "must be a function"),
        (0.5, "must be a function"),
    ],
)
def test_loss_without_minimum_raises(method, loss, message):
    with pytest.raises(Refusal, match=message):
        get_posterior(method, "beta").bayes_action(loss, vectorized=True)


@pytest.mark.parametrize(
    "query",
    [
        lambda p: p.mean(),
        lambda p: p.expect(lambda t: 2 * t + 1, vectorized=True),
        lambda p: p.bayes_action(squared_loss),
        lambda p: p.bayes_action(lambda t, a: (t - a) ** 2, vectorized=True),
    ],
)
def test_cauchy_mean_raises_in_every_query(method, query):
    with pytest.raises(UndefinedMoment):
        query(get_posterior(method, "cauchy"))


def test_heavy_tails_allow_median_and_finite_mean(method):
    assert_matches(method, get_posterior(method, "cauchy").median(), 0, within=0.03)
    assert_matches(
        method, get_posterior(method, "log-normal").mean(), np.exp(0.5), 0.04
    )


def test_unobserved_event_has_positive_error(method):
    estimate = get_posterior(method, "far").probability(
        lambda t: t > 1e6, vectorized=True
    )
    assert estimate.value == 0 < estimate.error < 0.002


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda p: p.quantile(95), "between 0 and 1"),
        (lambda p: p.quantile([0.1, 90]), "between 0 and 1"),
        (lambda p: p.interval(95), "such as 0.95"),
        (lambda p: p.expect(lambda t: [t, t], vectorized=True), "for a batch"),
        (lambda p: p.expect(lambda t: [t] * (2 + (t > 0.3))), "must return shape"),
        (lambda p: p.quantile(1e-14), "beyond all|CDF error bound"),
        (lambda p: p.probability(lambda t: t), "True or False"),
        (lambda p: p.expect(lambda t: np.log(t - 0.2)), "q is nan at θ = "),
        (lambda p: p.median(lambda t: np.log(t - 0.2)), "of is nan at θ = "),
        (lambda p: p.expect(lambda t: t - t.mean(), vectorized=True), "in a batch"),
        (lambda p: p.expect(0.5), "must be a function"),
    ],
)
def test_invalid_query_raises(method, query, message):
    with pytest.raises(Refusal, match=message):
        query(get_posterior(method, "beta"))


@cache
def compute_coin_estimates(method, constant):
    """1,000 successes in 2,000 trials, whose likelihood underflows."""

    def log_target(p):
        inside = (p > 0) & (p < 1)
        return np.where(inside, 1000 * np.log(p * (1 - p)), -np.inf) + constant

    estimate = fit_posterior(method, log_target, stats.uniform(), stats.beta(200, 200))
    answers = [
        estimate.mean(),
        estimate.quantile(0.9),
        estimate.probability(lambda p: p > 0.51, vectorized=True),
        estimate.bayes_action(lambda p, a: (p - a) ** 2, vectorized=True),
    ]
    return estimate, answers


@pytest.mark.parametrize("method", METHODS)
@settings(derandomize=True, deadline=None, max_examples=1)
@given(constant=st.floats(-1e5, 1e5))
@example(constant=1e5)
@example(constant=-1e5)
def test_additive_constant_shifts_only_log_Z_and_log_M(method, constant):
    (original, before), (shifted, after) = (
        compute_coin_estimates(method, 0),
        compute_coin_estimates(method, constant),
    )
    assert_matches(method, after[1], stats.beta(1001, 1001).ppf(0.9), within=0.0003)
    assert [a.value for a in after] == pytest.approx(
        [b.value for b in before], abs=1e-7
    )
    if method != "metropolis":
        shift = shifted.log_evidence.value - original.log_evidence.value
        assert shift == pytest.approx(constant, abs=1e-6)
    if method == "rejection":
        assert shifted.log_M - original.log_M == pytest.approx(constant, abs=1e-6)


def test_scalar_std_cov_and_interval(method):
    posterior, exact = get_posterior(method, "gamma"), stats.gamma(3)
    assert_matches(method, posterior.std(), exact.std(), within=0.03)
    assert_matches(method, posterior.cov(), exact.var(), within=0.1)
    assert_matches(method, posterior.interval(0.9), exact.interval(0.9), within=0.1)
    decreasing = posterior.interval(0.9, of=lambda t: 1 / t, vectorized=True)
    assert_matches(method, decreasing, stats.invgamma(3).interval(0.9), within=0.03)


def test_infinite_variance_has_no_sd(method):
    posterior = get_posterior(method, "t2")
    for query in (posterior.std, posterior.cov):
        with pytest.raises(UndefinedMoment):
            query()
    summary = posterior.summary()
    assert summary["sd"][0] is None
    assert np.isnan(summary.to_dict()["sd"]["θ"])
    assert_matches(method, summary["median"][0], 0, within=0.03)


MEAN, COVARIANCE = np.array([1.0, -2.0]), np.array([[1.0, -1.2], [-1.2, 4.0]])
SD = np.sqrt(np.diag(COVARIANCE))


@cache
def get_bivariate_posterior(method):
    log_target = stats.multivariate_normal(MEAN, COVARIANCE).logpdf
    options = {"names": ["α", "β"], "vectorized": True}
    if method == "quadrature":
        return quadrature(log_target, [(-np.inf, np.inf)] * 2, **options)
    if method == "metropolis":
        return metropolis_hastings(
            log_target, 1000, start=MEAN, chains=32, rng=1, **options
        )
    sampler = rejection_sample if method == "rejection" else importance_sample
    h = stats.multivariate_t(MEAN + 0.3, np.diag(SD**2), df=4)
    return sampler(log_target, 20_000, proposal=h, rng=1, **options)


def test_vector_std_cov_and_quantiles(method):
    posterior, levels = get_bivariate_posterior(method), np.array([0.1, 0.5, 0.8])
    assert_matches(method, posterior.std(), SD, within=0.02)
    assert_matches(method, posterior.cov(), COVARIANCE, within=0.07)
    exact = stats.norm.ppf(levels[:, None], MEAN, SD)
    assert_matches(method, posterior.quantile(levels), exact, within=0.04)
    low, high = posterior.interval(0.5)
    assert (low, high) == (posterior.quantile(0.25), posterior.quantile(0.75))


def test_array_valued_function_gives_regression_band(method):
    posterior = get_bivariate_posterior(method)
    design = np.array([[1, -1.0], [1, 0.3], [1, 2.0]])
    covariance = design @ COVARIANCE @ design.T
    exact = stats.norm(design @ MEAN, np.sqrt(np.diag(covariance)))

    def predict(thetas):
        return thetas @ design.T

    means = posterior.expect(predict, vectorized=True)
    assert_matches(method, means, exact.mean(), within=0.04)
    band = posterior.interval(0.9, predict, vectorized=True)
    assert_matches(method, band, exact.interval(0.9), within=0.09)
    assert_matches(method, posterior.cov(predict, vectorized=True), covariance, 0.25)
    positive = posterior.probability(lambda t: predict(t) > 0, vectorized=True)
    assert_matches(method, positive, exact.sf(0), within=0.006)


def test_unvectorized_array_function_is_evaluated_once_per_draw():
    draws, calls = Draws(np.random.default_rng(1).normal(size=(2, 200))), []

    def build_matrix(theta):
        calls.append(theta)
        return [[theta, 2 * theta, 3 * theta], [-theta, -2 * theta, -3 * theta]]

    expected = np.outer([1, -1], [1, 2, 3]) * draws.mean().value
    assert draws.expect(build_matrix).value == pytest.approx(expected)
    assert len(calls) == 400 + 1


def test_summary_converts_to_named_numeric_columns(method):
    posterior = get_bivariate_posterior(method)
    frame = pd.DataFrame(posterior.summary().to_dict())
    assert list(frame.index) == posterior.names == ["α", "β"]
    assert set(frame.dtypes) == {np.dtype(float)}
    assert list(frame["sd"]) == list(posterior.std().value)
    assert list(frame["97.5% error"]) == list(posterior.quantile(0.975).error)
