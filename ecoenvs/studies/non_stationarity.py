"""Does deep RL struggle with a changing climate, as Nisioti et al. (2021) predict?

Short episodes at random phases would be a stationary mixture, so PPO has one unbroken life in each
climate. Every pulse swings between the same wet and dry, and is wet for as long as it takes to grow
the same food as the steady rain. Endless wet and endless drought tell what is hard about a spell
from what is hard about change.

Copies of PPO, world and all, are frozen at the end of the last wet spell of its youth and at the
end of the last dry one. Under steady rain they are frozen at the ages that the longest pulse gives.
All are then scored over the same whole cycles, as a share of what the reference forager earns in
those steps of its own life in the same world.
"""

import contextlib
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from loky import ProcessPoolExecutor
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ecoenvs.core.progress import track
from ecoenvs.core.resources import all_cores
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, style
from ecoenvs.studies.helpers.food_supply import food_supply, match_supply
from ecoenvs.studies.helpers.lifelong import LifelongPPO
from ecoenvs.studies.study import Claim, Claims, estimate, exceeds, write_rows, write_table
from ecoenvs.world.rain.patterns import Pulse

# Those of the baselines, with one world's 4,096 steps in place of 64 from each of 64.
SETTINGS = {
    "n_steps": 4096,
    "batch_size": 512,
    "n_epochs": 3,
    "learning_rate": 1e-3,
    "gamma": 0.95,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
    "policy_kwargs": {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
}
PULSE = Pulse()
STEADY, WET, DRY = "steady", "always wet", "always dry"
LEARNER, AFTER_WET, AFTER_DRY = "keeps learning", "frozen after wet", "frozen after dry"
COLOURS = {LEARNER: GREEN, AFTER_WET: BLUE, AFTER_DRY: ORANGE}
FORAGERS = (*COLOURS, "reference")
SPELLS = {"all": "Whole cycles", "wet": "Wet spells", "dry": "Dry spells"}
STRIDE = 4_000  # steps between the points in the record of a life

Shares = dict[str, dict[str, dict[str, np.ndarray]]]  # by climate, spell and forager, then by seed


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


def matched_climates(periods: tuple[int, ...], maps: int, side: int) -> dict[str, Any]:
    seeds = range(1000, 1000 + maps)
    climates: dict[str, Any] = {STEADY: match_supply(float, PULSE.dry, PULSE.wet, seeds, side)}
    for period in periods:
        rain = partial(pulse, period)
        is_default = period == PULSE.cycle()
        climates[f"{period:,}"] = (
            PULSE if is_default else rain(match_supply(rain, 0, 1, seeds, side))
        )
    return climates


def live(life: Lifetime, seed: int) -> np.ndarray:
    """What each forager has earned by each age. Until it is frozen, a copy is the learner."""
    with threadpool_limits(1):
        ppo = LifelongPPO("ecoenvs/Climate-v0", seed, SETTINGS, precipitation=life.rain, phase=0)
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


def draw(shares: Shares, life: Lifetime, records: dict[str, np.ndarray], path: Path) -> None:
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
    figure.savefig(path)


def judge(shares: Shares, pulses: list[str]) -> Claims:
    learner = {name: spells["all"][LEARNER] for name, spells in shares.items()}
    frozen = {name: (s["all"][AFTER_WET] + s["all"][AFTER_DRY]) / 2 for name, s in shares.items()}
    where = {STEADY: "steady rain"} | {name: f"pulses of {name} steps" for name in pulses}
    longest, learned = pulses[-1], estimate(learner[STEADY])
    wet, dry = shares[longest]["wet"], shares[longest]["dry"]
    learns = "In steady rain PPO learns to earn over half of what the reference does"
    yield Claim(learns, str(learned), learned.low > 0.5)
    for name in pulses:
        statement = f"PPO's share is higher in steady rain than in {where[name]}"
        yield exceeds(statement, learner[STEADY], learner[name])
    statement = f"It is higher in endless wet than in the wet spells of {where[longest]}"
    yield exceeds(statement, learner[WET], wet[LEARNER])
    statement = "It is higher in endless drought than in their dry spells"
    yield exceeds(statement, learner[DRY], dry[LEARNER])
    for name, rain in where.items():
        statement = f"In {rain}, learning on beats the frozen copies' mean"
        yield exceeds(statement, learner[name], frozen[name])
    statement = f"Learning on gains more in {where[longest]} than in steady rain"
    yield exceeds(statement, learner[longest] - frozen[longest], learner[STEADY] - frozen[STEADY])
    yield exceeds(
        "There a copy suits its last spell: that frozen after wet leads the other by more when "
        "wet than when dry",
        wet[AFTER_WET] - wet[AFTER_DRY],
        dry[AFTER_WET] - dry[AFTER_DRY],
    )


def check_supply(climates: dict[str, Any], maps: int, side: int, path: Path) -> Claim:
    seeds = range(2000, 2000 + maps)
    supply = {
        name: food_supply(climates[name], seeds, side)
        for name in track(list(climates), "Checking the food supply")
    }
    write_table(path, {"seed": seeds} | supply)
    steady = supply.pop(STEADY)
    ratios = {name: estimate(1 + (one - steady) / steady.mean()) for name, one in supply.items()}
    found = (f"{r} at {name} ({climates[name].wet_steps:,} wet)" for name, r in ratios.items())
    return Claim(
        f"On fresh land, each pulse grows the food of steady rain of {climates[STEADY]}, within 5%",
        "; ".join(found),
        all(abs(ratio.mean - 1) < 0.05 for ratio in ratios.values()),
    )


def run(out: Path, quick: bool) -> Claims:
    periods = (2_000, 4_000) if quick else (2_000, 8_000, 32_000, 128_000)
    seeds, youth, steps = (range(2), 4_000, 8_000) if quick else (range(5), 512_000, 768_000)
    maps, side = (2, 32) if quick else (16, 128)
    climates = matched_climates(periods, maps, side)
    yield check_supply(climates, maps, 2 * side, out / "supply.csv")
    pulses = list(climates)[1:]
    lives = {
        name: Lifetime(rain, climates[name if name in pulses else pulses[-1]], youth, steps)
        for name, rain in (climates | {WET: PULSE.wet, DRY: PULSE.dry}).items()
    }

    cases = list(itertools.product(lives.values(), seeds))
    with mapping_on(1 if quick else min(all_cores(), len(cases))) as share_out:
        results = share_out(live, *zip(*cases, strict=True))
        runs = iter([next(results) for _ in track(cases, "Living")])
    shares, records = {}, {}
    for name, life in lives.items():
        earned = np.array([next(runs) for _ in seeds])
        shares[name] = shares_of(life, earned)
        records[name] = np.diff(earned[..., np.isin(life.ages(), life.points())])

    scores = [
        (name, spell, seed, *(by_seed[seed] for by_seed in found.values()))
        for name, spells in shares.items()
        for (spell, found), seed in itertools.product(spells.items(), seeds)
    ]
    write_rows(out / "shares.csv", ("climate", "spells", "seed", *COLOURS), scores)
    rewards = [
        (name, seed, age, *earned)
        for name, seed in itertools.product(lives, seeds)
        for age, earned in zip(lives[name].points()[1:], records[name][seed].T, strict=True)
    ]
    write_rows(out / "rewards.csv", ("climate", "seed", "until step", *FORAGERS), rewards)
    draw(shares, lives[pulses[-1]], records, out / "non-stationarity.png")
    yield from judge(shares, pulses)
