"""A derivative-free multistart search for modes, which tolerates -inf."""

from collections.abc import Callable, Sequence

import numpy as np

from lecture_lib._core.estimate import RELATIVE_SUM_ROUNDING
from lecture_lib._core.types import Array

type LogDensity = Callable[[Array], Array]  # of an (m, k) array

# All of these are empirical.
MAX_STARTS, MAX_SEARCHES = 60, 8
MIN_BARRIER_DEPTH = 0.1  # between two distinct modes
RELATIVE_SEARCH_SCALE = 0.03  # of a start's distance from the centre
ELITE_SIZE_PER_DIMENSION = 4  # the elite has this times k + 1 points
POPULATION_PER_ELITE = 4
BASE_ITERATIONS, ITERATIONS_PER_DIMENSION = 200, 50
MIN_INERTIA, INERTIA_DIMENSION_OFFSET = 0.01, 6
SEARCH_TOLERANCE = 1e-9  # in log density
MIN_RELATIVE_STEP = 1e-13  # a smaller step is lost to rounding
MAX_SMOOTH_DROP = 1e-3
# Denser towards each end of a segment, where a narrow mode has its barrier.
SEGMENT_FRACTIONS = np.array(
    [0, 1e-4, 1e-3, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1]
)


def select_starts(points: Array, values: Array) -> Array:
    """Return the indices of the highest local maxima of `values`, highest first.

    A row of `points` is compared with its neighbours on each axis-parallel line.
    """
    is_maximum = np.isfinite(values)
    for j in range(points.shape[1]):
        others = np.delete(points, j, axis=1)
        order = np.lexsort([points[:, j], *others.T])
        is_collinear = (others[order[1:]] == others[order[:-1]]).all(axis=1)
        left, right = order[:-1][is_collinear], order[1:][is_collinear]
        is_maximum[np.where(values[left] < values[right], left, right)] = False
    (indices,) = np.nonzero(is_maximum)
    return indices[np.argsort(-values[indices], kind="stable")[:MAX_STARTS]]


def search_modes(
    f: LogDensity,
    starts: Array,
    centre: Array,
    min_scale: Array | float,
    known_modes: Sequence[Array] = (),
) -> Array:
    """Return `known_modes` and the local maximisers from `starts`, highest first.

    A start is skipped unless a density barrier separates it from every mode so far.
    A search's first step is `min_scale`, plus a share of its distance from `centre`.
    """

    def is_separated(points: Array, mode: Array) -> Array:
        return has_density_barrier(f, mode, points, MIN_BARRIER_DEPTH)

    modes = np.reshape(known_modes, (-1, len(centre)))
    for mode in modes:
        starts = starts[is_separated(starts, mode)]
    for _ in range(MAX_SEARCHES):
        if not len(starts):
            break
        start, starts = starts[0], starts[1:]
        scales = min_scale + RELATIVE_SEARCH_SCALE * abs(start - centre)
        mode = _maximize(f, start, scales)
        if is_separated(modes, mode).all():
            modes = np.vstack([modes, mode])
        starts = starts[is_separated(starts, mode)]
    return np.asarray(modes[np.argsort(-f(modes))])


def _maximize(f: LogDensity, point: Array, scales: Array) -> Array:
    """Return a local maximiser of f, from `point`.

    This is an elitist evolution strategy with covariance adaptation. It samples a
    normal population, first with standard deviations `scales`, moves to its best
    point, and refits the covariance to its elite. It stops when the elite is within
    SEARCH_TOLERANCE of the best. Unlike with scipy's Nelder-Mead, all the points of
    an iteration share one call of f.
    """
    rng, k = np.random.default_rng(0), len(point)
    elite_size = ELITE_SIZE_PER_DIMENSION * (k + 1)
    # The weight of the previous covariance. More coordinates need a steadier one.
    inertia = MIN_INERTIA + (k - 1) / (k + INERTIA_DIMENSION_OFFSET)
    maximum, factor = f(point[None])[0], np.diag(scales)
    for _ in range(BASE_ITERATIONS + ITERATIONS_PER_DIMENSION * k):
        z = rng.standard_normal((POPULATION_PER_ELITE * elite_size, k))
        population = point + z @ factor.T
        values = f(population)
        elite = np.argsort(-values)[:elite_size]
        if values[elite[0]] > maximum:
            point, maximum = population[elite[0]], values[elite[0]]
        tolerance = SEARCH_TOLERANCE + RELATIVE_SUM_ROUNDING * abs(maximum)
        if values[elite[-1]] >= maximum - tolerance:
            break
        steps = z[elite[np.isfinite(values[elite])]]
        covariance = (1 - inertia) * steps.T @ steps / elite_size + inertia * np.eye(k)
        factor = factor @ np.linalg.cholesky(covariance)
    return point


def has_density_barrier(
    log_density: LogDensity, origins: Array, ends: Array, depth: float
) -> Array:
    """Return whether `log_density` drops by `depth` within each segment.

    A drop is measured from the maxima on its two sides, not from the segment's ends,
    because an end may be far below the narrow mode that it is next to.
    """
    path = origins + SEGMENT_FRACTIONS[:, None, None] * (ends - origins)
    values = log_density(path.reshape(-1, path.shape[-1])).reshape(path.shape[:-1])
    max_before = np.maximum.accumulate(values)
    max_after = np.maximum.accumulate(values[::-1])[::-1]
    return np.asarray((values < np.minimum(max_before, max_after) - depth).any(axis=0))


def is_singularity(f: LogDensity, point: Array, step: Array | float) -> bool:
    """Tell whether f changes on both sides within a tiny `step` of a maximiser.

    A true maximum is flat on some side, even at the boundary of the support. A pole
    is not, and nor is rounding noise.
    """
    offsets = np.diag(np.maximum(step, MIN_RELATIVE_STEP * abs(point)))
    value, *neighbours = f(np.vstack([point, point + offsets, point - offsets]))
    drops = abs(value - np.reshape(neighbours, (2, -1))).min(axis=0)
    return bool((drops[np.isfinite(drops)] > MAX_SMOOTH_DROP).any())
