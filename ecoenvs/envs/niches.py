"""Niches-v0: changing conditions, and a cue that can mislead."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from ecoenvs import kit
from ecoenvs.kit import Field, Row, Stream, bounded, chance, integer, kernel

ANCESTRAL = 0


@kernel
def this_or_another(stream: Stream, this: int, probability: float, count: int) -> int:
    other = integer(stream, count - 1)
    return this if chance(stream, probability) else other + (other >= this)


@kernel
def give_cue(world: Row) -> None:
    params = world.params
    world.cue = this_or_another(world.senses, world.niche, params.reliability, params.niches)


@kernel
def reset(world: Row) -> None:
    world.niche = world.params.start
    world.score = 0
    give_cue(world)


@kernel
def step(world: Row) -> None:
    params = world.params
    world.reward[0] = right = world.action[0] == world.niche
    world.score += right
    if chance(world.rng, params.change):
        world.niche = this_or_another(world.rng, ANCESTRAL, params.usual, params.niches)
    give_cue(world)


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    for niche in range(len(out)):
        out[niche] = niche == world.cue


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.niche = world.niche


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    cue = 0
    for niche in range(len(seen)):
        cue = niche if seen[niche] > 0 else cue
    return cue


@kernel
def follow_cue(mind: Row, seen: np.ndarray) -> int:
    return state_index(mind.task, seen)


class Trusting(kit.Policy):
    """Does what the cue says."""

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(follow_cue)


@kernel
def repeat(mind: Row, seen: np.ndarray) -> int:
    return mind.habit


@kernel
def reconsider(mind: Row, reward: float, seen: np.ndarray, terminated: bool) -> None:
    shifts = mind.params.shifts_after_gain if reward > 0 else mind.params.shifts_after_loss
    mind.habit = 0 if mind.habit + shifts >= mind.task.niches else mind.habit + shifts


class TrialAndError(kit.Policy):
    """Ignores the cue, and keeps an action or moves on to the next: win-stay, lose-shift."""

    shifts_after_gain: bool = False
    """Whether it moves on to the next action after a reward."""
    shifts_after_loss: bool = True
    """Whether it moves on after a step with no reward."""

    def memory(self, model: kit.Model) -> kit.Fields:
        return {"habit": bounded(ANCESTRAL, 0, len(model.actions) - 1)}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(repeat, learn=reconsider)


class Niches(kit.Model):
    """Is it best to be born knowing, to read a cue, or to learn?

    The smallest world in which to ask the question of Frankenhuis, Panchanathan and Barto (2019).

    Observation: a one-hot cue to the niche, which changes now and then.
    Actions: one to suit each niche.
    Reward: 1 for the action that suits the niche.
    Episode: it begins in the niche `start`, and is truncated at `max_episode_steps`.
    """

    endless = True
    render_fps = 4

    max_episode_steps: kit.Steps | None = 200
    niches: Annotated[int, Field(ge=2, le=1000)] = 4
    """How many niches there are, and so how many actions."""
    change: kit.Chance = 0.05
    """The chance, each step, that the niche is drawn afresh."""
    usual: kit.Chance | None = None
    """The chance that a draw gives niche 0. By default all are equally likely."""
    reliability: kit.Chance = 0.7
    """The chance that the cue names the niche, and not one of the others."""
    start: Annotated[int, Field(ge=0)] = ANCESTRAL
    """The niche in which each episode begins."""

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        if self.start >= self.niches:
            raise ValueError(f"start is a niche from 0 to {self.niches - 1}, not {self.start}")
        return self

    def params(self) -> dict[str, Any]:
        return {"usual": 1 / self.niches} | super().params()

    def action_names(self) -> tuple[str, ...]:
        return tuple(f"suit niche {niche}" for niche in range(self.niches))

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def state(self) -> kit.Fields:
        niche = bounded(ANCESTRAL, 0, self.niches - 1)
        return {"niche": niche, "cue": niche, "score": 0}

    def info(self) -> kit.Fields:
        return {"niche": 0}

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (self.niches,), np.float32)

    def state_count(self) -> int:
        return self.niches

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": TrialAndError(), "trusting": Trusting()}

    def picture(self, world: Row) -> np.ndarray:
        """It shows what a player can know: the cue, and how its last choice went."""
        from ecoenvs.display.canvas import BERRY, LEAF, PAPER, SLATE, SUN, Canvas, pygame

        outcome = "" if world.t == 0 else "right" if world.reward[0] else "wrong"
        canvas = Canvas(outcome, f"{world.score:,} right of {world.t:,}")
        for niche, slot in enumerate(canvas.slots(self.niches, 115, 100)):
            chosen = world.t > 0 and niche == world.action[0]
            canvas.box((LEAF if world.reward[0] else BERRY) if chosen else SLATE, slot, 10)
            if slot.width > 24:
                canvas.write(str(niche), 32, PAPER, center=slot.center)
            if niche == world.cue:
                x = slot.centerx
                pygame.draw.polygon(canvas, SUN, [(x - 14, 86), (x + 14, 86), (x, 108)])
                canvas.write("cue", 24, SUN, center=(x, 72))
        return canvas.to_array()
