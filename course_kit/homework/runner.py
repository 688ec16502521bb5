"""Run a check on an answer, and return or print the verdict."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.random import Generator

from course_kit.homework.answer import Answer, Invoker
from course_kit.homework.errors import Cause, Mistake
from course_kit.homework.history import is_stale
from course_kit.homework.invocation import ALGORITHMS, invoke
from course_kit.homework.verdict import Status, Verdict

# A check raises Mistake, or returns a sentence on what the answer has shown.
type Check = Callable[[Answer, Generator], str]

# Fixed, so that running a check again at home gives the same verdict.
HOME_SEED = 543


class NotPassed(AssertionError):
    """A check that had to pass did not."""


class Problem:
    """The check of one problem. Call it on your function to see the verdict."""

    def __init__(
        self, check: Check, parts: Mapping[str, float], allows_library_samplers: bool
    ) -> None:
        self.check, self.parts = check, parts
        self.name = check.__name__
        self.allows_library_samplers = allows_library_samplers
        self._latest: tuple[Callable[..., Any], Verdict] | None = None

    def __call__(self, function: Callable[..., Any]) -> None:
        self._latest = None
        if is_stale(function):
            print(
                f"{Status.FAILED} The last run of your answer's cell failed, so Python "
                "still holds\n  an older version of the function. Correct that cell "
                "and run it, then this one."
            )
            is_passed = False
        else:
            rng = np.random.default_rng(HOME_SEED)
            verdict = self.judge_answer(partial(invoke, function), rng)
            self._latest = function, verdict
            is_passed = verdict.status is Status.PASSED
            print(verdict)
        # nbgrader's own autograder gives full points to a cell that raises nothing.
        if not is_passed and "NBGRADER_EXECUTION" in os.environ:
            raise NotPassed(f"{self.name} did not pass.")

    def get_latest_verdict(self) -> Verdict | None:
        """Return the latest verdict, or None if the answer has changed since."""
        if self._latest is None:
            return None
        function, verdict = self._latest
        return None if is_stale(function) else verdict

    def judge_answer(
        self,
        invoker: Invoker,
        rng: Generator,
        solution: Callable[..., Any] | None = None,
    ) -> Verdict:
        """Run the check, with its unseen cases if the master's `solution` is given."""
        answer = Answer(invoker, self.parts, rng, solution)
        success_message, review_reasons = "", []
        try:
            with answer.score_part(*self.parts):
                success_message = self.check(answer, rng)
        except ConnectionError:  # the worker has exited, which the scorer handles
            raise
        except Exception as error:  # noqa: BLE001 (the fault may be the check's own)
            review_reasons.append(f"The check itself raised {error!r}.")
            answer.fail_parts(
                Mistake(
                    "The check could not use what your function returned.",
                    "Compare it with what the docstring asks for.",
                ),
                *self.parts,
            )
        if answer.library_samplers and not self.allows_library_samplers:
            # A sampler calls `algorithms` itself, so name the sampler if there is one.
            name = min(answer.library_samplers - {ALGORITHMS}, default=ALGORITHMS)
            review_reasons.append(
                f"The function calls lecture_lib.{name}, but the problem asks you to "
                "write the method yourself."
            )
        if len(answer.failures) < len(self.parts):
            review_reasons = review_reasons or answer.review_reasons
        return Verdict(
            _get_status(answer, len(self.parts), needs_review=bool(review_reasons)),
            self.parts,
            answer.failures,
            success_message,
            tuple(review_reasons),
            answer.printed.getvalue().rstrip(),
        )


def _get_status(answer: Answer, part_count: int, *, needs_review: bool) -> Status:
    causes = [failure.mistake.cause for failure in answer.failures.values()]
    if needs_review:
        return Status.TO_MARK
    if causes == [Cause.NOT_ATTEMPTED] * part_count:
        return Status.NOT_ATTEMPTED
    return Status.FAILED if causes else Status.PASSED


def problem(
    parts: Mapping[str, float], *, allows_library_samplers: bool = False
) -> Callable[[Check], Problem]:
    """Make a check into the function that a notebook calls on an answer.

    `parts` maps the name of each part to its points. An answer that calls one of
    lecture_lib's samplers is left to mark, unless `allows_library_samplers` is true.
    """
    if not isinstance(parts, Mapping) or not parts:
        raise TypeError('Give the points of each part: @problem({"the result": 4}).')
    return lambda check: Problem(check, parts, allows_library_samplers)


def list_problems(homework: ModuleType) -> list[Problem]:
    """List the checks of one set, in order."""
    return [value for value in vars(homework).values() if isinstance(value, Problem)]


def assert_all_passed(homework: ModuleType) -> None:
    """Raise NotPassed unless every check of the set passed when it was last run."""
    verdicts = {p.name: p.get_latest_verdict() for p in list_problems(homework)}
    names = [n for n, v in verdicts.items() if not v or v.status is not Status.PASSED]
    if names:
        raise NotPassed(f"Not passed: {', '.join(names)}.")
