import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.envs.travelers_dilemma import TravelersDilemma


def test_basus_example():
    env = pettingzoo.make("parallel", "ecoenvs/TravelersDilemma-v0")
    env.reset(seed=0)
    lucy, pete = env.agents
    seen, paid, *_ = env.step({lucy: 46 - 2, pete: 100 - 2})
    assert paid == {lucy: 48, pete: 44}
    assert seen[pete] == pytest.approx([1, 0.46, 0])
    assert env.step({lucy: 30, pete: 30})[1] == {lucy: 32, pete: 32}


@given(st.integers(1, 40), st.integers(0, 40))
def test_best_replies_slide_just_when_the_bonus_exceeds_the_step(step, bonus):
    game = TravelersDilemma(claim_step=step, bonus=bonus)
    last = ecoenvs.rollout(game, "best-reply", episodes=1)["claim"][0]
    assert last == (2 + 98 % step if bonus > step else 100)


def test_without_recall_there_is_nothing_to_reply_to():
    assert ecoenvs.rollout(TravelersDilemma(recall=False), "best-reply", 1)["return"] == 10_000


def test_a_game_needs_two_claims():
    with pytest.raises(ValueError, match="claim_step must reach lowest"):
        TravelersDilemma.from_keywords(claim_step=99)
