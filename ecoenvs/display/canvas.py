"""Drawing off screen with pygame, in the suite's colours."""

import functools
import os
from typing import Any

import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame
import pygame.font

if not getattr(pygame, "IS_CE", False):
    raise ImportError(
        "ecoenvs draws with pygame-ce, but plain pygame has been installed over it. To repair it, "
        "run: pip uninstall -y pygame pygame-ce && pip install pygame-ce"
    )

Colour = tuple[int, int, int]

NIGHT: Colour = (24, 30, 38)
SLATE: Colour = (58, 68, 82)
MIST: Colour = (150, 162, 176)
PAPER: Colour = (244, 241, 232)
RAIN: Colour = (86, 168, 232)
SUN: Colour = (244, 186, 66)
LEAF: Colour = (92, 170, 96)
BERRY: Colour = (220, 72, 110)
SOIL: Colour = (104, 78, 58)


@functools.lru_cache(maxsize=512)
def lettering(words: str, size: int, colour: Colour) -> pygame.Surface:
    # Fonts are not kept: another library's pygame.quit() would leave them dangling.
    pygame.font.init()
    return pygame.font.Font(None, size).render(words, True, colour)


def write(
    surface: pygame.Surface, words: str, size: int, colour: Colour, **anchor: tuple[float, float]
) -> pygame.Rect:
    """Draw text at an anchor such as `midleft=(10, 20)`, and return the space it took."""
    letters = lettering(words, size, colour)
    return surface.blit(letters, letters.get_rect(**anchor))


def to_array(surface: pygame.Surface) -> np.ndarray:
    """A new uint8 image (height, width, 3)."""
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3).copy()


def to_surface(image: np.ndarray) -> pygame.Surface:
    return pygame.image.frombytes(image.tobytes(), (image.shape[1], image.shape[0]), "RGB")


class Canvas(pygame.Surface):
    """A dark surface under a title and a score, for the picture of a small environment."""

    MARGIN = 20
    write, to_array = write, to_array

    def __init__(self, title: str = "", score: str = "", size: tuple[int, int] = (640, 240)):
        super().__init__(size)
        self.fill(NIGHT)
        write(self, title, 28, PAPER, midleft=(self.MARGIN, 28))
        write(self, score, 28, MIST, midright=(self.width - self.MARGIN, 28))

    def box(self, colour: Colour, rect: Any, radius: int, outline: int = 0) -> None:
        pygame.draw.rect(self, colour, rect, outline, border_radius=radius)

    def disc(self, colour: Colour, centre: Any, radius: float, outline: int = 0) -> None:
        pygame.draw.aacircle(self, colour, centre, radius, outline)

    def slots(self, count: int, top: float, height: float) -> list[pygame.FRect]:
        """Equal boxes in a row, with gaps between them."""
        pitch = (self.width - 2 * self.MARGIN) / count
        lefts = [self.MARGIN + (place + 0.1) * pitch for place in range(count)]
        return [pygame.FRect(left, top, max(0.8 * pitch, 1), height) for left in lefts]
