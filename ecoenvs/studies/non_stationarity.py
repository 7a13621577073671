"""Does deep RL struggle with a changing climate, as Nisioti et al. (2021) predict?

Short episodes at random phases would be a stationary mixture, so PPO has one unbroken life in each
climate. Every pulse swings between the same wet and dry, and is wet for as long as it takes to grow
the same food as the steady rain. Endless wet and endless drought tell what is hard about a spell
from what is hard about change.

Copies of PPO, world and all, are frozen at the end of the last wet spell of its youth and at the
end of the last dry one. Under steady rain they are frozen at the ages that the longest pulse gives.
All are then scored over the same whole cycles, as a share of what the reference forager earns in
those steps of its own life in the same world.

The study needs the `sb3` extra. Its comparisons were fixed after a full run on other seeds, and
are corrected together, as one family.
"""

import contextlib
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from loky import ProcessPoolExecutor
from matplotlib.figure import Figure
from pydantic import Field, model_validator
from threadpoolctl import threadpool_limits

from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, style
from ecoenvs.studies.helpers.claims import (
    Claim,
    Claims,
    above,
    all_of,
    calibration,
    difference,
    near,
    prediction,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.food_supply import food_supply, match_supply
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.lifelong import LifelongPPO
from ecoenvs.world.rain.patterns import Pulse

DISCUSSION = """PPO's share falls as the pulses lengthen, but with six lives in each climate only
one of those gaps outlasts the correction. The gap need not mean that change itself is hard. PPO was
still improving, and a pulsed life gives it less practice in the wet. With equal practice, the gap
in wet spells is about half as large and is not established."""

# Those of the baselines, with one world's 4,096 steps in place of 64 from each of 64.
SETTINGS = {
    "n_steps": 4096,
    "batch_size": 512,
    "n_epochs": 3,
    "gamma": 0.95,
    "gae_lambda": 0.9,
    "policy_kwargs": {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
}
PULSE = Pulse()
STEADY, WET, DRY = "steady", "always wet", "always dry"
LEARNER, AFTER_WET, AFTER_DRY = "keeps learning", "frozen after wet", "frozen after dry"
COLOURS = {LEARNER: GREEN, AFTER_WET: BLUE, AFTER_DRY: ORANGE}
FORAGERS = (*COLOURS, "reference")
SPELLS = {"all": "Whole cycles", "wet": "Wet spells", "dry": "Dry spells"}
STRIDE = 4_000  # steps between the points in the record of a life
AFTER_LOOK = {
    "wet-with-same-practice": "It was added when PPO proved to be still improving.",
    "learning-on-pays": "It pools comparisons in each climate, which were too noisy one by one.",
}

Shares = dict[str, dict[str, dict[str, np.ndarray]]]  # by climate, spell and forager, then by seed


class NonStationarityDesign(StudyDesign):
    periods: Annotated[tuple[Annotated[int, Field(ge=1000)], ...], Field(min_length=1)] = (
        2_000,
        8_000,
        32_000,
        128_000,
    )
    """Steps in a cycle of the rain, from the shortest to the longest."""
    seeds: Replicates = 6
    """Lives in each climate. One seed gives them all the same land and first weights."""
    youth: Count = 512_000
    """Steps before the scoring begins."""
    steps: Count = 768_000
    """The length of a life."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    """PPO's, which stays constant."""
    ent_coef: Annotated[float, Field(ge=0)] = 0.01
    """The weight of entropy in PPO's loss."""
    maps: Replicates = 16
    """Maps on which the food supply is matched, and it is checked on three times as many."""
    side: Annotated[int, Field(ge=32, le=1024)] = 128
    """Cells along a map for matching. Those for checking are twice as wide."""

    QUICK: ClassVar = {
        "periods": (2_000, 4_000),
        "seeds": 2,
        "youth": 4_000,
        "steps": 8_000,
        "maps": 2,
        "side": 32,
    }

    @model_validator(mode="after")
    def _has_whole_cycles(self) -> Self:
        if list(self.periods) != sorted(set(self.periods)):
            raise ValueError("periods must go from the shortest to the longest")
        if any(age % n for age in (self.youth, self.steps) for n in (*self.periods, STRIDE)):
            raise ValueError(f"youth and steps must be multiples of each period, and of {STRIDE}")
        if self.steps <= self.youth:
            raise ValueError("steps must exceed youth")
        return self

    def settings(self) -> dict[str, Any]:
        return SETTINGS | {"learning_rate": self.learning_rate, "ent_coef": self.ent_coef}


class Lifetime(NamedTuple):
    rain: Pulse | float
    calendar: Pulse
    """The spells that time the freezing."""
    youth: int
    steps: int

    def points(self) -> np.ndarray:
        return np.arange(0, self.steps + 1, STRIDE)

    def ages(self) -> np.ndarray:
        """When earnings are noted: at even intervals, and whenever a spell begins."""
        cycles = np.arange(self.calendar.cycle(), self.steps + 1, self.calendar.cycle())
        return np.unique([*self.points(), *cycles, *(cycles - self.calendar.dry_steps)])

    def scored(self) -> dict[str, np.ndarray]:
        """For each kind of spell, which of the stretches between `ages` count."""
        starts = self.ages()[:-1]
        grown, wet = starts >= self.youth, starts % self.calendar.cycle() < self.calendar.wet_steps
        spells = {"wet": grown & wet, "dry": grown & ~wet} if isinstance(self.rain, Pulse) else {}
        return {"all": grown} | spells


def pulse(period: int, wet_share: float) -> Pulse:
    wet_steps = round(period * wet_share)
    return Pulse(wet_steps=wet_steps, dry_steps=period - wet_steps)


def matched_climates(periods: tuple[int, ...], seeds: range, side: int) -> dict[str, Any]:
    climates: dict[str, Any] = {STEADY: match_supply(float, PULSE.dry, PULSE.wet, seeds, side)}
    for period in periods:
        rain = partial(pulse, period)
        is_default = period == PULSE.cycle()
        climates[f"{period:,}"] = (
            PULSE if is_default else rain(match_supply(rain, 0, 1, seeds, side))
        )
    return climates


def live(settings: dict[str, Any], life: Lifetime, seed: int) -> np.ndarray:
    """What each forager has earned by each age. Until it is frozen, a copy is the learner."""
    with threadpool_limits(1):
        ppo = LifelongPPO("ecoenvs/Climate-v0", seed, settings, precipitation=life.rain, phase=0)
        model, earned = ppo.life.model, []
        foragers = dict.fromkeys(COLOURS, ppo.life)
        foragers["reference"] = CompiledRunner(model, model.policies()["reference"], 1)
        foragers["reference"].reseed(ppo.life.worlds["seed"])
        freezing = {life.youth - life.calendar.dry_steps: AFTER_WET, life.youth: AFTER_DRY}
        for age in life.ages().tolist():
            ppo.run(age)
            if age in freezing:
                foragers[freezing[age]] = ppo.frozen()
            for forager in foragers.values():
                forager.run(steps=age)
            earned.append([forager.total_reward.item() for forager in foragers.values()])
    return np.transpose(earned)


@contextlib.contextmanager
def mapping_on(processes: int) -> Iterator[Any]:
    """Stable-Baselines3 draws from global generators, so lives cannot share a process at once."""
    if processes == 1:
        yield map
        return
    pool = ProcessPoolExecutor(processes, timeout=60)
    try:
        yield pool.map
    finally:
        pool.shutdown(kill_workers=True)


def shares_of(life: Lifetime, earned: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """`earned` is by seed, forager and age."""
    totals = {spell: np.diff(earned) @ counts for spell, counts in life.scored().items()}
    return {
        spell: dict(zip(COLOURS, total.T[:-1] / total.T[-1], strict=True))
        for spell, total in totals.items()
    }


def share_after_as_much_wet(life: Lifetime, earned: np.ndarray) -> np.ndarray:
    """For a life in endless wet: the learner's share at the ages at which it has had as many wet
    steps as the scored wet spells of its calendar give. `earned` is by seed, forager and age."""
    window = np.array([life.youth, life.steps]) * life.calendar.wet_steps / life.calendar.cycle()
    by_then = np.apply_along_axis(lambda one: np.interp(window, life.ages(), one), -1, earned)
    during = np.diff(by_then)[..., 0]
    return during[:, 0] / during[:, -1]


def draw(shares: Shares, life: Lifetime, records: dict[str, np.ndarray]) -> Figure:
    """`life` is that of the longest pulse."""
    figure = Figure(figsize=(12, 7.5), dpi=110, layout="constrained")
    rows: Any = [list(SPELLS), ["life"] * len(SPELLS)]
    axes = figure.subplot_mosaic(rows)
    pulses = [name for name in shares if "wet" in shares[name]]
    for (spell, title), control in zip(SPELLS.items(), (STEADY, WET, DRY), strict=True):
        panel, found = axes[spell], [shares[control]["all"], *(shares[p][spell] for p in pulses)]
        for shift, (forager, colour) in enumerate(COLOURS.items(), -1):
            places = np.arange(len(found)) + 0.22 * shift
            means, errors = np.transpose([estimate(one[forager]) for one in found])
            panel.plot(places, [one[forager] for one in found], ".", color=colour, alpha=0.3)
            panel.errorbar(places, means, errors, fmt="o", color=colour)
        panel.set_xticks(range(len(found)), [control, *pulses])
        panel.set(title=title, xlabel="steps in a cycle of the rain")
        panel.sharey(axes["all"])
    axes["all"].set(ylabel="share of the reference (95% interval)")

    panel, edges = axes["life"], life.points()
    steady, pulsed = (records[name].sum(axis=0) for name in (STEADY, pulses[-1]))
    line: dict[str, Any] = {"edges": edges, "baseline": None, "linewidth": 1.5}
    for index, (forager, colour) in enumerate(COLOURS.items()):
        shown = (edges[:-1] >= life.youth) | (forager == LEARNER)
        share = np.where(shown, pulsed[index] / pulsed[-1], np.nan)
        panel.stairs(share, color=colour, label=forager, **line)
    panel.stairs(steady[0] / steady[-1], color=GREY, label=f"{LEARNER}, in steady rain", **line)
    for start in range(0, life.steps, life.calendar.cycle()):
        panel.axvspan(start, start + life.calendar.wet_steps, color=BLUE, alpha=0.08, linewidth=0)
    panel.set(title=f"A life in pulses of {pulses[-1]} steps (wet spells shaded)", xlabel="step")
    panel.set(ylabel="share of the reference (all seeds)", xlim=(0, life.steps))
    panel.xaxis.set_major_formatter("{x:,.0f}")
    for panel in axes.values():
        style(panel)
        panel.axhline(1, color=GREY, linewidth=0.7, linestyle=":")
    for name in ("all", "life"):
        axes[name].set_ylim(0, axes[name].get_ylim()[1])
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def judge(shares: Shares, pulses: list[str], as_much_wet: np.ndarray) -> Claims:
    learner = {name: spells["all"][LEARNER] for name, spells in shares.items()}
    frozen = {name: (s["all"][AFTER_WET] + s["all"][AFTER_DRY]) / 2 for name, s in shares.items()}
    longest = pulses[-1]
    wet, dry = shares[longest]["wet"], shares[longest]["dry"]
    statement = "In steady rain PPO learns to earn over half of what the reference does"
    yield calibration("learns", statement, above(learner[STEADY], 0.5))
    comparisons = {
        f"steady-beats-{name.replace(',', '')}": (
            f"PPO's share is higher in steady rain than in pulses of {name} steps",
            learner[STEADY],
            learner[name],
        )
        for name in pulses
    } | {
        "wet-at-same-age": (
            f"It is higher in endless wet than in the wet spells of pulses of {longest} steps",
            learner[WET],
            wet[LEARNER],
        ),
        "wet-with-same-practice": (
            "That is so even after equally many wet steps, so it is not only a lack of practice",
            as_much_wet,
            wet[LEARNER],
        ),
        "dry-at-same-age": (
            "It is higher in endless drought than in the dry spells of those pulses",
            learner[DRY],
            dry[LEARNER],
        ),
        "learning-on-pays": (
            "On average over the pulses, a learner that keeps learning beats its frozen copies",
            np.mean([learner[name] for name in pulses], axis=0),
            np.mean([frozen[name] for name in pulses], axis=0),
        ),
        "learning-on-pays-more-in-pulses": (
            f"To keep learning gains more in pulses of {longest} steps than in steady rain",
            learner[longest] - frozen[longest],
            learner[STEADY] - frozen[STEADY],
        ),
        "copies-suit-last-spell": (
            "In those pulses, the copy frozen after wet leads the other by more "
            "when wet than when dry",
            wet[AFTER_WET] - wet[AFTER_DRY],
            dry[AFTER_WET] - dry[AFTER_DRY],
        ),
    }
    for name, (statement, more, less) in comparisons.items():
        finding = difference(more, less, comparisons=len(comparisons))
        yield prediction(name, statement, finding, AFTER_LOOK.get(name, ""))


def check_supply(climates: dict[str, Any], seeds: range, side: int, job: Job) -> Claim:
    cases = [(rain, seeds, side) for rain in climates.values()]
    found = job.map(food_supply, cases, "Checking the food supply")
    supply = dict(zip(climates, found, strict=True))
    job.write_table("supply", {"seed": seeds} | supply)
    steady = supply.pop(STEADY)
    ratios = {
        f"{name} with {climates[name].wet_steps:,} wet": near(
            1 + (one - steady) / steady.mean(), 1, 0.05
        )
        for name, one in supply.items()
    }
    return calibration(
        "same-food",
        f"On fresh land, each pulse grows the food of steady rain of {climates[STEADY]}, within 5%",
        all_of(ratios),
    )


def run(design: NonStationarityDesign, job: Job) -> Claims:
    seeds, maps = job.seeds(design.seeds), job.seeds(4 * design.maps, start=10**8)
    climates = matched_climates(design.periods, maps[: design.maps], design.side)
    yield check_supply(climates, maps[design.maps :], 2 * design.side, job)
    pulses, ages = list(climates)[1:], (design.youth, design.steps)
    lives = {
        name: Lifetime(rain, climates[name if name in pulses else pulses[-1]], *ages)
        for name, rain in (climates | {WET: PULSE.wet, DRY: PULSE.dry}).items()
    }

    cases = list(itertools.product(lives.values(), seeds))
    with mapping_on(min(job.threads, len(cases))) as share_out:
        results = share_out(partial(live, design.settings()), *zip(*cases, strict=True))
        runs = iter([next(results) for _ in track(cases, "Living")])
    earned = {name: np.array([next(runs) for _ in seeds]) for name in lives}
    shares = {name: shares_of(life, earned[name]) for name, life in lives.items()}
    records = {
        name: np.diff(earned[name][..., np.isin(life.ages(), life.points())])
        for name, life in lives.items()
    }

    scores = [
        (name, spell, *row)
        for name, spells in shares.items()
        for spell, found in spells.items()
        for row in zip(seeds, *found.values(), strict=True)
    ]
    job.write_rows("shares", ("climate", "spells", "seed", *COLOURS), scores)
    rewards = [
        (name, seed, *row)
        for name, life in lives.items()
        for seed, record in zip(seeds, records[name], strict=True)
        for row in zip(life.points()[1:], *record, strict=True)
    ]
    job.write_rows("rewards", ("climate", "seed", "until step", *FORAGERS), rewards)
    job.write_figure("non-stationarity", draw(shares, lives[pulses[-1]], records))
    yield from judge(shares, pulses, share_after_as_much_wet(lives[WET], earned[WET]))
