"""Evolved rewards (Singh, Lewis and Barto), and what the geometric mean makes of them.

In the second part food and water lie in other corners in each generation, the experiment that
Frankenhuis, Panchanathan and Barto (2019) propose.
"""

import itertools
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.core.resources import all_cores
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.envs.hungry_thirsty import HUNGRY, THIRSTY, Corner, HungryThirsty
from ecoenvs.evolution.loop import evolve
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.learners.rewards import InbornReward, InbornRewardLearner
from ecoenvs.studies.study import Claim, Claims, estimate, write_rows

LEARNER = QLearning(step_size=0.1, epsilon=0.1, discount=0.99)
FEELINGS = InbornReward(cues=(HUNGRY, THIRSTY), payoff=0)
STATES = ("neither", "thirsty", "hungry", "both")
CONTROLS = {
    "fitness itself": (1, 1, 0, 0),
    "optimism control": (1, 1, -0.05, -0.05),
    "published": (0.5, 1, -0.01, -0.05),
}
PLACEMENTS = [
    {"food": food, "water": water} for food, water in itertools.permutations(get_args(Corner), 2)
]
# Swapping food and water leaves the journey the same, so rewards evolve in half of the placements.
ANCESTRAL = [one for one in PLACEMENTS if one["food"] < one["water"]]
LIVES = 3  # of a genotype in one placement, which are averaged before any mean over placements
MEANS = {"arithmetic": ORANGE, "geometric": BLUE}
BASELINE = 1  # so that one hungry generation does not end a lineage


def evolve_reward(mean: str, seed: int, steps: int, generations: int) -> tuple[float, ...]:
    run = evolve(
        env="HungryThirsty-v0",
        life={"policy": LEARNER, "reward": FEELINGS, "steps": steps},
        genes={"reward.table": {"low": -1, "high": 1}},
        conditions=[{"parameters": placement} for placement in ANCESTRAL],
        fitness={"mean": mean, "baseline": BASELINE},
        optimiser="cma-es",
        population=16,
        generations=generations,
        worlds=LIVES,
        final_worlds=1,
        seed=seed,
        progress=False,
    )
    return tuple(run.best.genes["reward.table"])


def meals(table: tuple[float, ...], count: int, steps: int) -> np.ndarray:
    """By placement and seed, in worlds that all rewards share and that none evolved in."""
    learner, eaten = InbornRewardLearner(learner=LEARNER, reward=FEELINGS.replace(table=table)), []
    for number, placement in enumerate(PLACEMENTS):
        world = HungryThirsty.from_keywords(**placement)
        runner = CompiledRunner(world, learner, count, 2**63 + number * count, all_cores())
        runner.run(steps=steps)
        eaten.append(runner.total_reward[:, 0])
    return np.array(eaten)


def run(out: Path, quick: bool) -> Claims:
    seeds, generations, steps, count = (2, 2, 2000, 2) if quick else (5, 20, 80_000, 20)
    tables: dict[str, list[Any]] = {name: [table] for name, table in CONTROLS.items()}
    for mean in MEANS:
        runs = track(range(seeds), f"Evolving under the {mean} mean")
        tables[mean] = [evolve_reward(mean, seed, steps, generations) for seed in runs]
    eaten = {  # by reward, placement and seed
        name: np.array(
            [meals(table, count * (1 + 2 * (name in CONTROLS)), steps) for table in some]
        )
        for name, some in track(list(tables.items()), "Scoring")
    }
    by_placement = {name: one.mean(axis=2) for name, one in eaten.items()}
    arithmetic = {name: one.mean(axis=1) for name, one in by_placement.items()}
    geometric = {
        name: np.exp(np.log(one + BASELINE).mean(axis=1)) for name, one in by_placement.items()
    }
    score = {name: estimate(eaten[name][0].mean(axis=0)) for name in CONTROLS}
    score |= {mean: estimate(arithmetic[mean]) for mean in MEANS}

    rows = [
        (name, *table, arithmetic[name][place], geometric[name][place])
        for name, some in tables.items()
        for place, table in enumerate(some)
    ]
    write_rows(out / "rewards.csv", ("reward", *STATES, "arithmetic_mean", "geometric_mean"), rows)
    draw(score, tables, by_placement).savefig(out / "optimal-reward.png")

    plain, optimism, published = (score[name] for name in CONTROLS)
    share = (optimism.mean - plain.mean) / (published.mean - plain.mean)
    lineages = estimate(geometric["geometric"] - geometric["arithmetic"])
    individuals = estimate(arithmetic["arithmetic"] - arithmetic["geometric"])
    evolved = score["arithmetic"]
    yield Claim(
        "The published reward brings more meals than rewarding meals does",
        f"{published} against {plain}",
        published.low > plain.high,
    )
    yield Claim(
        "Most of that gain comes from optimism alone: a small price on each hungry step",
        f"{optimism}, which is {share:.0%} of the gain",
        share > 0.5,
    )
    yield Claim("An evolved reward beats rewarding meals", str(evolved), evolved.low > plain.high)
    yield Claim(
        "An evolved reward beats the optimism control",
        f"{evolved} against {optimism}",
        evolved.low > optimism.high,
    )
    yield Claim(
        "Rewards evolved under the geometric mean have the higher geometric mean",
        f"{estimate(geometric['geometric'])}, a lead of {lineages}",
        lineages.low > 0,
    )
    yield Claim(
        "They pay for it with a lower arithmetic mean",
        f"{score['geometric']}, a loss of {individuals}",
        individuals.low > 0,
    )


def draw(score: dict[str, Any], tables: dict[str, Any], by_placement: dict[str, Any]) -> Any:
    figure, (bars, rewards, places) = panels(1, 3)
    labels = [f"evolved\n({name})" if name in MEANS else name.replace(" ", "\n") for name in score]
    means, errors = zip(*score.values(), strict=True)
    bars.bar(labels, means, yerr=errors, color=[MEANS.get(name, GREY) for name in score])
    bars.tick_params(axis="x", labelsize=8)
    bars.set(title="What each reward is worth", ylabel="meals in a life")
    order = np.argsort(by_placement["published"][0])
    for name, colour in {**MEANS, "published": GREY}.items():
        rewards.plot(STATES, np.transpose(tables[name]), "o-", color=colour, alpha=0.5)
        places.plot(by_placement[name].mean(axis=0)[order], "o-", color=colour, label=name)
    rewards.set(title="The rewards", ylabel="reward")
    places.set(title="Good and bad generations", xlabel="placements, hardest first", xticks=[])
    places.set(ylabel="meals in a life", yscale="symlog")
    places.legend(frameon=False)
    return figure
