"""What every study shares: claims, estimates with their uncertainty, and tables.

A study is a module here with a docstring and a function `run(out, quick)` that yields its claims.
It writes its figures and tables into the folder `out`. `quick` shrinks it to a few seconds.
A study whose size is the user's to set, in the folder's config.toml, has a `Design` of counts.
"""

import importlib
import math
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ecoenvs import studies
from ecoenvs.core.files import as_csv, as_json, read_json, write_atomically
from ecoenvs.core.storage.run_folder import RunFolder

# Student's t at 97.5% for 1 to 4 degrees of freedom; beyond that a series is good to 0.1%.
T_FOR_FEW = (12.706, 4.303, 3.182, 2.776)
RECORD, FORMAT = "study.json", 1  # which study a folder holds, and at what size
RESULTS = ("*.csv", "*.png")


class Estimate(NamedTuple):
    """A mean over independent seeds, and the half-width of its 95% confidence interval."""

    mean: float
    error: float

    @property
    def low(self) -> float:
        return self.mean - self.error

    @property
    def high(self) -> float:
        return self.mean + self.error

    def __str__(self) -> str:
        """To the two leading digits of the error, but to no more than six of the mean."""
        scale = max(self.error, abs(self.mean) / 10_000)
        places = max(0, 1 - math.floor(math.log10(scale))) if 0 < scale < math.inf else 0
        return f"{self.mean:,.{places}f} ± {self.error:,.{places}f}"


def estimate(values: Any) -> Estimate:
    """From one value per seed."""
    values = np.asarray(values, float)
    n = len(values) - 1
    if n < 1:
        raise ValueError("an uncertainty needs at least two seeds")
    t = (
        T_FOR_FEW[n - 1]
        if n <= 4
        else 1.96 + 2.3723 / n + 2.8225 / n**2 + 2.556 / n**3 + 1.59 / n**4
    )
    return Estimate(float(values.mean()), t * float(values.std(ddof=1)) / math.sqrt(n + 1))


class Claim(NamedTuple):
    statement: str
    value: str
    """What we measured, with its uncertainty over seeds, or marked as exact."""
    held: bool


Claims = Iterator[Claim]


def exceeds(statement: str, more: np.ndarray, less: np.ndarray) -> Claim:
    """As `gain_claim`, but it reports the interval of each side too."""
    gap = estimate(more - less)
    value = f"{estimate(more)} against {estimate(less)}; difference {gap}"
    return Claim(statement, value, gap.low > 0)


def gain_claim(statement: str, more: np.ndarray, less: np.ndarray, places: int) -> Claim:
    """It holds if the interval of `more - less`, over paired seeds, lies above zero."""
    gain = estimate(more - less)
    value = f"{more.mean():.{places}f} against {less.mean():.{places}f}: a gain of {gain}"
    return Claim(statement, value, gain.low > 0)


def write_rows(path: Path, names: Iterable[str], rows: Iterable[Any]) -> None:
    with write_atomically(path) as file:
        file.write(as_csv([list(names), *rows]))


def write_table(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    write_rows(path, columns, zip(*columns.values(), strict=True))


def names() -> list[str]:
    modules = pkgutil.iter_modules(studies.__path__)
    return [one.name.replace("_", "-") for one in modules if one.name not in ("helpers", "study")]


def find(name: str) -> ModuleType:
    if name not in names():
        raise ValueError(f"There is no study called {name!r}. The studies: {', '.join(names())}.")
    return importlib.import_module(f"ecoenvs.studies.{name.replace('-', '_')}")


def check_folder(folder: RunFolder, record: dict[str, Any]) -> None:
    """A study's results may be replaced by those of a run at least as large, and by no others."""
    claims = folder.path / "claims.csv"
    if folder.files(RECORD):
        stored = read_json(folder.path / RECORD)
    elif claims.exists() and claims.read_bytes().startswith(as_csv([Claim._fields])):
        stored = record | {"quick": False, "sizes": {}}  # release 0.1 kept no record
    else:
        return folder.require_unused()
    if stored.keys() != record.keys() or stored["format"] != FORMAT:
        raise ValueError(f"{folder.path / RECORD} is damaged, or is not from this ecoenvs")
    if folder.files(*RESULTS):
        folder.require_same({"study": stored["study"]}, {"study": record["study"]})
        if record["quick"] and not stored["quick"]:
            raise ValueError(
                f"{folder.path} holds the results of a full run, which a quick one would replace: "
                "choose another folder"
            )
        folder.require_no_shorter(stored["sizes"], record["sizes"])


def reproduce(name: str, out: Path, quick: bool = False) -> list[Claim]:
    """Run a study into the folder `out`, where `claims.csv` records what it found."""
    study, folder, sizes = find(name), RunFolder(out, (RECORD, *RESULTS)), {}
    if hasattr(study, "Design") and not quick:
        sizes = study.Design.from_keywords(*folder.files("config.toml")).model_dump()
    record = {"format": FORMAT, "study": name, "quick": quick, "sizes": sizes}
    with folder.claimed(lambda: check_folder(folder, record)):
        folder.write(RECORD, as_json(record))
        claims = list(study.run(out, quick))
        folder.write("claims.csv", as_csv([Claim._fields, *claims]))
    return claims
