"""Every use of nbgrader's Python API, which has no stability guarantee.

nbgrader keeps the gradebook and serves the marking pages. It executes no notebook.
"""

import glob
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from nbformat import NotebookNode
from traitlets.config import Config
lazy from alembic.script import ScriptDirectory
lazy from nbgrader import api, dbutil, nbgraderformat, preprocessors
lazy from nbgrader.apps import api as formgrader_api
lazy from nbgrader.server_extensions.formgrader.handlers import template_path
lazy from sqlalchemy import URL

from course_kit.cells import is_answer_cell, is_grade_cell
from instructor.grading import GradingError

DATABASE_TIMEOUT_SECONDS = 60  # for a lock that the formgrader holds (empirical)


def get_points(notebook: NotebookNode) -> dict[str, float]:
    """Return the points of each graded cell, in order."""
    cells = filter(is_grade_cell, notebook.cells)
    return {cell.id: float(cell.metadata.nbgrader.points) for cell in cells}


def remove_solutions(notebook: NotebookNode, text_stub: str) -> NotebookNode:
    """Replace solutions by stubs, clear outputs, lock cells and add checksums.

    Raises ValueError if a solution marker or the cell metadata is invalid.
    """
    config = Config({"ClearSolutions": {"text_stub": text_stub}})
    steps = (
        preprocessors.LockCells,
        preprocessors.ClearSolutions,
        preprocessors.ClearOutput,
        preprocessors.CheckCellMetadata,
        preprocessors.ComputeChecksums,
    )
    try:
        for step in steps:
            notebook, _ = step(config=config).preprocess(notebook, {})
    except (RuntimeError, nbgraderformat.ValidationError) as error:
        raise ValueError(str(error)) from error
    return notebook


def patch_formgrader(root: Path) -> None:
    """Patch the formgrader of this process, whose course directory is `root`."""
    # Its Autograde button would run a notebook unconfined.
    response = {"success": False, "error": "Use make grade instead.", "log": ""}
    formgrader_api.NbGraderAPI.autograde = lambda *arguments, **options: response

    # It puts `root` in glob patterns unescaped, so a "[" there hides every set.
    def find_paths(pattern: str) -> list[str]:
        return glob.glob(pattern.replace(str(root), glob.escape(str(root)), 1))

    formgrader_api.glob = SimpleNamespace(glob=find_paths)


def build_formgrader_config(
    root: Path, templates: Path, filters: dict[str, str]
) -> Config:
    """Configure the formgrader to render with the template `marking`."""
    config = Config()
    config.CourseDirectory.db_url = _build_database_url(root)
    # Nothing is exchanged, but the formgrader warns unless this directory exists.
    config.Exchange.root = str(root)
    directories = [str(templates), template_path]
    config.HTMLExporter.template_name = "marking"
    config.HTMLExporter.extra_template_basedirs = directories
    config.HTMLExporter.extra_template_paths = directories
    config.HTMLExporter.filters = filters
    return config


@dataclass(frozen=True)
class Grade:
    """One cell's entry in the gradebook. `score` is None until it is marked."""

    score: float | None
    max_score: float
    auto_score: float | None
    manual_score: float | None


@dataclass(frozen=True)
class Marks:
    """One submission's grades and the marker's comments, by cell id."""

    grades: dict[str, Grade]
    comments: dict[str, str]

    @property
    def total(self) -> float:
        return sum((grade.score or 0.0 for grade in self.grades.values()), 0.0)

    @property
    def max_total(self) -> float:
        return sum(grade.max_score for grade in self.grades.values())

    @property
    def is_complete(self) -> bool:
        return all(grade.score is not None for grade in self.grades.values())

    @property
    def unmarked_points(self) -> float:
        return sum(g.max_score for g in self.grades.values() if g.score is None)


