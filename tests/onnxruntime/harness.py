import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tenon

BUILD = Path(os.environ["TENON_TEST_BUILD"])
SAMPLE = bool(os.environ.get("SAMPLE"))
SEED = int(os.environ.get("SEED", "1"))
RANDOM = np.random.default_rng(SEED)

onnxruntime.set_default_logger_severity(4)


def backends(*names):
    return [
        pytest.param(
            name,
            marks=pytest.mark.skipif(
                name != "acme" and not (BUILD / f"lib/tenon/plugins/libtenon_{name}.so").exists(),
                reason=f"{name} was left out of the build",
            ),
        )
        for name in names
    ]


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def ints(*items):
    return np.array(items, np.int64)


def model(nodes, inputs, outputs="y", opset=18, **constants):
    """A model of nodes in ONNX's text syntax. Its inputs are like the arrays, in any extents."""
    made = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> g () => () {{ {nodes} }}'
    )
    for name, array in inputs.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        made.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, [None] * array.ndim))
    made.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    for name, given in constants.items():
        array = np.float32(given) if isinstance(given, float) else given
        made.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return made.SerializeToString()


def as_written():
    """Options under which the provider sees the model's own nodes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return options


def on_cpu(source):
    return onnxruntime.InferenceSession(source, as_written(), providers=["CPUExecutionProvider"])


def session(source, backend="acme"):
    return tenon.onnxruntime.session(source, backend, as_written())


def assert_match(actual, expected, rtol=1e-4, atol=1e-5):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.dtype.kind in "biu":
            np.testing.assert_array_equal(ours, theirs)
        else:
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol, atol)


def ops_in(events):
    """The ops that the provider called, without those that derivations did, by the host's times."""
    names = []
    for event in events:
        if event["cat"] == "derived":
            names = [(name, start) for name, start in names if start < event["ts"]]
        if event["cat"] in ("kernel", "derived"):
            names.append((event["name"], event["ts"]))
    return [name for name, _ in names]


def uploaded(events):
    return sum(int(event["args"]["bytes"]) for event in events if event["name"] == "copy_in")


def python(script, **variables):
    """Runs a script in a process of its own, which must end well."""
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parent,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done
