"""Does pulsed rain favour learners, generalists and dispersal (Nisioti et al. 2021)?

Soil wets fast and dries slowly, so the steady rain that it is set against is not the same mean rain
but that which grows the same food. A life is a quarter of a pulse's cycle, so a lineage meets each
quarter in turn, and grows by the geometric mean over them.
"""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.display.charts import BLUE, ORANGE, panels
from ecoenvs.studies.helpers.food_supply import food_supply, match_supply
from ecoenvs.studies.helpers.omnivore import Omnivore
from ecoenvs.studies.helpers.replicates import evolve_quietly, side_by_side
from ecoenvs.studies.study import Claim, Claims, estimate, exceeds, write_table
from ecoenvs.world.items import BANANA, JELLY_BEAN
from ecoenvs.world.rain.patterns import Pulse

PULSE, QUARTERS = Pulse(), 4
GENERALIST = 0.7  # what it gets from each food, as a share of what a specialist does
# From the jelly bean's specialist, by way of the generalist, to the banana's. Keys are symbols.
DIETS = {
    2: [JELLY_BEAN.reward * share for share in (1, GENERALIST, 0)],
    3: [BANANA.reward * share for share in (0, GENERALIST, 1)],
}
WORTH = {f"{at}[{food}]": DIETS[food] for at in ("env.worth", "memory.appeal") for food in DIETS}
EXPERIMENT: dict[str, Any] = {
    "env": "Climate-v0",
    "parameters": {"observation": "symbols"},
    "life": {"policy": Omnivore(), "steps": PULSE.cycle() // QUARTERS},
    "genes": {
        "diet": {"low": -1, "high": 1, "sets": WORTH},
        "policy.learns": {"choices": [False, True], "cost": 2},
        "policy.likes_groves": {"choices": [False, True]},
        "policy.wanderlust": {"high": 0.2},
    },
    "fitness": {"mean": "geometric", "baseline": 10},
    "worlds": 2,
    "final_worlds": 1,
}
COLOURS = {"pulsed": BLUE, "steady": ORANGE}
FAVOURED = {"learners": "share of learners", "generalists": "diet breadth", "dispersal": "urge"}


def traits(history: np.ndarray) -> dict[str, np.ndarray]:
    """Breadth is that of the mean diet: 1 for the generalist and 0 for either specialist."""
    return {
        "learners": history["policy.learns=True"],
        "generalists": 1 - abs(history["diet"]),
        "dispersal": history["policy.wanderlust"],
        "diet": history["diet"],
        "fitness": history["mean"],
    }


def run(out: Path, quick: bool) -> Claims:
    seeds, population, generations = (range(2), 4, 2) if quick else (range(12), 24, 20)
    maps, side = (2, 64) if quick else (12, 256)
    level = match_supply(float, PULSE.dry, PULSE.wet, range(1000, 1000 + maps), side)
    supply = [food_supply(rain, range(2000, 2000 + maps), side) for rain in (PULSE, level)]
    climates: dict[str, list[dict[str, Any]]] = {
        "pulsed": [{"precipitation": PULSE, "phase": n / QUARTERS} for n in range(QUARTERS)],
        "steady": [{"precipitation": level}] * QUARTERS,
    }
    experiment = EXPERIMENT | {"population": population, "generations": generations}

    def history(climate: str, seed: int) -> np.ndarray:
        conditions = [{"parameters": one} for one in climates[climate]]
        return evolve_quietly(experiment, conditions=conditions, seed=seed).history

    runs = side_by_side(history, list(itertools.product(climates, seeds)), "Evolving")
    found = dict(zip(climates, map(traits, np.split(np.array(runs), len(climates))), strict=True))

    rows = zip(*itertools.product(climates, seeds, range(generations)), strict=True)
    columns = {name: np.ravel([one[name] for one in found.values()]) for name in found["pulsed"]}
    keys = dict(zip(("climate", "seed", "generation"), rows, strict=True))
    write_table(out / "generations.csv", keys | columns)
    figure, axes = panels(1, len(FAVOURED), size=(12, 3.8))
    for panel, (trait, unit) in zip(axes, FAVOURED.items(), strict=True):
        for climate, colour in COLOURS.items():
            panel.plot(found[climate][trait].T, color=colour, alpha=0.2, linewidth=0.7)
            panel.plot(found[climate][trait].mean(axis=0), color=colour, linewidth=2, label=climate)
        panel.set(title=trait.capitalize(), xlabel="generation", ylabel=unit, ylim=0)
        panel.locator_params(axis="x", integer=True)
    axes[0].legend(frameon=False)
    figure.savefig(out / "variability-selection.png")

    ratio = supply[1].mean() / supply[0].mean()
    yield Claim(
        f"On fresh land, steady rain of {level} grows the pulses' food supply to within 5%",
        f"{estimate(supply[1])} against {estimate(supply[0])} on 1,000 cells",
        bool(abs(ratio - 1) < 0.05),
    )
    for trait, unit in FAVOURED.items():
        pulsed, steady = (one[trait][:, -5:].mean(axis=1) for one in found.values())
        statement = f"Pulsed rain favours {trait} more than steady rain does ({unit})"
        yield exceeds(statement, pulsed, steady)
