"""Who may play the other agents, in every interface and in files."""

import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs import kit
from ecoenvs.core.storage.archive import read_archive, write_archive
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.learners.tabular import Tabular

pytestmark = pytest.mark.slow

TABLE = "tests/Table-v0"
STORED = Path(__file__).parents[1] / "stored"


@kit.kernel
def reset(world):
    for agent in range(len(world.alive)):
        world.age[agent] = world.last[agent] = 0


@kit.kernel
def step(world):
    """Each is paid its action. The last slot's agent lives 3 steps, and another follows it."""
    last = len(world.alive) - 1
    for agent in range(last + 1):
        if world.alive[agent]:
            world.reward[agent] = world.last[agent] = world.action[agent]
            world.age[agent] += 1
    world.terminated[last] = world.alive[last] and world.age[last] == 3
    if not world.alive[last]:
        kit.give_birth(world, 0)
        world.age[last] = world.last[last] = 0


@kit.kernel
def observe(world, agent, out):
    out[0] = world.age[agent] % 10


@kit.kernel
def describe(world, agent, info):
    for slot in range(len(world.alive)):
        info.last[slot] = world.last[slot]


@kit.kernel
def state_index(params, seen):
    return int(seen[0])


class Table(kit.Population):
    actions = tuple("0123456789")
    breeds = True
    max_episode_steps: kit.Steps | None = 8
    seats: int = 3

    def agent_slots(self):
        return self.seats

    def state(self):
        return {"age": kit.blank(int, self.seats), "last": kit.blank(int, self.seats)}

    def info(self):
        return {"last": kit.blank(int, self.seats)}

    def observation_space(self):
        return kit.Box(0, 9, (1,), np.float32)

    def state_count(self):
        return 10

    def rules(self):
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def policies(self):
        return {"reference": Tabular(table=np.arange(10))}


@kit.kernel
def spend(mind, seen):
    return (mind.earned + 1) % 10 + mind.params.error


@kit.kernel
def earn(mind, reward, seen, terminated):
    mind.earned += reward


class Saver(kit.Policy):
    """Its action is one more than all that it has earned."""

    error: float = 0.0

    def memory(self, model):
        return {"earned": 0.0}

    def behaviour(self, model):
        return kit.Behaviour(spend, learn=earn)


class PythonSaver:
    earned = None

    def reset(self, rows):
        self.earned = np.where(rows, 0, 0 if self.earned is None else self.earned)

    def learn(self, rewards, observations, terminated):
        self.earned = self.earned + rewards.astype(int)

    def __call__(self, observations):
        return (self.earned + 1) % 10


def age(observations):
    return observations[:, 0].astype(int)


@pytest.fixture(autouse=True, scope="module")
def registered():
    ecoenvs.register(TABLE, Table)
    yield
    del ecoenvs.core.registry.ENTRIES[TABLE], gym.registry[TABLE]


@pytest.fixture(scope="module")
def agent():
    return ecoenvs.train(TABLE, steps=600_000, threads=1, feedback=True, memory=True, hidden=16)


def played(env, steps=8):
    """What the other two did, step by step."""
    return np.array([env.step(0)[4]["last"][1:] for _ in range(steps)]).T.tolist()


def begun(others, steps=0):
    env = gym.make(TABLE, others=others)
    env.reset(seed=0)
    played(env, steps)
    return env


@pytest.mark.parametrize("others", [Saver(), PythonSaver(), [PythonSaver(), Saver()]])
def test_others_learn_and_each_life_begins_from_the_given_mind(others):
    env = begun(others)
    for _ in range(2):
        assert played(env) == [[1, 2, 4, 8, 6, 2, 4, 8], [1, 2, 4, 0, 1, 2, 4, 0]]
        env.reset()


def test_a_player_brings_its_memory_as_it_was_when_given():
    player = ecoenvs.policy(TABLE, Saver())
    player.mind.earned = 2.0
    env = begun(player)
    player.mind.earned = 5.0
    assert played(env)[1] == [3, 6, 2, 0, 3, 6, 2, 0]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_function_is_called_once_a_step_and_plays_as_its_compiled_twin(mode):
    calls, runs = [], []
    for others in ("reference", lambda seen: calls.append(len(seen)) or age(seen)):
        envs = gym.make_vec(TABLE, 5, threads=2, autoreset_mode=mode, others=others)
        envs.reset(seed=0)
        runs.append([])
        for _ in range(20):
            *_, truncated, info = envs.step(np.zeros(5, int))
            runs[-1].append(info["last"].tolist())
            if mode == "Disabled" and truncated.any():
                envs.reset(options={"reset_mask": truncated})
    assert runs[0] == runs[1] and np.max(runs) > 5
    assert calls[:5] == [10, 10, 10, 5, 10] and len(calls) <= 20


