"""Two pictures: a pigeon in its chamber beside a cumulative recorder, and birds among feeders."""

from typing import Any

import numpy as np

from ecoenvs.display import canvas
from ecoenvs.display.canvas import BERRY, MIST, NIGHT, PAPER, RAIN, SLATE, SUN, Colour, pygame
from ecoenvs.display.scene import Figure, draw_crowd
from ecoenvs.display.sprites import shade, shadow, stroke
from ecoenvs.envs.habitat.render import draw_gauges, inked, songbird
from ecoenvs.kit import Row

SIZE = 640, 320
BOX, SHEET = pygame.Rect(16, 52, 288, 252), pygame.Rect(320, 52, 304, 252)
FINE = 2  # shapes are drawn this many times too large and then shrunk, to smooth their edges

WALL, FEATHER, WING, NECK = (42, 51, 63), (168, 180, 198), (120, 134, 156), (92, 150, 146)
RULING, WOOD = (224, 220, 207), (120, 84, 56)


def draw_chamber(
    world: Row, title: str, responses: np.ndarray, foods: np.ndarray, trial_ends: np.ndarray
) -> np.ndarray:
    """The three arrays say what happened in each recent step, the earliest first."""
    surface = canvas.Canvas(size=SIZE)
    shown = slice(len(foods) - min(world.t, len(foods)), None)
    box = draw_box(pecking=responses[-1], food=bool(foods[-2:].any()))
    sheet = draw_sheet(responses[shown], foods[shown], trial_ends[shown], len(foods))
    for part, place in ((box, BOX), (sheet, SHEET)):
        surface.blit(pygame.transform.smoothscale(part, place.size), place)

    surface.write(title, 26, PAPER, midleft=(BOX.left, 28))
    fed, pecks = world.tally.foods, world.tally.responses
    score = fed - world.params.response_cost * pecks
    tally = f"food {fed}    pecks {pecks}    score {score:z.2f}"
    surface.write(tally, 21, MIST, midright=(SHEET.right, 28))
    into_trial = f"{world.t - world.trial.start} steps into the trial"
    surface.write(into_trial, 20, MIST, topleft=(BOX.left + 12, BOX.top + 12))
    surface.write("cumulative pecks", 20, SLATE, topleft=(SHEET.left + 12, SHEET.top + 12))
    surface.write(f"step {world.t:,}", 20, SLATE, bottomright=(SHEET.right - 12, SHEET.bottom - 4))
    return canvas.to_array(surface)


def draw_box(pecking: bool, food: bool) -> pygame.Surface:
    box = pygame.Surface((BOX.width * FINE, BOX.height * FINE))
    box.fill(WALL)
    pygame.draw.rect(box, SLATE, (486, 0, 90, 504))
    pygame.draw.rect(box, SLATE, (0, 456, 576, 48))
    for x in range(20, 480, 36):
        pygame.draw.circle(box, MIST, (x, 462), 6)
    pygame.draw.ellipse(box, NIGHT, (478, 158, 56, 84))
    pygame.draw.ellipse(box, PAPER if pecking else RAIN, (484, 166, 42, 68))
    pygame.draw.rect(box, SUN if food else NIGHT, (494, 326, 70, 86), border_radius=10)
    if food:
        for x, y in ((508, 398), (522, 400), (536, 399), (550, 398), (515, 386), (530, 386)):
            pygame.draw.ellipse(box, (140, 88, 30), (x - 7, y - 5, 14, 11))
    draw_pigeon(box, head=(420, 196) if pecking else (438, 340) if food else (330, 140))
    return box


def draw_pigeon(box: pygame.Surface, head: tuple[int, int]) -> None:
    x, y = head
    for foot in (232, 272):
        pygame.draw.line(box, BERRY, (foot - 6, 380), (foot, 452), 8)
        pygame.draw.line(box, BERRY, (foot - 14, 452), (foot + 28, 452), 7)
    pygame.draw.polygon(box, WING, [(170, 290), (40, 372), (52, 398), (200, 372)])
    for along in np.linspace(0, 1, 24):
        centre = 300 + (x - 300) * along, 290 + (y - 290) * along
        pygame.draw.circle(box, NECK, centre, 58 - 26 * along)
    pygame.draw.ellipse(box, FEATHER, (130, 244, 236, 156))
    pygame.draw.ellipse(box, WING, (132, 268, 176, 92))
    pygame.draw.polygon(box, WING, [(170, 280), (84, 350), (210, 358)])
    for bar in (176, 204):
        pygame.draw.line(box, SLATE, (bar, 292), (bar - 10, 342), 9)
    pygame.draw.polygon(box, SUN, [(x + 28, y - 9), (x + 70, y + 7), (x + 28, y + 15)])
    pygame.draw.circle(box, FEATHER, head, 38)
    pygame.draw.circle(box, (236, 128, 52), (x + 12, y - 8), 9)
    pygame.draw.circle(box, NIGHT, (x + 12, y - 8), 5)


def draw_sheet(
    responses: np.ndarray, foods: np.ndarray, trial_ends: np.ndarray, room: int
) -> pygame.Surface:
    """The pen climbs with each response. Gold dots mark food, and rings the end of a probe."""
    sheet = pygame.Surface((SHEET.width * FINE, SHEET.height * FINE))
    sheet.fill(PAPER)
    left, floor, width, height = 28, 452, 552, 384
    for y in range(floor, floor - height - 1, -height // 4):
        pygame.draw.line(sheet, RULING, (left, y), (left + width, y), 2)
    xs = left + np.arange(len(responses) + 1) * width / room
    ys = floor - np.append(0, responses.cumsum()) * height / room
    pen = list(zip(xs.tolist(), ys.tolist(), strict=True))
    pygame.draw.lines(sheet, NIGHT, False, [pen[0], *pen], 5)
    for step in np.flatnonzero(trial_ends):
        pygame.draw.circle(sheet, NIGHT, pen[step + 1], 12)
        pygame.draw.circle(sheet, SUN if foods[step] else PAPER, pen[step + 1], 9)
    pygame.draw.circle(sheet, BERRY, pen[-1], 6)
    return sheet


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


def draw_feeders(model: Any, world: Row) -> np.ndarray:
    colours, feeders = model.body_colours, world.feeders[["x", "y", "tray"]].tolist()
    tables = [
        Figure(full_feeder, x, y, colours["food"])
        if tray
        else Figure(feeder, x, y, colours["feeder"])
        for x, y, tray in feeders
    ]
    caption = f"meals {world.birds.meals.sum():,}"
    frame = draw_crowd(model, world, {"bird": songbird}, caption, tables)
    if model.players() > 1:
        return frame
    bird = world.birds[0]
    gauges = [
        (f"own meals {bird.meals:,}", float(bird.traces[0]), SUN),
        (f"responses {bird.responses:,}", float(bird.traces[1]), RAIN),
    ]
    return canvas.to_array(draw_gauges(frame, gauges))
