"""Training, resuming, storing and scoring the baselines, and their table."""

import csv
import importlib
import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
import typer
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ecoenvs
from ecoenvs import cli
from ecoenvs.core.registry import build_model
from ecoenvs.core.storage.archive import HEADER, read_archive
from ecoenvs.core.storage.run_folder import RunFolder, differences
from ecoenvs.envs import CATALOGUE
from ecoenvs.sb3 import load_agent, scoring, training
from ecoenvs.sb3.agent import SB3Agent, stored_recipe
from ecoenvs.sb3.algorithms import LEAST_VARIANCE, Recipe, Standardised
from ecoenvs.sb3.settings import LEARNERS, Plan, Trial
from ecoenvs.sb3.training import MODEL, train

ROOT = Path(__file__).parents[2]
STANDARD = ROOT / "configs" / "baselines.toml"
PLAN = Plan(STANDARD)
DEFAULTS = STANDARD.read_text(encoding="utf-8").partition("# Worlds")[0]


def recipe(env_id, learner="ppo", seed=0, changes=None, **keywords):
    """Three rounds of 512 steps."""
    small = {"steps": 1536, "rows": 32, "layers": [8], "batch_size": 256}
    if learner == "dqn":
        small |= {"learning_starts": 100, "buffer_size": 700, "target_update_interval": 160}
    else:
        small |= {"n_steps": 16, "n_epochs": 1}
    settings, _ = PLAN.choose(env_id, learner, small | (changes or {}))
    return Recipe.of(env_id, learner, settings, seed, **keywords)


def same_weights(one, other):
    ours, theirs = (agent.algorithm.policy.state_dict() for agent in (one, other))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(training, "ROUND", 512)


@pytest.fixture
def baselines(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "baselines")
    return importlib.import_module


@pytest.fixture
def command(baselines, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)
    monkeypatch.setattr(baselines("train"), "GIF_STEPS", 3)

    def run(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            if name == "ecoenvs":
                cli.main()
            cli.main(lambda: typer.run(baselines(name.removesuffix(".py")).main))
        return stop.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("env_id", "learner", "keywords"),
    [
        ("Climate", "ppo", {"max_episode_steps": 40}),
        ("BirdForaging", "dqn", {}),
        ("FixedInterval", "dqn", {"observation": "clock", "max_episode_steps": 40}),
        ("BirdForagingCues", "recurrent-ppo", {}),
        ("TravelersDilemma", "shared-ppo", {}),
    ],
)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, env_id, learner, keywords):
    run = recipe(env_id, learner, changes={"steps": 2048}, **keywords)
    unbroken = train(run, tmp_path / "unbroken")
    paused = train(run, tmp_path / "broken", seconds=0)
    assert not paused.finished and not same_weights(paused, unbroken)
    train(run, tmp_path / "broken", seconds=0)
    resumed = train(run, tmp_path / "broken")
    assert same_weights(resumed, unbroken) and resumed.curve == unbroken.curve
    assert same_weights(load_agent(tmp_path / "broken" / MODEL), unbroken)


def test_a_crash_loses_only_what_came_after_the_last_save(tmp_path, monkeypatch):
    run, begin_round = recipe("Niches"), training.Rounds.begin_round

    def crash(rounds):
        if rounds.algorithm.num_timesteps == 1024:
            raise KeyboardInterrupt
        begin_round(rounds)

    monkeypatch.setattr(training, "SAVE_EVERY", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training.Rounds, "begin_round", crash)
        train(run, tmp_path)
    (draft := tmp_path / ".model.npz.1234.part").write_bytes(b"half a file")
    assert load_agent(tmp_path / MODEL).steps_lived == 1024
    agent = train(run, tmp_path)
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    rates = {event.step: event.value for event in logged.Scalars("rollout/reward_per_step")}
    assert rates == {steps: pytest.approx(earned / lived) for steps, lived, earned in agent.curve}
    assert list(rates) == [512, 1024, 1536] and not draft.exists()


