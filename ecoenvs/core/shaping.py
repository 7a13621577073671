"""Potential-based reward shaping (Ng, Harada and Russell 1999), for any model."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.model import Model, Rules
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.state import Fields, Row, blank

if TYPE_CHECKING:
    Mixin = Model
else:  # for as a Model it would hide the defaults of the bases that follow it
    Mixin = Parameters

reset = step = describe = potential = unbound


@kernel
def begin_life(world: Row, agent: int) -> None:
    shaping = world.shaping
    shaping.known_id[agent], shaping.potential[agent] = world.id[agent], potential(world, agent)
    shaping.true_reward[agent] = shaping.true_return[agent] = 0.0


@kernel
def reset_with_shaping(world: Row) -> None:
    reset(world)
    for agent in range(world.params.players):
        world.shaping.known_id[agent] = -1
        if world.alive[agent]:
            begin_life(world, agent)


@kernel
def step_with_shaping(world: Row) -> None:
    step(world)
    shaping = world.shaping
    for agent in range(world.params.players):
        if world.alive[agent] and shaping.known_id[agent] != world.id[agent]:
            begin_life(world, agent)
        elif world.alive[agent]:
            now = 0.0 if world.terminated[agent] else potential(world, agent)
            shaping.true_reward[agent] = world.reward[agent]
            shaping.true_return[agent] += world.reward[agent]
            world.reward[agent] += now - shaping.potential[agent]
            shaping.potential[agent] = now


@kernel
def reward_before_shaping(world: Row, agent: int) -> float:
    return world.shaping.true_reward[agent]


@kernel
def describe_with_shaping(world: Row, agent: int, info: Row) -> None:
    describe(world, agent, info)
    info.true_reward = world.shaping.true_reward[agent]
    info.true_return = world.shaping.true_return[agent]


class Shaped(Mixin):
    """A model with sparse rewards that offers a training signal. Put it first among the bases.

    Each step then also pays the change in the agent's potential, which is 0 once it terminates.
    These sum to the last potential less the first, so they favour no way of living a whole life.
    """

    shaping: bool = False
    """Add a training signal to the reward. `info` then has `true_reward` and `true_return`."""

    @abstractmethod
    def potential(self) -> Kernel:
        """The kernel `potential(world, agent)`: how promising its state is, in units of reward."""

    def driven_state(self) -> Fields:
        if not self.shaping:
            return super().driven_state()
        sums = dict.fromkeys(
            ("potential", "true_reward", "true_return"), blank(float, self.players())
        )
        return {
            **super().driven_state(),
            "shaping": {**sums, "known_id": blank(int, self.players())},
        }

    def driven_info(self) -> Fields:
        own: dict[str, Any] = {"true_reward": 0.0, "true_return": 0.0} if self.shaping else {}
        return {**super().driven_info(), **own}

    def driven_rules(self) -> Rules:
        rules = super().driven_rules()
        if not self.shaping:
            return rules
        kernels = {"potential": self.potential()}
        kernels["begin_life"] = bind(begin_life, **kernels)
        return rules._replace(
            reset=bind(reset_with_shaping, reset=rules.reset, **kernels),
            step=bind(step_with_shaping, step=rules.step, **kernels),
            describe=bind(describe_with_shaping, describe=rules.describe),
        )
