"""A rollout: the experience that PPO learns from, and its passes through the network by BLAS.

It has a column for each step and a row for each agent, and is indexed by
`sample = column * rows + row`. The last column is only valued, and is observed again as the first
of the next rollout.
"""

import numpy as np

from ecoenvs.core.jit import blas
from ecoenvs.core.jit.kernel import bind, kernel, large_kernel
from ecoenvs.core.state import Fields, Row, blank
from ecoenvs.learners.network import layers
from ecoenvs.learners.network.layers import activation_fields, memory_size

# What a sample is. An agent whose episode is truncated is VALUED once more, but does not act.
EMPTY, ACTS, DIES, VALUED = 0, 1, 2, 3
BLOCK = 128  # rows that go through the network together, and stay in the processor's cache

PRODUCTS = ("add_product", "add_transposed_product", "add_outer_product")
hidden_layers, output_layer, backward = (
    bind(one, **{name: getattr(blas, name) for name in PRODUCTS})
    for one in (layers.hidden_layers, layers.output_layer, layers.backward)
)


ROLLOUT_SETTINGS = "n_steps", "gamma", "gae_lambda", "clip_range", "vf_coef"  # in its `params`
TOTALS = (
    "steps",
    "reward",
    "lives",
    "life_return",
    "squared_return",
    "advantage",
    "squared_advantage",
    "entropy",
)


def rollout_fields(
    steps: int, rows: int, entries: int, actions: int, hidden: int, depth: int, memory: bool
) -> Fields:
    """With room for so many `entries` of inputs. Its owner adds `rng` and `discounted_return`."""
    samples, block = (steps + 1) * rows, max(BLOCK, steps * memory)
    by_sample = {
        "status": np.uint8,
        "group": np.int32,
        "action": np.int32,
        "log_chance": np.float32,
        "value": np.float32,
        "reward": np.float32,
        "advantage": np.float32,
        "order": np.int32,
    }
    return {
        **{name: blank(dtype, samples) for name, dtype in by_sample.items()},
        "first_input": blank(np.int64, samples + 1),
        "inputs": {"indices": blank(np.uint32, entries), "values": blank(np.float32, entries)},
        "activations": activation_fields(block, actions, hidden, depth, memory),
        "chances": blank(np.float32, actions),
        "first_memory": blank(np.float32, rows, memory_size(hidden, memory)),
        "shuffled": blank(np.int32, rows),
        "column": 0,
        "ordered": 0,
        "totals": dict.fromkeys(TOTALS, 0.0),
    }


@kernel
def stage(rollout: Row, samples: np.ndarray, memory: np.ndarray) -> None:
    """Point the activations at some samples. Each row's `memory` is that of its agent's slot."""
    activations, first_input = rollout.activations, rollout.first_input
    for place in range(len(samples)):
        sample = np.uint64(samples[place])
        activations.first_input[place] = first_input[sample]
        activations.end_of_inputs[place] = first_input[sample + np.uint64(1)]
    for place in range(len(samples) if memory.shape[1] else 0):
        activations.follows[place] = False
        into, out_of = activations.memory_before[place], memory[samples[place] % len(memory)]
        for cell in range(len(into)):
            into[cell] = out_of[cell]


@large_kernel
def evaluate(network: Row, rollout: Row, count: int) -> None:
    hidden_layers(network, rollout.inputs, rollout.activations, 0, count)
    output_layer(network, rollout.activations, 0, count)
