"""Ops that read or write at indices: each is index_select, take_along_axis or put_along_axis."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from .dispatch import BadIndexError, Declined, axis_of, call, in_place, kernel, require


def _wrapped(index: Tensor, extent: int) -> Tensor:
    return torch.where(index < 0, index + extent, index)


def _positions(x: Tensor, indices: list[Tensor | None]) -> tuple[list[int], Tensor]:
    """The axes that are indexed, and one index into them all, as if they were merged."""
    axes: list[int] = []
    parts: list[Tensor] = []
    axis = 0
    for index in indices:
        is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
        count = index.dim() if index is not None and is_mask else 1
        if axis + count > x.dim():
            raise IndexError(f"too many indices for tensor of dimension {x.dim()}")
        if index is not None:
            if is_mask and index.shape != x.shape[axis : axis + count]:
                raise IndexError(
                    f"The shape of the mask {list(index.shape)} does not match the shape of the "
                    f"indexed tensor {list(x.shape)} at index {axis}"
                )
            if not is_mask and index.dtype not in (torch.int32, torch.int64):
                raise IndexError("tensors used as indices must be long, int, byte or bool tensors")
            if not index.is_cpu and index.device != x.device:
                raise RuntimeError(
                    "indices should be either on cpu or on the same device as the indexed tensor "
                    f"({x.device}), but are on {index.device}"
                )
            index = index.to(x.device)
            parts += index.nonzero().unbind(1) if is_mask else [index.long()]
            axes += range(axis, axis + count)
        axis += count
    if not parts:
        raise Declined("no axis is indexed")
    if len(parts) == 1:
        return axes, _wrapped(parts[0], x.size(axes[0]))
    try:
        parts = torch.broadcast_tensors(*parts)
    except RuntimeError as error:
        raise IndexError(f"indexing tensors could not be broadcast together: {error}") from None
    flat: Any = 0
    is_bad: Any = False
    for axis, part in zip(axes, parts):
        part = _wrapped(part, x.size(axis))
        is_bad = (part < 0) | (part >= x.size(axis)) | is_bad
        flat = part + flat * x.size(axis)
    # The device finds the bad index, so nothing waits here.
    return axes, torch.where(is_bad, -1, flat)


def _gathered(x: Tensor, axes: list[int]) -> tuple[Tensor, int]:
    """A view in which those axes are neighbours, and where they start: as NumPy places them."""
    if axes[-1] - axes[0] < len(axes):
        return x, axes[0]
    return x.movedim(axes, list(range(len(axes)))), 0


@kernel("index.Tensor")
def index(x: Tensor, indices: list[Tensor | None]) -> Tensor:
    axes, flat = _positions(x, indices)
    x, at = _gathered(x, axes)
    rows = x.flatten(at, at + len(axes) - 1).index_select(at, flat.flatten())
    return rows.view((*x.shape[:at], *flat.shape, *x.shape[at + len(axes) :]))


def _put(x: Tensor, index: Tensor, values: Tensor, axis: int, how: str) -> None:
    if how == "add" and x.dtype == values.dtype == torch.bool:
        x.copy_(call("put_along_axis", x.int(), index, values.int(), axis, how))
    else:
        values = values.clone() if torch._C._is_alias_of(values, x) else values
        call("put_along_axis", x, index, values, axis, how, out=x)


def _put_slices(x: Tensor, axis: int, index: Tensor, values: Tensor, how: str) -> Tensor:
    """`values` is x's shape but for the axis, or broadcasts to that."""
    whole = torch.atleast_1d(x)
    along = index.reshape([-1 if each == axis else 1 for each in range(whole.dim())])
    shape = [along.numel() if each == axis else n for each, n in enumerate(whole.shape)]
    _put(whole, along, values.expand(shape), axis, how)
    return x


