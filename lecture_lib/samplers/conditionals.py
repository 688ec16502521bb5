"""The user's full conditionals, validated and adapted to `run_gibbs_sweeps`."""

import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import isfinite
from numbers import Integral
from typing import Any

import numpy as np

from lecture_lib._core.errors import Refusal, add_rounding_hint, format_theta
from lecture_lib._core.types import Array
from lecture_lib._core.validation import validate_vectorized_sampler
from lecture_lib.algorithms.gibbs import Conditional, Updates, run_gibbs_sweeps

MONITORING_TOOL_ID = 4  # one that sys.monitoring assigns to no standard tool
NUMPY_SEEDING_FUNCTIONS = ("default_rng", "RandomState", "seed", "PCG64", "MT19937")
REPEATED_CALL_COUNT = 3
NUMBER_TYPES = (float, np.float64, int, np.int64)  # validated without an array


def run_batch_sweeps(
    updates: Updates,
    states: Array,
    sweep_count: int,
    rng: np.random.Generator,
    first_block: int = 0,
    *,
    vectorized: bool,
) -> Array:
    """Return shape (sweep, chain, k). Each sweep begins with `first_block`."""
    updates = [*updates[first_block:], *updates[:first_block]]
    if vectorized:
        return run_gibbs_sweeps(states, updates, sweep_count, rng)
    paths = [run_gibbs_sweeps(state, updates, sweep_count, rng) for state in states]
    return np.stack(paths, axis=1)


def build_updates(
    conditionals: Any, starts: Array, *, vectorized: bool
) -> tuple[Updates, list[Array], Array]:
    """Validate `conditionals` at `starts`.

    Return the updates, the coordinates of each, and which coordinates get integers.
    """
    states = starts.astype(float).reshape(len(starts), -1)
    state, k = states if vectorized else states[0], states.shape[1]
    updates, blocks, draws = [], [], []
    for label, draw in _pair_with_blocks(conditionals, k):
        if starts.ndim == 1:
            draw = _adapt_to_scalar(draw)
        index = (slice(None), label) if vectorized else label
        updates.append((index, _add_validation(draw, label, state[index].shape)))
        blocks.append(np.atleast_1d(np.arange(k)[label]))
        draws.append((label, draw))
    # Two sweeps, so that every coordinate has left its start and the chains differ.
    state = run_gibbs_sweeps(state, updates, 2, np.random.default_rng(0))[-1]
    is_integer = np.zeros(k, bool)
    for label, draw in draws:
        if vectorized:
            validate_vectorized_sampler(draw, state, f"conditional {label}")
        is_integer[label] = (
            _draw_with_seed_check(draw, label, state).dtype.kind in "iub"
        )
    return updates, blocks, is_integer


def _pair_with_blocks(conditionals: Any, k: int) -> Updates:
    """Pair each conditional with its coordinates, and check that all are covered."""
    if callable(conditionals):
        conditionals = [conditionals]
    is_mapping = isinstance(conditionals, Mapping)
    pairs = conditionals.items() if is_mapping else enumerate(conditionals)
    updates = [(list(b) if isinstance(b, tuple) else b, draw) for b, draw in pairs]
    is_updated = np.zeros(k, bool)
    for block, draw in updates:
        if not callable(draw):
            raise Refusal(
                f"Conditional {block} must be a function draw(theta, rng), "
                f"but it is {draw!r}."
            )
        try:
            is_updated[block] = True
        except IndexError:
            raise Refusal(
                f"There is a conditional for coordinate {block!r}, but the start has "
                f"coordinates 0 to {k - 1}."
            ) from None
    if not is_updated.all():
        raise Refusal(
            f"No conditional updates coordinate {is_updated.argmin()} of θ. Give one a "
            "coordinate, or a dict such as {slice(0, 10): draw_rates, 10: draw_beta}.",
            coordinate=int(is_updated.argmin()),
        )
    return updates


def _adapt_to_scalar(draw: Conditional) -> Conditional:
    return lambda theta, rng: draw(theta.T[0], rng)