class SetGradebook:
    """One set's part of the gradebook. Its assignment and notebook share a name."""

    def __init__(self, gradebook: api.Gradebook, set_name: str) -> None:
        self.gradebook = gradebook
        self.set_name = set_name

    def register_cells(self, starter: NotebookNode) -> None:
        """Create or update the set from its starter. New cells need marking."""
        gradebook, names = self.gradebook, (self.set_name, self.set_name)
        gradebook.update_or_create_assignment(self.set_name)
        kernelspec = json.dumps(starter.metadata.get("kernelspec", {}))
        notebook = gradebook.update_or_create_notebook(*names, kernelspec=kernelspec)
        points = get_points(starter)
        if removed := {cell.name for cell in notebook.grade_cells} - points.keys():
            if notebook.submissions:
                raise GradingError(
                    f"{self.set_name} has lost {', '.join(sorted(removed))} since it "
                    "was graded. Restore it, or grade into a new directory with --into."
                )
            gradebook.remove_notebook(*names)
            notebook = gradebook.add_notebook(*names, kernelspec=kernelspec)
        for cell in starter.cells:
            if is_grade_cell(cell):
                gradebook.update_or_create_grade_cell(
                    cell.id, *names, max_score=points[cell.id], cell_type=cell.cell_type
                )
            if is_answer_cell(cell):
                gradebook.update_or_create_solution_cell(cell.id, *names)
        for submission in notebook.submissions:
            graded_ids = {grade.cell_id for grade in submission.grades}
            commented_ids = {comment.cell_id for comment in submission.comments}
            for cell in notebook.grade_cells:
                if cell.id not in graded_ids:
                    gradebook.db.add(api.Grade(cell_id=cell.id, notebook=submission))
            for cell in notebook.solution_cells:
                if cell.id not in commented_ids:
                    gradebook.db.add(api.Comment(cell_id=cell.id, notebook=submission))
        gradebook.db.commit()

    def read_marks(self, key: str) -> Marks | None:
        """Return the marks of the student `key`, if there is a submission."""
        try:
            submission = self._find_submission(key)
        except api.MissingEntry:
            return None
        grades = {
            grade.name: Grade(
                None if grade.needs_manual_grade else grade.score,
                grade.cell.max_score,
                grade.auto_score,
                grade.manual_score,
            )
            for grade in submission.grades
        }
        comments = submission.comments
        return Marks(grades, {c.name: c.manual_comment or "" for c in comments})

    def save_scores(
        self, key: str, scores: Mapping[str, float | None], changed_cells: set[str]
    ) -> None:
        """Store automatic scores. Manual ones in `changed_cells` need confirming."""
        self.gradebook.update_or_create_student(key)
        with self.gradebook.db.no_autoflush:  # nbgrader links rows before adding them
            self.gradebook.update_or_create_submission(self.set_name, key)
        for grade in self._find_submission(key).grades:
            grade.auto_score = scores[grade.name]
            if grade.manual_score is None:
                grade.needs_manual_grade = grade.auto_score is None
            elif grade.name in changed_cells:
                grade.needs_manual_grade = True
        self.gradebook.db.commit()

    def request_review(self, key: str, cell_ids: set[str]) -> None:
        """Leave those of `cell_ids` that have no manual score to be marked."""
        for grade in self._find_submission(key).grades:
            if grade.name in cell_ids and grade.manual_score is None:
                grade.needs_manual_grade = True
        self.gradebook.db.commit()

    def _find_submission(self, key: str) -> api.SubmittedNotebook:
        return self.gradebook.find_submission_notebook(
            self.set_name, self.set_name, key
        )


@contextmanager
def open_gradebook(root: Path, set_name: str) -> Iterator[SetGradebook]:
    """Open, or create, the gradebook of the nbgrader course directory `root`."""
    # For a new database, nbgrader would run whichever `alembic` is first on PATH.
    with patch.object(api, "get_alembic_version", _get_schema_version):
        gradebook = api.Gradebook(_build_database_url(root))
    with gradebook:
        yield SetGradebook(gradebook, set_name)


def _get_schema_version() -> str | None:
    return ScriptDirectory(dbutil.ALEMBIC_DIR).get_current_head()


def _build_database_url(root: Path) -> str:
    query = {"timeout": str(DATABASE_TIMEOUT_SECONDS)}
    url = URL.create("sqlite", database=str(root / "gradebook.db"), query=query)
    return url.render_as_string()
