"""Tenon's dense ops as PyTorch functions with autograd, on any backend.

They take and return torch tensors. The work runs on the selected backend, and its gradient on the
same device, even after a `with tenon.backend(...)` block has ended.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "tenon.torch needs PyTorch: pip install torch", name="torch"
    ) from error

from . import ops
from ._core import Tensor, current_device, from_dlpack
from ._errors import ArgumentTypeError, UnsupportedError
from ._runtime import backend

__all__ = ["cummax", "cummin", "flatten", "pad3d", "stack"]


def _lend(tensor: torch.Tensor) -> torch.Tensor:
    """DLPack carries neither autograd nor PyTorch's lazy conjugation and negation."""
    lent: Any = tensor.detach().resolve_conj().resolve_neg().cpu()
    lent._tenon_tracked = True
    return cast(torch.Tensor, lent)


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

    return _apply(current_device(), linear, linear, adjoint, x)[0]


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

    return _apply(current_device(), linear, linear, adjoint, *x)[0]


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

    return _apply(current_device(), first, linear, adjoint, x)[0]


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
    values, indices = op(_lend(x), axis, dtype)
    result = [values]

    def first(_: torch.Tensor) -> list[Tensor]:
        return [result.pop()]

    def linear(data: torch.Tensor) -> list[Tensor]:
        places = _take(indices, data.device).long()
        return [ops.flatten_grad(like(), data.gather(axis, places))]

    def adjoint(grad: torch.Tensor) -> list[Tensor]:
        return [grad_op(like(), indices, grad, axis)]

    (out,) = _apply(current_device(), first, linear, adjoint, x)
    return out, torch.from_dlpack(from_dlpack(indices, device="cpu", copy=True)).to(x.device)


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
