"""The glossary and the search page, opened as local files."""

import re
from urllib.parse import urljoin

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from instructor.book.browser import open_page
from instructor.paths import BOOK, LECTURES

GLOSSARY = (BOOK / "glossary.md").read_text("utf-8")
# Runs the search script again for another query, without loading the index again.
GET_FIRST_HIT = """([query, script]) => {
    history.replaceState(null, "", "?" + new URLSearchParams({ q: query }));
    document.querySelector("#search-results ul").replaceChildren();
    (0, eval)(script);
    const hit = document.querySelector("#search-results li");
    hit?.querySelectorAll(".math").forEach((formula) => formula.remove());
    return [hit?.querySelector("a").getAttribute("href"), hit?.textContent];
}"""


@pytest.fixture
def run_search(browser_context, book):
    with browser_context.new_page() as page:

        def run_search(query):
            open_page(page, f"{book.as_uri()}/search.html?q={query}")
            return page

        yield run_search


def test_glossary_lists_every_defined_term():
    text = "".join(path.read_text("utf-8") for path in LECTURES.glob("text/*.md"))
    labels = set(re.findall(r"(?m)^\((term-[\w-]+)\)=$", text))
    assert labels
    assert labels <= set(re.findall(r"#(term-[\w-]+)\)", GLOSSARY))


def test_first_hit_of_each_term_is_its_definition(run_search, book):
    glossary = BeautifulSoup(
        (book / "jupyter_book/glossary.html").read_bytes(), "html.parser"
    )
    links = glossary.select("article td:first-child a")
    assert len(links) == GLOSSARY.count("\n| [")
    page, script = run_search(""), (book / "_static/search.js").read_text("utf-8")
    mismatches = []
    for link in links:
        url, text = page.evaluate(GET_FIRST_HIT, [link.text, script])
        if url != urljoin("jupyter_book/", link["href"]) or re.search(r"[\\$]", text):
            mismatches.append((link.text, url, text))
    assert mismatches == []


@pytest.mark.parametrize(
    ("query", "anchor"),
    [
        ("detailed balance", "term-detailed-balance"),
        ("Rao-Blackwell", "term-rao-blackwell-theorem"),
        ("Burn in", "term-burn-in"),
        ("rhat", "term-r-hat"),
        ("normalizing constants", "term-normalising-constant"),
        ("delta method", "the-delta-method"),
        ("RandomWalk", "lecture_lib.RandomWalk"),
    ],
)
def test_first_hit_opens_at_its_anchor(run_search, query, anchor):
    page = run_search(query)
    hit = page.locator("#search-results li").first
    assert "\\" not in page.locator("#search-results").inner_text()
    hit.get_by_role("link").click()
    page.wait_for_load_state()
    assert page.url.endswith(f"#{anchor}")
    page.wait_for_function(
        "!window.MathJax || document.documentElement.dataset.typeset"
    )
    page.wait_for_function(
        """() => {
        const top = document.querySelector(":target")?.getBoundingClientRect().top;
        return top >= 0 && top < innerHeight;
    }""",
        timeout=20_000,
    )


def test_query_stays_text(run_search):
    status = run_search("<img src=x> zzz").locator("#search-results p")
    expect(status).to_have_text("No results for “<img src=x> zzz”.")
