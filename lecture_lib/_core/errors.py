"""`Refusal`, and its subclasses, which carry the data of their cause."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_PRINTED_COORDINATES = 12
IMPROPER_ADVICE = (
    "The posterior is improper: its density does not fall fast enough to integrate. "
    "Give every coordinate a proper prior, and return -inf outside the support. See "
    "too that log_target gives the log density, not the density or minus its log."
)
ROUNDING_ADVICE = (
    "θ is floating-point unless the proposal is discrete. For a whole-number "
    "coordinate, take k = round(theta[j]) in your functions, and in `of=` when you ask "
    'about it. See "Whole-number parameters" on the library\'s page of the book.'
)


class Refusal(ValueError):
    """Raised in place of an answer that might be wrong.

    The message names the cause, the θ where it arose, and what to do.

    Attributes
    ----------
    theta : float, ndarray or None
        The θ at which the cause was found.
    coordinate : int or None
        The index of the coordinate of θ that it concerns.
    value : float or None
        The statistic that failed its check, such as R-hat.

    Examples
    --------
    >>> from lecture_lib import Refusal, bernoulli_trials
    >>> try:
    ...     bernoulli_trials(60)
    ... except Refusal:
    ...     print("too many outcomes")
    too many outcomes
    """

    def __init__(
        self,
        message: str,
        *,
        theta: Any = None,
        coordinate: int | None = None,
        value: float | None = None,
    ) -> None:
        super().__init__(message)
        self.theta, self.coordinate, self.value = theta, coordinate, value


class InvalidLogDensity(Refusal):
    """`log_target` is NaN or +inf at `theta`, or raises there."""


class InvalidVectorization(Refusal):
    """A function given with ``vectorized=True`` does not treat each row separately."""


class InvalidProposal(Refusal):
    """A proposal is malformed, or gave an invalid candidate or density at `theta`."""


class ImproperPosterior(Refusal):
    """The mass near `theta` is infinite. At a pole, `coordinate` is its index."""


class UndefinedMoment(Refusal):
    """A mean or its variance is infinite. `value` is the estimated tail index."""


class ConvergenceFailure(Refusal):
    """The chains have not mixed. `value` is the R-hat or ESS that failed."""


class UnexploredRegion(Refusal):
    """The posterior has mass near `theta` that the draws do not represent."""


class UnreliableWeights(Refusal):
    """Importance weights fail a check. `value` is the Pareto shape or the ESS."""


class TargetChanged(Refusal):
    """`log_target` now gives another value at `theta` than when it was integrated."""


class InvalidEnvelope(Refusal):
    """Mh does not cover Lg at `theta`. `value` is the least log M, if one exists."""


def format_theta(theta: ArrayLike) -> str:
    """Format θ for a message, truncated after `MAX_PRINTED_COORDINATES`."""
    parts = [f"{value:.6g}" for value in np.ravel(theta)]
    if len(parts) > MAX_PRINTED_COORDINATES:
        parts[MAX_PRINTED_COORDINATES - 1 : -1] = ["…"]
    return f"[{', '.join(parts)}]" if np.ndim(theta) else parts[0]


def add_rounding_hint(
    error: Exception, function: Callable[[Any], Any], theta: Any, *, vectorized: bool
) -> None:
    """Add `ROUNDING_ADVICE` as a note if `function` failed by indexing with `theta`."""
    index_uses = []

    class IndexRecorder(float):
        def __index__(self) -> int:
            index_uses.append(self)
            return round(self)

    with suppress(Exception):  # `error` is the one to report
        if vectorized:
            index_uses.append(function(theta.astype(int)))
        else:
            function(np.frompyfunc(IndexRecorder, 1, 1)(theta))
    if index_uses:
        error.add_note(ROUNDING_ADVICE)
