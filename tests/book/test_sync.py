import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instructor.authoring.pairing import Pair, SyncError, list_pairs
from instructor.paths import ROOT

TEXT = """\
---
kernelspec: {display_name: Python 3, language: python, name: python3}
---

# Estimating θ

```{code-cell} ipython3
:tags: [hide-input]

x = 1
```
"""


@pytest.fixture
def pair(tmp_path):
    pair = Pair(tmp_path / "01_lecture.ipynb")
    pair.text.parent.mkdir()
    pair.text.write_text(TEXT, encoding="utf-8")
    pair.sync()
    return pair


def read_notebook(pair):
    return nbformat.read(pair.notebook, as_version=4)


def edit_notebook(pair, index=1, **changes):
    notebook = read_notebook(pair)
    notebook.cells[index].update(changes)
    nbformat.write(notebook, pair.notebook)


def edit_text(pair, old, new):
    pair.text.write_bytes(pair.text.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    "course_pair", list_pairs(), ids=lambda pair: pair.notebook.stem
)
def test_each_notebook_matches_its_text_and_has_no_jupytext_pairing(course_pair):
    assert course_pair.is_synced(), "Run `make sync`."
    assert "jupytext" not in read_notebook(course_pair).metadata


def test_an_edit_to_the_text_is_synced_regardless_of_mtime(pair):
    heading_id = read_notebook(pair).cells[0].id
    edit_text(pair, b"x = 1", b"x = 2")
    os.utime(pair.text, (0, 0))
    assert not pair.is_synced()
    assert [update.path for update in pair.sync()] == [pair.notebook]
    assert read_notebook(pair).cells[1].source == "x = 2"
    assert read_notebook(pair).cells[0].id == heading_id


def test_an_edit_to_the_notebook_is_synced_regardless_of_mtime(pair):
    edit_notebook(pair, source="x = 3")
    os.utime(pair.notebook, (0, 0))
    pair.sync()
    assert b"x = 3" in pair.text.read_bytes()
    assert pair.is_synced()
    assert pair.sync() == []


def test_edits_to_both_are_rejected_and_both_kept(pair):
    edit_text(pair, b"x = 1", b"x = 2")
    edit_notebook(pair, source="x = 3")
    with pytest.raises(SyncError, match="both been edited"):
        pair.sync()
    assert b"x = 2" in pair.text.read_bytes()
    assert read_notebook(pair).cells[1].source == "x = 3"


def test_running_and_saving_is_not_an_edit(pair):
    original = pair.notebook.read_bytes()
    output = nbformat.v4.new_output("stream", text="1")
    editor_metadata = {"tags": ["hide-input"], "scrolled": True, "editable": True}
    edit_notebook(pair, outputs=[output], execution_count=1, metadata=editor_metadata)
    assert pair.is_synced()
    assert [update.path for update in pair.sync()] == [pair.notebook]
    assert pair.notebook.read_bytes() == original
    assert read_notebook(pair).cells[1].metadata.jupyter.source_hidden


def test_a_text_saved_on_windows_is_not_an_edit(pair):
    pair.text.write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert pair.sync() == []


@pytest.mark.parametrize(
    "changes",
    [{"source": "a\n\n+++\n\nb"}, {"attachments": {"a.png": {"image/png": "AAAA"}}}],
)
def test_content_that_text_cannot_represent_is_rejected(pair, changes):
    edit_notebook(pair, 0, **changes)
    before = pair.notebook.read_bytes(), pair.text.read_bytes()
    with pytest.raises(SyncError, match="cannot"):
        pair.sync()
    assert (pair.notebook.read_bytes(), pair.text.read_bytes()) == before


def test_a_corrupt_notebook_is_reported_and_unchanged(pair):
    pair.notebook.write_text("<<<<<<< HEAD")
    with pytest.raises(SyncError, match="01_lecture.ipynb cannot be read"):
        pair.sync()
    assert pair.notebook.read_text() == "<<<<<<< HEAD"


@pytest.mark.parametrize("text", ["", "\n", TEXT[: TEXT.index("# Est")]])
def test_emptied_text_is_rejected(pair, text):
    before = pair.notebook.read_bytes()
    pair.text.write_text(text)
    with pytest.raises(SyncError, match="has no cells"):
        pair.sync()
    assert pair.notebook.read_bytes() == before


def test_stale_text_saved_over_a_synced_edit_leaves_a_backup(pair):
    edit_notebook(pair, source="x = 1\ny = 2")
    assert [update.backup for update in pair.sync()] == [None, None]
    pair.text.write_text(TEXT, encoding="utf-8")
    (update,) = pair.sync()
    assert update.removed_line_count == 1
    assert "y = 2" in update.backup.read_text()


def test_edited_starter_is_backed_up_and_the_backup_is_named(tmp_path):
    for name in ("instructor", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "course.toml", tmp_path)
    starter = tmp_path / "notebooks/homework/hw1.ipynb"
    starter.write_bytes(starter.read_bytes().replace(b"Problem 1", b"Question 1"))
    command = [sys.executable, "-m", "instructor.sync", "hw1"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    backup = tmp_path / re.search(r"previous version is (.+)", output)[1]
    assert b"Question 1" in backup.read_bytes()
    assert b"Question 1" not in starter.read_bytes()


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.sampled_from(["text", "notebook", "sync"]), max_size=6))
def test_no_order_of_edits_and_syncs_loses_an_edit(tmp_path_factory, steps):
    pair = Pair(tmp_path_factory.mktemp("pair") / "01_lecture.ipynb")
    pair.text.parent.mkdir()
    pair.text.write_text(TEXT, encoding="utf-8")
    pair.sync()
    edits, unsynced = [], set()
    for number, step in enumerate([*steps, "sync"]):
        if step == "sync" and len(unsynced) == 2:
            pytest.raises(SyncError, pair.sync)
        elif step == "sync":
            pair.sync()
            unsynced.clear()
        else:
            edits.append(f"edit{number}")
            unsynced.add(step)
            if step == "text":
                edit_text(pair, b"x = 1", f"x = 1, {edits[-1]}".encode())
            else:
                edit_notebook(
                    pair, source=f"{read_notebook(pair).cells[1].source}, {edits[-1]}"
                )
    both = pair.text.read_bytes() + pair.notebook.read_bytes()
    assert all(edit.encode() in both for edit in edits)
