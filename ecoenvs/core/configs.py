"""Reading TOML configs: the user's own files, and those that come with the package."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

from ecoenvs.core.files import FilePath

LARGEST_CONFIG = 10_000_000  # bytes

# A wheel has the repository's configs/ inside the package; a checkout has it beside.
PACKAGE = Path(__file__).parents[1]
SHIPPED = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"


def shipped_configs() -> dict[str, Path]:
    """The configs that come with the package, by name."""
    return {path.stem: path for path in sorted(SHIPPED.rglob("*.toml"))}


def find_shipped(path: FilePath) -> Path:
    """A path as it is, unless it names a file in the shipped configs/ and none of the user's."""
    path = Path(path)
    if path.parts[:1] == ("configs",) and ".." not in path.parts and not path.exists():
        shipped = SHIPPED.joinpath(*path.parts[1:])
        return shipped if shipped.is_file() else path
    return path


def find_config(name_or_path: FilePath) -> Path:
    """The user's file if there is one, or else the shipped config with this name or path."""
    path = find_shipped(name_or_path)
    if path.exists() and not path.is_dir():  # a run's folder may well be named after its config
        return path
    shipped = shipped_configs()
    if str(path) in shipped:
        return shipped[str(path)]
    close = difflib.get_close_matches(path.stem, shipped, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The shipped ones are {', '.join(shipped)}."
    raise FileNotFoundError(f"{name_or_path} is neither a file nor a shipped config. {hint}")


def read_config(name_or_path: FilePath) -> dict[str, Any]:
    """The keywords in a TOML file, or in a shipped config."""
    path = find_config(name_or_path)
    if path.stat().st_size > LARGEST_CONFIG:
        raise ValueError(f"{path} is larger than a config may be ({LARGEST_CONFIG:,} bytes)")
    try:
        keywords = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a TOML file in UTF-8: {error}") from None
    anchor_paths(keywords, path.absolute().parent)
    return keywords


def anchor_paths(value: Any, folder: Path) -> None:
    """The path of a record or an agent, at any depth in a config, is relative to its folder."""

    def anchored(one: Any) -> Any:
        if isinstance(one, list):
            return list(map(anchored, one))
        is_file = isinstance(one, str) and one.endswith(".npz")
        return str(folder / Path(one).expanduser()) if is_file else one

    if isinstance(value, dict):
        value |= {name: anchored(value[name]) for name in value.keys() & {"others", "policy"}}
        if value.get("kind") == "record" and isinstance(value.get("path"), str):
            value["path"] = str(folder / Path(value["path"]).expanduser())
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        anchor_paths(part, folder)
