"""Send outputs to the Jupyter front end."""

import base64
from typing import Any

lazy from IPython.display import publish_display_data


def publish_output(
    data: dict[str, Any],
    metadata: dict[str, Any] | None = None,
    display_id: str | None = None,
    *,
    update: bool = False,
) -> None:
    """Add an output to the cell, or with `update` replace that of `display_id`."""
    transient = {"display_id": display_id} if display_id else None
    publish_display_data(data, metadata, transient=transient, update=update)


def build_image_output(
    png: bytes, width: int, alt: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the data and metadata of an `image/png` output, `width` in CSS pixels."""
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": alt}
    return data, {"image/png": {"width": width, "alt": alt}}
