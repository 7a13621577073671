"""The parameters, state and policies of the commons."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.commons import exclusion, rules, senses
from ecoenvs.envs.commons.metrics import METRICS, metric_fields
from ecoenvs.envs.commons.policies import Warden
from ecoenvs.envs.forager import Forager
from ecoenvs.kit import Row, blank, bounded, transient
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES
from ecoenvs.world.agents.senses import FARTHEST_SIGHT, see_surroundings
from ecoenvs.world.chunks.torus import TorusModel, blank_padded_map, see_on_padded_map
from ecoenvs.world.items import Item, Items
from ecoenvs.world.model import have_begun

BERRY = Item(
    name="berry",
    colour=(150, 62, 200),
    intensity=-6.2,
    humidity=3.0,
    near={"berry": 0.5},
    densest=0.35,
    lifetime=600,
    wilting=0.15,
)
OF_EXCLUSION = (
    "exclusion",
    "exclusion_reach",
    "exclusion_steps",
    "exclusion_cost",
    "feeding_steps",
)


class CommonsActions:
    """Unlike a property, it can be read from the class too, by a subclass that adds to them."""

    def __get__(self, model: Any, cls: Any) -> tuple[str, ...]:
        return (*MOVES, "exclude") if model is not None and model.exclusion else MOVES


class Commons(TorusModel):
    """Can a band of foragers leave enough for their food to grow back?

    Berries grow where berries are left, so each gains by taking what all would gain by leaving.

    Observation: the cells round a forager, and the humidity of its own.
    Actions: stay, north, east, south or west, and with `exclusion` exclude. All move at once.
    Reward: 1 for each berry stepped on, less the cost of excluding.
    Episode: it ends at the time limit. `info` has the band's social metrics.
    """

    migrations = (kit.Dropped("atlas"),)
    actions: ClassVar[Any] = CommonsActions()
    cells_each = 64
    fixed_agents = True
    unaveraged_info = (*TorusModel.unaveraged_info, "eaten", *METRICS)
    body_colours = {"forager": (226, 92, 44)}  # noqa: RUF012
    render_fps = 12

    items: Items = (BERRY,)
    stock: kit.Chance = 0.25
    """The share of the ground that bears berries as an episode begins."""
    max_episode_steps: kit.Steps | None = 8000
    exclusion: bool = False
    """Add the action `exclude`, which stops the nearest other forager moving and eating."""
    exclusion_reach: Annotated[int, kit.Field(ge=1, le=FARTHEST_SIGHT)] = 3
    """How many cells each way a forager can reach to exclude another."""
    exclusion_steps: kit.Steps = 200
    """Steps for which a forager is excluded."""
    exclusion_cost: Annotated[float, kit.Field(ge=0, le=1e9)] = 0.5
    """The reward that it costs to exclude a forager. With no one in reach, trying is free."""
    feeding_steps: kit.Steps = 5
    """With `exclusion`, steps for which others can see that a forager has eaten."""

    @property
    def keys(self) -> Mapping[str, int]:  # type: ignore[override]
        return MOVE_KEYS | ({"space": exclusion.EXCLUDE} if self.exclusion else {})

    def symbols(self) -> tuple[str, ...]:
        return (*super().symbols(), *tuple(exclusion.LOOKS) * self.exclusion)

    def palette(self) -> list[tuple[int, ...]]:
        return [*super().palette(), *list(exclusion.LOOKS.values()) * self.exclusion]

    def params(self) -> dict[str, Any]:
        if self.exclusion:
            return super().params() | {"first_body": len(self.legend())}
        return {name: one for name, one in super().params().items() if name not in OF_EXCLUSION}

    def species(self) -> tuple[str, ...]:
        return ("forager",)

    def padded_map(self) -> np.ndarray:
        return blank_padded_map(self.size, self.view_radius, self.num_agents)

    def rules(self) -> kit.Rules:
        has_map = self.padded_map().size > 0
        see = kit.bind(senses.see, see_land=see_on_padded_map if has_map else see_surroundings)
        acts, sensed = (exclusion, exclusion) if self.exclusion else (rules, senses)
        observe = kit.observer(self.observation, sensed.feel, see, overruns=not has_map)
        return kit.Rules(acts.reset, acts.step, observe, sensed.describe, kit.land_needs_care)

    def mask_actions(self) -> kit.Kernel | None:
        has_own = self.exclusion and self.can_mask()
        return exclusion.mask_actions if has_own else super().mask_actions()

    def tidy_up(self) -> kit.Kernel:
        return rules.remove_terminated

    def state(self) -> kit.Fields:
        sizes = self.num_agents, self.exclusion_steps, self.feeding_steps
        return {
            **super().state(),
            **metric_fields(self.num_agents),
            "eaten": bounded(blank(int, self.num_agents), 0, len(self.legend()) - 1),
            "underfoot": transient(blank(np.uint8, self.num_agents)),
            "humidity": transient(blank(np.uint8, self.num_agents)),
            "padded_map": transient(self.padded_map()),
            "rain": transient(0.0),
            **(exclusion.exclusion_fields(*sizes) if self.exclusion else {}),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        for index in np.flatnonzero(have_begun(worlds)).tolist():
            senses.sense_all(worlds.row(index))

    def body_senses(self) -> tuple[str, ...]:
        return ("humidity", *exclusion.SENSES * self.exclusion)

    def info(self) -> kit.Fields:
        tallies = dict.fromkeys(exclusion.TALLIES * self.exclusion, 0)
        return {"position": blank(np.int64, 2), "rain": 0.0, "eaten": 0, **METRICS, **tallies}

    def policies(self) -> Mapping[str, kit.Policy]:
        if not self.exclusion:
            greedy = Forager(wet_haunt=None, dry_haunt=None)
            return {"reference": greedy.replace(leaves=0.2), "greedy": greedy}
        return {
            "reference": Warden(leaves=0.2, excludes="nobody"),
            "greedy": Warden(excludes="nobody"),
            "warden": Warden(leaves=0.2),
            "bully": Warden(excludes="anyone"),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.scene import draw_crowd
        from ecoenvs.display.sprites import forager

        caption = f"band {world.returns.sum():,.0f}   first {world.returns[0]:,.0f}"
        return draw_crowd(
            self, world, dict.fromkeys(("forager", *exclusion.LOOKS), forager), caption
        )
