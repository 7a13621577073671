"""Do learners time feeders, and does a naive one fall into Staddon's autocatalytic trap?

PPO trains flocks from nothing in FeederWorld, under its pulses of rain. Its shaping pays for
nearness to a feeder, and never says when food is due. The network has no memory, but the world
gives it a clock: the fading traces of its own last meal and response.

A rate is responses for each step beside a feeder, and an early one is before food is due. To
compare intervals or humidities, flocks meet the same worlds, and only their training or the
humidity that they are made to feel differs.

Wynne and Staddon's pigeons, trained on fixed intervals, waited longer and longer once the delay to
food was a multiple of the wait. Staddon asks whether naive animals would. Both are tried here, but
the well-trained flock no longer learns. A wait runs at a feeder even while nobody is there. Its
growth is from the first third of a test to the last. The claims were fixed after a pilot.
"""

import itertools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.envs.schedules.feeder_world import FeederWorld
from ecoenvs.envs.trapliner import HUMIDITY, RESPOND
from ecoenvs.learners.player import Player, as_player
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    above,
    difference,
    prediction,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.trained import trained, watch

DISCUSSION = """On the short interval the flocks split, which leaves most of these claims open. In
`flocks.csv`, two of the four time their feeders by the humidity. The other two hardly do, yet earn
more. Four flocks cannot say how common each way is. The rate also misses timing that is done by
arriving late, as the reference script's is.

Naive flocks do not escape, but what catches them is not Staddon's trap. They stop responding within
a million steps, and do so at `beta` = 0.5 too, where his waits would shrink. A likely cause is that
a feeder's wait runs while nobody is there, so that a response costs at once and is paid far later.
His question therefore stays open on the grid."""

USUAL = 40  # the default interval, at which flocks trained on others are compared
EDGES = np.linspace(0, 1, 5)  # of time since food, in intervals


class LearnedTimingDesign(StudyDesign):
    flocks: Replicates = 4
    """Independent runs of training on each schedule."""
    training_steps: Replicates = 10_000_000
    """The length of each on a fixed interval. Naive flocks have half as long."""
    short: Annotated[int, Field(ge=8, lt=USUAL)] = 20
    """The shorter of the two intervals trained on."""
    long: Annotated[int, Field(gt=USUAL)] = 60
    """The longer."""
    betas: Annotated[tuple[Annotated[float, Field(gt=0)], ...], Field(min_length=1)] = (2.0, 0.5)
    """For naive flocks: delays to food, as multiples of the wait."""
    dry: Chance = 0.1
    """The humidity that birds are made to feel in dry air."""
    humid: Chance = 0.7
    """That in humid air."""
    worlds: Count = 16
    """Those in which each flock is tested."""
    test_steps: Annotated[int, Field(ge=300)] = 3000
    """The length of a test."""

    QUICK: ClassVar = {"flocks": 2, "training_steps": 100_000, "worlds": 2, "test_steps": 300}


class Visits(NamedTuple):
    """Each step that a bird spent beside a feeder, as it stood when she chose."""

    step: np.ndarray
    since_food: np.ndarray
    interval: np.ndarray
    """That of the feeder's present trial, stretched by dry air."""
    is_first: np.ndarray
    """Whether the trial has had no response yet."""
    responds: np.ndarray
    reward: float
    """That of one bird in 1,000 steps, wherever she was."""


