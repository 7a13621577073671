"""Checks of a model's own kernels. They run first, because they can say just what is wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.conformance.subject import EPISODE, Subject, play, require, same
from ecoenvs.core.jit import errors
from ecoenvs.core.jit.kernel import Kernel
from ecoenvs.core.run import driver


def blame(rule: Kernel, problem: str) -> str:
    """The problem, with the place of the kernel if it is the user's."""
    if not errors.is_users(rule):
        return problem
    return errors.pointing_at(rule.__code__, None, problem)


def entry(name: str, wrong: np.ndarray) -> str:
    """The first entry that is `wrong`, as its author would write it."""
    return f"{name}{np.argwhere(wrong)[0].tolist() if wrong.ndim else ''}"


def moments(subject: Subject) -> Iterator[Any]:
    """A batch of one world, after each reset and each step of random play."""
    batch = subject.single(max_episode_steps=10 * EPISODE).unwrapped.batch
    batch.reset(seed=0)
    for action in subject.actions(15 * EPISODE, 1):
        yield batch
        batch.step(action)


def boxes(space: Any, observation: Any, name: str = "out") -> Iterator[tuple[Any, ...]]:
    """The name, values and bounds of each part of an observation."""
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield from boxes(part, observation[key], f"{name}.{key}")
    elif isinstance(space, spaces.Discrete):
        yield name, np.array([observation]), space.start, space.start + space.n - 1
    else:
        yield name, observation, space.low, space.high


def check_observe_keeps_within_bounds(subject: Subject) -> None:
    for batch in moments(subject):
        for name, values, low, high in boxes(batch.observation_space, batch.observation_of(0)):
            if (wrong := ~((low <= values) & (values <= high))).any():
                value, least, most = (a[wrong][0] for a in np.broadcast_arrays(values, low, high))
                problem = (
                    f"{entry(name, wrong)} was {value} after {batch.worlds['t'][0]} step(s), "
                    f"but observation_space() allows {least} to {most}."
                )
                raise AssertionError(blame(batch.model.rules().observe, problem))


def check_observe_fills_everything(subject: Subject) -> None:
    """What is left unfilled shows what was there before, so two fillings will differ."""
    for batch in moments(subject):
        looks = []
        for filling in (0, 1):
            for path, array in batch.outputs.arrays():
                if path.startswith("observation"):
                    array[:] = filling
            batch.run(driver.LOOK)
            looks.append(boxes(batch.observation_space, batch.observation_of(0)))
        for (name, first, *_), (_, second, *_) in zip(*looks, strict=True):
            if not same(first, second):
                problem = f"observe leaves {entry(name, first != second)} unset, or it draws."
                raise AssertionError(blame(batch.model.rules().observe, problem))


def own_state(env: Any) -> dict[str, np.ndarray]:
    """The fields at the top of `state()`. Nested ones, such as land, hold pools with spare room."""
    worlds = env.unwrapped.batch.worlds
    fields = {name: worlds[name] for name in env.unwrapped.model.state()}
    return {name: field.copy() for name, field in fields.items() if isinstance(field, np.ndarray)}


def check_reset_sets_all_state(subject: Subject) -> None:
    """A field that is left as it was counts only if the run shows it: some are mere workspace."""
    actions = subject.actions(5 * EPISODE)
    new, used = subject.single(), subject.single()
    beginning = new.reset(seed=7)
    fresh, expected = own_state(new), [beginning, play(new, actions)]
    for steps in (1, EPISODE // 2, 5 * EPISODE - 1):
        used.reset(seed=steps)
        play(used, subject.actions(steps))
        beginning = used.reset(seed=7)
        stale = [name for name, field in own_state(used).items() if not same(field, fresh[name])]
        problem = f"reset leaves {', '.join(stale)} as in the last episode."
        is_harmless = not stale or same([beginning, play(used, actions)], expected)
        require(is_harmless, blame(subject.model.rules().reset, problem))


def check_actions_have_names(subject: Subject) -> None:
    names, count = subject.model.actions, subject.model.action_space().n
    is_named = len(set(names)) == count and all(isinstance(name, str) for name in names)
    require(is_named, f"{count} actions need as many different names, not {names}")
