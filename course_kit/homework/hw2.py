"""Checks for homework 2: computing with a posterior."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import Generator
lazy from scipy import special

from course_kit.homework import (
    Answer,
    Case,
    Field,
    Floats,
    Mistake,
    expect_close,
    expect_results,
    expect_tuples,
    problem,
)
from course_kit.homework.assertions import MAX_STANDARD_ERRORS

# Accepts a sample variance with either n or n − 1 as its denominator.
VARIANCE_RTOL = 3e-3
# Accepts the library's standard error, which estimates autocorrelations (empirical).
STANDARD_ERROR_RTOL = 0.2
SAMPLE_SIZE = 2000
# Evenly spaced probabilities, whose quantiles are a sample without noise.
LEVELS = (np.arange(SAMPLE_SIZE) + 0.5) / SAMPLE_SIZE

ESTIMATE, ERROR = "the estimate", "the standard error"


@problem({ESTIMATE: 1.5, ERROR: 1.5})
def check_better_by(answer: Answer, rng: Generator) -> str:
    def generate_pairs(size: int) -> Floats:
        old = rng.uniform(0.2, 0.6, size)
        gains = rng.permutation(np.linspace(-0.1, 0.3, size))
        return np.column_stack([old, old + gains])

    estimate_mistakes = {
        "The columns are the wrong way round: the new treatment is second.": 0.075,
        "That is the probability that the margin is not reached.": 0.425,
        "That is P[θ₂ > θ₁ | x], which leaves out the margin.": 0.75,
        "That counts a difference in either direction.": 0.65,
    }
    error_mistakes = {
        "That is the standard deviation of one indicator, not of the average of "
        "n.": 0.49434,
        "That is the variance of the average. Take its square root.": 0.00003818,
        "Here n is the number of rows, not of entries.": 0.0043694,
        "That is the error for the mean of θ₂ − θ₁. What you averaged is an "
        "indicator.": 0.0014437,
    }
    mistakes = {"estimate": estimate_mistakes, "error": error_mistakes}
    published = [
        Case((generate_pairs(6400), 0.07), (0.575, 0.0061793), mistakes),
        Case((generate_pairs(10_000), -0.06), (0.9, 0.003)),
    ]
    unseen = (
        (generate_pairs(size + int(rng.integers(size))), rng.uniform(0, 0.2))
        for size in (2000, 30_000)
    )
    fields = {
        "estimate": Field("the probability", ESTIMATE),
        "error": Field(ERROR, ERROR, STANDARD_ERROR_RTOL),
    }
    expect_tuples(answer, fields, published, unseen)
    return "A probability is the mean of an indicator, and has an error like any mean."


FORMULA, ROUNDING = "the formula", "the rounding"


@problem({FORMULA: 3, ROUNDING: 1})
def check_draws_needed(answer: Answer, rng: Generator) -> str:
    label, normal = "the number of draws", special.ndtri(LEVELS)
    mistakes = {
        "The chance of a miss has to be shared between both tails.": 8652,
        "That uses 1.96, which is right only for a confidence of 0.95.": 6142,
        "That is √n.": 103,
        "That has the variance where the standard deviation belongs.": 42372,
    }
    published = [
        Case((special.gammaincinv(4, LEVELS), 0.05, 0.99), 10607, mistakes),
        Case((1.0 * (LEVELS < 0.3), 0.002, 0.8), 86268),
    ]
    unseen = [
        (rng.gamma(3, size=SAMPLE_SIZE), rng.uniform(0.03, 0.08), confidence)
        for confidence in rng.uniform(0.8, 0.99, 2)
    ]
    expect_results(answer, label, published, unseen, rtol=VARIANCE_RTOL, atol=1)

    with answer.score_part(ROUNDING):
        mistakes = {"Round up: with one draw fewer the tolerance is not met.": 10}
        published = [Case((10 + normal / 2, 0.257, 0.9), 11, mistakes)]
        # At these ratios both denominators of the variance give the same answer.
        scale, ratio = rng.uniform(1, 5), rng.choice([0.28, 0.34, 0.42, 0.46])
        expect_results(answer, label, published, [(scale * normal, scale * ratio, 0.9)])
    return "Halve the tolerance and you will need four times as many."


FEW_FLASHES, MANY_FLASHES = "a few flashes", "2,000 flashes"
MOMENT_ATOL = 1e-4  # empirical


def _compute_moments(pmf: Floats, grid: Floats) -> list[float]:
    mean = float(pmf @ grid)
    return [mean, math.sqrt(pmf @ (grid - mean) ** 2)]


def _expect_posterior(answer: Answer, case: Case) -> None:
    _, grid = case.arguments
    pmf = answer.call_array(grid.shape, *case.arguments)
    if pmf.min() < 0:
        raise Mistake(
            "Some of your probabilities are negative.", "Are they logarithms?"
        )
    spacing = grid[1] - grid[0]
    mistakes = {
        "You have returned a density. Give each point its probability.": 1 / spacing,
        "Everything has underflowed to 0. Stay with logarithms until you have "
        "subtracted the largest.": 0,
    }
    expect_close(pmf.sum(), 1, "the sum of the probabilities", mistakes=mistakes)
    expect_close(
        _compute_moments(pmf, grid),
        _compute_moments(case.expected, grid) if case.is_unseen else case.expected,
        "the mean and standard deviation of the posterior",
        atol=MOMENT_ATOL * case.tolerance_factor,
        mistakes=case.mistakes,
    )


@problem({FEW_FLASHES: 3, MANY_FLASHES: 2})
def check_lighthouse(answer: Answer, rng: Generator) -> str:
    mistakes = {
        "That is the likelihood alone, with the prior left out.": [3.50285, 1.50837],
        "scipy's normal takes the standard deviation, 3, and not the variance.": [
            3.391244,
            1.420409,
        ],
        "That is what a normal likelihood gives. The flashes are Cauchy.": [
            4.178571,
            0.566947,
        ],
    }
    grid, symmetric_grid = np.linspace(-10, 12, 221), np.linspace(-8, 8, 161)
    published = [
        Case((np.array([2.1, 3.4, 7.5]), grid), [2.879222, 1.04234], mistakes),
        Case((np.array([-4, -3.8, 4.5, 4.9]), symmetric_grid), [-0.234109, 3.602442]),
    ]
    for case in answer.iterate_cases(published, [(rng.uniform(-2, 7, 5), grid)]):
        _expect_posterior(answer, case)

    with answer.score_part(MANY_FLASHES):
        noise = rng.permutation(np.tan(np.pi * (LEVELS - 0.5)))
        offsets, location = np.linspace(-0.2, 0.2, 21), rng.uniform(2, 5)
        published = [Case((1.3 + noise, 1.3 + offsets), [1.299856, 0.0316329])]
        unseen = [(location + rng.standard_cauchy(SAMPLE_SIZE), location + offsets)]
        for case in answer.iterate_cases(published, unseen):
            _expect_posterior(answer, case)
    return (
        "Your posterior survives 2,000 flashes. Plot it for the four flashes "
        "−4, −3.8, 4.5 and 4.9, and ask what its mean is worth."
    )


PROBABILITIES, RUN_LENGTH = "the probabilities", "the number of draws"
# A result this near the expected one probably has too few draws (empirical).
NEAR_MISS_DISTANCE = 0.15
RUN_LENGTH_ERROR = 0.0045
# About 90% of the 0.25 / RUN_LENGTH_ERROR² draws that a probability of 1/2 needs.
MIN_DRAW_COUNT = 11_000
LOOSE_ERROR = 0.05  # needs only 100 draws
# With n draws a proportion's error is at most 0.5/√n. This is 90% of that numerator.
TIGHT_ERROR_FACTOR = 0.45


def _infer_draw_count(proportions: Floats) -> int:
    """Return the least number of draws that could have given `proportions`."""
    return math.lcm(*(Fraction(q).limit_denominator().denominator for q in proportions))


def _expect_probabilities(answer: Answer, case: Case) -> Floats:
    _, trials, error, _ = case.arguments
    actual = answer.call_array(trials.shape, *case.arguments)
    margin = MAX_STANDARD_ERRORS * error * case.tolerance_factor
    if abs(actual.sum() - 1) > margin * np.sqrt(len(actual)):
        raise Mistake(
            f"Exactly one variety is the best, but your probabilities sum to "
            f"{actual.sum():.3f}.",
            "Compare all k coordinates within each draw.",
        )
    is_near_miss = np.abs(actual - case.expected).max() < NEAR_MISS_DISTANCE
    expect_close(
        actual,
        case.expected,
        "the probabilities",
        atol=margin,
        mistakes=case.mistakes,
        otherwise="That is close. Did you make enough draws?" if is_near_miss else "",
    )
    return actual


@problem({PROBABILITIES: 3, RUN_LENGTH: 2})
def check_chance_of_best(answer: Answer, rng: Generator) -> str:
    def generate_arguments() -> tuple[Any, ...]:
        trials = rng.integers(5, 30, 7)
        return rng.binomial(trials - 2, 0.5) + 1, trials, 0.003, rng

    mistakes = {
        "Those are the chances of being the smallest.": (
            [0.132, 0.012, 0.0, 0.091, 0.734, 0.030]
        ),
        "The second parameter of a Beta posterior counts failures, not trials.": (
            [0.361, 0.184, 0.172, 0.138, 0.101, 0.044]
        ),
        "The uniform prior adds 1 to each parameter of the Beta.": (
            [0.387, 0.197, 0.339, 0.060, 0.008, 0.009]
        ),
    }
    data = np.array([2, 14, 45, 7, 1, 30]), np.array([3, 20, 60, 12, 4, 50])
    expected = [0.2353, 0.2160, 0.4606, 0.0624, 0.0118, 0.0140]
    published = [Case((*data, 0.003, rng), expected, mistakes)]
    for case in answer.iterate_cases(published, [generate_arguments()]):
        _expect_probabilities(answer, case)
    with answer.score_part(RUN_LENGTH):
        _expect_enough_draws(answer, rng)
    return (
        "One case had k = 40. In the other, 2 seeds out of 3 had a better chance of "
        "being best than 14 out of 20: a wide posterior has room at the top."
    )


def _expect_enough_draws(answer: Answer, rng: Generator) -> None:
    # The last variety almost never wins, so a count of winners may have 39 entries.
    data = np.array([9] * 17 + [14] + [9] * 21 + [0]), np.full(40, 20)
    expected = [0.0121] * 17 + [0.5393] + [0.0121] * 21 + [0]
    case = Case((*data, RUN_LENGTH_ERROR, rng), expected)
    actual = _expect_probabilities(answer, case)
    # A short run may be close by chance, but 40 proportions reveal its length.
    draw_count = _infer_draw_count(actual)
    if draw_count < MIN_DRAW_COUNT:
        raise Mistake(
            f"Your estimates are all multiples of 1/{draw_count:,}, as if from "
            f"{draw_count:,} draws.",
            "That is not enough draws for this `error` when a probability is near "
            "1/2. If you made more, return the estimates without rounding.",
        )

    def is_ignored(error: float) -> bool:
        repeated = answer.call_array(actual.shape, *data, error, rng)
        # An exact integral gives the same result twice, and has no run length.
        is_simulated = not np.array_equal(repeated, actual)
        return is_simulated and _infer_draw_count(repeated) == draw_count

    # A run that ignores a looser `error` may only have a generous minimum, so it is
    # rejected only if it also ignores one that is too tight for it.
    tight_error = TIGHT_ERROR_FACTOR / math.sqrt(draw_count)
    if is_ignored(LOOSE_ERROR) and is_ignored(tight_error):
        raise Mistake(
            f"You seem to make {draw_count:,} draws whatever `error` is, and here "
            "that is too few.",
            "How large can the standard error of a proportion be?",
        )


@problem({ESTIMATE: 2, ERROR: 5})
def check_weighted_estimate(answer: Answer, rng: Generator) -> str:
    def generate_arguments(scale: float, power: float) -> tuple[Floats, Floats]:
        quantiles = special.gammaincinv(rng.uniform(9, 12), LEVELS)
        draws = rng.permutation(scale * rng.uniform(1, 2) * quantiles)
        return draws, draws ** (power * rng.uniform(0.7, 1))

    estimate_mistakes = {
        "That is the average without the weights.": 4.499895,
        "Divide by the sum of the weights, not by n.": 0.249973,
    }
    error_mistakes = {
        "That is the error of the plain average of the draws.": 0.03353,
        "That treats the denominator as a constant, but it is an average of the "
        "same draws.": 0.02952,
        "That treats the numerator and the denominator as independent, but they "
        "come from the same draws.": 0.07703,
        "That is the error of the numerator of â − a. Its denominator does not "
        "tend to 1.": 0.003123,
    }
    mistakes = {"estimate": estimate_mistakes, "error": error_mistakes}
    draws = rng.permutation(special.gammaincinv(9, LEVELS) / 2)
    published = [
        Case((draws, draws**-2), (3.50302, 0.04376), mistakes),
        Case((draws, draws**2), (5.498097, 0.05496)),
    ]
    unseen = [generate_arguments(0.2, -2), generate_arguments(2, 2)]
    fields = {
        "estimate": Field(ESTIMATE, ESTIMATE),
        "error": Field(ERROR, ERROR, rtol=0.1),  # as the statement allows
    }
    expect_tuples(answer, fields, published, unseen)
    return "The same formula gives importance sampling its error bar."
