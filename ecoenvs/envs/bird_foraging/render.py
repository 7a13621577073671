"""The foraging bird: its patches, with their food and predators, its reserves and the date."""

import math
from typing import NamedTuple

import numpy as np

from ecoenvs.display import canvas
from ecoenvs.display.canvas import BERRY, LEAF, MIST, NIGHT, PAPER, RAIN, SLATE, SUN, pygame, write
from ecoenvs.envs.bird_foraging.rules import ALIVE, EATEN, STARVED
from ecoenvs.kit import Row

WIDTH, HEIGHT = 640, 400
FINE = 2  # shapes are drawn this much larger and then shrunk, to smooth their edges
HORIZON, PANEL = 250, 330
MOST_SHOWN = 5  # patches
SKIES = {True: ((112, 176, 228), (222, 238, 244)), False: ((168, 160, 158), (242, 220, 182))}
GROUND = {True: (120, 172, 98), False: (186, 164, 104)}
FOLIAGE = {True: (58, 124, 74), False: (124, 122, 68)}
BROWN, RUST, HAWK = (122, 88, 62), (232, 120, 56), (66, 54, 52)

Paint = canvas.Colour | pygame.Color


class Signs(NamedTuple):
    bountiful: bool
    cue: bool | None
    """Whether the cue said bountiful, if there was one."""
    belief: float


class Pen(NamedTuple):
    """Draws about a point of the finished picture, at a scale."""

    surface: pygame.Surface
    x: float = 0
    y: float = 0
    scale: float = 1

    def at(self, x: float, y: float) -> tuple[float, float]:
        return FINE * (self.x + self.scale * x), FINE * (self.y + self.scale * y)

    def oval(self, colour: Paint, x: float, y: float, wide: float, high: float = 0) -> None:
        high, size = high or wide, 2 * FINE * self.scale
        box = self.at(x - wide, y - high), (size * wide, size * high)
        pygame.draw.ellipse(self.surface, colour, box)

    def shape(self, colour: Paint, *corners: tuple[float, float]) -> None:
        pygame.draw.polygon(self.surface, colour, [self.at(*corner) for corner in corners])

    def box(self, colour: Paint, x: float, y: float, wide: float, high: float) -> None:
        self.shape(colour, (x, y), (x + wide, y), (x + wide, y + high), (x, y + high))


