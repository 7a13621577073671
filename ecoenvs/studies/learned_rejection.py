"""Do hosts learn to reject eggs as parasitism rises, and chicks only against coots?

PPO trains twelve hosts from nothing in BroodParasiteWorld, under its pulses of rain, among scripted
parasites. Its shaping counts the young in a nest, whoever's they are, so any ejection that leaves
fewer than she laid costs something at once.

The world is made easier than the default, in which hosts under heavy parasitism hardly learned to
breed in a short run: broods are quick and need little food, mimicry is poor, and guarding is no
defence. All hosts are then tested among many parasites. Discrimination is the share of judgements
of foreign young that reject them, by ejecting or deserting, less that share for her own.
Fledglings are one host's in 1,000 steps. The settings and claims were fixed after four pilots on
another seed, all among cuckoos, and none of those learned to reject.
"""

from typing import Annotated, Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.core.jit.kernel import bind
from ecoenvs.core.model import Rules
from ecoenvs.core.parameters import Chance
from ecoenvs.core.population import Population
from ecoenvs.core.state import Fields, Shared
from ecoenvs.display.charts import BLUE, ORANGE, panels
from ecoenvs.envs.breeder import ACCEPT, DESERT, EJECT, JUDGING
from ecoenvs.envs.brood_parasite.nest import CHICK, EGG, HATCHING, PARASITE
from ecoenvs.envs.brood_parasite.world import BroodParasiteWorld
from ecoenvs.learners.player import Player, as_player
from ecoenvs.studies.helpers.claims import (
    Claims,
    above,
    calibration,
    difference,
    prediction,
)
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.trained import trained, watch
from ecoenvs.training.settings import settings_for

DISCUSSION = """Against coots, every colony learns to reject chicks, though one of the four does so
only in part. The study does not show which cue they use. Among cuckoos none learns to reject eggs,
although that would pay more, so the effect of the parasitism rate is undecided: training may be too
short, or may explore too little."""

HOSTS, FEW, MANY = 12, 1, 6
CONDITIONS = {
    "one cuckoo": ("cuckoo", FEW),
    "six cuckoos": ("cuckoo", MANY),
    "six coots": ("coot", MANY),
}
EASIER: dict[str, Any] = {
    "vigilance": 0,
    "egg_food": 0,
    "chick_food": 1,
    "laying_steps": 8,
    "parasite_laying_steps": 25,
    "incubation_steps": 10,
    "nestling_steps": 20,
}
EXPLORING = {"ent_decay": 0.2, "gamma": 0.98, "rows": 192, "n_steps": 32, "sharing": "all"}
AGES = {EGG: "eggs", CHICK: "chicks"}
OWN, FOREIGN = range(2)
KEPT, REJECTED = range(2)


class LearnedRejectionDesign(StudyDesign):
    colonies: Replicates = 4
    """Independent runs of training in each condition."""
    training_steps: Count = 12_000_000
    """The length of each."""
    ent_coef: Annotated[float, Field(ge=0)] = 0.15
    """The weight of entropy. With the usual one, hosts stop trying to eject before they breed."""
    mimicry: Chance = 0.5
    """How like the host's own the parasites' eggs and chicks are."""
    worlds: Count = 16
    """Those in which each colony is tested."""
    test_steps: Count = 3000
    """The length of a test."""

    QUICK: ClassVar = {"colonies": 2, "training_steps": 100_000, "worlds": 2, "test_steps": 300}


class SomeSlotsScripted(Population):
    """As when some slots are played from Python, the step must heed `is_compiled`.

    It comes last among a model's bases, so that it binds the step before shaping wraps it.
    """

    def driven_rules(self) -> Rules:
        rules = super().driven_rules()
        return rules._replace(step=bind(rules.step, any_in_python=True))


class HostsAmongScripts(BroodParasiteWorld, SomeSlotsScripted):
    """All the hosts are players, and `others` plays the parasites alone."""

    def players(self) -> int:
        return self.host_count()

    def driven_state(self) -> Fields:
        state: Any = super().driven_state()
        state["others"]["is_compiled"] = Shared(np.array(self.founder_species()) == PARASITE)
        return state


def run(design: LearnedRejectionDesign, job: Job) -> Claims:
    seeds, chosen = job.seeds(design.colonies), EXPLORING | {"ent_coef": design.ent_coef}
    settings = settings_for("ecoenvs/BroodParasiteWorld-v0", steps=design.training_steps, **chosen)
    counts, young = {}, {}
    for condition, (parasite, number) in CONDITIONS.items():
        model, test = (colony(parasite, count, design.mimicry) for count in (number, MANY))
        hosts: Any = {
            f"learners, {condition}": trained(job, model, seeds, condition, **dict(settings))
        }
        for script in ("reference", "accept-all") if number == MANY else ():
            hosts[f"{script}, {condition}"] = [as_player(test, script)] * len(seeds)
        for name, players in hosts.items():
            found = [
                judgements(test, one, design.worlds, design.test_steps, seed)
                for one, seed in zip(players, seeds, strict=True)
            ]
            counts[name], young[name] = map(np.array, zip(*found, strict=True))
    yield from judge({name: discrimination(one) for name, one in counts.items()}, young)
    job.write_figure("learned-rejection", draw(counts))
    rows = [
        (name, seed, young[name][index], AGES[age], *counts[name][index, age].ravel())
        for name in counts
        for index, seed in enumerate(seeds)
        for age in AGES
    ]
    judged = "own_kept", "own_rejected", "foreign_kept", "foreign_rejected"
    job.write_rows("judgements", ("hosts", "seed", "fledged", "age", *judged), rows)


