"""The measurements of the studies of learners, on scripts whose answers are known."""

import numpy as np
import pytest
from study_runs import by_id, stored_verdicts

from ecoenvs.envs.bird_world.env import BirdForagingWorld
from ecoenvs.envs.brood_parasite.nest import CHICK, EGG
from ecoenvs.envs.schedules.feeder_world import FeederWorld
from ecoenvs.learners.player import as_player
from ecoenvs.studies import learned_rejection as hosts
from ecoenvs.studies import learned_risk as birds
from ecoenvs.studies import learned_timing as timing
from ecoenvs.studies.helpers.trained import watch

pytestmark = pytest.mark.slow


def responses_of(script):
    model = BirdForagingWorld.from_keywords(observation="symbols")
    return birds.responses(as_player(model, script), seed=0, phase=0.2, worlds=28)


def test_a_script_that_flees_only_when_fed_is_measured_so():
    risk, retreat = responses_of("reference")
    assert retreat[birds.SEEING, birds.FED].min() > 0.5
    assert retreat[birds.SEEING, birds.HUNGRY].max() < 0.3
    assert retreat[birds.BLIND].max() < 0.2
    assert risk[birds.SEEING, birds.HUNGRY].mean() > 2 * risk[birds.SEEING, birds.FED].mean()


def test_a_script_that_always_flees_retreats_at_any_reserves():
    assert responses_of("timid")[birds.RETREAT, birds.SEEING].min() > 0.5


def test_risk_is_the_daily_chance_of_being_eaten():
    """Random birds that cannot starve, and few deaths, so that the flock stays as it was."""
    model = BirdForagingWorld.from_keywords(
        observation="symbols", cost=0, predation=0.0002, phase=0.2
    )
    player = as_player(model, "random")
    risk = birds.responses(player, seed=0, phase=0.2, worlds=28)[birds.RISK].mean()
    *_, runner = watch(model, player, worlds=300, steps=950, seed=1)
    assert 1 - runner.total_reward.mean() == pytest.approx(1 - (1 - risk) ** 19, rel=0.25)


def lone_bird(script, felt=None, **parameters):
    model = FeederWorld.from_keywords(observation="symbols", num_agents=1, **parameters)
    return timing.visits(model, as_player(model, script), worlds=8, steps=900, seed=0, felt=felt)


def once_fed(seen):
    """A script probes until its first meal, and only then can time the feeder."""
    return timing.Visits(*(one[seen.since_food < seen.step - 1] for one in seen[:-1]), seen.reward)


def test_a_script_that_times_one_feeder_waits_the_interval():
    seen = lone_bird("sedentary", interval=30, drought_stretch=1)
    assert timing.median_waits(seen, 900) == [30, 30, 30]
    assert not timing.response_rates(once_fed(seen)).any()
    assert seen.reward == pytest.approx(1000 * 0.9 / 30, rel=0.1)


def test_a_script_that_feels_humid_air_responds_early():
    humid, dry = (lone_bird("sedentary", felt, precipitation=0.2) for felt in (0.7, 0.0))
    assert timing.median_waits(humid, 900) == [timing.USUAL] * 3
    assert timing.early_rate(once_fed(humid)) > 0.01
    assert timing.early_rate(once_fed(dry)) == 0


def test_random_responses_have_an_even_rate():
    model = timing.feeders()
    seen = timing.visits(model, as_player(model, "random"), worlds=16, steps=2000, seed=0)
    assert timing.response_rates(seen) == pytest.approx(1 / 6, abs=0.02)


def test_rejections_agree_with_the_worlds_own_tallies():
    model = hosts.colony("coot", hosts.MANY, mimicry=0.5)
    player = as_player(model, "reference", eggs="first")
    counts, _ = hosts.judgements(model, player, worlds=4, steps=1500, seed=0)
    *_, runner = watch(model, player, worlds=4, steps=1500, seed=0)
    tallies = [runner.worlds["females"][name].sum() for name in ("own_ejected", "foreign_ejected")]
    assert counts[..., hosts.REJECTED].sum(axis=0).tolist() == tallies
    assert tallies[1] > 100


@pytest.mark.parametrize(("parasite", "age"), [("cuckoo", EGG), ("coot", CHICK)])
def test_each_reference_host_discriminates_at_one_age(parasite, age):
    model = hosts.colony(parasite, hosts.MANY, mimicry=0.5)
    counts, _ = hosts.judgements(model, as_player(model, "reference"), worlds=4, steps=1500, seed=0)
    assert hosts.discrimination(counts)[age] > 0.4
    assert hosts.discrimination(counts)[1 - age] == 0


