"""Elementwise ops that are no row of the shim's table, and the tensors made from nothing."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .dispatch import Declined, aten, call, kernel, require, widened

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _is_integral(x: Tensor) -> bool:
    return not x.is_floating_point() and not x.is_complex()


def _promoted(x: Any, y: Any) -> list[Tensor]:
    """Either may be a number, or a CPU tensor of rank 0."""
    dtype = torch.result_type(x, y)
    device = y.device if not isinstance(x, Tensor) or (x.is_cpu and not x.dim()) else x.device
    return [
        torch.as_tensor(each).to(device, dtype)
        if isinstance(each, Tensor)
        else torch.full((), each, dtype=dtype, device=device)
        for each in (x, y)
    ]


def _real(formula: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """Computes in float32 or wider, and rounds once."""

    def run(x: Tensor) -> Tensor:
        if x.is_complex():
            raise Declined("it is complex")
        x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
        return formula(widened(x)).to(x.dtype)

    return run


def _logarithm(x: Tensor, base: float) -> Tensor:
    """Exact for the powers of the base, which users round down."""
    result = x.log() / math.log(base)
    return torch.where(base ** result.round() == x, result.round(), result)


for _name, _formula in {
    "tan": lambda x: x.sin() / x.cos(),
    "sinh": lambda x: (x / 2).expm1().sub(x.div(-2).expm1()) * (x / 2).cosh(),
    "cosh": lambda x: (x - math.log(2)).exp() + (-x - math.log(2)).exp(),
    "atanh": lambda x: (x.log1p() - (-x).log1p()) / 2,
    "exp2": lambda x: 2**x,
    "log2": lambda x: _logarithm(x, 2),
    "log10": lambda x: _logarithm(x, 10),
}.items():
    kernel(_name)(_real(_formula))


@kernel("add.Tensor")
def add(x: Any, y: Any, alpha: Any) -> Tensor:
    if torch.result_type(x, y) != torch.bool or alpha != 1:
        raise Declined("Tenon's add does not take this dtype or rank")
    return torch.logical_or(*_promoted(x, y))


@kernel("mul.Tensor")
def mul(x: Any, y: Any) -> Tensor:
    if torch.result_type(x, y) != torch.bool:
        raise Declined("Tenon's multiply does not take this dtype or rank")
    return torch.logical_and(*_promoted(x, y))


@kernel("floor", "ceil", "trunc", "round", "sign", "sgn")
def unchanged(x: Tensor) -> Tensor:
    if not _is_integral(x) or x.dim() > 9 or x.dtype in (torch.uint16, torch.uint32, torch.uint64):
        raise Declined("Tenon's op does not take this dtype or rank")
    return x.clone()


@kernel("isnan")
def isnan(x: Tensor) -> Tensor:
    return x != x


@kernel("floor_divide")
def floor_divide(x: Any, y: Any) -> Tensor:
    x, y = _promoted(x, y)
    if not x.is_floating_point():
        raise Declined("Tenon's floor_divide does not take this dtype")
    rest = x.fmod(y)
    whole = ((x - rest) / y).round() - ((rest != 0) & ((rest < 0) != (y < 0))).to(x.dtype)
    return torch.where(y == 0, x / y, whole)


@kernel("div.Tensor_mode")
def divide(x: Any, y: Any, mode: str | None) -> Tensor:
    if mode not in (None, "floor", "trunc"):
        raise RuntimeError(f"div: rounding_mode is {mode!r}, but must be None, 'trunc' or 'floor'")
    if mode != "trunc":
        return x // y if mode else x / y
    x, y = _promoted(x, y)
    return call("divide", x, y) if _is_integral(x) else (x / y).trunc()


@kernel("fmod.Tensor")
def fmod(x: Any, y: Any) -> Tensor:
    x, y = _promoted(x, y)
    if _is_integral(x):
        return x - call("divide", x, y) * y
    rest = x.abs() % y.abs()
    return torch.where(x < 0, -rest, rest)


@kernel("signbit")
def signbit(x: Tensor) -> Tensor:
    return (x.view(_INTEGERS[x.itemsize]) if x.is_floating_point() else x) < 0


@kernel("masked_fill_.Scalar", "masked_fill_.Tensor")
def masked_fill(x: Tensor, mask: Tensor, value: Any) -> Tensor:
    if mask.dtype != torch.bool:
        raise RuntimeError(f"masked_fill_ only supports boolean masks, but got {mask.dtype}")
    value = value if isinstance(value, Tensor) else torch.scalar_tensor(value, dtype=x.dtype)
    require(not value.dim(), f"masked_fill_ takes a value of rank 0, but got rank {value.dim()}")
    mask = mask if mask.dim() else mask.to(x.device)
    return call("where", mask.expand(x.shape), value.to(x.dtype), x, out=x)


@kernel("fill_.Tensor")
def fill(x: Tensor, value: Tensor) -> Tensor:
    if value.dim():
        raise RuntimeError(f"fill_ only supports a value of rank 0, but got rank {value.dim()}")
    return x.copy_(value.clone())


def _is_fused(x: Tensor, y: Tensor, z: Tensor, value: Any) -> bool:
    is_real = not isinstance(value, complex) and math.isfinite(value)
    return is_real and x.is_floating_point() and x.dtype == y.dtype == z.dtype


@kernel("addcmul_")
def addcmul_(x: Tensor, y: Tensor, z: Tensor, value: Any) -> Tensor:
    if _is_fused(x, y, z, value):
        return call("addcmul", x, y, z, value, out=x)
    return x.add_(y * z if _is_integral(x) else widened(y) * widened(z), alpha=value)


@kernel("addcdiv_")
def addcdiv_(x: Tensor, y: Tensor, z: Tensor, value: Any) -> Tensor:
    if _is_fused(x, y, z, value):
        return call("addcdiv", x, y, z, value, out=x)
    return x.add_(widened(y) / widened(z), alpha=value)


@kernel("leaky_relu")
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return call("leaky_relu", x, slope)


@kernel("threshold_backward")
def threshold_backward(grad: Tensor, x: Tensor, threshold: float) -> Tensor:
    return torch.where(x <= threshold, 0, grad) if threshold else call("relu_grad", x, grad)


@kernel("gelu_backward")
def gelu_backward(grad: Tensor, x: Tensor, approximate: str) -> Tensor:
    return call("gelu_grad", x, grad, approximate == "tanh")


for _name in ("sigmoid", "tanh", "silu"):
    kernel(f"{_name}_backward")(lambda grad, x, op=f"{_name}_grad": call(op, x, grad.to(x.dtype)))


@kernel("complex.out")
def complex_(real: Tensor, imaginary: Tensor, out: Tensor) -> Tensor:
    require(real.dtype == imaginary.dtype, f"real is {real.dtype}, but imag is {imaginary.dtype}")
    pairs = torch.stack(torch.broadcast_tensors(real, imaginary), -1)
    return out.resize_(pairs.shape[:-1]).copy_(torch.view_as_complex(pairs))


@kernel("conj_physical.out")
def conj_physical(x: Tensor, out: Tensor) -> Tensor:
    return out.resize_(x.shape).copy_(x.conj())


@kernel("equal")
def equal(x: Tensor, y: Tensor) -> bool:
    return x.shape == y.shape and bool((x == y).all())


@kernel("_assert_async", "_assert_async.msg")
def assert_true(x: Tensor, message: str = "Expected Tensor with single nonzero value") -> None:
    if not x:
        raise RuntimeError(message)


@kernel("arange.start_out")
def arange(start: Any, end: Any, step: Any, out: Tensor) -> Tensor:
    like = aten.arange.start_step(start, end, step, dtype=out.dtype, device="meta")
    if _is_integral(out):
        start, step = int(start), int(step)
        end = start + len(like) * step
    return call("arange", start, end, step, out.dtype, out=out.resize_(like.shape))


@kernel("eye.m_out")
def eye(rows: int, columns: int, out: Tensor) -> Tensor:
    out.resize_(rows, columns).zero_().diagonal().fill_(1)
    return out


kernel("eye.out")(lambda count, out: eye(count, count, out))


@kernel("fmax")
def fmax(x: Tensor, y: Tensor) -> Tensor:
    return torch.where((x > y) | y.isnan(), x, y)


@kernel("fmin")
def fmin(x: Tensor, y: Tensor) -> Tensor:
    return torch.where((x < y) | y.isnan(), x, y)


@kernel("set_")
def set_nothing(x: Tensor) -> Tensor:
    return x.set_(x.new_empty(0))


@kernel("_efficientzerotensor")
def zeros(size: list[int], dtype: Any, layout: Any, device: Any, pin_memory: Any) -> Tensor:
    return torch.zeros(size, dtype=dtype, device=device)