def test_a_folder_is_refused_if_it_is_not_this_runs(tmp_path):
    train(recipe("Niches"), tmp_path, seconds=0)
    before = (tmp_path / MODEL).read_bytes()
    for other, message in [
        (recipe("Niches", changes={"gamma": 0.7}), "gamma was 0.5 and is now 0.7"),
        (recipe("Niches", seed=1), "seed was 0 and is now 1"),
        (recipe("Niches", reliability=0.9), "reliability was 0.7 and is now 0.9"),
        (recipe("Niches", "dqn"), "learner was ppo and is now dqn"),
    ]:
        with pytest.raises(ValueError, match=message):
            train(other, tmp_path)
    with FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="another process"):
        train(recipe("Niches"), tmp_path)
    (tmp_path / "tensorboard" / "curve.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"files that are not a run.*curve\.csv"):
        train(recipe("Niches"), tmp_path / "tensorboard")
    assert (tmp_path / MODEL).read_bytes() == before


def test_ppo_learns_to_trust_a_cue_that_is_right_seven_times_in_ten(tmp_path):
    changes = {"steps": 8192, "learning_rate": 0.03, "n_epochs": 3}
    agent = train(recipe("Niches", changes=changes), tmp_path)
    assert scoring.score(agent, Trial(episodes=200, horizon=1)).mean() == pytest.approx(140, abs=6)


@pytest.mark.parametrize(
    ("env_id", "learner"), [("BirdForaging", "dqn"), ("BirdForagingWorld", "shared-ppo")]
)
def test_agents_are_scored_on_the_episodes_that_scripts_are(monkeypatch, env_id, learner):
    monkeypatch.setattr("ecoenvs.api.rollouts.ROWS_AT_ONCE", 32)
    short = {"days": 8, "day_steps": 2, "start": 10, "cost": 0.85} if "World" in env_id else {}
    agent = SB3Agent(recipe(env_id, learner, **short))

    def rule(seen):
        return (seen.sum(axis=-1) * 7).astype(int) % 3

    monkeypatch.setattr(SB3Agent, "__call__", staticmethod(rule))
    episodes = 5 if short else 70
    expected = ecoenvs.rollout(agent.recipe.model, rule, episodes, scoring.UNSEEN_SEED)["return"]
    assert np.ptp(expected) > 0
    assert scoring.score(agent, Trial(episodes=episodes, horizon=1)) == pytest.approx(expected)


def test_a_recurrent_agent_is_scored_on_lives_of_unequal_length(monkeypatch):
    monkeypatch.setattr("ecoenvs.api.rollouts.ROWS_AT_ONCE", 32)
    agent = SB3Agent(recipe("BirdForagingCues", "recurrent-ppo"))
    assert 0.3 < scoring.score(agent, Trial(episodes=70, horizon=1)).mean() < 0.75


@given(st.integers(0, 2**32), st.integers(1, 5))
def test_inputs_are_standardised_by_all_that_was_trained_on(seed, count):
    random = np.random.default_rng(seed)
    batches = random.normal([0, 50, 1], [1, 20, 0], (count, 16, 3)).astype(np.float32)
    layer = Standardised(gym.spaces.Box(-np.inf, np.inf, (3,)))
    for batch in batches:
        layer(torch.tensor(batch))
    layer.eval()(torch.full((4, 3), 1e6))
    seen = batches.reshape(-1, 3)
    expected = (seen - seen.mean(axis=0)) / np.sqrt(seen.var(axis=0) + LEAST_VARIANCE)
    assert layer(torch.tensor(seen)).numpy() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("learner", ["dqn", "recurrent-ppo"])
def test_a_stored_run_of_format_1_opens_and_resumes(tmp_path, learner):
    shutil.copy(ROOT / "tests" / "stored" / f"agent-1-{learner}.npz", tmp_path / MODEL)
    agent = load_agent(tmp_path / MODEL)
    cues = np.eye(4, dtype=np.float32)
    assert agent.algorithm.predict(cues, deterministic=True)[0].tolist() == [0, 1, 2, 3]
    assert agent.make_env().model.reliability == 0.9
    assert train(agent.recipe, tmp_path, seconds=0).steps_lived > agent.steps_lived


@pytest.mark.parametrize("learner", ["ppo", "shared-ppo"])
def test_a_stored_run_among_many_agents_resumes_in_its_own_worlds(tmp_path, learner):
    shutil.copy(ROOT / "tests" / "stored" / f"agent-1-{learner}.npz", tmp_path / MODEL)
    (tmp_path / ".gitkeep").touch()
    stored = read_archive(tmp_path / MODEL, "trained agent", 1)[0]["under_way"]["worlds"]
    agent = SB3Agent(load_agent(tmp_path / MODEL).recipe)
    training.resume(agent, RunFolder(tmp_path, [MODEL]))
    worlds = agent.algorithm.env.unwrapped.batch.worlds
    assert all(np.array_equal(worlds[name], stored[name]) for name in ("t", "id", "alive", "rng"))
    assert train(agent.recipe, tmp_path, seconds=0).steps_lived > agent.steps_lived > 0


def test_a_recurrent_agent_remembers_until_it_is_reset():
    agent = load_agent(ROOT / "tests" / "stored" / "agent-1-recurrent-ppo.npz")
    first, second = np.eye(4, dtype=np.float32)[:2]
    memories = []
    for past in ([], [first], []):
        agent.reset()
        for cue in [*past, second]:
            agent(cue)
        memories.append(np.array(agent.memory).tolist())
    assert memories[0] == memories[2] != memories[1]


@pytest.mark.parametrize("env_id", CATALOGUE)
def test_a_file_holds_the_parameters_of_any_id(env_id):
    run = recipe(env_id)
    again = stored_recipe({"recipe": run.described()}, {})
    assert list(differences(run.described(), again.described())) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format=2), "upgrade"),
        (lambda header: header.pop("weights"), "lacks 'weights'"),
        (lambda header: header["recipe"].update(learner="os.system"), "the learner is one of"),
        (lambda header: header["recipe"]["settings"].update(layers=[9]), "size mismatch"),
        (lambda header: header["recipe"]["parameters"].update(config="x"), "names a config"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, change, message):
    with np.load(ROOT / "tests" / "stored" / "agent-1-dqn.npz", allow_pickle=False) as file:
        arrays = dict(file)
    change(header := json.loads(arrays[HEADER].tobytes()))
    np.savez(tmp_path / MODEL, **arrays | {HEADER: np.frombuffer(json.dumps(header).encode(), "B")})
    with pytest.raises(ValueError, match=message):
        load_agent(tmp_path / MODEL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[Niches]\nppo = {gama = 0.9}", "ppo on ecoenvs/Niches-v0.*did you mean gamma"),
        ("[Niches]\ngamma = 1.5\ndqn = {}", "gamma = 1.5: .*less than or equal to 1"),
        ("[Niches]\ndqn = {n_epochs = 3}", "n_epochs: no such parameter"),
        ("[Niches]\nppo = {episodes = 1}", "episodes = 1"),
        ("[Niches]\na2c = {}", "one of ppo, dqn, recurrent-ppo, shared-ppo, not 'a2c'"),
        ("[Niches]\nppo = true", "ppo = True.*ppo = {}"),
        ("[Nichess]\nppo = {}", "Did you mean ecoenvs/Niches-v0"),
    ],
)
def test_a_bad_plan_is_explained(tmp_path, text, message):
    (tmp_path / "plan.toml").write_text(DEFAULTS + text, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        Plan(tmp_path / "plan.toml")


def test_every_learner_has_settings_on_every_id():
    chosen = {(name, one): PLAN.choose(name, one)[0] for name in CATALOGUE for one in LEARNERS}
    assert (
        chosen["HungryThirsty-v0", "dqn"].gamma == chosen["HungryThirsty-v0", "ppo"].gamma == 0.99
    )
    assert (chosen["Commons-v0", "ppo"].n_steps, chosen["Commons-v0", "dqn"].td_steps) == (64, 3)


def test_train_scores_and_shows_its_result_and_watch_shows_it_again(command):
    words = "train.py", "Niches", "--steps", 8192, "--episodes", 4, "--set", "niches=3"
    status, printed = command(*words)
    assert status == 0 and all(name in printed for name in ("random", "reference", "PPO"))
    folder = Path("runs/ppo-Niches-v0-1")
    written = {path.name for path in folder.iterdir()}
    assert written >= {MODEL, "agent.gif", "curve.png", "curve.csv", "tensorboard"}
    watch = "--policy", folder / MODEL, "--gif", "a.gif", "--steps", 3
    assert command("ecoenvs", "watch", "Niches", *watch)[0] == 0 and Path("a.gif").exists()
    assert "not on ecoenvs/Climate-v0" in command("ecoenvs", "watch", "Climate", *watch)[0]
    assert "spaces" in command("ecoenvs", "watch", "Niches", *watch, "--set", "niches=4")[0]
    symbols = "--learner", "dqn", "--set", "observation=symbols"
    assert "td_steps = 1, not 3" in command("train.py", "Climate", *symbols)[0]
    assert "has one: use ppo" in command(*words, "--learner", "shared-ppo")[0]
    assert (
        "damaged" in command("ecoenvs", "watch", "Niches", "--policy", truncated(folder / MODEL))[0]
    )


def truncated(path):
    path.write_bytes(path.read_bytes()[:-100])
    return path


def test_watching_a_shared_policy_lets_it_play_every_agent(command):
    agent = SB3Agent(recipe("TravelersDilemma", "shared-ppo"))
    agent.save(MODEL)
    words = "watch", "TravelersDilemma", "--policy", MODEL, "--gif", "a.gif", "--steps", 5
    assert command("ecoenvs", *words)[0] == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 6
    world = agent.make_env()
    actions = agent.policy()(world.reset(seed=0)[0])
    world.step(actions)
    assert world.batch.info["claim"].tolist() == (actions + 2).tolist()


def test_watching_a_shared_policy_lets_it_play_the_newborn_too(command, monkeypatch):
    seen = []

    def picture(model, world):
        seen.append((set(world.action[world.alive].tolist()), world.next_id))
        return np.full((8, 8, 3), len(seen), np.uint8)

    monkeypatch.setattr(type(build_model("WorldAL")), "picture", picture)
    monkeypatch.setattr(SB3Agent, "__call__", lambda agent, rows: np.zeros(len(rows), int))
    path = ROOT / "tests" / "stored" / "agent-1-shared-ppo.npz"
    words = "watch", "WorldAL", "--policy", path, "--gif", "a.gif", "--steps", 60, "--seed", 0
    assert command("ecoenvs", *words)[0] == 0
    assert seen[-1][1] > seen[0][1] and all(actions <= {0} for actions, _ in seen)


def test_the_table_goes_on_from_where_it_stopped(command, baselines):
    small = "[BirdForaging]\nsteps = 512\nrows = 16\nbatch_size = 256\nppo = {}"
    Path("plan.toml").write_text(DEFAULTS + small, encoding="utf-8")
    table = baselines("table")
    first = table.list_jobs(Plan("plan.toml"), [], 2, Path("out"))[0]
    done = table.complete(first)
    Path("table.md").write_text("mine")
    assert "table.md" in command("table.py", "--plan", "plan.toml", "--out", ".")[0]
    written = (first.folder / MODEL).stat().st_mtime_ns
    assert command("table.py", "--plan", "plan.toml", "--out", "out", "--seeds", 2)[0] == 0
    assert (first.folder / MODEL).stat().st_mtime_ns == written
    rows = read_results(baselines, Path("out/results.csv"))
    assert [row.policy for row in rows] == ["random", "reference", "optimum", "PPO", "PPO"]
    assert set(done) < set(rows) and rows[2].mean == pytest.approx(0.885622, abs=1e-6)
    assert abs(rows[0].mean - 0.5668) < 2 * rows[0].error
    status, printed = command("bird_ppo.py", "--plan", "plan.toml", "--out", "out")
    assert status == 0 and "did not beat the best policy blind to the day" in printed


def read_results(baselines, path):
    with path.open(encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    result = baselines("report").Result
    return [result(*row[:3], *(json.loads(cell or "null") for cell in row[3:])) for row in rows]


def test_the_docs_show_the_results_of_the_whole_plan(baselines):
    results = read_results(baselines, ROOT / "baselines" / "results.csv")
    page = (ROOT / "docs" / "baselines.md").read_text(encoding="utf-8")
    assert baselines("report").markdown(results) in page
    runs = {(row.id, row.policy, row.seed) for row in results if row.seed is not None}
    planned = [(env_id, LEARNERS[learner].title) for env_id, learner in PLAN.entries()]
    assert runs == {(*entry, seed) for entry in planned for seed in range(3)}
    assert {env_id for env_id, title in planned if title == "PPO"} == {
        f"ecoenvs/{name}" for name in CATALOGUE
    }
    best = {(row.id, row.plays): row.mean for row in results if row.policy == "optimum"}
    for row in results:
        assert row.mean - 2 * (row.error or 0) <= best.get((row.id, row.plays), np.inf) + 1e-6


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("PiggyBank", lambda seen: 0),
        ("TravelersDilemma", lambda seen: 98),
        ("CombinationLock", None),
    ],
)
def test_closed_form_optima_are_attained(baselines, name, policy):
    model = build_model(name)
    policy = policy or (lambda seen: model.combination[round(seen[0] * len(model.combination))])
    earned = ecoenvs.rollout(model, policy, episodes=1)["return"][0]
    assert earned == pytest.approx(baselines("optima").optimum(f"ecoenvs/{name}-v0", model))
