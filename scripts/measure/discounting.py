"""Time a discounted problem, solved here and by QuantEcon, and compare their values."""

import time
import timeit
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import ecoenvs
from ecoenvs import kit
from ecoenvs.learners.solver.long_run import Discounted, as_matrix
from ecoenvs.learners.solver.states import States

DISCOUNT, ACTIONS, SIZES = 0.95, 10, (100, 1000, 3000)


@kit.kernel
def harvest(world: kit.Row, action: int, out: np.ndarray) -> None:
    catch = world.stock * action / ACTIONS
    left = world.stock - catch
    for luck in (0.6, 0.8, 1.0, 1.2, 1.4):
        kit.leads_to(out, 0.2, min(luck * 2 * left / (1 + left) + 0.01, 2.0), catch**0.5)


class Fishery(kit.DynamicModel):
    actions = tuple(f"take {tenths}/10" for tenths in range(ACTIONS))
    points: int = 100

    def outcomes(self) -> kit.Kernel:
        return harvest

    def problem(self) -> kit.Problem:
        return kit.Problem({"stock": np.linspace(0, 2, self.points)}, start=1.0)


def milliseconds(work: Any) -> float:
    return 1000 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=7))


def compare(points: int, whole: float) -> None:
    from quantecon.markov import DiscreteDP  # late, since its numba extensions slow each `solve`

    model = Fishery(points=points)
    states = States(model, endless=True)
    stage = states.transitions(0)
    moves = sparse.csr_matrix(as_matrix(stage, points))
    indices = np.divmod(np.arange(points * ACTIONS), ACTIONS)

    def theirs(method: str) -> Any:
        return DiscreteDP(stage.reward, moves, DISCOUNT, *indices).solve(method, epsilon=1e-10)

    alone = milliseconds(lambda: Discounted(states, DISCOUNT).solve())
    times = whole, alone, *(milliseconds(partial(theirs, method)) for method in ("pi", "mpi"))
    error = np.abs(ecoenvs.solve(model, discount=DISCOUNT).value - theirs("pi").v).max()
    print(f"| {points:,} |", *(f"{one:.1f} ms |" for one in times), f"differ by {error:.0e}")


if __name__ == "__main__":
    print("| States | `solve` | From the tables | Their policy iteration | Their modified one |")
    solves = [partial(ecoenvs.solve, Fishery(points=size), discount=DISCOUNT) for size in SIZES]
    for size, whole in zip(SIZES, list(map(milliseconds, solves)), strict=True):
        compare(size, whole)
