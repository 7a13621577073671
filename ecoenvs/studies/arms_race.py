"""Egg mimicry and host rejection coevolve. Does imprinting on chicks then spread?

Rejection is nearly all or nothing, so a poor mimic gains nothing from a small step. The treatment
with a head start was chosen knowing that, and its claims are marked as a follow-up.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, panels
from ecoenvs.studies.helpers.replicates import histories
from ecoenvs.studies.study import Claim, Claims, estimate, write_table

RARE = {"choices": ["accept", "first"], "chances": [0.95, 0.05]}
DEFENCES = {"policy.eggs": RARE, "policy.chicks": RARE, "policy.threshold": {"start": 0.3}}
EXPERIMENT: dict[str, Any] = {
    "env": "BroodParasite-v0",
    "life": {"policy": "accept-all", "episodes": 5},
    "opponent": {
        "fitness": {"measure": "foreign_fledged"},
        # Perfect mimicry costs about 7% of what a cuckoo gains from hosts that accept everything.
        "genes": {"env.mimicry": {"start": 0.2, "spread": 0.05, "cost": 0.5}},
    },
    "optimiser": {"tournament": 2, "elites": 0, "mutation_rate": 0.1},
    "population": 100,
    "worlds": 16,
}
HEAD_START = "cuckoos with a head start"  # their eggs begin at the edge of what hosts tolerate
TREATMENTS: dict[str, dict[str, Any]] = {
    "cuckoos": {"genes": DEFENCES},
    "cuckoos, hosts cannot reject": {"genes": {"policy.threshold": DEFENCES["policy.threshold"]}},
    HEAD_START: {"genes": DEFENCES, "opponent": {"genes": {"env.mimicry": {"start": 0.7}}}},
    "coots": {
        "genes": DEFENCES,
        "parameters": {"parasite": "coot"},
        "life": {"parameters": {"relearn": True}},
    },
}
TRAITS = {
    "policy.eggs=first": ("hosts that reject eggs", BLUE),
    "policy.chicks=first": ("hosts that imprint on chicks", GREEN),
    "policy.threshold": ("hosts' tolerance", GREY),
    "env.mimicry": ("egg mimicry", PINK),
}


def run(out: Path, quick: bool) -> Claims:
    seeds, generations = (2, 5) if quick else (8, 100)
    experiment = EXPERIMENT | {"generations": generations}
    figure, _ = panels(1, len(TREATMENTS), sharey=True, size=(16, 4))
    runs, table = {}, dict[str, Any](generation=range(generations))
    for axes, (name, settings) in zip(figure.axes, TREATMENTS.items(), strict=True):
        runs[name] = history = histories(experiment, seeds, name.capitalize(), **settings)
        for column, (label, colour) in TRAITS.items():
            if column in (history.dtype.names or ()):
                table[f"{name}: {label}"] = mean = history[column].mean(axis=0)
                axes.plot(history[column].T, color=colour, alpha=0.15, linewidth=0.7)
                axes.plot(mean, color=colour, linewidth=2, label=label)
        axes.set(title=name.capitalize(), xlabel="generation", ylim=(0, 1))
    keys = figure.axes[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=len(TRAITS), frameon=False)
    figure.savefig(out / "arms-race.png")
    write_table(out / "generations.csv", table)

    def late(name: str, column: str) -> np.ndarray:
        return runs[name][column][:, -max(1, generations // 5) :].mean(axis=1)

    peak = estimate(runs["cuckoos"]["policy.eggs=first"].max(axis=1))
    chased, left_alone = (estimate(late(name, "env.mimicry")) for name in list(TREATMENTS)[:2])
    tightened = estimate(
        runs["cuckoos"]["policy.threshold"][:, 0] - late("cuckoos", "policy.threshold")
    )
    cuckoos, coots = (estimate(late(name, "policy.chicks=first")) for name in ("cuckoos", "coots"))
    ahead = estimate(late(HEAD_START, "env.mimicry"))
    chicks = estimate(late(HEAD_START, "policy.chicks=first"))
    yield Claim(
        "Egg rejection spreads from 5% to most hosts", f"it peaks at {peak}", peak.low > 0.5
    )
    yield Claim(
        "Egg mimicry rises from 0.2, but only where hosts can reject",
        f"it ends at {chased}, against {left_alone}",
        chased.low > 0.2 > left_alone.high,
    )
    yield Claim("Hosts become less tolerant of odd eggs", f"by {tightened}", tightened.low > 0)
    yield Claim(
        "Imprinting on chicks stays below 10% against cuckoos",
        str(cuckoos),
        cuckoos.high < 0.1,
    )
    yield Claim("Imprinting on chicks spreads to most coots", str(coots), coots.low > 0.5)
    yield Claim(
        "Follow-up: from a head start of 0.7, mimicry rises", f"to {ahead}", ahead.low > 0.7
    )
    yield Claim(
        "Follow-up: imprinting on chicks still stays below 10%", str(chicks), chicks.high < 0.1
    )
