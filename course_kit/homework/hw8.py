"""Checks for homework 8: convergence of Markov chains."""

from bisect import bisect
from functools import partial

import numpy as np
from numpy.random import Generator

from course_kit.homework import (
    Answer,
    Case,
    Field,
    Floats,
    Mistake,
    MonitoredFunction,
    MonitoredRng,
    expect_frequencies,
    expect_results,
    expect_tuples,
    problem,
)

SIZE = 2000
# A right answer makes fewer than 4 × SIZE calls of any one argument, on average.
MAX_CALLS = 15 * SIZE
# With ε ≥ 0.3, a power this high is stationary to rounding error.
STATIONARY_POWER = 128
SLOW_RATE = 1e-6  # the probability that a lazy chain takes a step of K
# Sums of multiples of 1 / KERNEL_DENOMINATOR are exact in float64.
KERNEL_DENOMINATOR = 2**30

DENSE_KERNEL = np.array([[0.7, 0.25, 0.05], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]])
SPARSE_KERNEL = np.array(
    [[0.5, 0.5, 0, 0], [0.2, 0.3, 0.5, 0], [0, 0.1, 0.6, 0.3], [0, 0, 0.4, 0.6]]
)


def _round_kernel(K: Floats) -> Floats:
    """Round `K` to binary fractions, so that each row sums to exactly 1.

    Otherwise rounding error can hide the null space of I − K from `null_space`.
    """
    rounded = np.round(K * KERNEL_DENOMINATOR) / KERNEL_DENOMINATOR
    return np.asarray(rounded + np.diag(1 - rounded.sum(axis=1)))


def _draw_kernel(rng: Generator, state_count: int) -> Floats:
    """Draw a transition matrix with no zero and a heavy diagonal."""
    weights = rng.uniform(0.2, 1, (state_count, state_count))
    weights += np.diag(rng.uniform(3, 15, state_count))
    return _round_kernel(weights / weights.sum(axis=1, keepdims=True))


@problem({"the power m = 1": 2, "higher powers": 2})
def check_count_burn_in_steps(answer: Answer, rng: Generator) -> str:
    label = "the number of steps"
    with answer.score_part("the power m = 1"):
        mistakes = {
            "ε adds up the minimum of each column, not of each row.": 8,
            "Round up: at that n the bound is still above the tolerance.": 9,
        }
        published = [
            Case((DENSE_KERNEL, 1, 0.01), 10, mistakes),
            Case((DENSE_KERNEL, 1, 1e-6), 28),
        ]
        unseen = [(_draw_kernel(rng, 4), 1, 10 ** -rng.uniform(2, 6)) for _ in range(3)]
        expect_results(answer, label, published, unseen)
    with answer.score_part("higher powers"):
        mistakes = {
            "That counts steps of Kᵐ, each of which is m steps of K.": 11,
            "The bound falls only at multiples of m.": 31,
        }
        shift = np.eye(3)[[1, 2, 2]]
        hint = "Here Kᵐ has ε = 1. What is the bound for n < m, and for n = m?"
        published = [
            Case((SPARSE_KERNEL, 3, 0.001), 33, mistakes),
            Case((SPARSE_KERNEL, 5, 0.05), 15),
            Case((shift, 2, 0.01), 2, hint=hint),
        ]
        unseen = [
            (_draw_kernel(rng, 4), m, 10 ** -rng.uniform(2, 6)) for m in (2, 3, 5)
        ]
        expect_results(answer, label, published, unseen)
    return "Your burn-in is the least that the theorem guarantees, even when ε = 1."


def _draw_run(rng: Generator, size: int) -> tuple[Floats, np.ndarray]:
    """Draw positive values, and heads that make at least two complete tours."""
    heads = rng.random(size) < 0.2
    heads[rng.choice(size, 3, replace=False)] = True
    return rng.gamma(2, size=size), heads


@problem({"the estimate": 2, "the standard error": 3})
def check_estimate_from_tours(answer: Answer, rng: Generator) -> str:
    values = np.array([9.0, 7, 1, 2, 4, 3, 0, 2, 5, 6, 8, 1, 3, 9])
    heads = np.isin(np.arange(14), [2, 5, 6, 11, 13])
    mistakes = {
        "estimate": {
            "That includes the incomplete pieces at the two ends.": 4.285714,
            "A mean of tour means gives a short tour too much weight.": 2.883333,
        },
        "error": {
            "S is a tour's sum of q − Q̂, not of q.": 2.063056,
            "Divide σ²τ by the number of steps kept, not of tours.": 0.9295225,
            "Divide σ²τ by the number of steps kept, not of all steps.": 0.4968506,
            "Centre each tour's sum by Q̂ times its own length.": 1.313471,
            "That treats the steps as independent. Only the tours are.": 0.7238556,
            "Use a plain average for ES²: divide by the number of tours.": 0.6472364,
        },
    }
    first_heads = np.isin(np.arange(14), [0, 4, 9])
    published = [
        Case((values, heads), (3.181818, 0.5605231), mistakes),
        Case((values, first_heads), (3.666667, 0.6809176)),
    ]
    fields = {
        "estimate": Field("the estimate", part="the estimate"),
        "error": Field("the standard error", part="the standard error"),
    }
    expect_tuples(answer, fields, published, [_draw_run(rng, n) for n in (20, 60)])
    return "Your estimate and its error use the complete tours, and only those."


