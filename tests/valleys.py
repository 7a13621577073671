"""Scenes of the rift valley drawn in text, a valley in which much happens, and its accounts."""

import numpy as np
import pytest

import ecoenvs
from ecoenvs.envs.rift_valley.codes import ACHIEVEMENTS
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.world.chunks.grid import FRAME, GROUND, MARGIN, SIDE

ID = "ecoenvs/RiftValley-v0"
SOCIAL = dict.fromkeys(
    ("graded_hunting", "several_calls", "giving", "sowing", "watching", "berries"), True
)
THINGS = {"~": "water", "o": "stone", "/": "stick", "n": "nut", "j": "jelly_bean"}
THINGS |= {"B": "banana", "r": "red_berry", "b": "blue_berry"}
ANIMALS = {"P": "predator", "G": "game", "g": "small game"}
BARE = {name: {"intensity": -1000} for name in RiftValley().legend()[2:]}
HECTIC = {
    "num_agents": 20,
    "max_agents": 30,
    "valley_width": 20,
    "metabolism": 0.6,
    "thirst_steps": 50,
    "lifespan": 90,
    "birth_interval": 10,
    "breeding_energy": 50,
    "newborn_energy": 25,
    "predator_density": 0.01,
    "predator_thirst_steps": 20,
    "game_density": 0.03,
    "return_steps": 5,
    "day_steps": 20,
    "tick_steps": 20,
    "water_table": -2,
    "items": {name: {"intensity": -3} for name in ("jelly_bean", "nut", "stone", "stick")},
    "log_events": True,
}


class Stage:
    """A scene drawn in text on bare, dry land, in each of several worlds.

    Digits are foragers, and other marks are THINGS and ANIMALS.
    """

    def __init__(self, *lines, worlds=1, **keywords):
        cells = {
            (8 + x, 8 + y): mark for y, line in enumerate(lines) for x, mark in enumerate(line)
        }
        marks = "".join(lines)
        keywords = {
            "num_agents": sum(map(str.isdigit, marks)),
            "predator_density": marks.count("P") / SIDE**2,
            "game_density": marks.count("G") / SIDE**2,
            "small_game_density": marks.count("g") / SIDE**2,
            "tick_steps": 4096,
            "water_table": -5,
            "births": False,
            "ageing": False,
            "return_steps": 10**12,
            **keywords,
        }
        land = {"size": SIDE, "items": BARE, "phase": 0}
        self.env = ecoenvs.make_vec_agents(ID, worlds, observation="symbols", **land, **keywords)
        self.env.reset(seed=0)
        self.worlds, model = self.env.batch.worlds, self.env.model
        self.symbols = model.symbols()
        things = {mark: self.symbols.index(THINGS[mark]) for mark in THINGS if mark in marks}
        plots = self.worlds["land.plots"][:, 0]
        plots["shown"] = plots["cell"] = GROUND
        self.worlds["symbol"][:, model.agent_slots() :] = 0
        animals = {"P": model.agent_slots(), "G": model.first_game(), "g": model.first_small_game()}
        for (x, y), mark in cells.items():
            if mark in things:
                plots["cell"][:, (y + MARGIN) * FRAME + x + MARGIN] = things[mark]
                plots["shown"][:, y * SIDE + x] = things[mark]
            elif mark != ".":
                body = int(mark) if mark.isdigit() else animals[mark]
                if mark in animals:
                    kind = self.symbols.index(ANIMALS[mark])
                    self.worlds["symbol"][:, body], self.worlds["hydration"][:, body] = kind, 1
                    animals[mark] += 1
                self.worlds["x"][:, body], self.worlds["y"][:, body] = x, y
                plots["shown"][:, y * SIDE + x] = self.worlds["symbol"][:, body]

    def step(self, *actions):
        chosen = np.zeros_like(self.worlds["action"])
        chosen[:, : len(actions)] = actions
        self.seen, self.rewards, self.died, _, self.info = self.env.step(chosen.ravel())
        return self

    def do(self, *names):
        return self.step(*map(self.env.model.actions.index, names))

    def sense(self, name):
        """What each forager feels of one of its bodily senses."""
        return self.seen["body"][:, self.env.model.body_senses().index(name)]

    def sight(self, dx, dy=0):
        """What the first forager sees in a cell."""
        return self.symbols[self.seen["view"][0, 5 + dy, 5 + dx]]


def check_totals(model, world):
    totals, living = world.totals, world.alive & ~world.terminated
    events = dict(zip(model.events(), totals.events, strict=True))
    did = dict(zip(ACHIEVEMENTS, totals.achieved, strict=True))
    held = world.energy[living].sum()
    assert totals.endowed + totals.eaten == pytest.approx(
        held + totals.burnt + totals.spilt + totals.lost_at_death
    )
    assert totals.endowed == model.num_agents * model.founder_energy
    assert events["founder"] + events["birth"] - totals.events[2:].sum() == living.sum()
    assert world.population == living.sum() and events["birth"] == did["gave_birth"]
    assert world.logged == totals.events.sum()
    carried = world.stones[living].sum() + world.sticks[living].sum()
    gathered = did["gathered_stone"] + did["gathered_stick"]
    assert gathered == carried + 2 * did["made_tool"] + totals.materials_lost
    uses = did["cracked_nut"] + world.tool[living].sum() + totals.tool_uses_lost
    assert did["made_tool"] * model.tool_uses == uses
    foragers, predators, game = np.split(world.symbol > 0, [len(living), model.first_game()])
    assert np.array_equal(foragers, living)
    assert (
        predators.sum()
        == totals.predators_arrived - totals.predators_dehydrated - totals.predators_left
    )
    assert game.sum() == totals.game_arrived - totals.game_hunted - totals.game_left
    present = world.symbol > 0
    assert len(set(zip(world.x[present], world.y[present], strict=True))) == present.sum()
    patches = world.land.patches.used
    shown = world.land.plots.shown[patches][:, : SIDE * SIDE]
    assert sorted(shown[shown >= len(model.legend())]) == sorted(world.symbol[present])
