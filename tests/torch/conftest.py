import os
import subprocess
from pathlib import Path

import pytest
import tenon
import tenon.torch

BUILD = Path(os.environ["TENON_TEST_BUILD"])
BACKENDS = ["cpu", "opencl", "acme"]


@pytest.fixture(scope="session", autouse=True)
def fresh_plugin(tmp_path_factory):
    """Builds acme from `tenon new --primitives`, and forbids fallback, before Tenon starts."""
    folder = tmp_path_factory.mktemp("plugin")
    subprocess.run([BUILD / "bin/tenon", "new", "acme", "--primitives"], cwd=folder, check=True)
    subprocess.run(["make", "-s", "-C", folder / "acme"], check=True)
    os.environ.update(
        TENON_PLUGIN_PATH=str(folder / "acme"),
        TENON_FALLBACK="error",
        XPU_STUB_MEMORY=str(1 << 24),
    )


@pytest.fixture(params=BACKENDS)
def backend(request):
    if request.param == "opencl" and not (BUILD / "lib/tenon/plugins/libtenon_opencl.so").exists():
        pytest.skip("opencl was left out of the build")
    return request.param


@pytest.fixture
def device(backend):
    return tenon.torch.device(backend)


@pytest.fixture
def acme():
    return tenon.torch.device("acme")


@pytest.fixture
def fallback_allowed():
    tenon.configure(fallback="silent")
    yield
    tenon.configure(fallback="error")
