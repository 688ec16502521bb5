"""What the gradebook does not hold about a submission. One JSON file a set."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field

from course_kit.paths import write_atomically
from instructor.grading.directory import SetDirectory
from instructor.grading.roster import Student, make_key, normalize_id, split_words


@dataclass
class Record:
    """One row of grades.csv. An unmatched file has no `key`, `id` or `name`."""

    key: str = ""
    id: str = ""
    name: str = ""
    is_in_roster: bool = True

    # The selected file, and the command-line argument in which it was found.
    file: str = ""
    source: str = ""
    file_digest: str = ""
    # Digests of the files that a file from another source has replaced.
    replaced_digests: list[str] = field(default_factory=list)
    # Digests of the student's other files, by source.
    other_digests: dict[str, list[str]] = field(default_factory=dict)
    feedback_name: str = ""
    submitted_at: str = ""
    is_marked_late: bool = False
    notes: list[str] = field(default_factory=list)

    # The last run. An equal `input_digest` means that it need not be repeated.
    graded: bool = False
    input_digest: str = ""
    is_reusable: bool = True
    answer_digest: str = ""
    graded_other_digests: list[str] | None = None
    run_notes: list[str] = field(default_factory=list)
    mistakes: dict[str, list[str]] = field(default_factory=dict)
    # Manual scores that were given before their check's score changed.
    stale_overrides: dict[str, float] = field(default_factory=dict)
    reported_line: str = ""
    # Set by a regrade, and cleared once the change has been printed.
    previous_total: float | None = None

    @property
    def label(self) -> str:
        return self.name or self.id or self.file


def save_records(directory: SetDirectory, records: list[Record]) -> None:
    text = json.dumps([asdict(record) for record in records], indent=1)
    write_atomically(directory.records_path, text.encode())


def load_records(directory: SetDirectory) -> list[Record]:
    if not directory.records_path.exists():
        return []
    return [Record(**row) for row in json.loads(directory.records_path.read_bytes())]


def link_records(
    students: list[Student], records: list[Record]
) -> dict[Student, Record]:
    """Find each student's record, even if the roster's first id column has changed.

    A link needs a shared id and the same name; failing that, an id; then a name.
    """
    name_counts = Counter(_normalize_name(student.name) for student in students)
    records_by_id, records_by_name = defaultdict(list), defaultdict(list)
    for record in records:
        if record.key:
            for key in {record.key, make_key(normalize_id(record.id))} - {""}:
                records_by_id[key].append(record)
            records_by_name[_normalize_name(record.name)].append(record)

    def find_by_id(student: Student) -> list[Record]:
        keys = [student.key, *map(make_key, student.ids)]
        return [record for key in keys for record in records_by_id[key]]

    def find_by_id_and_name(student: Student) -> list[Record]:
        name = _normalize_name(student.name)
        return [r for r in find_by_id(student) if _normalize_name(r.name) == name]

    def find_by_name(student: Student) -> list[Record]:
        name = _normalize_name(student.name)
        is_unique = name and name_counts[name] == len(records_by_name[name]) == 1
        return records_by_name[name] if is_unique else []

    links: dict[Student, Record] = {}
    linked_keys = set()
    for find_records in (find_by_id_and_name, find_by_id, find_by_name):
        for student in students:
            for record in find_records(student):
                if student not in links and record.key not in linked_keys:
                    links[student] = record
                    linked_keys.add(record.key)
    return links


def _normalize_name(name: str) -> str:
    return " ".join(sorted(split_words(name)))
