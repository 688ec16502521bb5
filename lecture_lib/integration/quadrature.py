"""Numerical integration of a posterior in up to three dimensions (lecture 2)."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import Refusal
from lecture_lib._core.estimate import RELATIVE_ROUNDING, Estimate
from lecture_lib._core.target import Target
from lecture_lib._core.types import Array, Function
from lecture_lib.posterior.base import Posterior, QuantileFunction, build_inverse_cdf
from lecture_lib.posterior.quantity import Component
lazy from lecture_lib.integration.bounds import Bounds
lazy from lecture_lib.integration.cubature import MIN_DENSITY, Cells
lazy from lecture_lib.integration.grid import MAX_STEP_LEVELS, Grid
lazy from lecture_lib.integration.qmc import Lattice
lazy from lecture_lib.integration.standardization import StandardizingTransform
lazy from lecture_lib.posterior.summary import Summary

# All empirical.
MAX_FINE_CELL_MASS = 1 / 256  # for k = 1, where a query may have a discontinuity
LATTICE_SIZE = {False: 2**16, True: 2**17}  # by whether log_target is vectorized
PILOT_SIZE = 2000  # nodes at which q is classified as a step function or not

RULE_OF_THREE = 3  # n points all miss an event of probability 3/n only 5% of the time


def quadrature(
    log_target: Function,
    bounds: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
) -> Quadrature:
    """Integrate L(θ)g(θ) by adaptive cubature, after locating the posterior.

    Parameters
    ----------
    log_target : callable
        log L(θ)g(θ) up to a constant, and ``-inf`` outside the support.
    bounds : (low, high), or a sequence of up to three such pairs
        One pair makes θ a number; a sequence makes it an array. An end may be
        infinite. A finite end cuts the support.
    names : list of str, optional
        A name for each coordinate, for summaries and messages.
    vectorized : bool
        Whether ``log_target`` takes a batch of θ, of shape (m,) or (m, k).

    Returns
    -------
    Quadrature
        A `Posterior` with ``log_evidence``, whose errors are bounds. It calls
        ``log_target`` again for some queries, and refuses if that has changed.

    Raises
    ------
    Refusal
        If the posterior is improper, or too intricate for a grid.

    Examples
    --------
    >>> import numpy as np
    >>> from lecture_lib import quadrature
    >>> def log_target(theta):
    ...     return np.log([2 + theta, 1 - theta, theta]) @ [125, 38, 34]
    >>> linkage = quadrature(log_target, (0, 1))
    >>> round(linkage.mean().value, 8), round(linkage.log_evidence.value, 6)
    (0.62280613, 65.330067)
    """
    target = Target(log_target, vectorized=vectorized)
    with np.errstate(all="ignore"):
        try:
            transform = StandardizingTransform(target, Bounds(bounds))
        except IndexError as error:
            if hasattr(error, "__notes__"):  # the fault is in the index, not in bounds
                raise
            raise Refusal(
                f"log_target raised {error!r}. bounds needs one (low, high) for each "
                f"coordinate of θ, and it is {bounds!r}."
            ) from error
        return Quadrature(Grid(transform), names)


class Quadrature(Posterior):
    """A posterior on an adaptive grid, as `quadrature` returns it.

    Attributes
    ----------
    log_evidence : Estimate
        log Z, where Z is the integral of L(θ)g(θ).
    """

    def __init__(self, grid: Grid, names: Sequence[str] | None) -> None:
        self._grid, self._to_theta = grid, grid.transform.to_theta
        super().__init__(
            self._to_theta(grid.cells.nodes[[grid.cells.terms.argmax()]]), names
        )
        self._has_sampled_points = grid.k > 1
        log_Z = grid.transform.max_log_density + np.log(grid.Z)
        error = -np.log1p(-grid.relative_error) + RELATIVE_ROUNDING * abs(log_Z)
        self.log_evidence = Estimate(log_Z, error)

    def __repr__(self) -> str:
        return f"Quadrature(k={self._grid.k}, log_evidence={self.log_evidence})"

    def summary(self) -> Summary:
        self._validate()  # raise, where failed chains would get a table of dashes
        return super().summary()

    def _validate(self) -> None:
        self._grid.check_target_unchanged()

    @np.errstate(all="ignore")
    def _estimate_mean(self, component: Component) -> Estimate:
        grid, cells = self._grid, self._grid.cells
        if component.degree:  # a polynomial has no discontinuity
            return grid.integrate(component, cells)
        if grid.k == 1:
            return grid.integrate(component, self._fine_cells)
        nodes = cells.nodes[cells.values.ravel() > MIN_DENSITY]
        stride = len(nodes) // PILOT_SIZE | 1
        pilot_values = component.evaluate(self._to_theta(nodes[::stride]))
        if len(np.unique(pilot_values)) > MAX_STEP_LEVELS:
            return grid.integrate(component, cells)
        return self._average_step_function(component.evaluate(self._points[0]))

    def _average_step_function(self, values: Array) -> Estimate:
        """Average on the lattice, allowing for a step that few points or none reach."""
        estimate, weights = self._compute_average(values), self._lattice.weights
        is_rare = values != values[weights.argmax()]
        max_weight = (weights * is_rare).max() or weights.max()
        tail_mass = self._grid.cells.tail_bounds.sum() / self._grid.Z
        missed_mass = RULE_OF_THREE * max_weight + tail_mass
        error = estimate.error + missed_mass * (np.ptp(values) or 1)
        return Estimate(estimate.value, error)

    def _build_quantile_function(self, component: Component) -> QuantileFunction:
        if self._grid.k == 1:
            return partial(self._bracket_quantile, component)
        thetas, weights = self._points
        values = component.evaluate(thetas)
        inverse_cdf = build_inverse_cdf(values, weights)

        def estimate_quantile(p: float) -> Estimate:
            value = inverse_cdf(p)
            cdf_error = self._average_step_function(1.0 * (values <= value)).error
            _check_level(p, cdf_error)
            low, high = inverse_cdf(p - cdf_error), inverse_cdf(p + cdf_error)
            return Estimate(value, max(value - low, high - value))

        return estimate_quantile

    @np.errstate(all="ignore")
    def _bracket_quantile(self, component: Component, p: float) -> Estimate:
        """For k = 1, bound a quantile, and split the cells that straddle the bounds.

        The lower bound puts each cell's mass at its least value of the component, and
        the upper bound at its greatest.
        """
        grid, cells, cdf_error = self._grid, self._fine_cells, self._grid.relative_error
        _check_level(p, cdf_error)
        values = grid.evaluate_at_nodes(component, cells.nodes, cells.values)
        max_size = cells.values.size + grid.max_evaluations
        while True:
            is_positive = cells.values > MIN_DENSITY
            minima = values.min(axis=1, where=is_positive, initial=np.inf)
            maxima = values.max(axis=1, where=is_positive, initial=-np.inf)
            masses = cells.terms.sum(axis=1) / cells.terms.sum()
            low = build_inverse_cdf(minima, masses)(p - cdf_error)
            high = build_inverse_cdf(maxima, masses)(p + cdf_error)
            selected = (minima <= high) & (maxima >= low) & (minima < maxima)
            selected &= (masses > cdf_error) & ~cells.is_indivisible
            if not selected.any() or cells.values.size > max_size:
                error = (high - low) / 2 + RELATIVE_ROUNDING * abs(high)
                return Estimate((low + high) / 2, error)
            cells = cells.split_at_nodes(grid.evaluate_density, selected)
            values = values[~selected]
            added = slice(len(values), None)
            new = Cells(cells.low[added], cells.high[added], cells.values[added])
            values = np.r_[
                values, grid.evaluate_at_nodes(component, new.nodes, new.values)
            ]

    @cached_property
    @np.errstate(all="ignore")
    def _fine_cells(self) -> Cells:
        cells, max_mass = self._grid.cells, MAX_FINE_CELL_MASS * self._grid.Z
        while (selected := cells.terms.sum(axis=1) > max_mass).any():
            cells = cells.bisect(self._grid.evaluate_density, selected, cells.errors)
        return cells

    @cached_property
    def _lattice(self) -> Lattice:
        size = LATTICE_SIZE[bool(self._grid.transform.target.vectorized)]
        return Lattice(self._grid.evaluate_density, self._grid.cells, size)

    @cached_property
    @np.errstate(all="ignore")
    def _points(self) -> tuple[Array, Array]:
        if self._grid.k > 1:
            return self._to_theta(self._lattice.u), self._lattice.weights
        cells = self._fine_cells
        is_positive = cells.values.ravel() > MIN_DENSITY
        weights = cells.terms.ravel()[is_positive]
        return self._to_theta(cells.nodes[is_positive]), weights / weights.sum()

    def _get_points(self) -> tuple[Array, Array]:
        return self._points

    def _compute_average(self, values: Array) -> Estimate:
        grid = self._grid
        if grid.k > 1:
            return self._lattice.compute_average(values)
        products = self._fine_cells.values.copy()
        products[products > MIN_DENSITY] *= values
        cells = Cells(self._fine_cells.low, self._fine_cells.high, products)
        value, error = cells.terms.sum() / grid.Z, grid.bound_error(cells) / grid.Z
        return Estimate(value, error + abs(value) * grid.relative_error)


def _check_level(p: float, cdf_error: float) -> None:
    if not cdf_error < p < 1 - cdf_error:
        raise Refusal(
            f"p={p:g} is within the CDF error bound ({cdf_error:.1e}) of 0 or 1. Use a "
            "p farther from the endpoint.",
            value=cdf_error,
        )
