"""The first stage of warm-up: find the bounded coordinates, and then a mode."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lecture_lib._core.progress import Progress
from lecture_lib._core.types import Array
from lecture_lib._numerics.componentwise import run_componentwise_sweeps
from lecture_lib._numerics.laplace import MAX_ITERATIONS, fit_laplace_approximation
from lecture_lib._numerics.length_scales import estimate_length_scales
from lecture_lib._numerics.transforms import Support
from lecture_lib.adaptation.config import CONFIG
from lecture_lib.adaptation.unconstrained import UnconstrainedTarget
from lecture_lib.algorithms.metropolis import ChainState

INITIAL_RELATIVE_SCALE = 0.01  # empirical; each step of Newton's method corrects it
# Empirical. A start with equal effects leads Newton's method down a funnel's neck.
FIRST_ATTEMPT_ITERATIONS = 12


@dataclass(frozen=True)
class InitialFit:
    """Where the chains are after the first stage, and a normal approximation.

    Attributes
    ----------
    axes : ndarray
        A square root of the Laplace covariance at `mode`, or else the length scales.
    mode : ndarray or None
        None unless Newton's method converged.
    max_log_Lg : float
        The greatest log density that Newton's method reached without converging.
    visited : tuple of ndarray
        The chains' θ before they shared any information.
    """

    target: UnconstrainedTarget
    state: ChainState
    axes: Array
    mode: Array | None = None
    max_log_Lg: float = -np.inf
    visited: tuple[Array, ...] = ()

    @property
    def best_point(self) -> Array:
        """The mode, or else the state with the highest log density."""
        best_state = self.state.theta[self.state.log_Lg.argmax()]
        return np.asarray(best_state if self.mode is None else self.mode)


def find_initial_fit(
    target: UnconstrainedTarget,
    state: ChainState,
    rng: np.random.Generator,
    progress: Progress,
) -> InitialFit:
    """Run Newton's method, after componentwise steps if it needs them.

    It needs them if the starts differ, since each may lead to its own mode, and if a
    coordinate may be bounded, since only dispersed states can confirm the bound.
    """
    start = state.theta[:1]
    scales = INITIAL_RELATIVE_SCALE * np.maximum(abs(start[0]), 1)
    fit = InitialFit(target, state, np.diag(scales))
    needs_dispersal = (state.theta != start).any() or Support.find(target.probe, start)
    if (
        not needs_dispersal
        and (found := _find_mode(fit, FIRST_ATTEMPT_ITERATIONS)).mode is not None
    ):
        return found

    min_sweeps = math.ceil(CONFIG.min_dispersal_steps / start.size)
    fit = _ascend(fit, max(CONFIG.dispersal_sweeps, min_sweeps), 1, rng, progress)
    if support := Support.find(target.probe, fit.state.theta):
        target = replace(target, support=support)
        points = support.unconstrain(fit.state.theta)
        fit = replace(fit, target=target, state=ChainState(points, target(points)))
        fit = _ascend(fit, 1, 1, rng, progress)
    if (fit := _find_mode(fit)).mode is not None:
        return fit
    return _find_mode(
        _ascend(fit, CONFIG.ascent_sweeps, CONFIG.max_ascent_rounds, rng, progress)
    )


def _find_mode(fit: InitialFit, max_iterations: int = MAX_ITERATIONS) -> InitialFit:
    """Run Newton's method from the best state."""
    point, axes = fit_laplace_approximation(
        fit.target.probe, fit.best_point, fit.axes, max_iterations
    )
    if axes is not None:
        return replace(fit, mode=point, axes=axes)
    log_Lg = fit.target.probe(point[None])[0]
    return replace(fit, max_log_Lg=max(fit.max_log_Lg, log_Lg))


def _ascend(
    fit: InitialFit,
    sweep_count: int,
    max_rounds: int,
    rng: np.random.Generator,
    progress: Progress,
) -> InitialFit:
    """Take rounds of `sweep_count` componentwise sweeps, until log Lg stops rising."""
    target, (theta, log_Lg) = fit.target, fit.state
    chain_count, k = theta.shape
    gains = np.array([np.inf])
    for _ in range(max_rounds):
        if gains.max() > CONFIG.rescale_gain:
            points = theta[: CONFIG.length_scale_chain_count]
            scales = estimate_length_scales(target.probe, points)
            step_sizes = np.resize(scales, theta.shape)
        previous_log_Lg = log_Lg
        theta, log_Lg, step_sizes = run_componentwise_sweeps(
            target, theta, step_sizes, np.ones(sweep_count), rng
        )
        progress.advance(sweep_count * k)
        gains = log_Lg - previous_log_Lg
        mean_gain_error = math.sqrt(k / chain_count)  # if the chains are stationary
        is_stationary = gains.mean() < 1 + mean_gain_error and (
            gains.max() < CONFIG.stationary_gain.evaluate(k)
        )
        if is_stationary or abs(theta).max() > CONFIG.divergence_limit:
            break
    # A tuned step is about two conditional standard deviations.
    axes = np.diag(np.exp(np.log(step_sizes).mean(axis=0)) / 2)
    visited = (*fit.visited, target.constrain(theta))
    return replace(fit, state=ChainState(theta, log_Lg), axes=axes, visited=visited)
