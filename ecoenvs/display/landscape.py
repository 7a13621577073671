"""A region of land as a picture: relief, greenness, lakes and what grows there."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ecoenvs.display.canvas import PAPER, Canvas, Colour, pygame, to_array, write
from ecoenvs.display.pixels import cover, enlarged
from ecoenvs.display.sprites import Painter, item_look, sprite
from ecoenvs.world.chunks.grid import FIRST_ITEM
from ecoenvs.world.items import Item
from ecoenvs.world.region import Region

# Ground by humidity, and water by depth.
HUMIDITIES = (0.05, 0.25, 0.5, 0.72, 0.95)
GROUND = np.array(
    [(226, 200, 146), (212, 192, 128), (172, 186, 104), (122, 174, 92), (84, 152, 86)]
)
DEPTHS = (0.0, 0.4, 1.6)
WATER = np.array([(104, 184, 214), (58, 140, 200), (24, 72, 146)])
SHORE = (222, 236, 226)
WIDTH, KEY_COLUMNS, KEY_ROW = 1024, 4, 34  # of a preview; in pixels, but for the columns


class Figure(NamedTuple):
    """Something that stands in a cell."""

    painter: Painter
    x: int
    y: int
    colour: Colour = (226, 92, 44)


def ramp(values: np.ndarray, stops: Sequence[float], colours: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(values, stops, channel) for channel in colours.T], axis=-1)


def draw_terrain(region: Region, pixels: int) -> pygame.Surface:
    down, across = np.gradient(np.pad(region.elevation, 1, mode="edge"))
    facing_north_west = (down + across)[1:-1, 1:-1]
    sunlight = 1 + 0.22 * facing_north_west + 0.02 * region.elevation
    image = enlarged(ramp(region.humidity, HUMIDITIES, GROUND) * sunlight[..., None], pixels)
    if region.water.any():
        wetness, edge = enlarged(40 + region.water * 175, pixels), max(2, 160 // pixels)
        wet = np.arange(256)
        if pixels >= 8:
            shore = np.broadcast_to(np.array(SHORE, np.uint8), image.shape)
            cover(image, shore, wetness, ((wet - 98) * 150 // edge).clip(0, 150))
        water = enlarged(ramp(region.depth, DEPTHS, WATER), pixels)
        cover(image, water, wetness, (128 + (wet - 122) * 255 // edge).clip(0, 255))
    return pygame.image.frombuffer(image.data, (image.shape[1], image.shape[0]), "RGB")


def draw_land(
    region: Region, items: Sequence[Item], pixels: int, figures: Iterable[Figure] = ()
) -> pygame.Surface:
    """`pixels` to a cell. Figures are placed by their coordinates in the world."""
    surface = draw_terrain(region, pixels)
    looks = [item_look(item, index) for index, item in enumerate(items)]
    plants = [
        Figure(painter, region.x + x, region.y + y, colour)
        for y, x in np.argwhere(region.items).tolist()
        for painter, colour in [looks[region.items[y, x] - FIRST_ITEM]]
    ]
    for figure in sorted([*plants, *figures], key=lambda figure: figure.y):
        image = sprite(figure.painter, figure.colour, pixels)
        centre = (figure.x - region.x + 0.5) * pixels, (figure.y - region.y + 0.5) * pixels
        surface.blit(image, image.get_rect(center=centre))
    return surface


def draw_preview(region: Region, items: Sequence[Item]) -> np.ndarray:
    """A map, over a key that gives the share of cells that each item fills."""
    land = draw_land(region, items, max(1, min(WIDTH // max(region.items.shape), 32)))
    key_rows = -(-len(items) // KEY_COLUMNS)
    surface = Canvas(size=(WIDTH, land.get_height() + key_rows * KEY_ROW + 12))
    surface.blit(land, land.get_rect(midtop=(WIDTH // 2, 0)))
    for index, item in enumerate(items):
        row, column = divmod(index, KEY_COLUMNS)
        x, y = 26 + column * WIDTH // KEY_COLUMNS, land.get_height() + 23 + row * KEY_ROW
        image = sprite(*item_look(item, index), 24)
        surface.blit(image, image.get_rect(center=(x, y)))
        share = region.has(item.name).mean()
        write(surface, f"{item.name}  {share:.2%}", 24, PAPER, midleft=(x + 22, y))
    return to_array(surface)
