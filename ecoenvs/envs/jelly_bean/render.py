"""The picture of JellyBean-v0: the land round the first agent, beside what that agent senses."""

from functools import partial
from typing import Any

import numpy as np

from ecoenvs.display import canvas
from ecoenvs.display.canvas import MIST, NIGHT, PAPER, SLATE, SUN, Colour, pygame, write
from ecoenvs.display.landscape import Figure, draw_land
from ecoenvs.display.sprites import item_look, sprite
from ecoenvs.kit import Row
from ecoenvs.world.agents.vision import RGB, see_colours
from ecoenvs.world.rewards import rate_of, stage_at

MAP, PANEL, EDGE = 560, 204, 14  # pixels
INNER = PANEL - 2 * EDGE
LEFT = MAP + EDGE
MIDDLE = 64, 64  # of a sprite
MOST_LISTED = 6  # items, and channels of scent


def arrow(heading: int, square: pygame.Surface, colour: Colour) -> None:
    corners = [(0, -48), (38, 40), (0, 20), (-38, 40)]
    outline = [pygame.Vector2(corner).rotate(90 * heading) + MIDDLE for corner in corners]
    pygame.draw.polygon(square, colour, outline)
    pygame.draw.polygon(square, "white", outline, 7)


ARROWS = [partial(arrow, heading) for heading in range(4)]


def draw_jelly_world(model: Any, world: Row) -> np.ndarray:
    surface = pygame.Surface((MAP + PANEL, MAP))
    draw_map(surface, model, world)
    surface.fill(NIGHT, (MAP, 0, PANEL, MAP))
    draw_vision(surface, model, world)
    draw_scent(surface, model, world)
    draw_inventory(surface, model, world)
    write(surface, f"score {world.score[0]:,.6g}", 28, PAPER, topleft=(LEFT, MAP - 76))
    write(surface, f"reward rate {rate_of(world, 0):.3f}", 20, MIST, topleft=(LEFT, MAP - 48))
    write(surface, f"step {world.t:,}", 20, MIST, topleft=(LEFT, MAP - 28))
    return canvas.to_array(surface)


def draw_map(surface: pygame.Surface, model: Any, world: Row) -> None:
    pixels = min(14, MAP // (2 * model.view_radius + 3))
    half, x, y = MAP // pixels // 2 + 1, int(world.x[0]), int(world.y[0])
    region = model.region(world, x - half, y - half, 2 * half + 1, 2 * half + 1)
    xs, ys = world.x, world.y
    if size := model.size:  # each agent is drawn where it is nearest to the first
        xs = (xs - x + size // 2) % size + x - size // 2
        ys = (ys - y + size // 2) % size + y - size // 2
    agents = [
        Figure(ARROWS[heading & 3], x, y, model.body_colours["agent"])
        for heading, x, y in zip(world.heading.tolist(), xs.tolist(), ys.tolist(), strict=True)
    ]
    land = draw_land(region, model.items_in(world), pixels, agents)
    surface.blit(land, land.get_rect(center=(MAP // 2, MAP // 2)))
    sight = pygame.Rect(0, 0, *[(2 * model.view_radius + 1) * pixels] * 2)
    pygame.draw.rect(surface, PAPER, sight.move_to(center=(MAP // 2, MAP // 2)), 2, border_radius=8)


def draw_vision(surface: pygame.Surface, model: Any, world: Row) -> None:
    """Its first three channels."""
    side = 2 * model.view_radius + 1
    colours = np.zeros((side, side, world.params.eye.appearances.shape[1]), np.float32)
    see_colours(world, 0, colours.ravel())
    shown = (255 * np.pad(colours, [(0, 0), (0, 0), (0, RGB)])[..., :RGB].clip(0, 1)).astype("u1")
    image = pygame.transform.scale(canvas.to_surface(shown), (INNER, INNER))
    write(surface, "vision", 20, MIST, topleft=(LEFT, 12))
    pygame.draw.rect(surface, SLATE, surface.blit(image, (LEFT, 32)).inflate(2, 2), 1)


def draw_scent(surface: pygame.Surface, model: Any, world: Row) -> None:
    write(surface, "scent", 20, MIST, topleft=(LEFT, 220))
    least, most = world.params.air.bounds
    shares = np.sqrt((world.scent[0] - least) / (most - least))[:MOST_LISTED].tolist()
    for channel, share in enumerate(shares):
        bar = pygame.Rect(LEFT, 240 + channel * (42 // len(shares)), INNER, 42 // len(shares) - 3)
        surface.fill(SLATE, bar)
        surface.fill(SUN, bar.move_to(width=round(INNER * share)))


def draw_inventory(surface: pygame.Surface, model: Any, world: Row) -> None:
    write(surface, "held", 20, MIST, topleft=(LEFT, 294))
    write(surface, "pays", 20, MIST, topright=(LEFT + INNER, 294))
    schedule = world.params.schedule
    worth = dict(zip(model.symbols(), schedule.worth[stage_at(schedule, world.t)], strict=True))
    foods = [(index, item) for index, item in enumerate(model.items) if item.edible]
    for row, (index, item) in enumerate(foods[:MOST_LISTED]):
        y = 326 + 27 * row
        image = sprite(*item_look(item, index), 22)
        surface.blit(image, image.get_rect(center=(LEFT + 11, y)))
        write(surface, f"{world.inventory[0, index]:,}", 24, PAPER, midleft=(LEFT + 34, y))
        if worth[item.name]:
            write(surface, f"{worth[item.name]:+g}", 24, SUN, midright=(LEFT + INNER, y))
