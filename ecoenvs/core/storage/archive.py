"""Stored data: named arrays and one JSON header in an .npz file, with no pickle inside."""

import contextlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.core.files import FilePath, write_atomically
from ecoenvs.core.resources import require_memory

HEADER = "header.json"
LARGEST_HEADER = 2**23  # bytes, of the names and types of one array's columns
MOST_COMPRESSION = 1100  # more than deflate can reach


class DamagedFile(ValueError):
    """A file cannot be read as what it should be."""


def write_archive(
    path: FilePath,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Any],
    compress: bool = True,
) -> None:
    """Store `arrays` and `header`, to which arrays may also belong at any depth."""
    arrays = dict(arrays)

    def set_aside(value: Any) -> dict[str, str]:
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be stored in a file")
        name = f"header.{len(arrays)}"
        arrays[name] = value
        return {"stored array": name}

    text = json.dumps({"kind": kind, "format": version, **header}, default=set_aside)
    arrays[HEADER] = np.frombuffer(text.encode(), np.uint8)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with write_atomically(path) as file, zipfile.ZipFile(file, "w", method) as archive:
        for name, value in arrays.items():
            array = np.asarray(value)
            npy = (3, 0) if array.dtype.names else (1, 0)  # 3 takes any number of any names
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, npy, allow_pickle=False)


@contextlib.contextmanager
def verified(path: FilePath, kind: str) -> Iterator[zipfile.ZipFile]:
    """Open a file whose checksums hold. Damage can raise almost anything, so all is reported."""
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            size = sum(entry.file_size for entry in archive.infolist())
            if size > MOST_COMPRESSION * Path(path).stat().st_size:
                raise ValueError("it claims to hold more than it can")
            require_memory(size, f"Reading {path}")
            if (broken := archive.testzip()) is not None:
                raise ValueError(f"{broken} fails its checksum")
            yield archive
        except MemoryError:
            raise
        except Exception as error:
            raise DamagedFile(f"{path} is damaged or is not an ecoenvs {kind} ({error})") from None


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    return np.lib.format.read_array(archive.open(name), max_header_size=LARGEST_HEADER)


def kind_of(path: FilePath) -> str:
    """What a file holds, by its header."""
    with verified(path, "file") as archive:
        return json.loads(read_array(archive, f"{HEADER}.npy").tobytes())["kind"]


def read_archive(
    path: FilePath, kind: str, newest: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays of a file of this `kind`, in a format no later than `newest`."""

    def bring_back(value: dict[str, Any]) -> Any:
        return arrays.pop(value["stored array"]) if "stored array" in value else value

    with verified(path, kind) as archive:
        names = archive.namelist()
        arrays = {name.removesuffix(".npy"): read_array(archive, name) for name in names}
        header = json.loads(arrays.pop(HEADER).tobytes(), object_hook=bring_back)
        found, version = header["kind"], int(header["format"])
    if found != kind:
        raise ValueError(f"{path} holds an ecoenvs {found}, not a {kind}")
    if version > newest:
        raise ValueError(f"{path} has format {version}, from a later ecoenvs: upgrade to read it")
    return header, arrays
