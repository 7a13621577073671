"""Schelling diagrams: what each of two strategies pays, by how many of the others use the first."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from ecoenvs.api.rollouts import rollout
from ecoenvs.benchmark.scenarios import Substrate
from ecoenvs.display.charts import GREEN, ORANGE, panels
from ecoenvs.display.notebook import plot_as_png


class SchellingDiagram(NamedTuple):
    """One agent's payoffs, as [episode, how many of the others follow the first strategy]."""

    names: tuple[str, str]
    first: np.ndarray
    second: np.ndarray

    @classmethod
    def of(cls, names: tuple[str, str], returns: Sequence[np.ndarray]) -> Self:
        """From the returns [episode, slot] of bands in which 0, 1, ... slots follow the first."""
        counts = range(len(returns) - 1)
        first = [returns[n + 1][:, : n + 1].mean(axis=1) for n in counts]
        second = [returns[n][:, n:].mean(axis=1) for n in counts]
        return cls(names, np.transpose(first), np.transpose(second))

    def by_name(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, (self.first, self.second), strict=True))

    def gain(self) -> np.ndarray:
        """What one agent gains by following the first strategy in place of the second."""
        return self.first - self.second

    def plot(self, axes: Any = None, colours: tuple[str, str] = (GREEN, ORANGE)) -> Any:
        """Draw the means with their 95% intervals, and return the figure."""
        axes = panels()[1] if axes is None else axes
        episodes, agents = self.first.shape
        for (name, payoffs), colour in zip(self.by_name().items(), colours, strict=True):
            mean, spread = payoffs.mean(axis=0), payoffs.std(axis=0, ddof=1)
            error = special.stdtrit(episodes - 1, 0.975) * spread / episodes**0.5
            axes.plot(mean, color=colour, marker="o", label=name)
            axes.fill_between(range(agents), mean - error, mean + error, fc=colour, alpha=0.15)
        axes.set(
            xlabel=f"how many of the other {agents - 1} are {self.names[0]!r}",
            ylabel="return of one",
        )
        axes.locator_params(axis="x", integer=True)
        axes.legend(frameon=False)
        return axes.figure

    def _repr_png_(self) -> bytes:
        return plot_as_png(self)


def schelling_diagram(
    substrate: Substrate,
    first: str,
    second: str,
    /,
    episodes: int = 100,
    seed: int = 0,
    threads: int | None = None,
    **changes: Any,
) -> SchellingDiagram:
    """Play every mixture of two of a substrate's scripts or trained partners.

    Those who choose are the species in the first slots, and any other follows `first`.
    `changes` are keywords of the environment.
    """
    species = substrate.model(**changes).founder_species()
    agents = species.count(species[0])

    def payoff(own: str, other: str, alike: int) -> np.ndarray:
        """When so many follow `own`. All of those are focal, as long as one partner is left."""
        focal = min(alike, len(species) - 1)
        partners = [own] * (alike - focal) + [other] * (agents - alike)
        team = substrate.team(partners + [first] * (len(species) - agents))
        model = substrate.model(**changes, num_focal=focal, others=team)
        return rollout(model, substrate.policy(own), episodes, seed, threads)["return"]

    by_first = [payoff(first, second, others + 1) for others in range(agents)]
    by_second = [payoff(second, first, agents - others) for others in range(agents)]
    return SchellingDiagram((first, second), np.transpose(by_first), np.transpose(by_second))
