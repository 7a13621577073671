"""The table of individuals in a run with births: who they were, what they had and what they did."""

from collections.abc import Iterable, Mapping

import numpy as np

from ecoenvs.core.resources import require_memory
from ecoenvs.core.storage.logical_state import within
from ecoenvs.evolution.evaluate.births import Stored
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.search.births import INDIVIDUAL, NOT_KNOWN


def by_world(prefix: str, arrays: Stored) -> dict[int, Stored]:
    """The arrays whose paths are like `dead.3.alleles`."""
    worlds: dict[int, Stored] = {}
    for path, array in within(prefix, arrays).items():
        number, _, name = path.partition(".")
        worlds.setdefault(int(number), {})[name] = array
    return worlds


def as_table(columns: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    table = np.zeros(rows, [(name, one.dtype, one.shape[1:]) for name, one in columns.items()])
    for name, one in columns.items():
        table[name] = one
    return table


def gene_values(decoder: GenomeDecoder, alleles: np.ndarray) -> np.ndarray:
    genomes = decoder.experiment.optimiser.genomes(alleles)
    return as_table({one.name: one.values(genomes) for one in decoder.loci}, len(alleles))


def genes_table(decoder: GenomeDecoder, worlds: Mapping[int, Stored]) -> np.ndarray:
    """Who lives in each of these worlds, and with what genes."""
    everyone, alleles = (
        np.concatenate([world[name] for world in worlds.values()])
        for name in ("individual", "alleles")
    )
    columns = {"world": np.repeat(list(worlds), [len(one["alleles"]) for one in worlds.values()])}
    columns |= {name: everyone[name] for name in ("id", "parent", "mate", "lineage", "birth")}
    table = as_table(columns | {"genes": gene_values(decoder, alleles)}, len(alleles))
    return table[np.lexsort([table["id"], table["world"]])]


def individuals_table(decoder: GenomeDecoder, records: Iterable[tuple[int, Stored]]) -> np.ndarray:
    """From some of an evaluator's `records`, each with its world. Rows are by world and by id."""
    numbers, parts = zip(*records, strict=True)
    counts = [len(part["weight"]) for part in parts]
    require_memory(32 * sum(counts) * decoder.size, f"A table of {sum(counts):,} individuals")
    worlds = np.repeat(numbers, counts)
    order = np.lexsort([np.concatenate([part["individual"]["id"] for part in parts]), worlds])
    joined = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}

    everyone, deeds = joined["individual"], within("info.", joined)
    columns = {"world": worlds[order], **{name: everyone[name] for name in INDIVIDUAL.names or ()}}
    causes = np.array(["unknown", *getattr(decoder.organisms[0].env, "causes_of_death", ())])
    codes = deeds.pop("death") if len(causes) > 1 else np.zeros(len(order), int)
    named = causes[np.where((codes > 0) & (codes < len(causes)), codes, 0)]
    columns["cause"] = np.where(everyone["death"] == NOT_KNOWN, "", named)
    if "position" in deeds:
        columns["place"] = deeds.pop("position")
    columns |= {name: joined[name] for name in ("depth", "offspring", "weight")}
    columns["genes"] = gene_values(decoder, joined["alleles"])
    deeds = {name: one for name, one in deeds.items() if name not in ("parent", "lineage")}
    return as_table(columns | {"deeds": as_table(deeds, len(order))}, len(order))
