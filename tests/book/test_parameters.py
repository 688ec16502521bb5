"""Every lecture responds to an edit of its parameters, and can be run in any order.

Each lecture runs in this process, once as written and once edited. Its sliders are
recorded, so that only their initial frame and their corners are drawn.
"""

import ast
import functools
import hashlib
import itertools
from dataclasses import dataclass, field

import nbformat
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import stats

import course_kit
from course_kit import Steps, assert_agree, assertions
from course_kit.figures.rendering import render_figure
from instructor.paths import LECTURES
from tests.support.lectures import execute_cell

PATHS = sorted(LECTURES.glob("*.ipynb"))
CASE_STUDY = LECTURES / "07_case_study.ipynb"
HIDDEN_TAGS = {"hide-input", "hide-cell", "remove-cell", "remove-input"}
NOTICE = "describes the original values"
# One common factor would leave normalised weights unchanged.
EDIT_FACTORS = (1.3, 0.5, 2.0)
# Draw functions, by lecture number, of figures that illustrate no editable model.
PARAMETER_FREE_FIGURES = {9: {"draw_light_tails"}}
CANVAS = FigureCanvasAgg()

each_lecture = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@dataclass
class Cell:
    source: str
    tags: set[str] = field(default_factory=set)


@dataclass
class Run:
    namespace: dict = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)  # one for each cell
    figures: dict[str, list[str]] = field(default_factory=dict)  # hashes of frames
    sliders: list[tuple] = field(default_factory=list)


def read_cells(path):
    return [
        Cell(cell.source, set(cell.metadata.get("tags", [])))
        for cell in nbformat.read(path, as_version=4).cells
        if cell.cell_type == "code"
    ]


def find_literals(tree):
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant)
        and type(node.value) in (int, float)
        and node.value > 0
    ]


def count_assertions(source):
    return sum(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Call) and ast.unparse(node.func).startswith("assert_"))
        for node in ast.walk(ast.parse(source))
    )


def edit_parameters(cells):
    """Add 1 to each positive int in the parameters cells, and scale each float."""
    factors = itertools.cycle(EDIT_FACTORS)
    for cell in cells:
        if "parameters" in cell.tags:
            tree = ast.parse(cell.source)
            for node in find_literals(tree):
                is_integer = isinstance(node.value, int)
                node.value = (
                    node.value + 1 if is_integer else node.value * next(factors)
                )
            cell.source = ast.unparse(tree)
    return cells


def hash_figure(fig):
    fig.set_layout_engine("none")
    return hashlib.sha256(render_figure(fig, CANVAS, dpi=40).tobytes()).hexdigest()


def hash_frames(draw, controls):
    """Yield hashes of a slider's initial frame and of the frames at its corners."""
    steps = [s if isinstance(s, Steps) else Steps(s) for s in controls.values()]
    initial = tuple(s.values[s.start_index] for s in steps)
    corners = itertools.product(*((s.values[0], s.values[-1]) for s in steps))
    for position in dict.fromkeys([initial, *corners]):
        yield hash_figure(draw(**dict(zip(controls, position, strict=True))))


def run_cells(cells, *, is_strict, repeat=False):
    """Run `cells` in order. With `repeat`, run each that has no figure twice."""
    run = Run()

    def record_slider(draw, /, *, alt="", **controls):
        frames = list(hash_frames(draw, controls))
        run.sliders.append((draw, controls, frames))
        run.figures[f"{draw.__name__} in cell {len(run.outputs)}"] = frames

    def record_figure(fig, *, alt=""):
        run.figures[f"show in cell {len(run.outputs)}"] = [hash_figure(fig)]

    assertions._print_notice_once.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(course_kit, "slider", record_slider)
        patch.setattr(course_kit, "show", record_figure)
        patch.setenv(assertions.STRICT_TEXT_VARIABLE, "1")
        if not is_strict:
            patch.delenv(assertions.STRICT_TEXT_VARIABLE)
        for cell in cells:
            is_removed, figure_count = "remove-cell" in cell.tags, len(run.figures)
            # A reader of the book never sees the names that a removed cell defines.
            namespace = dict(run.namespace) if is_removed else run.namespace
            output = execute_cell(cell.source, namespace)
            if len(run.figures) > figure_count:
                output += "<figure>"
            elif repeat and not is_removed:
                assert execute_cell(cell.source, namespace) == output, cell.source
            run.outputs.append(output)
    return run


def find_slider_errors(run):
    """Return the sliders whose frames are constant, or that a later cell has changed.

    The book draws a slider's frames in its own cell. Jupyter draws one when the slider
    moves, by which time a later cell may have rebound a name that the function reads.
    """
    errors = {}
    for draw, controls, frames in run.sliders:
        if next(hash_frames(draw, controls)) != frames[0]:
            errors[draw.__name__] = "changed"
        elif len(set(frames)) == 1:
            errors[draw.__name__] = "constant"
    return errors


@functools.cache
def run_original(path):
    return run_cells(read_cells(path), is_strict=True, repeat=True)


