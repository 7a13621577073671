"""CombinationLock-v0: Hinton and Nowlan's needle in a haystack."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import Field, Row, blank, bounded, integer, kernel

OFF, ON, PLASTIC = range(3)
MOST_SWITCHES = 60


@kernel
def reset(world: Row) -> None:
    world.switch = 0
    world.guesses_left = world.params.guesses


@kernel
def step(world: Row) -> None:
    params = world.params
    right = world.action[0] == params.combination[np.uint64(world.switch)]
    world.switch = (world.switch + 1) * right
    world.guesses_left -= not right
    if world.switch == len(params.combination):
        world.reward[0] = params.prize * world.guesses_left / params.guesses
    world.terminated[0] = (world.switch == len(params.combination)) | (world.guesses_left == 0)


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    out[0] = np.float32(world.switch) / np.float32(len(world.params.combination))
    out[1] = np.float32(world.guesses_left) / np.float32(world.params.guesses)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.guesses_left = world.guesses_left


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    switches = len(params.combination)
    return min(int(seen[0] * np.float32(switches) + np.float32(0.5)), switches - 1)


@kernel
def guess(mind: Row, seen: np.ndarray) -> int:
    allele, coin = mind.alleles[np.uint64(state_index(mind.task, seen))], integer(mind.rng, 2)
    return coin if allele == PLASTIC else allele


class Guesser(kit.Policy):
    """Each of its `alleles` fixes a switch OFF or ON, or is PLASTIC and tosses a coin each time."""

    def memory(self, model: kit.Model) -> kit.Fields:
        return {"alleles": bounded(np.full(model.state_count(), PLASTIC, np.int8), OFF, PLASTIC)}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(guess)


@kernel
def forget_last_switch(mind: Row) -> None:
    mind.last = -1


@kernel
def pick(mind: Row, seen: np.ndarray) -> int:
    switch = state_index(mind.task, seen)
    if switch == 0 and mind.last >= 0:
        mind.settings[mind.last] ^= 1
    mind.last = switch
    return mind.settings[switch]


class Picker(kit.Policy):
    """Changes the switch at which its last guess ended."""

    def memory(self, model: kit.Model) -> kit.Fields:
        switches = model.state_count()
        return {
            "settings": bounded(blank(np.int64, switches), OFF, ON),
            "last": bounded(-1, -1, switches - 1),
        }

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(pick, forget_last_switch)


class CombinationLock(kit.Model):
    """Can learning guide evolution to the one setting of twenty switches that is any good?

    The task of Hinton and Nowlan (1987). Here switches are set one at a time, and a guess ends at
    its first mistake. Their `Guesser` makes no use of that.

    Observation: the switch to be set and the guesses left, each as a share of all.
    Actions: set that switch off or on.
    Reward: on opening, `prize` times the share of guesses that were left as the right one began.
    Episode: it terminates when the lock opens or no guess is left.
    """

    actions = ("off", "on")
    keys: ClassVar[Mapping[str, int]] = {"down": OFF, "up": ON}

    combination: Annotated[
        tuple[Annotated[int, Field(ge=0, le=1)], ...], Field(min_length=1, max_length=MOST_SWITCHES)
    ] = (1, 0, 1, 1, 0, 0, 1, 0, 1, 1, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0)
    """The right setting of each switch: 0 for off and 1 for on."""
    guesses: kit.Steps = 1000
    """How many guesses an episode allows."""
    prize: Annotated[float, Field(ge=0, le=1e9)] = 19.0
    """The reward for opening the lock at the first guess."""

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def state(self) -> kit.Fields:
        return {
            "switch": bounded(0, 0, len(self.combination)),
            "guesses_left": bounded(0, 0, self.guesses),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        has_ended = (worlds["switch"] == len(self.combination)) | (worlds["guesses_left"] == 0)
        if (has_ended & ~worlds["over"]).any():
            raise ValueError("its episode goes on, though the lock is open or no guess is left")

    def info(self) -> kit.Fields:
        return {"guesses_left": 0}

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (2,), np.float32)

    def state_count(self) -> int:
        return len(self.combination)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Picker(), "guesser": Guesser()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.canvas import LEAF, MIST, RAIN, SLATE, SUN, Canvas, pygame

        combination, done = world.params.combination, world.switch
        title = "open" if done == len(combination) else f"switch {done + 1} of {len(combination)}"
        canvas = Canvas(title, f"{world.guesses_left:,} guesses left")
        for place, slot in enumerate(canvas.slots(len(combination), 70, 110)):
            canvas.box(SLATE, slot, 8)
            knob = pygame.FRect(0, 0, 0.8 * slot.width, 30)
            knob.center = slot.move(0, (place < done) * (36 - 72 * combination[place])).center
            canvas.box(LEAF if place < done else SUN if place == done else MIST, knob, 6)
        for colour, share in ((SLATE, 1), (RAIN, world.guesses_left / world.params.guesses)):
            canvas.box(colour, pygame.FRect(20, 204, 600 * share, 12), 6)
        return canvas.to_array()
