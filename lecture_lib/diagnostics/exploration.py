"""The check that the draws reach all of the posterior, whatever proposal made them.

It evaluates `log_target` at points of its own, and compares the mass that it finds
there with the draws'. A concave log density costs three batched calls.
"""

from collections.abc import Sequence

import numpy as np

from lecture_lib._core.errors import UnexploredRegion, format_theta
from lecture_lib._core.types import Array
from lecture_lib._numerics.componentwise import run_componentwise_sweeps
from lecture_lib._numerics.laplace import fit_laplace_approximation
from lecture_lib._numerics.length_scales import estimate_length_scales
from lecture_lib._numerics.optimize import has_density_barrier
from lecture_lib.diagnostics.probe import TargetProbe

# Every constant here is empirical. Distances are in standard deviations of the draws.
BLOCK_COUNT = 64
# In an exponential tail, the span of this many block maxima is under half a decay
# length with probability 0.39 ** 23.
OUTER_BLOCK_COUNT = 24
SHIFTED_DRAW_STRIDE = 4  # so the shifted draws span the slab
MAX_SHIFTED_DENSITY_RATIO = 0.6

RAY_DISTANCES = 2 * 1.5 ** np.arange(13)
CONVEXITY_TOLERANCE = 0.1  # allows for a power tail that is not centred on the mean
NULL_VALUES = np.array([0, 0.5, 1])  # where a prior is likely to put a spike
SPIKE_OFFSETS = np.array([-0.02, 0, 0.02])
MIN_SPIKE_LOG_RATIO = 1.0

MAX_ANNEALING_DIMENSION = 30  # beyond it the search would cost more than most runs
ANNEALING_CHAIN_COUNT = 32
TEMPERATURES = (64, 16, 4, 1, 1)
SWEEPS_PER_TEMPERATURE = 6
INITIAL_STEP_SIZE = 4

MAX_VISITED_POINTS = 16
NEIGHBOUR_RANK = 8  # so that a few outlying draws do not count as covering a mode
NEIGHBOUR_QUANTILE = 0.95
MIN_LOG_DENSITY_BARRIER = 3.0
MAX_CANDIDATE_MODES = 8
REFERENCE_DRAW_COUNT = 4
SPIKE_SCALE_RATIO = 16  # how much narrower than at the draws a spike's scale is
SPIKE_RADIUS = 8  # in the spike's length scales
MIN_ARRIVALS = 20  # at a mode, below which the draws' share of it is unreliable
MODE_ADVICE = (
    "If the modes are copies, as when a mixture's labels can swap, restrict the "
    "support to one. If not, give a proposal that jumps between them, integrate a "
    "spike out, or use a prior that rules out the implausible ones."
)


def diagnose_exploration(
    probe: TargetProbe,
    visited: Sequence[Array],
    names: Sequence[str],
    rng: np.random.Generator,
) -> UnexploredRegion | None:
    """Return a region that has mass and too few draws, if one is found.

    `visited` holds arrays of shape (n, k): points where chains stood before the draws.
    """
    if not probe.sd.all():  # a chain that never moved fails the convergence check
        return None
    convex_points, spikes = _scan_axes(probe)
    if len(convex_points) and probe.k <= MAX_ANNEALING_DIMENSION:
        convex_points = _search_modes_by_annealing(probe, convex_points, rng)
    separated = _select_separated_points(
        probe, np.vstack([*map(_thin_points, visited), convex_points])
    )
    for candidate in [*spikes[:MAX_CANDIDATE_MODES], *separated[:MAX_CANDIDATE_MODES]]:
        if refusal := _diagnose_missed_mode(probe, candidate):
            return refusal
    return _diagnose_truncation(probe, names)


