"""The interfaces of all agents, through extinction, a full population and a last-step birth."""

import numpy as np
import pettingzoo
import pytest

import ecoenvs
from ecoenvs.api.demography import life_events
from ecoenvs.conformance.agents import aec, parallel
from ecoenvs.conformance.subject import EPISODE, Subject
from ecoenvs.conformance.suite import checks

ID = "ecoenvs/RiftValley-v0"
SMALL = {
    "num_agents": 3,
    "valley_width": 12,
    "valley": False,
    "view_radius": 2,
    "max_episode_steps": EPISODE,
    "log_events": True,
}
FREE_BIRTHS = {"hunger": False, "predators": False, "breeding_energy": 0, "newborn_energy": 0}
SCENARIOS = {
    "extinction": SMALL
    | {"max_agents": 8, "metabolism": 4, "breeding_energy": 40, "newborn_energy": 20},
    "full": SMALL | FREE_BIRTHS | {"max_agents": 6, "birth_interval": 2, "lifespan": 12},
    "last-step birth": SMALL
    | FREE_BIRTHS
    | {"max_agents": 8, "birth_interval": EPISODE, "lifespan": 2, "ageing": False},
}
DEATHS = ("starvation", "thirst", "predation", "old age")
scenarios = pytest.mark.parametrize("scenario", SCENARIOS)


def lives_in(env, episode=0):
    """From the log: the steps in which each forager acted, for those that ever did."""
    log = life_events(env)
    log = log[(log["episode"] == episode) & (log["world"] == 0)]
    died = np.isin(log["event"], DEATHS)
    ends = dict(zip(log["id"][died].tolist(), log["t"][died].tolist(), strict=True))
    spans = {
        number: range(born + 1, ends.get(number, EPISODE) + 1)
        for number, born in log[~died][["id", "t"]].tolist()
    }
    return {number: span for number, span in spans.items() if span}


def run_to_the_end(env):
    env.reset(seed=0)
    while env.agents:
        yield list(env.agents), env.step(dict.fromkeys(env.agents, 0))


def test_the_scenarios_are_what_they_say():
    ended = {}
    for name, keywords in SCENARIOS.items():
        env = pettingzoo.make("parallel", ID, **keywords)
        ended[name] = len(list(run_to_the_end(env))), life_events(env), env.batch.worlds
    steps, log, worlds = ended["extinction"]
    assert steps < EPISODE and worlds["population"] == 0 and "birth" in log["event"]
    steps, log, worlds = ended["full"]
    assert worlds["totals.births_refused"] > 0 and log["id"].max() > 2 * 6
    steps, log, worlds = ended["last-step birth"]
    assert log[log["event"] == "birth"]["t"].tolist() == [EPISODE] * 3


@pytest.mark.parametrize("check", checks())
@scenarios
def test_conformance(scenario, check):
    checks()[check](Subject(ID, SCENARIOS[scenario]))


@pytest.mark.filterwarnings("ignore:.*possible_agents", "ignore::DeprecationWarning")
@scenarios
def test_pettingzoo_tests_its_turns_to_the_very_end(scenario):
    from pettingzoo import test as zoo

    subject = Subject(ID, SCENARIOS[scenario])
    zoo.api_test(aec(subject), num_cycles=20 * EPISODE)
    zoo.state_test(aec(subject), parallel(subject), num_cycles=20 * EPISODE)


@scenarios
def test_pettingzoo_names_each_life_that_acts_and_no_other(scenario):
    env, acted, heard_of = parallel(Subject(ID, SCENARIOS[scenario])), {}, set()
    for t, (agents, outcome) in enumerate(run_to_the_end(env), 1):
        heard_of |= outcome[0].keys()
        for name in agents:
            acted.setdefault(name, []).append(t)
    assert acted == {f"forager_{number}": list(span) for number, span in lives_in(env).items()}
    assert heard_of == acted.keys()


