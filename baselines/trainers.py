"""Train with `ecoenvs.train` and, on the sparse worlds, with SB3 and shaping, and tabulate both.

Stop it at any time, and run it again to go on.
"""

import io
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from report import Result, between_markers, measured_once, shown

import ecoenvs
from ecoenvs import cli
from ecoenvs.api.scores import UNSEEN_SEED
from ecoenvs.core.files import as_csv, write_atomically
from ecoenvs.core.registry import build_model, full_id
from ecoenvs.display.charts import BLUE, ORANGE, panels
from ecoenvs.sb3.algorithms import Recipe, use_one_core
from ecoenvs.sb3.scoring import on_trial, score
from ecoenvs.sb3.settings import Plan
from ecoenvs.sb3.training import train
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.training.agent import PRETRAINED

ROOT = Path(__file__).parents[1]
SPARSE = ("BirdForagingWorld", "BroodParasiteWorld", "FeederWorld", "RiftValley", "Megapode")
OTHER_WORLDS = ("Climate", "JellyBean", "Commons", "WorldAL")
OURS, THEIRS, SCRIPTS = "train", "SB3", ("random", "reference")
SEEDS = dict.fromkeys((*SPARSE, "Climate"), 5) | {"RiftValley": 7}  # 0 and 1 were its pilots
POINTS = 25  # of each curve that is kept


def runs_of(name: str) -> Iterator[tuple[str, str, int]]:
    """The baseline whose task it is, the policy and the seed. Ours trains every agent at once."""
    seeds = range(SEEDS.get(name, 1))
    usual = "shared-ppo" if build_model(name).players() > 1 else "ppo"
    listed = [learner for env_id, learner in Plan("baselines").entries() if env_id == full_id(name)]
    for learner in sorted(listed if name in SPARSE else [usual], key=lambda one: one != usual):
        if learner != "recurrent-ppo":
            yield from ((learner, script, 0) for script in SCRIPTS)
        if learner == usual:
            yield from ((learner, OURS, seed) for seed in seeds)
        if name in SPARSE:
            policy = f"{THEIRS} with memory" if learner == "recurrent-ppo" else THEIRS
            yield from ((learner, policy, seed) for seed in seeds[:5])


def measure(name: str, learner: str, policy: str, seed: int, folder: Path) -> dict[str, Any]:
    """One run's result, on the default env and the baselines' episodes, and its curve."""
    settings, trial = Plan("baselines").choose(name, learner)
    model = Recipe.of(name, learner, settings).model
    curve, seconds = np.zeros((0, 2)), None
    if policy.startswith(THEIRS):
        theirs = train(Recipe.of(name, learner, settings, seed, shaping=True), folder)
        _, lived, earned = np.transpose(theirs.curve)
        curve, seconds = np.column_stack([lived.cumsum(), earned.cumsum()]), theirs.seconds
        returns = score(theirs, trial)
    else:
        player: Any = policy
        if policy == OURS:
            ecoenvs.train(name, steps=1, threads=1)  # so that compiling is not timed
            began = time.process_time()
            player = ecoenvs.train(name, seed=seed, threads=1)
            seconds, steps = time.process_time() - began, player.curve["steps"]
            earned = np.diff(steps, prepend=0) * player.curve["reward_per_step"]
            curve = np.column_stack([steps, earned.cumsum()])
            player.save(folder / "agent.npz")
        table = ecoenvs.rollout(on_trial(model, trial), player, trial.episodes, UNSEEN_SEED, 1)
        returns = table["return"]
    kept = curve[np.unique(np.linspace(0, len(curve), POINTS + 1).astype(int))[1:] - 1]
    rates = np.diff(kept[:, 1], prepend=0) / np.diff(kept[:, 0], prepend=0)
    run = (seed, int(curve[-1, 0]), round(seconds, 1)) if seconds else ()
    plays = "all" if learner == "shared-ppo" else "one"
    result = Result(full_id(name), plays, policy, *estimate(returns), trial.episodes, *run)
    return {"result": result, "curve": np.column_stack([kept[:, 0], rates]).tolist()}