@pytest.mark.parametrize("policy", ["random", Saver(), lambda seen: 3])
def test_rollout_is_the_same_among_python_others(policy):
    one, other = (
        ecoenvs.rollout(gym.make(TABLE, others=others), policy, 3) for others in ("reference", age)
    )
    assert one.tobytes() == other.tobytes() and one["return"].all()


SEVERAL = {"seats": 4, "num_focal": 2, "others": [Saver(), "reference"]}


@pytest.mark.parametrize("others", [SEVERAL["others"], [PythonSaver(), age]])
def test_several_focal_agents_have_rows_in_each_world(others):
    rows = ecoenvs.make_vec_agents(TABLE, 3, **SEVERAL | {"others": others})
    assert rows.reset(seed=0)[1]["id"].tolist() == [0, 1] * 3
    for t, saved in enumerate([1, 2, 4]):
        rows = copy.deepcopy(rows)
        _, rewards, _, _, info = rows.step(np.arange(6))
        assert rewards.tolist() == [0, 1, 2, 3, 4, 5] and info["alive"].all()
        assert info["last"][::2].tolist() == [[n, n + 1, saved, t] for n in (0, 2, 4)]


def test_pettingzoo_and_sb3_give_only_the_focal_agents(tmp_path):
    env = ecoenvs.parallel_env(TABLE, **SEVERAL | {"others": "reference"})
    env.reset(seed=0)
    ecoenvs.save(env, tmp_path / "a.npz")
    env = ecoenvs.load(tmp_path / "a.npz")
    for _ in range(8):  # in which a partner dies, and another is born
        assert env.agents == ["agent_0", "agent_1"]
        assert env.step({"agent_0": 3, "agent_1": 5})[1] == {"agent_0": 3, "agent_1": 5}
    assert not env.agents
    rows = ecoenvs.sb3.make_vec_agents(TABLE, 2, seats=4, num_focal=2)
    rows.reset()
    infos = [rows.step(np.arange(4))[3] for _ in range(8)][-1]
    assert [info["episode"]["r"] for info in infos] == [0, 8, 16, 24]


@pytest.mark.parametrize("policy", ["random", Saver(), lambda seen: 3])
def test_several_focal_agents_score_the_same_among_python_others(policy):
    one, other = (
        ecoenvs.rollout(Table(seats=4, num_focal=2, others=others), policy, 3)
        for others in ("reference", age)
    )
    assert one.tobytes() == other.tobytes() and one["returns"].shape == (3, 2)


def test_several_focal_agents_train_among_others():
    agent = ecoenvs.train(TABLE, parameters={"seats": 4, "num_focal": 2}, steps=300_000, threads=1)
    table = ecoenvs.rollout(agent.model, agent, 10)
    assert table["returns"].min() > 55 and (table["last"][:, 2] == 7).all()


def test_the_number_of_focal_agents_must_suit_the_interface():
    for make, keywords, message in (
        (gym.make, {"num_focal": 2}, "plays one agent"),
        (gym.make, {"num_focal": 4}, "there are 3 slots"),
        (ecoenvs.make_vec_agents, {"others": "random"}, "num_focal"),
        (ecoenvs.make_vec_agents, {"num_focal": 2, "others": [age, age]}, "1 other slots"),
    ):
        with pytest.raises(ValueError, match=message):
            make(TABLE, **keywords)


def test_rollout_takes_a_stable_baselines_model():
    from sb3_contrib import RecurrentPPO

    model = RecurrentPPO("MlpLstmPolicy", gym.make(TABLE), device="cpu")
    model.policy.action_net.bias.data[7] = 100
    assert (ecoenvs.rollout(Table(seats=4, num_focal=2), model, 3)["returns"] == 56).all()


def test_compiled_calls_refuse_python_others():
    env = gym.make(TABLE, others=age)
    for call in (ecoenvs.learn, ecoenvs.train):
        with pytest.raises(ValueError, match="runs compiled"):
            call(env, steps=10)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        (Saver(error=20), "does not have"),
        (Saver(error=0.5), "fraction"),
        (lambda seen: age(seen) - 1, "chose -1"),
        (lambda seen: seen[:, 0], "integer action"),
        (["random"], "2 other slots"),
        ("nobody", "q-learning"),
        (3, "batched function"),
        ({"a": 1}, "not a policy"),
    ],
)
def test_bad_others_are_refused(others, message):
    with pytest.raises(ValueError, match=message):
        begun(others, 1)


