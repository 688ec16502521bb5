"""The feedback page and the instructor's overview: single files that work offline.

nbgrader's own feedback loads MathJax from another host, and shows an unmarked proof
as 0.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

from jinja2 import Environment, PackageLoader
from nbformat import NotebookNode

from instructor.grading.markdown import render_markdown, render_output
from instructor.grading.nbgrader_adapter import Marks, get_points
from instructor.grading.records import Record

MAX_LISTED_MISTAKES = 3  # for each problem (empirical)
SECTION_HEADING = re.compile(r"^## +(.*?)(?: *\([^()]*points?\))? *$", re.MULTILINE)

TEMPLATES = Environment(loader=PackageLoader("instructor.grading"), autoescape=True)
TEMPLATES.filters |= {
    "markdown": render_markdown,
    "output": render_output,
    "number": "{:g}".format,
}


class SubmissionStatus(StrEnum):
    """The values of the column `status` in grades.csv."""

    GRADED = "graded"
    TO_MARK = "to mark"
    NOT_GRADED = "not graded"
    NO_OWNER = "no owner"
    NO_SUBMISSION = "no submission"


@dataclass(frozen=True)
class Result:
    """A record with its marks, if it was graded, and all its notes."""

    record: Record
    marks: Marks | None
    notes: list[str]

    @property
    def status(self) -> SubmissionStatus:
        if self.marks and self.marks.is_complete:
            return SubmissionStatus.GRADED
        if self.marks:
            return SubmissionStatus.TO_MARK
        if not self.record.key:
            return SubmissionStatus.NO_OWNER
        if self.notes:
            return SubmissionStatus.NOT_GRADED
        return SubmissionStatus.NO_SUBMISSION


@dataclass(frozen=True)
class ProblemSummary:
    title: str
    max_score: float
    scores: list[float]
    unmarked_count: int
    mistakes: list[tuple[str, int]]

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None


def render_feedback(notebook: NotebookNode, record: Record, marks: Marks) -> str:
    template = TEMPLATES.get_template("feedback.html.j2")
    return template.render(cells=notebook.cells, student=record, marks=marks)


def render_overview(
    set_number: int, starter: NotebookNode, results: Sequence[Result]
) -> str:
    totals = [r.marks.total for r in results if r.marks and r.marks.is_complete]
    return TEMPLATES.get_template("overview.html.j2").render(
        set_number=set_number,
        status_counts=Counter(result.status for result in results),
        mean_total=fmean(totals) if totals else None,
        max_total=sum(get_points(starter).values()),
        problems=_summarize_problems(starter, results),
        results=results,
    )


def _summarize_problems(
    starter: NotebookNode, results: Sequence[Result]
) -> list[ProblemSummary]:
    points = get_points(starter)
    graded = [(result.record, result.marks) for result in results if result.marks]
    summaries = []
    headings: list[str] = []
    for cell in starter.cells:
        if cell.cell_type == "markdown":
            headings += SECTION_HEADING.findall(cell.source)
        if cell.id not in points:
            continue
        scores = [marks.grades[cell.id].score for _, marks in graded]
        mistake_counts = Counter(
            mistake
            for record, _ in graded
            for mistake in dict.fromkeys(record.mistakes.get(cell.id, []))
        )
        summaries.append(
            ProblemSummary(
                title=headings[-1] if headings else cell.id,
                max_score=points[cell.id],
                scores=[score for score in scores if score is not None],
                unmarked_count=scores.count(None),
                mistakes=mistake_counts.most_common(MAX_LISTED_MISTAKES),
            )
        )
    return summaries
