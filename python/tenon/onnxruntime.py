"""Runs ONNX models on a Tenon device, through an execution provider of ONNX Runtime.

>>> model = tenon.onnxruntime.session("model.onnx", "opencl")
>>> outputs = model.run(None, {"x": x})
"""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from . import _adapters, _core
from ._errors import ArgumentTypeError, UnavailableError, UnsupportedError

try:
    import onnxruntime
except ImportError as error:
    raise ImportError(
        "tenon.onnxruntime needs ONNX Runtime 1.24 or later: pip install onnxruntime"
    ) from error

__all__ = ["session"]

_PROVIDER = "TenonExecutionProvider"
_DEVICE_KEY = f"ep.{_PROVIDER.lower()}.device"
_OLDEST = 24
_SYSTEM_FOLDERS = ("/usr/local/include", "/usr/include")
_lock = threading.Lock()


def _headers_below(top: str) -> Iterator[Path]:
    """It follows links, as package managers make them, but enters no folder twice."""
    seen = set()
    for folder, below, _ in os.walk(top, followlinks=True):
        real = Path(folder).resolve()
        below[:] = [] if real in seen else sorted(below)
        seen.add(real)
        if (real / "onnxruntime_c_api.h").is_file():
            yield real / "onnxruntime_c_api.h"


def _find_headers() -> Path:
    chosen = os.environ.get("TENON_ONNXRUNTIME_INCLUDE")
    folders = [chosen] if chosen else [f"{sys.prefix}/include", *_SYSTEM_FOLDERS]
    for folder in folders:
        for header in _headers_below(folder):
            version = re.search(rb"#define ORT_API_VERSION (\d+)", header.read_bytes())
            if version and int(version[1]) >= _OLDEST:
                return header.parent
    raise UnavailableError(
        f"the provider is built on first use, but there is no onnxruntime_c_api.h of ONNX Runtime "
        f"1.{_OLDEST} or later in or below {' or '.join(folders)}, and ONNX Runtime's wheel has "
        "none. Install conda-forge's onnxruntime-cpp (micromamba create -p FOLDER -c conda-forge "
        "--no-deps 'onnxruntime-cpp=1.24.2=*cpu') or unpack a release of ONNX Runtime, and set "
        "TENON_ONNXRUNTIME_INCLUDE to that folder"
    )


@functools.cache
def _register() -> ctypes.CDLL:
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, _OLDEST):
        raise UnavailableError(
            f"ONNX Runtime is {onnxruntime.__version__}, but the provider needs 1.{_OLDEST} or "
            "later: pip install --upgrade onnxruntime"
        )
    path = str(
        _adapters.build("onnxruntime", "ONNX Runtime", ["-isystem", str(_find_headers())], ["-lm"])
    )
    library = ctypes.CDLL(path)
    library.tenon_onnxruntime_share.restype = None
    library.tenon_onnxruntime_share(ctypes.c_void_p(_core.runtime_address()))
    library.tenon_onnxruntime_check.restype = ctypes.c_char_p
    onnxruntime.register_execution_provider_library(_PROVIDER, path)
    return library


def _append_provider(options: onnxruntime.SessionOptions, device: str) -> None:
    """For a release of ONNX Runtime that does not take a plugin's name among `providers`."""
    try:
        earlier = options.get_session_config_entry(_DEVICE_KEY)
    except RuntimeError:
        ours = [each for each in onnxruntime.get_ep_devices() if each.ep_name == _PROVIDER]
        options.add_provider_for_devices(ours[:1], {"device": device})
    else:
        if earlier != device:
            options.add_session_config_entry(_DEVICE_KEY, device)


def session(
    model: str | os.PathLike[str] | bytes,
    name: str | None = None,
    options: onnxruntime.SessionOptions | None = None,
) -> onnxruntime.InferenceSession:
    """A session that runs a model, given as a path or as bytes, on the device of that name.

    None is the selected device. Nodes that it cannot run fall back to ONNX Runtime's CPU, as
    TENON_FALLBACK allows. A run that fails is never repeated there.
    """
    if not isinstance(model, (str, os.PathLike, bytes)):
        raise ArgumentTypeError(
            f"session: model is a {type(model).__name__}, but it must be a path or bytes"
        )
    device = _core.current_device() if name is None else _core.open_device(name)[1]
    with _lock:
        library = _register()
    providers = None
    if _PROVIDER in onnxruntime.get_available_providers():
        providers = [(_PROVIDER, {"device": device})]
    else:
        options = options or onnxruntime.SessionOptions()
        _append_provider(options, device)
    made = onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
    refusal = library.tenon_onnxruntime_check()
    _core.current_device()  # Any call raises the warnings that have gathered.
    if refusal:
        raise UnsupportedError(refusal.decode(errors="replace"))
    return made
