"""The box of integration, and the limits of floating point within it."""

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import Refusal
from lecture_lib._core.types import Array
from lecture_lib._numerics.transforms import Support

MAX_DIMENSION = 3

# All empirical.
MAX_MAGNITUDE = 1e60  # log_target is evaluated only below it
# Mass beyond these suggests more mass where log_target is not evaluated.
LIMIT_MAGNITUDE = 1e55
LIMIT_GAP = 1e-270
LIMIT_RELATIVE_GAP = 1e-14


class Bounds(Support):
    """The validated ``bounds`` argument of `quadrature`.

    Attributes
    ----------
    shape : tuple
        Of one θ: () or (k,).
    """

    def __init__(self, bounds: ArrayLike) -> None:
        pairs = _parse_bounds(bounds)
        self.shape = pairs.shape[:-1]
        super().__init__(*pairs.reshape(-1, 2).T)
        self.k = len(self.low)
        self.is_unbounded = np.isinf(self.low) & np.isinf(self.high)

    def to_theta(self, y: Array) -> Array:
        """Return θ at each row of the unconstrained `y`, in the user's shape."""
        return self.constrain(y)[0].reshape(-1, *self.shape)

    def contains(self, points: Array) -> Array:
        """Return whether each row is below MAX_MAGNITUDE, and not at a bound."""
        is_inside = (points > self.low) & (points < self.high)
        return np.asarray((is_inside & (abs(points) < MAX_MAGNITUDE)).all(axis=1))

    def is_near_float_limit(self, thetas: Array) -> Array:
        """Return whether each θ is almost as large, or near a bound, as it can be."""
        points = thetas.reshape(-1, self.k)
        gaps, magnitudes = (
            np.minimum(points - self.low, self.high - points),
            abs(points),
        )
        is_near_bound = gaps < LIMIT_RELATIVE_GAP * magnitudes + LIMIT_GAP
        return np.asarray((is_near_bound | (magnitudes > LIMIT_MAGNITUDE)).any(axis=1))


def _parse_bounds(bounds: ArrayLike) -> Array:
    message = (
        "bounds must be (low, high) with low < high, or one such pair for each "
        f"coordinate, not {bounds!r}. An end may be np.inf or -np.inf."
    )
    try:
        pairs = np.array(bounds, dtype=float)
    except TypeError, ValueError:
        raise Refusal(message) from None
    if pairs.ndim not in (1, 2) or pairs.shape[-1] != 2 or not pairs.size:
        raise Refusal(message)
    if not (pairs[..., 0] < pairs[..., 1]).all():
        raise Refusal(message)
    if pairs.size > 2 * MAX_DIMENSION:
        raise Refusal(
            f"quadrature's limit is k = {MAX_DIMENSION} coordinates, and bounds has "
            f"{len(pairs)}. A grid's cost grows exponentially with k: use a sampler."
        )
    return np.where(abs(pairs) < MAX_MAGNITUDE, pairs, np.copysign(np.inf, pairs))
