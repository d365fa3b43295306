import inspect
import json
import os
import pickle
import pydoc
import re
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tenon
from numpy.testing import assert_array_equal
from tenon import _schema, ops

X = np.array([[3, 1, 4], [1, 5, 2]], np.float32)
VOLUME = np.arange(24, dtype=np.float32).reshape(1, 1, 2, 3, 4)


def test_arguments_go_in_order_or_by_name_and_none_takes_the_default():
    for values, indices in (
        ops.cummax(X, 1),
        ops.cummax(axis=1, x=X),
        ops.cummax(X, None, None),
        ops.cummax(**{"".join(["ax", "is"]): np.int8(-1), "x": X}),
    ):
        assert_array_equal(values, [[3, 3, 4], [1, 5, 5]])
        assert_array_equal(indices, [[0, 0, 2], [0, 1, 1]])


def test_a_result_describes_itself():
    out = ops.flatten(X)
    assert isinstance(out, tenon.Tensor)
    assert (out.shape, out.ndim, out.size, out.device) == ((6,), 1, 6, "cpu:0")
    assert out.dtype == np.float32
    assert out.dtype == "float32"
    assert (
        repr(out) == "Tensor([3., 1., 4., 1., 5., 2.], shape=(6,), dtype=float32, device='cpu:0')"
    )
    assert not np.shares_memory(out.numpy(), X)


@pytest.mark.parametrize("dtype", ["int32", "INT32", np.int32, np.dtype("int32")])
def test_a_dtype_is_a_name_or_numpys(dtype):
    assert ops.cummax(X, dtype=dtype)[1].dtype == np.int32


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (2**63 - 1, "int64", 2**63 - 1),
        (np.int64(-(2**63)), "int64", -(2**63)),
        (np.uint64(2**63 - 1), "int64", 2**63 - 1),
        (10**30, "float64", 1e30),
        (-(10**400), "float32", -np.inf),
        (np.complex64(1 + 2j), "complex128", 1 + 2j),
        (np.array(0.5), "float32", 0.5),
        (np.True_, bool, True),
        (-2.9, "int16", -2),
        (ml_dtypes.bfloat16(1.5), ml_dtypes.bfloat16, 1.5),
    ],
)
def test_a_scalar_keeps_its_precision(value, dtype, expected):
    assert ops.full([2], value, dtype).numpy().tolist() == [expected] * 2


@pytest.mark.parametrize("value", [2**63, -(2**63) - 1, -(2**64), np.uint64(2**63), np.nan])
def test_a_scalar_past_the_dtype_is_refused(value):
    with pytest.raises(tenon.InvalidArgumentError, match="full: value"):
        ops.full([1], value, "int64")


@pytest.mark.parametrize("shape", [[3], (3,), 3, np.array([3]), range(3, 4), np.int64(3)])
def test_an_integer_list_is_any_sequence_or_one_integer(shape):
    assert ops.full(shape, 0).shape == (3,)


def test_choices_take_any_letter_case():
    out = ops.pad3d(VOLUME, [1, 1, 0, 0, 0, 0], "Reflect", data_format="ncdhw")
    assert_array_equal(out, np.pad(VOLUME, [(0, 0)] * 4 + [(1, 1)], "reflect"))


def test_thousands_of_inputs_stack_and_come_apart_again():
    parts = [np.full(2, i, np.int32) for i in range(3000)]
    stacked = ops.stack(parts, 1)
    assert_array_equal(stacked, np.stack(parts, 1))
    assert_array_equal(ops.stack_grad(stacked, 1), parts)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: ops.cummax(), TypeError, "cummax: x is missing"),
        (lambda: ops.cummax(X, axes=0), TypeError, "axes.*axis"),
        (lambda: ops.cummax(X, x=X), TypeError, "x is given twice"),
        (lambda: ops.cummax(X, 0, "int64", 1), TypeError, "at most 3"),
        (lambda: ops.cummax("a.npy"), TypeError, "cummax: x: expected a NumPy array.*got str"),
        (lambda: ops.cummax(X, 0.5), TypeError, "axis: expected an integer, got float"),
        (lambda: ops.cummax(X, 2**70), ValueError, "axis: 1180591620717411303424 does not fit"),
        (lambda: ops.cummax(X, 2), ValueError, "cummax: axis is 2"),
        (lambda: ops.cummax(X, dtype=3), TypeError, "dtype: expected a dtype"),
        (lambda: ops.cummax(X.astype(np.longdouble)), tenon.Error, "cummax: x: .*float128"),
        (lambda: ops.cummax(X.astype(object)), TypeError, "x: its dtype is object"),
        (lambda: ops.cummax(np.zeros((1,) * 10)), ValueError, "x: its rank is 10"),
        (lambda: ops.stack(X), TypeError, "expected a list of arrays"),
        (lambda: ops.stack([X, None]), TypeError, r"stack: x\[1\]: .*NoneType"),
        (lambda: ops.full(range(2**40), 0), ValueError, "shape: .*at most 1048576"),
        (lambda: ops.full("12", 0), TypeError, "shape: expected a list of integers"),
        (lambda: ops.full([1], "1"), TypeError, "value: expected a number"),
        (lambda: ops.full([2**60], 0, "uint8"), MemoryError, "full"),
        (lambda: ops.pad3d(VOLUME, [0] * 6, "constant\0"), ValueError, "mode: .*NUL"),
        (lambda: ops.flatten_grad((2, 3), X), TypeError, "flatten_grad: x: .*got tuple"),
        (lambda: ops.merge_selected_rows(X), TypeError, "expected a tenon.SelectedRows"),
        (lambda: ops.cumax, AttributeError, "cummax"),
    ],
)
def test_a_wrong_call_raises_a_tenon_error_that_names_the_argument(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, tenon.Error)


