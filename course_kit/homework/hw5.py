"""Checks for homework 5: Metropolis-Hastings."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy import nan
from numpy.random import Generator

from course_kit.homework import (
    Answer,
    Case,
    Floats,
    Mistake,
    MonitoredFunction,
    expect_chain,
    expect_close,
    expect_results,
    problem,
)
from course_kit.homework.assertions import DEFAULT_RTOL, Statistics
from course_kit.homework.cases import widen_rtol
from course_kit.homework.values import count_items, describe_value, read_array

# Added to a log target, so that its exponential underflows as for a large data set.
LOG_CONSTANT = -2000.0

RATIO, UNDERFLOW = "the acceptance probability", "densities that underflow"
NEIGHBOURS = [[1, 2, 3, 4], [0], [0, 3], [0, 2, 4], [0, 3]]


def _get_log_mass(mass: Sequence[float], offset: float, theta: int) -> float:
    return float(np.log(mass[theta])) + offset


def _build_move_arguments(
    mass: Sequence[float], current: int, candidate: int, offset: float = 0
) -> tuple[Any, ...]:
    formula = f"the logarithms of {describe_value(mass)}"
    log_target = MonitoredFunction(
        partial(_get_log_mass, mass, offset),
        f"{formula}, each less {-offset:g}" if offset else formula,
        name="log_target",
        max_calls=1000,
    )
    return log_target, NEIGHBOURS, current, candidate


@problem({RATIO: 2, UNDERFLOW: 1})
def check_move_probability(answer: Answer, rng: Generator) -> str:
    label, mass, published = "the probability of moving", [8, 1, 3, 2, 6], []
    for current, candidate, r, without_J, inverted in [
        (0, 1, 1 / 2, 1 / 8, 1 / 32),
        (4, 3, 2 / 9, 1 / 3, 1 / 2),
        (4, 0, 2 / 3, 1.0, 1.0),
        (3, 2, 9 / 4, 1.0, 1.0),
    ]:
        mistakes = {
            "That is what leaving J out of r_i gives. The two models have different "
            "numbers of neighbours.": without_J,
            "Your Hastings ratio is upside down: the reverse move belongs on top, and "
            "J is one over the number of neighbours.": inverted,
            "That is r_i itself, and a probability cannot exceed 1.": r,
            "That is its logarithm.": np.log(min(r, 1)),
        }
        arguments = _build_move_arguments(mass, current, candidate)
        published.append(Case(arguments, min(r, 1), mistakes))
    unseen_mass = (np.array([9, 1, 5, 2, 7]) * rng.uniform(0.8, 1.2, 5)).tolist()
    moves = [(0, 1), (2, 3), (3, 4)]
    unseen = [_build_move_arguments(unseen_mass, *move) for move in moves]
    expect_results(answer, label, published, unseen)

    with answer.score_part(UNDERFLOW):
        hint = (
            "Here L(θ)g(θ) underflows to 0, and 0/0 is nan. Subtract the logarithms "
            "before you exponentiate."
        )
        case = Case(_build_move_arguments(mass, 2, 3, LOG_CONSTANT), 4 / 9, hint=hint)
        unseen = [_build_move_arguments(unseen_mass, 4, 3, LOG_CONSTANT)]
        expect_results(answer, label, [case], unseen)
    return "Your probabilities are right, even where L(θ)g(θ) is too small to store."


LANGEVIN_STEP_COUNT = 5000
SCREENED_STEP_COUNT = 10_000
STEP_SIZE = 3.0
# Unseen step sizes, in target sds. The stored errors, scaled, must hold across them.
LANGEVIN_STEP_RANGE = (1.3, 1.55)
SCREENED_STEP_RANGE = (2.6, 3.2)
MEAN, SD = "the chain's mean", "the chain's standard deviation"
MOVES = "the fraction of steps that move"
DISTRIBUTION, FIRST_VALUE = "the stationary distribution", "the first value"
COSTLY_CALLS = "the calls of `log_target`"
LANGEVIN_STATISTICS: Statistics = {
    MEAN: (3.0, 0.032),
    SD: (2.0, 0.026),
    MOVES: (0.7459, 0.0065),
}
SCREENED_STATISTICS: Statistics = {
    MEAN: (2.0, 0.027),
    SD: (1.0, 0.018),
    MOVES: (0.3186, 0.0047),
}
# Under 3/4 of first steps are rejected, and (3/4)⁶⁰ < 10⁻⁷.
FIRST_VALUE_RUN_COUNT = 60
FIRST_VALUE_STEP_COUNT = 100
# About 59% of candidates pass the first test.
MAX_COSTLY_CALL_SHARE = 0.8
# Of the chain's values, those at which `log_target` was called. Empirical.
MIN_EVALUATED_SHARE = 0.5
# A short chain above this share of `size` probably omits its repeats. Empirical.
MIN_ACCEPTED_SHARE = 0.1
REPEAT_HINT = "When a candidate is rejected, the current θ must be recorded again."
LOGARITHMS_HINT = "Are you working with logarithms throughout?"
VARIANCE_HINT = (
    "Your candidates have standard deviation s². That is their variance; numpy and "
    "scipy ask for s."
)
LANGEVIN_MISTAKES = {
    "That is what leaving J out of r_i gives. If J is there, see that you add its "
    "logarithm, and that its standard deviation is s.": (3, 1.668, 0.644),
    "Is the reverse move centred by the slope at the candidate? Using the slope at "
    "the current θ for both directions gives this.": (nan, nan, 0.404),
    "That is what you get when log J lacks its factor 1/2.": (3, 2.667, 0.921),
    "That is what the Hastings ratio gives upside down: the density of the reverse "
    "move belongs on top.": (3, 1.461, 0.575),
    "That is what accepting every candidate gives. A ratio that is nan can do it. "
    f"{LOGARITHMS_HINT}": (3, 3.024, 1),
    f"Your chain never repeats a value. {REPEAT_HINT}": (3, 2.13, 1),
    "That is a plain random walk. Centre the candidate uphill.": (3, 2, 0.590),
    VARIANCE_HINT: (3, 2, 0.278),
    f"{VARIANCE_HINT} Your log J already has s.": (3, 2.557, 0.352),
    "Your drift is twice what it should be.": (3, 2, 0.521),
    "Your drift has s where it should have s².": (3, 2, 0.681),
}
SCREENED_MISTAKES = {
    "Your chain samples the product of the two densities. The second test must "
    "divide out the ratio that the first has used.": (2.3, 0.894, 0.307),
    "Your chain samples the cheap approximation. Does the second test ever reject a "
    "candidate?": (3.5, 2, 0.59),
    "That is what one uniform gives when it serves for both tests. Each needs its "
    "own.": (1.878, 1.159, 0.354),
    "Does the remembered value of `log_target` change when θ does? Keeping the value "
    "at `start` gives this.": (nan, nan, 0.221),
    "That is what you get if the remembered value of `log_target` changes even when "
    "the second test rejects.": (2.346, 1.325, 0.39),
    VARIANCE_HINT: (2, 1, 0.116),
}


def compute_chain_statistics(chain: Floats) -> list[float]:
    return [chain.mean(), chain.std(), np.mean(chain[1:] != chain[:-1])]


def _evaluate_log_normal(mean: float, sd: float, theta: float) -> float:
    return LOG_CONSTANT - ((theta - mean) / sd) ** 2 / 2


def _evaluate_slope(mean: float, sd: float, theta: float) -> float:
    return (mean - theta) / sd**2


def _build_log_normal(name: str, mean: float, sd: float) -> MonitoredFunction:
    return MonitoredFunction(
        partial(_evaluate_log_normal, mean, sd),
        f"the log density of N({mean:g}, {sd:g}²), less about 2000",
        records_points=name == "log_target",
        name=name,
        max_calls=20 * SCREENED_STEP_COUNT,
    )


def _run_chain(answer: Answer, case: Case) -> Floats:
    """Return the student's chain. Raise if it has the wrong length or is constant."""
    log_target, *_, size, _ = case.arguments
    result = answer(*case.arguments)
    length = count_items(result)
    if length == size + 1:
        result = result[1:]
        mistake = Mistake("Your chain is one value too long.", "Leave out `start`.")
        answer.fail_parts(mistake, FIRST_VALUE)
    if MIN_ACCEPTED_SHARE * size < length < size - 1:
        raise Mistake(f"Your chain has {length:,} values, not {size:,}.", REPEAT_HINT)
    chain = read_array(result, (size,), "the chain")
    if np.ptp(chain) == 0:
        raise Mistake(
            "Your chain never moves.",
            "Here L(θ)g(θ) underflows to 0, so a ratio of densities is nan. "
            + LOGARITHMS_HINT,
        )
    if np.isin(chain, log_target.usage.points).mean() < MIN_EVALUATED_SHARE:
        answer.request_review(
            "The chain's values are not points at which `log_target` was evaluated, "
            "so the check cannot confirm the method."
        )
    return chain


