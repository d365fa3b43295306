"""How a process takes the device on, and how it ends."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import paddle
import pytest

SAMPLE = bool(os.environ.get("SAMPLE"))
EXAMPLE = "examples/paddle_lenet.py"
INSTALLED = Path(paddle.__file__).parent
NO_FALLBACK = {"TENON_FALLBACK": "error", "FLAGS_enable_api_kernel_fallback": "0"}


def python(*words, before=(), **variables):
    environment = os.environ | NO_FALLBACK | variables
    command = [*before, sys.executable, *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)


def succeeds(*words, **options):
    result = python(*words, **options)
    assert result.returncode == 0, result.stderr[-4000:]
    return result


def refusal(script, **variables):
    result = python("-c", f"import sys, tenon; {script}; tenon.paddle.device()", **variables)
    assert result.returncode == 1
    return result.stderr.rpartition("tenon._errors.")[2] or result.stderr


def test_only_the_call_starts_paddle_and_it_changes_no_default():
    script = """
import os, subprocess, sys, tenon.paddle
assert "paddle" not in sys.modules
place = tenon.paddle.device()
import paddle
assert paddle.get_device() == "cpu"
assert paddle.device.get_all_custom_device_type() == ["tenon"] and place == "tenon:0"
subprocess.run(["sh", "-c", 'test -z "$CUSTOM_DEVICE_ROOT"'], check=True)
"""
    succeeds("-c", script)


def test_a_call_after_the_import_is_refused():
    assert "before `import paddle`" in refusal("import paddle")


def test_a_missing_paddle_is_named():
    script = "import numpy; sys.path[:] = [p for p in sys.path if 'site-packages' not in p]"
    assert "pip install paddlepaddle" in refusal(script)


@pytest.mark.parametrize(
    ("version", "parts", "message"),
    [
        ("3.0.0", ["include", "libs"], "is version '3.0.0'; the adapter is written for"),
        ("3.3.1", ["libs"], "has no include/paddle/phi/backends"),
        ("9.0.0", ["libs", "empty"], r"PaddlePaddle 9.0.0 .* cannot be used .* does not build"),
    ],
)
def test_a_paddle_that_it_cannot_build_against_is_refused(tmp_path, version, parts, message):
    root = tmp_path / "paddle"
    (root / "version").mkdir(parents=True)
    (root / "__init__.py").touch()
    (root / "version/__init__.py").write_text(f"full_version = '{version}'\n")
    for part in parts:
        if part == "empty":
            (root / "include/paddle/phi/backends").mkdir(parents=True)
        else:
            (root / part).symlink_to(INSTALLED / part)
    assert re.search(message, refusal(f"sys.path.insert(0, '{tmp_path}')"))


def test_the_example_learns_with_the_devices_kernels(tmp_path):
    trace = tmp_path / "trace.json"
    lines = succeeds(EXAMPLE, TENON_TRACE=f"{trace}").stdout.splitlines()
    losses = [float(line.split()[-1]) for line in lines[:-1]]
    assert losses[-1] < losses[0] / 4
    assert lines[-1].endswith("fallbacks: 0")
    calls = Counter(event.get("name") for event in json.loads(trace.read_text()))
    # Thirty steps, with two convolutions and ten parameters.
    assert (calls["conv2d"], calls["conv2d_filter_grad"], calls["adamw"]) == (60, 60, 300)


def test_a_plugin_without_the_primitives_learns_by_fallback():
    allowed = {"TENON_FALLBACK": "silent", "FLAGS_enable_api_kernel_fallback": "1"}
    lines = succeeds(EXAMPLE, TENON_BACKEND="custom_device", **allowed).stdout.splitlines()
    assert float(lines[-2].split()[-1]) < float(lines[0].split()[-1]) / 4
    assert not lines[-1].endswith("fallbacks: 0")


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("", "Place(tenon:1) Place(tenon:0) 16.0"),
        ("launch:2", "OSError (External) tenon: xpu_stub:1: "),
        ("lose:2", "RuntimeError (Unavailable) tenon: xpu_stub:1 is lost"),
    ],
    ids=["sound", "failed", "lost"],
)
def test_two_devices_work_together_and_report_their_faults(fault, outcome):
    script = """
import tenon
second, first = tenon.paddle.device("xpu_stub:1"), tenon.paddle.device("xpu_stub")
import paddle
paddle.set_device(second)
try:
    x = paddle.stack([paddle.full([4], 2.0)])
    y = paddle.stack([x.to(first)] * 2)
    print(x.place, y.place, y.numpy().sum())
except Exception as error:
    print(type(error).__name__, error)
"""
    assert succeeds("-c", script, XPU_STUB_FAULT=fault).stdout.startswith(outcome)


@pytest.mark.parametrize("run", range(2 if SAMPLE else 50))
def test_training_ends_with_status_0(run):
    succeeds(EXAMPLE, "--steps=2", *["--static"] * (run % 2), MALLOC_PERTURB_="165")


def test_a_process_may_end_with_work_queued_and_a_failure_unread():
    script = """
import contextlib, tenon
place = tenon.paddle.device()
import paddle
paddle.set_device(place)
kept = paddle.ones([300, 300]) @ paddle.ones([300, 300])
with contextlib.suppress(ValueError):
    bad = paddle.nn.functional.embedding(paddle.to_tensor([300]), kept)
"""
    succeeds("-c", script)


@pytest.mark.skipif(SAMPLE, reason="Paddle takes minutes under valgrind; SAMPLE is set")
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_valgrind_finds_no_bad_access_or_free():
    valgrind = ["valgrind", "--undef-value-errors=no", "--error-exitcode=9", "--quiet"]
    valgrind += ["--suppressions=tests/paddle/valgrind.supp"]
    succeeds(EXAMPLE, "--steps=1", "--static", before=valgrind, PYTHONMALLOC="malloc")
