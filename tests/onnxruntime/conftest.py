import json
import os
import subprocess

import pytest
import tenon
from harness import BUILD


@pytest.fixture(scope="session", autouse=True)
def scratch(request, tmp_path_factory):
    """Before Tenon starts: forbids fallback, and makes "acme", a fresh plugin of primitives."""
    folder = tmp_path_factory.mktemp("onnxruntime")
    quiet = {"check": True, "stdout": subprocess.DEVNULL}
    subprocess.run([BUILD / "bin/tenon", "new", "acme", "--primitives"], cwd=folder, **quiet)
    subprocess.run(["make", "-C", folder / "acme"], **quiet)
    os.environ |= {"TENON_PLUGIN_PATH": str(folder / "acme"), "TENON_FALLBACK": "error"}
    if any("traced" in item.fixturenames for item in request.session.items):
        os.environ["TENON_TRACE"] = str(folder / "trace.json")
    tenon.current_device()
    os.environ.pop("TENON_TRACE", None)
    return folder


@pytest.fixture(autouse=True)
def settings():
    yield
    tenon.configure(fallback="error", deny_kernels=None)


@pytest.fixture
def traced(scratch):
    """Calls a function, and gives its result and the events that it added to the trace."""
    path = scratch / "trace.json"

    def events():
        return [event for event in json.loads(path.read_text()) if "cat" in event]

    def call(function):
        before = len(events())
        result = function()
        return result, events()[before:]

    return call
