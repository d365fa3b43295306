"""A process gives Paddle one backend, so these tests run once for each, named by TENON_BACKEND."""

import os
import zlib

import numpy as np
import pytest
import tenon

# Paddle's check of views in a program crashes now and then, on its CPU too, once a process has
# built some hundred programs.
os.environ["stride_in_no_check_dy2st_diff"] = "1"  # noqa: SIM112

SEED = int(os.environ.get("SEED") or 1)
DEVICE = tenon.paddle.device()

import paddle  # noqa: E402


def pytest_collection_modifyitems(config, items):
    """With EVERY=N, runs one test in N, chosen by the seed."""
    every = int(os.environ.get("EVERY") or 1)
    chosen = items[SEED % every :: every]
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = chosen


@pytest.fixture(autouse=True)
def no_fallback():
    """Forbids both Tenon's fallback and Paddle's."""
    tenon.configure(fallback="error")
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": False})
    paddle.set_device(DEVICE)


@pytest.fixture
def fallback_allowed():
    tenon.configure(fallback="silent")
    paddle.set_flags({"FLAGS_enable_api_kernel_fallback": True})


@pytest.fixture
def rng(request):
    name = zlib.crc32(request.node.name.encode())
    return np.random.default_rng([SEED, name])


@pytest.fixture(params=["eager", "static"])
def static(request):
    return request.param == "static"