def draw(world: Row, meal_chances: np.ndarray, signs: Signs | None = None) -> np.ndarray:
    """`meal_chances[patch, meal]` are those of today."""
    params, lush = world.params, signs is None or signs.bountiful
    patches = len(meal_chances)
    first = max(0, min(world.patch - MOST_SHOWN // 2, patches - MOST_SHOWN))
    shown = range(first, min(patches, first + MOST_SHOWN))
    places = {patch: WIDTH * (patch - first + 0.5) / len(shown) for patch in shown}
    food = (meal_chances * params.meals).sum(axis=1)
    last = np.array(params.predation.shape) - 1
    risk = [params.predation[*np.minimum((p, world.reserves, world.t), last)] for p in shown]

    fine = pygame.Surface((FINE * WIDTH, FINE * HEIGHT))
    landscape(Pen(fine), lush)
    for (patch, x), danger in zip(places.items(), risk, strict=True):
        berries = math.ceil(14 * food[patch] / food.max()) if food.max() else 0
        bush(Pen(fine, x, HORIZON + 8, min(1, 3.8 / len(shown))), lush, berries)
        if danger > 0:
            hawk(Pen(fine, x, 88, 0.35 + 0.75 * math.sqrt(danger / max(risk))))
    x, plumpness = places.get(world.patch, WIDTH / 2), world.reserves / params.capacity
    bird(Pen(fine, x, HORIZON + 24 if world.patch >= 0 else 146), plumpness, world.fate == ALIVE)
    if world.fate == EATEN:
        hawk(Pen(fine, x, HORIZON - 10, 1.5))
    gauges(Pen(fine), world, signs)

    surface = pygame.transform.smoothscale(fine, (WIDTH, HEIGHT))
    for (patch, x), danger in zip(places.items(), risk, strict=True):
        write(surface, f"patch {patch}", 24, PAPER, center=(x, PANEL + 17))
        write(surface, f"mean food {food[patch]:.3g}", 19, MIST, center=(x, PANEL + 38))
        write(surface, f"risk {100 * danger:.3g}%", 19, MIST, center=(x, PANEL + 55))
    write(surface, f"reserves {world.reserves:,}", 21, PAPER, midleft=(14, 14))
    write(surface, f"day {world.t:,} of {params.days:,}", 21, PAPER, midright=(WIDTH - 14, 14))
    if signs is not None:
        write(surface, f"belief in bounty {signs.belief:.0%}", 21, PAPER, center=(WIDTH / 2, 14))
        write(surface, "bountiful" if lush else "meagre", 22, NIGHT, topleft=(14, 52))
        if signs.cue is not None:
            says = "bountiful" if signs.cue else "meagre"
            write(surface, f"cue: {says}", 22, NIGHT, topright=(WIDTH - 14, 52))
    if world.fate or world.t == params.days:
        ending = {ALIVE: "survived", STARVED: "starved", EATEN: "eaten"}[world.fate]
        write(surface, ending, 52, BERRY if world.fate else NIGHT, center=(WIDTH / 2, 148))
    elif world.meal:
        x = places[world.patch]
        write(surface, f"+{world.meal:,}", 30, PAPER, midleft=(x + 36, HORIZON + 26))
    return canvas.to_array(surface)


def landscape(pen: Pen, lush: bool) -> None:
    top, bottom = (pygame.Color(colour) for colour in SKIES[lush])
    for y in range(0, HORIZON, 2):
        pen.box(top.lerp(bottom, y / HORIZON), 0, y, WIDTH, 2)
    hills = bottom.lerp(FOLIAGE[lush], 0.3)
    for x, wide, high in ((70, 190, 62), (330, 170, 40), (570, 200, 74)):
        pen.oval(hills, x, HORIZON, wide, high)
    pen.box(GROUND[lush], 0, HORIZON, WIDTH, PANEL - HORIZON)
    pen.box(NIGHT, 0, PANEL, WIDTH, HEIGHT - PANEL)


def bush(pen: Pen, lush: bool, berries: int) -> None:
    for x, y, radius in ((-38, -22, 26), (38, -22, 26), (-16, -44, 30), (18, -42, 28)):
        pen.oval(FOLIAGE[lush], x, y, radius)
    pen.box(FOLIAGE[lush], -38, -22, 76, 26)
    for berry in range(berries):  # on a sunflower's spiral, which spreads any number evenly
        reach, angle = math.sqrt((berry + 0.5) / 14), 2.4 * berry
        across, down = 50 * reach * math.cos(angle), -33 + 27 * reach * math.sin(angle)
        pen.oval(BERRY, across, down, 5)
        pen.oval(PAPER, across - 1.5, down - 1.5, 1.2)


def hawk(pen: Pen) -> None:
    wing = (0, -5), (16, -13), (34, -12), (50, 1), (40, -1), (41, 4), (31, 2), (18, 5), (4, 7)
    for side in (1, -1):
        pen.shape(HAWK, *((side * x, y) for x, y in wing))
    pen.shape(HAWK, (-3, 5), (3, 5), (8, 23), (0, 25), (-8, 23))
    pen.oval(HAWK, 0, -2, 5.5, 14)


def bird(pen: Pen, plumpness: float, alive: bool) -> None:
    back, breast, belly = (BROWN, RUST, PAPER) if alive else (SLATE, MIST, MIST)
    girth = 10 + 10 * plumpness
    for leg in (-5, 4):
        pen.box(HAWK, leg, 16, 1.5, girth + 9)
    pen.shape(back, (-14, 8), (-42, -2), (-39, 8), (-14, 22))
    pen.oval(belly, 0, 16, 21, girth)
    pen.oval(breast, 9, 10, 13, 0.7 * girth)
    pen.shape(SUN, (22, -5), (33, -1), (22, 2))
    pen.oval(back, 13, -2, 11)
    pen.oval(back, -7, 11, 16, 0.55 * girth)
    pen.oval(NIGHT, 17, -4, 2.2, 2.2 if alive else 0.7)


def gauges(pen: Pen, world: Row, signs: Signs | None) -> None:
    params = world.params
    pen.box(NIGHT, 0, 0, WIDTH, 44)
    bars = [(14, world.reserves / params.capacity, SUN), (446, world.t / params.days, RAIN)]
    for x, share, colour in bars + ([] if signs is None else [(230, signs.belief, LEAF)]):
        pen.box(SLATE, x, 26, 180, 9)
        if share > 0:
            pen.box(colour, x, 26, 180 * share, 9)
    pen.box(BERRY, 13 + 180 * params.critical / params.capacity, 23, 2, 15)
