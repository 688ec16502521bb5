"""Checks that a posterior mean exists and has a finite variance."""

from collections.abc import Callable, Sequence

import numpy as np

from lecture_lib._core.errors import UndefinedMoment, format_theta
from lecture_lib._core.types import Array
from lecture_lib._numerics.pareto import MAX_PARETO_SHAPE, estimate_pareto_shape
from lecture_lib.diagnostics.integrability import TAIL_DISTANCE_RATIO, Tail

# A mean needs a tail index above 1, and its error one above 2. The margins allow for
# the error of the measured index, and are empirical.
MIN_INDEX_FOR_MEAN = 1.02
MIN_INDEX_FOR_ERROR = 1.9
MIN_DIFFUSIVE_INDEX_FOR_ERROR = 2.5  # a long excursion counts a far value many times
# A Pareto fit is noisy, so it requires an outlier. Both limits are empirical.
OUTLIER_THRESHOLD = 12  # in ranges from the 10% to the 90% quantile
MIN_DISTINCT_VALUES = 100
SUBSAMPLE_SIZE = 500  # empirical
DECILE_COUNT = 10
INTERDECILE_LEVELS = np.array([0.1, 0.5, 0.9])
QUANTILE_ADVICE = "Ask for the median or a quantile."


def check_moment(
    q: Callable[[Array], Array],
    values: Array,
    tails: Sequence[Tail] | None,
    name: str,
    *,
    factor_count: int,
    is_scalar_polynomial: bool,
) -> None:
    """Raise `UndefinedMoment` if q(θ) has no mean or no variance.

    Parameters
    ----------
    q : callable
        A function of a batch of θ.
    values : ndarray
        q at the draws.
    tails : sequence of Tail, or None
        The target's power tails, or None if the target is unknown.
    name : str
        What to call q in the message.
    factor_count : int
        2 if q is a product of two deviations, or else 1.
    is_scalar_polynomial : bool
        Whether q is a polynomial in a scalar θ, for which `tails` is conclusive.
    """
    if tails:
        floor = abs(values).max() + np.finfo(float).tiny
        for tail in sorted(tails, key=lambda tail: tail.index):
            _check_growth(q, floor, tail, name)
    if tails is None or not is_scalar_polynomial:
        # Squares from an exponential tail often exceed the threshold and fit a large
        # shape. So require an outlier on the scale of the factors.
        _check_pareto_shape(values, name, OUTLIER_THRESHOLD**factor_count)


@np.errstate(all="ignore")
def _check_growth(
    q: Callable[[Array], Array], floor: float, tail: Tail, name: str
) -> None:
    """Compare the tail's index with the power by which |q| grows, above `floor`."""
    try:
        near, far = np.maximum(abs(q(tail.thetas)), floor)
        growth = np.log(far / near) / np.log(TAIL_DISTANCE_RATIO)
        growth = np.inf if far == np.inf else growth
    except OverflowError:
        growth = np.inf
    except ValueError, LookupError:  # q need not be defined so far out
        return
    min_index = (
        MIN_DIFFUSIVE_INDEX_FOR_ERROR if tail.is_diffusive else MIN_INDEX_FOR_ERROR
    )
    if not tail.index < min_index * growth:
        return
    if tail.index < MIN_INDEX_FOR_MEAN * growth:
        verdict = "does not exist"
    elif tail.index < MIN_INDEX_FOR_ERROR * growth:
        verdict = "has no standard error, because the variance is infinite"
    else:
        verdict = "has no standard error from a proposal with such short steps"
    raise UndefinedMoment(
        f"The posterior mean of {name} {verdict}: towards θ = "
        f"{format_theta(tail.thetas[0])} the tail is too heavy. {QUANTILE_ADVICE}",
        theta=tail.thetas[0],
        value=float(tail.index / growth),
    )


@np.errstate(all="ignore")
def _check_pareto_shape(values: Array, name: str, outlier_threshold: float) -> None:
    """Fit a generalised Pareto tail to the distances of `values` from their median."""
    subsample = np.sort(values[:: len(values) // SUBSAMPLE_SIZE | 1])
    decile_index = len(subsample) // DECILE_COUNT
    low, high = subsample[decile_index], subsample[-1 - decile_index]
    if np.ptp(values) < outlier_threshold * (high - low) / 2:
        return  # without the full sort
    distinct = np.unique(values)  # a chain's repeats say nothing new about the tail
    if len(distinct) < MIN_DISTINCT_VALUES:
        return
    low, median, high = distinct[(INTERDECILE_LEVELS * len(distinct)).astype(int)]
    distances = abs(distinct - median)
    if distances.max() < outlier_threshold * (high - low):
        return
    shape = estimate_pareto_shape(np.log(distances))
    if not shape > MAX_PARETO_SHAPE:
        return
    raise UndefinedMoment(
        f"The posterior mean of {name} may not exist, and has no reliable error: a few "
        f"extreme draws dominate the average (Pareto shape {shape:.2f}, above "
        f"{MAX_PARETO_SHAPE}). {QUANTILE_ADVICE}",
        value=1 / shape,
    )
