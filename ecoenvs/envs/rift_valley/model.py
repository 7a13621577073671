"""The valley's parameters, state, rules and policies, put together as a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.core.model import Rules
from ecoenvs.core.policy import Policy
from ecoenvs.core.state import Fields, Row, State, blank
from ecoenvs.core.storage import Stored
from ecoenvs.envs.rift_valley import events, rules, senses
from ecoenvs.envs.rift_valley.codes import ACTIONS, CALL, CRAFT, HUNT, LAST_SYMBOL, SENSES
from ecoenvs.envs.rift_valley.life import life_fields
from ecoenvs.envs.rift_valley.neighbours import register_fields
from ecoenvs.envs.rift_valley.parameters import TOOL_ITEMS, ValleyParameters
from ecoenvs.envs.rift_valley.policy import HunterGatherer
from ecoenvs.envs.rift_valley.tools import tool_fields
from ecoenvs.envs.rift_valley.wildlife import wildlife_fields
from ecoenvs.world.bodies import MOVE_KEYS
from ecoenvs.world.grid import SIDE
from ecoenvs.world.senses import observer


class RiftValley(ValleyParameters):
    keys = MOVE_KEYS | {"space": HUNT, "t": CRAFT, "c": CALL}
    render_fps = 10
    body_colours = {  # noqa: RUF012
        "kin": (226, 92, 44),
        "kin calling": (255, 160, 90),
        "stranger": (96, 84, 200),
        "stranger calling": (170, 160, 255),
        "predator": (200, 24, 32),
        "game": (240, 226, 200),
    }

    @property
    def breeds(self) -> bool:  # type: ignore[override]
        return self.births

    def action_names(self) -> tuple[str, ...]:
        return ACTIONS

    def species(self) -> tuple[str, ...]:
        return ("forager",)

    def rules(self) -> Rules:
        observe = observer(self.observation, senses.feel, senses.see)
        return Rules(rules.reset, rules.step, observe, senses.describe, rules.needs_care)

    def params(self) -> dict[str, Any]:
        params, legend = super().params(), self.legend()
        for optional in ("max_agents", "valley_width", "max_episode_steps"):
            params.pop(optional, None)  # so that giving one compiles nothing new
        blocks = np.ones(LAST_SYMBOL + 1, bool)
        blocks[: len(params["blocks"])] = params["blocks"]
        return params | {
            **{name: legend.index(name) if self.tools else -1 for name in TOOL_ITEMS},
            **senses.sight_tables(self.view_radius, self.night_sight),
            "blocks": blocks,
            "homes": np.array(self.homes()),
            "home_side": self.home_side(),
            "first_body": len(legend),
            "first_game": self.first_game(),
        }

    def land(self, watchers: int, patches_per_step: int) -> Fields:
        """There is room from the start for the land round each camp."""
        round_camps = len(self.camps) * (3 * self.home_side() // SIDE + 2) ** 2
        land = super().land(watchers, patches_per_step + min(round_camps, patches_per_step))
        return {**land, "params": super().land(watchers, patches_per_step)["params"]}

    def state(self) -> Fields:
        slots, bodies = self.agent_slots(), self.body_slots()
        return {
            **super().state(),
            **life_fields(slots, bodies),
            **tool_fields(slots),
            **wildlife_fields(bodies),
            **register_fields(slots),
            **events.log_fields(slots, self.log_events),
            "hunting": blank(bool, slots),
            "is_night": False,
            "daylight": 0.0,
            "rain": 0.0,
        }

    def body_senses(self) -> tuple[str, ...]:
        return SENSES

    def info(self) -> Fields:
        return senses.info_fields()

    def policies(self) -> Mapping[str, Policy]:
        return {
            "reference": HunterGatherer(),
            "hunter": HunterGatherer(patience=100, needs_company=False),
            "gatherer": HunterGatherer(patience=0),
        }

    def care(self, worlds: State) -> None:
        if self.log_events:
            events.make_room(worlds)
        super().care(worlds)

    def unpack(self, worlds: State, stored: Stored) -> None:
        if self.log_events:
            worlds.resize("log", stored.length("log", axis=-1))
        super().unpack(worlds, stored)
        if not np.all((worlds["logged"] >= 0) & (worlds["logged"] <= worlds["log"].shape[1])):
            raise ValueError("its log of births and deaths is not all there")
        if self.log_events:
            events.make_room(worlds)

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.rift_valley import draw_valley

        return draw_valley(self, world)