def _diagnose_truncation(
    probe: TargetProbe, names: Sequence[str]
) -> UnexploredRegion | None:
    """Check that the density falls beyond each coordinate's extreme draws.

    The outermost slab of draws is shifted outwards by its own width. The mean ratio
    of densities estimates the next slab's mass as a share of this one's, and the
    next slab has no draw. The slab is bounded by block maxima, which are close to
    independent, so its width adapts to the effective sample size.
    """
    k, block_length = probe.k, probe.draw_count // BLOCK_COUNT
    if not block_length:
        return None
    blocks = probe.series[:, : BLOCK_COUNT * block_length].reshape(k, BLOCK_COUNT, -1)
    indices = np.vstack([blocks.argmin(axis=2), blocks.argmax(axis=2)])
    indices += block_length * np.arange(BLOCK_COUNT)
    # Each of the 2k rows is one side of one coordinate.
    sides, axes, signs = np.arange(2 * k), np.arange(2 * k) % k, np.repeat([-1, 1], k)
    extremes = signs[:, None] * probe.series[axes[:, None], indices]
    order = np.argsort(-extremes, axis=1)[:, :OUTER_BLOCK_COUNT]
    widths = np.ptp(extremes[sides[:, None], order], axis=1)
    if probe.is_discrete:
        # Draws on a coarser lattice, such as the even numbers, miss their neighbours.
        spacings = np.gcd.reduce((probe.series - probe.low[:, None]).astype(int), 1)
        widths = np.where(spacings[axes] > 1, -1, np.maximum(widths, 1))
    slab_draws = indices[sides[:, None], order[:, ::SHIFTED_DRAW_STRIDE]]
    points = np.stack([probe.series.T[slab_draws]] * 2)
    points[1, sides, :, axes] += (signs * widths)[:, None]
    original, shifted = probe.log_density(points)
    ratios = np.exp(np.minimum(shifted - original, 0)).mean(axis=1)
    for side in sides[(ratios > MAX_SHIFTED_DENSITY_RATIO) & (widths != 0)]:
        j = int(axes[side])
        theta = probe.convert_to_thetas(points[1, side])[0]
        return UnexploredRegion(
            f"The draws do not reach part of the support. They lie within "
            f"{probe.low[j]:.6g} ≤ {names[j]} ≤ {probe.high[j]:.6g}, and none is at or "
            f"near θ = {format_theta(theta)}, where log_target is as high as at the "
            "draws beside it. Use a proposal that can reach there, or increase size. "
            "If this θ is outside the support, return -inf from log_target.",
            theta=theta,
            coordinate=j,
            value=float(ratios[side]),
        )
    return None


