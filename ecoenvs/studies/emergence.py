"""Do foraging by sight, returning to water, avoiding predators and tools evolve from random brains?

Each seed is one run of the shipped config `rift-valley-brains`: two worlds of random brains, under
the valley's default rain, dangers and metabolism. Nothing is rewarded. The last generation then
founds fresh worlds, once intact and once blind to what a behaviour needs. The *harm* of that
knock-out is the share by which a rate for each forager gets worse. A behaviour is *confirmed* in a
seed if the harm exceeds a tenth, and exceeds the harm to the founders, and its 95% interval over
the paired worlds lies above 0.

| Behaviour | Blind to | Rate | Test worlds |
|---|---|---|---|
| foraging | Jelly beans and bananas | Plants eaten | The start of a wet spell |
| water | Water | Deaths of thirst | Mid-drought, and thirst kills in 250 steps |
| predators | Predators | Deaths by predation | A wet spell, and predators digest in 10 steps |
| tools | Nuts, stones and sticks | Nuts cracked | The start of a wet spell |

The tests are short, so that nobody starves or wanders into the desert, and two are harsher than the
world in which the brains evolved. Under the default dangers a predator's stomach limits its kills,
whatever its prey do. Blindness to game, which none of the four needs, is the sham. The
founders are the baseline, since some random brains go towards food by luck. The control for drift
is the bias of the network's value. It mutates like the bias towards each thing that is seen, but a
brain that does not learn never reads it.

The first world of each seed then lives on. Its last generation founds a fresh world, intact and
blind to game, and so does each script, on the same land and under the same rain.

The tests and their bars were chosen on a pilot seed. With brains that had no drives and no memory
of place, the test of water was confirmed in only one of ten seeds. With those but no reflex, the
brains did not hunt, and reached three quarters of the script's numbers. We chose the drives, the
memory, the reflex and the genes' ranges on 14 pilot seeds, and left the tests as they were. The
ranges let company only excite a strike: where it could also inhibit one, hunting arose in about a
quarter of pilot worlds. The claims were fixed before the run, whose seeds had not been used before.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field, model_validator

from ecoenvs.api.demography import Census
from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.evolution.assay import assay
from ecoenvs.evolution.results import Run
from ecoenvs.studies.helpers.claims import (
    Claims,
    above,
    all_of,
    below,
    difference,
    exact,
    prediction,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_band, draw_error_bars
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.lineages import NEUTRAL, Tally, evolve_replicate, knock_outs, tally

DISCUSSION = """All four behaviours evolve. A random brain already crafts now and then, so what the
test of tools shows is the search for nuts and materials, and not an invention. Likewise a brain is
built to know the way back to water. What evolves is that it goes there when thirsty.

A kill takes two foragers at once, and a lone try costs energy. The reflex to strike is built in, so
hunting is not counted among the behaviours that emerge. What evolves is the search for game, and
how much company it takes to strike. In the longer runs the brains average over 85% of the script's
numbers, but worlds differ so much that the interval includes that bar. The sham is not neutral for
brains that hunt: over a short test, those blind to game eat more plants and are killed less."""

CONFIG, SLOTS_EACH = "rift-valley-brains", 5  # slots for each founder
FIRST_SEED = 200  # those before it were seen while the brains were being designed
CYCLE = 2  # censuses in a cycle of the rain
LEAST_ALIVE, LEAST_GENERATIONS, LEAST_SHARE_OF_SCRIPT = 200, 100, 0.85
HOLDING_SEEDS, CONFIRMING_SEEDS = 0.9, 0.8  # the shares of the seeds that we aim for
SHAM = GAME = ("game",)
TREATMENTS = KNOCK_OUT, SHAMMED, FOUNDERS = "knock-out", "sham", "founders"
SCRIPTS = {"reference": "the script", "gatherer": "the script that never hunts"}
PILOTED = "The test was chosen on a pilot seed."


class KnockOutTest(NamedTuple):
    unseen: tuple[str, ...]
    """The symbols that its knock-out hides. The gene that is followed is the first one's bias."""
    rate: str
    is_good: bool
    """Whether a higher rate is the better."""
    valley: dict[str, Any]
    """The keywords of its test worlds."""
    harm: str
    drive: str = ""
    """A bodily sense whose lack should strengthen it. That weight counts with the bias."""


