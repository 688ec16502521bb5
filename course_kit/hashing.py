"""SHA-256 digests of JSON values and of source files."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

# Part of the format of cell ids and of the records in `work/`.
SHORT_DIGEST_LENGTH = 12


def compute_digest(value: object) -> str:
    """Return the hexadecimal SHA-256 of a value that JSON can represent."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def compute_short_digest(value: object) -> str:
    return compute_digest(value)[:SHORT_DIGEST_LENGTH]


def compute_source_digest(root: Path, paths: Iterable[Path]) -> str:
    """Return a digest of the files' contents and of their paths relative to `root`."""
    digests = {}
    for path in paths:
        name = path.relative_to(root).as_posix()
        digests[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return compute_digest(digests)
