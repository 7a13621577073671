"""Frames as an animated GIF, written one at a time so that a long one takes no more memory."""

from collections.abc import Iterable

import numpy as np
from PIL import GifImagePlugin, Image

from ecoenvs.core.files import FilePath, write_atomically

MOST_FRAMES = 5_000
UNCHANGED = 255  # the transparent colour, through which the frame before shows
END_OF_FILE = b";"


def write_gif(path: FilePath, frames: Iterable[np.ndarray], fps: float) -> None:
    options = {"duration": 1000 / fps, "transparency": UNCHANGED, "include_color_table": True}
    shown = None
    with write_atomically(path) as file:
        for frame in frames:
            image = Image.fromarray(frame).quantize(UNCHANGED, Image.Quantize.FASTOCTREE)
            image.putpalette(bytes(image.getpalette() or ()).ljust(3 * 256, b"\0"))
            colours = np.asarray(image.convert("RGBA")).view(np.uint32)[..., 0]
            box = (0, 0, *image.size)
            if shown is None:
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            else:
                image.paste(UNCHANGED, mask=Image.fromarray(colours == shown))
                box = Image.fromarray(colours != shown).getbbox() or (0, 0, 1, 1)
            pieces = GifImagePlugin.getdata(image.crop(box), box[:2], disposal=1, **options)
            file.writelines(pieces)
            pieces.clear()  # Pillow leaves this list to the garbage collector
            shown = colours
        if shown is None:
            raise ValueError("a GIF needs at least one frame")
        file.write(END_OF_FILE)
