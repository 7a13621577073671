"""The family tree of a living population, through those who gave birth and not their mates.

Only the living, and ancestors in whom two of their lines meet, are kept. So a tree has fewer than
two rows for each of the living, however long the run. Rows are in order of birth.
"""

import collections

import numpy as np

from ecoenvs.core.run.driver import NO_PARENT
from ecoenvs.core.state import record

# `split` is the step in which the line that leads to this individual was born of that ancestor.
BRANCH = record(id=np.int64, ancestor=np.int64, split=np.int64)


def with_births(tree: np.ndarray, newborn: np.ndarray) -> np.ndarray:
    added = np.array(newborn[["id", "parent", "birth"]].tolist(), BRANCH)
    return np.sort(np.append(tree, added), order="id")


def pruned(tree: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """The part of a tree that joins the individuals whose ids are `tips`."""
    rows = tree.tolist()
    lines = collections.Counter(dict.fromkeys(tips.tolist(), 2))  # as if they branched, to be kept
    for one, ancestor, _ in reversed(rows):
        if one in lines:
            lines[ancestor] += 1
    kept, skipped = [], dict[int, tuple[int, int]]()
    for one, ancestor, split in rows:
        if one in lines:
            origin = skipped.get(ancestor, (ancestor, split))
            if lines[one] > 1:
                kept.append((one, *origin))
            else:
                skipped[one] = origin
    return np.array(kept, BRANCH)


def as_newick(tree: np.ndarray, living: np.ndarray, now: int) -> str:
    """Tips are the living, named by id. A node is a birth, named by the parent. Lengths are steps.

    Lines that do not meet are joined at step 0.
    """
    below: dict[int, list[tuple[int, str, int]]] = collections.defaultdict(list)
    alive = set(living.tolist())
    for one, ancestor, split in reversed(pruned(tree, living).tolist()):
        branches = sorted(below.pop(one, []))
        text, time = (f"{one}", now) if one in alive else branches.pop()[1:]
        for birth, other, top in reversed(branches):
            text, time = f"({text}:{time - birth},{other}:{top - birth}){one}", birth
        below[ancestor].append((split, text, time))
    return f"({','.join(f'{text}:{time}' for _, text, time in sorted(below[NO_PARENT]))});"


def families(tree: np.ndarray, living: np.ndarray, count: int) -> np.ndarray:
    """For each of the living, the id of its family's head, when the oldest `count` lines are cut.

    If more founders than that have descendants, each of those heads a family.
    """
    rows = pruned(tree, living).tolist()
    alive, forks = set(living.tolist()), collections.defaultdict(list)
    for one, ancestor, split in rows:
        forks[ancestor].append((split, one))
    roots = forks.pop(NO_PARENT, [])
    # The youngest branch of one who is dead carries on its line, and so starts no new one.
    cuts = [fork for one in forks for fork in sorted(forks[one])[: None if one in alive else -1]]
    heads = {one for _, one in roots + sorted(cuts)[: max(count - len(roots), 0)]}
    family: dict[int, int] = {}
    for one, ancestor, _ in rows:
        family[one] = one if one in heads else family[ancestor]
    return np.array([family[one] for one in living.tolist()], np.int64)
