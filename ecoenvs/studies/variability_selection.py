"""Does pulsed rain favour learners, generalists and dispersal (Nisioti et al. 2021)?

Soil wets fast and dries slowly, so the steady rain that it is set against is not the same mean rain
but that which grows the same food. A life is a quarter of a pulse's cycle, and is worth a baseline
plus the food eaten. We impose that a genome's fitness is the geometric mean over the four quarters,
as if its lineage met each in turn. A trait's final value is its mean over the last quarter of the
generations. Diet breadth is 1 for the generalist, which gets 0.7 of each food's worth, and 0 for a
specialist, which gets all of one and none of the other.

There are three kinds of control. With no selection, parents are drawn by lot. With a fixed diet,
all are generalists, so that in both climates there are two haunts worth learning about. And pulsed
rain is run again with larger baselines, and with the arithmetic mean.
"""

from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field, PositiveFloat

from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.evolution.experiment import merged
from ecoenvs.evolution.search.optimisers import GeneticAlgorithm, GeneticSettings, Search
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    all_of,
    calibration,
    difference,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band, draw_error_bars
from ecoenvs.studies.helpers.food_supply import food_supply, match_supply
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.omnivore import Omnivore
from ecoenvs.studies.helpers.replicates import evolve_quietly
from ecoenvs.world.items import BANANA, JELLY_BEAN
from ecoenvs.world.rain.patterns import Pulse

DISCUSSION = """
Only the result for learners stands on its own. Generalists depend on the geometric mean that we
impose, and on a baseline so small that a lean quarter nearly ends a specialist's lineage. With the
largest baseline, or the arithmetic mean, pulses favour specialists. Nothing here shows that pulses
favour dispersal: wanderlust ends no higher than it does with no selection at all.
"""

PULSE, QUARTERS = Pulse(), 4
GENERALIST = 0.7  # what it gets from each food, as a share of what a specialist does
BASELINE, MOST_WANDERLUST = 10, 0.2
LEAST_DISPERSAL = 0.03  # the least rise in wanderlust that would matter
TRAITS = {"learners": "share of learners", "generalists": "diet breadth", "dispersal": "wanderlust"}
LINES = {
    "pulsed": (BLUE, "-"),
    "steady": (ORANGE, "-"),
    "pulsed, fixed diet": (BLUE, "--"),
    "steady, fixed diet": (ORANGE, "--"),
    "no selection": (GREY, ":"),
}


def diet_gene(specialist: float, other_food: float) -> dict[str, Any]:
    """From the jelly bean's specialist, by way of the generalist, to the banana's."""
    shares = specialist, GENERALIST, other_food
    diets = {  # by symbol
        2: [JELLY_BEAN.reward * share for share in shares],
        3: [BANANA.reward * share for share in reversed(shares)],
    }
    places = ("env.worth", "memory.appeal")
    sets = {f"{place}[{food}]": diets[food] for place in places for food in diets}
    return {"low": -1, "high": 1, "sets": sets}


