"""Turn a notebook into a page of the book, and write its download and frames."""

import base64
import hashlib
import re
from html import escape
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlencode

import nbformat
from nbformat import NotebookNode

from course_kit.cells import is_grade_cell
from course_kit.links import rewrite_links
from course_kit.workspace.provenance import record_release
from instructor.book.slides import SLIDES_DIRECTORY, mark_tagged_cells
from instructor.settings import Settings

EMBEDDED_FRAME = re.compile(r"data:image/webp;base64,([A-Za-z0-9+/=]+)")
PROMPTS_BY_TAG = {
    "hide-input": "the code for this figure",
    "hide-cell": "the solution's code",
}


def build_page(
    notebook: NotebookNode, name: PurePosixPath, site: Path, settings: Settings
) -> NotebookNode:
    """Return what Sphinx reads for the notebook at `name` in the course."""
    # A homework's checks and its proof placeholders are useful only in Jupyter.
    notebook.cells = [cell for cell in notebook.cells if not is_grade_cell(cell)]
    for cell in notebook.cells:
        for tag, prompt in PROMPTS_BY_TAG.items():
            if tag in cell.metadata.get("tags", ()):
                cell.metadata.mystnb = {
                    "code_prompt_show": f"Show {prompt}",
                    "code_prompt_hide": f"Hide {prompt}",
                }
        for output in cell.get("outputs", ()):
            if html := output.get("data", {}).get("text/html"):
                output.data["text/html"] = _extract_frames(html, site / name.parent)
    title, _, body = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n{_format_toolbar(name, settings)}\n{body}"
    mark_tagged_cells(notebook)
    return notebook


def write_download(course: Path, name: PurePosixPath, site: Path, url: str) -> None:
    """Copy a notebook to the directory of its page.

    Relative links would break in a downloaded file, so they become links to the book
    at `url`, or plain text if `url` is empty.
    """

    def get_url(target: PurePosixPath, fragment: str) -> str | None:
        page = target.with_suffix(".html")
        return f"{url.rstrip('/')}/{page}{fragment}" if url else None

    notebook = nbformat.read(course / name, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = rewrite_links(cell.source, name, get_url)
    (site / name).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(record_release(notebook), site / name)


def get_launch_urls(name: PurePosixPath, settings: Settings) -> dict[str, str]:
    """Return, by button label, the URLs that open a notebook with nothing installed."""
    repository = settings.repository_url.rstrip("/")
    urls = {}
    if settings.hub_url:
        clone_name = repository.rpartition("/")[2].removesuffix(".git")
        query = urlencode(
            {
                "repo": repository,
                "targetPath": clone_name,
                "urlpath": f"lab/tree/{clone_name}/{name}",
            }
        )
        hub = re.sub(
            r"(?<!/)/hub(/(home|login|spawn))?$", "", settings.hub_url.rstrip("/")
        )
        urls["Open on the hub"] = f"{hub}/hub/user-redirect/git-pull?{query}"
    # Binder discards a session's files, so homework gets no Binder link.
    if settings.binder_url and name.parent.name != "homework":
        urls["Open in Binder"] = (
            f"{settings.binder_url.rstrip('/')}/v2/git/{quote(repository, safe='')}"
            f"/HEAD?{urlencode({'urlpath': f'lab/tree/{name}'})}"
        )
    return urls


def _extract_frames(html: str, directory: Path) -> str:
    """Move frames to files, so that the page opens before they are fetched."""

    def write_frame(embedded: re.Match[str]) -> str:
        webp = base64.b64decode(embedded[1])
        url = f"figures/{hashlib.sha256(webp).hexdigest()[:12]}.webp"
        (directory / "figures").mkdir(parents=True, exist_ok=True)
        (directory / url).write_bytes(webp)
        return url

    return EMBEDDED_FRAME.sub(write_frame, html)


def _format_toolbar(name: PurePosixPath, settings: Settings) -> str:
    kind = "starter" if name.parent.name == "homework" else "notebook"
    setup_url = "../" * len(name.parent.parts) + "jupyter_book/setup.html"
    links = [
        *(
            f'<a class="course-launch" href="{escape(url)}">{label}</a>'
            for label, url in get_launch_urls(name, settings).items()
        ),
        f'<a href="{name.name}" download>Download the {kind}</a>',
        f'<a href="{setup_url}">How to run it</a>',
    ]
    if kind == "notebook":
        links.append(f'<a href="../{SLIDES_DIRECTORY}/{name.stem}.html">Slides</a>')
    return f'<p class="course-downloads">{" ".join(links)}</p>\n'
