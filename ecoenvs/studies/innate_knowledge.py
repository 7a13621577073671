"""What should a megapode chick be born knowing, and what should it learn? (Watkins)

Two of the environment's defaults fix an answer: one failure to crouch kills, and the right berry
is a toss-up at each hatching. So each is varied in turn, with the other at its default.

There are four kinds of chick. Blank ones learn everything. The control is a blank learner that we
gave the crouch and nothing else. The third kind has evolved urges and cannot learn, and the fourth
has evolved both its urges and how fast it learns. Each run's champion is hatched many times in new
places. Fitness is the hours lived, up to a week. The study was piloted on other seeds, after which
only the number of runs and the points of the curves were changed.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from ecoenvs.core.parameters import Chance
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, YELLOW, panels
from ecoenvs.envs.megapode import rules
from ecoenvs.envs.megapode.env import Megapode
from ecoenvs.envs.megapode.policies import CROUCHING, PECKING, SHADOW, THINGS, Chick
from ecoenvs.learners.player import Player
from ecoenvs.studies.helpers.claims import Claims, above, calibration, difference, prediction
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly

DISCUSSION = """
Each default fixes its half of the answer. The crouch is inborn more often as hawks grow deadlier,
and a berry less often as it grows less predictable. Where hawks only frighten, the crouch is inborn
about as often as chance would have it, which is one time in three.