BEHAVIOURS = {
    "foraging": KnockOutTest(
        ("jelly_bean", "banana"), "ate_plant", True, {"phase": 0}, "eat fewer plants"
    ),
    "water": KnockOutTest(
        ("water",),
        "thirst",
        False,
        {"phase": 0.75, "thirst_steps": 250},
        "die more of thirst",
        "hydration",
    ),
    "predators": KnockOutTest(
        ("predator",), "predation", False, {"phase": 0, "digestion_steps": 10}, "are killed more"
    ),
    "tools": KnockOutTest(
        ("nut", "stone", "stick"), "cracked_nut", True, {"phase": 0}, "crack fewer nuts"
    ),
}


class EmergenceDesign(StudyDesign):
    runs: Replicates = 10
    """Seeds, each of two worlds."""
    founders: Count = 200
    """Foragers at the start of each world."""
    censuses: Annotated[Count, Field(ge=CYCLE)] = 60
    """The length of each run."""
    census_steps: Count = 6000
    """Steps between censuses. The default is half a cycle of the rain."""
    behaviours: Annotated[
        tuple[Literal["foraging", "water", "predators", "tools"], ...], Field(min_length=1)
    ] = ("foraging", "water", "predators", "tools")
    """Those to test."""
    test_worlds: Replicates = 10
    """Paired worlds for each knock-out."""
    test_steps: Count = 500
    """How long each of those lasts."""
    least_harm: Chance = 0.1
    """The least harm of a knock-out that counts."""
    long_runs: Annotated[int, Field(ge=0)] = 10
    """The seeds, from the first on, whose first world lives on."""
    more_censuses: Count = 60
    """How much longer it lives. Its descendants are then counted over two cycles of the rain."""

    QUICK: ClassVar = {
        "runs": 2,
        "founders": 20,
        "censuses": 2,
        "census_steps": 200,
        "behaviours": ("foraging",),
        "test_worlds": 2,
        "test_steps": 100,
        "long_runs": 0,
    }

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.long_runs > self.runs:
            raise ValueError(f"long_runs is {self.long_runs}, but there are only {self.runs} runs")
        return self

    def settings(self) -> dict[str, Any]:
        """With the defaults, these leave the config as it is shipped."""
        return {
            "parameters": {"num_agents": self.founders, "max_agents": SLOTS_EACH * self.founders},
            "life": {"steps": self.census_steps},
            "generations": self.censuses,
        }


class Outcome(NamedTuple):
    """What came of one seed."""

    alive: np.ndarray
    """The mean number alive since the census before, by census and world."""
    last: np.ndarray
    """Each world's row of history at the last census."""
    biases: dict[str, np.ndarray]
    """The mean of each behaviour's gene and of the neutral one, by stored generation."""
    harms: dict[tuple[str, str], np.ndarray]
    """By behaviour and treatment, with a value for each test world."""


def harm(behaviour: KnockOutTest, intact: Tally, blind: Tally) -> np.ndarray:
    """The share of the intact rate by which it is worse in each world. With no rate it is 0."""
    rise = blind.rates(behaviour.rate) - intact.rates(behaviour.rate)
    return (-rise if behaviour.is_good else rise) / (intact.rate(behaviour.rate) or math.inf)


