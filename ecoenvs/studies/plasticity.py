"""Where do fixed traits, cue-driven switches and learning win? (Frankenhuis et al. 2019, section 5)

The paper's central case is a world that changes between generations but not within a life, where it
expects irreversible switches. So four kinds of mind compete in one asexual population, in two
niches: a fixed trait, a switch that keeps its response to the first cue, a switch that responds to
every cue, and a win-stay, lose-shift learner. The kind, the trait and the responses are all genes,
which start at random and mutate at a rate of 0.002. A share is the mean over the last half of the
generations. Each curve varies one thing, from a niche drawn afresh for each generation, no change
within a life and a cue that is right 99 times in 100.

The second part is a map of change within a life, in up to eight niches. There the fixed trait, the
reversible switch and the learner each evolve alone, and their champions are held to closed forms.

All costs are assumptions. A switch pays for each response that it stores, a learner pays one price,
and in the competition a switch pays more to stay reversible. The competition was piloted on other
seeds with these same costs.
"""

import functools
import itertools
from typing import Annotated, Any, ClassVar

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from pydantic import Field

from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREY, ORANGE, PINK, panels
from ecoenvs.envs.niches import Niches
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    above,
    all_of,
    below,
    calibration,
    check,
    exact,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly
from ecoenvs.studies.helpers.rival_minds import RIVALS, Ecology, compete

DISCUSSION = """
Two of the paper's expectations hold here only through the assumed costs. In a constant world every
kind of mind can be right at every step, so the cheapest wins, and with no costs nothing favours a
fixed trait. When the niche lasts a life, both switches are right as often as the cue is, so the
irreversible one wins only because we charge for reversibility. What comes about in spite of the
costs is that plasticity displaces fixed traits, once the niche changes faster than mutation and
selection can follow.

The costs differ by little, so drift often decides between the plastic kinds in one population, and
their intervals are wide. In the two-action rule, p is the chance that a draw gives niche 0, and q
the chance that the last step's niche still holds.
"""

STEPS, LONG_LIFE = 200, 1000
CLOSE = 0.02  # a difference in fitness too small to call
GOOD_CUE, POOR_CUE, SLOW, FAST, WITHIN_LIFE = 0.99, 0.9, 0.003, 0.1, 0.01
FIXED, IRREVERSIBLE, REVERSIBLE, LEARNING = range(len(RIVALS))
PILOTED = "The rate was picked after a pilot run."

KINDS = ("fixed", "switch", "learning")
FLAG = {"choices": [False, True]}
MINDS: dict[str, dict[str, Any]] = {
    "fixed": {"life": {"policy": "fixed"}, "genes": {"memory.preferences": {}}},
    "switch": {"life": {"policy": "switch"}, "genes": {"memory.preferences": {}}},
    "learning": {
        "life": {"policy": "reference"},
        "genes": {"policy.shifts_after_gain": FLAG, "policy.shifts_after_loss": FLAG},
    },
}
SEARCH: dict[str, dict[str, Any]] = {
    "fixed": {"generations": 3, "worlds": 200},
    "switch": {
        "generations": 60,
        "worlds": 16,
        "optimiser": {"mutation_size": 0.4, "mutation_rate": 0.05},
    },
    "learning": {"generations": 3},
}