Nowhere do evolved learners outlive the control, so the crouch is all that a learner is shown to
need. The control is among the chicks that they could have become. Where they do worse, the search
has fallen short, which is no evidence that inborn knowledge does harm.
"""

BLANK, CONTROL, INNATE, LEARNER = KINDS = (
    "blank",
    "blank but for the crouch",
    "evolved, cannot learn",
    "evolved, can learn",
)
URGES = {"memory.urges": {"low": -1, "high": 1}}
EVOLVING: dict[str, dict[str, Any]] = {
    INNATE: {"genes": URGES, "life.parameters": {"step_size": 0}},
    LEARNER: {"genes": URGES | {"policy.step_size": {}}},
}
SURVIVAL = "alive after a week"
CROUCH, RED_ONLY = INBORN = "born to crouch", "born to eat red berries only"
MEASURES = (SURVIVAL, *INBORN, "born to eat the right berry only", "ends eating the right berry")


class Bush(NamedTuple):
    lethality: float
    swaps: float
    """The chance of hatching where blue berries are the food, and not red ones."""

    def keywords(self) -> dict[str, Any]:
        return {"lethality": self.lethality, "red_is_food": 1 - self.swaps}


USUAL, HARMLESS, CONSTANT = Bush(1, 0.5), Bush(0, 0.5), Bush(1, 0)


class InnateKnowledgeDesign(StudyDesign):
    runs: Replicates = 14
    """Of evolution, for each kind of chick in each setting."""
    population: Annotated[int, Field(ge=2, le=10**6)] = 32
    """Genomes in each generation."""
    generations: Count = 30
    """In each run."""
    lives: Count = 3
    """Of each genome in each generation."""
    chicks: Count = 300
    """Hatched to score each champion or control."""
    lethalities: tuple[Chance, ...] = (0.01, 0.1, 0.3)
    """The chances that failing to crouch kills, besides 0 and 1."""
    swaps: tuple[Annotated[float, Field(ge=0, le=0.5)], ...] = (0.05, 0.2)
    """The chances that blue berries are the food, besides 0 and 0.5."""
    QUICK: ClassVar = {
        **{"runs": 2, "population": 4, "generations": 2, "lives": 1, "chicks": 10},
        **{"lethalities": (), "swaps": ()},
    }


def newborn(design: InnateKnowledgeDesign, kind: str, bush: Bush, seed: int) -> Any:
    if kind in EVOLVING:
        given: dict[str, Any] = {"env": "Megapode-v0", "life": {"policy": "blank"}}
        given |= {"population": design.population, "generations": design.generations}
        given |= {"parameters": bush.keywords(), "worlds": design.lives, "final_worlds": 1}
        return evolve_quietly(given, seed=seed, **EVOLVING[kind]).best.policy()
    model = Megapode.from_keywords(**bush.keywords())
    chick = Player(model, Chick(wary=kind == CONTROL))
    chick.mind.urges[SHADOW + 1 :] = 0
    return chick


def hatch(design: InnateKnowledgeDesign, kind: str, bush: Bush, seed: int) -> list[float]:
    """Each of the `MEASURES`, as a mean over chicks."""
    chick = newborn(design, kind, bush, seed)
    runner = CompiledRunner(chick.model, chick.policy, design.chicks, seed, like=chick.minds)
    inborn = responses(runner.minds["urges"])
    runner.run(episodes=1)
    food, learned = runner.worlds["food"], responses(runner.minds["urges"])
    measures = (
        runner.worlds["fate"] == rules.ALIVE,
        inborn[:, THINGS.index("looming"), CROUCHING],
        eats_only(inborn, rules.RED),
        eats_only(inborn, food),
        eats_only(learned, food),
    )
    return [one.mean() for one in measures]


def responses(urges: np.ndarray) -> np.ndarray:
    """The chance of each, by chick and thing."""
    strongest = urges == urges.max(axis=2, keepdims=True)
    return strongest / strongest.sum(axis=2, keepdims=True)


def eats_only(chances: np.ndarray, berry: Any) -> np.ndarray:
    each, other = np.arange(len(chances)), rules.RED + rules.BLUE - berry
    return chances[each, berry, PECKING] * (1 - chances[each, other, PECKING])


Found = dict[tuple[str, Bush], dict[str, np.ndarray]]  # each measure, by run


def run(design: InnateKnowledgeDesign, job: Job) -> Claims:
    dangers = [USUAL._replace(lethality=one) for one in sorted({0, 1, *design.lethalities})]
    berries = [USUAL._replace(swaps=one) for one in sorted({0, 0.5, *design.swaps})]
    groups = [(kind, bush) for bush in dict.fromkeys(dangers + berries) for kind in KINDS]
    cases = [(*group, seed) for group in groups for seed in job.seeds(design.runs)]
    rows = job.map(hatch, [(design, *case) for case in cases], "Evolving")
    job.write_rows(
        "chicks",
        ("chicks", *Bush._fields, "seed", *MEASURES),
        [(kind, *bush, seed, *row) for (kind, bush, seed), row in zip(cases, rows, strict=True)],
    )
    by_group = np.reshape(rows, (len(groups), design.runs, -1))
    found = {
        group: dict(zip(MEASURES, runs.T, strict=True))
        for group, runs in zip(groups, by_group, strict=True)
    }
    job.write_figure("innate-knowledge", draw(found, dangers, berries))
    yield from judge(found)


def judge(found: Found) -> Claims:
    def gain(more: str, less: str, bush: Bush) -> np.ndarray:
        return found[more, bush][SURVIVAL] - found[less, bush][SURVIVAL]

    usual = found[LEARNER, USUAL]
    yield calibration(
        "crouch-pays-where-hawks-kill",
        "An inborn crouch saves more blank chicks where one mistake kills than where none does",
        difference(gain(CONTROL, BLANK, USUAL), gain(CONTROL, BLANK, HARMLESS)),
    )
    yield calibration(
        "crouch-is-inborn",
        "Where one mistake kills, over 0.8 of evolved learners are born to crouch",
        above(usual[CROUCH], 0.8),
    )
    yield calibration(
        "berry-is-learned",
        "Where the berry is a toss-up, more evolved learners know it at the end than at hatching",
        difference(usual[MEASURES[-1]], usual[MEASURES[-2]]),
    )
    yield prediction(
        "crouch-is-learned-where-safe",
        "Fewer evolved learners are born to crouch where hawks only frighten",
        difference(usual[CROUCH], found[LEARNER, HARMLESS][CROUCH]),
    )
    yield prediction(
        "constant-berry-is-inborn",
        "More evolved learners are born to eat only red berries where those are always the food",
        difference(found[LEARNER, CONSTANT][RED_ONLY], usual[RED_ONLY]),
    )
    yield prediction(
        "learning-pays-where-berries-change",
        "Being able to learn saves more evolved chicks where the berry changes than where not",
        difference(gain(LEARNER, INNATE, USUAL), gain(LEARNER, INNATE, CONSTANT)),
    )
    yield prediction(
        "evolution-beats-the-crouch-alone",
        "At the defaults, more evolved learners live a week than blank chicks given the crouch",
        difference(usual[SURVIVAL], found[CONTROL, USUAL][SURVIVAL]),
        "An earlier trial had found the opposite.",
    )


def draw(found: Found, dangers: list[Bush], berries: list[Bush]) -> Any:
    figure, grid = panels(2, 2, size=(10, 7), sharex="col", sharey="row")
    columns = (
        (dangers, "lethality", "chance that failing to crouch kills"),
        (berries, "swaps", "chance of hatching where blue berries are the food"),
    )
    for (alive, born), (bushes, name, label) in zip(grid.T, columns, strict=True):
        x = [getattr(bush, name) for bush in bushes]
        for kind, colour in zip(KINDS, (GREY, GREEN, ORANGE, BLUE), strict=True):
            runs = np.transpose([found[kind, bush][SURVIVAL] for bush in bushes])
            draw_band(alive, x, runs, color=colour, label=kind, marker="o", markersize=4)
        for measure, colour in zip(INBORN, (YELLOW, PINK), strict=True):
            runs = np.transpose([found[LEARNER, bush][measure] for bush in bushes])
            draw_band(born, x, runs, color=colour, label=measure, marker="o", markersize=4)
        born.set_xscale("symlog", linthresh=x[1], linscale=0.5)
        born.set_xticks(x, [f"{one:g}" for one in x])
        born.minorticks_off()
        born.set(xlabel=label, ylim=(-0.03, 1.03))
    grid[0, 0].set(title="More and more dangerous hawks", ylabel=f"share {SURVIVAL}", ylim=(0, 1))
    grid[0, 1].set(title="Less and less predictable food")
    grid[1, 0].set(ylabel="share of evolved learners")
    look: dict[str, Any] = {"ncols": 4, "frameon": False}
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", **look)
    figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside lower center", **look)
    return figure
