"""What ONNX's node tests leave out: old opsets, views of views, and odd shapes and attributes."""

import numpy as np
import pytest
from harness import RANDOM, assert_match, floats, ints, model, on_cpu, ops_in, session

X = {"x": floats(2, 3, 4)}
IMAGE = {"x": floats(2, 4, 5, 7)}
NO_ROWS = {"x": floats(0, 3, 4)}
BIG = 2**63 - 1


def case(nodes, feed, opset=18, outputs="y", **constants):
    return pytest.param(model(nodes, feed, outputs, opset, **constants), feed, id=nodes[:70])


CASES = [
    case("y = Softmax<axis=1>(x)", X, 11),
    case("y = LogSoftmax<axis=0>(x)", X, 11),
    case("u = Unsqueeze<axes=[0,-1]>(x) y = Squeeze<axes=[0]>(u)", X, 11),
    case("y, z = Split<axis=-1, split=[1,3]>(x)", X, 11, "y z"),
    case("y = ReduceSum<axes=[0,-1], keepdims=0>(x)", X, 11),
    case("y = Clip<min=-0.5>(x)", X, 10),
    case("y = Slice<starts=[1], ends=[99], axes=[2]>(x)", X, 9),
    case("y = Pad<pads=[1,0,2,0,1,1], value=3.0>(x)", X, 10),
    case("y, i = TopK<k=2, axis=1>(x)", X, 9, "y i"),
    case("y = Slice(x, s, e, a, t)", X, s=ints(BIG), e=ints(-BIG - 1), a=ints(2), t=ints(-3)),
    case("y = Slice(x, s, e, a, t)", X, s=ints(1), e=ints(BIG), a=ints(1), t=ints(2**40)),
    case("y = Slice(x, s, e, a, t)", NO_ROWS, s=ints(-1), e=ints(-9), a=ints(0), t=ints(-1)),
    case('y = Pad<mode="reflect">(x, p)', IMAGE, p=ints(1, 2, -1, 3, 0, 1, 2, -2)),
    case('y = Pad<mode="edge">(x, p)', NO_ROWS, p=ints(0, 1, 1, 0, 1, 1)),
    case("y = Pad(x, p)", X, p=ints(0, 0, -1, 0, 0, 1)),
    case("y = Tile(x, r)", NO_ROWS, r=ints(2, 0, 3)),
    case("n = Neg(i) y = Gather<axis=1>(x, n)", X | {"i": ints(1, -2, 3).reshape(3, 1)}),
    case("y = Gather<axis=-1>(x, i)", X | {"i": np.array(-4, np.int32)}),
    case("y = Gather(x, i)", X | {"i": ints()}),
    case("y = GatherElements<axis=1>(x, i)", X | {"i": ints(-1, 0).reshape(1, 1, 2)}),
    case("y = GatherND<batch_dims=1>(x, i)", X | {"i": ints(-1, 2, 0, -4).reshape(2, 1, 2)}),
    case("y = ScatterND(x, i, u)", X | {"i": ints(-1, 2).reshape(1, 2), "u": floats(1, 4)}),
    case(
        "y = ScatterElements<axis=2>(x, i, u) z = Neg(x)",
        X | {"i": ints(-1, 0).reshape(1, 2, 1), "u": floats(1, 2, 1)},
        outputs="y z",
    ),
    case("y = Add(x, c)", {"x": np.array(2, np.float32)}, c=floats(1, 1)),
    case("y = Where(c, a, b)", {"c": np.array([True, False])}, a=np.int32(1), b=np.int32(2)),
    case(
        "y = Conv<group=2, strides=[2], pads=[1,2]>(x, w, b)",
        {"x": floats(2, 4, 9)},
        w=floats(6, 2, 3),
        b=floats(6),
    ),
    case('y = Conv<auto_pad="SAME_LOWER", strides=[2,3]>(x, w)', IMAGE, w=floats(3, 4, 2, 4)),
    case("y = Conv<dilations=[2,1], pads=[0,1,2,3]>(x, w)", IMAGE, w=floats(3, 4, 2, 4)),
    case(
        "y = ConvTranspose<group=2, strides=[2,3], pads=[1,0,0,2], output_padding=[1,0]>(x, w, b)",
        IMAGE,
        w=floats(4, 3, 3, 2),
        b=floats(6),
    ),
    case("y = MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,1], ceil_mode=1>(x)", IMAGE),
    case('y = AveragePool<kernel_shape=[2,3], auto_pad="SAME_UPPER", strides=[2,2]>(x)', IMAGE),
    case(
        'y = Resize<mode="linear">(x, r, s)', IMAGE, 11, r=floats(0), s=np.float32([1, 1, 2, 0.6])
    ),
    case(
        'y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, "", s)',
        IMAGE,
        s=np.float32([1, 1, 1.5, 2]),
    ),
    case('y = Resize<nearest_mode="floor">(x, "", "", s)', IMAGE, s=ints(2, 4, 11, 3)),
    case("y = Gemm<transA=1, beta=2.0>(a, b, c)", {"a": floats(3, 2)}, b=floats(3, 4), c=floats(4)),
    case("y = ReduceMax(x, a)", {"x": np.zeros((2, 0), np.int32)}, a=ints(1)),
    case("y = CumSum<exclusive=1, reverse=1>(x, a)", X, a=np.int64(1)),
    case("y = Sign(x)", {"x": np.float32([np.nan, -3, 0, np.inf])}),
    case("y = Identity(x) z = Identity(y)", X, outputs="y z"),
    case("y = Neg(c) unused = Relu(x)", X, c=floats(100)),
]


