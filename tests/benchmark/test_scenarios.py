"""The social scenarios, their anchors and Schelling diagrams."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import ecoenvs
from ecoenvs.benchmark.scenarios import CAPABILITIES, SCENARIOS, SUBSTRATES
from ecoenvs.benchmark.schelling import SchellingDiagram, schelling_diagram
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import State

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_is_its_substrate_in_another_climate(name):
    scenario = ecoenvs.scenario(name)
    model, trained_in = scenario.model(), SUBSTRATES[scenario.substrate].model()
    assert model.observation_space() == trained_in.observation_space()
    assert model.actions == trained_in.actions and not model.breeds
    assert model.precipitation != trained_in.precipitation
    assert scenario.num_focal + sum(scenario.partners.values()) == model.agent_slots()
    assert len(set(model.founder_species()[: scenario.num_focal])) == 1
    assert 1 <= len(scenario.capabilities) <= 2 and set(scenario.capabilities) <= set(CAPABILITIES)


@pytest.mark.parametrize("substrate", SUBSTRATES)
def test_a_substrate_has_both_roles_and_kinds_of_partner_in_one_form_of_world(substrate):
    scenarios = [one for one in SCENARIOS.values() if one.substrate == substrate]
    assert {one.role for one in scenarios} == {"resident", "visitor"}
    partners = {name for one in scenarios for name in one.partners}
    assert partners >= set(SUBSTRATES[substrate].trained) and partners - {
        *SUBSTRATES[substrate].trained
    }
    assert len({State(world_fields(one.model()), 1).type for one in scenarios}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_the_best_script_still_earns_its_anchor(name):
    scenario = SCENARIOS[name]
    scores = scenario.anchors.score(scenario.focal_returns(scenario.anchors.best_script, 20))
    error = scores.std(ddof=1) / len(scores) ** 0.5
    assert scores.mean() == pytest.approx(1, abs=4 * error)
    assert scores.std() / scenario.episodes**0.5 < 0.15


def test_neither_restraint_nor_greed_is_best_everywhere():
    stored = [one.measured for one in SCENARIOS.values() if one.substrate == "commons"]
    ratios = [one["restrained"] / one["greedy"] for one in stored]
    assert min(ratios) < 0.5 and max(ratios) > 2 and len(SCENARIOS) >= 20


def test_pettingzoo_rows_and_scores_play_the_same_episode():
    scenario = ecoenvs.scenario("commons/local-custom")
    table = ecoenvs.rollout(scenario.model(), lambda seen: 2, 1)
    env, rows = scenario.parallel_env(), scenario.make_vec_agents(3)
    env.reset(seed=int(table["seed"][0]))
    rows.reset(seed=int(table["seed"][0]) - 1)
    by_name, by_row = np.zeros(2), np.zeros(6)
    while env.agents:
        by_name += list(env.step(dict.fromkeys(env.agents, 2))[1].values())
        by_row += rows.step(np.full(6, 2))[1]
    assert by_name.tolist() == by_row[2:4].tolist() == table["returns"][0].tolist()
    batched = scenario.focal_returns(lambda seen: np.full(len(seen), 2), 2, batched=True)
    assert batched[0] == by_name.mean() > 0


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="Did you mean commons/raiders"):
        ecoenvs.scenario("raiders")
    with pytest.raises(ValueError, match=r"a substrate.* hunt/lean-times, hunt/helping-hands"):
        ecoenvs.scenario("hunt")
    with pytest.raises(ValueError, match=r"no policy 'restraned'.* partners restrained"):
        ecoenvs.scenario("commons/raiders").score("restraned")
    with pytest.raises(ValueError, match="no partner 'hunter'"):
        SUBSTRATES["commons"].team(["hunter"])
    with pytest.raises(ValueError, match="room for 2"):
        SUBSTRATES["commons"].team(["greedy", "warden", "bully"])


def test_a_diagram_of_a_public_goods_game_has_its_known_lines():
    def returns(givers):  # each gift costs 1, and pays all four 0.5
        return np.array([[0.5 * givers - (slot < givers) for slot in range(4)]] * 2)

    diagram = SchellingDiagram.of(("give", "keep"), [returns(n) for n in range(5)])
    assert diagram.second[0].tolist() == [0, 0.5, 1, 1.5] and (diagram.gain() == -0.5).all()
    assert len(diagram.plot().axes[0].lines) == 2


def test_a_measured_diagram_agrees_with_whole_bands():
    commons = SUBSTRATES["commons"]
    diagram = schelling_diagram(commons, "restrained", "greedy", 30, num_agents=4)
    team = commons.team(["restrained"] * 3)
    lone = ecoenvs.rollout(commons.model(num_agents=4, num_focal=1, others=team), "greedy", 30, 1)
    assert diagram.second[:, 3].mean() == pytest.approx(lone["return"].mean(), rel=0.1)
    assert (np.diff(diagram.second.mean(axis=0)) > 0).all() and diagram.first.shape == (30, 4)


def test_the_docs_have_the_stored_returns(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    script = runpy.run_path(str(SCRIPTS / "scenarios.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8")
