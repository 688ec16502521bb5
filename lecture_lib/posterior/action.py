"""Global minimisation of the posterior expected loss, for a loss with no theorem.

A grid search on a subsample finds the local minima, and Brent's method refines the best
of them. The error comes from inverting a test that a nearby action is no worse.
"""

from collections.abc import Callable
from functools import Placeholder, lru_cache, partial
from operator import itemgetter

import numpy as np
lazy from scipy import optimize

from lecture_lib._core.batching import DOMAIN_ERRORS, BatchedFunction
from lecture_lib._core.errors import Refusal
from lecture_lib._core.estimate import (
    RELATIVE_ROUNDING,
    RELATIVE_SUM_ROUNDING,
    Estimate,
)
from lecture_lib._core.types import Array, Function
from lecture_lib._numerics.optimize import select_starts

# n points are rounded to KNOTS_PER_ROOT_N √n knots, at arcsine-spaced levels. Adjacent
# knots are then π / KNOTS_PER_ROOT_N standard errors apart at every quantile.
KNOTS_PER_ROOT_N = 12

# All empirical.
SUBSAMPLE_SIZE = 200  # quantiles of γ that represent the posterior in the grid search
INNER_GRID_SIZE = 100  # evenly spaced actions, and as many again at quantiles of γ
ABSOLUTE_GRID = 2.0 ** np.arange(-30, 41)  # and its negative
OUTWARD_GRID = 2.0 ** np.arange(-4, 41)  # beyond the subsample, in units of its range
MAX_LOCAL_MINIMA = 4
UNIMODAL_BRACKET_RADIUS = 8  # in grid points; it covers the subsample's error
BRENT_TOLERANCES = (1e-3, 1e-8)  # relative to the bracket
MIN_ERROR_PER_TOLERANCE = 5  # or the search is repeated with the next tolerance
CACHED_ACTION_COUNT = 16
MAX_THRESHOLD_ITERATIONS = 40
MAX_EXPANSION, MAX_CONTRACTION = 4, 64  # of the step, in one of those iterations
THRESHOLD_TOLERANCE = 1.15  # a factor
# A loss is discontinuous if this share of a step makes over this share of its change.
JUMP_STEP_SHARE, JUMP_CHANGE_SHARE = 0.25, 0.5
DISCONTINUITY_ERROR_FACTOR = 2  # the minimiser then converges as n ** (-1 / 3)

SIGNIFICANT_ERRORS = 2  # an action is worse if its expected loss is this much higher
# For a smooth loss with curvature H, a step d raises the expected loss by H d² / 2,
# with error H d s, where s is the action's standard error. It is worse beyond this × s.
THRESHOLD_ERRORS = 2 * SIGNIFICANT_ERRORS


