"""`evaluate`: its agents, its arithmetic, its folder and its workers."""

import csv
import functools
import hashlib
import importlib
import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from stable_baselines3 import PPO
from typer.testing import CliRunner

import ecoenvs
from ecoenvs import cli
from ecoenvs.benchmark.entries import entry_of
from ecoenvs.benchmark.protocol import TASKS, VERSION
from ecoenvs.benchmark.scores import summarise
from ecoenvs.learners.registry import LEARNERS

ROOT = Path(__file__).parents[2]
BIRD, LIFE, CHICK = "exact/BirdForaging", "adapt/ClimateReversal", "survive/Megapode"

trial = functools.partial(ecoenvs.evaluate, quick=True, threads=1)


def values(scores):
    tasks = scores["tasks"].values()
    return {name: one["values"] for task in tasks for name, one in task["measures"].items()}


def circling(task):
    return Circler()


class Circler:
    """It goes north, east, south and west by turns, further after a meal."""

    def reset(self):
        self.count = 0

    def __call__(self, observation):
        self.count += 1
        return 1 + self.count // 7 % 4

    def learn(self, reward, observation, terminated):
        self.count -= 3 * (reward > 0)


class Circlers:
    batched = True

    def reset(self):
        self.count = 0

    def __call__(self, observations):
        self.count = self.count + np.ones(len(observations), int)
        return 1 + self.count // 7 % 4

    def learn(self, rewards, observations, terminated):
        self.count = self.count - 3 * (rewards > 0)


def test_the_protocol_changes_only_with_its_version():
    rules = [
        (one.name, one.parameters, one.runs, one.steps, one.measures) for one in TASKS.values()
    ]
    described = repr(rules) + (ROOT / "configs" / "scenarios.toml").read_text(encoding="utf-8")
    assert (VERSION, hashlib.sha256(described.encode()).hexdigest()[:12]) == (1, "20fcc10ad97f")


def test_the_exact_track_has_random_at_0_and_the_optimum_at_100():
    for entry, expected in (("random", 0), (lambda task: "optimal", 100)):
        tasks = trial(entry, tasks="exact")["tasks"]
        found = [one["score"] for task in tasks.values() for one in task["measures"].values()]
        assert found == pytest.approx([expected] * 3, abs=0.01)


def test_the_exact_value_of_a_stable_baselines_model_is_what_it_earns():
    model = PPO("MlpPolicy", ecoenvs.sb3.make_vec_env("ecoenvs/BirdForaging-v0"), seed=0)
    model.policy.action_net.bias.data[0] = 1.0
    exact = values(trial(model, tasks=BIRD))["BirdForaging"][0]
    earned = ecoenvs.rollout(
        "BirdForaging", lambda seen: model.predict(seen)[0], 20_000, batched=True
    )
    assert exact == pytest.approx(earned["return"].mean(), abs=0.012)


def test_one_agent_scores_the_same_singly_batched_and_in_its_own_loop():
    def own_loop(task):
        agent = Circler()
        agent.reset()
        observation, truncated = task.life.reset(seed=123)[0], False
        while not truncated:
            observation, reward, _, truncated, info = task.life.step(agent(observation))
            agent.learn(reward, observation, False)
        assert info == {} and task.life.steps == task.life_steps

    tasks = [LIFE, CHICK, "social/commons"]
    singly = values(trial(circling, tasks=tasks))
    assert singly == values(trial(lambda task: Circlers(), tasks=tasks))
    assert singly["ClimateReversal"] == values(trial(own_loop, tasks=LIFE))["ClimateReversal"]
    assert len(set(singly["ClimateReversal"])) == 2


def test_a_compiled_policy_meets_the_worlds_that_a_python_agent_does():
    @ecoenvs.kit.kernel
    def east(mind, observation):
        return 2

    class East(ecoenvs.kit.Policy):
        def behaviour(self, model):
            return ecoenvs.kit.Behaviour(east)

    compiled, in_python = (trial(one, tasks=LIFE) for one in (East(), lambda task: lambda seen: 2))
    assert values(compiled) == values(in_python) and any(values(compiled)["ClimateReversal"])


def test_a_class_is_a_method_even_if_it_has_a_predict():
    class Rester:
        def __init__(self, task):
            self.action = 0

        def predict(self, observation):
            return self.action

        __call__ = predict

    assert values(trial(Rester, tasks=BIRD)) == values(trial(lambda t: lambda seen: 0, tasks=BIRD))


