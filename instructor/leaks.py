"""Find homework solutions in a file, however it was wrapped, highlighted or printed."""

import functools
import html
import inspect
import io
import json
import re
import string
import tarfile
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
lazy import pypdfium2

from course_kit.cells import is_answer_cell
from instructor.authoring.starters import INSTRUCTOR_ONLY, list_masters, make_starter
from instructor.samples import load_samples

# Typesetting changes a formula's text, so the prose on each side is matched separately.
LINE_OR_FORMULA = re.compile(r"\$\$.*?\$\$|\$.*?\$|\n", re.DOTALL)
MIN_LINE_LENGTH = 12
BINARY_SUFFIXES = (".webp", ".png", ".woff", ".woff2", ".ttf", ".mo", ".inv")
HTML_TAG = re.compile(r"<!--.*?-->|</?[a-zA-Z][^<>]*>", re.DOTALL)
NON_ALPHANUMERIC = bytes(range(128)).translate(
    None, (string.ascii_lowercase + string.digits).encode()
)


def normalize_text(text: str) -> str:
    """Return the ASCII letters and digits of `text`, in lower case."""
    encoded = unicodedata.normalize("NFKC", text).lower().encode("ascii", "ignore")
    return encoded.translate(None, NON_ALPHANUMERIC).decode()


def extract_pdf_text(data: bytes) -> list[str]:
    """Return the text of each page. PDFium is several times faster than pypdf."""
    with pypdfium2.PdfDocument(data) as document:
        return [page.get_textpage().get_text_range() for page in document]


@functools.cache
def collect_solutions() -> dict[str, str]:
    """Return each answer, proof, rubric, discussion and correct sample, by id."""
    texts = {}
    for master in list_masters():
        for index, cell in enumerate(nbformat.read(master, as_version=4).cells):
            if is_answer_cell(cell):
                texts[cell.metadata.nbgrader.grade_id] = cell.source
            elif INSTRUCTOR_ONLY in cell.metadata.get("tags", []):
                texts[f"{master.stem} cell {index}"] = cell.source
    for problem, samples in load_samples().items():
        for answer in samples.right_answers:
            texts[f"{problem} {answer.__name__}"] = inspect.getsource(answer)
    return texts


@functools.cache
def collect_secret_lines() -> dict[str, set[str]]:
    """Return, by solution id, the normalized lines that no starter contains."""
    starters = [cell.source for m in list_masters() for cell in make_starter(m).cells]
    public = normalize_text("".join(starters)) + "beginsolution endsolution"
    lines_by_id = {
        name: {
            line
            for line in map(normalize_text, LINE_OR_FORMULA.split(text))
            if len(line) >= MIN_LINE_LENGTH and line not in public
        }
        for name, text in collect_solutions().items()
    }
    return {name: lines for name, lines in lines_by_id.items() if lines}


def find_leaks(path: Path) -> set[tuple[str, str]]:
    """Return (file, solution id) for each file that has over half of a solution."""
    return {
        (name, solution_id)
        for name, text in _read_texts(path)
        for solution_id, lines in collect_secret_lines().items()
        if _contains_majority(text, lines)
    }


def _contains_majority(text: str, lines: set[str]) -> bool:
    """Return whether the lines found in `text` are longer than those that are not."""
    missing_length_limit = sum(map(len, lines)) / 2
    # Longest first, so that most searches stop early.
    for line in sorted(lines, key=len, reverse=True):
        if line not in text:
            missing_length_limit -= len(line)
            if missing_length_limit <= 0:
                return False
    return True


def _read_texts(path: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file() and ".git" not in file.relative_to(path).parts:
            yield from _unpack_texts(str(file), file.read_bytes())


def _unpack_texts(name: str, data: bytes) -> Iterator[tuple[str, str]]:
    if name.endswith((".zip", ".whl")):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from _unpack_texts(f"{name}/{member}", archive.read(member))
    elif name.endswith(".tar.gz"):
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for entry in tar:
                if stream := tar.extractfile(entry):
                    yield from _unpack_texts(f"{name}/{entry.name}", stream.read())
    elif not name.endswith(BINARY_SUFFIXES):
        yield name, normalize_text(_decode_text(name, data))


def _decode_text(name: str, data: bytes) -> str:
    if name.endswith(".pdf"):
        return "".join(extract_pdf_text(data))
    if name.endswith(".html"):  # the text, then the source for comments and attributes
        source = data.decode()
        return html.unescape(HTML_TAG.sub("", source)) + source
    if ".ipynb" in name:
        text = json.dumps(json.loads(data), ensure_ascii=False)
        return re.sub(r"\\(.)", lambda m: "" if m[1] in "nrt" else m[1], text)
    return data.decode(errors="replace")
