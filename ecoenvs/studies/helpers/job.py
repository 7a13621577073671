"""What a study is given: its parameters, and a job with its seeds, threads and folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.core.files import as_csv, write_atomically
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.progress import track
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.display import charts

Result = TypeVar("Result")

SEEDS_APART = 10**9  # so that runs with different seeds share no random numbers
QUICK_RUN = "Quick run: too small to judge by"

Count = Annotated[int, Field(ge=1, le=10**12)]
Replicates = Annotated[int, Field(ge=2, le=10**7)]  # an interval needs two


class StudyDesign(Parameters):
    """A study's constants and sizes. The defaults are those of its full run."""

    QUICK: ClassVar[Mapping[str, Any]] = {}
    """What a quick run changes. The whole numbers among these are the study's sizes."""

    def sizes(self) -> dict[str, int]:
        return {name: value for name, value in self if name in self.QUICK and type(value) is int}


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    seed: int
    """The first of `SEEDS_APART` seeds that are this run's own."""
    threads: int
    is_quick: bool

    def seeds(self, count: int, start: int = 0) -> range:
        """Samples that must be independent of each other take different values of `start`."""
        return range(self.seed + start, self.seed + start + count)

    def map(
        self, work: Callable[..., Result], cases: Sequence[tuple[Any, ...]], description: str
    ) -> list[Result]:
        """`work(*case)` for each case, side by side but in order. Each should use one thread."""
        pool = ThreadPoolExecutor(self.threads)
        try:
            futures = [pool.submit(work, *case) for case in cases]
            return [future.result() for future in track(futures, description)]
        finally:
            pool.shutdown(cancel_futures=True)

    def write_rows(self, name: str, columns: Iterable[str], rows: Iterable[Any]) -> None:
        """Write `name`.csv."""
        heading, note = (["note"], [QUICK_RUN]) if self.is_quick else ([], [])
        table = [[*columns, *heading], *([*row, *note] for row in rows)]
        self.folder.write(f"{name}.csv", as_csv(table))

    def write_table(self, name: str, columns: Mapping[str, Iterable[Any]]) -> None:
        self.write_rows(name, columns, zip(*columns.values(), strict=True))

    def write_figure(self, name: str, figure: Figure) -> None:
        """Write `name`.png and `name`.pdf."""
        if self.is_quick:
            charts.watermark(figure, QUICK_RUN)
        for kind in ("png", "pdf"):
            with self.folder.writing(f"{name}.{kind}") as path, write_atomically(path) as file:
                charts.save(figure, file, kind)
