"""Pictures for IPython's rich display. It imports nothing heavy until one is asked for."""

import io
from typing import Any

import numpy as np


def as_png(picture: np.ndarray) -> bytes:
    from PIL import Image

    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def picture_as_png(subject: Any) -> bytes:
    """The `_repr_png_` of a class that has a `picture()`."""
    return as_png(subject.picture())


def plot_as_png(subject: Any) -> bytes:
    """The `_repr_png_` of a class that has a `plot()`."""
    return subject.plot()._repr_png_()
