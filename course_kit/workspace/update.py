"""Bring ``work/`` up to date with the handout."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_kit.paths import write_atomically, write_backup
from course_kit.workspace.contents import build_contents
from course_kit.workspace.merge import MergeResult, merge_notebooks
from course_kit.workspace.provenance import RECORD_KEY, record_release

WORK_DIRECTORY = "work"


def update_workspace(course: Path) -> Iterator[str]:
    """Create or update each notebook in ``work/``, and yield a line for each change."""
    for name, notebook in build_contents(course).items():
        path = course / WORK_DIRECTORY / name
        label = path.relative_to(course)
        release = record_release(notebook)
        if not path.exists(follow_symlinks=False):
            _write_notebook(path, release)
            yield f"New: {label}"
            continue
        try:
            current = _read_notebook(path)
        except Exception:  # noqa: BLE001 (nbformat raises many types for a corrupt file)
            yield (
                f"Not updated: {label} cannot be read as a notebook. Rename it and run "
                "this again to get a fresh copy."
            )
            continue
        if current.metadata.get(RECORD_KEY) == release.metadata[RECORD_KEY]:
            continue
        result = merge_notebooks(current, release)
        summary = _describe_changes(result)
        if result.edited_cell_count:
            backup = write_backup(path)
            summary += f"; your work is kept (backup: {backup.relative_to(course)})"
        _write_notebook(path.resolve(), result.notebook)
        yield f"Updated: {label}: {summary}"


def _read_notebook(path: Path) -> NotebookNode:
    with warnings.catch_warnings(action="ignore"):  # about ids, which a merge restores
        notebook: NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), 4)
    return notebook


def _describe_changes(result: MergeResult) -> str:
    summary = f"{_format_count(result.changed_cell_count, 'cell')} new or corrected"
    if result.new_answer_count:
        summary += f", {_format_count(result.new_answer_count, 'new problem')}"
    return summary


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _write_notebook(path: Path, notebook: NotebookNode) -> None:
    write_atomically(path, f"{nbformat.writes(notebook)}\n".encode())
