"""PyTorch and PaddlePaddle redo the kit's small cases, and must fall within the kit's bounds.

A case that a peer cannot judge is counted under a departure, and docs/conformance.md lists each.
"""

import collections
import io
import json
import math
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import peer_paddle
import peer_torch
import pytest
import torch
from peer import Departure, Partly

EXPORT = Path(os.environ["TENON_TEST_BUILD"]) / "tests" / "export-cases"
DOCS = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()
WIDE = ["int32", "int64", "float32", "float64"]
NARROW = ["bool", "uint8", "int8", "float16", "bfloat16", "complex64"]
RULE_BITS, RULE_ANY = 0, 3
# These two share the reference of `full`.
OPS = [
    name
    for name in subprocess.check_output([EXPORT], text=True).split()
    if not name.endswith("_sr")
]
PADDLE_OPS = """flatten flatten_grad stack stack_grad cummax cummin cummax_grad cummin_grad pad3d
    pad3d_grad full embedding"""


def read_cases(op, dtypes):
    printed = io.BytesIO(subprocess.check_output([EXPORT, op, *dtypes]))
    cases = []
    for line in printed:
        path, value, *shape = json.loads(line)
        if shape:
            dtype = np.dtype(ml_dtypes.bfloat16 if value == "bfloat16" else value)
            data = printed.read(math.prod(shape[0]) * dtype.itemsize)
            value = np.frombuffer(data, dtype).reshape(shape[0])
        if path == "case":
            cases.append({})
        *folders, name = path.split("/")
        place = cases[-1]
        for folder in folders:
            place = place.setdefault(folder, {})
        place[name] = value
    return cases


def wide_dtype(dtype):
    return {"f": "f8", "V": "f8", "c": "c16"}.get(dtype.kind, dtype)


def as_argument(value, convert):
    """Floats go as float64, which leaves the peer's own error well inside a narrower bound."""
    if isinstance(value, dict):
        entries = {name: as_argument(item, convert) for name, item in value.items()}
        return list(entries.values()) if "0" in entries else entries
    if not isinstance(value, np.ndarray):
        return value
    wide = value.view("u1") != 0 if value.dtype == bool else value.astype(wide_dtype(value.dtype))
    return convert(np.array(wide))


def parts(array):
    flat = array.astype(wide_dtype(array.dtype)).reshape(-1)
    return flat.view("f8") if flat.dtype.kind == "c" else flat


def judge(actual, counts, expected, low=None, high=None, rules=None):
    left_out = False
    if isinstance(actual, Partly):
        counts[actual.name] += bool(actual.left_out.any())
        actual, left_out = actual.result, actual.left_out
    actual = np.asarray(actual.numpy() if hasattr(actual, "numpy") else actual)
    assert actual.shape == expected.shape
    assert actual.dtype in (expected.dtype, wide_dtype(expected.dtype))
    value, right = parts(actual.astype(expected.dtype)), parts(expected)
    good = (value == right) & (np.signbit(value) == np.signbit(right))
    good |= np.isnan(value) & np.isnan(right)
    if rules is not None:
        within = (parts(low) <= value) & (value <= parts(high))
        good |= (rules == RULE_ANY) | ((rules != RULE_BITS) & within)
    if np.any(left_out):
        good |= np.broadcast_to(left_out, expected.shape).repeat(good.size // expected.size)
    assert good.all(), f"at {np.flatnonzero(~good)[:4]}: {value[~good][:4]}, not {right[~good][:4]}"


def compare(actual, expected, counts):
    if "expected" in expected:
        return judge(actual, counts, **expected)
    for name, item in expected.items():
        compare(actual[int(name) if name.isdigit() else name], item, counts)


@np.errstate(all="ignore")
def redo(function, cases, convert):
    counts = collections.Counter()
    for case in cases:
        try:
            results = function(**as_argument(case["in"], convert))
            if not isinstance(results, dict):
                results = results if isinstance(results, tuple) else [results]
                results = dict(zip(case["out"], results, strict=True))
            compare(results, case["out"], counts)
            counts["agreed"] += 1
        except Departure as departure:
            counts[str(departure)] += 1
        except Exception as error:
            raise AssertionError(f"{case['case']}: {error}") from error
    print(dict(counts))
    assert all(f"| {name} |" in DOCS for name in counts.keys() - {"agreed"}), counts
    assert counts["agreed"] >= max(50, len(cases) // 4), counts


@pytest.mark.parametrize("op", OPS)
def test_pytorch_agrees_with_the_reference(op):
    redo(peer_torch.OPS[op], read_cases(op, NARROW + WIDE), torch.from_numpy)


@pytest.mark.parametrize("op", PADDLE_OPS.split())
def test_paddle_agrees_with_the_reference(op):
    dtypes = WIDE[2:] if op in ("embedding", "pad3d_grad") else WIDE
    redo(getattr(peer_paddle, op), read_cases(op, dtypes), np.array)


def test_another_formula_is_caught():
    with pytest.raises(AssertionError, match="gelu float32"):
        redo(lambda x, **_: peer_torch.F.gelu(x), read_cases("gelu", ["float32"]), torch.from_numpy)
