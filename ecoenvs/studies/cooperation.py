"""Where do joint hunting, giving and informative calls evolve, and do they need kin or predators?

Random brains breed in a small valley for 120 to 250 generations, and nothing is rewarded. All can
hunt, give food and make one call, and at first they do each in at most one step in a hundred. The
config `rift-valley-hunters` is a land rich in game, which a pair kills six times as easily as one.
In `rift-valley-givers` meals are far apart, and a newborn has energy for eight steps. Each land is
run with and without predators, and with children born beside their parent or beside anyone. Other
worlds change one more thing. In a sham the action keeps its cost and loses its effect: hunters do
not help one another, a gift is empty, or a call carries only one cell.

At the end we note the chance of each action in each situation. An output of the brain that does
nothing, but whose genes start and mutate as an action's do, is the control for drift. In a
knock-out, half of the founders of a fresh world lose an action or their hearing. If that loses them
nothing, half of the living descend from them five generations later.

The worlds, the ranges of the genes and the size of mutations were chosen in some eighty pilot runs,
on four seeds. Half of those sought a use for calls, in recruiting, keeping in touch, holding a
territory, begging and alarm, and none found one. After a shorter trial of the whole study, with two
runs of each world, the predictions were fixed for fresh seeds.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import entr

from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.studies.helpers import small_valleys
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    above,
    all_of,
    below,
    difference,
    near,
    prediction,
)
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.small_valleys import (
    FIRST,
    LAST,
    NEUTRAL_OUTPUT,
    Choices,
    Measures,
    SmallValley,
    draw_dots,
    mean_where,
)

DISCUSSION = """Joint hunting grows out of hunting alone. It pays the hunter, needs no kin, and
does not start where one alone seldom kills. It is not shown to be teamwork: in the sham, hunters
also crowd round game, share half of their kills, and strike as much more readily in company.

Giving is care of the young. It needs newborns who would starve, and who are born beside their
parent. Mixing parts a child from its parent and from its other kin alike, so this does not tell
kinship from parenthood. The sham's gifts cost a step and no energy.

No call came to be of use. Among hunters calling does tell a little of game, but the deaf lose
nothing by missing it. One likely obstacle is that a call takes the place of a move, so the pull of
food suppresses it just where it would be news. Populations of a few hundred also drift too much
for weak selection, so this does not show that calls cannot evolve here."""

CENSUSES = 20
BESIDE, NEAR = 0.76, 0.35  # how strongly a thing is sensed in the next cell, and two steps away
STARVING, FED = 0.85, 0.6  # a neighbour's hunger is over the one, or under the other
PILOTED = "The worlds and the bounds were chosen on pilot seeds."
DOUBTED = "No pilot had found such a call, so we expected this to fail."
LEAST_NEWS = 0.01  # the share of a situation's entropy that an informative call must tell


class Treatment(NamedTuple):
    land: str
    name: str


class Land(NamedTuple):
    action: str
    deed: str
    variants: dict[str, dict[str, Any]]
    """Worlds besides those of `SOCIETIES`, with the keywords that they change."""


SOCIETIES = KIN, MIXED, KIN_PREDATORS, MIXED_PREDATORS = (
    "kin",
    "mixed",
    "kin, predators",
    "mixed, predators",
)
SHAM, UNHEARD = "sham", "kin, predators, calls unheard"
HARD, SMALL_GAME = "one seldom kills", "one seldom kills, small game"
NEVER_ALONE, PROVIDED = "one never kills", "young born well fed"
SELDOM = {"hunt_chances": (0.02, 0.3, 0.7, 0.9)}  # the valley's default
LANDS = {
    "hunters": Land(
        "hunt",
        "hunted_together",
        {
            SHAM: {"hunt_chances": tuple(1 - 0.9 ** np.arange(1, 9))},
            HARD: SELDOM,
            SMALL_GAME: SELDOM | {"small_game_density": 0.01},
            NEVER_ALONE: {"hunt_chances": (0, 0.6, 0.9)},
        },
    ),
    "givers": Land(
        "give", "gave_food", {SHAM: {"gift_energy": 0}, PROVIDED: {"newborn_energy": 35}}
    ),
}
Results = dict[Treatment, Measures]


class CooperationDesign(StudyDesign):
    runs: Replicates = 10
    """Populations in each world."""
    hunting_steps: Count = 70_000
    """How long each evolves in the hunters' land."""
    giving_steps: Count = 40_000
    """The same in the givers' land."""
    watched_steps: Count = 200
    """How long the founders and the last generation are watched."""
    contest_steps: Count = 1500
    """How long those with a knock-out compete with the others."""
    mixing: Chance = 1.0
    """In mixed worlds, the chance that a child is born beside anyone."""
    predator_density: Chance = 0.002
    """In worlds with predators."""

    QUICK: ClassVar = {
        "runs": 2,
        "hunting_steps": 40,
        "giving_steps": 40,
        "watched_steps": 3,
        "contest_steps": 20,
    }


