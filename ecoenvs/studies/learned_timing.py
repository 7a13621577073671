"""Do learners time feeders, and does a naive one fall into Staddon's autocatalytic trap?

PPO trains flocks from nothing in FeederWorld, under its pulses of rain. Its shaping pays for
nearness to a feeder, and never says when food is due. The network has no memory, but the world
gives it a clock: the fading traces of its own last meal and response.

A rate is responses for each step beside a feeder, and an early one is before food is due. To
compare intervals or humidities, flocks meet the same worlds, and only their training or the
humidity that they are made to feel differs.

Wynne and Staddon's pigeons, trained on fixed intervals, waited longer and longer once the delay to
food was a multiple of the wait. Staddon asks whether naive animals would. Both are tried here, but
the well-trained flock no longer learns. A wait runs at a feeder even while nobody is there.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.envs.schedules.feeder_world import FeederWorld
from ecoenvs.envs.trapliner import HUMIDITY, RESPOND
from ecoenvs.learners.player import Player, as_player
from ecoenvs.studies.helpers.trained import draw_band, trained, watch
from ecoenvs.studies.study import Claim, Claims, estimate, exceeds, write_rows

SEEDS = range(100, 104)  # the pilots used seeds below 100
SHORT, LONG = 20, 60  # intervals, either side of the default at which both flocks are compared
BETAS = 2.0, 0.5
DRY, HUMID = 0.1, 0.7
EDGES = np.linspace(0, 1, 5)  # of time since food, in intervals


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


def run(out: Path, quick: bool) -> Claims:
    seeds, training = (SEEDS[:2], 100_000) if quick else (SEEDS, 10_000_000)
    worlds, steps = (2, 300) if quick else (16, 3000)
    figure, (timing, waiting, learning) = panels(1, 3, size=(13, 4))
    rows = []

    def observe(name: str, model: FeederWorld, flocks: Any, felt: Any = None) -> list[Visits]:
        seen = [
            visits(model, one, worlds, steps, seed, felt)
            for one, seed in zip(flocks, seeds, strict=True)
        ]
        for seed, one in zip(seeds, seen, strict=True):
            rows.append((name, seed, one.reward, one.responds.mean(), *median_waits(one, steps)))
        return seen

    def scripts(model: FeederWorld) -> list[Player]:
        return [as_player(model, "reference")] * len(seeds)

    flocks, usual = {}, feeders()
    for interval, colour in (SHORT, BLUE), (LONG, ORANGE):
        model = feeders(interval=interval)
        flocks[interval] = trained(model, seeds, f"Interval {interval}", steps=training)
        rates = each(response_rates, observe(f"interval {interval}", model, flocks[interval]))
        draw_band(timing, EDGES[1:], rates, color=colour, label=f"learners, interval {interval}")
        for shape, quarter, name in (
            ("pause after food", 0, "first"),
            ("speed up later", 1, "second"),
        ):
            criterion = f"the rate in its last quarter exceeds that in its {name}"
            statement = f"On an interval of {interval} they {shape}: {criterion}"
            yield exceeds(statement, rates[:, -1], rates[:, quarter])
    rates = each(response_rates, observe("script, interval 40", usual, scripts(usual)))
    draw_band(timing, EDGES[1:], rates, color=GREY, label="script, interval 40")

    short, long = (observe(f"interval {one} moved to 40", usual, flocks[one]) for one in flocks)
    statement = (
        f"On an interval of 40, those trained on {SHORT} have a higher early rate than on {LONG}"
    )
    yield exceeds(statement, each(early_rate, short), each(early_rate, long))
    model = feeders(interval=SHORT)
    humid, dry = (
        observe(f"interval {SHORT}, feeling {one}", model, flocks[SHORT], one)
        for one in (HUMID, DRY)
    )
    statement = f"On {SHORT}, the early rate is higher if they feel humid air than dry"
    yield exceeds(statement, each(early_rate, humid), each(early_rate, dry))

    trapped = observe(
        f"interval {SHORT} moved to beta 2", feeders(schedule="autocatalytic"), flocks[SHORT]
    )
    free, caught = (
        np.array([median_waits(one, steps) for one in seen]) for seen in (short, trapped)
    )
    statement = f"Moved from {SHORT} to beta = 2, their median wait grows more than if moved to 40"
    yield exceeds(statement, caught[:, -1] - caught[:, 0], free[:, -1] - free[:, 0])
    for medians, colour, label in (caught, GREEN, "beta 2"), (free, BLUE, "interval 40"):
        draw_band(waiting, np.arange(1, 4) * steps / 3, medians, color=colour, label=label)

    for beta, colour in zip(BETAS, (GREEN, PINK), strict=True):
        model = feeders(schedule="autocatalytic", beta=beta)
        naive = trained(model, seeds, f"Beta {beta:g}", steps=training // 2)
        yield from judge_naive(
            beta,
            observe(f"beta {beta:g}", model, naive),
            observe(f"script, beta {beta:g}", model, scripts(model)),
        )
        for agent in naive:
            curve, label = agent.curve, f"beta {beta:g}" if agent is naive[0] else ""
            learning.plot(
                curve["steps"], 1000 * curve["reward_per_step"], color=colour, label=label
            )

    timing.set(
        title="Fixed intervals",
        xlabel="end of each quarter of the interval",
        ylabel="responses for each step beside a feeder",
        xticks=EDGES[1:],
    )
    waiting.set(
        title=f"Trained on {SHORT}, and then moved",
        xlabel="end of each third of the test, in steps",
        ylabel="median wait, in steps",
    )
    learning.set(
        title="Naive flocks on autocatalytic feeders",
        xlabel="steps of training",
        ylabel="reward in 1,000 steps",
    )
    for panel in figure.axes:
        panel.legend(frameon=False)
    figure.savefig(out / "learned-timing.png")
    names = "flock", "seed", "reward", "rate", "first_wait", "middle_wait", "last_wait"
    write_rows(out / "flocks.csv", names, rows)


def judge_naive(beta: float, learners: list[Visits], scripts: list[Visits]) -> Claims:
    pairs = zip(learners, scripts, strict=True)
    share = estimate([learner.reward / script.reward for learner, script in pairs])
    statement = f"At beta = {beta:g} naive flocks"
    yield Claim(
        f"{statement} escape: they earn over half of what the script does",
        str(share),
        share.low > 0.5,
    )
    rate = estimate([one.responds.mean() for one in learners])
    yield Claim(f"{statement} give up: their rate is under 0.001", str(rate), rate.high < 0.001)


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
