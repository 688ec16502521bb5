"""Checks for homework 3: the rejection algorithm."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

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
    expect_law,
    expect_near,
    expect_tuples,
    problem,
)
from course_kit.homework.assertions import Cdf

SIZE = 4000
SHAPES = {"draws": (SIZE,), "trials": (SIZE,)}
# Added to the variance of a total count, which is far from normal when it is near 0.
MIN_COUNT_VARIANCE = 4  # empirical
# An iteration takes two random numbers, or one where acceptance is certain.
MIN_VARIATES_PER_ITERATION = 1.2  # empirical

DRAWS, COUNTS = "the distribution of the draws", "the numbers of iterations"


def _build_cdf(theta: Floats, density: Floats) -> Cdf:
    """Integrate an unnormalised `density` by the trapezoidal rule."""
    areas = np.diff(theta) * (density[1:] + density[:-1]) / 2
    cumulative = np.append(0, np.cumsum(areas))
    return lambda draws: np.interp(draws, theta, cumulative / cumulative[-1])


def _expect_counts(answer: Answer, trials: Floats, case: Case, draws_part: str) -> None:
    """Check `trials`. The expected value of a published `case` is their mean."""
    if (fractions := trials[trials != trials.round()]).size:
        mistake = Mistake(
            f"One of your draws took {fractions[0]:g} iterations.",
            "A count is a whole number. Run the algorithm, and count its iterations.",
        )
        answer.fail_parts(mistake, draws_part)  # the algorithm did not make them
        raise mistake
    mean = float(case.expected[1].mean()) if case.is_unseen else case.expected
    usage = case.arguments[-1].usage
    is_too_few = usage.value_count < MIN_VARIATES_PER_ITERATION * mean * SIZE
    if is_too_few or usage.methods & {"geometric", "negative_binomial"}:
        answer.request_review(
            "The function does not take a candidate and a uniform from `rng` for each "
            "iteration, so the check cannot confirm the rejection algorithm."
        )
    if trials.min() < 1:
        raise Mistake(
            f"One of your draws took {trials.min():g} iterations.",
            "Count the accepted candidate too.",
        )
    if trials[-1] >= SIZE and np.all(np.diff(trials) > 0):
        raise Mistake("Your counts only grow.", "Start the count afresh for each draw.")

    def compute_error(variance: float) -> float:
        error = math.sqrt(SIZE * variance + MIN_COUNT_VARIANCE) / SIZE
        return error * case.tolerance_factor

    p = 1 / mean  # the counts are geometric
    label, error = "the mean number of iterations", compute_error((1 - p) / p**2)
    expect_near(trials.mean(), mean, error, label, mistakes=case.mistakes)
    label, error = "the share of draws that took one iteration", compute_error(p - p**2)
    expect_near(float(np.mean(trials == 1)), p, error, label)


NARROW, MEDIUM, WIDE = "M for a small s", "M for a medium s", "M for a large s"
ACCEPTANCE = "the acceptance rate"
ENVELOPE_RTOL = 1e-3  # four significant figures


@problem({NARROW: 1, MEDIUM: 1, WIDE: 1, ACCEPTANCE: 1})
def check_cauchy_envelope(answer: Answer, rng: Generator) -> str:
    narrow_mistakes = {
        "That is the ratio at θ = 0. Is it greatest there?": 1.570796,
        "That is M for the normalised density. Ours has no 1/√(2π).": 2.089836,
    }
    wide_mistakes = {"Check that your maximising θ is real for this s.": 8.5397}
    for part, s, M, rate, mistakes, unseen_range in [
        (NARROW, 0.5, 5.238443, 0.478506, narrow_mistakes, (0.3, 0.9)),
        (MEDIUM, 1.3, 4.139243, 0.605577, {}, (1.0, 1.35)),
        (WIDE, 2.0, 6.283185, 0.398942, wide_mistakes, (1.6, 3.0)),
    ]:
        rate_mistakes = {
            "That is 1/M, which is right only if Z = 1.": 1 / M,
            "That is the mean number of iterations.": 1 / rate,
        }
        case = Case((s,), (M, rate), {"M": mistakes, "acceptance": rate_mistakes})
        fields = {
            "M": Field("M", part, ENVELOPE_RTOL),
            "acceptance": Field(ACCEPTANCE, ACCEPTANCE, ENVELOPE_RTOL),
        }
        unseen = [(rng.uniform(*unseen_range),) for _ in range(3)]
        with answer.score_part(part, ACCEPTANCE):
            expect_tuples(answer, fields, [case], unseen)
    return "Try a few values of s. The best accepts about two candidates in three."


@problem({DRAWS: 2, COUNTS: 2})
def check_discrete_rejection(answer: Answer, rng: Generator) -> str:
    def build_arguments(Lg: Any, h: Any) -> tuple[Any, ...]:
        monitored_rng = MonitoredRng(max_calls=50 * SIZE)
        return np.array(Lg, dtype=float), np.array(h), SIZE, monitored_rng

    hint = "Your M works, but it is not the least M: compare Lg with h at each θ."
    five_states = build_arguments([3, 12, 6, 1, 8], [0.35, 0.3, 0.05, 0.2, 0.1])
    three_states = build_arguments([0.02, 0, 0.06], [0.25, 0.25, 0.5])
    published = [Case(five_states, 4.0, {hint: 8}), Case(three_states, 1.5, {hint: 3})]
    h = rng.dirichlet(np.full(4, 50))
    unseen = [build_arguments(h * rng.permutation([1, 3, 4, rng.uniform(6, 9)]), h)]
    for case in answer.iterate_cases(published, unseen):
        result = answer.call_tuple(SHAPES, *case.arguments)
        Lg, h, *_ = case.arguments
        pmf = Lg / Lg.sum()
        wrong_weights = {
            "That is what leaving h out of step 3 gives.": h * Lg,
            "That is what M = max Lg gives, and it is too low: the envelope is Mh, "
            "not M.": np.minimum(Lg, Lg.max() * h),
            "That is h itself, so every candidate is being kept.": h,
        }
        if not case.is_unseen:
            wrong_weights[
                "That is the distribution of the rejected candidates. Is the "
                "inequality the wrong way round?"
            ] = np.abs(case.expected * h - pmf)
        mistakes = {hint: w / w.sum() for hint, w in wrong_weights.items()}
        expect_frequencies(result["draws"], pmf, "your draws", mistakes=mistakes)
        with answer.score_part(COUNTS):
            _expect_counts(answer, result["trials"], case, DRAWS)
    return "The draws follow the posterior, and each costs M/Z iterations on average."


EVALUATIONS = "the evaluations that the squeeze saves"
# The squeeze is 0 below this θ, so that a second U distorts the draws detectably.
SQUEEZE_START = 0.25
MAX_CANDIDATES = 25 * SIZE  # a correct answer needs about 3 * SIZE
# Of the evaluations that the squeeze can save. Empirical.
MIN_SAVED_SHARE = 0.5


def _draw_exponential(rng: Generator) -> float:
    return rng.exponential()


def _evaluate_exponential(rate: float, theta: Floats) -> Floats:
    return 5 * np.exp(-rate * np.asarray(theta))


def _evaluate_squeeze(rate: float, theta: Floats) -> Floats:
    return _evaluate_exponential(rate, theta) * (np.asarray(theta) > SQUEEZE_START)


def _build_squeeze_arguments(rate: float, rng: Generator) -> tuple[Any, ...]:
    formula = f"5 exp(−{rate:.4g}θ)"
    functions: dict[str, tuple[Callable[..., Any], str]] = {
        "propose": (
            partial(_draw_exponential, *rng.spawn(1)),
            "an Exponential(1) draw",
        ),
        "envelope": (partial(_evaluate_exponential, 1), "5 exp(−θ)"),
        "squeeze": (partial(_evaluate_squeeze, rate), f"{formula} for θ > 1/4, or 0"),
        "Lg": (partial(_evaluate_exponential, rate), formula),
    }
    monitored = [
        MonitoredFunction(function, text, name=name, max_calls=MAX_CANDIDATES)
        for name, (function, text) in functions.items()
    ]
    return *monitored, SIZE, rng


@problem({DRAWS: 2, EVALUATIONS: 3})
def check_squeeze_draws(answer: Answer, rng: Generator) -> str:
    published = [Case(_build_squeeze_arguments(3, rng))]
    unseen = [_build_squeeze_arguments(rng.uniform(1.5, 2.2), rng)]
    theta = np.linspace(0, 15, 3001)
    for case in answer.iterate_cases(published, unseen, needs_expected=False):
        draws = answer.call_array((SIZE,), *case.arguments)
        propose, envelope, squeeze, Lg, *_ = case.arguments
        upper, lower, target = (f.function(theta) for f in (envelope, squeeze, Lg))
        # The answer drew from a copy of this generator, so it repeats the candidates.
        (candidate_rng,) = propose.function.args
        candidates = candidate_rng.exponential(size=MAX_CANDIDATES)
        if not np.isin(draws, candidates).all():
            raise Mistake(
                "Some of your draws are not values that `propose` returned.",
                "Take each candidate from `propose()`, and return those accepted.",
            )
        mistakes = {
            "That is what a new U for the second test gives. Both tests must use the "
            "same U.": _build_cdf(theta, lower + (1 - lower / upper) * target),
            "Those are draws from the squeeze. It can only accept: a candidate that "
            "fails it goes on to the real test.": _build_cdf(theta, lower),
            "That is h itself. After a rejection, take a new candidate as well as a "
            "new U.": _build_cdf(theta, upper),
        }
        expect_law(draws, _build_cdf(theta, target), "your draws", mistakes=mistakes)
        saving = 1 - Lg.usage.value_count / max(propose.usage.call_count, 1)
        expected_saving = lower.sum() / upper.sum()
        with answer.score_part(EVALUATIONS):
            if saving < MIN_SAVED_SHARE * expected_saving:
                raise Mistake(
                    f"You called Lg {1 - saving:.2f} times a candidate, where about "
                    f"{1 - expected_saving:.2f} is enough.",
                    "Call it once, and only when the squeeze has failed.",
                )
    return f"The squeeze spared you {saving:.0%} of the evaluations of Lg."


FAR_TAIL = "a tail beyond the range of floating point"


def _expect_tail(answer: Answer, case: Case, draws_part: str, counts_part: str) -> None:
    c = case.arguments[0]
    result = answer.call_tuple(SHAPES, *case.arguments)
    draws = result["draws"]
    if draws.min() < c:
        raise Mistake(f"One of your draws is {draws.min():.4g}, which is below c.")
    theta = c + np.linspace(0, 10 / max(c, 1), 2001)
    mistakes: dict[str, Cdf] = {
        "That is what passing λ to `exponential` gives. It takes the scale, 1/λ.": (
            _build_cdf(theta, np.exp(-((theta - c) ** 2) / 2))
        )
    }
    cdf = _build_cdf(theta, np.exp((c**2 - theta**2) / 2))
    expect_law(draws, cdf, "your draws", mistakes=mistakes)
    with answer.score_part(counts_part):
        _expect_counts(answer, result["trials"], case, draws_part)


@problem({DRAWS: 2, COUNTS: 2, FAR_TAIL: 1})
def check_tail_draws(answer: Answer, rng: Generator) -> str:
    limited_rng = MonitoredRng(max_calls=20 * SIZE)
    mistakes = {
        "That is the cost with λ = c. Another λ has a smaller M.": 2.282156,
        "That is the cost with N(0, 1) as h.": 3.241097,
    }
    published = [
        Case((0.5, SIZE, limited_rng), 1.208419, mistakes),
        Case((2.0, SIZE, limited_rng), 1.071071),
    ]
    unseen = [(rng.uniform(0.6, 1.6), SIZE, limited_rng)]
    for case in answer.iterate_cases(published, unseen):
        _expect_tail(answer, case, DRAWS, COUNTS)

    with answer.score_part(FAR_TAIL):
        hint = "For a large c both sides of step 3 underflow to 0. Compare logarithms."
        limited_rng = MonitoredRng(max_calls=20 * SIZE, hint=hint)
        published = [Case((40.0, SIZE, limited_rng), 1.000312)]
        unseen = [(rng.uniform(39, 40), SIZE, limited_rng)]
        for case in answer.iterate_cases(published, unseen):
            _expect_tail(answer, case, FAR_TAIL, FAR_TAIL)
    return "At c = 40 almost every candidate is kept, though Z is below 10⁻³⁰⁰."


STAIRCASE = "the staircase envelope"
# The staircase needs about 3 evaluations a draw, and one flat envelope about 400.
MAX_EVALUATIONS = 60 * SIZE
# The lower corners of the steps are a squeeze, which accepts some draws unevaluated.
MIN_EVALUATED_SHARE = 0.1  # empirical


def _evaluate_power(exponent: float, theta: Floats) -> Floats:
    return np.asarray(theta, dtype=np.float64) ** -exponent * 7


def _build_staircase_arguments(
    exponent: float, knots: Floats, rng: Generator
) -> tuple[Any, ...]:
    Lg = MonitoredFunction(
        partial(_evaluate_power, exponent),
        f"7/θ^{exponent:.4g}",
        records_points=True,
        name="Lg",
        max_calls=MAX_EVALUATIONS,
        hint="Are you using the staircase, and not one flat step? Can your loop end?",
    )
    return Lg, knots, SIZE, rng


def _expect_staircase_law(draws: Floats, Lg: Any, knots: Floats) -> None:
    theta = np.geomspace(knots[0], knots[-1], 4000, endpoint=False)
    step = np.digitize(theta, knots) - 1
    left, right, target = knots[step], knots[step + 1], Lg(theta)
    wrong_densities = {
        "That is what choosing a step by its height gives. Its width counts too.": (
            target / (right - left)
        ),
        "That is what the height at each step's right-hand end gives. It lies below "
        "a decreasing curve.": Lg(right),
        "That is what staying on the same step after a rejection gives. Go back to "
        "the start, and choose the step again.": (
            target * right**2 / (left * (left + right))
        ),
        "That is h itself, so every candidate is being kept.": Lg(left),
    }
    mistakes = {hint: _build_cdf(theta, d) for hint, d in wrong_densities.items()}
    expect_law(draws, _build_cdf(theta, target), "your draws", mistakes=mistakes)


@problem({DRAWS: 2, STAIRCASE: 4})
def check_staircase_draws(answer: Answer, rng: Generator) -> str:
    knots = np.array([1, 1.5, 3, 7, 200])
    published = [Case(_build_staircase_arguments(3, knots, rng))]
    unseen_knots = rng.uniform(1.2, 2) * np.array([1, 1.4, 2.2, 4, 9, 50])
    unseen = [_build_staircase_arguments(rng.uniform(2, 2.5), unseen_knots, rng)]
    for case in answer.iterate_cases(published, unseen, needs_expected=False):
        draws = answer.call_array((SIZE,), *case.arguments)
        Lg, knots, *_ = case.arguments
        _expect_staircase_law(draws, Lg.function, knots)
        with answer.score_part(STAIRCASE):
            if Lg.usage.value_count > MAX_EVALUATIONS:
                raise Mistake(
                    f"Each draw took {Lg.usage.value_count / SIZE:.0f} evaluations of "
                    "Lg, where the staircase needs about 3.",
                    "Are you using one flat envelope?",
                )
            if np.isin(draws, Lg.usage.points).mean() < MIN_EVALUATED_SHARE:
                answer.request_review(
                    "The draws are not points at which `Lg` was evaluated, so the "
                    "check cannot confirm the rejection algorithm."
                )
    return "Four steps cut the iterations a draw from about 400 to about 3."
