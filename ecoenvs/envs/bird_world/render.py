"""The picture of the flock and its hawks, with the reserves of the user's bird."""

from typing import Any

import numpy as np

from ecoenvs.display import canvas
from ecoenvs.display.canvas import BERRY, LEAF, NIGHT, PAPER, RAIN, SUN, Colour, pygame
from ecoenvs.display.scene import HEIGHT, WIDTH, draw_crowd
from ecoenvs.display.sprites import WHITE, shade, stroke
from ecoenvs.envs.bird_world.rules import ENDINGS
from ecoenvs.envs.habitat.render import draw_gauges, inked, songbird
from ecoenvs.kit import Row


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


def draw_flock(model: Any, world: Row) -> np.ndarray:
    day, hour = divmod(int(world.t), model.day_steps)
    alive = np.count_nonzero(world.symbol[: model.num_agents])
    painters = {"bird": songbird, "hawk": hawk}
    caption = f"day {min(day + 1, model.days):,} of {model.days:,}, {alive:,} alive"
    frame = draw_crowd(model, world, painters, caption)
    if model.players() > 1:
        return frame
    bird = world.birds[0]
    low = bird.reserves <= model.critical + model.cost
    gauges = [
        (f"reserves {bird.reserves:,}", bird.reserves / model.capacity, BERRY if low else SUN),
        (f"found today {bird.crop:,}", bird.crop / model.capacity, LEAF),
        ("daylight", 1 - hour / model.day_steps, RAIN),
    ]
    surface = draw_gauges(frame, gauges)
    if world.terminated[0]:
        ending = ENDINGS[bird.fate]
        words = canvas.write(surface, ending, 56, NIGHT, center=(WIDTH / 2, HEIGHT / 2 - 70))
        pygame.draw.rect(surface, NIGHT, words.inflate(28, 14), border_radius=8)
        canvas.write(surface, ending, 56, BERRY if bird.fate else PAPER, center=words.center)
    return canvas.to_array(surface)
