from pathlib import PurePosixPath

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_kit.paths import KERNELSPEC
from instructor.book.build import build_book, render_site
from instructor.book.execution import BuildError, Executor
from instructor.book.notebook_pages import write_download
from instructor.paths import ROOT
from instructor.settings import Settings


def write_lecture(path, code, prose="# A lecture"):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [new_markdown_cell(prose), new_code_cell(code)]
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC}), path)
    return path


def test_a_lecture_is_rerun_only_when_its_outputs_could_change(tmp_path, capsys):
    for package in ("lecture_lib", "course_kit"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("x = 1")
    code = "import lecture_lib, course_kit; print(lecture_lib.x + course_kit.x)"
    lectures = [write_lecture(tmp_path / f"0{n}.ipynb", code) for n in (1, 2)]

    def execute_lectures(*paths):
        executor = Executor(tmp_path, tmp_path / "outputs")
        cells = [executor.execute_notebook(path).cells[1] for path in paths]
        executed_names = capsys.readouterr().out.split()[1::2]
        return executed_names, [int(cell.outputs[0].text) for cell in cells]

    assert execute_lectures(*lectures) == (["01.ipynb", "02.ipynb"], [2, 2])
    write_lecture(lectures[0], code, prose="# Other words")
    write_lecture(lectures[1], "print(7)")
    assert execute_lectures(*lectures) == (["02.ipynb"], [2, 7])
    (tmp_path / "lecture_lib" / "__init__.py").write_text("x = 10")
    assert execute_lectures(lectures[0]) == (["01.ipynb"], [11])
    (tmp_path / "course_kit" / "__init__.py").write_text("x = 100")
    assert execute_lectures(lectures[0]) == (["01.ipynb"], [110])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("assert 1 > 2", "AssertionError"),
        ("%no_such_magic", "no_such_magic"),
        ("import warnings; warnings.warn('overflow')", "printed a warning"),
        (
            (
                "from course_kit import figure, slider\n"
                "slider(lambda x: figure(height=3 / abs(x))[0], x=[-1, 0, 1])"
            ),
            "ZeroDivisionError",
        ),
    ],
)
def test_a_failing_cell_stops_the_build_and_is_not_cached(tmp_path, code, message):
    lecture = write_lecture(tmp_path / "01.ipynb", code)
    with pytest.raises(BuildError, match=message):
        Executor(ROOT, tmp_path / "outputs").execute_notebook(lecture)
    assert not (tmp_path / "outputs").exists()


@pytest.mark.filterwarnings("ignore::sphinx.deprecation.RemovedInNextVersionWarning")
def test_a_warning_from_sphinx_is_an_error(tmp_path):
    pages = tmp_path / "course" / "jupyter_book"
    pages.mkdir(parents=True)
    (pages / "_toc.yml").write_text("root: jupyter_book/index")
    (pages / "index.md").write_text("# Title\n\nFine.")
    assert render_site(pages.parent, tmp_path / "html", Settings())
    (pages / "index.md").write_text("# Title\n\n[Broken](nowhere.md)")
    assert not render_site(pages.parent, tmp_path / "again" / "html", Settings())


@pytest.mark.parametrize("names", [["thesis.tex"], [".buildinfo", ".git"]])
def test_a_directory_of_other_files_is_never_replaced(tmp_path, names):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(BuildError, match="other than a built book"):
        build_book(tmp_path, Settings())
    assert sorted(path.name for path in tmp_path.iterdir()) == names


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("", "See the appendix, $[0,1](x)$ and [this](https://example.org/a.md)."),
        (
            "https://example.org/notes",
            (
                "See the [appendix](https://example.org/notes/jupyter_book/appendix.html#a),"
                " $[0,1](x)$ and [this](https://example.org/a.md)."
            ),
        ),
    ],
)
def test_a_download_has_no_link_to_a_file_that_it_lacks(tmp_path, url, expected):
    name = PurePosixPath("notebooks/01.ipynb")
    prose = (
        "See the [appendix](../jupyter_book/appendix.md#a),"
        " $[0,1](x)$ and [this](https://example.org/a.md)."
    )
    write_lecture(tmp_path / name, "", prose)
    write_download(tmp_path, name, tmp_path / "site", url)
    assert nbformat.read(tmp_path / "site" / name, 4).cells[0].source == expected
