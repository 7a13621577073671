"""PPO in one unbroken life, and the study that sets it in a changing climate."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from study_runs import by_id, stored_verdicts

import ecoenvs
from ecoenvs.sb3 import make_vec_env
from ecoenvs.studies import non_stationarity as study
from ecoenvs.studies.helpers.food_supply import food_supply, match_supply
from ecoenvs.studies.helpers.lifelong import LifelongPPO
from ecoenvs.world.rain.patterns import Pulse

CLIMATE = "ecoenvs/Climate-v0"
SETTINGS = study.NonStationarityDesign().settings()
ROLLOUT = SETTINGS["n_steps"]


def lifelong(seed=0, **settings):
    return LifelongPPO(CLIMATE, seed, SETTINGS | settings, precipitation=0.9)


def test_it_learns_what_stock_ppo_learns_from_the_same_actions():
    settings = {"n_steps": 512, "batch_size": 128}
    ours, actions = lifelong(3, **settings), []
    for age in (100, 512, 600, 1024):  # pauses change nothing
        ours.run(age)
        actions += ours.life.minds["actions"][0].tolist() * (age % 512 == 0)

    env = make_vec_env(CLIMATE, max_episode_steps=-1, precipitation=0.9)
    stock = PPO("MlpPolicy", env, seed=3, device="cpu", **SETTINGS | settings)
    script = iter(actions)
    stock.policy.action_dist.sample = lambda: torch.tensor([next(script)])
    stock.learn(1024)
    assert ours.life.total_reward > 0
    for mine, theirs in zip(ours.ppo.policy.parameters(), stock.policy.parameters(), strict=True):
        torch.testing.assert_close(mine, theirs, atol=2e-5, rtol=0)


def test_the_compiled_actor_draws_from_torchs_policy():
    agent = lifelong(learning_rate=0.01)
    agent.run(ROLLOUT)
    copy = agent.frozen()
    copy.run(steps=2 * ROLLOUT)
    seen, actions = torch.as_tensor(copy.minds["observations"][0]), copy.minds["actions"][0]
    chances = agent.ppo.policy.get_distribution(seen).distribution.probs.detach().numpy()
    odds = np.exp(copy.minds["last"]["outputs"][0])
    assert odds / odds.sum() == pytest.approx(chances[-1], abs=1e-5)
    for ranked in np.argsort(chances).T:  # the least likely action of each step, and so on up
        expected = chances[np.arange(ROLLOUT), ranked].sum()
        assert abs((actions == ranked).sum() - expected) < 4 * np.sqrt(expected)
    assert chances.max(axis=1).mean() > 1.5 * chances.min(axis=1).mean()


def test_a_frozen_copy_lives_the_same_life_until_the_next_update():
    agent = lifelong()
    agent.run(ROLLOUT + 777)
    copy, weights = agent.frozen(), agent.life.minds["first"]["weights"].copy()
    for age, same in ((2 * ROLLOUT, True), (3 * ROLLOUT - 1, False)):
        agent.run(age)
        copy.run(steps=age)
        assert np.array_equal(copy.minds["observations"], agent.life.minds["observations"]) == same
        assert not same or copy.total_reward == agent.life.total_reward
    assert np.array_equal(copy.minds["first"]["weights"], weights)
    assert copy.worlds["episodes"] == agent.life.worlds["episodes"] == 1


def test_spells_are_scored_by_the_rain_that_falls():
    rain = study.pulse(1000, 0.308)
    life = study.Lifetime(rain, rain, youth=2000, steps=5000)
    env = make_vec_env(CLIMATE, precipitation=rain, phase=0)
    env.reset()
    wet = [1] + [env.step(np.zeros(1, int))[3][0]["regime"] for _ in range(life.steps - 1)]
    # Foragers who earn 1 in each wet step, in each dry step, in each step of youth, and always.
    rewards = [wet, np.logical_not(wet), np.arange(life.steps) < life.youth, np.ones(life.steps)]
    earned = np.pad(np.cumsum(rewards, axis=1), ((0, 0), (1, 0)))[None, :, life.ages()]
    found = {
        spell: [share.item() for share in shares.values()]
        for spell, shares in study.shares_of(life, earned).items()
    }
    assert found == {"all": [0.308, 0.692, 0], "wet": [1, 0, 0], "dry": [0, 1, 0]}


def test_each_copy_is_frozen_at_the_end_of_its_spell():
    rain = Pulse(wet_steps=4000, dry_steps=200)  # so the first update falls between the two
    life = study.Lifetime(rain, rain, youth=4200, steps=8400)
    learner, after_wet, after_dry, reference = study.live(SETTINGS, life, 5)
    assert np.array_equal(*(one[life.ages() <= ROLLOUT] for one in (learner, after_wet)))
    assert np.array_equal(*(one[life.ages() <= 2 * ROLLOUT] for one in (learner, after_dry)))
    assert not np.array_equal(after_wet, after_dry)
    env = gym.make(CLIMATE, precipitation=rain, phase=0, max_episode_steps=life.steps)
    (seen, _), script, earned = env.reset(seed=5), ecoenvs.reference_policy(env, 5), 0
    for _ in range(life.steps):
        seen, reward, *_ = env.step(script(seen))
        earned += reward
    assert reference[-1] == earned


def test_short_pulses_need_less_rain_to_grow_the_same_food():
    seeds, side = range(3), 64
    share = match_supply(lambda share: study.pulse(2000, share), 0, 1, seeds, side)
    wanted = food_supply(Pulse(), seeds, side).mean()
    assert share < Pulse().wet_steps / Pulse().cycle()
    supply = food_supply(study.pulse(2000, share), seeds, side).mean()
    assert supply == pytest.approx(wanted, rel=0.03)


def test_equal_practice_is_counted_in_wet_steps():
    life = study.Lifetime(0.9, study.pulse(8000, 0.25), youth=16_000, steps=48_000)
    ages = life.ages()
    earned = np.array([[np.clip(ages, 4000, 8000), ages, ages, ages]])  # in steps 4,000 to 8,000
    assert study.share_after_as_much_wet(life, earned) == [0.5]


@pytest.mark.parametrize(("sign", "verdict"), [(1, "held"), (-1, "failed")])
def test_each_prediction_has_the_direction_that_it_states(sign, verdict):
    noise = np.random.default_rng(0)

    def foragers(*shares):
        values = 0.5 + sign * np.array(shares)[:, None] + noise.normal(0, 0.001, (3, 5))
        return dict(zip(study.COLOURS, values, strict=True))

    pulses = [f"{period:,}" for period in study.NonStationarityDesign().periods]
    pulsed = {"all": (0.1, 0, 0), "wet": (0.1, 0.1, 0), "dry": (0.1, 0, 0.1)}
    shares = {
        name: {"all": foragers(0.3, 0.3, 0.3)} for name in (study.STEADY, study.WET, study.DRY)
    }
    shares |= {name: {spell: foragers(*one) for spell, one in pulsed.items()} for name in pulses}
    found = by_id(study.judge(shares, pulses, foragers(0.2, 0, 0)[study.LEARNER]))
    assert found == dict.fromkeys(
        stored_verdicts("non-stationarity").keys() - {"same-food"}, verdict
    )


@pytest.mark.parametrize(
    "bad", [{"periods": [8000, 2000]}, {"periods": [3000]}, {"youth": 768_000}, {"periods": []}]
)
def test_lives_must_have_whole_cycles(bad):
    with pytest.raises(ValueError, match=next(iter(bad)).rstrip("s")):
        study.NonStationarityDesign.checked(bad)


WITHOUT_TORCH = """
import sys
class Missing:
    def find_spec(name, *_):
        if name in ("torch", "stable_baselines3"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Missing)
from ecoenvs import cli
from ecoenvs.studies import study
study.reproduce = lambda *_: []
for sys.argv[1:] in (["reproduce"], ["reproduce", "non-stationarity"]):
    cli.main(lambda: cli.app(standalone_mode=False))
"""


def test_a_plain_install_skips_it_or_says_what_to_install(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    printed = " ".join(done.stdout.split())
    assert printed.count("Skipped") == 1 and "Skipped non-stationarity" in printed
    assert "[sb3] extra" in printed and "world-al" in printed
    assert done.returncode == 1 and done.stderr.endswith("install ecoenvs with its [sb3] extra\n")
