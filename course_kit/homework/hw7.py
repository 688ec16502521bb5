"""Checks for homework 7: when to replace a shock absorber."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from course_kit.homework import (
    Answer,
    Case,
    Field,
    Floats,
    LazyArgument,
    MonitoredFunction,
    expect_close,
    expect_results,
    expect_tuples,
    problem,
)
from course_kit.homework.assertions import DEFAULT_RTOL
from course_kit.homework.cases import widen_rtol
lazy from lecture_lib import quadrature

# Accepts the quadrature of a function that is not smooth (empirical).
INTEGRAL_RTOL = 2e-3

SMALL_FLEET, LARGE_FLEET = "five units", "1,500 units"
# Values of the log posterior are compared with this θ's, so any constant cancels.
BASE_THETA = np.array([0.2, 3.0])


def _expect_log_ratio(answer: Answer, case: Case) -> None:
    _, *data = case.arguments
    base_value, expected = answer.call_scalar(BASE_THETA, *data), case.expected
    if case.is_unseen:
        expected = expected - answer.compute_expected(BASE_THETA, *data)
    expect_close(
        answer.call_scalar(*case.arguments) - base_value,
        expected,
        "the change in the log posterior from θ = (0.2, 3)",
        rtol=widen_rtol(DEFAULT_RTOL, case),
        atol=DEFAULT_RTOL,
        mistakes=case.mistakes,
    )


@problem({SMALL_FLEET: 3, LARGE_FLEET: 1})
def check_log_posterior(answer: Answer, rng: Generator) -> str:
    def generate_arguments(unit_count: int) -> tuple[Any, ...]:
        theta = rng.uniform([0.5, 2.3], [1.0, 2.8])
        failed = rng.permutation(np.arange(unit_count) < 0.4 * unit_count)
        return theta, rng.uniform(3, 25, unit_count), failed

    distance = np.array([4.0, 9.5, 11.0, 16.0, 23.0])
    failed = np.array([True, False, True, False, False])
    mistakes = {
        "You have counted every unit as a failure. A survivor contributes the "
        "probability of lasting so far, not a density.": 0.610032,
        "You have left out the survivors. That they lasted is evidence too.": -0.053247,
        "A survivor contributes S(x), and you have given it 1 − S(x).": 0.723907,
        "That is the log likelihood alone. Add the log prior.": -2.763511,
        "You have used the priors' variances as standard deviations.": -3.719255,
        "You have used the priors' standard deviations as variances.": -3.298094,
        "You have added a Jacobian. The prior is stated for θ itself, so none is "
        "needed.": -3.100629,
    }
    published = [
        Case((np.array([0.9, 2.6]), distance, failed), -3.400629, mistakes),
        Case((np.array([-0.5, 4.2]), distance, failed), -0.788896),
    ]
    for case in answer.iterate_cases(published, map(generate_arguments, (5, 5))):
        _expect_log_ratio(answer, case)

    with answer.score_part(LARGE_FLEET):
        fleet = np.tile(distance, 300), np.tile(failed, 300)
        published = [Case((np.array([0.9, 2.6]), *fleet), -829.69035)]
        for case in answer.iterate_cases(published, [generate_arguments(1500)]):
            _expect_log_ratio(answer, case)
    return "Your log posterior is right, for five units and for 1,500."


SHORT_DISTANCE, LONG_DISTANCE = "a short distance", "a long distance"
POSTERIOR_SD = np.array([0.4, 0.3])
POSTERIOR_CACHE_SIZE = 4  # the published posterior, and recent unseen ones


@lru_cache(POSTERIOR_CACHE_SIZE)
def _compute_normal_posterior(*mean: float) -> Any:
    def log_target(theta: Floats) -> Floats:
        return np.asarray(-(((theta - mean) / POSTERIOR_SD) ** 2).sum(axis=-1) / 2)

    bounds = [
        (m - 6 * sd, m + 6 * sd) for m, sd in zip(mean, POSTERIOR_SD, strict=True)
    ]
    return quadrature(log_target, bounds, vectorized=True)


def _build_normal_posterior(*mean: float) -> LazyArgument:
    return LazyArgument(
        partial(_compute_normal_posterior, *mean),
        f"<independent θ₁ ~ N({mean[0]:g}, 0.4²) and θ₂ ~ N({mean[1]:g}, 0.3²)>",
    )


@problem({SHORT_DISTANCE: 2, LONG_DISTANCE: 2})
def check_failure_probability(answer: Answer, rng: Generator) -> str:
    posterior = _build_normal_posterior(0.7, 2.5)
    unseen_posterior = _build_normal_posterior(*rng.uniform([0.4, 2.6], [0.7, 2.9]))
    # a; the probability; then with E θ, and with (E β, E η), put in place of θ
    for part, a, expected, at_mean_theta, at_mean_parameters in [
        (SHORT_DISTANCE, 3.0, 0.0838125, 0.05774937, 0.04173176),
        (LONG_DISTANCE, 15.0, 0.7519739, 0.7813717, 0.7600115),
    ]:
        mistakes = {
            "That is the probability at the posterior mean of θ. Average the "
            "probability, not the parameter.": at_mean_theta,
            "That is the probability at the posterior means of β and η. Average the "
            "probability, not the parameters.": at_mean_parameters,
            "That is the probability of surviving.": 1 - expected,
        }
        hint = "Is β = exp(θ₁) and η = exp(θ₂) in your S? θ holds logarithms."
        with answer.score_part(part):
            expect_results(
                answer,
                "the probability of failure",
                [Case((posterior, a), expected, mistakes, hint)],
                [(unseen_posterior, a * rng.uniform(0.5, 0.9))],
                rtol=INTEGRAL_RTOL,
            )
    return "A prediction averages over θ, so it carries your doubt about θ with it."


FINITE_DISTANCE, NO_REPLACEMENT = "a finite a", "a = ∞"


@problem({FINITE_DISTANCE: 4, NO_REPLACEMENT: 1})
def check_cost_rate(answer: Answer, rng: Generator) -> str:
    def generate_arguments(a: float) -> tuple[Any, ...]:
        thetas = np.log(rng.uniform([0.7, 6], [2.5, 20], (4, 2)))
        return thetas, a, rng.uniform(1, 3), rng.uniform(5, 12)

    thetas = np.log([[2.5, 20.0], [0.7, 12.0], [1.8, 6.0]])
    arguments = thetas, 8.0, 3.0, 11.0
    mistakes = {
        "You have divided by a. A unit that fails early covers less.": 0.4712413,
        "You have divided by the mean life. A unit that is replaced at a covers no "
        "more than a.": 0.2124470,
        "Your two costs are the wrong way round.": 1.3157021,
        "You have charged both costs for a breakdown. It costs c₁ in all.": 0.5219886,
        "Your denominator counts only the units that fail. Each of the others "
        "covers a.": 6.9135022,
        "That is the expected cost of one unit. Divide by the distance that it "
        "covers.": 3.7699304,
        "`gammainc(s, z)` has been divided by Γ(s). Multiply that back in, with "
        "`special.gamma`.": 1.075487,
        "Your denominator lacks the factor 1/β that comes from dx.": 0.1939422,
    }
    first_loss = answer.call_array((3,), *arguments)[0]
    expect_close(first_loss, 0.4848555, "the loss at the first θ", mistakes=mistakes)
    published = [Case(arguments, [0.4848555, 1.3793361, 1.9321069])]
    unseen = [generate_arguments(rng.uniform(4, 12))]
    expect_results(answer, "the losses", published, unseen)

    with answer.score_part(NO_REPLACEMENT):
        published = [Case((thetas[1:], np.inf, 2.0, 5.0), [0.3291665, 0.9370806])]
        expect_results(answer, "the losses", published, [generate_arguments(np.inf)])
    return "Your cost is right, with wear, without it, and with no replacement at all."


ACTION, EXPECTED_LOSS = "the Bayes action", "its expected loss"
INFORMATION = "the expected value of perfect information"
MAX_LOSS_CALLS = 10_000_000  # allows a quadrature that is not vectorised (empirical)


@lru_cache(POSTERIOR_CACHE_SIZE)
def _compute_exponential_posterior(rate: float) -> Any:
    return quadrature(lambda theta: -rate * theta, (0, 40 / rate), vectorized=True)


def _build_exponential_posterior(rate: float) -> LazyArgument:
    build = partial(_compute_exponential_posterior, rate)
    return LazyArgument(build, f"<Exponential with rate {rate:g}>")


def _evaluate_linear_loss(under: float, thetas: Floats, a: float) -> Floats:
    return np.maximum(under * (thetas - a), a - thetas)


def _build_linear_loss(under: float) -> MonitoredFunction:
    formula = f"{under:.4g} for each unit that a is below θ, 1 for each unit above"
    loss = partial(_evaluate_linear_loss, under)
    return MonitoredFunction(loss, formula, name="loss", max_calls=MAX_LOSS_CALLS)


def _evaluate_squared_loss(thetas: Floats, a: float) -> Floats:
    """(θ − a)²"""
    return (thetas - a) ** 2


@problem({ACTION: 1, EXPECTED_LOSS: 1, INFORMATION: 3})
def check_decide(answer: Answer, rng: Generator) -> str:
    published = []
    # loss, actions; the best, its expected loss, and the loss if θ were known
    for loss, actions, best, expected_loss, informed_loss in [
        (_build_linear_loss(4), [3.0, 0.5, 1.5, 1.0], 1.5, 1.615651, 0.501729),
        (_evaluate_squared_loss, [0.7, 2.0], 0.7, 1.09, 0.415975),
    ]:
        worth = expected_loss - informed_loss
        action_mistakes = {
            "That action is best if θ is at its posterior mean. Average the loss, not "
            "the parameter.": 1.0,
            "That action has the largest expected loss.": 0.5,
            "That is the action's index in the list.": actions.index(best),
        }
        worth_mistakes = {
            "That is the loss that would remain if θ were known. The worth is what "
            "would be saved.": informed_loss,
            "Your subtraction is the wrong way round.": -worth,
            "You have taken the minimum outside the expectation both times. Someone "
            "who knows θ chooses a afresh for each θ.": 0.0,
        }
        mistakes = {"action": action_mistakes, "worth": worth_mistakes}
        arguments = _build_exponential_posterior(1), loss, actions
        published.append(Case(arguments, (best, expected_loss, worth), mistakes))
    posterior = _build_exponential_posterior(rng.uniform(0.6, 0.9))
    unseen = [
        (
            posterior,
            _build_linear_loss(under * rng.uniform(0.8, 1.2)),
            rng.permutation(
                rng.uniform([0.3, 0.9, 1.8, 3], [0.5, 1.1, 2.2, 4])
            ).tolist(),
        )
        for under in (1, 4)
    ]
    fields = {
        "action": Field("the action", ACTION),
        "expected_loss": Field("the expected loss", EXPECTED_LOSS, INTEGRAL_RTOL),
        "worth": Field("`worth`", INFORMATION, INTEGRAL_RTOL),
    }
    expect_tuples(answer, fields, published, unseen)
    return "Your decisions are right, and so is the price that you put on knowing θ."
