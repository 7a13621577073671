"""Enlarging and blending images. The results are Pillow's, to the bit, but come far sooner."""

import functools

import numpy as np

from ecoenvs.core.jit.kernel import large_kernel

TAPS = 4  # the rows of cells that bear on a row of pixels
BITS = 22  # after the point, in a weight


@functools.lru_cache(maxsize=16)
def bicubic_taps(cells: int, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row of pixels, the nearest rows of cells and their Catmull-Rom weights."""
    centres = (np.arange(cells * pixels)[:, None] + 0.5) * (1 / pixels)
    rows = np.floor(centres - 1.5).astype(np.int64) + np.arange(TAPS)
    far = abs(rows - centres + 0.5)
    weights = np.where(far < 1, (1.5 * far - 2.5) * far * far + 1, 0)
    weights += np.where(far < 1, 0, -0.5 * (((far - 5) * far + 8) * far - 4))
    weights *= (rows >= 0) & (rows < cells)
    weights *= 2**BITS / weights.sum(axis=1, keepdims=True)
    return rows.clip(0, cells - 1), (weights + np.copysign(0.5, weights)).astype(np.int32)


@large_kernel
def mix_rows(source: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        a, b, c, d = source[rows[y, 0]], source[rows[y, 1]], source[rows[y, 2]], source[rows[y, 3]]
        of_a, of_b, of_c, of_d = weights[y]
        line = out[y]
        for x in range(len(line)):
            total = np.int32(
                of_a * a[x] + of_b * b[x] + of_c * c[x] + of_d * d[x] + 2 ** (BITS - 1)
            )
            line[x] = min(max(np.int32(total >> BITS), np.int32(0)), np.int32(255))


def stretched(image: np.ndarray, pixels: int) -> np.ndarray:
    """So many times as tall."""
    source = np.ascontiguousarray(image).reshape(len(image), -1)
    out = np.empty((len(image) * pixels, source.shape[1]), np.uint8)
    mix_rows(source, *bicubic_taps(len(image), pixels), out)
    return out.reshape(-1, *image.shape[1:])


def enlarged(cells: np.ndarray, pixels: int) -> np.ndarray:
    """Values from 0 to 255 as an image, with `pixels` to a cell and bicubic curves between them."""
    image = np.clip(cells, 0, 255).astype(np.uint8)
    return stretched(stretched(image.swapaxes(0, 1), pixels).swapaxes(0, 1), pixels)


@large_kernel
def cover(image: np.ndarray, paint: np.ndarray, levels: np.ndarray, opacities: np.ndarray) -> None:
    """Lay `paint` over an RGB image, with the opacity, up to 255, of each pixel's level."""
    for y in range(levels.shape[0]):
        for x in range(levels.shape[1]):
            opacity = opacities[levels[y, x]]
            if opacity:
                for channel in range(3):
                    mixed = image[y, x, channel] * (255 - opacity) + paint[y, x, channel] * opacity
                    image[y, x, channel] = np.uint32(mixed + 127) // np.uint32(255)
