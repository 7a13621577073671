"""State as named arrays with one row per world, which kernels read as `world.reserves`."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from ecoenvs.core.jit.lowering import RowType
from ecoenvs.core.resources import require_memory

# One row by example: each name has a number, a record, an array or another such mapping.
Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Shared:
    """Marks an array that all rows read and none writes, so that one copy serves them all."""

    array: np.ndarray


class Constant(dict[str, Any]):
    """Marks nested fields that only Python changes, which lets kernels keep them in registers."""


@dataclass(frozen=True)
class Repeated:
    """Marks nested fields that have `times` rows for each row outside, to reach with `row_at`."""

    fields: Fields
    times: int


@dataclass(frozen=True)
class Declared:
    """An example, with what `bounded` or `transient` says about storing it."""

    example: Any
    ranges: Mapping[str, tuple[Any, Any]]
    """The least and the most, by the name of a record's field, or by "" for a plain array."""
    is_stored: bool = True


def bounded(example: Any, low: Any = None, high: Any = None, **fields: tuple[Any, Any]) -> Declared:
    """Declares a field's range, ends included. A file with a value outside it is refused.

    For records, give `name=(low, high)`. The ends may be arrays, which are broadcast.
    """
    return Declared(example, fields or {"": (low, high)})


def transient(example: Any) -> Declared:
    """Declares working room, or what `Model.rebuild` derives. Files and copies leave it out."""
    return Declared(example, {}, is_stored=False)


def undeclared(example: Any) -> Any:
    return example.example if isinstance(example, Declared) else example


