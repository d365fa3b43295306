"""Small nodes that spell out a fused op reach it, and lookalikes keep their meaning."""

import numpy as np
import pytest
from harness import assert_match, floats, ints, model, on_cpu, ops_in, session

LOWEST = float(np.finfo(np.float32).min)
CONSTANTS = {
    "zero": 0.0,
    "half": 0.5,
    "one": 1.0,
    "two": 2.0,
    "three": 3.0,
    "eps": 1e-5,
    "root2": 2**0.5,
    "root_half": 0.5**0.5,
    "cubic": 0.044715,
    "slope": (2 / np.pi) ** 0.5,
    "lowest": LOWEST,
    "nothing": -np.inf,
    "ones": np.ones((1, 1, 1, 1), np.float32),
    "first": ints(0),
    "last": ints(-1),
    "last2": ints(1, 2),
    "end": ints(99),
    "w": floats(4),
    "b": floats(4),
    "b1": floats(1),
    "matrix": floats(4, 4),
    "rows": floats(3, 1),
}
X = {"x": floats(2, 3, 4)}


def norm(mean="last", variance="last", square="Pow(d, two)"):
    return f"""m = ReduceMean(x, {mean}) d = Sub(x, m) s = {square} v = ReduceMean(s, {variance})
        e = Add(v, eps) r = Sqrt(e) n = Div(d, r) """


RMS = "s = Pow(x, two) v = ReduceMean(s, last) e = Add(v, eps) r = Sqrt(e) "
GATE = "d = Div(x, root2) e = Erf(d) g = Add(e, one) "
SHIFT = "m = ReduceMax(x, first) d = Sub(x, m) e = Exp(d) "

FUSED = [
    ("p = MatMul(x, matrix) y = Add(b, p)", "linear"),
    ("p = MatMul(x, matrix) y = Add(p, b1)", "matmul add"),
    (norm() + "t = Mul(n, w) y = Add(t, b)", "layer_norm"),
    (norm(square="Mul(d, d)") + "y = Add(b, n)", "layer_norm"),
    (norm("last2", "last2") + "y = Identity(n)", "layer_norm"),
    (norm() + "t = Mul(rows, n) y = Add(t, b)", "layer_norm multiply add"),
    (norm() + "t = Add(n, b) y = Mul(t, w)", "layer_norm multiply"),
    (norm() + "t = Mul(n, w) u = Add(t, b) y = Add(u, x)", "layer_norm add"),
    (norm() + "y = Sub(n, m)", "mean layer_norm subtract"),
    (norm(mean="first") + "y = Identity(n)", "mean subtract rms_norm"),
    (RMS + "i = Div(one, r) n = Mul(x, i) y = Mul(w, n)", "rms_norm"),
    (RMS + "i = Reciprocal(r) y = Mul(i, x)", "rms_norm"),
    (GATE + "p = Mul(x, g) y = Mul(p, half)", "gelu"),
    (GATE + "p = Mul(half, g) y = Mul(x, p)", "gelu"),
    ("d = Mul(root_half, x) e = Erf(d) g = Add(one, e) p = Mul(x, half) y = Mul(p, g)", "gelu"),
    (
        """c = Pow(x, three) a = Mul(c, cubic) s = Add(x, a) u = Mul(s, slope) t = Tanh(u)
        g = Add(t, one) p = Mul(x, half) y = Mul(p, g)""",
        "gelu",
    ),
    ("s = Sigmoid(x) y = Mul(s, x)", "silu"),
    (SHIFT + "s = ReduceSum(e, first) y = Div(e, s)", "softmax"),
]
LOOKALIKES = [
    norm("first", "first") + "y = Identity(n)",
    norm(square="Pow(d, one)").replace("eps", "three") + "y = Identity(n)",
    GATE + "p = Mul(x, g) y = Mul(p, two)",
    GATE.replace("one", "ones") + "p = Mul(x, g) y = Mul(p, half)",
    GATE.replace("root2", "two") + "p = Mul(x, g) y = Mul(p, half)",
    SHIFT + "s = ReduceSum(e, last) y = Div(e, s)",
    "p = MatMul(x, matrix) q = Add(p, b) y = Mul(p, q)",
]


