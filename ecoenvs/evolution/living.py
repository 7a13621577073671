"""A world of a run with births, as it was at the last census, ready to live on."""

from typing import Any

import numpy as np

from ecoenvs.core.parameters import whole_number
from ecoenvs.core.state import Row, State
from ecoenvs.display.notebook import picture_as_png
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, Stored
from ecoenvs.evolution.genes.decoder import GenomeDecoder, blaming
from ecoenvs.evolution.individuals import individuals_table


class LivingWorld:
    """A population from `Run.world`, which you can step.

    It goes on exactly as a longer run would, and writes nothing to the run's folder.
    """

    def __init__(self, decoder: GenomeDecoder, number: int, stored: Stored) -> None:
        self.decoder, self.number = decoder, number
        self.evaluator = evaluator = BirthsEvaluator(decoder, lambda: None)
        with blaming("A world in the run's checkpoint is damaged"):
            evaluator.restore(stored)
        self.model: Any = evaluator.runner.model
        self.state: Row = evaluator.runner.worlds.row()
        """The model's state, by name."""
        self.minds: State = evaluator.runner.minds
        """What each agent was born with and has learned, by name and agent slot."""

    @property
    def steps(self) -> int:
        """The steps since the run began."""
        return int(self.evaluator.runner.steps[0])

    @property
    def slots(self) -> list[int]:
        """The slots of the living, in the order of `individuals`."""
        ids = self.state.id
        return sorted(self.evaluator.living(), key=lambda slot: ids[slot])

    @property
    def individuals(self) -> np.ndarray:
        """A table of the living."""
        return individuals_table(self.decoder, [(self.number, self.evaluator.survivors())])

    def step(self, steps: int = 1) -> None:
        """Live on, with births and deaths. A world that has emptied for good stands still."""
        self.evaluator.live_until(self.steps + whole_number("steps", steps))

    def picture(self) -> np.ndarray:
        return self.model.picture(self.state)

    _repr_png_ = picture_as_png