class PlasticityDesign(StudyDesign):
    runs: Replicates = 8
    """Of the competition, in each setting."""
    population: Annotated[int, Field(ge=2, le=10**6)] = 300
    """In the competition."""
    generations: Count = 400
    """In the competition."""
    baseline: Annotated[float, Field(ge=0)] = 0.25
    """The fitness of a life that is never right. One that is always right has 1 more."""
    response_cost: Chance = 0.02
    """What a switch pays for each response that it stores."""
    reversal_cost: Chance = 0.02
    """What it pays to stay reversible, in the competition."""
    learning_cost: Chance = 0.08
    """What a learner pays."""
    between: tuple[Chance, ...] = (0.01, 0.03)
    """More chances that a generation's niche is drawn afresh, besides 0, 0.003, 0.1 and 1."""
    within: tuple[Chance, ...] = (0.0001, 0.001, 0.1)
    """More chances that a step's niche is drawn afresh, besides 0 and 0.01."""
    cues: tuple[Chance, ...] = (0.95, 0.97)
    """More reliabilities of the cue, besides 0.9 and 0.99."""
    cost_scales: tuple[Annotated[float, Field(ge=0)], ...] = (0.03, 0.1, 0.3)
    """More factors on all the costs in a constant world, besides 0 and 1."""
    map_runs: Replicates = 3
    """Of evolution, for each kind in each world of the map."""
    map_niches: Annotated[tuple[int, ...], Field(min_length=1)] = (2, 4, 8)
    """The map's numbers of niches."""
    map_changes: Annotated[tuple[Chance, ...], Field(min_length=1)] = (0, 0.01, 0.05, 0.2, 0.8)
    """Its chances that a step's niche is drawn afresh."""
    map_cues: Annotated[tuple[Chance, ...], Field(min_length=1)] = (0.5, 0.7, 0.85, 0.99)
    """Its reliabilities of the cue."""
    QUICK: ClassVar = {
        **{"runs": 2, "population": 20, "generations": 4, "map_runs": 2},
        **dict.fromkeys(("between", "within", "cues", "cost_scales"), ()),
        **{"map_niches": (2,), "map_changes": (0.01,), "map_cues": (0.99,)},
    }

    def cost(self, kind: str, niches: int) -> float:
        costs = {"switch": self.response_cost * niches, "learning": self.learning_cost}
        return costs.get(kind, 0)

    def ecology(
        self, between: float = 1, within: float = 0, cue: float = GOOD_CUE, scale: float = 1
    ) -> Ecology:
        switch = self.cost("switch", 2)
        costs = 0, switch, switch + self.reversal_cost, self.learning_cost
        return Ecology(between, within, cue, tuple(scale * cost for cost in costs))


def run(design: PlasticityDesign, job: Job) -> Claims:
    yield from run_competition(design, job)
    yield from run_map(design, job)


def run_competition(design: PlasticityDesign, job: Job) -> Claims:
    ecology = design.ecology
    curves = {
        ("Change between generations", "chance that a generation's niche is drawn afresh"): {
            one: ecology(between=one) for one in sorted({0, SLOW, FAST, 1, *design.between})
        },
        ("Change within a life as well", "chance that a step's niche is drawn afresh"): {
            one: ecology(within=one) for one in sorted({0, WITHIN_LIFE, *design.within})
        },
        ("Change between generations, by cue", "chance that the cue is right"): {
            one: ecology(cue=one) for one in sorted({POOR_CUE, GOOD_CUE, *design.cues})
        },
        ("A constant world, by assumed costs", "costs, as a multiple of the usual ones"): {
            one: ecology(between=0, scale=one) for one in sorted({0, 1, *design.cost_scales})
        },
    }
    settings = list(dict.fromkeys(one for curve in curves.values() for one in curve.values()))
    sizes = design.model_dump(include={"population", "generations", "baseline"})
    cases = list(itertools.product(settings, job.seeds(design.runs)))
    found = job.map(lambda one, seed: compete(one, STEPS, **sizes, seed=seed), cases, "Competing")
    shares = dict(zip(settings, np.split(np.array(found), len(settings)), strict=True))
    job.write_rows(
        "competition",
        (*Ecology._fields[:3], *(f"cost of {name}" for name in RIVALS), "seed", *RIVALS),
        [(*one[:3], *one.costs, seed, *row) for (one, seed), row in zip(cases, found, strict=True)],
    )
    job.write_figure("plasticity", draw_competition(curves, shares))
    yield from judge_competition(design, shares)


