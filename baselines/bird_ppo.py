"""Judge PPO on the foraging bird by its exact regret. It is the table's run of the same seed."""

from pathlib import Path

import numpy as np
import torch
import typer
from train import STANDARD_PLAN

import ecoenvs
from ecoenvs import cli
from ecoenvs.sb3.algorithms import Recipe, use_one_core
from ecoenvs.sb3.settings import Plan
from ecoenvs.sb3.training import train
from ecoenvs.studies.bird_foraging import best_day_blind

ENV = "BirdForaging-v0"


def main(seed: int = 0, out: Path = Path("runs/baselines"), plan: Path = STANDARD_PLAN) -> None:
    use_one_core()
    recipe = Recipe.of(ENV, "ppo", Plan(plan).choose(ENV, "ppo")[0], seed)
    agent, solution = train(recipe, out / f"{ENV}-ppo-{seed}"), ecoenvs.solve(ENV)

    @torch.no_grad()
    def chances(observation: np.ndarray) -> np.ndarray:
        choice = agent.algorithm.policy.get_distribution(torch.tensor(observation[None]))
        return choice.distribution.probs[0].numpy()

    regret = solution.regret(lambda observation: chances(observation).argmax())
    blind = solution.regret(best_day_blind(solution))
    print(f"Best possible survival: {solution.start_value:.6f}")
    print(
        f"Exact regret of PPO's likeliest actions after {agent.steps_lived:,} steps: {regret:.4f}"
    )
    print(f"Exact regret of its sampled actions: {solution.regret(chances):.4f}")
    verdict = "beat" if regret < blind - 1e-9 else "did not beat"
    print(f"PPO {verdict} the best policy blind to the day, whose regret is {blind:.4f}.")


if __name__ == "__main__":
    cli.main(lambda: typer.run(main))
