import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["TENON_TEST_BUILD"])


@pytest.fixture(scope="session")
def library_manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder ü")
    shutil.copy(BUILD / "tests/foreign/libforeign.so", folder)
    return Path(shutil.copy("tests/foreign/library.json", folder))


@pytest.fixture
def command():
    """Runs `tenon` with the given manifests."""

    def run(bindings, *arguments, **options):
        variables = {**os.environ, "TENON_BINDINGS": str(bindings), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.run(
            [BUILD / "bin/tenon", *arguments],
            env=variables,
            capture_output=True,
            errors="replace",
            timeout=60,
            **options,
        )

    return run


@pytest.fixture
def run_op(command, tmp_path):
    """Runs an op on arrays. Returns its one output, or raises ValueError with its message."""

    def run(bindings, op, *options, **arguments):
        words = []
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.save(tmp_path / name, value)
                value = tmp_path / f"{name}.npy"
            words.append(f"{name}={value}")
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        done = command(bindings, *options, "run", op, *words, "-o", tmp_path / "out")
        assert done.returncode in (0, 1, 2), done.stderr
        if done.returncode:
            raise ValueError(done.stderr)
        (output,) = (tmp_path / "out").iterdir()
        return np.load(output)

    return run
