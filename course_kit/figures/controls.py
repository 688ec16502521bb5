"""The values of one slider, and their readouts."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

MAX_STEPS = 10_000  # stops an unbounded iterable
MIN_DIGITS = 3  # significant digits of a readout (empirical)
MAX_DIGITS = 17  # enough to distinguish any two float64 values
MAX_FIXED_POINT = 1e9  # larger floats are written with an exponent
# Empirical bounds on the rounding error of np.linspace and np.arange.
ROUNDING_TOLERANCE = 1e-12
ZERO_TOLERANCE = 1e-15


class Steps:
    """The positions of a slider.

    Parameters
    ----------
    values : iterable of numbers, strings or bools
        One for each position, from left to right.
    start : optional
        The value to open on, which is also the one that prints. The first by default.
    label : str, optional
        Shown beside the slider. The argument's name by default.
    """

    def __init__(self, values: Iterable[Any], *, start: Any = None, label: str = ""):
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"A slider needs a list of values, not {values!r}.")
        self.values: list[Any] = []
        for value in values:
            self.values.append(value.item() if isinstance(value, np.generic) else value)
            if len(self.values) > MAX_STEPS:
                raise ValueError(f"A slider can have at most {MAX_STEPS:,} values.")
        if len(self.values) < 2:
            raise ValueError("A slider needs at least two values to move between.")
        self.label = label
        self.readouts = _format_readouts(self.values)
        self.start_index = 0 if start is None else _find_index(start, self.values)


def _find_index(start: Any, values: list[Any]) -> int:
    if start in values:
        return values.index(start)
    # np.linspace(0, 1, 11) holds 0.30000000000000004, which must match start=0.3.
    for index, value in enumerate(values):
        if (
            isinstance(value, float)
            and isinstance(start, int | float)
            and math.isclose(value, start, abs_tol=ROUNDING_TOLERANCE)
        ):
            return index
    raise ValueError(f"start={start!r} is not one of the slider's values, {values}.")


def _format_readouts(values: list[Any]) -> list[str]:
    """Format the values with the fewest significant digits that keep them distinct."""
    # np.arange(-0.3, 0.2, 0.1) holds 5.6e-17, which is formatted as 0.
    magnitudes = sorted(abs(value) for value in values if isinstance(value, float))
    if len(magnitudes) > 2 and magnitudes[0] < min(
        ZERO_TOLERANCE, ROUNDING_TOLERANCE * magnitudes[1]
    ):
        values = [
            0 if value in (magnitudes[0], -magnitudes[0]) else value for value in values
        ]
    for digits in range(MIN_DIGITS, MAX_DIGITS + 1):
        readouts = [_format_readout(value, digits) for value in values]
        if len(set(readouts)) == len(values):
            return readouts
    repeated = next(text for text in readouts if readouts.count(text) > 1)
    raise ValueError(f"A slider's values must differ, but {repeated} occurs twice.")


def _format_readout(value: Any, digits: int) -> str:
    match value:
        case bool():
            return "on" if value else "off"
        case int():
            text = f"{value:,}"
        case float() if 10**digits <= abs(value) + 0.5 < MAX_FIXED_POINT:
            text = f"{value:,.0f}"
        case float():
            text = f"{value:.{digits}g}"
        case _:
            return str(value)
    return text.replace("-", "−")
