import gc
import os
import re

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # compiling makes millions of objects

# What `make quick` leaves out, besides tests marked `slow`. Each is matched in a test's id.
SLOW = [
    r"test_(baselines|cache|clusters|docs|interrupts|kernel_errors|own_model)\.py",
    r"test_(trainers|heredity|lazy_land)\.py|without_flock",
    r"stud(y|ies)|process|dask|_kill|wheel",  # whole studies, and other processes
    r"pettingzoo_tests|sb3|vec_env|(?<![a-z])ppo|supersuit|torch",  # other libraries
    r"test_climate_variants|test_births_and_deaths\.py::test_conformance",
]


def pytest_collection_modifyitems(items):
    for item in items:
        if re.search("|".join(SLOW), item.nodeid):
            item.add_marker(pytest.mark.slow)
