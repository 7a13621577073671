"""Checks of the interfaces that show every agent: PettingZoo's, and one row per slot."""

import contextlib
import io
import warnings
from collections import Counter
from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ecoenvs.api.adapters.agents import make_vec_agents
from ecoenvs.api.policies import policy
from ecoenvs.conformance.single import has_picture
from ecoenvs.conformance.subject import (
    EPISODE,
    Subject,
    refused,
    require,
    require_never_overwritten,
    require_same,
)
from ecoenvs.core.observations import select
from ecoenvs.learners.solver.dynamic_model import DynamicModel

# What PettingZoo's tests advise against, and some environments must do.
# Without a list of names, the parallel test also says "No agents present" at each episode's end.
ROSTER_WARNINGS = [r".*possible_agents", r"No agents present$"]
DICT_WARNINGS = [r"Observation is not a NumPy array", r"Observation space for each agent probably"]


def seeded(env: Any) -> Any:
    """PettingZoo's tests reset without a seed, and should still go the same way each time."""
    env.unwrapped.np_random = np.random.default_rng(0)
    env.unwrapped.batch.action_space.seed(0)
    return env


def parallel(subject: Subject, **extra: Any) -> Any:
    return seeded(pettingzoo.make("parallel", subject.env_id, **subject.all_agents(**extra)))


def aec(subject: Subject, **extra: Any) -> Any:
    return seeded(pettingzoo.make("aec", subject.env_id, **subject.all_agents(**extra)))


def play_parallel(env: Any, steps: int) -> list[Any]:
    rng, record = np.random.default_rng(0), []
    for _ in range(steps):
        actions = rng.integers(env.batch.action_count, size=len(env.agents))
        record.append(env.step(dict(zip(env.agents, actions, strict=True))))
        if not env.agents:
            record.append(env.reset())
    return record


def check_pettingzoo_tests(subject: Subject) -> None:
    with warnings.catch_warnings(action="ignore"):  # it imports its own games in a deprecated way
        from pettingzoo import test as zoo
    model = subject.model
    allowed = ROSTER_WARNINGS * getattr(model, "breeds", False)
    allowed += DICT_WARNINGS * isinstance(model.observation_space(), spaces.Dict)
    allowed += [".* is a single number"] * (spaces.flatdim(model.observation_space()) == 1)
    allowed += [".* is all zeros"] * isinstance(model, DynamicModel)  # it sees its state, even 0
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("error")
        for pattern in allowed:
            warnings.filterwarnings("ignore", pattern)
        zoo.parallel_api_test(parallel(subject), num_cycles=EPISODE)
        if getattr(model, "breeds", False):
            with warnings.catch_warnings(action="error"):  # the roster has no such excuse
                zoo.parallel_api_test(parallel(subject, roster=True), num_cycles=EPISODE)
        zoo.parallel_seed_test(lambda: parallel(subject), num_cycles=EPISODE)
        zoo.api_test(aec(subject), num_cycles=5)
        zoo.state_test(aec(subject), parallel(subject), num_cycles=2)
        if has_picture(model):
            zoo.render_test(lambda **mode: aec(subject, **mode, max_episode_steps=1))


def check_each_agent_finishes_once(subject: Subject) -> None:
    env = parallel(subject, max_episode_steps=5 * EPISODE)
    for name in ("random", *subject.scripts()[:1]):
        act = policy(env, name)
        observations, _ = env.reset(seed=30)
        met, finished = set(env.agents), Counter[str]()
        while before := list(env.agents):
            outcome = env.step({agent: act(observations[agent]) for agent in before})
            observations, _, terminations, truncations, _ = outcome
            newborn = set(env.agents) - set(before)
            require(met.isdisjoint(newborn), "a name was used twice")
            met |= newborn
            keyed = all(part.keys() == {*before, *newborn} for part in outcome)
            require(keyed, "the dicts are not keyed by the previous agents and the newborn")
            ended = {agent for agent in observations if terminations[agent] or truncations[agent]}
            require(ended == set(before) - set(env.agents), "flags and `agents` disagree")
            finished.update(ended)
        require(finished == Counter(met), "not every agent finished exactly once")
    with refused(ResetNeeded, "a step after the end"):
        env.step({})


def check_turns_match_parallel_steps(subject: Subject) -> None:
    """Over a whole episode, with its births and deaths."""
    together, in_turn = parallel(subject), aec(subject)
    count = together.batch.action_count
    expected = {agent: [0.0] for agent in together.reset(seed=36)[0]}

    def choice(agent: str, history: list[float]) -> int:
        return (sum(agent.encode()) + len(history)) % count

    while together.agents:
        actions = {agent: choice(agent, expected[agent]) for agent in together.agents}
        for agent, reward in together.step(actions)[1].items():
            expected.setdefault(agent, []).append(reward)
    in_turn.reset(seed=36)
    rewards: dict[str, list[float]] = {}
    for agent in in_turn.agent_iter():
        _, reward, terminated, truncated, _ = in_turn.last()
        rewards.setdefault(agent, []).append(reward)
        in_turn.step(None if terminated or truncated else choice(agent, rewards[agent]))
    require_same(rewards, expected, "taking turns gave other lives than stepping together")


