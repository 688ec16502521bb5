"""Score each stored notebook whose inputs have changed, keeping the manual marks."""

import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from itertools import chain

from nbformat import NotebookNode, ValidationError
from tqdm import tqdm

from course_kit.cells import is_proof_cell
from course_kit.hashing import compute_digest
from instructor.errors import CommandError
from instructor.grading.directory import SetDirectory
from instructor.grading.nbgrader_adapter import (
    Marks,
    SetGradebook,
    get_points,
)
from instructor.grading.normalization import (
    find_changed_answers,
    list_written_cells,
    normalize_submission,
    pair_answers,
)
from instructor.grading.records import Record, save_records
from instructor.grading.submission import Submission
from instructor.scoring import NotebookScore, Scorer

MAX_ERROR_LENGTH = 200  # characters in a note (empirical)


@dataclass(frozen=True)
class Job:
    """A normalized notebook to score. `absent_problems` are ids of check cells."""

    record: Record
    notebook: NotebookNode
    notes: list[str]
    input_digest: str
    other_digests: list[str]
    absent_problems: set[str]


@dataclass(frozen=True)
class Autograder:
    directory: SetDirectory
    gradebook: SetGradebook
    starter: NotebookNode
    scorer: Scorer

    def grade_records(self, records: list[Record], job_count: int) -> None:
        """Update the gradebook and `records`, saving both after each student."""
        students = [record for record in records if record.key and record.file]
        jobs = list(filter(None, map(self._prepare_job, students)))
        answer_counts = Counter(record.answer_digest for record in students)
        # The scorer closes first, so that an interrupt does not wait for its workers.
        with ThreadPoolExecutor(job_count) as pool, self.scorer:
            futures = {
                pool.submit(self.scorer.score_notebook, j.notebook): j for j in jobs
            }
            completed = as_completed(futures)
            name = self.directory.set_name
            for future in tqdm(completed, name, len(jobs), leave=False, disable=None):
                job = futures[future]
                try:
                    result = future.result()
                except CommandError:
                    raise
                except Exception as error:  # noqa: BLE001 (the others can be graded)
                    _record_failure(job.record, error)
                    continue
                self._save_result(job, result)
                digest = job.record.answer_digest
                if digest and answer_counts[digest] > 1:
                    self.gradebook.request_review(
                        job.record.key, self._get_review_cells()
                    )
                save_records(self.directory, records)
        save_records(self.directory, records)

    def _prepare_job(self, record: Record) -> Job | None:
        """Return None if the result is current, or the notebook is invalid."""
        other_digests = sorted(set(chain(*record.other_digests.values())))
        try:
            path = self.directory.get_notebook_path("submitted", record.key)
            submission = Submission.parse(path.read_bytes())
            notebook, notes = normalize_submission(
                submission, self.starter, has_other_files=bool(other_digests)
            )
        except (FileNotFoundError, ValueError, ValidationError) as error:
            _record_failure(record, error)
            return None
        inputs = [notebook.cells, notes, other_digests, self.scorer.fingerprint]
        input_digest = compute_digest(inputs)
        result_path = self.directory.get_notebook_path("autograded", record.key)
        if input_digest == record.input_digest and result_path.exists():
            record.graded = True
            return None

        written = list_written_cells(submission, self.starter)
        answers = [(cell.source.split(), cell.attachments) for cell in written]
        record.answer_digest = compute_digest(answers) if written else ""
        if not written:
            notes.append(f"{record.file} is the untouched starter")
        names = {cell.name for cell in submission.cells}
        absent_problems = {
            name
            for name, answer in pair_answers(self.starter).items()
            if names.isdisjoint({name, answer.id})
        }
        return Job(
            record, notebook, notes, input_digest, other_digests, absent_problems
        )

    def _save_result(self, job: Job, result: NotebookScore) -> None:
        record, notebook = job.record, job.notebook
        notes = [*job.notes, *result.notes]
        scores = {name: score.points for name, score in result.scores.items()}
        for name in sorted(job.absent_problems & scores.keys()):
            if scores[name] == 0:
                scores[name] = None
                notes.append(f"{name} may be newer than this notebook's starter")
        proofs = {cell.id: cell for cell in notebook.cells if is_proof_cell(cell)}
        for name, cell in proofs.items():
            scores[name] = 0.0 if cell in self.starter.cells else None

        old_notebook = self.directory.read_notebook("autograded", record.key)
        changed = (
            find_changed_answers(old_notebook, notebook)
            if old_notebook
            else set(scores)
        )
        known_digests = record.graded_other_digests
        if known_digests is not None and set(job.other_digests) - set(known_digests):
            changed |= proofs.keys()  # a new file may hold a new proof
        old_marks = self.gradebook.read_marks(record.key)
        self.gradebook.save_scores(record.key, scores, changed)
        if old_marks:
            _record_changes(record, old_marks, scores, changed | proofs.keys())

        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = result.outputs.get(cell.id, [])
        self.directory.write_notebook(notebook, "autograded", record.key)
        record.graded, record.run_notes = True, notes
        record.input_digest, record.is_reusable = job.input_digest, result.is_reusable
        record.graded_other_digests = job.other_digests
        record.mistakes = {n: list(s.mistakes) for n, s in result.scores.items()}

    def _get_review_cells(self) -> set[str]:
        """Return the cells whose marking confirms a submission: the proofs, if any."""
        proofs = {cell.id for cell in self.starter.cells if is_proof_cell(cell)}
        return proofs or set(get_points(self.starter))


def _record_failure(record: Record, error: Exception) -> None:
    cause = textwrap.shorten(f"{type(error).__name__}: {error}", MAX_ERROR_LENGTH)
    record.graded, record.input_digest = False, ""
    record.run_notes = [f"{record.file} could not be graded ({cause})"]


def _record_changes(
    record: Record,
    old_marks: Marks,
    scores: dict[str, float | None],
    excluded: set[str],
) -> None:
    """Keep the old total, and each manual score whose check now scores differently."""
    if record.previous_total is None:
        record.previous_total = old_marks.total
    for name, grade in old_marks.grades.items():
        is_rescored = name not in excluded and scores[name] != grade.auto_score
        if is_rescored and grade.manual_score is not None:
            record.stale_overrides[name] = grade.manual_score
