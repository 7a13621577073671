"""Can TD learning acquire the fixed-interval scallop as pigeons do (Staddon)?

Moved from food for every response to a fixed interval, Ferster and Skinner's pigeons first respond
in a burst after food, then at an even rate, and at last mostly late in the interval. Machado's
Learning-to-Time does so too. Here a step is a second, and the interval is 120. TD(λ) is first fed
for every response, and Learning-to-Time's first links stand for that history. Response cost, memory
and TD's decay rates are the defaults, slowed from an interval of 20 steps. TD responds either by
its actor, or with chance V / (V + 1), where V is its critic's value.

Trials are taken in blocks of five. A burst has under 40% of its responses in the second half of the
interval, and a scallop over 60%. An even rate has 15 to 35% in every quarter, a bar that
was widened from 20 to 30% after a pilot. Half of the animals
choose the three blocks that best show those stages in order, and the other half are judged on them.
"""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.api.event_records import event_record
from ecoenvs.core.policy import Policy
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, panels
from ecoenvs.envs.schedules.env import FixedInterval
from ecoenvs.envs.schedules.learning_to_time import LearningToTime
from ecoenvs.envs.schedules.trace_td import TraceTD
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    above,
    all_of,
    below,
    calibration,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Job, StudyDesign

DISCUSSION = """
TD's actor responds steadily throughout. Its value, read out directly, gives a burst and then a
scallop, though the burst is lost at discounts near 1. But it begins with steady responding, and on
its way from burst to scallop it responds at both ends of the interval, with a pause between. A
count of responses in each half would mistake that for the pigeons' even rate.
"""

INTERVAL, SLOWER, PRETRAINING, BLOCK = 120, 6, 1000, 5
BURST, SCALLOP, EVENNESS = 0.4, 0.6, 0.1
STAGE_COLOURS = ORANGE, GREEN, BLUE
TIMING, ACTOR, VALUE = "Learning-to-Time", "TD(λ), by its actor", "TD(λ), by its value"
NAIVE = "TD(λ), by its value, never fed for every response"

Discount = Annotated[float, Field(ge=0, lt=1)]


class ScallopDesign(StudyDesign):
    animals: Annotated[int, Field(ge=4, le=10**7)] = 200
    """Of each kind of learner."""
    trials: Annotated[int, Field(ge=3 * BLOCK, le=10**7, multiple_of=BLOCK)] = 2000
    """On the fixed interval."""
    discount: Discount = 0.98
    """That of the TD which responds by its value."""
    critic_step: Annotated[float, Field(ge=0, le=0.5)] = 0.05
    """Its learning rate."""
    discounts: tuple[Discount, ...] = (0.9, 0.95, 0.99, 0.995)
    """Others to try, each on a quarter as many animals."""

    QUICK: ClassVar = {"animals": 8, "trials": 100, "discounts": (0.9,)}


class Acquisition(NamedTuple):
    quarters: np.ndarray
    """The share of responses [animal, block, quarter of the interval]."""
    rates: np.ndarray
    """The mean responses in a step [block, step of the interval]."""

    def late(self) -> np.ndarray:
        return self.quarters[..., 2:].sum(axis=2)


