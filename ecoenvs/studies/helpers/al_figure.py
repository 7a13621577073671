"""The figure of the World AL study: survival curves, their tests, and what evolved."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, YELLOW, panels
from ecoenvs.envs.world_al.env import WorldAL
from ecoenvs.studies.helpers.al_populations import STRATEGIES
from ecoenvs.studies.helpers.claims import FAILED, HELD, INCONCLUSIVE
from ecoenvs.studies.helpers.figures import draw_error_bars
from ecoenvs.studies.helpers.survival import LogRank, Survival

COLOURS = dict(zip(STRATEGIES, (BLUE, GREEN, ORANGE, PINK, GREY), strict=True))
TINTS = {HELD: "#bcd8ee", FAILED: "#f6c79f", INCONCLUSIVE: "#f0f0f0"}
# For each panel of what evolved: its title, its unit, its level with no selection, and its lines.
EVOLVED: list[tuple[str, str, float | None, dict[str, str]]] = [
    (
        "Inborn goals",
        "evaluation weight",
        0,
        {
            "weight of a plant": GREEN,
            "weight of a carnivore": PINK,
            "weight of energy": YELLOW,
            "weight of health": BLUE,
        },
    ),
    (
        "Inborn actions",
        "chance, when it is adjacent",
        0.25,
        {"approaches a plant": GREEN, "approaches a carnivore": PINK, "approaches a wall": GREY},
    ),
    (
        "Fresh worlds founded from them",
        "mean steps lasted",
        None,
        {"steps with learning": BLUE, "steps without learning": ORANGE},
    ),
]


def draw(
    survivals: dict[float, dict[str, Survival]],
    tests: dict[tuple[str, str], dict[float, LogRank]],
    lineages: dict[str, np.ndarray],
    ages: Sequence[int],
    picked: float,
) -> Figure:
    rows = len(survivals) // 3 + 1
    figure, axes = panels(rows + 1, 3, size=(13, 3.6 * (rows + 1)))
    upper = list(axes[:rows].flat)
    for panel, (metabolism, by_strategy) in zip(upper, survivals.items(), strict=False):
        draw_curves(panel, by_strategy, ages[-1])
        note = {WorldAL().metabolism: " (default)", picked: " (picked)"}.get(metabolism, "")
        count = len(by_strategy["ERL"].steps)
        panel.set(title=f"Metabolism {metabolism:g}{note}, {count} of each")
    upper[len(survivals) - 1].legend(frameon=False, loc="upper right", fontsize=9)
    draw_tests(upper[len(survivals)], tests)
    for panel in upper[len(survivals) + 1 :]:
        panel.set_axis_off()

    reached = np.isfinite(lineages["generations"][:, -1])
    labels = ["founders", *(f"{age:,}" for age in ages[1:])]
    for panel, (title, unit, neutral, lines) in zip(axes[-1], EVOLVED, strict=True):
        if neutral is not None:
            panel.axhline(neutral, color=GREY, linestyle=":")
        if reached.sum() > 1:
            for place, (name, colour) in enumerate(lines.items()):
                x = np.arange(len(ages)) + 0.05 * (place - (len(lines) - 1) / 2)
                label = name.removeprefix("weight of ").removeprefix("steps ")
                draw_error_bars(panel, x, lineages[name][reached], color=colour, label=label)
            least, most = panel.get_ylim()
            panel.set_ylim(least if neutral == 0 else 0, most + 0.2 * (most - least))
            panel.legend(frameon=False, fontsize=9, loc="upper left")
        panel.set_xticks(range(len(ages)), labels)
        panel.set(title=title, ylabel=unit, xlabel="age of the population, in steps")
    figure.supxlabel(
        f"Bottom row: the {reached.sum()} ERL populations that reached the cap at a metabolism of "
        f"{picked:g}, with 95% intervals",
        fontsize=10,
    )
    return figure


def draw_curves(axes: Any, by_strategy: dict[str, Survival], cap: int) -> None:
    first = min(1000, cap / 10)
    for name, survival in by_strategy.items():
        steps = np.unique([first, *survival.steps])
        label = f"{name}: {STRATEGIES[name].meaning}"
        alive = survival.curve().evaluate(steps)
        axes.step(steps, alive, where="post", color=COLOURS[name], linewidth=1.8, label=label)
    axes.set(xscale="log", xlim=(first, cap), ylim=(0, 1.02))
    axes.set(xlabel="step", ylabel="share of populations alive")


def draw_tests(axes: Any, tests: dict[tuple[str, str], dict[float, LogRank]]) -> None:
    for row, by_metabolism in enumerate(tests.values()):
        for column, test in enumerate(by_metabolism.values()):
            axes.bar(column, 0.92, 0.94, row - 0.46, color=TINTS[test.verdict])
            axes.text(column, row, f"{test.z:z.1f}", ha="center", va="center")
    metabolisms = [f"{value:g}" for value in next(iter(tests.values()))]
    axes.set_xticks(range(len(metabolisms)), metabolisms)
    axes.set_yticks(range(len(tests)), [" > ".join(pair) for pair in tests])
    axes.set(title="Log-rank z: blue holds, orange is reversed", xlabel="metabolism")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
