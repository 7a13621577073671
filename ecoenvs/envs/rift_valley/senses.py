"""What a forager sees and feels, and what `info` says of it."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley import codes
from ecoenvs.envs.rift_valley.codes import ACHIEVEMENTS, BIRTH, FORAGER, KIN, MOST_TAGS, STRANGER
from ecoenvs.envs.rift_valley.neighbours import item_at
from ecoenvs.kit import Row, blank, kernel
from ecoenvs.world.agents.crowd import fetch_next_view
from ecoenvs.world.agents.senses import see_surroundings, view_cells
from ecoenvs.world.chunks.grid import in_frame
from ecoenvs.world.chunks.patches import plot_at

u8 = np.uint8


def sight_tables(radius: int, night_sight: int) -> dict[str, Any]:
    """For each cell of a view: where it lies, the sight it takes, and if it is seen at night."""
    south, east = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius
    tables = {
        "offsets": np.column_stack([east, south]),
        "near_to_far": np.argsort(abs(east) + abs(south), kind="stable").astype(np.uint16),
        "remoteness": np.hypot(east, south) / np.hypot(radius, radius),
        "seen_at_night": (np.maximum(abs(east), abs(south)) <= night_sight).astype(np.uint8),
    }
    return {name: kit.Shared(table) for name, table in tables.items()}


@kernel
def distance(params: Row, cell: int) -> int:
    """The steps from the centre of a view to one of its cells."""
    return abs(params.offsets[cell, 0]) + abs(params.offsets[cell, 1])


@kernel
def see(world: Row, agent: int, view: np.ndarray) -> None:
    """Other foragers are kin if they bear its tag. At night, what is far off looks like ground."""
    params, first_body = world.params, world.land.params.first_body
    fetch_next_view(world, agent)
    see_surroundings(world, agent, view)
    view[np.uint64(view_cells(params) >> 1)] = item_at(world, world.x[agent], world.y[agent])
    own = u8(FORAGER // 2 + world.tag[agent] if params.kin else FORAGER // 2 + MOST_TAGS)
    kin, stranger = u8(first_body + KIN), u8(first_body + STRANGER)
    for i in range(np.uint64(view_cells(params) + 31 & ~31)):  # whole vectors, as there is room
        symbol, calling = view[i], u8(view[i] & 1)
        forager = u8(kin + calling) if u8(symbol >> 1) == own else u8(stranger + calling)
        view[i] = forager if symbol >= u8(FORAGER) else symbol
    if world.is_night:
        seen = params.seen_at_night
        for i in range(np.uint64(len(seen))):
            view[i] = view[i] if seen[i] else u8(0)
    if params.bodies:
        remoteness, sight = params.remoteness, world.traits[agent, codes.SIGHT]
        for i in range(np.uint64(len(remoteness))):
            view[i] = view[i] if remoteness[i] <= sight else u8(0)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    params, x, y = world.params, world.x[agent], world.y[agent]
    body[codes.ENERGY] = world.energy[agent] / params.max_energy
    body[codes.HYDRATION] = world.hydration[agent]
    body[codes.AGE] = min(world.age[agent] / params.lifespan, 1.0)
    body[codes.HUMIDITY] = plot_at(world.land, x, y).humidity[np.uint64(in_frame(x, y))] * (1 / 255)
    body[codes.DAYLIGHT] = world.daylight
    body[codes.STONE], body[codes.STICK] = world.stones[agent], world.sticks[agent]
    body[codes.TOOL] = world.tool[agent] / params.tool_uses
    body[codes.CALLING] = world.calling[agent] > 0
    for move in range(4):
        body[codes.WENT + move] = world.move[agent] == move + 1


def info_fields() -> kit.Fields:
    counts = ("age", "parent", "lineage", "generation", "tag", "death", "population")
    return {
        "position": blank(np.int64, 2),
        "rain": 0.0,
        "energy": 0.0,
        **dict.fromkeys((*counts, *ACHIEVEMENTS), 0),
    }


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.position[0], info.position[1] = world.x[agent], world.y[agent]
    info.rain, info.population = world.rain, world.population
    info.energy, info.age, info.tag = world.energy[agent], world.age[agent], world.tag[agent]
    info.parent, info.lineage = world.parent[agent], world.lineage[agent]
    info.generation, info.death = world.generation[agent], max(world.fate[agent] - BIRTH, 0)
    achieved = world.achieved[agent]
    info.ate_plant, info.drank = achieved[codes.ATE_PLANT], achieved[codes.DRANK]
    info.gathered_stone = achieved[codes.GATHERED_STONE]
    info.gathered_stick = achieved[codes.GATHERED_STICK]
    info.made_tool, info.cracked_nut = achieved[codes.MADE_TOOL], achieved[codes.CRACKED_NUT]
    info.hunted_game, info.gave_birth = achieved[codes.HUNTED_GAME], achieved[codes.GAVE_BIRTH]
