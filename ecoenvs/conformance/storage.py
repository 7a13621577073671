"""Checks of what files and copies hold of a model's state."""

from typing import Any

import numba
import numpy as np

from ecoenvs.conformance.rules import moments
from ecoenvs.conformance.subject import EPISODE, Subject, play, require, require_same
from ecoenvs.core.jit.errors import KernelIndexError, is_users
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.storage.logical_state import Stored, logical_fields, require_within


def check_state_keeps_within_its_ranges(subject: Subject) -> None:
    """Otherwise a snapshot that was taken in good faith would be refused."""
    for batch in moments(subject):
        for path, array, ranges in logical_fields(batch.worlds):
            try:
                require_within(path, array, ranges)
            except ValueError as error:
                raise AssertionError(f"after {batch.worlds['t'][0]} step(s), {error}") from None


def check_copies_before_the_first_reset(subject: Subject) -> None:
    """They play as the original does with a seed, and in worlds of their own without one."""
    env, actions = subject.single(), subject.actions(EPISODE)
    copies, keys = subject.copies(env), set()
    expected = [env.reset(seed=9), play(env, actions)]
    for way, twin in copies.items():
        twin.reset()
        keys.add(twin.unwrapped.batch.worlds["key"].item())
        require_same([twin.reset(seed=9), play(twin, actions)], expected, f"{way} changed the env")
    require(len(keys) == len(copies), "copies of an env that was never seeded share their world")


def wild_values(dtype: np.dtype) -> list[Any]:
    if dtype.kind == "f":
        return [np.nan, -1e30, 1e30]
    if dtype.kind == "b":
        return [False, True]
    limits = np.iinfo(dtype)
    wanted = limits.min, -1000, -1, 36, 1000, limits.max
    return sorted({min(max(value, limits.min), limits.max) for value in wanted})


def check_edited_snapshots_are_refused_or_harmless(subject: Subject) -> None:
    """Each array in turn is set to values that it should never hold.

    A user's own kernels check their indices, so their fields need no range. With
    NUMBA_BOUNDSCHECK=1 those are edited too, to find any that reach the package's kernels.
    """
    batch, actions = subject.single().unwrapped.batch, subject.actions(EPISODE // 2, 1)
    batch.reset(seed=10)
    for action in actions:
        batch.step(action)
    stored = Stored(batch.model.export(batch.worlds)).arrays
    is_tried = not is_users(type(batch.model)) or numba.config.BOUNDSCHECK
    bounded = [path for path, _, ranges in logical_fields(batch.worlds) if ranges]
    twin = Batch(batch.model)
    for path, array in stored.items():
        for value in wild_values(array.dtype) if is_tried or path in bounded else ():
            try:
                twin.restore(stored | {path: np.full_like(array, value)}, started=True)
                twin.look()
                for action in actions:
                    twin.step(action)
            except (ValueError, KernelIndexError):
                continue
            except IndexError as error:
                raise AssertionError(
                    f"a snapshot with {path} = {value} loads, and then: {error}. Make it `bounded`."
                ) from None
