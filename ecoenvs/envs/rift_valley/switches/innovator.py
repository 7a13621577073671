"""A scripted forager that uses the switches. Each habit is a flag, which a gene can set."""

from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley import codes, policies
from ecoenvs.envs.rift_valley.codes import CALL, ENERGY, FORAGER, HUNT, HYDRATION
from ecoenvs.envs.rift_valley.policies import UNDECIDED, HunterGatherer, go_to, is_adjacent
from ecoenvs.envs.rift_valley.senses import distance
from ecoenvs.envs.rift_valley.switches.watching import STRIKING
from ecoenvs.envs.rift_valley.traits import digestion
from ecoenvs.kit import FIRST_ITEM, GROUND, STAY, Row, kernel, large_kernel, scratch, unbound
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.navigation import NOWHERE, beside, head_for
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM, view_cells

read = unbound

MOST_SENSES = 256
LACKING = -1  # the number of a sense, an action or a symbol whose switch is off
CHASE_STEPS = 30
CALL_EVERY, AUDIBLE = 4, 0.1  # steps between its calls, and the faintest that it heeds
SPARE_ENERGY, NEEDY = 0.4, 0.75  # it gives while it has more, to a neighbour whose hunger is more
SPARE_WATER = 0.5
INDIGESTIBLE = 0.5  # it does not go for a plant of whose energy it would get less than this share
TETHER, HUNGRY = 2, 0.25  # the steps that it strays from bushes, unless its energy is below this
HOPE, DOUBT, FORGETTING = 4.0, -0.1, 0.001  # what an untried berry is worth, and how belief fades


@kernel
def appraise_foods(mind: Row, body: np.ndarray) -> None:
    """Berries are worth what it believes, and any food only as much as it can digest."""
    task, at, params = mind.task, mind.at, mind.params
    for item in range(FIRST_ITEM, task.first_body if task.bodies else 0):
        digested = digestion(task, task.diet, item)
        task.worth[item] = mind.stated_worth[item] * digested * (digested >= INDIGESTIBLE)
    for berry in range(2 * task.berries):
        belief = mind.beliefs[berry]
        belief += FORGETTING * ((HOPE if params.tastes else DOUBT) - belief)
        if params.copies and task.watching and body[at.saw_red_berry + berry]:
            belief = STRIKING * (body[at.saw_gain] - body[at.saw_loss])
        task.worth[at.red_berry + berry] = mind.beliefs[berry] = belief


@kernel
def give(mind: Row, body: np.ndarray) -> int:
    is_deserving = body[mind.at.neighbour_is_kin] or not mind.params.favours_kin
    is_needed = body[mind.at.neighbours_hunger] > NEEDY
    return mind.at.give if is_deserving and is_needed and body[ENERGY] > SPARE_ENERGY else UNDECIDED


@kernel
def chase(mind: Row, view: np.ndarray, where: np.ndarray) -> int:
    """Strike at small game, or else at big game, without waiting for help."""
    task = mind.task
    prey = where[task.small_game] if task.graded_hunting else NOWHERE
    prey = where[task.first_body + codes.GAME] if prey == NOWHERE else prey
    if mind.chased < 0 or prey == NOWHERE:
        mind.chased = min(mind.chased + 1, 0)
        return UNDECIDED
    mind.chased = mind.chased + 1 if mind.chased < CHASE_STEPS else -policies.GIVING_UP
    return HUNT if is_adjacent(mind, prey) else go_to(mind, view, prey)


@kernel
def hunt_with_calls(mind: Row, view: np.ndarray, body: np.ndarray, where: np.ndarray) -> int:
    """To this script the first call means that there is game, and that help is wanted."""
    action, at, params = policies.hunt(mind, view, body, where), mind.at, mind.params
    if not mind.task.several_calls:
        return action
    if action == CALL:
        return at.call_1 if params.calls_for_help and mind.waited % CALL_EVERY == 0 else STAY
    if action == UNDECIDED and params.heeds_calls and not mind.waited:
        loudest, move = AUDIBLE, STAY
        for way in range(4):
            if body[at.heard_1_north + way] > loudest:
                loudest, move = body[at.heard_1_north + way], 1 + way
        return UNDECIDED if move == STAY else head_for(mind, view, DX[move], DY[move])
    return action


