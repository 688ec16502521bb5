"""Plant classic bugs in a copy of the library, one at a time, and run the tests.

    python -m tests.studies.planted_bugs [WORD ...]

Words choose the bugs whose names contain one. The study fails if a bug survives, if
its patch no longer applies, or if the tests fail with no bug planted.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from instructor.paths import ROOT

COPIED_DIRECTORIES = (
    "lecture_lib",
    "course_kit",
    "tests/library",
    "tests/support",
    "tests/studies",
)


class Bug(NamedTuple):
    name: str
    module: str
    right: str
    wrong: str
    tests: str

    def apply_patch(self, root: Path) -> None:
        path = root / "lecture_lib" / self.module
        source = path.read_text("utf-8")
        path.write_text(source.replace(self.right, self.wrong), "utf-8")

    def applies(self, root: Path) -> bool:
        path = root / "lecture_lib" / self.module
        return path.is_file() and path.read_text("utf-8").count(self.right) == 1


def load_bugs() -> list[Bug]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return [Bug(name, **fields) for name, fields in listed.items()]


def find_first_failure(root: Path, tests: set[str]) -> str | None:
    """Return the first of these files' tests to fail on the library under `root`."""
    files = [f"tests/library/{name}" for name in sorted(tests)]
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=line", *files]
    run = subprocess.run(
        command, cwd=root, capture_output=True, text=True, check=False, timeout=1800
    )
    # A patch that merely breaks the code would prove nothing about the tests.
    if run.returncode not in (0, 1) or "NameError" in run.stdout:
        sys.exit(f"The tests could not run:\n{run.stdout}{run.stderr}")
    return re.search(r"FAILED \S*?::(\w+)", run.stdout)[1] if run.returncode else None


def is_caught(clean: Path, bug: Bug) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        root = shutil.copytree(clean, Path(directory, "planted"))
        bug.apply_patch(root)
        failure = find_first_failure(root, {bug.tests})
    print(f"{bug.name}: {failure or 'SURVIVED'}", flush=True)
    return failure is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words or [""]
    bugs = [bug for bug in load_bugs() if any(word in bug.name for word in words)]
    if not bugs:
        parser.error("no bug's name contains any of these words")
    with tempfile.TemporaryDirectory() as directory:
        clean = Path(directory)
        for name in COPIED_DIRECTORIES:
            shutil.copytree(ROOT / name, clean / name)
        shutil.copy(ROOT / "pyproject.toml", clean)
        if stale := [bug.name for bug in bugs if not bug.applies(clean)]:
            sys.exit(f"These patches no longer apply: {'; '.join(stale)}")
        if failure := find_first_failure(clean, {bug.tests for bug in bugs}):
            sys.exit(f"{failure} fails with no bug planted.")
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            count = sum(pool.map(partial(is_caught, clean), bugs))
    print(f"{count} of {len(bugs)} bugs were caught.")
    sys.exit(count < len(bugs))


if __name__ == "__main__":
    main()
