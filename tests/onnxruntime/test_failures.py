"""A damaged model, a bad input and a failing device give errors, and never a run on the CPU."""

import numpy as np
import pytest
import tenon
from harness import BUILD, backends, floats, ints, model, python, session

X = {"x": floats(3, 4)}


def test_a_damaged_model_is_an_error(tmp_path, capfd):
    whole = model("y = MatMul(x, w)", X, w=floats(4, 50))
    short_weight = whole.replace(b"\x08\x04\x08\x32", b"\x08\x04\x08\x33")
    assert short_weight != whole
    (tmp_path / "cut.onnx").write_bytes(whole[:-99])
    damaged = [b"no model", tmp_path / "cut.onnx", tmp_path / "missing.onnx", short_weight]
    for source in [*damaged, model("y = Nonsense(x)", X)]:
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            session(source)
    assert "Falling back" not in capfd.readouterr().out


def test_a_wrong_argument_is_named():
    with pytest.raises(tenon.NotFoundError, match="nowhere"):
        session(model("y = Relu(x)", X), "nowhere")
    with pytest.raises(tenon.ArgumentTypeError, match="model is a list"):
        session([])


@pytest.mark.parametrize("backend", backends("acme", "cpu", "opencl"))
@pytest.mark.parametrize("nodes", ["y = Gather(x, i)", "j = Identity(i) y = Gather(x, j)"])
def test_a_bad_index_is_an_error_and_the_next_run_works(nodes, backend):
    ours = session(model(nodes, X | {"i": ints(0)}), backend)
    for bad in ([3], [0, 3], [-4, 1], [2**40, 0]):
        with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*(indices|index|ids)"):
            ours.run(None, X | {"i": ints(*bad)})
        np.testing.assert_array_equal(ours.run(None, X | {"i": ints(-3, 2)})[0], X["x"][[0, 2]])
    assert ours.get_providers()[0] == "TenonExecutionProvider"


@pytest.mark.parametrize(
    ("nodes", "given", "message"),
    [
        ("y = Reshape(x, i)", ints(5, -1), r"Reshape 'y': the shape is \[5, -1\]"),
        ("y = Reshape(x, i)", ints(2**62, 2**62), r"below 2\^63"),
        ("y = Reshape(x, i)", ints(*[1] * 9, 12), "rank 10"),
        ("y = Expand(x, i)", ints(2, 4), r"must broadcast with \[3, 4\]"),
        ("y = Squeeze(x, i)", ints(1), "extent in .* is not 1"),
        ("y = Unsqueeze(x, i)", ints(0, 0), "only once"),
        ("y = ReduceSum(x, i)", ints(2), "an axis is 2, but it must be from -2 to 1"),
        ("y = Slice(x, i, i, i, i)", ints(0), "none may be 0"),
        ("y, z = Split(x, i)", ints(1, 1), "must cut an extent of 3 into 2 parts"),
        ("y, z = Split(x, i)", ints(4, -1), "4 elements from 0"),
        ("y = Pad(x, i)", ints(1, 1), "pads has 2 entries, but it must have 4"),
        ("y = Pad(x, i)", ints(-9, 0, 0, 0), "Pad 'y'"),
        ("y = Tile(x, i)", ints(-1, 1), "Tile 'y'"),
        ("y = GatherND(x, i)", ints(0, 4), "indices holds 4"),
        ("y = GatherElements(x, i)", np.zeros((1, 5), np.int64), "5 elements"),
        ("y = ConstantOfShape(i)", ints(2**50), "ConstantOfShape 'y'"),
        ("y = MatMul(x, i)", floats(3, 2), "MatMul 'y': matmul"),
    ],
)
def test_a_bad_input_names_the_node_and_the_rule(nodes, given, message):
    feed = X | {"i": given}
    ours = session(model(nodes, feed))
    used = tenon.memory("acme")["used_bytes"]
    with pytest.raises(Exception, match=message):
        ours.run(None, feed)
    assert tenon.memory("acme")["used_bytes"] == used


FAILING = """
import numpy as np, tenon
from harness import *
x = {"x": floats(3, 4)}
ours = session(model("y = Pad(x, p)", x, p=ints(0, 1, 0, 1)), "xpu_stub")
for _ in range(3):
    try:
        print(np.array_equal(ours.run(None, x)[0], np.pad(x["x"], [(0, 0), (1, 1)])))
    except Exception as error:
        print("xpu_stub:0" in str(error) and "error")
print(ours.get_providers()[0], tenon.fallbacks())
"""


@pytest.mark.skipif(
    not (BUILD / "lib/tenon/plugins/libtenon_xpu_stub.so").exists(),
    reason="xpu_stub was left out of the build",
)
@pytest.mark.parametrize(
    ("fault", "runs"),
    [
        ("launch:2", "True error True"),
        ("copy:2", "error True True"),
        ("copy:3", "error True True"),
        ("lose:2", "True error error"),
    ],
)
def test_a_failing_device_is_an_error_even_where_fallback_is_allowed(fault, runs):
    done = python(FAILING, XPU_STUB_FAULT=fault, TENON_FALLBACK="silent")
    assert done.stdout.split() == [*runs.split(), "TenonExecutionProvider", "[]"]
