"""Finding a study, and running it into a folder.

A study is a module here. Its docstring gives its question and then its method, its subclass of
`StudyDesign` holds its parameters, and `run(design, job)` yields its claims.
"""

import importlib
import inspect
import json
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ecoenvs import studies
from ecoenvs.core.configs import read_config
from ecoenvs.core.files import as_json, read_json
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.run.threads import thread_count
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.studies.helpers.claims import NOT_JUDGED, Claim
from ecoenvs.studies.helpers.job import SEEDS_APART, Job, StudyDesign

RECORD, FORMAT = "study.json", 2  # which run a folder holds
RESULTS = ("*.csv", "*.png", "*.pdf")
RELEASED_HEADER = b"statement,value,held\r\n"  # of claims.csv in release 0.1, which kept no record
DEFAULT_SEED = 1  # the studies were developed on 0


def names() -> list[str]:
    modules = pkgutil.iter_modules(studies.__path__)
    return [one.name.replace("_", "-") for one in modules if one.name not in ("helpers", "study")]


def find(name: str) -> ModuleType:
    if name not in names():
        raise ValueError(f"There is no study called {name!r}. The studies: {', '.join(names())}.")
    return importlib.import_module(f"ecoenvs.studies.{name.replace('-', '_')}")


def design_class(study: ModuleType) -> type[StudyDesign]:
    return inspect.get_annotations(study.run, eval_str=True)["design"]


def parameters(study: ModuleType) -> list[tuple[str, str, str]]:
    """The name of each, its default as `--set` takes it, and its meaning."""
    kind = design_class(study)
    defaults = kind().model_dump(mode="json")
    return [
        (name, json.dumps(defaults[name]), " ".join(str(field.description).split()))
        for name, field in kind.model_fields.items()
    ]


def stored_record(folder: RunFolder, wanted: dict[str, Any]) -> dict[str, Any] | None:
    """What the folder holds. Older releases ran only what `wanted` describes."""
    path, claims = folder.path / RECORD, folder.path / "claims.csv"
    if not path.exists():
        is_released = claims.exists() and claims.read_bytes().startswith(RELEASED_HEADER)
        return wanted | {"quick": False} if is_released else None
    stored = read_json(path)
    if stored.get("format") == 1 and isinstance(sizes := stored.pop("sizes", None), dict):
        stored = wanted | stored | {"format": FORMAT, "parameters": wanted["parameters"] | sizes}
    has_form = all(type(stored.get(key)) is type(value) for key, value in wanted.items())
    if not has_form or stored["format"] != FORMAT:
        raise ValueError(f"{path} is damaged, or is not from this ecoenvs")
    return stored


def check_folder(
    folder: RunFolder, record: dict[str, Any], plain: dict[str, Any], sizes: dict[str, int]
) -> None:
    """A full run's results may be replaced only by those of the same run, or of a larger one."""
    if (stored := stored_record(folder, plain)) is None:
        return folder.require_unused()
    if not folder.files(*RESULTS):
        return None
    folder.require_same({"study": stored["study"]}, {"study": record["study"]})
    if stored["quick"]:
        return None
    if record["quick"]:
        raise ValueError(
            f"{folder.path} holds the results of a full run, which a quick one would replace: "
            "choose another folder"
        )
    before, now = ({"seed": one["seed"], **one["parameters"]} for one in (stored, record))
    done = {name: before[name] for name in sizes if type(before.get(name)) is int}
    folder.require_no_shorter(done, sizes)
    constants = [name for name in now if name in before and name not in done]
    return folder.require_same(*({name: one[name] for name in constants} for one in (before, now)))


def cpu_seconds() -> float:
    """Of this process, and of those that it started and that have ended."""
    return sum(os.times()[:4])


def reproduce(
    name: str,
    out: Path,
    quick: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
) -> list[Claim]:
    """Run a study into the folder `out`, where `claims.csv` and `study.json` record what it found.

    `settings` change its parameters, as a config.toml in the folder does. A quick run is small,
    and gives no verdicts.
    """
    study, folder = find(name), RunFolder(out, (RECORD, *RESULTS))
    seed, kind = whole_number("seed", seed, least=0, most=10**6), design_class(study)
    job = Job(folder, seed * SEEDS_APART, thread_count(threads), quick)
    config = read_config(out / "config.toml") if folder.files("config.toml") else {}
    chosen = {**config, **(kind.QUICK if quick else {}), **(settings or {})}
    design = kind.checked(chosen, f"Bad parameters for {name}: ")
    record = {"format": FORMAT, "study": name, "quick": quick, "seed": seed}
    record["parameters"] = design.model_dump(mode="json")
    plain = record | {"seed": DEFAULT_SEED, "parameters": kind().model_dump(mode="json") | config}
    with folder.claimed(lambda: check_folder(folder, record, plain, design.sizes())):
        folder.write(RECORD, as_json(record))
        started = cpu_seconds()
        claims = [c._replace(verdict=NOT_JUDGED) if quick else c for c in study.run(design, job)]
        job.write_rows("claims", Claim._fields, claims)
        record["cpu_seconds"] = round(cpu_seconds() - started, 1)
        folder.write(RECORD, as_json(record | {"claims": [one._asdict() for one in claims]}))
    return claims
