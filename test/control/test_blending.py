import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.topics import TICK
from hivla_ros.control.blending import Chunk, ChunkBlender


@pytest.mark.parametrize('delay', [0, 3])
def test_weights_are_acts_whatever_the_delay(delay):
    chunks, blender = np.random.default_rng(0).normal(size=(30, 10, 2)), ChunkBlender(True, 0.01)
    chunks[:, :, 1] = 0  # An exact zero is a prediction like any other.
    for step in range(delay, 30):
        blender.add(Chunk(chunks[step - delay], (step - delay) * TICK, 1 / TICK))
        oldest_first = [chunks[t, step - t] for t in range(max(0, step - 9), step - delay + 1)]
        weights = np.exp(-0.01 * np.arange(len(oldest_first)))
        np.testing.assert_allclose(
            blender.target(step * TICK), np.average(oldest_first, 0, weights), atol=1e-9
        )


@given(
    st.lists(st.floats(0, 0.5), min_size=1, max_size=8),
    st.sampled_from([25, 30, 50]),
    st.booleans(),
)
def test_chunks_that_agree_give_their_path_in_any_order_of_arrival(ages, rate, ensembling):
    blender, now = ChunkBlender(ensembling, 0.01), 1e6
    for age in ages:
        blender.add(Chunk((np.arange(30) / rate - age)[:, None], now - age, rate))
    np.testing.assert_allclose(blender.target(now), 0, atol=1e-6)


def test_without_ensembling_the_newest_observation_wins():
    blender = ChunkBlender(False, 0.01)
    blender.add(Chunk(np.ones((9, 1)), 0.1, 25))
    blender.add(Chunk(np.zeros((9, 1)), 0.0, 25))
    assert blender.target(0.2) == 1
    assert blender.target(0.5) is None
