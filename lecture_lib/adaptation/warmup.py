"""The warm-up that fits the default proposal, and then freezes it.

1. Newton's method gives a Laplace approximation (`initialization`).
2. Adaptive importance sampling refits a skewed t, with no chain. If its weights are
   even enough, the chains start from a resample of its last round.
3. Otherwise the chains run in growing windows, with a new fit after each.
4. If they mix slowly, or in a funnel, a piecewise t is tried, and judged as in 2.
"""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from lecture_lib._core.errors import (
    IMPROPER_ADVICE,
    ConvergenceFailure,
    ImproperPosterior,
    Refusal,
    format_theta,
)
from lecture_lib._core.progress import Progress
from lecture_lib._core.types import Array, Function
from lecture_lib._numerics.chain_statistics import compute_mean_ess, has_converged
from lecture_lib._numerics.pareto import has_heavy_tail
from lecture_lib.adaptation.config import CONFIG
from lecture_lib.adaptation.cyclic_proposal import (
    CYCLE_STEPS,
    GOOD_FIT_WALK_STEPS,
    CyclicProposal,
)
from lecture_lib.adaptation.importance_weights import WeightedSample
from lecture_lib.adaptation.initialization import InitialFit, find_initial_fit
from lecture_lib.adaptation.piecewise_t import fit_piecewise_proposals
from lecture_lib.adaptation.skew_t import SkewT
from lecture_lib.adaptation.unconstrained import UnconstrainedTarget
from lecture_lib.algorithms.metropolis import ChainState

FUNNEL_ADVICE = (
    "The posterior has a narrow neck that the chains cannot explore, as when the scale "
    "τ of some effects can be near 0. Write each effect as μ + τz, with z ~ N(0, 1), "
    "and sample the z. Or give τ a prior that falls to 0 at 0."
)


@dataclass(frozen=True)
class AdaptationState:
    """A proposal, the chains that it will move, and how fast they are expected to mix.

    `step_count` is the steps that windows have taken, and `is_final` tells that
    warm-up can end.
    """

    proposal: CyclicProposal
    chains: ChainState
    autocorrelation_time: float = 1.0
    step_count: int = 0
    is_final: bool = False


@dataclass(frozen=True)
class WarmupResult:
    """The frozen kernel and its starting state.

    Attributes
    ----------
    burn_in_steps : int
        The steps to discard before the first draw.
    thinning : int
        The steps to take for each draw.
    has_poor_fit : bool
        Whether even a long run would need thinning.
    visited : tuple of ndarray
        The chains' θ before they shared any information.
    refusal : Refusal or None
        A reason not to trust the draws.
    """

    target: UnconstrainedTarget
    proposal: CyclicProposal
    chains: ChainState
    burn_in_steps: int
    thinning: int
    has_poor_fit: bool
    visited: tuple[Array, ...]
    refusal: Refusal | None


