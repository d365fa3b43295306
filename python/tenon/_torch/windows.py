"""Convolution, pooling, padding and resampling."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .dispatch import Declined, aten, by_position, call, kernel, library, on_cpu, overload

Ints = list[int]


def _meta(like: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    return torch.empty(like.shape if shape is None else shape, dtype=like.dtype, device="meta")


def _is_channels_last(*tensors: Tensor) -> bool:
    last = torch.channels_last
    return any(not x.is_contiguous() and x.is_contiguous(memory_format=last) for x in tensors)


def _on_images(is_last: bool, op: str, *arguments: Any, images: Sequence[int] = (0,)) -> Tensor:
    """Calls an op whose last argument is the format, and whose result is an image."""
    if not is_last:
        return call(op, *arguments)
    turned = [x.permute(0, 2, 3, 1) if at in images else x for at, x in enumerate(arguments)]
    return call(op, *turned, "NHWC").permute(0, 3, 1, 2)


def _transposed_output(x: Tensor, weight: Tensor, window: list[Any], extra: Ints) -> Tensor:
    strides, paddings, dilations, groups = window
    if any(more >= stride for more, stride in zip(extra, strides)):
        raise Declined("its output padding is a whole stride")
    extents = [
        (x.size(2 + i) - 1) * strides[i]
        - 2 * paddings[i]
        + dilations[i] * (size - 1)
        + extra[i]
        + 1
        for i, size in enumerate(weight.shape[2:])
    ]
    return _meta(x, (len(x), weight.size(1) * groups, *extents))


@kernel("convolution_overrideable")
def convolution(*arguments: Any) -> Tensor:
    x, weight, bias, strides, paddings, dilations, is_transposed, extra, groups = arguments
    window = [strides, paddings, dilations, groups]
    try:
        if x.dim() != 4:
            raise Declined("Tenon convolves in two dimensions")
        is_last = _is_channels_last(x, weight)
        if not is_transposed:
            return _on_images(is_last, "conv2d", x, weight, bias, *window)
        shape = _transposed_output(x, weight, window, extra)
        out = _on_images(is_last, "conv2d_input_grad", shape, weight, x, *window, images=(0, 2))
        return out if bias is None else out.add_(bias[:, None, None])
    except Declined as declined:
        return on_cpu(aten.convolution.default, list(arguments), str(declined))


@kernel("convolution_backward_overrideable")
def convolution_backward(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> Any:
    strides, paddings, dilations, is_transposed, extra, groups, mask = rest
    window = [strides, paddings, dilations, groups]
    try:
        if x.dim() != 4:
            raise Declined("Tenon convolves in two dimensions")
        is_last = _is_channels_last(x, weight)
        x_grad = None
        if is_transposed:
            _transposed_output(x, weight, window, extra)
            x_grad = _on_images(is_last, "conv2d", grad, weight, None, *window) if mask[0] else None
        elif mask[0]:
            x_grad = _on_images(
                is_last, "conv2d_input_grad", x, weight, grad, *window, images=(0, 2)
            )
        image, result = (grad, x) if is_transposed else (x, grad)
        return (
            x_grad,
            call("conv2d_filter_grad", image, weight, result, *window) if mask[1] else None,
            grad.sum((0, 2, 3)) if mask[2] else None,
        )
    except Declined as declined:
        arguments = [grad, x, weight, [grad.size(1)], *rest]
        return on_cpu(aten.convolution_backward.default, arguments, str(declined))


def _each(count: int, values: Ints) -> Ints:
    return values * count if len(values) == 1 else values


def _pool(op: str, tensors: list[Tensor], size: Ints, strides: Ints, pads: Ints, *rest: Any) -> Any:
    if any(2 * pad > extent for pad, extent in zip(_each(2, pads), _each(2, size))):
        raise RuntimeError(f"pad is {pads}, but should be at most half of kernel size {size}")
    batches = [x[None] if x.dim() == 3 else x for x in tensors]
    window = _each(2, size), _each(2, strides), _each(2, pads)
    is_last = _is_channels_last(batches[0])
    out = _on_images(is_last, op, *batches, *window, *rest, images=range(len(tensors)))
    return out[0] if tensors[0].dim() == 3 else out


def average(op: str, *arguments: Any) -> Tensor:
    *tensors, size, strides, pads, is_ceiled, counts_pad, divisor = arguments
    if divisor is not None:
        raise Declined("Tenon's pool2d takes no divisor")
    return _pool(op, tensors[::-1], size, strides, pads, "avg", is_ceiled, not counts_pad)


kernel("avg_pool2d")(functools.partial(average, "pool2d"))
kernel("avg_pool2d_backward")(functools.partial(average, "pool2d_grad"))


@kernel("max_pool2d")
def max_pool(x: Tensor, size: Ints, strides: Ints, pads: Ints, gaps: Ints, is_ceiled: bool) -> Any:
    if set(gaps) != {1} or not x.is_floating_point():
        return aten.max_pool2d_with_indices(x, size, strides, pads, gaps, is_ceiled)[0]
    return _pool("pool2d", [x], size, strides, pads, "max", is_ceiled, True)


@kernel("max_pool2d_backward")
def max_pool_backward(grad: Tensor, x: Tensor, *window: Any) -> Tensor:
    size, strides, pads, gaps, is_ceiled = window
    if set(gaps) != {1}:
        return unpool(2, grad, x, aten.max_pool2d_with_indices(x, *window)[1])
    return _pool("pool2d_grad", [x, grad], size, strides, pads, "max", is_ceiled, True)


def differentiable_max_pool_backward(*arguments: Any) -> Tensor:
    """For a second derivative, which PyTorch has only of the form with indices."""
    op = aten.max_pool2d_backward.default
    grad, x, *window = by_position(op, arguments, {})
    if torch.is_grad_enabled():
        indices = aten.max_pool2d_with_indices(x, *window)[1]
        return aten.max_pool2d_with_indices_backward(grad, x, *window, indices)
    with torch._C._AutoDispatchBelowAutograd():
        return op(*arguments)


library.impl("max_pool2d_backward", differentiable_max_pool_backward, "AutogradPrivateUse1")


def _greatest(x: Tensor, windows: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Gathers each window, given for each of the last axes as [outputs, places in one]."""
    count = len(windows)
    places = torch.zeros((1, 1), dtype=torch.int64, device="cpu")
    for extent, along in zip(x.shape[-count:], windows):
        places = (places[:, None, :, None] * extent + along[:, None]).flatten(2).flatten(0, 1)
    places = places.to(x.device)
    values, best = x.flatten(-count)[..., places].max(-1)
    indices = places.expand(*best.shape, -1).gather(-1, best[..., None])
    shape = (*x.shape[:-count], *map(len, windows))
    return values.view(shape), indices.view(shape)


