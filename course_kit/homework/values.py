"""Convert what an answer returns to JSON data, and validate it as arrays.

The conversion runs at home too, so that a check sees the same value in both uses.
"""

import base64
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course_kit.homework.errors import OUT_OF_RANGE_HINT, Cause, Mistake
lazy from lecture_lib import Estimate

type Floats = NDArray[np.float64]
type Shape = tuple[int, ...]
type Json = dict[str, Any]

# Limits on a result, which bound the size of a worker's reply. Empirical.
MAX_ARRAY_SIZE = 1_000_000
MAX_NESTING_DEPTH = 4
MAX_IMAGINARY_PART = 1e-9  # rounding error (empirical)
# Limits on a value in a message. Empirical.
MAX_ITEMS_SHOWN = 12
TRUNCATED_ITEMS_SHOWN = 4
MAX_REPR_LENGTH = 200


@dataclass(frozen=True)
class ValueWithError:
    """A decoded `Estimate`: a number, or the pair (estimate, error)."""

    value: Any
    error: Any

    def __float__(self) -> float:
        return float(self.value)

    @property
    def description(self) -> str:
        return f"{describe_value(self.value)} ± {describe_value(self.error)}"


@dataclass(frozen=True)
class Unsupported:
    """A value that is not made of real numbers."""

    description: str


def encode_value(value: Any, depth: int = 0) -> Json | None:
    """Return `value` as JSON data. An unsupported value becomes its description."""
    if value is None:
        return None
    if isinstance(value, Estimate):
        return {"estimate": [encode_value(value.value), encode_value(value.error)]}
    if isinstance(value, tuple) and len(value) <= MAX_ITEMS_SHOWN:
        return _encode_items(value, "tuple", depth)
    if callable(value):
        return {"unsupported": "a function: add the brackets that call it"}
    try:
        return _encode_array(value)
    except TypeError, ValueError, OverflowError:
        if isinstance(value, list | tuple | np.ndarray) and np.iterable(value):
            return _encode_items(value, "list", depth)
        return {"unsupported": describe_value(value)}


def _encode_items(items: Any, kind: str, depth: int) -> Json:
    if depth >= MAX_NESTING_DEPTH or len(items) > MAX_ITEMS_SHOWN:
        return {"unsupported": describe_value(items)}
    return {kind: [encode_value(item, depth + 1) for item in items]}


def _encode_array(value: Any) -> Json:
    array = np.asarray(value)
    if array.size > MAX_ARRAY_SIZE:
        return {"unsupported": f"an array of shape {array.shape}"}
    if array.dtype.kind == "c":  # np.linalg.eig gives a real vector a complex dtype
        if np.any(np.abs(array.imag) > MAX_IMAGINARY_PART):
            return {"unsupported": "complex"}
        array = array.real
    elif array.dtype.kind == "O":  # astype would convert None to nan
        array = np.reshape([float(item) for item in array.flat], array.shape)
    elif array.dtype.kind not in "biuf":
        raise TypeError(f"dtype {array.dtype} is not numeric")
    data = base64.b64encode(array.astype(np.float64).tobytes()).decode()
    return {"array": data, "shape": list(array.shape)}


def decode_value(data: Any) -> Any:
    """Invert `encode_value`. `data` is untrusted, and raises if it is malformed."""
    match data:
        case None:
            return None
        case {"array": str(text), "shape": list(shape)}:
            return np.frombuffer(base64.b64decode(text)).reshape(shape).copy()
        case {"estimate": [value, error]}:
            return ValueWithError(decode_value(value), decode_value(error))
        case {"tuple": list(items)}:
            return tuple(map(decode_value, items))
        case {"list": list(items)}:
            return list(map(decode_value, items))
        case {"unsupported": str(description)}:
            return Unsupported(description[:MAX_REPR_LENGTH])
    raise ValueError("The encoded value is malformed.")


def count_items(value: Any) -> int:
    """Return the length of a decoded `value`, or 0 if it is not a sequence."""
    return len(list(value)) if np.iterable(value) else 0


def read_array(value: Any, shape: Shape, name: str) -> Floats:
    """Return a decoded `value` as finite floats of `shape`, or raise Mistake."""
    expected = "one number" if shape == () else f"an array of shape {shape}"
    prefix = f"The check expected {name} to be {expected}, but it"
    if isinstance(value, ValueWithError):
        value = value.value
    if value is None:
        raise Mistake(f"{prefix} is None.")
    try:
        array = np.asarray(value, dtype=float)
    except TypeError, ValueError:
        raise Mistake(f"{prefix} is {describe_value(value)}.") from None
    if shape == () and array.size == 1:
        array = array.reshape(())
    if shape == () and array.shape == (2,) and isinstance(value, tuple):
        raise Mistake(
            f"{prefix} is the pair {describe_value(value)}.",
            "If that came from `integrate.quad`, the first is the integral and the "
            "second is its error.",
        )
    if array.shape != shape:
        actual = f"has shape {array.shape}" if array.ndim else "is one number"
        raise Mistake(f"{prefix} {actual}.")
    if not np.isfinite(array).all():
        raise Mistake(
            f"There is a nan or an infinity in {name}: {describe_value(array)}.",
            OUT_OF_RANGE_HINT,
            Cause.NOT_FINITE,
        )
    return array


def describe_value(value: Any) -> str:
    """Format `value` for a message, truncating long sequences."""
    match value:
        case float() | np.floating():
            return f"{value:.7g}"
        case np.generic():
            return str(value)
        case np.ndarray() if value.ndim == 0:
            return describe_value(value.item())
        case np.ndarray() | list() | tuple():
            is_long = len(value) > MAX_ITEMS_SHOWN
            shown = value[:TRUNCATED_ITEMS_SHOWN] if is_long else value
            items = [describe_value(item) for item in shown]
            if is_long:
                items.append(f"… {len(value):,} in all")
            opening, closing = "()" if isinstance(value, tuple) else "[]"
            return f"{opening}{', '.join(items)}{closing}"
        case np.random.Generator():
            return "rng"
        case Iterator():
            return "a generator, which list(…) would turn into its values"
        case object(description=str(description)):
            return description
        case _ if callable(value):
            if isinstance(value, np.ufunc):  # its docstring starts with its signature
                return f"np.{value.__name__}"
            return f"<{(inspect.getdoc(value) or 'a function').splitlines()[0]}>"
        case _:
            return repr(value)[:MAX_REPR_LENGTH]