@scenarios
def test_the_roster_keeps_every_slot_and_flags_the_living(scenario):
    env = parallel(Subject(ID, SCENARIOS[scenario]), roster=True)
    record = list(run_to_the_end(env))
    lives = lives_in(env)
    for t, (agents, (seen, paid, terminated, truncated, infos)) in enumerate(record, 1):
        assert agents == env.possible_agents
        is_last = t == len(record)
        assert set(terminated.values()) == {is_last and scenario == "extinction"}
        assert set(truncated.values()) == {t == EPISODE}
        if not is_last:
            living = sorted(info["id"] for info in infos.values() if info["alive"])
            assert living == sorted(number for number, span in lives.items() if t + 1 in span)
        for name in (name for name in agents if infos[name]["id"] == -1):
            assert not seen[name].any() and paid[name] == 0 and not infos[name]["alive"]


@scenarios
def test_agent_rows_flag_each_life_once(scenario):
    env = ecoenvs.make_vec_agents(ID, **SCENARIOS[scenario])
    _, info = env.reset(seed=0)
    for episode in range(2):
        acted, flagged, t = {}, [], 0
        while info["alive"].any():
            t += 1
            for number in info["id"][info["alive"]].tolist():
                acted.setdefault(number, []).append(t)
            seen, paid, terminated, truncated, info = env.step(np.zeros(env.num_envs, int))
            flagged += info["id"][terminated | truncated].tolist()
            vacant = info["id"] == -1
            assert not (seen[vacant].any() or paid[vacant].any() or info["age"][vacant].any())
        lives = lives_in(env, episode)
        assert acted == {number: list(span) for number, span in lives.items()}
        assert sorted(flagged) == sorted(lives)
        _, _, terminated, truncated, info = env.step(np.zeros(env.num_envs, int))
        assert info["alive"].sum() == 3 and not (terminated | truncated).any()


@scenarios
def test_sb3_counts_each_life_as_an_episode_and_no_vacancy(scenario):
    env = ecoenvs.sb3.make_vec_agents(ID, seed=0, step_reward=1, **SCENARIOS[scenario])
    env.reset()
    lengths = []
    while env.batch.worlds["episodes"] == 1:
        _, paid, dones, infos = env.step(np.zeros(env.num_envs, int))
        lengths += [info["episode"]["l"] for info in infos if "episode" in info]
        vacant = np.array([info.get("vacant", False) for info in infos])
        assert dones[vacant].all() and not paid[vacant].any()
    assert sorted(lengths) == sorted(len(span) for span in lives_in(env).values())


@scenarios
def test_shared_ppo_learns_from_the_living_alone(scenario):
    env = ecoenvs.sb3.make_vec_agents(ID, seed=0, **SCENARIOS[scenario])
    ppo = ecoenvs.sb3.SharedPPO(
        "MlpPolicy", env, n_steps=EPISODE, batch_size=EPISODE, n_epochs=1, seed=0, device="cpu"
    )
    evaluate, batches = ppo.policy.evaluate_actions, []

    def spy(observations, actions):
        batches.append(observations.numpy())
        return evaluate(observations, actions)

    ppo.policy.evaluate_actions = spy
    ppo.learn(EPISODE * env.num_envs)
    worlds = env.batch.worlds
    finished = [
        len(span) for n in range(worlds["episodes"][0] - 1) for span in lives_in(env, n).values()
    ]
    under_way = lives_in(env, worlds["episodes"][0] - 1).values()
    now = worlds["t"][0]
    finished += [len(span) for span in under_way if span[-1] <= now]
    unfinished = sum(max(now + 1 - span[0], 0) for span in under_way if span[-1] > now)
    assert sorted(one["l"] for one in ppo.ep_info_buffer) == sorted(finished)
    learned_from = np.concatenate(batches)
    assert len(learned_from) == sum(finished) + unfinished < EPISODE * env.num_envs
    assert learned_from.any(axis=1).all()
