"""A Tenon backend as a device of PaddlePaddle.

import tenon.paddle
place = tenon.paddle.device("opencl")
import paddle
paddle.set_device(place)
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import re
import sys
import threading
from pathlib import Path

from . import _adapters, _core
from ._errors import UnavailableError
from ._start import import_late

__all__ = ["device"]

_SUPPORTED = "the adapter is written for the CPU wheel of PaddlePaddle 3.3"
_lock = threading.Lock()
_backend: str | None = None


def _installed() -> tuple[Path, str]:
    """Paddle's folder, and its name with its version, without importing it."""
    spec = importlib.util.find_spec("paddle")
    if not spec or not spec.origin:
        raise UnavailableError("PaddlePaddle is not installed: pip install paddlepaddle")
    root = Path(spec.origin).parent
    for part in ("version/__init__.py", "include/paddle/phi/backends", "libs/libphi_core.so"):
        if not (root / part).exists():
            raise UnavailableError(f"the PaddlePaddle in {root} has no {part}; {_SUPPORTED}")
    text = (root / "version/__init__.py").read_text(encoding="utf-8")
    facts = dict(re.findall(r"^(\w+) *= '(.*)'", text, flags=re.M))
    version = facts.get("full_version", "")
    if [int(part) for part in re.findall(r"\d+", version)] < [3, 3]:
        raise UnavailableError(f"the PaddlePaddle in {root} is version {version!r}; {_SUPPORTED}")
    return root, f"PaddlePaddle {version} ({facts.get('commit', '')[:12]})"


def _build() -> tuple[Path, Path, str]:
    root, framework = _installed()
    preload = _adapters.build("paddle_preload", "PaddlePaddle", ["-fexceptions"])
    flags = ["-O1", "-DPADDLE_WITH_CUSTOM_DEVICE", "-isystem", f"{root}/include"]
    # At exit Paddle closes the library, and only then destroys the last objects that point into it.
    libraries = [f"{preload}", f"-L{root}/libs", "-lphi_core", "-lcommon", "-Wl,-z,nodelete"]
    try:
        return preload, _adapters.build("paddle", framework, flags, libraries), framework
    except UnavailableError as error:
        raise UnavailableError(f"{framework} cannot be used ({_SUPPORTED}): {error}") from None


def _load(name: str) -> None:
    """Imports Paddle with the adapter, which Paddle loads only as it starts."""
    if "paddle" in sys.modules:
        raise UnavailableError(
            "PaddlePaddle takes new devices only as it starts: call tenon.paddle.device() before "
            "`import paddle`"
        )
    preload_path, adapter, framework = _build()
    preload = ctypes.CDLL(f"{preload_path}", os.RTLD_GLOBAL)
    preload.tenon_paddle_prepare.restype = preload.tenon_paddle_verify.restype = ctypes.c_char_p
    problem = preload.tenon_paddle_prepare(ctypes.c_void_p(_core.runtime_address()), name.encode())
    if problem:
        raise UnavailableError(problem.decode())

    # A child process must not inherit the folder: it has no runtime for the adapter.
    previous = os.environ.get("CUSTOM_DEVICE_ROOT")
    os.environ["CUSTOM_DEVICE_ROOT"] = f"{adapter.parent}"
    try:
        paddle = import_late("paddle")
    finally:
        if previous is None:
            del os.environ["CUSTOM_DEVICE_ROOT"]
        else:
            os.environ["CUSTOM_DEVICE_ROOT"] = previous

    # Paddle has made the new device its default.
    paddle.set_device("cpu")
    paddle.zeros([1])
    problem = preload.tenon_paddle_verify()
    if problem:
        raise UnavailableError(f"{framework} cannot be used ({_SUPPORTED}): {problem.decode()}")


def device(name: str | None = None) -> str:
    """The string for `paddle.set_device` that means a Tenon device, by default the selected one.

    The first call must come before Paddle is imported, and it imports Paddle. Later calls may name
    any device of the same backend.
    """
    global _backend
    full_name = _core.open_device(_core.current_device() if name is None else name)[1]
    backend, _, index = full_name.rpartition(":")
    with _lock:
        if _backend is None:
            _load(full_name)
            _backend = backend
    if backend != _backend:
        raise UnavailableError(
            f"name is {full_name!r}, but PaddlePaddle has started with the backend {_backend!r}, "
            "and a process can give it only one"
        )
    return f"tenon:{index}"
