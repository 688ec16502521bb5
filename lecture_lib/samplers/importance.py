"""Importance sampling (lecture 9), with checks of its weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lecture_lib._core.errors import UnexploredRegion, UnreliableWeights, format_theta
from lecture_lib._core.progress import Progress
from lecture_lib._core.target import Target
from lecture_lib._core.types import Array, Function, Seed
from lecture_lib._core.validation import (
    validate_integer,
    validate_names,
    validate_storage,
)
from lecture_lib._numerics.pareto import (
    MAX_PARETO_SHAPE,
    estimate_pareto_shape,
    has_heavy_tail,
)
from lecture_lib.algorithms.importance import (
    draw_weighted_sample,
    normalize_weights,
    resample_systematically,
)
from lecture_lib.diagnostics.diagnosis import diagnose_draws
from lecture_lib.posterior.weighted import ImportanceSample
lazy from lecture_lib._core.distributions import Distribution

BATCH_SIZE = {False: 2**12, True: 2**16}  # between progress updates, by `vectorized`
# Empirical.
MIN_ESS = 50
DILATIONS = (1.5, 3, 10)
DRAWS_PER_DILATION = 500
MAX_UNSAMPLED_MASS = 0.05
LOG_TOLERANCE = 1e-6  # so that weights equal but for rounding do not exceed each other
PROPOSAL_ADVICE = (
    "Use a proposal that is centred on the posterior and has heavier tails, such as a "
    "Student t, or use metropolis_hastings."
)


def importance_sample(
    log_target: Function,
    size: int,
    *,
    proposal: Any,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
    rng: Seed = None,
    check: bool = True,
) -> ImportanceSample:
    """Draw from h, and weight each draw by L(θ)g(θ)/h(θ), normalised to sum to 1.

    Parameters
    ----------
    log_target : callable
        log L(θ)g(θ) up to a constant, and ``-inf`` outside the support. For
        ``log_evidence`` to be the marginal likelihood, include every constant.
    size : int
        The number of draws.
    proposal : scipy.stats distribution
        The notes' h, of any kind that `rejection_sample` takes.
    names : list of str, optional
        A name for each coordinate, for summaries and messages.
    vectorized : bool
        Whether ``log_target`` takes a batch of θ, of shape (m,) or (m, k).
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    check : bool
        If false, estimates are given even from weights that have failed.

    Returns
    -------
    ImportanceSample
        A `Posterior` with ``log_evidence``.

    Raises
    ------
    Refusal
        If the weights' Pareto shape is above 0.7, their effective sample size is
        below 50, or h misses part of the posterior.

    Examples
    --------
    >>> from scipy import stats
    >>> from lecture_lib import importance_sample
    >>> gamma, h = stats.gamma(3), stats.t(3, loc=2, scale=2)
    >>> sample = importance_sample(
    ...     gamma.logpdf, 100_000, proposal=h, vectorized=True, rng=1
    ... )
    >>> print(f"{sample.mean().value:.1f} {sample.log_evidence.value:z.1f}")
    3.0 0.0
    """
    size, generator = validate_integer(size, "size"), np.random.default_rng(rng)
    target, h = Target(log_target, vectorized=vectorized), Distribution(proposal)
    names = validate_names(names, h.shape)
    validate_storage(size * len(names))
    thetas, log_weights = _draw_in_batches(target, h, size, generator)
    target.validate_nan_points(thetas[[log_weights.argmax()]])
    if not np.isfinite(log_weights.max()):
        theta = thetas[log_weights.argmax()]
        raise UnreliableWeights(
            f"The largest log weight of {size:,} draws is {log_weights.max()}, at θ = "
            f"{format_theta(theta)}: log_target is -inf at every draw, or the "
            f"proposal's density is 0 at one of its own. {PROPOSAL_ADVICE}",
            theta=theta,
        )
    weights, log_Z = normalize_weights(log_weights)
    pareto_shape = estimate_pareto_shape(log_weights)
    diagnosis, unsampled = None, (thetas[:0], weights[:0])
    if check:
        _check_weights(thetas, weights, pareto_shape)
        if not h.discrete:
            points, log_masses = _sample_unreached_region(
                target, h, log_weights.max(), generator
            )
            with np.errstate(over="ignore"):
                masses = np.exp(log_masses - log_Z)
            unsampled = points[masses > 0], masses[masses > 0]
            _check_unsampled_mass(*unsampled)
        resampled = thetas[resample_systematically(weights, size)]
        diagnosis = diagnose_draws(target, resampled[None], generator, names=names)
        if diagnosis.refusal:  # log_evidence would be wrong too, so do not defer it
            raise diagnosis.refusal
    return ImportanceSample(
        thetas,
        weights,
        log_Z,
        pareto_shape,
        names=names,
        diagnosis=diagnosis,
        unsampled=unsampled,
    )


def _draw_in_batches(
    target: Target, h: Distribution, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    batch_size = BATCH_SIZE[bool(target.vectorized)]
    batches = []
    with np.errstate(all="ignore"), Progress() as progress:
        progress.begin("sampling", size)
        for start in range(0, size, batch_size):
            n = min(batch_size, size - start)
            batches.append(draw_weighted_sample(target, h.draw, h.log_density, n, rng))
            progress.advance(n)
    thetas, log_weights = map(np.concatenate, zip(*batches, strict=True))
    return thetas, log_weights


@np.errstate(all="ignore")
def _sample_unreached_region(
    target: Target, h: Distribution, max_log_weight: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return points whose weight exceeds every draw's, and the log of each one's mass.

    A sample from too narrow an h has no draw there, so its own weights look harmless.
    These points come from a defensive mixture: copies of h, dilated about its median.
    """
    centre = np.median(h.pilot, axis=0)
    points = np.concatenate(
        [
            centre + scale * (h.draw(DRAWS_PER_DILATION, rng) - centre)
            for scale in DILATIONS
        ]
    )
    log_components = [
        h.log_density(centre + (points - centre) / scale) - centre.size * np.log(scale)
        for scale in DILATIONS
    ]
    log_targets = target.probe(points)
    log_masses = log_targets - np.logaddexp.reduce(log_components)
    is_unreached = log_targets - h.log_density(points) > max_log_weight + LOG_TOLERANCE
    is_unreached &= np.isfinite(log_masses)
    return points[is_unreached], log_masses[is_unreached] - np.log(DRAWS_PER_DILATION)


