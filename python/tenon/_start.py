"""Imports that are put off until first use, and keeping forks out of them.

A child forked while another thread is importing a module finds it half made, and waits for ever.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import threading
import time
from collections.abc import Iterator
from types import ModuleType

from ._plugins import announced_paths

# An import may need a lock that the forking thread holds, so the fork does not wait for ever.
_PATIENCE_SECONDS = 60

_gate = threading.RLock()  # held across a fork
_importers: list[int] = []


@contextlib.contextmanager
def _no_fork() -> Iterator[None]:
    me = threading.get_ident()
    with contextlib.nullcontext() if me in _importers else _gate:
        _importers.append(me)
    try:
        yield
    finally:
        _importers.remove(me)


def _before_fork() -> None:
    _gate.acquire()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while set(_importers) - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)


os.register_at_fork(
    before=_before_fork, after_in_parent=_gate.release, after_in_child=_gate.release
)


def import_late(name: str) -> ModuleType:
    with _no_fork():
        return importlib.import_module(name)


def prepare() -> tuple[ModuleType, type, list[bytes]]:
    """What the extension needs before it starts the runtime."""
    with _no_fork():
        from . import _arrays, _transfer

        _transfer.register()
        return _arrays, _arrays.ndarray, announced_paths()
