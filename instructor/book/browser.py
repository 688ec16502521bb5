"""Start the Chromium or Chrome that is installed, for the PDF and for the tests."""

import os
import shutil

from playwright.sync_api import Browser, Page, Playwright

# The headless shell has no window to draw, and uses a quarter less CPU time.
PROGRAM_NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "chrome",
)
TIMEOUT_MS = 180_000  # long enough for a machine under load
MISSING_BROWSER_MESSAGE = (
    "No Chromium or Chrome is on the PATH. Install one, or set the environment "
    "variable CHROMIUM to the program's path."
)


def find_browser() -> str | None:
    names = [os.environ["CHROMIUM"]] if "CHROMIUM" in os.environ else PROGRAM_NAMES
    return next(filter(None, map(shutil.which, names)), None)


def launch_browser(playwright: Playwright) -> Browser:
    # Chromium would otherwise emulate a missing GPU, which costs CPU time.
    return playwright.chromium.launch(
        executable_path=find_browser(),
        args=["--disable-gpu", "--disable-software-rasterizer"],
    )


def open_page(page: Page, url: str) -> None:
    """Navigate to `url`, and wait until the page's formulas are typeset."""
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(url)
    page.wait_for_function(
        "!window.MathJax || document.documentElement.dataset.typeset"
    )
    page.evaluate("document.fonts.ready.then(() => null)")
