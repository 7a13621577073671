"""When can hunting, calling, giving, sowing and copying spread from rarity in the rift valley?

A behaviour can evolve only if a few who have it outbreed the many who do not. Here a tenth of the
founders have one habit of the scripted `innovator`, and the rest lack it. It passes to their young
without mutation, and only births and deaths count. The land is a torus under steady rain, with
predators, thirst and nights as usual. A habit invades if its share of the living rises by more
than 0.05. A flag that does nothing is the control for drift.

Each habit is tried in two settings that differ in one respect: one where it should pay, and one
where it should not. The habits are scripted, so this shows where selection would favour them, and
not that they emerge. The settings were chosen in some thirty pilots of two or three seeds each,
and the predictions were fixed before the run on fresh seeds.
"""

from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import GREEN, GREY, PINK, panels
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, NewWorld
from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.studies.helpers.claims import Claims, above, below, check, near, prediction
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign

DISCUSSION = """These are settings at two ends, and not a map of where the boundary lies. Each habit
is a whole strategy that appears at once, as no mutation of a brain would. Callers invade residents
who already come to a call, which leaves open how that response began."""

CENSUSES = 12
LEAST_RISE = 0.05
SLOTS_EACH = 5  # for each founder
PLAIN = dict.fromkeys(("chases", "calls_for_help", "gives", "sows", "copies"), False)
PILOTED = "The setting was chosen on pilot seeds."


class Circumstances(NamedTuple):
    name: str
    valley: dict[str, Any]
    """Keywords of the valley."""
    script: dict[str, Any]
    """Those of the innovator, for all foragers."""


class Habit(NamedTuple):
    flags: dict[str, bool]
    """Those of the rare. The residents have the opposite of each."""
    always: Circumstances
    """Its name says what the rare do."""
    settings: tuple[Circumstances, ...]
    """Where it should pay, and where it should not."""


HABITS = {
    "hunting": Habit(
        {"chases": True},
        Circumstances(
            "Striking at big game without waiting for help, among gatherers,",
            {"graded_hunting": True, "small_game_density": 0},
            {"patience": 0},
        ),
        (
            Circumstances("the chance of a kill rises by degrees", {}, {}),
            Circumstances("one always fails and two never do", {"hunt_chances": (0, 1)}, {}),
        ),
    ),
    "calling": Habit(
        {"calls_for_help": True},
        Circumstances(
            "Calling by game that takes three hunters",
            {"several_calls": True, "hunters_needed": 3, "game_energy": 90, "precipitation": 0.45},
            {"needs_company": False, "patience": 40},
        ),
        (
            Circumstances("others come to the call", {}, {}),
            Circumstances("others ignore the call", {}, {"heeds_calls": False}),
        ),
    ),
    "giving": Habit(
        {"gives": True},
        Circumstances(
            "Feeding the hungry, where the young are born with little,",
            {"giving": True, "kin_tags": 64, "newborn_energy": 3},
            {},
        ),
        (
            Circumstances("only kin are fed", {}, {}),
            Circumstances("anyone is fed", {}, {"favours_kin": False}),
        ),
    ),
    "sowing": Habit(
        {"sows": True},
        Circumstances(
            "Sowing and irrigating in a dry land", {"sowing": True, "precipitation": 0.3}, {}
        ),
        (
            Circumstances("a bush fruits after 100 steps", {"growing_steps": 100}, {}),
            Circumstances("a bush fruits after 2,000 steps", {"growing_steps": 2000}, {}),
        ),
    ),
    "copying": Habit(
        {"copies": True, "tastes": False},
        Circumstances(
            "Watching others eat berries, in place of tasting them,",
            {"watching": True, "berries": True},
            {},
        ),
        (
            Circumstances("the poison takes 60 energy", {"poison_energy": 60}, {}),
            Circumstances("the poison takes 1 energy", {"poison_energy": 1}, {}),
        ),
    ),
}
DRIFT = Habit(
    {"gives": True},  # which does nothing, as nobody can give
    HABITS["hunting"].always,
    (Circumstances("a flag that does nothing", {}, {}),),
)


class InvasionDesign(StudyDesign):
    runs: Replicates = 10
    """Populations in each setting."""
    founders: Count = 600
    """Foragers at the start."""
    rare: Chance = 0.1
    """The share of them that has the habit."""
    size: Count = 272
    """The side of the torus, in cells."""
    rain: Chance = 0.6
    """The steady rain, unless a habit has its own."""
    steps: Count = 6000
    """How long each population lives."""
    habits: tuple[Literal["hunting", "calling", "giving", "sowing", "copying"], ...] = (
        "hunting",
        "calling",
        "giving",
        "sowing",
        "copying",
    )
    """Those to try."""

    QUICK: ClassVar = {"runs": 2, "founders": 40, "size": 64, "steps": 1200, "habits": ("hunting",)}


