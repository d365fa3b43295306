"""What the provider leaves to ONNX Runtime is counted and obeys the policy; the rest runs well."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
import tenon
from harness import (
    as_written,
    assert_match,
    backends,
    floats,
    ints,
    model,
    on_cpu,
    ops_in,
    session,
    uploaded,
)

X = {"x": floats(2, 3)}
MIXED = model("a = Tanh(x) b = Asin(a) c = Mul(a, b) d = Atan(c) e = Atan(x) y = Sum(a, d, e)", X)


def count(op):
    return sum(each["count"] for each in tenon.fallbacks() if each["op"] == op)


def test_what_is_left_is_counted_at_load_and_in_each_run(traced):
    tenon.configure(fallback="warn")
    with pytest.warns(tenon.TenonWarning, match="Asin|Atan"):
        ours = session(MIXED)
    before = count("Asin"), count("Atan")
    assert min(before) > 0
    outputs, events = traced(lambda: ours.run(None, X))
    assert_match(outputs, on_cpu(MIXED).run(None, X))
    assert ops_in(events) == ["tanh", "multiply", "add", "add"]
    assert (count("Asin"), count("Atan")) == (before[0] + 1, before[1] + 2)

    tenon.configure(fallback="error")
    with pytest.raises(Exception, match="TENON_FALLBACK=error"):
        ours.run(None, X)


@pytest.mark.parametrize(
    ("nodes", "feed", "reason"),
    [
        ("y = Asin(x)", X, "Asin: cannot run on acme:0: the provider has no translation"),
        ("y = Exp(x)", {"x": np.ones(2)}, "Exp: .* lacks exp for float64"),
        ("y = Cast<to=11>(x)", X, "Cast: .* lacks cast for float64"),
        ("y = Cast<to=8>(x)", X, "'y' is not a tensor of a dtype"),
        ("y = Relu(x)", {"x": floats(*[1] * 10)}, "'x' is not a tensor of a dtype and rank"),
        (
            "y = MaxPool<kernel_shape=[2], dilations=[2]>(x)",
            {"x": floats(1, 1, 5)},
            "MaxPool: .* dilations is 2, but the provider takes only 1",
        ),
    ],
)
def test_forbidden_fallback_names_the_op_and_the_reason(nodes, feed, reason):
    with pytest.raises(tenon.UnsupportedError, match=reason):
        session(model(nodes, feed))


def test_a_denied_op_is_not_claimed_and_not_fused_into(traced):
    tenon.configure(deny_kernels="tanh,silu")
    with pytest.raises(tenon.UnsupportedError, match="Tanh: .* lacks tanh"):
        session(model("y = Tanh(x)", X))
    ours = session(model("s = Sigmoid(x) y = Mul(x, s)", X))
    assert ops_in(traced(lambda: ours.run(None, X))[1]) == ["sigmoid", "multiply"]


def test_a_function_that_onnx_runtime_expands_is_no_fallback():
    feed = X | {"labels": ints(2, 0)}
    source = model("r = Relu(x) l = NegativeLogLikelihoodLoss(r, labels) y = Neg(l)", feed)
    assert_match(session(source).run(None, feed), on_cpu(source).run(None, feed))


def test_subgraphs_are_divided_and_counted_too(traced):
    nodes = """r = Relu(x) l = NegativeLogLikelihoodLoss(r, labels)
        i = If<then_branch = a () => (float[?,?] t) { p = Mul(r, w) t = Acos(p) },
               else_branch = b () => (float[?,?] e) { e = Add(r, l) }>(c)
        y = Neg(i)"""
    feed = X | {"labels": ints(2, 0), "c": np.array(True)}
    source = model(nodes, feed, w=floats(3) / 100)
    tenon.configure(fallback="silent")
    ours = session(source)
    for c, op in [(True, "multiply"), (False, "add")]:
        feed["c"] = np.array(c)
        before = count("If"), count("Acos")
        outputs, events = traced(lambda: ours.run(None, feed))
        assert_match(outputs, on_cpu(source).run(None, feed))
        assert ops_in(events)[-2:] == [op, "negative"]
        assert (count("If"), count("Acos")) == (before[0] + 1, before[1] + 1)
    assert count("Mul") == count("Add") == 0


def test_weights_are_uploaded_once_and_freed_with_the_session(traced):
    weight = floats(3, 3000)
    source = model("a = MatMul(x, w) t = Transpose(w) y = MatMul(a, t)", X, w=weight)
    used = tenon.memory("acme")["used_bytes"]
    ours, events = traced(lambda: session(source))
    assert uploaded(events) == weight.nbytes
    for batch in (2, 7, 0, 1):
        feed = {"x": floats(batch, 3)}
        outputs, events = traced(lambda feed=feed, ours=ours: ours.run(None, feed))
        assert_match(outputs, [feed["x"] @ weight @ weight.T], atol=0.01)
        assert uploaded(events) == feed["x"].nbytes
    del ours
    assert tenon.memory("acme")["used_bytes"] == used


@pytest.mark.parametrize("backend", backends("acme", "cpu", "opencl"))
def test_concurrent_runs_keep_their_results_and_failures_apart(backend):
    table = floats(50, 64)
    ours = session(model("n = Abs(i) y = Gather(t, n)", {"i": ints(0)}, t=table), backend)

    def work(thread):
        for step in range(25):
            index = (np.arange(thread + step + 1) * 7) % 50
            if thread == 0:
                with pytest.raises(Exception, match="777"):
                    ours.run(None, {"i": ints(777)})
            np.testing.assert_array_equal(ours.run(None, {"i": index})[0], table[index])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize("by_name", [True, False])
def test_one_set_of_options_serves_several_devices(by_name, traced, monkeypatch):
    if not by_name:  # As in ONNX Runtime 1.24.
        monkeypatch.setattr(onnxruntime, "get_available_providers", list)
    options = as_written()
    source = model("y = Relu(x)", X)
    for backend in ("acme", "cpu", "acme"):
        with tenon.backend(backend):
            ours = tenon.onnxruntime.session(source, options=options)
        assert isinstance(ours, onnxruntime.InferenceSession)
        events = traced(lambda ours=ours: ours.run(None, X))[1]
        assert {event["args"]["device"] for event in events} == {f"{backend}:0"}
