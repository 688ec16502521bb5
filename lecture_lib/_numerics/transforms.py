"""The log and logit transforms between a box and an unbounded scale."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from lecture_lib._core.types import Array

# Distances past a boundary, in multiples of a point's distance from it. Empirical.
PROBE_DISTANCES = 4.0 ** np.array([-15, -8, -3, -1, 0, 1, 2, 4])
MAX_PROBE_POINTS = 4
MAX_LOG = 700  # exp overflows at 709.8
MIN_GAP = 1e-300  # from a bound at 0, near underflow


class Support:
    """A box. A coordinate has a log scale if it has one bound, or a logit scale if two.

    `low` and `high` are the given bounds moved inwards by one float, so that rounding
    never puts θ on a bound, where a density may be +inf.
    """

    def __init__(self, low: Array, high: Array) -> None:
        self.low = np.where(low > -np.inf, np.nextafter(low, high) + MIN_GAP, low)
        self.high = np.where(high < np.inf, np.nextafter(high, low) - MIN_GAP, high)
        # Coordinates with the same bounds are transformed together.
        pairs = dict.fromkeys(zip(self.low.tolist(), self.high.tolist(), strict=True))
        pairs.pop((-np.inf, np.inf), None)
        self._groups = [
            (np.flatnonzero((self.low == a) & (self.high == b)), a, b) for a, b in pairs
        ]

    @classmethod
    def find(cls, log_density: Callable[[Array], Array], points: Array) -> Self:
        """Find boundaries at 0 and 1 that hold at each of `points`."""
        k = points.shape[1]
        base_points = points[:: math.ceil(len(points) / MAX_PROBE_POINTS)]

        def select_bounded(j: Array, boundary: float, outward: float) -> Array:
            """Return those of the coordinates j whose support ends at `boundary`."""
            j = j[(outward * (points[:, j] - boundary) < 0).all(axis=0)]
            for distances in [-PROBE_DISTANCES[:1], PROBE_DISTANCES]:
                moved = np.tile(base_points, (len(j), len(distances), 1, 1))
                gaps = abs(base_points[:, j].T - boundary)[:, None] * distances[:, None]
                moved[np.arange(len(j)), :, :, j] = boundary + outward * gaps
                inside = log_density(moved.reshape(-1, k)) > -np.inf
                j = j[
                    (inside.reshape(gaps.shape) == (distances[0] < 0)).all(axis=(1, 2))
                ]
            return np.asarray(j)

        low, high = np.full(k, -np.inf), np.full(k, np.inf)
        positive = select_bounded(np.arange(k), 0, -1)
        low[positive], high[select_bounded(positive, 1, 1)] = 0, 1
        return cls(low, high)

    def __bool__(self) -> bool:
        return bool(self._groups)

    def unconstrain(self, thetas: Array) -> Array:
        """Return θ on the unbounded scale."""
        u = thetas.copy()
        for columns, low, high in self._groups:
            x = thetas[..., columns]
            gaps = [abs(x - end) + MIN_GAP for end in (low, high) if math.isfinite(end)]
            u[..., columns] = np.log(gaps[0] if len(gaps) == 1 else gaps[0] / gaps[1])
        return u

    def constrain(self, u: Array) -> tuple[Array, Array]:
        """Return θ for a point on the unbounded scale, and the log of the Jacobian."""
        thetas, log_jacobian = np.copy(u), np.zeros(u.shape[:-1])
        for columns, low, high in self._groups:
            z, width = u[..., columns], high - low
            exp_z = np.exp(np.minimum(z, MAX_LOG))
            log_jacobian += np.where(z < MAX_LOG, z, -np.inf).sum(axis=-1)
            if width == np.inf:
                thetas[..., columns] = low + exp_z if high == np.inf else high - exp_z
                continue
            low_weight = 1 / (1 + exp_z)
            x = low * low_weight + high * (exp_z * low_weight)
            if low < 0 < high:  # that sum cancels near 0, and this form does not
                from_midpoint = (low + high + width * np.tanh(z / 2)) / 2
                x = np.where(abs(z) < 1, from_midpoint, x)
            thetas[..., columns] = x.clip(low, high, out=x)
            log_jacobian += 2 * np.log(low_weight).sum(axis=-1)
            log_jacobian += len(columns) * math.log(width)
        return thetas, log_jacobian
