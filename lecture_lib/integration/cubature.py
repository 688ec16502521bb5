"""Globally adaptive cubature with a tensor-product Gauss-Lobatto rule.

The cells with the largest error estimates are bisected, and the domain is extended
while its faces carry mass. scipy.integrate.cubature does not replace this: it returned
0 ± 0 on 4 of 13 test densities, and understated its error for 4 of 40 indicators.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from lecture_lib._core.progress import Progress
from lecture_lib._core.types import Array

type Integrand = Callable[[Array], Array]

MIN_DENSITY = 1e-300  # a smaller density is near underflow, and counts as 0

# All empirical.
DEGREE = {1: 10, 2: 10, 3: 8}  # of the interpolating polynomial on each axis, by k
MIN_CELL_WIDTH = 1e-13  # relative; rounding would merge the nodes of a narrower cell
TAIL_TOLERANCE_SHARE = 0.25  # of the tolerance, for the tail beyond any one face
BISECTION_ERROR_RATIO = 10  # bisect cells within this factor of the largest error
MIN_EXTENSION = 0.5
SLOW_EXTENSION_RADIUS = 3  # beyond it, each extension is half the excess distance
MIN_RIDGE_RATIO = 2  # of a value on a face, to the greatest in the cell beyond it
MIN_RIDGE_SHARE = 1e-8  # of the integral, in a face's bound
MAX_RIDGE_PAIRS = 3 * 10**7  # of cells, compared in one refinement
RELAXED_TOLERANCE = 1e-3
HARD_LIMIT_FACTOR = 5

# The safety factors of the error bound.
# Times the two highest Legendre coefficients, this bounds the rule's error on a unit
# step at any position, as test_cubature.py verifies.
ERROR_FACTOR = 0.75
# Times the integral over a face, this bounds a tail that decays as exp(-u / 10) or
# faster. As θ grows like exp(u), that is a power tail of index 0.1.
TAIL_LENGTH = 10


class LobattoRule(NamedTuple):
    """A tensor-product rule on the unit cube, with n nodes in k dimensions.

    The nodes include the faces, so no discontinuity can lie between two cells.
    """

    nodes: Array  # (n, k)
    weights: Array  # (n,)
    error_weights: Array  # (n, k, 2): each axis's two highest Legendre coefficients
    face_weights: Array  # (n, k, 2): the integrals over each axis's two faces
    to_monomials: Array  # (n, n): from values to coefficients of powers on [-1, 1]


def build_product(axes: Iterable[Array]) -> Array:
    """Return the Cartesian product of `axes`, with one point in each row."""
    return np.column_stack([x.ravel() for x in np.meshgrid(*axes, indexing="ij")])


@cache
def build_lobatto_rule(k: int) -> LobattoRule:
    degree = DEGREE[k]
    x = np.r_[-1, legendre.Legendre.basis(degree).deriv().roots().real, 1]
    inverse = np.linalg.inv(legendre.legvander(x, degree))
    index = build_product([np.arange(degree + 1)] * k)
    factors = inverse[0][index]
    weights = factors.prod(axis=1)
    other_axes = (weights[:, None] / factors)[..., None]
    error_weights = other_axes * inverse[-2:].T[index]
    face_weights = other_axes * np.eye(degree + 1)[:, [0, -1]][index]
    to_monomials = reduce(np.kron, [np.linalg.inv(np.vander(x, increasing=True))] * k)
    nodes = (x[index] + 1) / 2
    return LobattoRule(nodes, weights, error_weights, face_weights, to_monomials)


@dataclass(frozen=True)
class Cells:
    """Boxes that partition the domain, with an integrand's values at their nodes."""

    low: Array  # (cell, axis)
    high: Array
    values: Array  # (cell, node)

    @classmethod
    def evaluate(cls, integrand: Integrand, low: Array, high: Array) -> Cells:
        """Evaluate `integrand` at the nodes of the boxes from `low` to `high`."""
        return cls(low, high, integrand(_build_nodes(low, high)).reshape(len(low), -1))

    @classmethod
    def from_breakpoints(cls, integrand: Integrand, breakpoints: list[Array]) -> Cells:
        """Evaluate `integrand` on the grid that has these breakpoints on each axis."""
        low = build_product(axis[:-1] for axis in breakpoints)
        high = build_product(axis[1:] for axis in breakpoints)
        return cls.evaluate(integrand, low, high)

    @property
    def nodes(self) -> Array:
        return _build_nodes(self.low, self.high)

    @cached_property
    def volumes(self) -> Array:
        return np.asarray((self.high - self.low).prod(axis=1))

    @cached_property
    def terms(self) -> Array:
        """Each node's contribution to the integral."""
        return np.asarray(self.values * self._rule.weights * self.volumes[:, None])

    @cached_property
    def errors(self) -> Array:
        """An error bound for each (cell, axis), valid across a discontinuity too."""
        coefficients = np.tensordot(self.values, self._rule.error_weights, axes=1)
        magnitudes = abs(coefficients).sum(axis=2)
        return np.asarray(ERROR_FACTOR * magnitudes * self.volumes[:, None])

    @cached_property
    def tail_bounds(self) -> Array:
        """A bound on the integral beyond each (axis, end) of the domain."""
        return np.asarray((self._face_bounds * self._is_on_boundary).sum(axis=0))

    @cached_property
    def ridge_errors(self) -> Array:
        """A bound for each (cell, axis) on a thin ridge that the cell's nodes miss.

        Such a ridge shows as a value on a neighbour's face that is far above the cell's
        own. Its bound goes to the axis in that face on which the cell is coarsest.
        """
        magnitudes, widths = abs(self.values), self.high - self.low
        errors = np.zeros(widths.shape)
        if widths.shape[1] == 1:  # a face is then a node of both cells
            return errors
        threshold = MIN_RIDGE_SHARE * abs(self.terms).sum()
        sources, normals, ends = np.nonzero(self._face_bounds > threshold)
        is_on_face = self._rule.face_weights[:, normals, ends].T > 0
        nodes = (magnitudes[sources] * is_on_face).argmax(axis=1)
        is_missed = magnitudes[sources, nodes, None] > (
            MIN_RIDGE_RATIO * magnitudes.max(axis=1)
        )
        fractions = self._rule.nodes[nodes]
        points = self.low[sources] * (1 - fractions) + self.high[sources] * fractions
        for x, low, high in zip(points.T, self.low.T, self.high.T, strict=True):
            is_missed &= (low <= x[:, None]) & (x[:, None] <= high)
        faces, cells = np.nonzero(is_missed)
        ratios = widths[cells] / widths[sources[faces]]
        ratios[np.arange(len(faces)), normals[faces]] = 0
        bounds = self._face_bounds[sources, normals, ends][faces]
        np.add.at(errors, (cells, ratios.argmax(axis=1)), bounds)
        return errors

    @cached_property
    def _face_bounds(self) -> Array:
        """A bound on the integral beyond each (cell, axis, end)."""
        face_means = np.tensordot(abs(self.values), self._rule.face_weights, axes=1)
        areas = self.volumes[:, None] / (self.high - self.low)
        return np.asarray(TAIL_LENGTH * face_means * areas[..., None])

    @property
    def is_indivisible(self) -> Array:
        """Whether each cell is too narrow to bisect."""
        min_widths = MIN_CELL_WIDTH * (1 + abs(self.high))
        return np.asarray((self.high - self.low < min_widths).any(axis=1))

    def bisect(self, integrand: Integrand, selected: Array, errors: Array) -> Cells:
        """Bisect each selected cell on the axis where `errors` is largest."""
        low, high = self.low[selected], self.high[selected]
        is_cut = np.eye(low.shape[1], dtype=bool)[errors[selected].argmax(axis=1)]
        midpoints = (low + high) / 2
        lows = np.r_[low, np.where(is_cut, midpoints, low)]
        highs = np.r_[np.where(is_cut, midpoints, high), high]
        return self._concatenate(~selected, Cells.evaluate(integrand, lows, highs))

    def split_at_nodes(self, integrand: Integrand, selected: Array) -> Cells:
        """If k = 1, split each selected cell so that its nodes become breakpoints."""
        if self.low.shape[1] > 1 or not selected.any():
            return self
        breakpoints = self.nodes.reshape(*self.values.shape, 1)[selected]
        breakpoints[:, -1] = self.high[selected]  # exactly, so that no gap opens
        low = breakpoints[:, :-1].reshape(-1, 1)
        high = breakpoints[:, 1:].reshape(-1, 1)
        return self._concatenate(~selected, Cells.evaluate(integrand, low, high))

    def extend_domain(self, integrand: Integrand, axis: int, end: int) -> Cells:
        """Add a layer of cells on one face, thicker the farther it is from 0."""
        is_on_face = self._is_on_boundary[:, axis, end]
        low, high = self.low[is_on_face], self.high[is_on_face]
        edge = (low, high)[end][0, axis]
        thickness = max(MIN_EXTENSION, (abs(edge) - SLOW_EXTENSION_RADIUS) / 2)
        low[:, axis], high[:, axis] = sorted(
            [edge, edge + np.copysign(thickness, edge)]
        )
        return self._concatenate(slice(None), Cells.evaluate(integrand, low, high))

    def interpolate(self, index: int, unit_points: Array) -> Array:
        """Evaluate one cell's polynomial at the columns of `unit_points`, in [0, 1]."""
        k, size = unit_points.shape
        powers, x = np.empty((DEGREE[k] + 1, k, size)), 2 * unit_points - 1
        powers[0] = 1
        for n in range(DEGREE[k]):
            np.multiply(powers[n], x, out=powers[n + 1])
        coefficients = self._rule.to_monomials @ self.values[index]
        result = coefficients.reshape(len(powers), -1).T @ powers[:, 0]
        for axis in range(1, k):
            result = result.reshape(len(powers), -1, size)
            result = np.einsum("im,ijm->jm", powers[:, axis], result)
        return np.asarray(result[0])

    @property
    def _rule(self) -> LobattoRule:
        return build_lobatto_rule(self.low.shape[1])

    @property
    def _is_on_boundary(self) -> Array:
        ends = [self.low == self.low.min(axis=0), self.high == self.high.max(axis=0)]
        return np.stack(ends, axis=2)

    def _concatenate(self, kept: Array | slice, new: Cells) -> Cells:
        return Cells(
            np.concatenate([self.low[kept], new.low]),
            np.concatenate([self.high[kept], new.high]),
            np.concatenate([self.values[kept], new.values]),
        )


