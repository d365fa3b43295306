"""Choosing a device, and asking the runtime what it has and what it did."""

from __future__ import annotations

import atexit
import contextlib
import os
from collections.abc import Iterator
from typing import TypedDict

from . import _core
from ._errors import ArgumentTypeError, Error, NotFoundError, warn
from ._plugins import NATIVE


class Device(TypedDict):
    device: str
    backend: str
    index: int
    name: str
    detail: str
    memory_bytes: int


class Memory(TypedDict):
    used_bytes: int
    cached_bytes: int
    deferred_bytes: int
    peak_bytes: int


class Kernel(TypedDict):
    backend: str
    op: str
    dtypes: list[str]


class Fallback(TypedDict):
    backend: str
    op: str
    dtype: str
    count: int
    reason: str


@contextlib.contextmanager
def backend(name: str) -> Iterator[str]:
    """Selects "NAME" or "NAME:INDEX" for this thread or task, as TENON_BACKEND does for all.

    Yields the device's full name. A call on tensors of another device still runs there.
    """
    device, full_name = _core.open_device(name)
    token = _core.chosen_device.set(device)
    try:
        yield full_name
    finally:
        _core.chosen_device.reset(token)


def configure(**settings: str | None) -> None:
    """Sets `backend`, `fallback` or `deny_kernels` for all threads, over the TENON_* variable.

    None gives the default.
    """
    for name in settings:
        if name not in ("backend", "fallback", "deny_kernels"):
            raise ArgumentTypeError(
                f"configure: {name!r} is not backend, fallback or deny_kernels; set any other "
                "TENON_* variable in os.environ before Tenon's first use"
            )
    for name, value in settings.items():
        _core.set(f"TENON_{name.upper()}", value)


def synchronize(device: str | None = None, *, timeout: float | None = None) -> None:
    """Waits for one device, or for all that are open, and raises any failure of queued work.

    With a timeout, it waits for one device, by default the current one, and raises NotReadyError
    after that many seconds; with 0 it never blocks.
    """
    if timeout is None:
        _core.synchronize(device)
    else:
        _core.synchronize(device or _core.current_device(), timeout)


def memory(device: str | None = None) -> Memory:
    """What the pool of a device, by default the current one, holds."""
    return _core.memory(device or _core.current_device())


def trim(device: str | None = None) -> None:
    """Frees the memory that a device's pool keeps for reuse, and starts a new peak."""
    _core.trim(device or _core.current_device())


def _backends(name: str | None) -> list[str]:
    loaded = _core.backends()
    if name is None:
        return loaded
    matches = [each for each in loaded if each.lower() == name.partition(":")[0].lower()]
    if not matches:
        _core.devices(name)  # The core's error says why it did not load, and lists the others.
        raise NotFoundError(f"no backend is named {name!r}")
    return matches


def devices(backend: str | None = None) -> list[Device]:
    """Lists the devices, which starts the drivers.

    A backend that has none is left out; name it to get the reason as an exception.
    """
    found: list[Device] = []
    for owner in _backends(backend):
        with contextlib.suppress(*([Error] if backend is None else [])):
            found += [
                Device(
                    device=f"{owner}:{index}",
                    backend=owner,
                    index=index,
                    name=name,
                    detail=detail,
                    memory_bytes=memory,
                )
                for index, (name, detail, memory) in enumerate(_core.devices(owner))
            ]
    return found


def kernels(backend: str | None = None) -> list[Kernel]:
    """Lists what each backend registers, as `tenon kernels --json` does. Starts no driver."""
    return [
        Kernel(backend=owner, op=op, dtypes=dtypes)
        for owner in _backends(backend)
        for op in _core.op_names(False)
        if (dtypes := _core.kernel_dtypes(owner, op))
    ]


def fallbacks() -> list[Fallback]:
    """Counts the calls that have fallen back to the CPU, by backend, op, dtype and cause."""
    return [
        Fallback(backend=owner, op=op, dtype=dtype, count=count, reason=reason)
        for owner, op, dtype, count, reason in _core.fallbacks()
    ]


def get_include() -> str:
    """The folder to pass with -I when building a plugin."""
    return os.path.join(NATIVE, "include")


@atexit.register
def _finish_queued_work() -> None:
    """A driver must not be working while the process takes its libraries down."""
    try:
        if os.getpid() == _IMPORTER:
            synchronize()
    except Error as error:
        warn(f"work that was never waited for failed: {error}")
    finally:
        _core.begin_exit()


# A forked child has none of its parent's queued work.
_IMPORTER = os.getpid()