EXPERIMENT: dict[str, Any] = {
    "env": "Climate-v0",
    "parameters": {"observation": "symbols"},
    "life": {"policy": Omnivore(), "steps": PULSE.cycle() // QUARTERS},
    "genes": {
        "diet": diet_gene(1, 0),
        "policy.learns": {"choices": [False, True], "cost": 2},
        "policy.likes_groves": {"choices": [False, True]},
        "policy.wanderlust": {"high": MOST_WANDERLUST},
    },
    "fitness": {"mean": "geometric", "baseline": BASELINE},
    "optimiser": GeneticSettings(),
    "worlds": 2,
    "final_worlds": 1,
}


class VariabilityDesign(StudyDesign):
    runs: Replicates = 8
    """Populations in each treatment with selection."""
    drift_runs: Replicates = 60
    """Populations with no selection, whose lives need last only a step."""
    population: int = Field(24, ge=2, le=1_000_000)
    """Genomes in each."""
    generations: Count = 20
    """The length of a run."""
    baselines: tuple[PositiveFloat, ...] = (100, 1000)
    """Baselines to try in pulsed rain, besides the usual 10."""
    maps: Replicates = 12
    """Landscapes on which the food supplies are matched, and as many on which that is checked."""
    side: int = Field(256, ge=8, le=4096)
    """The side of the square that is surveyed in each."""

    QUICK: ClassVar = {
        **dict.fromkeys(("runs", "drift_runs", "population", "maps"), 2),
        **{"generations": 1, "side": 32, "baselines": ()},
    }


Traits = dict[str, np.ndarray]
"""Each trait's mean, by run and generation."""


def run(design: VariabilityDesign, job: Job) -> Claims:
    level = match_supply(float, PULSE.dry, PULSE.wet, job.seeds(design.maps, 10**7), design.side)
    fresh = job.seeds(design.maps, 2 * 10**7)
    pulsed, steady = (food_supply(rain, fresh, design.side) for rain in (PULSE, level))
    sizes = design.model_dump(include={"population", "generations"})
    found = {}
    for name, settings in treatments(design, level).items():
        seeds = job.seeds(design.runs)
        if name == "no selection":
            seeds = job.seeds(design.drift_runs, 3 * 10**7)
        experiment = merged(EXPERIMENT | sizes, settings)
        runs = job.map(evolve_traits, [(experiment, seed) for seed in seeds], name.capitalize())
        found[name] = {trait: np.array([one[trait] for one in runs]) for trait in TRAITS}
    rows = [
        (name, *when, *(traits[trait][when] for trait in TRAITS))
        for name, traits in found.items()
        for when in np.ndindex(traits["learners"].shape)
    ]
    job.write_rows("generations", ("treatment", "run", "generation", *TRAITS), rows)
    job.write_figure("variability-selection", draw(design, found))
    yield calibration(
        "food-is-matched",
        "On fresh land, the steady rain grows the pulses' food supply to within 5%",
        near(steady / pulsed, 1, 0.05).worded(f"rain of {level} grows {{}} times as much"),
    )
    yield from judge(found)


def treatments(design: VariabilityDesign, level: float) -> dict[str, dict[str, Any]]:
    quarters = [{"precipitation": PULSE, "phase": n / QUARTERS} for n in range(QUARTERS)]
    pulsed = {"conditions": [{"parameters": one} for one in quarters]}
    steady = {"conditions": [{"parameters": {"precipitation": level}}] * QUARTERS}
    fixed_diet = {"genes": {"diet": diet_gene(GENERALIST, GENERALIST)}}
    by_lot = GeneticSettings(tournament=1, elites=0)
    return {
        "pulsed": pulsed,
        "steady": steady,
        "pulsed, fixed diet": pulsed | fixed_diet,
        "steady, fixed diet": steady | fixed_diet,
        "no selection": {"optimiser": by_lot, "life": {"steps": 1}, "worlds": 1},
        **{f"baseline {n:g}": pulsed | {"fitness": {"baseline": n}} for n in design.baselines},
        "arithmetic": pulsed | {"fitness": {"mean": "arithmetic"}},
    }


class DietRecorder(GeneticAlgorithm):
    """Notes the mean breadth, as a history's mean diet cannot tell generalists from a mixture."""

    def __init__(self, settings: GeneticSettings, search: Search, breadths: list[float]) -> None:
        super().__init__(settings, search)
        self.breadths = breadths

    def tell(self, fitness: np.ndarray) -> None:
        diets = 2 * self.genomes[:, 0] - 1
        self.breadths.append(float(1 - abs(diets).mean()))
        super().tell(fitness)


def evolve_traits(experiment: dict[str, Any], seed: int) -> dict[str, Any]:
    breadths: list[float] = []

    def optimiser(search: Search) -> DietRecorder:
        return DietRecorder(experiment["optimiser"], search, breadths)

    history = evolve_quietly(experiment | {"optimiser": optimiser}, seed=seed).history
    is_fixed = experiment["genes"]["diet"] == diet_gene(GENERALIST, GENERALIST)
    return {
        "learners": history["policy.learns=True"],
        "generalists": np.ones(len(history)) if is_fixed else breadths,
        "dispersal": history["policy.wanderlust"],
    }


def final(trait: np.ndarray) -> np.ndarray:
    return trait[:, -max(1, trait.shape[1] // 4) :].mean(axis=1)


def judge(found: dict[str, Traits]) -> Claims:
    def exceeds(trait: str, more: str, less: str, by: float = 0) -> Finding:
        paired = less != "no selection"
        return difference(final(found[more][trait]), final(found[less][trait]), by, paired)

    def favoured(trait: str, diet: str = "") -> Finding:
        controls = {"against steady rain": f"steady{diet}", "against no selection": "no selection"}
        return all_of({key: exceeds(trait, f"pulsed{diet}", one) for key, one in controls.items()})

    yield prediction(
        "learners",
        "With the diet fixed, pulsed rain favours learners (their final share)",
        favoured("learners", ", fixed diet"),
        after_look="These controls were added after a trial.",
    )
    yield calibration(
        "generalists",
        f"Under the geometric mean with a baseline of {BASELINE}, pulsed rain favours generalists "
        "(final diet breadth)",
        favoured("generalists"),
    )
    yield prediction(
        "generalists-by-arithmetic-mean",
        "Under the arithmetic mean too, it favours generalists more than no selection does",
        exceeds("generalists", "arithmetic", "no selection"),
        after_look="This control was added after a trial.",
    )
    yield prediction(
        "dispersal",
        f"Pulsed rain raises wanderlust by more than {LEAST_DISPERSAL} over no selection",
        exceeds("dispersal", "pulsed", "no selection", LEAST_DISPERSAL),
        after_look="The control and the bar were added after a run that had only steady rain.",
    )


def draw(design: VariabilityDesign, found: dict[str, Traits]) -> Figure:
    figure, axes = panels(2, 2, size=(11, 7.8))
    (learners, dispersal), (generalists, dependence) = axes
    for panel, (trait, unit) in zip(
        (learners, generalists, dispersal), TRAITS.items(), strict=True
    ):
        for name, (colour, line) in LINES.items():
            if trait == "learners" or "fixed diet" not in name:
                style = {"color": colour, "linestyle": line, "label": name}
                draw_band(panel, range(design.generations), found[name][trait], **style)
        panel.set(title=trait.capitalize(), xlabel="generation", ylabel=unit)
        panel.set(ylim=(0, MOST_WANDERLUST if trait == "dispersal" else 1.02))
        panel.locator_params(axis="x", integer=True)
    keys = learners.get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=len(LINES), frameon=False)

    means = {BASELINE: "pulsed"} | {n: f"baseline {n:g}" for n in design.baselines}
    labels = [*(f"geometric,\nbaseline {n:,g}" for n in sorted(means)), "arithmetic"]
    names = [*(means[n] for n in sorted(means)), "arithmetic"]
    breadths = np.transpose([final(found[name]["generalists"]) for name in names])
    draw_error_bars(dependence, labels, breadths, color=BLUE, linestyle="")
    dependence.plot(np.arange(len(names)) + 0.1, breadths.T, ".", color=BLUE, alpha=0.3)
    dependence.axhline(final(found["no selection"]["generalists"]).mean(), color=GREY, ls=":")
    dependence.set(title="Generalists in pulsed rain, by how fitness is averaged", ylim=(0, 1.02))
    dependence.set(ylabel="final diet breadth", xlim=(-0.5, len(names) - 0.5))
    return figure
