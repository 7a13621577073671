"""Stable-Baselines3's PPO in one unbroken life.

With one world, nearly all of PPO's time goes on calling torch at each step. So here a compiled copy
of the actor lives each rollout, and torch sees it once, to learn from it.
"""

import itertools
import math
from typing import Any

import numpy as np

import ecoenvs.sb3  # noqa: F401  (it says which extra to install)

# isort: split
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.kit import Behaviour, Fields, Model, Policy, Row, blank, kernel, uniform
from ecoenvs.sb3 import make_vec_env

WIDTH = 64  # of both hidden layers of SB3's MlpPolicy
LAYERS = ("first", "second", "last")


@kernel
def feed(layer: Row, inputs: np.ndarray) -> None:
    outputs = layer.outputs
    for unit in range(len(outputs)):
        outputs[unit] = layer.bias[unit]
    for place in range(len(inputs)):
        value = inputs[place]
        if value != 0:  # views of a grid are mostly zeros
            weights = layer.weights[place]
            for unit in range(len(outputs)):
                outputs[unit] += value * weights[unit]


@kernel
def squash(units: np.ndarray) -> None:
    for unit in range(len(units)):
        units[unit] = 1 - 2 / (math.exp(2 * min(units[unit], 20.0)) + 1)  # tanh, but quicker


@kernel
def act(mind: Row, observation: np.ndarray) -> int:
    feed(mind.first, observation)
    squash(mind.first.outputs)
    feed(mind.second, mind.first.outputs)
    squash(mind.second.outputs)
    feed(mind.last, mind.second.outputs)
    logits, best, chosen = mind.last.outputs, -np.inf, 0
    for action in range(len(logits)):  # the highest after Gumbel noise is a draw from the softmax
        noisy = logits[action] - math.log(-math.log(1 - uniform(mind.rng)))
        if noisy > best:
            best, chosen = noisy, action
    seen = mind.observations[mind.step]
    for place in range(len(observation)):
        seen[place] = observation[place]
    mind.actions[mind.step] = chosen
    return chosen


@kernel
def note_reward(mind: Row, reward: float, observation: np.ndarray, terminated: bool) -> None:
    mind.rewards[mind.step] = reward
    mind.step = (mind.step + 1) % len(mind.rewards)


class Actor(Policy):
    """Samples actions as an `MlpPolicy` does, and remembers its latest rollout."""

    rollout_steps: int
    """How many steps it remembers."""

    def memory(self, model: Model) -> Fields:
        space: Any = model.observation_space()
        sizes = itertools.pairwise([*space.shape, WIDTH, WIDTH, len(model.action_names())])
        layers = {
            name: {
                "weights": blank(np.float32, inputs, units),
                "bias": blank(np.float32, units),
                "outputs": blank(np.float32, units),
            }
            for name, (inputs, units) in zip(LAYERS, sizes, strict=True)
        }
        return layers | {
            "observations": blank(np.float32, self.rollout_steps, *space.shape),
            "actions": blank(np.int64, self.rollout_steps),
            "rewards": blank(np.float32, self.rollout_steps),
            "step": 0,
        }

    def behaviour(self, model: Model) -> Behaviour:
        return Behaviour(act, learn=note_reward)


class LifelongPPO:
    """PPO in the world that `reset(seed=seed)` begins, with no time limit and no reset.

    The world must have one agent, who sees a flat array and never dies. `keywords` are the world's,
    and `settings` are PPO's, which keeps its default network and constant rates.
    """

    def __init__(self, env_id: str, seed: int, settings: dict[str, Any], **keywords: Any) -> None:
        env = make_vec_env(env_id, max_episode_steps=-1, **keywords)
        self.ppo = PPO("MlpPolicy", env, seed=seed % 2**32, device="cpu", **settings)
        self.ppo.set_logger(Logger(None, []))
        self.life = CompiledRunner(env.model, Actor(rollout_steps=self.ppo.n_steps), 1)
        self.life.reseed(np.uint64(seed))
        self._copy_weights()

    def run(self, steps: int) -> None:
        """Live until the age of `steps`, learning at the end of each rollout."""
        while (due := self.ppo.num_timesteps + self.ppo.n_steps) <= steps:
            self.life.run(steps=due)
            self._fill_buffer()
            self.ppo.train()
            self.ppo.num_timesteps = due
            self._copy_weights()
        self.life.run(steps=steps)

    def frozen(self) -> CompiledRunner:
        """A copy of the agent and of its world, in which it lives on and learns no more."""
        life = self.life
        copy = CompiledRunner(life.model, life.policy, 1, like=life.minds)
        life.model.restore(copy.worlds, life.model.export(life.worlds))
        copy.outputs["observation"][:] = life.outputs["observation"]
        copy.minds["rng"][:] = life.minds["rng"]
        copy.steps[:], copy.total_reward[:] = life.steps, life.total_reward
        return copy

    def _copy_weights(self) -> None:
        policy: Any = self.ppo.policy
        linear = [*policy.mlp_extractor.policy_net[::2], policy.action_net]
        for name, layer in zip(LAYERS, linear, strict=True):
            self.life.minds[name]["weights"][0] = layer.weight.detach().numpy().T
            self.life.minds[name]["bias"][0] = layer.bias.detach().numpy()

    def _fill_buffer(self) -> None:
        """As `collect_rollouts` would have, but in one batch."""
        ppo, buffer = self.ppo, self.ppo.rollout_buffer
        seen, actions, rewards = (
            self.life.minds[name][0] for name in ("observations", "actions", "rewards")
        )
        with torch.no_grad():
            judged = ppo.policy.evaluate_actions(torch.as_tensor(seen), torch.as_tensor(actions))
            last = ppo.policy.predict_values(torch.as_tensor(self.life.outputs["observation"]))
        values = judged[0].numpy().ravel()
        surprises = rewards + ppo.gamma * np.append(values[1:], last.item()) - values
        decay = ppo.gamma * ppo.gae_lambda
        backwards = itertools.accumulate(
            surprises[::-1].tolist(), lambda later, now: now + decay * later
        )
        buffer.reset()
        buffer.observations[:, 0], buffer.actions[:, 0, 0] = seen, actions
        buffer.values[:, 0], buffer.log_probs[:, 0] = values, judged[1].numpy()
        buffer.advantages[::-1, 0] = list(backwards)
        buffer.returns, buffer.full = buffer.advantages + buffer.values, True
