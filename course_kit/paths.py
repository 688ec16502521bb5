"""The files of a course directory."""

import os
import re
import shutil
import tempfile
import time
from pathlib import Path, PurePath, PurePosixPath

# Strict, so that a stray `hw3_solutions.ipynb` or `01_a-Copy1.ipynb` is ignored.
LECTURE_NAME = re.compile(r"\d\d_\w+\.ipynb")
HOMEWORK_NAME = re.compile(r"hw\d+\.ipynb")
# The pages of the book that the handout includes.
REFERENCE_PAGES = tuple(
    PurePosixPath("jupyter_book", f"{name}.md")
    for name in ("appendix", "glossary", "library", "notation", "references", "setup")
)
# Hidden, so that JupyterLab shows one copy of each notebook.
BACKUP_DIRECTORY = ".backups"
KERNELSPEC = {"display_name": "Python 3", "language": "python", "name": "python3"}


def list_notebooks(course: Path) -> list[Path]:
    """Return the lectures and then the homework starters of `course`."""
    return [
        *list_by_week(course / "notebooks", LECTURE_NAME),
        *list_by_week(course / "notebooks" / "homework", HOMEWORK_NAME),
    ]


def list_by_week(directory: Path, pattern: re.Pattern[str]) -> list[Path]:
    """Return the files whose names match `pattern`, with hw2 before hw10."""
    paths = [path for path in directory.glob("*") if pattern.fullmatch(path.name)]
    return sorted(paths, key=lambda path: (get_week(path), path.name))


def get_week(path: PurePath) -> int:
    """Return the number in ``03_rejection_algorithm.ipynb`` or in ``hw3.py``."""
    return int(re.findall(r"\d+", path.name)[0])


def write_atomically(path: Path, content: bytes) -> None:
    """Write `path` if it differs, by renaming, so that no partial file is left."""
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    temporary.write_bytes(content)
    temporary.replace(path)


def write_backup(path: Path) -> Path:
    """Copy `path` to a new file in a hidden directory beside it, and return that."""
    directory = path.with_name(BACKUP_DIRECTORY)
    directory.mkdir(exist_ok=True)
    prefix = f"{path.stem}_{time.strftime('%Y-%m-%d_%H%M')}_"
    descriptor, backup = tempfile.mkstemp(path.suffix, prefix, directory)
    os.close(descriptor)
    return Path(shutil.copyfile(path, backup))
