"""A posterior's density on adaptive cells, and integrals against it, with bounds."""

from itertools import compress

import numpy as np

from lecture_lib._core.errors import (
    ImproperPosterior,
    Refusal,
    TargetChanged,
    UndefinedMoment,
    format_theta,
)
from lecture_lib._core.estimate import (
    RELATIVE_ROUNDING,
    RELATIVE_SUM_ROUNDING,
    Estimate,
)
from lecture_lib._core.types import Array
from lecture_lib.integration.cubature import (
    MIN_DENSITY,
    TAIL_LENGTH,
    Cells,
    build_product,
    refine,
)
from lecture_lib.integration.standardization import StandardizingTransform
from lecture_lib.posterior.quantity import Component

# All empirical.
TOLERANCE = {1: 1e-10, 2: 1e-6, 3: 1e-4}  # the relative error to aim for, by k
MAX_EVALUATIONS = {1: 20_000, 2: 50_000, 3: 100_000}  # per refinement, by k
VECTORIZED_EVALUATION_FACTOR = 4
QUERY_TOLERANCE_FACTOR = 3  # for k > 1, a query aims for this times the error in Z
MOMENT_TOLERANCE = 2e-5  # relative, if k > 1; it gives the five digits of a summary
MAX_STEP_LEVELS = 20  # a q with no more distinct values is taken for a step function
MAX_TRUNCATION_ERROR = 0.01  # relative; beyond it the integral is taken to diverge
MAX_DISCRETIZATION_ERROR = 0.03  # relative
CENTRAL_BREAKPOINTS = (-1.5, 0, 1.5)  # in u
MIN_DOMAIN_RADIUS = 2.5
DOMAIN_MARGIN = 0.5  # beyond that radius, or the outermost mode
MIN_MODE_OFFSET = 1e-3  # a mode nearer to 0 gets no breakpoint of its own
BREAKPOINT_DECIMALS = 9
CHECKPOINT_COUNT = 32  # nodes spaced by mass, and as many again spaced by index
CHECKPOINT_TOLERANCE = 1e-12  # relative and absolute, in log density

# Each node's term is the mass of an interval around it, so the mass between two
# adjacent nodes is at most the sum of their terms.
NODES_PER_GAP = 2

IMPROPER_ADVICE = (
    "The posterior is improper, or has mass that floating point cannot reach. Use a "
    "proper prior, or a parameter such as log θ."
)