class ExpectedLoss:
    """The posterior expected loss as a function of a, from weighted values of γ.

    With `quantize`, and if γ is a number, each γ is rounded to the nearest knot, and
    the loss is evaluated only at knots. `compute_average` takes one value per γ.
    """

    def __init__(
        self,
        loss: Function,
        gammas: Array,
        weights: Array,
        compute_average: Callable[[Array], Estimate],
        *,
        vectorized: bool,
        quantize: bool,
    ) -> None:
        self._compute_average = compute_average
        self._loss = loss
        self._batched = BatchedFunction(loss, vectorized=vectorized, name="loss")
        order = np.argsort(gammas.reshape(len(gammas), -1)[:, 0])
        ordered, cdf = gammas[order], weights[order].cumsum()
        levels = (np.arange(SUBSAMPLE_SIZE) + 0.5) / SUBSAMPLE_SIZE
        self._subsample = ordered[cdf.searchsorted(levels)]
        iqr = np.ptp(np.quantile(self._subsample, [0.25, 0.75])) or 1
        self._initial_step = iqr / 2

        self._knots, self._knot_indices = gammas, np.arange(len(gammas))
        if quantize and gammas.ndim == 1:
            self._knots = _select_knots(ordered, cdf)
            midpoints = self._knots[:-1] + np.diff(self._knots) / 2
            self._knot_indices[order] = midpoints.searchsorted(ordered)
        self._weights = np.bincount(self._knot_indices, weights, len(self._knots))
        self._evaluate_at_knots = lru_cache(CACHED_ACTION_COUNT)(
            partial(self._evaluate_losses, gammas=self._knots)
        )

    def __call__(self, action: float) -> float:
        return float(self._weights @ self._evaluate_at_knots(action))

    @np.errstate(all="ignore")
    def minimize(self) -> Estimate:
        """Return the action with the least expected loss."""
        actions, start_indices = self._search_grid()
        radius = UNIMODAL_BRACKET_RADIUS if len(start_indices) == 1 else 1
        brackets = [self._find_bracket(actions, i, radius) for i in start_indices]
        for tolerance in BRENT_TOLERANCES:
            minima = sorted(self._refine_minimum(b, tolerance) for b in brackets)
            best, *others = [action for _, action in minima]
            error = self._estimate_error(best, others, actions[[0, -1]])
            if error > MIN_ERROR_PER_TOLERANCE * tolerance * np.ptp(brackets, 1).max():
                break
        return Estimate(best, error)

    @np.errstate(all="ignore")
    def compute_regret(self, best: float, gammas: Array) -> Array:
        """Return the extra loss at each γ of a nearby action. Its mean must exist."""
        nearby = (best + self._initial_step, best - self._initial_step)
        other = next((a for a in nearby if np.isfinite(self(a))), best)
        best_losses, other_losses = (
            self._evaluate_at_knots(action)
            if np.array_equal(gammas, self._knots)
            else self._evaluate_losses(action, gammas)
            for action in (best, other)
        )
        # Far out, rounding erases the difference, and this term bounds it.
        rounding = RELATIVE_ROUNDING * abs(best_losses)
        return np.asarray(other_losses - best_losses + rounding)

    def _evaluate_losses(self, action: float, gammas: Array) -> Array:
        """Return the loss at each γ, or inf for an action at which it is undefined."""
        self._batched.function = partial(self._loss, Placeholder, np.float64(action))
        try:
            values = self._batched(gammas)
        except Refusal:
            raise
        except DOMAIN_ERRORS:
            return np.full(len(gammas), np.inf)
        return np.where(np.isnan(values), np.inf, values)

    def _search_grid(self) -> tuple[Array, Array]:
        """Return actions across the real line, and the indices of the best minima."""
        subsample = self._subsample
        low, high = subsample.min(), subsample.max()
        offsets = (high - low or 1) * OUTWARD_GRID
        quantiles = np.sort(subsample, axis=None)[:: subsample.size // INNER_GRID_SIZE]
        inner = [quantiles, np.linspace(low, high, INNER_GRID_SIZE)]
        outer = [low - offsets, high + offsets, -ABSOLUTE_GRID, ABSOLUTE_GRID, [0]]
        actions = np.unique(np.concatenate(inner + outer))
        # Vectorisation is validated at the first call, so use a plausible action.
        self._evaluate_losses(np.median(subsample), subsample)
        means = np.array([self._evaluate_losses(a, subsample).mean() for a in actions])
        if not np.isfinite(means).any():
            self._batched(subsample)  # let the loss raise its own error, if it has one
            raise Refusal("The expected loss is not finite for any action a.")
        return actions, select_starts(actions[:, None], -means)[:MAX_LOCAL_MINIMA]

    def _find_bracket(self, actions: Array, index: int, radius: int) -> Array:
        """Return three actions near actions[index], of which the middle one is best."""
        while True:  # `index` is the subsample's minimum, which may be off
            indices = (index + radius * np.array([-1, 0, 1])).clip(0, len(actions) - 1)
            values = [self(action) for action in actions[indices]]
            if values[1] <= min(values):
                return np.asarray(actions[indices])
            index, radius = int(indices[np.argmin(values)]), 2 * radius

    def _refine_minimum(self, bracket: Array, tolerance: float) -> tuple[float, float]:
        """Return the least expected loss in `bracket`, and its action."""
        low, action, high = bracket
        value = self(action)
        result = optimize.minimize_scalar(
            lambda offset: self(action + offset),  # offsets keep precision far from 0
            bounds=(low - action, high - action),
            options={"xatol": tolerance * (high - low)},
        )
        return min((value, action), (result.fun, action + result.x), key=itemgetter(0))

    def _estimate_error(self, best: float, others: list[float], ends: Array) -> float:
        """Return a quarter of the distance to where the expected loss is clearly worse.

        For a smooth loss that is the sandwich formula. It needs no derivative, and it
        grows where the minimum is flat, or one of the `others` is nearly as low.
        """
        best_losses = self._evaluate_at_knots(best)
        rounding = RELATIVE_SUM_ROUNDING * (self._weights @ abs(best_losses))

        def compute_significance(step: float) -> float:
            """Return a ratio that is above 1 if best + step is clearly worse."""
            excess = self._evaluate_at_knots(best + step) - best_losses
            if not np.isfinite(excess).all():
                return np.inf
            mean = self._compute_average(excess[self._knot_indices])
            margin = SIGNIFICANT_ERRORS * mean.error + rounding
            return float(np.divide(mean.value, margin)) if mean.value else 0

        evaluate = partial(self._evaluate_losses, gammas=self._subsample)
        for end in ends:
            is_worse = (
                all(evaluate(end) > evaluate(best) + rounding)
                or compute_significance(end - best) > 1
            )
            if not (is_worse and np.isfinite(rounding)):
                raise Refusal(
                    f"The expected loss has no clear minimum: a = {end:.3g} does as "
                    "well as any other. Is the loss a gain, or free of a?"
                )
        right, right_threshold = _find_threshold(
            compute_significance, self._initial_step
        )
        left, left_threshold = _find_threshold(compute_significance, -right_threshold)
        error = (right_threshold - left_threshold) / 2 / THRESHOLD_ERRORS
        if self._has_jump(best, max(left, right, key=abs)):
            error *= DISCONTINUITY_ERROR_FACTOR
        ties = [abs(a - best) for a in others if compute_significance(a - best) <= 1]
        return float(max(error, max(ties, default=0) / SIGNIFICANT_ERRORS))

    def _has_jump(self, best: float, step: float) -> bool:
        """Tell whether the losses that change most over `step` are discontinuous."""
        best_losses = self._evaluate_at_knots(best)
        changes = abs(self._evaluate_at_knots(best + step) - best_losses)
        rows = changes.argsort()[-SUBSAMPLE_SIZE:]
        near = self._evaluate_losses(best + JUMP_STEP_SHARE * step, self._knots[rows])
        max_near_change = abs(near - best_losses[rows]).max()
        return bool(max_near_change > JUMP_CHANGE_SHARE * changes.max())


def _select_knots(ordered: Array, cdf: Array) -> Array:
    """Return the distinct values of `ordered` if few, or else arcsine quantiles."""
    count = int(KNOTS_PER_ROOT_N * np.sqrt(len(ordered)))
    distinct = ordered[np.r_[True, np.diff(ordered) > 0]]
    if len(distinct) <= count:
        return distinct
    levels = np.sin(np.linspace(0, np.pi / 2, count)) ** 2
    # Points of tiny weight may be far out, so unweighted quantiles are knots too.
    by_rank = np.ceil(levels * len(ordered)).astype(int) - 1
    indices = np.r_[cdf.searchsorted(levels), by_rank].clip(0, len(ordered) - 1)
    return np.unique(ordered[indices])


def _find_threshold(
    compute_ratio: Callable[[float], float], step: float
) -> tuple[float, float]:
    """Return the last step tried, and the nearby one at which `compute_ratio` is 1.

    Each iteration takes the ratio as proportional to the step, as for a smooth loss.
    If that leaves the bracket, it bisects the bracket on the log scale.
    """
    sign, size, near, far = np.sign(step), abs(step), 0.0, np.inf
    for _ in range(MAX_THRESHOLD_ITERATIONS):
        ratio = np.clip(compute_ratio(sign * size), 1 / MAX_EXPANSION, MAX_CONTRACTION)
        near, far = (near, size) if ratio > 1 else (size, far)
        is_converged = max(ratio, 1 / ratio) < THRESHOLD_TOLERANCE
        if is_converged or far < THRESHOLD_TOLERANCE * near:
            break
        size /= ratio
        if not THRESHOLD_TOLERANCE * near <= size <= far / THRESHOLD_TOLERANCE:
            size = np.sqrt(near * far)
    correction = np.clip(ratio, 1 / THRESHOLD_TOLERANCE, THRESHOLD_TOLERANCE)
    return sign * size, sign * size / correction
