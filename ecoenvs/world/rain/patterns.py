"""The ways to say how much rain falls, and when, and where."""

import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    SerializeAsAny,
    field_validator,
    model_serializer,
    model_validator,
)

from ecoenvs.core.parameters import LONGEST_TIME, Chance, Parameters, Steps, whole_number
from ecoenvs.world.rain import kernels as rain
from ecoenvs.world.rain.functions import CompiledRain
from ecoenvs.world.rain.ranges import has_range, spread
from ecoenvs.world.rain.records.readings import MILLENNIUM, Millennium, as_floats, is_labelled

MOST_FACTORS = 256  # in a sum or product, once it is multiplied out
MOST_CLIMATES = 4096  # in a choice
SAMPLES = 256  # the climates that a range stands for

Millennia = Annotated[float, Field(gt=0, le=1e6)]
Cells = Annotated[float, Field(ge=1)]
Degrees = Annotated[float, Field(description="Clockwise from north: 90 is east.")]


class Pattern(Parameters):
    """Rain in [0, 1] at each step `t` and cell (x, y)."""

    shape: ClassVar[int]

    def terms(self) -> list[list["Pattern"]]:
        """The pattern as a sum of products of simple ones."""
        return [[self]]

    def climates(self) -> tuple["Pattern", ...]:
        """The rain that an episode may have."""
        return (self,)

    def factors(self) -> Iterator["Pattern"]:
        return itertools.chain.from_iterable(self.terms())

    def row(self) -> dict[str, Any]:
        """A simple pattern's entries in the table that kernels read."""
        return {name: value for name, value in self if name in rain.FACTOR_FIELDS and value}

    def varies_in_space(self) -> bool:
        return False

    def cycle(self) -> int:
        """The steps after which it repeats, or its slowest part does. 0 if it has no cycle."""
        return 0

    def __add__(self, other: Any) -> "Sum":
        return Sum(of=(self, other))

    def __mul__(self, other: Any) -> "Product":
        return Product(of=(self, other))


class Steady(Pattern):
    shape = rain.STEADY
    kind: Literal["steady"] = "steady"
    level: Chance
    """The rain, from 0 to 1."""

    def row(self) -> dict[str, Any]:
        return {"wet": self.level}


class Swing(Pattern):
    """A pattern that moves between two levels."""

    wet: Chance = 0.9
    """The rain at its wettest, from 0 to 1."""
    dry: Chance = 0.2
    """The rain at its driest, from 0 to 1."""


class Pulse(Swing):
    """Wet spells and dry spells in turn, beginning with a wet one."""

    shape = rain.PULSE
    kind: Literal["pulse"] = "pulse"
    wet_steps: Steps = 3000
    """The length of a wet spell, in steps."""
    dry_steps: Steps = 5000
    """The length of a dry spell, in steps."""

    def cycle(self) -> int:
        return self.wet_steps + self.dry_steps

    def row(self) -> dict[str, Any]:
        return super().row() | {"period": self.cycle()}


class Seasons(Swing):
    """A sine wave that starts half way up."""

    shape = rain.SEASONS
    kind: Literal["seasons"] = "seasons"
    period: Steps = 8000
    """The length of a cycle, in steps."""

    def cycle(self) -> int:
        return self.period


