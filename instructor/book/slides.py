"""Make a reveal.js deck from each lecture's page.

A deck has the page's statements, proofs, figures and recap. The cell tag
``slide`` adds the rest of a cell, and ``skip-slide`` removes a cell. A table appears
without its code. Reusing the built page keeps its numbering and its sliders' frames.
``slides.js`` splits long slides.
"""

import importlib.util
import re
import shutil
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Comment, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from instructor.paths import BOOK
from instructor.settings import Settings

SLIDES_DIRECTORY = "slides"
INCLUDE_TAG, EXCLUDE_TAG = "slide", "skip-slide"
END_MARKER = "end-cell"
DEFAULT_CONTENT_SELECTOR = ".admonition.proof, #recap > *"
PAGE_ONLY_SELECTOR = (
    ".headerlink, .course-downloads, .tag_hide-input details,"
    " .cell:has(.cell_output table) .cell_input"
)
SENTENCE_END = re.compile(r"(\.(?:</span>)?)\s+(?=[A-Z]|<a )")
HEADINGS = ("h2", "h3")
MAX_CAPTION_LENGTH = 330  # characters, counting TeX source
REVEAL_FILES = ("LICENSE", "dist/reveal.css", "dist/reveal.js")


def mark_tagged_cells(notebook: NotebookNode) -> None:
    """Wrap each tagged cell in comments, since Sphinx drops a text cell's tags."""
    cells = []
    for cell in notebook.cells:
        tags = {INCLUDE_TAG, EXCLUDE_TAG} & set(cell.metadata.get("tags", ()))
        if tags:
            cells += [_build_marker(max(tags)), cell, _build_marker(END_MARKER)]
        else:
            cells.append(cell)
    notebook.cells = cells


def write_slides(site: Path, settings: Settings) -> None:
    """Write ``slides/NAME.html`` for each lecture page in `site`."""
    directory = site / SLIDES_DIRECTORY
    (directory / "reveal").mkdir(parents=True)
    package = importlib.util.find_spec("sphinx_revealjs")
    assert package and package.origin
    reveal = Path(package.origin).parent / "_static" / "revealjs"
    for name in REVEAL_FILES:
        shutil.copy(reveal / name, directory / "reveal")
    template = Template((BOOK / "slides.html").read_text("utf-8"))
    for path in site.glob("notebooks/*.html"):
        html = path.read_text("utf-8").replace("figures/", "../notebooks/figures/")
        page = BeautifulSoup(html, "html.parser").select("article > section")[0]
        for element in page.select(PAGE_ONLY_SELECTOR):
            element.decompose()
        for section in page.select(".admonition section"):
            section.name = "div"  # reveal.js would make a slide of it
        for link in page.select("a[href]"):
            url = urljoin(f"/notebooks/{path.name}", str(link["href"]))
            link["href"] = re.sub("^/", "../", url)
        for paragraph in page.select("#recap > p:first-of-type"):
            _split_sentences(paragraph)
        title = page.select("h1")[0].extract()
        deck = template.substitute(
            name=escape(title.get_text()),
            title=title.decode_contents(),
            course=escape(settings.title),
            byline=escape(settings.byline),
            page=path.name,
            slides="\n".join(_build_slides(page)),
        )
        (directory / path.name).write_text(deck, "utf-8")


def _build_marker(text: str) -> NotebookNode:
    marker: NotebookNode = new_markdown_cell(f"<!--{text}-->")
    return marker


def _split_sentences(paragraph: Tag) -> None:
    """Replace `paragraph` by a one-item list for each sentence, so each is a step."""
    sentences = SENTENCE_END.sub("\\1\0", paragraph.decode_contents()).split("\0")
    html = "".join(f"<ul><li>{sentence}</li></ul>" for sentence in sentences)
    paragraph.replace_with(BeautifulSoup(html, "html.parser"))


