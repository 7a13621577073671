"""The tables of docs/choosing.md, from the models, their pages and the stored results."""

import functools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import leaderboard
import pandas as pd
from claims import ROOT, table

from ecoenvs.envs import CATALOGUE
from pages.envs import facts

CHALLENGES = {
    "partially observable": "A hidden state matters, so memory or a belief pays.",
    "sparse reward": "Random play is seldom or never rewarded for what matters.",
    "long credit assignment": "An action pays off many steps later.",
    "exploration": "What is best has to be searched for, or tried at a cost.",
    "non-stationary": "The rewards or the dynamics change within an episode.",
    "continual": "There is one endless episode, with no reset to learn from.",
    "meta-learning": "Each episode is a new task, to be learned within it.",
    "risk": "Noisy outcomes hide small differences, or the mean is the wrong objective.",
    "social dilemma": "What is best for each agent is bad for all.",
    "coordination": "Some rewards need several agents to act together.",
    "competition": "Other agents are rivals, or adversaries.",
    "changing population": "Agents are born and die within an episode.",
    "exact optimum known": "Regret can be computed, and need not be guessed from a baseline.",
}
CHALLENGE = re.compile(r"^- \*\*(.+?)\.?\*\*(?: \((\w+)\))?", re.MULTILINE)
LONGER_RUN = re.compile(r"^\| (\w+) \| `steps=.*\| ([\d,.]+) ±[^|]*\| (.* ± .*) \| \d+ \|$", re.M)
SPEED = "Million steps/s (single, batch)"
YARDSTICKS = ["random", "reference", "optimum"]


class Score(NamedTuple):
    """A learner's mean, beside those of the fixed policies in the same episodes."""

    name: str
    plays: str
    learner: str
    source: str
    mean: float
    random: float
    reference: float
    optimum: float | None = None

    def span(self) -> float:
        return (self.reference if self.optimum is None else self.optimum) - self.random

    def share(self) -> float:
        return (self.mean - self.random) / abs(self.span())


@functools.cache
def page_of(name: str) -> Path:
    for page in (ROOT / "docs/envs").glob("*.md"):
        if re.search(f"writes: summary.* {name} ", page.read_text(encoding="utf-8")):
            return page
    raise ValueError(f"{name} needs a page in docs/envs, with its summary")


def link(name: str) -> str:
    return f"[{name.removesuffix('-v0')}](envs/{page_of(name).name})"


def challenges_of(name: str) -> list[str]:
    """The bold terms under its page's "What makes it hard", but those marked for another id."""
    section = page_of(name).read_text(encoding="utf-8").split("\n## ")[1]
    terms = [term.lower() for term, to in CHALLENGE.findall(section) if name.startswith(to)]
    if unknown := set(terms) - set(CHALLENGES):
        raise ValueError(f"{page_of(name)} has {unknown}, but the terms are {list(CHALLENGES)}")
    return terms


def trained(file: str, source: str) -> Iterator[Score]:
    for (env_id, plays), runs in pd.read_csv(ROOT / "baselines" / file).groupby(["id", "plays"]):
        means = runs.groupby("policy")["mean"].mean()
        name, marks = env_id.removeprefix("ecoenvs/"), [means.get(one) for one in YARDSTICKS]
        for learner, mean in means.drop(YARDSTICKS, errors="ignore").items():
            yield Score(name, plays, learner, source, mean, *marks)


def trained_for_longer(shorter: list[Score]) -> Iterator[Score]:
    """These are stored only as the table of gains that baselines/longer.py writes."""
    text = (ROOT / "docs/training.md").read_text(encoding="utf-8").replace("\N{MINUS SIGN}", "-")
    for name, reference, gains in LONGER_RUN.findall(text.replace(",", "")):
        like = next(one for one in shorter if (one.name, one.learner) == (f"{name}-v0", "train"))
        gain = fmean(float(one.split()[0]) for one in gains.split(";"))
        level = float(reference)
        yield like._replace(learner="train, for longer", mean=level + gain, reference=level)


def entered() -> Iterator[Score]:
    """On the benchmark's tasks that are an id with its default parameters."""
    means = {
        (entry["name"], name): fmean(measure["values"])
        for entry in leaderboard.entries()
        for task, result in entry["tasks"].items()
        if task.startswith(("survive/", "adapt/"))
        for name, measure in result["measures"].items()
    }
    for (learner, name), mean in means.items():
        if learner not in YARDSTICKS:
            marks = means["random", name], means["reference", name]
            yield Score(f"{name}-v0", "one", learner, "leaderboard", mean, *marks)


@functools.cache
def best_scores(name: str) -> list[Score]:
    """That of one agent, and then that of all, if there are several."""
    found = sorted((one for one in all_scores() if one.name == name), key=Score.share)
    best = {one.plays: one for one in found}
    return [best[plays] for plays in ("one", "all") if plays in best]


@functools.cache
def all_scores() -> list[Score]:
    ours = list(trained("trainers.csv", "training"))
    return [*trained("results.csv", "baselines"), *ours, *trained_for_longer(ours), *entered()]


def number(value: float | None, scale: float, digits: int) -> str:
    """To the place that gives `scale` so many digits."""
    places = max(0, digits - 1 - math.floor(math.log10(scale)))
    return "" if value is None else f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


def speeds(name: str) -> str:
    survey = pd.read_csv(ROOT / "docs/survey.csv")
    lines = survey[(survey["id"] == f"ecoenvs/{name}") & (survey["variant"] == "default")]
    if lines.empty:
        return "not timed"
    rates = 1 / lines.groupby("work")["microseconds_each"].min()
    single, batch = rates["single"], rates[["vector", "agent rows"]].max()
    return f"{number(single, single, 2)}<br>{number(batch, batch, 2)}"


def overview() -> str:
    def row(name: str) -> list[str]:
        shares = [
            "all:&nbsp;" * (one.plays == "all") + f"{number(100 * one.share(), 100, 3)}%"
            for one in best_scores(name)
            if one.span() > 0
        ]
        agents, observation, actions, horizon = facts(name)
        hard = ", ".join(challenges_of(name))
        spaces = f"{observation}<br>{actions}"
        return [link(name), hard, agents, spaces, horizon, "<br>".join(shares), speeds(name)]

    columns = "Id", "What makes it hard", "Agents", "Spaces", "Horizon", "Best learner", SPEED
    return table(columns, map(row, CATALOGUE))


def challenges() -> str:
    def ids(term: str) -> str:
        return ", ".join(link(name) for name in CATALOGUE if term in challenges_of(name))

    rows = ((term.capitalize(), meaning, ids(term)) for term, meaning in CHALLENGES.items())
    return table(("Challenge", "Meaning", "Ids"), rows)


def scores() -> str:
    def row(one: Score) -> list[str]:
        means = one.random, one.reference, one.optimum, one.mean
        learner = f"[{leaderboard.text(one.learner)}]({one.source}.md)"
        scale = max(abs(one.random), abs(one.reference))
        return [link(one.name), one.plays, *(number(mean, scale, 4) for mean in means), learner]

    columns = "Id", "Agents played", "Random", "Reference", "Optimum", "Best learner", "Which"
    return table(columns, (row(one) for name in CATALOGUE for one in best_scores(name)))
