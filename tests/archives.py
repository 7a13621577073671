"""Editing a stored file, as a user might with NumPy."""

import json

import numpy as np

from ecoenvs.core.storage.archive import HEADER


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays[HEADER].tobytes())
    change(header, arrays)
    arrays[HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(path, **arrays)
