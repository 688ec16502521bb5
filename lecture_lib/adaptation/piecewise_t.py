"""An h for a funnel: a Laplace approximation in each bin of one coordinate.

In a hierarchical model the effects crowd together as their scale shrinks. No single t
fits both ends of that funnel, and chains that miss its neck pass R-hat. This is the
nested Laplace approximation, used as a proposal. Its constants are empirical.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from lecture_lib._core.types import Array, Function
from lecture_lib._numerics.length_scales import estimate_length_scales
from lecture_lib._numerics.nested_laplace import ConditionalFit, trace_conditional_fits
from lecture_lib.adaptation.skew_t import compute_log_t, sample_t

MAX_DIMENSION = 100  # each bin evaluates a few times k² points
MAX_BINS_PER_SIDE = 150
MAX_LOG_MASS_DROP = 10.0  # below the heaviest bin's, at which the bins end
BIN_WIDTH = 0.7  # in conditional standard deviations
BIN_WIDTH_RATIO_BOUNDS = (0.25, 4.0)  # relative to the coordinate's length scale
CANDIDATE_COORDINATE_COUNT = 2
EXTRA_DF = 4  # each bin's t has this many more degrees of freedom than dimensions


@dataclass(frozen=True)
class PiecewiseTProposal:
    """Draw a bin by its mass, θ[coordinate] uniformly in it, and the rest from its t.

    `edges` bounds the bins. Every other array has one entry a bin.
    """

    coordinate: int
    edges: Array
    log_masses: Array
    log_volumes: Array
    modes: Array
    axes: Array
    inverse_axes: Array

    @classmethod
    def fit(
        cls, log_density: Function, theta: Array, scales: Array, coordinate: int
    ) -> Self | None:
        """Fit bins of width scales[coordinate] outwards from θ. None if one fails."""
        width = scales[coordinate]
        fits: dict[int, ConditionalFit] = {}
        for indices in (range(MAX_BINS_PER_SIDE), range(-1, -MAX_BINS_PER_SIDE, -1)):
            levels = theta[coordinate] + width * np.array(indices)
            trace = trace_conditional_fits(
                log_density, theta, scales, coordinate, levels
            )
            point = theta
            for index, level in zip(indices, levels, strict=True):
                point = np.where(np.arange(len(theta)) == coordinate, level, point)
                if not (fit := next(trace, None)):
                    if log_density(point[None])[0] > -np.inf:
                        return None
                    # The support ends within this bin or the last, so cover both.
                    fits[index] = fits[index - indices.step]
                    break
                fits[index], point = fit, fit.mode
                heaviest = max(other.log_marginal for other in fits.values())
                if fit.log_marginal < heaviest - MAX_LOG_MASS_DROP:
                    break
            else:
                return None
        ordered = [fits[index] for index in sorted(fits)]
        modes, axes, log_volumes, log_masses = map(np.array, zip(*ordered, strict=True))
        edges = theta[coordinate] + (min(fits) + np.arange(len(fits) + 1) - 0.5) * width
        log_masses -= np.logaddexp.reduce(log_masses)
        modes, inverse_axes = np.delete(modes, coordinate, axis=1), np.linalg.inv(axes)
        return cls(
            coordinate, edges, log_masses, log_volumes, modes, axes, inverse_axes
        )

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return `size` draws, and their log density up to a constant."""
        bins = rng.choice(len(self.modes), size, p=np.exp(self.log_masses))
        z = sample_t((self.modes.shape[1], size), self._df, False, rng).T
        rest = self.modes[bins] + np.vecmat(z, self.axes[bins])
        values = rng.uniform(self.edges[bins], self.edges[bins + 1])
        points = np.insert(rest, self.coordinate, values, axis=1)
        return points, self._log_density_in_bins(z, bins)

    def log_density(self, points: Array) -> Array:
        """Return the log density of each row, up to the same constant."""
        indices = self.edges.searchsorted(points[:, self.coordinate]) - 1
        bins = indices.clip(0, len(self.modes) - 1)
        rest = np.delete(points, self.coordinate, axis=1) - self.modes[bins]
        z = np.vecmat(rest, self.inverse_axes[bins])
        return np.where(indices == bins, self._log_density_in_bins(z, bins), -np.inf)

    @property
    def _df(self) -> int:
        return int(EXTRA_DF + self.modes.shape[1])

    def _log_density_in_bins(self, z: Array, bins: Array) -> Array:
        log_t = compute_log_t(z.T, self._df, False)
        return np.asarray(log_t + self.log_masses[bins] - self.log_volumes[bins])


def fit_piecewise_proposals(
    log_density: Function, theta: Array
) -> Iterator[PiecewiseTProposal]:
    """Bin each of the coordinates that most change the others' curvature near θ."""
    dimension = len(theta)
    if not 1 < dimension <= MAX_DIMENSION:
        return
    scales = estimate_length_scales(log_density, theta[None])[0] / 2
    offsets = np.diag(scales)
    # Second differences along each axis: row 0 at θ, and row j + 1 at θ + offsets[j].
    centres = np.vstack([theta, theta + offsets])
    forward, backward = (
        log_density(points.reshape(-1, dimension)).reshape(-1, dimension)
        for points in (centres[:, None] + offsets, centres[:, None] - offsets)
    )
    curvatures = abs(2 * log_density(centres)[:, None] - forward - backward)
    log_ratios = abs(np.log(curvatures[1:] / curvatures[0]))
    influences = np.nan_to_num(log_ratios, posinf=0).sum(axis=1)
    width_ratios = np.nan_to_num(BIN_WIDTH / np.sqrt(curvatures[0]), nan=1)
    scales *= width_ratios.clip(*BIN_WIDTH_RATIO_BOUNDS)
    for coordinate in np.argsort(-influences)[:CANDIDATE_COORDINATE_COUNT]:
        if h := PiecewiseTProposal.fit(log_density, theta, scales, int(coordinate)):
            yield h
