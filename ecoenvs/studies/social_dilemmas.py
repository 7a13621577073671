"""Which games do the social scenarios pose, and is one strategy best in them all?

A Schelling diagram gives the return of one agent that follows either of two scripts, for every
number of the others that follow the first. There is one for each choice in the three substrates of
the [social scenarios](scenarios.md), in their training climates. Then a script that always holds
back is compared with one that always takes, in each scenario of the commons and the hunt. To hold
back is to leave berries, or to pass over plants and wait for game. Comparisons are paired by seed.
"""

from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.benchmark.scenarios import SCENARIOS, SUBSTRATES
from ecoenvs.benchmark.schelling import SchellingDiagram, schelling_diagram
from ecoenvs.display.charts import GREEN, ORANGE, panels
from ecoenvs.studies.helpers.claims import (
    HELD,
    Claims,
    Finding,
    above,
    all_of,
    below,
    calibration,
    difference,
    prediction,
    undecided,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.job import Job, Replicates, StudyDesign

DISCUSSION = """
The commons is a dilemma, which wardens remove, and the hunt is a stag hunt. The nests pose no
dilemma within a species: each bird has one better script, whatever the others of its kind do.
"""

GAMES: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "Commons": ("commons", "restrained", "greedy", {}),
    "Commons with wardens": ("commons", "warden", "greedy", {}),
    "Hunt": ("hunt", "hunter", "gatherer", {}),
    "Hosts": ("nests", "wary", "accepter", {}),
    "Parasites": ("nests", "wary", "brazen", {"first": "parasite"}),
}
HOLDING_AND_TAKING = {"commons": ("restrained", "greedy"), "hunt": ("hunter", "gatherer")}


class SocialDilemmasDesign(StudyDesign):
    episodes: Replicates = 60
    """Of each mixture, and of each script in each scenario."""

    QUICK: ClassVar = {"episodes": 2}


def run(design: SocialDilemmasDesign, job: Job) -> Claims:
    size = design.episodes, job.seed, 1

    def play(name: str, first: str, second: str, changes: dict[str, Any]) -> SchellingDiagram:
        return schelling_diagram(SUBSTRATES[name], first, second, *size, **changes)

    def gain_from_holding_back(name: str) -> np.ndarray:
        scenario = SCENARIOS[name]
        holds, takes = HOLDING_AND_TAKING[scenario.substrate]
        return scenario.focal_returns(holds, *size) - scenario.focal_returns(takes, *size)

    games = dict(zip(GAMES, job.map(play, list(GAMES.values()), "Mixtures"), strict=True))
    names = [name for name, one in SCENARIOS.items() if one.substrate in HOLDING_AND_TAKING]
    found = job.map(gain_from_holding_back, [(name,) for name in names], "Scenarios")
    gains = dict(zip(names, found, strict=True))
    rows = [
        (title, script, others, *estimate(payoffs))
        for title, game in games.items()
        for script, by_others in game.by_name().items()
        for others, payoffs in enumerate(by_others.T)
    ]
    job.write_rows("payoffs", ("game", "script", "others_on_first", "payoff", "error"), rows)
    means = [(name, *estimate(gain)) for name, gain in gains.items()]
    job.write_rows("scenarios", ("scenario", "gain_from_holding_back", "error"), means)
    job.write_figure("social-dilemmas", draw(games, gains))
    yield from judge(games, gains)


def judge(games: dict[str, SchellingDiagram], gains: dict[str, np.ndarray]) -> Claims:
    commons, wardens, hunt, hosts, parasites = games.values()
    tuned = "The substrate and its scripts were tuned on other seeds until this was so."
    dilemma = {
        "all restrained, all greedy": difference(commons.first[:, -1], commons.second[:, 0]),
        "gain of restraint among the restrained": below(commons.gain()[:, -1], 0),
        "among the greedy": below(commons.gain()[:, 0], 0),
    }
    yield calibration(
        "commons-is-a-dilemma",
        "Restraint pays the band, and costs the one who shows it",
        all_of(dilemma),
        after_look=tuned,
    )
    yield calibration(
        "wardens-deter",
        "Among wardens, one earns more as a warden than by turning greedy",
        above(wardens.gain()[:, -1], 0),
        after_look=tuned,
    )
    stable = {
        "among hunters": above(hunt.gain()[:, -1], 0),
        "among gatherers": below(hunt.gain()[:, 0], 0),
    }
    yield prediction(
        "short-hunt-is-a-stag-hunt",
        "In the substrate's short episodes, hunting still gains only among hunters",
        all_of(stable),
    )
    for name, statement, game in (
        ("rejecting-is-dominant", "A host gains by rejecting odd eggs", hosts),
        ("stealth-is-dominant", "A parasite gains by waiting until no host is near", parasites),
    ):
        ends = {"if none does": game.gain()[:, 0], "if all do": game.gain()[:, -1]}
        yield prediction(
            name,
            f"{statement}, whether none of the others does so or all do",
            all_of({case: above(gain, 0) for case, gain in ends.items()}),
        )
    yield calibration(
        "no-script-is-best-everywhere",
        "Holding back beats taking in some scenarios, and loses to it in others",
        both_signs(gains),
        after_look="The scenarios were chosen on other seeds so that this would be so.",
    )


def both_signs(gains: dict[str, np.ndarray]) -> Finding:
    wins, losses = (
        sum(side(gain, 0, len(gains)).verdict == HELD for gain in gains.values())
        for side in (above, below)
    )
    value = f"it wins in {wins} and loses in {losses} (corrected for {len(gains)})"
    return Finding(value, HELD) if wins and losses else undecided(value)


def draw(games: dict[str, SchellingDiagram], gains: dict[str, np.ndarray]) -> Figure:
    figure, axes = panels(2, 3, size=(13, 7.6))
    *diagrams, bars = axes.flat
    for panel, (title, game) in zip(diagrams, games.items(), strict=True):
        game.plot(panel)
        panel.set(title=title, ylim=0)
    means, errors = np.transpose([estimate(gain) for gain in gains.values()])
    bars.barh(list(gains), means, xerr=errors, color=np.where(means > 0, GREEN, ORANGE))
    bars.set(title="Scenarios", xlabel="return of holding back, less taking")
    bars.tick_params(axis="y", labelsize=8)
    bars.invert_yaxis()
    return figure
