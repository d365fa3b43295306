"""Runs one function on Paddle's CPU and on the device."""

import numpy as np
import paddle
import pytest
import tenon
from numpy.testing import assert_allclose, assert_array_equal

DEVICE = tenon.paddle.device()
BACKEND = tenon.current_device().partition(":")[0]
# Those of the backend's primitives.
DTYPES = next(kernel["dtypes"] for kernel in tenon.kernels(BACKEND) if kernel["op"] == "full")


def needs(dtype):
    return pytest.mark.skipif(dtype not in DTYPES, reason=f"the backend has no {dtype}")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw(rng, shape, dtype="float32"):
    """Floats that are far from 0 and from each other; small integers, so that some are equal."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if np.dtype(dtype).kind in "iu":
        return np.asarray(rng.integers(1, 9, shape), dtype)
    if np.dtype(dtype).kind == "c":
        return np.asarray(draw(rng, shape, "float64") + 1j * draw(rng, shape, "float64"), dtype)
    count = int(np.prod(shape))
    sizes = (rng.permutation(count).reshape(shape) + 0.8 * rng.random(shape)) / max(count, 1)
    return np.asarray((0.25 + 2 * sizes) * rng.choice([-1, 1], shape), dtype)


# Paddle keeps facts about a program under its id(). A later program at the same address would get
# them, and now and then crash, on Paddle's own CPU too.
_never_freed = []


def to_static(function, full_graph=True):
    paddle.base.core.clear_executor_cache()  # Each executor has threads.
    _never_freed.append(paddle.jit.to_static(function, full_graph=full_graph))
    return _never_freed[-1]


def as_static(function):
    """The same for a function of any number of tensors."""

    def program(tensors):
        return function(*tensors)

    return lambda *tensors: to_static(program)(tensors)


def results(device, function, arrays, gradients, static):
    """The outputs, and then the gradients of the float inputs under seeded weights."""
    paddle.set_device(device)
    inputs = [
        paddle.to_tensor(x, stop_gradient=not gradients or x.dtype.kind not in "fc") for x in arrays
    ]
    outputs = (as_static(function) if static else function)(*inputs)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    if gradients:
        rng = np.random.default_rng(0)
        ends = [y for y in outputs if y.is_floating_point() or y.is_complex()]
        weights = [paddle.to_tensor(draw(rng, y.shape, y.numpy().dtype)) for y in ends]
        paddle.autograd.backward(ends, weights)
        outputs += [x.grad for x in inputs if x.grad is not None]
    assert all(y.place.is_custom_place() == (device != "cpu") for y in outputs)
    return [y.numpy() for y in outputs]


def assert_matches(function, *arrays, static=False, gradients=True, tolerance=2e-5):
    expected = results("cpu", function, arrays, gradients, static)
    actual = results(DEVICE, function, arrays, gradients, static)
    assert [(y.shape, y.dtype) for y in actual] == [(y.shape, y.dtype) for y in expected]
    for ours, theirs in zip(actual, expected):
        if tolerance and ours.dtype.kind in "fc":
            assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
        else:
            assert_array_equal(ours, theirs)