class Orbital(Swing):
    """Wet and dry with the precession of the Earth's axis, in swings that wax and wane with the
    eccentricity of its orbit:

        rain = middle + swing * (wet - dry) / 2 * sin(2 pi t / precession)
        swing = calm + (1 - calm) * (1 + mean of sin(2 pi t / eccentricity)) / 2
    """

    kind: Literal["orbital"] = "orbital"
    steps_per_millennium: Millennium = MILLENNIUM
    """The steps that a thousand years last."""
    precession: Millennia = 21
    """The cycle of wet and dry, in thousands of years."""
    eccentricity: Annotated[tuple[Millennia, ...], Field(min_length=1, max_length=8)] = (100, 405)
    """The cycles over which the swings wax and wane, in thousands of years."""
    calm: Chance = 0.1
    """The share of the full swing that is left at its weakest."""

    def steps(self, millennia: float) -> int:
        return max(1, round(millennia * self.steps_per_millennium))

    def terms(self) -> list[list[Pattern]]:
        """swing * (the full cycle) + (1 - swing) * middle, where each is made of sine waves."""
        full = Seasons(wet=self.wet, dry=self.dry, period=self.steps(self.precession))
        middle, share = (self.wet + self.dry) / 2, 1 / len(self.eccentricity)
        terms: list[list[Pattern]] = []
        for period in map(self.steps, self.eccentricity):
            terms.append([Seasons(wet=share, dry=share * self.calm, period=period), full])
            terms.append([Seasons(wet=0, dry=share * (1 - self.calm) * middle, period=period)])
        return terms

    def cycle(self) -> int:
        return self.steps(max(self.precession, *self.eccentricity))


class Noise(Swing):
    """Smooth random weather."""

    shape = rain.NOISE
    kind: Literal["noise"] = "noise"
    period: Steps = 2000
    """The steps over which it changes."""
    width: Cells | None = None
    """The cells over which it changes. With None it is the same everywhere."""

    def varies_in_space(self) -> bool:
        return self.width is not None


class Spatial(Swing):
    def varies_in_space(self) -> bool:
        return True

    def row(self) -> dict[str, Any]:
        bearing = math.radians(getattr(self, "direction", 0))
        return super().row() | {"east": math.sin(bearing), "south": -math.cos(bearing)}


class Gradient(Spatial):
    """A ramp, centred on the origin, that gets wetter towards `direction`."""

    shape = rain.GRADIENT
    kind: Literal["gradient"] = "gradient"
    width: Cells = 256
    """The length of the ramp, in cells."""
    direction: Degrees = 90


class Valley(Spatial):
    """Wet round the origin, and dry beyond."""

    shape = rain.VALLEY
    kind: Literal["valley"] = "valley"
    width: Cells = 128
    """The cells from the origin at which it is dry. Within half of this it is wet."""


class Front(Spatial, Pulse):
    """A pulse that travels towards `direction`."""

    shape = rain.FRONT
    kind: Literal["front"] = "front"  # type: ignore[assignment]
    speed: Annotated[float, Field(ge=1e-4)] = 0.05
    """How fast it travels, in cells a step."""
    direction: Degrees = 90


# Pulses so slow that they switch only once, at t = 0.
SINCE_START = Pulse(wet=1, dry=0, wet_steps=LONGEST_TIME, dry_steps=LONGEST_TIME)
UNTIL_START = SINCE_START.replace(wet=0, dry=1)


def records() -> Any:
    """The reader of records, which is imported only if needed, because pandas is slow to load."""
    from ecoenvs.world.rain.records import record

    return record


def unit_rain(given: Any) -> np.ndarray:
    """The values of an array that is in [0, 1] already."""
    values = records().in_order(given) if is_labelled(given) else as_floats(given)
    for index in np.argwhere(~((values >= 0) & (values <= 1)))[:1].tolist():
        raise ValueError(
            f"rain lies in [0, 1], but the value at {index} is {values[*index]}. For measured "
            'rain, in its own units or with gaps, write {"kind": "record", "values": ...}'
        )
    values.flags.writeable = False
    return values


