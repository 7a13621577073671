"""One world as a PettingZoo environment."""

import copy
import functools
from array import array
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector.utils import batch_space
from pettingzoo.utils import OrderEnforcingWrapper
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from ecoenvs.api.adapters.base import EnvAdapter
from ecoenvs.api.adapters.dicts import by_name, one_each, split_rows
from ecoenvs.core.observations import select
from ecoenvs.core.run.driver import STEP


class ParallelEnv(EnvAdapter, pettingzoo.ParallelEnv):
    """A PettingZoo `ParallelEnv` of one world.

    Agents are named `species_id`, and each newborn gets a name never used before.

    With `roster=True` they are named by slot instead, and all stay until the episode ends. While a
    slot is empty, it observes zeros, `info["alive"]` is False and `info["id"]` is -1.

    With `action_mask="observation"`, an observation is a dict of `observation` and `action_mask`.
    With `state="compact"`, `state()` is a few numbers in place of all the observations.
    """

    one_player = False
    agents: list[str] = []  # noqa: RUF012

    def __init__(
        self,
        env_id: str,
        render_mode: str | None = None,
        max_cycles: int | None = None,
        roster: bool = False,
        action_mask: bool | Literal["observation"] = False,
        state: Literal["observations", "compact"] = "observations",
        **keywords: Any,
    ) -> None:
        if max_cycles is not None:
            keywords["max_episode_steps"] = max_cycles
        if state not in ("observations", "compact"):
            raise ValueError(f'state is "observations" or "compact", not {state!r}')
        self._is_compact, self._observes_mask = state == "compact", action_mask == "observation"
        keywords["action_mask"] = self._observes_mask or action_mask
        self._open(env_id, 1, 1, render_mode, keywords)
        self._observation_space = self.batch.observation_space
        if self._observes_mask:
            mask = spaces.Box(0, 1, (self.batch.action_count,), np.int8)
            self._observation_space = spaces.Dict(
                observation=self._observation_space, action_mask=mask
            )
        self.metadata |= {"name": env_id, "is_parallelizable": True}
        self.roster = bool(roster)
        self.agents = []
        self._species = self.model.species()
        founders = self.model.founder_species()[: self.batch.slots]
        self._slot_names = [f"{self._species[kind]}_{slot}" for slot, kind in enumerate(founders)]
        self._renames = getattr(self.model, "breeds", False) and not roster
        self._slots = np.zeros(0, int)  # of `agents`
        self._action_spaces: dict[str, spaces.Discrete] = {}

    def options(self) -> dict[str, Any]:
        options = super().options() | {"roster": self.roster}
        if self._observes_mask:
            options["action_mask"] = "observation"
        return options | ({"state": "compact"} if self._is_compact else {})

    @functools.cached_property
    def possible_agents(self) -> list[str]:
        if self._renames:
            raise AttributeError(
                f"{self.env_id} has no possible_agents, because each newborn gets a new name. "
                "For a trainer that needs a fixed list, make it with roster=True."
            )
        return self._slot_names

    @property
    def max_cycles(self) -> int | None:
        return self.model.max_episode_steps

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.batch.model = self.model.replace(max_episode_steps=steps)
        self.batch.worlds["params.max_episode_steps"][:] = self.max_cycles or -1

    def observation_space(self, agent: str) -> spaces.Space:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Discrete:
        """Listed agents have a space each, to seed apart. Those who are born share one."""
        if self._renames:
            return self.batch.action_space
        if agent not in self._action_spaces:
            self._action_spaces[agent] = copy.deepcopy(self.batch.action_space)
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        # PettingZoo's own tests give every environment the option "options".
        self._apply({name: options[name] for name in options or () if name != "options"})
        self.batch.reset(seed)
        self.resume()
        if self.render_mode == "human":
            self._show()
        return self._report(self._all_false, self._slots)

    def resume(self) -> None:
        batch = self.batch
        (self._slots,) = ((batch.acting() | self.roster) > batch.over).nonzero()
        self.agents = self._names(self._slots)
        self._all_false = dict.fromkeys(self.agents, False)  # copying it is quicker than filling

    def _names(self, slots: np.ndarray) -> list[str]:
        if not self._renames:
            return [self._slot_names[slot] for slot in slots.tolist()]
        species, ids = (
            self.batch.worlds["species"][0, slots].tolist(),
            self.batch.id[slots].tolist(),
        )
        return [
            f"{self._species[kind]}_{number}" for kind, number in zip(species, ids, strict=True)
        ]

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        batch = self.batch
        batch.require_started()
        if not self.agents:
            raise ResetNeeded("The episode has ended: call reset() before stepping again.")
        all_false, slots = self._all_false, self._slots
        batch.action[slots] = self._choices(actions)
        born_before = batch.worlds.fields["next_id"].item()
        batch.fresh_buffers()
        over = batch.run(STEP)
        deaths = np.count_nonzero(batch.terminated)
        if over or deaths or batch.worlds.fields["next_id"].item() > born_before:
            self.resume()
            if self._renames:  # those born on the last step are never heard of
                newborn = self._slots[batch.id[self._slots] >= born_before]
                all_false = all_false | dict.fromkeys(self._names(newborn), False)
                slots = np.append(slots, newborn)
        terminated, truncated = all_false.copy(), all_false.copy()
        if deaths and not self.roster:
            terminated = by_name(all_false, batch.terminated[slots].tolist())
        elif deaths and over:
            terminated = dict.fromkeys(all_false, not batch.acting().any())
        if over:
            truncated = dict.fromkeys(all_false, batch.truncated.item())
        observations, infos = self._report(all_false, slots)
        if self.render_mode == "human":
            self._show()
        rewards = by_name(all_false, batch.reward.take(slots).tolist())
        return observations, rewards, terminated, truncated, infos

    def _choices(self, actions: Mapping[str, Any]) -> np.ndarray:
        try:
            choices = np.frombuffer(
                array("q", list(map(actions.__getitem__, self._all_false))), int
            )
        except KeyError as missing:
            raise ValueError(f"every live agent needs an action, and {missing} has none") from None
        except (TypeError, OverflowError):
            choices = np.array([-1])
        if not self.batch.allows(choices):
            space = self.batch.action_space
            raise self.batch.bad_action(
                next(a for a in map(actions.get, self.agents) if a not in space)
            )
        return choices

    def _report(self, names: dict[str, Any], slots: np.ndarray) -> tuple[dict, dict]:
        """The observations and infos of some agents."""
        batch, columns = self.batch, self.batch.info
        if self.roster:
            columns = columns | {"alive": batch.acting(), "id": np.where(batch.alive, batch.id, -1)}
        if self._renames or len(slots) < batch.slots:
            seen = one_each(batch.latest(), slots)
        elif isinstance(seen := batch.observations(), dict):
            seen = split_rows(seen, batch.slots)
        if self._observes_mask:
            pairs = zip(seen, columns["action_mask"].take(slots, 0), strict=True)
            seen = [{"observation": one, "action_mask": mask} for one, mask in pairs]
        return by_name(names, seen), by_name(names, one_each(columns, slots))

    def action_masks(self) -> dict[str, np.ndarray]:  # type: ignore[override]
        """Which actions may be of use now to each of `agents`, as booleans."""
        return dict(zip(self.agents, self.batch.action_masks()[self._slots], strict=True))

    @property
    def state_names(self) -> tuple[str, ...]:
        """The name of each entry of the compact state."""
        return self._compact_state().names

    @functools.cached_property
    def state_space(self) -> spaces.Space:
        if self._is_compact:
            return self._compact_state().space
        one = spaces.flatten_space(self.batch.observation_space)
        return spaces.flatten_space(batch_space(one, self.batch.slots))

    def state(self) -> np.ndarray:
        """The compact state, or what every slot observes, end to end, with zeros if empty."""
        if self._is_compact:
            return self._compact_state()()[0]
        observations, space = self.batch.look(), self.batch.observation_space
        rows = [spaces.flatten(space, select(observations, row)) for row in range(self.batch.slots)]
        return np.array(rows, self.state_space.dtype).ravel()

    def render(self) -> np.ndarray | None:
        return self._render_one()


class AECEnv(parallel_to_aec_wrapper):
    """Agents choose in turn, and then all move at once."""

    def __init__(self, env_id: str, **keywords: Any) -> None:
        super().__init__(ParallelEnv(env_id, **keywords))

    def step(self, action: Any) -> None:
        """A bad action is refused as it is given, while it can still be put right."""
        batch, agent = self.env.batch, self.agent_selection
        if not (
            self.terminations[agent] or self.truncations[agent] or action in batch.action_space
        ):
            raise batch.bad_action(action)
        super().step(action)


def aec_env(env_id: str, **keywords: Any) -> pettingzoo.AECEnv:
    return OrderEnforcingWrapper(AECEnv(env_id, **keywords))