def run(design: LearnedTimingDesign, job: Job) -> Claims:
    seeds, steps, short, long = (
        job.seeds(design.flocks),
        design.test_steps,
        design.short,
        design.long,
    )
    seen: dict[str, list[Visits]] = {}

    def observe(name: str, model: FeederWorld, flocks: Any = None, felt: Any = None) -> None:
        """With no flocks, it is the reference script that is watched."""
        players = flocks or [as_player(model, "reference")] * len(seeds)
        cases = [
            (model, one, design.worlds, steps, seed, felt)
            for one, seed in zip(players, seeds, strict=True)
        ]
        seen[name] = job.map(visits, cases, f"Watching: {name}")

    for name, interval in ("short", short), ("long", long):
        model = feeders(interval=interval)
        flocks = trained(job, model, seeds, f"Interval {interval}", steps=design.training_steps)
        observe(name, model, flocks)
        observe(f"{name} moved to usual", feeders(interval=USUAL), flocks)
        if name == "short":
            observe("short moved to beta 2", feeders(schedule="autocatalytic", beta=2), flocks)
            observe("short, humid", model, flocks, design.humid)
            observe("short, dry", model, flocks, design.dry)
    observe("script", feeders(interval=USUAL))
    naive = {}
    for beta in design.betas:
        model, name = feeders(schedule="autocatalytic", beta=beta), f"beta {beta:g}"
        naive[name] = trained(job, model, seeds, name, steps=design.training_steps // 2)
        observe(name, model, naive[name])
        observe(f"script, {name}", model)

    rows = [
        (name, seed, one.reward, one.responds.mean(), *median_waits(one, steps))
        for name, by_seed in seen.items()
        for seed, one in zip(seeds, by_seed, strict=True)
    ]
    names = "flock", "seed", "reward", "rate", "first_wait", "middle_wait", "last_wait"
    job.write_rows("flocks", names, rows)
    job.write_figure("learned-timing", draw(design, seen, naive))
    yield from judge(design, seen)


def judge(design: LearnedTimingDesign, seen: dict[str, list[Visits]]) -> Claims:
    def wait_growth(one: Visits) -> float:
        first, _, last = median_waits(one, design.test_steps)
        return last - first

    def compare(measure: Callable[[Visits], float], more: str, less: str) -> Finding:
        return difference(each(measure, seen[more]), each(measure, seen[less]))

    short, long = design.short, design.long
    for name, interval in ("short", short), ("long", long):
        rates = each(response_rates, seen[name])
        for shape, quarter, ordinal in (
            ("pause after food", 0, "first"),
            ("speed up later", 1, "second"),
        ):
            yield prediction(
                f"{shape.replace(' ', '-')}-{name}",
                f"On an interval of {interval} they {shape}: "
                f"the rate in its last quarter exceeds that in its {ordinal}",
                difference(rates[:, -1], rates[:, quarter], comparisons=4),
            )
    yield prediction(
        "interval-is-learned",
        f"On an interval of {USUAL}, those trained on {short} have a higher early rate "
        f"than those trained on {long}",
        compare(early_rate, "short moved to usual", "long moved to usual"),
    )
    yield prediction(
        "humidity-is-a-cue",
        f"On {short}, the early rate is higher if they feel humid air than dry",
        compare(early_rate, "short, humid", "short, dry"),
    )
    yield prediction(
        "trained-waits-run-away",
        f"Moved from {short} to beta = 2, their median wait grows more than if moved to {USUAL}",
        compare(wait_growth, "short moved to beta 2", "short moved to usual"),
    )
    for beta in design.betas:
        learners, scripts = seen[f"beta {beta:g}"], seen[f"script, beta {beta:g}"]
        earned = [one.reward / script.reward for one, script in zip(learners, scripts, strict=True)]
        yield prediction(
            f"naive-escape-{beta:g}",
            f"At beta = {beta:g} naive flocks escape: they earn over half of what the script does",
            above(earned, 0.5).worded(
                f"{{}}, at a rate of {estimate([one.responds.mean() for one in learners])}"
            ),
        )


def draw(
    design: LearnedTimingDesign, seen: dict[str, list[Visits]], naive: dict[str, list[Any]]
) -> Figure:
    """There are few flocks, and they differ in kind, so each has its own line."""

    def lines(axes: Any, x: Any, by_seed: Any, label: str, colour: str) -> None:
        axes.plot(x, np.transpose(by_seed), ".-", color=colour, alpha=0.7)[0].set_label(label)

    figure, (timing, waiting, learning) = panels(1, 3, size=(13, 4))
    for name, label, colour in (
        ("short", f"learners, interval {design.short}", BLUE),
        ("long", f"learners, interval {design.long}", ORANGE),
        ("script", f"script, interval {USUAL}", GREY),
    ):
        lines(timing, range(1, 5), each(response_rates, seen[name]), label, colour)
    timing.set(
        title="Fixed intervals, by flock", xlabel="quarter of the interval", xticks=range(1, 5)
    )
    timing.set(ylabel="responses per step beside a feeder")
    for name, label, colour in (
        ("usual", f"to an interval of {USUAL}", BLUE),
        ("beta 2", "to beta 2", GREEN),
    ):
        waits = [median_waits(one, design.test_steps) for one in seen[f"short moved to {name}"]]
        lines(waiting, range(1, 4), waits, label, colour)
    waiting.set(title=f"Trained on {design.short}, and then moved", xlabel="third of the test")
    waiting.set(ylabel="median wait, in steps", xticks=range(1, 4), ylim=0)
    for (name, flocks), colour in zip(naive.items(), itertools.cycle((GREEN, PINK, GREY))):
        for flock in flocks:
            x, y = flock.curve["steps"] / 1e6, 1000 * flock.curve["reward_per_step"]
            learning.plot(x, y, color=colour, alpha=0.7, label=name if flock is flocks[0] else "")
    learning.set(title="Naive flocks on autocatalytic feeders", ylabel="reward in 1,000 steps")
    learning.set(xlabel="millions of steps of training")
    for panel in figure.axes:
        panel.legend(frameon=False)
    return figure


def feeders(**parameters: Any) -> FeederWorld:
    return FeederWorld.from_keywords(observation="symbols", **parameters)


def each(measure: Callable[[Visits], Any], by_seed: list[Visits]) -> np.ndarray:
    return np.array([measure(one) for one in by_seed])


def visits(
    model: FeederWorld,
    player: Player,
    worlds: int,
    steps: int,
    seed: int,
    felt: float | None = None,
) -> Visits:
    """With `felt`, birds feel that humidity everywhere."""
    params, rows = model.params(), []
    before = [np.zeros(0, int)] * 4
    world = bird = np.zeros(0, int)
    for step, runner in enumerate(watch(model, player, worlds, steps, seed)):
        rows.append((*before, runner.worlds["action"][world, bird] == RESPOND))
        x, y, feeders = (runner.worlds[name] for name in ("x", "y", "feeders"))
        index = params["squares"][y] * params["feeders_across"] + params["squares"][x]
        nearest = np.take_along_axis(feeders, index, axis=1)
        world, bird = np.nonzero(np.maximum(abs(nearest["x"] - x), abs(nearest["y"] - y)) <= 1)
        trial = nearest["trial"][world, bird]
        now = np.full(len(trial), step + 2)  # when the step that she now chooses will end
        before = [now, now - trial["start"], trial["due"] - trial["start"], trial["responses"] == 0]
        if felt is not None:
            runner.outputs["observation"]["body"][:, HUMIDITY] = felt
    columns = map(np.concatenate, zip(*rows[1:], strict=True))
    return Visits._make([*columns, 1000 * runner.total_reward.mean() / steps])


def median_waits(seen: Visits, steps: int) -> list[float]:
    """Steps from food until the next response at that feeder, in each third of the test."""
    ends_wait = seen.is_first & seen.responds & (seen.since_food < seen.step)
    thirds = [seen.since_food[ends_wait & (3 * (seen.step - 1) // steps == n)] for n in range(3)]
    return [float(np.median(waits)) if len(waits) else np.nan for waits in thirds]


def early_rate(seen: Visits) -> float:
    return seen.responds[seen.since_food < seen.interval].mean()


def response_rates(seen: Visits) -> np.ndarray:
    """Responses for each step beside a feeder, by the share of its interval that has gone."""
    gone = (seen.since_food + 0.5) / seen.interval  # so that a response when due is in no quarter
    responses, steps = (np.histogram(one, EDGES)[0] for one in (gone[seen.responds], gone))
    return responses / steps.clip(1)
