"""Run a lecture, or reuse its outputs when nothing that they depend on has changed."""

import hashlib
import importlib.metadata
import json
import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from traitlets.config import Config

from course_kit.assertions import STRICT_TEXT_VARIABLE
from course_kit.figures.static_html import BOOK_VARIABLE
from course_kit.hashing import compute_source_digest
from course_kit.paths import write_atomically
from instructor.errors import CommandError

PACKAGES = ("lecture_lib", "course_kit")
CELL_TIMEOUT_SECONDS = 600


class BuildError(CommandError):
    """A lecture, a page or the output directory prevents the build."""


class Executor:
    """Runs notebooks with the packages in `course`, and caches their outputs.

    The cache key is a hash of the notebook's code, the packages' source and the
    installed versions. So an entry is never stale, and editing prose runs nothing.
    """

    def __init__(self, course: Path, cache_directory: Path):
        self.course = course
        self.cache_directory = cache_directory
        versions = {
            f"{distribution.name} {distribution.version}"
            for distribution in importlib.metadata.distributions()
        }
        paths = [path for name in PACKAGES for path in (course / name).rglob("*.py")]
        source_digest = compute_source_digest(course, paths)
        self._environment_hash = hashlib.sha256(
            f"{sys.version}{sorted(versions)}{source_digest}".encode()
        )

    def execute_notebook(self, path: Path) -> NotebookNode:
        """Return the notebook at ``path``, with its outputs."""
        notebook: NotebookNode = nbformat.read(path, as_version=4)
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        key = self._environment_hash.copy()
        code = [(cell.source, cell.metadata.get("tags")) for cell in cells]
        key.update(json.dumps(code).encode())
        cache_path = self.cache_directory / path.stem / f"{key.hexdigest()}.json"
        if cache_path.exists():
            outputs = nbformat.from_dict(json.loads(cache_path.read_bytes()))
            for cell, output in zip(cells, outputs, strict=True):
                cell.outputs = output
        else:
            # One write, so that the lines of concurrent threads do not interleave.
            print(f"Running {path.name}\n", end="", flush=True)
            self._run_cells(notebook, path.name)
            replace_cache_entry(
                cache_path, json.dumps([cell.outputs for cell in cells]).encode()
            )
        return notebook

    def _run_cells(self, notebook: NotebookNode, name: str) -> None:
        variables = {
            BOOK_VARIABLE: "1",
            STRICT_TEXT_VARIABLE: "1",
            "OMP_NUM_THREADS": "1",  # one kernel runs on each core
            "PYTHONPATH": str(self.course),
            "TQDM_DISABLE": "1",  # no progress bars in the saved outputs
        }
        # The kernel logs a warning at start-up if its connection is not encrypted.
        config = Config({"KernelManager": {"transport_encryption": "auto"}})
        client = NotebookClient(notebook, timeout=CELL_TIMEOUT_SECONDS, config=config)
        # An empty directory, because a lecture must not read files.
        with tempfile.TemporaryDirectory() as directory:
            try:
                client.execute(cwd=directory, env=os.environ | variables)
            except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
                raise BuildError(f"{name} failed.\n{error}") from None
        for cell in notebook.cells:
            for output in cell.get("outputs", ()):
                if output.get("name") == "stderr":
                    raise BuildError(
                        f"{name} printed a warning.\n{output.text}\n{cell.source}"
                    )


def replace_cache_entry(path: Path, content: bytes) -> None:
    """Write `path`, and delete the stale entries in its directory."""
    for stale_path in path.parent.glob(f"*{path.suffix}"):
        stale_path.unlink(missing_ok=True)
    write_atomically(path, content)