def _range(count: int) -> Tensor:
    return torch.arange(count, device="cpu")


def max_pool_with_indices(count: int, x: Tensor, *window: Any) -> tuple[Tensor, Tensor]:
    shape = overload(f"max_pool{count}d_with_indices")(_meta(x), *window)[0].shape
    sizes, strides, pads, gaps = (_each(count, each) for each in window[:4])
    windows = []
    for extent, outputs, size, stride, pad, gap in zip(
        x.shape[-count:], shape[-count:], sizes, strides or sizes, pads, gaps
    ):
        along = (_range(outputs) * stride - pad)[:, None] + _range(size) * gap
        # A place in the padding repeats the window's first place in x.
        along = torch.where(along < 0, along % gap, along)
        windows.append(torch.where(along < extent, along, along[:, :1]).clamp(max=extent - 1))
    return _greatest(x, windows)


@kernel("adaptive_max_pool2d", "adaptive_max_pool3d")
def adaptive_max_pool(x: Tensor, sizes: Ints) -> tuple[Tensor, Tensor]:
    if not all(sizes) or not x.numel():
        raise Declined("it is empty")
    windows = []
    for extent, size in zip(x.shape[-len(sizes) :], sizes):
        first, last = _range(size) * extent // size, ((_range(size) + 1) * extent - 1) // size
        windows.append((first[:, None] + _range(extent // size + 2)).minimum(last[:, None]))
    return _greatest(x, windows)


def unpool(count: int, grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    sums = grad.new_zeros(x.shape)
    sums.flatten(-count).scatter_add_(-1, rest[-1].flatten(-count), grad.flatten(-count))
    return sums


for _count in (2, 3):
    _name = f"max_pool{_count}d_with_indices"
    kernel(_name)(functools.partial(max_pool_with_indices, _count))
    kernel(f"{_name}_backward", f"adaptive_max_pool{_count}d_backward")(
        functools.partial(unpool, _count)
    )


def pad(op: str, mode: str, count: int, *arguments: Any) -> Tensor:
    *tensors, pads = arguments
    pads = _each(2 * count, pads)
    outer = tensors[0].shape[:-count]
    volumes = [
        x.reshape(math.prod(outer), *[1] * (4 - count), *x.shape[-count:]) for x in tensors[::-1]
    ]
    out = call(op, *volumes, pads + [0] * (6 - len(pads)), mode)
    return out.view(outer + out.shape[-count:])


for _name, _mode in (("reflection", "reflect"), ("replication", "replicate")):
    for _count in (1, 2, 3):
        for _suffix, _op in (("", "pad3d"), ("_backward", "pad3d_grad")):
            kernel(f"{_name}_pad{_count}d{_suffix}")(functools.partial(pad, _op, _mode, _count))

# The matrices below grow with the square of an extent.
_LONGEST = 4096


def resample(
    x: Tensor, inputs: Ints, outputs: Ints, along: Callable[..., Tensor], is_adjoint: bool
) -> Tensor:
    """Applies a linear resampling, or its adjoint, as one matrix for each axis.

    A matrix depends on shapes alone: it is what `along(images, sizes, axis)` makes of the identity.
    That always lies along the last axis, since PyTorch's antialiasing is wrong for a width of 1.
    """
    count = len(inputs)
    if max(inputs + outputs) > _LONGEST or not x.is_floating_point():
        raise Declined(f"it is not a float, or an extent is over {_LONGEST}")
    for axis, (before, after) in enumerate(zip(inputs, outputs)):
        identity = torch.eye(
            before, dtype=torch.promote_types(x.dtype, torch.float32), device="cpu"
        )
        ones = [1] * (count - 1)
        images = identity.view(before, 1, *ones, before)
        matrix = along(images, [*ones, after], axis).view(before, after)
        matrix = (matrix.T if is_adjoint else matrix).to(x.device, x.dtype)
        x = (x.movedim(axis - count, -1) @ matrix).movedim(-1, axis - count)
    return x.contiguous()


def upsample(name: str, is_adjoint: bool, x: Tensor, outputs: Ints, *rest: Any) -> Tensor:
    shape, rest = (rest[0], rest[1:]) if is_adjoint else (x.shape, rest)
    count = len(outputs)

    def along(images: Tensor, sizes: Ints, axis: int) -> Tensor:
        scales = [None] * (count - 1) + [rest[axis - count]]
        return overload(name)(images, sizes, *rest[:-count], *scales)

    return resample(x, list(shape[2:]), outputs, along, is_adjoint)


for _name in (
    *(f"{kind}{n}d" for kind in ("upsample_nearest", "_upsample_nearest_exact") for n in (1, 2, 3)),
    *(f"upsample_{kind}" for kind in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")),
):
    kernel(f"{_name}_backward")(functools.partial(upsample, _name, True))

for _name in ("_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"):
    kernel(_name)(functools.partial(upsample, _name, False))
    kernel(f"{_name}_backward")(functools.partial(upsample, _name, True))


def adaptive_backward(count: int, grad: Tensor, x: Tensor) -> Tensor:
    pool = overload(f"_adaptive_avg_pool{count}d")
    extents = list(x.shape[-count:]), list(grad.shape[-count:])
    return resample(grad, *extents, lambda images, sizes, _: pool(images, sizes), True)


for _count in (2, 3):
    kernel(f"_adaptive_avg_pool{_count}d_backward")(functools.partial(adaptive_backward, _count))
