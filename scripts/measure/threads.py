"""How speed grows with threads, up to as many as this machine has cores."""

import statistics
from collections.abc import Callable
from functools import partial

from ecoenvs.core.resources import all_cores
from measure.timing import Timer, agent_rows, lifetimes, vector

WORK: dict[str, Callable[..., Timer]] = {
    "Climate, 1,024 worlds": partial(vector, "ecoenvs/Climate-v0", 1024, observation="symbols"),
    "Climate, 4,096 worlds": partial(vector, "ecoenvs/Climate-v0", 4096, observation="symbols"),
    "the same, flat": partial(vector, "ecoenvs/Climate-v0", 4096),
    "Commons, 64 x 256": partial(agent_rows, "Commons", 64, num_agents=256, observation="symbols"),
    "BirdForaging, 4,096 worlds": partial(vector, "ecoenvs/BirdForaging-v0", 4096),
    "Climate, reference lives": partial(lifetimes, "Climate", "reference", 256, 1000),
}


def scaling() -> str:
    """Millions of steps a second, and in brackets the gain over one thread."""
    counts = [2**power for power in range(all_cores().bit_length())]
    lines = [f"{counts} threads"]
    for name, make in WORK.items():
        timers = (make(threads=count) for count in counts)
        rates = [statistics.median(timer() for _ in range(3)) for timer in timers]
        cells = (f"{rate / 1e6:.3g} ({rate / rates[0]:.1f})" for rate in rates)
        lines.append(f"{name}: {', '.join(cells)}")
    return "\n".join(lines)
