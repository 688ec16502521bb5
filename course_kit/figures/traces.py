"""Trace plots and marginal histograms of a sampler's draws."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.figure import Figure

from course_kit.figures.display import show
from course_kit.figures.style import COLORS, figure
from lecture_lib import Draws, Posterior

CHAIN_COLORS = [COLORS[name] for name in ("posterior", "prior", "accepted", "envelope")]
# All empirical, for legibility.
ROWS_PER_FIGURE = 12
MAX_COORDINATES = 120
BIN_COUNT = 40
ROW_INCHES, MARGIN_INCHES, MIN_HEIGHT_INCHES = 1.1, 0.9, 2.6


def plot_draws(draws: Draws, names: Sequence[str] | str | None = None) -> None:
    """Show each coordinate's trace beside its marginal distribution.

    Of many chains, four are traced, among them those with the least and the greatest
    mean, so that an outlying chain is seen. The histograms use every draw.

    Parameters
    ----------
    draws : Draws
        From `metropolis_hastings`, `gibbs` or `rejection_sample`, or
        ``Draws.from_chain(values)`` for a chain of your own.
    names : list of str, optional
        A label for each coordinate, in place of ``draws.names``.
    """
    if not isinstance(draws, Draws):
        advice = (
            "Its points have unequal weights and no trace, so use its summary()."
            if isinstance(draws, Posterior)
            else "Wrap a chain of your own as Draws.from_chain(values)."
        )
        raise TypeError(f"plot_draws needs Draws, not {type(draws).__name__}. {advice}")
    coordinates = np.moveaxis(np.atleast_3d(draws.values), 2, 0)
    k = len(coordinates)
    if k > MAX_COORDINATES:
        raise ValueError(
            f"{k:,} coordinates are too many to plot; the limit is {MAX_COORDINATES}. "
            "Choose some, as in Draws(draws.values[:, :, :10])."
        )
    names = draws.names if names is None else names
    labels = [names] if isinstance(names, str) else list(names)
    if len(labels) != k:
        raise ValueError(f"Give one name for each coordinate: {k}, not {len(labels)}.")
    for first in range(0, k, ROWS_PER_FIGURE):
        rows = slice(first, first + ROWS_PER_FIGURE)
        show(
            _draw_rows(coordinates[rows], labels[rows]),
            alt=f"Traces and histograms of the draws of {', '.join(labels[rows])}.",
        )


def _draw_rows(coordinates: NDArray[np.float64], labels: list[str]) -> Figure:
    fig, rows = figure(
        len(labels),
        2,
        height=max(MIN_HEIGHT_INCHES, MARGIN_INCHES + ROW_INCHES * len(labels)),
        width_ratios=[3, 1],
        sharey="row",
        squeeze=False,
    )
    for (trace, marginal), chains, label in zip(rows, coordinates, labels, strict=True):
        for chain, color in zip(_select_chains(chains), CHAIN_COLORS, strict=False):
            trace.plot(chain, color=color, linewidth=0.6, alpha=0.75)
        trace.set(ylabel=label, xmargin=0)
        trace.tick_params(labelbottom=trace is rows[-1, 0])
        trace.locator_params(axis="x", nbins=5)
        marginal.stairs(
            *np.histogram(chains, _choose_bins(chains)),
            orientation="horizontal",
            fill=True,
            color=COLORS["simulated"],
        )
        marginal.set(xticks=[])
        marginal.spines.bottom.set_visible(False)
    chain_count = coordinates.shape[1]
    traced_count = min(chain_count, len(CHAIN_COLORS))
    prefix = "" if traced_count == chain_count else f"{traced_count} of "
    rows[0, 0].set_title(
        "trace" if chain_count == 1 else f"{prefix}{chain_count} chains"
    )
    rows[0, 1].set_title("all draws")
    rows[-1, 0].set_xlabel("draw")
    return fig


def _select_chains(chains: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return chains evenly spaced by the rank of their means, in index order."""
    ranks = np.linspace(0, len(chains) - 1, len(CHAIN_COLORS)).round().astype(int)
    return chains[np.unique(chains.mean(axis=1).argsort()[ranks])]


def _choose_bins(values: NDArray[np.float64]) -> int | NDArray[np.float64]:
    """Return a bin count, or for integers edges with equally many integers per bin."""
    if not (values == values.round()).all():
        return BIN_COUNT
    low, high = values.min(), values.max()
    width = np.ceil((high - low + 1) / BIN_COUNT)
    return np.arange(low - 0.5, high + width, width)
