from pathlib import Path

import numpy as np
import pytest

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import State
from ecoenvs.core.storage.archive import read_archive
from ecoenvs.core.storage.logical_state import Added, Dropped, Renamed, within
from ecoenvs.evolution.evaluate.births import BirthsEvaluator

RUN = Path(__file__).parents[1] / "stored" / "evolution-2-world-al"


def add_migrations(monkeypatch, policy, *migrations):
    monkeypatch.setattr(type(policy), "migrations", (*policy.migrations, *migrations))


def test_the_minds_of_scripted_agents_follow_their_policys_migrations(monkeypatch):
    model = build_model("ecoenvs/WorldAL-v0", others="random")
    worlds = State(world_fields(model), 1)
    worlds["over"][:] = True
    older = {path: array.copy() for path, array in model.export(worlds).items()}
    slots = np.arange(len(older.pop("others.minds.slot")))
    older |= {"others.minds.seat": slots[::-1], "others.minds.mood": slots}
    monkeypatch.setattr(type(model), "rebuild", lambda self, worlds: None)
    monkeypatch.setattr(type(model), "unpack", lambda self, worlds, stored: stored.fill(worlds))
    with pytest.raises(ValueError, match=r"lacks 'others\.minds\.slot'"):
        model.restore(worlds, older)
    added = Added("slot", lambda arrays: arrays["rng.draws"] + slots[::-1].astype(np.uint64))
    add_migrations(monkeypatch, model.scripts()["random"], Dropped("mood"), Dropped("seat"), added)
    model.restore(worlds, older)
    assert worlds["others.minds.slot"].tolist() == slots[::-1].tolist()


def test_the_minds_in_a_births_checkpoint_follow_their_policys_migrations(monkeypatch):
    stored = within("0.", read_archive(RUN / "checkpoints" / "0000002.npz", "genome", 2)[1])
    stored["mind.stream"] = stored.pop("mind.rng")
    decoder = ecoenvs.load_genome(RUN / "best.npz").decoder
    evaluator = BirthsEvaluator(decoder, lambda: None)
    with pytest.raises(ValueError, match="lacks 'rng"):
        evaluator.restore(stored)
    add_migrations(monkeypatch, decoder.organisms[0].policy, Renamed("stream", "rng"))
    evaluator.restore(stored)
    assert np.array_equal(evaluator.export()["mind.rng"], stored["mind.stream"])