def blank(dtype: Any, *shape: int) -> np.ndarray:
    """Declares an array of zeros, without yet taking up any memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def record(**fields: Any) -> np.dtype:
    """A record type. A field is a dtype, or a (dtype, length) pair."""
    return np.dtype(list(fields.items()), align=True)


def row_bytes(example: Any) -> int:
    example = undeclared(example)
    if isinstance(example, Repeated):
        return example.times * row_bytes(example.fields)
    if isinstance(example, Mapping):
        return sum(row_bytes(field) for field in example.values())
    return 0 if isinstance(example, Shared) else np.asarray(example).nbytes


@functools.cache
def field_type(dtype: np.dtype, dimensions: int) -> Any:
    element = numba.from_dtype(dtype)
    return numba.types.Array(element, dimensions, "C") if dimensions else element


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads are quickest."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % 64)


def tile(example: Any, rows: int) -> Any:
    if isinstance(example, Repeated):
        return State(example.fields, rows * example.times)
    if isinstance(example, Mapping):
        return State(example, rows)
    if isinstance(example, Shared):
        return np.broadcast_to(np.ascontiguousarray(example.array), (rows, *example.array.shape))
    example = np.asarray(example)
    array = aligned_zeros((rows, *example.shape), example.dtype)
    is_blank = not any(example.strides) and not any(example.flat[:1].tobytes())
    if not is_blank:
        array[:] = example
    return array


def is_packed(field: Any) -> bool:
    return isinstance(field, State) or field.ndim > 1 or field.flags.c_contiguous


class State:
    """`rows` copies of some fields. `state["name"]` is the array of all rows, or a nested State."""

    def __init__(self, example: Fields, rows: int) -> None:
        require_memory(rows * row_bytes(example), f"A batch of {rows:,}")
        fields = {name: tile(undeclared(value), rows) for name, value in example.items()}
        declared = {
            name: Declared(None, value.ranges, value.is_stored)
            for name, value in example.items()
            if isinstance(value, Declared)
        }
        self._hold(fields, rows, isinstance(example, Constant), declared)

    @classmethod
    def holding(
        cls,
        fields: dict[str, Any],
        rows: int,
        is_constant: bool = False,
        declared: dict[str, Declared] | None = None,
    ) -> "State":
        """A state made of existing arrays and states, each of which already has `rows` rows."""
        state = cls.__new__(cls)
        state._hold(fields, rows, is_constant, declared or {})
        return state

    def _hold(
        self, fields: dict[str, Any], rows: int, is_constant: bool, declared: dict[str, Declared]
    ) -> None:
        self.rows, self.fields, self.declared = rows, fields, declared
        self.type: RowType = RowType(
            {
                name: field.type
                if isinstance(field, State)
                else field_type(field.dtype, field.ndim - 1)
                for name, field in self.fields.items()
            },
            is_constant,
            all(map(is_packed, fields.values())),
        )
        self.table = np.zeros(self.type.words, np.int64)
        self.address = self.table.ctypes.data
        for name in self.fields:
            self._publish(name)

    def _publish(self, name: str) -> None:
        field, offset = self.fields[name], self.type.offsets[name]
        if isinstance(field, State):
            self.table[offset] = field.address
        else:
            entry = (field.ctypes.data, field.strides[0], *field.shape[1:])
            self.table[offset : offset + len(entry)] = entry

    def __getitem__(self, path: str) -> Any:
        """A field, or with dots a field of a nested state: `state["land.clock"]`."""
        name, _, rest = path.partition(".")
        return self.fields[name][rest] if rest else self.fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def replace(self, path: str, array: np.ndarray) -> None:
        """Put another array in a field's place. It may differ in size but not in type."""
        name, _, rest = path.partition(".")
        old = self.fields[name]
        if rest:
            return old.replace(rest, array)
        if (array.dtype, array.ndim, len(array)) != (old.dtype, old.ndim, self.rows):
            raise ValueError(f"'{name}' holds {self.rows} rows of {old.ndim - 1}-D {old.dtype}")
        fits = array[:1].flags.c_contiguous and is_packed(array)
        self.fields[name] = array if fits else np.ascontiguousarray(array)
        self._publish(name)

    def swap(self, name: str, array: np.ndarray, address: int) -> None:
        """A quicker `replace`, for a C-ordered array of the same shape that starts at `address`."""
        self.fields[name], self.table[self.type.offsets[name]] = array, address

    def viewing(self, views: Mapping[str, np.ndarray], prefix: str = "") -> "State":
        """A state like this, in which the fields at these paths are views of other memory."""
        fields = {
            name: field.viewing(views, f"{prefix}{name}.")
            if isinstance(field, State)
            else views.get(prefix + name, field)
            for name, field in self.fields.items()
        }
        return State.holding(fields, self.rows, self.type.is_constant, self.declared)

    def resize(self, path: str, length: int, keep: int | None = None) -> None:
        """Change the length of each row's array. All but its first `keep` entries become zeros."""
        old = self[path]
        shape = (self.rows, length, *old.shape[2:])
        require_memory(np.prod(shape, dtype=float) * old.itemsize, f"Room for {length:,} {path}")
        new = aligned_zeros(shape, old.dtype)
        keep = min(length, old.shape[1] if keep is None else keep)
        new[:, :keep] = old[:, :keep]
        self.replace(path, new)

    def arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        """Every array, nested ones included, with its dotted path."""
        for name, field in self.fields.items():
            if isinstance(field, State):
                yield from ((f"{name}.{path}", array) for path, array in field.arrays())
            else:
                yield name, field

    def example(self, index: int = 0) -> Fields:
        """One row as an example, from which more like it can be made."""

        def one(field: Any) -> Any:
            if isinstance(field, State):
                return field.example(index)
            return field[index, ...] if field.flags.writeable else Shared(field[index])

        return {name: one(field) for name, field in self.fields.items()}

    def every(self, step: int) -> "State":
        """A copy of every so many rows."""
        fields = {
            name: field.every(step)
            if isinstance(field, State)
            else field[::step].copy()
            if field.flags.writeable
            else field[::step]
            for name, field in self.fields.items()
        }
        return State.holding(fields, math.ceil(self.rows / step), self.type.is_constant)

    def row(self, index: int = 0) -> "Row":
        return Row(self, index)

    def __reduce__(self) -> Any:
        # A copy needs a table of its own.
        return State.holding, (self.fields, self.rows, self.type.is_constant, self.declared)


class Row:
    """One world's (or one agent's) share of a State. It reads the same in Python and in kernels."""

    _state: State
    _index: int

    def __init__(self, state: State, index: int) -> None:
        if not 0 <= index < state.rows:
            raise IndexError(f"there is no row {index} among {state.rows}")
        vars(self).update(_state=state, _index=index, _table=state.address, _numba_type_=state.type)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._state:
            raise AttributeError(f"there is no field {name!r} here")
        field = self._state[name]
        if isinstance(field, State):
            return field.row(self._index)
        return (field.view(np.recarray) if field.dtype.names else field)[self._index]

    def __dir__(self) -> list[str]:
        return list(self._state.fields)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._state[name][self._index] = value
