import re

import pytest
from pypdf import PdfReader

from instructor.book.pdf import write_pdf
from instructor.leaks import extract_pdf_text
from instructor.paths import LECTURES
from instructor.settings import Settings


@pytest.fixture(scope="module")
def reader(pdf):
    return PdfReader(pdf)


@pytest.fixture(scope="module")
def page_texts(pdf):
    return [" ".join(text.split()) for text in extract_pdf_text(pdf.read_bytes())]


def test_each_lecture_has_a_bookmark_and_its_page_number(reader, page_texts):
    chapters = [
        bookmark for bookmark in reader.outline if not isinstance(bookmark, list)
    ]
    lectures = [
        bookmark for bookmark in chapters if re.match(r"\d+\.\s", bookmark.title)
    ]
    assert len(lectures) == len(list(LECTURES.glob("*.ipynb")))
    # PDFium can misread a page of short lines as vertical text, one letter a line.
    contents = " ".join(reader.pages[1].extract_text().split())
    for bookmark in lectures:
        index = reader.get_destination_page_number(bookmark)
        number = reader.page_labels[index]
        assert page_texts[index].startswith(f"{number} {bookmark.title}")
        assert f"{bookmark.title} {number}" in contents


def test_formulas_are_typeset(page_texts):
    text = "".join(page_texts).replace(" ", "")
    assert re.findall(r"\\(?:theta|frac|int|mid)", text) == []


def test_solutions_are_expanded_and_plotting_code_is_omitted(page_texts):
    text = " ".join(page_texts)
    assert "Under any rule, the accepted" in text  # the solution of an exercise
    assert "assert_agree(target @ K_barker, target)" in text  # and its code
    assert "def draw_risks" not in text


def test_no_link_is_a_file_url(reader):
    links = [link.get_object() for p in reader.pages for link in p.annotations or ()]
    assert any("/Dest" in link for link in links)
    assert not [link for link in links if "file:" in link.get("/A", {}).get("/URI", "")]


def test_only_edited_or_renumbered_chapters_are_printed_again(
    chromium_installed, tmp_path
):
    cache_directory = tmp_path / "cache"

    def print_book(directory_name, middle_text):
        """Return the PDF's text and the names of the chapters that were printed."""
        book = tmp_path / directory_name
        (book / "jupyter_book").mkdir(parents=True)
        for name, body in {
            "index": '<link rel="next" href="a.html"><a href="b.html#x">To b</a>',
            "a": f'<link rel="next" href="b.html">{middle_text}',
            "b": "Last",
        }.items():
            (book / f"jupyter_book/{name}.html").write_text(
                f'<html data-content_root="../"><article><h1>{name}</h1>{body}'
            )
        mtimes = {p: p.stat().st_mtime_ns for p in cache_directory.rglob("*.pickle")}
        path = book / "book.pdf"
        write_pdf(book, path, Settings(), cache_directory=cache_directory)
        reader = PdfReader(path)
        (link,) = reader.pages[reader.page_labels.index("1")].annotations
        assert link.get_object()["/Dest"][0] == reader.pages[-1].indirect_reference
        return "".join(extract_pdf_text(path.read_bytes())), {
            entry.parent.stem
            for entry in cache_directory.rglob("*.pickle")
            if entry.stat().st_mtime_ns != mtimes.get(entry)
        }

    assert print_book("first build", "Original")[1] == {"index", "a", "b"}
    text, printed_names = print_book("second build", "Edited")
    assert "Edited" in text and "Original" not in text
    assert printed_names == {"a"}
    page_break = '<p style="break-before: page">Added</p>'
    assert print_book("third build", page_break)[1] == {"a", "b"}
