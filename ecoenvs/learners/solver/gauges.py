"""The picture of a solvable model that draws none of its own."""

from collections.abc import Mapping

import numpy as np


def gauges(title: str, readings: Mapping[str, tuple[float, float, float]]) -> np.ndarray:
    """A bar for each named value, from its least to its most."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (400, 56 + 48 * len(readings)), "white")
    pen = ImageDraw.Draw(image)
    pen.text((16, 12), title, "black", font_size=20)
    for row, (name, (value, low, high)) in enumerate(readings.items()):
        top, share = 48 + 48 * row, np.clip((value - low) / (high - low or 1), 0, 1)
        pen.text((16, top), f"{name} = {value:.6g}", "black", font_size=14)
        pen.rectangle((16, top + 20, 384, top + 36), "#e3e6ea")
        pen.rectangle((16, top + 20, 16 + 368 * share, top + 36), "#2b7bba")
    return np.array(image)
