"""The built book as files, without a browser."""

import functools
import json
import re
import zipfile
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from course_kit.paths import list_notebooks
from instructor.paths import LECTURES, ROOT

each_lecture = pytest.mark.parametrize(
    "lecture", sorted(LECTURES.glob("*.ipynb")), ids=lambda path: path.stem
)


@functools.cache
def parse_page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@functools.cache
def list_anchors(path):
    return {element["id"] for element in parse_page(path)(id=True)}


def get_page_path(book, notebook):
    return book / notebook.relative_to(ROOT).with_suffix(".html")


def test_no_link_is_broken(book):
    broken_links = []
    pages = [path for path in book.rglob("*.html") if "_static" not in path.parts]
    assert len(pages) > len(list_notebooks(ROOT))
    for path in pages:
        for element in parse_page(path).select("[href], [src]"):
            link = urlsplit(element.get("href") or element.get("src", ""))
            if link.scheme in ("http", "https", "mailto"):
                continue
            target = (path.parent / unquote(link.path or path.name)).resolve()
            if not (target.is_relative_to(book) and target.is_file()) or (
                link.fragment and unquote(link.fragment) not in list_anchors(target)
            ):
                broken_links.append((path.name, link.geturl()))
    assert broken_links == []


@each_lecture
def test_every_frame_is_drawn_and_the_page_is_at_most_2_mb(book, lecture):
    path = get_page_path(book, lecture)
    figures = parse_page(path).select(".course-figure")
    files = {figure.img["src"] for figure in figures}
    sliders = parse_page(path).select(".course-slider")
    calls = re.findall(
        r"(?m)^slider\(", "\n".join(c.source for c in read_notebook(lecture).cells)
    )
    assert len(sliders) >= len(calls) > 0
    for slider in sliders:
        files.update(json.loads(slider["data-frames"]))
    byte_count = sum(
        (path.parent / name).stat().st_size for name in [path.name, *files]
    )
    assert byte_count <= 2_000_000
    assert not [f.img["alt"] for f in figures if f.img["alt"].startswith("A figure")]


@each_lecture
def test_theorems_are_numbered_by_lecture(book, lecture):
    page = parse_page(get_page_path(book, lecture))
    numbers = [span.text.split()[1] for span in page.select(".caption-number")]
    assert {number.split(".")[0] for number in numbers} == {str(int(lecture.name[:2]))}


def test_every_notebook_can_be_downloaded(book):
    with zipfile.ZipFile(book / "stat543.zip") as handout:
        assert handout.testzip() is None
    for notebook in list_notebooks(ROOT):
        path = get_page_path(book, notebook)
        link = parse_page(path).select_one(".course-downloads a[download]")
        assert list_code_cells(path.parent / link["href"]) == list_code_cells(notebook)


def read_notebook(path):
    return nbformat.read(path, as_version=4)


def list_code_cells(path):
    return [cell for cell in read_notebook(path).cells if cell.cell_type == "code"]


def test_link_that_names_a_result_has_an_anchor(book):
    result = re.compile(r"method|property|theorem|inequality|law of|Jacobian")
    links = [
        link
        for notebook in list_notebooks(ROOT)
        for link in parse_page(get_page_path(book, notebook)).select(
            "article a.internal"
        )
        if result.search(link.text)
    ]
    assert links
    assert [link.text for link in links if "#" not in link["href"]] == []


def test_front_page_offers_the_pdf(book, pdf):
    link = parse_page(book / "jupyter_book/index.html").find(
        "a", string="Download the PDF"
    )
    assert (book / "jupyter_book" / link["href"]).samefile(pdf)