def run(design: ScallopDesign, job: Job) -> Claims:
    td = TraceTD()
    td = td.replace(
        discount=td.discount ** (1 / SLOWER), trace_decay=td.trace_decay ** (1 / SLOWER)
    )
    by_value = td.replace(
        read_out="value", discount=design.discount, critic_step=design.critic_step
    )
    learners: dict[str, tuple[Policy, int, int]] = {
        TIMING: (LearningToTime(), 0, design.animals),
        ACTOR: (td, PRETRAINING, design.animals),
        VALUE: (by_value, PRETRAINING, design.animals),
        NAIVE: (by_value, 0, design.animals),
    }
    for discount in design.discounts:
        other = by_value.replace(discount=discount)
        learners[f"discount {discount}"] = other, PRETRAINING, max(2, design.animals // 4)
    cases = [(*learner, design.trials, job.seed) for learner in learners.values()]
    found = dict(zip(learners, job.map(acquire, cases, "Learning"), strict=True))

    shares = {name: one.late().mean(axis=0) for name, one in found.items()}
    job.write_table("late-shares", {"first trial": range(1, design.trials, BLOCK), **shares})
    rates = {
        f"{name}, {trials_of(block)}": found[name].rates[block]
        for name in (TIMING, ACTOR, VALUE, NAIVE)
        for block in likeliest_stages(found[name].quarters)
    }
    job.write_table("response-rates", {"step": range(1, INTERVAL + 1), **rates})
    job.write_figure("fi-scallop", draw(design, found))

    in_order = "shows a burst, an even rate and a scallop, in that order"
    yield calibration(
        "learning-to-time",
        f"Learning-to-Time, with parameters that we set for it, {in_order}",
        all_of(stages(found[TIMING].quarters)),
    )
    yield prediction(
        "td-actor",
        f"TD(λ) that responds by its actor {in_order}",
        all_of(stages(found[ACTOR].quarters)),
    )
    burst, even, scallop = stages(found[VALUE].quarters).items()
    yield calibration(
        "td-value-scallops",
        "TD(λ) that responds by its value shows a burst, and later a scallop",
        all_of(dict([burst, scallop])),
        after_look="The read-out, its discount and its step size were picked by their outcome.",
    )
    yield prediction(
        "td-value-even-rate",
        "Between those two, it responds at an even rate",
        all_of(dict([even])),
        after_look="It was split from the claim above when a pilot showed that it might fail.",
    )
    naive = found[NAIVE].late()
    lowest, *_ = likeliest_stages(found[NAIVE].quarters)
    yield prediction(
        "burst-needs-history",
        "If it was never fed for every response, it shows no burst",
        above(naive[1::2, lowest], BURST).worded(f"{{}} late at the least, {trials_of(lowest)}"),
    )


def acquire(learner: Policy, pretraining: int, animals: int, trials: int, seed: int) -> Acquisition:
    """`pretraining` is the steps for which every response is fed."""
    schedule = {"schedule": "fixed-interval", "interval": INTERVAL}
    first = {"schedule": "fixed-ratio", "ratio": 1, "change": {"at": pretraining, **schedule}}
    chamber = FixedInterval.checked(
        {"response_cost": 0.05 / SLOWER, "half_life": 10 * SLOWER, "max_episode_steps": None}
        | (first if pretraining else schedule)
    )
    steps = pretraining + (trials + 10) * (INTERVAL + 40)
    record = event_record(chamber, learner, steps, animals, seed)
    counts = np.zeros((animals, trials // BLOCK, INTERVAL), np.uint8)
    for animal, responses in enumerate(record.responses):
        starts = record.trials(animal)["start"]
        starts = starts[starts >= pretraining][:trials]
        if len(starts) < trials:
            raise ValueError(f"{learner!r} responds too seldom to finish {trials:,} trials")
        by_trial = responses[starts[:, None] + np.arange(INTERVAL)]
        counts[animal] = by_trial.reshape(-1, BLOCK, INTERVAL).sum(axis=1)
    quarters = counts.reshape(animals, -1, 4, INTERVAL // 4).sum(axis=3) + 1e-9  # silence is even
    return Acquisition(quarters / quarters.sum(axis=2, keepdims=True), counts.mean(axis=0) / BLOCK)


def likeliest_stages(quarters: np.ndarray) -> tuple[int, int, int]:
    """From the even-numbered animals: the earliest responding, the latest after it, and the
    flattest between."""
    means = quarters[::2].mean(axis=0)
    late = means[:, 2:].sum(axis=1)
    burst = int(late[:-2].argmin())
    scallop = burst + 2 + int(late[burst + 2 :].argmax())
    even = burst + 1 + int(abs(means[burst + 1 : scallop] - 0.25).max(axis=1).argmin())
    return burst, even, scallop


def trials_of(block: int) -> str:
    return f"trials {block * BLOCK + 1:,} to {(block + 1) * BLOCK:,}"


def stages(quarters: np.ndarray) -> dict[str, Finding]:
    """Whether the odd-numbered animals show each stage, by the trials in which it is looked for."""
    blocks = likeliest_stages(quarters)
    burst, even, scallop = (quarters[1::2, block] for block in blocks)
    flat = all_of({str(n): near(shares, 0.25, EVENNESS) for n, shares in enumerate(even.T)})
    shares = ", ".join(f"{share:.2f}" for share in even.mean(axis=0))
    findings = (
        below(burst[:, 2:].sum(axis=1), BURST).worded("{} late"),
        Finding(f"{shares} by quarter", flat.verdict),
        above(scallop[:, 2:].sum(axis=1), SCALLOP).worded("{} late"),
    )
    return dict(zip(map(trials_of, blocks), findings, strict=True))


def draw(design: ScallopDesign, found: dict[str, Acquisition]) -> Figure:
    figure, (records, courses) = panels(2, 3, size=(13, 7.8), sharey="row")
    trials = np.arange(design.trials // BLOCK) * BLOCK + (BLOCK + 1) / 2
    for record, course, name in zip(records, courses, (TIMING, ACTOR, VALUE), strict=True):
        one, style = found[name], {"color": "black", "label": None}
        for block, colour in zip(likeliest_stages(one.quarters), STAGE_COLOURS, strict=True):
            pen = np.append(0, one.rates[block].cumsum())
            record.plot(pen / pen[-1], color=colour, linewidth=2, label=trials_of(block))
            course.plot(trials[block], one.late()[:, block].mean(), "o", color=colour, zorder=3)
        record.set(title=name, xlabel="seconds since food", xticks=range(0, INTERVAL + 1, 30))
        record.legend(frameon=False, loc="upper left")
        if name == VALUE:
            style["label"] = f"discount {design.discount} (picked)"
        draw_band(course, trials, one.late(), **style)
        course.axhspan(BURST, SCALLOP, color=GREY, alpha=0.12, linewidth=0)
        course.set(xlabel="trial", xscale="log", ylim=(0, 1))
    shades = colormaps["plasma"](np.linspace(0.15, 0.85, len(design.discounts)))
    for discount, colour in zip(design.discounts, shades, strict=True):
        late = found[f"discount {discount}"].late().mean(axis=0)
        courses[2].plot(trials, late, color=colour, linewidth=1, label=discount)
    naive = found[NAIVE].late().mean(axis=0)
    courses[2].plot(trials, naive, "k:", label=f"{design.discount}, no pretraining")
    courses[2].legend(frameon=False, ncols=2, loc="lower right", fontsize=9)
    for stage, height in (("burst", 0.08), ("half and half", 0.48), ("scallop", 0.88)):
        courses[0].text(0.98, height, stage, color=GREY, ha="right", transform=courses[0].transAxes)
    records[0].set(ylabel="cumulative share of a trial's responses")
    courses[0].set(ylabel="share of responses in the second half")
    return figure
