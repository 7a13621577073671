"""What the interfaces have in common."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.wrappers import TimeLimit

from ecoenvs.api.adapters.notebook import draw_through_wrappers
from ecoenvs.core.model import Model
from ecoenvs.core.registry import build_model
from ecoenvs.core.run.batch import Batch
from ecoenvs.display.notebook import as_png

RENDER_MODES = ["human", "rgb_array"]
# Wrappers that leave observations, actions, rewards and endings as they are.
PASSIVE_WRAPPERS = {
    "AECEnv",
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "OrderEnforcingWrapper",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "VecMonitor",
    "VecVideoRecorder",
}


class EnvAdapter:
    """What every interface has, as `env.unwrapped`: its model, and ways to look at its worlds."""

    env_id: str
    batch: Batch
    metadata: dict[str, Any]
    render_mode: str | None
    bookkeeping: tuple[str, ...] = ()
    """The names of the adapter's own arrays that a snapshot must hold."""
    one_player = True
    """Whether the user has just the first agent of each world, leaving the rest to a script."""
    closed = False
    _window: Any = None
    _global_state: Any = None
    _parameter_names: frozenset[str] = frozenset()

    def _open(
        self,
        env_id: str,
        size: int,
        threads: int,
        render_mode: str | None,
        keywords: dict[str, Any],
    ) -> None:
        reports_masks = keywords.pop("action_mask", False)
        if not isinstance(reports_masks, bool):
            allowed = 'True or False, or in PettingZoo "observation"'
            raise ValueError(f"action_mask is {allowed}, not {reports_masks!r}")
        if render_mode not in (None, *RENDER_MODES):
            raise ValueError(f"render_mode is None or one of {RENDER_MODES}, not {render_mode!r}")
        self.env_id, self.render_mode = env_id, render_mode
        model = keywords.get("stored_model")  # which `load` has built already
        if not isinstance(model, Model):
            model = build_model(env_id, **keywords)
            if self.one_player:
                model = for_one_player(model)
            elif model.players() < model.agent_slots() and not vars(model).get("num_focal"):
                raise ValueError(
                    "this interface gives you every agent, which leaves none for `others`: "
                    "say how many are yours with num_focal, or play one with gym.make"
                )
        self.batch = Batch(model, size, threads, reports_masks)
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": self.model.render_fps}
        self._parameter_names = frozenset([*type(model).model_fields, "threads", "action_mask"])
        draw_through_wrappers()

    def __setattr__(self, name: str, value: Any) -> None:
        """An assignment takes effect or raises."""
        if name in self._parameter_names and not hasattr(type(self), name):
            raise AttributeError(
                f"{name} cannot be assigned: give it when the environment is made, "
                f"or change a parameter between episodes with reset(options={{{name!r}: ...}})"
            )
        if name == "np_random":
            self.batch.draw_from(value)
        object.__setattr__(self, name, value)

    def _apply(self, options: Mapping[str, Any] | None) -> None:
        """Take `reset`'s options as parameters, for this episode and later ones."""
        if not options:
            return
        if "max_episode_steps" in options:
            raise ValueError("max_episode_steps is given when the environment is made")
        batch, model = self.batch, self.model.replace(**options)
        shape = batch.observation_space, batch.action_space, batch.slots
        if (model.observation_space(), model.action_space(), model.players()) != shape:
            raise ValueError(
                f"the options {list(options)} would change the spaces or the number of agents: "
                "make a new environment"
            )
        self.batch = batch.with_model(model)
        if self.spec is not None:
            self.spec.kwargs.update({name: getattr(model, name) for name in options})

    @property
    def model(self) -> Model:
        """The validated parameters and the rules."""
        return self.batch.model

    @property
    def spec(self) -> Any:
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: Any) -> None:
        """Complete a spec, so that it states the time limit and makes this environment again."""
        if spec is not None:
            checked = vars(self.model)
            for name in spec.kwargs.keys() & checked.keys():
                given = spec.kwargs[name]  # some take a form that pickles, and is cheap to copy
                if holds_a_function(given) or (name == "others" and not isinstance(given, str)):
                    spec.kwargs[name] = checked[name]
            spec.max_episode_steps = self.model.max_episode_steps
            spec.kwargs.pop("max_episode_steps", None)
            was_given = "max_episode_steps" in self.model.model_fields_set
            if spec.max_episode_steps is None and was_given:
                spec.kwargs["max_episode_steps"] = -1
        self._spec = spec

    def _attribute(self, name: str) -> Any:
        """What all the worlds share: an attribute of this object, or else a parameter."""
        return getattr(self if hasattr(self, name) else self.model, name)

    def options(self) -> dict[str, Any]:
        """The constructor's keywords, other than the model's."""
        return {"action_mask": True} if self.batch.reports_masks else {}

    def action_masks(self) -> np.ndarray:
        """Which actions may be of use now, as booleans by row and action."""
        return self.batch.action_masks()

    def _call_for_rows(self, method: Any, *arguments: Any, **keywords: Any) -> list[Any]:
        """Call a method once, and give each row the result, or its own part of the masks."""
        result = method(*arguments, **keywords)
        return list(result) if method == self.action_masks else [result] * self.batch.rows

    def _compact_state(self) -> Any:
        if self._global_state is None or self._global_state.batch is not self.batch:
            from ecoenvs.api.adapters.global_state import GlobalState

            self._global_state = GlobalState(self.batch)
        return self._global_state

    def resume(self) -> None:
        """Called once the worlds have been restored from a snapshot."""

    def picture(self, index: int = 0) -> np.ndarray:
        """One world as an image, whatever the render mode."""
        self.batch.require_started()
        return self.model.picture(self.batch.worlds.row(index))

    def _repr_png_(self) -> bytes:
        """The first world, or with no episode under way, a new one as it begins with seed 0."""
        batch = self.batch
        if not batch.started:
            (batch := Batch(self.model)).reset(0)
        return as_png(self.model.picture(batch.worlds.row()))

    def _grid(self) -> Any:
        """The model, which must be one with land, of worlds that have begun."""
        if "land" not in self.batch.worlds:
            raise TypeError(f"{self.env_id} has no land")
        self.batch.require_started()
        return self.model

    def region(self, x: int, y: int, width: int, height: int, index: int = 0) -> Any:
        """A map of any rectangle of one world's land, as `World.region` gives."""
        return self._grid().region(self.batch.worlds.row(index), x, y, width, height)

    def set_precipitation(self, precipitation: Any) -> None:
        """Change the rain from the next step on, and for later episodes."""
        self.batch.model = self._grid().with_other_rain(self.batch.worlds, precipitation)

    def _show(self) -> None:
        """Draw the first world in a window."""
        if self._window is None:
            from ecoenvs.display.window import Window

            self._window = Window(self.env_id, self.metadata["render_fps"])
        self._window.show(self.picture())

    def _render_one(self) -> np.ndarray | None:
        if self.render_mode == "human":
            self._show()
        return self.picture() if self.render_mode == "rgb_array" else None

    def close(self, **_: Any) -> None:
        self.closed = True
        self.batch.pool.stop()
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None, "_global_state": None}


