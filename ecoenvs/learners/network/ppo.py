"""Proximal policy optimisation (Schulman et al. 2017) of a rollout, with Adam."""

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import integer
from ecoenvs.core.state import Row
from ecoenvs.learners.network.layers import softmax
from ecoenvs.learners.network.matrices import LANES, ONE, ZERO
from ecoenvs.learners.network.rollout import ACTS, DIES, backward, evaluate, stage

f32 = np.float32
MOMENTUM, SQUARES_KEPT, ADAM_EPSILON = 0.9, 0.999, 1e-8
RETURNS_KEPT = 0.99  # the share of the estimate of returns' size that a rollout leaves
TINY = f32(1e-30)  # keeps the moments of unused weights from numbers so small that they are slow


@kernel
def has_acted(rollout: Row, sample: int) -> bool:
    return (rollout.status[np.uint64(sample)] == ACTS) | (rollout.status[np.uint64(sample)] == DIES)


@kernel
def measure_returns(rollout: Row) -> None:
    """Count the steps, and follow each life's discounted return, by which rewards are scaled."""
    rows, returns, gamma = len(rollout.shuffled), rollout.discounted_return, rollout.params.gamma
    steps, squares = 0, 0.0
    for column in range(rollout.params.n_steps):
        for row in range(rows):
            sample = column * rows + row
            if has_acted(rollout, sample):
                returns[row] = gamma * returns[row] + rollout.reward[sample]
                steps, squares = steps + 1, squares + returns[row] ** 2
            else:
                returns[row] = 0.0
    rollout.totals.steps += steps
    rollout.totals.squared_return += squares


@kernel
def size_of_returns(update: Row, squared_returns: float, steps: float) -> float:
    """Their root mean square, over this rollout and those of the recent past."""
    update.squared_return = RETURNS_KEPT * update.squared_return + squared_returns
    update.returns_seen = RETURNS_KEPT * update.returns_seen + steps
    return np.sqrt(update.squared_return / update.returns_seen)


@kernel
def estimate_advantages(rollout: Row, reward_scale: float) -> None:
    """Generalised advantage estimation (Schulman et al. 2016), from the last step back."""
    value, advantage, rows = rollout.value, rollout.advantage, len(rollout.shuffled)
    gamma, smoothing = rollout.params.gamma, rollout.params.gamma * rollout.params.gae_lambda
    total, squares = 0.0, 0.0
    for sample in range(rollout.params.n_steps * rows - 1, -1, -1):
        estimate = 0.0
        if has_acted(rollout, sample):
            estimate = reward_scale * rollout.reward[sample] - value[sample]
            if rollout.status[sample] == ACTS:
                estimate += gamma * value[sample + rows] + smoothing * advantage[sample + rows]
        advantage[sample] = estimate
        total, squares = total + estimate, squares + estimate**2
    rollout.totals.advantage += total
    rollout.totals.squared_advantage += squares


@kernel
def standardise_advantages(update: Row, total: float, squares: float, steps: float) -> None:
    update.advantage_centre = centre = total / steps
    update.advantage_scale = 1 / (np.sqrt(max(squares / steps - centre**2, 0)) + 1e-4)


@kernel
def shuffle(items: np.ndarray, rng: Row) -> None:
    for place in range(len(items) - 1, 0, -1):
        other = integer(rng, place + 1)
        items[place], items[other] = items[other], items[place]


@kernel
def order_samples(rollout: Row, group: int) -> None:
    """List a group's samples at random. With memory, those of one row stay together, in order."""
    rows, has_memory, count = len(rollout.shuffled), rollout.first_memory.shape[1] > 0, 0
    for row in range(rows):
        rollout.shuffled[row] = row
    if has_memory:
        shuffle(rollout.shuffled, rollout.rng)
    for row in rollout.shuffled:
        for sample in range(row, rollout.params.n_steps * rows, rows):
            rollout.order[count] = sample
            count += has_acted(rollout, sample) & (rollout.group[sample] == group)
    if not has_memory:
        shuffle(rollout.order[:count], rollout.rng)
    rollout.ordered = count


@kernel
def follows(rollout: Row, place: int) -> bool:
    """Whether the sample at this place in the order goes on from the memory of the one before."""
    if rollout.first_memory.shape[1] == 0 or not 0 < place < rollout.ordered:
        return False
    earlier = rollout.order[place - 1]
    return (
        earlier + len(rollout.shuffled) == rollout.order[place] and rollout.status[earlier] == ACTS
    )


@kernel
def start_of_sequence(rollout: Row, place: int) -> int:
    while follows(rollout, place):
        place -= 1
    return place


