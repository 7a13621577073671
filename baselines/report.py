"""The baselines' results as a CSV file, a table and a picture."""

import io
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ecoenvs.core.files import as_csv, as_json, read_json, write_atomically
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.display.charts import COLOURS, GREY, panels
from ecoenvs.studies.helpers.estimates import Estimate, estimate

START, END = "<!-- a script in baselines/ writes from here -->", "<!-- to here -->"
YARDSTICKS = ("random", "reference", "optimum")


class Result(NamedTuple):
    id: str
    plays: str
    """Whether the policy plays "one" agent of a world or "all"."""
    policy: str
    mean: float
    error: float | None = None
    """Half the 95% interval of the mean, over episodes."""
    episodes: int | None = None
    seed: int | None = None
    steps: int | None = None
    cpu_seconds: float | None = None


class Task(NamedTuple):
    """Policies that can be compared: each one's results, by name."""

    name: str
    yardsticks: dict[str, Result]
    learners: dict[str, list[Result]]

    def span(self) -> float:
        """How much more the reference earns than the random policy."""
        random = self.yardsticks["random"]
        return self.yardsticks.get("reference", random).mean - random.mean


def tasks(results: list[Result]) -> list[Task]:
    found: dict[str, Task] = {}
    for result in results:
        name = result.id.split("/")[-1].removesuffix("-v0") + ", all" * (result.plays == "all")
        task = found.setdefault(name, Task(name, {}, defaultdict(list)))
        if result.policy in YARDSTICKS:
            task.yardsticks[result.policy] = result
        else:
            task.learners[result.policy].append(result)
    return list(found.values())


def shown(mean: float, error: float | None) -> str:
    """What has no uncertainty is a plain number."""
    is_exact = error is None or error <= 1e-9 * abs(mean)
    text = f"{mean:,.5g}" if is_exact else str(Estimate(mean, error or 0))
    return text.replace("-", "\N{MINUS SIGN}")


def markdown(results: list[Result]) -> str:
    lines = [
        "| Id | Episodes | Random | Reference | Optimum | Learner | Return | Steps | CPU s |",
        "|---|--:|--:|--:|--:|---|--:|--:|--:|",
    ]
    for task in tasks(results):
        marks = [task.yardsticks.get(name) for name in YARDSTICKS]
        cells = [task.name, f"{task.yardsticks['random'].episodes:,}"]
        cells += [shown(mark.mean, mark.error) if mark else "" for mark in marks]
        for learner, runs in task.learners.items():
            steps = sum(run.steps or 0 for run in runs) / len(runs)
            seconds = sum(run.cpu_seconds or 0 for run in runs) / len(runs)
            earned = shown(*estimate([run.mean for run in runs]))
            row = [*cells, learner, earned, f"{steps / 1e6:.2f} M", f"{seconds:.0f}"]
            lines.append(f"| {' | '.join(row)} |")
            cells = [""] * len(cells)
    return "\n".join(lines) + "\n"


def picture(results: list[Result]) -> bytes:
    """Every run, on a scale on which the random policy is 0 and the reference is 1."""
    rows = [task for task in tasks(results) if task.span() > 0]
    names = sorted({learner for task in rows for learner in task.learners})
    figure, axes = panels(size=(7.5, 1.4 + 0.3 * len(rows)))
    for name, colour in zip(names, COLOURS, strict=False):
        shares, heights = [], []
        for row, task in enumerate(rows):
            for run in task.learners.get(name, []):
                shares.append((run.mean - task.yardsticks["random"].mean) / task.span())
                place = list(task.learners).index(name) - (len(task.learners) - 1) / 2
                heights.append(row + 0.3 * place)
        axes.scatter(shares, heights, 26, colour, alpha=0.7, linewidths=0, label=name, zorder=3)
    for level in (0, 1):
        axes.axvline(level, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(rows)), [task.name for task in rows])
    axes.set(xlabel="return of each run, from random (0) to the reference (1)")
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.grid(axis="y", alpha=0.25)
    if names:
        figure.legend(frameon=False, loc="outside upper center", ncols=len(names))
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def results_csv(results: list[Result]) -> bytes:
    """Once each, though several learners bring the same yardsticks."""
    rows = [
        result
        for task in tasks(results)
        for group in (task.yardsticks.values(), *task.learners.values())
        for result in group
    ]
    return as_csv([Result._fields, *rows], line_end="\n")


def check_folder(out: Path) -> None:
    """An earlier table can be made again from its runs. Any other file of its names cannot."""
    rows, heading = out / "results.csv", as_csv([Result._fields], line_end="\n")
    if not (rows.exists() and rows.read_bytes().startswith(heading)):
        RunFolder(out, ("results.csv", "table.md", "table.png")).require_unused()


def measured_once(path: Path, measure: Callable[..., Any], *arguments: Any) -> Any:
    """The result that is kept at `path`. If there is none yet, it is measured and kept there."""
    if not path.exists():
        measured = measure(*arguments)
        with write_atomically(path) as file:
            file.write(as_json(measured))
    return read_json(path)


def between_markers(page: Path, table: str, place: int = 0) -> bytes:
    """The page, with the table between one of its pairs of markers."""
    parts = re.split(f"({START}|{END})", page.read_text(encoding="utf-8"))
    parts[4 * place + 2] = f"\n\n{table}\n"
    return "".join(parts).encode()


def publish(results: list[Result], out: Path, project: Path | None) -> list[Path]:
    """Write the results into `out`, and into the docs of the `project` if there is one."""
    rows, table, image = results_csv(results), markdown(results), picture(results)
    files = {out / "results.csv": rows, out / "table.md": table.encode(), out / "table.png": image}
    if project is not None:
        page = project / "docs" / "baselines.md"
        files[page] = between_markers(page, table)
        files[project / "baselines" / "results.csv"] = rows
        files[project / "docs" / "images" / "baselines.png"] = image
    for path, contents in files.items():
        with write_atomically(path) as file:
            file.write(contents)
    return list(files)
