"""Ackley and Littman (1992): how long do populations last that evolve, learn, or do both?

To change its `Design`, put a config.toml in the study's folder. `cap = 1_000_000` is the original.
"""

import itertools
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from ecoenvs.core.parameters import Parameters, Steps
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.evolution.search.births_run import LastDeath
from ecoenvs.studies.helpers.replicates import evolve_quietly, side_by_side
from ecoenvs.studies.study import Claim, Claims, estimate, exceeds, write_table

BITS, FLIP = 4, 0.002
CENSUS_STEPS, LONG_LIVED = 2000, 5  # genes are compared in populations that see so many censuses
ORIGINAL_CAP, ORIGINAL_SURVIVORS = 1_000_000, 0.07
# The bias cancels from every change in evaluation, so nothing can select it.
GENES = {
    "plant evaluation": "memory.evaluation_weights[:4]",
    "other evaluation": "memory.evaluation_weights[4:27]",
    "neutral": "memory.evaluation_weights[27]",
    "plant action": "memory.action_weights[:, :4]",
    "other action": "memory.action_weights[:, 4:]",
}
SHOWN = {"plant evaluation": ORANGE, "plant action": BLUE, "neutral": GREY}


class Design(Parameters):
    cap: Annotated[Steps, Field(multiple_of=CENSUS_STEPS)] = 100_000
    """The most steps for which a population is followed."""
    seeds: Annotated[int, Field(ge=2, le=100_000)] = 100
    """Populations for each strategy. One seed gives them all the same world and founders."""


class Strategy(NamedTuple):
    meaning: str
    colour: str
    evolves: bool
    learns: bool
    has_instincts: bool = True
    """Without action genes the weights are zeros, and so moves are random."""


STRATEGIES = {
    "ERL": Strategy("evolution and learning", BLUE, evolves=True, learns=True),
    "L": Strategy("learning alone", GREEN, evolves=False, learns=True),
    "E": Strategy("evolution alone", ORANGE, evolves=True, learns=False),
    "F": Strategy("neither", PINK, evolves=False, learns=False),
    "B": Strategy("random moves", GREY, evolves=False, learns=False, has_instincts=False),
}


def follow(strategy: Strategy, seed: int, cap: int, every: int) -> tuple[int, np.ndarray]:
    """The steps that a population lasted, up to the cap, and its censuses."""
    genes = [gene for gene in GENES.values() if strategy.has_instincts or "action" not in gene]
    variation = {"mutation_rate": FLIP, "crossover": "one-point"}
    if not strategy.evolves:
        variation = {"mutation_rate": 0, "crossover": "none"}
    life = {"policy": "erl", "parameters": {"learns": strategy.learns}, "steps": every}
    experiment: dict[str, Any] = {
        "env": "WorldAL-v0",
        "life": life,
        "genes": {gene: {"low": -4, "high": 4} for gene in genes},
        "optimiser": {"kind": "births", "bits": BITS, **variation},
        "generations": cap // every,
        "worlds": 1,
        "final_worlds": 1,
    }
    censuses: list[Any] = []
    try:
        evolve_quietly(experiment, seed=seed, report=lambda row: censuses.append(row.copy()))
    except LastDeath as death:
        return int(death.lasted[0]), np.array(censuses)
    return cap, np.array(censuses)


def rate_of_change(history: np.ndarray, gene: str) -> np.ndarray:
    """In each half of a run: mutations on the lines of descent, as a share of the neutral rate."""
    ends = history[[len(history) // 2 - 1, -1]]
    kept = np.diff(ends[f"mutations in {GENES[gene]}"], prepend=0)
    return kept / (BITS * FLIP * np.diff(ends["depth"], prepend=0))


def draw(lasted: dict[str, np.ndarray], rates: dict[str, np.ndarray], cap: int, path: Path) -> None:
    figure, (survival, change) = panels(1, 2, size=(11, 4))
    steps = np.geomspace(min(100, cap / 10), cap, 400)
    for name, strategy in STRATEGIES.items():
        alive = (lasted[name][:, None] >= steps.round()).mean(axis=0)
        survival.plot(steps, alive, color=strategy.colour, label=f"{name}: {strategy.meaning}")
    survival.set(title="Survival, censored at the cap", xscale="log", xlabel="step", ylim=0)
    survival.set(ylabel="share of populations alive")
    survival.legend(frameon=False, fontsize=9)
    for place, (gene, colour) in enumerate(SHOWN.items()):
        if len(rates[gene]) > 1:
            means, errors = zip(*map(estimate, rates[gene].T), strict=True)
            change.bar(np.arange(2) + (place - 1) / 4, means, 0.23, yerr=errors, color=colour)
            change.containers[-1].set_label(gene)
            change.legend(frameon=False, ncols=3, loc="upper center")
    change.axhline(1, color=GREY, linestyle=":")
    change.margins(y=0.2)
    change.set_xticks([0, 1], ["first half", "second half"])
    title = f"Change in the genes of {len(rates['neutral'])} long-lived ERL populations"
    change.set(title=title, ylabel="share of the neutral rate")
    figure.savefig(path)


def contrast(statement: str, more: np.ndarray, less: np.ndarray) -> Claim:
    """That one exceeds the other, paired by seed."""
    if len(more) < 2:
        return Claim(statement, "too few populations lasted long enough to tell", False)
    return exceeds(statement, more, less)


def run(out: Path, quick: bool) -> Claims:
    config = out / "config.toml"
    design = Design.from_keywords(config if config.exists() else None)
    cap, every, seeds = (500, 100, 3) if quick else (design.cap, CENSUS_STEPS, design.seeds)
    trials = list(itertools.product(STRATEGIES, range(seeds)))
    cases = [(STRATEGIES[name], seed, cap, every) for name, seed in trials]
    steps, histories = zip(*side_by_side(follow, cases, "world-al"), strict=True)
    lasted = dict(zip(STRATEGIES, np.reshape(steps, (-1, seeds)), strict=True))
    strategies, numbers = zip(*trials, strict=True)
    censored = [len(history) == cap // every for history in histories]
    table = {"strategy": strategies, "seed": numbers, "steps": steps, "censored": censored}
    write_table(out / "survival.csv", table)
    survivors = {seed: one for seed, one in enumerate(histories[:seeds]) if len(one) >= LONG_LIVED}
    rates = {
        gene: np.reshape([rate_of_change(one, gene) for one in survivors.values()], (-1, 2))
        for gene in GENES
    }
    when = {"seed": np.repeat(list(survivors), 2), "half": np.tile([1, 2], len(survivors))}
    write_table(out / "conservation.csv", when | {gene: one.ravel() for gene, one in rates.items()})
    draw(lasted, rates, cap, out / "world-al.png")

    goals, acts = rates["plant evaluation"].T, rates["plant action"].T
    reached = estimate(censored[:seeds])
    for one, other in (("ERL", "L"), ("L", "E"), ("ERL", "E"), ("ERL", "F"), ("ERL", "B")):
        statement = f"{one} outlasts {other} (mean steps, to {cap:,})"
        yield contrast(statement, lasted[one], lasted[other])
    yield contrast("Early on, action genes for plants change faster than goals", acts[0], goals[0])
    yield contrast("Later, goals for plants change faster than action genes", goals[1], acts[1])
    if cap == ORIGINAL_CAP:
        held = reached.low <= ORIGINAL_SURVIVORS <= reached.high
        yield Claim("About 7% of ERL populations reach the cap", str(reached), held)
    else:
        yield Claim("Some ERL populations reach the cap", str(reached), reached.low > 0)
