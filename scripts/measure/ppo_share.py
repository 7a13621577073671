"""How much of PPO's training time goes to our side of `VecEnv.step`."""

import time
from pathlib import Path
from typing import Any

ROLLOUTS = 3
SETTINGS = Path(__file__).parents[2] / "configs" / "baselines.toml"


class Stopwatch:
    """Takes the place of a method, and adds up the time spent in it."""

    def __init__(self, owner: Any, name: str) -> None:
        self.method, self.seconds = getattr(owner, name), 0.0
        setattr(owner, name, self)

    def __call__(self, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = self.method(*arguments)
        self.seconds += time.perf_counter() - start
        return result


def shares(ppo: Any) -> str:
    """Of the interface alone, and of the interface with the rules beneath it."""
    env = ppo.env.unwrapped
    ppo.learn(1)
    whole, rules, start = (
        Stopwatch(env, "step_wait"),
        Stopwatch(env.batch, "run"),
        time.perf_counter(),
    )
    ppo.learn(ROLLOUTS * ppo.n_steps * env.num_envs, reset_num_timesteps=False)
    seconds = time.perf_counter() - start
    return f"{(whole.seconds - rules.seconds) / seconds:.1%} ({whole.seconds / seconds:.1%})"


def ppo_shares() -> str:
    from ecoenvs.sb3 import SharedPPO, make_vec_agents, make_vec_env
    from ecoenvs.sb3.algorithms import Recipe, build, use_one_core
    from ecoenvs.sb3.settings import Plan

    use_one_core()
    plan, lines = Plan(SETTINGS), ["the interface (with the rules): SB3's settings; our baselines'"]
    for env_id, learner in plan.entries():
        if learner in ("ppo", "shared-ppo"):
            recipe = Recipe.of(env_id, learner, plan.choose(env_id, learner)[0])
            make = make_vec_agents if learner == "shared-ppo" else make_vec_env
            env = make(env_id, max(16 // recipe.model.players(), 1), **recipe.keywords())
            usual = SharedPPO("MlpPolicy", env, n_steps=64, seed=0, device="cpu")
            lines.append(f"{env_id} {learner}: {shares(usual)}; {shares(build(recipe))}")
    return "\n".join(lines)
