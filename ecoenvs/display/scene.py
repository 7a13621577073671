"""The picture of a grid world: land and weather round a place, over a strip of rain and score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ecoenvs.core.state import Row
from ecoenvs.display.canvas import MIST, NIGHT, PAPER, RAIN, SLATE, SUN, pygame, to_array, write
from ecoenvs.display.landscape import Figure, draw_land
from ecoenvs.display.sprites import Painter
from ecoenvs.world.model import GridModel
from ecoenvs.world.rain.kernels import WET_REGIME
from ecoenvs.world.region import rain_gauge

__all__ = ["Figure", "draw_crowd", "draw_scene"]

WIDTH, HEIGHT, STRIP = 744, 504, 64  # pixels
RAIN_SHOWN = 8000  # steps, unless the rain has a cycle


def draw_scene(
    model: GridModel,
    world: Row,
    centre: tuple[int, int],
    figures: Sequence[Figure],
    caption: str,
    pixels: int | None = None,
    darkness: float = 0.0,
) -> np.ndarray:
    """By default it is scaled to outline one agent's view; with `pixels` to a cell it is not."""
    outlined = pixels is None
    pixels = pixels or min(20, HEIGHT // (2 * model.view_radius + 3))
    columns, rows = WIDTH // pixels // 2 + 2, HEIGHT // pixels // 2 + 2  # on each side
    region = model.region(
        world, centre[0] - columns, centre[1] - rows, 2 * columns + 1, 2 * rows + 1
    )
    if size := model.size:  # on a torus each figure appears wherever its cell does
        figures = [
            figure._replace(x=x, y=y)
            for figure in figures
            for x in range(region.x + (figure.x - region.x) % size, centre[0] + columns + 1, size)
            for y in range(region.y + (figure.y - region.y) % size, centre[1] + rows + 1, size)
        ]
    land = draw_land(region, model.items_in(world), pixels, figures)
    surface = pygame.Surface((WIDTH, HEIGHT + STRIP))
    surface.blit(land, land.get_rect(center=(WIDTH // 2, HEIGHT // 2)))

    clock, span = int(world.land.clock), model.precipitation.cycle() or RAIN_SHOWN
    times = clock - np.linspace(span, 0, 300).astype(np.int64)
    rain = rain_gauge(model, world.land, times, *centre)
    sight = (2 * model.view_radius + 1) * pixels if outlined else 0
    draw_sky(surface, rain[-1], darkness, sight, clock)
    draw_strip(surface, rain, span, int(world.t), caption)
    return to_array(surface)


def draw_crowd(
    model: GridModel,
    world: Row,
    painters: Mapping[str, Painter],
    caption: str,
    extras: Sequence[Figure] = (),
    **options: Any,
) -> np.ndarray:
    """A scene with every body in it, each drawn by the painter for its symbol's name.

    While the user has just the first agent, the scene follows it and outlines its view.
    """
    names, palette = model.symbols(), model.palette()
    bodies = zip(world.symbol.tolist(), world.x.tolist(), world.y.tolist(), strict=True)
    figures = [Figure(painters[names[kind]], x, y, palette[kind]) for kind, x, y in bodies if kind]
    centre = int(world.x[0]), int(world.y[0])
    if model.players() > 1:
        centre = (model.size // 2,) * 2 if model.size else (0, 0)
        options.setdefault("pixels", min(max(HEIGHT // (model.size or 64), 4), 20))
    return draw_scene(model, world, centre, [*extras, *figures], caption, **options)


def draw_sky(surface: pygame.Surface, rain: float, darkness: float, sight: int, clock: int) -> None:
    """Dusk, rain streaks, and a faint veil over all outside a square of `sight` pixels."""
    veil = pygame.Surface((WIDTH, HEIGHT), pygame.SRCALPHA)
    veil.fill((14, 20, 48, round(120 * darkness) + 34 * bool(sight)))
    if sight:
        square = pygame.Rect(0, 0, sight, sight).move_to(center=(WIDTH // 2, HEIGHT // 2))
        pygame.draw.rect(veil, (14, 20, 48, round(120 * darkness)), square, border_radius=8)
        pygame.draw.rect(veil, (255, 255, 255, 150), square, 2, border_radius=8)
    drops = np.random.default_rng(abs(clock)).random((round(110 * rain**3), 2)) * (WIDTH, HEIGHT)
    for x, y in drops.tolist():
        pygame.draw.line(veil, (235, 244, 255, 130), (x, y), (x - 4, y + 13))
    surface.blit(veil, (0, 0))


def draw_strip(surface: pygame.Surface, rain: np.ndarray, span: int, t: int, caption: str) -> None:
    surface.fill(NIGHT, (0, HEIGHT, WIDTH, STRIP))
    spell, colour = ("wet spell", RAIN) if rain[-1] >= WET_REGIME else ("dry spell", SUN)
    chart = pygame.Rect(14, HEIGHT + 9, len(rain), 32)
    surface.fill(SLATE, chart)
    for x, height in enumerate(np.rint(rain * chart.height).tolist()):
        surface.fill(RAIN, (chart.left + x, chart.bottom - height, 1, height))
    write(surface, f"rain in the last {span:,} steps", 18, MIST, topleft=(14, chart.bottom + 5))
    write(surface, spell, 28, colour, topleft=(chart.right + 14, HEIGHT + 13))
    write(surface, f"rain {rain[-1]:.2f}", 20, MIST, topleft=(chart.right + 14, HEIGHT + 39))
    write(surface, caption, 28, PAPER, topright=(WIDTH - 14, HEIGHT + 13))
    write(surface, f"step {t:,}", 20, MIST, topright=(WIDTH - 14, HEIGHT + 39))
