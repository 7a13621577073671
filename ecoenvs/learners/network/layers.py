"""The network's forward and backward passes, over some rows of `activations`.

    hidden  = softsign(inputs @ input_weights + hidden_bias)
    shifted = half of hidden, and the other half from the step before   # with memory
    gate, candidate = shifted @ memory_weights + memory_bias
    memory += sigmoid(gate) * (candidate - memory)
    hidden += memory
    hidden  = softsign(hidden @ deep_weights[i] + deep_bias[i])  # for each further layer
    outputs = hidden @ output_weights.T + output_bias            # a logit an action, then the value

The memory is the minimal gated recurrent unit of Feng et al. (2024). Its gates depend on inputs
alone, so a whole sequence takes one matrix product and a scan. The shift lets an outcome open a
gate to the sight that came before it, so that the two can be associated.

One agent multiplies its single row by the loops of `matrices.py`. PPO binds BLAS in their place.
"""

from typing import NamedTuple

import numpy as np

from ecoenvs.core.jit.blocks import add_16_scaled, move_8, move_16, rows_of
from ecoenvs.core.jit.kernel import bind, kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.state import Fields, Row, blank
from ecoenvs.learners.network.matrices import (
    LANES,
    ONE,
    PAIR,
    SPAN,
    WIDE,
    ZERO,
    add_outer_product,
    add_product,
    add_rows,
    add_transposed_product,
    fill_with_zeros,
    repeat_row,
)

EXP_SERIES = tuple(np.float32(1 / n) for n in (720, 120, 24, 6, 2, 1, 1))


class Weights(NamedTuple):
    """A network, as kernels take it. A row of state with these fields does as well."""

    input_weights: np.ndarray
    hidden_bias: np.ndarray
    memory_weights: np.ndarray
    memory_bias: np.ndarray
    deep_weights: np.ndarray
    deep_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray


def weight_shapes(
    inputs: int, actions: int, hidden: int, layers: int, memory: bool
) -> dict[str, tuple[int, ...]]:
    gates = 2 * hidden * memory
    return {
        "input_weights": (inputs, hidden),
        "hidden_bias": (hidden,),
        "memory_weights": (hidden, gates),
        "memory_bias": (gates,),
        "deep_weights": (layers - 1, hidden, hidden),
        "deep_bias": (layers - 1, hidden),
        "output_weights": (actions + 1, hidden),
        "output_bias": (actions + 1,),
    }


def initial_weights(
    shapes: dict[str, tuple[int, ...]], rng: np.random.RandomState, active_inputs: float
) -> dict[str, np.ndarray]:
    """Random hidden layers, for inputs of this squared length, under outputs of zero."""
    hidden = shapes["hidden_bias"][0]
    lengths = {"input_weights": active_inputs, "memory_weights": hidden, "deep_weights": hidden / 4}
    weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    for name, length in lengths.items():
        weights[name][:] = rng.normal(size=shapes[name]) / np.sqrt(length)
    gates = weights["memory_bias"][:hidden]
    gates[:] = np.linspace(1, -5, len(gates))  # cells that remember from 1 step to 150
    return weights


