"""Typographic changes to a page that CSS cannot make."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

TRAILING_PUNCTUATION = re.compile(r"[.,;:?!)’”-]+\w*")
PROOF_LABEL = "Proof."


def connect_typography(app: Sphinx) -> None:
    app.connect("doctree-resolved", _apply_typography)
    app.connect("html-page-context", _remove_toggle_aria_labels)


def _remove_toggle_aria_labels(
    _app: Sphinx, _name: str, _template: str, page: dict[str, Any], _tree: object
) -> None:
    """Remove myst-nb's generic label, which overrides each toggle's visible text."""
    if "body" in page:
        page["body"] = page["body"].replace(' aria-label="Toggle hidden content"', "")


def _apply_typography(_app: Sphinx, page: nodes.document, _name: str) -> None:
    for formula in list(page.findall(nodes.math)):
        _keep_with_punctuation(formula)
    for paragraph in page.findall(nodes.paragraph):
        if "proof" in paragraph.parent["classes"]:
            _emphasize_proof_label(paragraph)


def _keep_with_punctuation(formula: nodes.math) -> None:
    """Prevent a line break between `formula` and adjacent punctuation."""
    parent = formula.parent
    index = parent.index(formula)
    group = nodes.inline(classes=["course-unbroken"])
    parent[index] = group
    if (
        index
        and isinstance(text := parent[index - 1], nodes.Text)
        and text.endswith("(")
    ):
        parent[index - 1] = nodes.Text(text[:-1])
        group += nodes.Text("(")
    group += formula
    for text in parent[index + 1 : index + 2]:
        if isinstance(text, nodes.Text) and (
            closing := TRAILING_PUNCTUATION.match(text)
        ):
            parent[index + 1] = nodes.Text(text[closing.end() :])
            group += nodes.Text(closing[0])


def _emphasize_proof_label(paragraph: nodes.paragraph) -> None:
    for text in paragraph[:1]:
        if isinstance(text, nodes.Text) and text.startswith(PROOF_LABEL):
            paragraph[0] = nodes.Text(text[len(PROOF_LABEL) :])
            paragraph.insert(
                0, nodes.strong(text=PROOF_LABEL, classes=["course-proof"])
            )