@kernel
def differentiate_loss(rollout: Row, update: Row, samples: np.ndarray) -> None:
    """Set `output_grad` to that of: -clipped advantage - ent_coef entropy + vf_coef error**2."""
    activations, chances, critic = rollout.activations, rollout.chances, len(rollout.chances)
    weight, ent_coef = f32(update.sample_weight), f32(update.ent_coef)
    clip_range, vf_coef = f32(rollout.params.clip_range), f32(rollout.params.vf_coef)
    centre, scale = f32(update.advantage_centre), f32(update.advantage_scale)
    entropies = ZERO
    for place in range(len(samples)):
        sample, outputs, grad = (
            np.uint64(samples[place]),
            activations.outputs[place],
            activations.output_grad[place],
        )
        taken, advantage = (
            np.uint64(rollout.action[sample]),
            (rollout.advantage[sample] - centre) * scale,
        )
        log_total, entropy = softmax(outputs, chances), ZERO
        for action in range(critic):
            entropy -= chances[action] * (outputs[action] - log_total)
        ratio = np.exp(outputs[taken] - log_total - rollout.log_chance[sample])
        is_clipped = (ratio - ONE) * np.sign(advantage) > clip_range
        push = ZERO if is_clipped else advantage * ratio
        for action in range(critic):
            flattening = ent_coef * (outputs[action] - log_total + entropy)
            grad[action] = weight * chances[action] * (push + flattening)
        grad[taken] -= weight * push
        error = outputs[critic] - (rollout.value[sample] + rollout.advantage[sample])
        grad[critic] = weight * vf_coef * (error + error)
        entropies += entropy
    rollout.totals.entropy += entropies


@large_kernel
def add_gradient(rollout: Row, network: Row, grads: Row, update: Row, first: int, end: int) -> None:
    activations, samples = rollout.activations, rollout.order[first:end]
    stage(rollout, samples, rollout.first_memory)
    for place in range(len(samples) if rollout.first_memory.shape[1] else 0):
        activations.follows[place] = follows(rollout, first + place)
        if samples[place] >= len(rollout.shuffled) and not activations.follows[place]:
            for cell in range(rollout.first_memory.shape[1]):  # a life that began within it
                activations.memory_before[place, cell] = 0
    evaluate(network, rollout, len(samples))
    differentiate_loss(rollout, update, samples)
    backward(network, rollout.inputs, activations, 0, len(samples), grads)


@kernel
def minibatch_gradient(
    rollout: Row, network: Row, grads: Row, update: Row, part: int, parts: int
) -> None:
    """Add to `grads` the gradient of one of so many parts of the samples."""
    first = start_of_sequence(rollout, rollout.ordered * part // parts)
    last = start_of_sequence(rollout, rollout.ordered * (part + 1) // parts)
    while first < last:
        end = start_of_sequence(rollout, min(last, first + len(rollout.activations.outputs)))
        add_gradient(rollout, network, grads, update, first, end)
        first = end


@kernel
def sum_of_squares(values: np.ndarray) -> float:
    lanes, total = scratch(LANES, np.float32), 0.0
    for lane in range(LANES):
        lanes[lane] = ZERO
    for first in range(0, len(values) & -LANES, LANES):
        for lane in range(LANES):
            lanes[lane] += values[np.uint64(first + lane)] * values[np.uint64(first + lane)]
    for lane in range(LANES):
        total += lanes[lane]
    for value in values[len(values) & -LANES :]:
        total += value * value
    return total


@kernel
def adam_moves(optimiser: Row, update: Row, norm: float, grad: np.ndarray, first: int) -> None:
    """Turn part of a gradient into its weights' moves. Their moments lie from `first` on."""
    clip = f32(min(1.0, update.max_grad_norm / (norm + 1e-6)))
    size = f32(update.learning_rate / (1 - MOMENTUM**optimiser.steps))
    unbias = f32(1 / (1 - SQUARES_KEPT**optimiser.steps))
    mean, square = optimiser.mean[first:], optimiser.square[first:]
    for i in range(len(grad)):
        one = grad[i] * clip
        mean[i] = f32(MOMENTUM) * mean[i] + f32(1 - MOMENTUM) * one + TINY
        square[i] = f32(SQUARES_KEPT) * square[i] + f32(1 - SQUARES_KEPT) * one * one + TINY
        grad[i] = -size * mean[i] / (np.sqrt(square[i] * unbias) + f32(ADAM_EPSILON))


@kernel
def make_moves(weights: np.ndarray, moves: np.ndarray) -> None:
    """It leaves them at zero, for the next gradient."""
    for i in range(len(moves)):
        weights[i], moves[i] = weights[i] + moves[i], ZERO


def update_fields(max_grad_norm: float) -> dict[str, float]:
    """The numbers that hold for one round of updates."""
    rates = "learning_rate", "ent_coef", "sample_weight", "advantage_centre", "advantage_scale"
    zeros = dict.fromkeys((*rates, "squared_return", "returns_seen"), 0.0)
    return zeros | {"max_grad_norm": max_grad_norm}
