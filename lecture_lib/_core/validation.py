"""Validation of the samplers' arguments."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import InvalidVectorization, Refusal, format_theta
from lecture_lib._core.target import Target
from lecture_lib._core.types import Array

MAX_STORED_VALUES = 250_000_000  # in one run: 2 GB of floats
# Small enough that a sampler which rejects internally consumes the same random numbers.
RELATIVE_PERTURBATION = 1e-8
SUPPORT_STEP = 1e-3  # relative; above the tolerance of np.isclose
TRIAL_SEEDS = range(3)


def validate_integer(value: object, name: str, minimum: int = 1) -> int:
    """Return `value` as an int. A whole float such as 1e4 is accepted."""
    if (
        isinstance(value, Real)
        and float(value).is_integer()
        and float(value) >= minimum
    ):
        return int(float(value))
    raise Refusal(f"{name} must be a whole number, {minimum} or more, not {value!r}.")


def validate_names(names: Sequence[str] | None, shape: tuple[int, ...]) -> list[str]:
    """Return one label for each coordinate of a θ of this `shape`."""
    if names is None:
        return [f"θ[{j}]" for j in range(shape[0])] if shape else ["θ"]
    is_collection = isinstance(names, Iterable) and not isinstance(names, str | set)
    labels = list(names) if is_collection else [names]
    k = shape[0] if shape else 1
    if not all(isinstance(label, str) for label in labels) or not (
        len(labels) == len(set(labels)) == k
    ):
        raise Refusal(
            f"names must be a list of {k} distinct string{'s' * (k > 1)}, one for each "
            f"coordinate of θ, not {names!r}."
        )
    return list(map(str, labels))


def validate_storage(value_count: int) -> None:
    """Refuse a run that would store more than `MAX_STORED_VALUES` numbers."""
    if value_count > MAX_STORED_VALUES:
        raise Refusal(
            f"This run would keep {value_count:,} numbers, and the limit is "
            f"{MAX_STORED_VALUES:,}. Ask for a smaller size or fewer chains."
        )


def validate_starts(
    start: ArrayLike | None, starts: ArrayLike | None, chains: int, size: int
) -> Array:
    """Return one θ a chain, of shape (chains,) or (chains, k), in its given dtype."""
    if (start is None) == (starts is None):
        raise Refusal(
            "Give either start, one θ for all chains, or starts, one θ a chain."
        )
    try:
        thetas = np.array(starts if start is None else [start])
    except ValueError:  # a ragged list
        thetas = np.array([])
    if thetas.dtype.kind not in "fiub" or thetas.ndim not in (1, 2) or not thetas.size:
        raise Refusal(
            "start must be one θ, a number or a list of numbers, and starts a list of "
            f"such θ, all of one length. It is {starts if start is None else start!r}."
        )
    is_finite = np.isfinite(thetas.reshape(len(thetas), -1)).all(axis=1)
    if not is_finite.all():
        theta = thetas[is_finite.argmin()]
        raise Refusal(
            f"A chain cannot start at θ = {format_theta(theta)}.", theta=theta
        )
    repeat_count = 1 if start is None else validate_integer(chains, "chains")
    validate_storage(size * repeat_count * thetas.size)
    return thetas.repeat(repeat_count, axis=0)


def validate_support_dimension(target: Target, theta: Array) -> None:
    """Refuse a support that fixes the sum of some coordinates, as a simplex does.

    It has no volume, so a continuous proposal that ignores the sum is never accepted.
    """
    if theta.size < 2:
        return
    step = SUPPORT_STEP * (abs(theta).mean() or 1)
    offsets = step * np.eye(len(theta))
    values = target.probe(np.vstack([theta + offsets, theta - offsets]))
    fixed = np.flatnonzero(np.isneginf(values).reshape(2, -1).all(axis=0))
    if len(fixed) < 2:
        return
    transfers = offsets[fixed[0]] - offsets[fixed[1:]]
    values = target.probe(np.vstack([theta + transfers, theta - transfers]))
    if np.isfinite(values).reshape(2, -1).all(axis=0).any():
        raise Refusal(
            f"Drop one coordinate: near θ = {format_theta(theta)}, log_target is "
            f"finite only if coordinates {format_theta(fixed)} keep their sum, as on a "
            "simplex. Sample all but the last, and compute that one in log_target, as "
            "in p = np.append(theta, 1 - theta.sum()).",
            theta=theta,
            coordinate=int(fixed[-1]),
        )


def validate_vectorized_sampler(
    draw: Callable[[Array, np.random.Generator], Array], thetas: Array, name: str
) -> None:
    """Refuse a vectorized `draw` whose rows are not independent of each other."""

    def draw_seeded(batch: Array, seed: int) -> Array:
        return np.array(draw(batch.copy(), np.random.default_rng(seed)), float)

    def depends_on_other_rows(row: int, seed: int) -> bool:
        perturbed = np.where(thetas % 1, thetas * (1 - RELATIVE_PERTURBATION), thetas)
        perturbed = perturbed.astype(thetas.dtype)
        perturbed[row] = thetas[row]
        original = draw_seeded(thetas, seed)
        # A `draw` that uses the global generator differs between any two calls.
        return not np.array_equal(
            original[row], draw_seeded(perturbed, seed)[row]
        ) and np.array_equal(original, draw_seeded(thetas, seed))

    if len(thetas) == 1:
        return
    for row in (0, -1):
        if all(depends_on_other_rows(row, seed) for seed in TRIAL_SEEDS):
            raise InvalidVectorization(
                f"With vectorized=True, what {name} draws for one chain depends on the "
                "other chains. Take coordinates as theta[:, j], and sum with axis=-1."
            )
    identical_rows = thetas[:1].repeat(len(thetas), axis=0)
    first, second = draw_seeded(identical_rows, 0), draw_seeded(identical_rows, 1)
    is_continuous_noise = (first != second) & (first != np.round(first))
    if (first == first[0]).all() and is_continuous_noise.any():
        raise InvalidVectorization(
            f"With vectorized=True, {name} gives all chains the same random number. "
            "Draw one for each, with size=len(theta)."
        )
