"""Runs the built command as a user does."""

import os
import resource
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENON_TEST_BUILD", ROOT / "build"))
TENON = BUILD / "bin" / "tenon"
PLUGINS = BUILD / "lib" / "tenon" / "plugins"
SANITIZED = "-fsanitize" in (BUILD / "flags").read_text()

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = [np.dtype(code) for code in "?BHIQbhiqefdFD"] + [BFLOAT16]


def tenon(*words, code=0, stdin=None, limits=None, program=TENON, **variables):
    """Demands the exit code, and output that is valid UTF-8."""

    def set_limits():
        for which, value in limits.items():
            resource.setrlimit(which, (value, value))

    done = subprocess.run(
        [program, *words],
        input=stdin,
        capture_output=True,
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        preexec_fn=set_limits if limits else None,
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == code, done.stdout + done.stderr
    return done


def refusal(*words, code=1, **options):
    """Demands one message on standard error and no other trace, and returns it."""
    before = snapshot()
    done = tenon(*words, code=code, **options)
    assert done.stdout == ""
    first, *more = done.stderr.splitlines()
    assert first.startswith("tenon: ") and all(line.startswith("  ") for line in more), done.stderr
    assert snapshot() == before
    return done.stderr


def users_environment():
    """Without what the make that runs these tests passes down."""
    passed_down = ("MAKEFLAGS", "MAKELEVEL", "CFLAGS", "LDFLAGS", "TENON")
    return {name: value for name, value in os.environ.items() if name not in passed_down}


def snapshot(folder="."):
    return {
        path: path.read_bytes() if path.is_file() and path.stat().st_size < 1 << 24 else None
        for path in Path(folder).rglob("*")
    }


def random_bits(shape, dtype):
    """Any bit patterns, so NaN payloads and denormals too."""
    dtype = np.dtype(dtype)
    count = int(np.prod(shape)) * dtype.itemsize
    data = np.random.default_rng(count).integers(
        0, 2 if dtype.kind == "b" else 256, count, np.uint8
    )
    return data.view(dtype).reshape(shape)


def load(path):
    array = np.load(path)
    return array.view(BFLOAT16) if array.dtype == "V2" else array


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def assert_plain_text(text):
    assert all(c == "\n" or c.isprintable() for c in text), repr(text)