@each_lecture
def test_parameters_are_visible_plain_assignments_made_once(path):
    cells = read_cells(path)
    parameter_cells = [cell for cell in cells if "parameters" in cell.tags]
    statements = [s for cell in parameter_cells for s in ast.parse(cell.source).body]
    assert not any(cell.tags & HIDDEN_TAGS for cell in parameter_cells)
    assert all(isinstance(statement, ast.Assign) for statement in statements)
    assert sum(s.value in find_literals(s) for s in statements) >= 3

    assigned = [
        node.id
        for cell in cells
        for statement in ast.parse(cell.source).body
        if isinstance(statement, ast.Assign)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
    names = [ast.unparse(statement.targets[0]) for statement in statements]
    assert [name for name in names if assigned.count(name) > 1] == []


@each_lecture
def test_assertions_have_messages_and_text_checks_are_removed(path):
    for cell in read_cells(path):
        if "with check_text()" in cell.source:
            assert "remove-cell" in cell.tags, cell.source
            continue
        for node in ast.walk(ast.parse(cell.source)):
            if isinstance(node, ast.Assert):
                assert node.msg and ast.unparse(node.msg) != "''", ast.unparse(node)


@each_lecture
def test_a_visible_cell_has_at_most_one_assertion_and_shows_its_result(path):
    for cell, output in zip(read_cells(path), run_original(path).outputs, strict=True):
        if not cell.tags & HIDDEN_TAGS:
            assert count_assertions(cell.source) <= bool(output), cell.source


@each_lecture
def test_each_slider_draws_the_same_after_the_whole_lecture(path):
    run = run_original(path)
    assert run.sliders
    assert find_slider_errors(run) == {}


@each_lecture
def test_edited_parameters_raise_nothing_and_change_the_figures(path):
    original = run_original(path)
    edited = run_cells(edit_parameters(read_cells(path)), is_strict=False)
    assert "".join(edited.outputs).count(NOTICE) <= 1
    unchanged = {
        name.split()[0]
        for name, frames in original.figures.items()
        if edited.figures[name] == frames
    }
    assert unchanged == PARAMETER_FREE_FIGURES.get(int(path.name[:2]), set())


@pytest.mark.parametrize(
    ("later_source", "expected"),
    [
        ("other = [0, 1]", {}),
        ("values = [1, 0]", {"draw": "changed"}),
        ("values.reverse()", {"draw": "changed"}),
    ],
)
def test_a_later_cell_that_changes_a_figure_is_detected(later_source, expected):
    source = """
from course_kit import figure, slider
values = [0, 1]
def draw(n):
    fig, ax = figure()
    ax.plot([*values, n])
    return fig
slider(draw, n=[2, 3])"""
    run = run_cells([Cell(source), Cell(later_source)], is_strict=True)
    assert find_slider_errors(run) == expected


def run_template(model_source):
    """Run the imports and the template of lecture 7, with another model cell."""
    cells = read_cells(CASE_STUDY)
    index = next(
        i for i, cell in enumerate(cells) if "def my_log_target" in cell.source
    )
    cells[index].source = model_source
    # The exercises follow the template's check of its text.
    end_index = next(
        i for i in range(index, len(cells)) if "remove-cell" in cells[i].tags
    )
    return run_cells([cells[0], *cells[index - 1 : end_index + 1]], is_strict=False)


@pytest.mark.parametrize(
    ("log_target", "quantity", "starts", "exact"),
    [
        (
            "7 * np.log(theta) + 16 * np.log(1 - theta) if 0 < theta < 1 else -np.inf",
            "theta",
            [0.1, 0.3, 0.6, 0.9],
            stats.beta(8, 17),
        ),
        (
            "-((theta - [1, 2]) ** 2).sum() / 2",
            "theta.sum()",
            [[-2, 0], [4, 0], [-2, 5], [4, 5]],
            stats.norm(3, 2**0.5),
        ),
        (
            "-((theta - 1) ** 2).sum() / 2",
            "theta.sum()",
            [[value] * 4 for value in (-2, 0, 2, 4)],
            stats.norm(4, 2),
        ),
    ],
    ids=["bounded", "k=2", "k=4"],
)
def test_the_template_takes_another_model(log_target, quantity, starts, exact):
    run = run_template(
        f"def my_log_target(theta): return {log_target}\n"
        f"def my_quantity(theta): return {quantity}\n"
        f"my_starts = {starts}"
    )
    action = run.namespace["my_action"]
    assert_agree(action, exact.ppf(0.75))
    assert action.error < 0.05 * exact.std()


def test_editing_the_log_density_of_lecture_5_moves_its_exact_mean_and_curve():
    cells = read_cells(LECTURES / "05_metropolis_hastings.ipynb")
    end_index = next(i for i, cell in enumerate(cells) if "remove-cell" in cell.tags)
    for cell in cells:
        cell.source = cell.source.replace("- exposure * theta", "- 2 * theta")
    namespace = run_cells(cells[:end_index], is_strict=False).namespace
    expected_density = stats.gamma(3, scale=0.5).pdf(namespace["theta_grid"])
    assert_agree(namespace["exact"].mean(), 1.5)
    assert namespace["density"] == pytest.approx(expected_density)
