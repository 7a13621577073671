"""The short cuts that the interfaces take must change nothing that users see."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.api.adapters.dicts import one_each
from ecoenvs.core.run.buffer_pool import BufferPool


@given(st.integers(0, 2**32), st.integers(0, 200), st.sampled_from([0, 0.05, 0.5, 1]))
def test_each_row_gets_a_dict_of_its_own_values(seed, count, varied):
    rng = np.random.default_rng(seed)
    differs = rng.random(200) < varied
    columns = {
        "rain": np.where(differs, rng.random(200), 0.25),
        "dead": differs,
        "position": rng.integers(9, size=(200, 2)),
    }
    rows = rng.permutation(200)[:count]
    dicts = one_each(columns, rows)
    assert len({id(one) for one in dicts}) == count
    for row, one in zip(rows, dicts, strict=True):
        assert list(one) == list(columns) and one["dead"] is bool(differs[row])
        assert one["rain"] == columns["rain"][row]
        assert np.array_equal(one["position"], columns["position"][row])
        assert not np.shares_memory(one["position"], columns["position"])


def test_a_view_and_a_body_are_split_alike():
    parts = {"view": np.arange(24).reshape(3, 2, 4), "body": np.arange(6.0).reshape(3, 2)}
    first, second = one_each(parts, np.array([2, 0]))
    assert first["body"].tolist() == [4, 5] and np.array_equal(second["view"], parts["view"][0])


@pytest.mark.parametrize(
    "hold", [lambda a: a, lambda a: a[1][2:].T, memoryview, lambda a: np.asarray(a.data)[0]]
)
def test_memory_is_lent_again_only_once_nothing_can_reach_it(hold):
    buffers = BufferPool(np.zeros((4, 5), np.float32))
    array, address = buffers.lend()
    assert array.ctypes.data == address and array.flags.writeable
    held = hold(array)
    del array
    assert address not in [buffers.lend()[1] for _ in range(6)]
    del held
    assert buffers.lend()[1] == address


def test_an_observation_held_only_by_torch_is_left_alone():
    import torch

    envs = gym.make_vec("ecoenvs/Climate-v0", 64)
    tensor = torch.from_numpy(envs.reset(seed=0)[0][3:])
    before = tensor.clone()
    for _ in range(8):
        envs.step(np.full(64, 2))
    assert torch.equal(tensor, before)


def test_empty_rows_are_zeros_whatever_was_done_to_earlier_observations():
    envs = ecoenvs.make_vec_agents("WorldAL", 2)
    envs.reset(seed=0)
    for _ in range(6):
        seen, *_, info = envs.step(np.zeros(envs.num_envs, int))
        empty = info["id"] == -1
        assert empty.any() and not seen[empty].any() and not info["position"][empty].any()
        seen += 1


@pytest.mark.parametrize("radius", [1, 2, 3, 8, 17, 18, 32])
def test_pixels_are_the_symbols_enlarged(radius):
    rgb, symbols = (
        gym.make_vec("ecoenvs/Climate-v0", 3, observation=kind, view_radius=radius, phase=0.3)
        for kind in ("rgb", "symbols")
    )
    pixels, cells = rgb.reset(seed=1)[0]["view"], symbols.reset(seed=1)[0]["view"]
    scale = pixels.shape[1] // cells.shape[1]
    expected = np.array(rgb.model.palette())[cells].repeat(scale, 1).repeat(scale, 2)
    assert cells.any() and np.array_equal(pixels, expected)
