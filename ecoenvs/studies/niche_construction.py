"""Does sowing evolve under some droughts and not others, and does it then buffer the population?

Random brains breed in the small valley of the config `rift-valley-farmers`, for some 100
generations, and nothing is rewarded. Each meal leaves a seed. A sown bush belongs to nobody, and
fruits once, after 30 moist steps. At first a forager sows in about one step in 250. The rain
is steady, or half of the time is drought. A mild drought thins the wild plants and spares the crop.
A severe one kills it too, unless it is irrigated. The wet spells are set so that every climate
grows as much wild food. In each climate's sham, sowing keeps its cost and no bush ever fruits. One
more world has children born beside anyone, and so among strangers.

We count the share of meals that are sown fruit. An output of the brain that does nothing,
but whose genes start and mutate as an action's do, is the control for drift. Then three stocks
found fresh worlds in each kind of drought: those who evolved under mild droughts, the same with
sowing knocked out, and the foragers of that climate's sham. We note how many are left at the worst.

The crop and the climates were chosen in 25 pilot runs, on two seeds. After a trial of the whole
study, with two runs of each world, the predictions were fixed for fresh seeds.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, panels
from ecoenvs.studies.helpers import small_valleys
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    above,
    all_of,
    below,
    calibration,
    difference,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.food_supply import match_supply
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.small_valleys import (
    LAST,
    NEUTRAL_OUTPUT,
    Measures,
    SmallValley,
    draw_dots,
    mean_where,
)
from ecoenvs.world.rain.patterns import Pulse

DISCUSSION = """A population either takes up farming or hardly sows at all, so means over ten runs
have wide intervals. Farming arose in every climate and in no sham. It was rarest under long severe
droughts, but these runs do not show that the climate decides it. It arose as often among strangers,
which suggests that the sower's own harvest pays for it: this crop is quick.

