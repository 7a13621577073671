"""Do birds that learn on the grid take more risk when hungry, as the exact solver's bird does?

PPO trains a flock from nothing in BirdForagingWorld, under its pulses of rain. Its shaping knows
nothing of hawks, but it does value reserves and life, so a wish to feed is partly paid for.

Each flock then lives seasons in which nobody can die. Every bird is made to feel one level of
reserves throughout, with no food yet found that day, so that hunger is not confounded with place
or luck. In half of the worlds the hawks are erased from what birds see. There are two measures:

- risk: the chance that a day's hawks would have taken the bird, from the steps within their reach
- retreat: with one hawk within reach, moves away from it less moves towards it, for each step

Hungry is reserves of 4 or 5, and fed is 9 or 10. Each is averaged over the days of the season.
The claims were fixed after a pilot on other seeds, and each is corrected for the two spells.
"""

from typing import Any, ClassVar

import numpy as np

from ecoenvs.api.learning import solve
from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.envs.bird_world import CROP, RESERVES
from ecoenvs.envs.bird_world.env import BirdForagingWorld
from ecoenvs.kit import GROUND
from ecoenvs.learners.player import Player
from ecoenvs.studies.helpers.claims import (
    Claims,
    above,
    calibration,
    check,
    difference,
    exact,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.trained import trained, watch
from ecoenvs.world.agents.bodies import DX, DY

DISCUSSION = """The birds learn to avoid hawks, but hardly to weigh that against hunger. Hunger adds
about a tenth to a learner's risk in a wet spell, where it multiplies the solver's by twelve, and
no effect shows in a dry spell. A run on other seeds found about a fifth in both. The extra risk may
come from where hungry birds feed, which the shaping partly pays for."""

LEVELS = np.arange(4, 11)  # of reserves
HUNGRY, FED = slice(0, 2), slice(-2, None)
SPELLS = {"wet": 0.2, "dry": 0.6}  # phases of the rain from which a season lies within the spell
RISK, RETREAT = range(2)
SEEING, BLIND = range(2)


class LearnedRiskDesign(StudyDesign):
    flocks: Replicates = 5
    """Independent runs of training."""
    training_steps: Count = 20_000_000
    """The length of each."""
    worlds: Replicates = 56
    """Those in which each flock is tested, in each spell."""
    predation: Chance = BirdForagingWorld.model_fields["predation"].default
    """The chance of being eaten in each step within a hawk's reach."""

    QUICK: ClassVar = {"flocks": 2, "training_steps": 100_000, "worlds": 2}


def run(design: LearnedRiskDesign, job: Job) -> Claims:
    seeds, worlds = job.seeds(design.flocks), design.worlds
    model = BirdForagingWorld.from_keywords(observation="symbols", predation=design.predation)
    flocks = trained(job, model, seeds, "Training flocks", steps=design.training_steps)
    classic = BirdForaging()
    best_patches = solve(classic).policy[: classic.days, LEVELS]
    solved = np.take(classic.predation, best_patches).mean(axis=0)
    hungry, fed = solved[HUNGRY].mean(), solved[FED].mean()
    yield check(
        "solver-risks-more-when-hungry",
        "The solver's bird takes more risk when hungry",
        exact(hungry > fed, f"{hungry:.4f} against {fed:.4f} a day"),
    )
    yield calibration(
        "flocks-survive",
        "Over 0.4 of birds survive, late in training",
        above([np.nanmean(flock.curve["return"][-10:]) for flock in flocks], 0.4),
    )

    figure, axes = panels(1, 3, size=(13, 4))
    axes[RISK].plot(LEVELS, solved, "s-", color=GREY, label="exact solver, classic form")
    rows = []
    for (spell, phase), colour in zip(SPELLS.items(), (BLUE, ORANGE), strict=True):
        cases = [(*one, phase, worlds) for one in zip(flocks, seeds, strict=True)]
        found = np.array(job.map(responses, cases, f"Watching a {spell} spell"))
        yield from judge(spell, found[:, RISK], found[:, RETREAT])
        for panel, measure, sight in zip(
            axes, (RISK, RISK, RETREAT), (SEEING, BLIND, SEEING), strict=True
        ):
            draw_band(
                panel, LEVELS, found[:, measure, sight], color=colour, label=f"learners, {spell}"
            )
        for seed, sight, level in np.ndindex(len(seeds), 2, len(LEVELS)):
            rows.append(
                (spell, seeds[seed], sight == BLIND, LEVELS[level], *found[seed, :, sight, level])
            )
    titles = (
        "Risk in a day",
        "Risk in a day, with hawks erased from view",
        "Retreat from a near hawk",
    )
    for panel, title in zip(axes, titles, strict=True):
        panel.set(title=title, xlabel="reserves")
        panel.set_ylim(bottom=min(0, panel.get_ylim()[0]))
    for panel in axes[:2]:
        panel.set_ylabel("chance of being eaten")
    axes[1].sharey(axes[0])
    axes[0].set_ylim(0, 1.05 * max(panel.dataLim.y1 for panel in axes[:2]))
    axes[2].set_ylabel("moves away less moves towards, per step")
    axes[0].legend(frameon=False)
    job.write_figure("learned-risk", figure)
    job.write_rows("risk", ("spell", "seed", "blind", "reserves", "risk", "retreat"), rows)


def judge(spell: str, risk: np.ndarray, retreat: np.ndarray) -> Claims:
    """Both are by seed, sight and level of reserves."""
    seeing, fleeing = risk[:, SEEING], retreat[:, SEEING]
    for name, statement, more, less in (
        ("sight-lowers-risk", "birds that cannot see hawks run more risk", risk[:, BLIND], seeing),
        (
            "hunger-raises-risk",
            "hungry birds run more risk than fed ones",
            seeing[:, HUNGRY],
            seeing[:, FED],
        ),
        (
            "fed-birds-retreat",
            "fed birds retreat more than hungry ones",
            fleeing[:, FED],
            fleeing[:, HUNGRY],
        ),
    ):
        finding = difference(more.mean(axis=1), less.mean(axis=1), comparisons=len(SPELLS))
        yield prediction(f"{name}-{spell}", f"In a {spell} spell, {statement}", finding)


def responses(player: Player, seed: int, phase: float, worlds: int) -> np.ndarray:
    """Each measure, by whether the hawks are erased, and by the level of reserves."""
    usual: Any = player.model
    harmless = usual.replace(predation=0, cost=0, phase=phase)
    hawk, radius = usual.symbols().index("hawk"), usual.view_radius
    south, east = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    in_reach = np.maximum(abs(east), abs(south)) <= usual.hawk_reach
    birds = np.arange(worlds * usual.num_agents)
    level, is_blind = birds % len(LEVELS), birds // usual.num_agents % 2
    steps = usual.days * usual.day_steps - 1
    exposure, meetings, retreats = np.zeros((3, len(birds)))
    way_to_hawk = np.zeros((2, len(birds)), int)
    for runner in watch(harmless, player, worlds, steps, seed):
        moves = runner.worlds["action"].ravel()
        step = np.array([np.take(DX, moves), np.take(DY, moves)])
        retreats -= np.sign((step * way_to_hawk).sum(axis=0))
        meetings += way_to_hawk.any(axis=0)
        seen = runner.outputs["observation"]
        view = seen["view"].reshape(len(birds), -1)
        near = (view == hawk) & in_reach
        exposure += (hawks := near.sum(axis=1))
        way_to_hawk = np.array([east, south])[:, near.argmax(axis=1)] * (hawks == 1)
        view[(view == hawk) & (is_blind[:, None] == BLIND)] = GROUND
        seen["body"][:, RESERVES] = LEVELS[level] / usual.capacity
        seen["body"][:, CROP] = 0

    def total(values: Any) -> np.ndarray:
        return np.bincount(is_blind * len(LEVELS) + level, values).reshape(2, len(LEVELS))

    daily = total(exposure) / total(None) * usual.day_steps / steps
    return np.array([1 - (1 - usual.predation) ** daily, total(retreats) / total(meetings).clip(1)])
