"""The `ecoenvs` command: parse, call, print."""

import contextlib
import functools
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

import ecoenvs
from ecoenvs.api.model_files import id_from, import_models
from ecoenvs.core.configs import shipped_configs
from ecoenvs.core.files import as_json, write_atomically
from ecoenvs.core.registry import ENTRIES, build_model, full_id

app = typer.Typer(
    help="Environments from behavioural ecology.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
console = Console(markup=False, highlight=False, emoji=False)

USES = {  # of the shipped configs, by name or else by folder
    "baselines": "baselines/train.py --plan",
    "benchmark": "the protocol of ecoenvs evaluate",
    "training": "each id's defaults in ecoenvs train",
    "scenarios": "the table behind ecoenvs.scenario",
    "evolution": "ecoenvs evolve NAME",
    "jelly-bean": "ecoenvs watch JellyBean --config NAME",
    "rainfall": "ecoenvs watch Climate --config NAME",
}
GIF_STEPS = 200  # of a trained agent
SECONDS_BETWEEN_LINES = 5.0  # of progress, where there is no terminal to draw a bar in

ID_HELP = "As `ecoenvs list` shows it, or a Python file of your own that holds a model."
EnvId = Annotated[str, typer.Argument(metavar="ID", help=ID_HELP, callback=id_from)]
Config = Annotated[Path | None, typer.Option(help="A TOML file of parameters, or a shipped name.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="One parameter, as in TOML.")
]
Seed = Annotated[int | None, typer.Option(help="Random if not given.")]
FixedSeed = Annotated[int, typer.Option(help="The seed of its random numbers.")]
Threads = Annotated[int | None, typer.Option(help="All cores if not given.")]
Scheduler = Annotated[
    str | None, typer.Option(help="A Dask scheduler's address, or its .json scheduler file.")
]


def keywords(config: Path | None, settings: list[str] | None) -> dict[str, Any]:
    return {"config": config, **assignments("--set", settings)}


def assignments(option: str, settings: list[str] | None) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    for setting in settings or []:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, not {setting!r}")
        try:
            chosen[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:  # a word whose quotes the shell has taken
            chosen[name] = value
    return chosen


def print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"ecoenvs {ecoenvs.__version__}")
        raise typer.Exit


@app.callback()
def before_any_command(
    models: Annotated[
        list[Path] | None,
        typer.Option("--model", help="A Python file to run first, for the ids of its models."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    for path in models or []:
        import_models(path)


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
        configs.add_row(name, USES.get(name) or USES.get(path.parent.name, ""))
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


def is_run_folder(name: str) -> bool:
    """An environment's id wins over a folder of the same name."""
    with contextlib.suppress(ValueError):
        return not full_id(name)
    return Path(name).is_dir()


def watch_population(
    world: Any, colour: str | None, gif: Path | None, steps: int | None, every: int
) -> None:
    from ecoenvs.api import viewing
    from ecoenvs.evolution.watching import frames

    fps = world.model.render_fps
    if gif is None:
        viewing.show(frames(world, colour, steps, every), world.decoder.experiment.env, fps)
    else:
        steps = steps or 300 * every
        viewing.save_gif(frames(world, colour, steps, every), steps // every + 1, gif, fps)
        console.print(f"Wrote {gif}")


@app.command()
def watch(
    env_id: Annotated[
        str, typer.Argument(metavar="ID", help=f"{ID_HELP} Or a run's folder.", callback=id_from)
    ],
    gif: Annotated[Path | None, typer.Option(help="Write a GIF instead of a window.")] = None,
    policy: Annotated[
        str,
        typer.Option(help="A policy's name, 'pretrained', or an agent's or genome's .npz."),
    ] = "reference",
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Steps per frame.")] = 1,
    config: Config = None,
    settings: Settings = None,
    seed: Seed = None,
    world: Annotated[int | None, typer.Option(help="Which world of a run with births.")] = None,
    colour: Annotated[
        str | None, typer.Option(help="Colour its agents by 'lineage', a gene or a deed.")
    ] = None,
) -> None:
    """Watch a policy or an evolved population, in a window or as a GIF."""
    from ecoenvs.api import policies, viewing
    from ecoenvs.api.adapters.single import Env
    from ecoenvs.learners.others import load_player
    from ecoenvs.learners.player import Player

    if is_run_folder(env_id):
        run = ecoenvs.load_run(env_id)
        if policy != "reference" or (run.has_births and (config or settings or seed is not None)):
            raise ValueError("a run has its own policy, and with births its own worlds and seed")
        if run.has_births:
            return watch_population(run.world(world), colour, gif, steps, every)
        env_id, policy = run.best.env_id, str(Path(env_id, "best.npz"))
    if world is not None or colour is not None:
        raise ValueError("--world and --colour are for the folder of a run with births")
    act: viewing.Act
    if policy == "pretrained" or policy.endswith(".npz"):
        stored: Any = ecoenvs.pretrained(env_id) if policy == "pretrained" else load_player(policy)
        if stored.env_id != full_id(env_id):
            homes = f"{stored.env_id}, not on {full_id(env_id)}"
            raise ValueError(f"{policy} trained or evolved on {homes}")
        if isinstance(stored, Player):
            env = viewing.env_of(stored, **keywords(config, settings))
            act = policies.policy(env, stored, seed or 0)
        else:
            env = getattr(stored, "make_world", stored.make_env)(**keywords(config, settings))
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
def solve(
    env_id: EnvId,
    out: Annotated[Path | None, typer.Option(help="An image file for the best policy.")] = None,
    discount: Annotated[float | None, typer.Option(help="For each unit of time.")] = None,
    currency: Annotated[str, typer.Option(help="return, or rate in the long run.")] = "return",
    config: Config = None,
    settings: Settings = None,
) -> None:
    """Find the best policy exactly, for a model that states its outcomes."""
    model = build_model(env_id, **keywords(config, settings))
    best = ecoenvs.solve(model, discount=discount, currency=currency)
    console.print(f"The best {currency} to be expected is {best.start_value:.6g}")
    if out is not None:
        best.plot().savefig(out)
        console.print(f"Wrote {out}")


@app.command()
def check(env_id: EnvId, config: Config = None, settings: Settings = None) -> None:
    """Run the checks that every built-in environment passes."""
    passed = ecoenvs.check(env_id, **keywords(config, settings))
    console.print(f"{full_id(env_id)} passed all {len(passed)} checks")


@app.command()
def preview(
    config: Annotated[Path | None, typer.Argument(help="A TOML file, or a shipped name.")] = None,
    env: Annotated[str | None, typer.Option(metavar="ID", help="Whose defaults to use.")] = None,
    out: Annotated[Path, typer.Option(help="The PNG file to write.")] = Path("preview.png"),
    cells: Annotated[int, typer.Option(help="The side of the square shown.")] = 128,
    centre: Annotated[tuple[int, int], typer.Option(metavar="X Y", help="Its middle.")] = (0, 0),
    step: Annotated[int, typer.Option(help="When to look.")] = 0,
    settings: Settings = None,
    seed: FixedSeed = 0,
) -> None:
    """Draw a world's land, with no agent in it."""
    from ecoenvs.api.preview import preview

    name = preview(out, env, keywords(config, settings), seed, centre, cells, step)
    console.print(f"Wrote {out}: the land of {name}")


@app.command()
def train(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    steps: Annotated[int | None, typer.Option(help="Agent steps, if not the id's own.")] = None,
    seconds: Annotated[float | None, typer.Option(help="Train for so long instead.")] = None,
    seed: FixedSeed = 0,
    threads: Threads = None,
    memory: Annotated[bool | None, typer.Option(help="Add a recurrent layer.")] = None,
    gif: Annotated[bool, typer.Option(help="Write agent.gif too.")] = False,
    config: Config = None,
    settings: Settings = None,
    training: Annotated[
        list[str] | None, typer.Option("--with", metavar="NAME=VALUE", help="A training setting.")
    ] = None,
) -> None:
    """Train an agent by PPO, and score it beside the random and scripted policies."""
    from ecoenvs.api import scores, viewing
    from ecoenvs.core import progress
    from ecoenvs.display.gif import write_gif
    from ecoenvs.training.settings import settings_for

    given: dict[str, Any] = {"steps": steps, "memory": memory}
    chosen = assignments("--with", training)
    chosen |= {name: value for name, value in given.items() if value is not None}
    settings_for(env_id := full_id(env_id), **chosen)  # which refuses the names of other options
    last_line = time.monotonic()

    def report(row: Any) -> None:
        nonlocal last_line
        if time.monotonic() > last_line + SECONDS_BETWEEN_LINES:
            line = f"Step {row['steps']:,}: {row['reward_per_step']:.4g} reward per step"
            last_line = time.monotonic()
            print(line, file=sys.stderr, flush=True)

    chosen |= {"seconds": seconds, "seed": seed, "threads": threads, "out": out}
    chosen |= {} if progress.console.is_terminal else {"report": report}
    agent = ecoenvs.train(env_id, parameters=keywords(config, settings), **chosen)
    console.print(how_it_trained(agent))
    scored = {"id": env_id, **scores.quick_scores(agent, threads), "training": agent.training}
    with write_atomically(out / "scores.json") as file:
        file.write(as_json(scored))
    table = Table("policy", "return ± standard error", box=None, pad_edge=False)
    for name, score in scored["returns"].items():
        table.add_row(name, f"{score['mean']:,.5g} ± {score['standard_error']:,.3g}")
    console.print(f"On {scored['episodes']:,} unseen episodes, with no aids:", table)
    if gif:  # by the code that has just scored it, so that nothing more is compiled
        frames = viewing.frames_of_clones(agent.model, agent, GIF_STEPS, 1, scored["seed"])
        write_gif(out / "agent.gif", frames, agent.model.render_fps)
    console.print(f"agent.npz, {'agent.gif, ' * gif}curve.png and scores.json are in {out}")


def how_it_trained(agent: Any) -> str:
    last, aids = agent.curve[-1], agent.training["aids"]
    parts = {
        "Aids": [f"{k} = {v}" for k, v in aids.items() if k not in agent.model.model_fields_set],
        "Curriculum": [f"{k} from {v}" for k, v in agent.training["curriculum"].items()],
    }
    used = " ".join(f"{name}: {', '.join(part) or 'none'}." for name, part in parts.items())
    return f"Trained for {last['steps']:,} steps in {last['seconds']:.1f} seconds. {used}"


@app.command()
def rain(
    file: Annotated[Path, typer.Argument(help="A table in a text file, or a NetCDF file.")],
    column: Annotated[str | None, typer.Option(help="The rain's column or variable.")] = None,
    age_column: Annotated[str | None, typer.Option(help="Its ages before present.")] = None,
    station: Annotated[str | None, typer.Option(help="The one to keep, of several.")] = None,
    start: Annotated[str | None, typer.Option(help="The first year, date or age.")] = None,
    end: Annotated[str | None, typer.Option(help="The last year, date or age.")] = None,
    out: Annotated[Path, typer.Option(help="The PNG file to write.")] = Path("rain.png"),
    settings: Settings = None,
) -> None:
    """Say what is read from a rainfall record, and plot it with the lakes that it makes."""
    from ecoenvs.api import rainfall

    if out.suffix.lower() != ".png":
        raise ValueError(f"--out takes the name of a .png file, not {out}")
    keys = {"column": column, "age_column": age_column, "station": station}
    keys |= {"start": start, "end": end} | keywords(None, settings)
    given: dict[str, Any] = {name: value for name, value in keys.items() if value is not None}
    table = rainfall.read_rain(file, **given | {"lakes": True})
    for name, value in rainfall.describe(table).items():
        console.print(f"{name:<10}{value}")
    rainfall.plot(table, file.name, out)
    console.print(f"Wrote {out}")


@app.command()
def evolve(
    config: Annotated[Path, typer.Argument(help="The experiment: a TOML file or a shipped name.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    threads: Threads = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
) -> None:
    """Evolve genomes whose lives are spent in an environment."""
    from ecoenvs.evolution import loop

    def report(row: Any) -> None:
        line = f"Generation {row['generation']}: best {row['best']:.6g}, mean {row['mean']:.6g}"
        if row.dtype.names[1] == "step":  # a census, in a run with births
            line = f"Step {row['step']:,}: {row['population']:,.0f} alive, {row['births']:,} born"
            line += f", {row['depth']:.0f} generations deep"
            if row.dtype.names[8:9] == ("refoundings",):
                line += f", founded again {row['refoundings']:,} times"
        print(line, flush=True)

    changes = keywords(config, settings)
    run = loop.evolve(out=out, threads=threads, scheduler=scheduler, report=report, **changes)
    console.print(f"The champion's fitness in fresh worlds is {run.fitness:.6g}. Results: {out}")


@app.command()
def evaluate(
    entry: Annotated[
        str,
        typer.Argument(help="A name such as ppo, an agent's .npz, or FILE.py:METHOD."),
    ],
    out: Annotated[Path, typer.Option(help="The results' folder. Give it again to resume.")],
    task: Annotated[
        list[str] | None, typer.Option(help="A track or a task. All if none is given.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call the entry.")] = None,
    observation: Annotated[str | None, typer.Option(help="The form of the grids' views.")] = None,
    quick: Annotated[bool, typer.Option(help="A small trial, which is not a score.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a policy, a trained agent or a learning method on the benchmark."""
    report = functools.partial(print, file=sys.stderr, flush=True)
    options: dict[str, Any] = {"name": name, "observation": observation, "quick": quick}
    scores = ecoenvs.evaluate(
        entry, out, tasks=task, threads=threads, scheduler=scheduler, report=report, **options
    )
    table = Table("", "score", "95% interval", box=None, pad_edge=False)
    measures = [one for task in scores["tasks"].values() for one in task["measures"].items()]
    tracks = [(f"the {track} track", one) for track, one in scores["tracks"].items()]
    for label, one in [*measures, *tracks, ("in all", scores)]:
        table.add_row(label, f"{one['score']:z.1f}", "{:z.1f} to {:z.1f}".format(*one["interval"]))
    console.print(table)
    for caveat, applies in {
        "This was a quick trial, and is not a score.": quick,
        "It has not entered every task.": not scores["complete"],
        f"It trained past the budget of {', '.join(scores['over_budget'])}.": scores["over_budget"],
    }.items():
        if applies:
            console.print(caveat)
    console.print(f"scores.json, scores.png and curves.csv are in {out}")


@app.command()
def reproduce(
    name: Annotated[str | None, typer.Argument(help="A study. All of them if not given.")] = None,
    out: Annotated[Path, typer.Option(help="Each study gets a folder in here.")] = Path("runs"),
    quick: Annotated[bool, typer.Option(help="A small trial, which gives no verdicts.")] = False,
    settings: Settings = None,
    seed: Annotated[int, typer.Option(help="The default gives the results in the manual.")] = 1,
    threads: Threads = None,
    describe: Annotated[bool, typer.Option(help="Only show the method and parameters.")] = False,
) -> None:
    """Run a study, and say whether each of its claims held, failed or was inconclusive."""
    from ecoenvs.studies import study
    from ecoenvs.studies.helpers import terminal

    if name is None and settings:
        raise ValueError("--set needs the name of a study, since each has its own parameters")
    chosen = assignments("--set", settings)
    for one in study.names() if name is None else [name]:
        if describe:
            module = study.find(one)
            console.print(module.__doc__, terminal.parameter_table(one, study.parameters(module)))
            continue
        claims = study.reproduce(one, out / one, quick, chosen, seed, threads)
        console.print(terminal.claim_table(one, claims, quick))
        console.print(f"Figures and tables are in {out / one}")


def main(command: Callable[[], Any] = app) -> None:
    """Run a command, and report what the user can mend in one message, with no traceback."""
    try:
        command()
    except (ValueError, OSError, MemoryError, ModuleNotFoundError, NotImplementedError) as error:
        sys.exit(f"ecoenvs: {error}")
