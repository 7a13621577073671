"""An evolved genome: its genes, the policy that it builds and the world that it lives in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.adapters.single import Env
from ecoenvs.api.whole_world import WholeWorld
from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.registry import build_model
from ecoenvs.core.storage.archive import read_archive
from ecoenvs.evolution.evaluate.python import LifetimeEnv, keywords_of, train
from ecoenvs.evolution.experiment import read_experiment, require_objects
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.learners.player import Player

KIND, FORMAT = "genome", 2  # a checkpoint is its generation's best genome, with more beside it
MOST_SHOWN = 8  # entries of one gene, in a genome's repr


class Trained:
    """A Stable-Baselines3 `algorithm` after its life, as a function of observations."""

    def __init__(self, algorithm: Any) -> None:
        self.algorithm, self.memory = algorithm, None

    def reset(self) -> None:
        self.memory = None

    def __call__(self, observation: Any) -> int:
        action, self.memory = self.algorithm.predict(observation, self.memory)
        return int(action)


def in_brief(value: Any) -> str:
    if np.size(value) > MOST_SHOWN:
        return f"<array of shape {value.shape}>"
    return " ".join(repr(value).split()) if np.ndim(value) else repr(value)


class Genome:
    """An evolved set of genes, from which its policy and its environment can be made."""

    def __init__(self, decoder: GenomeDecoder, numbers: np.ndarray) -> None:
        self.decoder, self.numbers = decoder, numbers
        self.env_id = decoder.experiment.env
        self.genes: Mapping[str, Any] = decoder.genes(numbers)
        """The value of each gene, by name."""

    def __repr__(self) -> str:
        genes = ", ".join(f"{name!r}: {in_brief(value)}" for name, value in self.genes.items())
        return f"Genome({self.env_id!r}, {{{genes}}})"

    def make_env(self, condition: int = 0, config: FilePath | None = None, **keywords: Any) -> Env:
        """Its environment in one of the run's conditions, with its heritable traits.

        As with `gym.make`, you play one agent, and a script plays any others.
        """
        return Env(self.env_id, **self._keywords(condition, config, keywords))

    def make_world(
        self, condition: int = 0, config: FilePath | None = None, **keywords: Any
    ) -> Env | WholeWorld:
        """As `make_env`, but with every agent that had this genome in the run for you to play."""
        keywords = self._keywords(condition, config, keywords)
        is_crowd = self.decoder.is_compiled and build_model(self.env_id, **keywords).players() > 1
        return (WholeWorld if is_crowd else Env)(self.env_id, **keywords)

    def _keywords(
        self, condition: int, config: FilePath | None, changes: dict[str, Any]
    ) -> dict[str, Any]:
        whole_number("condition", condition, least=0, most=len(self.decoder.organisms) - 1)
        own = keywords_of(self.decoder, self.numbers, condition)
        return own | ({} if config is None else read_config(config)) | changes

    def policy(self, env: Any = None, seed: int = 0) -> Player | Trained:
        """A newborn with these genes, for any interface with the observations that it evolved with.

        An algorithm cannot learn a step at a time, so it first lives its life.
        """
        decoder, experiment = self.decoder, self.decoder.experiment
        if experiment.life.function is not None:
            raise ValueError("this genome's life is a Python function: pass it the `genes`")
        decoder.check_indices()
        organism = decoder.organism(0, self.numbers, every=True)
        model = organism.env if env is None else model_of(env)
        ours = type(organism.env), organism.env.observation_space(), organism.env.action_space()
        if (type(model), model.observation_space(), model.action_space()) != ours:
            raise ValueError(f"this genome evolved on {self.env_id}, with {ours[1]} and {ours[2]}")
        if not decoder.is_compiled:
            lifetime = LifetimeEnv(decoder, self.numbers, [0] * experiment.change.spells, seed)
            return Trained(train(decoder, self.numbers, lifetime))
        minds = organism.mind().minds(model, 1)
        decoder.express(self.numbers[None], None, minds)
        return Player(model, organism.mind(), seed, like=minds.example())


def load_genome(path: FilePath, **changes: Any) -> Genome:
    """A run's `best.npz`, or the best of any checkpoint.

    No file holds Python objects, so give them again as to `evolve`: `life={"policy": Mine()}`.
    """
    header, arrays = read_archive(path, KIND, FORMAT)
    if not isinstance(header.get("experiment"), dict) or "genome" not in arrays:
        raise ValueError(f"{path} is damaged: it lacks its experiment or its genes")
    experiment = read_experiment(header["experiment"], changes)
    needed = {"parameters": experiment.parameters, "conditions": experiment.conditions}
    require_objects(needed | ({} if experiment.life.function else {"life": experiment.life}), "")
    decoder, numbers = GenomeDecoder(experiment), arrays["genome"]
    genes, length = numbers.ravel()[: decoder.size], decoder.size + decoder.lesson_size
    if numbers.shape != (length,) or not ((genes >= 0) & (genes <= 1)).all():
        raise ValueError(f"{path} does not hold {decoder.size} numbers from 0 to 1, as it must")
    return Genome(decoder, numbers)
