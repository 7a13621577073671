"""The model protocol: all that an environment has to say about itself."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from pydantic import field_validator, model_validator

from ecoenvs.core.jit.kernel import Kernel, kernel
from ecoenvs.core.parameters import Parameters, Steps
from ecoenvs.core.policy import Policy
from ecoenvs.core.state import Fields, Row, Shared, State
from ecoenvs.core.storage.logical_state import (
    Migration,
    Stored,
    inherited_migrations,
    logical_arrays,
    require_within,
)


@kernel
def no_info(world: Row, agent: int, info: Row) -> None:
    pass


@kernel
def never(world: Row) -> bool:
    return False


@kernel
def fetch_no_part(world: Row, part: int) -> bool:
    return False


@kernel
def fetch_nothing(world: Row) -> None:
    pass


class Rules(NamedTuple):
    """A model's kernels. Each deals with one world.

    Besides the model's own `state()`, a `world` has:

    - `params`: the model's `params()`
    - `t`: steps taken in this episode, not counting the one under way
    - `rng`, `senses`: random streams for what happens and for what is perceived
    - `key`: a 64-bit hash of the seed and the episode's number
    - by agent slot: `action`, `reward`, `terminated`, `alive`, `id`, `parent`, `species`
    """

    reset: Kernel
    """`reset(world)` sets all of the model's state. Every slot starts out alive."""
    step: Kernel
    """`step(world)` reads `action`, and sets `reward` and `terminated` where not 0 and False."""
    observe: Kernel
    """`observe(world, agent, out)` fills all of `out`. It changes nothing and draws nothing."""
    describe: Kernel = no_info
    """`describe(world, agent, info)` fills the fields that `Model.info()` declares."""
    needs_care: Kernel = never
    """`needs_care(world)`, asked after each reset and step, sends for `Model.care`."""
    state_index: Kernel | None = None
    """`state_index(params, observation)` numbers the situations, for tabular learners."""
    outcomes: Kernel | None = None
    """What can follow an action, for exact solvers: see `ecoenvs.learners.solver.outcomes`."""
    fetch: Kernel = fetch_nothing
    """`fetch(world)` may ask early for memory that the next step will read. It changes nothing."""
    fetch_part: Kernel = fetch_no_part
    """`fetch_part(world, part)` does so for a step that will read too much to ask for at once.
    It is called with 0, 1, 2 and so on, until it returns False."""


@kernel
def summarise_nothing(world: Row, out: np.ndarray) -> None:
    pass


class Summary(NamedTuple):
    """What a model adds to the compact global state: a few numbers about a whole world."""

    names: Sequence[str] = ()
    fill: Kernel = summarise_nothing
    """`fill(world, out)` gives each a value from 0 to 1. It changes nothing and draws nothing."""


def frozen(value: Any) -> Any:
    """A number, or an array as nested tuples."""
    return tuple(map(frozen, value)) if np.ndim(value) else np.asarray(value).item()


