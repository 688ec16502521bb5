"""A number with its error."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

# Bounds on the relative rounding error of one operation, and of a sum. Empirical.
RELATIVE_ROUNDING, RELATIVE_SUM_ROUNDING = 1e-15, 1e-14
TWO_DIGIT_THRESHOLD = 1.95  # leading digits below this round to 1.9 or less
# Empirical: other magnitudes are easier to read with an exponent.
FIXED_POINT_EXPONENTS = range(-5, 7)
MAX_ERROR_DECIMALS = 6


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A value and its error, printed to the precision of the error.

    Attributes
    ----------
    value : float or ndarray
        The estimate at full precision, or an array of them.
    error : float or ndarray
        From draws, the Monte Carlo standard error. From quadrature, a bound.

    Examples
    --------
    >>> from lecture_lib import Estimate
    >>> Estimate(0.62280613, 0.00051)
    0.6228 ± 0.0005
    >>> alpha, beta = Estimate([11.80676, -0.185799], [0.052, 0.00076])
    >>> beta
    -0.1858 ± 0.0008
    >>> beta.value
    -0.185799
    """

    value: Any
    error: Any

    def __post_init__(self) -> None:
        pair = np.array(np.broadcast_arrays(self.value, self.error), dtype=float)
        value, error = pair.tolist() if pair.ndim == 1 else pair
        object.__setattr__(self, "value", value)
        object.__setattr__(self, "error", error)

    def __float__(self) -> float:
        return float(self.value)

    def _reject_arithmetic(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "An Estimate is a value with an error. To round it, compare it or "
            "calculate with it, use its .value."
        )

    __lt__ = __le__ = __gt__ = __ge__ = __round__ = __array_ufunc__ = _reject_arithmetic
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = (
        _reject_arithmetic
    )
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = _reject_arithmetic
    __neg__ = __abs__ = _reject_arithmetic

    def __getitem__(self, index: Any) -> Estimate:
        return Estimate(self.value[index], self.error[index])

    def __iter__(self) -> Iterator[Estimate]:
        if not np.ndim(self.value):
            raise TypeError("This Estimate is one number. Use its .value and .error.")
        return map(Estimate, self.value, self.error, strict=True)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Estimate)
            and np.array_equal(self.value, other.value)
            and np.array_equal(self.error, other.error)
        )

    def __format__(self, spec: str) -> str:
        if np.ndim(self.value):
            return f"[{', '.join(format(part, spec) for part in self)}]"
        if spec[-1:].isalpha() or spec.endswith("%"):  # a format for numbers
            return f"{self.value:{spec}} ± {self.error:{spec}}"
        return format(_format_with_uncertainty(self.value, self.error), spec)

    def __repr__(self) -> str:
        return format(self)


def _format_with_uncertainty(value: float, error: float) -> str:
    """Round to the error's first significant digit, or two if the first is a 1."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{value:.12g} ± {error:g}"
    error = max(error, math.ulp(value))
    decimal_exponent = math.floor(math.log10(error / TWO_DIGIT_THRESHOLD))
    value, error = round(value, -decimal_exponent), round(error, -decimal_exponent)
    exponent = math.floor(math.log10(max(abs(value), error)))
    if exponent not in FIXED_POINT_EXPONENTS:
        digits, unit = exponent - decimal_exponent, 10.0**exponent
        return f"({value / unit:z.{digits}f} ± {error / unit:.{digits}f})e{exponent}"
    digits = max(-decimal_exponent, 0)
    error_text = (
        f"{error:.2g}" if digits > MAX_ERROR_DECIMALS else f"{error:.{digits}f}"
    )
    return f"{value:z.{digits}f} ± {error_text}"
