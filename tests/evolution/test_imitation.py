import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs.niches import Niches
from ecoenvs.evolution.evaluate.workers import start_workers
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.imitation import Imitation, MemoryCopying
from ecoenvs.evolution.loop import search_for
from ecoenvs.learners.demonstrator import Demonstrator
from ecoenvs.learners.q_learning import QLearning

SMALL = {
    "env": "Niches-v0",
    "parameters": {"niches": 8, "change": 1, "reliability": 1, "max_episode_steps": 40},
    "life": {"policy": "q-learning", "parameters": {"step_size": 0.5, "discount": 0, "epsilon": 0}},
    "genes": {"memory.values": {"choices": [0, 1]}},
    "fitness": {"scale": 1 / 40},
    "population": 12,
    "worlds": 2,
}
CURIOUS = {"discount": 0, "epsilon": 0, "initial_value": 0.5}
WATCHING = {"copies": "behaviour", "steps": 20}
BLANK = SMALL | {"genes": {"policy.step_size": {"low": 0.4}}}


def culture(config, **imitation):
    return search_for(GenomeDecoder(read_experiment(config, {"imitation": imitation})))


def test_what_parents_learn_builds_up_without_genes():
    alone = ecoenvs.evolve(BLANK, generations=12, progress=False)
    taught = ecoenvs.evolve(BLANK, generations=12, progress=False, imitation={"source": "parents"})
    assert taught.history["mean"][0] == alone.history["mean"][0]
    assert alone.fitness < 0.6 < 0.95 < taught.fitness


def test_what_mothers_are_seen_to_do_builds_up_unless_every_act_is_mistaken():
    curious = BLANK | {"generations": 12, "life": SMALL["life"] | {"parameters": CURIOUS}}
    watching = {"source": "parents", "copies": "behaviour", "steps": 40}
    alone, scrambled, taught = (
        ecoenvs.evolve(curious, imitation=one, progress=False).history["mean"]
        for one in (None, watching | {"error": 1}, watching)
    )
    assert taught[0] == alone[0]
    assert max(alone[-1], scrambled[-1]) < 0.6 < 0.9 < taught[-1]


@pytest.mark.parametrize("weight", [1, 0.5])
def test_an_initial_value_does_not_build_up_in_copied_tables(weight):
    idle = {"step_size": 0, "initial_value": 0.5}
    life = {"life": SMALL["life"] | {"parameters": idle}, "genes": {"policy.epsilon": {}}}
    search = culture(SMALL | life, source="parents", weight=weight)
    with start_workers(search.decoder, 1, None) as workers:
        for _ in range(3):
            search.advance(workers)
    assert search.learned == pytest.approx(0.5)


def test_a_child_has_the_lesson_of_the_one_whose_genes_it_has():
    clones = BLANK | {"optimiser": {"crossover": "none", "mutation_rate": 0}}
    search = culture(clones, source="parents")
    with start_workers(search.decoder, 1, None) as workers:
        search.advance(workers)
    knew = dict(zip(search.optimisers[0].genomes[:, 0].tolist(), search.learned, strict=True))
    for gene, *lesson in search.ask(0).tolist():
        assert lesson == knew[gene].tolist()


def test_peers_show_their_genes_but_nobody_watches_itself():
    pair = culture(SMALL | {"population": 2}, source="peers").ask(0)
    assert np.array_equal(pair[:, 64:], pair[::-1, :64] >= 0.5)


def test_errors_come_at_their_rate_and_from_the_same_array():
    lessons = np.tile(np.arange(200.0), (100, 1))
    copying = MemoryCopying(Imitation(source="peers", error=0.3), [(100,), (10, 10)])
    copies = copying.miscopy(lessons, np.random.default_rng(0))
    assert (copies != lessons).mean() == pytest.approx(0.3 * 0.99, abs=0.015)
    assert np.array_equal(copies < 100, lessons < 100)


@pytest.mark.parametrize("source", ["parents", "peers"])
def test_a_run_resumes_on_other_threads_and_its_champion_keeps_its_lesson(source, tmp_path):
    config = SMALL | {"imitation": {"source": source, "error": 0.1, "weight": 0.5}}
    whole = ecoenvs.evolve(config, generations=4, threads=1, progress=False)
    ecoenvs.evolve(config, tmp_path, generations=2, threads=1, progress=False)
    resumed = ecoenvs.evolve(config, tmp_path, generations=4, threads=2, progress=False)
    assert np.array_equal(resumed.history, whole.history)
    best = ecoenvs.load_genome(tmp_path / "best.npz")
    expected = (best.genes["memory.values"] + whole.best.numbers[64:].reshape(8, 8)) / 2
    assert np.allclose(best.policy().mind.values, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"imitation.memory": "visits"}, "this mind has values"),
        ({"imitation.bonus": 2}, "bonus has no effect when copies is 'memory'"),
        ({"imitation": WATCHING | {"weight": 0.5}}, "weight has no effect"),
        ({"imitation.error": 2}, "imitation.error"),
        ({"optimiser": "cma-es"}, "only the genetic optimiser"),
        ({"opponent": {"genes": {"env.usual": {}}}}, "no opponent"),
    ],
)
def test_bad_imitation_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        ecoenvs.evolve(SMALL | {"imitation": {"source": "parents"}}, **changes)