def _expect_statistics(
    answer: Answer, chain: Floats, case: Case, expected: Statistics
) -> None:
    """Compare `chain` with `expected`, or for an unseen case with the master's."""
    if case.is_unseen:
        mean, sd, move_rate = compute_chain_statistics(case.expected)
        factor, scale = case.tolerance_factor, sd / expected[SD][0]
        expected = {
            MEAN: (mean, factor * scale * expected[MEAN][1]),
            SD: (sd, factor * scale * expected[SD][1]),
            MOVES: (move_rate, factor * expected[MOVES][1]),
        }
    actual = compute_chain_statistics(chain)
    expect_chain(actual, expected, case.mistakes, only=(MEAN, SD))
    with answer.score_part(MOVES):
        expect_chain(actual, expected, case.mistakes)


def _expect_start_omitted(answer: Answer, case: Case) -> None:
    """A right chain begins at `start` only after a rejection, so not in every run."""
    *functions, start, s, _, rng = case.arguments
    arguments = *functions, start, s, FIRST_VALUE_STEP_COUNT, rng
    for _ in range(FIRST_VALUE_RUN_COUNT):
        if answer.call_array((FIRST_VALUE_STEP_COUNT,), *arguments)[0] != start:
            return
    raise Mistake(
        f"In {FIRST_VALUE_RUN_COUNT} runs your chain always began with `start`, which "
        "is θ₀*.",
        "The first value to return is θ₁*, the state after one step.",
    )


