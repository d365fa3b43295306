"""The ops of release 1.0, over seeded shapes, dtypes and attributes."""

import functools
import os

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
import tenon
from compare import DEVICE, as_static, assert_matches, draw, needs, pick, results
from numpy.testing import assert_allclose, assert_array_equal
from paddle.base import core
from paddle.base.proto import framework_pb2

CASES = range(2 if os.environ.get("SAMPLE") else 10)
NUMBERS = ["float32", "float64", "int32", "int64"]
COMPLEX = ["complex64", "complex128"]
BASIC = [*NUMBERS, *COMPLEX, "bool", "uint8", "int16", "float16"]


def some(*dtypes):
    """Parametrises a test by the dtypes and the cases."""
    wanted = [pytest.param(dtype, case, marks=needs(dtype)) for dtype in dtypes for case in CASES]
    return pytest.mark.parametrize(("dtype", "case"), wanted)


def shape_of_rank(rng, rank):
    return [int(extent) for extent in rng.integers(1, 6, rank)]


def axis_of_rank(rng, rank):
    return int(rng.integers(-max(rank, 1), max(rank, 1)))


def fill_value(rng, dtype):
    return int(rng.integers(0, 100)) if "int" in dtype else float(rng.normal())


def close(dtype):
    """How a call is compared: integers have no gradients, and only float32 sums may differ."""
    tolerance = 2e-5 if dtype in ("float32", "complex64") else 1e-12
    return {"gradients": np.dtype(dtype).kind in "fc", "tolerance": tolerance}


@some(*NUMBERS, "uint8", "int16", "bool")
def test_flatten(rng, static, dtype, case):
    rank = int(rng.integers(0, 6))
    start, stop = sorted(int(axis) for axis in rng.integers(0, max(rank, 1), 2))
    stop -= pick(rng, [0, rank])
    x = draw(rng, shape_of_rank(rng, rank), dtype)
    assert_matches(lambda x: paddle.flatten(x, start, stop), x, static=static, **close(dtype))


@some(*BASIC)
def test_stack(rng, static, dtype, case):
    rank = int(rng.integers(0, 4))
    shape, axis = shape_of_rank(rng, rank), axis_of_rank(rng, rank + 1)
    parts = [draw(rng, shape, dtype) for _ in range(rng.integers(1, 5))]
    assert_matches(lambda *x: paddle.stack(list(x), axis), *parts, static=static, **close(dtype))


def test_stack_grad_skips_a_part_that_needs_none(rng, static):
    parts = [draw(rng, [2, 3]) for _ in range(3)]
    assert_matches(lambda a, b, c: paddle.stack([a, b.detach(), c], 1), *parts, static=static)


@pytest.mark.parametrize("op", ["cummax", "cummin"])
@some(*NUMBERS)
def test_running_extremes(rng, static, op, dtype, case):
    rank = int(rng.integers(0, 5))
    # Paddle's CPU crashes on an axis of rank 0.
    axis = axis_of_rank(rng, rank) if rank and rng.random() < 0.8 else None
    index = pick(rng, ["int32", "int64"])
    x = draw(rng, shape_of_rank(rng, rank), "int32").astype(dtype)
    if "float" in dtype and case % 2:
        x.flat[rng.integers(x.size)] = np.nan
    scan = getattr(paddle, op)
    assert_matches(lambda x: scan(x, axis, index), x, static=static, **close(dtype))


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@some(*NUMBERS, *COMPLEX)
def test_pad3d(rng, static, mode, dtype, case):
    layout = pick(rng, ["NCDHW", "NDHWC"])
    x = draw(rng, shape_of_rank(rng, 5), dtype)
    extents = x.shape[2:] if layout == "NCDHW" else x.shape[1:4]
    limits = np.repeat(extents[::-1], 2) if mode == "reflect" else [7] * 6
    pads = [int(rng.integers(limit)) for limit in limits]
    value = fill_value(rng, dtype)
    assert_matches(lambda x: F.pad(x, pads, mode, value, layout), x, static=static, **close(dtype))


