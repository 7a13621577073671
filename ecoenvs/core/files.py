"""Plain files: JSON, CSV, and writing so that a crash leaves the old contents in place."""

import contextlib
import csv
import io
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

FilePath = str | os.PathLike[str]

FORMULA_MARKS = ("=", "+", "-", "@")


@contextlib.contextmanager
def write_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file for writing that takes the place of `path` only once it is complete."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def as_json(values: Mapping[str, Any]) -> bytes:
    return json.dumps(values, indent=2).encode() + b"\n"


def read_json(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or is not JSON: {error}") from None
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold a JSON object")
    return values


def as_csv(rows: Iterable[Any], line_end: str = "\r\n") -> bytes:
    """Text that a spreadsheet would run as a formula is marked as text, by an apostrophe."""

    def cell(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_MARKS)
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
