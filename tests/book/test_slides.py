"""Each lecture's slides, opened as local files."""

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell, new_notebook
from playwright.sync_api import expect

from instructor.book.browser import open_page
from instructor.book.slides import mark_tagged_cells, write_slides
from instructor.paths import LECTURES
from instructor.settings import load_settings

DECK_NAMES = sorted(f"{path.stem}.html" for path in LECTURES.glob("*.ipynb"))
# Text is 28 pixels high, so this leaves 21.
MIN_ZOOM = 0.75
SHOW_SLIDE = "(slide) => Reveal.slide(Reveal.getIndices(slide).h, 0, -1)"
FIND_LAYOUT_ERRORS = """(minZoom) => Reveal.getSlides().flatMap((slide, index) => {
    Reveal.slide(index, 0, 99);
    const content = "h1, h2, p, li, pre, table, img, input, mjx-math";
    const violations = [...slide.querySelectorAll(content)].filter((element) => {
        const box = element.getBoundingClientRect();
        return box.left < 0 || box.top < 0 || box.right > 1280 || box.bottom > 720;
    });
    const steps = [...slide.querySelectorAll(".step")];
    violations.push(...steps.filter((step) => (step.style.zoom || 1) < minZoom));
    const untypeset = "mjx-merror, .math:not(:has(mjx-container))";
    violations.push(...slide.querySelectorAll(untypeset));
    const boxes = [...slide.querySelectorAll("pre, div.math, div:has(> table)")];
    violations.push(...boxes.filter((box) => box.scrollWidth > box.clientWidth + 1));
    const caption = slide.querySelector(".caption");
    const control = slide.querySelector(".course-control")?.getBoundingClientRect();
    if (caption?.getBoundingClientRect().bottom > control?.top)
        violations.push(caption);
    return violations.map((element) => [index, element.textContent.slice(0, 60)]);
})"""


@pytest.fixture
def page(browser_context):
    errors = []
    browser_context.set_offline(True)
    with browser_context.new_page() as page:
        page.set_viewport_size({"width": 1280, "height": 720})
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("requestfailed", lambda request: errors.append(request.url))
        yield page
    assert errors == []


@pytest.mark.parametrize("name", DECK_NAMES)
def test_every_slide_fits(page, book, name):
    open_page(page, (book / "slides" / name).as_uri())
    assert page.evaluate("Reveal.getTotalSlides()") > 10
    assert page.evaluate(FIND_LAYOUT_ERRORS, MIN_ZOOM) == []


@pytest.mark.parametrize("name", DECK_NAMES)
def test_deck_has_every_statement_proof_and_slider(book, name):
    lecture, deck = (
        BeautifulSoup((book / directory / name).read_bytes(), "html.parser")
        for directory in ("notebooks", "slides")
    )
    for selector in (".proof .caption-number", ".course-proof", ".course-slider"):
        expected = lecture.select(f"{selector}:not(#exercises *)")
        assert len(deck.select(selector)) == len(expected) > 0
    assert not deck.select(".solution")


def test_fit_check_detects_overflow_small_text_and_overlap(page, book):
    open_page(page, (book / "slides" / DECK_NAMES[2]).as_uri())
    expected = page.evaluate("""() => {
        const selectors = [".step p", ".statement", ".caption"];
        const elements = selectors.map((selector) => document.querySelector(selector));
        elements[0].style.height = "900px";
        elements[1].style.zoom = 0.5;
        elements[2].style.height = "550px";
        return elements.map((e) => Reveal.getIndices(e.closest("section")).h);
    }""")
    violations = page.evaluate(FIND_LAYOUT_ERRORS, MIN_ZOOM)
    assert {index for index, _ in violations} == set(expected)
    assert len(set(expected)) == 3


def test_tags_select_cells(tmp_path):
    def build_cell(html, *tags):
        return new_markdown_cell(html, metadata={"tags": list(tags)})

    statement = '<div class="admonition proof">{}</div>'.format
    notebook = new_notebook(
        cells=[
            build_cell("<h1>Title</h1><p>Untagged</p>"),
            build_cell("<p>Tagged</p>", "slide"),
            build_cell(f"<p>Also untagged</p>{statement('Default')}"),
            build_cell(statement("Skipped"), "skip-slide"),
        ]
    )
    mark_tagged_cells(notebook)
    body = "".join(cell.source for cell in notebook.cells)
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks" / "01.html").write_text(
        f"<article><section>{body}</section></article>"
    )
    write_slides(tmp_path, load_settings())
    deck = BeautifulSoup((tmp_path / "slides" / "01.html").read_bytes(), "html.parser")
    assert [step.get_text() for step in deck.select(".step")] == ["Tagged", "Default"]


def test_sliders_respond_to_mouse_and_keyboard(page, book):
    open_page(page, (book / "slides" / DECK_NAMES[3]).as_uri())
    slide = page.locator("section:has(.course-control + .course-control)").first
    slide.evaluate(SHOW_SLIDE)
    image, inputs = slide.locator("img"), slide.locator("input")
    frames = {image.get_attribute("src")}

    def assert_new_frame(expected_values):
        values = inputs.evaluate_all("inputs => inputs.map((input) => input.value)")
        assert values == expected_values
        assert image.get_attribute("src") not in frames
        frames.add(image.get_attribute("src"))
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)")

    inputs.first.click(position={"x": 4, "y": 20})
    assert_new_frame(["0", "0"])
    page.keyboard.press("ArrowUp")
    assert_new_frame(["1", "0"])
    page.keyboard.press("Shift+ArrowUp")
    assert_new_frame(["1", "1"])
    page.keyboard.press("ArrowDown")
    assert_new_frame(["0", "1"])
    # Neither a click nor the focus may disable the keys that advance the deck.
    inputs.first.click()
    page.keyboard.press("ArrowRight")
    expect(image).to_be_hidden()
    slide.evaluate(SHOW_SLIDE)
    inputs.first.focus()
    page.keyboard.press("PageDown")
    expect(image).to_be_hidden()


def test_proof_advances_by_steps(page, book):
    open_page(page, (book / "slides" / DECK_NAMES[2]).as_uri())
    slide = page.locator("section:has(.proof-step.fragment + .proof-step)").first
    slide.evaluate(SHOW_SLIDE)
    steps = slide.locator(".fragment")
    expect(steps.first).to_be_hidden()
    page.keyboard.press("Space")
    expect(steps.first).to_be_visible()
    expect(steps.nth(1)).to_be_hidden()
