"""The notebooks that ``work/`` should hold, with every link staying inside it."""

import re
from functools import partial
from pathlib import Path, PurePosixPath

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from course_kit.links import get_relative_url, rewrite_links
from course_kit.paths import KERNELSPEC, REFERENCE_PAGES, get_week, list_notebooks

START_PAGE = PurePosixPath("START_HERE.ipynb")
INTRODUCTION = """\
# Start here

Open a lecture and choose **Run ▸ Run All Cells**. Then change a number in a cell that
defines a model, and run them all again.

These notebooks are your own, in the directory `work`. An update of the course brings
in corrections and keeps what you have written. For a fresh copy of a notebook, rename
yours and start the course again."""
# The book's download links have no target in JupyterLab.
DOWNLOAD_LINK = re.compile(r"<a [^>]*\bdownload>(.*?)</a>")
# Only Sphinx can expand these.
AUTODOC_BLOCK = re.compile(r"```\{eval-rst\}.*?```", re.DOTALL)
PYTHON_ROLE = re.compile(r"\{py:\w+\}`~?")
HEADING_OR_LABEL = re.compile(r"(?m)^(?:#+ |:label: |\((?=[\w-]+\)=$))(.+)")


def build_contents(course: Path) -> dict[PurePosixPath, NotebookNode]:
    """Return each notebook of the handout in `course`, by its path in ``work/``."""
    destinations = {}
    for path in list_notebooks(course):
        source = PurePosixPath(path.relative_to(course).as_posix())
        destinations[source] = source.relative_to("notebooks")
    for source in REFERENCE_PAGES:
        if (course / source).exists():
            # JupyterLab renders a notebook, but opens Markdown as plain text.
            destinations[source] = PurePosixPath("reference", f"{source.stem}.ipynb")
    notebooks = {source: _read_page(course, source) for source in destinations}
    fragments = {source: _map_fragments(notebooks[source]) for source in notebooks}

    def get_url(
        page: PurePosixPath, target: PurePosixPath, fragment: str
    ) -> str | None:
        if target not in destinations:
            return None
        url = get_relative_url(destinations[target], destinations[page])
        return url + fragments[target].get(fragment, "")

    for source, notebook in notebooks.items():
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = rewrite_links(
                    cell.source, source, partial(get_url, source)
                )
    contents = {destinations[source]: notebooks[source] for source in notebooks}
    return contents | {START_PAGE: _build_start_page(contents)}


def _read_page(course: Path, source: PurePosixPath) -> NotebookNode:
    text = (course / source).read_text(encoding="utf-8-sig")
    if source.suffix == ".md":
        text = DOWNLOAD_LINK.sub(r"\1", text).strip()
        text = AUTODOC_BLOCK.sub(_format_help_calls, PYTHON_ROLE.sub("`", text))
        return _build_page(re.split(r"\n+(?=##+ )", text))
    try:
        notebook: NotebookNode = nbformat.reads(text, as_version=4)
    except ValueError as error:
        raise ValueError(f"{source} is damaged. Unpack the zip again.") from error
    return notebook


def _format_help_calls(block: re.Match[str]) -> str:
    names = re.findall(r":: (lecture_lib[\w.]+)", block[0])
    calls = [f"help({name})" for name in names]
    return "\n".join(["```python", "import lecture_lib", *calls, "```"])


def _map_fragments(notebook: NotebookNode) -> dict[str, str]:
    """Map the book's anchors to JupyterLab's, which can name only a whole cell."""
    return {
        f"#{_slugify_heading(name)}": f"#cell-id={cell.id}"
        for cell in notebook.cells
        if cell.cell_type == "markdown"
        for name in HEADING_OR_LABEL.findall(cell.source)
    }


def _slugify_heading(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def _build_start_page(contents: dict[PurePosixPath, NotebookNode]) -> NotebookNode:
    weeks: dict[int, list[str]] = {}
    references = []
    for path, notebook in contents.items():
        text = "\n".join(cell.source for cell in notebook.cells)
        heading = re.search(r"(?m)^# ([^:\n]+)", text)
        link = f"[{heading[1] if heading else path.stem}]({path})"
        if path.parent.name == "reference":
            references.append(link)
        else:
            weeks.setdefault(get_week(path), []).append(link)
    rows = [f"| {week} | {' | '.join(links)} |" for week, links in weeks.items()]
    table = "\n".join(["| Week | Lecture | Homework |", "|---|---|---|", *rows])
    return _build_page([INTRODUCTION, table, " · ".join(references)])


def _build_page(sections: list[str]) -> NotebookNode:
    cells = [
        new_markdown_cell(section, id=f"section-{index}")
        for index, section in enumerate(sections)
    ]
    page: NotebookNode = new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC})
    return page
