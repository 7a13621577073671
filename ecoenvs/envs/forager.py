"""A scripted forager for grid worlds."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import STAY, WATER, WEST, Row, bounded, chance, kernel, transient
from ecoenvs.world.agents import navigation
from ecoenvs.world.agents.navigation import (
    NOWHERE,
    best_in_view,
    count_in,
    offset,
    roam,
    steer,
    step_towards,
)
from ecoenvs.world.agents.senses import view_cells

STEERING = 0.15  # the chance in each step of looking for its haunt


@kernel
def forage(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    food, cells = 0, view_cells(mind.task)
    for symbol, appeal in enumerate(mind.appeal):
        food += count_in(view, cells, symbol) if appeal > 0 else 0
    mind.sparing = food <= mind.params.leaves * cells and mind.params.leaves > 0
    if not count_in(view, cells, WATER):  # where it would be humid in any weather
        mind.seems_wet = body[0] > mind.params.humid
    meal = NOWHERE if mind.sparing or not food else best_in_view(mind, view, mind.appeal)
    if meal != NOWHERE:
        dx, dy = offset(mind, meal)
        return step_towards(mind, view, dx, dy)
    haunt = mind.wet_haunt if mind.seems_wet else mind.dry_haunt
    if haunt != NOWHERE and chance(mind.rng, STEERING):
        steer(mind, view, haunt, mind.trees if haunt == WATER else WATER)  # trees mean high ground
    return roam(mind, view, NOWHERE)


class Forager(kit.Policy):
    """Goes for the best food in sight. With none, it makes for a haunt that depends on the air."""

    diet: tuple[str, ...] | None = None
    """The foods that it goes for. With None, all that pay."""
    wet_haunt: str | None = "tree"
    """The symbol that it makes for in wet spells. With no trees, the default is none."""
    dry_haunt: str | None = "water"
    """The symbol that it makes for in dry spells."""
    humid: kit.Chance = 0.45
    """The humidity, away from lakes, above which it takes the spell to be wet."""
    leaves: kit.Chance = 0.0
    """It eats only while more than this share of its view is food."""
    landmarks: int = 2
    """How many cells of a haunt it takes to turn `roam` back."""

    def memory(self, model: Any) -> kit.Fields:
        symbols, edible = model.symbols(), model.by_symbol("edible", False)
        foods = [name for name, is_food in zip(symbols, edible, strict=True) if is_food]
        if unknown := set(self.diet or ()) - set(foods):
            raise ValueError(f"the diet names {sorted(unknown)}, but the foods here are {foods}")
        haunts = {name: getattr(self, name) for name in ("wet_haunt", "dry_haunt")}
        for name, haunt in haunts.items():
            if name in self.model_fields_set and haunt not in (*symbols, None):
                raise ValueError(f"{name} is {haunt!r}, but must be None or one of {symbols}")

        def code(symbol: str | None) -> int:
            return symbols.index(symbol) if symbol in symbols else NOWHERE

        eaten = [self.diet is None or name in self.diet for name in symbols]
        return {
            "appeal": transient(model.by_symbol("reward", 0.0) * edible * eaten),
            **navigation.view_tables(model.view_radius),
            "trees": transient(code("tree")),
            **{name: bounded(code(haunts[name]), NOWHERE, len(symbols) - 1) for name in haunts},
            "heading": bounded(STAY, STAY, WEST),
            "last_move": bounded(STAY, STAY, WEST),
            "detour": False,
            "seems_wet": False,
            "sparing": False,
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(navigation.acting(forage, model), navigation.set_out)
