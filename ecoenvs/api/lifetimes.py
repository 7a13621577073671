"""Many lifetimes of one learner: how they went, and what they came to."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy
from ecoenvs.core.progress import progress
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.compiled_runner import CompiledRunner, lives_at_once
from ecoenvs.core.state import Fields, row_bytes
from ecoenvs.learners.player import Player
from ecoenvs.learners.q_learning import QLearning, greedy

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def learned_policy(model: Model, learner: Policy, mind: Fields) -> Player:
    if isinstance(learner, QLearning):
        return Player(model, greedy(mind["values"]))
    return Player(model, learner, like=mind)


class Players(Sequence[Player]):
    """A new player for a mind, whenever one is asked for."""

    def __init__(self, minds: list[Fields], make: Callable[[Fields], Player]) -> None:
        self.minds, self.make = minds, make

    def __len__(self) -> int:
        return len(self.minds)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Players(self.minds[index], self.make)
        return self.make(self.minds[index])


@dataclass(eq=False)
class Learning:
    """Curves are indexed `[life, checkpoint]`. With many agents, rewards are for each founder."""

    model: Model = field(repr=False)
    learner: Policy
    unit: str
    """What `checkpoints` count: "episodes" or "steps"."""
    checkpoints: np.ndarray = field(repr=False)
    episodes: np.ndarray = field(repr=False)
    """Episodes finished so far."""
    steps: np.ndarray = field(repr=False)
    """Steps taken so far."""
    returns: np.ndarray = field(repr=False)
    """Mean return of the episodes that ended since the last checkpoint; NaN if none did."""
    reward_rate: np.ndarray = field(repr=False)
    """Reward per step since the last checkpoint."""
    scores: np.ndarray | None = field(repr=False)
    """What `score` said of the policy learned so far."""
    minds: list[Fields] = field(repr=False)
    """The final memory of each kept life (of each agent slot, if there are several)."""

    @property
    def policies(self) -> Sequence[Player]:
        """What each life learned. For Q-learning: its best actions, with no more exploring."""
        return Players(self.minds, functools.partial(learned_policy, self.model, self.learner))

    @property
    def learners(self) -> Sequence[Player]:
        """Each learner as its life left it, ready to go on learning."""
        return Players(self.minds, functools.partial(Player, self.model, self.learner, 0))

    def plot(self) -> "Figure":
        """The learning curve: the mean over lives, and the range of the middle 80% of them."""
        from ecoenvs.display.curves import learning_curve

        if self.scores is not None:
            return learning_curve(self.checkpoints, self.scores, self.unit, "score")
        if np.isnan(self.returns).any():
            return learning_curve(self.checkpoints, self.reward_rate, self.unit, "reward per step")
        return learning_curve(self.checkpoints, self.returns, self.unit, "return")


def run_lives(
    model: Model,
    learner: Policy,
    count: int,
    unit: str,
    checkpoints: np.ndarray,
    seed: int,
    threads: int,
    score: Callable[[Player], float] | None,
    keep: int,
) -> Learning:
    """Run `count` lives, a group at a time, noting them at each checkpoint."""
    slots, newborn = model.players(), learner.minds(model, 1)
    mind_bytes = slots * row_bytes(newborn.example())
    needed = 80.0 * count * len(checkpoints) + keep * (mind_bytes + 2000 * slots)
    require_memory(needed, f"The curves of {count:,} lives and the minds of {keep:,} (see `keep`)")
    episodes, steps = np.zeros((2, count, len(checkpoints)), np.int64)
    total_reward, completed_return, scores = np.zeros((3, count, len(checkpoints)))
    seeds, minds = replicate_seeds(seed, count), []
    at_once = lives_at_once(row_bytes(driver.world_fields(model)) + mind_bytes, threads)

    with progress("Learning", float(count) * checkpoints[-1]) as show:

        def report() -> None:
            show(float(start) * checkpoints[-1] + getattr(lives, unit).sum(dtype=float))

        for start in range(0, count, at_once):
            group = slice(start, min(count, start + at_once))
            lives = CompiledRunner(
                model, learner, group.stop - start, threads=threads, like=newborn
            )
            lives.reseed(seeds[group])
            for point, until in enumerate(checkpoints):
                lives.run(**{unit: until}, report=report)
                episodes[group, point], steps[group, point] = lives.episodes, lives.steps
                total_reward[group, point] = lives.per_founder(lives.total_reward)
                completed_return[group, point] = lives.per_founder(lives.completed_return)
                if score is not None:
                    scores[group, point] = [
                        score(learned_policy(model, learner, lives.minds.example(life * slots)))
                        for life in range(lives.count)
                    ]
                report()
            kept = min(keep, group.stop) - start
            minds += [lives.minds.example(row) for row in range(kept * slots)]

    returns, reward_rate = gain_per(completed_return, episodes), gain_per(total_reward, steps)
    curves = episodes, steps, returns, reward_rate, None if score is None else scores
    return Learning(model, learner, unit, checkpoints, *curves, minds)


def gain_per(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The growth of one running total between checkpoints, over that of another."""
    gained, counted = np.diff(total, prepend=0), np.diff(count, prepend=0)
    return np.divide(gained, counted, out=np.full(total.shape, np.nan), where=counted > 0)
