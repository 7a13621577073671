"""Pictures of an evolved population as it lives on, coloured by lineage or by a trait."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ecoenvs.api.frames import plain_columns
from ecoenvs.display.canvas import MIST, NIGHT, PAPER, SLATE, pygame, to_array, write
from ecoenvs.display.legend import DISTINCT, LOW_TO_HIGH, with_key
from ecoenvs.evolution import pedigree
from ecoenvs.evolution.living import LivingWorld

CHART_HEIGHT, MARGIN = 64, 14  # pixels
MOST_CHARTED = 300  # frames

Grouping = Callable[[], np.ndarray]
"""Gives the number of the group of each of the living."""


def by_lineage(world: LivingWorld) -> tuple[Grouping, list[str]]:
    """The oldest branches of the pedigree each begin a lineage. The least may share a colour."""
    everyone = world.evaluator.heredity["individual"][0]
    heads = pedigree.families(world.evaluator.pedigree, everyone["id"][world.slots], len(DISTINCT))
    _, family, sizes = np.unique(heads, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    everyone["lineage"][:] = len(DISTINCT) - 1
    everyone["lineage"][world.slots] = rank[family].clip(max=len(DISTINCT) - 1)
    names = list("ABCDEFGH"[: len(sizes)])
    names[-1] = "rest" if len(sizes) > len(names) else names[-1]
    return lambda: everyone["lineage"][world.slots].clip(max=len(names) - 1), names


def trait(world: LivingWorld, name: str) -> np.ndarray:
    columns = dict(plain_columns("", world.individuals))
    for prefix in ("", "genes.", "deeds."):
        if prefix + name in columns:
            return columns[prefix + name]
    known = {one.partition("[")[0]: one for one in reversed(columns)}
    raise ValueError(f"there is no trait {name!r}; use {', '.join(reversed(known.values()))}")


def by_trait(world: LivingWorld, name: str) -> tuple[Grouping, list[str]]:
    """A group for each of a gene's choices, or five that span the numbers first seen."""
    values = trait(world, name)
    gene = world.decoder.experiment.genes.get(name.removeprefix("genes.").partition("[")[0])
    if gene is not None and (choices := gene.choices) and len(choices) <= len(DISTINCT):
        return lambda: (trait(world, name)[:, None] == choices).argmax(1), list(map(str, choices))
    if values.dtype.kind not in "fiub":
        raise ValueError(f"{name} is neither a number nor a gene with up to eight choices")
    edges = np.unique(np.quantile(values.astype(float), [0.2, 0.4, 0.6, 0.8], method="lower"))
    names = [*(f"up to {edge:.4g}" for edge in edges), "more"]
    return lambda: np.searchsorted(edges, trait(world, name)), names


def chart(counts: Sequence[np.ndarray], room: int, palette: np.ndarray, width: int) -> np.ndarray:
    """The number in each group, stacked, in the frames so far. There is `room` for so many."""
    surface, tops = pygame.Surface((width, CHART_HEIGHT + MARGIN)), np.cumsum(counts, axis=1)
    box, most = pygame.Rect(MARGIN, 0, width - 2 * MARGIN - 110, CHART_HEIGHT), int(tops.max())
    surface.fill(NIGHT)
    surface.fill(SLATE, box)
    edges = np.linspace(box.left, box.right, room + 1).round().tolist()
    for frame, heights in enumerate(np.rint(tops * box.height / max(most, 1)).tolist()):
        left, right = edges[frame : frame + 2]
        for height, colour in reversed(list(zip(heights, palette.tolist(), strict=False))):
            surface.fill(colour, (left, box.bottom - height, right - left, height))
    write(surface, f"{most:,}", 18, MIST, topleft=(box.right + 8, box.top))
    write(surface, "number alive", 20, PAPER, midleft=(box.right + 8, box.centery))
    write(surface, "0", 18, MIST, bottomleft=(box.right + 8, box.bottom))
    return to_array(surface)


def frames(
    world: LivingWorld, colour: str | None, steps: int | None, every: int
) -> Iterator[np.ndarray]:
    """With no `colour` it is by lineage, if the model's picture can be coloured at all."""
    paint = getattr(world.model, "coloured_picture", None)
    if paint is None and colour is not None:
        raise ValueError(f"{type(world.model).__name__} has no coloured_picture(world, colours)")
    colour = colour or "lineage"
    groups, names = by_lineage(world) if colour == "lineage" else by_trait(world, colour)
    palette = np.array(DISTINCT, np.uint8)
    if names[0].startswith("up to"):
        palette = np.array(LOW_TO_HIGH, np.uint8)[np.linspace(0, 4, len(names)).round().astype(int)]
    room = MOST_CHARTED if steps is None else min(steps // every + 1, MOST_CHARTED)
    counts: deque[np.ndarray] = deque(maxlen=room)
    for frame in itertools.count() if steps is None else range(steps // every + 1):
        if frame:
            world.step(every)
        if paint is None:
            yield world.picture()
            continue
        group, colours = groups(), np.zeros((world.model.agent_slots(), 3), np.uint8)
        colours[world.slots] = palette[group]
        counts.append(np.bincount(group, minlength=len(names)))
        labels = [f"{name}: {count:,}" for name, count in zip(names, counts[-1], strict=True)]
        title = f"The living, coloured by {colour}, in step {world.steps:,} of the run"
        picture = with_key(paint(world.state, colours), title, labels, palette.tolist())
        yield np.vstack([picture, chart(counts, room, palette, picture.shape[1])])
