"""The default J_i: a cycle of random-walk steps and independence steps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, batched, pairwise
from typing import NamedTuple, Self

import numpy as np

from lecture_lib._core.types import Array, Function
from lecture_lib.adaptation.importance_weights import (
    IndependenceProposal,
    WeightedSample,
)
from lecture_lib.adaptation.skew_t import SkewT
from lecture_lib.algorithms.metropolis import (
    ChainState,
    MetropolisKernel,
    run_independence_steps,
    run_metropolis_steps,
)

# Constants are empirical unless their comment gives a source.
CYCLE_STEPS = 16
MIN_BATCH_SIZE = 1000  # of candidates, so that NumPy's cost a call is small
# Random-walk steps in a cycle, by how well h fits.
GOOD_FIT_WALK_STEPS, FAIR_FIT_WALK_STEPS, POOR_FIT_WALK_STEPS = 1, 4, 12
GOOD_FIT_ACCEPTANCE_RATE, POOR_FIT_ACCEPTANCE_RATE = 0.6, 0.2  # of independence steps
MAX_MOVES_PER_EFFECTIVE_DRAW = 4.0  # by independence steps; a good h needs 1 or 2
# The random walk's step size times √k, which is best at 2.38 on a normal target.
INITIAL_STEP_SIZE, MAX_STEP_SIZE = 2.0, 3.0
# Its target acceptance rates, near the optimal 0.44 for k = 1 and 0.234 for large k.
UNIVARIATE_WALK_RATE, LIMIT_WALK_RATE = 0.4, 0.25
STEP_SIZE_LOG_SD = 0.6  # steps of mixed lengths serve both narrow and wide regions
STEP_SIZE_RATIO_BOUNDS, STEP_SIZE_DAMPING = (0.3, 2.0), 0.7


class CyclicTrace(NamedTuple):
    """The state and Y after each step."""

    theta: Array
    log_Lg: Array
    Y: Array


@dataclass(frozen=True)
class CyclicProposal:
    """Each cycle takes `random_walk_steps`, and then independence steps from `h`.

    The random walk's steps are normal, in the shape of `skew_t`, scaled by `step_size`.
    `h` is `skew_t` too, unless a piecewise t has replaced it.
    """

    h: IndependenceProposal
    skew_t: SkewT
    step_size: float
    random_walk_steps: int

    @classmethod
    def from_fit(cls, h: SkewT, random_walk_steps: int = FAIR_FIT_WALK_STEPS) -> Self:
        """A proposal whose random walk has the shape of h."""
        step_size = INITIAL_STEP_SIZE / math.sqrt(len(h.affine.axes))
        return cls(h, h, step_size, random_walk_steps)

    def adapt(self, Y: Array, autocorrelation_time: float) -> Self:
        """Tune the step size and the cycle to the Y of a whole number of cycles."""
        dimension = len(self.skew_t.affine.axes)
        rates = Y.reshape(-1, CYCLE_STEPS, Y.shape[1]).mean(axis=(0, 2))
        walk_rate = rates[: self.random_walk_steps].mean()
        independence_rate = rates[self.random_walk_steps :].mean()
        target_rate = (
            LIMIT_WALK_RATE + (UNIVARIATE_WALK_RATE - LIMIT_WALK_RATE) / dimension
        )
        ratio = np.clip(walk_rate / target_rate, *STEP_SIZE_RATIO_BOUNDS)
        step_size = self.step_size * ratio**STEP_SIZE_DAMPING
        step_size = min(step_size, MAX_STEP_SIZE / math.sqrt(dimension))
        # Independence moves that leave the chains correlated do not reach the tails.
        independence_share = 1 - self.random_walk_steps / CYCLE_STEPS
        move_count = autocorrelation_time * independence_share * independence_rate
        walk_jump_distance = step_size**2 * walk_rate / 2  # squared; 1 for a move by h
        if independence_rate > GOOD_FIT_ACCEPTANCE_RATE:
            walk_steps = GOOD_FIT_WALK_STEPS
        elif move_count < MAX_MOVES_PER_EFFECTIVE_DRAW and independence_rate > min(
            POOR_FIT_ACCEPTANCE_RATE, walk_jump_distance
        ):
            walk_steps = FAIR_FIT_WALK_STEPS
        else:
            walk_steps = POOR_FIT_WALK_STEPS
        return replace(self, step_size=step_size, random_walk_steps=walk_steps)

    def run(
        self,
        log_target: Function,
        state: ChainState,
        step_count: int,
        rng: np.random.Generator,
    ) -> tuple[ChainState, CyclicTrace]:
        """Take `step_count` steps of every chain, from the start of a cycle."""
        chain_count, dimension = state.theta.shape
        # Each coordinate is contiguous, as it is in the candidates.
        theta = np.empty((dimension, step_count, chain_count)).transpose(1, 2, 0)
        log_Lg = np.empty((step_count, chain_count))
        Y = np.empty((step_count, chain_count), bool)
        walk = MetropolisKernel(log_target, self._sample_random_walk)
        cycles = [
            range(start, min(start + CYCLE_STEPS, step_count))
            for start in range(0, step_count, CYCLE_STEPS)
        ]
        sizes = [chain_count * len(cycle[self.random_walk_steps :]) for cycle in cycles]
        all_candidates = self._draw_candidates(log_target, sizes, rng)
        for cycle, candidates in zip(cycles, all_candidates, strict=False):
            walk_steps = cycle[: self.random_walk_steps]
            state, trace = run_metropolis_steps(walk, state, walk_steps, rng)
            rows = slice(cycle.start, walk_steps.stop)
            theta[rows], log_Lg[rows], Y[rows] = trace.theta, trace.log_Lg, trace.Y
            rows = slice(walk_steps.stop, cycle.stop)
            theta[rows], log_Lg[rows], Y[rows] = self._run_independence_steps(
                state, candidates, rng
            )
            state = ChainState(theta[cycle[-1]], log_Lg[cycle[-1]])
        return state, CyclicTrace(theta, log_Lg, Y)

    def _draw_candidates(
        self, log_target: Function, sizes: list[int], rng: np.random.Generator
    ) -> Iterator[WeightedSample]:
        """Yield a sample from h of each size. Small ones are drawn together."""
        cycle_count = MIN_BATCH_SIZE // max(sizes[0], 1) + 1
        for group in batched(sizes, cycle_count, strict=False):
            sample = WeightedSample.from_draws(
                log_target, *self.h.sample(sum(group), rng)
            )
            for start, end in pairwise(accumulate(group, initial=0)):
                yield WeightedSample(*(field[start:end] for field in sample))

    def _sample_random_walk(
        self, theta: Array, i: int, rng: np.random.Generator
    ) -> Array:
        lengths = self.step_size * rng.lognormal(0, STEP_SIZE_LOG_SD, (len(theta), 1))
        return np.asarray(
            theta + lengths * rng.standard_normal(theta.shape) @ self.skew_t.affine.axes
        )

    def _run_independence_steps(
        self, state: ChainState, candidates: WeightedSample, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Run the steps on the weights alone, and then gather θ*, log Lg and Y."""
        chain_count = len(state.theta)
        start_log_weights = state.log_Lg - self.h.log_density(state.theta)
        log_weights = np.concatenate([start_log_weights, candidates.log_weights])
        rows = run_independence_steps(log_weights.reshape(-1, chain_count), rng)
        indices = rows[1:] * chain_count + np.arange(chain_count)
        points = np.hstack([state.theta.T, candidates.points.T])
        return (
            points.take(indices, axis=1).transpose(1, 2, 0),
            np.concatenate([state.log_Lg, candidates.log_Lg]).take(indices),
            rows[1:] > rows[:-1],
        )