def harms(design: EmergenceDesign, evolved: Run, seed: int) -> dict[tuple[str, str], np.ndarray]:
    found: dict[tuple[str, str], np.ndarray] = {}
    for name in design.behaviours:
        behaviour = BEHAVIOURS[name]
        common: dict[str, Any] = {"steps": design.test_steps, "worlds": design.test_worlds}
        common |= {"seed": seed, "parameters": behaviour.valley}
        last = knock_outs(evolved, {KNOCK_OUT: behaviour.unseen, SHAMMED: SHAM}, **common)
        for treatment in (KNOCK_OUT, SHAMMED):
            found[name, treatment] = harm(behaviour, last["intact"], last[treatment])
        first = (tally(evolved, "founders", lost, **common) for lost in ((), behaviour.unseen))
        found[name, FOUNDERS] = harm(behaviour, *first)
    return found


def biases(evolved: Run) -> dict[str, np.ndarray]:
    """Each world counts alike, however many live in it."""
    organism, means = evolved.best.decoder.organisms[0], []
    brain: Any = organism.policy
    outputs = brain.outputs(organism.env)
    for generation in evolved.stored_generations:
        living = evolved.genomes(generation)
        bias, drives = (
            living["genes"][f"memory.{one}"] for one in ("output_bias", "drive_weights")
        )
        followed = [bias[:, outputs.index("value")]]
        for one in BEHAVIOURS.values():
            gains = bias + drives[:, brain.drives.index(one.drive)] if one.drive else bias
            followed.append(gains[:, outputs.index(one.unseen[0])])
        genes, worlds = np.transpose(followed), living["world"]
        means.append(np.mean([genes[worlds == one].mean(0) for one in np.unique(worlds)], 0))
    return dict(zip((NEUTRAL, *BEHAVIOURS), np.transpose(means), strict=True))


def measure(design: EmergenceDesign, evolved: Run, seed: int) -> Outcome:
    history = evolved.history_by_world.reshape(design.censuses, -1)
    alive = history["mean_population"]
    return Outcome(alive, history[-1], biases(evolved), harms(design, evolved, seed))


def live_on(design: EmergenceDesign, evolved: Run, seed: int) -> dict[str, float]:
    """The mean number alive on one fresh land: of a longer run's brains, and of each script."""
    world, decoder = evolved.world(0), evolved.best.decoder
    world.step(design.more_censuses * design.census_steps)
    steps, alleles = 2 * CYCLE * design.census_steps, world.evaluator.survivors()["alleles"]
    alive = {
        name: assay(decoder, alleles, lost, steps, 1, seed, {}).worlds["mean_population"][0]
        for name, lost in (("brains", ()), ("blind to game", GAME))
    }
    model = decoder.organisms[0].env.replace(observation="symbols")
    for script in SCRIPTS:
        alive[script] = Census(model, script, steps, 100, 1, seed).counts["population"].mean()
    return alive


def run(design: EmergenceDesign, job: Job) -> Claims:
    seeds = job.seeds(design.runs, FIRST_SEED)

    def evolve(seed: int) -> Run:
        return evolve_replicate(job, CONFIG, seed, **design.settings())

    runs = job.map(evolve, [(seed,) for seed in seeds], "Evolving")
    cases = [(design, one, seed) for one, seed in zip(runs, seeds, strict=True)]
    outcomes, longer = job.map(measure, cases, "Knocking out"), {}
    if design.long_runs:
        lands = job.map(live_on, cases[: design.long_runs], "Living on")
        longer = {name: np.array([land[name] for land in lands]) for name in lands[0]}
        job.write_table("longer", longer)
    stored = [0 if one == "founders" else one + 1 for one in runs[0].stored_generations]
    write_tables(job, dict(zip(seeds, outcomes, strict=True)), stored)
    job.write_figure("emergence", draw(design, outcomes, stored, longer))
    yield from judge_populations(outcomes, longer)
    yield from judge_behaviours(design, outcomes)