def judge_competition(design: PlasticityDesign, shares: dict[Ecology, np.ndarray]) -> Claims:
    """From the shares in each setting, by run and rival."""
    ecology = design.ecology

    def wins(*rivals: int, **setting: float) -> Finding:
        together = shares[ecology(**setting)][:, rivals].sum(axis=1)
        return above(together, 0.5).worded("a share of {}")

    yield prediction(
        "slow-change-favours-fixed-traits",
        f"Fixed traits are the majority if the niche is redrawn in {SLOW:.1%} of generations",
        wins(FIXED, between=SLOW),
        PILOTED,
    )
    yield prediction(
        "faster-change-favours-switches",
        f"Switches are the majority if it is redrawn in {FAST:.0%} of generations",
        wins(IRREVERSIBLE, REVERSIBLE, between=FAST),
        PILOTED,
    )
    yield calibration(
        "lasting-niches-favour-irreversible-switches",
        "Irreversible switches are the majority if each generation has one niche, drawn afresh",
        wins(IRREVERSIBLE),
    )
    yield calibration(
        "change-within-life-favours-reversible-switches",
        f"Reversible switches are the majority if it is also redrawn in {WITHIN_LIFE:.0%} of steps",
        wins(REVERSIBLE, within=WITHIN_LIFE),
    )
    yield calibration(
        "poor-cues-favour-learning",
        f"Learners are the majority if it lasts a life but only {POOR_CUE:.0%} of cues are right",
        wins(LEARNING, cue=POOR_CUE),
    )
    free = below(shares[ecology(between=0, scale=0)][:, FIXED], 0.5)
    yield calibration(
        "costs-decide-the-constant-world",
        "In a constant world fixed traits are the majority with our costs, and not without them",
        all_of({"with": wins(FIXED, between=0), "without": free}),
    )


def draw_competition(curves: Any, shares: dict[Ecology, np.ndarray]) -> Any:
    figure, grid = panels(2, 2, size=(10, 7), sharey=True)
    for axes, ((title, label), curve) in zip(grid.flat, curves.items(), strict=True):
        places = np.arange(len(curve))
        by_rival = np.transpose([shares[one] for one in curve.values()])
        for number, colour in enumerate((GREY, PINK, ORANGE, BLUE)):
            look = {"color": colour, "label": RIVALS[number], "marker": "o", "linewidth": 2}
            draw_band(axes, places, by_rival[number], **look)
        axes.set_xticks(places, [f"{value:g}" for value in curve])
        axes.set(title=title, xlabel=label, ylim=(-0.03, 1.03))
    for axes in grid[:, 0]:
        axes.set_ylabel("share of the population")
    keys = grid[0, 0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=4, frameon=False)
    return figure


@functools.cache
def closed_form(kind: str, world: Niches, steps: int = STEPS) -> float:
    """The share of steps on which the best mind of a kind is right, from the Markov chain."""
    count, usual, same = world.niches, world.params()["usual"], np.eye(world.niches)
    draw = np.array([usual] + [(1 - usual) / (count - 1)] * (count - 1))
    moves = (1 - world.change) * same + world.change * draw
    time_in = np.mean([np.linalg.matrix_power(moves, t)[0] for t in range(steps)], axis=0)
    if kind == "fixed":
        return time_in.max()
    if kind == "switch":
        cues = world.reliability * same + (1 - world.reliability) / (count - 1) * (1 - same)
        return (time_in[:, None] * cues).max(axis=0).sum()
    best = 0.0
    for after_gain, after_loss in itertools.product((0, 1), repeat=2):
        joint, right = np.outer(same[0], same[0]), 0.0  # by habit and niche
        for _ in range(steps):
            right += joint.trace() / steps
            gains, losses = joint * same, joint * (1 - same)
            joint = (np.roll(gains, after_gain, 0) + np.roll(losses, after_loss, 0)) @ moves
        best = max(best, right)
    return best


def as_met(kind: str, world: Niches) -> tuple[str, Niches]:
    """Only a switch reads the cue, so the others need not evolve again for each reliability."""
    return kind, world if kind == "switch" else world.replace(reliability=1)


def champion(kind: str, world: Niches, seed: int) -> float:
    """The same share for an evolved mind."""
    experiment = {"env": "Niches-v0", "parameters": dict(iter(world)), **MINDS[kind]}
    experiment |= {"fitness": {"scale": 1 / STEPS}, "population": 32, "final_worlds": 4000}
    return evolve_quietly(experiment, seed=seed, **SEARCH[kind]).fitness


