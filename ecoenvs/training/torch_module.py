"""The network as a torch module, to inspect it or to train it further elsewhere."""

from collections.abc import Mapping

import numpy as np
import torch
from torch.nn.functional import softsign


class TorchNetwork(torch.nn.Module):
    """It takes inputs as one flat vector each, and keeps the names of `weights`."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterDict(
            {name: torch.tensor(one) for name, one in weights.items()}
        )

    def forward(
        self, inputs: torch.Tensor, memory: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
        """One step: the actions' logits, the value, and the memory to pass to the next step."""
        weights = self.weights
        hidden = softsign(inputs @ weights["input_weights"] + weights["hidden_bias"])
        if len(weights["memory_bias"]):
            width, half = hidden.shape[-1], hidden.shape[-1] // 2
            if memory is None:
                memory = hidden.new_zeros(*hidden.shape[:-1], width + half)
            shifted = torch.cat([hidden[..., :half], memory[..., width:]], dim=-1)
            gates = shifted @ weights["memory_weights"] + weights["memory_bias"]
            gate, candidate = gates.chunk(2, dim=-1)
            cells = torch.lerp(memory[..., :width], candidate, gate.sigmoid())
            memory = torch.cat([cells, hidden[..., half:]], dim=-1)
            hidden = hidden + cells
        for matrix, bias in zip(weights["deep_weights"], weights["deep_bias"], strict=True):
            hidden = softsign(hidden @ matrix + bias)
        outputs = hidden @ weights["output_weights"].T + weights["output_bias"]
        return outputs[..., :-1], outputs[..., -1], memory
