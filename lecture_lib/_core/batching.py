"""The user's functions, as validated functions of a batch of θ."""

import math
import tracemalloc
from typing import Any, Final

import numpy as np

from lecture_lib._core.errors import (
    InvalidVectorization,
    Refusal,
    add_rounding_hint,
    format_theta,
)
from lecture_lib._core.types import Array, Function

type ErrorTypes = tuple[type[Exception], ...]

DOMAIN_ERRORS = (ArithmeticError, ValueError)  # math.log raises where np.log gives NaN
MAX_CHUNK_BYTES = 2**26  # of temporary arrays in one call of a vectorized function
MIN_CHUNK_ROWS = 8  # 64 MB for each temporary array, with 10⁶ observations
MAX_NONFINITE_ROWS = 5000  # above the size of quadrature's first scan
# A matrix product rounds differently in a batch. Both tolerances are empirical.
BATCH_RELATIVE_TOLERANCE = 1e-9
BATCH_RANGE_TOLERANCE = 1e-5  # as a share of the batch's range of values, up to 1
# Column-major, so that theta[:, j] and a sum over coordinates run on contiguous data.
BATCH_ORDER: Final = "F"
VECTORIZATION_ADVICE = (
    "With vectorized=True it is given a batch of m values of θ, of shape (m,) or "
    "(m, k), and must return m numbers, each from its own θ. Take coordinates as "
    "theta[:, j] and sum with axis=-1, or leave out vectorized=True."
)


def _find_finite_rows(values: Array) -> Array:
    return np.flatnonzero(np.isfinite(values).reshape(len(values), -1).all(axis=1))


