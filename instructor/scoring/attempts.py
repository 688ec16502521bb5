"""Judge the functions that may answer a problem, and turn the best into a score."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from nbformat import NotebookNode

from course_kit.homework.errors import Cause
from course_kit.homework.invocation import EXCEPTION_PREFIX
from course_kit.homework.verdict import Status, Verdict
from course_kit.workspace.merge import STUB_NOTE
from instructor.scoring.master import CodeProblem
from instructor.scoring.process import WorkerError
from instructor.scoring.results import ProblemScore
from instructor.scoring.session import Definition, Session, shorten_note

MAX_ATTEMPT_COUNT = 4  # candidate functions for each problem (empirical)
# A later cell can remove these causes, by defining what the function calls.
CAUSES_TO_RETRY = {Cause.NOT_ATTEMPTED, Cause.UNDEFINED_NAME}
EVENT_BY_CAUSE = {
    Cause.TIMEOUT: "was stopped by the timeout, perhaps in an endless loop",
    Cause.CALL_LIMIT: "was stopped by a call limit, perhaps in an endless loop",
    Cause.OUT_OF_MEMORY: "ran out of memory",
}
LABEL_BY_CAUSE = {
    Cause.WRONG_RESULT: "A wrong result that matches no known mistake.",
    Cause.NOT_ATTEMPTED: "Not attempted.",
}


@dataclass(frozen=True)
class Attempt:
    definition: Definition
    verdict: Verdict

    @property
    def is_attempted(self) -> bool:
        return self.verdict.status is not Status.NOT_ATTEMPTED

    @property
    def rank(self) -> tuple[float, bool]:
        """Order by points. An answer that earns none ranks above only the stub."""
        return self.verdict.points, self.is_attempted

    @property
    def causes(self) -> set[Cause]:
        return {failure.mistake.cause for failure in self.verdict.failures.values()}


class ProblemAttempts:
    """The attempts at one problem of one notebook, all on the inputs of `seed`."""

    def __init__(self, problem: CodeProblem, session: Session, seed: int) -> None:
        self._problem, self._session, self._seed = problem, session, seed
        self._attempts: dict[Definition, Attempt] = {}
        self._judged_definitions: list[Definition] = []
        self._crash_notes: list[str] = []

    def judge_current_definition(self) -> None:
        """Judge the function that has the problem's name, as its check cell would."""
        named = [d for d in self._list_definitions() if d.is_named]
        if named:
            self._judge_definition(named[-1])

    def judge_other_definitions(self) -> None:
        """After the last cell, judge the other candidates until one passes."""
        retried = [d for d, a in self._attempts.items() if a.causes & CAUSES_TO_RETRY]
        candidates = [
            definition
            for definition in reversed(self._list_definitions())
            if definition in retried or definition not in self._judged_definitions
        ]
        candidates.sort(key=lambda definition: not definition.is_named)
        for definition in candidates[:MAX_ATTEMPT_COUNT]:
            # Beside an attempted answer, a function of another name is its helper.
            is_helper = not definition.is_named and self._has_named_attempt()
            if not (is_helper or self._has_passed()):
                self._judge_definition(definition)

    def build_score(self, cells: Sequence[NotebookNode]) -> ProblemScore:
        problem = self._problem
        best = max(self._attempts.values(), key=lambda a: a.rank, default=None)
        reasons = [] if self._has_passed() else self._list_review_reasons(best, cells)
        notes = tuple(map(shorten_note, [*reasons, *self._list_notes(best, cells)]))
        feedback = str(best.verdict) if best else ""
        mistakes = _list_mistake_labels(best.verdict) if best else ()
        if reasons:
            if not best or best.verdict.status is not Status.TO_MARK:
                feedback = f"{Status.TO_MARK} {'; '.join(notes)}.\n{feedback}".strip()
            return ProblemScore(None, problem.points, feedback, (), notes)
        if best is None:
            feedback = (
                f"{Status.NOT_ATTEMPTED} No cell defines `{problem.function_name}`."
            )
            note = f"no cell defines `{problem.function_name}`"
            return ProblemScore(0, problem.points, feedback, (), (note,))
        points = problem.points * best.verdict.points / best.verdict.max_points
        return ProblemScore(round(points, 2), problem.points, feedback, mistakes, notes)

    def _list_definitions(self) -> list[Definition]:
        return self._session.definitions[self._problem.function_name]

    def _has_named_attempt(self) -> bool:
        return any(d.is_named and a.is_attempted for d, a in self._attempts.items())

    def _has_passed(self) -> bool:
        return any(a.verdict.status is Status.PASSED for a in self._attempts.values())

    def _judge_definition(self, definition: Definition) -> None:
        if self._session.is_exhausted:
            return
        self._judged_definitions.append(definition)
        invoker = partial(self._session.call_function, definition)
        rng = np.random.default_rng(self._seed)
        try:
            verdict = self._problem.problem.judge_answer(
                invoker, rng, self._problem.solution
            )
        except WorkerError as error:
            self._crash_notes.append(
                f"Python {error} in {self._describe_definition(definition)}"
            )
            return
        # A function that only has the same parameters may be a helper.
        if definition.is_named or verdict.points:
            self._attempts[definition] = Attempt(definition, verdict)

    def _describe_definition(self, definition: Definition) -> str:
        return f"`{self._problem.function_name}` (cell {definition.cell_id})"

    def _list_review_reasons(
        self, best: Attempt | None, cells: Sequence[NotebookNode]
    ) -> list[str]:
        """Return the reasons why a score below full points may be too low."""
        name, session = self._problem.function_name, self._session
        reasons = list(self._crash_notes)
        if session.is_exhausted:
            return [
                *reasons,
                f"`{name}` may not have been run, after crashes or timeouts",
            ]
        header = re.compile(rf"^\s*def\s+{name}\b", re.MULTILINE)
        defining_ids = {d.cell_id for d in self._list_definitions() if d.is_named}
        for cell in cells:
            has_failed = (
                cell.id == self._problem.answer_id and cell.id in session.error_notes
            )
            has_header = header.search(cell.source) and not self._is_stub(cell)
            if cell.id not in defining_ids and (has_header or has_failed):
                cause = session.error_notes.get(
                    cell.id, f"cell {cell.id} did not run it"
                )
                reasons.append(f"`{name}` was not defined: {cause}")
        if best:
            subject = self._describe_definition(best.definition)
            reasons += [f"{subject}: {text}" for text in best.verdict.review_reasons]
            if Cause.MISSING_MODULE in best.causes:
                reasons.append(f"{subject}: {_get_message(best, Cause.MISSING_MODULE)}")
            if Cause.UNDEFINED_NAME in best.causes and session.error_notes:
                cause = next(iter(session.error_notes.values()))
                reasons.append(f"{subject} uses an undefined name, after {cause}")
        return reasons

    def _list_notes(
        self, best: Attempt | None, cells: Sequence[NotebookNode]
    ) -> list[str]:
        answer_id = self._problem.answer_id
        if best is None:
            return []
        subject, verdict = self._describe_definition(best.definition), best.verdict
        notes = [
            f"{subject} {e}" for c, e in EVENT_BY_CAUSE.items() if c in best.causes
        ]
        if Cause.UNDEFINED_NAME in best.causes:
            notes.append(f"{subject}: {_get_message(best, Cause.UNDEFINED_NAME)}")
        if best.definition.cell_id != answer_id:
            notes.append(f"{subject} was graded in place of cell {answer_id}")
        if verdict.failures and all(f.is_unseen for f in verdict.failures.values()):
            notes.append(f"{subject} passes the published inputs, but not unseen ones")
        if verdict.status is Status.NOT_ATTEMPTED:
            notes += [
                f"{subject} is edited, but still reaches a stub"
                for cell in cells
                if cell.id == answer_id and not self._is_stub(cell)
            ]
        return notes

    def _is_stub(self, cell: NotebookNode) -> bool:
        source: str = cell.source.strip()
        return source == self._problem.stub or source.startswith(STUB_NOTE)


def _get_message(attempt: Attempt, cause: Cause) -> str:
    mistakes = (failure.mistake for failure in attempt.verdict.failures.values())
    message = next(mistake.message for mistake in mistakes if mistake.cause is cause)
    return message.partition("\n")[0].removeprefix(EXCEPTION_PREFIX)


def _list_mistake_labels(verdict: Verdict) -> tuple[str, ...]:
    """Return the hints given or, if there is none, the kinds of failure."""
    mistakes = [failure.mistake for failure in verdict.failures.values()]
    labels = [mistake.hint for mistake in mistakes if mistake.hint] or [
        LABEL_BY_CAUSE.get(mistake.cause, "The function raised an exception.")
        for mistake in mistakes
    ]
    return tuple(dict.fromkeys(labels))
