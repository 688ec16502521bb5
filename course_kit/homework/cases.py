"""Check a deterministic answer on a table of cases."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_kit.homework.answer import Answer, Case
from course_kit.homework.assertions import DEFAULT_ATOL, DEFAULT_RTOL, expect_close
from course_kit.homework.errors import Cause, Mistake

# A method that just meets `rtol` at home must not fail in grading. Empirical.
MIN_UNSEEN_RTOL = 1e-3


@dataclass(frozen=True)
class Field:
    """An item of a returned tuple. If `part` is given, a wrong item fails it alone."""

    label: str
    part: str | None = None
    rtol: float = DEFAULT_RTOL
    atol: float = DEFAULT_ATOL


def widen_rtol(rtol: float, case: Case) -> float:
    """Return the relative tolerance to use for `case`."""
    if case.is_unseen:
        return max(rtol * case.tolerance_factor, MIN_UNSEEN_RTOL)
    return rtol


@contextmanager
def _override_nonfinite_hint(case: Case) -> Iterator[None]:
    """Give a nan or an infinity the hint of `case`, in place of the general one."""
    try:
        yield
    except Mistake as mistake:
        if mistake.cause is Cause.NOT_FINITE and case.hint:
            raise Mistake(mistake.message, case.hint, mistake.cause) from None
        raise


def expect_results(
    answer: Answer,
    label: str,
    published: Iterable[Case],
    unseen: Iterable[tuple[Any, ...]],
    *,
    rtol: float = DEFAULT_RTOL,
    atol: float = DEFAULT_ATOL,
) -> None:
    """Require the answer to return each case's expected number or array."""
    for case in answer.iterate_cases(published, unseen):
        with _override_nonfinite_hint(case):
            actual = answer.call_array(np.shape(case.expected), *case.arguments)
        expect_close(
            actual,
            case.expected,
            label,
            rtol=widen_rtol(rtol, case),
            atol=atol,
            mistakes=case.mistakes,
            otherwise=case.hint,
        )


def expect_tuples(
    answer: Answer,
    fields: Mapping[str, Field],
    published: Iterable[Case],
    unseen: Iterable[tuple[Any, ...]],
) -> None:
    """Require the answer to return each case's expected tuple.

    A case's `mistakes` holds a mapping of hints for each name in `fields`.
    """
    for case in answer.iterate_cases(published, unseen):
        expected = dict(zip(fields, case.expected, strict=True))
        shapes = {name: np.shape(value) for name, value in expected.items()}
        result = answer.call_tuple(shapes, *case.arguments)
        for name, field in fields.items():
            with answer.score_part(field.part) if field.part else nullcontext():
                with _override_nonfinite_hint(case):
                    actual = result[name]
                expect_close(
                    actual,
                    expected[name],
                    field.label,
                    rtol=widen_rtol(field.rtol, case),
                    atol=field.atol,
                    mistakes=case.mistakes.get(name),
                    otherwise=case.hint,
                )
