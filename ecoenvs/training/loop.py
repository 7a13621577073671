"""`train`: run PPO for some steps or seconds, with a curve, checkpoints and a progress bar."""

import contextlib
import numbers
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ecoenvs.api.adapters.base import adapter_of, model_of
from ecoenvs.core.files import FilePath, as_csv
from ecoenvs.core.jit.errors import is_users
from ecoenvs.core.model import Model
from ecoenvs.core.progress import progress
from ecoenvs.core.random import check_seed
from ecoenvs.core.registry import ENTRIES, build_model, full_id, model_class
from ecoenvs.core.run.threads import thread_count
from ecoenvs.core.storage.run_folder import CHECKPOINTS, RunFolder
from ecoenvs.display.notebook import plot_as_png
from ecoenvs.learners.network.policy import TrainedNetwork
from ecoenvs.training.agent import CURVE, Agent
from ecoenvs.training.settings import TrainingSettings, settings_for
from ecoenvs.training.trainer import Diverged, Trainer
from ecoenvs.world.model import GridModel

KIND, FORMAT = "training run", 1
FILES = ("agent.npz", "curve.csv", "curve.png", CHECKPOINTS)
POINTS = 100  # of a curve, at the least
CHECKPOINT_SECONDS = 15.0
SUMMED = ("steps", "reward", "lives", "life_return", "entropy")


def train(
    env: Any,
    *,
    seconds: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    out: FilePath | None = None,
    report: Callable[[np.void], object] = lambda row: None,
    **settings: Any,
) -> Agent:
    """Train an agent by PPO, for so many `steps` or `seconds`, on all cores unless told.

    `env` is an id, with its keywords in `parameters`, or an environment, which is not touched.
    Other keywords are settings, such as `steps`, `memory` and `learning_rate`; each id has
    defaults of its own. With `out`, the run is kept in that folder, and the same call resumes it.
    `report` is given each new row of the agent's `curve`.
    """
    if seconds is not None and "steps" in settings:
        raise ValueError("give either steps or seconds, not both")
    if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < seconds < np.inf):
        raise ValueError(f"seconds must be a number above 0, not {seconds!r}")
    env_id, model = task_of(env, parameters or {})
    threads = thread_count(threads)
    chosen = settings_for(env_id, **settings)
    if "aids" not in settings:  # the usual ones give way to what the user has asked for
        aids = {name: one for name, one in chosen.aids.items() if name not in (parameters or ())}
        chosen = chosen.replace(aids=aids)
    run = Training(env_id, model, chosen, check_seed(seed), seconds)
    folder = None if out is None else RunFolder(out, FILES)
    if folder is not None and env_id is None:
        raise ValueError("a run's folder names its model by an id: `register` it first")
    claim = folder.claimed(lambda: run.check(folder)) if folder else contextlib.nullcontext()
    with claim, threadpool_limits(1, "blas"):  # our own threads share the work
        run.start(folder, threads)
        return run.finish(folder, report)


def task_of(env: Any, parameters: Mapping[str, Any]) -> tuple[str | None, Model]:
    if isinstance(env, str):
        return full_id(env), build_model(env, **parameters)
    model = model_of(env).replace(**parameters)
    if not isinstance(env, Model):
        return adapter_of(env).env_id, model
    return next((name for name in ENTRIES if model_class(name) is type(env)), None), model


def quickest_to_observe(model: Model) -> Model:
    """On the grid, "symbols" give a network the very inputs that "flat" does, with less work."""
    is_plain = type(model).observation_space is GridModel.observation_space
    if isinstance(model, GridModel) and is_plain and model.observation == "flat":
        return model if is_users(type(model)) else model.replace(observation="symbols")
    return model


