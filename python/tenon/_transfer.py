"""Tensors that multiprocessing sends to a process which cannot use their device.

If unpickling raised, a Pool would lose the task and wait for ever. So the error waits for the first
use of what arrived, from where it reaches the caller.
"""

from __future__ import annotations

from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any, NoReturn

from ._core import SelectedRows, Tensor
from ._errors import Error

Recipe = tuple[Callable[..., object], tuple[Any, ...]]


class Undelivered:
    def __init__(self, error: Error, recipe: Recipe) -> None:
        self._error, self._recipe = error, recipe

    def _fail(self, *_: object, **__: object) -> NoReturn:
        raise type(self._error)(f"it was sent from another process, but {self._error}")

    __array__ = __dlpack__ = __dlpack_device__ = __bool__ = __int__ = __float__ = _fail

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._fail()

    def __reduce__(self) -> Recipe:
        return _receive, self._recipe

    def __repr__(self) -> str:
        return f"Undelivered({self._error!r})"


def _receive(make: Callable[..., object], arguments: tuple[Any, ...]) -> object:
    try:
        return make(*arguments)
    except Error as error:
        return Undelivered(error, (make, arguments))


def _send(value: Any) -> Recipe:
    return _receive, value.__reduce__()


def register() -> None:
    for kind in (Tensor, SelectedRows):
        ForkingPickler.register(kind, _send)
