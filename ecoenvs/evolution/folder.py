"""What an evolution run keeps in its folder. A crash loses at most the generation under way."""

import json
import platform
import re
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

import ecoenvs
from ecoenvs.core.files import FilePath, as_csv, as_json, read_json
from ecoenvs.core.storage.archive import DamagedFile, read_archive, write_archive
from ecoenvs.core.storage.run_folder import CHECKPOINTS, RunFolder
from ecoenvs.evolution.experiment import Experiment, read_experiment
from ecoenvs.evolution.genes.genome import FORMAT, KIND

RESULTS = ("history.csv", "history.png", "best.npz", "best.json")
RECORDS, RECORDS_KIND = f"records/{'[0-9]' * 7}.npz", "record of individuals"
LIBRARIES = ("numpy", "numba", "gymnasium", "cma")
UNHASHED_PARTIAL = re.compile(r"<Python: partial [0-9a-f]{12}>")  # format 1 left out its arguments
ANY_PARTIAL = re.compile(r'<Python: partial [^"]*>')


def versions(experiment: Experiment) -> dict[str, str]:
    learners = () if experiment.life.algorithm is None else ("stable-baselines3", "torch")
    found = {name: metadata.version(name) for name in (*LIBRARIES, *learners)}
    ours = {"ecoenvs": ecoenvs.__version__, "python": platform.python_version()}
    return ours | found | {"platform": platform.platform()}


def with_gene_order(experiment: Experiment) -> dict[str, Any]:
    """The order of the genes is that of the genome, so it too must stay the same."""
    order = [list(species.genes) for species in experiment.species]
    return experiment.described() | {"the order of the genes": order}


def records_name(generation: int) -> str:
    return f"records/{generation + 1:07}.npz"


def read_records(folder: Path, generation: int) -> dict[str, np.ndarray]:
    return read_archive(folder / records_name(generation), RECORDS_KIND, FORMAT)[1]


class Folder(RunFolder):
    def __init__(self, path: FilePath, experiment: Experiment) -> None:
        super().__init__(path, ("config.json", "versions.json", *RESULTS, CHECKPOINTS, RECORDS))
        self.experiment, self.described = experiment, experiment.described()

    def check_is_ours(self) -> None:
        """The folder must hold this experiment, or nothing that a run would write over."""
        config = self.path / "config.json"
        if self.versions_used() is None and not self.files(CHECKPOINTS):
            is_as_written = config.is_file() and config.read_bytes() == as_json(self.described)
            self.require_unused(but=[config] * is_as_written)
        elif config.exists():
            self.check_is_same(config)

    def check_is_same(self, config: Path | Mapping[str, Any]) -> None:
        stored = read_experiment(config, {"generations": self.experiment.generations})
        texts = [json.dumps(with_gene_order(one)) for one in (stored, self.experiment)]
        if UNHASHED_PARTIAL.search(texts[0]):
            texts = [ANY_PARTIAL.sub("a partial", text) for text in texts]
        self.require_same(*map(json.loads, texts))

    def versions_used(self) -> list[Any] | None:
        """What versions.json lists, if a run wrote that file."""
        path = self.path / "versions.json"
        stored = read_json(path) if path.exists() else {}
        if not isinstance(stored.get("format"), int):
            return None
        if stored["format"] > FORMAT:
            raise ValueError(f"{self.path} is from a later ecoenvs: upgrade to resume it")
        return stored["used"] if isinstance(stored.get("used"), list) else None

    def resume(self, restore: Callable[[Mapping[str, np.ndarray]], None]) -> bool:
        """Pass the latest checkpoint to `restore`, and say whether there was one."""
        if (latest := self.latest_checkpoint(KIND, FORMAT)) is None:
            if results := ", ".join(path.name for path in self.files(*RESULTS)):
                raise ValueError(
                    f"{self.path} has no checkpoint to go on from, and starting again would "
                    f"replace {results}. Move them, or choose another folder."
                )
            return False
        path, header, arrays = latest
        try:
            self.check_is_same(header["experiment"])
            done = max(len(arrays["history"]), self.generations_recorded())
            wanted = self.experiment.generations
            self.require_no_shorter({"generations": done}, {"generations": wanted})
            restore(arrays)
        except KeyError as error:
            raise DamagedFile(f"{path} is damaged: it lacks {error}") from None
        return True

    def generations_recorded(self) -> int:
        """By history.csv, which outlasts the checkpoints."""
        path = self.path / "history.csv"
        return path.read_bytes().count(b"\r\n") - 1 if path.exists() else 0

    def note_settings(self) -> None:
        """versions.json comes first, since it marks the folder as a run's."""
        used, now = self.versions_used() or [], versions(self.experiment)
        used += [now] * (now not in used)
        self.write("versions.json", as_json({"format": FORMAT, "used": used}))
        self.write("config.json", as_json(self.described))

    def write_history(self, history: np.ndarray) -> None:
        self.write("history.csv", as_csv([history.dtype.names, *history.tolist()]))

    def save(
        self, arrays: Mapping[str, np.ndarray], records: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """Add the generation that has just ended. Its checkpoint comes after what it relies on."""
        history = arrays["history"]
        if len(history) == 1:  # not before, so that a config which cannot run claims nothing
            self.note_settings()
        if records is not None:
            with self.writing(records_name(len(history) - 1)) as path:
                write_archive(path, RECORDS_KIND, FORMAT, {}, records, compress=False)
        self.write_checkpoint(len(history), KIND, FORMAT, {"experiment": self.described}, arrays)
        if len(history) == 1:
            self.write_history(history)
        else:
            with self.writing("history.csv") as path, path.open("ab") as file:
                file.write(as_csv([history[-1].tolist()]))

    def write_champion(self, numbers: np.ndarray) -> None:
        with self.writing("best.npz") as path:
            header, arrays = {"experiment": self.described}, {"genome": numbers}
            write_archive(path, KIND, FORMAT, header, arrays, compress=False)