def refine(
    integrand: Integrand, cells: Cells, tolerance: float, max_evaluations: int
) -> Cells:
    """Extend the domain and bisect cells until the error is `tolerance` times ∫|f|.

    After `max_evaluations` new nodes the tolerance becomes RELAXED_TOLERANCE, and after
    HARD_LIMIT_FACTOR times as many it stops. Thin ridges are followed once the
    rest has converged. The result carries its own error bound.
    """
    initial_size, pair_count = cells.values.size, 0
    with Progress() as progress:
        progress.begin("refining the grid")
        while True:
            added_count = cells.values.size - initial_size
            if added_count >= HARD_LIMIT_FACTOR * max_evaluations:
                return cells
            if added_count >= max_evaluations:
                tolerance = RELAXED_TOLERANCE
            progress.advance(1)
            max_error = tolerance * abs(cells.terms).sum()
            axis_errors = cells.errors * ~cells.is_indivisible[:, None]
            has_open_tail = cells.tail_bounds.max() > TAIL_TOLERANCE_SHARE * max_error
            if not has_open_tail and axis_errors.sum() <= max_error:
                pair_count += len(cells.low) ** 2
                if pair_count > MAX_RIDGE_PAIRS:
                    return cells
                axis_errors += cells.ridge_errors * ~cells.is_indivisible[:, None]
            errors = axis_errors.sum(axis=1)
            if has_open_tail:
                axis, end = divmod(int(cells.tail_bounds.argmax()), 2)
                cells = cells.extend_domain(integrand, axis, end)
            elif errors.sum() > max_error:
                threshold = max(
                    errors.max() / BISECTION_ERROR_RATIO, max_error / len(errors)
                )
                cells = cells.bisect(integrand, errors >= threshold, axis_errors)
            else:
                return cells


def _build_nodes(low: Array, high: Array) -> Array:
    """Return the nodes in column-major order, in which elementwise work is faster."""
    unit_nodes = build_lobatto_rule(low.shape[1]).nodes.T[:, None]
    nodes = low.T[..., None] + (high - low).T[..., None] * unit_nodes
    return np.asarray(nodes.reshape(len(nodes), -1).T)
