"""Self-normalised importance sampling (lecture 9)."""

from collections.abc import Callable

import numpy as np

from lecture_lib._core.types import Array


def draw_weighted_sample(
    log_Lg: Callable[[Array], Array],
    sample_h: Callable[[int, np.random.Generator], Array],
    log_h: Callable[[Array], Array],
    n: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return n draws from h, and the logarithm of each one's weight."""
    thetas = sample_h(n, rng)  # 1. θ ~ h
    log_w = log_Lg(thetas) - log_h(thetas)  # 2. w = L(θ)g(θ) / h(θ)
    return thetas, log_w


def normalize_weights(log_w: Array) -> tuple[Array, float]:
    """Return weights that sum to 1, and log Z. Then Q is about Σ weights × q(θ)."""
    shift = log_w.max()  # so that exp cannot overflow
    w = np.exp(log_w - shift)
    return w / w.sum(), float(shift + np.log(w.mean()))  # 3. Z ≈ the mean of w


def resample_systematically(weights: Array, size: int) -> Array:
    """Return `size` indices, each repeated in proportion to its normalised weight."""
    return np.asarray(weights.cumsum().searchsorted((np.arange(size) + 0.5) / size))
