"""Simulated values of θ, and the estimates that they support."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import Refusal, UnexploredRegion
from lecture_lib._core.estimate import Estimate
from lecture_lib._core.types import Array
from lecture_lib._numerics.chain_statistics import (
    compute_centred_ess,
    compute_ess,
    compute_rhat,
)
from lecture_lib.diagnostics.convergence import check_axis_order, diagnose_convergence
from lecture_lib.diagnostics.diagnosis import Diagnosis
from lecture_lib.posterior.sampled import SampledPosterior, compute_sum_error

# Empirical: an array with more chains than this allows has its axes transposed.
MAX_SHORT_CHAIN_LENGTH = 16  # such chains may be no more numerous than they are long
MAX_CHAINS_PER_DRAW = 20
# Empirical. Chains that disagree more always miss a region, so R-hat is reported first.
MAX_EXPLORED_RHAT = 1.5
ARVIZ_DIMENSIONS = ("chain", "draw")


class Draws(SampledPosterior):
    """Draws from a posterior. Each estimate comes with its Monte Carlo error.

    Estimates are refused if the chains disagree, or if one never moved. Draws hold
    data only, so `pickle` saves them. To hand them to ArviZ, use
    ``az.from_dict({"posterior": draws.to_dict()})``.

    Parameters
    ----------
    values : array_like
        Of shape (chain, draw), or (chain, draw, k). For one chain, `from_chain`.
    names : list of str, optional
        A name for each coordinate, for summaries, plots, messages and ArviZ.
    check : bool
        If false, estimates are given even from chains that have failed.

    Attributes
    ----------
    values : ndarray
        The draws, read-only.
    acceptance_rate : float or None
        The share of candidates accepted after warm-up, if there were candidates.

    Examples
    --------
    >>> import numpy as np
    >>> from lecture_lib import Draws
    >>> draws = Draws(np.random.default_rng(1).normal(5, 1, size=(4, 2500)))
    >>> draws.mean()
    4.989 ± 0.010
    >>> round(draws.rhat, 2)
    1.0
    """

    independent = False  # true of rejection draws, which need no convergence check
    acceptance_rate: float | None = None
    _diagnosis = Diagnosis()
    _discrete: ArrayLike = False

    def __init__(
        self,
        values: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        check: bool = True,
    ) -> None:
        self.values, self._check = _convert_to_chains(values, copy=True), check
        chain_count, size = self.values.shape[:2]
        ratio = 1 if size <= MAX_SHORT_CHAIN_LENGTH else MAX_CHAINS_PER_DRAW
        if chain_count > ratio * size:
            raise _build_shape_refusal(self.values.shape)
        if check:
            check_axis_order(self.values)
        super().__init__(self.values[0, :1], names)

    @classmethod
    def from_chain(
        cls,
        values: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        check: bool = True,
    ) -> Self:
        """Wrap one chain, of shape (draw,) or (draw, k).

        Examples
        --------
        >>> from lecture_lib import Draws
        >>> Draws.from_chain([[0.1, 5.0], [0.3, 4.0], [0.2, 4.5]]).values.shape
        (1, 3, 2)
        """
        if np.ndim(values) not in (1, 2):
            raise Refusal(
                f"One chain has shape (draw,) or (draw, k), not {np.shape(values)}. "
                "For several chains, use Draws(values)."
            )
        return cls(np.asarray(values)[None], names=names, check=check)

    def __repr__(self) -> str:
        chain_count, size, *k = self.values.shape
        return (
            f"<Draws: {chain_count} chain{'s' * (chain_count > 1)} of {size:,} draws"
            f"{f', k = {k[0]}' if k else ''}; see .summary()>"
        )

    def __getstate__(self) -> dict[str, Any]:
        # `_thetas` is a view of `values`, which pickle would store a second time.
        return {key: value for key, value in vars(self).items() if key != "_thetas"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.values = _convert_to_chains(self.values)

    def to_dict(self) -> dict[str, Array]:
        """Each coordinate's draws by name, of shape (chain, draw)."""
        for name in ARVIZ_DIMENSIONS:
            if name in self.names:
                raise Refusal(
                    f"ArviZ would drop the coordinate {name!r}, which is the name of "
                    "one of its dimensions. Choose another name in names."
                )
        return dict(zip(self.names, self._series, strict=True))

    @cached_property
    def rhat(self) -> Any:
        """R-hat of each coordinate: near 1 if the chains agree. One chain is split."""
        return self._map_coordinates(compute_rhat)

    @cached_property
    def ess(self) -> Any:
        """The bulk effective sample size of each coordinate."""
        return self._map_coordinates(compute_ess)

    @cached_property
    def _thetas(self) -> Array:
        return self.values.reshape(-1, *self.values.shape[2:])

    @property
    def _series(self) -> Array:
        """The draws, of shape (coordinate, chain, draw)."""
        return np.moveaxis(np.atleast_3d(self.values), 2, 0)

    def _validate(self) -> None:
        if not self._check:
            return
        reason = self._diagnosis.refusal
        if (
            isinstance(reason, UnexploredRegion)
            and not np.max(self.rhat) < MAX_EXPLORED_RHAT
        ):
            reason = self._convergence_failure or reason
        if reason := reason or self._convergence_failure:
            raise copy(reason)  # a stored exception would accumulate tracebacks

    @cached_property
    def _convergence_failure(self) -> Refusal | None:
        if self.independent:
            return None
        return diagnose_convergence(self.values, self._discrete, self.names)

    def _get_diagnosis(self) -> Diagnosis | None:
        return self._diagnosis if self._check else None

    def _resample_values(self, values: Array) -> Array:
        return values

    def _get_min_ess(self) -> float:
        return len(self._thetas) if self.independent else float(np.min(self.ess))

    def _get_points(self) -> tuple[Array, Array]:
        return self._thetas, np.full(len(self._thetas), 1 / len(self._thetas))

    @np.errstate(all="ignore")
    def _compute_average(self, values: Array) -> Estimate:
        mean, size = values.mean(axis=-1), values.shape[-1]
        if size == 1:
            return Estimate(mean, np.inf)
        deviations = values - mean[..., None]
        ess: Any = size
        if not self.independent:
            series = deviations.reshape(*mean.shape, *self.values.shape[:2])
            ess = compute_centred_ess(series)
            ess = self._diagnosis.discount_ess(ess)
        error = compute_sum_error(deviations, size / ess) / np.sqrt(size * (size - 1))
        is_constant = (values == values[..., :1]).all(axis=-1)
        return Estimate(mean, np.where(is_constant, 0, error))

    def _get_summary_columns(self) -> dict[str, Any]:
        return {
            "ESS": np.ravel(self.ess).tolist(),
            "R-hat": np.ravel(self.rhat).tolist(),
        }

    def _map_coordinates(self, compute_statistic: Callable[[Array], Any]) -> Any:
        results = [float(compute_statistic(each)) for each in self._series]
        return results[0] if self.values.ndim == 2 else np.array(results)


