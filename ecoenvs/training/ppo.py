"""Proximal policy optimisation (Schulman et al. 2017) of a rollout, with Adam."""

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import row_at, scratch
from ecoenvs.core.random import integer
from ecoenvs.core.state import Row
from ecoenvs.learners.network.layers import LANES, ONE, ZERO, softmax
from ecoenvs.training.experience import ACTS, DIES, backward, evaluate, stage

f32 = np.float32
MOMENTUM, SQUARES_KEPT, ADAM_EPSILON = 0.9, 0.999, 1e-8
TINY = f32(1e-30)  # keeps the moments of unused weights from numbers so small that they are slow


@kernel
def has_acted(shard: Row, sample: int) -> bool:
    return (shard.status[np.uint64(sample)] == ACTS) | (shard.status[np.uint64(sample)] == DIES)


@kernel
def measure_returns(shards: Row, start: int, stop: int) -> int:
    """Count the steps, and follow each life's discounted return, by which rewards are scaled."""
    for index in range(start, stop):
        shard = row_at(shards, index)
        rows, returns, gamma = len(shard.known_id), shard.discounted_return, shard.params.gamma
        steps, squares = 0, 0.0
        for column in range(shard.params.n_steps):
            for row in range(rows):
                sample = column * rows + row
                if has_acted(shard, sample):
                    returns[row] = gamma * returns[row] + shard.reward[sample]
                    steps, squares = steps + 1, squares + returns[row] ** 2
                else:
                    returns[row] = 0.0
        shard.totals.steps += steps
        shard.totals.squared_return += squares
    return 0


@kernel
def estimate_advantages(shards: Row, reward_scale: float, start: int, stop: int) -> int:
    """Generalised advantage estimation (Schulman et al. 2016), from the last step back."""
    for index in range(start, stop):
        shard = row_at(shards, index)
        value, advantage, rows = shard.value, shard.advantage, len(shard.known_id)
        gamma, smoothing = shard.params.gamma, shard.params.gamma * shard.params.gae_lambda
        total, squares = 0.0, 0.0
        for sample in range(shard.params.n_steps * rows - 1, -1, -1):
            estimate = 0.0
            if has_acted(shard, sample):
                estimate = reward_scale * shard.reward[sample] - value[sample]
                if shard.status[sample] == ACTS:
                    estimate += gamma * value[sample + rows] + smoothing * advantage[sample + rows]
            advantage[sample] = estimate
            total, squares = total + estimate, squares + estimate**2
        shard.totals.advantage += total
        shard.totals.squared_advantage += squares
    return 0


@kernel
def shuffle(items: np.ndarray, rng: Row) -> None:
    for place in range(len(items) - 1, 0, -1):
        other = integer(rng, place + 1)
        items[place], items[other] = items[other], items[place]


@kernel
def order_samples(shards: Row, group: int, start: int, stop: int) -> int:
    """List a group's samples at random. With memory, those of one row stay together, in order."""
    for index in range(start, stop):
        shard = row_at(shards, index)
        rows, has_memory, count = len(shard.known_id), shard.memory.shape[1] > 0, 0
        for row in range(rows):
            shard.shuffled[row] = row
        if has_memory:
            shuffle(shard.shuffled, shard.rng)
        for row in shard.shuffled:
            for sample in range(row, shard.params.n_steps * rows, rows):
                shard.order[count] = sample
                count += has_acted(shard, sample) & (shard.group[sample] == group)
        if not has_memory:
            shuffle(shard.order[:count], shard.rng)
        shard.ordered = count
    return 0


@kernel
def follows(shard: Row, place: int) -> bool:
    """Whether the sample at this place in the order goes on from the memory of the one before."""
    if shard.memory.shape[1] == 0 or not 0 < place < shard.ordered:
        return False
    earlier = shard.order[place - 1]
    return earlier + len(shard.known_id) == shard.order[place] and shard.status[earlier] == ACTS


@kernel
def start_of_sequence(shard: Row, place: int) -> int:
    while follows(shard, place):
        place -= 1
    return place


