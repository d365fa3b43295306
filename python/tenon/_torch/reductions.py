"""Reductions, scans and sorts."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .decomposed import decomposed
from .dispatch import Declined, aten, axis_of, call, kernel, require, widened

Dims = int | Sequence[int] | None


def _axes(x: Tensor, dims: Dims) -> list[int]:
    return [axis_of(x, dim) for dim in ([dims] if isinstance(dims, int) else dims or [])]


def _terms(x: Tensor, dims: Dims) -> int:
    axes = _axes(x, dims)
    return int(math.prod(x.size(axis) for axis in axes) if axes and x.dim() else x.numel())


def _summable(x: Tensor, dtype: Any) -> Tensor:
    return x.to(dtype or (x.dtype if x.is_floating_point() or x.is_complex() else torch.int64))


def _filled_axes(op: str, x: Tensor, dims: Dims) -> list[int]:
    axes = _axes(x, dims)
    for axis in axes if x.dim() else []:
        require(
            x.size(axis),
            f"{op}(): Expected reduction dim {axis} to have non-zero size.",
            IndexError,
        )
    return axes


def extreme(op: str, x: Tensor, dims: Dims = None, keep: bool = False) -> Tensor:
    return call(op, x, _filled_axes(op, x, dims), keep)


def place(op: str, x: Tensor, dim: int | None, keep: bool) -> Tensor:
    if dim is None:
        return place(op, x.flatten(), 0, False).view([1] * x.dim() * keep)
    return call(f"arg{op}", x, *_filled_axes(f"arg{op}", x, dim), keep)


def extreme_and_place(op: str, x: Tensor, dim: int, keep: bool) -> tuple[Tensor, Tensor]:
    return extreme(op, x, dim, keep), place(op, x, dim, keep)


def running(op: str, x: Tensor, values: Tensor, indices: Tensor, dim: int) -> None:
    call(f"cum{op}", x, axis_of(x, dim), out=(values, indices))


def truth(op: str, x: Tensor, dims: Dims = None, keep: bool = False) -> Tensor:
    if dims == []:
        result = x != 0
    elif x.numel():
        result = extreme(op, x.bool(), dims, keep)
    else:
        result = x.sum(dims, keep, dtype=torch.int64) == (0 if op == "min" else 1)
    return result.byte() if x.dtype == torch.uint8 else result


for _op, _truth in (("max", "any"), ("min", "all")):
    kernel(_op, f"a{_op}")(functools.partial(extreme, _op))
    kernel(f"arg{_op}")(functools.partial(place, _op))
    kernel(f"{_op}.dim")(functools.partial(extreme_and_place, _op))
    kernel(f"_cum{_op}_helper")(functools.partial(running, _op))
    kernel(_truth, f"{_truth}.dim", f"{_truth}.dims")(functools.partial(truth, _op))


@kernel("prod.dim_int")
def prod(x: Tensor, dim: int | None, keep: bool, dtype: Any) -> Tensor:
    return call("prod", _summable(x, dtype), _axes(x, dim), keep)


kernel("prod")(lambda x, dtype: prod(x, None, False, dtype))


def spread(
    is_root: bool, x: Tensor, dims: Dims, correction: Any, keep: bool
) -> tuple[Tensor, Tensor]:
    if not x.is_floating_point():
        raise Declined("it is not a real float")
    wide = widened(x)
    mean = wide.mean(dims, True)
    squares = call("sum_of_squares", wide - mean, _axes(x, dims), keep)
    squares /= max(_terms(x, dims) - (1 if correction is None else correction), 0)
    return (squares.sqrt_() if is_root else squares).to(x.dtype), mean.view(squares.shape).to(
        x.dtype
    )


for _name, _is_root in (("var", False), ("std", True)):
    kernel(f"{_name}_mean.correction")(functools.partial(spread, _is_root))
    kernel(f"{_name}.correction")(lambda *given, is_root=_is_root: spread(is_root, *given)[0])


@kernel("linalg_vector_norm")
def norm(x: Tensor, order: Any, dims: Dims, keep: bool, dtype: Any) -> Any:
    is_usual = order == 2 and not isinstance(order, complex) and not dtype
    # The norm of one term is its magnitude, even where its square would overflow.
    if not is_usual or x.dtype not in (torch.float32, torch.float64) or _terms(x, dims) == 1:
        return decomposed(aten.linalg_vector_norm.default, x, order, dims, keep, dtype)
    return call("sum_of_squares", x, _axes(x, dims), keep).sqrt_()


@kernel("cumsum")
def cumsum(x: Tensor, dim: int, dtype: Any) -> Tensor:
    return call("cumsum", _summable(x, dtype), axis_of(x, dim))


@kernel("cumprod")
def cumprod(x: Tensor, dim: int, dtype: Any) -> Tensor:
    """By doubling, since Tenon's scan only adds."""
    x = _summable(x, dtype)
    result = (widened(x) if x.is_floating_point() else x).clone()
    lines = torch.atleast_1d(result).movedim(axis_of(x, dim), 0)
    for bit in range(max(len(lines) - 1, 0).bit_length()):
        lines[2**bit :] = lines[2**bit :] * lines[: -(2**bit)]
    return result.to(x.dtype)