def test_pad3d_takes_integers_crops_and_a_tensor_of_pads(rng, static):
    x = draw(rng, [2, 1, 3, 4, 5], "int64")
    pads = np.int32([1, 2, 0, 1, 2, 0])
    how = {"static": static, "gradients": False}
    assert_matches(lambda x: F.pad(x, [-1, 2, 1, -2, 0, 0], value=7, data_format="NCDHW"), x, **how)
    assert_matches(
        lambda x, pads: F.pad(x, pads, "replicate", data_format="NCDHW"),
        x.astype("float32"),
        pads,
        static=static,
    )


def test_empty_tensors_pass_through(rng, static):
    x = draw(rng, [2, 0, 3])
    assert_matches(lambda x: paddle.stack([x, x], 1), x, static=static)
    assert_matches(lambda x: paddle.flatten(x, 1), x, static=static)
    assert_matches(lambda x: paddle.cummax(x, 2), x, static=static)


def test_a_running_extreme_of_rank_0_is_itself(static):
    outputs = results(DEVICE, lambda x: paddle.cummin(x, -1), [np.array(3, "f4")], False, static)
    assert [y.tolist() for y in outputs] == [3, 0]


@some(*BASIC)
def test_full(rng, static, dtype, case):
    shape, value = shape_of_rank(rng, rng.integers(0, 4)), fill_value(rng, dtype)
    assert_matches(
        lambda x: [paddle.full(shape, value, dtype), paddle.full(shape, x), paddle.ones_like(x)],
        draw(rng, [1]),
        static=static,
        gradients=False,
        tolerance=0,
    )


def test_an_integer_wraps_into_a_narrow_dtype():
    assert paddle.full([1], -1, "uint8").tolist() == [255]


def fill_selected_rows(device, shape, value, dtype, from_tensor):
    """Only the old executor's `fill_constant` reaches the two kernels."""
    paddle.set_device(device)
    place = paddle.CPUPlace() if device == "cpu" else paddle.CustomPlace("tenon", int(device[6:]))
    scope = core.Scope()
    out = scope.var("out").get_selected_rows()
    out.set_rows([4, 1])
    op = framework_pb2.OpDesc(type="fill_constant")
    op.outputs.add(parameter="Out", arguments=["out"])
    code = paddle.base.framework.convert_np_dtype_to_proto_type(np.dtype(dtype))
    op.attrs.add(name="dtype", type=framework_pb2.INT, i=int(code))
    op.attrs.add(name="shape", type=framework_pb2.LONGS, longs=shape)
    op.attrs.add(name="value", type=framework_pb2.FLOAT, f=0 if from_tensor else value)
    if from_tensor:
        scope.var("value").get_tensor().set(np.float32([value]), place)
        op.inputs.add(parameter="ValueTensor", arguments=["value"])
    core.Operator.create(op.SerializeToString()).run(scope, place)
    assert out.get_tensor()._place().is_custom_place() == (device != "cpu")
    return out.rows(), out.height(), np.array(out.get_tensor())


@pytest.mark.parametrize("from_tensor", [False, True])
@some(*BASIC)
def test_full_for_selected_rows(rng, from_tensor, dtype, case):
    call = [2, *shape_of_rank(rng, rng.integers(0, 3))], fill_value(rng, dtype), dtype, from_tensor
    *ours, our_value = fill_selected_rows(DEVICE, *call)
    *theirs, their_value = fill_selected_rows("cpu", *call)
    assert ours == theirs
    assert ours[0] == [4, 1]
    assert_array_equal(our_value, their_value, strict=True)


@some("float32", "float64")
def test_embedding(rng, static, dtype, case):
    table = draw(rng, [7, int(rng.integers(1, 6))], dtype)
    ids = rng.integers(0, 7, shape_of_rank(rng, rng.integers(1, 4)), pick(rng, ["int32", "int64"]))
    padding = pick(rng, [None, 2, -1])
    assert_matches(lambda i, w: F.embedding(i, w, padding), ids, table, static=static)