class Model(Parameters):
    """An environment: validated parameters, state by example, and compiled rules for one world."""

    actions: ClassVar[tuple[str, ...]] = ()
    """The name of each action. Override `action_names` if they depend on parameters."""
    keys: ClassVar[Mapping[str, int]] = {}
    """Keyboard keys for `ecoenvs play`, by pygame name. The digits always work."""
    idle_action: ClassVar[int | None] = None
    """What `play` does while no key is held. With None it waits for a key."""
    render_fps: ClassVar[int] = 10
    endless: ClassVar[bool] = False
    """True if episodes can go on for ever unless `max_episode_steps` ends them."""
    fixed_agents: ClassVar[bool] = False
    """True promises agents that are alike, and all live until the episode ends. Not inherited."""
    unaveraged_info: ClassVar[tuple[str, ...]] = ()
    """Entries of `info` that describe the world or are labels, which `rollout` does not average."""
    migrations: ClassVar[tuple[Migration, ...]] = ()
    """How this class's `state()` has changed since files of it were stored, the oldest first."""

    max_episode_steps: Steps | None = None
    """Episodes are truncated after this many steps. None or -1 means never."""
    evolved_traits: tuple[tuple[str, Any], ...] = ()
    """Values that replace entries of `params()`, by name. A genome's `make_env` sets them."""

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """Where a class overrides `action_names`, have `actions` say the same."""
        super().__pydantic_init_subclass__(**keywords)
        if (override := vars(cls).get("action_names")) is None:
            return
        declared = vars(cls).get("actions")

        def actions(self: Model) -> tuple[str, ...]:
            if "actions" in vars(self):
                return vars(self)["actions"]
            inheriting = copy.copy(self)  # so that the override can build on `self.actions`
            vars(inheriting)["actions"] = declared or super(cls, self).actions  # type: ignore[misc]
            return override(inheriting)

        cls.actions, cls.action_names = property(actions), Model.action_names  # type: ignore

    @field_validator("evolved_traits", mode="before")
    @classmethod
    def _freeze_traits(cls, traits: Any) -> Any:
        return tuple((name, frozen(value)) for name, value in dict(traits).items())

    @model_validator(mode="after")
    def _check_traits(self) -> Self:
        if self.evolved_traits:
            self.kernel_params()
        return self

    @field_validator("max_episode_steps", mode="before")
    @classmethod
    def _minus_one_is_no_limit(cls, steps: Any) -> Any:
        return None if isinstance(steps, int | np.integer) and steps == -1 else steps

    @abstractmethod
    def rules(self) -> Rules:
        """The kernels that reset, step and observe one world."""

    @abstractmethod
    def state(self) -> Fields:
        """One world's state by example, such as `{"reserves": 0, "seen": blank(float, 3)}`."""

    @abstractmethod
    def observation_space(self) -> spaces.Space:
        """A Box, a Discrete (kernels write `out[0]`) or a Dict of Boxes (`out.name`)."""

    def action_names(self) -> tuple[str, ...]:
        """The name of each action. By default, `actions`."""
        return self.actions

    def action_space(self) -> spaces.Discrete:
        names = self.action_names()
        if isinstance(names, str) or not names:
            raise ValueError(
                f"{type(self).__name__}.actions is a tuple of names such as ('rest', 'feed'), "
                f"not {names!r}"
            )
        return spaces.Discrete(len(names))

    def info(self) -> Fields:
        """One agent's `info` by example."""
        return {}

    def unaveraged(self) -> tuple[str, ...]:
        """`unaveraged_info`, with any such entries that parameters add."""
        return self.unaveraged_info

    def mask_actions(self) -> Kernel | None:
        """A kernel `mask(world, agent, allowed)`, which sets to False the actions of no use.

        It goes by what the agent senses, leaves at least one, changes nothing and draws nothing.
        A masked action is still played as usual. With None, every action is allowed.
        """
        return None

    def summary(self) -> Summary:
        """What it adds to the compact global state."""
        return Summary()

    def agent_slots(self) -> int:
        """How many agents a world can hold at once."""
        return 1

    def species(self) -> tuple[str, ...]:
        """The name of each value of `world.species`, which PettingZoo's agents are named after."""
        return ("agent",)

    def founder_species(self) -> list[int]:
        """The species in each slot as an episode begins."""
        return [0] * self.agent_slots()

    def players(self) -> int:
        """How many slots, from the first, are the user's. `Population` scripts the rest."""
        return self.agent_slots()

    def calls_python(self) -> bool:
        """Whether Python functions play any of the agents that are not the user's."""
        return False

    def has_fixed_agents(self) -> bool:
        """Whether each agent slot holds one whole episode after another, like a single env."""
        return self.players() == 1 or vars(type(self)).get("fixed_agents", False)

    def driven_state(self) -> Fields:
        return self.state()

    def driven_info(self) -> Fields:
        return self.info()

    def driven_rules(self) -> Rules:
        return self.rules()

    def params(self) -> dict[str, Any]:
        """What kernels find in `params`. The time limit is always first, lest they recompile."""
        own = super().params()
        own.pop("max_episode_steps", None)
        return {"max_episode_steps": np.array(self.max_episode_steps or -1), **own}

    def kernel_params(self) -> dict[str, Any]:
        """`params()`, with any evolved traits in place."""
        params = self.params()
        for path, value in self.evolved_traits:
            *outer, name = path.split(".")
            owner = params
            for part in outer:
                owner[part] = copy.copy(owner.get(part, {}))
                owner = owner[part]
            if name not in owner:
                raise ValueError(f"evolved_traits names {path!r}, which is not among its params")
            owner[name] = self._checked_trait(path, np.array(value), owner[name])
        return params

    def _checked_trait(self, name: str, value: np.ndarray, usual: Any) -> np.ndarray:
        usual = np.asarray(usual.array if isinstance(usual, Shared) else usual)
        is_built_in, ranges = type(self).__module__.startswith("ecoenvs."), self.trait_ranges()
        if usual.dtype.kind not in ("fb" if is_built_in and name not in ranges else "fbiu"):
            raise ValueError(f"{name} may be an index, so only a keyword can change it")
        if value.shape != usual.shape or value.dtype.kind not in "fbiu" or np.isnan(value).any():
            raise ValueError(f"the trait {name} must be numbers of shape {usual.shape}")
        if name in ranges:
            require_within(name, value, {"": ranges[name]})
        return value.astype(usual.dtype)

    def trait_ranges(self) -> Mapping[str, tuple[int, int]]:
        """The least and most that a gene may put in whole-number params that are no keywords."""
        return {}

    def state_count(self) -> int:
        """How many values `Rules.state_index` takes."""
        raise ValueError(f"{type(self).__name__} does not number its states, so it fits no table")

    def policies(self) -> Mapping[str, Policy]:
        """Its named policies. The one called "reference" is a sensible way to behave."""
        return {}

    def picture(self, world: Row) -> np.ndarray:
        """The world as a uint8 image (height, width, 3), always of one size."""
        raise NotImplementedError(f"{type(self).__name__} has no picture")

    def care(self, worlds: State) -> None:
        """Do what kernels cannot: enlarge arrays, or raise an error that they have noted."""

    def keywords(self) -> dict[str, Any]:
        """The keywords that rebuild this model, as JSON values and arrays."""
        return self.model_dump()

    def default_keywords(self) -> dict[str, Any]:
        """Those that are as by default, which a file that is older than they are also had."""
        changed = self.model_dump(exclude_defaults=True)
        return {name: one for name, one in self.keywords().items() if name not in changed}

    @classmethod
    def with_functions(cls, keywords: dict[str, Any], functions: dict[str, Any]) -> dict[str, Any]:
        """Stored `keywords`, with the user's functions, which no file holds, put back."""
        if functions:
            raise ValueError(f"it needs no {', '.join(functions)}: its parameters are in the file")
        return keywords

    def export(self, worlds: State) -> dict[str, np.ndarray]:
        """The arrays that a file or a copy holds: the state, less what is `transient`."""
        return logical_arrays(worlds)

    def unpack(self, worlds: State, stored: Stored) -> None:
        """Take back what `export` gave. A model that extends the one extends the other."""
        stored.fill(worlds)

    def rebuild(self, worlds: State) -> None:
        """After a restore, derive the `transient` fields, and refuse fields that disagree."""

    def all_migrations(self) -> list[Migration]:
        """Those of each class that this one derives from, and then its own."""
        return inherited_migrations(type(self))

    def restore(self, worlds: State, arrays: Mapping[str, np.ndarray]) -> None:
        """Put back what `export` gave, in this release or an earlier one, or raise a ValueError."""
        stored = Stored(arrays, self.all_migrations())
        self.unpack(worlds, stored)
        stored.require_all_taken(worlds)
        if (worlds["episodes"] < ~worlds["over"]).any():
            raise ValueError("it is in mid-episode in a world that was never reset")
        self.rebuild(worlds)
