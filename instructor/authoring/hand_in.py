"""The cell of a starter that gives its due date and says how to hand it in."""

import re
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from course_kit.paths import get_week
from instructor.settings import Settings

HAND_IN_ID_SUFFIX = "-hand-in"


def escape_markdown(text: str) -> str:
    """Escape what MyST would read as markup within a line."""
    return re.sub(r"([\\`*_[\]<>${}#|&~])", r"\\\1", text)


def insert_hand_in_cell(starter: NotebookNode, path: Path, settings: Settings) -> None:
    """Put the cell below the title of `starter`, in place of any earlier one."""
    text = (
        "**To hand in:** restart the kernel, run every cell, and save. The one file to "
        f"hand in is this notebook, `{path.name}`, in `work/homework/`; in JupyterLab, "
        f"**File ▸ Download** gives you a copy. {escape_markdown(settings.hand_in)}"
    )
    if due := settings.due_dates.get(get_week(path)):
        when = f"{due:%A} {due.day} {due:%B %Y}, {due:%H:%M %Z}".strip()
        text = f"**Due:** {when}.\n\n{text}"
    cell = new_markdown_cell(text, id=f"{path.stem}{HAND_IN_ID_SUFFIX}")
    starter.cells = [other for other in starter.cells if other.id != cell.id]
    starter.cells.insert(1, cell)
