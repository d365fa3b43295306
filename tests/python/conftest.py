import os
import subprocess
import sys
import textwrap

import pytest
import tenon


@pytest.fixture(autouse=True)
def quiet_fallback():
    tenon.configure(fallback="silent")
    yield
    tenon.configure(backend=None, fallback=None, deny_kernels=None)


@pytest.fixture
def run_python():
    """Runs a script in a new process, which has a runtime of its own, and returns its output."""

    def run(script, **variables):
        source = "import numpy as np, tenon\n" + textwrap.dedent(script)
        done = subprocess.run(
            [sys.executable, "-X", "dev", "-c", source],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
