"""The exploration check for a Gibbs sampler, which has no joint density to evaluate.

Short chains restart from draws in which one block has been displaced, and must rejoin
the draws. An error at such a state is never a reason to refuse.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from warnings import catch_warnings

import numpy as np

from lecture_lib._core.errors import (
    IMPROPER_ADVICE,
    ImproperPosterior,
    Refusal,
    UnexploredRegion,
    format_theta,
)
from lecture_lib._core.types import Array
from lecture_lib._numerics.chain_statistics import compute_split_rhat
from lecture_lib.diagnostics.exploration import MIN_ARRIVALS
from lecture_lib.diagnostics.integrability import build_pole_error
from lecture_lib.diagnostics.probe import DrawSummary

# Every constant here is empirical. Distances are in standard deviations of the draws.
BASE_RANDOM_CALLS, RANDOM_CALLS_PER_VALUE = 10_000, 100

DISPLACEMENTS = (-100, -5, 5, 100)
REJOIN_QUANTILE = 0.1  # a chain has rejoined once it is between this and 1 less this
CHUNK_SWEEPS = (1, 3, 12, 48)  # the last chunk describes where unreturned chains are
CONFIRMATION_CHUNK_SWEEPS = (48, 192)  # then half a chain's length, or at least:
MIN_CONFIRMATION_SWEEPS = 200
MAX_TRAPPED_RHAT = 1.2  # above it, the chains are still on their way back
MAX_NEAR_DISTANCE = 4.5  # a normal has 7e-6 of its mass beyond
BASIN_RADIUS = 6  # in the trapped chains' own standard deviations
BASIN_SHARES = 1e-3, 1 / 3  # the least and greatest share of the way to the draws

SCALE_FACTORS = (1e-20, 1e20)
MIN_JUMP = 5  # in log θ: one sweep that gains this much has met the prior's bulk
DRIFT_SWEEPS = 25  # so few that a chain stays where the sampler is scale-free
MAX_DRIFT_SWEEPS = 20_000  # in all chains together
DRIFT_STANDARD_ERRORS = 3.3
MAX_IMPROPER_INDEX = 0.4  # a flat prior on a standard deviation gives τ² the index ½

# ``run(states, sweep_count, rng, first_block)`` returns shape (sweep, chain, k).
type SweepRunner = Callable[[Array, int, np.random.Generator, int], Array]


class _LimitedGenerator(np.random.Generator):
    """Raises after `remaining_calls`, to end a rejection loop that cannot accept."""

    remaining_calls: int

    def __getattribute__(self, name: str) -> Any:
        attributes = super().__getattribute__("__dict__")
        attributes["remaining_calls"] -= 1
        if attributes["remaining_calls"] < 0:
            raise TimeoutError("The conditional exceeded its limit of random draws.")
        return super().__getattribute__(name)


def diagnose_restarts(
    run_sweeps: SweepRunner,
    blocks: Sequence[Array],
    chain_count: int,
    values: Array,
    names: Sequence[str],
) -> Refusal | None:
    """Return evidence that `values` miss a mode, or that the posterior is improper.

    `blocks` has each conditional's coordinates. A restart runs `chain_count` chains.
    """
    check = _RestartCheck(run_sweeps, chain_count, values, names)
    with np.errstate(all="ignore"), catch_warnings(action="ignore"):
        return next(filter(None, check.diagnose_blocks(blocks)), None)


class _RestartCheck:
    def __init__(
        self,
        run_sweeps: SweepRunner,
        chain_count: int,
        values: Array,
        names: Sequence[str],
    ) -> None:
        self.run_sweeps, self.names = run_sweeps, names
        self.draws = draws = DrawSummary(values)
        self.confirmation_sweeps = max(values.shape[1] // 2, MIN_CONFIRMATION_SWEEPS)
        rows = np.linspace(0, draws.draw_count - 1, chain_count).astype(int)
        self.base_states = draws.series[:, rows].T
        self.is_integer = (draws.subsample % 1 == 0).all(axis=0)
        ordered = np.sort(draws.subsample, axis=0)
        rank = int(REJOIN_QUANTILE * len(ordered))
        self.bulk_low, self.bulk_high = ordered[rank], ordered[-1 - rank]
        self.rng = _LimitedGenerator(np.random.PCG64(0))

    def diagnose_blocks(self, blocks: Sequence[Array]) -> Iterator[Refusal | None]:
        draws = self.draws
        for block, coordinates in enumerate(blocks):
            for j in coordinates[self.is_integer[coordinates]]:
                for value in self.list_rare_neighbours(j):
                    yield self.diagnose_trap(block, np.array([j]), value)
            continuous = coordinates[~self.is_integer[coordinates]]
            positive = continuous[draws.low[continuous] > 0]
            for factor in SCALE_FACTORS if len(positive) else ():
                yield self.diagnose_drift(block, positive, factor)
            for distance in DISPLACEMENTS if len(continuous) else ():
                displaced = self.displace_centre(distance)[continuous]
                yield self.diagnose_trap(block, continuous, displaced)

    def list_rare_neighbours(self, j: int) -> list[float]:
        """Return the other values of an indicator that seldom or never changes."""
        series, median = self.draws.series[j], self.draws.quartiles[1, j]
        if np.count_nonzero(np.diff(series)) >= 2 * MIN_ARRIVALS:
            return []
        return [v for v in (median - 1, median + 1) if v >= min(self.draws.low[j], 0)]

    def displace_centre(self, distance: float) -> Array:
        """Move every coordinate from the centre, keeping it in (0, ∞) or (0, 1)."""
        draws = self.draws
        is_positive = draws.low > 0
        lower = np.where(is_positive, draws.low / 2, -np.inf)
        upper = np.where(is_positive & (draws.high < 1), (1 + draws.high) / 2, np.inf)
        return np.asarray(np.clip(draws.centre + distance * draws.sd, lower, upper))

    def try_sweeps(
        self, states: Array, sweep_count: int, first_block: int
    ) -> Array | None:
        """Return shape (sweep, chain, k), or None if a conditional fails."""
        limit = BASE_RANDOM_CALLS + RANDOM_CALLS_PER_VALUE * states.size * sweep_count
        self.rng.remaining_calls = limit
        try:
            return self.run_sweeps(states, sweep_count, self.rng, first_block)
        except Exception:  # noqa: BLE001 (the state is the check's own)
            return None

    def run_until_rejoined(
        self, states: Array, coordinates: Array, chunks: Sequence[int], first_block: int
    ) -> Array | None:
        """Return the last chunk's path, or None once half the chains rejoin."""
        has_rejoined = np.zeros((len(states), len(coordinates)), bool)
        for sweep_count in chunks:
            if (path := self.try_sweeps(states, sweep_count, first_block)) is None:
                return None
            series = path[..., coordinates]
            has_rejoined |= (
                (series >= self.bulk_low[coordinates])
                & (series <= self.bulk_high[coordinates])
            ).any(axis=0)
            if (has_rejoined.mean(axis=0) >= 0.5).all():
                return None
            states = path[-1]
        # Fill the batch with the chains that have not rejoined in the worst coordinate.
        is_trapped = ~has_rejoined[:, has_rejoined.mean(axis=0).argmin()]
        assert path is not None
        return path[:, np.resize(np.flatnonzero(is_trapped), len(states))]

    def diagnose_trap(
        self, block: int, coordinates: Array, displaced: Array | float
    ) -> UnexploredRegion | None:
        """Restart with `coordinates` displaced, and refuse if the chains stay away."""
        states = self.base_states.copy()
        states[:, coordinates] = displaced
        # The other blocks are drawn first, so that they respond to the displacement.
        path = self.run_until_rejoined(states, coordinates, CHUNK_SWEEPS, block + 1)
        if path is None or self.is_negligible(path, block, coordinates):
            return None
        chunks = [*CONFIRMATION_CHUNK_SWEEPS, self.confirmation_sweeps]
        path = self.run_until_rejoined(path[-1], coordinates, chunks, block + 1)
        if path is None:
            return None
        j = int(coordinates[self.measure_distances(path)[coordinates].argmax()])
        is_stationary = compute_split_rhat(path[..., j].T) < MAX_TRAPPED_RHAT
        if not (is_stationary or self.is_integer[j]):
            return None
        theta = path[-1, 0].reshape(self.draws.theta_shape)
        return UnexploredRegion(
            f"There is another mode near θ = {format_theta(theta)}. Chains restarted "
            f"there did not rejoin the draws of {self.names[j]} in {sum(chunks):,} "
            "sweeps, so the sampler cannot weigh it. If the modes are copies, as when "
            "a mixture's labels can swap, restrict the support to one. If not, draw "
            "the coordinates that hold each other in place as one block, or integrate "
            "one of them out.",
            theta=theta,
            coordinate=j,
        )

    def measure_distances(self, path: Array) -> Array:
        """Return each continuous coordinate's distance from the draws."""
        distances = abs(path.mean(axis=(0, 1)) - self.draws.centre) / self.draws.sd
        return np.asarray(np.where(self.is_integer, 0, np.nan_to_num(distances)))

    def is_negligible(self, path: Array, block: int, coordinates: Array) -> bool:
        """Tell whether trapped chains are far from the draws, in a narrow basin.

        Two modes' weighted densities are equal at the boundary of their basins. If
        that is close to one mode, and far in the other's tail, the first has no mass.
        """
        if self.measure_distances(path).max() < MAX_NEAR_DISTANCE:
            return False
        offsets = np.where(
            self.is_integer, 0, self.draws.centre - path.mean(axis=(0, 1))
        )
        share = BASIN_RADIUS * np.nanmin(path.std(axis=(0, 1)) / abs(offsets))
        states = path[-1] + np.clip(share, *BASIN_SHARES) * offsets
        return (
            self.run_until_rejoined(states, coordinates, CHUNK_SWEEPS[:-1], block)
            is None
        )

    def diagnose_drift(
        self, block: int, coordinates: Array, factor: float
    ) -> ImproperPosterior | None:
        """Restart with positive `coordinates` times `factor`, and test the drift.

        Far from the data, log θ is a random walk. With drift μ towards the draws and
        variance σ² a sweep, the posterior's tail index is 2μ/σ², so no drift means
        infinite mass. The test is sequential, and inconclusive after
        `MAX_DRIFT_SWEEPS`.
        """
        states = self.base_states.copy()
        states[:, coordinates] *= factor
        inward = -np.sign(np.log(factor))

        def sample_increments(sweep_count: int) -> Array | None:
            if (path := self.try_sweeps(states, sweep_count, block + 1)) is None:
                return None
            log_path = np.log(abs(np.vstack([states[None], path])[..., coordinates]))
            return inward * np.diff(log_path, axis=0)

        if (increments := sample_increments(1)) is None:
            return None
        is_pending = ~(increments[0].min(axis=0) > MIN_JUMP)
        drift = squares = np.zeros(len(coordinates))
        round_count = max(MAX_DRIFT_SWEEPS // (DRIFT_SWEEPS * len(states)), 1)
        for completed_rounds in range(1, round_count + 1):
            if (
                not is_pending.any()
                or (increments := sample_increments(DRIFT_SWEEPS)) is None
            ):
                return None
            # A Metropolis step may make its jump in any sweep.
            is_pending &= increments.max(axis=(0, 1)) < 2 * MIN_JUMP
            drift = drift + increments.sum(axis=(0, 1))
            squares = squares + (increments**2).sum(axis=(0, 1))
            index = 2 * drift / squares
            margin = DRIFT_STANDARD_ERRORS * 2 / np.sqrt(squares)
            final_margin = margin * np.sqrt(completed_rounds / round_count)
            is_pending &= (index < margin) & (final_margin < MAX_IMPROPER_INDEX)
            is_improper = is_pending & (index + margin < MAX_IMPROPER_INDEX)
            for j in coordinates[is_improper].tolist():
                if factor < 1:
                    return build_pole_error(self.names[j], j, 0)
                return ImproperPosterior(
                    f"Chains restarted at {self.names[j]} = {states[0, j]:.3g} do not "
                    f"drift back to the draws. {IMPROPER_ADVICE}",
                    coordinate=j,
                    value=np.inf,
                )
        return None
