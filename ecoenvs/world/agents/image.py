"""Observations as pixels: the view in its palette's colours, over a gauge for each bodily sense."""

import numpy as np

from ecoenvs.core.jit.blocks import move_16, move_32
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.state import Row

SMALLEST_IMAGE = 36  # pixels: what Stable-Baselines3's CNN needs
CNN_STRIDE = 8  # that CNN never looks at the last pixels of a side that is not 36 + 8n long
STROKE = 48  # bytes of one colour: more than the widest cell's 12 pixels
LINE_ROOM = 3 * 2 * SMALLEST_IMAGE + STROKE  # no view is painted twice as wide as the smallest

GAUGE_WIDTH, GAUGE_HEIGHT = 3, 7  # pixels, with one more of border to the right and above
BORDER = 72  # a grey
MOST_GAUGES = 1024


@kernel
def cell_pixels(radius: int) -> int:
    return (SMALLEST_IMAGE + 2 * radius) // (2 * radius + 1)


def view_pixels(radius: int) -> int:
    return (2 * radius + 1) * -(-SMALLEST_IMAGE // (2 * radius + 1))


def image_shape(radius: int, senses: int) -> tuple[int, int, int]:
    if senses > MOST_GAUGES:
        raise ValueError(f"an image has room for {MOST_GAUGES} bodily senses, not {senses}")
    view = view_pixels(radius)
    width = view + (SMALLEST_IMAGE - view) % CNN_STRIDE
    rows = -(-senses // (width // (GAUGE_WIDTH + 1)))
    return width + rows * (GAUGE_HEIGHT + 1), width, 3


@kernel
def paint_view(params: Row, view: np.ndarray, image: np.ndarray) -> None:
    """Paint a line of pixels, each stroke over the end of the last, and repeat it downwards."""
    line, strokes, pixels = scratch(LINE_ROOM, np.uint8), flat(params.strokes), flat(image)
    side, scale = 2 * params.view_radius + 1, cell_pixels(params.view_radius)
    width, stride = 3 * scale * side, 3 * image.shape[1]
    for row in range(side):
        for column in range(side):
            stroke = STROKE * np.int64(view[np.uint64(row * side + column)])
            move_32(line, 3 * scale * column, strokes, stroke)
            if 3 * scale > 32:
                move_16(line, 3 * scale * column + 32, strokes, stroke + 32)
        for start in range(0, width, 32):
            within = min(start, width - 32)
            for repeat in range(scale):
                move_32(pixels, (row * scale + repeat) * stride + within, line, within)


@kernel
def read_view(params: Row, image: np.ndarray, view: np.ndarray) -> None:
    side, scale = 2 * params.view_radius + 1, cell_pixels(params.view_radius)
    for i in range(side * side):
        red, green, blue = image[i // side * scale, i % side * scale]
        view[i] = 0
        for symbol, colour in enumerate(params.palette):
            if red == colour[0] and green == colour[1] and blue == colour[2]:
                view[i] = symbol


@kernel
def gauge_foot(image: np.ndarray, sense: int) -> tuple[int, int]:
    """The row and column of a gauge's lowest left pixel. They lie in rows, under a square."""
    row, column = divmod(sense, image.shape[1] // (GAUGE_WIDTH + 1))
    return image.shape[1] + (row + 1) * (GAUGE_HEIGHT + 1) - 1, column * (GAUGE_WIDTH + 1)


@kernel
def paint_gauges(body: np.ndarray, first: int, image: np.ndarray) -> None:
    """White rises through black. Its top pixel is grey in proportion, so little is rounded off."""
    pixels, stride = flat(image), 3 * image.shape[1]
    for sense in range(len(body)):
        y, x = gauge_foot(image, first + sense)
        level = int(body[sense] * (255 * GAUGE_HEIGHT) + 0.5)
        for height in range(GAUGE_HEIGHT):
            start, shade = (y - height) * stride + 3 * x, min(max(level - 255 * height, 0), 255)
            for byte in range(3 * GAUGE_WIDTH):
                pixels[np.uint64(start + byte)] = shade


@kernel
def read_gauges(image: np.ndarray, body: np.ndarray) -> None:
    for sense in range(len(body)):
        y, x = gauge_foot(image, sense)
        level = 0
        for height in range(GAUGE_HEIGHT):
            level += image[y - height, x, 0]
        body[sense] = level / (255 * GAUGE_HEIGHT)


@kernel
def paint_image(params: Row, view: np.ndarray, body: np.ndarray, image: np.ndarray) -> None:
    pixels = flat(image)
    for byte in range(np.uint64(len(pixels))):
        pixels[byte] = BORDER
    paint_view(params, view, image)
    paint_gauges(body, 0, image)