def for_one_player(model: Model) -> Model:
    if model.players() > 1 and vars(model).get("num_focal"):
        raise ValueError(
            f"this plays one agent, but num_focal is {model.players()}: "
            "use PettingZoo or make_vec_agents"
        )
    return model.replace(others="reference") if model.players() > 1 else model


def adapter_of(env: Any) -> EnvAdapter:
    """The ecoenvs environment beneath any wrappers."""
    adapter = getattr(env, "unwrapped", env)
    if not isinstance(adapter, EnvAdapter):
        raise TypeError(f"expected an environment made from an ecoenvs id, not {env!r}")
    return adapter


def holds_a_function(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(holds_a_function, value)) if isinstance(value, list | tuple) else callable(value)


def model_of(env: Any, through_wrappers: bool = False) -> Model:
    """The model behind an environment or an id. Wrappers that may change the task are refused."""
    if isinstance(env, Model):
        return env
    if isinstance(env, str):
        return build_model(env)
    model = adapter_of(env).model
    while not (through_wrappers or isinstance(env, EnvAdapter)):
        if isinstance(env, TimeLimit):
            limit = env._max_episode_steps
            if limit < (model.max_episode_steps or limit + 1):
                model = model.replace(max_episode_steps=limit)
        elif type(env).__name__ not in PASSIVE_WRAPPERS:
            raise ValueError(
                f"this runs the compiled rules, which cannot apply {type(env).__name__}: "
                "pass env.unwrapped to do without it"
            )
        env = env.venv if hasattr(env, "venv") else env.env
    return model
