"""When does watching others beat practising alone? Watkins names two kinds of imitation.

A watcher sees what another saw and did, and no reward. Each action starts its life with a bonus for
how often it was seen. Its control spends as many steps in unscored practice of its own. Copying the
other's table of values, which no animal can do, serves only as a check.

Parents: Q-learners play robot golf, and watch their mothers' last strokes. Mothers are drawn at
random and nothing evolves, so all that passes down is what was watched. A second control is one
learner that has the practice of the whole lineage. The course stays the same, or in each generation
is one of its four mirror images. Scores are means over a life, in the last quarter of generations.

Peers: each of eight cues has one right action, and finding them by trial takes most of a life of 40
choices. Genes can hold the answers, but mutation keeps spoiling some. A population evolves with no
imitation, and then its last generation watches the first four choices of each of some peers, or
practises, or does neither. In other populations every generation watches.

The golfers' starting value, length of life and bonus, and the bonus and numbers of peers, were
picked in pilot runs on other seeds.
"""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ecoenvs.core.policy import Random
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.envs.robot_golf.env import COURSE, RobotGolf
from ecoenvs.evolution.evaluate.workers import start_workers
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.loop import search_for
from ecoenvs.evolution.search.generational_run import GenerationalRun
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.studies.helpers.claims import Claims, calibration, check, difference, near, prediction
from ecoenvs.studies.helpers.figures import draw_band, draw_error_bars
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly

DISCUSSION = """
Watching a mother saves most of the time that she took to learn, provided that the course has not
changed. It does not add to what practice can do: one learner with the lineage's practice plays
better, and after the second generation the watchers hardly improve. In very short lives, nothing
is passed on.

Watching peers repairs a little of what mutation spoils, but only with many peers. With few, it does
harm. As much practice does far better, though note that a mistake in practice costs nothing here.
Watching might pay where mistakes are dear, which this study does not test.
"""

WATCHES, ALONE, LONG_LIFE = "watches", "practises alone instead", "one learner, all the practice"
TABLE, SCRAMBLED, UNTAUGHT = "copies the table", "watches, every act mistaken", "does neither"
CHANGING, RANDOM = "watches, on a changing course", "plays at random"
ALWAYS = "watches, as its ancestors did"
COLOURS = {WATCHES: BLUE, ALONE: ORANGE, LONG_LIFE: GREEN}
COLOURS |= {CHANGING: PINK, SCRAMBLED: GREY, ALWAYS: PINK}

GOLFER = {"step_size": 0.3, "epsilon": 0.05}
LONGEST_ROUND, LINEAGES = 50, 4
MIRRORED = [[row[::across] for row in COURSE[::down]] for across in (1, -1) for down in (1, -1)]
CHOICES, WATCHED_OF_EACH = 40, 4
# An untried action is worth more than one that has failed, so practice can undo a wrong gene.
CHOOSER = {"step_size": 1, "discount": 0, "epsilon": 0, "initial_value": 0.5}
NICHES: dict[str, Any] = {
    "env": "Niches-v0",
    "parameters": {"niches": 8, "change": 1, "reliability": 1, "max_episode_steps": CHOICES},
    "life": {"policy": "q-learning", "parameters": CHOOSER},
    "genes": {"memory.values": {"choices": [0, 1]}},
    "population": 100,
    "worlds": 1,
}
RARE, COMMON = 0.002, 0.1
PILOTED = "The golfers' starting value, length of life and bonus were picked in pilot runs."

Peers = Annotated[int, Field(ge=10, le=1000, multiple_of=10)]  # so that practice is whole lives


class ImitationDesign(StudyDesign):
    runs: Replicates = 16
    """For each kind of learner in each setting."""
    golf_generations: Annotated[int, Field(ge=4, le=10**6)] = 20
    """In a lineage of golfers."""
    rounds: Count = 300
    """In the life of the golfers that the claims are about."""
    other_rounds: tuple[Count, ...] = (10, 30, 100, 1000)
    """Other lengths of life, for the curve."""
    watched: Annotated[int, Field(ge=1, le=10**6)] = 500
    """Strokes that a golfer watches."""
    bonus: float = 5
    """What watching adds to a stroke's value, at most."""
    starting_value: float = -20
    """Of every stroke. From 0, a golfer tries nearly everything before it plays well."""
    peer_generations: Count = 60
    """Of evolution among peers."""
    peers: Peers = 100
    """How many peers are watched by the young that the claims are about."""
    other_peers: tuple[Peers, ...] = (10, 30, 300)
    """Other numbers, for the curve."""
    peer_bonus: float = 2
    """What watching adds to a choice's value, at most. A gene adds 1."""
    QUICK: ClassVar = {
        **{"runs": 2, "golf_generations": 4, "peer_generations": 3},
        **{"other_rounds": (), "other_peers": ()},
    }


