"""Time ecoenvs beside its peers, in one run, and measure what else it is held to.

Each figure is the median of several rounds, in which the peer is timed just before we are.
Run it with nothing else going on.
"""

import functools
import re
import shlex
import statistics
import subprocess
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import pettingzoo
import typer
from measure import (
    brains,
    climate,
    crowds,
    jelly_bean,
    own_model,
    ppo_share,
    rift_valley,
    threads,
    training,
)
from measure.timing import Row, Timer, agent_rows, lifetimes, parallel, single, vector
from rich.console import Console
from rich.table import Table

from ecoenvs.core.progress import track
from ecoenvs.learners.network.policy import Network

CLIMATE, COMMONS = "ecoenvs/Climate-v0", "ecoenvs/Commons-v0"
SYMBOLS = {"observation": "symbols"}
BAND = {"num_agents": 256, "size": 128}
SMALL_MODELS = (
    "BirdForaging",
    "BirdForagingCues",
    "FixedInterval",
    "Autocatalytic",
    "BroodParasite",
)
CONTINUAL_PEERS = {"ClimateReversal": "foragax-relearning", "ClimateTurnover": "foragax-unending"}
AMONG_SCRIPTS = (("Commons", 48, 0.085), ("BirdForagingWorld", 48, 0.04), ("RiftValley", 12, 0.006))
given = functools.partial

ROWS = [
    Row("Climate, 1,024 worlds, symbols", given(vector, CLIMATE, 1024, **SYMBOLS), "snake-solo", 1),
    Row("Climate, 1,024 worlds, flat", given(vector, CLIMATE, 1024), "snake-solo", 0.5),
    *(
        Row(f"{name}, 1,024 worlds", given(vector, f"ecoenvs/{name}-v0", 1024), "Climate", 0.8)
        for name in ("ClimateReversal", "ClimateTurnover")
    ),
    *(
        Row(f"{name}, beside Foragax", given(vector, f"ecoenvs/{name}-v0", 32), peer, 2)
        for name, peer in CONTINUAL_PEERS.items()
    ),
    Row("Climate, walking straight", climate.straight_walk, "snake-solo", 0.2),
    Row("Climate, gym.make", given(single, CLIMATE, **SYMBOLS), "CartPole", 1),
    Row(
        "Climate, two threads",
        given(vector, CLIMATE, 1024, threads=2, **SYMBOLS),
        "one thread",
        1.8,
    ),
    Row(
        "Commons, 4 x 256, symbols",
        given(agent_rows, COMMONS, 4, **BAND, **SYMBOLS),
        "snake-many",
        3.5,
    ),
    Row("Commons, 4 x 256, flat", given(agent_rows, COMMONS, 4, **BAND), "snake-many", 1.5),
    Row(
        "Commons, PettingZoo",
        lambda: parallel(pettingzoo.make("parallel", COMMONS, **BAND, **SYMBOLS)),
        "magent2",
        2,
    ),
    *(
        Row(f"{name}, make_vec", given(vector, f"ecoenvs/{name}-v0", 4096), "vector CartPole", 2)
        for name in SMALL_MODELS
    ),
    Row(
        "BirdForaging, Q-learning lives",
        given(lifetimes, "BirdForaging", "q-learning"),
        "snake-solo",
        4,
    ),
    Row(
        "Autocatalytic, linear-waiting lives",
        given(lifetimes, "Autocatalytic", "linear-waiting"),
        "snake-solo",
        4,
    ),
    Row(
        "BroodParasite, imprinting lives",
        given(lifetimes, "BroodParasite", "reference"),
        "snake-solo",
        4,
    ),
    Row(
        "Climate, network lives",
        given(lifetimes, "Climate", Network(), stretch=1000),
        "snake-solo",
        0.25,
    ),
    Row("Climate, train", given(training.ours, "Climate"), "SB3's PPO", 45),
    Row(
        "Climate, train with memory", given(training.ours, "Climate", memory=True), "SB3's PPO", 20
    ),
    Row("Climate, train on two threads", given(training.ours, "Climate", 2), "train on one", 1.7),
    Row("RiftValley, everything on", rift_valley.living_rate, "snake-many", 0.25),
    *(
        Row(f"{name}, among scripts", given(vector, f"ecoenvs/{name}-v0", size), "snake-solo", aim)
        for name, size, aim in AMONG_SCRIPTS
    ),
    Row("Evolving brains, as shipped", brains.evolving_rate, "snake-many", 0.33),
    Row("Evolving brains, one world of 10,000", brains.large_world_rate, "snake-many", 0.17),
    Row("JellyBean, random walk", jelly_bean.random_walk, "snake-solo", 0.15),
    Row("JellyBean, first ten seconds", jelly_bean.first_seconds, "snake-solo", 0.25),
    Row(
        "JellyBean, reference lives",
        given(lifetimes, "JellyBean", "reference", 4),
        "snake-solo",
        0.04,
    ),
    Row("JellyBean, straight line", jelly_bean.straight_walk, "snake-solo", 0.0008),
]

