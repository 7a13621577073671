"""One run: call the method, and measure the agent that it returns, as its track requires."""

import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import for_one_player
from ecoenvs.api.learning import learn, solve
from ecoenvs.api.rollouts import rollout, steps_of
from ecoenvs.benchmark import agents
from ecoenvs.benchmark.protocol import ADAPT, EXACT, SOCIAL, Measure, TaskRules
from ecoenvs.benchmark.scenarios import SCENARIOS
from ecoenvs.benchmark.task import POINTS, SCORING_SEED, ScoredLife, Task
from ecoenvs.core.model import Model
from ecoenvs.core.observations import select
from ecoenvs.core.policy import Policy
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.run.batch import Batch
from ecoenvs.learners.player import Player
from ecoenvs.training.agent import Agent

STEP_COUNTS = "steps_trained", "steps_lived", "num_timesteps"  # a user's, our SB3 agents', SB3's

Method = Callable[[Task], Any]


def is_compiled(agent: Any) -> bool:
    return isinstance(agent, str | Policy | Player)


def exact_value(model: Model, agent: Any) -> float:
    """The expected return, by backward induction over the agent's chances in every state."""
    if is_compiled(agent):
        return solve(model).evaluate(agent).start_value
    one = agents.unbatched(agent)

    def answer(observation: Any) -> Any:
        given = np.asarray(getattr(agents.begun(one), "chances", one)(observation))
        return given.astype(float) if given.ndim else agents.one_action(given[()])

    return solve(model).evaluate(answer).start_value


def returns_in_python(model: Model, team: Any, seeds: list[int]) -> np.ndarray:
    batch = Batch(model, len(seeds))
    batch.reset(seeds)
    returns = np.zeros(batch.rows)
    for acted in steps_of(batch, team, batched=True):
        returns += acted * batch.reward
        if hasattr(team, "learn"):
            seen = select(batch.latest(), np.arange(batch.rows))
            team.learn(batch.reward.copy(), seen, batch.terminated.copy())
    return returns.reshape(len(seeds), -1).mean(axis=1)


def episode_returns(model: Model, agent: Any, episodes: int, seed: int) -> np.ndarray:
    """Each episode, and each agent in it, begins from the agent as it was given."""
    if is_compiled(agent):
        return rollout(model, agent, episodes, seed, threads=1)["return"]
    seeds = replicate_seeds(seed, episodes).tolist()
    if agents.is_batched(agent):
        return returns_in_python(model, copy.deepcopy(agent), seeds)
    return np.concatenate(
        [
            returns_in_python(model, agents.Copies(agent, model.players(), one), [one])
            for one in seeds
        ]
    )


def live_out(life: ScoredLife, agent: Any) -> None:
    one = agents.unbatched(agent)
    observation = life.observation if life.steps else life.reset()[0]
    tell = getattr(agents.begun(one), "learn", lambda *outcome: None)
    for _ in range(life.steps, life.length):
        observation, reward, *_ = life.step(agents.one_action(one(observation)))
        tell(reward, observation, False)


def reward_rates(task: Task, model: Model, agent: Any) -> np.ndarray:
    """In each hundredth of a life. A method may have lived any part of it by its own loop."""
    has_begun = "life" in vars(task) and task.life.steps > 0
    if is_compiled(agent) and not has_begun:
        points = [task.life_steps * (point + 1) // POINTS for point in range(POINTS)]
        seed = SCORING_SEED + task.seed
        return learn(model, agent, 1, steps=points, seed=seed, threads=1, keep=0).reward_rate[0]
    if agent is None and task.life.steps < task.life_steps:
        raise ValueError(
            f"the method returned no agent, and lived {task.life.steps:,} of the life's "
            f"{task.life_steps:,} steps"
        )
    if task.life.steps < task.life_steps:
        live_out(task.life, agents.as_python_agent(agent))
    return task.life.reward_rates()


def steps_trained(agent: Any) -> int | None:
    if isinstance(agent, Agent):
        return int(agent.curve["steps"].max(initial=0))
    if isinstance(agent, str | Policy):
        return 0
    counts = (getattr(agent, name, None) for name in STEP_COUNTS)
    return next((int(count) for count in counts if count is not None), None)


def scored_model(rules: TaskRules, measure: Measure) -> Model:
    if rules.track != SOCIAL:
        return for_one_player(rules.model())
    view = {name: rules.parameters[name] for name in rules.parameters.keys() & {"observation"}}
    return SCENARIOS[measure.name].model().replace(**view)


def measure_run(method: Method, rules: TaskRules, run: int) -> dict[str, Any]:
    """Its raw `samples` by measure, whose means are scored, and any curve of reward per step."""
    began, task = time.process_time(), Task(rules, run)
    agent = method(task)
    steps, curve = steps_trained(agent), []
    if isinstance(agent, Agent):
        curve = agent.curve[["steps", "reward_per_step"]].tolist()
    if rules.track == ADAPT:
        rates = reward_rates(task, rules.model(), agent)
        samples: list[Any] = [[rates.mean()]]
        curve = [((point + 1) * rules.life // POINTS, rate) for point, rate in enumerate(rates)]
    else:
        agent = agent if is_compiled(agent) else agents.as_python_agent(agent)
        samples = [
            [exact_value(rules.model(), agent)]
            if rules.track == EXACT
            else episode_returns(scored_model(rules, one), agent, one.episodes, SCORING_SEED + run)
            for one in rules.measures
        ]
    return {
        "samples": {
            one.name: list(map(float, values))
            for one, values in zip(rules.measures, samples, strict=True)
        },
        "curve": [[int(step), float(f"{rate:.6g}")] for step, rate in curve],
        "steps_trained": steps,
        "cpu_seconds": round(time.process_time() - began, 1),
    }