class SamplerDraws(Draws):
    """`Draws` with what the sampler knows about its run. It does not copy `values`.

    Parameters
    ----------
    discrete : bool or array of bool
        Which coordinates are discrete.
    diagnosis : Diagnosis, optional
        The results of the checks that need `log_target`.
    """

    def __init__(
        self,
        values: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        check: bool = True,
        discrete: ArrayLike = False,
        diagnosis: Diagnosis | None = None,
        acceptance_rate: float | None = None,
    ) -> None:
        self.values, self._check = _convert_to_chains(values), check
        SampledPosterior.__init__(self, self.values[0, :1], names)
        self._discrete, self._diagnosis = discrete, diagnosis or Diagnosis()
        self.acceptance_rate = acceptance_rate


def _convert_to_chains(values: ArrayLike, *, copy: bool | None = None) -> Array:
    """Return a read-only array, refused unless it is finite and 2-D or 3-D."""
    try:
        chains = np.asarray(values)
        chains = chains.astype(int if chains.dtype.kind in "iub" else float, copy=False)
    except (ValueError, TypeError) as error:
        raise Refusal("Draws must be numbers, in chains of one length.") from error
    if chains.ndim not in (2, 3) or not chains.size:
        raise _build_shape_refusal(chains.shape)
    # Each coordinate is contiguous in memory, as every query and check reads it.
    series = np.array(np.moveaxis(np.atleast_3d(chains), 2, 0), order="C", copy=copy)
    chains = np.moveaxis(series, 0, 2) if chains.ndim == 3 else series[0]
    if not np.isfinite(series).all():
        chain, draw, *_ = np.argwhere(~np.isfinite(chains))[0]
        raise Refusal(
            f"Draw {draw} of chain {chain} is {chains[chain, draw]}. Draws must be "
            "finite, so look at the step of the sampler that made this one."
        )
    chains.flags.writeable = False
    return chains


def _build_shape_refusal(shape: tuple[int, ...]) -> Refusal:
    return Refusal(
        f"Draws takes shape (chain, draw) or (chain, draw, k), and {shape} does not "
        "look like that. For a single chain use Draws.from_chain(values). If the draws "
        "come first, use values.swapaxes(0, 1)."
    )