class Training:
    def __init__(
        self,
        env_id: str | None,
        model: Model,
        settings: TrainingSettings,
        seed: int,
        seconds: float | None,
    ) -> None:
        self.env_id, self.model, self.settings, self.seed = env_id, model, settings, seed
        self.unit = "steps" if seconds is None else "seconds"
        self.length = seconds or settings.steps
        self.recipe = {**settings.model_dump(exclude={"steps"}), "seed": seed}
        self.done = {"steps": 0.0, "seconds": 0.0}
        self.curve: list[tuple[Any, ...]] = []
        self.checkpoints = 0

    def described(self) -> dict[str, Any]:
        return {"id": self.env_id, "parameters": self.model.keywords(), **self.recipe}

    def check(self, folder: RunFolder) -> None:
        if not folder.files(CHECKPOINTS):
            folder.require_unused()

    def start(self, folder: RunFolder | None, threads: int) -> None:
        """From the folder's latest checkpoint, or else from nothing."""
        aided = quickest_to_observe(self.model.replace(**self.settings.aids))
        if folder is None or (latest := folder.latest_checkpoint(KIND, FORMAT)) is None:
            self.trainer = Trainer(aided, self.settings, self.seed, threads, threads)
            self.trainer.begin()
            return self.save_checkpoint(folder)
        path, header, arrays = latest
        parameters = self.model.default_keywords() | header["run"]["parameters"]
        folder.require_same(header["run"] | {"parameters": parameters}, self.described())
        if header["length"][0] == self.unit:
            folder.require_no_shorter(dict([header["length"]]), {self.unit: self.length})
        self.trainer = Trainer(aided, self.settings, self.seed, header["shards"], threads)
        self.trainer.restore(header["state"])
        self.done, self.checkpoints = header["done"], int(path.stem) + 1
        self.curve = arrays["curve"].tolist()

    def save_checkpoint(self, folder: RunFolder | None) -> None:
        if folder is not None:
            header = {
                "run": self.described(),
                "length": (self.unit, self.length),
                "done": self.done,
                "shards": self.trainer.shards.rows,
                "state": self.trainer.export(),
            }
            curve = {"curve": np.array(self.curve, CURVE)}
            folder.write_checkpoint(self.checkpoints, KIND, FORMAT, header, curve)
            self.write_results(folder, self.trainer.weights())
            self.checkpoints += 1

    def finish(self, folder: RunFolder | None, report: Callable[[np.void], object]) -> Agent:
        trainer, done, sums = self.trainer, self.done, np.zeros(len(SUMMED))
        good, saved_at = trainer.weights(), done["seconds"]
        with progress("Training", self.length) as show:
            while (share := done[self.unit] / self.length) < 1:
                began, before = time.perf_counter(), trainer.weights()
                try:
                    trainer.train_on_rollout(share)
                except Diverged as error:
                    error.agent = self.write_results(folder, good) if folder else self.agent(good)
                    raise
                good = before
                sums += [trainer.total(name) for name in SUMMED]
                done["steps"] += trainer.total("steps")
                done["seconds"] += time.perf_counter() - began
                show(done[self.unit])
                reached = done[self.unit] / self.length
                is_due = reached >= 1 or done["seconds"] > saved_at + CHECKPOINT_SECONDS
                if is_due or int(reached * POINTS) > int(share * POINTS):
                    self.note(*sums)
                    sums[:] = 0
                    report(np.array(self.curve[-1:], CURVE)[0])
                if is_due:
                    self.save_checkpoint(folder)
                    saved_at = done["seconds"]
        agent = self.agent(trainer.weights())
        if folder is not None:
            folder.write("curve.png", plot_as_png(agent))
        return agent

    def note(
        self, steps: float, reward: float, lives: float, returns: float, entropy: float
    ) -> None:
        steps, life_return = max(steps, 1), returns / lives if lives else np.nan
        means = reward / steps, life_return, entropy / steps / self.settings.n_epochs
        self.curve.append((self.done["steps"], self.done["seconds"], *means))

    def agent(self, weights: dict[str, np.ndarray]) -> Agent:
        sharing, feedback = self.settings.sharing, self.settings.feedback
        policy = TrainedNetwork(weights=weights, sharing=sharing, feedback=feedback)
        training = self.recipe | {self.unit: self.length, "threads": self.trainer.shards.rows}
        return Agent(self.env_id, self.model, policy, training, np.array(self.curve, CURVE))

    def write_results(self, folder: RunFolder, weights: dict[str, np.ndarray]) -> Agent:
        agent = self.agent(weights)
        with folder.writing("agent.npz") as path:
            agent.save(path)
        folder.write("curve.csv", as_csv([CURVE.names, *agent.curve.tolist()]))
        return agent