def sparse_step(device, table, ids, weights, padding=None):
    paddle.set_device(device)
    weight = paddle.create_parameter(table.shape, table.dtype)
    weight.set_value(table)
    looked_up = F.embedding(paddle.to_tensor(ids), weight, padding, sparse=True)
    looked_up.backward(paddle.to_tensor(weights))
    assert weight.grad.is_selected_rows()
    merged = paddle._C_ops.merge_selected_rows(weight.grad)
    paddle.optimizer.SGD(0.5, [weight]).step()
    # Paddle sorts the merged rows only if some repeat.
    order = np.argsort(merged.rows())
    return weight.grad.rows(), sorted(merged.rows()), merged.numpy()[order], weight.numpy()


@some("float32", "float64")
def test_sparse_gradient_merge_and_update(rng, dtype, case):
    """Under to_static Paddle makes the gradient dense, on any device."""
    table = draw(rng, [30, int(rng.integers(1, 6))], dtype)
    ids = rng.integers(0, 12, shape_of_rank(rng, rng.integers(1, 4)), pick(rng, ["int32", "int64"]))
    weights = draw(rng, [*ids.shape, table.shape[1]], dtype)
    ours, theirs = (sparse_step(where, table, ids, weights) for where in (DEVICE, "cpu"))
    assert ours[:2] == theirs[:2]
    assert_allclose(ours[2], theirs[2], atol=2e-5)
    assert_allclose(ours[3], theirs[3], atol=2e-5)
    assert_array_equal(ours[3][12:], table[12:])


@pytest.mark.parametrize("uses", ["sparse sparse", "sparse dense", "dense sparse"])
@pytest.mark.parametrize("how", ["one_pass", "two_passes", "static"])
@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=needs("float64"))])
def test_two_gradients_of_a_table_add_up(rng, uses, how, dtype):
    table, ids = draw(rng, [9, 3], dtype), rng.integers(0, 6, [2, 5])

    def step(device):
        paddle.set_device(device)
        weight = paddle.create_parameter(table.shape, dtype)
        weight.set_value(table)
        sparse = [use == "sparse" for use in uses.split()]

        def loss(rows, which):
            return sum(F.embedding(rows[i], weight, sparse=sparse[i]).square().sum() for i in which)

        for which in [(0,), (1,)] if how == "two_passes" else [(0, 1)]:
            function = functools.partial(loss, which=which)
            function = as_static(function) if how == "static" else function
            function(paddle.to_tensor(ids)).backward()
        paddle.optimizer.SGD(0.25, [weight]).step()
        return weight.numpy()

    counts = np.bincount(ids.ravel(), minlength=9)[:, None]
    assert_allclose(step(DEVICE), table * (1 - counts / 2), atol=1e-5)


def test_a_sparse_update_leaves_the_padding_row(rng):
    table, ids = draw(rng, [4, 3]), np.int64([1, 2])
    after = sparse_step(DEVICE, table, ids, np.ones([2, 3], "float32"), padding=2)[3]
    assert_allclose(after, table - np.float32([[0], [0.5], [0], [0]]))


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("flatten", lambda x: x.flatten(1)),
        ("flatten_grad", lambda x: x.flatten(1)),
        ("stack_grad", lambda x: paddle.stack([x, x])),
        ("cummax_grad", lambda x: paddle.cummax(x, 1)),
        ("cummin_grad", lambda x: paddle.cummin(x, 1)),
        ("pad3d_grad", lambda x: F.pad(x, [1] * 6, "circular", data_format="NCDHW")),
    ],
)
def test_a_program_calls_tenons_op(rng, op, function):
    tenon.configure(deny_kernels=op)
    try:
        with pytest.raises(Exception, match=f"tenon: {op}.*TENON_DENY_KERNELS"):
            assert_matches(function, draw(rng, [2, 2, 2, 2, 2]), static=True)
    finally:
        tenon.configure(deny_kernels=None)
