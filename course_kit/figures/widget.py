"""A slider for Jupyter, where the kernel renders each frame on demand.

A widget's model is lost with its kernel, so a slider is two outputs: the widget, and a
snapshot of the last frame. The snapshot is an ordinary output, which is saved with the
notebook. It is hidden while the widget is connected, and says so when it is not.
"""

import itertools
import traceback
import uuid
from html import escape

lazy import ipywidgets
lazy from IPython import get_ipython

from course_kit.figures.controls import Steps
from course_kit.figures.outputs import build_image_output, publish_output
from course_kit.figures.rendering import FrameRenderer, encode_png, get_display_size
from course_kit.figures.static_html import FrameFactory

# For JupyterLab, which shows "model not found" in place of a reopened widget, and only
# marks a widget as disconnected when its kernel dies.
SNAPSHOT_CSS = """
.jp-OutputArea-child:has(+ * .course-snapshot):not(
  :has(.course-widget:not(.jupyter-widgets-disconnected))
) { display: none; }
.jp-OutputArea-child:has(.jupyter-widgets-disconnected) + * .course-snapshot {
  display: block;
}
"""


def show_slider_widget(
    draw_frame: FrameFactory, controls: list[Steps], alt: str
) -> None:
    """Display the initial frame with a slider for each control, and its snapshot."""
    initial_figure = draw_frame(tuple(steps.start_index for steps in controls))
    corners = itertools.product(*((0, len(steps.values) - 1) for steps in controls))
    renderer = FrameRenderer([initial_figure, *map(draw_frame, corners)])
    initial_image = renderer.render(initial_figure)
    width, _ = get_display_size(initial_image)
    layout = {"width": f"{width}px", "max_width": "100%"}
    snapshot_id = f"course-{uuid.uuid4().hex}"

    # The live frame is a widget too: JupyterLab drops display ids on a page reload.
    image = ipywidgets.Image(value=encode_png(initial_image), layout=layout)
    sliders = [
        ipywidgets.SelectionSlider(
            options=steps.readouts,
            index=steps.start_index,
            description=steps.label,
            style={"description_width": "initial"},
            layout=layout | {"margin": "2px 0"},
        )
        for steps in controls
    ]
    # An Image has no alt text, and JupyterLab fails to show one that has a tooltip.
    default_html = (
        f"<style>.{snapshot_id} {{ display: none; }}</style>"
        f'<div role="img" aria-label="{escape(alt)}"></div>'
    )
    status = ipywidgets.HTML(default_html)
    box = ipywidgets.VBox([image, *sliders, status]).add_class("course-widget")

    def publish_snapshot(*, update: bool) -> None:
        settings = ", ".join(f"{s.description} = {s.value}" for s in sliders)
        data, metadata = build_image_output(bytes(image.value), width, alt)
        data["text/html"] = (
            f'<style>{SNAPSHOT_CSS}</style><div class="course-snapshot {snapshot_id}">'
            f'<img src="data:image/png;base64,{data["image/png"]}" width="{width}" '
            f'alt="{escape(alt)}"><p><em>Shown at {escape(settings)}. The slider is '
            "not connected to a kernel. To move it, run this cell and those above it."
            "</em></p></div>"
        )
        publish_output(data, metadata, snapshot_id, update=update)

    # No queue builds up: while the kernel is busy the browser keeps only the last move.
    def redraw(_change: object) -> None:
        try:
            fig = draw_frame(tuple(slider.index for slider in sliders))
            image.value = encode_png(renderer.render(fig))
        except Exception:  # noqa: BLE001 - ipywidgets would only write it to the log
            image.layout.visibility = "hidden"
            status.value = default_html + (
                '<pre role="alert" style="line-height: 1.3; white-space: pre-wrap">'
                f"{escape(traceback.format_exc())}</pre>"
            )
        else:
            image.layout.visibility = "visible"
            status.value = default_html
            publish_snapshot(update=True)

    for slider in sliders:
        slider.observe(redraw, "index")
    # JupyterLab does not disconnect a widget at shutdown, so the kernel closes it.
    if shell := get_ipython():
        shell.observe(lambda _change: box.close(), "exit_now")
    publish_output(box._repr_mimebundle_() | {"text/plain": ""})
    publish_snapshot(update=False)
