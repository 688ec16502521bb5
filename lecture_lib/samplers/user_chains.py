"""Metropolis-Hastings chains with the user's proposal, whose results are validated."""

import math
from typing import Any

import numpy as np

from lecture_lib._core.errors import InvalidProposal, add_rounding_hint, format_theta
from lecture_lib._core.target import Target
from lecture_lib._core.types import Array, Function
from lecture_lib._core.validation import validate_vectorized_sampler
from lecture_lib.algorithms.metropolis import (
    ChainState,
    MetropolisKernel,
    Trace,
    run_metropolis_steps,
)
from lecture_lib.samplers.proposals import Proposal, RandomWalk, ScipyProposal


class UserProposalChains:
    """Advances all chains as one batch if `target` is vectorized, or else one by one.

    Attributes
    ----------
    starts : ndarray
        The starts, as integers if the proposal keeps θ an integer.
    discrete : bool
        Whether the proposal is discrete.
    """

    def __init__(
        self, log_target: Function, target: Target, proposal: Any, starts: Array
    ) -> None:
        self._target, self._step_count = target, 0
        self.discrete = is_integer = False
        if isinstance(proposal, Proposal):
            self.discrete = is_integer = proposal.discrete
            if is_integer and np.any(starts % 1):
                raise InvalidProposal(
                    "With Proposal(..., discrete=True), each start must be an integer "
                    "or a list of integers."
                )
        elif not isinstance(proposal, RandomWalk):
            proposal = ScipyProposal(proposal, starts, target.vectorized)
            self.discrete, is_integer = proposal.discrete, proposal.is_integer
        self.starts = starts.astype(int if is_integer else float)
        evaluate = target if target.vectorized else _wrap_target(log_target, target)
        if isinstance(proposal, RandomWalk):
            sample = proposal._build_sampler(starts[0].size)
            self._kernel = MetropolisKernel(evaluate, sample)
        else:
            self._kernel = MetropolisKernel(
                evaluate,
                _wrap_sample(proposal.sample, target.vectorized),
                _wrap_log_density(proposal.log_density, target.vectorized),
            )

    def run(
        self, state: ChainState, step_count: int, rng: np.random.Generator
    ) -> tuple[ChainState, Trace]:
        """Take the next `step_count` steps of every chain."""
        steps = range(self._step_count + 1, self._step_count + step_count + 1)
        self._step_count += step_count
        if self._target.vectorized:
            _, trace = run_metropolis_steps(self._kernel, state, steps, rng)
        else:
            chain_states = map(
                ChainState, state.theta, state.log_Lg.tolist(), strict=True
            )
            traces = [
                run_metropolis_steps(self._kernel, chain_state, steps, rng)[1]
                for chain_state in chain_states
            ]
            trace = Trace(*(np.stack(f, axis=1) for f in zip(*traces, strict=True)))
        for row, chain in np.argwhere(~(trace.log_r < np.inf))[:1]:
            theta = trace.theta[row - 1, chain] if row else state.theta[chain]
            raise InvalidProposal(
                f"At step {steps[row]}, the proposal from θ = {format_theta(theta)} "
                "has no valid density: log J is NaN, or is infinite at a candidate "
                "that it drew. Check that its parameters are valid at θ and at the "
                "candidate, and that it stays discrete or stays continuous.",
                theta=theta,
            )
        return ChainState(trace.theta[-1], trace.log_Lg[-1]), trace

    def validate_vectorization(self, state: ChainState) -> None:
        """Confirm that a vectorized proposal treats each chain separately."""
        if self._target.vectorized and self._kernel.log_J is not None:
            validate_vectorized_sampler(
                lambda theta, rng: self._kernel.sample(theta, self._step_count, rng),
                state.theta,
                "proposal",
            )


def _wrap_target(log_target: Function, target: Target) -> Function:
    """Evaluate one θ without a batch's overhead. `target` handles every failure."""

    def evaluate_target(theta: Any) -> float:
        try:
            value = log_target(theta.copy() if theta.ndim else theta)
            if not isinstance(value, float):
                value = np.asarray(value).astype(float, casting="same_kind").item()
        except ArithmeticError, ValueError, TypeError, IndexError:
            value = math.nan
        return float(value if value < math.inf else target(theta[None])[0])

    return evaluate_target


def _wrap_sample(sample: Function, vectorized: bool) -> Function:
    """Give `sample` a copy of θ, and require a finite candidate of θ's shape."""

    def draw_candidate(theta: Any, i: int, rng: np.random.Generator) -> Any:
        try:
            candidate = sample(theta.copy() if theta.ndim else theta, i, rng)
        except (TypeError, IndexError) as error:
            add_rounding_hint(
                error, lambda t: sample(t, i, rng), theta, vectorized=vectorized
            )
            raise
        is_float = isinstance(theta, float) and isinstance(candidate, float)
        if is_float and math.isfinite(candidate):
            return np.float64(candidate)
        return _validate_candidate(np.asarray(candidate), theta, i)

    return draw_candidate


def _validate_candidate(candidate: Array, theta: Any, i: int) -> Any:
    """Return a copy of `candidate` with the shape and type of `theta`."""
    if candidate.dtype.kind not in "fiub":
        problem = (
            f"returned {candidate.tolist()!r}, not numbers. Does it end in return?"
        )
    elif candidate.shape != theta.shape and (
        candidate.squeeze().shape != theta.squeeze().shape
    ):
        problem = (
            f"drew a candidate of shape {candidate.shape}, but θ has shape "
            f"{theta.shape}. Each candidate must be of the whole θ."
        )
    elif not np.isfinite(candidate).all():
        problem = "drew a candidate that is not finite. Are its parameters valid?"
    elif (
        theta.dtype.kind == "i"
        and candidate.dtype.kind == "f"
        and np.any(candidate % 1)
    ):
        problem = "is discrete, but drew a candidate that is not an integer."
    else:
        return candidate.astype(theta.dtype).reshape(theta.shape)[()]
    raise InvalidProposal(
        f"At step {i}, the proposal from θ = {format_theta(theta)} {problem}",
        theta=theta,
    )


def _wrap_log_density(log_density: Function, vectorized: bool) -> Function:
    """Give `log_density` copies, and sum its terms to one float a chain."""

    def evaluate_log_density(candidate: Any, theta: Any, i: int) -> Any:
        if theta.ndim:
            candidate, theta = candidate.copy(), theta.copy()
        value = log_density(candidate, theta, i)
        if not vectorized and isinstance(value, (float, int)):
            return float(value)
        terms = np.asarray(value)
        is_constant = vectorized and terms.ndim == 0 and terms == 0
        expected_sizes = (len(theta) if vectorized else 1, theta.size)
        if terms.dtype.kind not in "fiub" or not (
            is_constant or terms.size in expected_sizes
        ):
            raise InvalidProposal(
                f"The proposal's log_density returned {terms.dtype} of shape "
                f"{terms.shape} for θ of shape {theta.shape}. It must return one "
                "number a chain, one a coordinate, or 0 if the proposal is symmetric."
            )
        if vectorized and not is_constant:
            return terms.reshape(len(theta), -1).sum(axis=1)
        return float(terms.sum())

    return evaluate_log_density
