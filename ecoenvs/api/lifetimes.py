"""What `learn` returns: the learning curves and final minds of many lifetimes."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy
from ecoenvs.core.state import Fields
from ecoenvs.display.notebook import plot_as_png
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
    """The result of `learn`. Its curves are indexed `[life, checkpoint]`.

    With many agents, rewards are for each founder.
    """

    model: Model = field(repr=False)
    learner: Policy
    unit: str
    """What `checkpoints` count: "episodes" or "steps"."""
    checkpoints: np.ndarray = field(repr=False)
    """When the curves were noted, in that unit."""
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

    _repr_png_ = plot_as_png