def run_map(design: PlasticityDesign, job: Job) -> Claims:
    values = design.map_niches, design.map_changes, design.map_cues
    worlds = [
        Niches.from_keywords(niches=niches, change=change, reliability=reliability)
        for niches, change, reliability in itertools.product(*values)
    ]
    groups = list(dict.fromkeys(as_met(kind, world) for world in worlds for kind in KINDS))
    cases = [(*group, seed) for group in groups for seed in job.seeds(design.map_runs)]
    found = np.reshape(job.map(champion, cases, "Mapping"), (len(groups), -1))
    evolved, rows = dict(zip(groups, found, strict=True)), []
    for world in worlds:
        row = world.model_dump(include={"niches", "change", "reliability"})
        for kind in KINDS:
            cost = design.cost(kind, world.niches)
            row[kind] = evolved[as_met(kind, world)].mean() - cost
            row[f"{kind}_exact"] = closed_form(kind, world) - cost
        row["winner"] = max(KINDS, key=row.__getitem__)
        row["predicted"] = max(KINDS, key=lambda kind: row[f"{kind}_exact"])
        rows.append(row)
    job.write_table("map", {name: [row[name] for row in rows] for name in rows[0]})
    job.write_figure("map", draw_map(rows, values))

    gaps = found - [[closed_form(*group)] for group in groups]
    yield check(
        "champions-match-closed-forms",
        f"No kind in the map evolves to further than {CLOSE} from its closed-form fitness",
        near(gaps[abs(gaps.mean(axis=1)).argmax()], 0, CLOSE).worded("the widest gap is {}"),
        "The searches were given more lives, after smaller ones had fallen short.",
    )
    many = Niches(niches=8, change=WITHIN_LIFE, reliability=GOOD_CUE)
    net = {kind: closed_form(kind, many) - design.cost(kind, many.niches) for kind in KINDS}
    yield calibration(
        "many-niches-favour-learning",
        "With eight niches that last, learning is worth more than a switch with a good cue",
        exact(net["learning"] > net["switch"], "{learning:.3f} against {switch:.3f}".format(**net)),
    )
    yield from check_two_actions(job)


def check_two_actions(job: Job) -> Claims:
    """With no costs, and experience that is right whenever the niche has not just changed."""
    rows = []
    for p, change in itertools.product((0.5, 0.7, 0.85), (0.1, 0.4, 1.0)):
        world, q = Niches(niches=2, usual=p, change=change), 1 - change * 2 * p * (1 - p)
        gain = closed_form("learning", world, LONG_LIFE) - closed_form("fixed", world, LONG_LIFE)
        rows.append((p, change, q, gain, max(q - max(p, 1 - p), 0)))
    job.write_rows("two_actions", ("p", "change", "q", "gain", "predicted_gain"), rows)
    worst = max(abs(gain - predicted) for *_, gain, predicted in rows)
    yield check(
        "two-action-rule",
        f"In two niches, a long life of learning gains q - max(p, 1 - p) or 0, to within {CLOSE}",
        exact(worst < CLOSE, f"to within {worst:.3f} in {len(rows)} worlds"),
        f"Lives have {LONG_LIFE:,} steps. With {STEPS}, starting in niche 0 made it miss by 0.025.",
    )


def draw_map(rows: list[dict[str, Any]], axes_values: tuple[Any, Any, Any]) -> Any:
    niches, changes, reliabilities = axes_values
    colours = GREY, ORANGE, BLUE
    figure, _ = panels(1, len(niches), size=(1 + 4 * len(niches), 4))
    for axes, count in zip(figure.axes, niches, strict=True):
        cells = np.array([row for row in rows if row["niches"] == count]).reshape(len(changes), -1)
        winners = [[KINDS.index(cell["winner"]) for cell in line] for line in cells.T]
        axes.imshow(
            winners, cmap=ListedColormap(colours), vmin=0, vmax=2, origin="lower", aspect="auto"
        )
        for (y, x), cell in np.ndenumerate(cells.T):
            words = f"{cell[cell['winner']]:.2f}" + " *" * (cell["winner"] != cell["predicted"])
            axes.text(x, y, words, color="white", ha="center", va="center")
        axes.set_xticks(range(len(changes)), map(str, changes))
        axes.set_yticks(range(len(reliabilities)), map(str, reliabilities))
        axes.set(
            title=f"{count} conditions",
            xlabel="chance of change in a step",
            ylabel="cue reliability",
        )
    keys = [Patch(color=colour, label=kind) for kind, colour in zip(KINDS, colours, strict=True)]
    title = "The winner and its fitness (* where the closed form names another)"
    figure.legend(handles=keys, loc="outside upper center", ncols=3, frameon=False, title=title)
    return figure
