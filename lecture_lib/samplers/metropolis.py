"""`metropolis_hastings`: validate the arguments, warm up, sample and diagnose."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import ImproperPosterior, Refusal, format_theta
from lecture_lib._core.progress import Progress
from lecture_lib._core.target import Target
from lecture_lib._core.types import Array, Seed
from lecture_lib._core.validation import (
    validate_integer,
    validate_starts,
    validate_support_dimension,
)
from lecture_lib.adaptation.cyclic_proposal import CYCLE_STEPS
from lecture_lib.adaptation.unconstrained import UnconstrainedTarget
from lecture_lib.adaptation.warmup import run_warmup
from lecture_lib.algorithms.metropolis import ChainState
from lecture_lib.diagnostics.diagnosis import Diagnosis, diagnose_draws
from lecture_lib.posterior.draws import Draws, SamplerDraws
from lecture_lib.samplers.chains import warm_up_and_sample
from lecture_lib.samplers.proposals import Proposal, RandomWalk
from lecture_lib.samplers.user_chains import UserProposalChains

CHUNK_SIZE = 1024  # empirical: draws of all chains, between updates of the progress bar


class _Run(NamedTuple):
    """The draws, of shape (chain, draw[, k]), and the inputs of their diagnosis."""

    values: Array
    acceptance_rate: float
    visited: Sequence[Array] = ()
    refusal: Refusal | None = None
    has_poor_fit: bool = False


def metropolis_hastings(
    log_target: Callable[[Any], Any],
    size: int,
    *,
    start: ArrayLike | None = None,
    starts: ArrayLike | None = None,
    proposal: Proposal | RandomWalk | Callable[[Any, int], Any] | None = None,
    chains: int = 4,
    warmup: int | None = None,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
    rng: Seed = None,
    check: bool = True,
) -> Draws:
    """Sample a posterior with the Metropolis-Hastings algorithm.

    Parameters
    ----------
    log_target : callable
        log L(θ)g(θ) up to a constant, and ``-inf`` outside the support.
    size : int
        The number of draws kept from each chain.
    start, starts : array_like
        One θ for all chains, or a list with one θ a chain. Give one of the two.
    proposal : Proposal, RandomWalk or callable, optional
        The notes' J_i. A callable ``proposal(theta, i)`` returns it as a scipy
        distribution, which is far slower than a `Proposal`. By default the sampler
        fits a skewed Student t to the posterior, by Newton's method and importance
        weights or else by running the chains, and freezes it. Then it alternates
        candidates from that t with random-walk steps. Coordinates confined to
        (0, ∞) or (0, 1) move on the log or logit scale. If the chains are still
        slow, it takes several steps for each draw that it keeps.
    chains : int
        The number of chains that leave from `start`.
    warmup : int, optional
        The number of steps discarded first. By default warm-up goes on until the
        chains look stationary, or until it reaches its step limit.
    names : list of str, optional
        A name for each coordinate of θ, for summaries and messages.
    vectorized : bool
        If true, `log_target` takes a batch of θ, one a row, and `proposal` takes
        every chain's θ at once. With ``chains=128`` this is by far the fastest way.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    check : bool
        If false, estimates are given even from chains that have failed.

    Returns
    -------
    Draws
        With its `acceptance_rate`.

    Examples
    --------
    A Gamma(3, 1) posterior, whose mean is 3:

    >>> import numpy as np
    >>> from lecture_lib import metropolis_hastings
    >>> def log_target(theta):
    ...     return 2 * np.log(theta) - theta if theta > 0 else -np.inf
    >>> draws = metropolis_hastings(log_target, 10_000, start=1, rng=1)
    >>> round(draws.mean().value, 1)
    3.0
    """
    size = validate_integer(size, "size")
    warmup = warmup if warmup is None else validate_integer(warmup, "warmup", minimum=0)
    thetas = validate_starts(start, starts, chains, size)
    target = Target(log_target, vectorized=vectorized)
    rng = np.random.default_rng(rng)
    with Progress() as progress, np.errstate(all="ignore"):
        if proposal is None:
            discrete = False
            state = _evaluate_starts(target, thetas.astype(float))
            validate_support_dimension(target, state.theta[0])
            run = _run_default_proposal(
                target, state, size, warmup, rng, progress, check=check
            )
        else:
            user_chains = UserProposalChains(log_target, target, proposal, thetas)
            discrete = user_chains.discrete
            state = _evaluate_starts(target, user_chains.starts)
            if isinstance(proposal, RandomWalk):
                validate_support_dimension(target, state.theta[0])
            run = _run_user_proposal(user_chains, state, size, warmup, rng, progress)
    target.validate_nan_points(run.values[:, -1])
    diagnosis = Diagnosis()
    if check and (run.values.dtype.kind == "i" or not discrete):
        diagnosis = diagnose_draws(
            target,
            run.values,
            rng,
            visited=[state.theta.reshape(len(thetas), -1), *run.visited],
            refusal=run.refusal,
            has_poor_fit=run.has_poor_fit,
            names=names,
        )
    return SamplerDraws(
        run.values,
        names=names,
        check=check,
        discrete=discrete,
        diagnosis=diagnosis,
        acceptance_rate=run.acceptance_rate,
    )


def _evaluate_starts(target: Target, thetas: Array) -> ChainState:
    log_Lg = target(thetas)
    for theta in thetas[np.isneginf(log_Lg)][:1]:
        target.validate_nan_points(theta[None])
        raise Refusal(
            f"log_target is -inf at the start, θ = {format_theta(theta)}. Start "
            "inside the support. If this θ is inside, the density has underflowed: "
            "add up logarithms, and do not take the logarithm of a product.",
            theta=theta,
        )
    return ChainState(thetas, log_Lg)


def _run_user_proposal(
    chains: UserProposalChains,
    state: ChainState,
    size: int,
    warmup: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> _Run:
    acceptance_rates = []

    def run_steps(step_count: int) -> Array:
        nonlocal state
        state, trace = chains.run(state, step_count, rng)
        acceptance_rates.append(trace.Y.mean(axis=1))
        return np.atleast_3d(trace.theta)

    path = warm_up_and_sample(run_steps, size, warmup, progress)
    chains.validate_vectorization(state)
    values = path.reshape(size, *state.theta.shape).swapaxes(0, 1)
    return _Run(values, float(np.concatenate(acceptance_rates)[-size:].mean()))


def _run_default_proposal(
    target: Target,
    state: ChainState,
    size: int,
    warmup: int | None,
    rng: np.random.Generator,
    progress: Progress,
    *,
    check: bool,
) -> _Run:
    chain_count, *theta_shape = state.theta.shape
    state = ChainState(state.theta.reshape(chain_count, -1), state.log_Lg)
    unconstrained = UnconstrainedTarget(target, tuple(theta_shape))
    tuned = run_warmup(unconstrained, state, size, warmup, rng, progress)
    if check and isinstance(tuned.refusal, ImproperPosterior):
        raise tuned.refusal
    state = tuned.chains
    chunk_draws = CYCLE_STEPS * math.ceil(CHUNK_SIZE / (CYCLE_STEPS * chain_count))
    for done in range(0, tuned.burn_in_steps, chunk_draws):
        step_count = min(chunk_draws, tuned.burn_in_steps - done)
        state, _ = tuned.proposal.run(tuned.target, state, step_count, rng)
        progress.advance(step_count)

    progress.begin("sampling", size)
    # Each coordinate is contiguous, as `Draws` stores it.
    values = np.empty((state.theta.shape[1], chain_count, size)).transpose(1, 2, 0)
    accepted_count, thinning = 0, tuned.thinning
    for done in range(0, size, chunk_draws):
        draw_count = min(chunk_draws, size - done)
        state, trace = tuned.proposal.run(
            tuned.target, state, draw_count * thinning, rng
        )
        kept = tuned.target.constrain(trace.theta[thinning - 1 :: thinning])
        values[:, done : done + draw_count] = kept.swapaxes(0, 1)
        accepted_count += int(np.count_nonzero(trace.Y))
        progress.advance(draw_count)
    return _Run(
        values.reshape(chain_count, size, *theta_shape),
        float(accepted_count / (chain_count * size * thinning)),
        tuned.visited,
        tuned.refusal,
        tuned.has_poor_fit,
    )
