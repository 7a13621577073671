"""All that defines a run, as validated data. A config names no code, so reading one runs none."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath, read_json
from ecoenvs.core.jit.cache import digest
from ecoenvs.core.parameters import Chance, Parameters, Steps
from ecoenvs.core.policy import Policy
from ecoenvs.core.population import IN_PYTHON, is_file_name
from ecoenvs.core.registry import full_id
from ecoenvs.evolution.genes.gene import ROOTS, Gene
from ecoenvs.evolution.genes.imitation import Imitation
from ecoenvs.evolution.search.optimisers import OPTIMISERS, GeneticSettings
from ecoenvs.learners.others import Others, load_player
from ecoenvs.learners.registry import LEARNERS
from ecoenvs.learners.rewards import InbornReward
from ecoenvs.learners.stored import arrays_as_text
from ecoenvs.training.agent import Agent
from ecoenvs.world.rain.patterns import with_records_read

FROM_PYTHON = "<Python: "  # how a stored config begins the name of what it cannot hold
TRAINED_SPREAD = 0.001  # of founders round trained weights, which the usual spread would ruin

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Keywords = Annotated[dict[str, Any], Field(default_factory=dict)]


def with_rain_inlined(keywords: dict[str, Any]) -> dict[str, Any]:
    """Replace the path of a rainfall record by its data, so a run needs no other file."""
    if "precipitation" not in keywords:
        return keywords
    return keywords | {"precipitation": with_records_read(keywords["precipitation"])}


def with_others_inlined(keywords: dict[str, Any]) -> dict[str, Any]:
    others = keywords.get("others")
    is_named = isinstance(others, str | None) and not is_file_name(others)
    return keywords if is_named else keywords | {"others": Others.of(others)}


def founding_network(policy: Any) -> Any:
    """A trained agent, or its file, as a network that is born with its weights."""
    agent = load_player(policy) if is_file_name(policy) else policy
    if not isinstance(agent, Agent):
        return agent
    if len(agent.policy.weights["hidden_bias"]) > 1:
        raise ValueError("this agent has several networks: choose one, as agent.network(group)")
    return agent.network()


EnvKeywords = Annotated[
    Keywords, AfterValidator(with_rain_inlined), AfterValidator(with_others_inlined)
]


class Life(Parameters):
    """What acts, and for how long. Give one of `policy`, `algorithm` and `function`."""

    policy: Any = None
    """A `Policy`, the name of a learner or a strategy, or a trained agent or its file."""
    algorithm: Any = None
    """A Stable-Baselines3 algorithm, or its name."""
    function: Any = None
    """`function(env, genes, seed)` lives a life and returns its score."""
    parameters: Keywords
    """Keywords for whichever of those it is."""
    reward: InbornReward | None = None
    """What a learner feels in place of the environment's reward."""
    episodes: Steps | None = None
    """Its length in episodes."""
    steps: Steps | None = None
    """Its length in steps. With neither this nor `episodes`, a life is one episode."""
    cost: float = 0.0
    """Fitness lost in each life, as the price of this kind of mind."""

    @model_validator(mode="before")
    @classmethod
    def _name_our_learners(cls, life: Any) -> Any:
        """Turn a built-in learner into its name and keywords, which a file can hold."""
        policy = founding_network(life.get("policy")) if isinstance(life, Mapping) else None
        for name, learner in LEARNERS.items():
            if type(policy) is type(learner):
                given = arrays_as_text({key: vars(policy)[key] for key in policy.model_fields_set})
                given = dict(sorted(given.items())) | life.get("parameters", {})
                return {**life, "policy": name, "parameters": given}
        return life

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(who is not None for who in (self.policy, self.algorithm, self.function)) != 1:
            raise ValueError("give exactly one of policy, algorithm and function")
        if not isinstance(self.policy, str | Policy | None):
            raise ValueError(f"policy must be a name or a Policy, not {self.policy!r}")
        if self.episodes is not None and self.steps is not None:
            raise ValueError("give either episodes or steps, not both")
        if self.algorithm is not None and self.steps is None:
            raise ValueError("an algorithm needs steps, the length of its life")
        return self

    @property
    def unit(self) -> str:
        return "episodes" if self.steps is None else "steps"

    def spell_lengths(self, spells: int) -> list[int]:
        length = self.steps or self.episodes or 1
        return [length * (one + 1) // spells - length * one // spells for one in range(spells)]


class Condition(Parameters):
    parameters: EnvKeywords
    """The environment's keywords that differ in it."""
    chance: Annotated[float, Field(gt=0, le=1e9)] = 1.0
    """How often it holds, relative to the others."""


class ConditionChange(Parameters):
    """When conditions change. Each chance is that of a fresh draw, which may come out the same."""

    between_generations: Chance | None = None
    """With None, every generation is scored in every condition."""
    spells: Annotated[int, Field(ge=1, le=10_000)] = 1
    """A life has this many equal parts. Each begins a new episode, with the same mind."""
    between_spells: Chance = 1.0
    """The chance of a fresh draw as each spell after the first begins."""


class Fitness(Parameters):
    """A life is worth `baseline + scale * measure`, less costs."""

    measure: str = "return"
    """The environment's reward, or an entry of `info`, summed over the ends of episodes."""
    baseline: float = 0.0
    """The fitness of a life whose measure is 0."""
    scale: float = 1.0
    """Fitness for each unit of the measure."""
    mean: Literal["arithmetic", "geometric"] = "arithmetic"
    """How conditions are combined. Lives within one are always averaged first."""


class Species(Parameters):
    genes: Annotated[dict[str, Gene], Field(min_length=1)]
    """Each gene, by the address that it sets or by a name of its own."""
    fitness: Fitness = Field(default_factory=Fitness)
    """How a life is scored."""

    @field_validator("genes", mode="before")
    @classmethod
    def _join_dotted_keys(cls, genes: Any) -> Any:
        """TOML reads `[genes.policy.epsilon]`, without quotes, as a table within a table."""
        if not isinstance(genes, Mapping):
            return genes
        joined: dict[str, Any] = {}
        for name, gene in genes.items():
            if name in ROOTS and isinstance(gene, Mapping):
                joined = merged(joined, {f"{name}.{inner}": one for inner, one in gene.items()})
            else:
                joined = merged(joined, {name: gene})
        return joined


class Experiment(Species):
    env: str
    """The environment's id."""
    parameters: EnvKeywords
    """The environment's keywords in every condition."""
    life: Life
    """What acts in a lifetime, and for how long."""
    conditions: Annotated[tuple[Condition, ...], Field(min_length=1, max_length=1000)] = Field(
        default_factory=lambda: (Condition.checked({}),)
    )
    """The variants of the environment that a life may meet."""
    change: ConditionChange = Field(default_factory=ConditionChange)
    """When one condition gives way to another."""
    opponent: Species | None = None
    """A second population, which evolves against the first by way of genes of its own."""
    imitation: Imitation | None = None
    """What the young copy from parents or peers."""
    optimiser: Any = Field(default_factory=GeneticSettings)
    """"genetic", "cma-es" or "births", a table of its settings, or a function that makes one."""
    population: Annotated[int, Field(ge=2, le=1_000_000)] = 64
    """Genomes in each generation."""
    generations: Count = 50
    """How many generations to run, counting any that are already stored."""
    worlds: Count = 4
    """Lives for each genome in each condition, in each generation."""
    common_worlds: bool = True
    """Score rivals on the same worlds. Without it each has its own luck, as in nature."""
    final_worlds: Count | None = None
    """Fresh worlds for the champion in each condition. By default, four times `worlds`."""
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    """The seed of all that is random in the run."""

    @field_validator("env")
    @classmethod
    def _registered(cls, env: str) -> str:
        return full_id(env)

    @field_validator("optimiser", mode="before")
    @classmethod
    def _known_optimiser(cls, given: Any) -> Any:
        if callable(given) or is_from_python(given):
            return given
        settings = dict(given) if isinstance(given, Mapping) else {"kind": given}
        if str(kind := settings.get("kind", "genetic")) not in OPTIMISERS:
            raise ValueError(f"the kinds are {', '.join(OPTIMISERS)}")
        return OPTIMISERS[kind].checked(settings)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if 0 in self.life.spell_lengths(self.change.spells):
            raise ValueError(f"{self.change.spells} spells need as many {self.life.unit} in a life")
        if self.opponent and (both := sorted(self.genes.keys() & self.opponent.genes.keys())):
            raise ValueError(f"the opponent's genes must be its own, unlike {both}")
        if self.imitation and (self.opponent or self.life.policy is None):
            raise ValueError("imitation needs life.policy, and no opponent")
        if self.imitates_parents and not isinstance(self.optimiser, GeneticSettings):
            raise ValueError("only the genetic optimiser has parents to imitate")
        return self

    @model_validator(mode="after")
    def _keep_founders_near_trained_weights(self) -> Self:
        for name, gene in self.genes.items():
            if self.starts_trained(name, gene) and "spread" not in gene.model_fields_set:
                self.genes[name] = gene.replace(spread=TRAINED_SPREAD)
        return self

    def starts_trained(self, name: str, gene: Gene) -> bool:
        """Whether a gene's founders take their values from the weights that the network has."""
        weights = self.life.parameters.get("weights") if self.life.policy == "network" else None
        is_weight = name.partition("[")[0] in [f"memory.{one}" for one in weights or ()]
        return is_weight and gene.start is None and gene.choices is None and not gene.sets

    @property
    def imitates_parents(self) -> bool:
        return self.imitation is not None and self.imitation.source == "parents"

    @property
    def species(self) -> tuple[Species, ...]:
        return (self,) if self.opponent is None else (self, self.opponent)

    @property
    def chances(self) -> np.ndarray:
        chances = np.array([condition.chance for condition in self.conditions])
        return chances / chances.sum()

    def described(self) -> dict[str, Any]:
        """As JSON values. Python objects become names that tell one from another."""
        return plain(self)


def plain(value: Any) -> Any:
    if isinstance(value, Others):
        if (stored := value.stored()) != IN_PYTHON:
            return arrays_as_text(stored)
        code = [getattr(one, "policy", one) for one in value.members]
        return f"{FROM_PYTHON}others {digest(plain(code), value.by_slot)[:12]}>"
    if isinstance(value, BaseModel) and not isinstance(value, Policy):
        is_ours = type(value).__module__.startswith("ecoenvs.")
        return plain(dict(value)) if is_ours else python_name(value)
    if isinstance(value, Mapping):
        return {str(name): plain(part) for name, part in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, str | int | float | None) else python_name(value)


def python_name(value: Any) -> str:
    """An object's name, and a hash of its source and settings."""
    if isinstance(value, functools.partial):
        parts = plain([value.func, value.args, sorted(value.keywords.items())])
        name = getattr(value.func, "__qualname__", "an object")
        return f"{FROM_PYTHON}partial of {name} {digest(parts)[:12]}>"
    code: Callable[..., Any] = value if hasattr(value, "__qualname__") else type(value)
    source = ""
    if not code.__module__.startswith(("ecoenvs.", "stable_baselines3.", "sb3_contrib.", "torch.")):
        with contextlib.suppress(OSError, TypeError):  # typed at a prompt, or built in
            source = inspect.getsource(code)
    held = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
    settings = [part for part in held if isinstance(part, str | int | float)]
    if isinstance(value, BaseModel):
        settings = plain(dict(value))
    return f"{FROM_PYTHON}{code.__qualname__} {digest(source, settings)[:12]}>"


def is_from_python(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FROM_PYTHON)


def require_objects(value: Any, path: str) -> None:
    """Refuse the names that a stored config has in place of Python objects."""
    if is_from_python(value):
        raise ValueError(f"no file can hold {path}, which was {value}: pass it again from Python")
    if isinstance(value, Parameters):
        value = dict(iter(value))
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    for name, part in value.items() if isinstance(value, Mapping) else ():
        require_objects(part, f"{path}.{name}".lstrip("."))


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged at every depth, unless they are of different kinds."""
    result = dict(base)
    for name, new in changes.items():
        old: Any = result.get(name)
        are_tables = isinstance(old, Mapping) and isinstance(new, Mapping)
        if are_tables and new.get("kind", old.get("kind")) == old.get("kind"):
            new = merged(old, new)
        result[name] = new
    return result


def nested(name: str, value: Any) -> dict[str, Any]:
    """`fitness.mean`, as a command line gives it, is `mean` in the table `fitness`."""
    table, dot, rest = name.partition(".")
    return {table: nested(rest, value) if dot else value}


def read_experiment(
    config: FilePath | Mapping[str, Any] | None, changes: Mapping[str, Any]
) -> Experiment:
    """From a TOML file, a run's config.json or a mapping, and from `changes`, which win."""
    changes = functools.reduce(merged, map(nested, changes, changes.values()), dict[str, Any]())
    if config is None or isinstance(config, Mapping):
        return Experiment.checked(merged(config or {}, changes), "Bad experiment: ")
    values = read_json(Path(config)) if Path(config).suffix == ".json" else read_config(config)
    return Experiment.checked(merged(values, changes), f"Bad experiment in {config}: ")