def _check_unsampled_mass(thetas: Array, masses: Array) -> None:
    if masses.sum() > MAX_UNSAMPLED_MASS:
        theta = thetas[masses.argmax()]
        raise UnexploredRegion(
            f"Over {MAX_UNSAMPLED_MASS:.0%} of the posterior lies where the proposal's "
            f"density is too low to reach it, as at θ = {format_theta(theta)}. "
            + PROPOSAL_ADVICE,
            theta=theta,
        )


@np.errstate(divide="ignore")
def _check_weights(thetas: Array, weights: Array, pareto_shape: float) -> None:
    theta, ess = thetas[weights.argmax()], 1 / (weights @ weights)
    if has_heavy_tail(np.log(weights)):
        raise UnreliableWeights(
            f"The weights have Pareto shape {pareto_shape:.2f}, above "
            f"{MAX_PARETO_SHAPE}, so a few draws dominate every estimate. The largest "
            f"weight is at θ = {format_theta(theta)}. {PROPOSAL_ADVICE}",
            theta=theta,
            value=pareto_shape,
        )
    if ess < MIN_ESS:
        raise UnreliableWeights(
            f"The weights' ESS is {int(ess)}, below the minimum of {MIN_ESS}, so the "
            f"standard errors are unreliable. Increase size. {PROPOSAL_ADVICE}",
            theta=theta,
            value=ess,
        )
