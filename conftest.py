"""The order of the test files, and the environment of workers and nbval's kernels."""

import os

import pytest

from course_kit.assertions import STRICT_TEXT_VARIABLE

# xdist assigns files to workers in this order, and unlisted files last. The first
# builds the book. The next ones do not need it, so no worker blocks on the build. Long
# files precede short ones, so the workers finish together.
FILE_ORDER = (
    "tests/book/test_site.py",
    "tests/book/test_parameters.py",
    "tests/grading/",
    "tests/homework/",
    "tests/book/",
    "tests/handout/",
)


def pytest_configure():
    # The workers already occupy every core, so more BLAS threads would only spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def get_rank(item):
        return [not item.nodeid.startswith(prefix) for prefix in FILE_ORDER]

    items.sort(key=get_rank)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """Start each notebook's kernel with the checks of its text enforced."""
    with pytest.MonkeyPatch.context() as patch:
        if item.path.suffix == ".ipynb":
            patch.setenv(STRICT_TEXT_VARIABLE, "1")
        return (yield)
