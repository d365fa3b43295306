"""Any Tenon device as a PyTorch device, and Tenon's dense ops as functions with autograd.

The functions take and return torch tensors. They run where those are if that is a Tenon device, and
else on the selected backend. A gradient runs on the same device, even after a
`with tenon.backend(...)` block has ended.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "tenon.torch needs PyTorch: pip install torch", name="torch"
    ) from error

from . import _core, _torch, ops
from ._core import Tensor, current_device, from_dlpack
from ._errors import ArgumentTypeError, UnsupportedError
from ._runtime import backend
from ._torch.report import Report

__all__ = ["cummax", "cummin", "device", "flatten", "pad3d", "report", "stack"]


def device(name: str | None = None) -> torch.device:
    """The torch.device for a Tenon device such as "opencl:0", by default the selected one.

    The first call registers the type "tenon" with PyTorch, and builds the adapter if need be.
    """
    full_name = current_device() if name is None else _core.open_device(name)[1]
    index = _torch.index_of(full_name)
    return torch.device("tenon", index)


def report() -> Report:
    """A context that times each op. Print it afterwards, to see which fell back or were derived."""
    if not hasattr(torch, "tenon"):
        device()
    return Report()


def _is_ours(device: torch.device) -> bool:
    return bool(device.type == "tenon")


def _where(*inputs: torch.Tensor) -> str:
    is_ours = inputs and _is_ours(inputs[0].device)
    return str(torch.tenon.get_device_name(inputs[0].device)) if is_ours else current_device()


def _lend(tensor: torch.Tensor) -> Any:
    """DLPack carries neither autograd nor PyTorch's lazy conjugation and negation."""
    lent: Any = tensor.detach().resolve_conj().resolve_neg()
    if _is_ours(lent.device):
        return _core.tensor_at(torch.ops.tenon.lend(lent))
    lent = lent.cpu()
    lent._tenon_tracked = True
    return lent


def _frozen(value: Any) -> Any:
    """An argument as it is now: a gradient must not see a later change to a list or an array."""
    if isinstance(value, (int, str)):
        return value
    if isinstance(value, Sequence):
        return [_frozen(item) for item in value]
    if isinstance(value, torch.Tensor):
        return value if value.requires_grad else value.tolist()  # the op refuses the first
    if isinstance(value, Tensor):
        value = value.numpy()
    return value.tolist() if hasattr(value, "tolist") else copy.copy(value)


def _take(result: Tensor, device: torch.device) -> torch.Tensor:
    if _is_ours(device):
        return torch.ops.tenon.adopt(_core.tensor_address(result), device)
    taken: torch.Tensor = torch.from_dlpack(result.to("cpu"))
    return taken.to(device)


def _shape_only(tensor: torch.Tensor) -> Callable[[], torch.Tensor]:
    """Makes what replaces an input in its gradient op, so the graph does not hold its memory."""
    shape, dtype = tensor.shape, tensor.dtype
    return lambda: _lend(torch.empty((), dtype=dtype, device="cpu").expand(shape))


def _check(op: str, name: str, value: object) -> None:
    if not isinstance(value, torch.Tensor):
        kind = type(value).__name__
        raise ArgumentTypeError(f"{op}: {name}: expected a torch.Tensor, got {kind}")


Map = Callable[..., Sequence[Any]]


@dataclass
class _Maps:
    where: str
    first: Map
    linear: Map
    adjoint: Map

    def __repr__(self) -> str:
        """torch.jit.trace compares two runs as text, in which addresses would differ."""
        return f"tenon on {self.where}"


