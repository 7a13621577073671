"""Write docs/leaderboard.md and its picture from the results in baselines/leaderboard/.

python scripts/leaderboard.py
"""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ecoenvs.benchmark.protocol import ADAPT, SOCIAL, TASKS, TRACKS, VERSION
from ecoenvs.core.files import read_json
from ecoenvs.display.charts import as_text, panels

ROOT = Path(__file__).parents[1]
RESULTS, PAGE = ROOT / "baselines" / "leaderboard", ROOT / "docs" / "leaderboard.md"
PICTURE = ROOT / "docs" / "images" / "leaderboard.png"
START, END = "<!-- scripts/leaderboard.py writes from here -->", "<!-- to here -->"
NOTHING = "\N{EN DASH}"
SMOOTHED = 5  # points of a curve to each that is drawn


def entries(folder: Path = RESULTS) -> list[dict[str, Any]]:
    """The best first, and whole entries before partial ones."""
    found = []
    for path in sorted(folder.glob("*/scores.json")):
        scores = read_json(path)
        problems = {
            f"is not of protocol {VERSION}": scores["protocol"] != VERSION,
            "is a quick trial": scores["quick"],
            "is over budget": scores["over_budget"],
            "has no about.txt beside it": not path.with_name("about.txt").exists(),
        }
        if reasons := [reason for reason, applies in problems.items() if applies]:
            raise SystemExit(f"{path} {', and '.join(reasons)}")
        about = path.with_name("about.txt").read_text(encoding="utf-8-sig")
        found.append(scores | {"about": about, "folder": path.parent})
    return sorted(found, key=lambda scores: (not scores["complete"], -scores["score"]))


def text(words: str) -> str:
    """An entry's own words, as one line that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(words.split()))


def number(value: float) -> str:
    return f"{value:z.0f}".replace("-", "\N{MINUS SIGN}")


def shown(part: dict[str, Any] | None) -> str:
    if part is None or not part["complete"]:
        return NOTHING
    return "{:.1f} ({:.1f} to {:.1f})".format(part["score"], *part["interval"])


def table(heading: list[str], rows: list[list[str]], numbers: int) -> str:
    rule = ["---"] * (len(heading) - numbers) + ["--:"] * numbers
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], f"|{'|'.join(rule)}|", *lines[1:]])


def task_score(entry: dict[str, Any], task: str) -> str:
    scores = [one["score"] for one in entry["tasks"].get(task, {}).get("measures", {}).values()]
    return number(sum(scores) / len(scores)) if scores else NOTHING


def tables(found: list[dict[str, Any]]) -> str:
    ranked = [
        [
            text(entry["name"]),
            shown(entry),
            *(shown(entry["tracks"].get(track)) for track in TRACKS),
            f"{sum(task['cpu_seconds'] for task in entry['tasks'].values()) / 60:.0f}",
        ]
        for entry in found
    ]
    by_task = [
        [name + ", mean" * (task.track == SOCIAL), *(task_score(entry, name) for entry in found)]
        for name, task in TASKS.items()
    ]
    return "\n\n".join(
        [
            table(["Entry", "Score", *map(str.title, TRACKS), "CPU minutes"], ranked, 6),
            table(["Task", *(text(entry["name"]) for entry in found)], by_task, len(found)),
            table(["Entry", "Method"], [[text(e["name"]), text(e["about"])] for e in found], 0),
        ]
    )


def page() -> str:
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(START)
    return f"{before}{START}\n\n{tables(entries())}\n\n{END}{rest.partition(END)[2]}"


def draw() -> None:
    lives = [task for task in TASKS.values() if task.track == ADAPT]
    figure, axes = panels(1, len(lives), size=(11, 4), sharey=True)
    for entry in entries():
        curves = pd.read_csv(entry["folder"] / "curves.csv")
        for panel, task in zip(axes, lives, strict=True):
            rates = curves[curves["task"] == task.name].groupby("steps")["reward_per_step"].mean()
            if len(rates) and entry["name"] != "random":
                steps, means = (
                    one.to_numpy().reshape(-1, SMOOTHED).mean(axis=1)
                    for one in (rates.index, rates)
                )
                label = as_text(entry["name"]) if task is lives[0] else None
                panel.plot(steps / 1e6, task.measures[0].score(means), label=label)
            panel.set(title=task.short_name, xlabel="age, in millions of steps")
    axes[0].set(ylabel="score (mean over lives)")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(PICTURE)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    draw()
