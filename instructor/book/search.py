"""Index the book by paragraph, for ``_static/search.js``.

Sphinx's own index has only pages, and extracts its excerpts from raw HTML.
"""

import json
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

GLOSSARY = "jupyter_book/glossary"
# Collapsed or absent, so a hit there would show the reader nothing.
SKIPPED_CLASSES = {"solution", "tag_hide-input", "tag_hide-cell", "cell_output"}


@dataclass
class Entry:
    """One paragraph, table row, code cell or documented object."""

    urls: list[str]  # the first is its own; the rest are labels that point at it
    page: str
    heading: str
    text: str
    is_code: bool
    titles: list[str]  # of the section, theorem or object that it starts
    terms: dict[str, str] = field(default_factory=dict)  # glossary terms, with URLs


def connect_search(app: Sphinx) -> None:
    entries: list[Entry] = []
    terms: list[tuple[str, str]] = []

    def index_page(app: Sphinx, page: nodes.document, name: str) -> None:
        if name == GLOSSARY:
            terms.extend(_list_terms(page))
        else:
            entries.extend(_list_entries(page, name, _get_text(app.env.titles[name])))

    def write_index(app: Sphinx, _error: Exception | None) -> None:
        entries_by_url = {url: entry for entry in entries for url in entry.urls}
        for term, url in terms:
            if entry := entries_by_url.get(url):
                entry.terms[term] = url
        records = [vars(entry) | {"urls": entry.urls[:1]} for entry in entries]
        # A script, since a page opened as a file cannot fetch JSON.
        script = f"const SEARCH_INDEX = {json.dumps(records, ensure_ascii=False)};"
        Path(app.outdir, "searchindex.js").write_text(script, "utf-8")

    app.connect("doctree-resolved", index_page)
    app.connect("html-page-context", _request_mathjax, priority=400)
    app.connect("build-finished", write_index)


def _request_mathjax(
    _app: Sphinx, name: str, _template: str, context: dict[str, Any], _tree: object
) -> None:
    if name == "search":
        context["has_maths_elements"] = True


def _list_terms(glossary: nodes.document) -> list[tuple[str, str]]:
    directory = posixpath.dirname(GLOSSARY)
    return [
        (link.astext(), posixpath.normpath(f"{directory}/{link['refuri']}"))
        for row in glossary.findall(nodes.row)
        for link in row[0].findall(nodes.reference)
    ]


def _list_entries(page: nodes.document, name: str, page_title: str) -> list[Entry]:
    entries: list[Entry] = []
    seen_nodes: set[nodes.Element] = set()
    for block in filter(_is_block, page.findall(nodes.Element)):
        ancestors = _list_ancestors(block)
        titled_ancestors = [
            node for node in ancestors if _get_title_node(node) is not None
        ]
        is_skipped = any(SKIPPED_CLASSES.intersection(a["classes"]) for a in ancestors)
        is_nested = any(map(_is_block, ancestors))
        if is_skipped or is_nested or not titled_ancestors or not _get_text(block):
            continue
        # A section, theorem or object is represented by its first block.
        started_nodes = [node for node in titled_ancestors if node not in seen_nodes]
        seen_nodes.update(started_nodes)
        anchors = [
            *(anchor for node in started_nodes[:1] for anchor in _list_anchors(node)),
            *block["ids"],
            *(anchor for node in started_nodes[1:] for anchor in _list_anchors(node)),
        ]
        if not anchors:
            anchors = block["ids"] = [f"paragraph-{len(entries)}"]
        entries.append(
            Entry(
                urls=[f"{name}.html#{anchor}" for anchor in anchors],
                page=page_title,
                heading=_get_title(titled_ancestors[0]),
                text=_get_text(block),
                is_code=isinstance(block, nodes.literal_block),
                titles=list(map(_get_title, started_nodes)),
            )
        )
    return entries


def _is_block(node: nodes.Node) -> bool:
    return isinstance(node, nodes.paragraph | nodes.row | nodes.literal_block)


def _list_ancestors(node: nodes.Element) -> list[nodes.Element]:
    return [] if node.parent is None else [node.parent, *_list_ancestors(node.parent)]


def _get_title_node(node: nodes.Element) -> nodes.Element | None:
    for child in node.children[:1]:
        if isinstance(child, nodes.title | addnodes.desc_signature):
            return child
    return None


def _get_title(node: nodes.Element) -> str:
    title = _get_title_node(node)
    assert title is not None
    # sphinx-proof puts a theorem's title in parentheses.
    text = re.sub(r"^\((.*)\)$", r"\1", _get_text(title).rstrip(" †"))
    return str(title.get("fullname", text))


def _list_anchors(node: nodes.Element) -> list[str]:
    title = _get_title_node(node)
    return [*node["ids"], *(title["ids"] if title is not None else ())]


def _get_text(node: nodes.Node) -> str:
    """Return the text of `node` on one line, with each formula between \\( and \\)."""
    return " ".join(_join_text(node).split())


def _join_text(node: nodes.Node) -> str:
    if isinstance(node, nodes.math):
        return rf"\({node.astext()}\)"
    if isinstance(node, nodes.raw):
        return ""
    if isinstance(node, nodes.Text):
        return node.astext()
    separator = " · " if isinstance(node, nodes.row) else ""
    return separator.join(filter(None, map(_join_text, node.children)))