def _add_validation(
    draw: Conditional, label: Any, expected_shape: tuple[int, ...]
) -> Conditional:
    """Wrap `draw`, so that it gets a copy of θ and must return finite numbers."""
    number_types = () if expected_shape else NUMBER_TYPES

    def draw_checked(theta: Array, rng: np.random.Generator) -> Any:
        try:
            result = draw(theta.copy(), rng)
        except (TypeError, IndexError) as error:
            add_rounding_hint(
                error, lambda t: draw(t, rng), theta, vectorized=theta.ndim == 2
            )
            raise
        if type(result) in number_types and isfinite(result):
            return result
        if np.shape(result) == expected_shape and result is not None:
            values = np.asarray(result, float)
            if isfinite(np.vdot(values, values)):  # faster than isfinite().all()
                return values
        return _validate_draw(result, label, expected_shape, theta)

    return draw_checked


def _validate_draw(
    result: Any, label: Any, expected_shape: tuple[int, ...], theta: Array
) -> Array:
    values = np.asarray(result, float)
    if values.squeeze().shape != tuple(n for n in expected_shape if n != 1):
        raise Refusal(
            f"Conditional {label} returned shape {values.shape}, where shape "
            f"{expected_shape} is needed: a draw for each coordinate that it updates"
            + (", in each chain. Pass size= to rng." if theta.ndim == 2 else ".")
        )
    states = np.atleast_2d(theta)
    is_finite = np.isfinite(values).reshape(len(states), -1).all(axis=1)
    if not is_finite.all():
        state = states[is_finite.argmin()]
        raise Refusal(
            f"Conditional {label} returned "
            f"{None if result is None else 'NaN or infinity'} at θ = "
            f"{format_theta(state)}. It must return a finite draw. Check the start, "
            "and the conditional's parameters.",
            theta=state,
        )
    return values.reshape(expected_shape)


def _draw_with_seed_check(draw: Conditional, label: Any, state: Array) -> Array:
    """Return one draw at `state`, or refuse a conditional that fixes its own seed.

    Such a conditional is a deterministic function of θ, as a derived coordinate is.
    Only its call of a seeding function tells the two apart.
    """
    rng = np.random.default_rng(0)
    initial_rng_state = rng.bit_generator.state
    result = np.asarray(draw(state.copy(), rng))
    if rng.bit_generator.state != initial_rng_state:
        return result
    with _record_seeds() as seeds:
        repeats = [draw(state.copy(), rng) for _ in range(REPEATED_CALL_COUNT)]
    per_call = len(seeds) // REPEATED_CALL_COUNT
    is_same_seed = seeds and seeds == seeds[:per_call] * REPEATED_CALL_COUNT
    if is_same_seed and all(np.array_equal(result, repeat) for repeat in repeats):
        raise Refusal(
            f"Conditional {label} repeats the same noise, because it seeds a generator "
            f"with {seeds[0]} at every call. Draw from the rng that it is given, as in "
            "rng.normal(...) or rvs(..., random_state=rng).",
            value=seeds[0],
        )
    return result


@contextmanager
def _record_seeds() -> Iterator[list[int]]:
    """Collect each integer that is passed to a function which seeds a generator."""
    numpy_seeders = [getattr(np.random, name) for name in NUMPY_SEEDING_FUNCTIONS]
    seeder_ids = set(map(id, [*numpy_seeders, random.Random, random.seed]))
    seeds: list[int] = []

    def record_call(code: object, offset: int, function: object, first: object) -> None:
        if id(function) in seeder_ids and isinstance(first, Integral):
            seeds.append(int(first))

    monitoring, event = sys.monitoring, sys.monitoring.events.CALL
    monitoring.use_tool_id(MONITORING_TOOL_ID, "lecture_lib")
    try:
        monitoring.register_callback(MONITORING_TOOL_ID, event, record_call)
        monitoring.set_events(MONITORING_TOOL_ID, event)
        yield seeds
    finally:
        monitoring.free_tool_id(MONITORING_TOOL_ID)