def strokes(design: ImitationDesign, kind: str, rounds: int, seed: int) -> np.ndarray:
    """In a round, on average, by generation."""
    generations, first = design.golf_generations, design.starting_value
    learner = QLearning.checked(GOLFER | {"initial_value": first})
    if kind == LONG_LIFE:
        runner = CompiledRunner(RobotGolf(), learner, LINEAGES, seed)
        return play(runner, [0, *rounds * np.arange(1, generations + 1)]).mean(axis=1)
    if kind in (ALONE, RANDOM):
        policy, practice = learner if kind == ALONE else Random(), design.watched / LONGEST_ROUND
        runner = CompiledRunner(RobotGolf(), policy, generations, seed)
        return play(runner, [math.ceil(practice), math.ceil(practice) + rounds])[0]
    watching = {"copies": "behaviour", "steps": design.watched, "bonus": design.bonus}
    how = {} if kind == TABLE else watching | {"error": float(kind == SCRAMBLED)}
    run = evolve_quietly(
        env="RobotGolf-v0",
        life={"policy": "q-learning", "parameters": GOLFER, "episodes": rounds},
        genes={"starting value": {"sets": {"memory.values": [first, first]}}},
        imitation={"source": "parents"} | how,
        conditions=[{"parameters": {"course": course}} for course in MIRRORED],
        change={"between_generations": float(kind == CHANGING)},
        optimiser={"tournament": 1, "elites": 0},
        population=LINEAGES,
        generations=generations,
        worlds=1,
        common_worlds=False,
        final_worlds=1,
        seed=seed,
    )
    return -run.history["mean"] / rounds


def play(runner: CompiledRunner, episodes: list[int]) -> np.ndarray:
    """The cost of an episode between each of these counts and the next, by life."""
    totals = []
    for count in episodes:
        runner.run(episodes=count)
        totals.append(runner.total_reward[:, 0].copy())
    return -np.diff(totals, axis=0) / np.diff(episodes)[:, None]


