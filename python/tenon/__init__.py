"""Tenon runs tensor ops on device plugins.

    >>> import numpy as np, tenon
    >>> peak, where = tenon.ops.cummax(np.array([3.0, 1.0, 4.0]))
    >>> peak.numpy()
    array([3., 3., 4.])

The ops are in `tenon.ops`, and those with autograd in `tenon.torch`. Plugins are found, and the
TENON_* variables read, at first use and not at import.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._core import SelectedRows, Tensor, current_device, from_dlpack
from ._core import version as __version__
from ._errors import (
    ArgumentTypeError,
    DeviceError,
    DeviceLostError,
    Error,
    ExchangeError,
    InvalidArgumentError,
    NotFoundError,
    NotReadyError,
    OutOfMemoryError,
    TenonWarning,
    UnavailableError,
    UnsupportedError,
)
from ._runtime import (
    backend,
    configure,
    devices,
    fallbacks,
    get_include,
    kernels,
    memory,
    synchronize,
    trim,
)

__all__ = [
    "ArgumentTypeError",
    "DeviceError",
    "DeviceLostError",
    "Error",
    "ExchangeError",
    "InvalidArgumentError",
    "NotFoundError",
    "NotReadyError",
    "OutOfMemoryError",
    "SelectedRows",
    "TenonWarning",
    "Tensor",
    "UnavailableError",
    "UnsupportedError",
    "__version__",
    "backend",
    "configure",
    "current_device",
    "devices",
    "fallbacks",
    "from_dlpack",
    "get_include",
    "kernels",
    "memory",
    "ops",
    "synchronize",
    "trim",
]

if TYPE_CHECKING:
    from . import ops
else:
    from ._ops import ops
    from ._start import import_late as _import_late

    # Type checkers would take this to mean that any attribute exists.
    def __getattr__(name: str) -> object:
        """Imports an adapter on demand, since only it needs its framework."""
        if name not in ("onnxruntime", "paddle", "torch"):
            raise AttributeError(f"module 'tenon' has no attribute {name!r}")
        return _import_late(f"tenon.{name}")
