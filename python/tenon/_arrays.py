"""The NumPy side of the extension: whatever is rare enough not to need C."""

from __future__ import annotations

import functools
import numbers
from typing import Any

import numpy as np
from numpy import ndarray as ndarray
from numpy.typing import NDArray

from ._core import SelectedRows, Tensor, from_dlpack
from ._errors import ArgumentTypeError, ExchangeError, InvalidArgumentError, UnsupportedError
from ._meaning import check_meaning as check_meaning
from ._meaning import note_write
from ._start import import_late

Array = NDArray[Any]


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any] | str:
    """NumPy gets bfloat16 and the 8-bit floats from ml_dtypes. Without it, the name must do."""
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    try:
        ml_dtypes = import_late("ml_dtypes")
    except ImportError:
        return name
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def _name_of(dtype: np.dtype[Any]) -> str:
    # np.load gives a bfloat16 file back as two raw bytes.
    return "bfloat16" if dtype.name == "void16" and dtype.names is None else dtype.name


_DTYPE_NAMES: dict[object, str] = {}


def dtype_name(dtype: Any) -> str:
    """Takes the dtypes of NumPy and of other libraries, and scalar types."""
    try:
        return _DTYPE_NAMES[dtype]
    except (KeyError, TypeError):
        pass
    if isinstance(dtype, (np.dtype, type)):
        name = _name_of(np.dtype(dtype))
    elif type(dtype).__name__ in ("dtype", "DataType"):
        name = str(dtype).rpartition(".")[2]
    else:
        raise ArgumentTypeError(f"expected a dtype or its name, got {type(dtype).__name__}")
    _DTYPE_NAMES[dtype] = name
    return name


def _as_ndarray(source: Any, array_only: bool) -> tuple[Array, bool]:
    """Also says whether the array is the source's own memory."""
    if isinstance(source, np.ndarray):
        return np.asarray(source), True
    if isinstance(source, np.generic):
        return np.asarray(source), False
    try:
        return np.asarray(memoryview(source)), True
    except TypeError:
        pass
    if hasattr(source, "__array_interface__"):
        return np.asarray(source), True
    literal = isinstance(source, (numbers.Number, list, tuple, range))
    if hasattr(source, "__array__") or (literal and not array_only):
        array = np.asanyarray(source)
        check_meaning(array)
        return np.asarray(array), False
    raise ArgumentTypeError(
        f"expected a NumPy array or a DLPack producer, got {type(source).__name__}"
    )


def adapt(
    source: Any, writable: int, no_copy: int, array_only: int
) -> tuple[Array, str, tuple[Array, Array] | None]:
    """Makes the source an array that the buffer protocol can lend to a kernel.

    Returns that array, its true dtype, and the pair for write_back if it is a copy of an output.
    """
    original, shared = _as_ndarray(source, bool(array_only))
    name = _name_of(original.dtype)
    size = original.itemsize
    if original.dtype.kind in "OSUTMm" or original.dtype.names is not None or size == 0:
        raise ArgumentTypeError(f"its dtype is {original.dtype}, but must hold numbers")
    if writable and not (shared and original.flags.writeable):
        raise InvalidArgumentError("it is read-only, so it cannot take a result")
    usable = (
        original.dtype.isnative
        and original.ctypes.data % min(size, 8) == 0
        and all(n < 2 or step % size == 0 for n, step in zip(original.shape, original.strides))
    )
    if no_copy and not (usable and shared):
        raise ExchangeError("copy is False, but its byte order, alignment or type needs a copy")
    array = original if usable else original.astype(original.dtype.newbyteorder("="), order="C")
    pair = (original, array) if writable and not usable else None
    # Buffers cannot name bfloat16 or the 8-bit floats.
    return (array.view(f"u{size}") if size <= 2 else array), name, pair


def write_back(entries: list[Any]) -> None:
    """Each is a pair from adapt, or a DLPack producer whose memory was written."""
    for entry in entries:
        if type(entry) is tuple:
            entry[0][...] = entry[1]
        else:
            note_write(entry)


def to_numpy(memory: memoryview, true_dtype: str | None) -> Array:
    array = np.asarray(memory)
    if true_dtype is None:
        return array
    dtype = numpy_dtype(true_dtype)
    if isinstance(dtype, str):
        raise UnsupportedError(f"NumPy has no {dtype} without ml_dtypes: pip install ml_dtypes")
    return array.view(dtype)


def as_array(tensor: Tensor, dtype: Any, copy: bool | None, on_host: int) -> Array:
    if copy is False and not on_host:
        raise InvalidArgumentError(f"copy is False, but the tensor is on {tensor.device}")
    array = tensor.numpy()
    if dtype is not None and array.dtype != dtype:
        if copy is False:
            raise InvalidArgumentError(f"copy is False, but the tensor is {array.dtype}")
        return array.astype(dtype)
    return array.copy() if copy and on_host else array


def only_item(tensor: Tensor) -> object:
    if tensor.size != 1:
        raise ArgumentTypeError(f"a tensor of shape {tensor.shape} is not one number")
    return tensor.numpy().item()


def as_rows(source: Any) -> Array:
    check_meaning(source)
    rows = np.asarray(source)
    if rows.ndim != 1:
        raise InvalidArgumentError(f"its rank is {rows.ndim}, but must be 1")
    if rows.size and (rows.dtype.kind not in "iu" or int(rows.max()) >= 2**63):
        raise ArgumentTypeError(f"its dtype is {rows.dtype}, but rows are integers within int64")
    return np.require(rows, np.int64, ["C", "A"])


def rows_from_bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.int64)


def restore_tensor(array: Array, device: str) -> Tensor:
    return from_dlpack(array, device=device)


def describe_tensor(tensor: Tensor, dtype: str) -> str:
    """Shows the elements only on the CPU, since reading a device waits and can fail."""
    facts = f"shape={tensor.shape}, dtype={dtype}, device={tensor.device!r}"
    if tensor.__dlpack_device__()[0] != 1 or isinstance(tensor.dtype, str):
        return f"Tensor({facts})"
    return f"Tensor({np.array2string(tensor.numpy(), separator=', ', prefix='Tensor(')}, {facts})"


def describe_rows(selected: SelectedRows) -> str:
    rows = np.array2string(selected.rows, separator=", ")
    return f"SelectedRows(rows={rows}, height={selected.height}, value={selected.value!r})"
