"""A map of some land, over a key that gives the share of cells that each item fills."""

from collections.abc import Sequence

import numpy as np

from ecoenvs.display.canvas import NIGHT, PAPER, pygame, to_array, write
from ecoenvs.display.landscape import draw_land
from ecoenvs.display.sprites import item_look, sprite
from ecoenvs.world.items import Item
from ecoenvs.world.region import Region

WIDTH, KEY_COLUMNS, KEY_ROW = 1024, 4, 34  # pixels, but for the columns


def draw_preview(region: Region, items: Sequence[Item]) -> np.ndarray:
    land = draw_land(region, items, max(1, min(WIDTH // max(region.items.shape), 32)))
    key_rows = -(-len(items) // KEY_COLUMNS)
    surface = pygame.Surface((WIDTH, land.get_height() + key_rows * KEY_ROW + 12))
    surface.fill(NIGHT)
    surface.blit(land, land.get_rect(midtop=(WIDTH // 2, 0)))
    for index, item in enumerate(items):
        row, column = divmod(index, KEY_COLUMNS)
        x, y = 26 + column * WIDTH // KEY_COLUMNS, land.get_height() + 23 + row * KEY_ROW
        image = sprite(*item_look(item, index), 24)
        surface.blit(image, image.get_rect(center=(x, y)))
        share = region.has(item.name).mean()
        write(surface, f"{item.name}  {share:.2%}", 24, PAPER, midleft=(x + 22, y))
    return to_array(surface)
