"""Stable-Baselines3 on our environments. It needs the `sb3` extra."""

from typing import Any

try:
    from ecoenvs.api.adapters.sb3_env import AgentsVecEnv, VecEnv
    from ecoenvs.sb3.agent import load_agent
    from ecoenvs.sb3.shared_ppo import SharedPPO
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: install ecoenvs with its [sb3] extra") from error

__all__ = ["SharedPPO", "load_agent", "make_vec_agents", "make_vec_env"]


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **keywords: Any) -> VecEnv:
    """A native, monitored `VecEnv`. Keywords are `threads`, `render_mode` and the model's."""
    return VecEnv(env_id, n_envs, seed=seed, **keywords)


def make_vec_agents(
    env_id: str, num_worlds: int = 1, seed: int | None = None, **keywords: Any
) -> VecEnv:
    """As `make_vec_env`, with a row for every agent of every world, to train a shared policy."""
    return AgentsVecEnv(env_id, num_worlds, seed=seed, **keywords)
