"""A scripted forager that learns what is good by tasting."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.changing_food.senses import first_taste
from ecoenvs.kit import FIRST_ITEM, GROUND, STAY, WATER, WEST, Row, blank, bounded, kernel, scratch
from ecoenvs.world.agents import navigation
from ecoenvs.world.agents.colours import CHANNELS
from ecoenvs.world.agents.navigation import NOWHERE, best_in_view, offset, roam, step_towards
from ecoenvs.world.agents.senses import BLOCKED_ROOM, UnreadableObservation, view_cells


@kernel
def taste(mind: Row, eaten: int, reward: float) -> None:
    """A meal that is not what it was shows that times have changed, so all is worth trying."""
    if reward != mind.tasted[eaten] and mind.is_known[eaten]:
        for item in range(FIRST_ITEM, len(mind.is_known)):
            mind.is_known[item] = False
    mind.tasted[eaten], mind.is_known[eaten], mind.since_meal = reward, True, 0


@kernel
def forage(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    params, first, here = mind.params, first_taste(mind.task), view_cells(mind.task) // 2
    if view[here] >= FIRST_ITEM:
        taste(mind, view[here], body[first] - body[first + 1])
        view[here] = GROUND
    mind.since_meal += 1
    belief = mind.task.worth  # its own copy, by which it steers round what is bad
    for item in range(FIRST_ITEM, len(belief)):
        if params.is_told:
            belief[item] = 2 * body[first + 2 + item - FIRST_ITEM] - 1
        elif params.learns:
            mind.is_known[item] &= mind.since_meal < params.patience
            belief[item] = mind.tasted[item] if mind.is_known[item] else 1.0
        else:
            belief[item] = 1.0 if mind.diet[item] else -1.0
        belief[item] *= mind.task.edible[item]
    meal = best_in_view(mind, view, belief)
    if meal == NOWHERE:
        return roam(mind, view, NOWHERE)
    dx, dy = offset(mind, meal)
    return step_towards(mind, view, dx, dy)


@kernel
def recognise(mind: Row, colour: float) -> int:
    """Its own symbol for a colour. A new one takes that of the colour longest unseen."""
    longest = FIRST_ITEM
    for item in range(FIRST_ITEM, len(mind.colours)):
        if mind.colours[item] == colour:
            mind.last_seen[item] = mind.age
            return item
        longest = item if mind.last_seen[item] < mind.last_seen[longest] else longest
    mind.colours[longest], mind.last_seen[longest], mind.is_known[longest] = colour, mind.age, False
    return longest


@kernel
def forage_by_colour(mind: Row, observation: np.ndarray) -> int:
    view, cells = scratch(BLOCKED_ROOM, np.uint8), view_cells(mind.task)
    mind.age += 1
    for cell in range(cells):
        red, green, blue, water = observation[CHANNELS * cell : CHANNELS * (cell + 1)]
        colour = red + 256.0 * green + 65536.0 * blue
        view[cell] = recognise(mind, colour) if colour else WATER if water else GROUND
    return forage(mind, view, observation[CHANNELS * cells :])


@kernel
def begin(mind: Row) -> None:
    navigation.set_out(mind)
    for item in range(len(mind.is_known)):
        mind.is_known[item] = False


class Taster(kit.Policy):
    """Tries each plant, and then goes for the best in sight and round those that sicken."""

    learns: bool = True
    """Whether it goes by what it has tasted. If not, it keeps to its `diet`."""
    diet: tuple[str, ...] | None = None
    """The items that it eats if it does not learn. With None, all of them."""
    is_told: bool = False
    """Go by the true worths instead, which needs an environment with `tells_worth`."""
    patience: kit.Steps = 200
    """After so many steps without a meal, it tries everything again."""

    def params(self) -> dict[str, Any]:
        return super().params() | {"landmarks": 1}

    def memory(self, model: Any) -> kit.Fields:
        symbols = model.symbols()
        if unknown := sorted(set(self.diet or ()) - set(symbols[FIRST_ITEM:])):
            raise ValueError(f"the diet names {unknown}, but the items are {symbols[FIRST_ITEM:]}")
        if self.diet is not None and (self.learns or model.sees_colours()):
            raise ValueError("a diet is for `fixed-diet`, and a view of symbols")
        return {
            "diet": kit.transient(np.isin(symbols, symbols if self.diet is None else self.diet)),
            **{name: blank(float, len(symbols)) for name in ("tasted", "colours")},
            **navigation.view_tables(model.view_radius),
            "is_known": blank(bool, len(symbols)),
            "last_seen": blank(int, len(symbols)),
            **dict.fromkeys(("age", "since_meal"), 0),
            **dict.fromkeys(("heading", "last_move"), bounded(STAY, STAY, WEST)),
            **dict.fromkeys(("detour", "seems_wet", "sparing"), False),
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        if self.is_told and not model.tells_worth:
            raise UnreadableObservation(
                "the oracle is told what is good: make the env with tells_worth=True"
            )
        if model.observation in ("rgb", "image") and any(item.turnover for item in model.items):
            raise UnreadableObservation(
                'a script cannot read new colours in pixels: use observation="flat"'
            )
        act = forage_by_colour if model.sees_colours() else navigation.acting(forage, model)
        return kit.Behaviour(act, begin)
