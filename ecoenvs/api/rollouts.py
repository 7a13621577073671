"""Scoring a policy: a table with a row for each episode."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.solution import Solution, playable
from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.rows import add_fields
from ecoenvs.core.model import Model
from ecoenvs.core.observations import select
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.random import mix, replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.run.compiled_runner import CompiledRunner, lives_at_once
from ecoenvs.core.run.python_others import checked_actions
from ecoenvs.core.run.threads import thread_count
from ecoenvs.core.state import Row, blank, row_bytes
from ecoenvs.learners.others import as_predictor, takes_masks
from ecoenvs.learners.player import Player, as_player
from ecoenvs.learners.teams import distinct, team

describe = unbound

ROWS_AT_ONCE = 8192  # shown to a batched function


def rollout(
    env: Any,
    policy: str | Policy | Callable[..., Any] | Sequence[Any] | Solution = "reference",
    episodes: int = 100,
    seed: int = 0,
    threads: int | None = None,
    *,
    batched: bool = False,
) -> np.ndarray:
    """Play episodes, and return a table with one row for each. `env` itself is not touched.

    The columns are `seed`, `return`, `steps`, `terminated` and the last `info`. An episode is the
    one that `env.reset(seed=int(row["seed"]))` starts. Our own policies run compiled, each episode
    with a copy of the mind as it is now. Any other function is called from Python, with one
    observation or, if `batched`, with those of many agents and episodes, as an SB3 model always is.
    If it has a parameter called `action_masks`, it is given those too.

    The policy plays the agents that `env` gives you: one for `gym.make`, and all for an id or a
    many-agent interface. Then it may be a list with one of ours for each slot, `return` is the
    total reward for each founder, `returns` and `infos` are by slot, and each entry of the info
    is a mean over lives.
    """
    model, episodes = model_of(env), whole_number("episodes", episodes)
    if model.max_episode_steps is None and model.endless:
        raise ValueError("these episodes never end: make the env with max_episode_steps")
    dtype = columns(model)
    require_memory(episodes * dtype.itemsize, f"A table of {episodes:,} episodes")
    table = np.zeros(episodes, dtype)
    table["seed"] = replicate_seeds(seed, episodes)
    threads = thread_count(threads)
    act, batched = as_actor(model, policy, batched)
    is_ours = isinstance(act, Player)
    if is_ours and not model.calls_python():
        play_compiled(model, act, table, threads)
        return table
    at_once = max(ROWS_AT_ONCE // model.agent_slots(), 1) if batched else 1
    for start in range(0, episodes, at_once):
        rows = table[start : start + at_once]
        plays = PlayerCopies(model, act, rows["seed"]) if is_ours else act
        play_in_python(model, plays, rows, batched)
    return table


def as_actor(model: Model, policy: Any, batched: bool) -> tuple[Any, bool]:
    """A player, which runs compiled, or else a function; and whether it plays many at once."""
    policy = playable(policy)
    if isinstance(policy, Sequence) and not isinstance(policy, str):
        policy = team(model, as_players(model, policy))
    if isinstance(policy, str | Policy | Player):
        return as_player(model, policy), True
    if callable(policy):
        return policy, batched
    if (predictor := as_predictor(policy)) is None:
        raise TypeError(f"a policy is a name, a Policy, a function or a list, not {policy!r}")
    return predictor, True


def columns(model: Model) -> np.dtype:
    own: list[Any] = [("seed", np.uint64), ("return", float), ("steps", int), ("terminated", bool)]
    info: list[Any]
    info = [
        (name, np.asarray(one).dtype, np.shape(one)) for name, one in model.driven_info().items()
    ]
    if (slots := model.players()) > 1:
        own += [("returns", float, (slots,)), ("infos", info, (slots,))]
        kept = model.unaveraged()
        info = [(name, dtype if name in kept else float, shape) for name, dtype, shape in info]
    if taken := sorted({name for name, *_ in own} & model.driven_info().keys()):
        raise ValueError(f"rollout has columns called {taken}, so info() needs other names")
    return np.dtype([*own, *info])


def as_players(model: Model, policies: Sequence[Any]) -> list[Player]:
    """Equal policies become one player."""
    for one in policies:
        if not isinstance(one, Player | str | Policy):
            raise ValueError(f"a list of policies holds our own or their names, not {one!r}")
    different, numbers = distinct(policies)
    players = [as_player(model, one) for one in different]
    return [players[number] for number in numbers]


@kernel
def note_endings(life: Row, minds: Row, first: int) -> None:
    """Add up the last info of each agent whose life has just ended. The first slot comes last."""
    world = life.world
    for agent in range(len(life.total_reward) - 1, -1, -1):
        has_acted = world.alive[agent] and life.known_id[agent] == world.id[agent]
        if has_acted and (world.terminated[agent] or world.over):
            describe(world, agent, life.last_info)
            add_fields(life.info_totals, life.last_info)
            life.endings += 1


def play_compiled(model: Model, player: Player, table: np.ndarray, threads: int) -> None:
    memory, slots = player.minds.example(), model.players()
    size = row_bytes(driver.world_fields(model)) + row_bytes(memory) * slots
    sizes = [np.size(one) for one in model.driven_info().values()]
    hooks: dict[str, Any] = {}
    if slots > 1 or vars(model).get("num_focal"):  # so that any number compiles the same code
        totals = blank(float, sum(sizes))
        hooks["more"] = {"last_info": model.driven_info(), "info_totals": totals, "endings": 0}
        hooks["after_step"] = bind(note_endings, describe=model.driven_rules().describe)
    at_once = lives_at_once(size, threads)
    for start in range(0, len(table), at_once):
        rows = table[start : start + at_once]
        lives = CompiledRunner(
            model, player.policy, len(rows), threads=threads, like=player.minds, **hooks
        )
        lives.reseed(rows["seed"])
        lives.run(episodes=1)
        rows["return"], rows["steps"] = lives.per_founder(lives.total_reward), lives.steps
        survivors = lives.worlds["alive"] & ~lives.worlds["terminated"]
        rows["terminated"] = ~survivors[:, :slots].any(axis=1)
        by_row = lives.outputs["info"].fields
        if slots == 1:
            for name, array in by_row.items():
                rows[name] = array
            continue
        rows["returns"] = lives.total_reward
        means = lives.state["info_totals"] / lives.state["endings"][:, None]
        for name, mean in zip(by_row, np.split(means, np.cumsum(sizes), axis=1), strict=False):
            rows["infos"][name] = by_row[name].reshape(rows["infos"][name].shape)
            if name in model.unaveraged():
                rows[name] = lives.state["last_info"][name]
            else:
                rows[name] = mean.reshape(rows[name].shape)


class PlayerCopies:
    """A compiled player in each row of a batch, for worlds that have to step from Python."""

    def __init__(self, model: Model, player: Player, seeds: np.ndarray) -> None:
        self.model, self.inborn = model, player
        slots = list(enumerate(model.founder_species()[: model.players()]))
        self.players = [self.born(seed, *slot) for seed in seeds for slot in slots]
        self.ids = [slot for _ in seeds for slot, _species in slots]

    def born(self, seed: Any, slot: int, species: int) -> Player:
        mind = {**self.inborn.minds.example(), "species": species}
        return Player(self.model, self.inborn.policy, int(seed), mind, slot)

    def reset(self) -> None:
        """They are new. Having this method, they are shown every row."""

    def __call__(self, observations: Any) -> list[int]:
        return [player(select(observations, row)) for row, player in enumerate(self.players)]

    def learn(self, batch: Batch) -> None:
        for row, player in enumerate(self.players):
            if batch.id[row] == self.ids[row]:
                player.learn(batch.reward[row], batch.observation_of(row), batch.terminated[row])
            else:
                world, slot = batch.worlds.row(row // batch.slots), row % batch.slots
                self.ids[row] = batch.id[row]
                seed = mix(world.key, batch.id[row])
                self.players[row] = self.born(seed, slot, world.species[slot])


def steps_of(batch: Batch, act: Callable[..., Any], batched: bool) -> Iterator[np.ndarray]:
    """Play until each world's episode has ended. After each step, yield the rows that acted.

    A batched function is shown those rows alone, unless it has a memory to `reset`, by row.
    """
    getattr(act, "reset", lambda: None)()
    running, actions = np.ones(batch.size, bool), np.zeros(batch.rows, np.int64)
    is_masked = takes_masks(act)
    while running.any():
        acting = batch.acting() & batch.by_row(running)
        more = {"action_masks": batch.action_masks()} if is_masked else {}
        if batched:
            shown = np.arange(batch.rows) if hasattr(act, "reset") else np.flatnonzero(acting)
            chosen = act(select(batch.latest(), shown), **select(more, shown))
        else:
            shown = np.flatnonzero(acting)
            chosen = [act(batch.observation_of(row), **select(more, row)) for row in shown.tolist()]
        actions[shown] = checked_actions(chosen, len(shown))
        batch.step(actions)
        if isinstance(act, PlayerCopies):
            act.learn(batch)
        running &= ~batch.over
        yield acting


def play_in_python(
    model: Model, act: Callable[[Any], Any], rows: np.ndarray, batched: bool
) -> None:
    batch, count = Batch(model, len(rows)), len(rows)
    batch.reset(rows["seed"].tolist())
    founders = batch.acting().reshape(count, -1).sum(axis=1)
    returns, endings = np.zeros(batch.rows), np.zeros(count)
    averaged = [name for name in batch.info if batch.slots > 1 and name not in model.unaveraged()]
    for acted in steps_of(batch, act, batched):
        returns += acted * batch.reward
        if not (batch.ended or batch.terminated.any()):
            continue
        (ended,) = (acted & (batch.terminated | batch.by_row(batch.over))).nonzero()
        worlds, slots = np.divmod(ended[::-1], batch.slots)  # the first slot comes last
        np.add.at(endings, worlds, 1)
        rows["steps"][worlds] = batch.worlds["t"][worlds]
        rows["terminated"][worlds] = ~batch.acting().reshape(count, -1)[worlds].any(axis=1)
        for name, values in select(batch.info, ended[::-1]).items():
            if name in averaged:
                np.add.at(rows[name], worlds, values)
            else:
                rows[name][worlds] = values
            if batch.slots > 1:
                rows["infos"][name][worlds, slots] = values
    rows["return"] = returns.reshape(count, -1).sum(axis=1) / founders
    if batch.slots > 1:
        rows["returns"] = returns.reshape(count, -1)
    for name in averaged:
        rows[name] = (rows[name].T / endings).T
