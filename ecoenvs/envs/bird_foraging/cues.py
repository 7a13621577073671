"""BirdForagingCues-v0: the foraging bird, with a hidden condition and a belief about it."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.bird import Bird, body_index, describe_body, observe_body, unscale
from ecoenvs.envs.bird_foraging.rules import EATEN, day_outcomes, forage, today
from ecoenvs.envs.bird_foraging.rules import reset as reset_body
from ecoenvs.envs.bird_foraging.tables import LARGEST, Food, find_meal, meal_tables
from ecoenvs.kit import Field, Row, bounded, chance, kernel
from ecoenvs.learners.solver.induction import Optimal, backward_induction
from ecoenvs.learners.solver.states import States

MEAGRE, BOUNTIFUL = 0, 1
SAYS_MEAGRE, NO_CUE, SAYS_BOUNTIFUL = 0, 1, 2


@kernel
def decode_action(bird: Row, action: int) -> tuple[int, bool]:
    """The patch, and whether to sample."""
    samples = action >= len(bird.meals)
    return action - len(bird.meals) * samples, samples


@kernel
def bayes(belief: float, if_bountiful: float, if_meagre: float) -> tuple[float, float]:
    """The chance of some evidence, and the belief that it leads to."""
    total = belief * if_bountiful + (1 - belief) * if_meagre
    return total, belief * if_bountiful / total if total > 0 else belief


@kernel
def infer(bird: Row, belief: float, patch: int, meal: int, cue: int) -> tuple[float, float]:
    """The chance of a day's meal and cue, and then the chance that tomorrow is bountiful."""
    chances, right = bird.meal_chances, bird.reliability
    of_meal, belief = bayes(belief, chances[BOUNTIFUL, patch, meal], chances[MEAGRE, patch, meal])
    belief = belief * (1 - bird.switch_chance) + (1 - belief) * bird.switch_chance
    if cue == NO_CUE:
        return of_meal, belief
    if_bountiful = right if cue == SAYS_BOUNTIFUL else 1 - right
    of_cue, belief = bayes(belief, if_bountiful, 1 - if_bountiful)
    return of_meal * of_cue, belief


@kernel
def reset(world: Row) -> None:
    reset_body(world)
    world.belief = world.params.bountiful_chance
    world.cue = NO_CUE
    world.bountiful = chance(world.rng, world.params.bountiful_chance)


@kernel
def step(world: Row) -> None:
    bird = world.params
    patch, samples = decode_action(bird, world.action[0])
    meal = find_meal(world.rng, bird.meal_chances[int(world.bountiful), patch])
    forage(world, patch, bird.meals[patch, meal], today(world, patch, bird.sampling_cost * samples))
    world.bountiful ^= chance(world.rng, bird.switch_chance)
    seems_bountiful = world.bountiful == chance(world.senses, bird.reliability)
    cue = SAYS_BOUNTIFUL if seems_bountiful else SAYS_MEAGRE
    world.cue = cue if samples else NO_CUE
    if world.fate != EATEN:
        world.belief = infer(bird, world.belief, patch, meal, world.cue)[1]


@kernel
def on_grid(belief: float, points: int) -> tuple[int, float]:
    """The grid point below a belief, and how far it is from there to the next."""
    below = min(int(belief * (points - 1)), points - 2)
    return below, min(belief * (points - 1) - below, 1.0)


@kernel
def outcomes(world: Row, action: int, out: np.ndarray) -> None:
    """As the bird should expect them. A belief is shared between its two nearest grid points."""
    bird, points = world.params, world.params.belief_points
    patch, samples = decode_action(bird, action)
    day = today(world, patch, bird.sampling_cost * samples)
    for meal in range(bird.meals.shape[1]):
        for cue in (SAYS_MEAGRE, NO_CUE, SAYS_BOUNTIFUL):
            if samples == (cue != NO_CUE):
                likelihood, belief = infer(bird, world.belief, patch, meal, cue)
                below, way = on_grid(belief, points)
                for point, share in ((below, 1 - way), (below + 1, way)):
                    joint = likelihood * share, points, point
                    day_outcomes(day, (bird.meals[patch, meal],), (1.0,), joint, out)


@kernel
def observe_cue(world: Row, agent: int, out: np.ndarray) -> None:
    observe_body(world, agent, out)
    out[2], out[3] = world.cue / SAYS_BOUNTIFUL, world.meal / world.params.largest_meal


@kernel
def observe_belief(world: Row, agent: int, out: np.ndarray) -> None:
    observe_body(world, agent, out)
    out[2] = world.belief


@kernel
def state_index(bird: Row, observation: np.ndarray) -> int:
    """By day, reserves, and the cue or the nearest belief on the grid."""
    return body_index(bird, observation) * bird.signs + unscale(observation[2], bird.signs - 1)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    describe_body(world, agent, info)
    info.bountiful, info.belief = world.bountiful, world.belief


@kernel
def begin_season(mind: Row) -> None:
    mind.belief, mind.patch = mind.task.bountiful_chance, -1


@kernel
def infer_and_act(mind: Row, observation: np.ndarray) -> int:
    bird = mind.task
    if mind.patch >= 0:
        food, cue = unscale(observation[3], bird.largest_meal), unscale(observation[2], 2)
        for meal in range(bird.meals.shape[1]):
            if bird.meals[mind.patch, meal] == food:
                mind.belief = infer(bird, mind.belief, mind.patch, meal, cue)[1]
                break
    day = min(unscale(observation[1], bird.days), bird.days - 1)
    reserves = unscale(observation[0], bird.capacity)
    action = mind.best[day, reserves, unscale(mind.belief, bird.belief_points - 1)]
    mind.patch = decode_action(bird, action)[0]
    return action


