"""How the fixed-interval scallop is acquired (Ferster and Skinner 1957, as told by Staddon).

Moved from food for every response to a fixed interval, pigeons first respond in a burst after food,
then at an even rate, and at last mostly late in the interval. Machado's Learning-to-Time does so
on a 120 s interval by trials 1, 65 and 200. Staddon asks whether TD learning can do the same.

A step is a second. TD(lambda) is first fed for every response; Learning-to-Time's first links stand
for that history. A naive TD(lambda), without it, shows what the history does. Response cost, memory
and TD's decay rates are the defaults, slowed from an interval of 20 steps to one of 120.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.api.event_records import EventRecord, event_record
from ecoenvs.display.charts import GREY, panels
from ecoenvs.envs.schedules.env import FixedInterval
from ecoenvs.envs.schedules.learning_to_time import LearningToTime
from ecoenvs.envs.schedules.trace_td import TraceTD
from ecoenvs.studies.study import Claim, Claims, estimate, write_table

INTERVAL, SLOWER, PRETRAINING = 120, 6, 1000

# Each pattern is a range for the share of responses that fall in the interval's second half.
PATTERNS = {"a burst after food": (0, 0.4), "an even rate": (0.4, 0.6), "a scallop": (0.6, 1)}


def run(out: Path, quick: bool) -> Claims:
    animals, last = (8, 300) if quick else (200, 2000)
    chamber = FixedInterval(interval=INTERVAL, response_cost=0.05 / SLOWER, half_life=10 * SLOWER)
    pretrained = FixedInterval.from_keywords(
        **chamber.model_dump(include={"response_cost", "half_life"}),
        schedule="fixed-ratio",
        ratio=1,
        change={"at": PRETRAINING, "schedule": "fixed-interval", "interval": INTERVAL},
        max_episode_steps=None,
    )
    td = TraceTD()
    td = td.replace(
        discount=td.discount ** (1 / SLOWER), trace_decay=td.trace_decay ** (1 / SLOWER)
    )
    learners = {
        "Learning-to-Time": (chamber, LearningToTime(), 0, (1, 65, 200)),
        "TD(λ)": (pretrained, td, PRETRAINING, (1, 65, last)),
        "Naive TD(λ)": (chamber, td, 0, (1, 65, last)),
    }

    figure, axes = panels(3, 3, size=(14, 10.5))
    rates: dict[str, Any] = {"step": range(1, INTERVAL + 1)}
    shares: dict[str, Any] = {"trial": range(1, last + 1)}
    for row, (name, (model, learner, start, stages)) in zip(axes, learners.items(), strict=True):
        record = event_record(model, learner, start + last * (INTERVAL + 40), animals)
        responses = by_trial(record, start, last)
        late = responses[..., INTERVAL // 2 :].sum(axis=2) / responses.sum(axis=2).clip(1)
        shares[name] = late.mean(axis=0)
        for trial, (pattern, (low, high)) in zip(stages, PATTERNS.items(), strict=True):
            share = estimate(late[:, trial - 1])
            statement = f"{name} shows {pattern} on trial {trial}"
            value = f"{share} of responses are in the second half (needs {low:g} to {high:g})"
            yield Claim(statement, value, low < share.low and share.high < high)
        shown = {trial: responses[:, trial - 1].mean(axis=0) for trial in (1, 65, 200, last)}
        rates |= {f"{name}, trial {trial}": rate for trial, rate in shown.items()}
        draw(row, name, shown, shares[name], record, start)
    figure.savefig(out / "fi-scallop.png")
    write_table(out / "response-rates.csv", rates)
    write_table(out / "late-shares.csv", shares)


def by_trial(record: EventRecord, start: int, count: int) -> np.ndarray:
    """Responses [animal, trial, step of the interval] in `count` trials from step `start` on."""
    rows = []
    for animal, responses in enumerate(record.responses):
        starts = record.trials(animal)["start"]
        rows.append(responses[starts[starts >= start][:count, None] + np.arange(INTERVAL)])
    return np.array(rows)


def draw(
    axes: Any,
    name: str,
    rates: dict[int, np.ndarray],
    late_share: np.ndarray,
    record: EventRecord,
    start: int,
) -> None:
    for trial, rate in rates.items():
        axes[0].plot(np.append(0, rate.cumsum()), label=f"trial {trial}")
    axes[0].set(title=f"{name}: mean record of one trial", xlabel="steps since food")
    axes[0].set_ylabel("cumulative responses")
    axes[0].legend(frameon=False)

    axes[1].axhspan(*PATTERNS["an even rate"], color=GREY, alpha=0.12, linewidth=0)
    axes[1].plot(np.arange(len(late_share)) + 1, late_share)
    for pattern, (low, high) in PATTERNS.items():
        axes[1].text(len(late_share), low + 0.1 * (high - low), pattern, color=GREY, ha="right")
    axes[1].set(title=f"{name}: acquisition", xlabel="trial", xscale="log", ylim=(0, 1))
    axes[1].set_ylabel("share of responses in the second half")

    starts = record.trials()["start"]
    first, end = starts[starts >= start][[len(late_share) - 7, len(late_share) - 1]]
    EventRecord(*(events[:1, first:end] for events in record)).plot(axes=axes[2])
    axes[2].set_title(f"{name}: one animal, near trial {len(late_share)}")
