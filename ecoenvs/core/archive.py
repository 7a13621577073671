"""Stored data: named arrays and one JSON header in an .npz file, with no pickle inside."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.core.files import FilePath, write_atomically
from ecoenvs.core.resources import require_memory

HEADER = "header.json"
# What a damaged file raises, depending on where the damage lies.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
    SyntaxError,
)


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
    with write_atomically(path) as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)


def kind_of(path: FilePath) -> str:
    """What a file holds, from its header alone."""
    try:
        with zipfile.ZipFile(path) as archive:
            header = np.lib.format.read_array(archive.open(f"{HEADER}.npy"))
        return json.loads(header.tobytes())["kind"]
    except DAMAGE as error:
        raise ValueError(f"{path} is damaged, or is not an ecoenvs file ({error})") from None


def read_archive(
    path: FilePath, kind: str, newest: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays of a file of this `kind`, in a format no later than `newest`."""

    def bring_back(value: dict[str, Any]) -> Any:
        return arrays.pop(value["stored array"]) if "stored array" in value else value

    try:
        with zipfile.ZipFile(path) as archive:
            require_memory(sum(entry.file_size for entry in archive.infolist()), f"Reading {path}")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
        header = json.loads(arrays.pop(HEADER).tobytes(), object_hook=bring_back)
        found, version = header["kind"], int(header["format"])
    except DAMAGE as error:
        raise ValueError(f"{path} is damaged or is not an ecoenvs {kind} ({error})") from None
    if found != kind:
        raise ValueError(f"{path} holds an ecoenvs {found}, not a {kind}")
    if version > newest:
        raise ValueError(f"{path} has format {version}, from a later ecoenvs: upgrade to read it")
    return header, arrays
