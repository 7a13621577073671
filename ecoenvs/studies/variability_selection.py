"""What does a pulsed climate select, as its period goes from far under a life to far over one?

Nisioti et al. (2021, section 3.1.1) expect instinct where nothing changes, an inborn response to a
cue or learning where something does, and generalists that outlast specialists in droughts. Here
lineages compete by births in one rift valley, a torus with predators, thirst and nights, but no
tools or game. The foragers are scripted and their genes set the script, so this shows what
selection favours, and not what emerges. A life lasts about 2,600 steps. Rain is wet and dry by
equal turns, and each run begins and ends in the middle of a wet spell. The wet spells of each
period, and a steady rain, are set to grow the same mean supply of food. There are three trials.

**Minds.** We make red berries poisonous in a drought, and blue ones at other times. The drought
that they follow is either the rain's or the soil's, which comes some 2,000 steps later and which
the air shows. Five lineages start equal, and 2% of the young draw theirs afresh. Three are
instincts: to eat red, blue or neither. One has memory: it picks by the driest air of late, with an
inborn rule that is right for the soil. One learns: it guesses, and shifts when it is poisoned.
No mind has a cost but its mistakes.

**Diets.** There are no berries. Generalists start equal with specialists in bananas, which wilt in
a drought, and in jelly beans, which last by the lakes. A specialist gets 1.8 times the energy from
its food and 0.2 times from the other, which it passes by. Nothing mutates.

**Descendants.** One population of generalists mates and mutates in its diet, and in the home range
beyond which it turns back towards its birthplace. Here specialists digest an even mix best, with a
`diet_curvature` of 1.5. The split is twice the share in the rarer of the diet's two outer fifths.

Each world also has a neutral gene that starts and mutates as the others do. A lineage wins if its
last share exceeds a neutral allele's by more than 0.25. A population that dies out is judged by
its last census. The design was piloted in 21 runs on other seeds, and the predictions were then
fixed. Two that are marked as the hypothesis's own were kept although the pilots went against them.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, YELLOW, panels
from ecoenvs.envs.rift_valley.parameters import ITEMS, TOOL_ITEMS
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, NewWorld
from ecoenvs.evolution.experiment import Experiment, merged
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    all_of,
    calibration,
    difference,
    exact,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band, draw_error_bars
from ecoenvs.studies.helpers.food_supply import food_supply, match_supply
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.lineages import NEUTRAL, neutral_gene
from ecoenvs.studies.helpers.omnivore import DROUGHT, Omnivore
from ecoenvs.world.climate.tick import SOIL_HUMIDITY
from ecoenvs.world.rain.patterns import Pulse

DISCUSSION = """
The period picks the mind. Change that is too fast to learn favours an instinct that avoids the
choice, and change over one to five lives favours learning. With no change, or with spells too short
to dry the soil, the right instinct ties with memory, which then makes the same choice at no cost.
Where the air is a true cue, the lineage with memory beats learning. But it does no worse without
its memory, so what wins there is the inborn response to a cue, and nothing here shows that memory
pays. All of this rests on berries that we tied to the drought.

Specialists in the food that wilts do die out in the first long drought. But droughts did not favour
generalists, who prevail in steady rain too. Only one to five of them outlived the first drought of
6,000 steps, and the one of 24,000 left only specialists in the food that lasts. In the pilots,
whose dry spells had a rain of 0.3 on a smaller torus, the shorter drought did that too.