def write_tables(job: Job, outcomes: Mapping[int, Outcome], stored: Sequence[int]) -> None:
    worlds, genes, tests = [], [], []
    for seed, one in outcomes.items():
        last = one.last[["world", "population", "depth", "refoundings"]].tolist()
        worlds += [(seed, *row, mean) for row, mean in zip(last, last_cycle(one), strict=True)]
        for name, means in one.biases.items():
            genes += [(seed, name, *pair) for pair in zip(stored, means, strict=True)]
        tests += [(seed, *test, *estimate(by_world)) for test, by_world in one.harms.items()]
    columns = "seed", "world", "alive at the end", "generations", "refoundings", "mean alive"
    job.write_rows("worlds", columns, worlds)
    job.write_rows("genes", ("seed", "gene", "census", "bias"), genes)
    job.write_rows("harms", ("seed", "behaviour", "treatment", "harm", "error"), tests)


def last_cycle(outcome: Outcome) -> np.ndarray:
    return outcome.alive[-CYCLE:].mean(axis=0)


def span(values: Any) -> str:
    return f"{np.min(values):,.0f} to {np.max(values):,.0f}"


def judge_populations(outcomes: Sequence[Outcome], longer: Mapping[str, np.ndarray]) -> Claims:
    alive = np.array([last_cycle(one) for one in outcomes])
    depth = np.array([one.last["depth"] for one in outcomes])
    count = int(((alive >= LEAST_ALIVE) & (depth >= LEAST_GENERATIONS)).all(axis=1).sum())
    needed = math.ceil(HOLDING_SEEDS * len(outcomes))
    yield prediction(
        "holds-the-valley",
        f"In at least {needed} of these {len(outcomes)} seeds, both worlds have a mean of "
        f"{LEAST_ALIVE} alive over the last cycle of the rain, and {LEAST_GENERATIONS} generations",
        exact(count >= needed, f"{count} do, with {span(alive)} alive, {span(depth)} generations"),
    )
    for script, name in SCRIPTS.items() if longer else ():
        brains, bar = longer["brains"], longer[script]
        heads = f"{span(brains)} alive against {span(bar)}, a share of {{}}"
        yield prediction(
            f"near-{script}",
            f"In a longer run, the brains number over {LEAST_SHARE_OF_SCRIPT} of {name}",
            above(brains / np.maximum(bar, 1), LEAST_SHARE_OF_SCRIPT).worded(heads),
            after_look="It was added to explain a pilot's gap." if script == "gatherer" else "",
        )
    if longer:
        yield prediction(
            "hunting",
            "After a longer run, fewer live if they are blind to game",
            above(1 - longer["blind to game"] / np.maximum(longer["brains"], 1), 0).worded(
                "a share of {} fewer"
            ),
        )


def mean_harms(outcomes: Sequence[Outcome], name: str, treatment: str) -> np.ndarray:
    return np.array([one.harms[name, treatment].mean() for one in outcomes])


def confirmed(outcomes: Sequence[Outcome], name: str, treatment: str, least: float) -> np.ndarray:
    found = [estimate(one.harms[name, treatment]) for one in outcomes]
    bars = np.maximum(mean_harms(outcomes, name, FOUNDERS), least)
    return np.array([one.mean > bar and one.low > 0 for one, bar in zip(found, bars, strict=True)])