def called(nodes, feed, traced, opset=18):
    source = model(nodes, feed, opset=opset, **CONSTANTS)
    outputs, events = traced(lambda: session(source).run(None, feed))
    assert_match(outputs, on_cpu(source).run(None, feed))
    return ops_in(event for event in events if event["args"]["device"] == "acme:0")


@pytest.mark.parametrize(("nodes", "ops"), FUSED)
def test_it_reaches_the_fused_op(nodes, ops, traced):
    assert sorted(called(nodes, X, traced)) == sorted(ops.split())


@pytest.mark.parametrize("nodes", LOOKALIKES)
def test_a_lookalike_stays_as_it_is(nodes, traced):
    fused = {"layer_norm", "rms_norm", "gelu", "softmax", "linear"}
    assert not fused & set(called(nodes, X, traced))


HEADS = {
    "q": floats(2, 3, 5, 4),
    "k": floats(2, 3, 4, 6),
    "v": floats(2, 3, 6, 2),
    "mask": floats(2, 1, 1, 6),
    "sees": np.tri(5, 6, -1, bool),
}
PLAIN = "s = MatMul(q, k) d = Div(s, two) "
WEIGH = " p = Softmax(t) y = MatMul(p, v)"
# What PyTorch exports for scaled_dot_product_attention.
SCALED = """n = Shape(q) e = Slice(n, last, end) f = Cast<to=1>(e) r = Sqrt(f) i = Div(one, r)
    h = Sqrt(i) a = Mul(q, h) c = Mul(k, h) s = MatMul(a, c) t = Add(s, mask) p = Softmax(t)
    bad = IsNaN(p) g = Where(bad, zero, p) y = MatMul(g, v)"""
# How ONNX defines its Attention.
GUARDED = """s = MatMul(q, k) c = Cast<to=1>(s) t = Add(c, mask) p = Softmax(t) i = Identity(p)
    top = ReduceMax(mask, last) low = CastLike(nothing, mask) bad = Equal(top, low)
    z = CastLike(zero, i) g = Where(bad, z, i) y = MatMul(g, v)"""
COUNTED = """s = MatMul(q, k) p = Softmax(s) top = ReduceMax(mask, last) bad = Equal(top, first)
    g = Where(bad, zero, p) y = MatMul(g, v)"""


@pytest.mark.parametrize(
    ("nodes", "changes", "fuses"),
    [
        ("t = MatMul(q, k)" + WEIGH, {}, True),
        (PLAIN + "t = Add(mask, d)" + WEIGH, {}, True),
        (PLAIN + "u = Where(sees, d, lowest) t = Add(u, mask)" + WEIGH, {}, True),
        (PLAIN + "t = Where(sees, lowest, d)" + WEIGH, {}, True),
        (SCALED, {}, True),
        (GUARDED, {"mask": np.where(HEADS["sees"], 0, -np.inf).astype(np.float32)}, True),
        (GUARDED.replace("mask, last", "mask, first"), {}, False),
        (COUNTED, {"mask": ints(1, 0)}, False),
        (SCALED, {"mask": np.where(HEADS["sees"], 0, -np.inf).astype(np.float32)}, True),
        (SCALED, {"k": floats(2, 1, 4, 6)}, False),
        (PLAIN + "t = Where(sees, d, one)" + WEIGH, {}, False),
        (PLAIN + "t = Add(d, mask)" + WEIGH, {"mask": floats(2, 1, 1, 1, 6)}, False),
        (PLAIN + "p = Softmax<axis=2>(d) y = MatMul(p, v)", {}, False),
    ],
)
def test_attention_is_fused_where_it_means_the_same(nodes, changes, fuses, traced):
    ops = called(nodes, HEADS | changes, traced)
    assert ("attention" in ops, "matmul" in ops) == (fuses, not fuses)


def test_an_old_softmax_spans_the_later_axes(traced):
    assert "attention" not in called("t = MatMul(q, k)" + WEIGH, HEADS, traced, opset=11)
