"""Logical state: what files and copies hold of a world, and how it is checked on the way back.

Fields are matched by dotted path, such as `land.clock` or `rng.draws`, and never by layout.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.state import State

Ranges = Mapping[str, tuple[Any, Any]]

FROM_PARAMETERS = ("params", "task")


class Renamed(NamedTuple):
    """A migration: older files hold this field, or group of fields, under another path."""

    old: str
    new: str


class Added(NamedTuple):
    """A migration: older files lack this field.

    It takes `value`, or else the value that `state()` declares.
    """

    path: str
    value: Any | Callable[[Mapping[str, np.ndarray]], Any] = None
    """A number, an array, or a function of the file's arrays by path."""


class Dropped(NamedTuple):
    """A migration: older files hold this field, or group of fields, which is no longer needed."""

    path: str


Migration = Renamed | Added | Dropped


def inherited_migrations(cls: type) -> list[Migration]:
    """The `migrations` of each class that this one derives from, and then its own."""
    return [one for base in cls.__mro__[::-1] for one in vars(base).get("migrations", ())]


def within(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays whose paths begin with `prefix`, by the rest of their paths."""
    return {path.removeprefix(prefix): arrays[path] for path in arrays if path.startswith(prefix)}


def prefixed(prefix: str, migration: Migration) -> Migration:
    """The same migration, for a state that is stored as a part of another."""
    if isinstance(migration, Renamed):
        return Renamed(prefix + migration.old, prefix + migration.new)
    if isinstance(migration, Added) and callable(value := migration.value):
        return Added(prefix + migration.path, lambda arrays: value(within(prefix, arrays)))
    return migration._replace(path=prefix + migration.path)


def logical_fields(state: State, prefix: str = "") -> Iterator[tuple[str, np.ndarray, Ranges]]:
    """Each array that is neither `transient` nor made from parameters, with its path and ranges."""
    for name, field in state.fields.items():
        if is_left_out(state, name):
            continue
        if isinstance(field, State):
            yield from logical_fields(field, f"{prefix}{name}.")
        else:
            yield prefix + name, field, getattr(state.declared.get(name), "ranges", {})


def logical_arrays(state: State) -> dict[str, np.ndarray]:
    return {path: array for path, array, _ in logical_fields(state)}


def is_left_out(state: State, name: str) -> bool:
    field = state.fields[name]
    is_shared = isinstance(field, np.ndarray) and not field.flags.writeable
    is_transient = name in state.declared and not state.declared[name].is_stored
    return is_shared or is_transient or name in FROM_PARAMETERS


def paths_left_out(state: State, prefix: str = "") -> Iterator[str]:
    for name, field in state.fields.items():
        if is_left_out(state, name):
            yield prefix + name
        elif isinstance(field, State):
            yield from paths_left_out(field, f"{prefix}{name}.")


def leaves(path: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """A plain array itself, or a view of each field of an array of records."""
    if array.dtype.names is None:
        yield path, array
    for name in array.dtype.names or ():
        yield from leaves(f"{path}.{name}", array[name])


def is_within(path: str, group: str) -> bool:
    return path == group or path.startswith(f"{group}.")


class Stored:
    """A file's arrays, migrated to today's fields, from which each is taken once."""

    def __init__(self, arrays: Mapping[str, np.ndarray], migrations: Iterable[Migration] = ()):
        self.arrays = dict(leaf for path in arrays for leaf in leaves(path, arrays[path]))
        self.added: list[Added] = []
        for migration in migrations:
            self._migrate(migration)
        self.untaken = set(self.arrays)

    def _migrate(self, migration: Migration) -> None:
        if isinstance(migration, Added):
            self.added.append(migration)
            return
        for path in [path for path in self.arrays if is_within(path, migration[0])]:
            array = self.arrays.pop(path)
            if isinstance(migration, Renamed):
                self.arrays[migration.new + path.removeprefix(migration.old)] = array

    def length(self, path: str, axis: int = 0) -> int:
        """The stored size of a field whose size varies."""
        for leaf, array in self.arrays.items():
            if is_within(leaf, path) and array.ndim:
                return array.shape[axis]
        raise ValueError(f"it lacks '{path}'")

    def take(self, path: str, like: np.ndarray, ranges: Ranges | None = None) -> np.ndarray:
        """A field as a new array of the shape and type of `like`, whose values are its defaults."""
        result = like.copy()
        self._copy(path, result, ranges or {})
        return result

    def fill(self, state: State, prefix: str = "") -> None:
        """Set each logical field of a state."""
        for path, array, ranges in logical_fields(state, prefix):
            self._copy(path, array, ranges)

    def _copy(self, path: str, array: np.ndarray, ranges: Ranges) -> None:
        for leaf, target in leaves(path, array):
            if leaf in self.arrays:
                copy_by_name(target, self.arrays[leaf], leaf)
                self.untaken.discard(leaf)
            else:
                self._supply(leaf, target)
        require_within(path, array, ranges)

    def _supply(self, path: str, target: np.ndarray) -> None:
        added = next((one for one in self.added if is_within(path, one.path)), None)
        if added is None:
            raise ValueError(f"it lacks '{path}'")
        if added.value is not None:
            target[...] = added.value(self.arrays) if callable(added.value) else added.value

    def require_all_taken(self, state: State) -> None:
        """Nothing is lost in silence, though older files may hold what is now `transient`."""
        left_out = list(paths_left_out(state))
        for path in sorted(self.untaken):
            if not any(is_within(path, group) for group in left_out):
                raise ValueError(
                    f"it holds '{path}', which the model's state lacks: "
                    "list it among the model's migrations, as Renamed or Dropped"
                )


def require_within(path: str, array: np.ndarray, ranges: Ranges) -> None:
    for name, (low, high) in ranges.items():
        values = array
        for part in filter(None, name.split(".")):
            values = values[part]
        inside = (low <= values) & (values <= high)
        if not inside.all():
            value, least, most = (one[~inside][0] for one in np.broadcast_arrays(values, low, high))
            place = f"{path}.{name}".removesuffix(".")
            raise ValueError(f"'{place}' holds {value}, outside its range of {least} to {most}")


def copy_by_name(target: np.ndarray, source: np.ndarray, path: str) -> None:
    if target.shape != source.shape:
        raise ValueError(f"'{path}' has shape {source.shape} where {target.shape} is needed")
    if target.dtype.names is None:
        if not np.can_cast(source.dtype, target.dtype):
            raise ValueError(f"'{path}' holds {source.dtype} where {target.dtype} is needed")
        target[...] = source
    for name in target.dtype.names or ():
        copy_by_name(target[name], source[name], f"{path}.{name}")
