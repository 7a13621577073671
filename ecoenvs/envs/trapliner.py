"""What a bird among feeders senses, and a strategy: remember each, and be there when it is due."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.habitat.env import MOVE_COUNT, is_within, shortest
from ecoenvs.envs.habitat.policies import HabitatForager, follow_shore
from ecoenvs.envs.schedules.policies import best_plans
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, kernel, large_kernel, record, transient
from ecoenvs.world.agents.bodies import DX, DY, MOVES, STAY
from ecoenvs.world.agents.navigation import NOWHERE, acting, head_for, offset, set_out

RESPOND = MOVE_COUNT

SENSES = ("humidity", *(f"went {move}" for move in MOVES[1:]), "food trace", "response trace")
HUMIDITY, SINCE_FOOD, SINCE_RESPONSE = 0, 5, 6
LEVELS = 32  # of humidity, each with a schedule of its own

REMEMBERED = 12  # feeders
ENOUGH = 4  # until it knows so many, it explores in its spare time
# Places are east and south of the bird, and times are by its own count of steps.
KNOWN = record(
    dx=np.int64,
    dy=np.int64,
    since=np.int64,  # when it last saw food come there or, failing that, responded in vain
    misses=np.int64,  # responses in vain since it last saw food there
    shunned=np.int64,  # until when it leaves the feeder to a rival, or as out of reach
    full=np.bool_,
)
UNTRIED = -(2**40)
FIRST_RETRY = 0.1  # of the interval; after each further miss it waits twice as long
PATIENCE = 12  # steps for which it shuns a feeder
STUCK = 30  # steps of flight towards one feeder, after which it gives up


@kernel
def humidity_level(humidity: float) -> int:
    return min(int(humidity * LEVELS), LEVELS - 1)


@kernel
def distance(known: Any) -> int:
    """The moves that it takes to be beside a feeder."""
    return max(abs(known.dx) - 1, 0) + max(abs(known.dy) - 1, 0)


@kernel
def begin(mind: Row) -> None:
    set_out(mind)
    mind.clock = mind.count = mind.flown = 0


@large_kernel
def recall(mind: Row, dx: int, dy: int) -> int:
    """The feeder at a place. A new one replaces the farthest, if memory is full."""
    farthest = 0
    for index in range(mind.count):
        if mind.known[index].dx == dx and mind.known[index].dy == dy:
            return index
        if distance(mind.known[index]) > distance(mind.known[farthest]):
            farthest = index
    index = mind.count if mind.count < REMEMBERED else farthest
    mind.count = min(mind.count + 1, REMEMBERED)
    known = mind.known[index]
    known.dx, known.dy = dx, dy
    known.since = UNTRIED
    known.misses = known.shunned = 0
    known.full = False
    return index


@large_kernel
def update_memory(mind: Row, view: np.ndarray, body: np.ndarray) -> None:
    """Keep track of feeders by dead reckoning, of food that comes, and of birds beside them."""
    task, cells = mind.task, (2 * mind.task.view_radius + 1) ** 2
    mind.clock += 1
    for move in range(1, MOVE_COUNT):
        for known in mind.known[: mind.count if body[move] else 0]:
            known.dx = shortest(known.dx - DX[move], mind.size)
            known.dy = shortest(known.dy - DY[move], mind.size)
    for cell in range(cells):
        if view[cell] == task.feeder_symbol or view[cell] == task.food_symbol:
            known = mind.known[recall(mind, *offset(mind, cell))]
            full = view[cell] == task.food_symbol
            if full and (not known.full or distance(known) == 0):
                known.since = mind.clock
                known.misses = 0
            known.full = full
    for cell in range(cells):
        if view[cell] == task.bird_symbol:
            dx, dy = offset(mind, cell)
            for known in mind.known[: mind.count]:
                if is_within(known.dx - dx, known.dy - dy, 1) and distance(known) > 0:
                    known.shunned = mind.clock + PATIENCE


@kernel
def steps_to_go(mind: Row, known: Any, level: int) -> int:
    """How long until a response is worth making."""
    wait, gap = mind.plans[level]
    if not mind.params.timed:
        wait = PATIENCE if mind.params.travels else 1
    elif known.misses and mind.backs_off:  # it was early, or another ate unseen
        wait = 1 + int(min(wait * FIRST_RETRY * 2.0 ** min(known.misses - 1, 8), wait / 2))
    elif known.misses:
        wait = gap
    return max(known.since + wait - 1 - mind.clock, 0)


@large_kernel
def choose_feeder(mind: Row, level: int) -> int:
    """The one at which it can hope to eat soonest, or NOWHERE if it has none to go to."""
    best, soonest = NOWHERE, np.inf
    for index in range(mind.count):
        known = mind.known[index]
        if distance(known) == 0 and mind.settles:
            return index
        if known.shunned <= mind.clock:
            waiting = 0 if known.full else steps_to_go(mind, known, level)
            delay = max(waiting, distance(known)) + 0.25 * distance(known)
            if delay < soonest:
                best, soonest = index, delay
    return best


@large_kernel
def visit_due_feeder(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    update_memory(mind, view, body)
    level = humidity_level(body[HUMIDITY])
    index = choose_feeder(mind, level)
    if index == NOWHERE:
        return follow_shore(mind, view)
    known = mind.known[index]
    if mind.count < ENOUGH and not (mind.settles or known.full):
        spare_time = steps_to_go(mind, known, level) - 2 * distance(known)
        if spare_time > PATIENCE // 2:
            return follow_shore(mind, view)
    mind.flown = mind.flown + 1 if distance(known) > 0 else 0
    if mind.flown > STUCK:
        known.shunned = mind.clock + STUCK
        mind.flown = 0
    if distance(known) > 0:
        return head_for(mind, view, known.dx * (abs(known.dx) > 1), known.dy * (abs(known.dy) > 1))
    if steps_to_go(mind, known, level) > 0:
        return STAY
    known.since = mind.clock + 1
    known.misses += 1  # until it sees food
    return RESPOND


class Trapliner(HabitatForager):
    """Goes round the feeders that it knows, timing each from the last food that it saw there.

    Where the schedule rewards responding at once, it settles at one feeder.
    """

    timed: bool = True
    """If False it responds at each feeder that it comes to, whether or not food is due."""
    travels: bool = True
    """If False it settles at the first free feeder."""

    def memory(self, model: Any) -> kit.Fields:
        across = -model.size, model.size
        known = {"dx": across, "dy": across, "misses": (0, LONGEST_TIME)}
        return {
            **super().memory(model),
            "plans": transient(best_plans(model)),
            "settles": not self.travels or (self.timed and model.schedule == "autocatalytic"),
            "backs_off": model.schedule in ("fixed-interval", "peak"),
            "size": transient(model.size),
            "clock": 0,
            "count": bounded(0, 0, REMEMBERED),
            "flown": 0,
            "known": bounded(blank(KNOWN, REMEMBERED), **known),
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(acting(visit_due_feeder, model), begin)
