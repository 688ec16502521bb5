"""The checks that the lectures make: of theorems, of refusals and of their own text."""

import contextlib
import functools
import os
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

lazy from lecture_lib import Estimate, Refusal

# A correct estimate lies outside four standard errors with probability 6e-5.
MAX_COMBINED_ERRORS = 4
# Two exact computations of one value differ by rounding error. Empirical.
RELATIVE_ROUNDING_ERROR = 1e-12
# The tests and the book build set this, so that `check_text` raises.
STRICT_TEXT_VARIABLE = "COURSE_KIT_STRICT_TEXT"


def assert_agree(first: Estimate | ArrayLike, second: Estimate | ArrayLike) -> None:
    """Raise ``AssertionError`` unless two answers are within four combined errors.

    Parameters
    ----------
    first, second : Estimate, number or array
        A plain number is taken as exact. Arrays are compared entry by entry.

    Examples
    --------
    >>> assert_agree(Estimate(0.52, 0.01), 0.5)
    """
    (a, a_error), (b, b_error) = _split_estimate(first), _split_estimate(second)
    if a.ndim and b.ndim and a.shape != b.shape:
        raise AssertionError(f"The answers have shapes {a.shape} and {b.shape}.")
    tolerance = MAX_COMBINED_ERRORS * np.hypot(a_error, b_error)
    tolerance = tolerance + RELATIVE_ROUNDING_ERROR * np.abs(b)
    # An infinite or NaN error would make every comparison pass.
    if not np.all(np.isfinite(tolerance) & (np.abs(a - b) <= tolerance)):
        raise AssertionError(
            f"{first!s} and {second!s} disagree: they differ by {np.abs(a - b)}, "
            f"and {MAX_COMBINED_ERRORS} combined errors come to {tolerance}."
        )


def assert_rounds_to(value: Estimate | float, quoted: str) -> None:
    """Raise ``AssertionError`` unless `value` rounds to the digits of `quoted`.

    Examples
    --------
    >>> assert_rounds_to(0.3249, "0.32")
    """
    expected = Decimal(quoted)
    half_unit = 10.0 ** int(expected.as_tuple().exponent) / 2
    error = abs(float(value) - float(expected))
    if not error <= half_unit + RELATIVE_ROUNDING_ERROR * abs(float(expected)):
        raise AssertionError(f"The text quotes {quoted}, but the value is {value}.")


@contextlib.contextmanager
def check_text() -> Iterator[None]:
    """Enclose assertions that are true only of a lecture's original parameters.

    A failure stops the tests and the book build. A student, who may have changed any
    parameter, gets one notice instead.
    """
    try:
        yield
    except Exception:
        if STRICT_TEXT_VARIABLE in os.environ:
            raise
        _print_notice_once()


@contextlib.contextmanager
def expect_refusal() -> Iterator[None]:
    """Print the block's `Refusal`, or raise ``AssertionError`` if there is none."""
    try:
        yield
    except Refusal as refusal:
        print(f"Refusal: {refusal}")
    else:
        raise AssertionError("Expected a Refusal, but the library gave an answer.")


@functools.cache
def _print_notice_once() -> None:
    print(
        "The text of this lecture describes the original values of its parameters. "
        "The outputs and figures follow yours."
    )


def _split_estimate(answer: Estimate | ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(answer, Estimate):
        return np.asarray(answer.value, float), np.asarray(answer.error, float)
    return np.asarray(answer, float), np.zeros(())