class Array(Pattern):
    """Rain that is read from an array."""

    shape = rain.RECORD
    kind: Literal["array"] = "array"
    values: Annotated[InstanceOf[np.ndarray], BeforeValidator(unit_rain)]
    """Rain from 0 to 1, of shape (time,) or (time, y, x)."""
    steps_per_value: Steps = 1
    """The steps that each value lasts."""
    width: Cells = 32
    """The cells that each value of a grid covers, each way."""
    repeat: bool = True
    """Past its end it starts again, or else its last value holds."""
    before: "OneClimate | None" = None
    """The rain before t = 0, which shapes the land at the start. With None, its first value."""
    full_rain: float | None = None
    """If it was made from a record, what 1 stands for in that record's units."""

    def terms(self) -> list[list[Pattern]]:
        if self.before is None:
            return [[self]]
        return [[self, SINCE_START], *([*term, UNTIL_START] for term in self.before.terms())]

    def varies_in_space(self) -> bool:
        return self.values.ndim == 3 or (self.before is not None and self.before.varies_in_space())

    def cycle(self) -> int:
        return len(self.values) * self.steps_per_value

    def row(self) -> dict[str, Any]:
        length, rows, columns = (*self.values.shape, 1, 1)[:3]
        sizes = {"length": length, "rows": rows, "columns": columns}
        return super().row() | sizes | {"period": self.steps_per_value}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Array) or (self.row(), self.before) != (other.row(), other.before):
            return False
        return np.array_equal(self.values, other.values)


class Function(Pattern):
    """The user's own function of (t, x, y)."""

    shape = rain.FUNCTION
    kind: Literal["function"] = "function"
    function: InstanceOf[CompiledRain]
    """It takes the step and the cell, and gives rain from 0 to 1."""

    @field_validator("function", mode="before")
    @classmethod
    def _compile(cls, function: Any) -> CompiledRain:
        return function if isinstance(function, CompiledRain) else CompiledRain(function)

    @model_serializer
    def _as_samples(self) -> dict[str, Any]:
        return {"kind": "function", "samples": self.function.samples}

    def varies_in_space(self) -> bool:
        return self.function.varies_in_space

    def row(self) -> dict[str, Any]:
        return {"address": self.function.address, "period": self.function.varies_in_time}


def as_pattern(given: Any) -> Pattern:
    """A pattern from a number, a name, a table with a `kind`, an array or a function."""
    if isinstance(given, Pattern):
        return given
    if isinstance(given, os.PathLike) or (isinstance(given, str) and "." in given):
        raise ValueError('for a file, write {"kind": "record", "path": ..., "column": ...}')
    if isinstance(given, str):
        given = {"kind": given}
    elif has_range(given) and given.get("kind") != "choice":
        given = {"kind": "choice", "of": [given]}
    elif callable(given):
        given = {"kind": "function", "function": given}
    elif isinstance(given, int | float | np.number) and not isinstance(given, bool):
        given = {"kind": "steady", "level": given}
    elif is_labelled(given) and records().is_record(given):
        given = records().bare_record(given)
    elif isinstance(given, Sequence) or hasattr(given, "__array__"):
        given = {"kind": "array", "values": given}
    if isinstance(given, Mapping) and str(given.get("kind")) == "record":
        given = records().Record.checked(given).as_array()
    if not isinstance(given, Mapping) or str(given.get("kind")) not in KINDS:
        raise ValueError(
            "rain is a number in [0, 1], an array, a function of (t, x, y), "
            f"or a pattern whose kind is one of {', '.join(KINDS)}, record"
        )
    return KINDS[given["kind"]].checked(given)


def with_records_read(given: Any) -> Any:
    """Rain as it was given, but that files and labelled arrays give way to their numbers."""
    if isinstance(given, Mapping) and isinstance(given.get("of"), list | tuple):
        return {**given, "of": [with_records_read(part) for part in given["of"]]}
    is_table = isinstance(given, Mapping) and str(given.get("kind")) in ("record", "array")
    return as_pattern(given).model_dump() if is_table or is_labelled(given) else given


Precipitation = Annotated[SerializeAsAny[Pattern], BeforeValidator(as_pattern)]


def one_climate(pattern: Pattern) -> Pattern:
    if isinstance(pattern, Choice):
        raise ValueError("a choice of climates cannot be part of other rain: put it outermost")
    return pattern


