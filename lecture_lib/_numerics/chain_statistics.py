"""R-hat and effective sample size, as Vehtari et al. (2021) define them.

A `series` has shape (..., chain, draw). `compute_ess` is arviz-stats' figure, for
display. Every estimate calls the other functions, so they do not import scipy.
"""

from functools import lru_cache
lazy from statistics import NormalDist

import numpy as np
lazy from arviz_stats.base import array_stats

from lecture_lib._core.types import Array

MIN_CHAIN_LENGTH = 4  # two draws in each half
MANY_CHAINS = 200  # whose means give a standard error to within 5%
MAX_WARMUP_RHAT = 1.09  # empirical
BLOM_OFFSET = 3 / 8  # in the normal score of a rank


@np.errstate(all="ignore")
def compute_rhat(series: Array) -> Array:
    """Return the larger of the rank-normalised and the folded split R-hat."""
    if series.shape[-1] < MIN_CHAIN_LENGTH:
        return np.full(series.shape[:-2], np.nan)
    series = split_chains(series).reshape(*series.shape[:-1], -1)
    folded = abs(series - np.median(series, axis=(-2, -1), keepdims=True))
    # arviz-stats would rank with a stable sort, which is several times slower.
    scores = rank_normalize(np.stack([series, folded]))
    return np.asarray(np.fmax(*compute_split_rhat(scores)))


@np.errstate(all="ignore")
def compute_ess(series: Array) -> float:
    """Return the bulk effective sample size of a (chain, draw) array."""
    if series.shape[1] < MIN_CHAIN_LENGTH:
        return np.nan
    scores = rank_normalize(split_chains(series)).reshape(len(series), -1)
    return float(array_stats.ess(scores, method="mean"))


def split_chains(series: Array) -> Array:
    """Return each half of each chain as a chain, less an odd middle draw."""
    half = series.shape[-1] // 2
    if series.shape[-1] % 2:
        series = np.delete(series, half, axis=-1)
    return series.reshape(*series.shape[:-2], 2 * series.shape[-2], half)


def _decompose_variance(series: Array) -> tuple[Array, Array, Array]:
    """Return the centred half chains, their variance W, and the pooled variance."""
    halves = split_chains(series)
    chain_count, length = halves.shape[-2:]
    means = halves.mean(axis=-1, keepdims=True)
    centred = halves - means
    squares = np.einsum("...ij,...ij->...", centred, centred)
    within = squares / (chain_count * (length - 1))
    pooled = within * (length - 1) / length + means[..., 0].var(axis=-1, ddof=1)
    return centred, within, pooled


@np.errstate(all="ignore")
def compute_split_rhat(series: Array) -> Array:
    """Return the split R-hat of the values themselves, or NaN for a constant."""
    _, within, pooled = _decompose_variance(series)
    return np.asarray(np.sqrt(pooled / within))


def compute_mean_ess(series: Array) -> Array:
    """Return the ESS of the mean, or NaN for a constant."""
    return compute_centred_ess(series - series.mean(axis=(-2, -1), keepdims=True))


@np.errstate(all="ignore")
def compute_centred_ess(series: Array) -> Array:
    """Return the ESS of the mean of `series`, from which that mean is subtracted.

    The autocorrelations are summed by Geyer's initial monotone sequence. With
    `MANY_CHAINS` or more, the variance of the chain means is used instead.
    """
    *batch_shape, chain_count, length = series.shape
    if length < MIN_CHAIN_LENGTH:
        return np.full(batch_shape, np.nan)
    if chain_count >= MANY_CHAINS:
        rows, sums = series.reshape(*batch_shape, -1), np.einsum("...i->...", series)
        relative_ess = (chain_count - 1) / chain_count * np.vecdot(rows, rows)
        relative_ess /= np.vecdot(sums, sums)
        draw_count = chain_count * length
        return np.asarray(draw_count * np.minimum(relative_ess, np.log10(draw_count)))
    centred, within, pooled = _decompose_variance(series)
    chain_count, length = centred.shape[-2:]
    draw_count = chain_count * length
    # The least fast size that pads the series to twice its length.
    fft_size = min(f << ((2 * length - 1) // f).bit_length() for f in (1, 3, 5))
    spectra = np.fft.rfft(centred, fft_size).view(float)
    squares = np.einsum("...ij,...ij->...j", spectra, spectra)
    power = squares[..., ::2] + squares[..., 1::2]
    autocovariances = np.fft.irfft(power, fft_size)[..., :length] / draw_count
    correlations = 1 - (within[..., None] - autocovariances) / pooled[..., None]
    correlations[..., 0] = 1
    pair_sums = correlations[..., :-1:2] + correlations[..., 1::2]
    monotone = np.minimum.accumulate(pair_sums, axis=-1).clip(min=0)
    # The even lag of the first negative pair counts too, if it is positive.
    end = 2 * (monotone > 0).sum(axis=-1, keepdims=True)
    remainder = np.take_along_axis(correlations, end.clip(max=length - 1), -1)[..., 0]
    autocorrelation_time = 2 * monotone.sum(axis=-1) - 1 + remainder.clip(min=0)
    minimum_time = 1 / np.log10(draw_count)
    return np.asarray(draw_count / np.maximum(autocorrelation_time, minimum_time))


def has_converged(series: Array) -> bool:
    """The test that ends every warm-up: no split R-hat exceeds `MAX_WARMUP_RHAT`."""
    return not (compute_split_rhat(series) > MAX_WARMUP_RHAT).any()


def rank_normalize(series: Array) -> Array:
    """Replace each draw by the normal score of its rank. Ties share their mean rank."""
    rows = series.reshape(-1, series.shape[-2] * series.shape[-1])
    table, scores = _tabulate_normal_scores(rows.shape[1]), np.empty(rows.shape)
    for j, row in enumerate(rows):
        _, indices, tie_sizes = np.unique(row, return_inverse=True, return_counts=True)
        scores[j] = table[2 * tie_sizes.cumsum() - tie_sizes - 1][indices]
    return scores.reshape(series.shape)


@lru_cache(maxsize=8)
def _tabulate_normal_scores(draw_count: int) -> Array:
    """Return the normal scores of the ranks 1, 1.5, 2, ..., `draw_count`."""
    ranks = np.arange(2, 2 * draw_count + 1) / 2
    levels = (ranks - BLOM_OFFSET) / (draw_count + 1 - 2 * BLOM_OFFSET)
    return np.fromiter(map(NormalDist().inv_cdf, levels.tolist()), float)
