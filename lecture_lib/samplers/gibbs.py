"""`gibbs`: validate the arguments, warm up, sample and diagnose."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.progress import Progress
from lecture_lib._core.types import Array, Seed
from lecture_lib._core.validation import (
    validate_integer,
    validate_names,
    validate_starts,
)
from lecture_lib.algorithms.gibbs import Conditional
from lecture_lib.diagnostics.diagnosis import Diagnosis
from lecture_lib.diagnostics.restarts import diagnose_restarts
from lecture_lib.posterior.draws import Draws, SamplerDraws
from lecture_lib.samplers.chains import warm_up_and_sample
from lecture_lib.samplers.conditionals import build_updates, run_batch_sweeps

RESTART_CHAIN_COUNT = 4  # empirical; a vectorized sampler keeps its own number


def gibbs(
    conditionals: Sequence[Conditional] | Mapping[Any, Conditional],
    size: int,
    *,
    start: ArrayLike | None = None,
    starts: ArrayLike | None = None,
    chains: int = 4,
    warmup: int | None = None,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
    rng: Seed = None,
    check: bool = True,
) -> Draws:
    """Sample a posterior from its full conditional distributions.

    Parameters
    ----------
    conditionals : list or dict of callables
        One ``draw(theta, rng)`` a coordinate, which returns a new value of that
        coordinate given the others. A dict maps an index or a slice to the
        function that draws that block. They are called in order.
    size : int
        The number of draws kept from each chain.
    start, starts : array_like
        One θ for all chains, or a list with one θ a chain. Give one of the two.
    chains : int
        The number of chains that leave from `start`.
    warmup : int, optional
        The number of sweeps discarded first. By default warm-up goes on until
        the chains agree, or has plainly failed to make them.
    names : list of str, optional
        A name for each coordinate, for summaries, plots, messages and ArviZ.
    vectorized : bool
        If true, `theta` holds every chain's θ, one a row, and each conditional
        returns one draw a row.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    check : bool
        If false, estimates are given even from chains that have failed.

    Returns
    -------
    Draws

    Examples
    --------
    A standard normal pair with correlation 0.6:

    >>> from lecture_lib import gibbs
    >>> conditionals = [
    ...     lambda theta, rng: rng.normal(0.6 * theta[1], 0.8),
    ...     lambda theta, rng: rng.normal(0.6 * theta[0], 0.8),
    ... ]
    >>> draws = gibbs(conditionals, 5000, start=[0, 0], rng=1)
    >>> round(draws.expect(lambda theta: theta[0] * theta[1]).value, 1)
    0.6
    """
    size = validate_integer(size, "size")
    warmup = warmup if warmup is None else validate_integer(warmup, "warmup", minimum=0)
    thetas = validate_starts(start, starts, chains, size)
    labels = validate_names(names, thetas.shape[1:])
    generator = np.random.default_rng(rng)
    updates, blocks, is_integer = build_updates(
        conditionals, thetas, vectorized=vectorized
    )
    kernel = partial(run_batch_sweeps, updates, vectorized=vectorized)
    states = thetas.astype(float).reshape(len(thetas), -1)

    def run_sweeps(sweep_count: int) -> Array:
        nonlocal states
        path = kernel(states, sweep_count, generator)
        states = path[-1]
        return path

    with Progress() as progress:
        path = warm_up_and_sample(run_sweeps, size, warmup, progress)
    values = path.swapaxes(0, 1).reshape(len(thetas), size, *thetas.shape[1:])
    refusal, chain_count = None, len(thetas) if vectorized else RESTART_CHAIN_COUNT
    if check:
        refusal = diagnose_restarts(kernel, blocks, chain_count, values, labels)
    diagnosis = Diagnosis(refusal=refusal)
    return SamplerDraws(
        values, names=names, check=check, discrete=is_integer, diagnosis=diagnosis
    )
