"""The training signal of BroodParasiteWorld-v0: how far on a brood is.

A host's potential only counts her nest's young, so it is the same whichever of them she ejects.
"""

from ecoenvs.envs.brood_parasite.nest import HOST
from ecoenvs.envs.brood_parasite.world_rules import has_nest, nest_body
from ecoenvs.envs.habitat.env import way_to
from ecoenvs.kit import Row, kernel

# In fledglings. They add up to less than one for each egg, so that fledging it always pays.
CARRIED, LAID, STAGE, JUDGED, FED, STEP_AWAY = 0.1, 0.15, 0.08, 0.02, 0.3, -0.005


@kernel
def potential(world: Row, agent: int) -> float:
    female = world.females[agent]
    carried = CARRIED * female.crop
    if world.species[agent] != HOST:
        return carried + (LAID + FED) * (female.laid - female.lost - female.fledged)
    if not has_nest(world, agent):
        return carried
    site, nest = world.sites[female.site], nest_body(world, agent)
    young = min(site.nest.count, site.laid)
    judged = min(site.nest.turn, young)
    fed = min(site.provisions / max(world.params.chick_food, 1), young)
    dx, dy = way_to(world, agent, world.x[nest], world.y[nest])
    brood = young * (LAID + STAGE * site.nest.stage) + JUDGED * judged + FED * fed
    return carried + brood + STEP_AWAY * (abs(dx) + abs(dy))
