"""Every page of the built book, in Chromium, served from a sub-path."""

import functools
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from course_kit.paths import list_notebooks
from instructor.book.browser import open_page
from instructor.paths import ROOT

SOURCES = [*sorted(ROOT.glob("jupyter_book/*.md")), *list_notebooks(ROOT)]
PAGES = [path.relative_to(ROOT).with_suffix(".html").as_posix() for path in SOURCES]
PAGES += ["search.html?q=posterior", "_modules/index.html"]
LECTURE = "notebooks/01_bayes_estimators.html"
PHONE_VIEWPORT = {"width": 360, "height": 740}

FIND_UNRENDERED_MARKUP = r"""() => {
    const article = document.querySelector("article, main").cloneNode(true);
    const errors = [...article.querySelectorAll("mjx-merror, .problematic")];
    const messages = errors.map((error) => error.dataset.mjxError ?? error.textContent);
    for (const e of article.querySelectorAll("pre, code, script, mjx-container"))
        e.remove();
    const raw = /\$|\\[a-zA-Z([]|```|:::|\{(prf:\w+|eq|exercise|solution)\}|:label:/g;
    const text = article.textContent;
    const excerpts = [...text.matchAll(raw)].map((m) => text.substr(m.index, 50));
    return [...messages, ...excerpts];
}"""

# axe takes a minute over the thousands of elements inside formulas and plain code.
SIMPLIFY_DOM = """() => {
    const formulas = [...document.querySelectorAll("mjx-math")];
    const sizes = formulas.map((e) => [e.offsetWidth, e.offsetHeight]);
    formulas.forEach((formula, i) => {
        formula.style.cssText = `width: ${sizes[i][0]}px; height: ${sizes[i][1]}px`;
        formula.replaceChildren();
    });
    document.querySelectorAll("mjx-assistive-mml math").forEach((e) => e.remove());
    document.querySelectorAll("article pre :is(.n, .nn, .o, .p, .w)")
        .forEach((token) => token.replaceWith(token.textContent));
    document.body.normalize();
}"""

READ_FRAME = """async (input) => {
    const image = input.parentElement.parentElement.querySelector("img");
    await image.decode();
    const readout = input.parentElement.querySelector("output");
    return [image.src, readout.innerText, image.alt];
}"""

