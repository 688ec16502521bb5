"""Rasterise figures, with axis limits and layout fixed across a slider's frames."""

import io
from collections.abc import Hashable, Sequence

lazy from matplotlib.axes import Axes
lazy from matplotlib.backends.backend_agg import FigureCanvasAgg
lazy from matplotlib.figure import Figure
lazy from matplotlib.transforms import Bbox
lazy from PIL import Image

# All empirical: legible on a high-density screen, and small enough to download.
DOTS_PER_INCH = 150
CSS_PIXELS_PER_INCH = 104
PALETTE_SIZE = 128
WHITE_THRESHOLD = 251  # a channel above this is set to 255
WEBP_EFFORT = {"method": 3, "quality": 30}  # lossless, so these only affect speed


def render_figure(
    fig: Figure, canvas: FigureCanvasAgg | None = None, dpi: int = DOTS_PER_INCH
) -> Image.Image:
    """Rasterise `fig` to an RGB image with the Agg backend.

    A reused `canvas` keeps matplotlib's caches of text metrics and parsed formulas.
    """
    fig.set_dpi(dpi)
    canvas = canvas or FigureCanvasAgg(fig)
    canvas.figure = fig
    fig.set_canvas(canvas)
    canvas.draw()  # type: ignore[no-untyped-call]
    pixels = canvas.buffer_rgba()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", canvas.get_width_height(), pixels).convert("RGB")


def get_display_size(image: Image.Image) -> tuple[int, int]:
    """Return the width and height at which `image` is shown, in CSS pixels."""
    scale = CSS_PIXELS_PER_INCH / DOTS_PER_INCH
    return round(image.width * scale), round(image.height * scale)


def encode_png(image: Image.Image) -> bytes:
    """Encode as PNG at the fastest compression level, for interactive use."""
    buffer = io.BytesIO()
    image.save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def encode_webp(image: Image.Image) -> bytes:
    """Encode as lossless WebP with a palette: about a sixth of the size of a PNG."""
    buffer = io.BytesIO()
    palette = image.quantize(
        PALETTE_SIZE, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE
    )
    # Quantisation averages the white background with the palest pixels.
    channels = palette.getpalette() or []
    palette.putpalette(
        [255 if channel > WHITE_THRESHOLD else channel for channel in channels]
    )
    palette.save(buffer, "webp", lossless=True, **WEBP_EFFORT)
    return buffer.getvalue()


class FrameRenderer:
    """Renders the frames of one slider with shared axis limits and a cached layout.

    An autoscaled axis gets the union of its limits in ``sample_figures`` and in every
    frame rendered so far. Limits that the draw function sets are not changed.
    """

    def __init__(self, sample_figures: Sequence[Figure]):
        self._canvas = FigureCanvasAgg()
        self._limits: dict[Hashable, tuple[float, float]] = {}
        self._layouts: dict[Hashable, tuple[list[Bbox], list[tuple[float, float]]]] = {}
        for fig in sample_figures:
            self._apply_shared_limits(fig)

    def render(self, fig: Figure) -> Image.Image:
        """Rasterise one frame."""
        self._apply_shared_limits(fig)
        layout_key = (
            *fig.get_size_inches(),
            len(fig.texts),
            *map(_get_layout_key, fig.axes),
        )
        if layout_key not in self._layouts:
            image = render_figure(fig, self._canvas)
            self._layouts[layout_key] = (
                [ax.get_position(original=True).frozen() for ax in fig.axes],
                [text.get_position() for text in fig.texts],
            )
            return image
        # Laying out again would be slow, and would shift the axes with each new label.
        fig.set_layout_engine("none")
        boxes, anchors = self._layouts[layout_key]
        for ax, box in zip(fig.axes, boxes, strict=True):
            ax.set_position(box)
        for text, anchor in zip(fig.texts, anchors, strict=True):
            text.set_position(anchor)
        return render_figure(fig, self._canvas)

    def _apply_shared_limits(self, fig: Figure) -> None:
        """Extend the shared limits to include those of `fig`, and apply them to it."""
        for index, ax in enumerate(fig.axes):
            if not ax.has_data():
                continue
            for axis, is_autoscaled, limits, set_limits in (
                (ax.xaxis, ax.get_autoscalex_on(), ax.get_xlim(), ax.set_xlim),
                (ax.yaxis, ax.get_autoscaley_on(), ax.get_ylim(), ax.set_ylim),
            ):
                if is_autoscaled:
                    key = (len(fig.axes), index, axis.axis_name, axis.get_scale())
                    endpoints = (*limits, *self._limits.get(key, ()))
                    self._limits[key] = (min(endpoints), max(endpoints))
                    order = -1 if axis.get_inverted() else 1
                    set_limits(*self._limits[key][::order], auto=None)


def _get_layout_key(ax: Axes) -> Hashable:
    """Return the properties of `ax` that determine its margins."""
    labels = ax.get_title("left"), ax.get_title(), ax.get_xlabel(), ax.get_ylabel()
    return ax.get_xlim(), ax.get_ylim(), *(len(text.splitlines()) for text in labels)