def worlds(design: CooperationDesign) -> dict[Treatment, dict[str, Any]]:
    mixed, hunted = {"mixing": design.mixing}, {"predator_density": design.predator_density}
    shared = dict(zip(SOCIETIES, ({}, mixed, hunted, mixed | hunted), strict=True))
    found = {
        Treatment(land, name): changes
        for land in LANDS
        for name, changes in (shared | LANDS[land].variants).items()
    }
    return found | {Treatment("givers", UNHEARD): hunted | {"call_range": 1}}


def information(chances: np.ndarray, situation: np.ndarray) -> float:
    """The mutual information between an act and a situation, as a share of the latter's entropy."""

    def entropy(chance: float) -> float:
        return float(entr(chance) + entr(1 - chance))

    if situation.all() or not situation.any():
        return 0.0
    left = sum(part.mean() * entropy(chances[part].mean()) for part in (situation, ~situation))
    return (entropy(chances.mean()) - left) / entropy(situation.mean())


def habits(choices: Choices, action: str) -> dict[str, float]:
    """The chance of the action where it could be of use and elsewhere, and what a call tells."""
    senses, chances, outputs = choices
    by_game, hunger = senses["game"] > BESIDE, senses["neighbour's hunger"]
    has_company = np.maximum(senses["kin"], senses["stranger"]) > NEAR
    apt, inapt, idle = {
        "hunt": (by_game & has_company, by_game & ~has_company, senses["game"] == 0),
        "give": (hunger > STARVING, (hunger > 0) & (hunger < FED), hunger == 0),
    }[action]
    news = {"game": by_game, "predator": senses["predator"] > 0, "hunger": senses["energy"] < 0.1}
    return {
        "chance_when_apt": mean_where(chances[action], apt),
        "chance_when_inapt": mean_where(chances[action], inapt),
        "chance_when_idle": mean_where(chances[action], idle),
        "logit": mean_where(outputs[action], apt),
        "neutral_logit": mean_where(outputs[NEUTRAL_OUTPUT], apt),
        **{f"call_tells_{what}": information(chances["call 1"], it) for what, it in news.items()},
    }


