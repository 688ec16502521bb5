"""Proofs marked in the formgrader, in a real browser, reach the grades and feedback."""

import base64
import io

import pytest
from nbformat.v4 import new_code_cell
from PIL import Image
from playwright.sync_api import expect

from tests.grading.support import CHECK, PROOF, build_notebook, get_cell
from tests.support.jupyter import run_formgrader

HTML_WITH_SCRIPT = "<img src=x onerror=\"document.title = 'ran'\">"
OUTPUTS_SOURCE = f"""\
from IPython.display import HTML, SVG, display
display(HTML({HTML_WITH_SCRIPT!r}))
display(SVG('''<svg xmlns="http://www.w3.org/2000/svg" width="37" height="9"
  onload="document.title = 'ran'"></svg>'''))
"""
TIMEOUT_SECONDS = 180


def encode_photograph():
    file = io.BytesIO()
    Image.new("RGB", (2400, 300), "teal").save(file, "JPEG")
    return {"image/jpeg": base64.b64encode(file.getvalue()).decode()}


def fill_field(page, selector, text, endpoint):
    with page.expect_response(
        lambda r: r.request.method == "PUT" and endpoint in r.url
    ):
        page.fill(selector, text)
        page.locator(selector).blur()


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1100, "height": 800})
    page.set_default_timeout(1000 * TIMEOUT_SECONDS)
    yield page
    page.close()


def assert_work_is_shown(page, is_typed):
    if is_typed:
        expect(page.locator("math", has_text="12345")).to_be_visible()
        expect(page.get_by_text(f"Hence {HTML_WITH_SCRIPT}")).to_be_visible()
        figure = page.get_by_alt_text("A figure from the cell above")
        assert figure.evaluate("image => image.naturalWidth") == 37
    else:
        photograph = page.get_by_alt_text("my proof.jpg")
        assert photograph.evaluate("image => image.naturalWidth") == 2400
        assert photograph.bounding_box()["width"] < 1100
    assert page.title() != "ran"


def test_typed_and_photographed_proofs_are_marked(course, page, tmp_path):
    typed = build_notebook(
        "a", leftovers_proof=rf"$\frac{{1}}{{12345}}$ Hence {HTML_WITH_SCRIPT}"
    )
    typed.cells.append(new_code_cell(OUTPUTS_SOURCE))
    photographed = build_notebook(
        "b", leftovers_proof="![p](attachment:my%20proof.jpg)"
    )
    get_cell(photographed, PROOF).attachments = {"my proof.jpg": encode_photograph()}
    course.write_roster(("1001", HTML_WITH_SCRIPT), ("1002", "Student B"))
    course.submit("1001.ipynb", typed)
    course.submit("1002.ipynb", photographed)
    course.submit("1002/<b>.txt", "")
    assert [row["status"] for row in course.grade().values()] == ["to mark", "to mark"]

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with run_formgrader(course.grading, tmp_path) as server:
        page.goto(f"{server['url']}?token={server['token']}")
        page.get_by_role("link", name="hw3").click()
        page.wait_for_url("**/gradebook/hw3")
        page.get_by_role("link", name="hw3").last.click()
        page.get_by_role("link", name="Submission #1").click()
        for is_last in (False, True):
            page.wait_for_load_state("networkidle")
            is_typed = not page.get_by_alt_text("my proof.jpg").count()
            assert_work_is_shown(page, is_typed)
            expect(page.locator(".rubric").first).to_contain_text("Rubric")
            expect(page.locator(f"#{CHECK}")).to_have_attribute("placeholder", "4")
            if not is_typed:
                expect(page.locator(".notes")).to_contain_text("<b>.txt is not a")
            fill_field(page, f"#{PROOF}", "4.5" if is_typed else "6", "/grade/")
            comment = rf"Say why $\theta > 0$. {HTML_WITH_SCRIPT}"
            fill_field(page, f"#{PROOF}-comment", comment, "/comment/")
            if not is_last:
                with page.expect_navigation():
                    page.locator("li.next a").click()
        autograde_url = f"{server['url']}formgrader/api/submission/hw3/1001/autograde"
        response = page.request.post(
            autograde_url, headers={"Authorization": f"token {server['token']}"}
        )
        assert response.json()["error"] == "Use make grade instead."
    assert all(url.startswith(server["url"]) for url in requests)

    for rows in (course.read_grades(), course.grade()):
        marks = [(row["status"], row[PROOF], row["total"]) for row in rows.values()]
        assert marks == [("graded", "4.5", "8.5"), ("graded", "6", "10")]
    for key, row in rows.items():
        page.goto(course.get_feedback_path(key).as_uri())
        expect(page.locator("header")).to_contain_text(f"{row['total']} out of")
        assert page.locator("header img").count() == 0
        expect(page.locator(".comment")).to_contain_text(HTML_WITH_SCRIPT)
        assert_work_is_shown(page, is_typed=key == "1001")
