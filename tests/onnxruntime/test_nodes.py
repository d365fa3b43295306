"""ONNX's own node tests: each that the provider accepts runs wholly on the device, and is right."""

import collections
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import tenon
from harness import SAMPLE, SEED, assert_match, backends
from onnx.backend.test.loader import load_model_tests

# OpenCL builds a program for each op and dtype, so a sample is of every so many ops.
OPENCL_SAMPLE = 16


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def as_array(given):
    return onnx.numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else given


def run(session, inputs, expected):
    """ONNX Runtime passes bfloat16 only as bytes, in memory that is bound beforehand."""
    names = [each.name for each in session.get_inputs()]
    if all(array.dtype.name != "bfloat16" for array in inputs + expected):
        return session.run(None, dict(zip(names, inputs)))
    binding = session.io_binding()
    inputs = [np.array(array, order="C") for array in inputs]
    outputs = [np.zeros(array.shape, array.dtype) for array in expected]
    names += [each.name for each in session.get_outputs()]
    for i, (name, array) in enumerate(zip(names, inputs + outputs)):
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        bind = binding.bind_input if i < len(inputs) else binding.bind_output
        bind(name, "cpu", 0, kind, array.shape, array.ctypes.data)
    session.run_with_iobinding(binding)
    return outputs


def outcome(case, backend):
    source = case.model.SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    try:
        session = tenon.onnxruntime.session(source, backend, options)
    except tenon.UnsupportedError:
        return "declined"
    except Exception:
        with pytest.raises(Exception, match="ONNXRuntimeError|Exception during"):
            onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        return "not loaded by ONNX Runtime"
    owners = {part.ep_name for part in session.get_provider_graph_assignment_info()}
    if not owners:
        return "folded by ONNX Runtime"
    assert owners == {"TenonExecutionProvider"}
    for inputs, outputs in case.data_sets:
        inputs, expected = ([np.asarray(as_array(x)) for x in xs] for xs in (inputs, outputs))
        # As in ONNX's own runner, which allows bfloat16 two units in the last place.
        rtol = 2**-6 if expected[0].dtype.name == "bfloat16" else case.rtol
        assert_match(run(session, inputs, expected), expected, rtol, case.atol)
    return "passed"


@pytest.mark.parametrize("backend", backends("cpu", "acme", "opencl"))
def test_what_is_accepted_is_right(backend, cases):
    is_sample = SAMPLE and backend == "opencl"
    if is_sample:
        singles = [case for case in cases if len(case.model.graph.node) == 1]
        types = sorted({case.model.graph.node[0].op_type for case in singles})
        chosen = types[SEED % OPENCL_SAMPLE :: OPENCL_SAMPLE]
        cases = [case for case in singles if case.model.graph.node[0].op_type in chosen]
    counts = collections.Counter()
    wrong = []
    for case in cases:
        try:
            counts[outcome(case, backend)] += 1
        except (Exception, pytest.fail.Exception) as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())[:400]}")
    print(f"{len(cases)} node tests on {backend}: {dict(counts)}")
    assert not wrong, "\n".join(wrong)
    assert counts["passed"] >= (1 if is_sample else 600)
    assert tenon.fallbacks() == []
