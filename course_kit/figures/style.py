"""The matplotlib style and the colours of every figure in the course."""

from functools import cache
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure
lazy from matplotlib.rcsetup import cycler

WIDTH_INCHES = 6  # empirical: 12-point text is legible at the width of a phone

# Mostly Okabe and Ito's palette, distinguishable with common colour blindness.
COLORS = {
    "prior": "#E69F00",  # orange
    "posterior": "#0072B2",  # blue
    "envelope": "#CC79A7",  # pink
    "accepted": "#009E73",  # green
    "rejected": "#D55E00",  # vermilion
    "exact": "#1A1A1A",  # black
    "simulated": "#56B4E9",  # sky blue
    "accent": "#882255",  # wine
    "muted": "#8C8C8C",  # grey
}


@cache
def _use_course_style() -> None:
    # Global, because artists read rcParams when created, after figure() has returned.
    cycle = ["posterior", "prior", "accepted", "envelope", "simulated", "rejected"]
    matplotlib.rcParams.update(
        {
            "font.size": 12,
            "axes.titlesize": 12,
            "axes.titlelocation": "left",
            "figure.titlesize": 12,
            "figure.constrained_layout.h_pad": 0.07,
            "figure.constrained_layout.w_pad": 0.07,
            "xtick.labelsize": 11,
            "ytick.labelsize": 11,
            "legend.fontsize": 11,
            "legend.edgecolor": "none",
            "legend.framealpha": 0.85,
            "legend.handlelength": 1.5,
            "legend.labelspacing": 0.3,
            "legend.columnspacing": 1.2,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": "#555555",
            "xtick.color": "#555555",
            "ytick.color": "#555555",
            "xtick.labelcolor": "#333333",
            "ytick.labelcolor": "#333333",
            "axes.prop_cycle": cycler(color=[COLORS[name] for name in cycle]),
            "lines.linewidth": 2,
            "image.cmap": "Blues",
        }
    )


def figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.6, **subplots: Any
) -> tuple[Figure, Any]:
    """Start a fresh figure in the course's style.

    Parameters
    ----------
    rows, columns : int
        The grid of axes.
    height : float
        In inches. Every figure is six inches wide, so that its text reads on a phone.
    **subplots
        Passed to matplotlib's ``subplots``, as in ``sharex=True``.

    Returns
    -------
    fig, axes
        As from ``plt.subplots``. Pass ``fig`` to `show`, or return it to `slider`.
    """
    _use_course_style()
    fig = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    return fig, fig.subplots(rows, columns, **subplots)