class Grid:
    """The density in u, scaled to 1 at its mode, on cells that resolve it.

    Attributes
    ----------
    Z : float
        The integral of that density.
    relative_error : float
        A bound on the relative error in Z.
    """

    def __init__(self, transform: StandardizingTransform) -> None:
        self.transform, self.k = transform, transform.bounds.k
        self._mode_thetas = transform.to_theta(transform.modes)
        self.max_evaluations = MAX_EVALUATIONS[self.k]
        if transform.target.vectorized:
            self.max_evaluations *= VECTORIZED_EVALUATION_FACTOR
        breakpoints = [_choose_breakpoints(modes) for modes in transform.modes.T]
        cells = Cells.from_breakpoints(self.evaluate_density, breakpoints)
        self.cells = refine(
            self.evaluate_density, cells, TOLERANCE[self.k], self.max_evaluations
        )
        self._density_cache: dict[bytes, Array] = {}
        self.Z = self.cells.terms.sum()
        self._check_convergence(self.cells, ImproperPosterior, IMPROPER_ADVICE)
        self.relative_error = self.bound_error(self.cells) / self.Z
        self._checkpoints = _select_checkpoints(self.cells)
        self._checkpoint_values = self._evaluate_checkpoints()

    @np.errstate(all="ignore")
    def evaluate_density(self, u: Array) -> Array:
        log_densities = self.transform.evaluate_log_density(u)
        self.transform.target.validate_nan_points(self._mode_thetas)
        return np.asarray(np.exp(log_densities - self.transform.max_log_density))

    def check_target_unchanged(self) -> None:
        """Refuse unless log_target still gives its first values at the checkpoints."""
        tolerance = CHECKPOINT_TOLERANCE
        values = self._evaluate_checkpoints()
        is_same = np.isclose(values, self._checkpoint_values, tolerance, tolerance)
        if not is_same.all():
            theta = self.transform.to_theta(self._checkpoints[~is_same])[0]
            raise TargetChanged(
                "log_target has changed since the call to quadrature: it now gives "
                f"another value at θ = {format_theta(theta)}. A variable that it reads "
                "has been reassigned or modified. Call quadrature again, or bind the "
                "variable as a default argument, as in `lambda theta, n=n: ...`.",
                theta=theta,
            )

    def evaluate_at_nodes(self, q: Component, u: Array, densities: Array) -> Array:
        """Return q where the density is positive, and 0 where q may be undefined."""
        values, is_positive = np.zeros(densities.shape), densities > MIN_DENSITY
        values[is_positive] = q.evaluate(
            self.transform.to_theta(u.T.compress(is_positive.ravel(), axis=1).T)
        )
        return values

    def integrate(self, q: Component, cells: Cells) -> Estimate:
        """Return q's average on `cells`, plus a refined integral of the residual."""
        values = self.evaluate_at_nodes(q, cells.nodes, cells.values)
        level_count = len(np.unique(values[cells.values > MIN_DENSITY]))
        is_step_function = level_count <= MAX_STEP_LEVELS
        initial = np.average(values, weights=cells.terms)
        if level_count == 1:  # q may still differ between two adjacent nodes
            gap_mass = NODES_PER_GAP * cells.terms.max() / self.Z
            return Estimate(initial, gap_mass * max(1, abs(initial)))

        def evaluate_residual(u: Array) -> Array:
            densities = self._evaluate_density_cached(u)
            deviations = self.evaluate_at_nodes(q, u, densities) - initial
            return np.asarray(densities * deviations)

        cells = Cells(cells.low, cells.high, cells.values * (values - initial))
        tolerance = TOLERANCE[self.k]
        if self.k > 1:
            tolerance = MOMENT_TOLERANCE if q.degree else tolerance
            tolerance = max(tolerance, QUERY_TOLERANCE_FACTOR * self.relative_error)
        if is_step_function:  # bisection could lose a thin step that one node found
            has_step = np.ptp(values, axis=1) > 0
            cells = cells.split_at_nodes(evaluate_residual, has_step)
        cells = refine(evaluate_residual, cells, tolerance, self.max_evaluations)
        correction = cells.terms.sum() / self.Z
        error = self.bound_error(cells) / self.Z + abs(correction) * self.relative_error
        if is_step_function:
            error += self.transform.relative_resolution * np.ptp(values)
        else:
            advice = (
                f"The posterior mean of {q.name} does not exist, or is too slow to "
                "converge. Ask for the median or a quantile."
            )
            self._check_convergence(cells, UndefinedMoment, advice)
        return Estimate(initial + correction, error + RELATIVE_ROUNDING * abs(initial))

    def bound_error(self, cells: Cells) -> float:
        """Bound the discretisation, truncation and rounding errors of an integral."""
        truncation = (
            self._estimate_truncation_errors(cells).sum() + cells.tail_bounds.sum()
        )
        rounding = RELATIVE_SUM_ROUNDING * abs(cells.terms).sum()
        discretization = cells.errors.sum() + cells.ridge_errors.sum()
        return float(discretization + truncation + rounding)

    @np.errstate(all="ignore")
    def _evaluate_checkpoints(self) -> Array:
        return self.transform.evaluate_log_density(self._checkpoints, validate=False)

    def _evaluate_density_cached(self, u: Array) -> Array:
        """Evaluate at the nodes of whole cells. Queries often refine the same cells."""
        node_count = self.cells.values.shape[1]
        nodes = u.reshape(-1, node_count, self.k)
        keys = [corners.tobytes() for corners in nodes[:, [0, -1]]]
        is_new = [key not in self._density_cache for key in keys]
        densities = self.evaluate_density(nodes[is_new].reshape(-1, self.k))
        self._density_cache.update(
            zip(compress(keys, is_new), densities.reshape(-1, node_count), strict=True)
        )
        return np.concatenate([self._density_cache[key] for key in keys])

    def _estimate_truncation_errors(self, cells: Cells) -> Array:
        """Return the mass beyond each node that is at a floating-point limit."""
        is_at_limit = cells.is_indivisible.repeat(cells.values.shape[1])
        # Each coordinate of θ is monotone in each of u, so its extremes are at corners.
        corners = build_product([np.arange(2)] * self.k)[:, None]
        u = np.where(corners, cells.high, cells.low)
        if self._is_near_float_limit(u.reshape(-1, self.k)).any():
            is_at_limit |= self._is_near_float_limit(cells.nodes)
        return np.asarray(TAIL_LENGTH * abs(cells.terms.ravel()) * is_at_limit)

    def _is_near_float_limit(self, u: Array) -> Array:
        return self.transform.bounds.is_near_float_limit(self.transform.to_theta(u))

    def _check_convergence(
        self, cells: Cells, refusal_type: type[Refusal], advice: str
    ) -> None:
        """Raise `refusal_type` if the integral diverges, or Refusal if inexact."""
        terms, node_errors = abs(cells.terms), self._estimate_truncation_errors(cells)
        errors = (cells.errors + cells.ridge_errors).sum(axis=1)
        is_inexact = errors.sum() > MAX_DISCRETIZATION_ERROR * terms.sum()
        # Unresolved cells may exhaust the evaluations before the domain is extended.
        truncation = node_errors.sum() + (0 if is_inexact else cells.tail_bounds.sum())
        if not truncation <= MAX_TRUNCATION_ERROR * terms.sum() < np.inf:
            radii = abs(cells.nodes).max(axis=1) * (terms.ravel() >= terms.mean())
            index = (node_errors if node_errors.any() else radii).argmax()
            theta = self.transform.to_theta(cells.nodes[[index]])[0]
            raise refusal_type(
                f"The integral is still growing at θ = {format_theta(theta)}. {advice}",
                theta=theta,
            )
        if is_inexact:
            index = errors.argmax()
            theta = self.transform.to_theta((cells.low + cells.high)[[index]] / 2)[0]
            raise Refusal(
                f"The cubature did not converge in {terms.size:,} nodes; its error is "
                f"largest near θ = {format_theta(theta)}. The integrand may have many "
                "jumps, as with a change point, or a thin ridge or a spike, whose mass "
                "may be infinite. Give every coordinate a proper prior. For jumps or a "
                "ridge, use metropolis_hastings or gibbs, or give closer bounds.",
                theta=theta,
            )


def _choose_breakpoints(modes: Array) -> Array:
    """Return one axis's first breakpoints: around the main mode, and at the others."""
    others = modes[abs(modes) > MIN_MODE_OFFSET]
    low = others.min(initial=-MIN_DOMAIN_RADIUS) - DOMAIN_MARGIN
    high = others.max(initial=MIN_DOMAIN_RADIUS) + DOMAIN_MARGIN
    return np.unique(
        [*CENTRAL_BREAKPOINTS, low, high, *others.round(BREAKPOINT_DECIMALS)]
    )


def _select_checkpoints(cells: Cells) -> Array:
    """Return nodes from the posterior's bulk, then from all over the domain."""
    cumulative_mass = cells.terms.cumsum()
    levels = (np.arange(CHECKPOINT_COUNT) + 0.5) / CHECKPOINT_COUNT
    by_mass = cumulative_mass.searchsorted(levels * cumulative_mass[-1])
    by_index = (levels * len(cumulative_mass)).astype(int)
    return np.asarray(cells.nodes[np.r_[by_mass, by_index]])
