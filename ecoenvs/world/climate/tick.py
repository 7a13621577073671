"""A tick of the climate: the four steps of Nisioti et al. (2021), section 3.2. Begin at `tick`.

The paper gives the steps in words, so the equations and their numbers are this project's own.
They count in small integers, which is three times as fast as in floats, and rounds the constants.
`equations` has them in plain NumPy, and `catch_up` decides which ticks a patch needs.
"""

from typing import Any

import numpy as np

from ecoenvs.core.jit.blocks import lowest_bit, nonzero_among_64
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import as_bytes, scratch
from ecoenvs.core.state import Row
from ecoenvs.world.chunks import grid
from ecoenvs.world.chunks.grid import CELLS, ELEVATION_STEPS, FIRST_ITEM, GROUND, WATER, Patch, Plot
from ecoenvs.world.climate import draws, soil_lattice
from ecoenvs.world.climate.draws import BATCH, EACH_BLOCK, QUADS, SEED_ROOM
from ecoenvs.world.climate.soil_lattice import POINTS
from ecoenvs.world.items import MOST_COMPANIONS
from ecoenvs.world.rain.kernels import Places, rainfall_at

u8, i16, f32 = np.uint8, np.int16, np.float32
Ticks = tuple[int, int]  # after the first and up to the second: one tick, but for `stride`

SOIL_HUMIDITY = 0.8  # the humidity of sodden soil far from any lake
LEVEL_PER_SOIL, LEVEL_PER_RAIN = 1.6, 0.1  # in standard deviations of the terrain
CERTAIN = 2048  # a chance of 1
PER_DEPTH = round(1.41 * CERTAIN / ELEVATION_STEPS)  # chance, for each step of elevation
PER_HUMIDITY = round(0.25 * CERTAIN / 255)  # chance, for each 255th of humidity
NEARBY_ROOM = MOST_COMPANIONS * CELLS


@kernel
def tick(land: Row, patch: Patch, plot: Plot, seed_keys: np.ndarray) -> None:
    """Move a patch on by one tick. `lake` is the wet share of a cell's 9 x 9 as the tick begins.

    1. Precipitation P, a function of time and place, soaks the soil.
           soil += (soil_wetting if P > soil else soil_drying) * (P - soil)
    2. Humidity follows the soil, which buffers the rain, and the nearness of lakes.
           humidity = 0.8 soil + (1 - 0.8 soil) * lake
    3. Water is born and dies by rain and humidity, and lasts longer in clusters.
       Half the cells are drawn afresh, and are water with this chance.
           depth  = water_table + 1.6 soil + 0.1 P - elevation
           chance = 0.5 + 1.41 depth + cohesion * (wet neighbours - 4) + 0.25 (humidity - 0.5)
    4. Plants die of age or drought, and are born by humidity, lakes and other plants.
           score = intensity + the item's responses to humidity, lake, elevation and plants near
           chance that a seed sprouts = exp(score) / the seeds that fall on a cell in a mean life
    """
    since, now = patch.tick, patch.tick + 1
    soil_humidity, level = scratch(CELLS, np.uint8), scratch(CELLS, np.int16)
    water_3x3, water_9x9 = scratch(CELLS, np.uint8), scratch(CELLS, np.uint8)
    grid.count_around(plot, WATER, water_3x3, water_9x9)

    update_soil(land, patch, plot, (since, now), soil_humidity, level)
    update_humidity(plot, soil_humidity, water_9x9)
    update_water(land, patch, plot, now, level, water_3x3)
    update_plants(land, plot, (since, now), water_9x9, seed_keys)
    patch.tick = now


# Step 1: precipitation.


@large_kernel
def rain_in_tick(land: Row, now: int, places: Places, rains: np.ndarray) -> None:
    rainfall_at(land, now * land.params.tick_steps, land.params.tick_steps, places, rains)


@kernel
def soak(land: Row, soil: Any, rain: Any) -> float:
    """The soil after a tick of rain: it wets quickly and dries slowly."""
    rate = land.params.soil_wetting if rain > soil else land.params.soil_drying
    return soil + rate * (rain - soil)


@kernel
def soil_effects(land: Row, soil: Any, rain: Any) -> tuple[float, float]:
    """The humidity far from any lake, in 255ths, and the level of lakes, in units of chance."""
    level = land.params.water_table + LEVEL_PER_SOIL * soil + LEVEL_PER_RAIN * rain
    return 255 * SOIL_HUMIDITY * soil + 0.5, level * (ELEVATION_STEPS * PER_DEPTH)