def test_behaviour_is_copied_only_into_a_table_of_numbered_states():
    network = {"life": {"policy": "network"}, "genes": {"policy.step_size": {}}}
    with pytest.raises(ValueError, match=r"by state and action, of shape \(8, 8\)"):
        culture(SMALL | network, source="peers", memory="output_weights", **WATCHING)
    chick = {"env": "Megapode-v0", "life": {"policy": "blank"}, "genes": network["genes"]}
    with pytest.raises(ValueError, match="fits no table"):
        culture(chick, source="peers", memory="urges", **WATCHING)


def test_a_demonstrator_records_its_latest_acts_and_behaves_no_differently():
    env, learner = gym.make("ecoenvs/Niches-v0", change=0.5), QLearning(discount=0)
    plain, watched = (
        ecoenvs.policy(env, one) for one in (learner, Demonstrator(policy=learner, steps=7))
    )
    (seen, _), acts = env.reset(seed=0), []
    for _ in range(30):
        acts.append([seen.argmax(), action := plain(seen)])
        assert watched(seen) == action
        record = watched.mind.demonstration.acts
        assert sorted(record[: len(acts)].tolist()) == sorted(acts[-7:])
        assert np.isnan(record[len(acts) :]).all()
        seen, reward, *_ = env.step(action)
        for player in (plain, watched):
            player.learn(reward, seen, False)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=10), st.floats(-9, 9))
def test_a_watched_action_gains_its_share_of_the_bonus(acts, bonus):
    settings = Imitation(source="parents", copies="behaviour", steps=10, bonus=bonus)
    minds, lessons = QLearning().minds(Niches(), 4), np.full((2, 20), np.nan)
    lessons[1, : 2 * len(acts)] = np.ravel(acts)
    minds["values"][:] = 2
    settings.copying(Niches(), QLearning()).teach(lessons, minds)
    assert (minds["values"][:2] == 2).all()
    for state, action in np.ndindex(4, 4):
        share = acts.count((state, action)) / max(1, sum(seen == state for seen, _ in acts))
        assert minds["values"][2:, state, action] == pytest.approx(2 + bonus * share)


def test_a_watcher_sees_what_its_peer_does_in_this_generations_world_and_not_its_values():
    switches = {"life": {"policy": "switch"}, "genes": {"memory.preferences": {}}, "population": 2}
    switches["parameters"] = SMALL["parameters"] | {"change": 0}
    switches["conditions"] = [{"parameters": {"start": niche}} for niche in range(8)]
    switches["change"] = {"between_generations": 1}
    search = culture(SMALL | switches, source="peers", memory="preferences", peers=1, **WATCHING)
    with start_workers(search.decoder, 1, None) as workers:
        for _ in range(5):
            search.advance(workers)
            pair, niche = search.finalists[0], search.history["condition"][-1]
            responses = pair[::-1, :64].reshape(2, 8, 8)[:, niche].argmax(axis=1)
            assert pair[:, 64:].tolist() == [[niche, one] * 20 for one in responses]


def test_a_watcher_mistakes_actions_at_their_rate_but_never_situations():
    settings = Imitation(source="parents", error=0.4, **WATCHING)
    lessons = np.tile([3.0, 1.0] * 19 + [np.nan] * 2, (500, 1))
    copies = settings.copying(Niches(), QLearning()).miscopy(lessons, np.random.default_rng(0))
    assert (copies[:, :38:2] == 3).all() and np.isnan(copies[:, 38:]).all()
    shares = np.bincount(copies[:, 1:38:2].astype(int).ravel()) / 9500
    assert shares == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.02)


@pytest.mark.parametrize("source", ["parents", "peers"])
def test_a_run_of_watchers_resumes_on_other_threads(source, tmp_path):
    config = BLANK | {"imitation": {"source": source, "error": 0.1} | WATCHING}
    whole = ecoenvs.evolve(config, generations=4, threads=1, progress=False)
    ecoenvs.evolve(config, tmp_path, generations=2, threads=1, progress=False)
    resumed = ecoenvs.evolve(config, tmp_path, generations=4, threads=2, progress=False)
    assert np.array_equal(resumed.history, whole.history)
    values = ecoenvs.load_genome(tmp_path / "best.npz").policy().mind.values
    situations = set(whole.best.numbers[1::2])
    assert values.sum(axis=1) == pytest.approx([float(cue in situations) for cue in range(8)])