def test_an_action_that_is_a_fraction_is_refused():
    with pytest.raises(ValueError, match="fraction"):
        ecoenvs.rollout(TABLE, Saver(error=0.5), 1)
    with pytest.raises(ValueError, match="fraction"):
        ecoenvs.policy(TABLE, Saver(error=0.5))(np.zeros(1, np.float32))


def learner():
    player = ecoenvs.policy(TABLE, QLearning(epsilon=0.3))
    player.mind.values[:, 4] = 0.5
    player.mind.params.discount = 0.5
    return player


def test_snapshots_hold_compiled_others_whole(agent, tmp_path):
    for others in ("q-learning", agent, learner(), [agent, learner()]):
        env = begun(others, 2)
        ecoenvs.save(env, tmp_path / "a.npz")
        ecoenvs.save(ecoenvs.load(tmp_path / "a.npz"), tmp_path / "b.npz")
        twins = env, ecoenvs.load(tmp_path / "b.npz"), pickle.loads(pickle.dumps(env))
        runs = [(played(one, 6), one.reset()[0].item(), played(one)) for one in twins]
        assert runs[0] == runs[1] == runs[2]
    minds = twins[1].unwrapped.batch.worlds["others.minds.rest"]
    assert minds["params.discount"][2] == 0.5


def test_a_snapshot_cannot_name_other_code_or_files(tmp_path):
    ecoenvs.save(begun(learner()), path := tmp_path / "a.npz")
    header, arrays = read_archive(path, "snapshot", 2)
    header["parameters"]["others"]["members"][0]["policy"]["policy class"] = "Grazer"
    for message in ("no policy of the class", "another file"):
        write_archive(path, "snapshot", 2, header, arrays)
        with pytest.raises(ValueError, match=message):
            ecoenvs.load(path)
        header["parameters"]["others"] = "agent.npz"


@pytest.mark.parametrize("others", [lambda seen: age(seen), Saver()])
def test_the_users_own_code_is_given_again(others, tmp_path):
    ecoenvs.save(env := begun(others, 2), tmp_path / "a.npz")
    with pytest.raises(ValueError, match="others="):
        ecoenvs.load(tmp_path / "a.npz")
    assert played(ecoenvs.load(tmp_path / "a.npz", others=others), 6) == played(env, 6)


@pytest.mark.parametrize("others", [lambda seen: age(seen), PythonSaver()])
def test_copies_carry_python_others(others):
    env = begun(others, 2)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert played(env, 6) == played(twins[0], 6) == played(twins[1], 6)


def test_a_spec_shares_its_others_and_makes_the_env_again(agent):
    env = begun(agent)
    assert copy.deepcopy(env.spec).kwargs["others"] is env.unwrapped.model.others
    twin = gym.make(env.spec)
    twin.reset(seed=0)
    assert played(twin) == (actions := played(env)) and np.mean(actions[0]) > 8


def test_a_config_names_an_agent_beside_it(agent, tmp_path):
    agent.save(tmp_path / "a.npz")
    (tmp_path / "c.toml").write_text('others = ["a.npz", "reference"]')
    env = gym.make(TABLE, config=tmp_path / "c.toml")
    env.reset(seed=0)
    assert played(env) == played(begun([agent, "reference"]))


def test_an_agent_trained_among_others_saves_and_resumes(agent, tmp_path):
    settings = {"parameters": {"others": agent}, "threads": 1, "out": tmp_path, "hidden": 16}
    ecoenvs.train(TABLE, steps=5_000, **settings)
    ecoenvs.train(TABLE, steps=10_000, **settings)
    loaded = ecoenvs.load_agent(tmp_path / "agent.npz")
    stored, given = (
        ecoenvs.rollout(model, loaded, 20)["last"][:, 1]
        for model in (loaded.model, loaded.model.replace(others=agent))
    )
    assert (stored == given).all() and stored.mean() > 7  # a random action's mean is 4.5
    with pytest.raises(ValueError, match="different run"):
        ecoenvs.train(TABLE, steps=10_000, **settings | {"parameters": {"others": learner()}})