def judge_behaviours(design: EmergenceDesign, outcomes: Sequence[Outcome]) -> Claims:
    least, seeds = design.least_harm, len(outcomes)

    def harmed(name: str, treatment: str, rule: Any) -> Any:
        count = confirmed(outcomes, name, treatment, least).sum()
        wording = f"harm {{}}, confirmed in {count} of {seeds}"
        return rule(mean_harms(outcomes, name, treatment), least).worded(wording)

    neutral = [one.biases[NEUTRAL][-1] for one in outcomes]
    for name in design.behaviours:
        behaviour, gene = BEHAVIOURS[name], [one.biases[name][-1] for one in outcomes]
        unseen, shuns = [f"`{one}`" for one in behaviour.unseen], name == "predators"
        in_need = f", with no {behaviour.drive} left," if behaviour.drive else ""
        yield prediction(
            name,
            f"Blind to {', '.join(unseen)}, evolved foragers {behaviour.harm}, by over {least:.0%}",
            harmed(name, KNOCK_OUT, above),
            after_look=PILOTED,
        )
        yield prediction(
            f"{name}-evolved",
            f"The knock-out of {name} harms the evolved more than the founders",
            difference(mean_harms(outcomes, name, KNOCK_OUT), mean_harms(outcomes, name, FOUNDERS)),
        )
        yield prediction(
            f"{name}-gene",
            f"The neutral gene ends above the bias towards {unseen[0]}"
            if shuns
            else f"The bias towards {unseen[0]}{in_need} ends above the neutral gene",
            difference(neutral, gene) if shuns else difference(gene, neutral),
        )
    shams = all_of({name: harmed(name, SHAMMED, below) for name in design.behaviours})
    yield prediction(
        "sham", f"Blindness to game does less harm than {least:.0%} in each test", shams
    )
    each = [confirmed(outcomes, name, KNOCK_OUT, least) for name in design.behaviours]
    count, needed = int(np.all(each, axis=0).sum()), math.ceil(CONFIRMING_SEEDS * seeds)
    yield prediction(
        "all-behaviours",
        f"In at least {needed} of these {seeds} seeds, all {len(each)} behaviours are confirmed",
        exact(count >= needed, f"They are in {count}"),
    )


def draw(
    design: EmergenceDesign,
    outcomes: Sequence[Outcome],
    stored: Sequence[int],
    longer: Mapping[str, np.ndarray],
) -> Figure:
    figure, axes = panels(2, 3, size=(13, 7))
    (heads, genes), tests = axes[:, 0], axes[:, 1:].ravel()
    alive = np.hstack([one.alive for one in outcomes])
    cycles = alive[: len(alive) // CYCLE * CYCLE].reshape(-1, CYCLE, alive.shape[1]).mean(axis=1)
    heads.plot(CYCLE * np.arange(1, len(cycles) + 1), cycles, color=BLUE, alpha=0.4, lw=1)
    for (script, name), style in zip(SCRIPTS.items(), ("--", ":"), strict=True) if longer else ():
        heads.axhline(longer[script].mean(), color=GREY, linestyle=style, label=name)
        heads.legend(frameon=False, loc="lower right")
    heads.set(title="each world", xlabel="census", ylabel="mean alive over a cycle", ylim=0)
    colours = dict(zip((*BEHAVIOURS, NEUTRAL), (GREEN, BLUE, PINK, ORANGE, GREY), strict=True))
    for name, colour in colours.items():
        draw_band(genes, stored, [one.biases[name] for one in outcomes], color=colour, label=name)
    genes.set(title="genes", xlabel="census", ylabel="bias towards what is seen")
    genes.legend(frameon=False, loc="lower left", ncols=2)
    for panel in tests[len(design.behaviours) :]:
        panel.set_visible(False)
    for panel, name in zip(tests, design.behaviours, strict=False):
        by_seed = np.transpose([mean_harms(outcomes, name, one) for one in TREATMENTS])
        places = np.arange(len(TREATMENTS))
        spread = places + np.linspace(-0.25, -0.05, len(outcomes))[:, None]
        panel.scatter(spread, by_seed, s=14, color=colours[name])
        draw_error_bars(panel, places + 0.1, by_seed, color="black", linestyle="")
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.axhline(design.least_harm, color=GREY, linestyle=":")
        panel.set_xticks(places, ["evolved,\nknock-out", "evolved,\nsham", "founders,\nknock-out"])
        panel.set(title=f"{name}: they {BEHAVIOURS[name].harm}", ylabel="harm, by seed")
    return figure