@kernel("_index_put_impl_")
def index_put(
    x: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool, unsafe: bool
) -> Tensor:
    values = values if values.dim() else values.to(x.device)
    first = indices[0] if len(indices) == 1 else None
    is_fill = first is not None and first.dtype == torch.bool and values.numel() == 1
    if is_fill and not accumulate and first is not None and first.shape == x.shape[: first.dim()]:
        mask = first.to(x.device).view(first.shape + (1,) * (x.dim() - first.dim()))
        return x.masked_fill_(mask, values.reshape(()))
    axes, flat = _positions(x, indices)
    target, at = _gathered(x, axes)
    before, after = target.shape[:at], target.shape[at + len(axes) :]
    values = values.expand((*before, *flat.shape, *after)).reshape(*before, flat.numel(), *after)
    merged = target.flatten(at, at + len(axes) - 1)
    _put_slices(merged, at, flat, values, "add" if accumulate else "assign")
    if not torch._C._is_alias_of(merged, x):
        target.copy_(merged.view(target.shape))
    return x


def _put_source(x: Tensor, dim: int, index: Tensor, source: Tensor, how: str) -> Tensor:
    axis, shape = axis_of(x, dim), list(torch.atleast_1d(x).shape)
    shape[axis] = index.numel()
    if index.dim() > 1 or list(torch.atleast_1d(source).shape) != shape:
        raise BadIndexError(
            f"index has shape {list(index.shape)} and source {list(source.shape)}, but they must "
            f"be a vector and {shape}"
        )
    return _put_slices(x, axis, index, source, how)


@in_place("index_add_")
def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any) -> Tensor:
    return _put_source(x, dim, index, source if alpha == 1 else source * alpha, "add")


