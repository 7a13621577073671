"""The training signal of FeederWorld-v0: nearness to a feeder. It never says when food is due."""

from ecoenvs.kit import Row, kernel

STEP_AWAY = -0.01


@kernel
def potential(world: Row, agent: int) -> float:
    x, y, params = world.x[agent], world.y[agent], world.params
    feeder = world.feeders[params.squares[y] * params.feeders_across + params.squares[x]]
    return STEP_AWAY * (max(abs(feeder.x - x) - 1, 0) + max(abs(feeder.y - y) - 1, 0))
