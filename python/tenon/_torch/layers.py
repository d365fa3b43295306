"""Products, norms, attention's gradient, recurrent cells and optimisers."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from .dispatch import Declined, axis_of, call, kernel, library

Maybe: TypeAlias = Tensor | None


def _wanted(results: Sequence[Maybe], mask: Sequence[bool]) -> tuple[Maybe, ...]:
    return tuple(result if is_wanted else None for result, is_wanted in zip(results, mask))


def _widest(x: Tensor, *others: Maybe) -> Any:
    """Autocast leaves float32 weights beside a 16-bit input."""
    return functools.reduce(
        torch.promote_types, (each.dtype for each in others if each is not None), x.dtype
    )


def _as(dtype: Any, *tensors: Maybe) -> list[Maybe]:
    return [None if each is None else each.to(dtype) for each in tensors]


def _added(x: Tensor, product: Tensor, beta: Any, alpha: Any) -> Tensor:
    if x.dtype != product.dtype:
        raise RuntimeError(f"self is {x.dtype}, but must be {product.dtype} as the matrices are")
    x = x.expand(product.shape)
    product = product if alpha == 1 else product.mul_(alpha)
    # With a beta of 0, a NaN in x does not count.
    return product.add_(x, alpha=beta) if beta else product


kernel("addmm")(lambda x, a, b, *factors: _added(x, a.mm(b), *factors))
kernel("baddbmm")(lambda x, a, b, *factors: _added(x, a.bmm(b), *factors))
kernel("addbmm")(lambda x, a, b, *factors: _added(x, a.bmm(b).sum(0, dtype=a.dtype), *factors))
kernel("addmv")(lambda x, a, b, *factors: _added(x, a.mm(b[:, None])[:, 0], *factors))
kernel("dot")(lambda x, y: x[None].mm(y[:, None]).view(()))
kernel("vdot")(lambda x, y: x.conj().dot(y))

for _name in ("softmax", "log_softmax"):

    @kernel(f"_{_name}_backward_data")
    def softmax_backward(
        grad: Tensor, out: Tensor, dim: int, dtype: Any, op: str = _name
    ) -> Tensor:
        return call(f"{op}_grad", out, grad.to(out.dtype), axis_of(out, dim)).to(dtype)


@kernel("native_layer_norm_backward")
def layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: list[int],
    mean: Tensor,
    inverse: Tensor,
    weight: Maybe,
    bias: Maybe,
    mask: list[bool],
) -> tuple[Maybe, ...]:
    begin = x.dim() - len(shape)
    wide, weight, grad = _as(_widest(x, weight, bias), x, weight, grad)
    # PyTorch saves the inverse root, in which epsilon is already.
    statistics = (each.view(x.shape[:begin]) for each in (mean, inverse**-2))
    x_grad, *rest = call("layer_norm_grad", wide, weight, *statistics, grad, 0, begin)
    return _wanted([x_grad.to(x.dtype), *rest], mask)


def _merged(count: int, *tensors: Maybe) -> list[Maybe]:
    return [None if each is None else each.flatten(-count) for each in tensors]


@kernel("_fused_rms_norm")
def rms_norm(x: Tensor, shape: list[int], weight: Maybe, epsilon: Any) -> tuple[Tensor, Tensor]:
    if epsilon is None:
        epsilon = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps
    if epsilon < 0:
        raise Declined("its epsilon is negative")
    operands = _merged(len(shape), *_as(_widest(x, weight), x, weight))
    out, inverse = call("rms_norm", *operands, epsilon)
    return out.view(x.shape).to(x.dtype), inverse.view(inverse.shape + (1,) * len(shape))


@kernel("_fused_rms_norm_backward")
def rms_norm_backward(
    grad: Tensor, x: Tensor, shape: list[int], inverse: Tensor, weight: Maybe, mask: list[bool]
) -> tuple[Maybe, ...]:
    wide, weight, grad = _merged(len(shape), *_as(_widest(x, weight), x, weight, grad))
    grads = call("rms_norm_grad", wide, weight, inverse.view(x.shape[: -len(shape)]), grad)
    return _wanted([grads[0].view(x.shape).to(x.dtype), grads[1].view(shape)], mask)


@kernel("native_batch_norm", "_native_batch_norm_legit")
def batch_norm(
    x: Tensor,
    weight: Maybe,
    bias: Maybe,
    mean: Maybe,
    variance: Maybe,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, Tensor, Tensor]:
    wide, weight, bias = _as(_widest(x, weight, bias), x, weight, bias)
    given = (None, None) if is_training else (mean, variance)
    statistics = _as(torch.promote_types(_widest(x, weight, bias), torch.float32), *given)
    out, seen_mean, seen_variance = call("batch_norm", wide, *statistics, weight, bias, epsilon)
    if not is_training:
        return out.to(x.dtype), seen_mean.resize_(0), seen_variance.resize_(0)
    if mean is not None and variance is not None:
        count = x.numel() // max(x.size(1), 1)
        unbiased = seen_variance * (count / (count - 1) if count > 1 else math.nan)
        mean.lerp_(seen_mean.to(mean.dtype), momentum)
        variance.lerp_(unbiased.to(variance.dtype), momentum)
    return out.to(x.dtype), seen_mean, seen_variance.add_(epsilon).rsqrt_()


@kernel("_native_batch_norm_legit.no_stats")
def batch_norm_without_statistics(x: Tensor, weight: Maybe, bias: Maybe, *rest: Any) -> Any:
    return batch_norm(x, weight, bias, None, None, *rest)


@kernel("_batch_norm_with_update")
def batch_norm_with_update(*arguments: Any) -> tuple[Tensor, ...]:
    *tensors, momentum, epsilon = arguments
    results = torch.native_batch_norm(*tensors, True, momentum, epsilon)
    return (*results, tensors[0].new_empty(0, dtype=torch.uint8))


@kernel("native_batch_norm_backward", "batch_norm_backward")
def batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Maybe,
    mean: Maybe,
    variance: Maybe,
    seen_mean: Maybe,
    inverse: Maybe,
    is_training: bool,
    epsilon: float,
    mask: list[bool],
    reserve: Maybe = None,
) -> tuple[Maybe, ...]:
    if is_training and inverse is not None:
        mean, variance, epsilon = seen_mean, inverse**-2, 0
    dtype = _widest(x, weight)
    statistics = _as(torch.promote_types(dtype, torch.float32), mean, variance)
    x_grad, *rest = call(
        "batch_norm_grad",
        x.to(dtype),
        *statistics,
        *_as(dtype, weight, grad),
        not is_training,
        epsilon,
    )
    return _wanted([x_grad.to(x.dtype), *rest], mask)


@kernel("_weight_norm_interface_backward")
def weight_norm_backward(
    grad: Tensor, direction: Tensor, length: Tensor, norms: Tensor, dim: int
) -> Any:
    operands = (each.contiguous() for each in (grad, direction, length, norms))
    return torch.ops.aten._weight_norm_differentiable_backward(*operands, dim)


@kernel("_scaled_dot_product_fused_attention_overrideable_backward")
def attention_backward(
    grad: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Maybe, *rest: Any
) -> tuple[Maybe, ...]:
    *_, is_causal, _, _, scale = rest
    # torch.compile counts on this layout.
    grads = tuple(map(torch.empty_like, (query, key, value)))
    call("attention_grad", query, key, value, mask, grad, is_causal, scale, out=grads)
    return (*grads, None)


def _gates(count: int, gates: Tensor, bias: Maybe) -> Any:
    return (gates if bias is None else gates + bias).chunk(count, 1)


def lstm_cell(
    x: Tensor, hidden: Tensor, cell: Tensor, x_bias: Maybe = None, hidden_bias: Maybe = None
) -> tuple[Tensor, Tensor, Tensor]:
    hidden = hidden if hidden_bias is None else hidden + hidden_bias
    admit, forget, candidate, emit = _gates(4, x + hidden, x_bias)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, x.new_empty(0)


def gru_cell(
    x: Tensor, hidden: Tensor, last: Tensor, x_bias: Maybe = None, hidden_bias: Maybe = None
) -> tuple[Tensor, Tensor]:
    ours, theirs = _gates(3, x, x_bias), _gates(3, hidden, hidden_bias)
    candidate = (ours[2] + (ours[0] + theirs[0]).sigmoid() * theirs[2]).tanh()
    return candidate + (ours[1] + theirs[1]).sigmoid() * (last - candidate), x.new_empty(0)


# PyTorch expects these of every device but the CPU. Above autograd, they need no gradient kernels.
for _key in ("PrivateUse1", "AutogradPrivateUse1"):
    library.impl("_thnn_fused_lstm_cell", lstm_cell, _key)
    library.impl("_thnn_fused_gru_cell", gru_cell, _key)


def _gradients(grads: list[Tensor], maximize: bool, scale: Maybe, found_inf: Maybe) -> list[Tensor]:
    """What a fused optimiser descends. None at all if the scaler found an overflow."""
    if found_inf is not None and found_inf:
        return []
    grads = grads if scale is None else [grad.div_(scale) for grad in grads]
    return [-grad for grad in grads] if maximize else grads


@kernel("_fused_sgd_", "_fused_sgd_.tensor_lr")
def fused_sgd(params: list[Tensor], grads: list[Tensor], buffers: list[Tensor], *rest: Any) -> None:
    decay, momentum, rate, dampening, nesterov, maximize, is_first, *scaler = rest
    for at, grad in enumerate(_gradients(grads, maximize, *scaler)):
        step = grad = grad.add(params[at], alpha=decay) if decay else grad
        if buffers and is_first:
            step = buffers[at].copy_(grad)
        elif buffers:
            step = buffers[at].mul_(momentum).add_(grad, alpha=1 - dampening)
        params[at].sub_(grad.add(step, alpha=momentum) if nesterov else step, alpha=float(rate))


def fused_adam(is_decoupled: bool, *arguments: Any) -> None:
    params, grads, firsts, seconds, _, steps, rate, beta1, beta2, decay, epsilon = arguments[:11]
    if arguments[11]:
        raise Declined("Tenon's adamw has no amsgrad")
    grads = _gradients(grads, *arguments[12:])
    for param, grad, first, second, step in zip(
        params, grads, firsts, seconds, torch.stack(steps).tolist() if steps else []
    ):
        grad = grad.add(param, alpha=decay) if decay and not is_decoupled else grad
        numbers = float(rate), int(step), beta1, beta2, epsilon, decay if is_decoupled else 0
        call("adamw", param, grad, first, second, *numbers, out=(param, first, second))


for _name, _is_decoupled in (("_fused_adam_", False), ("_fused_adamw_", True)):
    kernel(_name, f"{_name}.tensor_lr")(functools.partial(fused_adam, _is_decoupled))


@kernel("_amp_foreach_non_finite_check_and_unscale_")
def unscale(grads: list[Tensor], found_inf: Tensor, inverse_scale: Tensor) -> None:
    for grad in grads:
        found_inf.masked_fill_(~grad.isfinite().all(), 1)
        grad.mul_(inverse_scale.view(()))


@kernel("_amp_update_scale_")
def update_scale(
    scale: Tensor, streak: Tensor, found_inf: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    is_bad = found_inf.view(()) != 0
    streak.add_(1).masked_fill_(is_bad, 0)
    grown = torch.where((streak == interval) & (scale * growth).isfinite(), scale * growth, scale)
    streak.remainder_(interval)
    return scale.copy_(torch.where(is_bad, scale * backoff, grown))
