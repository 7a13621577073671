"""Calls with no meaning built in. They are heard by direction, beyond sight and in the dark."""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.life import burn
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import Row, count_deed, flat, is_active, kernel, large_kernel, neighbours
from ecoenvs.world.agents.bodies import DX, DY, MOVES

COMPASS = MOVES[1:]
ECHO = np.float32(0.75)  # the share of what was heard that is left a step later
FAINTEST = np.float32(0.01)


@kernel
def share_towards(way: int, dx: int, dy: int) -> float:
    """The share of the steps to a place that go north (way 0), east, south or west."""
    return max(DX[1 + way] * dx + DY[1 + way] * dy, 0) / max(abs(dx) + abs(dy), 1)


@large_kernel
def call(world: Row) -> None:
    params, heard = world.params, flat(world.heard)
    for i in range(len(heard)):
        heard[i] = heard[i] * ECHO if heard[i] > FAINTEST else np.float32(0)
    for caller in range(len(world.alive)):
        kind = world.action[caller] - world.actions.call_1
        if 0 <= kind < params.call_kinds and is_active(world, caller):
            burn(world, caller, params.call_cost)
            count_deed(world, caller, world.deeds.gave_call_1 + kind)
            for hearer in neighbours(world, caller, params.call_range):
                hear(world, hearer, caller, kind)


@kernel
def hear(world: Row, hearer: int, caller: int, kind: int) -> None:
    """Loudness falls in a straight line with the steps between them. The loudest call counts."""
    (dx, dy), heard = kit.offset_to(world, hearer, caller), world.heard[hearer, kind]
    loudness = 1 - (abs(dx) + abs(dy) - 1) / (2 * world.params.call_range)
    for way in range(len(COMPASS)):
        heard[way] = max(heard[way], loudness * share_towards(way, dx, dy))


@kernel
def feel(world: Row, agent: int, senses: np.ndarray) -> None:
    heard = flat(world.heard[agent])
    for sense in range(len(senses)):
        senses[sense] = heard[sense]


def rule(model: SwitchParameters) -> kit.AddedRule:
    kinds = range(1, model.call_kinds + 1)
    return kit.AddedRule(
        actions=[f"call {kind}" for kind in kinds],
        senses=[f"heard {kind} {way}" for kind in kinds for way in COMPASS],
        deeds=[f"gave_call_{kind}" for kind in kinds],
        each_agent={"heard": kit.bounded(kit.blank(np.float32, len(kinds), len(COMPASS)), 0, 1)},
        after_step=call,
        feel=feel,
    )
