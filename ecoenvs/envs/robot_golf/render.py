"""The picture of robot golf: the course from above, and the ball's last flight."""

import numpy as np

from ecoenvs.display.canvas import BERRY, LEAF, NIGHT, PAPER, RAIN, pygame, to_array, write
from ecoenvs.kit import Row

WIDTH, HEIGHT, STRIP = 720, 360, 44
MOWN, BUNKER = (104, 182, 106), (232, 212, 156)


def draw_course(course: tuple[str, ...], world: Row) -> np.ndarray:
    ground = np.array([list(row) for row in course])
    rows, columns = ground.shape
    side = min(WIDTH // columns, HEIGHT // rows)
    surface = pygame.Surface((WIDTH, HEIGHT + STRIP))
    surface.fill(NIGHT)
    left, top = (WIDTH - side * columns) // 2, (HEIGHT - side * rows) // 2

    def cell(number: int) -> pygame.Rect:
        y, x = divmod(int(number), columns)
        return pygame.Rect(left + side * x, top + side * y, side, side)

    for number in range(ground.size):
        surface.fill(MOWN if number % columns % 2 else LEAF, cell(number))
    for lie, colour in ((":", BUNKER), ("~", RAIN), ("T", (60, 128, 72))):
        for place in np.flatnonzero(ground == lie).tolist():
            patch = cell(place).inflate(side // 4, side // 4)
            pygame.draw.rect(surface, colour, patch, border_radius=side // 3)
    x, y = cell(np.flatnonzero(ground == "H")[0]).center
    pygame.draw.aacircle(surface, NIGHT, (x, y), side / 4 + 1)
    pygame.draw.line(surface, PAPER, (x, y), (x, y - 40), 2)
    pygame.draw.polygon(surface, BERRY, [(x + 2, y - 40), (x + 24, y - 32), (x + 2, y - 24)])
    start, end = cell(world.last_lie).center, cell(world.ball).center
    for point in np.linspace(start, end, 14).tolist():
        pygame.draw.aacircle(surface, PAPER, point, 2)
    pygame.draw.aacircle(surface, NIGHT, end, side / 5 + 3)
    pygame.draw.aacircle(surface, PAPER, end, side / 5 + 1)
    words = "holed in" if ground.flat[world.ball] == "H" else "strokes"
    write(surface, f"{words} {world.t:,}", 28, PAPER, midleft=(14, HEIGHT + STRIP // 2))
    return to_array(surface)