def judge(tells_apart: dict[str, np.ndarray], young: dict[str, np.ndarray]) -> Claims:
    """Discrimination is by seed and age, and young are by seed."""
    for parasites in "cuckoos", "coots":
        learners, rejecting, accepting = (
            young[f"{one}, six {parasites}"] for one in ("learners", "reference", "accept-all")
        )
        yield calibration(
            f"rejection-pays-among-{parasites}",
            f"Among six {parasites}, a script that rejects fledges more than one that accepts",
            difference(rejecting, accepting),
        )
        yield calibration(
            f"learners-breed-among-{parasites}",
            f"Among six {parasites}, learners fledge over half of what the accepting script does",
            above(learners / accepting, 0.5),
        )
    few, cuckoos, coots = (tells_apart[f"learners, {one}"] for one in CONDITIONS)
    yield prediction(
        "reject-cuckoo-eggs",
        "Trained among six cuckoos, they discriminate eggs by over 0.05",
        above(cuckoos[:, EGG], 0.05),
    )
    yield prediction(
        "reject-coot-chicks",
        "Trained among six coots, they discriminate chicks by over 0.05",
        above(coots[:, CHICK], 0.05),
    )
    yield prediction(
        "more-cuckoos-more-rejection",
        "They discriminate eggs more after six cuckoos than after one",
        difference(cuckoos[:, EGG], few[:, EGG]),
    )
    yield prediction(
        "chicks-only-against-coots",
        "They discriminate chicks more after coots than after cuckoos",
        difference(coots[:, CHICK], cuckoos[:, CHICK]),
    )


def rejection(counts: np.ndarray) -> np.ndarray:
    return counts[..., REJECTED] / counts.sum(axis=-1).clip(1)


def discrimination(counts: np.ndarray) -> np.ndarray:
    return rejection(counts)[..., FOREIGN] - rejection(counts)[..., OWN]


def draw(counts: dict[str, np.ndarray]) -> Figure:
    figure, axes = panels(1, 2, size=(11, 4), sharey=True)
    names = sorted(
        (name for name in counts if not name.startswith("accept-all")), key=lambda name: name[0]
    )
    for panel, age in zip(axes, AGES, strict=True):
        for whose, label, colour in (OWN, "own", BLUE), (FOREIGN, "foreign", ORANGE):
            shares = np.array([rejection(counts[name])[:, age, whose] for name in names])
            places = np.repeat(np.arange(len(names)) + 0.2 * whose - 0.1, shares.shape[1])
            panel.plot(shares.ravel(), places, "o", color=colour, alpha=0.6, label=label)
        panel.set_xscale("symlog", linthresh=0.001)
        panel.set(
            title=AGES[age].capitalize(),
            xlabel="share of judgements that reject, by seed",
            xlim=(-0.0002, 1.5),
        )
    axes[0].set_yticks(range(len(names)), names)
    axes[0].invert_yaxis()
    axes[1].legend(frameon=False)
    return figure


def colony(parasite: str, parasites: int, mimicry: float) -> HostsAmongScripts:
    return HostsAmongScripts.from_keywords(
        parasite=parasite,
        num_agents=HOSTS + parasites,
        num_parasites=parasites,
        size=64,
        others="brazen",
        observation="symbols",
        mimicry=mimicry,
        chick_mimicry=mimicry,
        **EASIER,
    )


def judgements(
    model: HostsAmongScripts, player: Player, worlds: int, steps: int, seed: int
) -> tuple[np.ndarray, float]:
    """Counts of judgements by age, owner and verdict, and a host's fledglings in 1,000 steps."""
    counts = np.zeros((2, 2, 2), int)
    world = host = age = whose = np.zeros(0, int)
    for runner in watch(model, player, worlds, steps, seed):
        action = runner.worlds["action"][world, host]
        verdict = np.where(np.isin(action, (EJECT, DESERT)), REJECTED, KEPT)
        is_judged = action >= ACCEPT
        np.add.at(counts, (age, whose, verdict), is_judged)
        is_judging = runner.outputs["observation"]["body"][:, JUDGING].reshape(worlds, HOSTS)
        world, host = np.nonzero(is_judging)
        nests = runner.worlds["sites"]["nest"]
        mother = nests["young"]["mother"][world, host, nests["turn"][world, host]]
        age = np.where(nests["stage"][world, host] == HATCHING, CHICK, EGG)
        whose = np.where(mother == host, OWN, FOREIGN)
    return counts, 1000 * runner.total_reward.mean() / steps
