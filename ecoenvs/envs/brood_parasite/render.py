"""Pictures of a nest beside what its host has learned, and of the land. No egg is marked."""

import colorsys
import math
from typing import Any

import numpy as np

from ecoenvs.display import canvas
from ecoenvs.display.canvas import BERRY, LEAF, MIST, NIGHT, PAPER, SLATE, SUN, Colour, pygame
from ecoenvs.display.scene import draw_crowd
from ecoenvs.display.sprites import INK, WHITE, arc, shade, stroke
from ecoenvs.envs.breeder import FED, JUDGING, SENSE_COUNT
from ecoenvs.envs.brood_parasite.nest import HATCHING, HOST, NOT_LEARNED, PARASITE, STAGES
from ecoenvs.envs.brood_parasite.world_rules import feel, has_nest
from ecoenvs.envs.habitat.render import LINE, MARGIN, PANEL_WIDTH, draw_gauges, perched, songbird
from ecoenvs.kit import Row

WIDTH, HEIGHT = 640, 400
FINE = 2  # shapes are drawn this much larger and then shrunk, to smooth their edges
NEST_AT, CUP, RIM = (200, 220), 112, 158
DIAL_AT, DIALS_MIDDLE, DIAL = ((462, 150), (574, 150)), 518, 40
TWIGS = ((122, 90, 54), (150, 114, 68), (96, 70, 44), (176, 142, 88))
LINING: Colour = (62, 46, 32)
EGGSHELL: Colour = (176, 226, 220)

Point = tuple[float, float]


def hue(look: float, value: float = 0.95) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb((float(look) + 1) / 2, 0.45, value)
    return int(255 * red), int(255 * green), int(255 * blue)


def around(centre: Point, radius: float, angle: float) -> Point:
    return centre[0] + radius * math.sin(angle), centre[1] - radius * math.cos(angle)


def disc(surface: pygame.Surface, colour: Colour, at: Point, radius: float, width: int = 0) -> None:
    pygame.draw.circle(surface, colour, (FINE * at[0], FINE * at[1]), FINE * radius, FINE * width)


def shape(surface: pygame.Surface, colour: Colour, points: list[Point], width: int = 0) -> None:
    """A filled polygon, or with a width an open line."""
    fine = [(FINE * x, FINE * y) for x, y in points]
    if width:
        pygame.draw.lines(surface, colour, False, fine, FINE * width)
    else:
        pygame.draw.polygon(surface, colour, fine)


def draw_cup(nest: Any, over: bool) -> pygame.Surface:
    surface = canvas.Canvas(size=(FINE * WIDTH, FINE * HEIGHT))
    disc(surface, TWIGS[2], NEST_AT, RIM - 10)
    disc(surface, LINING, NEST_AT, CUP)
    weave = np.random.default_rng(0).random((260, 3))
    for twig, (depth, start, slant) in enumerate(weave):
        radius = CUP + 4 + depth * (RIM - CUP - 14)
        points = [
            around(NEST_AT, radius + (slant - 0.4) * 3 * part, math.tau * start + 0.09 * part)
            for part in range(7)
        ]
        shape(surface, TWIGS[twig % len(TWIGS)], points, 2)
    draw_young(surface, nest, over)
    return surface


def draw_egg(surface: pygame.Surface, at: Point, size: float, look: float) -> None:
    outline = [
        (at[0] + size * math.sin(a) * (0.72 - 0.1 * math.cos(a)), at[1] - size * math.cos(a))
        for a in np.linspace(0, math.tau, 40)
    ]
    shape(surface, hue(look), outline)
    for spot in range(1, 15):
        x, y = around((0, 0), 0.2 * size * math.sqrt(spot), 2.4 * spot)
        disc(surface, hue(look, 0.6), (at[0] + 0.66 * x, at[1] + y), size * (0.03 + spot % 3 / 60))


def draw_chick(surface: pygame.Surface, at: Point, size: float, look: float) -> None:
    x, y = at
    disc(surface, hue(look, 0.8), (x, y + 0.25 * size), 0.75 * size)
    disc(surface, hue(look), (x, y - 0.35 * size), 0.58 * size)
    for colour, gape in ((SUN, 0.3 * size), (BERRY, 0.17 * size)):
        corners = [around((x, y - 0.2 * size), gape, math.tau * side / 4) for side in range(4)]
        shape(surface, colour, corners)
    for side in (-1, 1):
        disc(surface, NIGHT, (x + 0.28 * side * size, y - 0.52 * size), 0.07 * size)


def places(count: int) -> tuple[list[Point], float]:
    """Where so many young lie in the cup, and how large each can be."""
    if count == 1:
        return [NEST_AT], 40
    if count <= 7:
        size: float = 33 if count <= 5 else 26
        return [around(NEST_AT, 96 - size, math.tau * i / count) for i in range(count)], size
    size = 68 / math.sqrt(count)
    radii = (CUP - 8 - size) * np.sqrt((np.arange(count) + 0.5) / count)
    return [around(NEST_AT, radius, 2.4 * i) for i, radius in enumerate(radii)], size


def draw_young(surface: pygame.Surface, nest: Any, over: bool) -> None:
    spots, size = places(int(nest.count))
    for place, at in enumerate(spots):
        hatched = nest.stage == HATCHING and (over or place <= nest.turn)
        if place == nest.turn and not over:
            disc(surface, PAPER, at, 1.22 * size, 3)
        draw = draw_chick if hatched else draw_egg
        draw(surface, at, size, nest.young[place]["looks"][int(hatched)])


