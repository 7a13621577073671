"""Sprites of birds, and of their feeders and nests."""

import math

from ecoenvs.display.canvas import SUN, Colour, pygame
from ecoenvs.display.sprites import INK, WHITE, arc, shade, shadow, stroke

FEATHERS: Colour = (118, 82, 56)
WOOD: Colour = (120, 84, 56)
EGGSHELL: Colour = (176, 226, 220)

Outline = list[tuple[int, int]]


def inked(square: pygame.Surface, colour: Colour, outline: Outline) -> None:
    pygame.draw.polygon(square, colour, outline)
    pygame.draw.polygon(square, INK, outline, 4)


def perched(square: pygame.Surface, back: Colour, breast: Colour, tail: Outline) -> None:
    shadow(square, 70, 112)
    for leg in (58, 72):
        pygame.draw.line(square, INK, (leg, 92), (leg, 112), 4)
    inked(square, back, tail)
    inked(square, SUN, [(102, 32), (124, 43), (102, 52)])
    stroke(square, INK, [(64, 70, 34), (84, 42, 25)])
    stroke(square, breast, [(64, 70, 30)])
    stroke(square, back, [(84, 42, 21)])
    stroke(square, breast, [(84, 64, 14)])
    pygame.draw.ellipse(square, back, (28, 48, 46, 30))
    stroke(square, WHITE, [(90, 38, 8)])
    stroke(square, INK, [(91, 38, 5)])


def songbird(square: pygame.Surface, colour: Colour) -> None:
    perched(square, FEATHERS, colour, [(42, 56), (8, 38), (6, 60), (38, 82)])


def cuckoo(square: pygame.Surface, colour: Colour) -> None:
    """Grey, with a long tail and a barred breast."""
    perched(square, shade(colour, 0.8), WHITE, [(42, 58), (2, 92), (10, 114), (46, 86)])
    for y, left, right in ((70, 74, 94), (80, 62, 90), (90, 50, 82)):
        pygame.draw.line(square, shade(colour, 0.5), (left, y), (right, y), 4)


def hawk(square: pygame.Surface, colour: Colour) -> None:
    """From above, with wings spread, in a red ring of danger."""
    pygame.draw.circle(square, (226, 40, 40, 90), (64, 64), 62)
    wing = [(0, 46), (22, 32), (46, 34), (63, 62), (50, 57), (50, 68), (38, 62), (28, 72), (0, 74)]
    for side in (1, -1):
        inked(square, colour, [(64 + side * x, y) for x, y in wing])
        pygame.draw.line(square, shade(colour, 1.7), (64 + side * 12, 52), (64 + side * 42, 44), 5)
    inked(square, shade(colour, 1.3), [(57, 74), (71, 74), (80, 110), (64, 116), (48, 110)])
    pygame.draw.ellipse(square, colour, (52, 28, 24, 60))
    pygame.draw.polygon(square, SUN, [(58, 22), (64, 8), (70, 22)])
    stroke(square, WHITE, [(64, 29, 10)])


def feeder(square: pygame.Surface, colour: Colour) -> None:
    """A bird table."""
    shadow(square, 56, 114)
    inked(square, colour, [(58, 80), (70, 80), (70, 116), (58, 116)])
    inked(square, shade(colour, 0.55), [(36, 40), (92, 40), (92, 78), (36, 78)])
    inked(square, shade(colour, 1.5), [(24, 74), (104, 74), (104, 86), (24, 86)])
    inked(square, (176, 62, 52), [(18, 44), (64, 10), (110, 44)])


def full_feeder(square: pygame.Surface, colour: Colour) -> None:
    pygame.draw.circle(square, (*colour, 190), (64, 64), 63)
    feeder(square, WOOD)
    stroke(square, colour, [(48, 66, 10), (80, 66, 10), (64, 60, 14)])


def nest(square: pygame.Surface, colour: Colour, eggs: int = 4) -> None:
    stroke(square, INK, [(64, 66, 50)])
    stroke(square, colour, [(64, 66, 46)])
    for twig in range(9):
        path = arc(64, 66, 35 + 4 * (twig % 3), 40 * twig, 40 * twig + 70, lambda _: 2)
        stroke(square, shade(colour, 1.6 if twig % 2 else 0.6), path)
    stroke(square, shade(colour, 0.35), [(64, 66, 30)])
    for egg in range(eggs):
        angle = math.tau * egg / eggs + 0.6
        x, y = 64 + 15 * math.cos(angle) * (eggs > 1), 66 + 15 * math.sin(angle) * (eggs > 1)
        pygame.draw.ellipse(square, EGGSHELL, (x - 9, y - 11, 18, 22))


def new_nest(square: pygame.Surface, colour: Colour) -> None:
    nest(square, colour, eggs=1)
