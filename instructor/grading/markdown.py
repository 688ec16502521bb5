"""Render Markdown and cell outputs as HTML that needs no script and no network.

Formulas become MathML, images are embedded, and a student's HTML is escaped.
"""

import base64
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode

type MimeBundle = Mapping[str, str]
type Attachments = Mapping[str, MimeBundle]

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
LATEX = LatexToMathML(macros={"mbox": r"\text"}, allow_unreliable_rendering=True)
# The converter is recursive, and deep nesting would overflow the native stack.
MAX_FORMULA_LENGTH = 4000  # empirical
CACHED_CELL_COUNT = 256  # several times the cells of one set
ANSI_ESCAPE = re.compile(r"\x1b\[[\d;]*[@-~]")


def render_markdown(source: str, attachments: Attachments | None = None) -> Markup:
    return (
        _render_cell(source, attachments)[0]
        if attachments
        else _render_cell_cached(source)
    )


def list_missing_images(source: str, attachments: Attachments | None) -> list[str]:
    """Return the images that the cell refers to but that no browser could show."""
    return _render_cell(source, attachments or {})[1]


def render_output(output: NotebookNode) -> Markup:
    """Render a cell's output as an image, as Markdown or as text."""
    if output.output_type == "stream":
        text = output.text
    elif output.output_type == "error":
        text = f"{output.ename}: {output.evalue}"
    elif image := _render_image(output.data, "A figure from the cell above"):
        return image
    elif source := output.data.get("text/markdown") or output.data.get("text/latex"):
        return render_markdown(source)
    else:
        text = output.data.get("text/plain", "")
    return Markup('<pre class="output">{}</pre>').format(
        ANSI_ESCAPE.sub("", text).strip("\n")
    )


def _render_image(bundle: MimeBundle, alt: str) -> Markup:
    """Return an img element, in which an SVG runs no script, or empty markup."""
    for mime_type in IMAGE_TYPES:
        if data := bundle.get(mime_type):
            if "<" in data:  # an SVG output is stored as text, not as base64
                data = base64.b64encode(data.encode(errors="replace")).decode()
            element = Markup('<img src="data:{};base64,{}" alt="{}">')
            return element.format(mime_type, data, alt)
    return Markup()


@lru_cache(maxsize=CACHED_CELL_COUNT)
def _render_cell_cached(source: str) -> Markup:
    """Render a cell with no attachments. Every feedback page repeats the statements."""
    return _render_cell(source, {})[0]


def _render_cell(source: str, attachments: Attachments) -> tuple[Markup, list[str]]:
    env: dict[str, Any] = {"attachments": attachments, "referenced": [], "missing": []}
    html = PARSER.render(source, env)
    # An attachment is shown even if its reference was deleted or is written in HTML.
    for name in attachments:
        if name not in env["referenced"]:
            html += _render_attachment(name, env)
    return Markup(html), env["missing"]


def _render_attachment(name: str, env: dict[str, Any]) -> str:
    env["referenced"].append(name)
    if element := _render_image(env["attachments"].get(name, {}), name):
        return str(element)
    env["missing"].append(name)
    return f"<em>[The picture {escape(name)} cannot be shown.]</em>"


def _render_image_token(
    renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any
) -> str:
    url = str(tokens[index].attrs["src"])
    if url.startswith("data:"):
        return str(renderer.image(tokens, index, options, env))
    name = url.removeprefix("attachment:")
    return _render_attachment(
        name if name in env["attachments"] else unquote(name), env
    )


def _render_link_token(
    renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any
) -> str:
    """Drop a relative link's target, which does not exist beside these pages."""
    url = str(tokens[index].attrs["href"])
    return f'<a href="{escape(url)}">' if url.startswith("http") else "<a>"


def _render_formula(latex: str, options: Mapping[str, Any] | None = None) -> str:
    # JupyterLab accepts \tag and split, and the converter does not.
    supported = re.sub(r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}", latex)
    supported = supported.replace("{split}", "{aligned}")
    is_display = options is None or options["display_mode"]
    if len(latex) <= MAX_FORMULA_LENGTH:
        with suppress(LatexError):
            return LATEX.convert_with_local_state(supported, displaystyle=is_display)
    return f'<code class="latex">{escape(latex)}</code>'


PARSER = (
    MarkdownIt("js-default")
    .use(
        dollarmath_plugin,
        double_inline=True,
        allow_labels=False,
        renderer=_render_formula,
    )
    .use(amsmath_plugin, renderer=_render_formula)
)
PARSER.add_render_rule("image", _render_image_token)
PARSER.add_render_rule("link_open", _render_link_token)
