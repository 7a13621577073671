"""The valley's parameters, state, rules and policies, put together as a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley import codes, events, masks, rules, senses
from ecoenvs.envs.rift_valley.life import burn, life_fields
from ecoenvs.envs.rift_valley.parameters import TOOL_ITEMS
from ecoenvs.envs.rift_valley.policies import HunterGatherer
from ecoenvs.envs.rift_valley.shaping import potential
from ecoenvs.envs.rift_valley.switches.innovator import Innovator
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.envs.rift_valley.switches.rules import switched_on
from ecoenvs.envs.rift_valley.tools import tool_fields
from ecoenvs.envs.rift_valley.traits import trait_fields
from ecoenvs.envs.rift_valley.wildlife import wildlife_fields
from ecoenvs.kit import Row, blank, observer, transient
from ecoenvs.world.agents.bodies import MOVE_KEYS
from ecoenvs.world.agents.crowd import ABSENT
from ecoenvs.world.chunks.grid import SIDE
from ecoenvs.world.model import have_begun

KEYS = {"space": "hunt", "t": "craft", "c": "call", "g": "give", "e": "sow", "i": "irrigate"}
KEYS |= {key: f"call {kind}" for kind, key in enumerate("zxvbnm", 1)}


class RiftValley(kit.Shaped, kit.Extensible, SwitchParameters):
    """Can a breeding population outlast the droughts of its valley?

    It is the world that Nisioti, Jodogne-del Litto and Moulin-Frier (2021, section 3.2) ask for.

    Observation: the cells round a forager, fewer at night, and its needs, age and belongings.
    Actions: stay, north, east, south, west, hunt, craft or call, and any that switches add.
    Reward: the energy eaten, with `birth_reward` and `step_reward` if they are given.
    Episode: a forager's ends when it dies, and the world's at extinction or the time limit.
    """

    migrations = (
        kit.Renamed("books", "totals"),
        kit.Renamed("totals.buried", "totals.lost_at_death"),
        kit.Renamed("totals.materials_buried", "totals.materials_lost"),
        kit.Renamed("totals.tool_uses_buried", "totals.tool_uses_lost"),
        kit.Renamed("totals.predators_come", "totals.predators_arrived"),
        kit.Renamed("totals.predators_parched", "totals.predators_dehydrated"),
        kit.Renamed("totals.game_come", "totals.game_arrived"),
        kit.Dropped("register"),
        kit.Dropped("registered"),
        kit.Added("traits"),
        kit.Added("mate_slot"),
    )
    render_fps = 10
    unaveraged_info = ("position", "rain", "parent", "lineage", "tag", "death", "population")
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

    @property
    def keys(self) -> Mapping[str, int]:  # type: ignore[override]
        names = self.action_names()
        return MOVE_KEYS | {key: names.index(one) for key, one in KEYS.items() if one in names}

    def species(self) -> tuple[str, ...]:
        return ("forager",)

    def potential(self) -> kit.Kernel:
        return potential

    def rules(self) -> kit.Rules:
        observe = observer(self.observation, senses.feel, senses.see)
        return kit.Rules(rules.reset, rules.step, observe, senses.describe, rules.needs_care)

    def mask_actions(self) -> kit.Kernel | None:
        return masks.mask_actions if self.can_mask() else None

    def summarised_symbols(self) -> tuple[str, ...]:
        """Kin and strangers are so only to one who sees them."""
        foragers = list(self.body_colours)[: codes.PREDATOR]
        return tuple(name for name in super().summarised_symbols() if name not in foragers)

    def achievements(self) -> tuple[str, ...]:
        """The entries of `info` that its score counts: those whose part is switched on."""
        needs = dict.fromkeys(
            codes.ACHIEVEMENTS[codes.GATHERED_STONE : codes.HUNTED_GAME], self.tools
        )
        needs |= {"drank": self.thirst, "hunted_game": self.game, "gave_birth": self.births}
        return tuple(name for name in codes.ACHIEVEMENTS if needs.get(name, True))

    def added_rules(self) -> list[kit.AddedRule]:
        return switched_on(self)

    def body_traits(self) -> tuple[str, ...]:
        return codes.TRAITS if self.bodies else ()

    def tidy_up(self) -> kit.Kernel:
        return rules.remove_terminated

    def spend_energy(self) -> kit.Kernel | None:
        return burn if self.hunger else None

    def last_symbol(self) -> int:
        return codes.LAST_SYMBOL

    def params(self) -> dict[str, Any]:
        params, legend = super().params(), self.legend()
        for optional in ("max_agents", "valley_width", "max_episode_steps", "max_bushes"):
            params.pop(optional, None)  # so that giving one compiles nothing new
        blocks = np.ones(codes.LAST_SYMBOL + 1, bool)
        blocks[: len(params["blocks"])] = params["blocks"]
        return params | {
            **{name: legend.index(name) if self.tools else -1 for name in TOOL_ITEMS},
            **senses.sight_tables(self.view_radius, self.night_sight),
            "blocks": blocks,
            "homes": self.homes(),
            "home_side": self.home_side(),
            "first_body": len(legend),
            "first_cub": self.first_cub(),
            "first_game": self.first_game(),
            "first_small_game": self.first_small_game(),
            "small_game": len(self.symbols()) - 1 if self.graded_hunting else -1,
            "is_diet_food": kit.Shared(np.isin(self.symbols(), self.diet_foods)),
        }

    def land(self, watchers: int, patches_per_step: int) -> kit.Fields:
        """There is room from the start for the land round each camp."""
        round_camps = len(self.camps) * (3 * self.home_side() // SIDE + 2) ** 2
        land = super().land(watchers, patches_per_step + min(round_camps, patches_per_step))
        return {**land, "params": super().land(watchers, patches_per_step)["params"]}

    def state(self) -> kit.Fields:
        slots, bodies = self.agent_slots(), self.body_slots()
        return {
            **super().state(),
            **life_fields(slots, bodies, len(self.events())),
            **tool_fields(slots, self.tool_uses),
            **wildlife_fields(bodies),
            **trait_fields(slots, bodies, self.bodies or self.predators_breed),
            **events.log_fields(slots, len(self.events()), self.log_events),
            "hunting": transient(blank(bool, slots)),
            "is_night": transient(False),
            "daylight": transient(0.0),
            "rain": transient(0.0),
        }

    def info(self) -> kit.Fields:
        return senses.info_fields()

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": HunterGatherer(),
            "hunter": HunterGatherer(patience=100, needs_company=False),
            "gatherer": HunterGatherer(patience=0),
            **({"innovator": Innovator()} if switched_on(self) else {}),
        }

    def care(self, worlds: kit.State) -> None:
        if self.log_events:
            events.make_room(worlds)
        super().care(worlds)

    def export(self, worlds: kit.State) -> dict[str, np.ndarray]:
        return super().export(worlds) | {"log": worlds["log"][:, : worlds["logged"].max()]}

    def unpack(self, worlds: kit.State, stored: kit.Stored) -> None:
        if self.log_events:
            worlds.resize("log", stored.length("log", axis=-1))
        if stored.length(path := "totals.events", axis=-1) == codes.OTHER:  # format 1 lacks it
            stored.arrays[path] = np.insert(stored.arrays[path], codes.OTHER, 0, -1)
        super().unpack(worlds, stored)

    def rebuild(self, worlds: kit.State) -> None:
        if worlds["logged"].max() > worlds["log"].shape[1]:
            raise ValueError("its log of births and deaths is not all there")
        if self.log_events:
            events.make_room(worlds)
        foragers, predators, game = self.by_kind(worlds["symbol"])
        game, small_game = np.hsplit(game, [self.first_small_game() - self.first_game()])
        for symbols, expected in (
            (foragers, codes.FORAGER + 2 * worlds["tag"] + (worlds["calling"] > 0)),
            (predators, len(self.legend()) + codes.PREDATOR),
            (game, len(self.legend()) + codes.GAME),
            (small_game, len(self.symbols()) - 1),
        ):
            if ((symbols != ABSENT) & (symbols != expected)).any():
                raise ValueError("one of its bodies has the symbol of another")
        super().rebuild(worlds)
        worlds["population"][:] = np.count_nonzero(foragers, axis=1)
        for index in np.flatnonzero(have_begun(worlds)).tolist():
            rules.update_daylight(worlds.row(index), worlds["t"][index])

    def by_kind(self, by_body: np.ndarray) -> list[np.ndarray]:
        """The columns of the foragers, of the predators and of the game."""
        return np.hsplit(by_body, [self.agent_slots(), self.first_game()])

    def added_columns(self, worlds: kit.State) -> dict[str, np.ndarray]:
        """What a census also counts in each world, with the rules that are added."""
        deeds = self.added_names("deeds")
        columns = {name: worlds["added.deed_totals"][:, n] for n, name in enumerate(deeds)}
        states = {"bush_count": "bushes", "mean_predator_pace": "predator_pace"}
        return columns | {name: worlds[field] for field, name in states.items() if field in worlds}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.rift_valley.render import draw_valley

        return draw_valley(self, world)

    def coloured_picture(self, world: Row, colours: np.ndarray) -> np.ndarray:
        from ecoenvs.envs.rift_valley.render import draw_population

        return draw_population(self, world, colours)