def check_bad_agent_actions_are_refused(subject: Subject) -> None:
    env, twin = parallel(subject), parallel(subject)
    with refused(ResetNeeded, "a step before reset"):
        env.step({})
    require_same(env.reset(seed=31), twin.reset(seed=31), "one seed gave two beginnings")
    fine = dict.fromkeys(env.agents[1:], 0)
    with refused(ValueError, "a missing action"):
        env.step(fine)
    for bad in (-1, env.batch.action_count, 1.5, float("nan"), None):
        with refused(ValueError, f"the action {bad}"):
            env.step(fine | {env.agents[0]: bad})
    env.state()
    runs = play_parallel(env, 10), play_parallel(twin, 10)
    require_same(runs[0], runs[1], "refused actions or state() changed the run")


def check_agent_rows_match_pettingzoo(subject: Subject) -> None:
    rows = make_vec_agents(subject.env_id, 2, threads=2, **subject.all_agents())
    listed, slots = parallel(subject, roster=True), rows.batch.slots
    names = listed.possible_agents
    batched, info = rows.reset(seed=32)
    observations, infos = listed.reset(seed=33)
    for actions in subject.actions(EPISODE, 2 * slots):
        for slot, name in enumerate(names):
            require_same(observations[name], select(batched, slots + slot), "observations differ")
            require(infos[name]["alive"] == info["alive"][slots + slot], "alive flags differ")
        batched, paid, _, _, info = rows.step(actions)
        observations, rewards, _, _, infos = listed.step(
            dict(zip(names, actions[slots:], strict=True))
        )
        require_same(list(rewards.values()), paid[slots:].tolist(), "rewards differ")
        if not listed.agents:
            break


def check_agent_outputs_are_never_overwritten(subject: Subject) -> None:
    rows, env = make_vec_agents(subject.env_id, 3, **subject.all_agents()), parallel(subject)
    rows.reset(seed=34)
    require_never_overwritten(rows.step, subject.actions(50, rows.num_envs))
    env.reset(seed=34)
    require_never_overwritten(lambda _: play_parallel(env, 1), range(50))


def check_agent_copies_carry_on(subject: Subject) -> None:
    env = parallel(subject)
    env.reset(seed=35)
    play_parallel(env, EPISODE - 5)
    copies, expected = subject.copies(env), play_parallel(env, EPISODE)
    for way, twin in copies.items():
        require_same(play_parallel(twin, EPISODE), expected, f"{way} lost part of the episode")


def check_masks_and_state_only_look(subject: Subject) -> None:
    """Asking for them changes nothing, and the compact state keeps within its space."""
    asked, left = (make_vec_agents(subject.env_id, 2, **subject.all_agents()) for _ in range(2))
    asked.reset(seed=38), left.reset(seed=38)
    for actions in subject.actions(EPISODE + 2, asked.num_envs):
        masks, state = asked.action_masks(), asked.state()
        space = asked.single_state_space
        outside = ~((space.low <= state) & (state <= space.high)).all(axis=0)
        wrong = np.array(asked.state_names)[outside].tolist()
        require(not wrong, f"the global state's {wrong} left the range that its space allows")
        again = asked.action_masks(), asked.state()
        require_same((masks, state), again, "mask_actions or summary draws, or changes the world")
        outcomes = asked.step(actions), left.step(actions)
        require_same(*outcomes, "mask_actions or summary changed the run")


def check_rows_report_each_life(subject: Subject) -> None:
    """A model with fixed agents must keep its promise."""
    rows = make_vec_agents(subject.env_id, **subject.all_agents())
    _, info = rows.reset(seed=37)
    lives: dict[int, list[float]] = {}
    for actions in subject.actions(3 * EPISODE, rows.num_envs):
        acting = np.flatnonzero(info["alive"]).tolist()
        _, rewards, terminated, truncated, info = rows.step(actions)
        for row in acting:
            lives.setdefault(row, []).append(rewards[row])
        ended = terminated | truncated
        if rows.model.has_fixed_agents():
            require(ended.all() or not ended.any(), "fixed_agents is True, but one died early")
            continue
        for row in np.flatnonzero(ended).tolist():
            life, told = lives.pop(row), info["episode"]
            agree = np.isclose(told["r"][row], sum(life)) and told["l"][row] == len(life)
            require(agree, f"a life of {len(life)} steps earned {sum(life)}, unlike {told}")
