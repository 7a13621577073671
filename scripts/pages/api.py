"""The entries of docs/api.md, from signatures and docstrings, and from the commands' help."""

import functools
import importlib
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

import griffe
import typer
from claims import ROOT, table

from ecoenvs.cli import app

INTERNAL = {  # members that only the library calls
    *("bookkeeping", "one_player", "options", "resume", "set_wrapper_attr", "spec"),
    *("all_migrations", "calls_python", "default_keywords", "has_fixed_agents", "seen_by_others"),
    *("bodies_on_land", "can_mask", "observers", "patches_per_step", "tidy_up", "with_other_rain"),
    *("holding", "require_all_taken", "swap", "viewing"),
}
UNNAMED_BASES = {"Mixin", "NamedTuple"}
WIDTH = 96


@functools.cache
def package() -> Any:
    return griffe.load("ecoenvs", search_paths=[ROOT], allow_inspection=False)


def described(one: Any) -> str:
    return one.docstring.value if one.docstring else ""


def arguments(function: Any, typed: bool) -> Iterator[str]:
    kinds, is_starred = griffe.ParameterKind, False
    hidden = ("self", "cls", "typing")  # numba gives an intrinsic the last
    for one in (one for one in function.parameters if one.name not in hidden):
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(one.kind, "")
        if one.kind is kinds.keyword_only and not is_starred:
            yield "*"
        is_starred = is_starred or bool(stars) or one.kind is kinds.keyword_only
        annotation = f": {one.annotation}" if typed and str(one.annotation) != "Any" else ""
        equals = " = " if annotation else "="
        default = "" if stars or one.default is None else f"{equals}{one.default}"
        yield f"{stars}{one.name}{annotation}{default}".replace("'", '"')


def fields(record: Any) -> Iterator[str]:
    """The arguments of a dataclass or a named tuple."""
    for one in record.attributes.values():
        if "property" not in one.labels:
            default = re.sub(r".*default_factory=(\w+).*", r"\1()", str(one.value))
            yield f"{one.name}: {one.annotation}" + f" = {default}" * (one.value is not None)


def signature(name: str, given: Iterable[str], returns: Any = None) -> str:
    given, result = list(given), "" if str(returns) in ("None", "Any") else f" -> {returns}"
    if len(text := f"{name}({', '.join(given)}){result}") > WIDTH:
        text = "{}(\n{}\n){}".format(name, textwrap.indent(",\n".join(given), "    "), result)
    return f"```py\n{text}\n```"


def members(owner: Any) -> Iterator[str]:
    """Those that are public and described."""
    for name, one in owner.members.items():
        if described(one) and not name.startswith("_") and name not in INTERNAL:
            call = f"({', '.join(arguments(one, typed=False))})" if one.is_function else ""
            yield f"- `{name}{call}`: {' '.join(described(one).split())}"


def entry(title: str, one: Any, is_called: bool) -> str:
    parts = [f"### `{title}`"]
    if one.is_function:
        parts.append(signature(title, arguments(one, typed=True), one.returns))
    elif is_called and ("dataclass" in one.labels or "NamedTuple" in map(str, one.bases)):
        parts.append(signature(title, fields(one)))
    elif is_called and "__init__" in one.members:
        parts.append(signature(title, arguments(one["__init__"], typed=True)))
    parts.append(re.sub(r"\n(?=[A-Z]\w+: )", "\n\n", described(one)))  # "Reward: " and the like
    if one.is_class:
        if bases := [f"`{base}`" for base in one.bases if str(base) not in UNNAMED_BASES]:
            parts.append(f"It extends {' and '.join(bases)}.")
        parts.append("\n".join(members(one)))
    return "\n\n".join(filter(None, parts))


def names(module: str) -> str:
    """A module's own functions and classes. The page lists its constants and types by hand."""
    home, entries = package().modules_collection[module], []
    for name in sorted(importlib.import_module(module).__all__, key=str.lower):
        one = home[name]
        if one.is_alias and not one.target_path.startswith("ecoenvs."):
            continue
        try:
            one = one.final_target if one.is_alias else one
        except griffe.AliasResolutionError:  # one of several constants that share a line
            continue
        if not one.is_attribute:
            title = f"{module.rpartition('.')[2]}.{name}"
            entries.append(entry(title, one, is_called=True))
    return "\n\n".join(entries)


def classes(*paths: str) -> str:
    return "\n\n".join(entry(package()[one].name, package()[one], False) for one in paths)


def option(one: Any) -> list[str]:
    is_argument = one.param_type_name == "argument"
    name = (one.metavar or one.name.upper()) if is_argument else ", ".join(one.opts)
    if not (is_flag := getattr(one, "is_flag", False)) and not is_argument:
        name += f" {one.metavar or one.name.upper()}"
    default = "" if one.default is None or is_flag else f"`{one.default}`"
    return [f"`{name}`", "required" if one.required else default, one.help or ""]


def commands() -> str:
    group: Any = typer.main.get_command(app)
    titled = {"ecoenvs": group} | {f"ecoenvs {name}": one for name, one in group.commands.items()}
    parts = []
    for title, command in titled.items():
        parts += [f"### `{title}`", command.help]
        if command.params:
            parts.append(table(("Argument", "Default", "Meaning"), map(option, command.params)))
    return "\n\n".join(parts)
