"""The log of births and deaths. It takes no room unless asked for, and then it drops nothing."""

from collections.abc import Sequence

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, kernel, large_kernel, record

COLUMNS = ("seed", "episode", "t", "event", "id", "parent", "lineage", "age", "x", "y")
ENTRY = record(**dict.fromkeys(COLUMNS, np.int64) | {"seed": np.uint64})
MOST_ENTRIES = 3  # for each slot in a step: a death, a birth, and the death of the newborn


def log_fields(slots: int, events: int, wanted: bool) -> kit.Fields:
    log = blank(ENTRY, (MOST_ENTRIES + 1) * slots * wanted)
    return {"log": bounded(log, event=(0, events - 1)), "logged": bounded(0, 0, LONGEST_TIME)}


@large_kernel
def record_event(world: Row, agent: int, event: int, t: int) -> None:
    world.fate[agent] = event
    world.totals.events[event] += 1
    if world.params.log_events:
        entry = world.log[world.logged]
        entry.seed, entry.episode, entry.t, entry.event = world.seed, world.episodes - 1, t, event
        entry.id, entry.parent = world.id[agent], world.parent[agent]
        entry.lineage, entry.age = world.lineage[agent], world.age[agent]
        entry.x, entry.y = world.x[agent], world.y[agent]
        world.logged += 1


@kernel
def log_is_filling(world: Row) -> bool:
    wanted = world.logged + MOST_ENTRIES * len(world.alive)
    return world.params.log_events and wanted > len(world.log)


def make_room(worlds: kit.State) -> None:
    wanted = int(worlds["logged"].max()) + MOST_ENTRIES * worlds["alive"].shape[1]
    if wanted > worlds["log"].shape[1]:
        worlds.resize("log", 2 * wanted)


def event_table(worlds: kit.State, events: Sequence[str]) -> np.ndarray:
    """Every entry, world after world, each in the order that things happened."""
    counts, names = worlds["logged"], np.array(events)
    types = [(name, names.dtype if name == "event" else ENTRY[name]) for name in COLUMNS]
    entries = worlds["log"][np.arange(worlds["log"].shape[1]) < counts[:, None]]
    table = np.zeros(len(entries), [("world", np.int64), *types])
    table["world"] = np.arange(worlds.rows).repeat(counts)
    for name in COLUMNS:
        table[name] = names[entries[name]] if name == "event" else entries[name]
    return table