def evolve(design: CooperationDesign, world: Treatment, seeds: range) -> Measures:
    steps = design.hunting_steps if world.land == "hunters" else design.giving_steps
    action, deed, _ = LANDS[world.land]
    valley = SmallValley(f"rift-valley-{world.land}", worlds(design)[world], seeds[0])
    runs = []
    for run, seed in enumerate(seeds):
        valley.found_at_random(run)
        founders = habits(valley.watch(design.watched_steps), action)
        history = valley.live(CENSUSES, max(steps // CENSUSES, 1))
        found = valley.summary(history) | {
            "killed_by_predators": history.rate("predation", LAST),
            "deeds": history.rate(deed, LAST),
            "joint_share": history.share("hunted_together", "hunted_game", LAST),
            "calls": history.rate("gave_call_1", LAST),
            "first_deeds": history.rate(deed, FIRST),
            "founders_chance": founders["chance_when_apt"],
        }
        genomes = valley.genomes()
        found |= habits(valley.watch(design.watched_steps), action)
        for name, lost in ("share_without_action", action), ("share_of_deaf", "heard 1"):
            found[name] = valley.contest(genomes, [lost], design.contest_steps, seed)
        runs.append(found)
    return small_valleys.by_name(runs)


def run(design: CooperationDesign, job: Job) -> Claims:
    cases = [(design, world, job.seeds(design.runs)) for world in worlds(design)]
    results = dict(zip(worlds(design), job.map(evolve, cases, "Evolving"), strict=True))
    small_valleys.write_populations(job, ("land", "world"), results)
    job.write_figure("cooperation", draw(results))
    hunters, givers = (of_land(results, land) for land in LANDS)
    for name, statement, finding in (*hunting_claims(hunters), *giving_claims(givers)):
        yield prediction(name, statement, finding, after_look=PILOTED)
    for name, statement, finding in call_claims(hunters, givers):
        yield prediction(name, statement, finding, after_look=DOUBTED)
    yield small_valleys.no_cap(results)


def of_land(results: Results, land: str) -> dict[str, Measures]:
    return {world.name: found for world, found in results.items() if world.land == land}


def pooled(land: dict[str, Measures], measure: str, *names: str) -> np.ndarray:
    """By run, the mean over those of these worlds in which it could be measured."""
    values = np.ma.masked_invalid([land[name][measure] for name in names])
    return values.mean(axis=0).filled(np.nan)


def beyond_drift(land: dict[str, Measures], *names: str) -> Finding:
    return difference(pooled(land, "logit", *names), pooled(land, "neutral_logit", *land))


def hunting_claims(land: dict[str, Measures]) -> Iterator[tuple[str, str, Finding]]:
    def mean(measure: str, *names: str) -> np.ndarray:
        return pooled(land, measure, *names or (KIN, MIXED))

    def for_company(*names: str) -> np.ndarray:
        return mean("chance_when_apt", *names) - mean("chance_when_inapt", *names)

    rate = "{} joint kills for each forager in 1,000 steps"
    evolved = {
        "joint kills for each forager in 1,000 steps, at the end and at first": difference(
            mean("deeds"), mean("first_deeds"), by=0.5
        ),
        "the logit of striking in company, and the neutral one": beyond_drift(land, KIN, MIXED),
    }
    yield (
        "hunting-evolves",
        "Without predators, joint hunting evolves beyond drift",
        all_of(evolved),
    )
    yield (
        "hunting-knock-out",
        "Those who cannot hunt are then outbred",
        below(mean("share_without_action"), 0.25).worded("they leave a share of {}"),
    )
    yield (
        "hunting-beyond-sham",
        "More of the meat is from joint kills than in the sham, where hunters meet by chance",
        difference(mean("joint_share", KIN), mean("joint_share", SHAM)).worded("a share of {}"),
    )
    heeded = {
        "company adds to the chance": above(for_company(), 0),
        "among kin, and in the sham": difference(for_company(KIN), for_company(SHAM)),
    }
    yield (
        "hunting-in-company",
        "Beside game they strike more readily in company than alone, and more so than in the sham",
        all_of(heeded),
    )
    yield (
        "hunting-without-kin",
        "Joint hunting needs no kin",
        above(mean("deeds", MIXED), 0.5).worded(rate),
    )
    yield (
        "hunting-and-predators",
        "There is less of it with predators",
        difference(mean("deeds"), mean("deeds", KIN_PREDATORS, MIXED_PREDATORS)).worded(rate),
    )
    yield (
        "hunting-needs-a-first-step",
        "It stays below 0.5 joint kills in 1,000 steps where one hunter seldom or never kills",
        all_of({name: below(mean("deeds", name), 0.5) for name in (HARD, NEVER_ALONE)}),
    )
    yield (
        "hunting-and-small-game",
        "Small game is not enough to raise it above that",
        below(mean("deeds", SMALL_GAME), 0.5).worded(rate),
    )


def giving_claims(land: dict[str, Measures]) -> Iterator[tuple[str, str, Finding]]:
    def mean(measure: str, *names: str) -> np.ndarray:
        return pooled(land, measure, *names or (KIN, KIN_PREDATORS))

    def chance(*names: str) -> np.ndarray:
        return mean("chance_when_apt", *names)

    evolved = {
        "its chance in a step, and the founders'": difference(
            chance(), mean("founders_chance"), by=0.1
        ),
        "and the sham's": difference(chance(KIN), chance(SHAM)),
        "its logit, and the neutral one": beyond_drift(land, KIN, KIN_PREDATORS),
    }
    yield "giving-evolves", "Among kin, giving to a starving neighbour evolves", all_of(evolved)
    yield (
        "giving-knock-out",
        "Those who cannot give are then outbred",
        below(mean("share_without_action"), 0.25).worded("they leave a share of {}"),
    )
    yield (
        "giving-to-the-starving",
        "They give more readily to a starving neighbour than to a fed one",
        difference(chance(), mean("chance_when_inapt")).worded("a chance of {}"),
    )
    yield (
        "giving-needs-kin",
        "Where children are born beside anyone, that chance stays below 0.1",
        all_of({name: below(chance(name), 0.1) for name in (MIXED, MIXED_PREDATORS)}),
    )
    yield (
        "giving-needs-need",
        "So it does if the young are born well fed",
        below(chance(PROVIDED), 0.1),
    )
    yield (
        "giving-and-predators",
        "Among kin, predators change it by less than 0.2",
        near(chance(KIN_PREDATORS) - chance(KIN), 0, 0.2),
    )
    yield (
        "giving-feeds-more",
        "Givers are more numerous than the sham's foragers",
        difference(mean("population", KIN), mean("population", SHAM)),
    )


def call_claims(
    hunters: dict[str, Measures], givers: dict[str, Measures]
) -> Iterator[tuple[str, str, Finding]]:
    for name, statement, land, news, where in (
        (
            "food-calls",
            "Among hunters, a call comes to tell of game",
            hunters,
            "game",
            (KIN, MIXED),
        ),
        ("begging", "Among givers, it tells of hunger", givers, "hunger", (KIN, KIN_PREDATORS)),
        (
            "alarm-calls",
            "Among hunted kin, it tells of predators",
            givers,
            "predator",
            (KIN_PREDATORS,),
        ),
    ):
        told = pooled(land, f"call_tells_{news}", *where)
        parts = {
            "the share of the uncertainty that it removes": above(told, LEAST_NEWS),
            "the share that the deaf leave": below(pooled(land, "share_of_deaf", *where), 0.45),
        }
        if news == "predator":
            parts["heard and unheard"] = difference(told, land[UNHEARD]["call_tells_predator"])
        yield name, f"{statement}, and the deaf are outbred", all_of(parts)


def draw(results: Results) -> Figure:
    figure, axes = panels(2, 4, size=(15, 9), sharey="row")
    for row, land, deeds, apt, inapt in (
        (axes[0], "hunters", "joint kills", "by game, in company", "by game, alone"),
        (axes[1], "givers", "gifts", "to the starving", "to the fed"),
    ):
        action, found = LANDS[land].action, of_land(results, land)
        for panel, measure, colour, shift, label in (
            (0, "deeds", GREEN, -0.15, "at the end"),
            (0, "first_deeds", GREY, 0.15, "at first"),
            (1, "chance_when_apt", GREEN, -0.15, apt),
            (1, "chance_when_inapt", GREY, 0.15, inapt),
            (2, "share_without_action", GREEN, -0.15, f"cannot {action}"),
            (2, "share_of_deaf", BLUE, 0.15, "deaf"),
            (3, "call_tells_game", ORANGE, -0.25, "game"),
            (3, "call_tells_predator", PINK, 0, "predators"),
            (3, "call_tells_hunger", BLUE, 0.25, "hunger"),
        ):
            values = {name: one[measure] for name, one in found.items()}
            draw_dots(row[panel], values, colour, shift, label)
        row[0].set(xlabel=f"{deeds} for each forager in 1,000 steps", ylabel=f"the {land}' land")
        row[1].set(xlabel=f"chance in a step that they {action}", xlim=(-0.03, 1.03))
        row[2].set(xlabel="share of the living, after a knock-out in half", xlim=(-0.03, 1.03))
        row[2].axvline(0.5, color=GREY, lw=0.8)
        row[3].set(xlabel="share of the uncertainty that a call removes")
    return figure
