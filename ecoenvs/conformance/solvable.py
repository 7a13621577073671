"""A check that a solvable model's `step` and its `outcomes` describe the same problem."""

import math

import numpy as np

from ecoenvs.api.rollouts import rollout
from ecoenvs.api.solution import Solution
from ecoenvs.conformance.subject import EPISODE, Subject, require
from ecoenvs.core.registry import build_model
from ecoenvs.learners.solver.dynamic_model import DynamicModel
from ecoenvs.learners.solver.outcomes import Solvable
from ecoenvs.learners.solver.states import UNEVEN_STAGES

SAMPLES = 10_000  # episodes
INTERPOLATION_ERROR = 0.01  # that a grid may make, as a share of the largest value
MOST_STAGES, MOST_CHOICES = 2000, 20_000_000  # a larger problem would take too long to check


def check_simulation_agrees_with_solution(subject: Subject) -> None:
    model = build_model(subject.env_id, **subject.keywords)
    if not isinstance(model, Solvable) or model.rules().outcomes is None:
        return
    if (model.problem().horizon or model.max_episode_steps) is None:
        model = model.replace(max_episode_steps=EPISODE)
    problem = model.problem()
    stages = problem.horizon or model.max_episode_steps or 0
    states = math.prod(len(one) if np.ndim(one) else one for one in problem.variables.values())
    if stages > MOST_STAGES or stages * states * len(model.action_names()) > MOST_CHOICES:
        return
    try:
        solved = Solution(model).evaluate("random")
    except ValueError as mistake:
        if UNEVEN_STAGES not in str(mistake):
            raise
        Solution(model, discount=0.5)  # which checks every outcome, though no episode has its value
        return
    limited = model.replace(max_episode_steps=min(model.max_episode_steps or math.inf, stages + 1))
    returns = rollout(limited, "random", SAMPLES)["return"]
    # Five standard errors, and an allowance for outcomes too rare to have been drawn.
    error = 5 * returns.std() / SAMPLES**0.5 + 10 * np.abs(solved.value).max() / SAMPLES
    advice = (
        "reset must follow Problem.start, and step must follow outcomes, pay "
        "Problem.final_value at the horizon and end the episode there"
    )
    if isinstance(model, DynamicModel):
        error += INTERPOLATION_ERROR * np.abs(solved.value).max()
        advice = "the grid of a continuous variable may need more points"
    require(
        abs(returns.mean() - solved.start_value) <= error,
        f"random play returns {returns.mean():.4g} when simulated, but {solved.start_value:.4g} "
        f"when solved: {advice}",
    )
