import os
import signal
import subprocess
import sys

import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from instructor.book.browser import (
    MISSING_BROWSER_MESSAGE,
    TIMEOUT_MS,
    find_browser,
    launch_browser,
)
from instructor.settings import list_weeks


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and subprocesses inherit
    # that. The tests of timeouts and of Ctrl-C would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def book(tmp_path_factory, worker_id):
    """The whole book, built once for all workers. Cached lectures are not rerun."""
    base = tmp_path_factory.getbasetemp()
    shared_directory = base if worker_id == "master" else base.parent
    directory = shared_directory / "site" / "stat 543"
    command = [sys.executable, "-m", "instructor.book", "--output", directory]
    command += ["--through", str(list_weeks()[-1])]
    with FileLock(shared_directory / "book.lock"):
        if not directory.exists():
            build = subprocess.run(command, capture_output=True, text=True, check=False)
            assert build.returncode == 0, build.stderr
    return directory


@pytest.fixture(scope="session")
def chromium_installed():
    if not find_browser():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            MISSING_BROWSER_MESSAGE
        )


@pytest.fixture(scope="session")
def pdf(chromium_installed, book):
    """The path of the whole book as one PDF."""
    return book / "stat543.pdf"


# Not for the whole session: Playwright holds the thread's event loop while it runs.
@pytest.fixture(scope="module")
def browser(chromium_installed):
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        yield browser


@pytest.fixture(scope="module")
def browser_context(browser):
    """One window for a module's tabs, since a new window costs 2 s of CPU time."""
    with browser.new_context() as context:
        context.new_page()  # the window would close with its last tab
        yield context