Long droughts prevent the split that steady rain allows, as the descendants turn to jelly beans.
They also end twice as far from their birthplaces, and not if their range is fixed. Diet and range
evolved together, so the range may follow from the diet and not from the drought itself.
"""

STEADY = 0  # in the place of a period
TICK, CENSUS = 50, 1000  # steps
PHASE = 0.25  # the middle of a wet spell
SLOTS_EACH = 6  # for each founder
WINNING = 0.25
PILOTED = "A pilot pointed this way."

LAND: dict[str, Any] = {
    "items": tuple(item for item in ITEMS if item.name not in TOOL_ITEMS),
    "water_table": -2.5,
}
VALLEY = {
    **LAND,
    **{"observation": "symbols", "tools": False, "game": False},
    **{"bodies": True, "diet_foods": ["banana"]},
    # The script needs the switch. Berries grow only if a trial says so, and never swap by chance.
    **{"berries": True, "berry_density": 1e-12, "berry_swap_steps": 10**12},
}
MINDS = {"red": PINK, "blue": BLUE, "neither": ORANGE, "memory": YELLOW, "learning": GREEN}
DIETS = {"jelly beans": PINK, "both": GREEN, "bananas": YELLOW}
ANCESTRAL_RANGE, DOUBLINGS = 40, 3  # a home range may double or halve so many times
RANGES = [ANCESTRAL_RANGE / 2**DOUBLINGS, ANCESTRAL_RANGE * 2**DOUBLINGS]
neutral = functools.partial(neutral_gene, "policy.thirsty", Omnivore().thirsty)


def lineages(names: Any, sets: dict[str, list[Any]]) -> dict[str, Any]:
    return {"lineage": {"choices": list(names), "sets": sets}, **neutral(choices=list(names))}


OF_MINDS = {
    "parameters": {"berry_density": 0.003},
    "genes": lineages(
        MINDS,
        {
            "policy.eats_berries": [True, True, False, True, True],
            "policy.likes_red": [1, 0, 1, 1, 0.5],
            "policy.reads_air": [False, False, False, True, False],
            "policy.learns": [False, False, False, False, True],
        },
    ),
}
OF_DIETS = {
    "parameters": {"diet_curvature": 1},
    "genes": lineages(DIETS, {"env.diet": [0.1, 0.5, 0.9]}),
    "optimiser": {"mutation_rate": 0},
}
OF_DESCENDANTS = {
    "parameters": {"diet_curvature": 1.5, "mating": True, "mating_range": 32},
    "genes": {
        "env.diet": {},
        "range": {
            **{"low": RANGES[0], "high": RANGES[1], "log": True},
            "sets": {"policy.home_range": RANGES},
        },
        **neutral(),
    },
    "optimiser": {"mutation_rate": 0.2, "mutation_size": 0.1},
}


class Contest(NamedTuple):
    settings: dict[str, Any]
    """Those of its experiment."""
    berries_follow: str = ""
    """The drought of the "rain" or of the "soil"."""
    forgetting: float = Omnivore().forgetting

    def but(self, changes: dict[str, Any]) -> "Contest":
        return self._replace(settings=merged(self.settings, changes))


TRIALS = {
    "rain": Contest(OF_MINDS, "rain"),
    "soil": Contest(OF_MINDS, "soil"),
    "diets": Contest(OF_DIETS),
    "descendants": Contest(OF_DESCENDANTS),
}
KNOCK_OUTS = {
    "no learning": TRIALS["rain"].but(
        {"genes": {"lineage": {"sets": {"policy.learns": [False] * len(MINDS)}}}}
    ),
    "no memory": TRIALS["soil"]._replace(forgetting=1),
    "no specialism": TRIALS["diets"].but(
        {"genes": {"lineage": {"sets": {"env.diet": [0.5] * len(DIETS)}}}}
    ),
    "fixed range": TRIALS["descendants"].but(
        {"genes": {"range": {"sets": {"policy.home_range": [ANCESTRAL_RANGE] * 2}}}}
    ),
}

Period = Annotated[int, Field(ge=4 * TICK, le=10**9, multiple_of=4 * TICK)]


class VariabilityDesign(StudyDesign):
    runs: Replicates = 10
    """Populations in each trial and climate."""
    periods: Annotated[tuple[Period, ...], Field(min_length=1)] = (200, 800, 3000, 12000, 48000)
    """The steps in a wet spell and a dry one. Knock-outs are tried in the second longest."""
    steps: Annotated[Count, Field(multiple_of=CENSUS)] = 48000
    """How long each population lives."""
    wet: Annotated[float, Field(gt=0.5, le=1)] = 0.9
    """The rain in the wet spells of the longest period."""
    dry: Annotated[float, Field(ge=0, lt=0.5)] = 0.35
    """The rain in every dry spell."""
    founders: Count = 180
    """Foragers at the start."""
    size: Annotated[int, Field(ge=64, le=4096)] = 160
    """The side of the torus, in cells."""
    maps: Replicates = 16
    """Landscapes on which the food supplies are matched, and as many on which that is checked."""

    QUICK: ClassVar = {
        **{"runs": 2, "periods": (400,), "steps": 1000},
        **{"founders": 30, "size": 64, "maps": 2},
    }

    def longest(self, count: int) -> list[int]:
        return sorted(set(self.periods))[-count:]

    def knock_out_period(self) -> int:
        return self.longest(2)[0]

    def pulse(self, period: int, wet: float) -> Pulse:
        return Pulse(wet=wet, dry=self.dry, wet_steps=period // 2, dry_steps=period // 2)


Counts = dict[str, np.ndarray]
"""Each measure, by run and census."""
Found = dict[tuple[str, int], Counts]
"""By trial or knock-out, and period."""


def matched_climates(design: VariabilityDesign, maps: range) -> dict[int, Pulse | float]:
    *shorter, longest = design.longest(len(design.periods))
    like = design.pulse(longest, design.wet)

    def matched(rain: Callable[[float], Any]) -> Any:
        return rain(match_supply(rain, design.dry, 1, maps, design.size, like, **LAND))

    pulses = {period: matched(functools.partial(design.pulse, period)) for period in shorter}
    return {**pulses, longest: like, STEADY: matched(float)}


def population(design: VariabilityDesign, trial: Contest, rain: Pulse | float) -> BirthsEvaluator:
    valley = VALLEY | {"size": design.size, "valley_width": design.size, "precipitation": rain}
    valley |= {"num_agents": design.founders, "max_agents": SLOTS_EACH * design.founders}
    valley |= {"phase": PHASE} if isinstance(rain, Pulse) else {}
    script = Omnivore(patience=0, chases=False, forgetting=trial.forgetting)
    common = {
        "env": "RiftValley-v0",
        "parameters": valley,
        "life": {"policy": script, "steps": CENSUS},
        "optimiser": {"kind": "births", "sampled_deaths": 0},
    }
    experiment = Experiment.from_keywords(**merged(common, trial.settings))
    return BirthsEvaluator(GenomeDecoder(experiment), lambda: None)


def names_of(trial: Contest) -> list[str]:
    return trial.settings["genes"].get("lineage", {}).get("choices", [])


def founders(design: VariabilityDesign, trial: Contest, seed: int) -> np.ndarray:
    """Genomes by slot. Lineages and neutral alleles are dealt out evenly, and independently."""
    genomes = np.full((SLOTS_EACH * design.founders, len(trial.settings["genes"])), 0.5)
    if kinds := len(names_of(trial)):
        turn = np.random.default_rng(seed).permutation(design.founders)
        genomes[: design.founders] = (np.column_stack([turn, turn // kinds]) % kinds + 0.5) / kinds
    return genomes


def is_drought(world: Any, of: str) -> bool:
    """For the rain, whether it would in time dry the soil that far."""
    history = world.land.soil_history
    wetness = world.rain if of == "rain" else history[world.land.tick % len(history)]["soil"]
    return bool(SOIL_HUMIDITY * wetness < DROUGHT)


def split(genes: np.ndarray) -> float:
    return 2 * min(np.mean(genes < 0.2), np.mean(genes > 0.8))


def census(world: BirthsEvaluator, trial: Contest) -> dict[str, float]:
    living, names = world.living(), names_of(trial)
    genes = world.settings.genomes(world.heredity["alleles"][0, living]).T
    if names:
        labels = *names, *(f"{NEUTRAL} {name}" for name in names)
        alleles = (genes * len(names)).astype(int)
        shares = [np.mean(gene == allele) for gene in alleles for allele in range(len(names))]
        return dict(zip(labels, shares, strict=True))
    diet, home_range, drifting = genes
    return {
        "split": split(diet),
        f"{NEUTRAL} split": split(drifting),
        "diet": diet.mean(),
        "doublings of range": DOUBLINGS * (2 * home_range.mean() - 1),
        f"{NEUTRAL} doublings of range": DOUBLINGS * (2 * drifting.mean() - 1),
        "cells from birthplace": np.hypot(*world.runner.minds["from_birthplace"][living].T).mean(),
    }


def compete(design: VariabilityDesign, trial: Contest, rain: Pulse | float, seeds: range) -> Counts:
    world, runs = population(design, trial, rain), []
    state, stride = world.runner.worlds, TICK if trial.berries_follow else CENSUS
    row = state.row()
    for seed in seeds:
        world.populate(NewWorld(seed, world.settings.alleles(founders(design, trial, seed))))
        rows: list[dict[str, float]] = []
        for step in range(0, design.steps + 1, stride):
            world.live_until(step)
            if trial.berries_follow:
                state["red_is_poison"][:] = is_drought(row, trial.berries_follow)
            if step % CENSUS == 0:
                alive = len(world.living())
                totals = {name: world.heredity[name][0] for name in ("agent_steps", "deaths")}
                totals |= {"population": alive, "births refused": state["totals.births_refused"][0]}
                rows.append((census(world, trial) if alive else rows[-1]) | totals)
        runs.append(rows)
    return {name: np.array([[row[name] for row in rows] for rows in runs]) for name in runs[0][0]}


def run(design: VariabilityDesign, job: Job) -> Claims:
    climates = matched_climates(design, job.seeds(design.maps, 10**7))
    cases = [(name, period) for name in TRIALS for period in climates]
    cases.remove(("soil", STEADY))  # where the soil and the rain agree
    cases += [(name, design.knock_out_period()) for name in KNOCK_OUTS]
    trials, seeds = TRIALS | KNOCK_OUTS, job.seeds(design.runs)
    work = [(design, trials[name], climates[period], seeds) for name, period in cases]
    found = dict(zip(cases, job.map(compete, work, "Competing"), strict=True))
    rows = [
        (name, period or "steady", run, CENSUS * number, measure, value)
        for (name, period), counts in found.items()
        for measure, values in counts.items()
        for (run, number), value in np.ndenumerate(values)
    ]
    job.write_rows("censuses", ("trial", "period", "run", "step", "measure", "value"), rows)
    yield from calibrate(design, job, climates, found)
    found["soil", STEADY] = found["rain", STEADY]
    job.write_figure("variability-selection", draw(design, list(climates), found))
    yield from judge_minds(design, found)
    yield from judge_diets(design, found)
    yield from judge_descendants(design, found)


def calibrate(
    design: VariabilityDesign, job: Job, climates: dict[int, Any], found: Found
) -> Claims:
    fresh = job.seeds(design.maps, 2 * 10**7)
    supply = {n: food_supply(rain, fresh, design.size, **LAND) for n, rain in climates.items()}
    steady = supply.pop(STEADY)
    ratios = {
        f"{period:,}, wet at {climates[period].wet}": near(food / steady, 1, 0.05)
        for period, food in supply.items()
    }
    yield calibration(
        "food-is-matched",
        "On fresh land, each period grows the food of the steady rain to within 5%",
        all_of(ratios).worded(f"against steady rain of {climates[STEADY]}, {{}}"),
    )
    alive, refused, lived, deaths = (
        np.concatenate([counts[name][:, -1] for counts in found.values()])
        for name in ("population", "births refused", "agent_steps", "deaths")
    )
    value = (
        f"{np.count_nonzero(alive)} of {len(alive)} lasted, with {lived.mean() / design.steps:.0f} "
        f"alive on average and lives of {lived.sum() / max(deaths.sum(), 1):,.0f} steps; "
        f"{np.count_nonzero(refused)} ran out of slots"
    )
    yield calibration(
        "populations-last",
        "Nine populations in ten last to the end, and none is limited by its slots",
        exact(np.mean(alive > 0) >= 0.9 and not refused.any(), value),
    )


def last(found: Found, trial: str, period: int, measure: str) -> np.ndarray:
    return found[trial, period][measure][:, -1]


def beats_drift(found: Found, trial: str, period: int, measure: str, by: float = 0) -> Finding:
    ours, drifting = (last(found, trial, period, one) for one in (measure, f"{NEUTRAL} {measure}"))
    return difference(ours, drifting, by)


def wins(found: Found, trial: str, periods: list[int], lineage: str) -> Finding:
    return all_of({f"{n:,}": beats_drift(found, trial, n, lineage, WINNING) for n in periods})


def beats_steady(found: Found, trial: str, periods: list[int], measure: str) -> Finding:
    steady = last(found, trial, STEADY, measure)
    return all_of({f"{n:,}": difference(last(found, trial, n, measure), steady) for n in periods})


def needs(found: Found, trial: str, knock_out: str, period: int, measure: str) -> Finding:
    return difference(last(found, trial, period, measure), last(found, knock_out, period, measure))


def judge_minds(design: VariabilityDesign, found: Found) -> Claims:
    period, steady = design.knock_out_period(), found["rain", STEADY]
    yield prediction(
        "instinct-in-steady-rain",
        "In steady rain, the right instinct ends with a larger share than learning",
        difference(steady["red"][:, -1], steady["learning"][:, -1]),
        PILOTED,
    )
    yield prediction(
        "instinct-in-fast-change",
        "If berries follow the rain, the instinct to eat neither wins at the shortest period",
        wins(found, "rain", [min(design.periods)], "neither"),
        PILOTED,
    )
    yield prediction(
        "learning-in-slow-change",
        "If berries follow the rain, learning wins at the three longest periods",
        wins(found, "rain", design.longest(3), "learning"),
        PILOTED,
    )
    yield prediction(
        "memory-with-a-true-cue",
        "If berries follow the soil, memory wins at the two longest periods",
        wins(found, "soil", design.longest(2), "memory"),
        PILOTED,
    )
    yield calibration(
        "learning-knocked-out",
        "The learners' share is larger than if they keep to their first guess",
        needs(found, "rain", "no learning", period, "learning"),
    )
    yield prediction(
        "memory-knocked-out",
        "The share of those with memory is larger than if they know only the air of the moment",
        needs(found, "soil", "no memory", period, "memory"),
    )


def judge_diets(design: VariabilityDesign, found: Found) -> Claims:
    period = design.knock_out_period()
    after_drought = -(-min(3 * period // 4, design.steps) // CENSUS)

    def lost(lineage: str, trial: str = "diets", climate: int = period) -> np.ndarray:
        return (found[trial, climate][lineage][:, after_drought] == 0).astype(float)

    controls = {
        "in steady rain": lost("bananas", climate=STEADY),
        "a neutral allele": lost(f"{NEUTRAL} bananas"),
        "with no specialism": lost("bananas", "no specialism"),
    }
    yield prediction(
        "banana-specialists-die-out",
        f"Banana specialists die out by the end of the first drought of {period // 2:,} steps, "
        "in more runs than each control does",
        all_of({name: difference(lost("bananas"), one) for name, one in controls.items()}),
        PILOTED,
    )
    yield prediction(
        "generalists",
        "The hypothesis's own: generalists end with a larger share at the two longest periods "
        "than in steady rain",
        beats_steady(found, "diets", design.longest(2), "both"),
    )
    yield prediction(
        "drought-specialists",
        "Jelly bean specialists win at the two longest periods, and have a larger share than "
        "with no specialism",
        all_of(
            {
                "against drift": wins(found, "diets", design.longest(2), "jelly beans"),
                "against the knock-out": needs(
                    found, "diets", "no specialism", period, "jelly beans"
                ),
            }
        ),
        PILOTED,
    )


def judge_descendants(design: VariabilityDesign, found: Found) -> Claims:
    long, period, cells = design.longest(2), design.knock_out_period(), "cells from birthplace"
    yield prediction(
        "split-in-steady-rain",
        "In steady rain, the descendants split further in diet than in the neutral gene",
        beats_drift(found, "descendants", STEADY, "split"),
        PILOTED,
    )
    yield prediction(
        "split-by-pulses",
        "The hypothesis's own: they split further at the two longest periods than in steady rain",
        beats_steady(found, "descendants", long, "split"),
    )
    yield prediction(
        "dispersal",
        "At the two longest periods, they end further from their birthplaces than in steady rain",
        beats_steady(found, "descendants", long, cells),
        PILOTED,
    )
    controls = {
        "doublings of range, against the neutral gene's": beats_drift(
            found, "descendants", period, "doublings of range"
        ),
        "cells, against a fixed range": needs(found, "descendants", "fixed range", period, cells),
    }
    yield prediction(
        "dispersal-evolves",
        f"At a period of {period:,}, selection widens their range, and so takes them further",
        all_of(controls),
    )


def draw(design: VariabilityDesign, periods: list[int], found: Found) -> Figure:
    figure, axes = panels(2, 3, size=(14, 8))
    (rain, soil, splits), (diets, course, cells) = axes
    share, drift = "share at the end", {"color": GREY, "linestyle": ":"}

    def across(panel: Any, trial: str, colours: dict[str, str], **labels: Any) -> None:
        for place, (measure, colour) in enumerate(colours.items()):
            values = np.transpose([last(found, trial, period, measure) for period in periods])
            x = np.arange(len(periods)) + 0.04 * (place - len(colours) / 2)
            style = drift if measure.startswith(NEUTRAL) else {"color": colour}
            label = "neutral gene" if measure.startswith(NEUTRAL) else measure
            draw_error_bars(panel, x, values, label=label, elinewidth=0.7, **style)
        panel.set_xticks(range(len(periods)), [f"{n:,}" if n else "steady" for n in periods])
        panel.set(xlabel="period of the rain, in steps", **labels)

    minds = MINDS | {f"{NEUTRAL} learning": GREY}
    across(rain, "rain", minds, title="Minds, if berries follow the rain", ylabel=share)
    across(soil, "soil", minds, title="Minds, if berries follow the soil", ylabel=share)
    across(diets, "diets", DIETS | {f"{NEUTRAL} both": GREY}, title="Diets", ylabel=share)
    colours = {"split": BLUE, f"{NEUTRAL} split": GREY}
    across(splits, "descendants", colours, title="Descendants: two diets from one", ylabel="split")
    distance = "cells from birthplace"
    across(cells, "descendants", {distance: BLUE}, title="Descendants: dispersal", ylabel=distance)
    period = design.knock_out_period()
    fixed = last(found, "fixed range", period, distance)[:, None]
    draw_error_bars(cells, [periods.index(period) + 0.1], fixed, label="fixed range", **drift)

    counts, steps = found["diets", period], range(0, design.steps + 1, CENSUS)
    for name, colour in DIETS.items():
        draw_band(course, steps, counts[name] * counts["population"], color=colour, label=name)
    for start in range(period // 4, design.steps, period):
        course.axvspan(start, start + period // 2, color=GREY, alpha=0.12, lw=0)
    course.set(title=f"Diets through droughts of {period // 2:,} steps", xlabel="step")
    course.set(ylabel="alive", xlim=(0, design.steps))
    for panel in (rain, soil, diets, splits):
        panel.set(ylim=(-0.05, 1.3), yticks=np.linspace(0, 1, 6))
    for panel in (course, cells):
        panel.set_ylim(0, 1.2 * panel.get_ylim()[1])
    for panel in figure.axes:
        panel.legend(frameon=False, loc="upper center", ncols=3)
    return figure
