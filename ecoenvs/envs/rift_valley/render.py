"""The picture of the rift valley: foragers coloured by their kin tags, predators and game."""

import colorsys
import functools

import numpy as np

from ecoenvs.display import canvas, sprites
from ecoenvs.display.canvas import NIGHT, PAPER, RAIN, SLATE, SUN, Colour, pygame, write
from ecoenvs.display.scene import HEIGHT, WIDTH, Figure, draw_scene
from ecoenvs.display.sprites import INK, WHITE, Painter, arc, forager, shade, shadow, stroke
from ecoenvs.envs.rift_valley.switches.parameters import SMALL_GAME_COLOUR, SwitchParameters
from ecoenvs.envs.rift_valley.switches.watching import GAIN, LOSS
from ecoenvs.kit import NOBODY, Row

HIDE: Colour = (176, 112, 62)
HEART: Colour = (232, 40, 90)
CALL_COLOURS = (255, 226, 60), (70, 230, 240), (255, 110, 230), (130, 255, 110), INK, (255, 140, 40)
OVERVIEW_PIXELS = 10  # to a cell, when no one forager is followed


def antelope(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 92, 114)
    for x in (30, 42, 70, 82):
        pygame.draw.line(square, shade(colour, 0.45), (x, 78), (x, 114), 6)
    for x in (80, 92):
        stroke(square, INK, arc(x, 26, 20, -100, 0, lambda along: 2 + 2 * along))
    for paint, extra in ((INK, 3), (colour, 0)):
        pygame.draw.line(square, paint, (80, 68), (98, 38), 18 + 2 * extra)
        pygame.draw.ellipse(square, paint, (18 - extra, 52 - extra, 74 + 2 * extra, 36 + 2 * extra))
        pygame.draw.ellipse(square, paint, (88 - extra, 24 - extra, 34 + 2 * extra, 20 + 2 * extra))
    pygame.draw.ellipse(square, WHITE, (32, 74, 46, 12))
    stroke(square, INK, [(105, 32, 3)])


def hare(square: pygame.Surface, colour: Colour) -> None:
    shadow(square, 60, 102)
    for paint, extra in ((INK, 3), (colour, 0)):
        for x in (72, 88):
            pygame.draw.line(square, paint, (82, 64), (x, 28 - extra), 8 + 2 * extra)
        stroke(square, paint, [(56, 82, 20 + extra), (82, 66, 13 + extra), (34, 84, 7 + extra)])
    stroke(square, INK, [(87, 63, 3)])


def heart(square: pygame.Surface, colour: Colour) -> None:
    for paint, extra in ((WHITE, 4), (colour, 0)):
        stroke(square, paint, [(50, 56, 16 + extra), (78, 56, 16 + extra)])
        pygame.draw.polygon(square, paint, [(36 - extra, 64), (92 + extra, 64), (64, 96 + extra)])


def eye(square: pygame.Surface, colour: Colour) -> None:
    pygame.draw.ellipse(square, INK, (28, 54, 72, 44))
    pygame.draw.ellipse(square, WHITE, (33, 59, 62, 34))
    stroke(square, colour, [(64, 76, 15)])


def rings(square: pygame.Surface, colour: Colour) -> None:
    for radius in (50, 63):
        pygame.draw.circle(square, colour, (64, 64), radius, 6)


def signs(model: SwitchParameters, world: Row) -> list[Figure]:
    """Rings round who has just called, and over a giver a heart, and over a watcher an eye."""
    drawn, names = [], model.action_names()
    for agent in np.flatnonzero(world.symbol[: model.agent_slots()]).tolist():
        x, y, action = int(world.x[agent]), int(world.y[agent]), names[world.action[agent]]
        if model.several_calls and (kind := action.removeprefix("call ")).isdigit():
            drawn.append(Figure(rings, x, y, CALL_COLOURS[(int(kind) - 1) % len(CALL_COLOURS)]))
        if model.giving and world.gift_to[agent] != NOBODY:
            drawn.append(Figure(heart, x, y - 1, HEART))
        elif model.watching and (outcome := world.seen[agent, GAIN] - world.seen[agent, LOSS]):
            drawn.append(Figure(eye, x, y - 1, (30, 140, 60) if outcome > 0 else HEART))
    return drawn


