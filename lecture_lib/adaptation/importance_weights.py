"""Importance weights, which say how well a proposal h fits and how to improve it."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from lecture_lib._core.types import Array, Function
from lecture_lib.algorithms.importance import resample_systematically


class IndependenceProposal(Protocol):
    """A density h on rows of k coordinates, known up to a constant."""

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return `size` draws, and log h of each."""

    def log_density(self, points: Array) -> Array:
        """Return log h of each point."""


class WeightedSample(NamedTuple):
    """Points that represent the posterior, with log Lg and a log weight for each."""

    points: Array
    log_Lg: Array
    log_weights: Array

    @classmethod
    def from_draws(cls, log_target: Function, points: Array, log_h: Array) -> Self:
        """Weight draws from h by Lg / h."""
        log_Lg = log_target(points)
        return cls(points, log_Lg, log_Lg - log_h)

    @property
    def efficiency(self) -> float:
        """The effective sample size (Σw)² / Σw² over the count, or 0 if every w is."""
        if (largest := self.log_weights.max()) == -np.inf:
            return 0.0
        weights = np.exp(self.log_weights - largest)
        return float(weights.sum() ** 2 / (weights @ weights) / len(weights))

    @property
    def autocorrelation_time(self) -> float:
        """That of an independence sampler, approximated by 2 / efficiency - 1."""
        return 2 / efficiency - 1 if (efficiency := self.efficiency) else np.inf

    @property
    def truncated_weights(self) -> Array:
        """Weights capped at √n times their mean, which bounds their variance."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        weights = np.minimum(weights, weights.sum() / np.sqrt(len(weights)))
        return np.asarray(weights / weights.sum())

    def resample_indices(self, size: int) -> Array:
        """Choose `size` indices by systematic resampling of the truncated weights."""
        return resample_systematically(self.truncated_weights, size)
