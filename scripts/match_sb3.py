"""Draw the learning curves of `ecoenvs.train` and SB3's PPO, with one network and settings."""

import sys
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import ecoenvs
from ecoenvs.display.charts import BLUE, ORANGE, panels
from ecoenvs.learners.network.layers import initial_weights, weight_shapes
from ecoenvs.studies.helpers.estimates import estimate

ROWS, HIDDEN, SEEDS, PARTS = 64, 64, 5, 5
SHARED: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 512,
    "n_epochs": 2,
    "learning_rate": 1e-3,
    "ent_coef": 0.01,
    "gamma": 0.9,
    "gae_lambda": 0.9,
}
PLAIN = {"normalize": False, "anneal": False, "ent_decay": 1, "stagger": 0, "memory": False}
ROLLOUTS = 100
STEPS = ROLLOUTS * ROWS * SHARED["n_steps"]


class SharedLayers(BaseFeaturesExtractor):
    """Two softsign layers beneath both the policy and the value, drawn as ours are."""

    def __init__(self, space: Any, active_inputs: float, seed: int) -> None:
        super().__init__(space, HIDDEN)
        shapes = weight_shapes(space.shape[0], 1, HIDDEN, 2, False)
        drawn = initial_weights(shapes, np.random.RandomState(seed), active_inputs)
        self.layers = torch.nn.Sequential()
        for weights in (drawn["input_weights"], drawn["deep_weights"][0]):
            layer = torch.nn.Linear(*weights.shape)
            layer.weight.data, layer.bias.data = torch.tensor(weights.T.copy()), torch.zeros(HIDDEN)
            self.layers.extend([layer, torch.nn.Softsign()])

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


def theirs(env_id: str, seed: int) -> np.ndarray:
    envs, rewards = ecoenvs.sb3.make_vec_env(env_id, ROWS), []
    active = max(float(np.square(envs.reset()).sum(axis=1).mean()), 1)
    network = {
        "net_arch": [],
        "ortho_init": False,
        "features_extractor_class": SharedLayers,
        "features_extractor_kwargs": {"active_inputs": active, "seed": seed},
        "optimizer_kwargs": {"eps": 1e-8},
    }
    ppo = PPO("MlpPolicy", envs, policy_kwargs=network, seed=seed * ROWS, device="cpu", **SHARED)
    for head in (ppo.policy.action_net, ppo.policy.value_net):
        for weights in head.parameters():
            weights.data.zero_()

    def note(local: dict[str, Any], _: Any) -> bool:
        rewards.append(local["rewards"].mean())
        return True

    ppo.learn(STEPS, note)
    return np.reshape(rewards, (ROLLOUTS, -1)).mean(axis=1)


def ours(env_id: str, seed: int) -> np.ndarray:
    settings: dict[str, Any] = SHARED | PLAIN | {"rows": ROWS, "hidden": HIDDEN, "feedback": False}
    curve = ecoenvs.train(env_id, steps=STEPS, seed=seed, threads=1, **settings).curve
    return np.interp(
        np.arange(1, ROLLOUTS + 1) * STEPS / ROLLOUTS, curve["steps"], curve["reward_per_step"]
    )


def main(path: str) -> None:
    torch.set_num_threads(1)
    figure, axes = panels(columns=2)
    for one, env_id in zip(axes, ("Climate", "Niches"), strict=True):
        for name, run, colour in (("train", ours, BLUE), ("SB3", theirs, ORANGE)):
            curves = np.array([run(env_id, seed) for seed in range(SEEDS)])
            steps = np.arange(1, ROLLOUTS + 1) * STEPS / ROLLOUTS
            one.plot(steps, curves.mean(axis=0), color=colour, label=name)
            one.fill_between(
                steps, curves.min(axis=0), curves.max(axis=0), color=colour, alpha=0.2, lw=0
            )
            parts = curves.reshape(SEEDS, PARTS, -1).mean(axis=2).T
            print(env_id, name, "; ".join(str(estimate(part)) for part in parts), flush=True)
        one.locator_params(axis="x", nbins=4)
        one.set(title=f"{env_id}: mean and range of {SEEDS} seeds", xlabel="steps")
    axes[0].set(ylabel="reward per step")
    axes[0].legend(frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "matched.png")
