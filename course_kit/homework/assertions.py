"""Compare a result with the expected value, and with what known mistakes return.

Each function takes `mistakes`, which maps a hint to the result of that mistake. A hint
is shown only when the result is wrong and matches it. Where a function takes
`otherwise`, that is the hint for a wrong result that matches none of them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special

from course_kit.homework.errors import Mistake
from course_kit.homework.values import Floats, describe_value

type Cdf = Callable[[Floats], ArrayLike]
# The expected value and the standard error of each statistic, by name.
type Statistics = Mapping[str, tuple[float, float]]

# Tolerances for a deterministic result (empirical).
DEFAULT_RTOL = 1e-4
DEFAULT_ATOL = 1e-12
# A check makes up to about 20 comparisons, and must reject fewer than 1 right answer
# in 1,000. Each of these limits rejects a right answer about once in a million.
MAX_STANDARD_ERRORS = 5.0
SIGNIFICANCE_LEVEL = 1e-6
# A wrong sampler can be noisier than a right one, so hints match loosely (empirical).
HINT_RELATIVE_DISTANCE = 1 / 8
HINT_STANDARD_ERRORS = 7.5


def expect_close(
    actual: ArrayLike,
    expected: ArrayLike,
    label: str,
    *,
    rtol: float = DEFAULT_RTOL,
    atol: ArrayLike = DEFAULT_ATOL,
    mistakes: Mapping[str, ArrayLike] | None = None,
    otherwise: str = "",
) -> None:
    """Require a computed number or array to equal the expected one."""

    def is_match(value: ArrayLike) -> bool:
        distance = np.abs(np.asarray(actual) - np.asarray(value))
        return bool(np.all(distance <= np.add(atol, rtol * np.abs(np.asarray(value)))))

    if not is_match(expected):
        raise Mistake(
            f"For {label} you have {describe_value(np.asarray(actual))}, "
            f"where the check expected {describe_value(np.asarray(expected))}.",
            _find_hint(mistakes, is_match) or otherwise,
        )


def expect_near(
    actual: float,
    expected: float,
    error: float,
    label: str,
    *,
    mistakes: Mapping[str, float] | None = None,
    otherwise: str = "",
) -> None:
    """Require a simulated statistic to be within five standard errors of `expected`.

    `error` is the standard error of a right answer. It must not come from the
    student's draws, or a noisy answer would widen its own limits.
    """
    margin = MAX_STANDARD_ERRORS * error

    def is_match(value: float) -> bool:
        hint_margin = HINT_RELATIVE_DISTANCE * abs(value - expected)
        return abs(actual - value) <= max(margin, hint_margin)

    if not is_match(expected):
        nearest = sorted((mistakes or {}).items(), key=lambda m: abs(m[1] - actual))
        raise Mistake(
            f"For {label} you have {actual:.4g}, where a right answer gives "
            f"{expected:.4g}, to within {margin:.2g}.",
            _find_hint(dict(nearest), is_match) or otherwise,
        )


def expect_law(
    draws: Floats, cdf: Cdf, label: str, *, mistakes: Mapping[str, Cdf] | None = None
) -> None:
    """Require independent draws to follow a continuous distribution function.

    This is a Kolmogorov-Smirnov test, with the critical value from the
    Dvoretzky-Kiefer-Wolfowitz inequality, which holds at every sample size.
    """
    ordered, size = np.sort(draws), len(draws)
    empirical_cdf = (np.arange(size) + 0.5) / size
    critical_value = np.sqrt(np.log(2 / SIGNIFICANCE_LEVEL) / (2 * size))

    def compute_distances(candidate: Cdf) -> Floats:
        return np.asarray(np.abs(empirical_cdf - np.asarray(candidate(ordered))))

    def is_match(distance: float) -> bool:
        return bool(distance <= critical_value)

    distances = compute_distances(cdf)
    if not is_match(distances.max()):
        point = ordered[[distances.argmax()]]
        actual, expected = np.mean(ordered <= point), np.asarray(cdf(point))[0]
        by_hint = {h: compute_distances(c).max() for h, c in (mistakes or {}).items()}
        raise Mistake(
            f"The distribution of {label} is wrong: {actual:.1%} are at most "
            f"{point[0]:.4g}, where {expected:.1%} should be.",
            _find_hint(dict(sorted(by_hint.items(), key=lambda m: m[1])), is_match),
        )


def expect_frequencies(
    draws: Floats,
    pmf: ArrayLike,
    label: str,
    *,
    mistakes: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Require independent draws from 0, 1, 2, … to have the probabilities `pmf`.

    This is an exact binomial test for each state, with a Bonferroni correction.
    """
    states, size = np.arange(np.size(pmf)), len(draws)
    if (invalid := draws[~np.isin(draws, states)]).size:
        raise Mistake(
            f"Among {label} is {invalid[0]:g}, but the possible values are the whole "
            f"numbers from 0 to {states[-1]}."
        )
    counts = np.bincount(draws.astype(int), minlength=len(states))

    def is_match(probabilities: ArrayLike) -> bool:
        lower_tail = special.bdtr(counts, size, probabilities)
        upper_tail = special.bdtrc(counts - 1, size, probabilities)
        p_value = 2 * len(states) * np.min([lower_tail, upper_tail])
        return bool(p_value >= SIGNIFICANCE_LEVEL)

    if not is_match(pmf):
        actual, expected = (counts / size).round(3), np.asarray(pmf).round(3)
        raise Mistake(
            f"The frequencies of {label} are {describe_value(actual)}, where the "
            f"probabilities are {describe_value(expected)}.",
            _find_hint(mistakes, is_match),
        )


def expect_chain(
    actual: Sequence[float],
    expected: Statistics,
    mistakes: Mapping[str, Sequence[float]],
    *,
    only: Collection[str] | None = None,
) -> None:
    """Require the statistics of a chain, or `only` some, to be near `expected`.

    Two mistakes often share one statistic, so a hint needs all of them to match. A
    mistake lists nan for a statistic that it leaves too noisy to recognise.
    """
    errors = np.array([error for _, error in expected.values()])
    distances = {
        hint: np.nanmax(np.abs(np.subtract(actual, statistics)) / errors)
        for hint, statistics in mistakes.items()
    }
    nearest = dict(sorted(distances.items(), key=lambda item: item[1]))
    hint = _find_hint(nearest, lambda distance: distance <= HINT_STANDARD_ERRORS)
    for value, (name, (mean, error)) in zip(actual, expected.items(), strict=True):
        if only is None or name in only:
            expect_near(value, mean, error, name, otherwise=hint)


def _find_hint[T](
    mistakes: Mapping[str, T] | None, is_match: Callable[[T], bool]
) -> str:
    return next((h for h, value in (mistakes or {}).items() if is_match(value)), "")
