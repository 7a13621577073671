"""A torus with lakes, on which birds live: what the animal problems in space have in common."""

from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import STAY, Field, Row, blank, kernel, large_kernel, open_land, rain_on, scratch
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.crowd import clear_crowd, move_crowd, place_within
from ecoenvs.world.agents.navigation import count_in
from ecoenvs.world.agents.senses import BLOCKED_ROOM, FARTHEST_SIGHT, look
from ecoenvs.world.chunks.torus import TorusModel, update_torus
from ecoenvs.world.items import TREE, Item, Items
from ecoenvs.world.rain.patterns import Precipitation, Pulse

MOVE_COUNT = len(MOVES)  # a world's other actions follow the moves

Radius = Annotated[int, Field(ge=0, le=FARTHEST_SIGHT)]

SHORE_BERRY = Item(
    name="berry",
    colour=(208, 48, 84),
    intensity=-9.5,
    humidity=5.0,
    lake=24.0,
    densest=0.12,
    lifetime=300,
    wilting=0.12,
)


class Habitat(TorusModel):
    """Birds on a torus, where berries grow by the lakes and the rain comes in spells."""

    cells_each = 256
    render_fps = 10

    items: Items = (SHORE_BERRY, TREE)
    precipitation: Precipitation = Pulse(wet=0.7)
    water_table: Annotated[float, Field(ge=-5, le=4)] = -1.8
    """The ground water's height: high, so that most toruses keep a lake through a drought."""

    def species(self) -> tuple[str, ...]:
        return ("bird",)

    def params(self) -> dict[str, Any]:
        """The symbol of each kind of body is there too, as `hawk_symbol`."""
        symbols = self.symbols()
        named = {f"{name}_symbol": symbols.index(name) for name in self.body_colours}
        return super().params() | named

    def info(self) -> kit.Fields:
        return {"position": blank(np.int64, 2), "rain": 0.0}


@large_kernel
def open_habitat(world: Row) -> None:
    open_land(world)
    update_torus(world.land)
    clear_crowd(world)


@kernel
def release(world: Row, body: int, symbol: int) -> None:
    """Put a body anywhere."""
    place_within(world, body, 0, 0, world.land.params.size, symbol)


@large_kernel
def move_all(world: Row) -> None:
    """Agents make the moves that they chose, and other bodies the ones that the model set."""
    for agent, action in enumerate(world.action):
        world.move[agent] = action if action < MOVE_COUNT else STAY
    move_crowd(world)


@kernel
def shortest(way: int, size: int) -> int:
    """The difference of two coordinates, by the shorter way round a torus."""
    return way - size * ((2 * way > size) - (2 * way <= -size))


@kernel
def way_to(world: Row, body: int, x: int, y: int) -> tuple[int, int]:
    """How far east and south of a body a cell lies."""
    size = world.land.params.size
    return shortest(x - world.x[body], size), shortest(y - world.y[body], size)


@kernel
def is_within(dx: int, dy: int, radius: int) -> bool:
    return max(abs(dx), abs(dy)) <= radius


@kernel
def look_about(world: Row, body: int, radius: int, view: np.ndarray) -> int:
    """Fill `view` with the square round a body, cut to fit the torus, and return its side."""
    radius = min(radius, (world.land.params.size - 1) // 2)
    look(world.land, world.x[body], world.y[body], radius, view)
    return 2 * radius + 1


@large_kernel
def count_near(world: Row, body: int, symbol: int, radius: int) -> int:
    """How many cells within a radius of a body show a symbol."""
    view = scratch(BLOCKED_ROOM, np.uint8)
    side = look_about(world, body, radius, view)
    return count_in(view, side * side, symbol)


@kernel
def describe_place(world: Row, agent: int, info: Row) -> None:
    info.position[0], info.position[1] = world.x[agent], world.y[agent]
    info.rain = rain_on(world, agent)
