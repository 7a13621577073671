"""Who lived and died in the rift valley: a census through time, and the table of events."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import adapter_of, model_of
from ecoenvs.api.rollouts import as_players
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.progress import track
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.core.state import State
from ecoenvs.envs.rift_valley.codes import ACHIEVEMENTS
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.envs.rift_valley.events import event_table
from ecoenvs.learners.player import Player, as_player
from ecoenvs.learners.teams import team


def valley_of(env: Any) -> RiftValley:
    model = model_of(env)
    if not isinstance(model, RiftValley):
        raise ValueError(f"births and deaths are counted in RiftValley, not {type(model).__name__}")
    return model


def logged_events(model: RiftValley, worlds: State) -> np.ndarray:
    if not model.log_events:
        raise ValueError("no events are kept: make the environment with log_events=True")
    return event_table(worlds, model.events())


def life_events(env: Any, clear: bool = False) -> np.ndarray:
    """A table of every founder, birth and death in an environment, in all its episodes so far.

    The columns are `world`, `seed`, `episode`, `t`, `event`, `id`, `parent`, `lineage`, `age`, `x`
    and `y`. With `clear`, what is returned is then forgotten, which keeps memory flat.
    """
    worlds = adapter_of(env).batch.worlds
    table = logged_events(valley_of(env), worlds)
    if clear:
        worlds["logged"][:] = 0
    return table


class Census:
    """Compiled runs of whole populations under one policy, or a list with one for each slot.

    `counts` is a table indexed [world, time]. Its events and achievements are running totals. A
    population that has died out stays so. `seeds` has the seed of each world, made from `seed`.
    `env` itself is not touched.
    """

    def __init__(
        self,
        env: Any,
        policy: str | Policy | Player | Sequence[Any] = "reference",
        steps: int | None = None,
        every: int = 100,
        worlds: int = 1,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        model = valley_of(env)
        steps = whole_number("steps", model.max_episode_steps if steps is None else steps)
        every, worlds = whole_number("every", every), whole_number("worlds", worlds)
        times = range(every, steps + every, every)
        columns = 6 + len(model.events()) + len(ACHIEVEMENTS) + len(model.added_names("deeds"))
        require_memory(8 * worlds * len(times) * columns, f"A census at {len(times):,} times")
        self.model = model.replace(max_episode_steps=None, others=None, num_focal=None)
        if isinstance(policy, Sequence) and not isinstance(policy, str):
            policy = team(self.model, as_players(self.model, policy))
        player = as_player(self.model, policy)
        runner = CompiledRunner(self.model, player.policy, worlds, seed, threads, like=player.minds)
        self.worlds = runner.worlds
        self.seeds = runner.worlds["seed"].copy()
        types = [(name, one.dtype) for name, one in count(self.model, runner.worlds).items()]
        self.counts = np.zeros((worlds, len(times)), types)
        for time, counts in zip(track(times, "Counting"), self.counts.T, strict=True):
            runner.run(episodes=1, steps=min(time, steps))
            for name, column in count(self.model, runner.worlds).items():
                counts[name] = column

    @property
    def events(self) -> np.ndarray:
        """The table that `life_events` gives."""
        return logged_events(self.model, self.worlds)


def count(model: RiftValley, worlds: State) -> dict[str, np.ndarray]:
    counts = {name: worlds[name] for name in ("rain", "t", "population")}
    _, predators, game = model.by_kind(worlds["symbol"] > 0)
    counts["predators"], counts["game"] = predators.sum(axis=1), game.sum(axis=1)
    counts["births_refused"] = worlds["totals.births_refused"]
    for names, path in ((model.events(), "totals.events"), (ACHIEVEMENTS, "totals.achieved")):
        counts |= dict(zip(names, worlds[path].T, strict=True))
    return counts | model.added_columns(worlds)