class Bayesian(kit.Policy):
    """Works out its own belief from meals and cues, and does what is best for that belief."""

    def memory(self, model: kit.Model) -> kit.Fields:
        states = States(model)
        best = backward_induction(states)[1].reshape(-1, *states.shape)
        patch = bounded(-1, -1, len(model.actions) // 2 - 1)
        return {"best": kit.Shared(best), "belief": bounded(0.0, 0, 1), "patch": patch}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(infer_and_act, begin_season)


class BirdForagingCues(Bird):
    """Is it worth paying to learn whether times are good?

    The foraging bird's world switches, unseen, between bountiful and meagre (Frankenhuis,
    Panchanathan and Barto 2019, section 3). Meals are some evidence of which, and so is a cue.

    Observation: reserves and day, then the last cue and meal, or else the belief in bounty.
    Actions: with n patches, action p forages in patch p, and action n + p also samples a cue.
    Reward: `terminal_fitness` for surviving the last day, and otherwise 0.
    Episode: it terminates when the bird starves, is eaten or outlives the season.
    """

    keys: ClassVar[Mapping[str, int]] = {"a": 0, "s": 1, "d": 2, "q": 3, "w": 4, "e": 5}
    by_patch = "bountiful_food_chance", "bountiful_food", "meagre_food_chance", "meagre_food"

    bountiful_food_chance: tuple[kit.Chance, ...] = (0.0, 0.7, 0.6)
    """The chance of finding food on a bountiful day, in each patch."""
    bountiful_food: tuple[Food, ...] = (0, 3, 5)
    """The units then found in each patch: an amount, or chances by amount."""
    meagre_food_chance: tuple[kit.Chance, ...] = (0.0, 0.1, 0.6)
    """The chance of finding food on a meagre day, in each patch."""
    meagre_food: tuple[Food, ...] = (0, 3, 5)
    """The units then found in each patch: an amount, or chances by amount."""
    bountiful_chance: kit.Chance = 0.5
    """The chance that the first day is bountiful."""
    switch_chance: kit.Chance = 0.1
    """The chance that the condition changes overnight."""
    reliability: kit.Chance = 0.9
    """The chance that a cue names tomorrow's condition. At 0.5 it is useless."""
    sampling_cost: Annotated[float, Field(ge=0, le=LARGEST)] = 0.05
    """The reserves that a cue costs. A fraction is the chance of losing one unit."""
    observation: Literal["cue", "belief"] = "cue"
    """What it sees besides reserves and day: the last cue and meal, or the Bayesian belief."""
    belief_points: Annotated[int, Field(ge=2, le=LARGEST)] = 101
    """The size of the grid of beliefs on which it is solved."""

    @property
    def signs(self) -> int:
        """How many cues or beliefs a table tells apart."""
        return 3 if self.observation == "cue" else self.belief_points

    def params(self) -> dict[str, Any]:
        meals, chances = meal_tables(
            (self.meagre_food_chance, self.meagre_food),
            (self.bountiful_food_chance, self.bountiful_food),
        )
        names = "bountiful_chance", "switch_chance", "reliability", "sampling_cost", "belief_points"
        numbers = {name: getattr(self, name) for name in (*names, "signs")}
        food = {"meals": kit.Shared(meals), "meal_chances": kit.Shared(chances)}
        return super().params() | numbers | food | {"largest_meal": max(1, int(meals.max()))}

    def state(self) -> kit.Fields:
        return {
            **super().state(),
            "meal": bounded(0, 0, self.params()["largest_meal"]),
            "bountiful": False,
            "cue": bounded(NO_CUE, SAYS_MEAGRE, SAYS_BOUNTIFUL),
            "belief": bounded(0.0, 0, 1),
        }

    def info(self) -> kit.Fields:
        return {**super().info(), "bountiful": False, "belief": 0.0}

    def action_names(self) -> tuple[str, ...]:
        patches = super().action_names()
        return (*patches, *(f"{patch} and sample" for patch in patches))

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (4 if self.observation == "cue" else 3,), np.float32)

    def state_count(self) -> int:
        return super().state_count() * self.signs

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"meals": (0, self.params()["largest_meal"])}

    def rules(self) -> kit.Rules:
        observe = observe_cue if self.observation == "cue" else observe_belief
        return kit.Rules(reset, step, observe, describe, state_index=state_index, outcomes=outcomes)

    def problem(self) -> kit.Problem:
        below, way = on_grid(float(self.kernel_params()["bountiful_chance"]), self.belief_points)
        first = self.start * self.belief_points + below
        beliefs = np.linspace(0, 1, self.belief_points)
        season = self.season({first: 1 - way, first + 1: way}, belief=beliefs)
        return season._replace(observed=self.observation == "belief")

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Bayesian() if self.observation == "cue" else Optimal()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.bird_foraging.render import Signs, draw

        cue = None if world.cue == NO_CUE else bool(world.cue == SAYS_BOUNTIFUL)
        signs = Signs(bool(world.bountiful), cue, float(world.belief))
        return draw(world, world.params.meal_chances[int(world.bountiful)], signs)
