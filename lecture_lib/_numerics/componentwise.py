"""Adaptive Metropolis within Gibbs, which searches a density with no fit to it."""

import numpy as np

from lecture_lib._core.types import Array, Function

# A step size is multiplied by one of these after each step. They balance when 44% of
# candidates are accepted, the best rate for a normal target in one dimension.
GROWTH_IF_ACCEPTED, GROWTH_IF_REJECTED = 1.5, 0.73


def run_componentwise_sweeps(
    log_density: Function,
    points: Array,
    step_sizes: Array,
    temperatures: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Move each coordinate by a random walk, in one sweep for each of `temperatures`.

    `points` and `step_sizes` have a row for each chain. Returns the final points, the
    log density of each, and the adapted step sizes.
    """
    points, values = points.copy(), log_density(points)
    for temperature in temperatures:
        steps = step_sizes.T * rng.standard_normal(step_sizes.T.shape)
        thresholds = -temperature * rng.standard_exponential(steps.shape)
        is_accepted = np.empty(steps.shape, bool)
        for j in range(len(steps)):
            candidates = points.copy()
            candidates[:, j] += steps[j]
            gains = (candidate_values := log_density(candidates)) - values
            is_accepted[j] = (thresholds[j] < gains) & (candidate_values < np.inf)
            np.copyto(points[:, j], candidates[:, j], where=is_accepted[j])
            np.copyto(values, candidate_values, where=is_accepted[j])
        growth = np.where(is_accepted.T, GROWTH_IF_ACCEPTED, GROWTH_IF_REJECTED)
        step_sizes = step_sizes * growth
    return points, values, step_sizes