def memory_size(hidden: int, memory: bool) -> int:
    """What one step passes to the next: the cells, then the half of `hidden` that is shifted."""
    return (hidden + hidden // 2) * memory


def activation_fields(rows: int, actions: int, hidden: int, layers: int, memory: bool) -> Fields:
    """Room for a pass over so many rows."""
    cells = hidden * memory
    return {
        "first_input": blank(np.int64, rows),
        "end_of_inputs": blank(np.int64, rows),
        "hidden": blank(np.float32, layers + memory, rows, hidden),
        "outputs": blank(np.float32, rows, actions + 1),
        "follows": blank(bool, rows),  # the row before, in one life. If not, set `memory_before`
        "memory_before": blank(np.float32, rows, memory_size(hidden, memory)),
        "memory_after": blank(np.float32, rows, memory_size(hidden, memory)),
        "shifted": blank(np.float32, rows, cells),
        "gates": blank(np.float32, rows, 2 * cells),
        "output_grad": blank(np.float32, rows, actions + 1),
        "hidden_grad": blank(np.float32, 2, rows, hidden),
        "gate_grad": blank(np.float32, rows, 2 * cells),
        "memory_grad": blank(np.float32, cells),
    }


@kernel
def weight_arrays_of(net: Row) -> tuple[np.ndarray, ...]:
    """Each of a network's arrays, flat, for a kernel to loop over."""
    return (
        flat(net.input_weights),
        net.hidden_bias,
        flat(net.memory_weights),
        net.memory_bias,
        flat(net.deep_weights),
        flat(net.deep_bias),
        flat(net.output_weights),
        net.output_bias,
    )


@kernel
def exp(x: np.float32) -> np.float32:
    """Good to a few parts in ten million. Unlike `math.exp`, it vectorises."""
    x = min(max(x, np.float32(-80)), np.float32(80))
    twos = np.floor(x * np.float32(1.442695) + np.float32(0.5))
    rest, total = x - twos * np.float32(0.693359375) + twos * np.float32(2.12194440e-4), ZERO
    for coefficient in EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@kernel
def softsign(matrix: np.ndarray) -> None:
    values = flat(matrix)
    for i in range(len(values)):
        values[i] /= ONE + abs(values[i])


@kernel
def through_softsign(grad: np.ndarray, hidden: np.ndarray) -> None:
    grads, values = flat(grad), flat(hidden)
    for i in range(len(grads)):
        slack = ONE - abs(values[i])
        grads[i] *= slack * slack


@kernel
def sum_inputs(net: Row, inputs: Row, start: int, end: int, out: np.ndarray, unit: int) -> None:
    """The first layer's sums for a SPAN of units, which are held in registers meanwhile."""
    weights, indices, values = flat(net.input_weights), inputs.indices, inputs.values
    total = scratch(SPAN, np.float32)
    for lane in range(0, SPAN, LANES):
        move_16(total, lane, net.hidden_bias, unit + lane)
    for entry in range(np.uint64(start), np.uint64(end)):
        at, value = indices[entry] * len(out) + unit, values[entry]
        for lane in range(0, SPAN, LANES):
            add_16_scaled(total, lane, weights, at + lane, value)
    for lane in range(0, SPAN, LANES):
        move_16(out, unit + lane, total, lane)


@kernel
def spread_to_inputs(
    grads: Row, inputs: Row, start: int, end: int, grad: np.ndarray, unit: int
) -> None:
    weights, indices, values = flat(grads.input_weights), inputs.indices, inputs.values
    held = scratch(SPAN, np.float32)
    for lane in range(0, SPAN, LANES):
        move_16(held, lane, grad, unit + lane)
    for entry in range(np.uint64(start), np.uint64(end)):
        at, value = indices[entry] * len(grad) + unit, values[entry]
        for lane in range(0, SPAN, LANES):
            add_16_scaled(weights, at + lane, held, lane, value)


sum_pair, spread_pair = (bind(one, SPAN=PAIR) for one in (sum_inputs, spread_to_inputs))
sum_wide, spread_wide = (bind(one, SPAN=WIDE) for one in (sum_inputs, spread_to_inputs))


@kernel
def shift(activations: Row, first: int, count: int) -> None:
    width = activations.hidden.shape[2]
    half = width // 2
    for row in range(first, first + count):
        seen, shifted = activations.hidden[0, row], activations.shifted[row]
        follows = activations.follows[row]
        last = activations.memory_after[row - 1] if follows else activations.memory_before[row]
        for unit in range(0, half, 8):
            move_8(shifted, unit, seen, unit)
            move_8(shifted, half + unit, last, width + unit)
            move_8(activations.memory_after[row], width + unit, seen, half + unit)


@kernel
def shift_back(activations: Row, grad: np.ndarray, shifted_grad: np.ndarray, first: int) -> None:
    half = np.uint64(grad.shape[1] // 2)
    for row in range(len(grad)):
        for unit in range(half):
            grad[row, unit] += shifted_grad[row, unit]
        if activations.follows[first + row]:
            for unit in range(half, half + half):
                grad[row - 1, unit] += shifted_grad[row, unit]


@kernel
def scan_memory(activations: Row, first: int, count: int) -> None:
    width = activations.hidden.shape[2]
    for row in range(first, first + count):
        before, after = activations.memory_before[row], activations.memory_after[row]
        gates, seen, mixed = (
            activations.gates[row],
            activations.hidden[0, row],
            activations.hidden[1, row],
        )
        if activations.follows[row]:
            last = activations.memory_after[row - 1]
            for unit in range(width):
                before[unit] = last[unit]
        for unit in range(width):
            gates[unit] = ONE / (ONE + exp(-gates[unit]))
        for unit in range(width):
            after[unit] = before[unit] + gates[unit] * (
                gates[np.uint64(width + unit)] - before[unit]
            )
        for unit in range(width):
            mixed[unit] = seen[unit] + after[unit]


@kernel
def scan_memory_back(activations: Row, grad: np.ndarray, first: int, count: int) -> None:
    width, carried = grad.shape[1], activations.memory_grad
    for row in range(first + count - 1, first - 1, -1):
        is_followed = np.float32(row + 1 < first + count and activations.follows[row + 1])
        gates, before = activations.gates[row], activations.memory_before[row]
        own, gate_grad = grad[row - first], activations.gate_grad[row]
        for unit in range(width):
            carried[unit] = own[unit] + (carried[unit] if is_followed else ZERO)
        for unit in range(width):
            gate_grad[np.uint64(width + unit)] = carried[unit] * gates[unit]
        for unit in range(width):
            carried[unit] *= ONE - gates[unit]
        for unit in range(width):
            change = gates[np.uint64(width + unit)] - before[unit]
            gate_grad[unit] = carried[unit] * gates[unit] * change


@kernel
def hidden_layers(net: Row, inputs: Row, activations: Row, first: int, count: int) -> None:
    """Work out the hidden units of `count` rows, from the span of `inputs` that each names."""
    width, has_memory = len(net.hidden_bias), len(net.memory_bias) > 0
    for row in range(first, first + count):
        start, end = activations.first_input[row], activations.end_of_inputs[row]
        for unit in range(0, width & -WIDE, WIDE):
            sum_wide(net, inputs, start, end, activations.hidden[0, row], unit)
        if width & PAIR:
            sum_pair(net, inputs, start, end, activations.hidden[0, row], width & -WIDE)
        if width & LANES:
            sum_inputs(net, inputs, start, end, activations.hidden[0, row], width - LANES)
    hidden = rows_of(activations.hidden[0], first, count)
    softsign(hidden)

    if has_memory:
        gates = rows_of(activations.gates, first, count)
        repeat_row(gates, net.memory_bias)
        shift(activations, first, count)
        add_product(gates, rows_of(activations.shifted, first, count), net.memory_weights)
        scan_memory(activations, first, count)
        hidden = rows_of(activations.hidden[1], first, count)

    for layer in range(len(net.deep_bias)):
        above = rows_of(activations.hidden[has_memory + layer + 1], first, count)
        repeat_row(above, net.deep_bias[layer])
        add_product(above, hidden, net.deep_weights[layer])
        softsign(above)
        hidden = above


@kernel
def output_layer(net: Row, activations: Row, first: int, count: int) -> None:
    outputs = rows_of(activations.outputs, first, count)
    repeat_row(outputs, net.output_bias)
    hidden = rows_of(activations.hidden[-1], first, count)
    add_transposed_product(outputs, hidden, net.output_weights)


@kernel
def backward(net: Row, inputs: Row, activations: Row, first: int, count: int, grads: Row) -> None:
    """Carry the rows' `output_grad` back, and add each weight's gradient to `grads`.

    No weight is read after its gradient is added, so `grads` may be `net`: a step of plain ascent.
    """
    width, has_memory = len(net.hidden_bias), len(net.memory_bias) > 0
    grad = rows_of(activations.hidden_grad[0], first, count)
    spare = rows_of(activations.hidden_grad[1], first, count)
    hidden = rows_of(activations.hidden[-1], first, count)

    output_grad = rows_of(activations.output_grad, first, count)
    fill_with_zeros(grad)
    add_product(grad, output_grad, net.output_weights)
    add_outer_product(grads.output_weights, output_grad, hidden)
    add_rows(grads.output_bias, output_grad)

    for layer in range(len(net.deep_bias) - 1, -1, -1):
        through_softsign(grad, hidden)
        hidden = rows_of(activations.hidden[has_memory + layer], first, count)
        fill_with_zeros(spare)
        add_transposed_product(spare, grad, net.deep_weights[layer])
        add_outer_product(grads.deep_weights[layer], hidden, grad)
        add_rows(grads.deep_bias[layer], grad)
        grad, spare = spare, grad

    if has_memory:
        scan_memory_back(activations, grad, first, count)
        hidden = rows_of(activations.hidden[0], first, count)
        gate_grad = rows_of(activations.gate_grad, first, count)
        shifted = rows_of(activations.shifted, first, count)
        fill_with_zeros(spare)
        add_transposed_product(spare, gate_grad, net.memory_weights)
        shift_back(activations, grad, spare, first)
        add_outer_product(grads.memory_weights, shifted, gate_grad)
        add_rows(grads.memory_bias, gate_grad)

    through_softsign(grad, hidden)
    add_rows(grads.hidden_bias, grad)
    for row in range(count):
        start, end = activations.first_input[first + row], activations.end_of_inputs[first + row]
        for unit in range(0, width & -WIDE, WIDE):
            spread_wide(grads, inputs, start, end, grad[row], unit)
        if width & PAIR:
            spread_pair(grads, inputs, start, end, grad[row], width & -WIDE)
        if width & LANES:
            spread_to_inputs(grads, inputs, start, end, grad[row], width - LANES)


@kernel
def softmax(logits: np.ndarray, chances: np.ndarray) -> np.float32:
    """Fill in the chance of each action. A logit less what this returns is its log chance."""
    highest, total = np.float32(-np.inf), ZERO
    for action in range(len(chances)):
        highest = max(highest, logits[action])
    for action in range(len(chances)):
        chances[action] = np.exp(logits[action] - highest)
        total += chances[action]
    for action in range(len(chances)):
        chances[action] /= total
    return highest + np.log(total)


@kernel
def pick_action(chances: np.ndarray, draw: float) -> int:
    """The action on which a uniform `draw` falls."""
    left, chosen = np.float32(draw), 0
    for action in range(len(chances) - 1):
        left -= chances[action]
        chosen += left >= 0
    return chosen
