"""Every name that the author of a model, a policy or a rule for the grid needs.

The built-in environments are written with it too.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gymnasium.spaces import Box, Dict, Discrete
from pydantic import Field

from ecoenvs.core.distributions import binomial, categorical, exponential, poisson
from ecoenvs.core.jit.errors import ModelError, is_users
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.model import Model, Rules, Summary
from ecoenvs.core.parameters import LONGEST_TIME, Chance, Parameters, Steps, whole_number
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.population import NO_ROOM, Population, give_birth
from ecoenvs.core.random import Stream, chance, integer, mix, normal, uniform
from ecoenvs.core.registry import register
from ecoenvs.core.shaping import Shaped
from ecoenvs.core.state import Fields, Row, Shared, State, blank, bounded, record, transient
from ecoenvs.core.storage.logical_state import Added, Dropped, Ranges, Renamed, Stored
from ecoenvs.learners.solver.dynamic_model import DynamicModel, leads_to
from ecoenvs.learners.solver.outcomes import Problem, Solvable, outcome, sampler

if TYPE_CHECKING:
    from ecoenvs.envs.climate import Climate
    from ecoenvs.world.agents.added_rules import AddedRule, Extensible, count_deed, kill
    from ecoenvs.world.agents.bodies import (
        EAST,
        NORTH,
        SOUTH,
        STAY,
        WEST,
        ahead,
        arrive,
        can_enter,
        eat,
        humidity_at,
        put_item,
        rain_on,
        settle,
        underfoot,
    )
    from ecoenvs.world.agents.crowd import is_active
    from ecoenvs.world.agents.neighbours import NOBODY, neighbours, offset_to
    from ecoenvs.world.agents.overview import mask_blocked_moves
    from ecoenvs.world.agents.senses import observer
    from ecoenvs.world.chunks.grid import FIRST_ITEM, GROUND, WATER
    from ecoenvs.world.chunks.patches import pass_time
    from ecoenvs.world.model import GridModel, land_needs_care, open_land
else:

    def __getattr__(name: str) -> Any:
        """The grid's names are imported on first use, so that a small model starts sooner."""
        for home in GRID if name in __all__ else ():
            if hasattr(module := importlib.import_module(f"ecoenvs.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'ecoenvs.kit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


GRID = (
    "world.agents.bodies",
    "world.agents.senses",
    "world.chunks.grid",
    "world.chunks.patches",
    "world.model",
    "world.agents.neighbours",
    "world.agents.added_rules",
    "world.agents.overview",
    "envs.climate",
)
# fmt: off
__all__ = [
    "EAST", "FIRST_ITEM", "GROUND", "LONGEST_TIME", "NOBODY", "NORTH", "NO_ROOM", "SOUTH", "STAY",
    "WATER", "WEST", "Added", "AddedRule", "Behaviour", "Box", "Chance", "Climate", "Dict",
    "Discrete", "Dropped", "DynamicModel", "Extensible", "Field", "Fields", "GridModel", "Kernel",
    "Model", "ModelError", "Parameters", "Policy", "Population", "Problem", "Ranges", "Renamed",
    "Row", "Rules", "Shaped", "Shared", "Solvable", "State", "Steps", "Stored", "Stream", "Summary",
    "ahead", "arrive", "bind", "binomial", "blank", "bounded", "can_enter", "categorical", "chance",
    "count_deed", "eat", "exponential", "flat", "give_birth", "humidity_at", "integer", "is_active",
    "is_users", "kernel", "kill", "land_needs_care", "large_kernel", "leads_to",
    "mask_blocked_moves", "mix", "neighbours", "normal", "observer", "offset_to", "open_land",
    "outcome", "pass_time", "poisson", "put_item", "rain_on", "record", "register", "sampler",
    "scratch", "settle", "transient", "unbound", "underfoot", "uniform", "whole_number",
]
# fmt: on
