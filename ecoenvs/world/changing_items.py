"""Items whose worth, look and habitat the climate changes, in any grid world.

A reversal moves a hidden state, by which each item's `rewards_by_state` is read. A turnover
replaces species as a dry spell begins. Both draw on a stream of their own, so every policy meets
the same changes at the same steps. Rules need no knowledge of them: they are written into `params`.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.kernel import bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import row_at, scratch
from ecoenvs.core.model import Rules
from ecoenvs.core.parameters import LONGEST_TIME, Chance
from ecoenvs.core.random import ITEM_CHANGES, STREAM, integer, mix, start_stream, uniform
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, record
from ecoenvs.world.chunks.grid import FIRST_ITEM, GROUND
from ecoenvs.world.chunks.land import Landscape
from ecoenvs.world.climate.catch_up import NEVER
from ecoenvs.world.items import MOST_ITEMS, Item, Turnover, item_tables
from ecoenvs.world.rain.kernels import WET_REGIME, rainfall

reset = step = describe = unbound

Extinctions = Annotated[int, Field(ge=0, le=MOST_ITEMS)]

CHANGING = "rewards_by_state", "turnover"
TRAITS = tuple(Turnover.model_fields)
REWARD, HUMIDITY, LAKE, ELEVATION = range(len(TRAITS))
NEW_SPECIES = record(traits=(float, len(TRAITS)), colour=(np.uint8, 3), arrived=np.int64)
USUAL_HUMIDITY = 0.5  # at which a new species is as common as its item, whatever its response
COLOURS_TRIED = 8  # of which a new species takes the least like any other
DARKEST = 32  # of 255, in each channel


@kernel
def is_dry_spell(land: Row) -> bool:
    """By the mean rain at the origin in the tick that is under way."""
    return rainfall(land, land.next_tick_at - 1, land.params.tick_steps, 0, 0) < WET_REGIME


@kernel
def schedule_reversal(world: Row) -> None:
    """It has the same chance in every step, so the time since the last says nothing of the next."""
    changes, rate = world.changes, world.params.changes.reversal_rate
    wait = np.log(1 - uniform(changes.rng)) / np.log1p(-rate) if rate > 0 else LONGEST_TIME
    changes.reversal_at = world.t + 1 + int(min(wait, LONGEST_TIME))


@kernel
def colour_distance(world: Row, red: int, green: int, blue: int) -> int:
    """How far a colour is from the nearest that is in use."""
    nearest = 3 * 255
    for other in world.params.palette:
        gap = abs(red - int(other[0])) + abs(green - int(other[1])) + abs(blue - int(other[2]))
        nearest = min(nearest, gap)
    return nearest


@large_kernel
def draw_species(world: Row, place: int, tick: int) -> None:
    """A new species takes a place among those that turn over."""
    rng, rules, new = world.changes.rng, world.params.changes, world.changes.species[place]
    for trait in range(len(TRAITS)):
        low, high = rules.ranges[place, trait]
        new.traits[trait] = low + (high - low) * uniform(rng)
    farthest, shades = -1, 256 - DARKEST
    for _ in range(COLOURS_TRIED):
        red, green = DARKEST + integer(rng, shades), DARKEST + integer(rng, shades)
        blue = DARKEST + integer(rng, shades)
        distance = colour_distance(world, red, green, blue)
        if distance > farthest:
            farthest, new.colour[0], new.colour[1], new.colour[2] = distance, red, green, blue
    new.arrived = tick
    paint(world, rules.turning[place], new.colour)


@kernel
def paint(world: Row, symbol: int, colour: Any) -> None:
    params = world.params
    for channel in range(3):
        params.palette[symbol, channel] = colour[channel]
    for byte in range(params.strokes.shape[1]):
        params.strokes[symbol, byte] = colour[byte % 3]


@kernel
def die_out(land: Row, symbol: int) -> None:
    for plot in land.plots:
        for i in range(len(plot.cell)):
            plot.cell[i] = GROUND if plot.cell[i] == symbol else plot.cell[i]
        for i in range(len(plot.shown)):
            plot.shown[i] = GROUND if plot.shown[i] == symbol else plot.shown[i]


@large_kernel
def turn_over(world: Row, count: int, tick: int) -> None:
    """So many of the species die out, and new ones take their places.

    They are chosen by lot, in a random order, since the earlier have the first choice of colour.
    """
    turning, places = world.params.changes.turning, scratch(MOST_ITEMS, np.int64)
    for place in range(len(turning)):
        places[place] = place
    for chosen in range(count):
        other = chosen + integer(world.changes.rng, len(turning) - chosen)
        places[chosen], places[other] = places[other], places[chosen]
        if tick != NEVER:
            die_out(world.land, turning[places[chosen]])
        draw_species(world, places[chosen], tick)


@large_kernel
def update_params(world: Row) -> None:
    params, changes, rules, land = world.params, world.changes, world.params.changes, world.land
    for place, symbol in enumerate(rules.reversing):
        params.worth[symbol] = rules.rewards_by_state[place, changes.hidden_state]
    for place, symbol in enumerate(rules.turning):
        new, usual = changes.species[place], rules.usual[place]
        grown = land.params.species[symbol - FIRST_ITEM]
        params.worth[symbol] = new.traits[REWARD]
        grown.humidity, grown.lake = new.traits[HUMIDITY], new.traits[LAKE]
        grown.elevation = new.traits[ELEVATION]
        grown.germination = usual.germination - USUAL_HUMIDITY * (grown.humidity - usual.humidity)
        grown.reach = min(usual.reach, land.tick - new.arrived)  # it sowed nothing before
        paint(world, symbol, new.colour)


@large_kernel
def begin_changes(world: Row) -> None:
    changes, rules = world.changes, world.params.changes
    start_stream(changes.rng, mix(world.key, ITEM_CHANGES))
    changes.hidden_state = integer(changes.rng, rules.rewards_by_state.shape[1])
    changes.count, changes.is_dry = 0, True
    schedule_reversal(world)
    for symbol in rules.turning:
        paint(world, symbol, world.params.palette[GROUND])
    turn_over(world, len(rules.turning), NEVER)
    update_params(world)


@large_kernel
def follow_climate(world: Row) -> None:
    changes, rules, was_dry = world.changes, world.params.changes, world.changes.is_dry
    if changes.tick != world.land.tick:
        changes.tick, changes.is_dry = world.land.tick, is_dry_spell(world.land)
    if changes.is_dry and not was_dry and rules.extinctions:
        turn_over(world, rules.extinctions, world.land.tick)
        changes.count += 1
    if rules.follows_drought:
        changes.count += changes.is_dry != was_dry and world.t > 0
        changes.hidden_state = changes.is_dry
    elif world.t >= changes.reversal_at:
        states = rules.rewards_by_state.shape[1]
        changes.hidden_state += 1 + integer(changes.rng, states - 1)
        changes.hidden_state %= states
        changes.count += 1
        schedule_reversal(world)
    update_params(world)


@kernel
def reset_with_changes(world: Row) -> None:
    begin_changes(world)
    reset(world)
    world.changes.tick = NEVER
    follow_climate(world)


@kernel
def step_with_changes(world: Row) -> None:
    step(world)
    if (world.changes.tick != world.land.tick) | (world.t >= world.changes.reversal_at):
        follow_climate(world)


@kernel
def describe_with_changes(world: Row, agent: int, info: Row) -> None:
    describe(world, agent, info)
    info.hidden_state, info.changes = world.changes.hidden_state, world.changes.count


@large_kernel
def update_all_params(worlds: Row, begun: np.ndarray) -> None:
    for index in range(len(begun)):
        if begun[index]:
            update_params(row_at(worlds, index))


def with_changes(rules: Rules) -> Rules:
    return rules._replace(
        reset=bind(reset_with_changes, reset=rules.reset),
        step=bind(step_with_changes, step=rules.step),
        describe=bind(describe_with_changes, describe=rules.describe),
    )


def symbols_with(field: str, items: Sequence[Item]) -> np.ndarray:
    return FIRST_ITEM + np.flatnonzero([getattr(item, field) is not None for item in items])


class ChangingItems(Landscape):
    """When the climate changes the items that have `rewards_by_state` or a `turnover`."""

    reversal_rate: Chance = 0.0001
    """The chance in each step that the hidden state moves to another. With 0 it never does."""
    hidden_state: Literal["random", "drought"] = "random"
    """What sets the hidden state: chance, or with "drought" the rain. It is then 1 while the rain
    at the origin is under 0.5, and otherwise 0.
    """
    extinctions: Extinctions = 1
    """How many species, chosen at random, are replaced as each drought begins."""

    @model_validator(mode="after")
    def _check_changes(self) -> Self:
        states = {one.name: len(one.rewards_by_state) for one in self.items if one.rewards_by_state}
        if len(set(states.values())) > 1:
            raise ValueError(f"every rewards_by_state needs the same length, not {states}")
        if self.hidden_state == "drought" and set(states.values()) != {2}:
            raise ValueError('hidden_state = "drought" needs rewards_by_state = [wet, dry]')
        turning = len(symbols_with("turnover", self.items))
        for name, needs, count in (
            ("reversal_rate", "rewards_by_state", len(states)),
            ("extinctions", "a turnover", turning),
        ):
            if not count and getattr(self, name) not in (0, type(self).model_fields[name].default):
                raise ValueError(f"{name} does nothing, since no item has {needs}")
        if 0 < turning < self.extinctions:
            raise ValueError(f"extinctions is {self.extinctions}, but only {turning} can turn over")
        return self

    def items_change(self) -> bool:
        return any(item.rewards_by_state or item.turnover for item in self.items)

    def items_in(self, world: Row) -> tuple[Item, ...]:
        """The items, with the colour and the reward that each now has in a world."""
        if not self.items_change():
            return self.items
        now = zip(world.params.palette.tolist(), world.params.worth.tolist(), strict=True)
        return tuple(
            item.model_copy(update={"colour": tuple(colour), "reward": worth})
            for item, (colour, worth) in zip(self.items, list(now)[FIRST_ITEM:], strict=False)
        )

    def change_params(self) -> dict[str, Any]:
        reversing, turning = (symbols_with(one, self.items) for one in CHANGING)
        by_state = [item.rewards_by_state for item in self.items if item.rewards_by_state]
        ranges = [item.trait_ranges() for item in self.items if item.turnover]
        is_random = bool(by_state) and self.hidden_state == "random"
        return {
            "reversing": Shared(reversing),
            "rewards_by_state": Shared(np.array(by_state, float) if by_state else np.zeros((0, 1))),
            "reversal_rate": self.reversal_rate * is_random,
            "follows_drought": self.hidden_state == "drought",
            "turning": Shared(turning),
            "ranges": Shared(np.array(ranges, float).reshape(-1, len(TRAITS), 2)),
            "usual": Shared(
                item_tables(self.items, self.tick_steps)["species"][turning - FIRST_ITEM]
            ),
            "extinctions": self.extinctions * bool(ranges),
        }

    def change_state(self) -> Fields:
        rules = self.change_params()
        species = blank(NEW_SPECIES, len(rules["turning"].array))
        return {
            "rng": blank(STREAM),
            "hidden_state": bounded(0, 0, rules["rewards_by_state"].array.shape[1] - 1),
            "reversal_at": 0,
            "tick": 0,
            "is_dry": False,
            "count": 0,
            "species": species,
        }
