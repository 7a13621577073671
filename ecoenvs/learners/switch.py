"""A cue-driven switch: an inborn response to each cue, which experience never changes."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.state import Fields, Row, blank, bounded, transient
from ecoenvs.learners.cues import find_cues, require_bounded
from ecoenvs.learners.q_learning import best_action
from ecoenvs.learners.tabular import row_finder, table_shape

read = table_row = situation = unbound

UNDECIDED = -1


@kernel
def numbered_state(mind: Row, observation: Any) -> int:
    return table_row(mind.task, observation, len(mind.preferences))


@kernel
def level_of_cue(mind: Row, observation: Any) -> int:
    levels = len(mind.preferences)
    level = int((read(observation, mind.place) - mind.low) / mind.span * levels)
    return max(0, min(level, levels - 1))


@kernel
def respond(mind: Row, observation: Any) -> int:
    if mind.phenotype == UNDECIDED or not mind.params.irreversible:
        mind.phenotype = best_action(mind.preferences[situation(mind, observation)], mind.rng)
    return mind.phenotype


class Switch(Policy):
    """Takes the action that it most prefers in each situation. Ties are broken at random.

    A mind holds `preferences`, by situation and action, for genes to set.
    """

    cue: int | None = None
    """The entry of the observation that it reads. With None, the model's `state_index`."""
    levels: Annotated[int, Field(ge=1, le=10_000)] = 2
    """How many equal parts of the cue's range it tells apart. With 1 it is a fixed trait."""
    irreversible: bool = False
    """Keep for life the response to the first cue, as in a polyphenism."""

    def check_settings(self, model: Model) -> None:
        if self.cue is None and self.levels != Switch.model_fields["levels"].default:
            raise ValueError(f"levels = {self.levels} has no effect without a cue to divide")
        if self.cue is not None and self.levels > 1:
            require_bounded(model, [self.cue])

    def params(self) -> dict[str, Any]:
        return {"irreversible": self.irreversible}

    def memory(self, model: Model) -> Fields:
        phenotype = bounded(UNDECIDED, UNDECIDED, len(model.actions) - 1)
        if self.cue is None:
            return {"preferences": blank(float, *table_shape(model)), "phenotype": phenotype}
        _, (place,), (low,), (high,) = find_cues(model, [self.cue])
        preferences = blank(float, self.levels, len(model.action_names()))
        if np.isinf(high - low):  # every value is then in the first level
            low, high = 0.0, np.inf
        scale = {"place": transient(place), "low": low, "span": high - low or 1.0}
        return {"preferences": preferences, "phenotype": phenotype, **scale}

    def behaviour(self, model: Model) -> Behaviour:
        if self.cue is None:
            finder = bind(numbered_state, table_row=row_finder(model))
        else:
            finder = bind(level_of_cue, read=find_cues(model, [self.cue]).read)
        return Behaviour(bind(respond, situation=finder))
