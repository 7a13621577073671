"""The picture of robot golf: the course from above, and the ball's last flight."""

import numpy as np

from ecoenvs.display.canvas import BERRY, LEAF, NIGHT, PAPER, RAIN, Canvas, pygame
from ecoenvs.envs.robot_golf.rules import HOLE, SAND, TEE, WATER
from ecoenvs.kit import Row

WIDTH, HEIGHT, STRIP = 720, 360, 44
MOWN, BUNKER = (104, 182, 106), (232, 212, 156)


def draw_course(world: Row) -> np.ndarray:
    ground = world.params.ground
    rows, columns = ground.shape
    side = min(WIDTH // columns, HEIGHT // rows)
    canvas = Canvas(size=(WIDTH, HEIGHT + STRIP))
    left, top = (WIDTH - side * columns) // 2, (HEIGHT - side * rows) // 2

    def cell(number: int) -> pygame.Rect:
        y, x = divmod(int(number), columns)
        return pygame.Rect(left + side * x, top + side * y, side, side)

    for number in range(ground.size):
        canvas.fill(MOWN if number % columns % 2 else LEAF, cell(number))
    for lie, colour in ((SAND, BUNKER), (WATER, RAIN), (TEE, (60, 128, 72))):
        for place in np.flatnonzero(ground == lie).tolist():
            canvas.box(colour, cell(place).inflate(side // 4, side // 4), side // 3)
    x, y = cell(np.flatnonzero(ground == HOLE)[0]).center
    canvas.disc(NIGHT, (x, y), side / 4 + 1)
    pygame.draw.line(canvas, PAPER, (x, y), (x, y - 40), 2)
    pygame.draw.polygon(canvas, BERRY, [(x + 2, y - 40), (x + 24, y - 32), (x + 2, y - 24)])
    start, end = cell(world.last_lie).center, cell(world.ball).center
    for point in np.linspace(start, end, 14).tolist():
        canvas.disc(PAPER, point, 2)
    canvas.disc(NIGHT, end, side / 5 + 3)
    canvas.disc(PAPER, end, side / 5 + 1)
    words = "holed in" if ground.flat[world.ball] == HOLE else "strokes"
    canvas.write(f"{words} {world.t:,}", 28, PAPER, midleft=(14, HEIGHT + STRIP // 2))
    return canvas.to_array()
