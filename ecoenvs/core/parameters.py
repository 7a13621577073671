"""Validated parameters, from keywords and TOML files."""

import difflib
import reprlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ecoenvs.core.files import FilePath

LARGEST_CONFIG = 10_000_000  # bytes
LONGEST_TIME = 2**53  # steps; sums of a few such times stay far inside 64 bits

Chance = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=1, le=LONGEST_TIME)]


def read_config(path: FilePath) -> dict[str, Any]:
    """The keywords in a TOML file."""
    path = Path(path)
    if path.stat().st_size > LARGEST_CONFIG:
        raise ValueError(f"{path} is larger than a config may be ({LARGEST_CONFIG:,} bytes)")
    try:
        keywords = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a TOML file in UTF-8: {error}") from None
    anchor_paths(keywords, path.absolute().parent)
    return keywords


def anchor_paths(value: Any, folder: Path) -> None:
    """The path of a record, at any depth in a config, is relative to the config's folder."""
    if isinstance(value, dict):
        if value.get("kind") == "record" and isinstance(value.get("path"), str):
            value["path"] = str(folder / Path(value["path"]).expanduser())
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        anchor_paths(part, folder)


def whole_number(name: str, value: Any, least: int = 1, most: int = LONGEST_TIME) -> int:
    """Check an argument that counts something."""
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


class Parameters(BaseModel):
    """Named values that are checked once and never change."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @classmethod
    def from_keywords(cls, config: FilePath | None = None, **keywords: Any) -> Self:
        """Build from a TOML file and from keywords, which win."""
        if config is not None:
            keywords = read_config(config) | keywords
        return cls.checked(keywords, f"Bad parameters for {cls.__name__}: ")

    @classmethod
    def checked(cls, values: Mapping[str, Any], preface: str = "") -> Self:
        """Build from a mapping, or raise a ValueError that explains each problem in a few words."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "\n  ".join(cls._explain(problem) for problem in error.errors()[:10])
            raise ValueError(preface + problems) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            if len(problem["loc"]) > 1:
                return f"{name}: no such parameter"
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            hint = f"did you mean {close[0]}?" if close else f"use {', '.join(cls.model_fields)}"
            return f"{name}: no such parameter; {hint}"
        if not name or problem["type"] == "missing" or callable(problem["input"]):
            return f"{name}: {message}".removeprefix(": ")
        return f"{name} = {reprlib.repr(problem['input'])}: {message}"

    def but(self, **changes: Any) -> Self:
        """A copy with some parameters changed, checked again."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.from_keywords(**given | changes)

    def params(self) -> dict[str, Any]:
        """What kernels find in `params`: every field that is a number or a tuple of numbers.

        Override it to add what is derived from other fields.
        """
        numeric = {}
        for name, value in self:
            first = value
            while isinstance(first, tuple) and first:
                first = first[0]
            if isinstance(first, int | float):
                numeric[name] = np.array(value)
        return numeric
