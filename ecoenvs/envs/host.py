"""What a host observes and can do, and her strategies for telling her young from a parasite's."""

from typing import Annotated, Any, Literal, get_args

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.brood_parasite import nest as nesting
from ecoenvs.envs.brood_parasite.nest import HATCHING, INCUBATING, LAYING, ROOM, Nesting, difference
from ecoenvs.kit import Field, Row, blank, bounded, kernel

ACTIONS = ("accept", "imprint", "eject", "desert")
ACCEPT, IMPRINT, EJECT, DESERT = range(4)

# An observation starts with a flag for each stage: LAYING, INCUBATING, HATCHING. Then:
FIRST, LOOK, IMPRINTED, MISMATCH, SEASON, REPLACEMENT, BROOD_SIZE = range(3, 10)
OBSERVED = 10

# In a mind's `params`, `eggs` and `chicks` are these numbers.
Rule = Literal["accept", "first", "all", "odd-one-out"]
ACCEPT_ALL, LEARN_FIRST, LEARN_ALL, ODD_ONE_OUT = range(4)


@kernel
def sense_young(nest: nesting.Nest, host: nesting.HostState, out: np.ndarray) -> None:
    """How the egg or chick whose turn it is compares with what she has learned."""
    template = host.templates[nesting.egg_or_chick(nest)]
    out[FIRST] = nest.met == 0
    out[IMPRINTED] = template.learned_at != nesting.NOT_LEARNED
    out[MISMATCH] = nesting.mismatch(template, host.seen)


@kernel
def most_typical(looks: np.ndarray, count: int) -> float:
    """The appearance that differs least from the rest."""
    typical, least = 0.0, np.inf
    for one in range(count):
        total = 0.0
        for other in range(count):
            total += difference(looks[one], looks[other])
        if total < least:
            typical, least = looks[one], total
    return typical


@kernel
def oddness(mind: Row, seen: np.ndarray) -> float:
    """How far an egg differs from the most typical of those that she saw laid in this nest."""
    if seen[LAYING]:
        place = 0 if seen[FIRST] else min(mind.eggs_seen, ROOM - 1)
        mind.clutch[place] = seen[LOOK]
        mind.eggs_seen = place + 1
    elif seen[FIRST]:
        mind.typical = most_typical(mind.clutch, mind.eggs_seen)
    return difference(seen[LOOK], mind.typical)


@kernel
def judge(mind: Row, seen: np.ndarray) -> int:
    """She learns eggs as they are laid and judges them once the clutch is complete."""
    strategy = mind.params
    rule = strategy.chicks if seen[HATCHING] else strategy.eggs
    if rule == ACCEPT_ALL:
        return ACCEPT
    strangeness = seen[MISMATCH]
    if rule == ODD_ONE_OUT:
        strangeness = oddness(mind, seen)
    elif not seen[INCUBATING]:
        if seen[FIRST]:
            mind.learning = strategy.relearn or not seen[IMPRINTED]
        if mind.learning and (seen[FIRST] or rule == LEARN_ALL):
            return IMPRINT
    if seen[LAYING] or strangeness <= strategy.threshold:
        return ACCEPT
    return DESERT if strategy.deserts else EJECT


class Host(kit.Policy):
    """A rule for eggs and a rule for chicks. Every strategy is a setting of these numbers."""

    eggs: Rule = "accept"
    """Imprint on the "first" egg or on "all" of the first clutch, or reject the "odd-one-out"."""
    chicks: Literal["accept", "first", "all"] = "accept"
    """Imprint on the "first" chick or on "all" of the first brood."""
    relearn: bool = False
    """Imprint afresh at every nest, not once for life."""
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.2
    """She rejects what differs by more than this, where 1 is as different as can be."""
    deserts: bool = False
    """Reject by deserting the nest, not by ejecting."""

    def params(self) -> dict[str, Any]:
        number = get_args(Rule).index
        return super().params() | {"eggs": number(self.eggs), "chicks": number(self.chicks)}

    def memory(self, model: kit.Model) -> kit.Fields:
        eggs = {"clutch": blank(np.float32, ROOM), "eggs_seen": bounded(0, 0, ROOM)}
        return {"learning": False, **eggs, "typical": 0.0}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(judge)


def strategies(settings: Nesting) -> dict[str, kit.Policy]:
    """The named strategies, with a threshold that her own young pass 997 times in 1,000."""
    two_sights = 2**0.5 * settings.noise  # the template was seen with noise too
    host = Host(threshold=min(max(3 * two_sights, 0.001), 1.0))
    coot = settings.parasite == "coot"
    first_egg = host.replace(eggs="first")
    chicks = host.replace(chicks="first", relearn=coot)
    return {
        "accept-all": host,
        "odd-one-out": host.replace(eggs="odd-one-out"),
        "first-egg": first_egg,
        "first-clutch": host.replace(eggs="all"),
        "chicks": chicks,
        "reference": chicks if coot else first_egg,
    }
