"""The picture of a megapode chick in the bush, and of any hawk above it."""

import numpy as np

from ecoenvs import kit
from ecoenvs.display.canvas import SUN, Colour, pygame
from ecoenvs.display.scene import Figure, draw_scene
from ecoenvs.display.sprites import INK, WHITE, shade, shadow, stroke
from ecoenvs.kit import Row


def chick(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 70, 112)
    for x in (48, 66):
        pygame.draw.line(square, INK, (x, 90), (x, 114), 6)
    pygame.draw.polygon(square, SUN, [(100, 30), (126, 44), (100, 52)])
    stroke(square, INK, [(56, 68, 37), (84, 38, 25)])
    stroke(square, colour, [(56, 68, 33), (84, 38, 21)])
    pygame.draw.ellipse(square, shade(colour, 0.7), (28, 56, 42, 28))
    stroke(square, WHITE, [(90, 34, 8)])
    stroke(square, INK, [(92, 34, 4)])


def hawk(square: pygame.Surface, colour: Colour) -> None:
    half = [(0, 104), (12, 80), (62, 66), (56, 44), (10, 48), (18, 14), (0, 20)]
    for side in (1, -1):
        pygame.draw.polygon(square, colour, [(64 + side * x, y) for x, y in half])


def draw_bush(model: kit.GridModel, world: Row) -> np.ndarray:
    x, y = int(world.x[0]), int(world.y[0])
    figures = [Figure(chick, x, y, (196, 132, 72))]
    figures += [Figure(hawk, x, y - 1, INK)] * int(world.looming)
    caption = f"energy {max(world.energy, 0):.0f} h   water {max(world.water, 0):.0f} h"
    return draw_scene(model, world, (x, y), figures, caption, darkness=0.5 * world.looming)
