"""Print the whole book to one PDF."""

import hashlib
import io
import itertools
import pickle
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote, unquote, urldefrag

from playwright.sync_api import Page, sync_playwright
from pypdf import PdfReader, PdfWriter
from pypdf.generic import ArrayObject, NameObject

from instructor.book.browser import launch_browser, open_page
from instructor.book.execution import replace_cache_entry
from instructor.paths import BOOK
from instructor.settings import Settings

COVER = BOOK / "cover.html"
# Replaces the book's temporary directory in links, so a cached chapter's stay valid.
LINK_PREFIX = "file:///book/"
PREPARE_PAGE_SCRIPT = """(linkPrefix) => {
    const root = new URL(document.documentElement.dataset.content_root, location).href;
    for (const link of document.querySelectorAll("a[href], link[rel=next]")) {
        if (link.pathname !== location.pathname && link.href.startsWith(root))
            link.href = link.href.replace(root, linkPrefix);
    }
    // A bookmark is made of a heading's text, of which a typeset formula has none.
    for (const formula of document.querySelectorAll(":is(h1, h2, h3) .math")) {
        const plainText = document.createElement("i");
        plainText.textContent = formula.textContent;
        formula.replaceWith(plainText);
    }
    document.querySelectorAll("details").forEach((details) => (details.open = true));
    document.querySelectorAll(".toggle-hidden").forEach(
        (toggle) => toggle.classList.remove("toggle-hidden"));
}"""


@dataclass(frozen=True)
class Chapter:
    name: str  # the page's path in the book
    next_name: str | None
    title: str
    part: str
    first_page: int
    page_count: int
    pdf: bytes


def write_pdf(
    book: Path, path: Path, settings: Settings, *, cache_directory: Path
) -> None:
    """Print the pages in `book` to `path`. Unchanged chapters come from the cache."""
    cache_directory /= f"through_{settings.through}"
    digest = _hash_files([*book.rglob("*.html"), *_list_shared_files(book)])
    cache_path = cache_directory / f"{digest}.pdf"
    if not cache_path.exists():
        print("Printing the PDF", flush=True)
        replace_cache_entry(cache_path, _print_book(book, settings, cache_directory))
    shutil.copyfile(cache_path, path)


def _list_shared_files(book: Path) -> list[Path]:
    """Return the files that every chapter depends on. Frames are named by content."""
    return [*book.glob("_static/*.*"), COVER, Path(__file__)]


def _hash_files(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _print_book(book: Path, settings: Settings, cache_directory: Path) -> bytes:
    with sync_playwright() as playwright, launch_browser(playwright) as browser:
        page = browser.new_page(color_scheme="light")
        chapters = list(_load_chapters(page, book.resolve(), cache_directory))
        front_matter = _parse_pdf(_print_contents(page, chapters, settings))
    writer = PdfWriter()
    writer.append(front_matter, outline_item="Contents", import_outline=False)
    offset = len(front_matter.pages)
    for chapter in chapters:
        writer.append(_parse_pdf(chapter.pdf))
    _link_chapters(writer, {c.name: offset + c.first_page - 1 for c in chapters})
    writer.set_page_label(0, offset - 1, "/r")  # type: ignore[arg-type]
    writer.set_page_label(offset, len(writer.pages) - 1, "/D")  # type: ignore[arg-type]
    writer.add_metadata({"/Title": settings.title})
    writer.page_mode = "/UseOutlines"
    stream = io.BytesIO()
    writer.write(stream)
    return stream.getvalue()


def _load_chapters(page: Page, book: Path, cache_directory: Path) -> Iterator[Chapter]:
    """Yield the chapters in order, printing those that are not cached."""
    name: str | None = "jupyter_book/index.html"
    first_page = 1
    while name:
        digest = _hash_files([book / name, *_list_shared_files(book)])
        cache_path = cache_directory / name / f"{digest}_{first_page}.pickle"
        if not cache_path.exists():
            chapter = _print_chapter(page, book, name, first_page)
            replace_cache_entry(cache_path, pickle.dumps(chapter))
        yield (chapter := pickle.loads(cache_path.read_bytes()))
        name, first_page = chapter.next_name, first_page + chapter.page_count


def _print_chapter(page: Page, book: Path, name: str, first_page: int) -> Chapter:
    open_page(page, (book / name).as_uri())
    page.evaluate(PREPARE_PAGE_SCRIPT, LINK_PREFIX)
    page.add_style_tag(
        content=f"@page :first {{ counter-increment: page {first_page} }}"
    )
    title = page.locator("article h1").first.inner_text().removesuffix("#")
    part = page.evaluate(
        """document.querySelector(".bd-docs-nav li.current")
            ?.closest("ul").previousElementSibling?.textContent.trim() ?? "" """
    )
    next_url = page.evaluate("document.querySelector('link[rel=next]')?.href")
    next_name = next_url and unquote(next_url.removeprefix(LINK_PREFIX))
    pdf = _print_page(page)
    page_count = len(_parse_pdf(pdf).pages)
    return Chapter(name, next_name, title, part, first_page, page_count, pdf)


def _print_contents(page: Page, chapters: list[Chapter], settings: Settings) -> bytes:
    rows = []
    for previous, chapter in itertools.pairwise(chapters):
        if chapter.part != previous.part:
            rows.append(f"<h3>{escape(chapter.part)}</h3>")
        rows.append(
            f'<a href="{LINK_PREFIX}{quote(chapter.name)}">{escape(chapter.title)}'
            f"<span>{chapter.first_page}</span></a>"
        )
    cover = Template(COVER.read_text(encoding="utf-8")).substitute(
        title=escape(settings.title),
        byline=escape(settings.byline),
        contents="\n".join(rows),
    )
    page.set_content(cover)
    return _print_page(page)


def _print_page(page: Page) -> bytes:
    # Chromium makes bookmarks from the headings only of a tagged PDF.
    return page.pdf(prefer_css_page_size=True, outline=True, tagged=True)


def _parse_pdf(pdf: bytes) -> PdfReader:
    return PdfReader(io.BytesIO(pdf))


def _link_chapters(writer: PdfWriter, first_pages: dict[str, int]) -> None:
    """Replace links to chapters by PDF destinations, and remove other file links."""
    for page in writer.pages:
        annotations = ArrayObject()
        for reference in page.annotations or ():
            link = reference.get_object()
            url = urldefrag(link.get("/A", {}).get("/URI", "")).url
            name = unquote(url.removeprefix(LINK_PREFIX))
            if name in first_pages:
                del link["/A"]
                target = writer.pages[first_pages[name]].indirect_reference
                link[NameObject("/Dest")] = ArrayObject([target, NameObject("/Fit")])
            elif url.startswith("file:"):
                link.clear()
                continue
            annotations.append(reference)
        page.annotations = annotations