Farming buffers a drought that spares the crop, and deepens the fall in a long one that kills it.
Those farmers had never met a severe drought. Much of this follows from our crop, which no mild
drought harms, and which cannot be stored. A bush that fruits again and again was left out, because
in a pilot its farmers multiplied until they met `max_agents`."""

CONFIG = "rift-valley-farmers"
LAND = ("items", "tick_steps", "soil_drying", "water_table")  # the keywords that decide wild food
CLIMATES = STEADY, MILD, BRIEF, LONG = "steady", "mild, long", "severe, brief", "severe, long"
DROUGHTS = CLIMATES[1:]
KINDS = REAL, SHAM, MIXED = "sowing", "sham", "mixed"
CHANGES: dict[str, dict[str, int]] = {
    REAL: {},
    SHAM: {"growing_steps": 10**9},
    MIXED: {"mixing": 1},
}
STOCKS = FARMERS, KNOCKED_OUT, FORAGERS = "farmers", "farmers who cannot sow", "foragers"
COUNTS = 20  # of the living, in each long cycle of a test
TEST_CYCLES = 3  # of which the first lets the founders settle
PILOTED = "The crop, the climates and the bounds were chosen on pilot seeds."

Results = dict[tuple[str, str], Measures]
Alive = dict[tuple[str, str], np.ndarray]
Genomes = list[np.ndarray]


class NicheDesign(StudyDesign):
    runs: Replicates = 10
    """Populations in each world."""
    cycles: Count = 15
    """How long each evolves, in cycles of a long drought and its wet spell."""
    long_steps: Count = 1000
    """The length of a long drought, and of the wet spell after it."""
    brief_steps: Count = 200
    """The same for a brief one."""
    steady_rain: Chance = 0.5
    """The rain whose wild food the other climates match."""
    mild_rain: Chance = 0.35
    """The rain in a mild drought."""
    severe_rain: Chance = 0.1
    """The rain in a severe one."""
    watched_steps: Count = 100
    """How long the founders and the last generation are watched."""
    survey_side: Count = 256
    """The side of the square of land on which climates are matched, in cells."""

    QUICK: ClassVar = {
        "runs": 2,
        "cycles": 2,
        "long_steps": 20,
        "brief_steps": 10,
        "watched_steps": 3,
        "survey_side": 32,
    }


def matched_climates(design: NicheDesign, seeds: range) -> dict[str, Pulse]:
    model = SmallValley(CONFIG, {}, 0).model
    land = {name: getattr(model, name) for name in LAND}

    def pulse(wet: float, dry: float, steps: int) -> Pulse:
        return Pulse(wet=wet, dry=dry, wet_steps=steps, dry_steps=steps)

    def matched(dry: float, steps: int) -> Pulse:
        wet = match_supply(
            lambda wet: pulse(wet, dry, steps), dry, 1, seeds, design.survey_side, steady, **land
        )
        return pulse(wet, dry, steps)

    steady = pulse(design.steady_rain, design.steady_rain, design.long_steps)
    return {
        STEADY: steady,
        MILD: matched(design.mild_rain, design.long_steps),
        BRIEF: matched(design.severe_rain, design.brief_steps),
        LONG: matched(design.severe_rain, design.long_steps),
    }


def valley_in(rain: Pulse, kind: str, seed: int) -> SmallValley:
    return SmallValley(CONFIG, {"precipitation": rain, "phase": 0} | CHANGES[kind], seed)


def evolve(design: NicheDesign, rain: Pulse, kind: str, seeds: range) -> tuple[Measures, Genomes]:
    valley, runs, genomes = valley_in(rain, kind, seeds[0]), [], []
    for run in range(len(seeds)):
        valley.found_at_random(run)
        founders = valley.watch(design.watched_steps)
        history = valley.live(design.cycles, 2 * design.long_steps)
        found = valley.summary(history) | {
            "crop_share": history.share("ate_fruit", "ate_plant", LAST),
            "seeds_sown": history.share("sowed", "ate_plant", LAST),
            "irrigated": history.rate("irrigated", LAST),
            "founders_chance": mean_where(founders.chances["sow"], founders.senses["seeds"] > 0),
        }
        genomes.append(valley.genomes())
        senses, chances, outputs = valley.watch(design.watched_steps)
        for name, values in (
            ("chance", chances["sow"]),
            ("logit", outputs["sow"]),
            ("neutral_logit", outputs[NEUTRAL_OUTPUT]),
        ):
            found[name] = mean_where(values, senses["seeds"] > 0)
        runs.append(found)
    return small_valleys.by_name(runs), genomes


def endure(design: NicheDesign, rain: Pulse, stock: Genomes, seeds: range) -> np.ndarray:
    """The number alive in fresh worlds, by run and count. Nothing mutates there."""
    valley, alive = valley_in(rain, REAL, seeds[0]), []
    for genomes, seed in zip(stock, seeds, strict=True):
        valley.found_from(genomes, seed)
        between = max(2 * design.long_steps // COUNTS, 1)
        alive.append(valley.live(TEST_CYCLES * COUNTS, between).population[COUNTS:])
    return np.array(alive)


def run(design: NicheDesign, job: Job) -> Claims:
    seeds, rains = job.seeds(design.runs), matched_climates(design, job.seeds(2, design.runs))
    job.write_rows(
        "climates", ("climate", "wet", "dry"), [(k, v.wet, v.dry) for k, v in rains.items()]
    )
    worlds = [(STEADY, MIXED), *((climate, kind) for kind in (REAL, SHAM) for climate in CLIMATES)]
    cases = [(design, rains[climate], kind, seeds) for climate, kind in worlds]
    evolved = dict(zip(worlds, job.map(evolve, cases, "Evolving"), strict=True))
    results = {world: measures for world, (measures, _) in evolved.items()}
    small_valleys.write_populations(job, ("climate", "world"), results)

    farmers, valley = evolved[MILD, REAL][1], valley_in(rains[MILD], REAL, 0)
    stocks = {
        FARMERS: farmers,
        KNOCKED_OUT: [valley.without(one, ["sow"]) for one in farmers],
        FORAGERS: evolved[MILD, SHAM][1],
    }
    tests = [(climate, stock) for climate in DROUGHTS for stock in STOCKS]
    work = [(design, rains[climate], stocks[stock], seeds) for climate, stock in tests]
    alive = dict(zip(tests, job.map(endure, work, "Testing"), strict=True))
    counts = [(*test, *where, n) for test in tests for where, n in np.ndenumerate(alive[test])]
    job.write_rows("droughts", ("climate", "stock", "run", "count", "population"), counts)
    job.write_figure("niche-construction", draw(design, results, alive))

    for name, statement, finding in (*sowing_claims(results), *buffering_claims(alive)):
        yield prediction(name, statement, finding, after_look=PILOTED)
    usual = results[STEADY, SHAM]["population"]
    fed = {one: near(results[one, SHAM]["population"] / usual, 1, 0.15) for one in DROUGHTS}
    statement = "In the shams, each climate feeds within 15% as many as steady rain does"
    yield calibration("matched", statement, all_of(fed))
    yield small_valleys.no_cap(results)


def sowing_claims(results: Results) -> Iterator[tuple[str, str, Finding]]:
    def crop(climate: str, kind: str = REAL) -> np.ndarray:
        return results[climate, kind]["crop_share"]

    real, sham, meals = results[STEADY, REAL], results[STEADY, SHAM], "{} of meals are sown fruit"
    neutral = np.ma.masked_invalid([one["neutral_logit"] for one in results.values()]).mean(axis=0)
    evolved = {
        "its chance in a step with a seed, and the founders'": difference(
            real["chance"], real["founders_chance"], by=0.05
        ),
        "and the sham's": difference(real["chance"], sham["chance"], by=0.05),
        "its logit, and the neutral one": difference(real["logit"], neutral.filled(np.nan)),
    }
    yield "sowing-evolves", "Under steady rain, sowing evolves", all_of(evolved)
    yield (
        "sowing-feeds-more",
        "It then feeds over twice as many as the sham does",
        above(real["population"] / sham["population"], 2).worded("{} times as many"),
    )
    yield (
        "sowing-without-kin",
        "Most meals come to be sown fruit even where children are born beside anyone",
        above(crop(STEADY, MIXED), 0.5).worded(meals),
    )
    yield (
        "mild-droughts",
        "Under droughts that spare the crop, over a quarter do",
        above(crop(MILD), 0.25).worded(meals),
    )
    yield (
        "severe-droughts",
        "Under long droughts that kill it, under a quarter do",
        below(crop(LONG), 0.25).worded(meals),
    )
    yield (
        "brief-droughts",
        "Brief severe droughts leave more farming than long ones, and less than steady rain",
        all_of(
            {
                "brief and long": difference(crop(BRIEF), crop(LONG)),
                "steady and brief": difference(crop(STEADY), crop(BRIEF)),
            }
        ),
    )
    irrigated = (results[BRIEF, kind]["irrigated"] for kind in (REAL, SHAM))
    yield (
        "irrigation",
        "Under brief severe droughts they irrigate more than in the sham",
        difference(next(irrigated), next(irrigated)).worded("in 1,000 steps, each does so {}"),
    )


def buffering_claims(alive: Alive) -> Iterator[tuple[str, str, Finding]]:
    fewest = {test: counts.min(axis=1) for test, counts in alive.items()}
    kept = {test: fewest[test] / counts.max(axis=1).clip(1) for test, counts in alive.items()}
    yield (
        "sowing-knock-out",
        "Under mild droughts, farmers are more numerous than when they cannot sow",
        difference(*(alive[MILD, stock].mean(axis=1) for stock in (FARMERS, KNOCKED_OUT))),
    )
    yield (
        "more-at-the-worst",
        "At the worst of a mild or a brief drought, more farmers than foragers are left",
        all_of(
            {one: difference(fewest[one, FARMERS], fewest[one, FORAGERS]) for one in (MILD, BRIEF)}
        ),
    )
    yield (
        "buffers-mild-droughts",
        "In a mild drought, farmers keep a greater share of their peak than foragers do",
        difference(kept[MILD, FARMERS], kept[MILD, FORAGERS]),
    )
    yield (
        "deepens-severe-droughts",
        "In a long severe one, foragers keep the greater share",
        difference(kept[LONG, FORAGERS], kept[LONG, FARMERS]),
    )


def draw(design: NicheDesign, results: Results, alive: Alive) -> Figure:
    figure, (top, bottom) = panels(2, 3, size=(14, 8))
    for panel, measure, label in (
        (top[0], "seeds_sown", "seeds sown for each meal"),
        (top[1], "crop_share", "share of meals that are sown fruit"),
        (top[2], "population", "number alive"),
    ):
        for kind, colour, shift in (MIXED, BLUE, 0), (REAL, GREEN, -0.25), (SHAM, GREY, 0.25):
            rows = {one: results[one, kind][measure] for one in CLIMATES if (one, kind) in results}
            draw_dots(panel, rows, colour, shift, kind)
        panel.set(xlabel=label)
    steps = 2 * design.long_steps * (np.arange(COUNTS, TEST_CYCLES * COUNTS) + 0.5) / COUNTS
    for panel, climate in zip(bottom, DROUGHTS, strict=True):
        for stock, colour in zip(STOCKS, (GREEN, ORANGE, GREY), strict=True):
            draw_band(panel, steps, alive[climate, stock], color=colour, label=stock)
        panel.set(title=f"{climate} droughts", xlabel="step", ylabel="number alive")
        panel.set_ylim(0, 1.25 * max(counts.mean(axis=0).max() for counts in alive.values()) + 1)
    bottom[1].legend(frameon=False, loc="upper center")
    return figure