def _scan_axes(probe: TargetProbe) -> tuple[Array, Array]:
    """Return the points on outward rays that hint at another mode, and any spikes.

    Along a ray from a single mode, the log density is concave in the log of the
    distance, even in a power tail. A spike is a sharp maximum at one of
    `NULL_VALUES`, with the other coordinates at a central draw.
    """
    k, axes = probe.k, np.diag(probe.sd)
    rays = probe.centre + np.vstack([axes, -axes])[:, None] * RAY_DISTANCES[:, None]
    radii = np.linalg.norm((probe.subsample - probe.centre) / probe.sd, axis=1)
    central_draw = probe.subsample[radii.argmin()]
    # Each coordinate in turn at each null value, and then all coordinates at 0.
    null_points = np.where(
        np.eye(k, dtype=bool), NULL_VALUES[:, None, None], central_draw
    )
    null_points = np.vstack([*null_points, np.zeros(k)])
    directions = np.vstack([*[axes] * len(NULL_VALUES), probe.sd])
    triples = null_points + SPIKE_OFFSETS[:, None, None] * directions

    values = probe.log_density(np.vstack([*rays, *triples]))
    along_rays = values[: rays.size // k].reshape(2 * k, -1)
    chords = (along_rays[:, :-2] + along_rays[:, 2:]) / 2
    is_convex = (along_rays[:, 1:-1] < chords - CONVEXITY_TOLERANCE) & (chords < np.inf)
    below, at_null, above = values[rays.size // k :].reshape(len(SPIKE_OFFSETS), -1)
    is_spike = at_null > np.maximum(below, above) + MIN_SPIKE_LOG_RATIO
    is_spike &= np.isfinite(at_null) & (np.maximum(below, above) > -np.inf)
    return rays[:, 2:][is_convex], null_points[is_spike]


def _search_modes_by_annealing(
    probe: TargetProbe, hints: Array, rng: np.random.Generator
) -> Array:
    """Run simulated annealing from `hints` and from draws. Return the final states."""
    count = ANNEALING_CHAIN_COUNT
    points = np.vstack([rng.choice(p, count // 2) for p in (hints, probe.subsample)])
    step_sizes = np.tile(INITIAL_STEP_SIZE * probe.sd, (count, 1))
    temperatures = np.repeat(TEMPERATURES, SWEEPS_PER_TEMPERATURE)
    return run_componentwise_sweeps(
        probe.log_density, points, step_sizes, temperatures, rng
    )[0]


def _thin_points(points: Array) -> Array:
    """Keep about `MAX_VISITED_POINTS` rows, and the extremes of each coordinate."""
    if len(points) <= MAX_VISITED_POINTS:
        return points
    is_kept = np.arange(len(points)) % (len(points) // MAX_VISITED_POINTS | 1) == 0
    is_kept[points.argmin(axis=0)] = is_kept[points.argmax(axis=0)] = True
    return np.asarray(points[is_kept])


def _find_neighbours(probe: TargetProbe, points: Array) -> tuple[Array, Array]:
    """Return each point's `NEIGHBOUR_RANK`-th nearest in the subsample, and how far."""
    a = (points - probe.centre) / probe.sd
    b = (probe.subsample - probe.centre) / probe.sd
    ranks = (np.vecdot(b, b) - 2 * a @ b.T).argpartition(NEIGHBOUR_RANK)
    neighbours = probe.subsample[ranks[:, NEIGHBOUR_RANK]]
    return neighbours, np.linalg.norm((points - neighbours) / probe.sd, axis=1)


def _select_separated_points(probe: TargetProbe, points: Array) -> Array:
    """Return the points across a density barrier from the draws, the highest first."""
    is_new = np.r_[True, (points[1:] != points[:-1]).any(axis=1)]
    if not len(points) or not len(points := points[is_new]):
        return points
    neighbours, distances = _find_neighbours(probe, points)
    is_separated = has_density_barrier(
        probe.log_density, points, neighbours, MIN_LOG_DENSITY_BARRIER
    )
    if not is_separated.any():
        return points[:0]
    # A point among many draws is covered, even if they are split.
    usual_distances = np.sort(_find_neighbours(probe, probe.subsample)[1])
    usual = usual_distances[int(NEIGHBOUR_QUANTILE * len(usual_distances))]
    points = points[is_separated & (distances > usual)]
    return np.asarray(points[np.argsort(-probe.log_density(points))])


def _diagnose_missed_mode(probe: TargetProbe, point: Array) -> UnexploredRegion | None:
    """Weigh the mode at or above `point`, and count the draws' arrivals at it."""
    log_density = probe.log_density
    if not probe.is_discrete:
        axes = np.diag(estimate_length_scales(log_density, point[None])[0])
        point, _ = fit_laplace_approximation(log_density, point, axes)

    # A mass is taken as the density times the product of the length scales.
    references = probe.subsample[:: len(probe.subsample) // REFERENCE_DRAW_COUNT]
    points = np.vstack([point, references])
    log_scales = np.log(estimate_length_scales(log_density, points))
    log_masses = log_density(points) + log_scales.sum(axis=1)
    log_mass_ratio = log_masses[0] - np.median(log_masses[1:])
    (neighbour,), (distance,) = _find_neighbours(probe, point[None])
    # It matters if leaving it out would move the mean by more than its error.
    if not log_mass_ratio + np.log(max(distance, 1)) > -np.log(probe.draw_count) / 2:
        return None

    offsets = probe.series.T - point
    scales = np.exp(log_scales)
    is_narrow = SPIKE_SCALE_RATIO * scales[0] < scales[1:].min(axis=0)
    if is_narrow.any():
        is_there = (abs(offsets) < SPIKE_RADIUS * scales[0])[:, is_narrow].all(axis=1)
    else:  # nearer to the mode than to its neighbour
        direction = (neighbour - point) / probe.sd**2
        is_there = offsets @ direction < (neighbour - point) @ direction / 2
    if np.count_nonzero(is_there[1:] > is_there[:-1]) >= MIN_ARRIVALS:
        return None
    theta = probe.convert_to_thetas(point)[0]
    return UnexploredRegion(
        f"There is another mode near θ = {format_theta(theta)}, which the draws reach "
        f"too seldom to weigh. {MODE_ADVICE}",
        theta=theta,
    )
