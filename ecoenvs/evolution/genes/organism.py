"""The parameters of one life, and the arrays in them that a gene can address."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import Fields, Repeated, Shared, undeclared
from ecoenvs.evolution.genes.gene import Address
from ecoenvs.learners.rewards import InbornReward, InbornRewardLearner


class Organism(NamedTuple):
    """The parameters of one life. On the slow path, `policy` is a mapping of keywords."""

    env: Model
    policy: Any
    reward: InbornReward | None

    def mind(self) -> Policy:
        return (
            self.policy
            if self.reward is None
            else InbornRewardLearner(learner=self.policy, reward=self.reward)
        )

    def entries(self) -> dict[str, np.ndarray]:
        """Every array that a gene could address, by address."""
        fields = {
            "env": self.env.kernel_params(),
            "reward": self.reward.params() if self.reward else {},
        }
        if isinstance(self.policy, Policy):
            fields |= {"policy": self.policy.params(), "memory": dict(self.policy.memory(self.env))}
        return dict(leaves(fields))

    def keywords(self, root: str) -> Mapping[str, Any]:
        owner = getattr(self, root, None) or {}
        return owner if isinstance(owner, dict) else dict(iter(owner))

    def replace(self, values: list[tuple[Address, Any]]) -> "Organism":
        """With these keywords, or parts of them, changed."""
        changes: dict[str, dict[str, Any]] = {}
        for (_, root, name, part), value in values:
            changed = changes.setdefault(root, {})
            old = changed.get(name, self.keywords(root).get(name))
            if old is None and root == "reward":
                old = self.entries()[f"reward.{name}"]
            whole = np.array(old, object)
            whole[(*part, ...)] = np.asarray(value).astype(object)
            changed[name] = whole.tolist()
        owners = self._asdict()
        for root, changed in changes.items():
            owner = owners[root]
            owners[root] = owner | changed if isinstance(owner, dict) else owner.replace(**changed)
        return Organism(**owners)


def leaves(fields: Fields, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, field in fields.items():
        field = undeclared(field)
        field = field.fields if isinstance(field, Repeated) else field
        if isinstance(field, Mapping):
            yield from leaves(field, f"{prefix}{name}.")
        else:
            yield prefix + name, np.asarray(field.array if isinstance(field, Shared) else field)


def differ_only_at(path: str, organisms: list[Organism]) -> bool:
    """Whether these have the same kernels and arrays, but for the values at one address."""

    def arrays(organism: Organism) -> dict[str, np.ndarray]:
        world = dict(world_fields(organism.env))
        cues = organism.reward.cues if organism.reward else ()
        others = {"env": world.pop("params"), "world": world, "cues": cues}
        return organism.entries() | dict(leaves(others))

    def kernels(organism: Organism) -> Any:
        return organism.env.rules(), organism.policy.behaviour(organism.env)

    def equal(one: np.ndarray, other: np.ndarray) -> bool:
        return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")

    first = arrays(organisms[0])
    for organism in organisms[1:]:
        other = arrays(organism)
        if first.keys() != other.keys() or kernels(organism) != kernels(organisms[0]):
            return False
        if not all(equal(first[name], other[name]) for name in first.keys() - {path}):
            return False
    return path in organisms[0].entries()
