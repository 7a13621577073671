"""The tables from which the sampler learns what each laid item does to the chances of others.

They are whole numbers, so that taking an item away undoes exactly what adding it did.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecoenvs.core.state import Fields, Shared, record
from ecoenvs.world.chunks.grid import FIRST_ITEM
from ecoenvs.world.items import Item

LANES = 16  # the width of a strip of a field, whose cells are changed at once
BAND = 4  # rows of a strip whose counts are changed at once
STRONGEST_INTENSITY = 4100  # with rings, and with what the types that interact with nothing take

KIND = record(
    code=np.int64,
    intensity=float,
    ring_depth=float,
    ring_scale=np.int64,
    ring_shift=np.int64,
    unit=float,  # of its field
    common=np.int64,  # the commonest energy in its field's stamps
    first_stamp=np.int64,
    end_stamp=np.int64,
)
# What an item adds round itself to one field: a square of rows, each between LANES zeros. If it
# `is_counted`, it is instead the `strip_masks` of the cells that get the field's commonest energy.
STAMP = record(field=np.int64, reach=np.int64, start=np.int64, is_counted=np.bool_)
STRETCHED = record(
    first=np.int64,
    second=np.int64,
    reach=np.int64,
    cross=(float, 6),
    stretch=float,
    scale=np.int64,
)


def interacts(item: Item, items: Sequence[Item]) -> bool:
    return bool(item.interactions) or any(item.name in other.interactions for other in items)


def longest_reach(items: Sequence[Item]) -> int:
    return max((one.reach() for item in items for one in item.interactions.values()), default=0)


def pair_energy(one: Item, other: Item, size: int | None) -> np.ndarray:
    """A square, centred on one item, of what it and another add up to."""
    both = [one.interactions.get(other.name), other.interactions.get(one.name)]
    fixed = [each for each in both if each and not each.stretch]
    reach = max((each.reach() for each in fixed), default=0)
    dy, dx = np.indices((2 * reach + 1,) * 2) - reach
    energy = sum((each.energy(dx, dy) for each in fixed), np.zeros(dx.shape))
    energy[reach, reach] = 0
    if size:  # on a torus, a pair interacts once, by the shorter way round
        energy *= (2 * np.minimum(dx, dy) >= -size) & (2 * np.maximum(dx, dy) < size)
    return trimmed(energy)


def trimmed(square: np.ndarray) -> np.ndarray:
    """The least square, with the same centre, that holds all but its zeros."""
    reach = len(square) // 2
    spare = reach - abs(np.argwhere(square) - reach).max(initial=0)
    return square[spare : len(square) - spare, spare : len(square) - spare]


def stamp_tables(kinds: np.ndarray, energies: Sequence[Sequence[np.ndarray]]) -> Fields:
    """Split what each type adds to each field into that field's commonest energy and the rest."""
    units = kinds["unit"][: len(energies)]
    whole = [
        [np.rint(one / unit) for one, unit in zip(row, units, strict=True)] for row in energies
    ]
    for field, squares in enumerate(zip(*whole, strict=True)):
        effects = np.concatenate([square[square != 0] for square in squares])
        levels, cells = np.unique(effects, return_counts=True)
        kinds["common"][field] = levels[cells.argmax()] if len(levels) else 1
    stamps: list[tuple[int, int, int, bool]] = []
    masks, values = [np.zeros(BAND, np.uint16)], [np.zeros(LANES)]
    for kind, row in zip(kinds, whole, strict=False):
        kind["first_stamp"] = len(stamps)
        for field, energy in enumerate(row):
            is_common = energy == kinds["common"][field]
            if (square := trimmed(is_common)).any():
                stamps.append((field, len(square) // 2, sum(map(len, masks)), True))
                masks.append(strip_masks(square))
            if (square := trimmed(energy * ~is_common)).any():
                stamps.append((field, len(square) // 2, sum(map(len, values)), False))
                values.append(np.pad(square, [(0, 0), (0, LANES)]).ravel())
        kind["end_stamp"] = len(stamps)
    return {
        "stamps": np.array(stamps, STAMP),
        "masks": Shared(np.concatenate(masks)),
        "stamp_values": Shared(np.concatenate(values).astype(np.int32)),
    }


def strip_masks(square: np.ndarray) -> np.ndarray:
    """For each strip that can overlap a square, from west to east, its rows as bits, then zeros."""
    strips = sliding_window_view(np.pad(square, [(0, BAND), (LANES, LANES - 1)]), LANES, axis=1)
    return (strips @ (1 << np.arange(LANES))).T.astype(np.uint16).ravel()


def energy_tables(items: Sequence[Item], size: int | None) -> Fields:
    """The laid types, those that interact first, and what each of those adds to each field."""
    interacting = [item for item in items if item.laid and interacts(item, items)]
    laid = interacting + [item for item in items if item.laid and item not in interacting]
    kinds = np.zeros(len(laid), KIND)
    for kind, item in zip(kinds, laid, strict=True):
        kind["code"], kind["intensity"] = FIRST_ITEM + items.index(item), item.intensity
        if item.rings:
            for name, value in item.rings:
                kind[f"ring_{name}"] = value
    stretched = np.array(
        [
            (first, second, one.reach(), one.cross, one.stretch, one.scale)
            for (first, item), (second, other) in itertools.product(
                enumerate(interacting), repeat=2
            )
            if (one := item.interactions.get(other.name)) and one.stretch
        ],
        STRETCHED,
    )
    energies = [[pair_energy(one, other, size) for other in interacting] for one in interacting]
    for field, row in enumerate(energies):  # as fine a unit as can never overflow
        own = stretched[(stretched["first"] == field) | (stretched["second"] == field)]
        most = sum(abs(energy).sum() for energy in row) + STRONGEST_INTENSITY
        most += 2 * (abs(own["cross"][:, 2:]).max(axis=1) * (2 * own["reach"] + 1) ** 2).sum()
        kinds["unit"][field] = most / 2e9
    field_of = np.full(FIRST_ITEM + len(items), -1)
    field_of[kinds["code"][: len(interacting)]] = range(len(interacting))
    return {
        "kinds": kinds,
        "interacting": len(interacting),
        "field_of": field_of,
        "has_rings": any(item.rings for item in laid),
        **stamp_tables(kinds, energies),
        "stretched": stretched,
    }
