"""The marginal density of one coordinate, by Laplace's method over the others."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from lecture_lib._core.types import Array, Function
from lecture_lib._numerics.laplace import fit_laplace_approximation


class ConditionalFit(NamedTuple):
    """The Laplace fit to the other coordinates, with one held at a level.

    `mode` is a whole point, and `axes` has no row or column for that coordinate.
    """

    mode: Array
    axes: Array
    log_volume: float
    log_marginal: float


def trace_conditional_fits(
    log_density: Function,
    start: Array,
    scales: Array,
    coordinate: int,
    levels: Iterable[float],
) -> Iterator[ConditionalFit]:
    """Yield a fit at each of `levels` of `coordinate`, until one does not converge.

    The first fit begins at `start`, with length `scales`, and each later one at the
    last (numerical continuation).
    """
    is_free = np.arange(len(start)) != coordinate

    def insert_level(level: float, rest: Array) -> Array:
        points = np.full((len(rest), len(start)), level, float)
        points[:, is_free] = rest
        return points

    def log_conditional(level: float, rest: Array) -> Array:
        return np.asarray(log_density(insert_level(level, rest)))

    rest, axes = start[is_free], np.diag(scales[is_free])
    for level in levels:
        conditional = partial(log_conditional, level)
        rest, fitted_axes = fit_laplace_approximation(conditional, rest, axes)
        if fitted_axes is None:
            return
        axes = fitted_axes
        mode, log_volume = insert_level(level, rest[None]), np.linalg.slogdet(axes)[1]
        log_marginal = log_density(mode)[0] + log_volume
        yield ConditionalFit(mode[0], axes, log_volume, log_marginal)