@pytest.mark.parametrize(("source", "feed"), CASES)
def test_it_gives_what_the_cpu_provider_does(source, feed):
    assert_match(session(source).run(None, feed), on_cpu(source).run(None, feed))


@pytest.mark.parametrize(
    ("nodes", "x", "other", "expected"),
    [
        ("y = Pow(x, c)", [900, 20000], np.float32(1.1), [1777, 53856]),
        ("y = Pow(x, c)", [-1, -1], ints(2049, 2050), [-1, 1]),
        ("y = Gemm<alpha=0.01>(x, c)", [[300, 300]], np.float16([[300], [300]]), [[1800]]),
    ],
)
def test_a_16_bit_result_is_rounded_once(nodes, x, other, expected):
    feed = {"x": np.float16(x)}
    outputs = session(model(nodes, feed, c=other), "cpu").run(None, feed)
    assert_match(outputs, [np.float16(expected)], rtol=0)


def test_any_view_can_be_reshaped():
    feed = {"x": floats(4, 1, 6, 2), "wide": ints(1, 1, 1, 1), "step": ints(1), "shape": ints(-1)}
    for _ in range(20):
        order = RANDOM.permutation(4).tolist()
        nodes = f"""e = Expand(x, wide) s = Slice(e, start, end, axis, step)
            t = Transpose<perm={order}>(s) y = Reshape(t, shape)"""
        ours = session(model(nodes, feed, start=ints(0), end=ints(6), axis=ints(2)))
        for _ in range(20):
            wide, step = RANDOM.integers(1, 4, 2)
            view = np.broadcast_to(feed["x"], (4, wide, 6, 2))[:, :, ::step].transpose(order)
            shape = [view.size]
            for factor in RANDOM.integers(1, 5, 3):
                shape[-1:] = (
                    [factor, shape[-1] // factor] if shape[-1] % factor == 0 else shape[-1:]
                )
            given = {"wide": ints(1, wide, 1, 1), "step": ints(step), "shape": ints(*shape)}
            np.testing.assert_array_equal(ours.run(None, feed | given)[0], view.reshape(shape))


def test_views_and_shapes_cost_the_device_nothing(traced):
    nodes = """t = Transpose<perm=[1,0,2]>(x) n = Shape(t) k = Gather(n, first) h = Mul(k, two)
        s = Concat<axis=0>(k, rest) r = Reshape(t, s) f = Cast<to=1>(h) y = Mul(r, f)"""
    source = model(nodes, X, first=ints(0), two=ints(2), rest=ints(2, 2, 2))
    ours = session(source)
    outputs, events = traced(lambda: ours.run(None, X))
    assert_match(outputs, on_cpu(source).run(None, X))
    on_device = [event for event in events if event["args"]["device"] == "acme:0"]
    assert [event["name"] for event in on_device] == ["copy_in", "multiply", "copy_out"]
    assert ops_in(on_device) == ["multiply"]
