"""A window that shows frames at a steady rate and reports the keyboard."""

import os

import numpy as np

from ecoenvs.display.canvas import pygame, to_surface


class Window:
    def __init__(self, title: str, fps: int, required: bool = False) -> None:
        """If a screen is `required`, refuse to draw where nobody could see it or close it."""
        # Otherwise `kill` would only close the window.
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
        pygame.display.init()  # and not pygame.init(), which would start the audio too
        unseen = pygame.display.get_driver() in ("offscreen", "dummy")
        if required and unseen and "SDL_VIDEODRIVER" not in os.environ:
            raise OSError("there is no screen here; `ecoenvs watch ID --gif FILE` needs none")
        self.title, self.fps = title, fps
        self.clock = pygame.time.Clock()
        self.window: pygame.Window | None = None
        self.dismissed = False
        """Whether the user has closed it or pressed Escape."""
        self.pressed: list[str] = []
        """The keys that went down during the last frame."""
        self.held: list[str] = []
        """The keys that are down now, the latest last."""

    def show(self, frame: np.ndarray) -> None:
        if self.dismissed:
            return
        if self.window is None:
            self.window = pygame.Window(self.title, (frame.shape[1], frame.shape[0]))
        self.window.get_surface().blit(to_surface(frame), (0, 0))
        self.window.flip()
        self.clock.tick(self.fps)
        self.pressed = []
        for event in pygame.event.get():
            key = pygame.key.name(event.key) if hasattr(event, "key") else ""
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or key == "escape":
                self.close()
            elif event.type == pygame.KEYDOWN:
                self.pressed.append(key)
                self.held.append(key)
            elif event.type == pygame.KEYUP:
                self.held = [other for other in self.held if other != key]

    def close(self) -> None:
        if self.window is not None:
            self.window.destroy()
        self.window, self.dismissed = None, True
