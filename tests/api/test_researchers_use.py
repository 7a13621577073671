"""The interfaces as researchers use them: seeds in a loop, copies, specs and other libraries."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import ecoenvs
from ecoenvs.api.adapters.single import Env

BIRD, CLIMATE, COMMONS = "ecoenvs/BirdForaging-v0", "ecoenvs/Climate-v0", "ecoenvs/Commons-v0"
INTERVAL, VALLEY, AL = "ecoenvs/FixedInterval-v0", "ecoenvs/RiftValley-v0", "ecoenvs/WorldAL-v0"


def keys(env):
    return env.unwrapped.batch.worlds["key"].tolist()


def test_means_over_seeds_spread_as_their_standard_error_says():
    tables = [ecoenvs.rollout(BIRD, "random", seed=seed) for seed in range(10)]
    assert len({seed for table in tables for seed in table["seed"]}) == 1000
    spread = np.std([table["return"].mean() for table in tables], ddof=1)
    error = np.mean([table["return"].std(ddof=1) / 10 for table in tables])
    assert 0.55 < spread / error < 1.45  # the central 95% of chi with 9 degrees of freedom


def test_lives_with_neighbouring_seeds_are_all_different():
    runs = [ecoenvs.learn(BIRD, lives=5, episodes=200, seed=seed) for seed in (0, 1)]
    assert len({mind["values"].tobytes() for run in runs for mind in run.minds}) == 10


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(BIRD),
        lambda: gym.make_vec(BIRD, 2),
        lambda: ecoenvs.parallel_env(COMMONS),
        lambda: ecoenvs.make_vec_agents(COMMONS),
        lambda: ecoenvs.sb3.make_vec_env(BIRD, 2),
    ],
)
def test_copies_of_an_unseeded_env_play_different_worlds(make):
    env = make()
    twins = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for twin in twins:
        twin.reset()
    drawn = [key for twin in twins for key in keys(twin)]
    assert len(set(drawn)) == len(drawn)


def test_a_seed_that_awaits_the_first_reset_is_saved(tmp_path):
    env = ecoenvs.sb3.make_vec_env(BIRD, 2, seed=5)
    ecoenvs.save(env, tmp_path / "run.npz")
    loaded = ecoenvs.load(tmp_path / "run.npz")
    env.reset(), loaded.reset()
    assert keys(env) == keys(loaded)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [(COMMONS, {}), (AL, {"roster": True, "num_agents": 10, "max_agents": 20})],
)
def test_supersuits_recipe_trains_in_different_worlds(env_id, keywords):
    env = supersuit.pettingzoo_env_to_vec_env_v1(
        ecoenvs.parallel_env(env_id, max_cycles=10, **keywords)
    )
    env = supersuit.concat_vec_envs_v1(env, 4, num_cpus=1, base_class="stable_baselines3")
    agent = PPO("MlpPolicy", env, n_steps=16, batch_size=64, n_epochs=1, device="cpu")
    before = copy.deepcopy(agent.policy.parameters_to_vector())
    agent.learn(16 * env.num_envs)
    assert (agent.policy.parameters_to_vector() != before).any()
    assert len({keys(one.par_env)[0] for one in env.venv.vec_envs}) == 4


def test_the_spec_states_the_time_limit():
    env = gym.make(CLIMATE)
    assert env.spec.max_episode_steps == 16_000
    assert gym.wrappers.TimeAwareObservation(env).max_timesteps == 16_000
    assert gym.make_vec(CLIMATE, 2).spec.max_episode_steps == 16_000
    assert gym.make(env.spec, max_episode_steps=20_000).unwrapped.model.max_episode_steps == 20_000


def test_a_spec_made_without_a_limit_makes_an_env_without_one(tmp_path):
    env = gym.make(INTERVAL, max_episode_steps=-1)
    ecoenvs.save(env, tmp_path / "run.npz")
    for spec in (env.spec, ecoenvs.load(tmp_path / "run.npz").spec):
        assert gym.make(spec).unwrapped.model.max_episode_steps is None


class Subclass(Env):
    def __init__(self):
        super().__init__(INTERVAL)


@pytest.mark.parametrize(
    "creator", [Subclass, lambda: Env(INTERVAL), lambda: gym.make(INTERVAL).unwrapped]
)
def test_a_limit_registered_with_a_factory_can_lengthen_episodes(creator):
    longer = gym.make(INTERVAL).unwrapped.model.max_episode_steps + 7
    env = gym.make(gym.envs.registration.EnvSpec("Mine-v0", creator, max_episode_steps=longer))
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(longer)].index(True) == longer - 1


@pytest.mark.parametrize(
    "assign",
    [
        lambda: setattr(gym.make(INTERVAL).unwrapped, "interval", 5),
        lambda: gym.make(INTERVAL, max_episode_steps=9).set_wrapper_attr("interval", 5),
        lambda: gym.make_vec(INTERVAL, 2).set_attr("interval", [5, 6]),
        lambda: gym.make_vec(INTERVAL, 2, "sync").set_attr("interval", 5),
        lambda: ecoenvs.sb3.make_vec_env(INTERVAL, 2).set_attr("interval", 5),
        lambda: setattr(ecoenvs.parallel_env(INTERVAL), "interval", 5),
    ],
)
def test_assigning_a_parameter_raises(assign):
    with pytest.raises(AttributeError, match="options"):
        assign()


def reset_with(env, options):
    if hasattr(env, "set_options"):
        env.set_options(options)
        env.seed(3)
        return env.reset()
    return env.reset(seed=3, options=options)[0]


@pytest.mark.parametrize(
    "make",
    [
        gym.make,
        lambda env_id, **keywords: gym.make_vec(env_id, 2, **keywords),
        ecoenvs.parallel_env,
        ecoenvs.make_vec_agents,
        lambda env_id, **keywords: ecoenvs.sb3.make_vec_env(env_id, 2, **keywords),
    ],
)
def test_the_options_of_reset_are_parameters(make):
    options = {"phase": 0, "precipitation": "seasons"}
    changed, made_so = make(CLIMATE), make(CLIMATE, **options)
    reset_with(changed, {})
    seen = reset_with(changed, options)
    np.testing.assert_equal(seen, reset_with(made_so, {}))
    for bad, message in (({"phaze": 0}, "phase"), ({"view_radius": 2}, "spaces")):
        with pytest.raises(ValueError, match=message):
            reset_with(changed, bad)


def test_options_keep_the_sequence_of_episodes_and_the_log():
    env, twin = gym.make(VALLEY, log_events=True), gym.make(VALLEY, log_events=True)
    env.reset(seed=1), twin.reset(seed=1)
    env.reset(options={"wading": 0.9}), twin.reset()
    assert keys(env) == keys(twin)
    assert len(ecoenvs.life_events(env)) == len(ecoenvs.life_events(twin))


def test_an_assigned_generator_decides_what_follows():
    def run(seed, generator):
        env = gym.make(BIRD)
        env.reset(seed=seed)
        env.np_random = np.random.default_rng(generator)
        return [env.step(2)[0].tolist() for _ in range(3)], env.reset() and keys(env)

    assert run(0, generator=7) == run(1, generator=7) != run(0, generator=8)


def test_the_vector_env_has_gymnasiums_methods():
    envs = gym.make_vec(CLIMATE, 2, view_radius=3)
    envs.reset(seed=0)
    assert envs.get_attr("view_radius") == (3, 3)
    envs.call("set_precipitation", 0.25)
    assert envs.step([0, 0])[4]["rain"].tolist() == [0.25, 0.25]
    envs.set_attr("render_mode", "rgb_array")
    assert len(envs.call("render")) == 2 and not envs.closed
    envs.close()
    assert envs.closed


def test_rows_report_the_lives_that_pettingzoo_names():
    settings = {"max_episode_steps": 400}
    rows, named = ecoenvs.make_vec_agents(AL, **settings), ecoenvs.parallel_env(AL, **settings)
    rows.reset(seed=0), named.reset(seed=0)
    reported, lives = {}, {}
    while acting := list(named.agents):
        rewards = named.step(dict.fromkeys(acting, 1))[1]
        for agent in acting:
            lives.setdefault(agent, []).append(rewards[agent])
        info = rows.step(np.ones(rows.num_envs, int))[4]
        for row in np.flatnonzero(info.get("_episode", [])):
            reported[f"agent_{info['id'][row]}"] = [info["episode"][key][row] for key in "rl"]
    assert len(lives) > 100
    assert reported == {agent: [sum(life), len(life)] for agent, life in lives.items()}


def test_gymnasiums_statistics_are_right_or_refused_on_agent_rows():
    def finish(env_id):
        rows = ecoenvs.make_vec_agents(env_id, max_episode_steps=5)
        rows = gym.wrappers.vector.RecordEpisodeStatistics(rows)
        rows.reset(seed=0)
        return [rows.step(np.ones(rows.num_envs, int)) for _ in range(5)][-1][4]

    assert (finish(COMMONS)["episode"]["l"] == 5).all()
    with pytest.raises((ValueError, AssertionError), match=r"(?i)episode stats"):
        finish(AL)


class Northwards:
    def predict(self, observations, **_):
        return np.ones(len(observations), int), None


@pytest.mark.parametrize("env_id", [AL, VALLEY, "ecoenvs/BroodParasiteWorld-v0"])
def test_sb3s_statistics_and_evaluation_say_what_to_use_where_they_would_miscount(env_id):
    rows = ecoenvs.sb3.make_vec_agents(env_id, max_episode_steps=3)
    with pytest.raises(ValueError, match=r"ecoenvs\.rollout"):
        VecMonitor(rows)
    with pytest.raises(ValueError, match=r"ecoenvs\.rollout"):
        evaluate_policy(Northwards(), rows)


@pytest.mark.slow
def test_eval_callback_on_commons_rows_agrees_with_rollout():
    settings = {"max_episode_steps": 100, "num_agents": 4, "view_radius": 2}
    rows = ecoenvs.sb3.make_vec_agents(COMMONS, 8, seed=0, **settings)
    judged = ecoenvs.sb3.make_vec_agents(COMMONS, 100, seed=100, **settings)
    agent = PPO("MlpPolicy", rows, n_steps=8, learning_rate=0, seed=0, device="cpu")
    callback = EvalCallback(judged, n_eval_episodes=400, eval_freq=8, deterministic=False)
    agent.learn(8 * 32, callback)
    returns = ecoenvs.rollout(judged, lambda seen: agent.predict(seen)[0], batched=True)["return"]
    assert abs(callback.last_mean_reward - returns.mean()) < 3 * np.sqrt(2) * returns.std() / 10


@pytest.mark.parametrize(
    "make",
    [
        ecoenvs.parallel_env,
        ecoenvs.make_vec_agents,
        lambda env_id, **keywords: pettingzoo.make("aec", env_id, **keywords),
        lambda env_id, **keywords: ecoenvs.sb3.make_vec_agents(env_id, **keywords),
    ],
)
def test_an_interface_of_all_agents_refuses_others(make):
    with pytest.raises(ValueError, match=r"gym\.make"):
        make(COMMONS, others="greedy")


def test_slots_that_stay_empty_do_not_dilute_a_score():
    def scores(slots):
        env = ecoenvs.parallel_env(VALLEY, max_agents=slots, max_cycles=300)
        table = ecoenvs.rollout(env, episodes=6)
        assert table["population"].max() < 200
        learned = ecoenvs.learn(env, "reference", lives=6, episodes=1).returns
        return [table["return"].mean(), table["ate_plant"].mean(), learned.mean()]

    assert scores(576) == pytest.approx(scores(288), rel=0.1)


def test_a_populations_info_covers_every_life():
    env = ecoenvs.parallel_env(VALLEY, max_cycles=400)
    row = ecoenvs.rollout(env, lambda seen: 1 + int(seen.sum()) % 4, episodes=1)[0]
    observations, last, total = env.reset(seed=int(row["seed"]))[0], {}, 0
    while acting := list(env.agents):
        actions = {agent: 1 + int(observations[agent].sum()) % 4 for agent in acting}
        observations, rewards, _, _, infos = env.step(actions)
        last |= {agent: infos[agent] for agent in acting}
        total += sum(rewards[agent] for agent in acting)
    assert row["return"] == pytest.approx(total / 48)
    for name in ("ate_plant", "age"):
        assert row[name] == pytest.approx(np.mean([info[name] for info in last.values()]))


@pytest.mark.parametrize("env_id", [BIRD, COMMONS, AL])
def test_compiled_single_and_batched_policies_give_one_table(env_id):
    from ecoenvs.learners.switch import Switch

    env = ecoenvs.parallel_env(env_id, max_cycles=150)
    always = ecoenvs.policy(env, Switch(cue=0, levels=1))
    always.mind.preferences[0, 1] = 1
    compiled = ecoenvs.rollout(env, always, episodes=3)
    single = ecoenvs.rollout(env, lambda seen: 1, episodes=3)
    batched = ecoenvs.rollout(env, lambda seen: np.ones(len(seen), int), episodes=3, batched=True)
    for name in set(compiled.dtype.names) - {"infos"}:
        np.testing.assert_allclose(single[name], compiled[name], err_msg=name)
        np.testing.assert_allclose(batched[name], compiled[name], err_msg=name)


@pytest.mark.filterwarnings("ignore:.*display")
def test_the_sb3_env_renders_in_a_window():
    envs = ecoenvs.sb3.make_vec_env(BIRD, 2, render_mode="human")
    envs.reset()
    assert envs.render() is None and envs._window is not None
    envs.close()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [(INTERVAL, {"max_episode_steps": 200}), ("TravelersDilemma", {"others": "random"})],
)
def test_check_takes_any_of_a_models_keywords(env_id, keywords):
    assert "time_limit" in ecoenvs.check(env_id, **keywords)


@pytest.mark.parametrize(
    ("env_id", "keywords"), [(COMMONS, {"num_agents": True}), (CLIMATE, {"wading": True})]
)
def test_a_flag_is_not_a_number(env_id, keywords):
    with pytest.raises(ValueError, match="True or False"):
        gym.make(env_id, **keywords)
