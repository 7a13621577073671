"""Train one learner, score it beside the random and scripted policies, and show it."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.table import Table

from ecoenvs import cli
from ecoenvs.api.scores import scripts
from ecoenvs.api.viewing import record
from ecoenvs.core.configs import shipped_configs
from ecoenvs.core.files import as_csv, write_atomically
from ecoenvs.display.charts import BLUE, GREEN, GREY, panels
from ecoenvs.sb3.agent import SB3Agent
from ecoenvs.sb3.algorithms import Recipe, use_one_core
from ecoenvs.sb3.scoring import UNSEEN_SEED, score, score_script
from ecoenvs.sb3.settings import LEARNERS, Plan
from ecoenvs.sb3.training import MODEL, train
from ecoenvs.studies.helpers.estimates import estimate

STANDARD_PLAN = shipped_configs()["baselines"]
GIF_STEPS = 300


def plot(agent: SB3Agent, tables: dict[str, np.ndarray], folder: Path) -> None:
    """The learning curve. A rollout does not say how long each of many agents lived."""
    steps, lived, earned = curve = np.transpose(agent.curve)
    rows = zip(steps, earned / lived, strict=True)
    with write_atomically(folder / "curve.csv") as file:
        file.write(as_csv([("steps", "reward_per_step"), *rows]))
    figure, axes = panels(size=(7, 4))
    axes.plot(steps, earned / lived, color=BLUE, alpha=0.25, linewidth=0.8)
    groups = np.array_split(curve, min(len(steps), 40), axis=1)
    steps, lived, earned = np.transpose([group.mean(axis=1) for group in groups])
    axes.plot(steps, earned / lived, color=BLUE, label=LEARNERS[agent.recipe.learner].title)
    if agent.steps_lived == agent.algorithm.num_timesteps:
        for (name, table), colour in zip(tables.items(), (GREY, GREEN), strict=False):
            level = table["return"].sum() / table["steps"].sum()
            axes.axhline(level, color=colour, linestyle="--", label=name)
    axes.set(xlabel="steps of training", ylabel="reward per step", title=agent.env_id)
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    figure.savefig(folder / "curve.png")


def new_folder(name: str) -> Path:
    return next(path for n in range(1, 10**6) if not (path := Path("runs", f"{name}-{n}")).exists())


def main(
    env_id: cli.EnvId,
    learner: Annotated[str, typer.Option(help=", ".join(LEARNERS))] = "ppo",
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. Give it again to resume.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="The budget, if not the plan's.")] = None,
    seconds: Annotated[float, typer.Option(min=0, help="Pause after so long.")] = math.inf,
    episodes: Annotated[int | None, typer.Option(help="How many to score on.")] = None,
    seed: int = 0,
    plan: Annotated[Path, typer.Option(help="The learners' settings.")] = STANDARD_PLAN,
    config: cli.Config = None,
    settings: cli.Settings = None,
) -> None:
    """Train a learner on an environment, in a new folder under runs/ unless --out names one."""
    given: dict[str, Any] = {"steps": steps, "episodes": episodes}
    changes = {name: value for name, value in given.items() if value is not None}
    chosen, trial = Plan(plan).choose(env_id, learner, changes)
    recipe = Recipe.of(env_id, learner, chosen, seed, **cli.keywords(config, settings))
    folder = out or new_folder(f"{learner}-{recipe.env_id.split('/')[-1]}")
    cli.console.print(f"Training in {folder}. If it stops, run it again with --out {folder}")
    use_one_core()
    agent = train(recipe, folder, seconds)

    tables = {name: score_script(recipe.model, name, trial) for name in scripts(recipe.model)}
    returns = {name: table["return"] for name, table in tables.items()}
    returns[LEARNERS[learner].title] = score(agent, trial)
    heading = f"return on {trial.episodes:,} unseen seeds (95% interval)"
    title = f"{recipe.env_id} after {agent.steps_lived:,} steps"
    table = Table("policy", heading, title=title)
    for policy, values in returns.items():
        table.add_row(policy, str(estimate(values)))
    cli.console.print(table)

    plot(agent, tables, folder)
    record(agent.make_env(), agent.policy(), folder / "agent.gif", GIF_STEPS, seed=UNSEEN_SEED)
    cli.console.print(f"{MODEL}, agent.gif and curve.png are in {folder}")
    if not agent.finished:
        cli.console.print(f"It paused short of its {chosen.steps:,} steps: --out {folder} goes on")


if __name__ == "__main__":
    cli.main(lambda: typer.run(main))
