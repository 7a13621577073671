"""PPO's steps over many shards, which threads share, and the sum of their gradients."""

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.state import Row
from ecoenvs.learners.network import ppo
from ecoenvs.learners.network.matrices import ZERO


@kernel
def measure_returns(shards: Row, start: int, stop: int) -> int:
    for index in range(start, stop):
        ppo.measure_returns(row_at(shards, index))
    return 0


@kernel
def estimate_advantages(shards: Row, rewards: Row, start: int, stop: int) -> int:
    for index in range(start, stop):
        ppo.estimate_advantages(row_at(shards, index), rewards.scale)
    return 0


@kernel
def order_samples(shards: Row, group: int, start: int, stop: int) -> int:
    for index in range(start, stop):
        ppo.order_samples(row_at(shards, index), group)
    return 0


@kernel
def minibatch_gradients(
    shards: Row, network: Row, grads: Row, update: Row, part: int, parts: int, start: int, stop: int
) -> int:
    for index in range(start, stop):
        own = row_at(grads, index)
        ppo.minibatch_gradient(row_at(shards, index), network, own, update, part, parts)
    return 0


@kernel
def adam_step(optimiser: Row, grads: Row, shards: int, update: Row) -> bool:
    """Move the weights, unless the gradient is not finite. It leaves `grads` at zero.

    The step is the one that centred and scaled inputs would give, though the network takes them
    as they come, sparse: their centres and scales are folded into the first layer.
    """
    grad, inputs, bias = grads.flat, grads.input_weights, grads.hidden_bias
    for other in range(1, shards):
        part = row_at(grads, other).flat
        for i in range(len(grad)):
            grad[i], part[i] = grad[i] + part[i], ZERO
    for row in update.rescaled:
        centre, scale, own = update.centre[row], update.scale[row], inputs[row]
        for unit in range(len(bias)):
            own[unit] = scale * (own[unit] - centre * bias[unit])

    norm = np.sqrt(ppo.sum_of_squares(grad))
    if not np.isfinite(norm):
        return False
    optimiser.steps += 1
    ppo.adam_moves(optimiser, update, norm, grad, 0)

    for row in update.rescaled:
        centre, scale, own = update.centre[row], update.scale[row], inputs[row]
        for unit in range(len(bias)):
            own[unit] *= scale
            bias[unit] -= centre * own[unit]
    ppo.make_moves(optimiser.weights, grad)
    return True