@problem({DISTRIBUTION: 1, MOVES: 2, FIRST_VALUE: 1})
def check_langevin_chain(answer: Answer, rng: Generator) -> str:
    def build_arguments(mean: float, sd: float, s: float) -> tuple[Any, ...]:
        slope = MonitoredFunction(
            partial(_evaluate_slope, mean, sd),
            "its derivative",
            name="slope",
            max_calls=20 * LANGEVIN_STEP_COUNT,
        )
        log_target = _build_log_normal("log_target", mean, sd)
        return log_target, slope, mean - sd / 4, s, LANGEVIN_STEP_COUNT, rng

    published = Case(build_arguments(3, 2, STEP_SIZE), mistakes=LANGEVIN_MISTAKES)
    sd = rng.uniform(0.7, 1.5)
    unseen = [
        build_arguments(rng.uniform(-5, 1), sd, sd * rng.uniform(*LANGEVIN_STEP_RANGE))
    ]
    for case in answer.iterate_cases([published], unseen):
        _expect_statistics(answer, _run_chain(answer, case), case, LANGEVIN_STATISTICS)
    with answer.score_part(FIRST_VALUE):
        _expect_start_omitted(answer, published)
    return (
        "Your chain has the target's mean and spread, and moves as often as it should."
    )


NO_RATIO, NO_REPEATS = "no_ratio", "no_repeats"
PERIODIC_HINT = (
    "Did you take a row of a power of K? A chain that never repeats a state can be "
    "periodic, and then the powers do not converge, though the frequencies do."
)
ROW_SUMS_HINT = (
    "Does each row of your K sum to 1? The first program stays put after a rejection, "
    "and the second waits for an acceptance."
)


