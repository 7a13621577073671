"""Score a policy on seeds that training never meets."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import ecoenvs

UNSEEN = 10**6


def show(label: str, env: Any, policy: Any, episodes: int) -> None:
    """Print the mean return of one agent, with its 95% interval."""
    returns = ecoenvs.rollout(env, policy, episodes, seed=UNSEEN, threads=1)["return"]
    margin = 1.96 * returns.std(ddof=1) / episodes**0.5
    print(f"{label:<10}{returns.mean():8.3f} ± {margin:.3f}")


def drawing_from(logits: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[np.ndarray], int]:
    """A policy that samples its action from a network's logits."""
    generator = torch.Generator().manual_seed(0)

    @torch.no_grad()
    def policy(observation: np.ndarray) -> int:
        chances = logits(torch.from_numpy(observation)[None]).softmax(-1)
        return int(torch.multinomial(chances, 1, generator=generator))

    return policy
