"""Every check, on every registered id."""

import pytest

from ecoenvs.conformance.subject import Subject
from ecoenvs.conformance.suite import checks
from ecoenvs.envs import CATALOGUE


@pytest.mark.parametrize("check", checks())
@pytest.mark.parametrize("name", CATALOGUE)
def test_defaults(name, check):
    checks()[check](Subject(f"ecoenvs/{name}"))


VARIANTS = {
    "directions": {"observation": "directions"},
    "planes-torus": {
        "observation": "planes",
        "size": 45,
        "view_radius": 9,
        "precipitation": "front",
    },
    "rgb-function": {"observation": "rgb", "precipitation": lambda t, x, y: abs(t + x) % 100 / 100},
    "symbols-fast": {
        "observation": "symbols",
        "view_radius": 1,
        "tick_steps": 1,
        "senses_rain": True,
    },
}


@pytest.mark.parametrize("check", checks())
@pytest.mark.parametrize("variant", VARIANTS)
def test_climate_variants(variant, check):
    checks()[check](Subject("ecoenvs/Climate-v0", VARIANTS[variant]))


@pytest.mark.parametrize("check", checks())
def test_senses_by_direction_among_scripted_others(check):
    checks()[check](Subject("ecoenvs/RiftValley-v0", {"observation": "directions"}))
