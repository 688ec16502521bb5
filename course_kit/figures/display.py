"""Show a figure, static or with sliders, in Jupyter or in the book."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

lazy from matplotlib.figure import Figure

from course_kit.figures.controls import Steps
from course_kit.figures.outputs import build_image_output, publish_output
from course_kit.figures.rendering import encode_png, get_display_size, render_figure
from course_kit.figures.static_html import (
    build_figure_html,
    build_slider_html,
    is_building_book,
)
from course_kit.figures.widget import show_slider_widget


def show(fig: Figure, *, alt: str = "A figure") -> None:
    """Show a figure below the cell.

    Parameters
    ----------
    fig : matplotlib.figure.Figure
        As from `figure`.
    alt : str
        What to see in it, for a reader who cannot see it.
    """
    image = render_figure(fig)
    if is_building_book():
        publish_output({"text/html": build_figure_html(image, alt)})
    else:
        width, _ = get_display_size(image)
        publish_output(*build_image_output(encode_png(image), width, alt))


def slider(
    draw: Callable[..., Figure],
    /,
    *,
    alt: str = "A figure that moves with its slider",
    **controls: Steps | Iterable[Any],
) -> None:
    """Show a figure with a slider for one or two of its arguments.

    The axis limits are the same in every frame: those that ``draw`` does not set cover
    both ends of each slider.

    Parameters
    ----------
    draw : callable
        Takes the controls by name and returns a fresh figure, as from `figure`.
    alt : str
        What to see in it, for a reader who cannot see it.
    **controls : Steps or list
        The values of each argument. A plain list opens on its first value.

    Examples
    --------
    >>> from course_kit import Steps, figure, slider
    >>> def draw(power):
    ...     fig, ax = figure()
    ...     ax.plot([(x / 50) ** power for x in range(51)])
    ...     return fig
    >>> slider(draw, power=Steps([0.5, 1, 2, 4], start=2))  # doctest: +SKIP
    """
    if len(controls) not in (1, 2):
        raise TypeError("Give one or two controls, as in slider(draw, n=[1, 2, 3]).")
    labelled = [
        _build_labelled_steps(name, values) for name, values in controls.items()
    ]

    def draw_frame(indices: tuple[int, ...]) -> Figure:
        arguments = {
            name: steps.values[index]
            for name, steps, index in zip(controls, labelled, indices, strict=True)
        }
        try:
            fig = draw(**arguments)
        except Exception as error:
            error.add_note(f"The slider was at {arguments}.")
            raise
        if not isinstance(fig, Figure):
            raise TypeError(
                f"The draw function returned {type(fig).__name__}, not a figure. "
                "Begin it with `fig, ax = figure()` and end it with `return fig`."
            )
        return fig

    if is_building_book():
        publish_output({"text/html": build_slider_html(draw_frame, labelled, alt)})
    else:
        show_slider_widget(draw_frame, labelled, alt)


def _build_labelled_steps(name: str, values: Steps | Iterable[Any]) -> Steps:
    steps = copy.copy(values) if isinstance(values, Steps) else Steps(values)
    steps.label = steps.label or name.replace("_", " ")
    return steps
