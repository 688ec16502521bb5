"""One class with every kind of faulty submission, graded once."""

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell

from course_kit.workspace.merge import CONFLICT_NOTE
from instructor.paths import MASTERS, STARTERS
from tests.grading.support import (
    ANSWER,
    CHECK,
    PROOF,
    RIGHT,
    WRONG,
    build_notebook,
    build_zip,
    get_cell,
    insert_before,
)

FORMULA_NAME = '=HYPERLINK("x") <b>bold</b>'
SVG_SOURCE = """\
from IPython.display import SVG, display
display(SVG('<svg xmlns="http://www.w3.org/2000/svg" width="37" height="9"></svg>'))
"""


def snapshot_files(directory):
    files = [path for path in directory.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def build_with_cell(author, source, answer=RIGHT):
    return insert_before(build_notebook(author, answer), ANSWER, new_code_cell(source))


def build_notebooks(course):
    """Return a notebook for each student id."""
    starter = nbformat.read(STARTERS / "hw3.ipynb", as_version=4)
    skipped = build_notebook("skipped", WRONG)
    get_cell(skipped, CHECK).metadata.tags = ["skip-execution"]
    get_cell(skipped, CHECK).metadata.nbgrader.points = 100
    bare = build_notebook("bare")
    for cell in bare.cells:
        cell.metadata = {}
    stub = insert_before(build_notebook("stub"), ANSWER, new_code_cell(RIGHT))
    get_cell(stub, ANSWER).source = get_cell(starter, ANSWER).source
    colab = build_notebook("colab")
    imports = next(cell for cell in colab.cells if cell.cell_type == "code")
    imports.source = f"from google.colab import drive\n{imports.source}"
    paths = [MASTERS / "hw3.ipynb", course.submissions, course.grading / "nbgrader"]
    windows = nbformat.writes(build_notebook("windows"))
    return {
        "windows": windows.replace("\\n", "\\r\\n").encode("utf-8-sig"),
        "untouched": starter,
        "edited": build_notebook("edited", WRONG, cauchy_envelope_check="pass"),
        "deleted": build_notebook("deleted", cauchy_envelope_check=None),
        "skipped": skipped,
        "bare": bare,
        "stub": stub,
        "colab": colab,
        "updated": insert_before(
            build_notebook("updated"), ANSWER, new_markdown_cell(CONFLICT_NOTE)
        ),
        "moved": insert_before(
            build_notebook("moved"), PROOF, new_markdown_cell("A proof.")
        ),
        "prose": build_notebook("prose", leftovers_proof="from Jensen, and lemma 2."),
        "latex": build_with_cell("latex", "%%latex\n$V$ is uniform."),
        "comments": build_with_cell("comments", "# V is uniform, because ..."),
        "links": build_notebook("links", leftovers_proof="![my proof](proof.jpg)"),
        "exits": build_with_cell("exits", "exit()"),
        "svg": build_with_cell("svg", SVG_SOURCE),
        "reads": build_with_cell(
            "reads", f"import os\nprint(*map(os.path.exists, {list(map(str, paths))}))"
        ),
        "memory": build_with_cell("memory", "table = np.empty(3 * 2**30, np.uint8)"),
        "pip": build_with_cell("pip", "!pip install --no-index example"),
        "child": build_with_cell(
            "child",
            "import subprocess as s\ns.Popen(['sleep', '9'], start_new_session=True)",
        ),
        "twin1": build_notebook("twin"),
        "twin2": build_notebook("twin"),
        "corrupt": windows[:400],
        "misdirected": windows.replace("hw3-", "hw2-"),
        "twice": build_notebook("twice"),
    }


@pytest.fixture(scope="module")
def graded(shared_course):
    course = shared_course
    notebooks = build_notebooks(course)
    for student, content in notebooks.items():
        course.submit(f"{student}_hw3.ipynb", content)
    course.submit("twice_hw3 (1).ipynb", build_notebook("twice", WRONG))
    course.submit("windows_hw3 (1).ipynb", build_notebook("windows"))
    course.submit("Étudiant Ñ/renamed.ipynb", build_notebook("accents"))
    course.submit("Étudiant Ñ/.ipynb_checkpoints/old.ipynb", build_notebook("", WRONG))
    inner = build_zip(
        {"work/hw3 (1).ipynb": build_notebook("zip"), "proof.pdf": "%PDF"}
    )
    outer = build_zip({"zippedstudent_20002_777_hw3.zip": inner, "__MACOSX/._a": "x"})
    course.submit("site.zip", outer)
    course.submit("hw3.ipynb", build_notebook("unmatched"))
    course.submit("absent_hw3.zip", b"not a zip")
    course.submit("1001.ipynb", build_notebook("pandas"))
    course.submit("10010.ipynb", build_notebook("unlisted", WRONG))
    course.write_roster(
        *notebooks,
        ("20001", "Étudiant Ñ"),
        ("20002", "Zipped Student"),
        ("1001.0", FORMULA_NAME),
        "absent",
    )
    course.snapshot = snapshot_files(course.submissions)
    course.grade()
    return course


@pytest.mark.parametrize(
    ("student", "status", "so_far", "note"),
    [
        ("20001", "graded", "4", None),
        ("1001", "graded", "4", None),
        ("bare", "graded", "4", None),
        ("updated", "graded", "4", None),
        ("windows", "graded", "4", "equal or blank: windows_hw3"),
        ("untouched", "graded", "0", "untouched starter"),
        ("skipped", "graded", "0", None),
        ("edited", "to mark", "0", f"{CHECK} was edited"),
        ("deleted", "graded", "4", f"{CHECK} was missing"),
        ("stub", "to mark", "4", "the proof may be elsewhere"),
        ("colab", "graded", "4", "google"),
        ("moved", "to mark", "4", "the proof may be elsewhere"),
        ("prose", "to mark", "4", None),
        ("latex", "to mark", "4", "the proof may be elsewhere"),
        ("comments", "to mark", "4", "the proof may be elsewhere"),
        ("20002", "to mark", "4", "proof.pdf is not a notebook"),
        ("links", "to mark", "4", "proof.jpg is missing"),
        ("exits", "to mark", "4", "exit"),
        ("memory", "to mark", "4", "out of memory"),
        ("pip", "to mark", "4", "shell command"),
        ("child", "to mark", "4", "process"),
        ("twin1", "to mark", "4", "identical to those of twin2"),
        ("twin2", "to mark", "4", "identical to those of twin1"),
        ("corrupt", "not graded", "", "corrupt_hw3.ipynb is corrupt (it is truncated"),
        ("misdirected", "not graded", "", "is hw2, not hw3"),
        ("twice", "not graded", "", "twice_hw3 (1).ipynb and twice_hw3.ipynb differ"),
        ("absent", "not graded", "", "absent_hw3.zip cannot be read"),
        ("hw3.ipynb", "no owner", "", "no full name or id"),
        ("10010.ipynb", "no owner", "", "no full name or id"),
    ],
)
def test_status_score_and_note(graded, student, status, so_far, note):
    row = graded.read_grades()[student]
    assert (row["status"], row["so_far"]) == (status, so_far), row["notes"]
    assert row["total"] == (so_far if status == "graded" else "")
    assert graded.get_feedback_path(student).exists() == bool(so_far)
    if note:
        assert note in row["notes"]
        assert f"{row['name'] or student}: {row['notes']}" in graded.output
    else:
        assert not row["notes"]


def test_note_names_the_cell_that_exits(graded):
    cell_ids = [cell.id for cell in build_notebook("").cells]
    assert (
        f"cell-{cell_ids.index(ANSWER) + 1}" in graded.read_grades()["exits"]["notes"]
    )


def test_masters_submissions_and_gradebook_are_not_visible(graded):
    assert "False False False" in graded.read_feedback("reads")


def test_svg_output_is_a_base64_image(graded):
    image = BeautifulSoup(graded.read_feedback("svg"), "html.parser").img
    assert image["src"].startswith("data:image/svg+xml;base64,PHN2Zy")  # "<svg "


def test_name_is_escaped_in_csv_and_html(graded):
    assert graded.read_grades()["1001"]["name"] == f"'{FORMULA_NAME}"
    assert "&lt;b&gt;bold" in graded.read_feedback("1001")


def test_submissions_are_not_modified(graded):
    assert snapshot_files(graded.submissions) == graded.snapshot
