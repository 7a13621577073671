"""What the pictures of birds on the land share: the bird, and a panel of gauges for the user's."""

from collections.abc import Sequence

import numpy as np

from ecoenvs.display.canvas import NIGHT, PAPER, SLATE, SUN, Colour, pygame, to_surface, write
from ecoenvs.display.sprites import INK, WHITE, shadow, stroke

MARGIN, PANEL_WIDTH, LINE = 10, 170, 34  # pixels
FEATHERS: Colour = (118, 82, 56)

Outline = list[tuple[int, int]]
Gauge = tuple[str, float, Colour]
"""A label, how full its bar is, and the bar's colour."""


def draw_gauges(frame: np.ndarray, gauges: Sequence[Gauge], more: int = 0) -> pygame.Surface:
    """A panel in the top left corner, with `more` pixels of room at its foot."""
    surface = to_surface(frame)
    panel = (MARGIN, MARGIN, PANEL_WIDTH, LINE * len(gauges) + MARGIN + more)
    pygame.draw.rect(surface, NIGHT, panel, border_radius=8)
    for line, (label, share, colour) in enumerate(gauges):
        bar = pygame.Rect(2 * MARGIN, MARGIN + LINE * line + 25, PANEL_WIDTH - 2 * MARGIN, 7)
        write(surface, label, 20, PAPER, bottomleft=(bar.left, bar.top - 2))
        surface.fill(SLATE, bar)
        surface.fill(colour, (*bar.topleft, round(bar.width * min(share, 1)), bar.height))
    return surface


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