class BatchedFunction:
    """A user's function of one θ, or of a batch, as a function of a batch.

    Calling it on an array of shape (m,) or (m, k) gives floats of shape
    ``(m, *shape)``. The function receives a copy. A vectorized function receives
    chunks, whose size follows from the memory that it was measured to allocate
    for each row.
    """

    def __init__(
        self,
        function: Function,
        *,
        vectorized: bool,
        name: str,
        shape: tuple[int, ...] = (),
    ) -> None:
        if not callable(function):
            raise Refusal(f"{name} must be a function of θ, but it is {function!r}.")
        self.function, self.vectorized, self.name = function, vectorized, name
        self.shape = shape
        self._vectorization_verified = self._was_called = False
        self._chunk_rows, self._measured_rows = MIN_CHUNK_ROWS, 0

    def __call__(self, thetas: Array, nan_errors: ErrorTypes = ()) -> Array:
        """Evaluate each row. A row that raises one of `nan_errors` gives NaN."""
        if not len(thetas):
            return np.empty((0, *self.shape))
        if not self.vectorized:
            return self._convert_results(self._call_rows(thetas, nan_errors), thetas)
        chunks = []
        while len(thetas) > self._chunk_rows:
            chunk, thetas = thetas[: self._chunk_rows], thetas[self._chunk_rows :]
            chunks.append(self._call_and_resize_chunks(chunk, nan_errors))
        values = self._call_chunk(thetas, nan_errors)
        return np.concatenate([*chunks, values]) if chunks else values

    def _call_rows(self, thetas: Array, nan_errors: ErrorTypes) -> list[Any]:
        results: list[Any] = []
        remaining_rows = iter(thetas.copy())
        while True:
            try:
                results.extend(map(self.function, remaining_rows))
            except nan_errors:
                results.append(np.full(self.shape, np.nan))
            except (TypeError, IndexError) as error:
                theta = thetas[len(results)]
                add_rounding_hint(error, self.function, theta, vectorized=False)
                raise
            else:
                return results

    def _call_and_resize_chunks(self, thetas: Array, nan_errors: ErrorTypes) -> Array:
        """Evaluate a chunk, and grow later chunks to `MAX_CHUNK_BYTES`.

        The cost is measured in bytes and not in seconds, so that the chunks, and
        with them the rounding of a seeded run, are reproducible.
        """
        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        tracemalloc.reset_peak()
        try:
            values = self._call_chunk(thetas, nan_errors)
            retained_bytes, peak_bytes = tracemalloc.get_traced_memory()
        finally:
            if not was_tracing:
                tracemalloc.stop()
        # A function may skip its work outside the support, so those rows count only
        # once there have been too many to go on in small chunks.
        self._measured_rows += len(thetas)
        row_count = len(_find_finite_rows(values))
        if not row_count and self._measured_rows > MAX_NONFINITE_ROWS:
            row_count = len(thetas)
        row_limit = row_count * MAX_CHUNK_BYTES // max(peak_bytes - retained_bytes, 1)
        self._chunk_rows = max(self._chunk_rows, 2 ** row_limit.bit_length() // 2)
        return values

    def _call_chunk(self, thetas: Array, nan_errors: ErrorTypes) -> Array:
        """Evaluate a batch, bisecting it to find the rows that raise `nan_errors`."""
        try:
            if self._vectorization_verified or (len(thetas) == 1 and self._was_called):
                return self._convert_results(
                    self.function(thetas.copy(BATCH_ORDER)), thetas
                )
            self._was_called = True
            return self._call_and_validate_vectorization(thetas)
        except nan_errors as error:
            if isinstance(error, Refusal) and Exception not in nan_errors:
                raise
        if len(thetas) == 1:
            return np.full((1, *self.shape), np.nan)
        halves = np.array_split(thetas, 2)
        return np.concatenate([self._call_chunk(half, nan_errors) for half in halves])

    def _convert_results(self, results: Any, thetas: Array) -> Array:
        """Return floats of shape ``(m, *shape)``, or refuse."""
        try:
            values = np.array(results)
        except ValueError:  # a mixture of numbers and arrays of one number
            values = np.concatenate([np.ravel(result) for result in results])
        if values.dtype.kind not in "fiub":
            index = np.argmin([isinstance(v, float | int) for v in values.flat])
            theta = thetas[index % len(thetas)]
            raise Refusal(
                f"{self.name} must return a real number, but at θ = "
                f"{format_theta(theta)} it returned {values.item(index)!r:.80}. "
                "Does every branch end in a return?",
                theta=theta,
            )
        size = math.prod(self.shape)
        expected_shape = (len(thetas), *self.shape)
        if values.shape == expected_shape or (size == 1 and values.size == len(thetas)):
            return values.astype(float, copy=False).reshape(expected_shape)
        if self.vectorized:
            raise InvalidVectorization(
                f"{self.name} returned shape {values.shape} for a batch of shape "
                f"{thetas.shape}. {VECTORIZATION_ADVICE}"
            )
        index = np.argmax([np.size(result) != size for result in results])
        expected = f"shape {self.shape}" if self.shape else "one number"
        raise Refusal(
            f"Sum over the observations, or pick one coordinate: {self.name} must "
            f"return {expected}, but at θ = {format_theta(thetas[index])} it returned "
            f"shape {np.shape(results[index])}.",
            theta=thetas[index],
        )

    def _call_and_validate_vectorization(self, thetas: Array) -> Array:
        """Evaluate a batch, and confirm that two of its rows give the same alone."""
        values = self._call_unverified(thetas)
        finite_rows = _find_finite_rows(values)
        if len(finite_rows):
            rows, value_range = finite_rows[[0, -1]], np.ptp(values[finite_rows])
        else:
            rows, value_range = np.array([0]), 0
        for row in rows:
            alone = self._call_unverified(thetas[[row]])[0]
            tolerance = BATCH_RELATIVE_TOLERANCE * (1 + abs(values[row]))
            tolerance += BATCH_RANGE_TOLERANCE * min(value_range, 1)
            if len(finite_rows):
                is_equal = (abs(alone - values[row]) <= tolerance).all()
            else:
                is_equal = np.allclose(alone, values[row], equal_nan=True)
            if not is_equal:
                raise InvalidVectorization(
                    f"{self.name} gives {format_theta(alone)} at θ = "
                    f"{format_theta(thetas[row])} alone, but "
                    f"{format_theta(values[row])} in a batch. {VECTORIZATION_ADVICE}",
                    theta=thetas[row],
                )
        # A coordinate that is equal in every row could hide a sum across the batch.
        varies = (thetas[finite_rows] != thetas[rows[0]]).any(axis=0)
        self._vectorization_verified = bool(varies.all())
        return values

    def _call_unverified(self, thetas: Array) -> Array:
        try:
            results = self.function(thetas.copy(BATCH_ORDER))
        except (ValueError, TypeError, IndexError) as error:
            add_rounding_hint(error, self.function, thetas, vectorized=True)
            raise InvalidVectorization(
                f"{self.name} raised {error!r:.300} on a batch. {VECTORIZATION_ADVICE}"
            ) from error
        return self._convert_results(results, thetas)
