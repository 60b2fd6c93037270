"""What depends on the card: the path, and the length of a launch."""

from dataclasses import replace

import numpy as np
import pytest

from harness_implementations.gpu.geometry import GPU
from tests.gpu.problems import SETTINGS, assert_follows, flat, make, train

T4 = replace(GPU, multiprocessors=40, float64_ratio=32)
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
ADAM = SETTINGS[0]


def test_slow_float64_is_spread_over_the_card():
    moons = ((2, 4, 2), 5000)
    assert GPU.path(*moons, FLOAT64) == T4.path(*moons, FLOAT32) == "resident"
    assert T4.path(*moons, FLOAT64) == "tiled"


def test_a_smaller_card_turns_to_products_sooner():
    digits = ((64, 32, 10), 60_000, FLOAT32)
    assert (GPU.path(*digits), T4.path(*digits)) == ("tiled", "layered")


def test_chunks_shrink_with_the_cards_rate():
    wide = (784, 128, 10)
    assert min(GPU.chunk_rows(wide, FLOAT64), T4.chunk_rows(wide, FLOAT32)) > 60_000
    assert T4.chunk_rows(wide, FLOAT64) == T4.chunk_rows(wide, FLOAT32) // 32
    assert T4.chunk_rows((10**6, 10**6), FLOAT64) == 1


def test_a_long_resident_run_is_split_and_changes_no_bit(emulated, cpu):
    problem = make(11, (2, 2, 3, 3), "float32")
    whole = train(emulated.network, *problem, steps=12, batch=4, **ADAM)
    cpu.geometry = replace(GPU, resident_steps=5)
    cpu.launches.clear()
    in_parts = train(emulated.network, *problem, steps=12, batch=4, **ADAM)
    assert [launch.name for launch in cpu.launches].count("resident") == 3
    np.testing.assert_array_equal(flat(in_parts), flat(whole))


@pytest.mark.parametrize("batch", [70, 147])
def test_the_layered_path_adds_up_its_chunks(emulated, cpu, batch):
    layers = (400, 11, 5, 3)
    cpu.geometry = replace(GPU, multiprocessors=4, product_work=401 * 11 * 16)
    assert cpu.geometry.chunk_rows(layers, FLOAT32) == 64
    assert_follows(emulated.network, 147, layers, "float32", batch, ADAM)
    ends_of_forward_passes = [x for x in cpu.launches if x.name in ("output", "outputs", "deltas")]
    assert len(ends_of_forward_passes) == {70: 2 + 2 + 1 + 2, 147: 3 * 3}[batch] + 3  # And predict.
