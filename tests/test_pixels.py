"""Our enlarging and blending, against Pillow's."""

import numpy as np
import pytest
from PIL import Image

from ecoenvs.display.pixels import cover, enlarged


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 7), (13, 9, 3)])
def test_enlarging_is_bicubic(shape):
    for pixels in range(1, 33):
        cells, size = noise(pixels, *shape), (shape[1] * pixels, shape[0] * pixels)
        expected = Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)
        assert np.array_equal(enlarged(cells, pixels), expected)


def test_covering_is_pasting_through_a_mask():
    image, paint, levels = noise(0, 60, 70, 3), noise(1, 60, 70, 3), noise(2, 60, 70)
    opacities = (2 * np.arange(256) - 100).clip(0, 255)
    expected = Image.fromarray(image.copy())
    expected.paste(Image.fromarray(paint), mask=Image.fromarray(opacities[levels].astype(np.uint8)))
    cover(image, paint, levels, opacities)
    assert np.array_equal(image, expected)
