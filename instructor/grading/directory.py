"""The grading directory: its paths, its lock and the notebooks in it."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nbformat import NotebookNode
from nbformat.v4 import to_notebook_json

from course_kit.paths import list_by_week, write_atomically
from instructor.grading import GradingError
from instructor.paths import ROOT

GRADING = ROOT / "grading"
RECORDS_NAME = re.compile(r"hw\d+\.json")

type Stage = Literal["source", "submitted", "autograded"]


@dataclass(frozen=True)
class SetDirectory:
    """The files of one set in the grading directory `path`."""

    path: Path
    set_name: str

    @property
    def set_number(self) -> int:
        return int(self.set_name.removeprefix("hw"))

    @property
    def root(self) -> Path:
        return get_nbgrader_root(self.path)

    @property
    def output_directory(self) -> Path:
        return self.path / self.set_name

    @property
    def records_path(self) -> Path:
        return self.root / f"{self.set_name}.json"

    @property
    def roster_path(self) -> Path:
        """A copy of the last file given with --roster."""
        return self.root / f"{self.set_name}.roster"

    @property
    def export_path(self) -> Path:
        """A copy of the gradebook export that was last used, with its grade column."""
        return self.root / f"{self.set_name}.export"

    def get_notebook_path(self, stage: Stage, key: str = ".") -> Path:
        return self.root / stage / key / self.set_name / f"{self.set_name}.ipynb"

    def read_notebook(self, stage: Stage, key: str = ".") -> NotebookNode | None:
        try:
            data = self.get_notebook_path(stage, key).read_bytes()
            notebook: NotebookNode = to_notebook_json(json.loads(data))
        except FileNotFoundError, json.JSONDecodeError:
            return None
        return notebook

    def write_notebook(
        self, notebook: NotebookNode, stage: Stage, key: str = "."
    ) -> None:
        write_atomically(
            self.get_notebook_path(stage, key), json.dumps(notebook).encode()
        )


def get_nbgrader_root(path: Path) -> Path:
    """Return nbgrader's course directory in the grading directory `path`."""
    return path.resolve() / "nbgrader"


def list_graded_sets(path: Path) -> list[SetDirectory]:
    record_paths = list_by_week(get_nbgrader_root(path), RECORDS_NAME)
    return [SetDirectory(path, records.stem) for records in record_paths]


def create_private_directory(path: Path) -> None:
    """Create a directory that git ignores, wherever it is."""
    path.mkdir(parents=True, exist_ok=True)
    (path / ".gitignore").write_text("*\n")


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Hold the grading directory `path`, or raise if another process holds it."""
    root = get_nbgrader_root(path)
    create_private_directory(root)
    # SQLite's file lock is portable, and ends with the process.
    with closing(sqlite3.connect(root / "lock.db", timeout=0)) as connection:
        try:
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise GradingError(
                f"Another grader is writing to {path}. Try again when it has finished."
            ) from None
        yield