def test_a_genome_plays_and_is_stored(tmp_path):
    genes = {"memory.preferences": {}, "policy.irreversible": {"choices": [True, False]}}
    life = {"policy": "fixed"}
    keywords = {"env": TABLE, "life": life, "genes": genes, "population": 4, "generations": 1}
    among = {"parameters": {"others": learner()}, "threads": 1, "out": tmp_path}
    for _ in range(2):
        genome = ecoenvs.evolve(**keywords, **among).best
    for others in (genome, tmp_path / "best.npz"):
        ecoenvs.save(begun(others), tmp_path / "a.npz")
        favourite = genome.genes["memory.preferences"].argmax()
        assert played(ecoenvs.load(tmp_path / "a.npz"))[0] == [favourite] * 8


def test_stable_baselines_agents_play_in_its_vec_env():
    from sb3_contrib import RecurrentPPO
    from stable_baselines3 import DQN

    greedy = DQN("MlpPolicy", gym.make(TABLE), buffer_size=10, device="cpu")
    recurrent = RecurrentPPO("MlpLstmPolicy", gym.make(TABLE), device="cpu")
    envs = ecoenvs.sb3.make_vec_env(TABLE, 3, others=[greedy, recurrent])
    envs.reset()
    for t in range(12):
        envs = copy.deepcopy(envs)
        expected = greedy.predict(np.float32([t % 8]), deterministic=True)[0]
        assert envs.step(np.zeros(3, int))[3][2]["last"][1] == expected


def test_a_trained_agent_is_an_ordinary_policy(agent):
    assert ecoenvs.learn(TABLE, agent, 2, episodes=1).returns.min() > 55
    assert ecoenvs.policy(TABLE, agent)(np.zeros(1, np.float32)) > 5
    returns = ecoenvs.rollout(TABLE, ["reference", agent, "random"], 10)["returns"].mean(axis=0)
    assert returns[0] == 28 and returns[1] > 64


def test_a_census_takes_an_agent_with_weights_by_species():
    agent = ecoenvs.train("RiftValley", steps=1, threads=1, sharing="species", hidden=16, rows=1)
    counts = ecoenvs.Census("RiftValley", agent, steps=20, every=10).counts
    assert counts["t"].tolist() == [[10, 20]] and counts["population"].all()


def test_weights_by_slot_stay_with_their_slots():
    agent = ecoenvs.train(TABLE, steps=1, threads=1, sharing="slot", hidden=16)
    weights = {name: array.copy() for name, array in agent.policy.weights.items()}
    weights["output_bias"][[0, 1, 2], [7, 8, 9]] = 100
    policy = agent.policy.replace(weights=weights)
    assert ecoenvs.rollout(TABLE, [policy, policy, "reference"], 1)["returns"].tolist() == [
        [56, 64, 6]
    ]
    assert [one[0] for one in played(begun(policy))] == [8, 9]
    with pytest.raises(ValueError, match="has shape"):
        ecoenvs.rollout(Table(seats=4), agent)


@pytest.mark.parametrize("optimiser", ["genetic", "births", "cma-es"])
def test_a_trained_agent_founds_a_run_that_resumes_without_its_file(agent, optimiser, tmp_path):
    agent.save(tmp_path / "agent.npz")
    genes = {"memory.output_weights": {"low": -8, "high": 8}}
    life = {"policy": str(tmp_path / "agent.npz"), "steps": 2}
    run = {"out": tmp_path / "run", "threads": 1}
    ecoenvs.evolve(env=TABLE, life=life, genes=genes, optimiser=optimiser, generations=1, **run)
    (tmp_path / "agent.npz").unlink()
    founder = ecoenvs.load_genome(tmp_path / "run" / "best.npz").policy().mind
    trained = {name: array[0] for name, array in agent.policy.weights.items()}
    assert np.abs(founder.output_weights - trained["output_weights"]).mean() < 0.05
    assert np.array_equal(founder.input_weights, trained["input_weights"])
    assert len(ecoenvs.evolve(tmp_path / "run" / "config.json", generations=2, **run).history) == 2


def test_a_gene_must_have_room_for_the_trained_weights(agent):
    with pytest.raises(ValueError, match="trained weights run from"):
        ecoenvs.evolve(env=TABLE, life={"policy": agent}, genes={"memory.output_weights": {}})


def test_a_stored_snapshot_among_a_learner_goes_on_learning():
    env = ecoenvs.load(STORED / "others-1-TravelersDilemma-v0.npz")
    assert env.unwrapped.batch.worlds["others.minds.visits"].sum() == 4
    env.step(0)
    assert env.unwrapped.batch.worlds["others.minds.visits"].sum() == 5
