"""Colours for groups of agents, and a key to them beneath a picture."""

from collections.abc import Sequence

import numpy as np

from ecoenvs.display.canvas import NIGHT, PAPER, Colour, pygame, to_array, to_surface, write

KEY_HEIGHT = 56  # pixels
DISTINCT: tuple[Colour, ...] = (
    (230, 40, 50),
    (40, 70, 230),
    (255, 255, 255),
    (250, 140, 20),
    (170, 50, 220),
    (255, 236, 40),
    (20, 230, 230),
    (255, 140, 200),
)
LOW_TO_HIGH: tuple[Colour, ...] = (
    (30, 16, 150),
    (126, 3, 168),
    (204, 71, 120),
    (248, 149, 64),
    (250, 250, 60),
)


def with_key(
    picture: np.ndarray, title: str, labels: Sequence[str], colours: Sequence[Colour]
) -> np.ndarray:
    height, width, _ = picture.shape
    surface = pygame.Surface((width, height + KEY_HEIGHT))
    surface.fill(NIGHT)
    surface.blit(to_surface(picture), (0, 0))
    write(surface, title, 20, PAPER, midleft=(14, height + 14))
    for place, (label, colour) in enumerate(zip(labels, colours, strict=False)):
        x = 20 + place * (width - 28) // len(labels)
        pygame.draw.circle(surface, PAPER, (x, height + 38), 7)
        pygame.draw.circle(surface, colour, (x, height + 38), 6)
        write(surface, label, 18, PAPER, midleft=(x + 12, height + 38))
    return to_array(surface)