def run_warmup(
    target: UnconstrainedTarget,
    chains: ChainState,
    size: int,
    step_count: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> WarmupResult:
    """Fit the proposal for a run of `size` draws a chain.

    If `step_count` is given, the windows and the burn-in take that many steps in all.
    """
    fit = find_initial_fit(target, chains, rng, progress)
    chain_count, k = chains.theta.shape
    adaptation = _Adaptation(fit, chain_count, k, size, rng, progress)
    state = adaptation.run(step_count)
    time = state.autocorrelation_time
    if step_count is None:  # enough to forget the sample that gave the last fit
        steps = int(CONFIG.burn_in_autocorrelation_times * time)
        burn_in_steps = min(steps, CONFIG.max_burn_in_steps)
    else:
        burn_in_steps = step_count - state.step_count
    thinning = round(time / CONFIG.thinned_autocorrelation_time)
    min_thinning = math.ceil(CONFIG.min_chain_ess * time / size)
    refusal = adaptation.diagnose_divergence(state.chains)
    if time > CONFIG.max_neck_autocorrelation_time and adaptation.has_narrow_neck(
        state
    ):
        refusal = refusal or ConvergenceFailure(FUNNEL_ADVICE, value=time)
    return WarmupResult(
        fit.target,
        state.proposal,
        state.chains,
        burn_in_steps,
        min(max(thinning, min_thinning), CONFIG.max_thinning),
        thinning > 1,
        fit.visited,
        refusal,
    )


@dataclass(frozen=True)
class _Adaptation:
    """Stages 2 to 4. Each takes an `AdaptationState` and returns one."""

    fit: InitialFit
    chain_count: int
    k: int
    size: int
    rng: np.random.Generator
    progress: Progress

    def run(self, max_steps: int | None) -> AdaptationState:
        if max_steps is None:
            divisor = min(self.chain_count, CONFIG.max_step_divisor)
            max_steps = int(CONFIG.max_total_steps.evaluate(self.k) / divisor)
        h = SkewT.from_normal(self.fit.best_point, self.fit.axes)
        state = AdaptationState(CyclicProposal.from_fit(h), self.fit.state)
        if self.fit.mode is not None:
            state = self.run_importance_rounds(state)
        length = CONFIG.first_window_total_steps.evaluate(self.k) / self.chain_count
        has_tried_piecewise = False
        for window_count in count(1):
            if state.is_final or self.diagnose_divergence(state.chains):
                break
            step_count = math.ceil(length / CYCLE_STEPS) * CYCLE_STEPS
            length = step_count * CONFIG.window_growth
            if state.step_count + step_count > max_steps:
                state = replace(state, is_final=True)
            else:
                state = self.run_window(state, step_count)
            is_due = state.is_final or window_count == CONFIG.piecewise_window_count
            if is_due or (self.is_funnel(state) and not has_tried_piecewise):
                state, has_tried_piecewise = self.try_piecewise_proposals(state), True
        return state

    def run_importance_rounds(self, state: AdaptationState) -> AdaptationState:
        """Refit h to its own weighted draws (population Monte Carlo)."""
        h, previous_efficiency = state.proposal.skew_t, 0.0
        for round_count in range(1, CONFIG.max_importance_rounds + 1):
            sample = self.draw_weighted_sample(h.sample_antithetic)
            if not (efficiency := sample.efficiency):
                return state
            h = h.refit(sample, efficiency * len(sample.points))
            has_stalled = efficiency < CONFIG.min_efficiency_gain * previous_efficiency
            if efficiency > CONFIG.target_efficiency or (
                has_stalled and _is_reliable(sample)
            ):
                if h.max_scale_slope > CONFIG.max_scale_slope:
                    break
                proposal = CyclicProposal.from_fit(h, GOOD_FIT_WALK_STEPS)
                return self.finish(replace(state, proposal=proposal), sample)
            is_failing = has_stalled and efficiency < CONFIG.min_efficiency
            if is_failing and round_count >= CONFIG.min_failed_rounds:
                break
            previous_efficiency = efficiency
        return AdaptationState(CyclicProposal.from_fit(h), self.resample_chains(sample))

    def run_window(self, state: AdaptationState, step_count: int) -> AdaptationState:
        """Run the chains for one window, and refit h to it."""
        chains, (theta, log_Lg, Y) = state.proposal.run(
            self.fit.target, state.chains, step_count, self.rng
        )
        self.progress.advance(step_count)
        state = replace(state, chains=chains, step_count=state.step_count + step_count)
        if self.diagnose_divergence(chains):
            return state
        # Whitened and compressed, so that an excursion in a heavy tail cannot dominate.
        whitened = state.proposal.skew_t.affine.invert(theta.T.reshape(self.k, -1))[0]
        compressed = np.arcsinh(whitened).reshape(theta.T.shape)
        # The ESS of a constant is NaN, and such chains count as one draw.
        ess = np.nan_to_num(compute_mean_ess(compressed), nan=1).min()
        time, is_stationary = max(log_Lg.size / ess, 1), has_converged(compressed)

        first_step = 0 if is_stationary else step_count // 2
        point_count = (step_count - first_step) * self.chain_count
        stride = math.ceil(point_count / CONFIG.fit_point_count.evaluate(self.k))
        # One chain after another, so that the sample's two halves are independent.
        series = np.concatenate([theta.T, log_Lg.T[None]])
        kept = series[..., first_step::stride].reshape(len(series), -1)
        sample = WeightedSample(kept[:-1].T, kept[-1], np.zeros_like(kept[-1]))
        h = state.proposal.skew_t.refit(sample, ess)
        is_over_budget = state.step_count > self.size
        min_ess = CONFIG.over_budget_window_ess if is_over_budget else CONFIG.window_ess
        return replace(
            state,
            proposal=replace(state.proposal.adapt(Y, time), skew_t=h, h=h),
            autocorrelation_time=time,
            is_final=is_stationary and ess > min_ess.evaluate(self.k),
        )

    def try_piecewise_proposals(self, state: AdaptationState) -> AdaptationState:
        """Finish with a piecewise t if h is slow, and one is reliable and faster."""
        time = np.inf
        if not self.is_funnel(state):
            # Weights understate a time, so compare that of h by its weights too.
            sample = self.draw_weighted_sample(state.proposal.h.sample)
            time = min(sample.autocorrelation_time, state.autocorrelation_time)
        if time <= CONFIG.max_autocorrelation_time.evaluate(self.k):
            return state
        theta, log_Lg = state.chains
        typical_point = theta[np.argsort(log_Lg)[len(theta) // 2]]
        for h in fit_piecewise_proposals(self.fit.target.probe, typical_point):
            sample = self.draw_weighted_sample(h.sample)
            if _is_reliable(sample) and sample.autocorrelation_time < time / 2:
                proposal = replace(
                    state.proposal, h=h, random_walk_steps=GOOD_FIT_WALK_STEPS
                )
                return self.finish(replace(state, proposal=proposal), sample)
        return state

    def draw_weighted_sample(self, sample_h: Function) -> WeightedSample:
        size = int(CONFIG.importance_sample_size.evaluate(self.k))
        self.progress.advance(size // self.chain_count)
        draws = sample_h(max(size, self.chain_count), self.rng)
        return WeightedSample.from_draws(self.fit.target, *draws)

    def resample_chains(self, sample: WeightedSample) -> ChainState:
        """Start the chains by sampling importance resampling."""
        indices = sample.resample_indices(self.chain_count)
        return ChainState(sample.points[indices], sample.log_Lg[indices])

    def finish(self, state: AdaptationState, sample: WeightedSample) -> AdaptationState:
        return replace(
            state,
            chains=self.resample_chains(sample),
            autocorrelation_time=sample.autocorrelation_time,
            is_final=True,
        )

    def is_funnel(self, state: AdaptationState) -> bool:
        is_steep = state.proposal.skew_t.max_scale_slope > CONFIG.max_scale_slope
        return is_steep or self.has_narrow_neck(state)

    def has_narrow_neck(self, state: AdaptationState) -> bool:
        """Whether Newton's method found no mode, but log Lg far above the chains'."""
        gap = self.fit.max_log_Lg - state.chains.log_Lg.mean()
        min_gap = CONFIG.neck_log_density_gap.evaluate(self.k)
        return self.fit.mode is None and gap > min_gap

    def diagnose_divergence(self, chains: ChainState) -> Refusal | None:
        thetas = self.fit.target.constrain(chains.theta)
        if abs(thetas).max() < CONFIG.divergence_limit:
            return None
        theta = thetas[abs(thetas).max(axis=1).argmax()]
        theta = theta.reshape(self.fit.target.theta_shape)
        message = f"A chain diverged to θ = {format_theta(theta)}. {IMPROPER_ADVICE}"
        return ImproperPosterior(message, theta=theta)


def _is_reliable(sample: WeightedSample) -> bool:
    is_even = sample.efficiency > CONFIG.min_efficiency
    return is_even and not has_heavy_tail(sample.log_weights)
