"""The exceptions. Each is a tenon.Error and, where one fits, a built-in exception too."""

from __future__ import annotations

import sys
import warnings
from types import FrameType

from ._plugins import left_out_notice


class Error(Exception):
    """Anything that Tenon refuses or fails to do."""


class InvalidArgumentError(Error, ValueError):
    """A shape, dtype, attribute or index breaks a rule."""


class ArgumentTypeError(Error, TypeError):
    """An argument is missing, unknown, or the wrong kind of object."""


class ExchangeError(Error, BufferError):
    """Memory cannot be shared with another library in the way asked for."""


class NotFoundError(Error, LookupError):
    """No backend, device or dtype has that name."""


class UnknownOpError(Error, AttributeError):
    """No op has that name."""


class UnsupportedError(Error, NotImplementedError):
    """The call is valid, but has no kernel or may not fall back."""


class OutOfMemoryError(Error, MemoryError):
    """The host or a device has no room."""


class UnavailableError(Error, RuntimeError):
    """A plugin, driver or device would not start."""


class DeviceError(Error, RuntimeError):
    """A driver or device failed while it worked."""


class DeviceLostError(DeviceError):
    """The device is gone for good, with all that it held."""


class NotReadyError(Error, TimeoutError):
    """A wait's time limit passed, and the work is still queued."""


class TenonWarning(RuntimeWarning):
    """An op fell back to the CPU, or a plugin has something to report."""


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: NotFoundError,
    3: UnsupportedError,
    4: OutOfMemoryError,
    5: UnavailableError,
    6: DeviceError,
    7: DeviceLostError,
    8: NotReadyError,
}

# What an array library's own refusal becomes.
_BY_BUILT_IN: dict[type[Exception], type[Error]] = {
    BufferError: ExchangeError,
    TypeError: ArgumentTypeError,
    ValueError: InvalidArgumentError,
}


def from_status(status: int, message: str) -> Error:
    kind = _BY_STATUS.get(status, Error)
    if kind is NotFoundError and "backend" in message:
        message += left_out_notice("opencl")
    return kind(message)


def blame(error: BaseException, op: str, name: str, index: int) -> BaseException:
    """The error from converting an argument, with a message that names the argument."""
    message = f"{op}: {name}{f'[{index}]' if index >= 0 else ''}: {error}"
    if isinstance(error, Error):
        return type(error)(message)
    for built_in, kind in _BY_BUILT_IN.items():
        if isinstance(error, built_in):
            blamed = kind(message)
            blamed.__cause__ = error
            return blamed
    return error


def warn(message: str) -> None:
    """Warns at the nearest caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, TenonWarning, stacklevel=level)
