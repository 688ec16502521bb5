"""Randomised quasi-Monte Carlo, for events and quantiles when k > 1.

An event's boundary is a curve or a surface, which a polynomial rule resolves poorly.
So each cell keeps the mass that the rule gave it, and distributes it over a Kronecker
lattice. Only the cells that the boundary crosses add error, which independent random
shifts of the lattice (Cranley-Patterson rotations) estimate.
"""

import numpy as np

from lecture_lib._core.estimate import Estimate
from lecture_lib._core.progress import Progress
from lecture_lib._core.types import Array
from lecture_lib.integration.cubature import MIN_DENSITY, Cells, Integrand

SHIFT_COUNT = 16
STANDARD_ERRORS = 5  # |t| on 15 degrees of freedom exceeds this 1 time in 6,000
# The positive roots of x ** (k + 1) = x + 1, whose powers give a low-discrepancy set.
GENERALIZED_GOLDEN_RATIO = {2: 1.324717957244746, 3: 1.2207440846057596}
ALLOCATION_EXPONENT = 0.6  # empirical: a cell gets points in proportion to mass ** 0.6
MAX_INTERPOLATION_ERROR = 1e-4  # empirical: of one cell, as a share of the total mass
# A cell's mass may be wrong by its error. Interpolation may also move as much between
# its points, which changes their weights by twice that in absolute value.
INTERPOLATION_ERROR_FACTOR = 3


class Lattice:
    """About ``size`` points ``u``, with ``weights`` that sum to 1."""

    def __init__(self, density: Integrand, cells: Cells, size: int) -> None:
        masses, k = cells.terms.sum(axis=1), cells.low.shape[1]
        shares = masses**ALLOCATION_EXPONENT
        counts = np.ceil(size / SHIFT_COUNT * shares / shares.sum()).astype(int)
        cell_index = np.repeat(np.arange(len(masses)), counts)
        generator = GENERALIZED_GOLDEN_RATIO[k] ** -np.arange(1, k + 1)
        # The axes of these arrays are the coordinate, the lattice point and the shift.
        shifts = np.random.default_rng(0).random((k, len(masses), SHIFT_COUNT))
        unit_points = shifts.repeat(counts, axis=1)
        unit_points += np.outer(generator, np.arange(len(cell_index)))[..., None]
        unit_points -= np.floor(unit_points)  # several times faster than % 1
        u = unit_points * (cells.high - cells.low).T[:, cell_index, None]
        u += cells.low.T[:, cell_index, None]
        errors = cells.errors.sum(axis=1) / masses.sum()
        # In a resolved cell, the rule's polynomial replaces calls to log_target.
        is_resolved = (cells.values > MIN_DENSITY).all(axis=1) & (
            errors < MAX_INTERPOLATION_ERROR
        )
        densities = np.empty(u.shape[1:])
        with Progress() as progress:
            progress.begin("evaluating the lattice", SHIFT_COUNT)
            is_evaluated = ~is_resolved[cell_index]
            for shift in range(SHIFT_COUNT):
                densities[is_evaluated, shift] = density(u[:, is_evaluated, shift].T)
                progress.advance(1)
        for index in np.flatnonzero(is_resolved).tolist():
            rows = slice(*cell_index.searchsorted([index, index + 1]))
            values = cells.interpolate(index, unit_points[:, rows].reshape(k, -1))
            floor = cells.values[index].min()
            densities[rows] = np.maximum(values, floor).reshape(-1, SHIFT_COUNT)

        is_positive = densities > MIN_DENSITY
        self.u = u.reshape(k, -1).compress(is_positive.ravel(), axis=1).T
        point_index, self._shift_index = np.nonzero(is_positive)
        self._cell_index, densities = cell_index[point_index], densities[is_positive]
        totals = np.bincount(self._cell_index, densities, len(masses))
        self._weights_in_cell = densities / totals[self._cell_index]
        shares = masses / masses[totals > 0].sum()
        self.weights = self._weights_in_cell * shares[self._cell_index]
        # A cell with no point passes its mass to the others, which is an error.
        errors[is_resolved] *= INTERPOLATION_ERROR_FACTOR
        errors += shares * shares[totals == 0].sum()
        self._weight_errors = self._weights_in_cell * errors[self._cell_index]

    def compute_average(self, values: Array) -> Estimate:
        """Return the weighted mean of one value per point, with an error bound."""
        mean = self.weights @ values
        deviations = values - mean
        cubature_error = self._weight_errors @ abs(deviations)
        cell_means = np.bincount(self._cell_index, self._weights_in_cell * deviations)
        deviations -= cell_means[self._cell_index]
        shift_totals = np.bincount(self._shift_index, self.weights * deviations)
        standard_error = shift_totals.std(ddof=1) * np.sqrt(SHIFT_COUNT)
        return Estimate(mean, STANDARD_ERRORS * standard_error + cubature_error)
