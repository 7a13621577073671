"""Is hunting big game a stag hunt? Nisioti et al. (2021) argue that cooperation began in one.

A band of eight lives on a small torus of RiftValley under steady rain, with no births, deaths,
predators, thirst, nights or tools. Some hunt, which takes two, and the rest only gather. A payoff
is the energy that one forager gets in 1,000 steps. It is a stag hunt if it pays to hunt among
hunters and to gather among gatherers, and all hunting beats all gathering.

The risk of hunting depends on the hunter's script, so there are two. The `reference` begins a hunt
only when it sees company, and gives up after 20 steps. The patient `hunter` goes to any game, and
waits up to 100 steps for help. Comparisons are paired by seed.
"""

import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.benchmark.schelling import SchellingDiagram
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREEN, ORANGE, panels
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.studies.helpers.claims import (
    Claims,
    Finding,
    above,
    all_of,
    calibration,
    difference,
    prediction,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign

DISCUSSION = """
It is a stag hunt with either script, but most of the risk comes from the patient one's long wait.
The reference risks little, and in the middling and dry climates one partner makes hunting pay.
"""

BAND, SIZE = 8, 64
CLIMATES = {"wet": 0.9, "middling": 0.55, "dry": 0.3}
SCRIPTS = {"reference": "Reference hunter", "hunter": "Patient hunter"}
WITHOUT = ("births", "hunger", "ageing", "predators", "thirst", "nights", "tools")


class StagHuntDesign(StudyDesign):
    bands: Replicates = 40
    """Of each mixture. A seed has one landscape throughout."""
    steps: Count = 10_000
    """For which payoffs are counted."""
    settling: Count = 1000
    """Steps before those, in which the band eats what stood there before it came."""

    QUICK: ClassVar = {"bands": 2, "steps": 150, "settling": 50}


def risk(game: SchellingDiagram) -> np.ndarray:
    """What the one hunter among gatherers loses."""
    return -game.gain()[:, 0]


def run(design: StagHuntDesign, job: Job) -> Claims:
    games = {}
    for script, (climate, rain) in itertools.product(SCRIPTS, CLIMATES.items()):
        cases = [(design, job.seed, rain, script, hunters) for hunters in range(BAND + 1)]
        payoffs = job.map(band_payoffs, cases, f"{SCRIPTS[script]}, {climate}")
        games[script, climate] = SchellingDiagram.of(("hunt", "gather"), payoffs)
    rows = [
        (script, climate, CLIMATES[climate], choice, others, *estimate(payoffs))
        for (script, climate), game in games.items()
        for choice, by_others in game.by_name().items()
        for others, payoffs in enumerate(by_others.T)
    ]
    names = ("script", "climate", "rain", "choice", "other_hunters", "payoff", "error")
    job.write_rows("payoffs", names, rows)
    job.write_figure("stag-hunt", draw(games))
    yield from judge(games)


def band_payoffs(
    design: StagHuntDesign, seed: int, rain: float, script: str, hunters: int
) -> np.ndarray:
    """Payoffs [seed, forager] when the first so many hunt."""
    valley: dict[str, Any] = {"size": SIZE, "precipitation": rain, **dict.fromkeys(WITHOUT, False)}
    model = RiftValley.from_keywords(num_agents=BAND, observation="symbols", **valley)
    policies: Any = model.policies()
    runner = CompiledRunner(model, policies[script], design.bands, seed)
    patience = runner.minds["params.patience"].reshape(design.bands, BAND)
    patience[:, hunters:] = policies["gatherer"].patience
    runner.run(steps=design.settling)
    before = runner.total_reward.copy()
    runner.run(steps=design.settling + design.steps)
    return (runner.total_reward - before) * 1000 / design.steps


def judge(games: dict[tuple[str, str], SchellingDiagram]) -> Claims:
    def everywhere(gain: Callable[[SchellingDiagram], np.ndarray]) -> Finding:
        return all_of({", ".join(case): above(gain(one), 0) for case, one in games.items()})

    yield prediction(
        "hunting-is-stable",
        "Among hunters, one gains by hunting too",
        everywhere(lambda game: game.gain()[:, -1]),
    )
    yield calibration(
        "gathering-is-stable",
        "Among gatherers, one gains by gathering too, since a kill takes two",
        everywhere(risk),
    )
    yield calibration(
        "hunting-is-better",
        "At the worth that we gave to game, all hunting beats all gathering",
        everywhere(lambda game: game.first[:, -1] - game.second[:, 0]),
    )
    risks = {
        climate: difference(risk(games["hunter", climate]), risk(games["reference", climate]))
        for climate in CLIMATES
    }
    yield calibration(
        "waiting-makes-the-risk",
        "A lone hunter loses more with the patient script than with the reference",
        all_of(risks),
        after_look="The reference hunter was added after a trial showed this.",
    )


def draw(games: dict[tuple[str, str], SchellingDiagram]) -> Figure:
    figure, axes = panels(len(SCRIPTS), len(CLIMATES), sharex=True, sharey="col", size=(13, 7.2))
    for panel, ((script, climate), game) in zip(axes.flat, games.items(), strict=True):
        game.plot(panel, (ORANGE, GREEN))
        panel.set(
            xlabel="", ylabel="", title=f"{SCRIPTS[script]}, {climate} (rain {CLIMATES[climate]})"
        )
        loss = f"a lone hunter loses {estimate(risk(game))}"
        panel.text(0.97, 0.05, loss, ha="right", transform=panel.transAxes)
    for panel in axes[-1]:
        panel.set(xlabel=f"hunters among the other {BAND - 1}", ylim=0)
    for panel in axes[:, 0]:
        panel.set(ylabel="energy in 1,000 steps")
    return figure
