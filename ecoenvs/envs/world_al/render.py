"""The picture of World AL: the whole field, beside a close view of one agent and a census."""

from typing import Any

import numpy as np

from ecoenvs.display import canvas, sprites
from ecoenvs.display.canvas import BERRY, LEAF, MIST, PAPER, SLATE, SUN, Colour, pygame
from ecoenvs.display.sprites import INK, Painter, sprite, stroke
from ecoenvs.envs.world_al import land
from ecoenvs.envs.world_al.land import AGENT, CARNIVORE, KINDS
from ecoenvs.envs.world_al.rules import FULL
from ecoenvs.kit import Row

FIELD, PANEL, MARGIN = 500, 330, 16  # pixels
NEAR, CELL = 5, 30  # cells on each side of the agent in the close view, and pixels to a cell
SOIL: Colour = (222, 208, 168)
FOLLOWED: Colour = (226, 92, 44)


def sprout(square: pygame.Surface, colour: Colour) -> None:
    for x, y in ((36, 54), (64, 34), (92, 54)):
        pygame.draw.polygon(square, colour, [(54, 96), (x - 6, y + 14), (x, y), (74, 96)])


def bone(square: pygame.Surface, colour: Colour) -> None:
    for paint, extra in ((INK, 3), (colour, 0)):
        pygame.draw.line(square, paint, (40, 70), (88, 70), 10 + 2 * extra)
        stroke(square, paint, [(x, y, 8 + extra) for x in (38, 90) for y in (63, 77)])


# A sprite, its colour, and its colour on the map.
LOOKS: dict[int, tuple[Painter, Colour, Colour]] = {
    land.PLANT: (sprout, LEAF, (128, 186, 104)),
    land.TREE: (sprites.tree, (30, 96, 52), (22, 84, 46)),
    land.WALL: (sprites.boulder, (120, 126, 136), (96, 102, 112)),
    land.CORPSE: (bone, PAPER, (255, 255, 255)),
    AGENT: (sprites.forager, (74, 96, 210), (44, 66, 200)),
    CARNIVORE: (sprites.leopard, sprites.COAT, (214, 24, 32)),
}


def draw_field(model: Any, world: Row, colours: np.ndarray | None = None) -> np.ndarray:
    """It follows the first agent, or the eldest if they are all the user's."""
    slots, size = model.agent_slots(), model.size
    ground, occupant = world.ground.reshape(size, size), world.occupant.reshape(size, size)
    bodies = np.select([occupant >= slots, occupant >= 0], [CARNIVORE, AGENT])
    births = np.where(world.present[:slots], world.born_at[:slots], np.iinfo(np.int64).max)
    agent = 0 if model.players() == 1 else int(births.argmin())
    y, x = divmod(int(world.cell[agent]), size)

    surface = canvas.Canvas(size=(FIELD + PANEL + 3 * MARGIN, FIELD + 2 * MARGIN))
    palette = np.array([SOIL, *(LOOKS[code][2] for code in sorted(LOOKS))], np.uint8)
    cells = canvas.to_surface(palette[np.where(bodies, bodies, ground)])
    field, scale = pygame.transform.scale(cells, (FIELD, FIELD)), FIELD / size
    for slot in np.flatnonzero(world.present[:slots]) if colours is not None else ():
        dot = ((np.array(divmod(world.cell[slot], size))[::-1] + 0.5) * scale).tolist()
        pygame.draw.circle(field, INK, dot, 5)
        pygame.draw.circle(field, colours[slot].tolist(), dot, 4)  # type: ignore[index]
    frame = (np.array([x - NEAR, y - NEAR, 2 * NEAR + 1, 2 * NEAR + 1]) * scale).tolist()
    pygame.draw.rect(field, FOLLOWED, frame, 2)
    surface.blit(field, (MARGIN, MARGIN))

    left = FIELD + 2 * MARGIN
    surface.blit(close_view(ground, bodies, x, y, model.sight), (left, MARGIN))
    top = PANEL + MARGIN + 20
    for row, (name, colour) in enumerate((("energy", SUN), ("health", BERRY))):
        bar = pygame.Rect(left + 70, top + 22 * row - 6, PANEL - 70, 12)
        surface.write(name, 22, PAPER, midleft=(left, bar.centery))
        surface.fill(SLATE, bar)
        bar.width = round(bar.width * world[name][agent] / FULL)
        surface.fill(colour, bar)
    for index, name in enumerate(KINDS):
        count = np.count_nonzero((ground == index + 1) | (bodies == index + 1))
        key = pygame.Rect(left + index // 3 * PANEL // 2, top + 48 + index % 3 * 24, 12, 12)
        surface.fill(PAPER, key.inflate(2, 2))
        surface.fill(LOOKS[index + 1][2], key)
        surface.write(f"{count:,} {name}s", 22, PAPER, midleft=(key.right + 8, key.centery))
    surface.write(f"step {world.t:,}", 22, MIST, bottomleft=(left, FIELD + MARGIN))
    return canvas.to_array(surface)


def close_view(ground: np.ndarray, bodies: np.ndarray, x: int, y: int, sight: int) -> Any:
    """The cells that the agent could see are lit."""
    view = canvas.Canvas(size=(PANEL, PANEL))
    near = [
        (row, column, pygame.Rect((column - x + NEAR) * CELL, (row - y + NEAR) * CELL, CELL, CELL))
        for row in range(max(y - NEAR, 0), min(y + NEAR + 1, len(ground)))
        for column in range(max(x - NEAR, 0), min(x + NEAR + 1, len(ground)))
    ]
    for row, column, square in near:
        is_lit = (row == y or column == x) and abs(row - y) + abs(column - x) <= sight
        view.fill((244, 234, 198) if is_lit else SOIL, square)
    for row, column, square in near:
        for code in filter(None, (ground[row, column], bodies[row, column])):
            painter, colour, _ = LOOKS[code]
            is_followed = code == AGENT and (row, column) == (y, x)
            picture = sprite(painter, FOLLOWED if is_followed else colour, CELL)
            view.blit(picture, picture.get_rect(center=square.center))
    return view
