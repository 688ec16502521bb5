"""The proposals J_i that a user can give, and their conversion to one interface."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.distributions import draw_variates, is_discrete
from lecture_lib._core.errors import ROUNDING_ADVICE, InvalidProposal
from lecture_lib._core.types import Array, Function


@dataclass(frozen=True)
class Proposal:
    """The notes' J_i, as a function that draws from it and its log density.

    The step number i starts at 1 and counts warm-up. With ``vectorized=True`` both
    functions take every chain's θ at once, one a row.

    Parameters
    ----------
    sample : callable
        ``sample(theta, i, rng)`` returns a candidate from J_i(· | θ).
    log_density : callable
        ``log_density(candidate, theta, i)`` returns log J_i(candidate | θ), or one
        term a coordinate, which are summed. Terms that are the same for the reverse
        move may be left out, so a symmetric J_i can return 0. It must describe
        `sample`: the sampler cannot tell when it does not.
    discrete : bool
        If true, θ is an integer or an array of integers, and can be used as an index.

    Examples
    --------
    Log-normal steps on a Gamma(3, 1) posterior, whose mean is 3:

    >>> import numpy as np
    >>> from lecture_lib import Proposal, metropolis_hastings
    >>> J = Proposal(
    ...     sample=lambda theta, i, rng: theta * rng.lognormal(0, 1),
    ...     log_density=lambda candidate, theta, i: (
    ...         -np.log(candidate) - np.log(candidate / theta) ** 2 / 2
    ...     ),
    ... )
    >>> def log_target(theta):
    ...     return 2 * np.log(theta) - theta if theta > 0 else -np.inf
    >>> draws = metropolis_hastings(log_target, 5000, start=1, proposal=J, rng=1)
    >>> round(draws.mean().value)
    3

    Metropolis within Gibbs, in which step i moves one coordinate:

    >>> def move_one_coordinate(theta, i, rng):
    ...     theta[i % len(theta)] += rng.normal(0, 2.4)
    ...     return theta
    >>> J = Proposal(move_one_coordinate, lambda candidate, theta, i: 0)
    >>> draws = metropolis_hastings(
    ...     lambda t: -t @ t / 2, 5000, start=[0, 0], proposal=J, rng=1
    ... )
    >>> round(draws.acceptance_rate, 1)
    0.4
    """

    sample: Function
    log_density: Function
    discrete: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not (callable(self.sample) and callable(self.log_density)):
            raise InvalidProposal(
                "Proposal takes two functions, sample(theta, i, rng) and "
                f"log_density(candidate, theta, i), not {self.sample!r} and "
                f"{self.log_density!r}. For a symmetric proposal, log_density may "
                "return 0."
            )


@dataclass(frozen=True)
class RandomWalk:
    """The proposal that adds a normal step to θ.

    Parameters
    ----------
    scale : float or array_like
        The standard deviation of a step, or one for each coordinate.

    Examples
    --------
    On a standard normal target, steps of 2.4 are accepted 44% of the time:

    >>> from lecture_lib import RandomWalk, metropolis_hastings
    >>> draws = metropolis_hastings(
    ...     lambda t: -t**2 / 2, 50_000, start=0, proposal=RandomWalk(2.4), rng=1
    ... )
    >>> round(draws.acceptance_rate, 2)
    0.44
    """

    scale: ArrayLike

    def __post_init__(self) -> None:
        scale = np.asarray(self.scale)
        is_numeric = scale.dtype.kind in "fiu" and scale.ndim <= 1
        if not (is_numeric and ((scale > 0) & (scale < np.inf)).all()):
            raise InvalidProposal(
                "The scale of a RandomWalk is a positive standard deviation, or one "
                f"for each coordinate, not {self.scale!r}."
            )

    def _build_sampler(self, dimension: int) -> Function:
        """Return ``sample(theta, i, rng)`` for a θ of `dimension` coordinates."""
        scales = np.asarray(self.scale, float)
        if scales.size not in (1, dimension):
            raise InvalidProposal(
                f"The RandomWalk has {scales.size} scales, but θ has {dimension} "
                "coordinates. Give one scale, or one for each coordinate."
            )
        scale = scales.item() if scales.size == 1 else scales
        return lambda theta, i, rng: (
            theta + scale * rng.standard_normal(theta.shape or None)
        )


class ScipyProposal:
    """Adapts ``proposal(theta, i)``, which returns a scipy distribution."""

    def __init__(
        self, proposal: Callable[[Any, int], Any], starts: Array, vectorized: bool
    ) -> None:
        if not callable(proposal) or hasattr(proposal, "rvs"):
            raise InvalidProposal(
                "proposal must be RandomWalk(scale), Proposal(sample, log_density), or "
                "a function of θ and i that returns a distribution, such as "
                "lambda theta, i: stats.norm(theta, 1)."
            )
        self._proposal, self._vectorized = proposal, vectorized
        self._cache: tuple[Any, Any] = None, None
        theta = (starts if vectorized else starts[0]).astype(float)
        # Only the distribution tells whether θ is an integer, and a discrete proposal
        # may need it as an index to build that distribution.
        try:
            J = self._build_distribution(theta, 1)
        except IndexError, TypeError:
            theta = theta.astype(starts.dtype)
            J = self._build_distribution(theta, 1)
        pilot = self.sample(theta, 1, np.random.default_rng(0))
        self.discrete = is_discrete(J)
        self.is_integer = self.discrete and not np.any(np.append(starts, pilot) % 1)

    def sample(self, theta: Any, i: int, rng: np.random.Generator) -> Any:
        J = self._build_distribution(theta, i)
        # Building a distribution is most of a step's cost, so log_density reuses it.
        self._cache = (theta.tobytes(), i), J
        candidate = draw_variates(J, None, rng)
        if self._vectorized and candidate.size == theta[0].size != theta.size:
            return draw_variates(J, len(theta), rng)  # one J serves every chain
        return candidate

    def log_density(self, candidate: Any, theta: Any, i: int) -> Any:
        key, J = self._cache
        if key != (theta.tobytes(), i):
            J = self._build_distribution(theta, i)
        return J.logpmf(candidate) if self.discrete else J.logpdf(candidate)

    def _build_distribution(self, theta: Any, i: int) -> Any:
        J = self._proposal(theta.copy(), i)
        if isinstance(J, list | tuple) and any(hasattr(part, "cdf") for part in J):
            raise InvalidProposal(
                "proposal(theta, i) returned several distributions. It must return "
                "one, of the whole θ, such as stats.norm(theta, [0.3, 2]). That cannot "
                f"mix discrete and continuous coordinates. {ROUNDING_ADVICE}"
            )
        if not (hasattr(J, "logpdf") or hasattr(J, "logpmf")):
            raise InvalidProposal(
                f"proposal(theta, i) returned {J!r}. It must return the distribution "
                "of the candidate, such as stats.norm(theta, 1), not a draw from it. "
                "To draw the candidate yourself, use Proposal(sample, log_density)."
            )
        return J
