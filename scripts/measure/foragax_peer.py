"""Print Foragax's steps a second on one of its tasks, such as ForagaxNeverEndingRelearning-v1.

Run it with a Python that has `continual-foragax`. It steps on one core, with a 9 x 9 view and
random actions, inside a compiled scan. The faster of two ways counts: one world, or 32 by `vmap`.
"""

import os
import sys
import time
from typing import Any

STRETCH, SECONDS = 64, 0.5


def rate(task: str, worlds: int) -> float:
    import jax
    from foragax.registry import make

    env = make(task, aperture_size=9)

    def advance(carried: Any, _: None) -> tuple[Any, Any]:
        key, choosing, stepping = jax.random.split(carried[0], 3)
        action = jax.random.randint(choosing, (), 0, env.num_actions)
        observation, world, reward, *_ = env.step(stepping, carried[1], action, env.default_params)
        return (key, world), (observation, reward)

    def begin(key: Any) -> Any:
        return key, env.reset(key, env.default_params)[1]

    def live(carried: Any) -> Any:
        return jax.lax.scan(advance, carried, length=STRETCH)

    keys = jax.random.split(jax.random.key(0), worlds)
    carried = jax.jit(begin)(keys[0]) if worlds == 1 else jax.jit(jax.vmap(begin))(keys)
    stretch = jax.jit(live if worlds == 1 else jax.vmap(live))
    for _ in range(2):
        carried, _ = jax.block_until_ready(stretch(carried))
    steps, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < SECONDS:
        carried, _ = jax.block_until_ready(stretch(carried))
        steps += STRETCH * worlds
    return steps / seconds


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # before JAX counts the cores
    print(round(max(rate(sys.argv[1], worlds) for worlds in (1, 32))))
