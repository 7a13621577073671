"""Scripts search a view in blocks, and find what they would by looking at every cell."""

import numpy as np
import pytest

from ecoenvs.core.policy import Behaviour, act_at_random
from ecoenvs.envs.commons.env import Commons
from ecoenvs.envs.forager import Forager
from ecoenvs.envs.jelly_bean.env import JellyBean
from ecoenvs.world.agents.navigation import NOWHERE, best_in_view, count_in, list_cells
from ecoenvs.world.agents.senses import BLOCKED_ROOM


@pytest.mark.parametrize("radius", [1, 5, 32])
def test_a_search_takes_in_the_whole_view_and_nothing_beyond(radius):
    mind = Forager(wet_haunt=None).minds(Commons(view_radius=radius, size=96), 1).row()
    steps = abs(np.indices((2 * radius + 1,) * 2) - radius).sum(axis=0).ravel()
    rng, found = np.random.default_rng(0), np.zeros(len(steps), np.int16)
    for density in np.geomspace(1e-4, 1, 60):
        view = rng.integers(1, 4, BLOCKED_ROOM, np.uint8)
        seen = view[: len(steps)]
        seen *= rng.random(len(steps)) < density
        holders = np.flatnonzero(seen == 2).tolist()
        assert found[: list_cells(mind, view, 2, found)].tolist() == holders
        assert count_in(view, len(steps), 2) == len(holders)
        appeal = np.array([0, *rng.uniform(-1, 3, 3)])
        rates, best = appeal[seen] / (steps + 0.5), best_in_view(mind, view, appeal)
        assert (0 if best == NOWHERE else rates[best]) == rates.max(initial=0)


def test_only_scripts_that_would_read_planes_back_into_cells_are_shown_symbols():
    class ReadsItsOwnWay(Forager):
        def behaviour(self, model):
            return Behaviour(act_at_random)

    class WithOwnScript(Commons):
        def policies(self):
            return {"own": ReadsItsOwnWay()}

    assert Commons(others="reference").seen_by_others().observation == "symbols"
    assert WithOwnScript(others="own").seen_by_others().observation == "flat"
    assert JellyBean(num_agents=2, others="reference").seen_by_others().observation == "flat"