def _build_slides(page: Tag) -> Iterator[str]:
    """Yield a slide for each figure, and for the text between figures and headings."""
    heading = footer = section_title = ""
    blocks: list[Tag] = []
    for block in list(_select_blocks(page)):
        if block.name in HEADINGS:
            yield _format_text_slide(heading, footer, blocks)
            heading, blocks = block.decode_contents(), []
            if block.name == "h2":
                footer = ""
                section_title = escape(re.sub(r"\\[()]", "", block.get_text()))
            else:
                footer = section_title
        elif figures := block.select(".course-figure"):
            caption = _extract_caption(block, blocks)
            yield _format_text_slide(heading, footer, blocks)
            blocks = []
            for figure in figures:
                body = f"<h2>{heading}</h2>{caption}{figure}"
                yield f'<section class="figure" data-footer="{footer}">{body}</section>'
        else:
            blocks.append(block)
    yield _format_text_slide(heading, footer, blocks)


def _select_blocks(page: Tag) -> Iterator[Tag]:
    """Yield the headings and the blocks that go on slides, in the page's order."""
    tag = END_MARKER
    is_selected = False
    for node in _flatten_sections(page):
        if isinstance(node, Comment):
            tag = str(node)
        elif isinstance(node, Tag) and node.name in HEADINGS:
            yield node
        elif isinstance(node, Tag) and (node.get_text().strip() or node.img):
            is_selected = tag != EXCLUDE_TAG and (
                tag == INCLUDE_TAG
                or node.css.match(DEFAULT_CONTENT_SELECTOR)
                or node.select_one(".course-figure") is not None
                or (is_selected and _continues_sentence(node))
            )
            if is_selected:
                yield node


def _flatten_sections(section: Tag) -> Iterator[object]:
    for child in section.children:
        if isinstance(child, Tag) and child.name == "section":
            yield from _flatten_sections(child)
        else:
            yield child


def _continues_sentence(block: Tag) -> bool:
    starts_in_lowercase = block.name == "p" and block.get_text()[:1].islower()
    return starts_in_lowercase or block.css.match("div.math")


def _extract_caption(cell: Tag, blocks: list[Tag]) -> str:
    """Return the caption of the figure in `cell`: the bold question that precedes it.

    A paragraph at the end of `blocks` moves to the caption too, if the two together
    have at most ``MAX_CAPTION_LENGTH`` characters.
    """
    paragraph = cell.find_previous_sibling("p")
    bold = paragraph.select("strong") if paragraph else []
    content = [text.extract() for text in bold if "?" in text.get_text()]
    if blocks and blocks[-1] is paragraph and not paragraph.get_text().strip():
        blocks.pop()
    if content and blocks and blocks[-1].name == "p":
        length = sum(len(part.get_text()) for part in (blocks[-1], *content))
        if length <= MAX_CAPTION_LENGTH and not _continues_sentence(blocks[-1]):
            content.insert(0, blocks.pop())
    html = "".join(map(str, content))
    return html and f'<div class="caption">{html}</div>'


def _format_text_slide(heading: str, footer: str, blocks: list[Tag]) -> str:
    """Return a slide with a step for each block, and for each paragraph of a proof.

    The steps' classes tell ``slides.js`` where it may split the slide.
    """
    steps: list[tuple[str, str]] = []
    for block in blocks:
        is_proof = block.css.match("#proof")
        parts = block.find_all(recursive=False) if is_proof else [block]
        for part in parts:
            if steps and part.css.match("div.math"):
                # A displayed formula appears with the preceding text.
                css_class, html = steps.pop()
            elif _continues_sentence(part):
                css_class, html = "continuation", ""
            else:
                css_class, html = "statement" if part.css.match(".proof") else "", ""
            if is_proof and not html:
                css_class += " proof-step"
            steps.append((css_class, f"{html}{part}"))
        if is_proof:
            css_class, html = steps.pop()
            steps.append((f"{css_class} proof-end", html))
    body = "".join(
        f'<div class="step {css_class}">{html}</div>' for css_class, html in steps
    )
    return (
        body and f'<section data-footer="{footer}"><h2>{heading}</h2>{body}</section>'
    )
