"""Do hosts learn to reject eggs as parasitism rises, and chicks only against coots?

PPO trains twelve hosts from nothing in BroodParasiteWorld, under its pulses of rain, among scripted
parasites. Its shaping counts the young in a nest, whoever's they are, so any ejection that leaves
fewer than she laid costs something at once.

The world is made easier than the default, in which hosts under heavy parasitism hardly learned to
breed in a short run: broods are quick and need little food, mimicry is poor, and guarding is no
defence. All hosts are then tested among many parasites. Discrimination is the share of judgements
of foreign young that reject them, by ejecting or deserting, less that share for her own.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import bind
from ecoenvs.core.model import Rules
from ecoenvs.core.state import Fields, Shared
from ecoenvs.display.charts import BLUE, ORANGE, panels
from ecoenvs.envs.breeder import ACCEPT, DESERT, EJECT, JUDGING
from ecoenvs.envs.brood_parasite.nest import CHICK, EGG, HATCHING, PARASITE
from ecoenvs.envs.brood_parasite.world import BroodParasiteWorld
from ecoenvs.learners.player import Player, as_player
from ecoenvs.studies.helpers.trained import trained, watch
from ecoenvs.studies.study import Claim, Claims, estimate, exceeds, write_rows
from ecoenvs.training.settings import settings_for

SEEDS = range(100, 104)  # the pilots used seeds below 100
HOSTS, FEW, MANY = 12, 1, 6
CONDITIONS = {
    "one cuckoo": ("cuckoo", FEW),
    "six cuckoos": ("cuckoo", MANY),
    "six coots": ("coot", MANY),
}
EASIER: dict[str, Any] = {
    "mimicry": 0.5,
    "chick_mimicry": 0.5,
    "vigilance": 0,
    "egg_food": 0,
    "chick_food": 1,
    "laying_steps": 8,
    "parasite_laying_steps": 25,
    "incubation_steps": 10,
    "nestling_steps": 20,
}
# With the usual weight of entropy, hosts stop trying to eject before they have learned to breed.
EXPLORING = {
    "ent_coef": 0.15,
    "ent_decay": 0.2,
    "gamma": 0.98,
    "rows": 192,
    "n_steps": 32,
    "sharing": "all",
}
AGES = {EGG: "eggs", CHICK: "chicks"}
OWN, FOREIGN = range(2)
KEPT, REJECTED = range(2)


class HostsAmongScripts(BroodParasiteWorld):
    """All the hosts are players, and `others` plays the parasites alone."""

    def players(self) -> int:
        return self.host_count()

    def driven_state(self) -> Fields:
        state: Any = super().driven_state()
        state["others"]["is_compiled"] = Shared(np.array(self.founder_species()) == PARASITE)
        return state

    def driven_rules(self) -> Rules:
        """As when some slots are played from Python, the step must heed `is_compiled`."""
        rules = super().driven_rules()
        return rules._replace(step=bind(rules.step, any_in_python=True))


def run(out: Path, quick: bool) -> Claims:
    seeds, training = (SEEDS[:2], 100_000) if quick else (SEEDS, 12_000_000)
    worlds, steps = (2, 300) if quick else (16, 3000)
    settings = settings_for("ecoenvs/BroodParasiteWorld-v0", steps=training, **EXPLORING)
    counts, young = {}, {}
    for condition, (parasite, number) in CONDITIONS.items():
        model, test = colony(parasite, number), colony(parasite, MANY)
        hosts: Any = {f"learners, {condition}": trained(model, seeds, condition, **dict(settings))}
        for script in ("reference", "accept-all") if number == MANY else ():
            hosts[f"{script}, {condition}"] = [as_player(test, script)] * len(seeds)
        for name, players in hosts.items():
            found = [
                verdicts(test, one, worlds, steps, seed)
                for one, seed in zip(players, seeds, strict=True)
            ]
            counts[name], young[name] = map(np.array, zip(*found, strict=True))
    yield from judge({name: discrimination(one) for name, one in counts.items()}, young)
    draw(counts).savefig(out / "learned-rejection.png")
    rows = [
        (name, seed, young[name][index], AGES[age], *counts[name][index, age].ravel())
        for name in counts
        for index, seed in enumerate(seeds)
        for age in AGES
    ]
    judged = "own_kept", "own_rejected", "foreign_kept", "foreign_rejected"
    write_rows(out / "verdicts.csv", ("hosts", "seed", "fledged", "age", *judged), rows)


def judge(tells_apart: dict[str, np.ndarray], young: dict[str, np.ndarray]) -> Claims:
    """Discrimination is by seed and age, and young are by seed."""
    for among in "six cuckoos", "six coots":
        learners, rejecting, accepting = (
            young[f"{one}, {among}"] for one in ("learners", "reference", "accept-all")
        )
        yield exceeds(
            f"Among {among}, a script that rejects fledges more than one that accepts",
            rejecting,
            accepting,
        )
        share = estimate(learners / accepting)
        yield Claim(
            f"Among {among}, learners fledge over half of what the accepting script does",
            str(share),
            share.low > 0.5,
        )
    few, cuckoos, coots = (tells_apart[f"learners, {one}"] for one in CONDITIONS)
    for statement, values in (
        ("Trained among six cuckoos, they discriminate eggs by over 0.05", cuckoos[:, EGG]),
        ("Trained among six coots, they discriminate chicks by over 0.05", coots[:, CHICK]),
    ):
        yield Claim(statement, str(estimate(values)), estimate(values).low > 0.05)
    yield exceeds(
        "They discriminate eggs more after six cuckoos than after one", cuckoos[:, EGG], few[:, EGG]
    )
    yield exceeds(
        "They discriminate chicks more after coots than after cuckoos",
        coots[:, CHICK],
        cuckoos[:, CHICK],
    )


def rejection(counts: np.ndarray) -> np.ndarray:
    return counts[..., REJECTED] / counts.sum(axis=-1).clip(1)


def discrimination(counts: np.ndarray) -> np.ndarray:
    return rejection(counts)[..., FOREIGN] - rejection(counts)[..., OWN]


def draw(counts: dict[str, np.ndarray]) -> Any:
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


def colony(parasite: str, parasites: int) -> HostsAmongScripts:
    return HostsAmongScripts.from_keywords(
        parasite=parasite,
        num_agents=HOSTS + parasites,
        num_parasites=parasites,
        size=64,
        others="brazen",
        observation="symbols",
        **EASIER,
    )


def verdicts(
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
