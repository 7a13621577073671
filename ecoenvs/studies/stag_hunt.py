"""Is hunting big game a stag hunt? Nisioti et al. (2021) argue that cooperation began in one.

A band of eight lives on a small torus of RiftValley under steady rain, with no births, deaths,
predators, thirst, nights or tools. Some are hunters, who wait by any game that they see and call
for help. The rest only gather. A payoff is the energy that one forager gets in 1,000 steps. With
two hunters needed, as by default, these four make the game:

- reward: a hunter's, when all hunt
- temptation: that of the one gatherer among hunters
- punishment: a gatherer's, when all gather
- sucker's payoff: that of the one hunter among gatherers

It is a stag hunt if all hunting and all gathering are both equilibria (reward > temptation and
punishment > sucker's payoff), and all hunting is the better one (reward > punishment).
"""

from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREEN, ORANGE, panels
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.studies.study import Claim, Claims, Estimate, estimate, gain_claim, write_rows

BAND, SIZE = 8, 64
CLIMATES = {"wet": 0.9, "middling": 0.55, "dry": 0.3}
WITHOUT = ("births", "hunger", "ageing", "predators", "thirst", "nights", "tools")
SETTLING = 1000  # steps, not counted, in which the band eats what stood there before it came


def run(out: Path, quick: bool) -> Claims:
    seeds, steps = (3, 300) if quick else (40, 10_000)
    figure, axes = panels(1, len(CLIMATES), size=(13, 4))
    rows = []
    for panel, (climate, rain) in zip(axes, CLIMATES.items(), strict=True):
        payoffs = [band_payoffs(rain, n, seeds, steps) for n in track(range(BAND + 1), climate)]
        # By how many of the others hunt, and by seed.
        hunting = np.array([payoffs[n + 1][:, : n + 1].mean(axis=1) for n in range(BAND)])
        gathering = np.array([payoffs[n][:, n:].mean(axis=1) for n in range(BAND)])
        yield from judge(climate, hunting, gathering)
        for choice, by_others, colour in (("hunt", hunting, ORANGE), ("gather", gathering, GREEN)):
            estimates = [estimate(values) for values in by_others]
            rows += [(climate, rain, choice, n, *one) for n, one in enumerate(estimates)]
            draw(panel, choice, estimates, colour)
        panel.set(title=f"{climate} (rain {rain})", xlabel=f"hunters among the other {BAND - 1}")
        panel.set_ylim(bottom=0)
    axes[0].set_ylabel("energy in 1,000 steps (95% interval)")
    axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(out / "stag-hunt.png")
    names = ("climate", "rain", "choice", "other_hunters", "payoff", "error")
    write_rows(out / "payoffs.csv", names, rows)


def band_payoffs(rain: float, hunters: int, seeds: int, steps: int) -> np.ndarray:
    """Payoffs [seed, forager] when the first so many hunt. A seed has one landscape throughout."""
    valley: dict[str, Any] = {"size": SIZE, "precipitation": rain, **dict.fromkeys(WITHOUT, False)}
    model = RiftValley.from_keywords(num_agents=BAND, observation="symbols", **valley)
    policies: Any = model.policies()
    runner = CompiledRunner(model, policies["hunter"], seeds)
    patience = runner.minds["params.patience"].reshape(seeds, BAND)
    patience[:, hunters:] = policies["gatherer"].patience
    runner.run(steps=SETTLING)
    before = runner.total_reward.copy()
    runner.run(steps=SETTLING + steps)
    return (runner.total_reward - before) * 1000 / steps


def judge(climate: str, hunting: np.ndarray, gathering: np.ndarray) -> Claims:
    conditions = [
        gain_claim(f"In the {climate} climate, {statement}", more, less, places=1)
        for statement, more, less in (
            ("among hunters it pays to hunt", hunting[-1], gathering[-1]),
            ("among gatherers it pays to gather", gathering[0], hunting[0]),
            ("all hunting beats all gathering", hunting[-1], gathering[0]),
        )
    ]
    met = sum(claim.held for claim in conditions)
    verdict = f"The {climate} climate makes a stag hunt"
    yield from conditions
    yield Claim(verdict, f"{met} of the 3 conditions above", met == 3)


def draw(axes: Any, label: str, estimates: list[Estimate], colour: str) -> None:
    means, errors = np.transpose(estimates)
    axes.plot(means, "o-", color=colour, label=label)
    axes.fill_between(range(BAND), means - errors, means + errors, color=colour, alpha=0.2, lw=0)