OWN_PEERS: dict[str, Callable[[], Timer]] = {
    "CartPole": given(single, "CartPole-v1"),
    "vector CartPole": given(vector, "CartPole-v1", 4096),
    "SB3's PPO": given(training.stable_baselines, "Climate"),
    "train on one": given(training.ours, "Climate"),
    "Climate": given(vector, CLIMATE, 1024),
    "one thread": given(vector, CLIMATE, 1024, **SYMBOLS),
}

MEASUREMENTS: dict[str, Callable[[], str]] = {
    "Import to first step": climate.start_up,
    "Vector instructions in the tick": climate.vector_instructions,
    "Memory on a straight walk": climate.memory_on_a_long_walk,
    "Memory of 1,024 worlds": climate.memory_of_many_worlds,
    "Scripted returns in Climate": climate.scripted_scores,
    "What is wise, wet and dry": climate.what_is_wise,
    "Cost of a Commons agent, ns by band": lambda: rounded(crowds.commons_cost_by_size()),
    "Cost of a RiftValley agent, ns by founders": lambda: rounded(rift_valley.cost_by_size()),
    "Cost of a RiftValley agent, ns by gap": lambda: rounded(rift_valley.cost_by_spread()),
    "Persistence of RiftValley": lambda: rounded(rift_valley.persistence()),
    "Persistence under random moves": lambda: rounded(rift_valley.persistence("random")),
    "World steps a second of WorldAL": crowds.world_al_rate,
    "A user's model against the same built in": own_model.own_model_speed,
    "Scaling with threads": threads.scaling,
    "Share of PPO's time": ppo_share.ppo_shares,
    "Training other ids, beside SB3": training.other_ids,
    "Training time to 93% of the script": training.time_to_score,
    "Reset of JellyBean": jelly_bean.reset_time,
}


def rounded(figures: Mapping[Any, float]) -> str:
    return ", ".join(f"{name}: {figure:,.4g}" for name, figure in figures.items())


def command_timer(command: str) -> Timer:
    return lambda: float(subprocess.check_output(shlex.split(command)).split()[-1])


def compare(row: Row, peer: Timer | None, rounds: int) -> list[str]:
    ours = row.make()
    pairs = [(peer() if peer else float("nan"), ours()) for _ in range(rounds)]
    theirs, rate = (statistics.median(side) for side in zip(*pairs, strict=True))
    cells = [row.work, f"{rate / 1e6:.3g} M"]
    if peer is None:
        return [*cells, f"{row.peer}: not given", "", f"{row.target:g}", ""]
    ratios = sorted(rate / theirs for theirs, rate in pairs)
    ratio = statistics.median(ratios)
    spread = f"{ratio:.3g} ({ratios[0]:.3g} to {ratios[-1]:.3g})"
    return [
        *cells,
        f"{row.peer} {theirs / 1e6:.3g} M",
        spread,
        f"{row.target:g}",
        "yes" if ratio >= row.target else "NO",
    ]


def main(
    peer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=COMMAND", help="Prints the rate of a peer that the table names."
        ),
    ] = None,
    only: Annotated[str, typer.Option(help="A regular expression that picks lines by name.")] = "",
    rounds: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    peers = {
        name: command_timer(command)
        for name, _, command in (one.partition("=") for one in peer or [])
    }
    console = Console(markup=False, highlight=False, width=130)
    table = Table("work", "steps/s", "peer", "ratio (range)", "target", "met", box=None)
    for row in track([row for row in ROWS if re.search(only, row.work)], "Timing"):
        rival = OWN_PEERS[row.peer]() if row.peer in OWN_PEERS else peers.get(row.peer)
        table.add_row(*compare(row, rival, rounds))
    if table.rows:
        console.print(table)
    for name, measure in MEASUREMENTS.items():
        if re.search(only, name):
            console.print(f"{name}: {measure()}")


if __name__ == "__main__":
    typer.run(main)
