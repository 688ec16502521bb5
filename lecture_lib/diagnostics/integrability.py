"""Probes of `log_target` for power tails and poles that may hold infinite mass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lecture_lib._core.errors import IMPROPER_ADVICE, ImproperPosterior, format_theta
from lecture_lib._core.target import NEGLIGIBLE_LOG_DENSITY_DROP
from lecture_lib._core.types import Array
from lecture_lib._numerics.length_scales import estimate_length_scales
from lecture_lib._numerics.nested_laplace import ConditionalFit, trace_conditional_fits
from lecture_lib._numerics.transforms import Support
from lecture_lib.diagnostics.probe import TargetProbe

# Every constant here is empirical.
# At this index, a thousandth of the mass lies beyond the range of floating point.
MIN_PROPER_INDEX = 0.01
TAIL_DISTANCE_RATIO = 4.0**4  # of the two points between which an index is measured

RAY_DISTANCES = 4.0 ** np.arange(2, 17, 2)  # in multiples of a ray's length
MAX_TAIL_INDEX = 10  # a ray is dropped once the density falls faster than this
OUTER_SHARE = 0.01  # of the draws
MAX_DIFFUSIVE_STEP = 0.25  # as a share of the distance from the median

EDGE_DECIMALS = 4
GAPS_FROM_ZERO = 1e-20, 1e-40, 1e-60
GAPS_IN_ULPS = 2.0 ** np.array([26, 18, 10])  # from any other edge
UNDERFLOW_LOG_MASS_DROP = 500  # past it, a flat stretch may be only rounding
INDEX_TOLERANCE = 0.005  # a true power gives the same index twice, and noise does not
MAX_UNREPRESENTABLE_MASS = 1e-3
MAX_POLE_LOG_MASS_DROP = 10  # from a draw to the first gap, in a pole that matters

MAX_RIDGE_DIMENSION = 30  # each stage evaluates a few times k² points
OUTLIER_IQR_THRESHOLD = 8  # from the median; a normal's draws stay within 4
DIFFUSIVE_OUTLIER_IQR_THRESHOLD = 3.5  # short steps may not get so far in a power tail
MAX_DYNAMIC_RANGE = 1e8  # max/min of a positive coordinate
RIDGE_STAGES = 4.0 ** np.arange(15)  # multiples of the farthest draw's distance
INWARD_STAGE_COUNT = 11  # past these, rounding error exceeds a funnel's width
STRAIGHT_STAGE_COUNT = 2
MAX_STRAIGHT_CHANGE = 0.02  # over those stages, in conditional standard deviations
MAX_RIDGE_EXPONENT = 3
RIDGE_INDEX_TOLERANCE = 0.01  # the error of Laplace's method in an inward index


@dataclass(frozen=True)
class Tail:
    """A direction in which the mass beyond distance r falls as r ** -index.

    `thetas` are two points along it, the second `TAIL_DISTANCE_RATIO` times as far.
    `is_diffusive` tells that the chains move through it only in short steps. They
    are then not geometrically ergodic, and make rare, long excursions.
    """

    index: float
    thetas: Array
    is_diffusive: bool = False


def find_power_tails(
    probe: TargetProbe, names: Sequence[str], *, has_failed: bool
) -> list[Tail]:
    """Return the target's power tails, or raise `ImproperPosterior`.

    `has_failed` tells whether the run is refused already, so that a costly search
    for the cause is worthwhile.
    """
    _check_poles(probe, names)
    tails = _find_ray_tails(probe)
    if 1 < probe.k <= MAX_RIDGE_DIMENSION:
        _check_ridge_to_zero(probe, names, 1 if has_failed else MAX_DYNAMIC_RANGE)
        tails += _find_ridge_tail(probe)
    for tail in tails:
        if tail.index < MIN_PROPER_INDEX:
            raise ImproperPosterior(
                f"log_target is still high at θ = {format_theta(tail.thetas[0])}. "
                + IMPROPER_ADVICE,
                theta=tail.thetas[0],
            )
    distances = [abs(tail.thetas[1] - probe.centre) / probe.sd for tail in tails]
    coordinates = [int(np.fmax(each, 0).argmax()) for each in distances]
    is_diffusive = {j: _is_diffusive(probe, j) for j in set(coordinates)}
    return [
        replace(tail, is_diffusive=is_diffusive[j])
        for tail, j in zip(tails, coordinates, strict=True)
    ]


def _is_diffusive(probe: TargetProbe, j: int) -> bool:
    """Tell whether the outermost draws of coordinate j move by short steps."""
    if probe.draw_count < 2:
        return False
    deviations = abs(probe.series[j, :-1] - probe.quartiles[1, j])
    rank = -1 - int(OUTER_SHARE * probe.draw_count)
    is_outer = deviations >= np.partition(deviations, rank)[rank]
    steps = abs(np.diff(probe.series[j]))[is_outer]
    return bool(steps.sum() < MAX_DIFFUSIVE_STEP * deviations[is_outer].sum())


def build_pole_error(name: str, j: int, edge: float) -> ImproperPosterior:
    """Return the refusal of infinite mass where coordinate j approaches `edge`."""
    return ImproperPosterior(
        f"The posterior is improper at the edge {name} = {edge:g}, or has mass closer "
        "to it than floating point can reach: the density there rises like "
        "1/distance, or almost as fast. Use a prior that can be integrated there. For "
        "the scale τ of some effects, a half-normal will do, and 1/τ will not. If the "
        f"posterior is proper, sample {name} on the log or logit scale.",
        coordinate=j,
        value=edge,
    )


def _check_poles(probe: TargetProbe, names: Sequence[str]) -> None:
    """Move each coordinate of a draw towards 0, and round numbers at its range's ends.

    The index of a pole is the power by which the conditional mass within a distance
    of the edge shrinks. If that mass is infinite, so is the posterior's.
    """
    low, high = probe.low, probe.high
    lower_edges = [0 * low, np.floor(low), low.round(EDGE_DECIMALS)]
    upper_edges = [0 * high, np.ceil(high), high.round(EDGE_DECIMALS)]
    edges = np.ravel([lower_edges, upper_edges]) + 0.0  # turns -0.0 into 0.0
    directions = np.repeat([1, -1], len(edges) // 2)
    axes = np.arange(len(edges)) % probe.k
    ulps = np.spacing(abs(edges))
    gaps = np.where(edges[:, None] == 0, GAPS_FROM_ZERO, ulps[:, None] * GAPS_IN_ULPS)
    draw, rows = probe.subsample[-1], np.arange(len(edges))
    points = np.tile(draw, (*gaps.shape, 1))
    points[rows, :, axes] = edges[:, None] + directions[:, None] * gaps

    log_masses = np.log(gaps)  # for each unit of log distance
    draw_gaps = np.maximum(abs(draw[axes] - edges), ulps)
    draw_log_masses = np.log(draw_gaps) + probe.log_density(draw[None])
    floor = draw_log_masses - UNDERFLOW_LOG_MASS_DROP
    for step in range(gaps.shape[1]):
        log_masses[rows, step] += probe.log_density(points[rows, step])
        latest = log_masses[rows, step]
        rows = rows[(floor[rows] < latest) & (latest < np.inf)]
    outer_index, index = (np.diff(log_masses[rows]) / np.diff(np.log(gaps[rows]))).T

    widths = np.maximum((high - low)[axes], draw_gaps)[rows]
    is_pole = log_masses[rows, 0] > draw_log_masses[rows] - MAX_POLE_LOG_MASS_DROP
    is_pole &= index < 1 - INDEX_TOLERANCE  # a bounded density has the index 1 or more
    is_unrepresentable = is_pole & (
        (ulps[rows] / widths) ** index > MAX_UNREPRESENTABLE_MASS
    )
    is_power = abs(outer_index - index) < INDEX_TOLERANCE
    for row in rows[is_power & ((index < MIN_PROPER_INDEX) | is_unrepresentable)]:
        raise build_pole_error(names[axes[row]], int(axes[row]), float(edges[row]))


def _find_ray_tails(probe: TargetProbe) -> list[Tail]:
    """Walk outwards along each axis, and through each coordinate's extreme draws."""
    k, series = probe.k, probe.series
    lower, median, upper = probe.quartiles
    extremes = series[:, np.r_[series.argmin(axis=1), series.argmax(axis=1)]].T
    rays = np.vstack(
        [np.diag(upper - lower), np.diag(lower - upper), extremes - median]
    )
    axes = np.arange(len(rays)) % k
    reference = probe.log_density(probe.subsample[:: len(probe.subsample) // 2]).max()
    rows = np.flatnonzero(rays[np.arange(len(rays)), axes])
    for distance in RAY_DISTANCES:
        max_drop = NEGLIGIBLE_LOG_DENSITY_DROP + (k + MAX_TAIL_INDEX) * np.log(distance)
        values = probe.log_density(median + distance * rays[rows])
        if not len(rows := rows[values > reference - max_drop]):
            return []
    pairs = median + rays[rows, None] * [[distance / TAIL_DISTANCE_RATIO], [distance]]
    points = pairs.reshape(-1, k)
    # The mass out there is the density, times the distance, times the cross-section.
    is_transverse = np.arange(k) != axes[rows].repeat(2)[:, None]
    log_scales = np.log(estimate_length_scales(probe.log_density, points))
    log_sections = log_scales.sum(axis=1, where=is_transverse)
    near, far = (probe.log_density(points) + log_sections).reshape(-1, 2).T
    indices = np.where(far < np.inf, (near - far) / np.log(TAIL_DISTANCE_RATIO) - 1, -1)
    return [
        Tail(float(index), probe.convert_to_thetas(pair))
        for index, pair in zip(indices, pairs, strict=True)
    ]


def _find_ridge_tail(probe: TargetProbe) -> list[Tail]:
    """Follow a curved ridge outwards from the farthest draw, if that is an outlier."""
    lower, median, upper = probe.quartiles
    deviations = np.maximum(probe.high - median, median - probe.low) / (upper - lower)
    j = int(np.nan_to_num(deviations).argmax())
    if not deviations[j] > DIFFUSIVE_OUTLIER_IQR_THRESHOLD:
        return []
    if not (deviations[j] > OUTLIER_IQR_THRESHOLD or _is_diffusive(probe, j)):
        return []
    start = probe.series[:, abs(probe.series[j] - median[j]).argmax()]
    levels = median[j] + (start[j] - median[j]) * RIDGE_STAGES
    if result := _estimate_marginal_exponent(probe, start, j, levels):
        exponent, thetas = result
        return [Tail(exponent - 1, thetas)]
    return []


def _check_ridge_to_zero(
    probe: TargetProbe, names: Sequence[str], min_dynamic_range: float
) -> None:
    """Follow a ridge towards 0 in the positive coordinate with the largest max/min."""
    dynamic_ranges = np.where(probe.low > 0, probe.high / probe.low, 0)
    j = int(dynamic_ranges.argmax())
    if dynamic_ranges[j] > min_dynamic_range:
        start = probe.series[:, probe.series[j].argmin()]
        levels = start[j] / RIDGE_STAGES[:INWARD_STAGE_COUNT]
        result = _estimate_marginal_exponent(probe, start, j, levels)
        if result and result[0] + 1 < MIN_PROPER_INDEX + RIDGE_INDEX_TOLERANCE:
            raise build_pole_error(names[j], j, 0)


def _estimate_marginal_exponent(
    probe: TargetProbe, start: Array, j: int, levels: Array
) -> tuple[float, Array] | None:
    """Move coordinate j through `levels`, with Laplace's method over the rest.

    Return the power of the stage by which the marginal density finally falls, and
    the two θ between which it does. Return None if the ridge is lost, falls too
    fast to matter, or is parallel to axis j, which the straight probes cover.
    """
    support = Support.find(probe.log_density, probe.subsample)

    def constrain_others(points: Array) -> tuple[Array, Array]:
        thetas, log_jacobian = support.constrain(np.where(is_held, 0, points))
        return np.where(is_held, points, thetas), log_jacobian

    def log_density(points: Array) -> Array:
        thetas, log_jacobian = constrain_others(points)
        return np.asarray(probe.log_density(thetas) + log_jacobian)

    is_held = np.arange(probe.k) == j
    start = np.where(is_held, start, support.unconstrain(start))
    scales = estimate_length_scales(log_density, start[None])[0]
    fits: list[ConditionalFit] = []
    trace = trace_conditional_fits(log_density, start, scales, j, levels)
    for fit, stage in zip(trace, RIDGE_STAGES, strict=False):
        fits.append(fit)
        max_drop = NEGLIGIBLE_LOG_DENSITY_DROP + MAX_RIDGE_EXPONENT * np.log(stage)
        if fit.log_marginal < fits[0].log_marginal - max_drop:
            return None
        if len(fits) == STRAIGHT_STAGE_COUNT and _is_parallel_to_axis(fits, j):
            return None
    if len(fits) < len(levels):
        return None
    near = fits[np.searchsorted(RIDGE_STAGES, stage / TAIL_DISTANCE_RATIO)]
    exponent = (near.log_marginal - fit.log_marginal) / np.log(TAIL_DISTANCE_RATIO)
    return exponent, constrain_others(np.array([near.mode, fit.mode]))[0]


def _is_parallel_to_axis(fits: list[ConditionalFit], j: int) -> bool:
    """Tell whether the other coordinates keep their mode and their widths."""
    first, last = fits[0], fits[-1]
    shift = np.linalg.solve(first.axes.T, np.delete(last.mode - first.mode, j))
    change = np.linalg.norm(shift) + abs(last.log_volume - first.log_volume)
    return bool(change < MAX_STRAIGHT_CHANGE)