def test_copies_of_an_agent_do_not_draw_in_step():
    draws = []

    class Drawer:
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def reset(self):
            self.is_new = True

        def __call__(self, observation):
            draws.extend([self.rng.random()] * self.is_new)
            self.is_new = False
            return 0

    trial(lambda task: Drawer(), tasks=CHICK)
    assert len(set(draws)) == len(draws) == 4


def made_up(task, by_run):
    ((name, (low, high), *_),) = task.measures
    effort = {"steps_trained": task.steps * 2 * (task.name == CHICK), "cpu_seconds": 1}
    return [effort | {"samples": {name: [low + score / 100 * (high - low)]}} for score in by_run]


def test_scores_are_capped_means_of_tracks_and_the_interval_is_scipys():
    lives = np.random.default_rng(0).uniform(0, 80, 15)
    scores = {BIRD: [150] * 3, "exact/RobotGolf": [20] * 3, CHICK: [-30] * 3, LIFE: lives}
    tasks = [TASKS[name] for name in scores]
    found = summarise(tasks, {task.name: made_up(task, scores[task.name]) for task in tasks})
    by_track = [found["tracks"][track]["score"] for track in ("exact", "survive", "adapt")]
    assert by_track == pytest.approx([60, 0, lives.mean()], abs=0.01)
    assert found["score"] == pytest.approx(np.mean(by_track), abs=0.01)
    theirs = stats.bootstrap((lives,), np.mean, method="percentile", random_state=0)
    assert found["tracks"]["adapt"]["interval"] == pytest.approx(
        theirs.confidence_interval, abs=0.6
    )
    assert (found["complete"], found["over_budget"]) == (False, [CHICK])


def raises(observation):
    return 1 / 0


@pytest.mark.parametrize("task", [BIRD, CHICK, LIFE])
@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (raises, r"ZeroDivisionError: division by zero \(.*test_evaluate.py, line \d+\)"),
        (lambda seen: 99, "action"),
        (lambda seen: 1.0, "one integer, but the agent gave"),
        (lambda seen: None, "one integer, but the agent gave None"),
        (7, "a method returns an agent"),
    ],
)
def test_a_bad_agent_gets_a_clear_error(task, agent, message):
    with pytest.raises(ValueError, match=f"Run 0 of {task} failed with .*{message}"):
        trial(lambda task: agent, tasks=task)


@pytest.mark.parametrize(
    ("entry", "options", "message"),
    [
        ("randon", {}, "Use one of random"),
        ("streaming", {"tasks": BIRD}, "only the adapt track"),
        ("random", {"tasks": "ClimateReversals"}, "Did you mean ClimateReversal"),
        ("random", {"observation": "symbols"}, "tell food from poison"),
        (lambda task: None, {"tasks": LIFE}, "lived 0 of the life's 20,000 steps"),
        (
            lambda task: [task.life.reset(), task.life.step(0), task.life.reset()],
            {"tasks": LIFE},
            "unbroken",
        ),
        (lambda task: task.make_env(), {"tasks": "social"}, "many agents"),
    ],
)
def test_bad_requests_are_refused(entry, options, message):
    with pytest.raises(ValueError, match=message):
        trial(entry, **options)


def test_finished_runs_outlast_a_failure_and_other_code_is_refused(tmp_path):
    calls = []

    def method(action, task):
        calls.append(task.name)
        return lambda seen: action if task.track == "adapt" else 0

    def evaluate(action, tasks=(BIRD, LIFE)):
        return trial(functools.partial(method, action), tmp_path, tasks=tasks, name="mine")

    with pytest.raises(ValueError, match="The 2 finished runs are kept"):
        evaluate(9)
    scores = evaluate(2)
    assert calls == [BIRD] * 2 + [LIFE] * 3
    assert evaluate(2, BIRD) == scores == json.loads((tmp_path / "scores.json").read_bytes())
    with pytest.raises(ValueError, match="other code or weights"):
        evaluate(3)
    with pytest.raises(ValueError, match="name was mine and is now random"):
        trial("random", tmp_path)
    with (tmp_path / "curves.csv").open(encoding="utf-8") as file:
        rates = [float(row["reward_per_step"]) for row in csv.DictReader(file) if row["run"] == "0"]
    assert np.mean(rates) == pytest.approx(values(scores)["ClimateReversal"][0], abs=1e-6)


