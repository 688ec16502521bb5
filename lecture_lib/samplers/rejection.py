"""`rejection_sample`: find or verify M, sample and diagnose."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from lecture_lib._core.distributions import Distribution
from lecture_lib._core.errors import InvalidEnvelope, Refusal, format_theta
from lecture_lib._core.estimate import Estimate
from lecture_lib._core.progress import Progress
from lecture_lib._core.target import Target
from lecture_lib._core.types import Array, Function, Seed
from lecture_lib._core.validation import (
    validate_integer,
    validate_names,
    validate_storage,
)
from lecture_lib.adaptation.envelope import LOG_M_TOLERANCE, Envelope, build_low_M_error
from lecture_lib.algorithms.rejection import run_rejection_steps
from lecture_lib.diagnostics.diagnosis import Diagnosis, diagnose_draws
from lecture_lib.posterior.draws import SamplerDraws

# All of these are empirical. The keys tell whether `log_target` is vectorized.
MIN_ACCEPTANCE_RATE = {True: 1e-6, False: 1e-4}
MAX_BATCH_SIZE = {True: 2**16, False: 2**12}
ACCEPTANCE_ALLOWANCE = 5  # expected draws, before the acceptance rate is checked
BATCH_MARGIN, BATCH_PADDING = 1.05, 16  # so that one batch usually suffices
MAX_RESTARTS = 20
LOG_M_MARGIN = LOG_M_TOLERANCE / 10  # added to the least log M that the search finds


class RejectionDraws(SamplerDraws):
    """Independent `Draws`, as `rejection_sample` returns them.

    Attributes
    ----------
    trials : ndarray
        The number of iterations that each draw took.
    acceptance_rate : float
        The share of iterations that gave a draw, which estimates Z/M.
    log_M : float
        The logarithm of the M that was given or found.
    log_evidence : Estimate
        log Z, from the acceptance rate.
    """

    independent = True

    def __init__(
        self, values: Array, trials: Array, log_M: float, **options: Any
    ) -> None:
        rate = len(trials) / int(trials.sum())
        super().__init__(values[None], acceptance_rate=rate, **options)
        self.trials, self.log_M = trials, log_M
        # One pseudo-rejection keeps the error above 0 when there was none.
        variance = (1 - rate + rate / len(trials)) / len(trials)
        self.log_evidence = Estimate(log_M + np.log(rate), np.sqrt(variance))


@np.errstate(all="ignore")
def rejection_sample(
    log_target: Function,
    size: int,
    *,
    proposal: Any,
    log_M: float | None = None,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
    rng: Seed = None,
    check: bool = True,
) -> RejectionDraws:
    """Draw independently from a posterior, under the envelope Mh.

    Parameters
    ----------
    log_target : callable
        log L(θ)g(θ) up to a constant, and ``-inf`` outside the support.
    size : int
        The number of draws.
    proposal : scipy.stats distribution
        The notes' h: continuous, discrete or multivariate. Arrays of parameters,
        as in ``stats.t(4, [0, 5], [1, 2])``, give independent coordinates.
    log_M : float, optional
        By default, the least that a search finds to work.
    names : list of str, optional
        A name for each coordinate, for summaries, plots, messages and ArviZ.
    vectorized : bool
        Whether ``log_target`` takes a batch of θ, of shape (m,) or (m, k).
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    check : bool
        If false, a given M is used even if it is too low.

    Returns
    -------
    RejectionDraws

    Raises
    ------
    Refusal
        If M is too low, no M exists, or almost nothing is accepted.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> from lecture_lib import rejection_sample
    >>> beta = stats.beta(2, 6)
    >>> draws = rejection_sample(
    ...     beta.logpdf, 10_000, proposal=stats.uniform(), vectorized=True, rng=1
    ... )
    >>> print(f"M = {np.exp(draws.log_M):.3f}, mean = {draws.mean().value:.2f}")
    M = 2.813, mean = 0.25
    """
    size, generator = validate_integer(size, "size"), np.random.default_rng(rng)
    if not (log_M is None or (isinstance(log_M, Real) and np.isfinite(float(log_M)))):
        raise Refusal(f"log_M must be a finite number, not {log_M!r}.")
    target, h = Target(log_target, vectorized=vectorized), Distribution(proposal)
    validate_names(names, h.shape)
    validate_storage(size * h.pilot[0].size)
    try:
        if check or log_M is None:
            values, trials, log_M = _sample_under_envelope(
                target, h, log_M, size, generator
            )
        else:
            values, trials = _collect_draws(target, h, log_M, size, generator)
    except Refusal:
        target.validate_nan_points(h.pilot)  # a NaN may be the cause
        raise
    target.validate_nan_points(values)
    diagnosis = Diagnosis()
    if check and (values.dtype.kind == "i" or not h.discrete):
        # A generator of its own leaves the caller's where the last draw left it.
        diagnosis = diagnose_draws(
            target, values[None], np.random.default_rng(0), names=names
        )
    if diagnosis.refusal:  # log_evidence would be wrong too, so it is not deferred
        raise diagnosis.refusal
    return RejectionDraws(
        values, trials, float(log_M), names=names, check=check, diagnosis=diagnosis
    )


def _sample_under_envelope(
    target: Target,
    h: Distribution,
    given_log_M: float | None,
    size: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, float]:
    """Return the draws, their trials, and a log M that no candidate exceeded.

    A candidate above the envelope shows a maximum that the search missed. Keeping
    the draws made so far would bias them, so the run restarts.
    """
    envelope = Envelope(target, h)
    violation_points: list[Array] = []
    while True:
        least_log_M, theta = envelope.find_least_log_M(*violation_points)
        log_M = least_log_M + LOG_M_MARGIN if given_log_M is None else given_log_M
        if least_log_M > log_M + LOG_M_TOLERANCE:
            raise build_low_M_error(log_M, least_log_M, theta)
        try:
            return *_collect_draws(target, h, log_M, size, rng, theta), log_M
        except InvalidEnvelope as violation:
            if len(violation_points) == MAX_RESTARTS:
                raise
            violation_points.append(np.asarray(violation.theta))


def _collect_draws(
    target: Target,
    h: Distribution,
    log_M: float,
    size: int,
    rng: np.random.Generator,
    maximiser: Array | None = None,
) -> tuple[Array, Array]:
    """Iterate in batches until there are `size` draws. Count each one's trials.

    `maximiser` is the θ at which a search found Lg/h largest. If it is given, a
    candidate above the envelope raises `InvalidEnvelope`.
    """
    draws, trials = np.empty((size, *h.shape), h.pilot.dtype), np.empty(size, int)
    draw_count, trial_count, last_index = 0, 0, -1
    vectorized = bool(target.vectorized)
    with Progress() as progress:
        progress.begin("sampling", size)
        while draw_count < size:
            minimum = trial_count * MIN_ACCEPTANCE_RATE[vectorized]
            if draw_count + ACCEPTANCE_ALLOWANCE < minimum:
                raise _build_low_acceptance_error(
                    draw_count, trial_count, log_M, maximiser
                )
            needed = (
                BATCH_MARGIN
                * (size - draw_count)
                * (trial_count + 1)
                / (draw_count + 1)
            )
            batch_size = int(min(needed + BATCH_PADDING, MAX_BATCH_SIZE[vectorized]))
            candidates, accepted, log_ratio = run_rejection_steps(
                target, h.draw, h.log_density, log_M, batch_size, rng
            )
            is_above = log_ratio > log_M + 2 * LOG_M_TOLERANCE
            if maximiser is not None and is_above.any():
                theta = candidates[np.nanargmax(log_ratio)]
                raise InvalidEnvelope(
                    "No M was found: L(θ)g(θ)/h(θ) exceeded every maximum that the "
                    f"search found, last at θ = {format_theta(theta)}. Use a wider h.",
                    theta=theta,
                )
            rows = np.flatnonzero(accepted)[: size - draw_count]
            indices = np.r_[last_index, trial_count + rows]
            new = slice(draw_count, draw_count + len(rows))
            draws[new], trials[new] = candidates.take(rows, axis=0), np.diff(indices)
            draw_count, trial_count = new.stop, trial_count + batch_size
            last_index = indices[-1]
            progress.advance(len(rows))
    return draws, trials


def _build_low_acceptance_error(
    draw_count: int, trial_count: int, log_M: float, maximiser: Array | None
) -> Refusal:
    cause = "Is M far larger than it need be, or h far from the posterior?"
    if log_M == -np.inf:
        cause = "log_target was -inf at every one."
    elif maximiser is not None:
        cause = f"L(θ)g(θ)/h(θ) is largest at θ = {format_theta(maximiser)}."
    return Refusal(
        f"Only {draw_count} of {trial_count:,} candidates were accepted, with log M = "
        f"{log_M:.6g}. {cause} Use the least M, and an h that is centred on the "
        "posterior with heavier tails. If there is none, use metropolis_hastings.",
        theta=maximiser,
        value=draw_count / trial_count,
    )
