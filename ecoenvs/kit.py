"""Every name that the author of a model, a policy or a rule for the grid needs."""

from gymnasium.spaces import Box, Dict, Discrete
from pydantic import Field

from ecoenvs.core.jit.errors import ModelError
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.model import Model, Rules
from ecoenvs.core.parameters import Chance, Parameters, Steps
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.population import NO_ROOM, Population, give_birth
from ecoenvs.core.random import chance, integer, normal, uniform
from ecoenvs.core.registry import register
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, record, transient
from ecoenvs.core.storage.logical_state import Added, Dropped, Renamed
from ecoenvs.envs.climate import Climate
from ecoenvs.learners.solver.outcomes import Problem, Solvable, outcome, sampler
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
    rain_on,
    settle,
    underfoot,
)
from ecoenvs.world.agents.senses import observer
from ecoenvs.world.chunks.grid import FIRST_ITEM, GROUND, WATER
from ecoenvs.world.chunks.patches import pass_time
from ecoenvs.world.model import GridModel, land_needs_care, open_land

__all__ = [
    "EAST",
    "FIRST_ITEM",
    "GROUND",
    "NORTH",
    "NO_ROOM",
    "SOUTH",
    "STAY",
    "WATER",
    "WEST",
    "Added",
    "Behaviour",
    "Box",
    "Chance",
    "Climate",
    "Dict",
    "Discrete",
    "Dropped",
    "Field",
    "Fields",
    "GridModel",
    "Kernel",
    "Model",
    "ModelError",
    "Parameters",
    "Policy",
    "Population",
    "Problem",
    "Renamed",
    "Row",
    "Rules",
    "Shared",
    "Solvable",
    "Steps",
    "ahead",
    "arrive",
    "bind",
    "blank",
    "bounded",
    "can_enter",
    "chance",
    "eat",
    "give_birth",
    "humidity_at",
    "integer",
    "kernel",
    "land_needs_care",
    "large_kernel",
    "normal",
    "observer",
    "open_land",
    "outcome",
    "pass_time",
    "rain_on",
    "record",
    "register",
    "sampler",
    "scratch",
    "settle",
    "transient",
    "unbound",
    "underfoot",
    "uniform",
]
