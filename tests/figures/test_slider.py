import base64
import io
import itertools
import json

import ipywidgets
import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from course_kit import Steps, figure, show, slider
from course_kit.figures import outputs as outputs_module
from course_kit.figures import static_html


@pytest.fixture
def outputs(monkeypatch):
    """The MIME bundles that a cell publishes."""
    bundles = []
    monkeypatch.setattr(
        outputs_module,
        "publish_display_data",
        lambda data, *_, **__: bundles.append(data),
    )
    return bundles


@pytest.fixture
def parse_book_output(monkeypatch, outputs):
    monkeypatch.setenv(static_html.BOOK_VARIABLE, "1")
    return lambda: BeautifulSoup(outputs[-1]["text/html"], "html.parser")


@pytest.fixture
def get_widgets(outputs):
    def get_children():
        model = outputs[0]["application/vnd.jupyter.widget-view+json"]["model_id"]
        return ipywidgets.widget_serialization["from_json"](
            f"IPY_MODEL_{model}", None
        ).children

    return get_children


def draw_line(slope, title=""):
    fig, ax = figure(height=2)
    ax.plot([0, 1], [0, slope])
    ax.set(title=title)
    return fig


def record_figures(draw, figures):
    def draw_and_record(**arguments):
        figures.append(draw(**arguments))
        return figures[-1]

    return draw_and_record


def test_frames_are_in_row_major_order(parse_book_output):
    def draw(red, blue):
        fig, _ = figure(height=1)
        fig.set_facecolor((red, 0, blue))
        return fig

    slider(draw, red=Steps([0, 1], start=1), blue=Steps([0, 0.5, 1], start=0.5))
    page = parse_book_output()
    data_uris = json.loads(page.div["data-frames"])
    frames = [base64.b64decode(data_uri.split(",")[1]) for data_uri in data_uris]
    corners = [Image.open(io.BytesIO(frame)).getpixel((0, 0)) for frame in frames]
    expected = [(r, 0, b) for r, b in itertools.product([0, 255], [0, 128, 255])]
    np.testing.assert_allclose(corners, expected, atol=3)
    assert page.img["src"] == data_uris[4]
    assert [output.text for output in page("output")] == ["1", "0.5"]


def test_book_frames_share_limits_and_layout(parse_book_output):
    figures = []
    slider(
        record_figures(draw_line, figures), slope=[1, -1000, 30], title=["a", "(θ²)"]
    )
    assert len({fig.axes[0].get_position().bounds for fig in figures}) == 1
    ((low, high),) = {fig.axes[0].get_ylim() for fig in figures}
    assert low < -1000 and high > 30


def test_widget_frames_share_limits_and_include_all_data(get_widgets):
    figures = []
    slider(record_figures(draw_line, figures), slope=[1, 5, 500, 100])
    _, control, _ = get_widgets()
    control.index = 1
    initial, moved = figures[0].axes[0], figures[-1].axes[0]
    assert moved.get_ylim() == initial.get_ylim()
    assert moved.get_position().bounds == initial.get_position().bounds
    control.index = 2
    assert figures[-1].axes[0].get_ylim()[1] > 500


def test_explicit_limits_are_kept(parse_book_output):
    def draw(y_max):
        fig = draw_line(1)
        fig.axes[0].set_ylim(0, y_max)
        return fig

    figures = []
    slider(record_figures(draw, figures), y_max=[1, 2])
    assert [fig.axes[0].get_ylim() for fig in figures] == [(0, 1), (0, 2)]


def test_exception_replaces_image_until_next_valid_frame(get_widgets):
    slider(lambda x: draw_line(1 / x), x=[-1, 0, 1])
    image, control, error = get_widgets()
    initial = image.value
    control.index = 1
    assert "ZeroDivisionError" in error.value
    assert image.layout.visibility == "hidden"
    control.index = 2
    assert "ZeroDivisionError" not in error.value
    assert image.layout.visibility == "visible"
    assert image.value != initial


@pytest.mark.parametrize("values", [[0, 1, 2], [2, 1, 0]])
def test_exception_at_endpoint_propagates(outputs, values):
    """So nbval draws every figure at both ends of each slider."""
    with pytest.raises(ZeroDivisionError, match="slider was at {'x': 0}"):
        slider(lambda x: draw_line(1 / x), x=Steps(values, start=1))


def test_too_many_frames_are_refused_before_any_is_drawn(parse_book_output):
    with pytest.raises(ValueError, match="too large to ship.*400 frames"):
        slider(pytest.fail, a=range(20), b=range(20))


def test_too_many_bytes_are_refused(parse_book_output, monkeypatch):
    monkeypatch.setattr(static_html, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="too large to ship.*MB"):
        slider(draw_line, slope=[1, 2])


def test_labels_are_html_escaped(parse_book_output):
    text = '"><b>p < 1 & q</b>'
    controls = {"title": Steps([text, "b"], label=text)}
    slider(lambda title: draw_line(1), alt=text, **controls)
    page = parse_book_output()
    assert page.b is None
    assert page.img["alt"] == page.input["aria-label"] == page.output.text == text
    show(draw_line(1), alt=text)
    assert parse_book_output().img["alt"] == text


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({}, "one or two controls"),
        ({"slope": 3}, "list of values"),
        ({"slope": [3]}, "at least two"),
        ({"slope": [3, 3]}, "3 occurs twice"),
        ({"slope": itertools.count()}, "at most 10,000"),
    ],
)
def test_invalid_controls_raise(controls, message):
    with pytest.raises((TypeError, ValueError), match=message):
        slider(draw_line, **controls)


def test_non_figure_return_value_raises():
    with pytest.raises(TypeError, match="return fig"):
        slider(lambda n: None, n=[1, 2])


def test_start_matches_within_rounding_error():
    assert Steps(np.linspace(0, 1, 11), start=0.3).start_index == 3
    with pytest.raises(ValueError, match="not one of"):
        Steps(np.linspace(0, 1, 11), start=0.31)


def test_readout_format():
    steps = Steps([0.1 + 0.2, -2, np.int64(10_000), 12_345.0, True, "log"])
    assert steps.readouts == ["0.3", "−2", "10,000", "12,345", "on", "log"]


def test_rounding_error_is_formatted_as_zero():
    assert Steps(np.arange(-0.3, 0.15, 0.1)).readouts[3] == "0"


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.floats(1e-6, 1e12), min_size=2, unique=True))
def test_readouts_differ_and_are_near_their_values(values):
    readouts = Steps(values).readouts
    assert len(set(readouts)) == len(values)
    parsed_values = [
        float(text.replace(",", "").replace("−", "-")) for text in readouts
    ]
    np.testing.assert_allclose(parsed_values, values, rtol=0.006)