@large_kernel
def soak_lattice(
    land: Row, patch: Patch, plot: Plot, ticks: Ticks, soil_humidity: np.ndarray, level: np.ndarray
) -> None:
    """Rain that differs by place soaks a lattice of points, and cells lie between those."""
    since, now = ticks
    humidities, levels = scratch(POINTS, np.float32), scratch(POINTS, np.float32)
    places = scratch(POINTS, np.int64), scratch(POINTS, np.int64)
    soil_lattice.locate(patch, places)
    rains = scratch(POINTS, np.float64)
    for passing in range(since + 1, now + 1):
        rain_in_tick(land, passing, places, rains)
        for point in range(POINTS):
            rain = f32(rains[point])
            plot.soil[point] = soak(land, plot.soil[point], rain)
            if passing == (since + now + 1) // 2:
                humidities[point], levels[point] = soil_effects(land, plot.soil[point], rain)
    soil_lattice.interpolate(humidities, soil_humidity)
    soil_lattice.interpolate(levels, level)


@kernel
def update_soil(
    land: Row, patch: Patch, plot: Plot, ticks: Ticks, soil_humidity: np.ndarray, level: np.ndarray
) -> None:
    """Soak the soil, and give each cell its `soil_effects`: over several ticks, the middle's."""
    if not land.uniform:
        soak_lattice(land, patch, plot, ticks, soil_humidity, level)
        return
    since, now = ticks
    history = land.soil_history  # rain that is the same everywhere is soaked once for all patches
    middle = history[(since + now + 1) // 2 % len(history)]
    same_humidity, same_level = soil_effects(land, middle.soil, middle.rain)
    for i in range(CELLS):
        soil_humidity[i], level[i] = u8(same_humidity), i16(same_level)
    soil = history[now % len(history)].soil
    for point in range(len(plot.soil)):
        plot.soil[point] = soil


# Step 2: humidity.


@large_kernel
def update_humidity(plot: Plot, soil_humidity: np.ndarray, water_9x9: np.ndarray) -> None:
    from_lakes = scratch(CELLS, np.uint16)  # a loop of its own keeps it to 16 bits
    for i in range(CELLS):
        from_lakes[i] = u8(255 - soil_humidity[i]) * water_9x9[i]
    for i in range(CELLS):
        plot.humidity[i] = soil_humidity[i] + u8(from_lakes[i] * (65536 // 81 + 1) >> 16)  # / 81


# Step 3: the birth and death of water.


@kernel
def depth_at(plot: Plot, level: np.ndarray, i: int) -> Any:
    """How far a cell lies below the level of lakes, in units of chance."""
    return i16(level[i] - PER_DEPTH * plot.elevation[i])


@kernel
def set_water(plot: Plot, i: int, wet: Any) -> None:
    """Water drowns whatever stood in the cell, and leaves bare ground behind."""
    cell = plot.cell[i]
    plot.cell[i] = u8(WATER) if wet else u8(GROUND) if cell == WATER else cell


@kernel
def update_water(
    land: Row, patch: Patch, plot: Plot, now: int, level: np.ndarray, water_3x3: np.ndarray
) -> None:
    """Half the cells, at random, are drawn afresh, and are water with their `chance`."""
    quads = scratch(QUADS, np.uint32)
    draws.roll_dice(land, patch, now, quads)
    dice = as_bytes(quads)
    cohesion = i16(land.params.cohesion * CERTAIN + 0.5)
    floods = scratch(CELLS, np.uint8)
    for i in range(CELLS):
        wet_neighbours = water_3x3[i] - (plot.cell[i] == WATER)
        chance = i16(
            CERTAIN // 2
            + depth_at(plot, level, i)
            + cohesion * (wet_neighbours - 4)
            + PER_HUMIDITY * (plot.humidity[i] - 128)
        )
        floods[i] = i16(dice[i] * (CERTAIN // 128) + CERTAIN // 256) < chance
    for i in range(CELLS):
        is_drawn, wet = dice[i] < 128, u8(plot.cell[i] == WATER)
        set_water(plot, i, floods[i] if is_drawn else wet)


# Step 4: the birth and death of plants.


@large_kernel
def update_plants(
    land: Row, plot: Plot, ticks: Ticks, water_9x9: np.ndarray, seed_keys: np.ndarray
) -> None:
    """Plants wither. Then seeds fall at a steady rate, and each sprouts by its cell's `score`."""
    since, now = ticks
    wither(plot, now)
    nearby = scratch(NEARBY_ROOM, np.uint8)
    companions = count_companions(land, plot, now, nearby)
    seeds, cells = scratch(SEED_ROOM, np.int64), scratch(BATCH, np.uint32)
    log_draws, scores = scratch(BATCH, np.float32), scratch(BATCH, np.float32)
    sprouts = scratch(64, np.uint8)
    for seed in range(len(sprouts)):
        sprouts[seed] = False
    for kind in range(len(land.params.species)):
        species = land.params.species[kind]
        for batch in range(draws.seed_batches(land, species, since, now)):
            draws.drop_seeds(species, kind, seed_keys, since, batch, seeds)
            draws.place_seeds(seeds, cells, log_draws)
            score(species, plot, cells, water_9x9, nearby, companions, scores)
            for seed in range(BATCH):
                is_lucky = log_draws[seed] < scores[seed]
                sprouts[seed] = is_lucky & draws.has_fallen(species, seeds, seed, since, now)
            waiting = nonzero_among_64(sprouts, 0) & EACH_BLOCK  # a bit for each seed that sprouts
            while waiting:
                seed = int(np.int64(lowest_bit(waiting)))
                waiting &= waiting - np.uint64(1)
                expiry, wilting = draws.seedling(species, seeds, seed, since, now)
                sprout(land, plot, cells[seed], kind, expiry, wilting, now)


@kernel
def ticks_left(plot: Plot, i: int, now: int) -> Any:
    return i16(plot.expiry[i] - np.uint16(now))


@kernel
def wither(plot: Plot, now: int) -> None:
    for i in range(CELLS):
        cell = plot.cell[i]
        is_old = ticks_left(plot, i, now) <= 0
        is_parched = plot.humidity[i] < plot.wilting[i]
        plot.cell[i] = u8(GROUND) if (is_old | is_parched) & (cell >= FIRST_ITEM) else cell


@kernel
def count_companions(land: Row, plot: Plot, now: int, nearby: np.ndarray) -> int:
    """Count, in each 9 x 9, each type that some `near` names. Returns how many types matter."""
    in_3x3 = scratch(CELLS, np.uint8)
    matters = land.tick - now < land.params.company_reach
    companions = len(land.params.companions) if matters else 0
    for index in range(companions):
        grid.count_around(plot, land.params.companions[index], in_3x3, nearby[index * CELLS :])
    return companions


@kernel
def score(
    species: Any,
    plot: Plot,
    cells: np.ndarray,
    water_9x9: np.ndarray,
    nearby: np.ndarray,
    companions: int,
    scores: np.ndarray,
) -> None:
    """The log of each seed's chance. `germination` is the intensity less the log of the seeding."""
    for seed in range(BATCH):
        i = cells[seed]
        scores[seed] = (
            species.germination
            + species.humidity * f32(1 / 255) * f32(plot.humidity[i])
            + species.lake * f32(1 / 81) * f32(water_9x9[i])
            + species.elevation * f32(1 / ELEVATION_STEPS) * f32(plot.elevation[i])
        )
    for companion in range(companions):
        response, first = species.near[companion], np.uint64(companion * CELLS)
        for seed in range(BATCH):
            scores[seed] += response * f32(nearby[first + cells[seed]])


@kernel
def sprout(land: Row, plot: Plot, i: Any, kind: int, expiry: int, wilting: Any, now: int) -> None:
    """A seed takes bare ground, shades out a shorter-lived species, or succeeds an equal.

    So no plant is kept out by an older one, whose own past would then have to be known too.
    """
    species, there = land.params.species, plot.cell[i]
    if there < FIRST_ITEM:
        has_room = there == GROUND
    elif species[there - FIRST_ITEM].lifetime == species[kind].lifetime:
        has_room = ticks_left(plot, i, expiry) < 0
    else:
        has_room = species[there - FIRST_ITEM].lifetime < species[kind].lifetime
    if has_room & (plot.humidity[i] >= wilting) & (expiry > now):
        plot.cell[i], plot.wilting[i], plot.expiry[i] = FIRST_ITEM + kind, wilting, expiry
