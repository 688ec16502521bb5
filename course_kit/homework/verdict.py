"""The result of one check, and its text for the student."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from course_kit.homework.errors import Mistake

LINE_WIDTH = 80  # the conventional width of a terminal


class Status(StrEnum):
    NOT_ATTEMPTED = "○ Not attempted."
    PASSED = "✓ Passed."
    FAILED = "✗ Not right yet."
    TO_MARK = "? To be marked by your instructor."


@dataclass(frozen=True, eq=False)
class Failure:
    """A mistake, with the call that exposed it."""

    mistake: Mistake
    call: str
    is_unseen: bool

    def __str__(self) -> str:
        origin = ", an input used only in grading" if self.is_unseen else ""
        return f"{self.mistake}\nThe call was {self.call}{origin}."


@dataclass(frozen=True)
class Verdict:
    """`parts` maps each part to its points, and `failures` to its first failure."""

    status: Status
    parts: Mapping[str, float]
    failures: Mapping[str, Failure]
    success_message: str
    review_reasons: tuple[str, ...]
    printed: str

    @property
    def max_points(self) -> float:
        return sum(self.parts.values())

    @property
    def points(self) -> float:
        return self.max_points - sum(self.parts[part] for part in self.failures)

    def __str__(self) -> str:
        score = f"{self.points:g} of {self.max_points:g} points."
        match self.status:
            case Status.PASSED:
                lines = [f"{self.status} {score} {self.success_message}"]
            case Status.NOT_ATTEMPTED:
                lines = [f"{self.status} {next(iter(self.failures.values())).mistake}"]
            case Status.FAILED:
                lines = [f"{self.status} {score}", *self._list_part_lines()]
            case Status.TO_MARK:
                lines = [f"{self.status} {' '.join(self.review_reasons)}"]
                lines += self._list_part_lines() if self.failures else []
        text = "\n  ".join(map(_wrap_line, lines))
        if self.printed:
            text += f"\n  Your code printed:\n{textwrap.indent(self.printed, '    ')}"
        return text

    def _list_part_lines(self) -> list[str]:
        """List the parts, with each failure once, under the last part that it fails."""
        last_parts = {self.failures.get(part): part for part in self.parts}
        lines = []
        for part, points in self.parts.items():
            failure = self.failures.get(part)
            mark, earned = ("✗", 0) if failure else ("✓", points)
            lines.append(f"{mark} {part}: {earned:g} of {points:g}")
            if failure and last_parts[failure] == part:
                lines += [f"    {line}" for line in str(failure).splitlines()]
        return lines


def _wrap_line(line: str) -> str:
    indent = " " * (2 + len(line) - len(line.lstrip()))
    return textwrap.fill(line, LINE_WIDTH, subsequent_indent=indent)
