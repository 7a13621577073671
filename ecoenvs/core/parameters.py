"""Validated parameters, from keywords and TOML files."""

import ast
import difflib
import functools
import inspect
import itertools
import linecache
import reprlib
import sys
from collections.abc import Mapping
from typing import Annotated, Any, Self, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath

LONGEST_TIME = 2**53  # steps; sums of a few such times stay far inside 64 bits

Chance = Annotated[float, Field(ge=0, le=1)]
Steps = Annotated[int, Field(ge=1, le=LONGEST_TIME)]


def whole_number(name: str, value: Any, least: int = 1, most: int = LONGEST_TIME) -> int:
    """Check an argument that counts something."""
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


@functools.cache
def attribute_docstrings(path: str) -> dict[tuple[str, str], str]:
    """By class and attribute. Pydantic's own search for them would slow each start by a fifth."""
    found = {}
    for owner in ast.parse("".join(linecache.getlines(path or ""))).body:
        for pair in itertools.pairwise(owner.body if isinstance(owner, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[cast(ast.ClassDef, owner).name, name] = inspect.cleandoc(text)
    return found


def flag_became_number(given: Any, taken: Any) -> bool:
    if isinstance(given, list | tuple) and isinstance(taken, tuple):
        return any(map(flag_became_number, given, taken))
    return isinstance(given, bool | np.bool_) and type(taken) in (int, float)


class Parameters(BaseModel):
    """Named values that are checked once and never change."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """A parameter is described by the string beneath it, or else as it was in a base class."""
        bases = [getattr(base, "__pydantic_fields__", {}) for base in cls.__mro__[1:]]
        written = attribute_docstrings(getattr(sys.modules.get(cls.__module__), "__file__", ""))
        for name, field in cls.__pydantic_fields__.items():
            inherited = next((base[name].description for base in bases if name in base), None)
            own = written.get((cls.__name__, name))
            field.description = own or field.description or inherited

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_flags_as_numbers(cls, given: Any, build: Any) -> Self:
        built = build(given)
        for name, value in given.items() if isinstance(given, dict) else ():
            if flag_became_number(value, getattr(built, name, None)):
                raise ValueError(f"{name} = {value!r}: it takes numbers, not True or False")
        return built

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
        given = problem["input"]
        is_bulky = callable(given) or isinstance(given, Mapping) or hasattr(given, "attrs")
        if not name or problem["type"] == "missing" or is_bulky:
            return f"{name}: {message}".removeprefix(": ")
        return f"{name} = {reprlib.repr(given)}: {message}"

    def replace(self, **changes: Any) -> Self:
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
