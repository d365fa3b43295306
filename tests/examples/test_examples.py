import os
import re
import subprocess
import sys

import pytest

BACKENDS = ["cpu", "opencl", "xpu_stub", "custom_device"]
HOST = os.environ["TENON_TEST_BUILD"] + "/examples/peak"


def run(command, backend):
    variables = {**os.environ, "TENON_BACKEND": backend}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_c_host_finds_the_peaks(backend):
    done = run([HOST], backend)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(f"ran on {backend}:0\n")
    peaks = re.findall(r"peak (\d) on day (\d)", done.stdout)
    assert ["".join(pair) for pair in peaks] == ["30", "30", "42", "42", "54", "54"]


def test_the_c_host_reports_a_failure():
    done = run([HOST], "nowhere")
    assert done.returncode == 1
    assert "nowhere" in done.stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_embedding_loss_falls(backend):
    done = run([sys.executable, "examples/train_embedding.py", "--height", "1000"], backend)
    assert done.returncode == 0, done.stderr
    assert f"on {backend}:0" in done.stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    assert losses[-1] < losses[0] / 3
