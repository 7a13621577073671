"""Sprites. Each is a function that paints one on a large square, which is then scaled down."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable

from ecoenvs.display.canvas import Colour, pygame
from ecoenvs.world.items import Item, colour_of

SQUARE = 128  # pixels; a sprite may overhang its cell, which is the middle two thirds
OVERHANG = 1.5

Dab = tuple[float, float, float]  # x, y and radius
Painter = Callable[[pygame.Surface, Colour], None]

INK: Colour = (38, 30, 28)
WHITE: Colour = (255, 252, 244)
COAT: Colour = (236, 178, 52)  # a leopard's


def shade(colour: Colour, light: float) -> Colour:
    """Darker below 1, and paler above."""
    red, green, blue = (c * light if light <= 1 else 255 - (255 - c) / light for c in colour)
    return round(red), round(green), round(blue)


def shadow(square: pygame.Surface, width: int, y: int = 98) -> None:
    pygame.draw.ellipse(square, (20, 24, 16, 70), (64 - width // 2, y - 9, width, 18))


def stroke(square: pygame.Surface, colour: Colour | pygame.Color, path: Iterable[Dab]) -> None:
    for x, y, radius in path:
        pygame.draw.circle(square, colour, (x, y), radius)


def arc(
    x: float, y: float, radius: float, start: float, end: float, width: Callable[[float], float]
) -> list[Dab]:
    """A path round a circle, between bearings in degrees, whose width varies along it."""
    turns = [(math.radians(start + (end - start) * i / 40), i / 40) for i in range(41)]
    return [(x + radius * math.cos(a), y + radius * math.sin(a), width(s)) for a, s in turns]


def jelly_bean(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 56, 90)
    stroke(square, shade(colour, 0.5), arc(56, 38, 36, 35, 115, lambda _: 19))
    stroke(square, colour, arc(56, 38, 36, 35, 115, lambda _: 15))
    stroke(square, shade(colour, 2.6), arc(56, 36, 32, 48, 72, lambda _: 4))


def banana(square: pygame.Surface, colour: Colour) -> None:
    def girth(extra: float) -> Callable[[float], float]:
        return lambda along: extra + 11 * math.sin(math.pi * along) ** 0.7

    shadow(square, 62, 96)
    stroke(square, shade(colour, 0.42), arc(52, 44, 42, -15, 125, girth(6)))
    stroke(square, colour, arc(52, 44, 42, -13, 123, girth(2)))
    stroke(square, shade(colour, 0.84), arc(52, 44, 48, 15, 100, lambda _: 3))
    pygame.draw.line(square, (92, 64, 30), (93, 38), (89, 21), 9)


def tree(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 84, 106)
    pygame.draw.polygon(square, (98, 66, 40), [(57, 64), (71, 64), (74, 108), (54, 108)])
    crown = [(64, 38, 30), (40, 56, 24), (88, 56, 24), (64, 62, 24)]
    stroke(square, shade(colour, 0.65), [(x, y, r + 3) for x, y, r in crown])
    stroke(square, colour, [(x, y - 1, r) for x, y, r in crown])
    sunlit = colour[0] + 34, min(colour[1] + 44, 255), colour[2] + 12
    stroke(square, sunlit if max(colour) < 220 else colour, [(56, 30, 15), (37, 51, 12)])


def berries(square: pygame.Surface, colour: Colour) -> None:
    """Any food that has no sprite of its own."""
    shadow(square, 56, 92)
    pygame.draw.polygon(square, (52, 120, 56), [(64, 46), (72, 24), (92, 26), (82, 44)])
    for x, y in ((64, 54), (48, 76), (80, 76)):
        stroke(square, shade(colour, 0.5), [(x, y, 19)])
        stroke(square, colour, [(x, y, 15)])
        stroke(square, shade(colour, 2.6), [(x - 5, y - 5, 4)])


def bush(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 64, 94)
    leaves = [(64, 62, 20), (46, 76, 15), (82, 76, 15), (64, 80, 13)]
    stroke(square, shade(colour, 0.5), [(x, y, radius + 4) for x, y, radius in leaves])
    stroke(square, colour, leaves)


def fruit(square: pygame.Surface, colour: Colour) -> None:
    """A bush that is ripe."""
    bush(square, (70, 150, 70))
    stroke(square, colour, [(64, 56, 11), (47, 78, 11), (80, 76, 11)])


def boulder(square: pygame.Surface, colour: Colour) -> None:
    """Any obstacle that has no sprite of its own."""
    shadow(square, 88, 100)
    outline = [(24, 100), (28, 54), (54, 28), (86, 34), (104, 68), (100, 102)]
    pygame.draw.polygon(square, colour, outline)
    pygame.draw.polygon(square, shade(colour, 1.4), [*outline[1:4], (68, 62)])
    pygame.draw.polygon(square, shade(colour, 0.5), outline, 4)


def nut(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 50, 90)
    stroke(square, shade(colour, 0.45), [(64, 68, 23), (64, 46, 6)])
    stroke(square, colour, [(64, 68, 19)])
    pygame.draw.line(square, shade(colour, 0.55), (64, 48), (64, 88), 4)
    stroke(square, shade(colour, 1.7), arc(64, 68, 12, 175, 235, lambda _: 3))


def stone(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 52, 86)
    outline = [(40, 84), (44, 62), (66, 48), (86, 62), (88, 84)]
    pygame.draw.polygon(square, colour, outline)
    pygame.draw.polygon(square, shade(colour, 1.6), [*outline[1:4], (66, 68)])
    pygame.draw.polygon(square, shade(colour, 0.5), outline, 4)


def stick(square: pygame.Surface, colour: Colour) -> None:
    pygame.draw.line(square, colour, (36, 88), (94, 48), 9)
    pygame.draw.line(square, colour, (66, 68), (68, 42), 7)


def towards(colour: Colour, other: str, share: float) -> pygame.Color:
    return pygame.Color(colour).lerp(other, share)


def onion(square: pygame.Surface, colour: Colour) -> None:
    skin, dark = towards(colour, "gray60", 0.35), towards(colour, "black", 0.5)
    pygame.draw.polygon(square, (70, 140, 64), [(58, 48), (50, 22), (64, 36), (76, 20), (70, 48)])
    pygame.draw.polygon(square, dark, [(44, 58), (64, 38), (84, 58)])
    pygame.draw.ellipse(square, dark, (36, 48, 56, 50))
    pygame.draw.ellipse(square, skin, (40, 52, 48, 42))
    pygame.draw.ellipse(square, towards(colour, "white", 0.6), (52, 52, 24, 42), 3)


def wall(square: pygame.Surface, colour: Colour) -> None:
    square.fill(towards(colour, "black", 0.45), (21, 21, 86, 86))
    for row, joints in enumerate([(21, 64, 107), (21, 42, 86, 107), (21, 64, 107)]):
        for left, right in itertools.pairwise(joints):
            square.fill(colour, (left + 2, 23 + 28 * row, right - left - 4, 25))


def truffle(square: pygame.Surface, colour: Colour) -> None:
    lumps = [(56, 62, 22), (74, 60, 18), (66, 76, 20)]
    for paint, extra in ((towards(colour, "wheat", 0.8), 5), (colour, 0)):
        stroke(square, paint, [(x, y, radius + extra) for x, y, radius in lumps])
    warts = (50, 56), (70, 54), (60, 72), (78, 70), (68, 86)
    stroke(square, towards(colour, "black", 0.5), [(x, y, 4) for x, y in warts])


def forager(square: pygame.Surface, colour: Colour) -> None:
    """A small ape."""
    shadow(square, 70, 110)
    stroke(square, colour, arc(96, 86, 17, -80, 140, lambda _: 4))
    for paint, extra in ((INK, 4), (colour, 0)):
        pygame.draw.ellipse(square, paint, (41 - extra, 64 - extra, 46 + 2 * extra, 46 + 2 * extra))
        stroke(square, paint, [(33, 44, 11 + extra), (95, 44, 11 + extra), (64, 44, 29 + extra)])
    bare = [(32, 44, 6), (96, 44, 6), (54, 42, 13), (74, 42, 13), (64, 55, 14), (64, 92, 12)]
    stroke(square, (252, 222, 180), bare)
    stroke(square, INK, [(55, 42, 4.5), (73, 42, 4.5)])
    stroke(square, INK, arc(64, 52, 9, 35, 145, lambda _: 2))


ITEM_PAINTERS: dict[str, Painter] = {
    painter.__name__: painter
    for painter in (jelly_bean, banana, tree, nut, stone, stick, onion, wall, truffle, bush, fruit)
} | {"dry_bush": bush}


def leopard(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 104, 108)
    tail = arc(104, 50, 15, -70, 110, lambda _: 4)
    for paint, extra in ((INK, 4), (colour, 0)):
        stroke(square, paint, [(x, y, radius + extra) for x, y, radius in tail])
        for x in (36, 50, 84, 98):
            pygame.draw.line(square, paint, (x, 76), (x - 2, 104 + extra), 9 + 2 * extra)
        pygame.draw.ellipse(square, paint, (26 - extra, 50 - extra, 80 + 2 * extra, 40 + 2 * extra))
        stroke(square, paint, [(30, 52, 22 + extra), (14, 32, 7 + extra), (46, 32, 7 + extra)])
    stroke(square, INK, [(x, y, 4) for x, y in ((62, 60), (78, 60), (92, 68), (70, 74), (84, 80))])
    stroke(square, WHITE, [(30, 62, 9)])
    stroke(square, (200, 24, 32), [(21, 48, 5), (39, 48, 5)])
    stroke(square, INK, [(30, 58, 4)])


def item_look(item: Item, index: int) -> tuple[Painter, Colour]:
    return ITEM_PAINTERS.get(item.name, boulder if item.blocks else berries), colour_of(item, index)


@functools.lru_cache(maxsize=1024)
def sprite(painter: Painter, colour: Colour, cell_pixels: int) -> pygame.Surface:
    square = pygame.Surface((SQUARE, SQUARE), pygame.SRCALPHA)
    painter(square, colour)
    side = max(round(cell_pixels * OVERHANG), 1)
    return pygame.transform.smoothscale(square, (side, side))
