"""One interface to scipy's kinds of distribution."""

from typing import Any

import numpy as np

from lecture_lib._core.errors import Refusal
from lecture_lib._core.types import Array

PILOT_SIZE = 1000


def is_discrete(distribution: Any) -> bool:
    """Tell whether a scipy distribution has a mass function and no density."""
    if not hasattr(distribution, "logpdf"):
        return True
    # The newer classes all have a logpmf, and a logpdf that is +inf at an atom.
    return hasattr(distribution, "logpmf") and bool(
        np.isposinf(distribution.logpdf(distribution.median())).all()
    )


def draw_variates(h: Any, count: int | None, rng: np.random.Generator) -> Array:
    """Return `count` draws from a scipy distribution, or one with no batch axis."""
    if not hasattr(h, "rvs"):
        return np.asarray(h.sample(count or (), rng=rng))
    if count and hasattr(h, "dist"):  # its `size` includes the parameters' shape
        shape = count, *np.broadcast(0, *h.args, *h.kwds.values()).shape
        return np.asarray(h.rvs(size=shape, random_state=rng))
    options = {"size": count} if count else {}
    return np.asarray(h.rvs(random_state=rng, **options))


class Distribution:
    """A scipy distribution of any kind, as draws and log densities of a batch.

    Attributes
    ----------
    pilot : ndarray
        `PILOT_SIZE` draws from a fixed seed.
    shape : tuple
        The shape of one draw.
    low, high : ndarray
        The bounds of the support in each coordinate.
    """

    def __init__(self, h: Any) -> None:
        if isinstance(h, list | tuple):
            raise Refusal(
                "proposal must be one distribution of the whole θ, not a list. For "
                "independent coordinates give arrays of parameters, as in "
                "stats.t([30, 4], loc=[0, 5], scale=[1, 2])."
            )
        self._h = h
        try:
            self.discrete = is_discrete(h)
            self._log_density = h.logpmf if self.discrete else h.logpdf
            self._parameter_shape = np.shape(h.median()) if hasattr(h, "median") else ()
            self.pilot = self.draw(PILOT_SIZE, np.random.default_rng(0))
            if self.pilot.ndim > 2 or np.isnan(self.log_density(self.pilot)).any():
                raise ValueError("its draws are not usable as θ")
        except (AttributeError, TypeError, ValueError) as error:
            raise Refusal(
                "proposal must be a scipy.stats distribution with valid parameters and "
                "a density for each coordinate of θ, such as stats.uniform(0, 1) or "
                f"stats.multivariate_t([0, 0], df=4). With this one: {error}"
            ) from None
        self.shape = self.pilot.shape[1:]
        support = h.support() if hasattr(h, "support") else (-np.inf, np.inf)
        self.low, self.high = (np.broadcast_to(e, self.shape).ravel() for e in support)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        draws = draw_variates(self._h, size, rng)
        if self.discrete and not hasattr(self._h, "rvs"):
            return draws.astype(int)
        return draws[:, None] if getattr(self._h, "dim", 0) == 1 else draws

    def log_density(self, thetas: Array) -> Array:
        """Arrays of parameters stand for independent coordinates."""
        values = np.reshape(self._log_density(thetas), (len(thetas), -1))
        return np.asarray(values.sum(axis=1) if self._parameter_shape else values[:, 0])