@in_place("index_copy_")
def index_copy(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _put_source(x, dim, index, source, "assign")


@kernel("index_fill_.int_Scalar", "index_fill_.int_Tensor")
def index_fill(x: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    axis = axis_of(x, dim)
    index = _wrapped(index, x.size(axis) if x.dim() else 1)
    return _put_slices(x, axis, index, x.new_empty(()).fill_(value), "assign")


@kernel("put_")
def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> Tensor:
    flat = index_put(x.flatten(), [index.flatten()], source.flatten(), accumulate, False)
    return x if torch._C._is_alias_of(flat, x) else x.copy_(flat.view(x.shape))


def _corner(x: Tensor, index: Tensor, but: int) -> Tensor:
    """The part of x that the index covers. PyTorch allows a smaller one, and never broadcasts."""
    x = torch.atleast_1d(x)
    shape = [x.size(but) if axis == but else n for axis, n in enumerate(index.shape)]
    if x.dim() != index.dim() or any(wanted > has for wanted, has in zip(shape, x.shape)):
        raise RuntimeError(
            f"the index has shape {list(index.shape)}, but must have the rank of "
            f"{list(x.shape)} and fit within it"
        )
    return x.as_strided(shape, x.stride())


@kernel("gather")
def gather(x: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    axis, places = axis_of(x, dim), torch.atleast_1d(index)
    if not index.numel():
        return x.new_empty(index.shape)
    return call("take_along_axis", _corner(x, places, axis), places, axis).view(index.shape)


@in_place("scatter_.src", "scatter_.value", "scatter_.reduce", "scatter_.value_reduce")
def scatter(x: Tensor, dim: int, index: Tensor, source: Any, how: str = "assign") -> Tensor:
    axis, index = axis_of(x, dim), torch.atleast_1d(index)
    if how not in ("assign", "add"):
        raise Declined(f"put_along_axis cannot reduce by {how}")
    if not isinstance(source, Tensor):
        source = x.new_full((), source).expand(index.shape)
    if index.numel():
        _put(_corner(x, index, axis), index, _corner(source, index, -1), axis, how)
    return x


@in_place("scatter_add_")
def scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scatter(x, dim, index, source, "add")


@in_place("scatter_reduce_.two")
def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, how: str, include_self: bool
) -> Tensor:
    if how not in ("sum", "mean") or x.dtype == torch.bool:
        raise Declined(f"put_along_axis cannot reduce {x.dtype} by {how}")
    scatter(x if include_self else scatter(x, dim, index, 0), dim, index, source, "add")
    if how == "mean":
        counts = scatter(torch.full_like(x, include_self), dim, index, 1, "add").clamp_(min=1)
        x.div_(counts, rounding_mode=None if x.is_floating_point() else "floor")
    return x


@kernel("nonzero")
def nonzero(x: Tensor) -> Tensor:
    return call("nonzero", x)


@kernel("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype != torch.bool:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    x, mask = torch.broadcast_tensors(x, mask)
    return x.flatten().index_select(0, mask.flatten().nonzero().flatten())


@kernel("masked_scatter_")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    require(mask.dtype == torch.bool, f"masked_scatter_ takes a bool mask, but got {mask.dtype}")
    places = mask.expand(x.shape).flatten().nonzero().flatten()
    if len(places) > source.numel():
        raise RuntimeError("Number of elements of source < number of ones in mask")
    return put(x, places, source.flatten()[: len(places)], False)


@kernel("flip")
def flip(x: Tensor, dims: list[int]) -> Tensor:
    axes = {axis_of(x, dim) for dim in dims}
    if len(axes) < len(dims):
        raise RuntimeError(f"flip: an axis appears multiple times in {dims}")
    if not axes or not x.dim():
        return x.clone()
    for axis in axes:
        x = x.index_select(axis, torch.arange(x.size(axis) - 1, -1, -1, device=x.device))
    return x


@kernel("searchsorted.Tensor", "searchsorted.Scalar")
def searchsorted(
    table: Tensor, x: Any, out_int32: bool, right: bool, side: str | None, sorter: Tensor | None
) -> Tensor:
    x = x if isinstance(x, Tensor) else table.new_full((), x, dtype=torch.result_type(table, x))
    table = table if sorter is None else table.gather(-1, sorter)
    wanted = x.flatten() if table.dim() == 1 else x
    found = torch.zeros_like(wanted, dtype=torch.int64)
    extent = table.size(-1)
    for bit in reversed(range(extent.bit_length())):
        further = (found + 2**bit).clamp_(max=extent)
        last = table.gather(-1, further - 1)
        stops = last > wanted if right or side == "right" else last >= wanted
        found = torch.where(stops | (last.isnan() & ~wanted.isnan()), found, further)
    return found.view(x.shape).to(torch.int32 if out_int32 else torch.int64)


@kernel("bucketize.Tensor", "bucketize.Scalar")
def bucketize(x: Any, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    return searchsorted(boundaries, x, out_int32, right, None, None)


@kernel("repeat_interleave.Tensor")
def repeat_interleave(repeats: Tensor, size: int | None) -> Tensor:
    if size is None and (repeats < 0).any():
        raise RuntimeError("repeats can not be negative")
    places = torch.arange(int(repeats.sum()) if size is None else size, device=repeats.device)
    return searchsorted(repeats.cumsum(0), places, repeats.dtype == torch.int32, True, None, None)


@kernel("bincount")
def bincount(x: Tensor, weights: Tensor | None, minlength: int) -> Tensor:
    if weights is not None and weights.dtype != torch.float32:
        weights = weights.double()
    terms = x.new_ones((), dtype=torch.int64) if weights is None else weights
    counts = terms.new_zeros(max(minlength, int(x.max()) + 1 if x.numel() else 0))
    return _put_slices(counts, 0, x.long(), terms, "add")


@kernel("embedding_dense_backward")
def embedding_backward(
    grad: Tensor, ids: Tensor, height: int, padding: int, by_frequency: bool
) -> Tensor:
    table = torch.empty(
        (height, math.prod(grad.shape[ids.dim() :])), dtype=grad.dtype, device="meta"
    )
    sums = call("embedding_grad", ids, table, grad, padding)
    if by_frequency:
        sums /= bincount(ids.flatten(), None, height).clamp_(min=1).unsqueeze(1)
    return sums
