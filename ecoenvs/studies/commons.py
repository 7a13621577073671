"""The tragedy of the commons: restraint pays the group and costs the individual, wet or dry."""

from pathlib import Path

import numpy as np

from ecoenvs.api.policies import policy
from ecoenvs.api.rollouts import rollout
from ecoenvs.core.progress import track
from ecoenvs.display.charts import GREEN, ORANGE, panels
from ecoenvs.envs.commons.env import Commons
from ecoenvs.studies.study import Claim, Claims, estimate, write_rows

CLIMATES = {"wet": 0.9, "dry": 0.2}
AGENTS = 16
GREEDY = (0, 1, 2, 4, 8, 12, 15, 16)  # how many of the band
MILD = 0.12  # the share of its view that a mildly restrained forager leaves; the reference has 0.2
OUTCOMES = ("efficiency", "equality", "sustainability")


def draw(returns: dict[tuple[str, int], np.ndarray], path: Path) -> None:
    """A Schelling diagram: what each strategy pays, by how many of the others are greedy."""
    figure, axes = panels(1, 2, sharey=True)
    for panel, climate in zip(axes, CLIMATES, strict=True):
        greedy = {n - 1: estimate(returns[climate, n][:, :n].mean(axis=1)) for n in GREEDY[1:]}
        sparing = {n: estimate(returns[climate, n][:, n:].mean(axis=1)) for n in GREEDY[:-1]}
        for label, pay, colour in (("greedy", greedy, ORANGE), ("restrained", sparing, GREEN)):
            means, errors = zip(*pay.values(), strict=True)
            panel.errorbar(list(pay), means, errors, color=colour, marker="o", label=label)
        panel.set(title=f"{climate} (rain {CLIMATES[climate]})", xlabel="greedy among the other 15")
    axes[0].set(ylabel="return of one forager")
    axes[0].legend(frameon=False)
    figure.savefig(path)


def run(out: Path, quick: bool) -> Claims:
    episodes, steps = (3, 500) if quick else (40, 4000)
    models = {
        climate: Commons.from_keywords(
            num_agents=AGENTS, precipitation=rain, max_episode_steps=steps
        )
        for climate, rain in CLIMATES.items()
    }
    tables = {}
    for climate, count in track([(climate, n) for climate in CLIMATES for n in GREEDY], "commons"):
        band = ["greedy"] * count + ["reference"] * (AGENTS - count)
        tables[climate, count] = rollout(models[climate], band, episodes)
    returns = {case: table["returns"] for case, table in tables.items()}
    measures = ("return", *OUTCOMES)
    rows = [(*case, *(table[name].mean() for name in measures)) for case, table in tables.items()]
    write_rows(out / "commons.csv", ("climate", "greedy", *measures), rows)
    draw(returns, out / "commons.png")

    # Differences are taken seed by seed, and each must lie above 0.
    gains: dict[str, np.ndarray] = {}
    shares = {}
    for climate in CLIMATES:
        sparing, greedy = returns[climate, 0], returns[climate, AGENTS]
        one_greedy, one_sparing = returns[climate, 1][:, :1], returns[climate, AGENTS - 1][:, -1:]
        for statement, more, less in (
            ("a restrained band earns more each than a greedy one", sparing, greedy),
            ("among the restrained, one gains by turning greedy", one_greedy, sparing[:, :1]),
            ("among the greedy, one loses by restraint", greedy[:, -1:], one_sparing),
        ):
            gains[f"{climate}: {statement}"] = more.mean(axis=1) - less.mean(axis=1)
        mild = policy(models[climate], "reference", leaves=MILD)
        shares[climate] = rollout(models[climate], mild, episodes)["return"] / sparing.mean()
    gains["Mild restraint keeps more of the full harvest when wet than when dry"] = (
        shares["wet"] - shares["dry"]
    )
    for statement, gain in zip(gains, map(estimate, gains.values()), strict=True):
        yield Claim(statement, str(gain), gain.low > 0)
