"""RLlib's PPO learns to forage in Climate, from a native vector env in a worker process.

pip install . -r examples/requirements-rllib.txt
python examples/rllib_single.py
"""

from typing import Any

import gymnasium as gym
import local_ray
from ray.rllib.algorithms.ppo import PPOConfig
from rich.progress import track
from scores import drawing_from, show

ID = "ecoenvs:ecoenvs/Climate-v0"  # the prefix makes each worker import ecoenvs
KEYWORDS: dict[str, Any] = {"view_radius": 2, "max_episode_steps": 500}
ITERATIONS, EPISODES = 20, 60

local_ray.start()
algorithm = (
    PPOConfig()
    .environment(ID, env_config=KEYWORDS)
    .env_runners(
        num_env_runners=1,
        num_envs_per_env_runner=64,
        gym_env_vectorize_mode="vector_entry_point",
    )
    .training(
        train_batch_size_per_learner=4096,
        minibatch_size=512,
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
module = algorithm.get_module()
policy = drawing_from(lambda seen: module.forward_inference({"obs": seen})["action_dist_inputs"])

env = gym.make(ID, **KEYWORDS)
show("random", env, "random", EPISODES)
show("reference", env, "reference", EPISODES)
show("before", env, policy, EPISODES)
for _ in track(range(ITERATIONS), "Training", transient=True):
    algorithm.train()
show("after", env, policy, EPISODES)
algorithm.stop()
