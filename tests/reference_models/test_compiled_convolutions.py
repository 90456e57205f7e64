"""Rounding changes what a network learns, so the published entries need these exact bits."""

import hashlib
import importlib

import numpy as np
import pytest

binding = pytest.importorskip("llvmlite.binding")
kernels = importlib.import_module(
    "mil_benchmarks.reference_models.networks.compiled_convolutions.kernels"
)


def outputs_and_gradients(kernels, side, channels, without_gradient=()):
    random = np.random.RandomState(0)

    def draw(*shape):
        return random.uniform(-1, 1, shape).astype(np.float32)

    images = draw(3, side, side, channels)
    shapes = (3, side // 2, side // 2, 64), (3, side // 4 - 1, side // 4 - 1, 32)
    filled = [np.empty(shape, kind) for shape in shapes for kind in (np.float32, np.uint8)]
    kernels.forward(images, draw(4 * channels + 1, 64), draw(16, 64, 32), draw(32), *filled)
    hidden, hidden_winners, _, output_winners = filled
    gradient = draw(*shapes[1]).clip(0)
    gradient[list(without_gradient)] = 0
    kept = hidden, hidden_winners, output_winners, gradient
    return [*filled, *kernels.backward(images, draw(32, 9 * 64), *kept)]


@pytest.mark.parametrize(
    ("side", "channels", "without_gradient", "released"),
    [
        (28, 1, (), "519d1fcc30e5"),
        (32, 3, (), "9e7a88732c9b"),
        (11, 2, (), "771fe5558f51"),
        (28, 1, (1,), "2b2e8e63b6eb"),
    ],
)
def test_the_kernels_round_as_they_did_in_the_release(side, channels, without_gradient, released):
    is_x86 = binding.get_process_triple().startswith("x86_64")
    if is_x86 and not binding.get_host_cpu_features().get("fma"):
        pytest.skip("This processor rounds each product before it adds it.")
    arrays = outputs_and_gradients(kernels, side, channels, without_gradient)
    assert hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest()[:12] == released
