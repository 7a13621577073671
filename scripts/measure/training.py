"""`ecoenvs.train` beside Stable-Baselines3's PPO, each with its own settings for the id."""

import tempfile
import time
from typing import Any

import ecoenvs
from ecoenvs.api.scores import UNSEEN_SEED
from measure.timing import Timer

SECONDS = 2.0
EPISODES = 64


def ours(env_id: str, threads: int = 1, **settings: Any) -> Timer:
    """Agent steps a second, over a whole short run."""

    def rate() -> float:
        last = ecoenvs.train(env_id, seconds=SECONDS, threads=threads, **settings).curve[-1]
        return last["steps"] / last["seconds"]

    return rate


def recipe(env_id: str, learner: str, **changes: Any) -> Any:
    from ecoenvs.sb3.algorithms import Recipe, use_one_core
    from ecoenvs.sb3.settings import Plan

    use_one_core()
    return Recipe.of(env_id, learner, Plan("baselines").choose(env_id, learner, changes)[0])


def stable_baselines(env_id: str, learner: str = "ppo") -> Timer:
    """The steps of empty slots do not count, as they do not in ours."""
    from ecoenvs.sb3.algorithms import build

    ppo, lived = build(recipe(env_id, learner)), [0]
    ppo.learn(1)

    def count(local: dict[str, Any], _: Any) -> bool:
        lived[0] += int(ppo.env.unwrapped.batch.alive.sum())
        return True

    def rate() -> float:
        lived[0], began = 0, time.perf_counter()
        while (seconds := time.perf_counter() - began) < SECONDS:
            ppo.learn(1, count, reset_num_timesteps=False)
        return lived[0] / seconds

    return rate


def other_ids() -> str:
    lines = [""]
    for env_id, learner in (
        ("BirdForaging", "ppo"),
        ("RiftValley", "shared-ppo"),
        ("JellyBean", "ppo"),
    ):
        theirs, rate = stable_baselines(env_id, learner)(), ours(env_id)()
        lines.append(
            f"{env_id}: {rate:,.0f} steps/s, {rate / theirs:.0f} times SB3's {theirs:,.0f}"
        )
    return "\n".join(lines)


def time_to_score() -> str:
    """Each trainer's budget grows by two fifths until a whole run of that length is good enough."""
    from ecoenvs.sb3.scoring import score
    from ecoenvs.sb3.settings import Trial
    from ecoenvs.sb3.training import train

    def mean(policy: Any) -> float:
        return ecoenvs.rollout("Climate", policy, EPISODES, UNSEEN_SEED)["return"].mean()

    def run_ours(steps: int) -> tuple[float, float]:
        agent = ecoenvs.train("Climate", steps=steps, threads=1)
        return mean(agent), agent.curve["seconds"][-1]

    def run_theirs(steps: int) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            agent = train(recipe("Climate", "ppo", steps=steps), folder)
        return score(agent, Trial(episodes=EPISODES, horizon=1)).mean(), agent.seconds

    wanted, lines = 0.93 * mean("reference"), [""]
    for name, run in (("ours", run_ours), ("SB3", run_theirs)):
        for steps in (round(500_000 * 1.4**rung) for rung in range(8)):
            earned, seconds = run(steps)
            if earned >= wanted:
                break
        lines.append(f"{name}: {earned:,.0f} of {wanted:,.0f} in {steps:,} steps, {seconds:.2f} s")
    return "\n".join(lines)
