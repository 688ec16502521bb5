"""An unpacked handout in JupyterLab, opened at the URL that the launcher prints."""

import re
import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from course_kit.paths import KERNELSPEC
from instructor.book.browser import TIMEOUT_MS
from instructor.handout import write_handout
from instructor.settings import Settings
from tests.support.jupyter import run_jupyter_server, wait_for_kernel

LECTURE = "01_bayes_estimators.ipynb"
LINK = "[delta method](../jupyter_book/appendix.md#the-delta-method)"
SLOW_SLIDER = """\
import time
from course_kit import figure, slider

drawn = []

def draw(n):
    drawn.append(n)
    time.sleep(0.5)
    fig, ax = figure(height=1.5)
    ax.plot([0, 1 / (n - 30)])
    return fig

slider(draw, n=range(32))"""
# JupyterLab builds off-screen cells in idle time, even after a run ends. MyST then
# replaces the rendered text of other cells, so a click can be lost.
WAIT_FOR_STABLE_DOM = """async () => {
    const notebook = jupyterapp.shell.currentWidget.content;
    let changed;
    const observer = new MutationObserver(() => { changed = true; });
    observer.observe(notebook.node, { childList: true, subtree: true });
    do {
        changed = notebook.widgets.some((cell) => cell.isPlaceholder());
        await new Promise((resolve) => setTimeout(resolve, 1000));
    } while (changed);
    observer.disconnect();
    return true;
}"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("my course")
    shutil.unpack_archive(write_handout(directory / "a.zip", Settings()), directory)
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": KERNELSPEC})
    notebook.cells = [
        nbformat.v4.new_markdown_cell(LINK),
        nbformat.v4.new_code_cell(SLOW_SLIDER),
    ]
    nbformat.write(notebook, directory / "stat543/notebooks/99_slow.ipynb")
    return directory / "stat543"


@pytest.fixture(scope="module")
def page(browser, course):
    with run_jupyter_server(["start.py"], course, course.parent / "home") as url:
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(url)
        wait_for_kernel(page)
        yield page


def follow_link(page, href, path):
    page.wait_for_function(WAIT_FOR_STABLE_DOM)
    page.locator(f"a[href*='{href}']:visible").first.click()
    page.wait_for_function(f"jupyterapp.shell.currentWidget.context.path === '{path}'")
    wait_for_kernel(page)


def open_notebook(page, path):
    page.evaluate("[...jupyterapp.shell.widgets('main')].forEach((w) => w.dispose())")
    command = f"jupyterapp.commands.execute('docmanager:open', {{path: '{path}'}})"
    page.evaluate(f"{command}.then(() => null)")
    page.wait_for_function(
        f"jupyterapp.shell.currentWidget?.context?.path === '{path}'"
    )
    wait_for_kernel(page)


def run_notebook(page, path):
    open_notebook(page, path)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.wait_for_function(WAIT_FOR_STABLE_DOM)
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    return page


def test_start_page_opens_and_links_lead_to_the_students_copy(page, course):
    expect(page.get_by_role("heading", name="Start here")).to_be_visible()
    listing = page.locator(".jp-DirListing-itemText")
    expect(listing.filter(has_text=LECTURE)).to_have_count(1)
    assert not {"notebooks", "work"} & set(listing.all_inner_texts())
    original = (course / "notebooks" / LECTURE).read_bytes()

    follow_link(page, "appendix", "reference/appendix.ipynb")
    follow_link(page, LECTURE, LECTURE)
    page.evaluate("""() => {
        const { context, model } = jupyterapp.shell.currentWidget;
        model.sharedModel.addCell({ cell_type: "markdown", source: "My own note" });
        return context.save();
    }""")
    assert b"My own note" in (course / "work" / LECTURE).read_bytes()
    assert (course / "notebooks" / LECTURE).read_bytes() == original


@pytest.fixture(scope="module")
def lecture(page):
    return run_notebook(page, LECTURE)


def test_the_lecture_runs(lecture):
    cells = lecture.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell["outputs"]]
    assert not [o for o in outputs if "ename" in o or o.get("name") == "stderr"]


def test_a_slider_updates_its_figure(lecture):
    lecture.locator("img.widget-image").first.scroll_into_view_if_needed()
    image = lecture.locator("img.widget-image").first
    initial_url = image.get_attribute("src")
    lecture.locator(".noUi-handle").first.press("ArrowRight")
    expect(image).not_to_have_attribute("src", initial_url)
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_theorems_and_formulas_render(lecture):
    text = lecture.locator(".jp-MarkdownCell .myst", has_text="Tonelli").first
    text.scroll_into_view_if_needed()
    expect(text).to_contain_text(re.compile(r"Theorem\s1"))
    expect(text).not_to_contain_text("prf:")
    expect(text.locator(".katex").first).to_be_visible()


def test_solutions_and_plotting_code_are_collapsed(lecture):
    exercise = lecture.locator(".jp-MarkdownCell", has_text="Solution to").first
    exercise.scroll_into_view_if_needed()
    solution = exercise.locator("details p").first
    expect(solution).to_be_attached()
    expect(solution).to_be_hidden()
    exercise.locator("summary svg").first.click()
    expect(solution).to_be_visible()
    hidden_flags = lecture.evaluate(
        """jupyterapp.shell.currentWidget.content.widgets
            .filter((cell) => /hide-/.test(cell.model.getMetadata("tags")))
            .map((cell) => cell.inputHidden)"""
    )
    assert set(hidden_flags) == {True}


def test_link_to_a_result_scrolls_to_its_heading(page):
    open_notebook(page, "99_slow.ipynb")
    page.wait_for_function(WAIT_FOR_STABLE_DOM)
    page.get_by_role("link", name="delta method").first.click()
    expect(page.get_by_role("heading", name="The delta method")).to_be_in_viewport()


def test_dragging_queues_no_redraws_and_an_error_is_shown(page):
    run_notebook(page, "99_slow.ipynb")
    handle = page.locator(".noUi-handle")
    handle.evaluate("""(handle) => {
        const { noUiSlider } = handle.closest(".noUi-target");
        for (let position = 1; position <= 30; position++) noUiSlider.set(position);
    }""")
    expect(page.locator(".widget-html pre")).to_contain_text("ZeroDivisionError")
    status = page.evaluate("""async () => {
        const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
        const code = "assert drawn[-1] == 30 and len(drawn) < 10";
        return (await kernel.requestExecute({ code }).done).content.status;
    }""")
    assert status == "ok"
