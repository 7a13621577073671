"""Which rewards evolve (Singh, Lewis and Barto), and does the geometric mean favour others?

A Q-learner in Hungry-Thirsty has a reward for each of four states: neither hungry nor thirsty, one,
the other, or both. Only meals count. Frankenhuis, Panchanathan and Barto (2019) propose evolving
such rewards under the geometric mean across generations. Here food and water lie in other corners
in each generation, and a generation is worth 1 plus its mean meals.

Each run has two searches by CMA-ES. The first starts from nothing, under the arithmetic mean. The
second goes on from its result with more lives, once under each mean, so that the two differ only in
what they select for. A search's result is the mean of its last generation. Rewards are searched on
a signed logarithmic scale, and evolve in six of the twelve placements, since swapping food and
water leaves the journey the same. They are scored in fresh worlds: in all twelve against the
controls, and in those six against each other.

A search that loses on its own objective is no evidence about that objective. So that is checked,
and the claims about the two means are judged only if both checks hold. The scale and the two stages
were chosen in pilot runs on other seeds, after a plainer search had failed that check.
"""

import itertools
from typing import Annotated, Any, ClassVar, get_args

import numpy as np
from pydantic import Field

from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.envs.hungry_thirsty import HUNGRY, THIRSTY, Corner, HungryThirsty
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.learners.rewards import InbornReward, InbornRewardLearner
from ecoenvs.studies.helpers.claims import (
    HELD,
    Claims,
    above,
    check,
    difference,
    prediction,
    undecided,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly

DISCUSSION = """
Evolution finds the published reward's pattern from nothing: a gain for eating, and a small price on
hunger that is higher with thirst. The question of the two means stays open. The geometric search
does not clearly lose on its own objective, but neither is it shown to match the arithmetic one, so
these runs are no evidence for or against the proposal. The geometric mean is hard to estimate: it
turns on one placement in which a life has only a few meals. In the figure, a line joins the two
results of a run, and the grey points are one reward scored ten times, which shows that noise.
"""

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
ANCESTRAL = [number for number, one in enumerate(PLACEMENTS) if one["food"] < one["water"]]
MEANS = {"arithmetic": ORANGE, "geometric": BLUE}
BASELINE = 1  # so that one hungry generation does not end a lineage
SCALE = (-1, -0.1, -0.01, 0, 0.01, 0.1, 1)  # the rewards at even steps of a gene
SLACK, MATTERS = 5, 10  # per cent
MENDED = "The search was redesigned in pilot runs."


class OptimalRewardDesign(StudyDesign):
    runs: Replicates = 10
    """Of both searches."""
    steps: Count = 80_000
    """In a life."""
    population: Annotated[int, Field(ge=4, le=10**6)] = 16
    """Genomes in each generation."""
    first_generations: Count = 35
    """Of the first search, which has one life for each genome in each placement."""
    second_generations: Count = 12
    """Of the second."""
    second_lives: Count = 5
    """For each genome in each placement, in the second. They are averaged before any logarithm."""
    scoring_lives: Count = 50
    """In each placement, for each run's rewards and each control."""
    QUICK: ClassVar = {
        **{"runs": 2, "steps": 2000, "population": 4, "first_generations": 2},
        **{"second_generations": 2, "second_lives": 1, "scoring_lives": 2},
    }


def search(design: OptimalRewardDesign, mean: str, start: Any, **settings: Any) -> list[float]:
    """The mean of each gene in the last generation."""
    genes = {
        state: {"sets": {f"reward.table[{place}]": SCALE}, "start": start[place], "spread": 0.07}
        for place, state in enumerate(STATES)
    }
    last = evolve_quietly(
        env="HungryThirsty-v0",
        life={"policy": LEARNER, "reward": FEELINGS, "steps": design.steps},
        genes=genes,
        conditions=[{"parameters": PLACEMENTS[number]} for number in ANCESTRAL],
        fitness={"mean": mean, "baseline": BASELINE},
        optimiser="cma-es",
        population=design.population,
        final_worlds=1,
        **settings,
    ).history[-1]
    return [last[state] for state in STATES]


def evolve_rewards(design: OptimalRewardDesign, seed: int, next_seed: int) -> dict[str, Any]:
    first = {"generations": design.first_generations, "worlds": 1, "seed": seed}
    second = {"generations": design.second_generations, "worlds": design.second_lives}
    ancestor = search(design, "arithmetic", [None] * len(STATES), **first)
    genes = {mean: search(design, mean, ancestor, **second, seed=next_seed) for mean in MEANS}
    steps = np.linspace(0, 1, len(SCALE))
    return {mean: tuple(np.interp(found, steps, SCALE)) for mean, found in genes.items()}


def meals(table: tuple[float, ...], count: int, steps: int, seed: int = 0) -> np.ndarray:
    """The mean in each placement, in worlds that no reward evolved in."""
    learner = InbornRewardLearner(learner=LEARNER, reward=FEELINGS.replace(table=table))
    runner = CompiledRunner(HungryThirsty(), learner, count * len(PLACEMENTS), seed)
    worlds = [HungryThirsty.from_keywords(**one).params() for one in PLACEMENTS]
    for name in ("food_corner", "water_corner"):
        runner.worlds[f"params.{name}"][:] = np.repeat([one[name] for one in worlds], count)
    runner.run(steps=steps)
    return runner.total_reward.reshape(len(PLACEMENTS), count).mean(axis=1)


def objective(mean: str, eaten: np.ndarray) -> np.ndarray:
    """By run, from the meals by run and placement."""
    worth = eaten[:, ANCESTRAL] + BASELINE
    return worth.mean(axis=1) if mean == "arithmetic" else np.exp(np.log(worth).mean(axis=1))


def run(design: OptimalRewardDesign, job: Job) -> Claims:
    seeds = job.seeds(design.runs)
    cases = [(design, seed, seed + design.runs) for seed in seeds]
    tables = [CONTROLS | evolved for evolved in job.map(evolve_rewards, cases, "Evolving")]
    names = list(tables[0])
    lives = [
        (one[name], design.scoring_lives, design.steps, seed)
        for name in names
        for one, seed in zip(tables, seeds, strict=True)
    ]
    scores = np.split(np.array(job.map(meals, lives, "Scoring")), len(names))
    eaten = dict(zip(names, scores, strict=True))
    rows = [
        (name, run, *one[name], *eaten[name][run])
        for name in names
        for run, one in enumerate(tables)
    ]
    places = [f"meals with food {one['food']} and water {one['water']}" for one in PLACEMENTS]
    job.write_rows("rewards", ("reward", "run", *STATES, *places), rows)
    job.write_figure("optimal-reward", draw(tables, eaten))
    yield from judge(eaten)


def judge(eaten: dict[str, np.ndarray]) -> Claims:
    """From each reward's meals, by run and placement."""
    plain, optimism, published, evolved = (
        eaten[name].mean(axis=1) for name in (*CONTROLS, "arithmetic")
    )
    yield prediction(
        "published-beats-fitness",
        "The published reward brings more meals than rewarding meals does",
        difference(published, plain),
    )
    yield prediction(
        "mostly-optimism",
        "Over half of that gain comes from optimism alone: a small price on each hungry step",
        above((optimism - plain) / np.maximum(published - plain, 1), 0.5).worded("a share of {}"),
        "The control was designed after a trial had shown this.",
    )
    for name, rival, words in (
        ("evolved-beats-fitness", plain, "rewarding meals"),
        ("evolved-beats-optimism", optimism, "the optimism control"),
    ):
        statement = f"A reward evolved under the arithmetic mean brings more meals than {words}"
        yield prediction(name, statement, difference(evolved, rival), MENDED)

    leads, sound = {}, True
    for own, other in itertools.permutations(MEANS):
        leads[own] = 100 * (objective(own, eaten[own]) / objective(own, eaten[other]) - 1)
        finding = above(leads[own], -SLACK).worded("a lead of {} per cent")
        sound &= finding.verdict == HELD
        statement = f"On its own objective, the {own} search is not {SLACK}% behind the {other} one"
        yield check(f"{own}-search-works", statement, finding, MENDED)
    for name, mean, bar, statement in (
        (
            "geometric-favours-other-rewards",
            "geometric",
            MATTERS,
            f"Selecting on the geometric mean raises it by over {MATTERS}%",
        ),
        ("geometric-costs-meals", "arithmetic", 0, "It lowers the arithmetic mean"),
    ):
        finding = above(leads[mean], bar).worded("by {} per cent")
        if not sound:
            finding = undecided(f"{finding.value}, but a search has not passed its check")
        yield prediction(name, statement, finding, MENDED)


def draw(tables: list[dict[str, Any]], eaten: dict[str, np.ndarray]) -> Any:
    figure, (bars, rewards, objectives) = panels(1, 3, size=(13, 4.2))
    labels = [f"evolved,\n{name} mean" if name in MEANS else name for name in eaten]
    means, errors = zip(*(estimate(one.mean(axis=1)) for one in eaten.values()), strict=True)
    bars.barh(labels, means, xerr=errors, color=[MEANS.get(name, GREY) for name in eaten])
    bars.invert_yaxis()
    bars.set(title="What each reward is worth", xlabel="meals in a life")
    places, shown = np.arange(len(STATES)), MEANS | {"published": GREY}
    for shift, (name, colour) in zip((-0.2, 0, 0.2), shown.items(), strict=True):
        values = np.transpose([one[name] for one in tables])
        rewards.plot(places + shift, values, "o", color=colour, alpha=0.6, markersize=5)
        label = f"evolved, {name} mean" if name in MEANS else name
        scores = (objective(mean, eaten[name]) for mean in MEANS)
        objectives.plot(*scores, "o", color=colour, label=label)
    pairs = ([objective(mean, eaten[name]) for name in MEANS] for mean in MEANS)
    objectives.plot(*pairs, color=GREY, linewidth=0.5, zorder=0)
    rewards.axhline(0, color=GREY, linewidth=0.5)
    rewards.set_yscale("symlog", linthresh=0.01)
    rewards.set_yticks(SCALE, [f"{one:g}" for one in SCALE])
    rewards.set_xticks(places, STATES)
    rewards.set(title="Each run's rewards", ylabel="reward for a step", ylim=(-1.5, 1.5))
    objectives.set(title="Each run's two objectives")
    objectives.set(xlabel="arithmetic mean of meals", ylabel="geometric mean of meals")
    figure.legend(loc="outside lower right", ncols=3, frameon=False)
    return figure
