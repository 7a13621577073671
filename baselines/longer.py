"""Train for longer than the defaults do, and see whether the agents beat the reference script.

Stop it at any time, and run it again to go on.
"""

import time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from report import between_markers, measured_once, shown

import ecoenvs
from ecoenvs import cli
from ecoenvs.api.scores import UNSEEN_SEED
from ecoenvs.core.files import write_atomically
from ecoenvs.studies.helpers.estimates import estimate

PAGE = Path(__file__).parents[1] / "docs" / "training.md"
SEEDS = (0, 1, 2)  # settings were chosen on seeds from 100 up


class LongRun(NamedTuple):
    settings: dict[str, Any]
    episodes: int


RUNS = {
    "Climate": LongRun(
        {"steps": 80_000_000, "hidden": 64, "rows": 128, "n_steps": 64, "learning_rate": 0.003},
        1000,
    ),
    "BroodParasiteWorld": LongRun({"steps": 150_000_000, "gamma": 0.995}, 200),
    "Megapode": LongRun({"steps": 90_000_000}, 4000),
}


def measure(name: str, seed: int) -> dict[str, Any]:
    settings, episodes = RUNS[name]
    began = time.process_time()
    agent = ecoenvs.train(name, seed=seed, threads=1, **settings)
    seconds = time.process_time() - began
    ours, theirs = (
        ecoenvs.rollout(name, policy, episodes, UNSEEN_SEED, threads=1)["return"]
        for policy in (agent, "reference")
    )
    return {"reference": estimate(theirs), "gain": estimate(ours - theirs), "seconds": seconds}


def main(
    out: Annotated[Path, typer.Option(help="Where the results are kept.")] = Path("runs/longer"),
) -> None:
    lines = [
        "| Id | Settings | Episodes | Reference | Gain over it, by seed | CPU s |",
        "|---|---|--:|--:|---|--:|",
    ]
    for name, (settings, episodes) in RUNS.items():
        results = [measured_once(out / f"{name}-{n}.json", measure, name, n) for n in SEEDS]
        cells = [
            name,
            ", ".join(f"`{key}={value:_}`" for key, value in settings.items()),
            f"{episodes:,}",
            shown(*results[0]["reference"]),
            "; ".join(shown(*result["gain"]) for result in results),
            f"{max(result['seconds'] for result in results):.0f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    page = between_markers(PAGE, "\n".join(lines) + "\n", place=1)
    with write_atomically(PAGE) as file:
        file.write(page)


if __name__ == "__main__":
    cli.main(lambda: typer.run(main))
