"""Looking at the land that some keywords describe, with no agent in it."""

from typing import Any

from PIL import Image

from ecoenvs.api.world import World
from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath, write_atomically
from ecoenvs.core.registry import ENTRIES, full_id, model_class
from ecoenvs.world.chunks.land import Landscape

BARE = "ecoenvs.World"


def landscape_of(env_id: str | None, keywords: dict[str, Any]) -> tuple[str, Landscape]:
    """An env's land. With no id, that of whatever has these keywords: `World`, or else one env."""
    kinds: dict[str, Any] = {BARE: Landscape} if env_id is None else {}
    if env_id or keywords.keys() - Landscape.model_fields.keys():
        for name in [full_id(env_id)] if env_id else ENTRIES:
            if issubclass(model_class(name), Landscape):
                kinds[name] = model_class(name)
    if not kinds:
        raise ValueError(f"{env_id} has no land to preview")
    unknown = {
        name: len(keywords.keys() - kind.model_fields.keys()) for name, kind in kinds.items()
    }
    fitting = [name for name in kinds if unknown[name] == min(unknown.values())]
    classes = {kinds[name] for name in fitting}  # a variant gives way to the env that it varies
    fitting = [name for name in fitting if classes.isdisjoint(kinds[name].__mro__[1:])]
    if len(fitting) > 1 and not unknown[fitting[0]]:
        raise ValueError(f"these parameters fit {', '.join(fitting)}: say which, with --env")
    return fitting[0], kinds[fitting[0]].from_keywords(**keywords)


def preview(
    path: FilePath,
    env_id: str | None,
    keywords: dict[str, Any],
    seed: int,
    centre: tuple[int, int],
    cells: int,
    step: int,
) -> str:
    """Write a PNG of a square of land, and return the name of what it was taken to belong to."""
    keywords = dict(keywords)
    config = keywords.pop("config", None)
    name, landscape = landscape_of(env_id, (read_config(config) if config else {}) | keywords)
    world = World(seed, **{field: getattr(landscape, field) for field in Landscape.model_fields})
    world.advance(step)
    picture = world.picture(centre, cells)
    with write_atomically(path) as file:
        Image.fromarray(picture).save(file, "PNG")
    return name