class _Linear(torch.autograd.Function):
    """Applies `first`, whose derivative is the linear map `linear`, with the adjoint `adjoint`.

    Each map takes and gives tensors in order. The backward pass is this function again with the two
    maps exchanged, so derivatives of every order work.
    """

    @staticmethod
    def forward(ctx: Any, maps: _Maps, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.maps = (maps.where, maps.linear, maps.adjoint)
        with backend(maps.where):
            results = maps.first(*map(_lend, inputs))
        return tuple(_take(result, inputs[0].device) for result in results)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        where, linear, adjoint = ctx.maps
        return (None, *_apply(where, adjoint, adjoint, linear, *grads))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[torch.Tensor, ...]:
        where, linear, adjoint = ctx.maps
        return _apply(where, linear, linear, adjoint, *tangents[1:])


_record: Callable[..., tuple[torch.Tensor, ...]] = _Linear.apply
_is_tracing: Callable[[], bool] = torch.jit.is_tracing


def _apply(
    where: str, first: Map, linear: Map, adjoint: Map, *inputs: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    return _record(_Maps(where, first, linear, adjoint), *inputs)


def flatten(x: torch.Tensor, start_axis: int = 0, stop_axis: int = -1) -> torch.Tensor:
    """Merges the axes from start_axis to stop_axis, into new memory. See tenon.ops.flatten."""
    _check("flatten", "x", x)
    start_axis, stop_axis = _frozen(start_axis), _frozen(stop_axis)
    like = _shape_only(x)

    def linear(data: torch.Tensor) -> list[Tensor]:
        return [ops.flatten(data, start_axis, stop_axis)]

    def adjoint(grad: torch.Tensor) -> list[Tensor]:
        return [ops.flatten_grad(like(), grad)]

    return _apply(_where(x), linear, linear, adjoint, x)[0]


def stack(x: Sequence[torch.Tensor], axis: int = 0) -> torch.Tensor:
    """Joins tensors of one shape along a new axis. See tenon.ops.stack."""
    if not isinstance(x, Sequence):
        raise ArgumentTypeError(f"stack: x: expected a list of tensors, got {type(x).__name__}")
    for index, item in enumerate(x):
        _check("stack", f"x[{index}]", item)
    axis = _frozen(axis)

    def linear(*items: torch.Tensor) -> list[Tensor]:
        return [ops.stack(items, axis)]

    def adjoint(grad: torch.Tensor) -> list[Tensor]:
        return ops.stack_grad(grad, axis)

    return _apply(_where(*x), linear, linear, adjoint, *x)[0]


def pad3d(
    x: torch.Tensor,
    paddings: Sequence[int],
    mode: str = "constant",
    pad_value: complex = 0,
    data_format: str = "NCDHW",
) -> torch.Tensor:
    """Pads or crops W, H and D by (left, right, top, bottom, front, back). See tenon.ops.pad3d."""
    _check("pad3d", "x", x)
    like = _shape_only(x)
    pads = _frozen(paddings)

    def first(data: torch.Tensor) -> list[Tensor]:
        return [ops.pad3d(data, pads, mode, pad_value, data_format)]

    def linear(data: torch.Tensor) -> list[Tensor]:
        return [ops.pad3d(data, pads, mode, 0, data_format)]

    def adjoint(grad: torch.Tensor) -> list[Tensor]:
        return [ops.pad3d_grad(like(), grad, pads, mode, 0, data_format)]

    return _apply(_where(x), first, linear, adjoint, x)[0]


def _scan(
    op: Callable[..., tuple[Tensor, Tensor]],
    grad_op: Callable[..., Tensor],
    x: torch.Tensor,
    axis: int,
    dtype: Any,
) -> tuple[torch.Tensor, torch.Tensor]:
    _check(op.__name__, "x", x)
    if _is_tracing():
        raise UnsupportedError(
            f"{op.__name__}: torch.jit.trace would record this input's indices as constants"
        )
    axis = _frozen(axis)
    like = _shape_only(x)
    # The indices stay on the device for the gradient; the caller gets a copy of their own.
    with backend(_where(x)):
        values, indices = op(_lend(x), axis, dtype)
    result = [values]

    def first(_: torch.Tensor) -> list[Tensor]:
        return [result.pop()]

    def linear(data: Any) -> list[Tensor]:
        if not isinstance(data, Tensor):
            data = data.gather(axis, _take(indices, data.device).long())
        elif data.shape:
            data = ops.builtin.take_along_axis(data, indices, axis)
        return [ops.flatten_grad(like(), data)]

    def adjoint(grad: torch.Tensor) -> list[Tensor]:
        return [grad_op(like(), indices, grad, axis)]

    (out,) = _apply(_where(x), first, linear, adjoint, x)
    place = indices.device if _is_ours(x.device) else "cpu"
    return out, _take(from_dlpack(indices, device=place, copy=True), x.device)


def cummax(
    x: torch.Tensor, axis: int = -1, dtype: Any = "int64"
) -> tuple[torch.Tensor, torch.Tensor]:
    """The running maximum along an axis, and where each was found. See tenon.ops.cummax."""
    return _scan(ops.cummax, ops.cummax_grad, x, axis, dtype)


def cummin(
    x: torch.Tensor, axis: int = -1, dtype: Any = "int64"
) -> tuple[torch.Tensor, torch.Tensor]:
    """The running minimum along an axis, and where each was found. See tenon.ops.cummin."""
    return _scan(ops.cummin, ops.cummin_grad, x, axis, dtype)
