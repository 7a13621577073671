"""Playing an environment by hand, and watching a policy in a window or a GIF."""

import itertools
import secrets
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import adapter_of
from ecoenvs.api.adapters.single import Env
from ecoenvs.api.solution import Solution
from ecoenvs.api.whole_world import WholeWorld
from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath
from ecoenvs.core.model import Model
from ecoenvs.core.progress import progress
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.gif import MOST_FRAMES, write_gif
from ecoenvs.display.window import Window
from ecoenvs.learners.player import Player

Act = Callable[[Any], Any] | Solution


def key_actions(model: Model) -> dict[str, int]:
    count = len(model.action_names())
    digits = {str(action): action for action in range(min(count, 10))}
    return {key: action for key, action in (dict(model.keys) | digits).items() if action < count}


def controls(model: Model) -> str:
    keys = key_actions(model)
    lines = [
        f"  {name}: {', '.join(key for key in keys if keys[key] == action)}"
        for action, name in enumerate(model.action_names())
        if action in keys.values()
    ]
    return "\n".join(["Keys:", *lines, "  quit: escape"])


def play(env: Any, seed: int | None = None) -> Iterator[float]:
    """Let the keyboard act until the window is closed, yielding the score of each episode."""
    adapter = adapter_of(env)
    keys, idle = key_actions(adapter.model), adapter.model.idle_action
    env.reset(seed=seed)
    window, score = Window(adapter.env_id, adapter.model.render_fps, required=True), 0.0
    while not window.dismissed:
        window.show(adapter.picture())
        down = window.pressed or ([] if idle is None else window.held)
        action = next((keys[key] for key in reversed(down) if key in keys), idle)
        if action is not None and not window.dismissed:
            _, reward, terminated, truncated, _ = env.step(action)
            score += reward
            if terminated or truncated:
                yield score
                for _ in range(window.fps):  # a second in which to see how it ended
                    window.show(adapter.picture())
                score = 0.0
                env.reset()
    yield score


def env_of(agent: Any, config: FilePath | None = None, **changes: Any) -> Any:
    """The world that an agent trained in, with any parameters changed, and all that it played."""
    changes = ({} if config is None else read_config(config)) | changes
    model = agent.model.replace(**changes)
    return (WholeWorld if model.players() > 1 else Env)(agent.env_id, stored_model=model)


def frames_of_clones(
    model: Model, player: Player, steps: int | None, every: int, seed: int
) -> Iterator[np.ndarray]:
    """Pictures of a world in which each founder and each newborn begins with the player's mind."""
    lives = CompiledRunner(model, player.policy, 1, like=player.minds)
    lives.reseed(np.uint64(seed))
    world = lives.worlds.row()
    for step in itertools.count(1) if steps is None else range(1, steps + 1):
        lives.run(steps=step)
        if step % every == 0:
            yield model.picture(world)


def frames(
    env: Any, act: Act, steps: int | None, every: int, seed: int | None
) -> Iterator[np.ndarray]:
    """Pictures of a policy at work, one episode after another."""
    adapter = adapter_of(env)
    act = act.player() if isinstance(act, Solution) else act
    seed = secrets.randbits(53) if seed is None else seed
    observation, _ = env.reset(seed=seed)
    yield adapter.picture()
    if isinstance(act, Player) and adapter.batch.slots > 1:
        yield from frames_of_clones(adapter.model, act, steps, every, seed)
        return
    for step in itertools.count(1) if steps is None else range(1, steps + 1):
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        if hasattr(act, "learn"):
            act.learn(reward, observation, terminated)
        if step % every == 0:
            yield adapter.picture()
        if terminated or truncated:
            observation, _ = env.reset()
            getattr(act, "reset", lambda: None)()


def show(pictures: Iterable[np.ndarray], title: str, fps: int) -> None:
    window = Window(title, fps, required=True)
    for frame in pictures:
        window.show(frame)
        if window.dismissed:
            break
    window.close()


def save_gif(pictures: Iterable[np.ndarray], count: int, path: FilePath, fps: int) -> None:
    if count > MOST_FRAMES:
        raise ValueError(f"{count:,} frames are more than a GIF may have ({MOST_FRAMES:,})")
    with progress("Recording", count) as report:

        def counted() -> Iterator[np.ndarray]:
            for done, frame in enumerate(pictures):
                report(done)
                yield frame

        write_gif(path, counted(), fps)


def watch(env: Any, act: Act, steps: int | None, every: int = 1, seed: int | None = None) -> None:
    adapter = adapter_of(env)
    show(frames(env, act, steps, every, seed), adapter.env_id, adapter.model.render_fps)


def record(
    env: Any, act: Act, path: FilePath, steps: int, every: int = 1, seed: int | None = None
) -> None:
    """Write a GIF of a policy at work, with a frame for `every` so many steps."""
    pictures = frames(env, act, steps, every, seed)
    save_gif(pictures, steps // every + 1, path, adapter_of(env).model.render_fps)
