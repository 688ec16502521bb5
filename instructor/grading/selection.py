"""Assign the downloaded files to students, and select each one's notebook."""

import datetime as dt
import hashlib
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from nbformat import NotebookNode
lazy import yaml

from instructor.grading import GradingError
from instructor.grading.archives import File, read_files
from instructor.grading.normalization import list_written_cells
from instructor.grading.roster import Roster, Student
from instructor.grading.sites import GRADESCOPE, SitePath, is_site_file, parse_path
from instructor.grading.student_matching import StudentMatcher, UnknownOwner
from instructor.grading.submission import Submission


@dataclass(frozen=True)
class Upload:
    """A submitted file. `error` says why it has no `submission`."""

    source: str
    name: str
    site_path: SitePath
    data: bytes
    submission: Submission | None
    error: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def attempt(self) -> tuple[float, int]:
        """A key that sorts resubmissions, if the site dates or numbers them."""
        time = self.site_path.submitted_at
        return time.timestamp() if time else 0, self.site_path.version


@dataclass(frozen=True)
class Selection:
    """The notebook to grade, if any, and notes on the student's other files."""

    upload: Upload | None
    other_files: list[Upload]
    notes: list[str]
    is_ambiguous: bool = False


def read_uploads(source: Path) -> list[Upload]:
    """Parse every student's file in `source`."""
    files = list(read_files(source))
    # One student's zip or directory, given alone, has the site's name itself.
    notebooks = [file.name for file in files if file.name.endswith(".ipynb")]
    is_unnamed = len(notebooks) == 1 and not parse_path(notebooks[0]).site
    if is_unnamed and parse_path(f"{source.name}/").site:
        files = [replace(file, name=f"{source.name}/{file.name}") for file in files]
    submitters = _read_gradescope_metadata(files)
    uploads = []
    for file in files:
        if is_site_file(file.name):
            continue
        site_path = parse_path(file.name)
        if site_path.site is GRADESCOPE and site_path.user_id in submitters:
            site_path = replace(submitters[site_path.user_id], path=site_path.path)
        submission, error = _parse_file(file)
        location = str(source.resolve())
        uploads.append(
            Upload(location, file.name, site_path, file.data, submission, error)
        )
    return uploads


def _parse_file(file: File) -> tuple[Submission | None, str]:
    if file.error:
        return None, f"{file.name} {file.error}"
    try:
        return Submission.parse(file.data), ""
    except ValueError as error:
        if ".ipynb" in posixpath.basename(file.name).lower():
            return None, f"{file.name} is corrupt ({error})"
        return None, f"{file.name} is not a notebook"


def _read_gradescope_metadata(files: list[File]) -> dict[str, SitePath]:
    """Return the submitter and time of each `submission_<id>` directory."""
    paths = {}
    for file in files:
        if posixpath.basename(file.name) != "submission_metadata.yml":
            continue
        try:
            # BaseLoader keeps an id's leading zeros, and ignores Ruby's tags.
            for directory, entry in yaml.load(file.data, yaml.BaseLoader).items():
                submitters = entry.get(":submitters") or []
                names = [submitter.get(":name", "") for submitter in submitters]
                only = submitters[0] if len(submitters) == 1 else {}
                time = entry.get(":created_at")
                paths[directory] = SitePath(
                    directory,
                    GRADESCOPE,
                    user_id=only.get(":sid") or only.get(":email", ""),
                    user_name="/".join(names),
                    submitted_at=_parse_yaml_time(time) if time else None,
                )
        except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
            raise GradingError(f"{file.name} cannot be read: {error}") from None
    return paths


def _parse_yaml_time(text: str) -> dt.datetime:
    """Parse Ruby's ``2027-01-05 10:00:00.000000000 Z``."""
    time: dt.datetime = yaml.safe_load(text)
    return time.astimezone()


def infer_assignment(uploads: list[Upload]) -> str:
    """Return the set that a majority of the notebooks belong to."""
    counts = Counter(u.submission.set_name for u in uploads if u.submission)
    del counts[None]
    if not counts:
        errors = [upload.error for upload in uploads if upload.error]
        raise GradingError("\n".join([*errors, "No file is a homework notebook."]))
    set_name, count = counts.most_common(1)[0]
    if 2 * count <= counts.total():
        summary = ", ".join(
            f"{counts[name]} of {name}" for name in sorted(map(str, counts))
        )
        raise GradingError(f"Found {summary}. Say which to grade with --set.")
    return str(set_name)


def group_by_student(
    uploads: list[Upload], roster: Roster
) -> tuple[dict[Student, list[Upload]], list[tuple[Upload, str]]]:
    """Return each student's files, and each unmatched file with the reason."""
    matcher = StudentMatcher(roster, [upload.site_path for upload in uploads])
    student_files = defaultdict(list)
    unmatched_files = []
    for upload in uploads:
        try:
            student_files[matcher.match(upload.site_path, upload.name)].append(upload)
        except UnknownOwner as reason:
            unmatched_files.append((upload, f"{reason}; rename it to the student's id"))
    return dict(student_files), unmatched_files


def select_notebook(
    uploads: list[Upload], starter: NotebookNode, expected_set: str
) -> Selection:
    """Select the one answered notebook of the latest attempt."""
    other_files = [upload for upload in uploads if not upload.submission]
    notes = [upload.error for upload in other_files]
    notebooks, answered = [], []
    for upload in uploads:
        if not upload.submission:
            continue
        if upload.submission.set_name == expected_set:
            notebooks.append((upload.submission.digest, upload))
            if list_written_cells(upload.submission, starter):
                answered.append(notebooks[-1])
        elif actual_set := upload.submission.set_name:
            notes.append(f"{upload.name} is {actual_set}, not {expected_set}")
        else:
            other_files.append(upload)
            notes.append(f"{upload.name} has none of the cells of {expected_set}")
    if not notebooks:
        return Selection(None, other_files, notes)

    answered = answered or notebooks[:1]
    last_attempt = max(upload.attempt for _, upload in answered)
    # A file that the site did not name cannot be ordered against one that it did.
    latest = {
        digest: upload
        for digest, upload in answered
        if upload.attempt == last_attempt or not upload.site_path.site
    }
    if len(latest) > 1:
        note = f"{_join_names(latest.values())} differ: keep one and grade again"
        return Selection(None, other_files, [note, *notes], is_ambiguous=True)
    (selected,) = latest.values()
    if unused := [upload for _, upload in notebooks if upload is not selected]:
        notes.append(f"not graded, as earlier, equal or blank: {_join_names(unused)}")
    return Selection(selected, other_files, notes)


def _join_names(uploads: Iterable[Upload]) -> str:
    return " and ".join(upload.name for upload in uploads)
