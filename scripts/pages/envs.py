"""The tables of an environment's page: its spaces, and its parameters."""

import inspect
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from claims import ROOT, table
from pydantic.fields import FieldInfo

from ecoenvs.core.parameters import Parameters
from ecoenvs.core.population import Population
from ecoenvs.core.registry import build_model
from ecoenvs.envs.rift_valley.parameters import ValleyParameters
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.world.model import GridModel

HORIZONS: dict[str, Callable[[Any], str]] = {  # where the rules end an episode, and no time limit
    "BirdForaging-v0": lambda bird: f"{bird.days}",
    "BirdForagingCues-v0": lambda bird: f"{bird.days}",
    "BirdForagingWorld-v0": lambda flock: f"{flock.days * flock.day_steps:,}",
    "BroodParasite-v0": lambda host: f"about {3 * host.clutch * host.seasons}",
    "CombinationLock-v0": lambda lock: f"up to {lock.guesses * len(lock.combination):,}",
    "SeedBank-v0": lambda plant: f"{plant.seeds}",
}
UNLISTED = {"evolved_traits", "past_precipitation", "others", "num_focal"}  # not for one env's page
SWITCHES = SwitchParameters.model_fields.keys() - ValleyParameters.model_fields  # have their own
ONE_OF_MANY = (
    "`gym.make` gives you the first agent, and the reference policy plays the rest. "
    "[Other interfaces](../interfaces.md#many-agents) give you them all."
)
SIGNS = {"ge": "≥", "gt": "over", "le": "≤", "lt": "under"}
NO_LIMIT = 10**6  # a bound of this size only keeps the arithmetic safe


def horizon(name: str) -> str:
    model = build_model(name)
    if model.max_episode_steps:
        return f"{model.max_episode_steps:,}"
    return "endless" if model.endless else HORIZONS[name](model)


def facts(name: str) -> list[str]:
    model: Any = build_model(name)
    agents = f"{model.agent_slots()}"
    if isinstance(model, Population) and model.breeds:
        agents = f"{vars(model)['num_agents']}, breeding up to {agents}"
    (inputs,) = model.observation_space().shape
    return [agents, f"`Box({inputs})`", f"`Discrete({len(model.action_names())})`", horizon(name)]


def summary(*names: str) -> str:
    def row(name: str) -> list[str]:
        source = Path(inspect.getfile(type(build_model(name)))).relative_to(ROOT).as_posix()
        return [f"[`ecoenvs/{name}`](../../{source})", *facts(name)]

    columns = "Id, and its source", "Agents", "Observation (float32)", "Actions", "Horizon"
    notes = "[Choosing an environment](../choosing.md#best-scores) has the best learned scores."
    if build_model(names[0]).agent_slots() > 1:
        notes = f"{ONE_OF_MANY} {notes}"
    return f"{table(columns, map(row, names))}\n\n{notes}"


def literal(value: Any) -> str:
    """A value as it would be typed."""
    match value:
        case str():
            return json.dumps(value)
        case float():
            return f"{value:g}"
        case tuple():
            return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
        case dict():
            return f"{{{', '.join(f'{literal(key)}: {literal(value[key])}' for key in value)}}}"
    return repr(value)


def default(name: str, value: Any) -> str:
    """What is too long to type is given in outline."""
    if name == "items":
        return ", ".join(f"`{item.name}`" for item in value)
    if name == "course":
        return f"{len(value)} rows of {len(value[0])}"
    if name == "rewards" and value:
        return f"a {value.schedule} schedule"
    if name == "precipitation" and hasattr(value, "of"):
        return f"the {value.kind} of {', '.join(f'`{part.kind}`' for part in value.of)}"
    if name == "precipitation":
        pattern = value.model_dump(exclude_defaults=True)
        value = getattr(value, "level", {"kind": value.kind} | pattern if pattern else value.kind)
    return f"`{literal(value)}`"


def constraints(annotation: Any) -> Iterator[Any]:
    """The bounds and choices of a single value, however they are declared."""
    if isinstance(annotation, FieldInfo):
        yield from annotation.metadata
        yield from constraints(annotation.annotation)
    elif get_origin(annotation) is not tuple:
        yield annotation
        for inner in get_args(annotation):
            yield from constraints(inner)


def allowed(field: FieldInfo) -> str:
    found = list(constraints(field))
    choices = [value for one in found if get_origin(one) is Literal for value in get_args(one)]
    bounds = {
        sign: getattr(one, key) for key, sign in SIGNS.items() for one in found if hasattr(one, key)
    }
    shown = {sign: f"{bound:,g}" for sign, bound in bounds.items() if abs(bound) < NO_LIMIT}
    span = [f"{sign} {bound}" for sign, bound in shown.items()]
    if list(shown) == ["≥", "≤"]:
        span = [" to ".join(shown.values())]
    return "<br>".join(filter(None, [", ".join(span), *(f"`{literal(one)}`" for one in choices)]))


def parameter_table(owners: dict[str, Parameters], keywords: list[str]) -> str:
    """With several owners, a default names its own unless they all agree."""

    def row(keyword: str) -> list[str]:
        defaults = {name: default(keyword, getattr(one, keyword)) for name, one in owners.items()}
        shown = "<br>".join(f"{name}: {value}" for name, value in defaults.items())
        if len(set(defaults.values())) == 1:
            (shown,) = set(defaults.values())
        field = type(next(iter(owners.values()))).model_fields[keyword]
        return [f"`{keyword}`", shown, allowed(field), " ".join(str(field.description).split())]

    return table(("Keyword", "Default", "Values", "Meaning"), map(row, keywords))


def parameters(*names: str) -> str:
    """A model's own come first. The grid's are left to Climate's page, unless they differ."""
    models = {name.removesuffix("-v0"): build_model(name) for name in names}
    first, climate = build_model(names[0]), build_model("Climate-v0")

    def is_listed(keyword: str) -> bool:
        if keyword in UNLISTED or (keyword in SWITCHES and isinstance(first, SwitchParameters)):
            return False
        if keyword == "max_episode_steps":
            return first.endless
        if keyword in GridModel.model_fields and isinstance(first, GridModel):
            values = (getattr(model, keyword) for model in models.values())
            is_retyped = keyword == "observation" and keyword in type(first).__annotations__
            differs = any(value != getattr(climate, keyword) for value in values)
            return "Climate" in models or is_retyped or differs
        return True

    def place(keyword: str) -> tuple[bool, int]:
        bases = [getattr(base, "model_fields", ()) for base in type(first).__mro__]
        origin = max(depth for depth, fields in enumerate(bases) if keyword in fields)
        return keyword in ("max_episode_steps", "shaping"), origin

    keywords = filter(is_listed, type(first).model_fields)
    return parameter_table(dict(models), sorted(keywords, key=place))


def policy(name: str, policy_name: str) -> str:
    found = build_model(name).policies()[policy_name]
    return parameter_table({name: found}, list(type(found).model_fields))