SET_VALUE = """(input, value) => {
    input.value = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site_url(book):
    handler = functools.partial(QuietHandler, directory=book.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{quote(book.name)}/"
        server.shutdown()


@pytest.fixture
def load_page(browser_context):
    """Open a page. On teardown, fail on any error or any request outside the book."""
    errors, pages = [], []

    def load_page(root, name, *, viewport=None, context=browser_context):
        pages.append(page := context.new_page())

        def abort_request(route):
            errors.append(f"requested {route.request.url}")
            route.abort()

        page.emulate_media(reduced_motion="reduce")
        if viewport:
            page.set_viewport_size(viewport)
        page.route(lambda url: not url.startswith(root), abort_request)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda m: m.type == "error" and errors.append(repr(m)))
        open_page(page, root + name)
        return page

    yield load_page
    for page in pages:
        page.close()
    assert errors == []


def find_serious_violations(page, **options):
    results = Axe().run(page, options={"resultTypes": ["violations"]} | options)
    return [
        (violation["id"], node["html"][:120], node["failureSummary"])
        for violation in results.response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def assert_control_changes_image(control):
    element = control.element_handle()  # a locator would search the page at each use
    initial_value, frames = element.input_value(), []
    element.evaluate("input => input.focus({ preventScroll: true })")
    for key in ("Home", "ArrowRight", "End"):
        control.page.keyboard.press(key)
        frames.append(element.evaluate(READ_FRAME))
    element.evaluate(SET_VALUE, initial_value)
    image_urls, readouts, descriptions = zip(*frames, strict=True)
    assert len(set(image_urls)) > 1, descriptions[0]  # a frame is named by its content
    assert len(set(readouts)) > 1


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_fits_a_phone_and_is_accessible(load_page, site_url, name):
    page = load_page(site_url, name)
    assert page.evaluate(FIND_UNRENDERED_MARKUP) == []
    page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
    for control in page.locator(".course-slider input").all():
        assert_control_changes_image(control)

    page.evaluate("""() => {
        document.querySelectorAll("article details").forEach((d) => (d.open = true));
        document.querySelectorAll(".toggle-hidden .admonition-title")
            .forEach((title) => title.click());
    }""")
    page.set_viewport_size(PHONE_VIEWPORT)
    page.wait_for_timeout(600)  # the theme makes scrolling code focusable after a pause
    assert (
        page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    )
    assert (
        page.evaluate("""() => {
        const article = document.querySelector("article, main");
        return article.scrollWidth - article.clientWidth;
    }""")
        <= 1
    )
    page.evaluate(SIMPLIFY_DOM)
    assert find_serious_violations(page) == []
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert find_serious_violations(page, runOnly=["color-contrast"]) == []


def test_the_book_works_from_a_local_file(load_page, book):
    page = load_page(f"{book.as_uri()}/", LECTURE)
    assert page.evaluate(FIND_UNRENDERED_MARKUP) == []
    assert_control_changes_image(page.locator(".course-slider input").first)
    page.goto((book / "index.html").as_uri())
    expect(page.locator("article h1")).to_contain_text("Stat 543")


def test_slider_responds_to_touch_and_prints_its_initial_frame(
    load_page, site_url, browser
):
    context = browser.new_context(
        viewport=PHONE_VIEWPORT, has_touch=True, is_mobile=True
    )
    page = load_page(site_url, LECTURE, context=context)
    image = page.locator(".course-slider img").first
    control = page.locator(".course-slider input").first
    initial_url = image.get_attribute("src")
    control.tap(position={"x": control.bounding_box()["width"] - 3, "y": 22})
    expect(image).not_to_have_attribute("src", initial_url)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(image).to_have_attribute("src", initial_url)


def test_solutions_are_collapsed_until_clicked(load_page, site_url):
    page = load_page(site_url, LECTURE)
    solution, code = (
        page.locator(".solution").first,
        page.locator(".tag_hide-cell").first,
    )
    expect(solution.locator("section p").first).to_be_hidden()
    expect(code).to_be_hidden()
    solution.locator(".admonition-title").click(position={"x": 5, "y": 10})
    expect(solution.locator("section p").first).to_be_visible()
    expect(page.locator(".solution:not(.toggle-hidden) + .cell")).to_be_visible()


def test_the_menu_opens_on_a_phone(load_page, site_url):
    page = load_page(site_url, "jupyter_book/index.html", viewport=PHONE_VIEWPORT)
    page.locator(".primary-toggle:visible").click()
    page.get_by_role("navigation").get_by_role("link", name="Notation").click()
    expect(page.locator("article h1")).to_contain_text("Notation")


def test_contents_drawer_closes_after_a_selection_on_a_phone(load_page, site_url):
    page = load_page(site_url, LECTURE, viewport=PHONE_VIEWPORT)
    page.locator(".secondary-toggle:visible").click()
    page.get_by_role("dialog").get_by_role("link", name="Recap").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("heading", name="Recap")).to_be_in_viewport()


def test_two_sliders_select_a_frame_together(load_page, site_url):
    page = load_page(site_url, "notebooks/07_case_study.html")
    figure = page.locator(".course-slider:has(.course-control ~ .course-control)").first
    frames = json.loads(figure.get_attribute("data-frames"))
    row, column = figure.locator("input").all()
    row.fill("1")
    column.press("End")
    column_count = int(column.input_value()) + 1
    expect(figure.locator("img")).to_have_attribute("src", frames[2 * column_count - 1])
