"""Read the submitted files from directories and zips, without modifying them."""

import io
import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from bs4 import UnicodeDammit

from instructor.grading import GradingError

# Empirical limits on one file, and on zips inside zips.
MAX_MEGABYTES = 100
MAX_ZIP_DEPTH = 3
IGNORED_NAMES = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}
UTF8_NAME_FLAG = 0x800  # bit 11 of a zip member's general-purpose flags
# zipfile raises RuntimeError for an encrypted member.
READ_ERRORS = (OSError, BadZipFile, EOFError, RuntimeError, zlib.error)


@dataclass(frozen=True)
class File:
    """A file's contents or its read error. `name` is relative to the source."""

    name: str
    data: bytes = b""
    error: str = ""


def read_files(source: Path) -> Iterator[File]:
    """Yield the files of a directory or a zip, or the one file, opening inner zips."""
    if not source.exists():
        raise GradingError(f"There is no directory or file at {source}.")
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        if path.is_dir():
            continue
        name = path.name if path == source else path.relative_to(source).as_posix()
        name = _decode_name(os.fsencode(name))
        # The size limit applies to the members of a zip, not to the whole download.
        size = path.stat().st_size if path.exists() and not _is_zip(name) else 0
        for file in _read_recursively(name, size, path.read_bytes, depth=0):
            # A number in the name of the download is not a student's id.
            member_name = file.name.removeprefix(f"{name}/")
            yield replace(file, name=member_name) if path == source else file


def _decode_name(name: bytes) -> str:
    """Decode UTF-8, or the DOS code page in which Windows names a zip's members."""
    return UnicodeDammit(name, ["utf-8", "cp437"]).unicode_markup or ""


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _read_recursively(
    name: str, size: int, read_bytes: Callable[[], bytes], depth: int
) -> Iterator[File]:
    parts = [part for part in name.lower().split("/") if part != "."]
    if any(part in IGNORED_NAMES or part.startswith(".") for part in parts):
        return
    if size > MAX_MEGABYTES * 1e6:
        yield File(name, error=f"is over the limit of {MAX_MEGABYTES} MB")
        return
    try:
        if not _is_zip(name) or depth == MAX_ZIP_DEPTH:
            yield File(name, read_bytes())
            return
        with ZipFile(io.BytesIO(read_bytes())) as archive:
            for member in archive.infolist():
                member_name = member.filename
                if not member.flag_bits & UTF8_NAME_FLAG:  # macOS omits the flag
                    member_name = _decode_name(member_name.encode("cp437"))
                if not member.is_dir():
                    yield from _read_recursively(
                        f"{name}/{member_name.replace('\\', '/').lstrip('/')}",
                        member.file_size,
                        partial(archive.read, member),
                        depth + 1,
                    )
    except READ_ERRORS as error:
        yield File(name, error=f"cannot be read ({error})")
