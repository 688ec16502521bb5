"""Keep each notebook and its MyST text the same.

Edit either one. The notebook records a hash of the cells that the two last had in
common, so the edited file is known without trusting file times. The notebooks carry no
jupytext pairing, so Jupyter itself never rewrites one from the other.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

from course_kit.cells import get_grade_id, get_tags
from course_kit.hashing import compute_short_digest
from course_kit.paths import KERNELSPEC, write_atomically, write_backup
from instructor.errors import CommandError
from instructor.paths import LECTURES, MASTERS

SYNC_HASH_KEY = "last_sync"
# What Jupyter records while a notebook is read or run. None of it is an edit.
TRANSIENT_NOTEBOOK_KEYS = {
    "jupytext",
    "kernelspec",
    "language_info",
    "widgets",
    "vscode",
    SYNC_HASH_KEY,
}
TRANSIENT_CELL_KEYS = {
    "ExecuteTime",
    "collapsed",
    "execution",
    "jp-MarkdownHeadingCollapsed",
    "jupyter",
    "scrolled",
    "trusted",
    "user_expressions",
    "vscode",
}
CELL_DEFAULTS = {"editable": True, "slideshow": {"slide_type": ""}, "tags": []}
# The book collapses a code cell by its tag, and JupyterLab by this metadata.
JUPYTER_METADATA_BY_TAG = {
    "hide-input": {"source_hidden": True},
    "remove-cell": {"source_hidden": True},
    "hide-cell": {"source_hidden": True, "outputs_hidden": True},
}

type Content = dict[str, Any]


class SyncError(CommandError):
    """A pair cannot be synced without losing or leaking something."""


@dataclass(frozen=True)
class FileUpdate:
    """A file that was written, and the backup of any lines that it lost."""

    path: Path
    removed_line_count: int = 0
    backup: Path | None = None


@dataclass(frozen=True, order=True)
class Pair:
    notebook: Path

    @property
    def text(self) -> Path:
        return self.notebook.parent / "text" / f"{self.notebook.stem}.md"

    def is_synced(self) -> bool:
        """Return whether both files exist and have the same cells."""
        return (
            self.notebook.exists()
            and self.text.exists()
            and _read_content(self.notebook) == _read_content(self.text)
        )

    def sync(self) -> list[FileUpdate]:
        """Copy the edited file's cells to the other, and return the files written."""
        source = self._find_edited_file()
        content = _read_content(source)
        if not content["cells"]:
            raise SyncError(
                f"{source} has no cells, so nothing was changed. Delete it and sync "
                "again to restore it from the other file of its pair."
            )
        files = {} if source == self.text else {self.text: self._format_text(content)}
        files[self.notebook] = _format_notebook(content)
        updates = [update_file(path, text) for path, text in files.items()]
        return [update for update in updates if update]

    def _find_edited_file(self) -> Path:
        if not self.notebook.exists():
            return self.text
        if not self.text.exists():
            return self.notebook
        notebook = _read_notebook(self.notebook)
        notebook_hash = compute_short_digest(_extract_content(notebook))
        text_hash = compute_short_digest(_read_content(self.text))
        synced_hash = notebook.metadata.get(SYNC_HASH_KEY)
        if notebook_hash in (text_hash, synced_hash):
            return self.text
        if text_hash == synced_hash:
            return self.notebook
        raise SyncError(
            f"{self.notebook} and {self.text} have both been edited. Put the changes "
            "you want into one of them, delete the other, and sync again."
        )

    def _format_text(self, content: Content) -> str:
        notebook = _build_notebook(content)
        notebook.metadata.jupytext = {"notebook_metadata_filter": "all"}
        text: str = jupytext.writes(notebook, "md:myst")
        if _extract_content(jupytext.reads(text, "md:myst")) != content:
            raise SyncError(
                f"{self.notebook} holds something that MyST text cannot: a pasted "
                "image, or a line +++ or a {code-cell} fence in a markdown cell."
            )
        return text


def list_pairs() -> list[Pair]:
    """Return every lecture and homework master, whichever of its two files exists."""
    return sorted(
        {
            Pair(directory / f"{path.stem}.ipynb")
            for directory in (LECTURES, MASTERS)
            for pattern in ("[!.]*.ipynb", "text/[!.]*.md")
            for path in directory.glob(pattern)
        }
    )


def update_file(path: Path, text: str) -> FileUpdate | None:
    """Write a notebook or its text if it differs, backing up any line that it loses.

    A stale file saved over a synced edit looks like any other edit, so no line is
    removed without a backup.
    """
    update = FileUpdate(path)
    if path.exists():
        if path.read_bytes() == text.encode():
            return None
        new_lines = _count_lines(jupytext.reads(text, _get_format(path)))
        if removed_lines := _count_lines(_read_notebook(path)) - new_lines:
            update = FileUpdate(path, removed_lines.total(), write_backup(path))
    write_atomically(path, text.encode())
    return update


def _count_lines(notebook: NotebookNode) -> Counter[str]:
    return Counter(
        line for cell in notebook.cells for line in cell.source.splitlines() if line
    )


def _get_format(path: Path) -> str:
    return "ipynb" if path.suffix == ".ipynb" else "md:myst"


def _read_notebook(path: Path) -> NotebookNode:
    try:
        text = path.read_text(encoding="utf-8-sig")
        notebook: NotebookNode = jupytext.reads(text, _get_format(path))
    except Exception as error:  # the JSON, YAML and MyST readers each raise their own
        raise SyncError(f"{path} cannot be read: {error}") from error
    return notebook


def _read_content(path: Path) -> Content:
    return _extract_content(_read_notebook(path))


def _extract_content(notebook: NotebookNode) -> Content:
    """Return what an author wrote, without what running and saving adds."""
    cells = []
    for cell in notebook.cells:
        metadata = {
            key: value
            for key, value in cell.metadata.items()
            if key not in TRANSIENT_CELL_KEYS
            and (key, value) not in CELL_DEFAULTS.items()
        }
        if cell.source.strip() or metadata:
            written = {"source": cell.source.strip(), "metadata": metadata}
            if cell.get("attachments"):
                written["attachments"] = cell.attachments
            cells.append({"cell_type": cell.cell_type} | written)
    metadata = {
        key: value
        for key, value in notebook.metadata.items()
        if key not in TRANSIENT_NOTEBOOK_KEYS
    }
    return {"cells": cells, "metadata": metadata}


def _build_notebook(content: Content) -> NotebookNode:
    cells = []
    id_counts: Counter[str] = Counter()
    for cell in content["cells"]:
        # An id made from the cell's source changes only when that cell does.
        cell_id = get_grade_id(cell) or compute_short_digest(cell["source"])
        id_counts[cell_id] += 1
        if id_counts[cell_id] > 1:
            cell_id = f"{cell_id}-{id_counts[cell_id]}"
        cells.append(cell | {"id": cell_id})
        if cell["cell_type"] == "code":
            cells[-1] |= {"outputs": [], "execution_count": None}
    metadata = content["metadata"] | {"kernelspec": KERNELSPEC}
    notebook: NotebookNode = nbformat.from_dict(
        {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    )
    return notebook


def _format_notebook(content: Content) -> str:
    notebook = _build_notebook(content)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata[SYNC_HASH_KEY] = compute_short_digest(content)
    for cell in notebook.cells:
        for tag, metadata in JUPYTER_METADATA_BY_TAG.items():
            if cell.cell_type == "code" and tag in get_tags(cell):
                cell.metadata.jupyter = metadata
    return f"{nbformat.writes(notebook)}\n"
