"""The tutorials work as files outside the package, and a changed model never runs old code."""

import functools
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import cloudpickle
import gymnasium as gym
import pytest
from test_docs import ROOT, examples

import ecoenvs
from ecoenvs import kit


def run_file(path, text):
    path.write_text(text)
    paths = os.pathsep.join([str(path.parent), str(Path(ecoenvs.__file__).parents[1])])
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": paths}
    # Imported, so that its kernels have the names under which the docs' own test compiles them.
    command = [sys.executable, "-W", "error", "-c", f"import {path.stem}"]
    done = subprocess.run(command, cwd=path.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def run_page(name, folder, more=""):
    text = "\n".join([*examples(ROOT / "docs" / f"{name}.md"), more])
    return run_file(folder / f"example_{name.replace('-', '_')}.py", text)


@functools.cache
def wasps_best(t, eggs, capacity):
    """The tutorial's problem by plain recursion."""
    if t == 20:
        return 0
    return max(
        clutch * max(0, 1 - clutch / capacity)
        + 0.9 * sum(wasps_best(t + 1, eggs - clutch, host) for host in (2, 4, 8)) / 3
        for clutch in range(min(4, eggs) + 1)
    )


def test_the_first_tutorial_as_a_file(tmp_path):
    solved, *_, regret, learned, evolved = run_page(
        "your-own-model", tmp_path, "print(run.fitness / 50)"
    )
    best = wasps_best(0, 12, 2)
    assert float(solved.split()[0]) == pytest.approx(best)
    assert float(evolved) == pytest.approx(best, rel=0.1)
    assert 0 < float(regret) < best
    early, late = map(float, learned.strip("[]").split())
    assert early < late < best


THREADED_AT_IMPORT = """
import faulthandler
from concurrent.futures import ThreadPoolExecutor
from ecoenvs import kit

faulthandler.dump_traceback_later(120, exit=True)

@kit.kernel
def double(number):
    return 2 * number

print(ThreadPoolExecutor().submit(double, 21).result())
"""


def test_threads_can_compile_the_kernels_of_a_module_that_is_being_imported(tmp_path):
    for _ in ("compiled", "cached"):
        assert run_file(tmp_path / "threaded_at_import.py", THREADED_AT_IMPORT) == ["42"]


GENES_ARE_EXPRESSED = """
for everyone in (run.world().individuals, run.assay("founders", worlds=1, steps=1).individuals):
    genes, traits = everyone["genes"]["env.resistance"], everyone["deeds"]["resistance"]
    assert genes.std() > 0.05 and (genes == traits).all()
print(run.history["env.resistance"][-1])
"""


def test_the_second_tutorial_as_a_file(tmp_path):
    lines = run_page("your-own-rule", tmp_path, GENES_ARE_EXPRESSED)
    dry, wet = (float(line.split()[1]) for line in lines[:2])
    assert 100 <= dry < wet
    assert float(lines[-1]) > 0.45  # resistance, from 0.3


# A model that earns the same at each of its two steps, so that a return says which code ran.
CELLS = {
    "imports": "import numba\nfrom ecoenvs import kit",
    "constant": "WAGE = 1.0",
    "helper": "@kit.kernel\ndef pay():\n    return WAGE",
    "rules": """
@kit.kernel
def outcomes(world, action, out):
    kit.outcome(out, 1.0, 0, pay())

draw = kit.sampler(outcomes)

@kit.kernel
def reset(world):
    world.place = 0

@kit.kernel
def step(world):
    world.place, world.reward[0], _ = draw(world.rng, world, world.action[0])

@kit.kernel
def observe(world, agent, out):
    out[0] = 0
""",
    "class": """
class Worker(kit.Solvable):
    actions = ("work",)
    max_episode_steps: int = 2

    def state(self):
        return {"place": 0}

    def observation_space(self):
        return kit.Discrete(1)

    def rules(self):
        return kit.Rules(reset, step, observe, outcomes=outcomes)

    def problem(self):
        return kit.Problem({"place": 1}, start=0)

kit.register(ID, Worker)
""",
}
ID = "own/Worker-v0"
WORKER = "\n".join(CELLS.values())


def wage(env_id):
    """What a step pays, on which stepping, rolling out and solving must agree."""
    env = gym.make(env_id)
    env.reset(seed=0)
    paid = env.step(0)[1]
    assert ecoenvs.rollout(env_id, "random", episodes=1)["return"] == [2 * paid]
    assert ecoenvs.solve(env_id).start_value == 2 * paid
    return paid


@pytest.fixture
def notebook(monkeypatch):
    def opened(env_id=ID, source=WORKER, name="notebook"):
        module = ModuleType(name)
        module.ID, module.__file__ = env_id, f"{name}.py"
        monkeypatch.setitem(sys.modules, name, module)
        exec(source, vars(module))
        return vars(module)

    return opened


def test_cells_that_are_run_again_take_effect(notebook):
    cells = notebook()
    running = gym.make(ID)
    running.reset(seed=0)
    assert wage(ID) == 1
    exec("WAGE = 2.0", cells)
    assert wage(ID) == 2
    exec("@kit.kernel\ndef pay():\n    return -WAGE", cells)
    assert wage(ID) == -2
    assert running.step(0)[1] == 1
    exec(CELLS["class"].replace("int = 2", "int = 3"), cells)
    assert ecoenvs.solve(ID).start_value == -6
    exec(WORKER, cells)
    assert wage(ID) == 1


def test_a_mistake_is_forgotten_once_it_is_mended(notebook):
    cells = notebook(source=WORKER.replace("@kit.kernel\ndef pay", "def pay"))
    with pytest.raises(kit.ModelError):
        wage(ID)
    exec(CELLS["helper"], cells)
    assert wage(ID) == 1


def test_two_models_of_one_name_keep_their_own_rules(notebook):
    notebook("own/First-v0")
    notebook("own/Second-v0", WORKER.replace("1.0\n", "2.0\n", 1))
    assert [wage(f"own/{name}-v0") for name in ("First", "Second", "First")] == [1, 2, 1]


def test_editing_a_file_takes_effect_even_if_it_is_named_like_a_standard_module(tmp_path):
    report = f"""
import gymnasium, ecoenvs, turtle
env = gymnasium.make("{ID}")
env.reset()
print(env.step(0)[1], *ecoenvs.rollout(env, "random", 1)["return"], ecoenvs.solve(env).start_value)
"""
    for pay, expected in (("WAGE", "1.0 2.0 2.0"), ("WAGE + 2", "3.0 6.0 6.0")):
        source = WORKER.replace("return WAGE", f"return {pay}")
        (tmp_path / "turtle.py").write_text(f"ID = '{ID}'\n{source}")
        assert run_file(tmp_path / "report.py", report) == [expected]


@pytest.mark.parametrize("decorator", ["numba.njit", "numba.vectorize"])
def test_helpers_compiled_by_numba_itself_are_followed(notebook, decorator):
    helper = f"@{decorator}\ndef scaled(x):\n    return x * 2\n"
    caller = "@kit.kernel\ndef caller(x):\n    return scaled(x)"
    cells = notebook(source=f"{CELLS['imports']}\n{helper}{caller}")
    assert cells["caller"](5) == 10
    exec(helper.replace("2", "3"), cells)
    assert cells["caller"](5) == 15


def test_a_constant_under_a_plain_numba_helper_is_followed(notebook):
    helper = "WAGE = 1\n@numba.njit\ndef pay():\n    return WAGE\n"
    cells = notebook(source=f"{CELLS['imports']}\n{helper}@kit.kernel\ndef paid(): return pay()")
    assert cells["paid"]() == 1
    cells["WAGE"] = 2
    assert cells["paid"]() == 2


def test_a_kernel_sent_to_another_process_still_checks_its_indices(tmp_path):
    @kit.kernel
    def third(values):
        return values[2]

    (tmp_path / "kernel.pickle").write_bytes(cloudpickle.dumps(third))
    worker = """
import pathlib, pickle, numpy
try:
    pickle.loads(pathlib.Path("kernel.pickle").read_bytes())(numpy.zeros(2))
except IndexError as error:
    print(error)
"""
    assert run_file(tmp_path / "worker.py", worker)[-1].strip() == "return values[2]"