OneClimate = Annotated[Precipitation, AfterValidator(one_climate)]


class Combination(Pattern):
    of: Annotated[tuple[OneClimate, ...], Field(min_length=1, max_length=MOST_FACTORS)]
    """The kinds of rain that are combined."""

    @model_validator(mode="after")
    def _check_size(self) -> "Combination":
        if len(list(itertools.islice(self.factors(), MOST_FACTORS + 1))) > MOST_FACTORS:
            raise ValueError(f"multiplied out, this rain has more than {MOST_FACTORS} parts")
        return self

    def varies_in_space(self) -> bool:
        return any(part.varies_in_space() for part in self.of)

    def cycle(self) -> int:
        return max(part.cycle() for part in self.of)


class Sum(Combination):
    """Patterns added together. Rain that comes to more than 1 in the end counts as 1."""

    kind: Literal["sum"] = "sum"

    def terms(self) -> list[list[Pattern]]:
        return [term for part in self.of for term in part.terms()]


class Product(Combination):
    kind: Literal["product"] = "product"

    def terms(self) -> list[list[Pattern]]:
        choices = itertools.product(*(part.terms() for part in self.of))
        enough = itertools.islice(choices, MOST_FACTORS + 1)  # to tell that there are too many
        return [list(itertools.chain(*choice)) for choice in enough]


class Choice(Pattern):
    """Climates, of which each episode has one. `of[info["climate"]]` is the one that it has."""

    kind: Literal["choice"] = "choice"
    of: Annotated[tuple[OneClimate, ...], Field(min_length=1, max_length=MOST_CLIMATES)]
    """The climates. One with a range, `{"low": ..., "high": ...}`, gives way to `samples` more."""
    weights: tuple[Annotated[float, Field(ge=0)], ...] | None = None
    """How likely each is. With None they are equally so."""
    order: Literal["random", "by_world", "in_turn"] = "random"
    """Drawn at each reset, kept by each world as its seed says, or each episode the next."""

    @model_validator(mode="before")
    @classmethod
    def _spread_ranges(cls, given: Any) -> Any:
        """Each climate with a range shares its weight among its samples."""
        if not isinstance(given, Mapping) or not has_range({"of": given.get("of")}):
            return given
        given = dict(given)
        samples = whole_number("samples", given.pop("samples", SAMPLES), 2, MOST_CLIMATES)
        groups = [spread(one, samples, KINDS) for one in given["of"]]
        if given.get("weights") is not None or (
            groups[1:] and given.get("order") in (None, "random")
        ):
            weights = cls.checked(
                {"of": [0] * len(groups), "weights": given.get("weights")}
            ).chances()
            sizes = list(map(len, groups))
            given["weights"] = np.repeat(weights / sizes, sizes).tolist()
        return given | {"of": list(itertools.chain(*groups))}

    @model_validator(mode="after")
    def _check_weights(self) -> "Choice":
        if self.weights is not None and self.order != "random":
            raise ValueError(f'weights do nothing with order = "{self.order}"')
        if self.weights is not None and (
            len(self.weights) != len(self.of) or not any(self.weights)
        ):
            raise ValueError(f"{len(self.of)} climates need as many weights, not all of them 0")
        return self

    def chances(self) -> np.ndarray:
        weights = np.array(self.weights or [1.0] * len(self.of))
        return weights / weights.sum()

    def climates(self) -> tuple[Pattern, ...]:
        return self.of

    def terms(self) -> list[list[Pattern]]:
        """Those of all its climates."""
        return [term for climate in self.of for term in climate.terms()]

    def cycle(self) -> int:
        return max(climate.cycle() for climate in self.of)


SIMPLE = Steady, Pulse, Seasons, Orbital, Noise, Gradient, Valley, Front, Array, Function
KINDS: dict[str, Any] = {
    one.model_fields["kind"].default: one for one in (*SIMPLE, Sum, Product, Choice)
}