def population(design: InvasionDesign, habit: Habit, setting: Circumstances) -> BirthsEvaluator:
    """It has one gene, whose second allele gives the habit."""
    valley = {"observation": "symbols", "size": design.size, "valley_width": design.size}
    valley |= {"precipitation": design.rain, "num_agents": design.founders}
    valley |= {"max_agents": SLOTS_EACH * design.founders}
    script = PLAIN | habit.always.script | setting.script
    sets = {f"policy.{flag}": [not value, value] for flag, value in habit.flags.items()}
    experiment = Experiment.from_keywords(
        env="RiftValley-v0",
        parameters=valley | habit.always.valley | setting.valley,
        life={"policy": "innovator", "parameters": script, "steps": design.steps},
        genes={"habit": {"choices": [False, True], "sets": sets}},
        optimiser={"kind": "births", "sampled_deaths": 0},
    )
    return BirthsEvaluator(GenomeDecoder(experiment), lambda: None)


def census_steps(design: InvasionDesign) -> np.ndarray:
    return design.steps * np.arange(CENSUSES + 1) // CENSUSES


def invade(design: InvasionDesign, habit: Habit, setting: Circumstances, seeds: range) -> Any:
    """The share with the habit, and the number alive, each by seed and census."""
    world, rare = population(design, habit, setting), round(design.rare * design.founders)
    shares, alive = np.zeros((2, len(seeds), CENSUSES + 1))
    for run, seed in enumerate(seeds):
        alleles = np.zeros((world.runner.slots, 1), np.uint16)
        chosen = np.random.default_rng(seed).permutation(design.founders)[:rare]
        alleles[chosen] = world.settings.levels - 1
        world.populate(NewWorld(seed, alleles, evolves=False))
        for census, step in enumerate(census_steps(design).tolist()):
            world.live_until(step)
            living = world.heredity["alleles"][0, world.living()]
            alive[run, census] = len(living)
            shares[run, census] = np.count_nonzero(living) / max(len(living), 1)
    return shares, alive


def run(design: InvasionDesign, job: Job) -> Claims:
    habits: dict[str, Habit] = {name: HABITS[name] for name in design.habits}
    habits["drift"] = DRIFT
    cases = [(name, setting) for name, habit in habits.items() for setting in habit.settings]
    work = [(design, habits[name], setting, job.seeds(design.runs)) for name, setting in cases]
    shares: dict[str, list[np.ndarray]] = {name: [] for name in habits}
    rows, steps = [], census_steps(design)
    for (name, setting), counted in zip(cases, job.map(invade, work, "Invading"), strict=True):
        shares[name].append(counted[0])
        rows += [
            (name, setting.name, run, steps[census], share, int(counted[1][run, census]))
            for (run, census), share in np.ndenumerate(counted[0])
        ]
    job.write_rows("shares", ("habit", "setting", "run", "step", "share", "population"), rows)
    job.write_figure("invasion", draw(design, shares))

    rises = {name: [one[:, -1] - one[:, 0] for one in both] for name, both in shares.items()}
    wording = "its share changes by {}"
    for name in design.habits:
        doing, (pays, fails) = habits[name].always.name, habits[name].settings
        yield prediction(
            f"{name}-invades",
            f"{doing} invades if {pays.name}",
            above(rises[name][0], LEAST_RISE).worded(wording),
            after_look=PILOTED,
        )
        yield prediction(
            f"{name}-stays-rare",
            f"{doing} does not invade if {fails.name}",
            below(rises[name][1], LEAST_RISE).worded(wording),
            after_look=PILOTED,
        )
    drift = near(rises["drift"][0], 0, LEAST_RISE).worded(wording)
    yield check("drift", "A flag that does nothing neither invades nor is lost", drift)


def draw(design: InvasionDesign, shares: dict[str, list[np.ndarray]]) -> Figure:
    figure, axes = panels(2, 3, size=(13, 7))
    for panel in np.ravel(axes)[len(shares) :]:
        panel.set_visible(False)
    for panel, (name, by_setting) in zip(np.ravel(axes), shares.items(), strict=False):
        colours = (GREEN, PINK) if name in HABITS else (GREY,)
        settings = HABITS.get(name, DRIFT).settings
        for share, setting, colour in zip(by_setting, settings, colours, strict=True):
            draw_band(panel, census_steps(design), share, color=colour, label=setting.name)
        panel.set(title=name, xlabel="step", ylabel="share of the living", ylim=(0, 1.25))
        panel.set_yticks(np.linspace(0, 1, 6))
        panel.legend(frameon=False, loc="upper left")
    return figure
