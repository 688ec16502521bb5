"""Checks that chains have mixed well enough for a Monte Carlo standard error."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import ROUNDING_ADVICE, ConvergenceFailure, Refusal
from lecture_lib._core.types import Array
from lecture_lib._numerics.chain_statistics import (
    compute_mean_ess,
    compute_rhat,
    rank_normalize,
    split_chains,
)

# Empirical: docs/calibration.md has the coverage and the refusal rate that they give.
MAX_RHAT = 1.1
MIN_BULK_ESS = 40
MIN_TAIL_ESS = 10
MAX_REQUIRED_ESS_SHARE = 0.25  # of the draws, so that a few independent draws pass
MAX_GAP_SHARE = 0.01  # of the draws, in the middle third between the two tails
MIN_CHAIN_LENGTH = 8
TAIL_PROBABILITY = 0.05  # the tail ESS's, as in Vehtari et al. (2021)
THINNED_DRAW_COUNT = 2000  # ranks resolve the limits above from this many draws
MIN_THINNED_LENGTH = 16
QUANTILE_SUBSAMPLE_SIZE = 500
# A coordinate above both needs no ranks: its R-hat is near √(1 + 1/10). Empirical.
AMPLE_ESS, AMPLE_ESS_PER_BATCH = 1500, 10
# The excess of correlation between chains over that within them. Empirical.
MAX_CROSS_CHAIN_CORRELATION = 0.05
CORRELATION_STANDARD_ERRORS = 5
MIXING_ADVICE = (
    "Plot .values to see why. If the chains move slowly, increase size, or change the "
    "proposal or the parametrisation. If they drift, the posterior may be improper. "
    "If they sit in separate modes that are copies, as when a mixture's labels can "
    "swap, restrict the support to one. If the modes really differ, give a proposal "
    "that jumps between them, or a prior that rules out the implausible ones."
)


def diagnose_convergence(
    values: Array, is_discrete: ArrayLike, names: Sequence[str]
) -> ConvergenceFailure | None:
    """Return the first reason to distrust `values`, of shape (chain, draw[, k]).

    The rank-normalised and folded R-hat, the bulk ESS and the tail ESS (Vehtari et
    al., 2021) cost a sort. So they use a thinned series, and only the coordinates
    that `_find_flagged_coordinates` returns from a screen of every draw.

    `is_discrete` is what the sampler knows of each coordinate, or of all. A
    discrete coordinate may rightly stay constant.
    """
    series = np.ascontiguousarray(np.moveaxis(np.atleast_3d(values), 2, 0), float)
    if series.shape[2] < MIN_CHAIN_LENGTH:
        return ConvergenceFailure(
            f"Chains of fewer than {MIN_CHAIN_LENGTH} draws cannot be checked. "
            "Increase size."
        )
    lows, highs = series.min(axis=2), series.max(axis=2)
    rhats = np.ones(len(series))
    bulk_ess, tail_ess = np.full((2, len(series)), np.inf)
    if len(flagged := _find_flagged_coordinates(series)):
        results = _compute_rank_diagnostics(series[flagged])
        rhats[flagged], bulk_ess[flagged], tail_ess[flagged] = results
    is_discrete = np.asarray(is_discrete, bool) | (values.dtype.kind == "i")
    ess_cap = MAX_REQUIRED_ESS_SHARE * series[0].size
    return (
        _diagnose_constant_chain(series, lows == highs, is_discrete, names)
        or _diagnose_rhat(rhats, names)
        or _diagnose_disjoint_chains(lows, highs, names)
        or _diagnose_ess("Bulk", bulk_ess, min(MIN_BULK_ESS, ess_cap), names)
        or _diagnose_ess("Tail", tail_ess, min(MIN_TAIL_ESS, ess_cap / 2), names)
    )


def _compute_cut_points(series: Array) -> Array:
    """Return the lower tail point, median and upper tail point of each coordinate."""
    rows = series.reshape(len(series), -1)
    ordered = np.sort(rows[:, :: rows.shape[1] // QUANTILE_SUBSAMPLE_SIZE | 1])
    levels = np.array([TAIL_PROBABILITY, 0.5, 1 - TAIL_PROBABILITY])
    return ordered[:, (levels * ordered.shape[1]).astype(int)].T[..., None, None]


@np.errstate(all="ignore")
def _find_flagged_coordinates(series: Array) -> Array:
    """Return the coordinates that a batch-means ESS does not show to mix well.

    Each half chain is a batch, and the means are its shares of draws below the
    three cut points, so that a difference of scale shows as one of location does.
    """
    halves = split_chains(series)
    batch_count, length = halves.shape[1:]
    is_below = halves <= _compute_cut_points(series)
    # einsum reduces a short axis several times faster than sum or mean does.
    shares = np.einsum("...i->...", is_below.view(np.uint8), dtype=np.uint32) / length
    overall = shares.mean(axis=-1)
    ess_per_batch = overall * (1 - overall) / shares.var(axis=-1, ddof=1)
    is_well_mixed = (ess_per_batch > AMPLE_ESS_PER_BATCH) & (
        batch_count * ess_per_batch > AMPLE_ESS
    )
    return np.flatnonzero(~is_well_mixed.all(axis=0))


def _compute_rank_diagnostics(series: Array) -> tuple[Array, Array, Array]:
    """Return R-hat, bulk ESS and tail ESS of a (k, chain, draw) array, thinned."""
    _, chain_count, length = series.shape
    thinned_length = max(THINNED_DRAW_COUNT // chain_count, MIN_THINNED_LENGTH)
    thinned = series[..., :: max(length // thinned_length, 1)]
    low, _, high = _compute_cut_points(thinned)
    scores = rank_normalize(thinned)
    # Ranks hide a gap between two modes, so its crossings count as the bulk does.
    midpoint = (low + high) / 2
    is_central = abs(thinned - midpoint) < (high - low) / 6  # the middle third
    has_gap = is_central.mean(axis=(1, 2), keepdims=True) < MAX_GAP_SHARE
    events = [has_gap & (thinned <= midpoint), thinned <= low, thinned >= high]
    bulk, gap, lower, upper = compute_mean_ess(np.stack([scores, *events]))
    return compute_rhat(thinned), np.fmin(bulk, gap), np.fmin(lower, upper)


def _diagnose_constant_chain(
    series: Array, is_constant: Array, is_discrete: Array, names: Sequence[str]
) -> ConvergenceFailure | None:
    if not is_constant.any():
        return None
    # Whole numbers count as discrete if any such coordinate is seen to move.
    is_integer = (series % 1 == 0).all(axis=(1, 2))
    is_discrete = is_integer & (is_discrete | ~is_constant[is_integer].all())
    is_stuck = is_constant & ~is_discrete[:, None]
    if not is_stuck.any():
        return None
    j, chain = np.argwhere(is_stuck)[0].tolist()
    return ConvergenceFailure(
        f"Chain {chain} never moved from {names[j]} = {series[j, chain, 0]:.6g}. "
        f"Its steps may be far too large, or its start may be poor. " + ROUNDING_ADVICE,
        coordinate=j,
    )


def _diagnose_rhat(rhats: Array, names: Sequence[str]) -> ConvergenceFailure | None:
    if not (rhats > MAX_RHAT).any():
        return None
    j = int(np.nanargmax(rhats))
    rounded_up = np.ceil(100 * rhats[j]) / 100  # so never to the limit itself
    return ConvergenceFailure(
        f"The chains disagree about {names[j]}: R-hat is {rounded_up:g}, above "
        f"{MAX_RHAT}. {MIXING_ADVICE}",
        coordinate=j,
        value=float(rhats[j]),
    )


def _diagnose_disjoint_chains(
    lows: Array, highs: Array, names: Sequence[str]
) -> ConvergenceFailure | None:
    """Find a gap that no chain crosses. R-hat can miss one such chain among many."""
    is_gap = np.sort(highs)[:, :-1] < np.sort(lows)[:, 1:]
    if not is_gap.any():
        return None
    j, rank = np.argwhere(is_gap)[0].tolist()
    below, above = highs[j].argsort()[rank], lows[j].argsort()[rank + 1]
    return ConvergenceFailure(
        f"The chains disagree: chain {below} stays at or below {names[j]} = "
        f"{highs[j, below]:.6g}, and chain {above} at or above {lows[j, above]:.6g}. "
        + MIXING_ADVICE,
        coordinate=j,
    )


def _diagnose_ess(
    kind: str, ess: Array, minimum: float, names: Sequence[str]
) -> ConvergenceFailure | None:
    if not (ess < minimum).any():
        return None
    j = int(np.nanargmin(ess))
    return ConvergenceFailure(
        f"{kind} ESS of {names[j]} is {int(ess[j])}, below the minimum of "
        f"{minimum:.0f}, so the Monte Carlo standard error is unreliable. "
        + MIXING_ADVICE,
        coordinate=j,
        value=float(ess[j]),
    )


@np.errstate(all="ignore")
def check_axis_order(values: Array) -> None:
    """Refuse a (draw, chain[, k]) array that was given as (chain, draw[, k]).

    Independent chains are uncorrelated with their neighbours, so the lag-1
    correlation along the first axis must not exceed that along the second.
    """
    if min(values.shape[:2]) < 2:
        return
    # Signs about the mean, so that a heavy tail does not dominate the correlation.
    signs = np.atleast_3d(values > values.mean(axis=(0, 1))).astype(float)
    signs -= signs.mean(axis=(0, 1))
    variances = (signs**2).mean(axis=(0, 1))
    across = (signs[1:] * signs[:-1]).mean(axis=(0, 1)) / variances
    along = (signs[:, 1:] * signs[:, :-1]).mean(axis=(0, 1)) / variances
    # A rare sign gives only as many informative pairs as it has occurrences.
    noise = CORRELATION_STANDARD_ERRORS / np.sqrt(4 * variances * signs[1:, :, 0].size)
    is_transposed = across - abs(along) > MAX_CROSS_CHAIN_CORRELATION + noise
    if not is_transposed.any():
        return
    j = int(is_transposed.argmax())
    raise Refusal(
        f"In this array of shape {values.shape}, the dependence runs along the first "
        f"axis (lag-1 correlation {across[j]:.2f}, against {along[j]:.2f} along the "
        "second). Draws takes (chain, draw) or (chain, draw, k). If the draws come "
        "first, as in emcee, use values.swapaxes(0, 1).",
        coordinate=j,
        value=float(across[j]),
    )