def right_choices(design: ImitationDesign, kind: str, rate: float, peers: int, seed: int) -> float:
    """As a share of the last generation's choices, with that `rate` of mutation."""

    def population(watches: bool) -> GenerationalRun:
        how = {"source": "peers", "copies": "behaviour", "bonus": design.peer_bonus}
        imitation = how | {"peers": peers, "steps": WATCHED_OF_EACH} if watches else None
        settings = {"optimiser.mutation_rate": rate, "imitation": imitation, "seed": seed}
        return search_for(GenomeDecoder(read_experiment(NICHES, settings)))

    ancestors, last = population(kind == ALWAYS), population(kind in (ALWAYS, WATCHES))
    with start_workers(ancestors.decoder, 1, None) as workers:
        for _ in range(design.peer_generations):
            ancestors.advance(workers)
    GenerationalRun.restore(last, ancestors.state())
    young, organism = last.ask(0), last.decoder.organisms[0]
    runner = CompiledRunner(organism.env, organism.mind(), len(young), seed)
    last.decoder.express(young, runner.worlds, runner.minds)
    runner.run(episodes=1 + (kind == ALONE) * peers * WATCHED_OF_EACH // CHOICES)
    return runner.worlds["score"].mean() / CHOICES


def run(design: ImitationDesign, job: Job) -> Claims:
    def measure(work: Any, groups: list[Any], description: str) -> dict[Any, np.ndarray]:
        cases = [(design, *group, seed) for group in groups for seed in job.seeds(design.runs)]
        found = np.array(job.map(work, cases, description))
        return dict(zip(groups, np.split(found, len(groups)), strict=True))

    lengths = sorted({design.rounds, *design.other_rounds})
    counts = sorted({design.peers, *design.other_peers})
    groups = [(kind, rounds) for kind in (WATCHES, ALONE, LONG_LIFE) for rounds in lengths]
    groups += [(kind, design.rounds) for kind in (TABLE, SCRAMBLED, CHANGING, RANDOM)]
    golf = measure(strokes, groups, "Playing golf")
    late = {key: one[:, -design.golf_generations // 4 :].mean(axis=1) for key, one in golf.items()}
    young = [(kind, COMMON, count) for kind in (WATCHES, ALWAYS, ALONE) for count in counts]
    young += [(WATCHES, RARE, design.peers), (UNTAUGHT, RARE, 0), (UNTAUGHT, COMMON, 0)]
    peers = measure(right_choices, young, "Evolving")

    for name, columns, found in (
        ("parents", ("rounds", "strokes"), late),
        ("peers", ("mutation_rate", "peers", "right_choices"), peers),
    ):
        rows = [(run, *key, one) for key, runs in found.items() for run, one in enumerate(runs)]
        job.write_rows(name, ("run", "learner", *columns), rows)
    job.write_figure("imitation", draw(design, golf, late, peers))
    yield from judge_parents({kind: late[kind, n] for kind, n in late if n == design.rounds})
    yield from judge_peers(peers, design.peers)


def judge_parents(late: dict[str, np.ndarray]) -> Claims:
    yield calibration(
        "control-learns",
        "A golfer who learns alone takes over 10 strokes fewer than random play",
        difference(late[RANDOM], late[ALONE], by=10),
        PILOTED,
    )
    yield check(
        "table-is-one-long-life",
        "Copying the table comes within a stroke of one learner with the lineage's practice",
        near(late[TABLE] - late[LONG_LIFE], 0, 1).worded("a difference of {}"),
    )
    for name, rival, words in (
        ("watching-beats-practice", ALONE, "one who spends that time practising"),
        ("watching-beats-scrambled", SCRAMBLED, "one who mistakes every act"),
        ("watching-beats-a-long-life", LONG_LIFE, "one learner with the lineage's practice"),
        (
            "watching-needs-a-lasting-world",
            CHANGING,
            "one whose course changes between generations",
        ),
    ):
        statement = f"A golfer who watches its mother takes fewer strokes than {words}"
        finding = difference(late[rival], late[WATCHES], comparisons=4)
        yield prediction(name, statement, finding, PILOTED)


def judge_peers(right: dict[tuple[str, float, int], np.ndarray], peers: int) -> Claims:
    watches, piloted = right[WATCHES, COMMON, peers], "The bonus and the peers were piloted."
    gains = (right[WATCHES, rate, peers] - right[UNTAUGHT, rate, 0] for rate in (COMMON, RARE))
    yield prediction(
        "peers-repair-mutation",
        f"Watching {peers} peers helps more at a mutation rate of {COMMON} than of {RARE}",
        difference(next(gains), next(gains), comparisons=3),
        piloted,
    )
    yield prediction(
        "peers-beat-practice",
        f"At a rate of {COMMON}, watching their choices beats practising as many",
        difference(watches, right[ALONE, COMMON, peers], comparisons=3),
        piloted,
    )
    yield prediction(
        "watching-erodes-genes",
        "Watchers do better if their ancestors did not watch too",
        difference(watches, right[ALWAYS, COMMON, peers], comparisons=3),
        "This was added after a pilot run with ten peers had shown it.",
    )


def draw(design: ImitationDesign, golf: Any, late: Any, peers: Any) -> Any:
    figure, (lineage, lives, others) = panels(1, 3, size=(13, 4.6))
    generations = np.arange(1, design.golf_generations + 1)
    for kind in (ALONE, SCRAMBLED, CHANGING, WATCHES, LONG_LIFE):
        draw_band(lineage, generations, golf[kind, design.rounds], color=COLOURS[kind], label=kind)
    lineage.set(title=f"Parents, in lives of {design.rounds} rounds", xlabel="generation")
    lineage.xaxis.get_major_locator().set_params(integer=True)
    lives.set(title="Parents, by length of life", xlabel="rounds in a life")
    for axes in (lineage, lives):
        axes.axhline(late[RANDOM, design.rounds].mean(), color="black", ls=":", label=RANDOM)
        axes.set(ylabel="strokes in a round (fewer is better)", ylim=(0, LONGEST_ROUND + 2))
    others.axhline(peers[UNTAUGHT, COMMON, 0].mean(), color="black", ls=":", label=UNTAUGHT)
    others.set(title=f"Peers, at a mutation rate of {COMMON}", ylim=(0, 1.04))
    others.set(xlabel="choices watched or practised", ylabel="share of choices that are right")
    by_choices = {
        (kind, WATCHED_OF_EACH * count): runs
        for (kind, rate, count), runs in peers.items()
        if rate == COMMON
    }
    for axes, found, kinds in (
        (lives, late, (ALONE, WATCHES, LONG_LIFE)),
        (others, by_choices, (ALONE, WATCHES, ALWAYS)),
    ):
        x = [value for kind, value in found if kind == WATCHES]
        for kind in kinds:
            runs = np.transpose([found[kind, value] for value in x])
            draw_error_bars(axes, x, runs, color=COLOURS[kind], label=kind)
        axes.set_xscale("log")
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.minorticks_off()
    for axes in figure.axes:
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.16))
    return figure
