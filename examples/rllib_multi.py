"""RLlib's PPO trains one policy for a band of foragers in Commons, through PettingZoo.

pip install . -r examples/requirements-rllib.txt
python examples/rllib_multi.py
"""

from typing import Any

import local_ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env
from rich.progress import track
from scores import drawing_from, show

import ecoenvs

KEYWORDS = {"num_agents": 8, "view_radius": 2, "max_episode_steps": 100}
ITERATIONS, EPISODES = 20, 30


def band(keywords: dict[str, Any]) -> Any:
    return ecoenvs.parallel_env("ecoenvs/Commons-v0", **keywords)


local_ray.start()
register_env("commons", lambda keywords: ParallelPettingZooEnv(band(keywords)))
algorithm = (
    PPOConfig()
    .environment("commons", env_config=KEYWORDS)
    .env_runners(num_env_runners=1, num_envs_per_env_runner=4)
    .multi_agent(policies={"forager"}, policy_mapping_fn=lambda agent, *_, **__: "forager")
    .training(
        train_batch_size_per_learner=400,  # steps of a world, each with eight agents
        minibatch_size=400,
        num_epochs=3,
        lr=3e-3,
        gamma=0.9,
        lambda_=0.8,
        entropy_coeff=0.01,
    )
    .rl_module(model_config={"fcnet_hiddens": [64, 64]})
    .debugging(seed=0)
    .build_algo()
)
module = algorithm.get_module("forager")
policy = drawing_from(lambda seen: module.forward_inference({"obs": seen})["action_dist_inputs"])

env = band(KEYWORDS)
show("random", env, "random", EPISODES)
show("reference", env, "reference", EPISODES)
show("before", env, policy, EPISODES)
for _ in track(range(ITERATIONS), "Training", transient=True):
    algorithm.train()
show("after", env, policy, EPISODES)
algorithm.stop()
