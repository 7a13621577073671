"""The `ecoenvs` command: parse, call, print."""

import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

import ecoenvs
from ecoenvs.core.configs import shipped_configs
from ecoenvs.core.registry import ENTRIES, full_id

app = typer.Typer(
    help="Environments from behavioural ecology.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
console = Console(markup=False, highlight=False, emoji=False)

USES = {  # of the shipped configs, by folder
    "evolution": "ecoenvs evolve NAME",
    "jelly-bean": "ecoenvs watch JellyBean --config NAME",
    "rainfall": "ecoenvs watch Climate --config NAME",
}

EnvId = Annotated[str, typer.Argument(metavar="ID", help="As `ecoenvs list` shows it.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of parameters, or a shipped name.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="One parameter, as in TOML.")
]
Seed = Annotated[int | None, typer.Option(help="Random if not given.")]


def keywords(config: Path | None, settings: list[str] | None) -> dict[str, Any]:
    chosen: dict[str, Any] = {"config": config}
    for setting in settings or []:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
        try:
            chosen[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:  # a word whose quotes the shell has taken
            chosen[name] = value
    return chosen


@app.command("list")
def list_environments() -> None:
    """List the environments, and the configs that come with them."""
    table = Table("id", "what it asks", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for env_id, entry in ENTRIES.items():
        table.add_row(env_id, entry.summary)
    console.print(table)
    configs = Table("config", "for", box=None, pad_edge=False)
    for name, path in shipped_configs().items():
        configs.add_row(name, USES.get(path.parent.name, "baselines/train.py --plan"))
    console.print("", configs)


@app.command()
def play(
    env_id: EnvId, config: Config = None, settings: Settings = None, seed: Seed = None
) -> None:
    """Play an environment with the keyboard. Escape quits."""
    from ecoenvs.api import viewing
    from ecoenvs.api.adapters.single import Env

    env = Env(full_id(env_id), **keywords(config, settings))
    console.print(viewing.controls(env.model))
    for score in viewing.play(env, seed):
        console.print(f"Score: {score:g}")


def load_policy(path: str) -> Any:
    """An evolved genome or a trained agent, whichever the file holds. A genome needs no torch."""
    from ecoenvs.core.storage.archive import kind_of

    is_agent = kind_of(path) == "trained agent"
    return ecoenvs.sb3.load_agent(path) if is_agent else ecoenvs.load_genome(path)


@app.command()
def watch(
    env_id: EnvId,
    gif: Annotated[Path | None, typer.Option(help="Write a GIF instead of a window.")] = None,
    policy: Annotated[
        str, typer.Option(help="A policy's name, or a run's best.npz or model.npz.")
    ] = "reference",
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Steps per frame.")] = 1,
    config: Config = None,
    settings: Settings = None,
    seed: Seed = None,
) -> None:
    """Watch a policy, in a window or as a GIF."""
    from ecoenvs.api import policies, viewing
    from ecoenvs.api.adapters.single import Env

    act: viewing.Act
    if policy.endswith(".npz"):
        stored = load_policy(policy)
        if stored.env_id != full_id(env_id):
            homes = f"{stored.env_id}, not on {full_id(env_id)}"
            raise ValueError(f"{policy} trained or evolved on {homes}")
        make = getattr(stored, "make_world", stored.make_env)
        env = make(**keywords(config, settings))
        act = stored.policy(env, seed or 0)
    else:
        env = Env(full_id(env_id), **keywords(config, settings))
        act = policies.policy(env, policy, seed or 0)
    if gif is None:
        viewing.watch(env, act, steps, every, seed)
    else:
        viewing.record(env, act, gif, steps or 300 * every, every, seed)
        console.print(f"Wrote {gif}")


@app.command()
def preview(
    config: Annotated[Path | None, typer.Argument(help="A TOML file, or a shipped name.")] = None,
    env: Annotated[str | None, typer.Option(metavar="ID", help="Whose defaults to use.")] = None,
    out: Annotated[Path, typer.Option(help="The PNG file to write.")] = Path("preview.png"),
    cells: Annotated[int, typer.Option(help="The side of the square shown.")] = 128,
    centre: Annotated[tuple[int, int], typer.Option(metavar="X Y", help="Its middle.")] = (0, 0),
    step: Annotated[int, typer.Option(help="When to look.")] = 0,
    settings: Settings = None,
    seed: int = 0,
) -> None:
    """Draw a world's land, with no agent in it."""
    from ecoenvs.api.preview import preview

    name = preview(out, env, keywords(config, settings), seed, centre, cells, step)
    console.print(f"Wrote {out}: the land of {name}")


@app.command()
def evolve(
    config: Annotated[Path, typer.Argument(help="The experiment: a TOML file or a shipped name.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    threads: Annotated[int | None, typer.Option(help="All cores if not given.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask scheduler's address, or its .json scheduler file.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Evolve genomes whose lives are spent in an environment."""
    from ecoenvs.evolution import loop

    def report(row: Any) -> None:
        line = f"Generation {row['generation']}: best {row['best']:.6g}, mean {row['mean']:.6g}"
        if row.dtype.names[1] == "step":  # a census, in a run with births
            line = f"Step {row['step']:,}: {row['population']:,.0f} alive, {row['births']:,} born"
        print(line, flush=True)

    changes = keywords(config, settings)
    run = loop.evolve(out=out, threads=threads, scheduler=scheduler, report=report, **changes)
    console.print(f"The champion's fitness in fresh worlds is {run.fitness:.6g}. Results: {out}")


@app.command()
def reproduce(
    name: Annotated[str | None, typer.Argument(help="A study. All of them if not given.")] = None,
    out: Annotated[Path, typer.Option(help="Each study gets a folder in here.")] = Path("runs"),
    quick: Annotated[bool, typer.Option(help="A small trial, too noisy to judge by.")] = False,
) -> None:
    """Regenerate a published result, and say whether each of its claims held."""
    from ecoenvs.studies import study

    for one in study.names() if name is None else [name]:
        try:
            study.find(one)
        except ModuleNotFoundError as error:
            if name is not None:
                raise
            console.print(f"Skipped {one}: {error}")
            continue
        table = Table("claim", "we measured (95% interval)", "held", title=one, show_lines=True)
        for claim in study.reproduce(one, out / one, quick):
            verdict = Text("yes", "green") if claim.held else Text("NO", "bold red")
            table.add_row(claim.statement, claim.value, verdict)
        console.print(table)
        console.print(f"Figures and tables are in {out / one}")


def main(command: Callable[[], Any] = app) -> None:
    """Run a command, and report what the user can mend in one message, with no traceback."""
    try:
        command()
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        sys.exit(f"ecoenvs: {error}")