ENTRY = """
import ecoenvs
import tuning

def method(task):
    size = 1
    critic.evaluate(size, 10)
    return lambda seen: 0

if __name__ == "__main__":
    RATE = 0.1
    print(ecoenvs.evaluate(method, tasks="exact"))
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "is_same"),
    [
        ("entry.py", "size = 1", "size = 2", False),
        ("entry.py", "size, 10", "size, 20", False),
        ("entry.py", "0.1", "0.2", False),
        ("constants.py", "3", "4", False),
        ("entry.py", '"exact"', '"social"', True),
        ("entry.py", "size = 1", "size = 1  # small", True),
    ],
)
def test_an_entry_is_told_apart_by_all_its_code(file, old, new, is_same, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    files = {"entry.py": ENTRY, "tuning.py": "import constants", "constants.py": "DEPTH = 3"}

    def digest(folder, texts):
        folder.mkdir()
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")
        return entry_of(folder / "entry.py", True).digest

    edited = files | {file: files[file].replace(old, new)}
    assert (digest(tmp_path / "a", files) == digest(tmp_path / "b", edited)) == is_same


POLICY = """
from ecoenvs import kit

@kit.kernel
def act(mind, observation):
    return 1

class Northward(kit.Policy):
    def behaviour(self, model):
        return kit.Behaviour(act)
"""


def test_a_compiled_policy_is_told_apart_by_its_kernels(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for number, text in enumerate([POLICY, POLICY, POLICY.replace("return 1", "return 2")]):
        (tmp_path / f"compiled_{number}.py").write_text(text, "utf-8")
        importlib.invalidate_caches()
        policy = importlib.import_module(f"compiled_{number}").Northward()
        digests.append(entry_of(policy, True).digest)
    assert digests[0] == digests[1] != digests[2]


def test_an_entry_is_told_apart_by_every_weight_and_by_what_it_has_learned():
    model, network = TASKS[LIFE].model(), LEARNERS["network"]
    weights = network.inborn_weights(model)
    other = {name: array.copy() for name, array in weights.items()}
    other["input_weights"][100, 8] += 1
    digests = [entry_of(network.replace(weights=one), True).digest for one in (weights, other)]
    assert digests[0] != digests[1]
    player = ecoenvs.policy(model, "network")
    before = entry_of(player, True).digest
    player.minds["output_bias"][0, 0] += 1
    assert entry_of(player, True).digest != before


def test_a_trained_agent_enters_the_tasks_that_it_fits(tmp_path):
    ecoenvs.train("BirdForaging", steps=50_000, threads=1).save(tmp_path / "bird.npz")
    scores = trial(tmp_path / "bird.npz")
    assert list(scores["tasks"]) == scores["over_budget"] == [BIRD] and scores["name"] == "bird"


@pytest.mark.slow
def test_processes_and_a_cluster_give_what_one_process_does():
    from distributed import LocalCluster

    def entry(task):
        return "random"

    expected = values(trial(entry, tasks=[BIRD, LIFE]))
    assert values(trial(entry, tasks=[BIRD, LIFE], threads=2)) == expected
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, processes=False, protocol="tcp", **options) as cluster:
        scheduler = cluster.scheduler_address
        assert values(trial(entry, tasks=[BIRD, LIFE], scheduler=scheduler)) == expected


def test_the_command_takes_a_method_in_a_file(tmp_path):
    (tmp_path / "rest.py").write_text("def idle(task):\n    return lambda seen: 0\n", "utf-8")
    words = f"evaluate {tmp_path}/rest.py:idle --task {BIRD} --threads 1 --out {tmp_path}/idle"
    printed = CliRunner().invoke(cli.app, words.split(), catch_exceptions=False).output
    assert "not entered every task" in printed
    assert json.loads((tmp_path / "idle" / "scores.json").read_bytes())["score"] == 0
    assert (tmp_path / "idle" / "scores.png").stat().st_size > 10_000


def test_a_stored_evaluation_opens_whole(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "evaluation-1", tmp_path / "old")
    then, lines = json.loads((folder / "scores.json").read_bytes()), []
    now = trial("random", folder, tasks=list(then["tasks"]), report=lines.append)
    assert lines == ["Kept 4 of 4 runs from before"] and now["tasks"] == then["tasks"]


def test_the_leaderboard_is_current_and_keeps_an_entrys_words_as_text():
    script = runpy.run_path(str(ROOT / "scripts" / "leaderboard.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8")
    assert script["text"]("a|b\n<i>[c](d)") == r"a\|b \<i\>\[c\](d)"