def markdown(results: list[Result]) -> str:
    lines = [
        "| Id | Random | Reference | Trainer | Return | Share, by seed | Steps | CPU s |",
        "|---|--:|--:|---|--:|---|--:|--:|",
    ]
    for (env_id, plays), group in itertools.groupby(results, lambda result: result[:2]):
        random, reference, *runs = group
        cells = [env_id.removeprefix("ecoenvs/").removesuffix("-v0") + ", all" * (plays == "all")]
        cells += [shown(one.mean, one.error) for one in (random, reference)]
        for policy, same in itertools.groupby(runs, lambda result: result.policy):
            means, steps, seconds = np.transpose([(r.mean, r.steps, r.cpu_seconds) for r in same])
            shares = (means - random.mean) / (reference.mean - random.mean)
            earned = shown(*estimate(means)) if len(means) > 1 else f"{means[0]:,.0f}"
            by_seed = ", ".join(f"{share:.2f}".replace("-", "\N{MINUS SIGN}") for share in shares)
            row = [*cells, policy, earned, by_seed, f"{steps.mean() / 1e6:.3g} M"]
            lines.append(f"| {' | '.join(row)} | {seconds.mean():.0f} |")
            cells = [""] * len(cells)
    return "\n".join(lines) + "\n"


def picture(curves: dict[tuple[str, str, str, int], Any]) -> bytes:
    figure, axes = panels(2, 3, size=(11, 6))
    for one, name in zip(axes.flat, (*SPARSE, "Climate"), strict=True):
        usual = next(runs_of(name))[0]
        for (env, learner, policy, seed), curve in curves.items():
            if (env, learner) == (name, usual) and curve:
                colour, label = BLUE if policy == OURS else ORANGE, None if seed else policy
                one.semilogx(*np.transpose(curve), color=colour, linewidth=1, label=label)
        one.set(title=name, xlabel="agent steps", ylabel="true reward per step")
    axes.flat[0].legend(frameon=False)
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def main(
    ids: Annotated[list[str] | None, typer.Argument(help="All, if none is given.")] = None,
    out: Annotated[Path, typer.Option(help="Where the runs are kept.")] = Path("runs/trainers"),
    only: Annotated[str | None, typer.Option(help=f"{OURS} or {THEIRS}.")] = None,
) -> None:
    """Only the whole table is written into the docs, and its first seeds as pretrained agents."""
    use_one_core()
    done, first_agents = {}, {}
    for name in ids or (*SPARSE, *OTHER_WORLDS):
        for learner, policy, seed in runs_of(name):
            if only and policy not in SCRIPTS and not policy.startswith(only):
                continue
            path = out / f"{name}-{learner}-{policy.split()[0]}-{seed}" / "score.json"
            stored = measured_once(path, measure, name, learner, policy, seed, path.parent)
            if (policy, seed) == (OURS, 0):
                first_agents[name] = path.with_name("agent.npz")
            done[name, learner, policy, seed] = stored
            print(path.parent.name, f"{stored['result'][3]:.5g}", flush=True)
    if ids or only:
        return
    results = [Result(*one["result"]) for one in done.values()]
    curves = {run: one["curve"] for run, one in done.items()}
    points = [
        (run[0], result.plays, *run[2:], int(steps), f"{rate:.5g}")
        for run, result in zip(curves, results, strict=True)
        for steps, rate in curves[run]
    ]
    page = ROOT / "docs" / "training.md"
    columns = "id", "plays", "trainer", "seed", "steps", "reward_per_step"
    files = {
        page: between_markers(page, markdown(results)),
        ROOT / "baselines" / "trainers.csv": as_csv([Result._fields, *results], "\n"),
        ROOT / "baselines" / "curves.csv": as_csv([columns, *points], "\n"),
        ROOT / "docs" / "images" / "training.png": picture(curves),
    }
    files |= {PRETRAINED / f"{name}-v0.npz": at.read_bytes() for name, at in first_agents.items()}
    for path, contents in files.items():
        with write_atomically(path) as file:
            file.write(contents)


if __name__ == "__main__":
    cli.main(lambda: typer.run(main))
