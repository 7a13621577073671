"""TravelersDilemma-v0: Basu's game of claims for a lost antique."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.kit import Row, blank, bounded, kernel

OWN, OTHERS, NO_CLAIM = range(3)  # the observation
Price = Annotated[int, Field(ge=1, le=10_000)]


@kernel
def payoff(params: Row, own: int, others: int) -> float:
    return min(own, others) + params.bonus * (int(own < others) - int(own > others))


@kernel
def reset(world: Row) -> None:
    for traveler in range(2):
        world.claim[traveler] = world.paid[traveler] = 0


@kernel
def step(world: Row) -> None:
    for traveler in range(2):
        world.claim[traveler] = world.params.claims[world.action[traveler]]
    for traveler in range(2):
        paid = payoff(world.params, world.claim[traveler], world.claim[1 - traveler])
        world.reward[traveler] = world.paid[traveler] = paid


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    out[OWN] = world.params.recall * world.claim[agent] / world.params.highest
    out[OTHERS] = world.params.recall * world.claim[1 - agent] / world.params.highest
    out[NO_CLAIM] = out[OWN] == 0


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.claim = world.claim[agent]


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    """0 if no claim is recalled, and otherwise one more than the other's last action."""
    others = int(seen[OTHERS] * params.highest + 0.5)
    return max(0, 1 + (others - params.claims[0]) // params.claim_step)


@kernel
def match(mind: Row, seen: np.ndarray) -> int:
    return (state_index(mind.task, seen) or len(mind.task.claims)) - 1


@kernel
def best_reply(mind: Row, seen: np.ndarray) -> int:
    task, best = mind.task, len(mind.task.claims) - 1
    state = state_index(task, seen)
    if state > 0:
        others = task.claims[state - 1]
        for action in range(best - 1, -1, -1):
            if payoff(task, task.claims[action], others) > payoff(task, task.claims[best], others):
                best = action
    return best


class Matching(kit.Policy):
    """Opens with the highest claim, and then claims what the other last did."""

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(match)


class BestReply(kit.Policy):
    """Opens with the highest claim, and then makes the highest of the best replies to the last."""

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(best_reply)


class TravelersDilemma(kit.Population):
    """Does climbing towards a better reply lead anywhere good?

    Two travellers each claim a price for the same lost antique (Basu 2007). Staddon notes that
    where undercutting ends depends on the size of its steps.

    Observation: its own and the other's last claim, as shares of `highest`, and 1 if there is none.
    Actions: the claims, from the least to the most.
    Reward: the lower claim, plus `bonus` for whoever made it and minus `bonus` for the other.
    Episode: each step is one round. It is truncated at `max_episode_steps`.
    """

    keys: ClassVar[Mapping[str, int]] = {
        key: 10 * place + 8 for place, key in enumerate("qwertyuiop")
    }
    endless = True
    fixed_agents = True
    render_fps = 8

    max_episode_steps: kit.Steps | None = 100
    lowest: Price = 2
    """The least that may be claimed, in dollars."""
    highest: Price = 100
    """The most that may be claimed, in dollars."""
    claim_step: Price = 1
    """Claims go down from the highest in steps of this many dollars."""
    bonus: Annotated[float, Field(ge=0, le=1e6)] = 2.0
    """The dollars that the lower claimant gains and the higher one loses."""
    recall: bool = True
    """Whether the last round's claims are seen. Without it each round is a game of its own."""

    @model_validator(mode="after")
    def _check_claims(self) -> Self:
        if len(self.claims()) < 2:
            given = f"{self.highest} - {self.claim_step}"
            raise ValueError(f"highest - claim_step must reach lowest ({self.lowest}), not {given}")
        return self

    def claims(self) -> np.ndarray:
        """What each action claims, from the least to the most."""
        return np.arange(self.highest, self.lowest - 1, -self.claim_step)[::-1].copy()

    def params(self) -> dict[str, Any]:
        return super().params() | {"claims": self.claims()}

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"claims": (int(self.claims()[0]), self.highest)}

    def action_names(self) -> tuple[str, ...]:
        return tuple(f"claim {claim}" for claim in self.claims())

    def agent_slots(self) -> int:
        return 2

    def species(self) -> tuple[str, ...]:
        return ("traveler",)

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def state(self) -> kit.Fields:
        return {"claim": bounded(blank(int, 2), 0, self.highest), "paid": blank(float, 2)}

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        if not np.isin(worlds["claim"], [0, *self.kernel_params()["claims"]]).all():
            raise ValueError("it holds a 'claim' that no action makes")

    def info(self) -> kit.Fields:
        return {"claim": 0}

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (3,), np.float32)

    def state_count(self) -> int:
        return 1 + self.recall * len(self.claims())

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Matching(), "best-reply": BestReply()}

    def picture(self, world: Row) -> np.ndarray:
        """Two claims on one scale, and what each was paid."""
        from ecoenvs.display.canvas import MIST, PAPER, RAIN, SLATE, SUN, Canvas, pygame

        canvas = Canvas(f"round {world.t:,}", f"bonus {world.params.bonus:g}")
        for traveler, (top, colour) in enumerate(((76, SUN), (146, RAIN))):
            bar = pygame.FRect(100, top, 420, 44)
            canvas.box(SLATE, bar, 8)
            canvas.box(colour, (40, top, 24, 14), 5, outline=3)  # a suitcase
            canvas.box(colour, (20, top + 9, 64, 35), 7)
            if claim := world.claim[traveler]:
                canvas.write(f"paid {world.paid[traveler]:g}", 26, PAPER, midleft=(532, top + 22))
                canvas.write(str(claim), 28, SLATE, center=(52, top + 27))
                bar.width *= claim / self.highest
                canvas.box(colour, bar, 8)
        if lower := world.claim.min():
            x = 100 + 420 * lower / self.highest
            pygame.draw.line(canvas, PAPER, (x, 66), (x, 202), 2)
            canvas.write("the lower claim", 22, MIST, midtop=(x, 208))
        return canvas.to_array()