def test_hosts_choose_for_themselves_under_the_shaping_of_training():
    plain = hosts.colony("coot", hosts.MANY, mimicry=0.5)
    counts = [
        hosts.judgements(model, as_player(model, "reference"), worlds=2, steps=600, seed=0)[0]
        for model in (plain, plain.replace(shaping=True))
    ]
    assert np.array_equal(*counts) and counts[0][..., hosts.REJECTED].any()


def test_more_parasites_bring_more_foreign_eggs():
    shares = []
    for number in hosts.FEW, hosts.MANY:
        model = hosts.colony("cuckoo", number, mimicry=0.5)
        counts, _ = hosts.judgements(model, as_player(model, "accept-all"), 8, 1500, seed=0)
        assert not counts[..., hosts.REJECTED].any()
        shares.append(counts[EGG, hosts.FOREIGN].sum() / counts[EGG].sum())
    assert 0 < 2 * shares[0] < shares[1]


BOTH_WAYS = pytest.mark.parametrize(("is_so", "verdict"), [(True, "held"), (False, "failed")])


def by_seed(values):
    return np.asarray(values, float) * np.linspace(1, 1.01, 4).reshape(-1, *[1] * np.ndim(values))


@BOTH_WAYS
def test_claims_about_risk_have_the_direction_that_they_state(is_so, verdict):
    risk = by_seed([11 - birds.LEVELS, 20 + 0 * birds.LEVELS]) * (1 if is_so else -1)
    found = by_id(claim for spell in birds.SPELLS for claim in birds.judge(spell, risk, -risk))
    others = {"solver-risks-more-when-hungry", "flocks-survive"}
    assert found == dict.fromkeys(stored_verdicts("learned-risk").keys() - others, verdict)


@BOTH_WAYS
def test_claims_about_hosts_have_the_direction_that_they_state(is_so, verdict):
    eggs_and_chicks = [(0.2, 0.2), (0.6, 0.1), (0, 0.6)] if is_so else [(0.2, 0), (0, 0.3), (1, 0)]
    fledged = {"learners": 9, "reference": 15} if is_so else {"learners": 3, "reference": 5}
    tells_apart = {
        f"learners, {name}": by_seed(one)
        for name, one in zip(hosts.CONDITIONS, eggs_and_chicks, strict=True)
    }
    young = {
        f"{who}, {name}": by_seed(count)
        for who, count in (fledged | {"accept-all": 10}).items()
        for name in hosts.CONDITIONS
    }
    found = by_id(hosts.judge(tells_apart, young))
    assert found == dict.fromkeys(stored_verdicts("learned-rejection"), verdict)


def flocks(rates, waits=(20, 20, 20), reward=1):
    """Visits with these rates in the quarters of an interval, and these waits in each third."""
    since_food = np.append(np.repeat([5, 15, 25, 35], 100), waits)
    responds = np.append(np.arange(100) < 100 * np.array(rates)[:, None], [True] * 3)
    step, is_first = np.append(np.full(400, 500), [500, 1500, 2500]), np.arange(403) >= 400
    interval = np.where(is_first, 1, 40)
    return [timing.Visits(step, since_food, interval, is_first, responds, reward)] * 4


@BOTH_WAYS
def test_claims_about_timing_have_the_direction_that_they_state(is_so, verdict):
    order = slice(None, None, 1 if is_so else -1)
    high, low = [[0.5] * 4, [0.1] * 4][order]
    seen = dict.fromkeys(["short", "long"], flocks([0.1, 0.2, 0.3, 0.4][order]))
    seen |= dict.fromkeys(["short moved to usual", "short, humid"], flocks(high))
    seen |= dict.fromkeys(["long moved to usual", "short, dry"], flocks(low))
    seen["short moved to beta 2"] = flocks(low, waits=(20, 30, 40)[order])
    for beta in "2", "0.5":
        seen[f"beta {beta}"] = flocks(low, reward=0.8 if is_so else 0.2)
        seen[f"script, beta {beta}"] = flocks(low)
    found = by_id(timing.judge(timing.LearnedTimingDesign(), seen))
    assert found == dict.fromkeys(stored_verdicts("learned-timing"), verdict)