def _draw_state(cumulative: list[float], rng: Generator) -> int:
    return bisect(cumulative, rng.random() * cumulative[-1])


def _draw_next_state(rows: list[list[float]], theta: int, rng: Generator) -> int:
    return _draw_state(rows[int(theta)], rng)


def _build_split_arguments(epsilon: float, nu: Floats, R: Floats) -> tuple[object, ...]:
    hint = "One tour for each draw is enough, and it needs no burn-in."
    draw_nu = MonitoredFunction(
        partial(_draw_state, nu.cumsum().tolist()),
        f"a draw from {nu.round(2)}",
        name="draw_nu",
        max_calls=MAX_CALLS,
        hint=hint,
    )
    draw_residual = MonitoredFunction(
        partial(_draw_next_state, R.cumsum(axis=1).tolist()),
        f"a step of {R.round(2).tolist()}",
        name="draw_residual",
        max_calls=MAX_CALLS,
        hint=hint,
    )
    return epsilon, draw_nu, draw_residual, SIZE, MonitoredRng(max_calls=3 * MAX_CALLS)


def _compute_stationary(epsilon: float, nu: Floats, R: Floats) -> Floats:
    K = epsilon * nu + (1 - epsilon) * R
    return np.asarray(np.linalg.matrix_power(K, STATIONARY_POWER)[0])


@problem({"exact, independent draws": 5})
def check_draw_stationary(answer: Answer, rng: Generator) -> str:
    nu = np.array([0.9, 0.1, 0, 0])
    R = np.array([[0.1, 0.9, 0, 0], [0, 0.2, 0.8, 0], [0, 0, 0.2, 0.8], [0, 0, 0, 1]])
    published = [(0.3, nu, R), (1.0, nu, R)]
    unseen = (rng.uniform(0.3, 0.6), rng.dirichlet(np.ones(4)), _draw_kernel(rng, 4))
    cases = answer.iterate_cases(
        [Case(_build_split_arguments(*split)) for split in published],
        [_build_split_arguments(*unseen)],
        needs_expected=False,
    )
    for case, (epsilon, nu, R) in zip(cases, [*published, unseen], strict=False):
        draws = answer.call_array((SIZE,), *case.arguments)
        pi = _compute_stationary(epsilon, nu, R)
        mistakes = {
            "That is ν, the distribution of the first state of a tour.": nu,
            "You take one residual step too many. A tour may have none.": pi @ R,
            "After each state, the tour ends with probability ε.": (
                _compute_stationary(1 - epsilon, nu, R)
            ),
        }
        expect_frequencies(draws, pi, "your draws", mistakes=mistakes)
        is_repeat = (draws[::2] == draws[1::2]).astype(float)
        try:
            expect_frequencies(is_repeat, [1 - pi @ pi, pi @ pi], "repeats")
        except Mistake:
            raise Mistake(
                f"A draw equals the next in {is_repeat.mean():.0%} of pairs. For "
                f"independent draws it would in {pi @ pi:.0%}.",
                "Give each draw a tour of its own.",
            ) from None
    return "Your draws are independent, and have the stationary distribution."


def _build_lazy_kernel(K: Floats) -> Floats:
    return _round_kernel((1 - SLOW_RATE) * np.eye(len(K)) + SLOW_RATE * K)


@problem({"chains that mix quickly": 3, "chains that mix slowly": 1})
def check_compute_start_bias(answer: Answer, rng: Generator) -> str:
    label, q = "the limits β", np.array([0.0, 1, 4])
    with answer.score_part("chains that mix quickly"):
        mistakes = {
            "That counts the start itself, but the average begins at θ₁*.": (
                [-2.437574, 0.4934602, 3.941736]
            ),
            "u is fixed only up to a constant. What must β average to under π?": (
                [-2.051724, -0.1206897, 0.3275862]
            ),
        }
        published = [
            Case((DENSE_KERNEL, q), [-1.38585, 0.5451843, 0.9934602], mistakes),
            Case(
                (SPARSE_KERNEL, np.eye(4)[3]),
                [-1.814531, -1.075615, -0.04113179, 0.5352229],
            ),
        ]
        unseen = [(_draw_kernel(rng, size), rng.normal(size=size)) for size in (3, 5)]
        expect_results(answer, label, published, unseen, atol=1e-8)
    with answer.score_part("chains that mix slowly"):
        hint = "This chain mixes very slowly. A truncated series is inaccurate."
        published = [
            Case(
                (_build_lazy_kernel(DENSE_KERNEL), q),
                [-2437731.2, 491468.1, 3942127.4],
                hint=hint,
            )
        ]
        unseen = [(_build_lazy_kernel(_draw_kernel(rng, 3)), rng.normal(size=3))]
        # The entries are of order 1/SLOW_RATE, so this atol is small beside them.
        expect_results(answer, label, published, unseen, atol=1)
    return "Your limits are right, even for a chain that almost never moves."
