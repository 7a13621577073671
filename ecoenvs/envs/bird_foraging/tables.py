"""A bird's food, risks and costs, from the forms in which users give them to checked tables."""

import itertools
import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from ecoenvs.kit import Stream, kernel, uniform, whole_number

LARGEST = 1_000_000  # of reserves, food and days: float32 observations tell this many apart
MOST_PATCHES = MOST_MEALS = 1000
MOST_ENTRIES = 10_000_000  # in a table by patch, reserves and day

Amount = Annotated[int, Field(ge=0, le=LARGEST)]


def check_food(food: Any) -> Any:
    """An amount, or the chance of each amount. Files give those amounts as text."""
    if not isinstance(food, Mapping):
        return whole_amount(food)
    if len(food) > MOST_MEALS:
        raise ValueError(f"a patch offers at most {MOST_MEALS:,} amounts of food")
    chances = {whole_amount(amount): chance for amount, chance in food.items()}
    numbers = all(isinstance(chance, int | float | np.number) for chance in chances.values())
    if not (numbers and abs(sum(chances.values()) - 1) < 1e-6 and min(chances.values()) >= 0):
        raise ValueError("the chances of the amounts of food must be at least 0 and sum to 1")
    return chances


def whole_amount(amount: Any) -> int:
    if isinstance(amount, str | float) and float(amount).is_integer():
        amount = int(float(amount))
    return whole_number("an amount of food", amount, least=0, most=LARGEST)


Food = Annotated[int | dict[int, float], BeforeValidator(check_food)]


def meal_tables(*conditions: tuple[Sequence[float], Sequence[Food]]) -> tuple[np.ndarray, ...]:
    """From each condition's `food_chance` and `food`: the amounts `[patch, meal]` that can be
    found, and their chances `[condition, patch, meal]`. Meal 0 is to find nothing."""
    offers = [
        [food if isinstance(food, dict) else {food: 1.0} for food in foods]
        for _, foods in conditions
    ]
    menus = [sorted({0}.union(*patch)) for patch in zip(*offers, strict=True)]
    amounts = np.zeros((len(menus), max(map(len, menus))), np.int64)
    chances = np.zeros((len(conditions), *amounts.shape))
    for patch, menu in enumerate(menus):
        amounts[patch, : len(menu)] = menu
        for condition, (food_chance, _) in enumerate(conditions):
            shares = np.array([offers[condition][patch].get(amount, 0.0) for amount in menu])
            chances[condition, patch, : len(menu)] = food_chance[patch] * shares / shares.sum()
            chances[condition, patch, 0] += 1 - food_chance[patch]
    return amounts, chances


@kernel
def find_meal(rng: Stream, meal_chances: np.ndarray) -> int:
    """Which of a patch's meals turns up."""
    draw = uniform(rng) - meal_chances[0]
    meal = int(draw >= 0) if len(meal_chances) > 1 else 0
    for smaller in range(1, len(meal_chances) - 1):
        draw -= meal_chances[smaller]
        meal += draw >= 0
    return meal


def tabulate(name: str, given: Any, axes: Mapping[str, int], least: float, most: float) -> Any:
    """A number, an array over the first few `axes` or a function of all, as nested tuples.

    Any axis of an array but the first may have length 1, if the value does not vary along it.
    """
    shape, by = tuple(axes.values()), ", ".join(axes)
    expected = f"{name} must be a number, an array by [{by}] or a function of ({by})"
    try:
        if callable(given):
            if math.prod(shape) > MOST_ENTRIES:
                raise ValueError(f"at most {MOST_ENTRIES:,} values can be tabulated, not {shape}")
            places = itertools.product(*map(range, shape))
            given = np.reshape([value_at(given, place) for place in places], shape)
        table = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}: {error}") from error
    if table.dtype.kind not in "biuf" or table.size > MOST_ENTRIES:
        raise ValueError(f"{expected}, of up to {MOST_ENTRIES:,} values, not {reprlib.repr(given)}")
    if table.ndim > len(shape):
        raise ValueError(f"{expected}, not an array of shape {table.shape}")
    for index, (axis, length) in enumerate(zip(axes, table.shape, strict=False)):
        if length != axes[axis] and (index == 0 or length != 1):
            raise ValueError(
                f"{name} has length {length} by {axis}, but needs one value for each "
                f"{axis} from 0 to {axes[axis] - 1}"
            )
    if (bad := ~((np.float64(least) <= table) & (table <= np.float64(most)))).any():
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {table[bad][0]}")
    return as_tuples(table.astype(float).tolist())


def value_at(function: Any, place: tuple[int, ...]) -> Any:
    try:
        return function(*place)
    except Exception as error:
        raise ValueError(f"at {place} it raised {error!r}; it is called on all, from 0") from error


def as_tuples(nested: Any) -> Any:
    return tuple(map(as_tuples, nested)) if isinstance(nested, list) else nested


def three_axes(table: Any, patches: int) -> np.ndarray:
    """By patch, reserves and day. An axis along which nothing varies may have length 1."""
    array = np.array(table, ndmin=1)
    array = array.reshape(array.shape + (1,) * (3 - array.ndim))
    if (array == array[:, :, :1]).all():
        array = array[:, :, :1]
    return np.broadcast_to(array, (patches, *array.shape[1:]))


@kernel
def look_up(table: np.ndarray, patch: int, reserves: int, day: int) -> float:
    """`table[patch, reserves, day]`, in a table that `three_axes` made."""
    _, levels, days = table.shape
    if levels * days == 1:
        return table.flat[np.uint64(patch)]
    return table[patch, min(reserves, levels - 1), min(day, days - 1)]
