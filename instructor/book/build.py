"""Run the released lectures, render every page, and move the book to its directory."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path, PurePosixPath

import nbformat
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from course_kit.paths import get_week, list_notebooks
from instructor.authoring.hand_in import escape_markdown
from instructor.authoring.pairing import Pair
from instructor.book.browser import find_browser
from instructor.book.execution import BuildError, Executor
from instructor.book.notebook_pages import build_page, write_download
from instructor.book.pdf import write_pdf
from instructor.book.search import connect_search
from instructor.book.slides import write_slides
from instructor.book.typography import connect_typography
from instructor.handout import write_handout
from instructor.paths import BOOK, BUILD, LECTURES, ROOT
from instructor.release import write_page, write_release
from instructor.settings import Settings

HTML = BUILD / "html"
PDF_NAME = "stat543.pdf"
MATHJAX_ENTRY_POINT = "tex-chtml.js"
FRONT_PAGE = PurePosixPath("jupyter_book/index.md")


def build_book(output: Path, settings: Settings, *, only: int | None = None) -> Path:
    """Build the book into `output`, which changes only if the build succeeds.

    With `only`, the result is a preview: just that week's lecture is run, there is no
    PDF, and Sphinx's warnings do not stop the build.
    """
    output = output.resolve()
    if output.exists() and not _is_replaceable(output):
        raise BuildError(f"{output} contains something other than a built book.")
    has_pdf = bool(find_browser()) and not only
    with tempfile.TemporaryDirectory() as directory:
        # Sphinx reads a copy of the released files, so it never sees a solution.
        source, site = Path(directory, "source"), Path(directory, "html")
        write_release(source, settings)
        write_page(source, FRONT_PAGE, settings)
        shutil.copy(BOOK / "_toc.yml", source / BOOK.name)
        _add_front_matter(source / FRONT_PAGE, settings, has_pdf)
        _write_notebook_pages(source, site, settings, only)
        write_handout(site / "stat543.zip", settings)
        if not render_site(source, site, settings) and not only:
            raise BuildError(
                "Sphinx reported the warnings above, which count as errors."
            )
        write_slides(site, settings)
        if has_pdf:
            write_pdf(site, site / PDF_NAME, settings, cache_directory=BUILD / "pdf")
        if output.exists():
            shutil.rmtree(output)
        output.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(site, output)
    return output


def render_site(source: Path, site: Path, settings: Settings) -> bool:
    """Run Sphinx on the pages in `source`, and return whether it had no warning.

    The build is never incremental: that would report a warning only the first time,
    and would keep the page of a removed source file.
    """
    overrides = {"project": settings.title, "html_title": escape(settings.title)}
    with patch_docutils(BOOK), docutils_namespace():
        doctrees = site.with_name("doctrees")
        app = Sphinx(
            *(source, BOOK, site, doctrees, "html", overrides),
            status=None,
            warningiserror=True,
        )
        connect_search(app)
        connect_typography(app)
        app.build()
    _remove_unused_assets(site / "_static")
    return app.statuscode == 0


def _remove_unused_assets(static: Path) -> None:
    """Delete source maps and MathJax's other entry points, a third of the site."""
    for path in [*static.rglob("*.map"), *static.glob("mathjax/*.js")]:
        if path.name != MATHJAX_ENTRY_POINT:
            path.unlink()


def _write_notebook_pages(
    source: Path, site: Path, settings: Settings, only: int | None
) -> None:
    """Replace each notebook in `source` by its page, with outputs for the lectures."""
    paths = list_notebooks(source)
    lectures = [
        path
        for path in paths
        if path.parent.name == "notebooks" and only in (None, get_week(path))
    ]
    for path in lectures:
        if not Pair(LECTURES / path.name).is_synced():
            raise BuildError(
                f"{path.name} and its text differ. Run `python -m instructor.sync`."
            )
    executor = Executor(ROOT, BUILD / "outputs")
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        executed = dict(
            zip(lectures, pool.map(executor.execute_notebook, lectures), strict=True)
        )
    for path in paths:
        name = PurePosixPath(path.relative_to(source).as_posix())
        write_download(source, name, site, settings.site_url)
        notebook = executed.get(path) or nbformat.read(path, as_version=4)
        nbformat.write(build_page(notebook, name, site, settings), path)


def _add_front_matter(path: Path, settings: Settings, has_pdf: bool) -> None:
    """Give the front page the course's title and byline, and its downloads."""
    _, subtitle, body = path.read_text("utf-8").split("\n\n", 2)
    links = ['<a href="../stat543.zip" download>Download the notebooks</a>']
    if has_pdf:
        links.append(f'<a href="../{PDF_NAME}" download>Download the PDF</a>')
    paragraphs = [
        f"# {escape_markdown(settings.title)}",
        subtitle,
        settings.byline and f'<p class="course-byline">{escape(settings.byline)}</p>',
        f'<p class="course-downloads">{" ".join(links)}</p>',
        body,
    ]
    path.write_text("\n\n".join(paragraphs), "utf-8")


def _is_replaceable(output: Path) -> bool:
    if not output.is_dir() or (output / ".git").exists():
        return False
    return (output / ".buildinfo").exists() or not os.listdir(output)