@kernel
def differentiate_loss(shard: Row, update: Row, samples: np.ndarray) -> None:
    """Set `output_grad` to that of: -clipped advantage - ent_coef entropy + vf_coef error**2."""
    activations, chances, critic = shard.activations, shard.chances, len(shard.chances)
    weight, ent_coef = f32(update.sample_weight), f32(update.ent_coef)
    clip_range, vf_coef = f32(shard.params.clip_range), f32(shard.params.vf_coef)
    centre, scale = f32(update.advantage_centre), f32(update.advantage_scale)
    entropies = ZERO
    for place in range(len(samples)):
        sample, outputs, grad = (
            np.uint64(samples[place]),
            activations.outputs[place],
            activations.output_grad[place],
        )
        taken, advantage = (
            np.uint64(shard.action[sample]),
            (shard.advantage[sample] - centre) * scale,
        )
        log_total, entropy = softmax(outputs, chances), ZERO
        for action in range(critic):
            entropy -= chances[action] * (outputs[action] - log_total)
        ratio = np.exp(outputs[taken] - log_total - shard.log_chance[sample])
        is_clipped = (ratio - ONE) * np.sign(advantage) > clip_range
        push = ZERO if is_clipped else advantage * ratio
        for action in range(critic):
            flattening = ent_coef * (outputs[action] - log_total + entropy)
            grad[action] = weight * chances[action] * (push + flattening)
        grad[taken] -= weight * push
        error = outputs[critic] - (shard.value[sample] + shard.advantage[sample])
        grad[critic] = weight * vf_coef * (error + error)
        entropies += entropy
    shard.totals.entropy += entropies


@large_kernel
def add_gradient(shard: Row, network: Row, grads: Row, update: Row, first: int, end: int) -> None:
    activations, samples = shard.activations, shard.order[first:end]
    stage(shard, samples, shard.first_memory)
    for place in range(len(samples) if shard.memory.shape[1] else 0):
        activations.follows[place] = follows(shard, first + place)
        if samples[place] >= len(shard.known_id) and not activations.follows[place]:
            for cell in range(shard.memory.shape[1]):  # a life that began within the rollout
                activations.memory_before[place, cell] = 0
    evaluate(network, shard, len(samples))
    differentiate_loss(shard, update, samples)
    backward(network, shard.inputs, activations, 0, len(samples), grads)


@kernel
def minibatch_gradients(
    shards: Row, network: Row, grads: Row, update: Row, part: int, parts: int, start: int, stop: int
) -> int:
    """Each shard adds up, in its row of `grads`, the gradient of one part of its samples."""
    for index in range(start, stop):
        shard = row_at(shards, index)
        first = start_of_sequence(shard, shard.ordered * part // parts)
        last = start_of_sequence(shard, shard.ordered * (part + 1) // parts)
        while first < last:
            end = start_of_sequence(shard, min(last, first + len(shard.activations.outputs)))
            add_gradient(shard, network, row_at(grads, index), update, first, end)
            first = end
    return 0


@kernel
def sum_of_squares(values: np.ndarray) -> float:
    lanes, total = scratch(LANES, np.float32), 0.0
    for lane in range(LANES):
        lanes[lane] = ZERO
    for first in range(0, len(values), LANES):
        for lane in range(LANES):
            lanes[lane] += values[np.uint64(first + lane)] * values[np.uint64(first + lane)]
    for lane in range(LANES):
        total += lanes[lane]
    return total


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

    norm = np.sqrt(sum_of_squares(grad))
    if not np.isfinite(norm):
        return False
    optimiser.steps += 1
    clip = f32(min(1.0, update.max_grad_norm / (norm + 1e-6)))
    size = f32(update.learning_rate / (1 - MOMENTUM**optimiser.steps))
    unbias = f32(1 / (1 - SQUARES_KEPT**optimiser.steps))
    mean, square = optimiser.mean, optimiser.square
    for i in range(len(grad)):
        one = grad[i] * clip
        mean[i] = f32(MOMENTUM) * mean[i] + f32(1 - MOMENTUM) * one + TINY
        square[i] = f32(SQUARES_KEPT) * square[i] + f32(1 - SQUARES_KEPT) * one * one + TINY
        grad[i] = -size * mean[i] / (np.sqrt(square[i] * unbias) + f32(ADAM_EPSILON))

    for row in update.rescaled:
        centre, scale, own = update.centre[row], update.scale[row], inputs[row]
        for unit in range(len(bias)):
            own[unit] *= scale
            bias[unit] -= centre * own[unit]
    weights = optimiser.weights
    for i in range(len(grad)):
        weights[i], grad[i] = weights[i] + grad[i], ZERO
    return True