def draw_dial(surface: pygame.Surface, at: Point, template: Any, seen: float | None) -> None:
    """The circle of appearances, with the range that she has learned and a hand for this sight."""
    for look in np.linspace(-1, 1, 120):
        disc(surface, hue(look), around(at, DIAL, math.pi * look), 5)
    if template["learned_at"] != NOT_LEARNED:
        for look in template["first"] + np.linspace(template["low"], template["high"], 60):
            disc(surface, SUN, around(at, DIAL - 13, math.pi * look), 5)
    if seen is not None:
        shape(surface, PAPER, [at, around(at, DIAL + 9, math.pi * seen)], 2)
    disc(surface, SLATE if seen is None else PAPER, at, 4)


def draw_nest(world: Row, parasite: str) -> np.ndarray:
    life, nest, over = world.life, world.nest, bool(world.terminated[0])
    fine = draw_cup(nest, over)
    for form, at in enumerate(DIAL_AT):
        in_view = not over and form == (nest.stage == HATCHING)
        draw_dial(fine, at, life.templates[form], life.seen if in_view else None)
    surface = pygame.transform.smoothscale(fine, (WIDTH, HEIGHT))

    season = f"Season {min(life.season + 1, world.params.seasons)} of {world.params.seasons}"
    stage = "over" if over else STAGES[nest.stage]
    again = ", second nest" if life.replacement else ""
    canvas.write(surface, f"{season}{again}: {stage}", 30, PAPER, midleft=(20, 28))
    canvas.write(surface, f"against a {parasite}", 22, MIST, midright=(WIDTH - 20, 28))
    for name, (x, y) in zip(("eggs", "chicks"), DIAL_AT, strict=True):
        canvas.write(surface, name, 24, PAPER, center=(x, y - DIAL - 24))
    canvas.write(surface, "learned", 20, SUN, midright=(DIALS_MIDDLE - 8, 216))
    canvas.write(surface, "in view", 20, PAPER, midleft=(DIALS_MIDDLE + 8, 216))
    for x, whose, colour in ((520, "own", LEAF), (590, "foreign", BERRY)):
        canvas.write(surface, whose, 22, colour, center=(x, 276))
    for y, fate in ((312, "fledged"), (350, "ejected")):
        canvas.write(surface, fate, 22, MIST, midleft=(414, y))
        canvas.write(surface, str(life[f"own_{fate}"]), 32, LEAF, center=(520, y))
        canvas.write(surface, str(life[f"foreign_{fate}"]), 32, BERRY, center=(590, y))
    return canvas.to_array(surface)


def cuckoo(square: pygame.Surface, colour: Colour) -> None:
    """Grey, with a long tail and a barred breast."""
    perched(square, shade(colour, 0.8), WHITE, [(42, 58), (2, 92), (10, 114), (46, 86)])
    for y, left, right in ((70, 74, 94), (80, 62, 90), (90, 50, 82)):
        pygame.draw.line(square, shade(colour, 0.5), (left, y), (right, y), 4)


def twig_nest(square: pygame.Surface, colour: Colour, eggs: int = 4) -> None:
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
    twig_nest(square, colour, eggs=1)


def draw_breeders(model: Any, world: Row) -> np.ndarray:
    painters = {"host": songbird, "parasite": cuckoo, "new_nest": new_nest, "nest": twig_nest}
    fledged = world.females.fledged
    hosts, parasites = (fledged[world.species == kind].sum() for kind in (HOST, PARASITE))
    frame = draw_crowd(model, world, painters, f"young {hosts:,}, {model.parasite}s {parasites:,}")
    if model.players() > 1:
        return frame
    female = world.females[0]
    gauges = [
        (f"fledged {female.fledged:,}", female.fledged / max(fledged.max(), 1), PAPER),
        (f"carrying {female.crop:,}", female.crop / model.crop, LEAF),
    ]
    if not has_nest(world, 0):
        return canvas.to_array(draw_gauges(frame, gauges))
    body = np.zeros(SENSE_COUNT, np.float32)
    feel(world, 0, body)
    fed, judging = float(body[FED]), bool(body[JUDGING])
    site = world.sites[female.site]
    stage = STAGES[site.nest["stage"]]
    gauges.append((f"brood fed {fed:.0%}" if stage == "hatching" else stage, fed, SUN))
    surface = draw_gauges(frame, gauges, more=judging * (PANEL_WIDTH + 80))
    if judging:
        surface.blit(look_into_nest(site), (2 * MARGIN, MARGIN + LINE * len(gauges) + 6))
    return canvas.to_array(surface)


def look_into_nest(site: Any) -> pygame.Surface:
    """The nest with a ring round the one to be judged, over the dial of what she has learned."""
    width = PANEL_WIDTH - 2 * MARGIN
    large = draw_cup(site.nest, over=False)
    draw_dial(large, DIAL_AT[1], site.templates[int(site.nest.stage == HATCHING)], site.seen)
    inset = canvas.Canvas(size=(width, width + 96))
    for (x, y), reach, side, top in ((NEST_AT, RIM, width, 0), (DIAL_AT[1], 52, 96, width)):
        part = large.subsurface([FINE * n for n in (x - reach, y - reach, 2 * reach, 2 * reach)])
        inset.blit(pygame.transform.smoothscale(part, (side, side)), ((width - side) // 2, top))
    return inset