def _ordered(op: str, x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    results = call(op, torch.atleast_1d(x), *arguments)
    return tuple(each if x.dim() else each.view(()) for each in results)


@kernel("sort.stable")
def sort(x: Tensor, stable: bool | None, dim: int, descending: bool) -> tuple[Tensor, ...]:
    return _ordered("argsort", x, axis_of(x, dim), descending)


@kernel("topk")
def topk(x: Tensor, k: int, dim: int, largest: bool, is_sorted: bool) -> tuple[Tensor, ...]:
    return _ordered("topk", x, k, axis_of(x, dim), largest)


def _picked(x: Tensor, dim: int, keep: bool, rank: Tensor) -> tuple[Tensor, ...]:
    pairs = (each.gather(dim, rank) for each in sort(x, True, dim, False))
    return tuple(each if keep else each.squeeze(dim) for each in pairs)


@kernel("kthvalue")
def kthvalue(x: Tensor, k: int, dim: int, keep: bool) -> tuple[Tensor, ...]:
    if not 1 <= k <= torch.atleast_1d(x).size(axis_of(x, dim)):
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    return _picked(x, dim, keep, torch.full_like(x.sum(dim, True), k - 1, dtype=torch.int64))


def median(skips_nan: bool, x: Tensor, dim: int, keep: bool) -> tuple[Tensor, ...]:
    if not x.numel():
        raise Declined("it is empty")
    numbers = (x == x).sum(dim, True)
    middle = (numbers - 1).clamp_(min=0) // 2
    is_whole = numbers == torch.atleast_1d(x).size(dim)
    return _picked(x, dim, keep, torch.where(is_whole | skips_nan, middle, numbers))


for _name, _skips in (("median", False), ("nanmedian", True)):
    kernel(f"{_name}.dim")(functools.partial(median, _skips))
    kernel(_name)(lambda x, skips=_skips: median(skips, x.flatten(), 0, False)[0])


@kernel("unique_consecutive")
def unique_consecutive(
    x: Tensor, with_inverse: bool, with_counts: bool, dim: int | None
) -> tuple[Tensor, Tensor, Tensor]:
    if dim is not None:
        raise Declined("it compares slices")
    flat = x.flatten()
    is_first = torch.ones_like(flat, dtype=torch.bool)
    is_first[1:] = flat[1:] != flat[:-1]
    starts = is_first.nonzero().flatten()
    none = starts.new_empty(0)
    return (
        flat.index_select(0, starts),
        (is_first.cumsum(0) - 1).view(x.shape) if with_inverse else none,
        starts.diff(append=starts.new_full((1,), len(flat))) if with_counts else none.clone(),
    )


@kernel("_unique2")
def unique(
    x: Tensor, is_sorted: bool, with_inverse: bool, with_counts: bool
) -> tuple[Tensor, Tensor, Tensor]:
    ordered, order = x.flatten().sort()
    values, inverse, counts = unique_consecutive(ordered, with_inverse, with_counts, None)
    return (
        values,
        inverse.scatter(0, order, inverse).view(x.shape) if with_inverse else inverse,
        counts,
    )


kernel("_unique")(lambda x, is_sorted, inverse: unique(x, is_sorted, inverse, False)[:2])
