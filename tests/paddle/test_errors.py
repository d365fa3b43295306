"""Failures and fallback, as a user of Paddle meets them."""

import threading

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
import tenon
from compare import BACKEND, DEVICE, DTYPES, as_static, assert_matches, draw
from numpy.testing import assert_allclose, assert_array_equal
from test_kernels import optimise


def count(op):
    return sum(record["count"] for record in tenon.fallbacks() if record["op"] == op)


def test_a_broken_rule_is_a_value_error(static):
    def pad(x):
        return F.pad(x, [4, 0, 0, 0, 0, 0], "reflect", data_format="NCDHW")

    with pytest.raises(ValueError, match=r"tenon: pad3d: paddings\[0\] is 4, but reflect"):
        (as_static(pad) if static else pad)(paddle.ones([1, 1, 2, 2, 4]))


def test_a_value_that_no_integer_holds_is_an_error():
    with pytest.raises(ValueError, match="tenon: .* NaN, but int32 holds"):
        paddle.full([1], float("nan"), "int32")


def test_a_bad_index_names_its_op_and_spoils_nothing_else(static):
    table = paddle.ones([4, 300])
    look_up = as_static(F.embedding) if static else F.embedding
    with pytest.raises(ValueError, match="tenon: .*embedding"):
        look_up(paddle.to_tensor([1, 4]), table).numpy()
    # These would be carved from the failed output, if Paddle kept its memory.
    for rows in (1, 2, 3):
        assert_array_equal(F.embedding(paddle.to_tensor([0] * rows), table).numpy(), 1)
    paddle.device.synchronize()


def test_too_large_a_tensor_is_a_memory_error():
    with pytest.raises(MemoryError, match="tenon: "):
        paddle.zeros([1 << 45])
    assert paddle.ones([2]).tolist() == [1, 1]


def test_memory_goes_back_to_tenon():
    before = tenon.memory()["used_bytes"]
    x = paddle.ones([1 << 20])
    assert tenon.memory()["used_bytes"] >= before + (4 << 20)
    del x
    assert tenon.memory()["used_bytes"] <= before


# Paddle has no kernel for the first, and the adapter declines the others.
LEFT_TO_PADDLE = {
    "atan": paddle.atan,
    "cumsum": lambda x: paddle._C_ops.cumsum(x, 1, False, True, False),
    "pool2d": lambda x: F.adaptive_avg_pool2d(x, 2),
    "cross_entropy_with_softmax": lambda x: F.cross_entropy(
        x.abs(), paddle.ones([2, 3, 5], "int64"), use_softmax=False
    ),
}


@pytest.mark.parametrize("op", LEFT_TO_PADDLE)
def test_paddles_fallback_is_counted(rng, static, fallback_allowed, op):
    before = count(op)
    x = draw(rng, [2, 3, 5, 4])
    function = LEFT_TO_PADDLE[op]
    assert_matches(lambda x: function(x) + x.mean(), x, static=static, gradients=op != "cumsum")
    assert count(op) == before + 1


@pytest.mark.parametrize("op", LEFT_TO_PADDLE)
def test_tenons_policy_alone_forbids_paddles_fallback(static, op):
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})
    function = as_static(LEFT_TO_PADDLE[op]) if static else LEFT_TO_PADDLE[op]
    with pytest.raises(NotImplementedError, match=f"tenon: {op}: .*TENON_FALLBACK=error"):
        function(paddle.ones([2, 3, 5, 4]))


@pytest.mark.parametrize(
    "pool",
    [
        lambda x: F.avg_pool2d(x, 7),
        lambda x: F.max_pool2d(x, 7),
        lambda x: F.avg_pool2d(x, 3, 2, [1, 0, 2, 1], True, exclusive=False),
        lambda x: F.avg_pool2d(x, 3, 2, "SAME", exclusive=False),
    ],
    ids=["wide_average", "wide_maximum", "uneven_pads", "same"],
)
def test_a_window_that_only_paddle_defines_is_left_to_it(rng, static, fallback_allowed, pool):
    before = count("pool2d"), count("pool2d_grad")
    assert_matches(pool, draw(rng, [2, 3, 7, 6]), static=static)
    assert (count("pool2d"), count("pool2d_grad")) == (before[0] + 1, before[1] + 1)


def test_a_step_that_falls_back_updates_its_state(rng, fallback_allowed):
    before = count("adam")
    call = "Adam", {"amsgrad": True, "beta2": 0.5}, draw(rng, [3, 4]), draw(rng, [6, 3, 4])
    assert_allclose(optimise(DEVICE, *call), optimise("cpu", *call), atol=1e-6)
    assert count("adam") == before + 6


def test_ops_on_the_cpu_are_no_fallback():
    paddle.set_device("cpu")
    assert paddle.atan(paddle.zeros([1])).tolist() == [0]


def test_paddle_is_given_the_dtypes_that_the_device_has():
    keys = paddle.base.core._get_all_register_op_kernels("phi")["cummax"]
    ours = " ".join(key for key in keys if "tenon" in key)
    assert ("[float]" in ours, "[double]" in ours) == (True, "float64" in DTYPES)


@pytest.mark.skipif("float64" in DTYPES, reason="the backend has float64")
def test_a_write_through_a_view_survives_fallback(rng, fallback_allowed):
    def function(x):
        x.reshape([-1]).scale_(2)
        return x

    before = count("scale")
    assert_matches(function, draw(rng, [2, 3], "float64"), gradients=False)
    assert count("scale") == before + 1


def test_another_backend_is_refused():
    assert tenon.paddle.device(BACKEND.upper()) == DEVICE == "tenon:0"
    with pytest.raises(tenon.UnavailableError, match=f"started with the backend '{BACKEND}'"):
        tenon.paddle.device("xpu_stub")


def test_streams_events_and_threads_keep_order():
    sums = {}

    def work(number):
        x = paddle.full([1000], number, "float32")
        for _ in range(20):
            x = x + 1
        sums[number] = x.sum().item()

    threads = [threading.Thread(target=work, args=[number]) for number in range(3)]
    for thread in threads:
        thread.start()
    stream = paddle.device.Stream()
    with paddle.device.stream_guard(stream):
        work(3)
        event = stream.record_event()
    event.synchronize()
    assert event.query()
    for thread in threads:
        thread.join()
    assert sums == {number: 1000 * (number + 20) for number in np.arange(4)}
