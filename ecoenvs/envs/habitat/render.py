"""The pictures of birds on the land. A panel shows how the first is doing, if it is the user's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecoenvs.display.canvas import (
    BERRY,
    LEAF,
    NIGHT,
    PAPER,
    RAIN,
    SLATE,
    SUN,
    Colour,
    pygame,
    to_array,
    to_surface,
    write,
)
from ecoenvs.display.scene import HEIGHT, WIDTH, Figure, draw_crowd
from ecoenvs.envs.brood_parasite import render as close_up
from ecoenvs.envs.habitat import sprites
from ecoenvs.kit import Row

MARGIN, PANEL_WIDTH, LINE = 10, 170, 34  # pixels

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


def draw_flock(model: Any, world: Row) -> np.ndarray:
    day, hour = divmod(int(world.t), model.day_steps)
    alive = np.count_nonzero(world.symbol[: model.num_agents])
    painters = {"bird": sprites.songbird, "hawk": sprites.hawk}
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
        ending = ("survived", "starved", "eaten", "died")[bird.fate]
        words = write(surface, ending, 56, NIGHT, center=(WIDTH / 2, HEIGHT / 2 - 70))
        pygame.draw.rect(surface, NIGHT, words.inflate(28, 14), border_radius=8)
        write(surface, ending, 56, BERRY if bird.fate else PAPER, center=words.center)
    return to_array(surface)


def draw_feeders(model: Any, world: Row) -> np.ndarray:
    colours, feeders = model.body_colours, world.feeders[["x", "y", "tray"]].tolist()
    tables = [
        Figure(sprites.full_feeder, x, y, colours["food"])
        if tray
        else Figure(sprites.feeder, x, y, colours["feeder"])
        for x, y, tray in feeders
    ]
    caption = f"meals {world.birds.meals.sum():,}"
    frame = draw_crowd(model, world, {"bird": sprites.songbird}, caption, tables)
    if model.players() > 1:
        return frame
    bird = world.birds[0]
    gauges = [
        (f"own meals {bird.meals:,}", float(bird.traces[0]), SUN),
        (f"responses {bird.responses:,}", float(bird.traces[1]), RAIN),
    ]
    return to_array(draw_gauges(frame, gauges))


def draw_marsh(model: Any, world: Row, fed: float, judging: bool) -> np.ndarray:
    """`fed` and `judging` are as the first bird senses them."""
    painters = {
        "host": sprites.songbird,
        "parasite": sprites.cuckoo,
        "new_nest": sprites.new_nest,
        "nest": sprites.nest,
    }
    hosts, parasites = (world.females.fledged[world.species == kind].sum() for kind in (0, 1))
    frame = draw_crowd(model, world, painters, f"young {hosts:,}, {model.parasite}s {parasites:,}")
    if model.players() > 1:
        return frame
    female, fledged = world.females[0], world.females.fledged
    gauges = [
        (f"fledged {female.fledged:,}", female.fledged / max(fledged.max(), 1), PAPER),
        (f"carrying {female.crop:,}", female.crop / model.crop, LEAF),
    ]
    if female.site < 0 or not world.symbol[model.num_agents + female.site]:
        return to_array(draw_gauges(frame, gauges))
    site = world.sites[female.site]
    stage = close_up.STAGES[site.nest["stage"]].lower()
    gauges.append((f"brood fed {fed:.0%}" if stage == "hatching" else stage, fed, SUN))
    surface = draw_gauges(frame, gauges, more=judging * (PANEL_WIDTH + 80))
    if judging:
        surface.blit(look_into_nest(site), (2 * MARGIN, MARGIN + LINE * len(gauges) + 6))
    return to_array(surface)


def look_into_nest(site: Any) -> pygame.Surface:
    """The nest with a ring round the one to be judged, over the dial of what she has learned."""
    fine, (x, y), rim = close_up.FINE, close_up.NEST_AT, close_up.RIM
    nest, width = site.nest, PANEL_WIDTH - 2 * MARGIN
    large = pygame.Surface((fine * close_up.WIDTH, fine * close_up.HEIGHT))
    large.fill(NIGHT)
    close_up.draw_cup(large)
    close_up.draw_young(large, nest, over=False)
    at, template = (
        close_up.DIAL_AT[1],
        site.templates[int(close_up.STAGES[nest.stage] == "Hatching")],
    )
    close_up.draw_dial(large, at, template, site.seen)
    inset = pygame.Surface((width, width + 96))
    inset.fill(NIGHT)
    for (east, south), reach, side, top in (((x, y), rim, width, 0), (at, 52, 96, width)):
        part = large.subsurface(
            [fine * n for n in (east - reach, south - reach, 2 * reach, 2 * reach)]
        )
        inset.blit(pygame.transform.smoothscale(part, (side, side)), ((width - side) // 2, top))
    return inset