def test_out_takes_arrays_tensors_and_none():
    values = np.zeros_like(X)
    results = ops.cummax(X, 1, out=(values, None))
    assert_array_equal(values, [[3, 3, 4], [1, 5, 5]])
    assert np.shares_memory(results[0].numpy(), values)
    assert_array_equal(results[1], [[0, 0, 2], [0, 1, 1]])
    target = ops.full([6], 0)
    assert ops.flatten(X, out=target) is target
    assert_array_equal(target, X.ravel())


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros(12, np.float32)[::-2],
        lambda: np.zeros(6, ">f4"),
        lambda: np.zeros(25, np.uint8)[1:].view(np.float32),
        lambda: np.zeros(6, "f4,u1")["f0"],
        lambda: memoryview(bytearray(24)).cast("f"),
    ],
)
@pytest.mark.parametrize("backend", ["cpu", "xpu_stub"])
def test_out_may_have_any_layout(make, backend):
    target = make()
    with tenon.backend(backend):
        ops.flatten(X, out=target)
    assert_array_equal(target, X.ravel())


def test_a_list_output_skips_none_and_keeps_the_places():
    last = np.zeros(2, np.float32)
    results = ops.stack_grad(X, 1, out=[None, None, last])
    assert_array_equal(last, [4, 2])
    assert results[:2] == [None, None]
    assert_array_equal(results[2], [4, 2])
    assert ops.stack_grad(X, 1, out=[]) == []


def test_the_input_as_out_means_in_place():
    flat = ops.flatten(X, out=X)
    assert flat.shape == (6,)
    assert np.shares_memory(flat.numpy(), X)
    back = ops.flatten_grad(X, flat, out=flat)
    assert back.shape == X.shape
    assert np.shares_memory(back.numpy(), X)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.broadcast_to(np.float32(0), 6), "read-only"),
        (memoryview(bytes(24)).cast("f"), "read-only"),
        (np.zeros(5, np.float32), r"\[5\].*\[6\]"),
        (np.zeros(6, np.float64), "float64"),
        ([0.0] * 6, "out must be a tuple"),
        (1.0, "got float"),
    ],
)
def test_an_unfit_out_is_refused_and_left_alone(out, message):
    before = np.array(out)
    with pytest.raises(tenon.Error, match=message):
        ops.flatten(X, out=out)
    assert_array_equal(out, before)


def test_help_and_signature_come_from_the_schema():
    signature = "(x, paddings, mode='constant', pad_value=0, data_format='NCDHW', *, out=None)"
    assert str(inspect.signature(ops.pad3d)) == signature
    text = pydoc.render_doc(ops.pad3d, renderer=pydoc.plaintext)
    assert "pad3d(" in text
    assert "mode='constant'" in text
    assert "One of constant, reflect, replicate, circular." in text
    assert {"pad3d", "embedding"} <= set(dir(ops)) & set(ops.__all__)


def test_ops_imports_as_a_module(run_python):
    run_python("import tenon.ops; from tenon.ops import *; assert pad3d is tenon.ops.pad3d")


def test_the_stubs_match_the_schemas():
    committed = Path("python/tenon/ops.pyi").read_text()
    assert committed == _schema.stub_file(), "run `make generate`"
    assert re.findall(r"^def ([a-z]\w*)", committed, re.M) == ops.__all__


def test_kernels_are_those_that_the_command_lists():
    command = [os.environ["TENON_TEST_BUILD"] + "/bin/tenon", "kernels", "--json"]
    listed = json.loads(subprocess.check_output(command))

    def table(rows):
        return {(row["backend"], row["op"]): set(row["dtypes"]) for row in rows}

    assert table(tenon.kernels()) == table(listed)
    assert [row["op"] for row in tenon.kernels("Custom_Device")] == ["flatten_grad"]


def test_ops_and_tensors_survive_pickling():
    assert pickle.loads(pickle.dumps(ops.stack)) is ops.stack
    copy = pickle.loads(pickle.dumps(tenon.from_dlpack(X).to("xpu_stub:1")))
    assert copy.device == "xpu_stub:1"
    assert_array_equal(copy, X)


@pytest.mark.parametrize(
    ("dtype", "number", "message"),
    [
        ("uint8", 300, "y is 300, but uint8 holds only 0 to 255"),
        ("int32", 1.5, "y is 1.5, but it must be a value of int32"),
        ("float32", 1j, "it must be real"),
    ],
)
def test_a_number_that_the_other_operands_dtype_cannot_hold_is_refused(dtype, number, message):
    with pytest.raises(tenon.InvalidArgumentError, match=message):
        ops.add(X.astype(dtype), number)


@pytest.mark.parametrize(
    ("dtype", "number"), [("int8", -2), ("float16", 0.5), ("int64", 2**62 + 1)]
)
def test_a_number_is_an_operand_of_the_other_ones_dtype(dtype, number):
    x = X.astype(dtype)
    for result in (ops.add(x, number), ops.add(number, x)):
        assert_array_equal(result.numpy(), x + np.array(number, dtype), strict=True)