@functools.cache
def forager_with(has_tool: bool, calls: bool) -> Painter:
    def paint(square: pygame.Surface, colour: Colour) -> None:
        forager(square, colour)
        if has_tool:
            pygame.draw.line(square, (92, 64, 30), (42, 104), (16, 66), 8)
            stroke(square, INK, [(14, 68, 13)])
            stroke(square, (190, 196, 204), [(14, 68, 10)])
        for radius in (40, 54) * calls:
            stroke(square, WHITE, arc(64, 56, radius + 4, -75, -15, lambda _: 4))

    return paint


def tag_colour(tag: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb((0.04 + tag * 0.382) % 1, 0.8, 226)
    return round(red), round(green), round(blue)


def figures(model: SwitchParameters, world: Row) -> list[Figure]:
    slots, first_game, drawn = model.agent_slots(), model.first_game(), []
    xs, ys, tools, calling, tags = world.x, world.y, world.tool, world.calling, world.tag
    first_small_game = model.first_small_game()
    for body in np.flatnonzero(world.symbol).tolist():
        painter: Painter
        painter, colour = (sprites.leopard, sprites.COAT) if body < first_game else (antelope, HIDE)
        if body >= first_small_game:
            painter, colour = hare, SMALL_GAME_COLOUR
        elif body < slots:
            painter = forager_with(bool(tools[body]), bool(calling[body]))
            colour = tag_colour(int(tags[body]) * model.kin)
        drawn.append(Figure(painter, int(xs[body]), int(ys[body]), colour))
    return drawn


def draw_valley(model: SwitchParameters, world: Row) -> np.ndarray:
    """It follows the user's forager. If all of them are the user's, it shows the first camp."""
    follows = model.players() == 1
    x, y = (model.homes()[0] + model.home_side() // 2).tolist()
    scene = draw_scene(
        model,
        world,
        (int(world.x[0]), int(world.y[0])) if follows else (x, y),
        figures(model, world) + signs(model, world),
        f"{world.population:,} alive",
        pixels=None if follows else OVERVIEW_PIXELS,
        darkness=float(world.is_night),
    )
    return with_needs(scene, model, world) if follows else scene


def draw_population(model: SwitchParameters, world: Row, colours: np.ndarray) -> np.ndarray:
    """The width of the first camp by daylight, with a dot of its slot's colour for each forager."""
    slots, pixels = model.agent_slots(), min(max(WIDTH // model.home_side(), 1), OVERVIEW_PIXELS)
    x, y = (model.homes()[0] + model.home_side() // 2).tolist()
    foragers = np.flatnonzero(world.symbol[:slots])
    animals, caption = figures(model, world)[len(foragers) :], f"{world.population:,} alive"
    surface = canvas.to_surface(draw_scene(model, world, (x, y), animals, caption, pixels))
    surface.set_clip((0, 0, WIDTH, HEIGHT))
    offsets = np.column_stack([world.x[foragers] - x, world.y[foragers] - y])
    dots = offsets * pixels + (WIDTH // 2, HEIGHT // 2)
    for dot, colour in zip(dots.tolist(), colours[foragers].tolist(), strict=True):
        pygame.draw.circle(surface, INK, dot, 4)
        pygame.draw.circle(surface, colour, dot, 3)
    return canvas.to_array(surface)


def with_needs(scene: np.ndarray, model: SwitchParameters, world: Row) -> np.ndarray:
    """The first forager's energy and water, and what it carries."""
    surface = canvas.to_surface(scene)
    pygame.draw.rect(surface, NIGHT, (10, 10, 190, 72), border_radius=8)
    needs = ("energy", world.energy[0] / model.max_energy, SUN), ("water", world.hydration[0], RAIN)
    for row, (name, share, colour) in enumerate(needs):
        write(surface, name, 20, PAPER, midleft=(20, 25 + 20 * row))
        surface.fill(SLATE, (76, 19 + 20 * row, 114, 12))
        surface.fill(colour, (76, 19 + 20 * row, round(114 * share), 12))
    carried = ["stone"] * world.stones[0] + ["stick"] * world.sticks[0]
    carried += [f"tool ({world.tool[0]})"] * bool(world.tool[0])
    carried += [f"seeds ({world.seeds[0]})"] if model.sowing and world.seeds[0] else []
    write(
        surface,
        ", ".join(carried) or "empty-handed",
        20 if len(carried) < 4 else 17,
        PAPER,
        midleft=(20, 66),
    )
    return canvas.to_array(surface)
