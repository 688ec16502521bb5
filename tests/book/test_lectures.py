"""What running the lectures under nbval does and does not establish."""

import subprocess
import sys

import nbformat
import pytest

from instructor.paths import LECTURES, ROOT


def test_nbval_collects_every_notebook(pytestconfig):
    test_directories = [ROOT / path for path in pytestconfig.getini("testpaths")]
    notebooks = [*LECTURES.rglob("*.ipynb"), *(ROOT / "instructor").rglob("*.ipynb")]
    assert pytestconfig.getoption("nbval_lax")
    assert notebooks
    assert [
        n for n in notebooks if not any(map(n.is_relative_to, test_directories))
    ] == []


def test_an_incorrect_sampler_fails_its_lecture(tmp_path):
    correct, incorrect = "M * u * h.pdf(candidate)", "M * u**2 * h.pdf(candidate)"
    notebook = nbformat.read(LECTURES / "03_rejection_algorithm.ipynb", as_version=4)
    sampler = next(c for c in notebook.cells if "def draw_by_rejection" in c.source)
    assert correct in sampler.source
    sampler.source = sampler.source.replace(correct, incorrect)
    nbformat.write(notebook, tmp_path / "wrong.ipynb")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--nbval-lax",
        "--nbval-current-env",
        "-x",
    ]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED
    assert "AssertionError" in result.stdout