def _expect_limit(actual: Floats, name: str, case: Case) -> None:
    mass, _ = case.arguments
    expected, other = case.expected if name == NO_RATIO else case.expected[::-1]
    mistakes = {
        "That is the posterior, which only the correct program reaches.": (
            mass / mass.sum()
        ),
        "That is the other program's limit.": other,
        "That is uniform. Did you solve Kπ = π? The invariant distribution "
        "multiplies K from the left.": 1 / len(mass),
        "The proportions are right, but they do not sum to 1.": (
            (actual.sum() or 1) * np.array(expected)
        ),
    }
    is_half_zero = 2 * np.count_nonzero(actual) == len(actual)
    expect_close(
        actual,
        expected,
        f"`{name}`",
        rtol=widen_rtol(DEFAULT_RTOL, case),
        mistakes=mistakes,
        otherwise=PERIODIC_HINT if is_half_zero else ROW_SUMS_HINT,
    )


@problem({NO_RATIO: 2.5, NO_REPEATS: 2.5})
def check_faulty_limits(answer: Answer, rng: Generator) -> str:
    triangle = np.array([[0, 0.9, 0.1], [0.3, 0, 0.7], [0.6, 0.4, 0]])
    ring = np.array([[0, 5, 0, 5], [2, 0, 8, 0], [0, 1, 0, 9], [3, 0, 7, 0]]) / 10
    published = [
        Case(
            (np.array([5.0, 3, 2]), triangle),
            ([0.4088346, 0.3919173, 0.1992481], [0.3181818, 0.3863636, 0.2954545]),
        ),
        Case(
            (np.array([1.0, 6, 2, 3]), ring),
            (
                [0.0547368, 0.1831579, 0.2757895, 0.4863158],
                [0.1666667, 0.1166667, 0.3333333, 0.3833333],
            ),
        ),
    ]
    unseen = []
    for adjacency in (1 - np.eye(5), ring > 0):
        weights = adjacency * rng.uniform(1, 6, adjacency.shape)
        J = weights / weights.sum(axis=1, keepdims=True)
        unseen.append((rng.uniform(1, 6, len(J)), J))
    for case in answer.iterate_cases(published, unseen):
        shapes = dict.fromkeys((NO_RATIO, NO_REPEATS), case.arguments[0].shape)
        result = answer.call_tuple(shapes, *case.arguments)
        for name in shapes:
            with answer.score_part(name):
                _expect_limit(result[name], name, case)
    return "Both limits are right, on three states and on four."


@problem({DISTRIBUTION: 1, MOVES: 2, COSTLY_CALLS: 2, FIRST_VALUE: 1})
def check_screened_chain(answer: Answer, rng: Generator) -> str:
    size = SCREENED_STEP_COUNT

    def build_arguments(mean: float, sd: float, s: float) -> tuple[Any, ...]:
        log_target = _build_log_normal("log_target", mean, sd)
        log_cheap = _build_log_normal("log_cheap", mean + 1.5 * sd, 2 * sd)
        return log_target, log_cheap, mean + sd / 5, s, size, rng

    published = Case(build_arguments(2, 1, STEP_SIZE), mistakes=SCREENED_MISTAKES)
    sd = rng.uniform(0.5, 2)
    unseen = [
        build_arguments(rng.uniform(-5, 0), sd, sd * rng.uniform(*SCREENED_STEP_RANGE))
    ]
    for case in answer.iterate_cases([published], unseen):
        chain = _run_chain(answer, case)
        call_count = case.arguments[0].usage.call_count
        if np.all(np.diff(chain) != 0):
            raise Mistake(
                "Your chain never repeats a value.",
                f"{REPEAT_HINT} If none is ever rejected, the ratios may be nan. "
                + LOGARITHMS_HINT,
            )
        with answer.score_part(COSTLY_CALLS):
            if call_count > MAX_COSTLY_CALL_SHARE * size:
                raise Mistake(
                    f"You called `log_target` {call_count:,} times in {size:,} steps, "
                    "and only about 60% of the steps need it.",
                    "Call it only for a candidate that has passed the first test, and "
                    "remember its value at the current θ. A candidate that fails the "
                    "first test is a step too.",
                )
        _expect_statistics(answer, chain, case, SCREENED_STATISTICS)
    with answer.score_part(FIRST_VALUE):
        _expect_start_omitted(answer, published)
    return (
        f"Your chain is right, and took {size:,} steps on {call_count:,} costly calls."
    )
