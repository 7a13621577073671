"""The tragedy of the commons: does restraint pay the group and cost the individual, wet or dry?

Sixteen scripted foragers share a field under steady rain. A forager's restraint is the share of its
view that must be berries before it eats: 0 for the greedy, and 0.2 for the reference. The first
experiment mixes those two. The second gives the whole band one restraint, and finds that which
yields most in each episode. Comparisons are paired by seed.
"""

import itertools
from typing import Annotated, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.api.policies import policy
from ecoenvs.api.rollouts import rollout
from ecoenvs.benchmark.schelling import SchellingDiagram
from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREEN, ORANGE, PINK, YELLOW, panels
from ecoenvs.envs.commons.env import Commons
from ecoenvs.studies.helpers.claims import Claims, all_of, calibration, difference, prediction
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign

DISCUSSION = """
In a drought it takes more berries to reseed the ground, so the best restraint is higher, and one
that does well in the wet strips dry land as greed does. The step from wet to middling says less:
lakes cover about a quarter of the wet field, which lowers its yield and is enough to explain why a
smaller share of the view is best there.
"""

CLIMATES = {"wet": 0.9, "middling": 0.5, "dry": 0.2}
COLOURS = {"wet": BLUE, "middling": YELLOW, "dry": ORANGE}
EXTREMES = ("wet", "dry")
AGENTS = 16
GREEDY = range(AGENTS + 1)  # how many of the band
MEASURES = ("return", "efficiency", "equality", "sustainability")


class CommonsDesign(StudyDesign):
    episodes: Replicates = 40
    """Of each band in each climate."""
    steps: Count = 4000
    """The length of an episode."""
    restraints: Annotated[tuple[Chance, ...], Field(min_length=2)] = tuple(
        hundredths / 100 for hundredths in range(0, 33, 2)
    )
    """The restraints that the whole band tries."""

    QUICK: ClassVar = {"episodes": 2, "steps": 300, "restraints": (0, 0.12, 0.24)}


def run(design: CommonsDesign, job: Job) -> Claims:
    def play(climate: str, restraints: list[float]) -> np.ndarray:
        model = Commons.from_keywords(
            num_agents=AGENTS, precipitation=CLIMATES[climate], max_episode_steps=design.steps
        )
        players = {one: policy(model, "reference", leaves=one) for one in set(restraints)}
        band = [players[one] for one in restraints]
        return rollout(model, band, design.episodes, job.seed, threads=1)

    reference = Commons.from_keywords().policies()["reference"].model_dump()["leaves"]
    cases = [(climate, count) for climate in EXTREMES for count in GREEDY]
    bands = [(climate, [0] * n + [reference] * (AGENTS - n)) for climate, n in cases]
    tables = dict(zip(cases, job.map(play, bands, "Mixed bands"), strict=True))
    rows = [(*case, *(table[name].mean() for name in MEASURES)) for case, table in tables.items()]
    job.write_rows("commons", ("climate", "greedy", *MEASURES), rows)
    mixed = {case: table["returns"] for case, table in tables.items()}

    restraints, yields = sorted(design.restraints), {}
    for climate in CLIMATES:
        alike = job.map(play, [(climate, [one] * AGENTS) for one in restraints], climate)
        yields[climate] = np.transpose([table["return"] for table in alike])
    rows = [
        (climate, restraint, *estimate(returns))
        for climate in CLIMATES
        for restraint, returns in zip(restraints, yields[climate].T, strict=True)
    ]
    job.write_rows("restraint", ("climate", "restraint", "return", "error"), rows)
    job.write_figure("commons", draw(mixed, restraints, yields))

    dilemma = {
        "restraint-pays-the-band": "A restrained band earns more each than a greedy one",
        "greed-tempts": "Among the restrained, one gains by turning greedy",
        "restraint-alone-loses": "Among the greedy, one loses by restraint",
    }
    for name, statement in dilemma.items():
        parts = {one: difference(*dilemma_payoffs(mixed, one)[name]) for one in EXTREMES}
        yield calibration(name, statement, all_of(parts))
    best = {climate: np.take(restraints, yields[climate].argmax(axis=1)) for climate in CLIMATES}
    rises = {
        f"{drier} against {wetter}": difference(best[drier], best[wetter])
        for wetter, drier in itertools.pairwise(CLIMATES)
    }
    yield prediction(
        "drought-raises-restraint",
        "The drier the climate, the greater the restraint that yields most",
        all_of(rises),
        after_look="It replaces a claim about one mild restraint, whose result pointed to this.",
    )


def dilemma_payoffs(
    mixed: dict[tuple[str, int], np.ndarray], climate: str
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each side of the dilemma, what should be more and what less. The greedy come first."""
    none, one, all_but_one, everyone = (mixed[climate, n] for n in (0, 1, AGENTS - 1, AGENTS))
    return {
        "restraint-pays-the-band": (none.mean(axis=1), everyone.mean(axis=1)),
        "greed-tempts": (one[:, 0], none[:, 0]),
        "restraint-alone-loses": (everyone[:, -1], all_but_one[:, -1]),
    }


def draw(
    mixed: dict[tuple[str, int], np.ndarray],
    restraints: list[float],
    yields: dict[str, np.ndarray],
) -> Figure:
    """Return against restraint, and Schelling diagrams of what each strategy pays."""
    figure, (curves, *diagrams) = panels(1, 3, size=(13, 4.2))
    for climate, returns in yields.items():
        label = f"{climate} (rain {CLIMATES[climate]})"
        draw_band(curves, restraints, returns, color=COLOURS[climate], marker=".", label=label)
        means = returns.mean(axis=0)
        curves.plot(restraints[means.argmax()], means.max(), "*", color=COLOURS[climate], ms=14)
    curves.set(title="A band with one restraint (★ yields most)", ylabel="return of each forager")
    curves.set(xlabel="restraint: share of the view left as berries", ylim=0)
    curves.set_ylim(top=1.3 * curves.get_ylim()[1])
    curves.legend(frameon=False, loc="upper left")
    diagrams[1].sharey(diagrams[0])
    for axes, climate in zip(diagrams, EXTREMES, strict=True):
        bands = [mixed[climate, n] for n in GREEDY]
        SchellingDiagram.of(("greedy", "restrained"), bands).plot(axes, (PINK, GREEN))
        axes.set(title=f"A mixed band, {climate}")
    return figure
