"""Checks of one world, through `gym.make`."""

import warnings

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.policies import policy
from ecoenvs.api.rollouts import rollout
from ecoenvs.conformance.subject import (
    EPISODE,
    Subject,
    play,
    refused,
    require,
    require_never_overwritten,
    require_same,
    same,
)
from ecoenvs.core.model import Model


def has_picture(model: Model) -> bool:
    return type(model).picture is not Model.picture


def check_gymnasium_checker(subject: Subject) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(subject.single().unwrapped, skip_render_check=not has_picture(subject.model))


def check_reset_leaves_nothing_behind(subject: Subject) -> None:
    actions = subject.actions(3 * EPISODE)
    new = subject.single()
    expected = [new.reset(seed=7), play(new, actions)]
    used = subject.single()
    for steps in (1, EPISODE // 2, EPISODE, 2 * EPISODE + 3):
        used.reset(seed=steps)
        play(used, actions[::-1][:steps])
        again = [used.reset(seed=7), play(used, actions)]
        require_same(again, expected, "a used env, reset with a seed, differs from a new one")


def check_observations_lie_in_their_space(subject: Subject) -> None:
    env = subject.single(max_episode_steps=10 * EPISODE)
    for name in ("random", *subject.scripts()):
        act = policy(env, name)
        observation, _ = env.reset(seed=1)
        for _ in range(10 * EPISODE):
            action = act(observation)  # which refuses an observation outside the space
            observation, reward, terminated, truncated, _ = env.step(action)
            act.learn(reward, observation, terminated)
            kinds = type(reward), type(terminated), type(truncated)
            require(kinds == (float, bool, bool), f"reward and flags have types {kinds}")
            require(np.isfinite(reward), f"a reward was {reward}")
            if terminated or truncated:
                observation, _ = env.reset()
                act.reset()


def check_outputs_are_never_overwritten(subject: Subject) -> None:
    env = subject.single()
    env.reset(seed=2)
    require_never_overwritten(lambda action: play(env, [action]), subject.actions(50))


def check_looking_changes_nothing(subject: Subject) -> None:
    plain, watched = subject.single(), subject.single(render_mode="rgb_array")
    frames = set()

    def look() -> None:
        watched.unwrapped.batch.look()
        if has_picture(subject.model):
            frame = watched.render()
            frames.add((frame.shape, frame.dtype))

    require_same(plain.reset(seed=3), watched.reset(seed=3), "one seed gave two beginnings")
    actions = subject.actions(EPISODE + 5)
    require_same(play(plain, actions), play(watched, actions, look), "looking changed the run")
    require(len(frames) <= 1, f"frames differ in shape or type: {frames}")


def check_time_limit(subject: Subject) -> None:
    for limit in (1, 5):
        env = subject.single(max_episode_steps=limit).unwrapped
        env.reset(seed=4)
        t = 0
        for action in subject.actions(30):
            _, _, terminated, truncated, _ = env.step(action)
            t += 1
            require(truncated == (t == limit), f"truncated={truncated} at step {t} of {limit}")
            if terminated or truncated:
                t = 0
                env.reset()


def check_steps_out_of_order_are_refused(subject: Subject) -> None:
    env = subject.single()
    with refused(ResetNeeded, "a step before reset"):
        env.step(0)
    for seed in range(10):
        env.reset(seed=seed)
        for action in subject.actions(EPISODE):
            if any(env.step(action)[2:4]):
                break
        with refused(ResetNeeded, "a step after the end"):
            env.step(0)


def check_action_types(subject: Subject) -> None:
    env, actions = subject.single(), subject.actions(20).tolist()
    env.reset(seed=5)
    expected = play(env, actions)
    for kind in (np.int64, np.uint8, np.array):
        env.reset(seed=5)
        for bad in (
            -1,
            env.action_space.n,
            1.5,
            1.0,
            float("nan"),
            None,
            "1",
            [0],
            np.zeros(1, int),
        ):
            with refused(ValueError, f"the action {bad!r}"):
                env.step(bad)
        require_same(play(env, map(kind, actions)), expected, f"{kind.__name__} actions differ")


def check_copies_carry_on(subject: Subject) -> None:
    env, actions = subject.single(render_mode="rgb_array"), subject.actions(3 * EPISODE)
    env.reset(seed=6)
    play(env, actions[: EPISODE - 3])
    if has_picture(subject.model):
        env.render()
    copies = subject.copies(env)
    expected = play(env, actions)
    for way, twin in copies.items():
        require_same(play(twin, actions), expected, f"{way} lost part of the episode")


def check_compiled_rollouts_match_steps(subject: Subject) -> None:
    env = subject.single()
    for name in ("random", *subject.scripts()):
        table = rollout(env, name, episodes=4, seed=8, threads=2)
        for row in table:
            act = policy(env, name, seed=int(row["seed"]))
            observation, info = env.reset(seed=int(row["seed"]))
            earned, steps, terminated, truncated = 0.0, 0, False, False
            while not (terminated or truncated):
                observation, reward, terminated, truncated, info = env.step(act(observation))
                act.learn(reward, observation, terminated)
                earned, steps = earned + reward, steps + 1
            stepped = {"return": earned, "steps": steps, "terminated": terminated, **info}
            agree = same({key: row[key] for key in stepped}, stepped)
            require(agree, f"rollout of {name!r} gave {row}, but stepping gave {stepped}")


def check_spec_carries_the_time_limit(subject: Subject) -> None:
    for given, limit in ((-1, None), (10**6, 10**6)):
        spec = subject.single(max_episode_steps=given).spec
        require(spec.max_episode_steps == limit, f"spec.max_episode_steps is not {limit}")
        for again in (gymnasium.make(spec), gymnasium.make_vec(spec, 2)):
            kept = model_of(again).max_episode_steps
            require(kept == limit, f"an env made from a spec has the limit {kept}, not {limit}")


def check_parameters_cannot_be_assigned_in_vain(subject: Subject) -> None:
    env = subject.single()
    for name in type(subject.model).model_fields.keys() - set(dir(type(env.unwrapped))):
        with refused(AttributeError, f"assigning to {name}"):
            env.set_wrapper_attr(name, 1)
    with refused(ValueError, "an unknown option of reset"):
        env.reset(options={"no_such_parameter": 1})