@kernel
def tend(mind: Row, view: np.ndarray, body: np.ndarray, where: np.ndarray) -> int:
    """With nothing to eat in sight: irrigate, sow until it sees a whole garden, and stay by it."""
    at, params, bushes = mind.at, mind.params, 0
    dry, green = where[at.dry_bush], where[at.bush]
    if params.irrigates and dry != NOWHERE and body[HYDRATION] > SPARE_WATER:
        return at.irrigate if is_adjacent(mind, dry) else go_to(mind, view, dry)
    for cell in range(view_cells(mind.task)):
        bushes += view[cell] == at.bush or view[cell] == at.dry_bush
    is_fertile = params.irrigates or body[codes.HUMIDITY] >= mind.task.bush_humidity
    is_bare = beside(mind, view, STAY) == GROUND
    if body[at.seeds] and is_bare and is_fertile and bushes < params.garden_size:
        return at.sow
    if green != NOWHERE and body[ENERGY] > HUNGRY and distance(mind.task, green) > TETHER:
        mind.heading = go_to(mind, view, green) or mind.heading
        return mind.last_move
    return UNDECIDED


@large_kernel
def decide(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """In order: flee, drink, make a tool, give, chase, hunt, gather, tend bushes, roam."""
    task, params, where = mind.task, mind.params, scratch(FORAGER, np.int64)
    appraise_foods(mind, body)
    action = policies.meet_needs(mind, view, body, where)
    if action == UNDECIDED and params.gives and task.giving:
        action = give(mind, body)
    if action == UNDECIDED and params.chases:
        action = chase(mind, view, where)
    if action == UNDECIDED and params.patience:
        action = hunt_with_calls(mind, view, body, where)
    item = policies.best_item(mind, body, where)
    if action == UNDECIDED and item != NOWHERE:
        action = go_to(mind, view, item)
    if action == UNDECIDED and params.sows and task.sowing:
        action = tend(mind, view, body, where)
    action = policies.roam(mind, view, body) if action == UNDECIDED else action
    mind.stepping_on = beside(mind, view, action if action < HUNT else STAY)
    return action


@kernel
def act(mind: Row, observation: Any) -> int:
    view, body = scratch(VIEW_ROOM, np.uint8), scratch(MOST_SENSES, np.float32)
    read(mind.task, observation, view, body)
    return decide(mind, view, body)


@kernel
def taste(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    berry = mind.stepping_on - mind.at.red_berry
    if mind.task.berries and 0 <= berry < 2 and reward:
        mind.beliefs[berry] = reward


@kernel
def begin(mind: Row) -> None:
    policies.begin(mind)
    mind.chased, mind.stepping_on = 0, GROUND
    mind.beliefs[:] = HOPE if mind.params.tastes else DOUBT


class Innovator(HunterGatherer):
    """The reference forager, with a habit for each switch that is on."""

    chases: bool = True
    """Whether it strikes at any game without waiting for help."""
    calls_for_help: bool = True
    """Whether it gives the first call while it waits by big game."""
    heeds_calls: bool = True
    """Whether it goes towards the first call."""
    gives: bool = True
    """Whether it gives food that it can spare to a very hungry neighbour."""
    favours_kin: bool = True
    """Whether it gives only to kin."""
    sows: bool = True
    """Whether it sows its seeds, and stays by bushes."""
    irrigates: bool = True
    """Whether a sower irrigates dry bushes. If not, it sows only on damp ground."""
    garden_size: Annotated[int, kit.Field(ge=0)] = 20
    """It sows while it sees fewer bushes than this."""
    tastes: bool = True
    """Whether it tries a berry of which it knows nothing."""
    copies: bool = True
    """Whether it believes of a berry what it has seen another gain or lose by it."""

    def memory(self, model: Any) -> kit.Fields:
        def places(known: tuple[str, ...], *names: str) -> dict[str, int]:
            found = {name: known.index(name) if name in known else LACKING for name in names}
            return {name.replace(" ", "_").replace("'", ""): one for name, one in found.items()}

        at = places(model.symbols(), "bush", "dry_bush", "red_berry")
        at |= places(model.action_names(), "call 1", "give", "sow", "irrigate")
        at |= places(model.body_senses(), "heard 1 north", "neighbour's hunger", "neighbour is kin")
        at |= places(model.body_senses(), "seeds", "saw gain", "saw loss", "saw red_berry")
        if max(at.values()) >= MOST_SENSES - 4:
            raise ValueError(f"the innovator reads at most {MOST_SENSES} senses")
        return {
            **super().memory(model),
            "at": kit.transient(at),
            "stated_worth": kit.Shared(model.by_symbol("reward", 0.0)),
            "beliefs": kit.blank(float, 2),
            "stepping_on": 0,
            "chased": 0,
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(kit.bind(act, read=READERS[model.observation]), begin, taste)
