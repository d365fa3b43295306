"""Every built-in op in PyTorch's terms. Floats arrive as float64, and scalars with rank 0."""

import ctypes
import functools
import math
import os
import subprocess
import sys
import tempfile

import numpy as np
import torch
import torch.nn.functional as F
from peer import Partly, check_padding, depart, nonzero_rank, pads_and_extents
from torch.optim.adamw import adamw as adamw_step

aten = torch.ops.aten
OPS = {}


def op(function):
    OPS[function.__name__] = function
    return function


def is_whole(x):
    return not (x.is_floating_point() or x.is_complex())


def by_parts(function):
    """PyTorch takes extra steps with complex numbers, which spread NaNs and lose a zero's sign."""

    @functools.wraps(function)
    def apply(**arguments):
        split = {k: v for k, v in arguments.items() if torch.is_tensor(v) and v.is_complex()}
        if not split:
            return function(**arguments)
        real, imag = ({k: part(v) for k, v in split.items()} for part in (torch.real, torch.imag))
        return torch.complex(function(**arguments | real), function(**arguments | imag))

    return apply


def gradients(forward, inputs, out_grad):
    leaves = [each.detach().requires_grad_() for each in inputs]
    return torch.autograd.grad(forward(*leaves), leaves, out_grad)


def linear_gradient(forward, x, out_grad):
    """Integers have no autograd, so they go as float64 where that holds them."""
    depart("integer gradients", is_whole(out_grad) and out_grad.double().abs().sum() >= 2**53)
    terms = out_grad.double() if is_whole(out_grad) else out_grad
    [result] = gradients(forward, [terms.new_zeros(x.shape)], terms)
    return result.long().to(out_grad.dtype) if is_whole(out_grad) else result


# ---- Elementwise ----

SAME_NAMES = """abs floor ceil trunc round sqrt rsqrt reciprocal exp expm1 log log1p sin cos tanh
    erf sign isnan sigmoid relu bitwise_not logical_not multiply maximum minimum not_equal
    less_equal greater_equal bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor
    bitwise_left_shift bitwise_right_shift lerp"""
IN_ORDER = {name: getattr(torch, name) for name in SAME_NAMES.split()} | {
    "equal": torch.eq,
    "less_than": torch.lt,
    "greater_than": torch.gt,
    "where": torch.where,
    "silu": F.silu,
    "softplus": lambda x: F.softplus(x, threshold=100),
    "relu_grad": lambda out, out_grad: aten.threshold_backward(out_grad, out, 0),
    "sigmoid_grad": lambda out, out_grad: aten.sigmoid_backward(out_grad, out),
    "tanh_grad": lambda out, out_grad: aten.tanh_backward(out_grad, out),
    "silu_grad": lambda x, out_grad: aten.silu_backward(out_grad, x),
}


def in_order(function):
    return lambda **operands: function(*operands.values())


def division(of_integers, of_floats=None):
    def apply(x, y):
        if not is_whole(x):
            return of_floats(x, y)
        undefined = (y == 0) | ((y == -1) & (x == torch.iinfo(x.dtype).min) & x.dtype.is_signed)
        return Partly("undefined quotients", undefined, of_integers(x, y.where(~undefined, 1)))

    return apply


OPS |= {name: in_order(function) for name, function in IN_ORDER.items()} | {
    "negative": by_parts(in_order(torch.negative)),
    "add": by_parts(in_order(torch.add)),
    "subtract": by_parts(in_order(torch.subtract)),
    "divide": division(functools.partial(torch.div, rounding_mode="trunc"), torch.div),
    "floor_divide": division(torch.floor_divide),
    "remainder": division(
        torch.remainder, lambda x, y: Partly("huge quotients", (x / y).abs() > 1e300, x % y)
    ),
    "pow": lambda x, y: torch.pow(x, y),
    "clip": lambda x, min=None, max=None: torch.clamp(x, x if min is None else min, max),
    "addcmul": lambda x, y, z, value=1: torch.addcmul(x, y, z, value=float(value)),
    "addcdiv": lambda x, y, z, value=1: Partly(
        "denormal dividends",
        (y != 0) & ((value * y).abs() < sys.float_info.min),
        torch.addcdiv(x, y, z, value=float(value)),
    ),
    "scale": lambda x, scale=1, bias=0: x * scale + bias,
    "leaky_relu": lambda x, negative_slope=0.01: F.leaky_relu(x, float(negative_slope)),
    "gelu": lambda x, approximate=0: F.gelu(x, approximate="tanh" if approximate else "none"),
    "gelu_grad": lambda x, out_grad, approximate=0: aten.gelu_backward(
        out_grad, x, approximate="tanh" if approximate else "none"
    ),
}


@op
def adamw(param, grad, moment1, moment2, learning_rate, step, **options):
    names = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8, "weight_decay": 0.01}
    beta1, beta2, eps, weight_decay = map(float, (names | options).values())
    adamw_step(
        *([each] for each in (param, grad, moment1, moment2)),
        [],
        [torch.tensor(step - 1.0)],
        amsgrad=False,
        maximize=False,
        lr=float(learning_rate),
        beta1=beta1,
        beta2=beta2,
        eps=eps,
        weight_decay=weight_decay,
    )
    return param, moment1, moment2


# ---- Copies, fills and indices ----


@op
def cast(x, dtype):
    to = getattr(torch, dtype)
    x = x if to.is_complex or to == torch.bool else x.real
    if dtype in ("float16", "bfloat16"):
        return Partly("double rounding", x.float().to(x.dtype) != x, x.to(to).double())
    if is_whole(x) or to.is_floating_point or to.is_complex or to == torch.bool:
        return x.to(to)
    fits = (x.trunc() >= torch.iinfo(to).min) & (x < float(torch.iinfo(to).max + 1))
    return Partly("floats out of range", ~fits, x.where(fits, 0).to(to))


@op
def arange(start, end, step, dtype):
    depart("wide ranges", abs(end.item() - start.item()) > 2**53)
    result = torch.arange(start.item(), end.item(), step.item(), dtype=start.dtype)
    return result.to(getattr(torch, dtype)) if is_whole(start) else result


@op
def full(shape, value, dtype):
    return torch.full(shape, value.item(), dtype=value.dtype)


@op
def take_along_axis(arr, indices, axis):
    return torch.take_along_dim(arr, indices.long(), axis)


@op
def put_along_axis(arr, indices, values, axis, reduce="assign"):
    shape = list(arr.shape)
    shape[axis] = indices.shape[axis]
    scatter = torch.scatter_add if reduce == "add" else torch.scatter
    return scatter(arr, axis, indices.long().expand(shape), values.expand(shape))


def pad(x, paddings, mode, pad_value, data_format):
    value = check_padding(x, paddings, mode, pad_value, data_format)
    wraps = any(pad > extent for pad, extent in pads_and_extents(x, paddings, data_format))
    depart("circular crops", mode == "circular" and min(paddings) < 0)
    depart("second wraps", mode == "circular" and wraps)
    x = x if data_format == "NCDHW" else x.movedim(4, 1)
    out = F.pad(x.byte() if x.dtype == torch.bool else x, paddings, mode, value).to(x.dtype)
    return out if data_format == "NCDHW" else out.movedim(1, 4)


@op
@by_parts
def pad3d_grad(x, out_grad, pad_value, **attributes):
    depart("crops past the end", out_grad.numel() == 0)
    forward = functools.partial(pad, pad_value=torch.tensor(0.0), **attributes)
    return linear_gradient(forward, x, out_grad)


OPS |= {
    "pad3d": by_parts(pad),
    "flatten": lambda x, start_axis, stop_axis: x.flatten(start_axis, stop_axis),
    "flatten_grad": lambda x, out_grad: out_grad.reshape(x.shape),
    "reshape": lambda x, shape: x.reshape(shape),
    "transpose": lambda x, perm: x.permute(perm),
    "concat": lambda x, axis: torch.cat(x, axis),
    "stack": lambda x, axis: torch.stack(x, axis),
    "stack_grad": lambda out_grad, axis: {"x_grad": out_grad.unbind(axis)},
    "index_select": lambda x, index, axis: x.index_select(axis, index),
    "nonzero": lambda x: x.nonzero(),
}

# ---- Embeddings and rows ----


@op
def embedding(ids, weight, padding_idx):
    return Partly("padding rows", (ids == padding_idx)[..., None], F.embedding(ids, weight))


@op
def embedding_grad(ids, weight, out_grad, padding_idx):
    padding = None if padding_idx < 0 else padding_idx
    return linear_gradient(lambda table: F.embedding(ids, table, padding), weight, out_grad)


def as_rows(sparse):
    return {"rows": sparse._indices()[0], "value": sparse._values(), "height": len(sparse)}


def as_sparse(x):
    shape = (int(x["height"]), *x["value"].shape[1:])
    sparse = torch.sparse_coo_tensor(x["rows"][None], x["value"], shape, check_invariants=True)
    return sparse.coalesce()


@op
def embedding_sparse_grad(ids, weight, out_grad, padding_idx):
    depart("padding rows", (ids == padding_idx).any())
    terms, ids = torch.atleast_2d(out_grad), nonzero_rank(ids)
    result = aten.embedding_sparse_backward(terms, ids, len(weight), -1, False)
    return {"weight_grad": as_rows(result)}


@op
def merge_selected_rows(x):
    sums = by_parts(lambda value: as_sparse(x | {"value": value}).values())(value=x["value"])
    return {"out": as_rows(as_sparse(x)) | {"value": sums}}


@op
def sgd_dense_param_sparse_grad(param, learning_rate, grad):
    rate = learning_rate.item()
    depart("wide rates", is_whole(param) and abs(rate) > 100)
    return param.add_(as_sparse(grad), alpha=-rate)


# ---- Along axes ----


def reduction(function):
    def apply(x, axis=(), keepdim=0):
        axes = [each % x.dim() for each in axis or range(x.dim()) if x.dim()]
        kept = [1 if i in axes else extent for i, extent in enumerate(x.shape)]
        others = [extent for i, extent in enumerate(x.shape) if i not in axes]
        lines = x.movedim(axes, list(range(len(axes))))
        lines = lines.reshape(math.prod(x.shape[i] for i in axes), *others)
        return function(lines, 0).to(x.dtype).reshape(kept if keepdim else others)

    return apply


def position(function):
    return lambda x, axis, keepdim=0: function(
        x.byte() if x.dtype == torch.bool else x, axis, bool(keepdim)
    )


def scan(function):
    def apply(x, axis, dtype):
        out, indices = function(x, axis)
        return out, indices.to(getattr(torch, dtype))

    return apply


def scan_grad(x, indices, out_grad, axis, dtype):
    terms = nonzero_rank(out_grad)
    return aten.cummaxmin_backward(terms, terms, nonzero_rank(indices).long(), axis).view(x.shape)


@op
def topk(x, k, axis, largest=1):
    """torch.topk leaves ties in any order."""
    ordered = x.sort(dim=axis, descending=bool(largest), stable=True)
    return tuple(each.narrow(axis, 0, k) for each in ordered)


@op
def cross_entropy(logits, label, ignore_index=-100):
    rows, label = logits.reshape(-1, logits.shape[-1]), label.long()
    loss = F.cross_entropy(rows, label.flatten(), ignore_index=ignore_index, reduction="none")
    return loss.view(label.shape)


@op
def cross_entropy_grad(logits, label, loss_grad, ignore_index=-100):
    [grad] = gradients(lambda x: cross_entropy(x, label, ignore_index), [logits], loss_grad)
    return Partly("hidden NaNs", (label == ignore_index)[..., None] & grad.isnan(), grad)


OPS |= {
    "sum": reduction(torch.sum),
    "prod": reduction(torch.prod),
    "mean": reduction(torch.mean),
    "sum_of_squares": reduction(lambda x, axis: x.double().square().sum(axis)),
    "max": reduction(torch.amax),
    "min": reduction(torch.amin),
    "argmax": position(torch.argmax),
    "argmin": position(torch.argmin),
    "cummax": scan(torch.cummax),
    "cummin": scan(torch.cummin),
    "cummax_grad": scan_grad,
    "cummin_grad": scan_grad,
    "cumsum": lambda x, axis: x.cumsum(axis, dtype=x.dtype),
    "argsort": lambda x, axis, descending=0: topk(x, x.shape[axis], axis, descending),
    "softmax": lambda x, axis: x.softmax(axis),
    "log_softmax": lambda x, axis: x.log_softmax(axis),
    "softmax_grad": lambda out, out_grad, axis: aten._softmax_backward_data(
        out_grad, out, axis, out.dtype
    ),
    "log_softmax_grad": lambda out, out_grad, axis: aten._log_softmax_backward_data(
        out_grad, out, axis, out.dtype
    ),
}

# ---- Normalisations ----


@op
def layer_norm(x, begin_norm_axis, scale=None, bias=None, epsilon=1e-5):
    depart("empty operands", x.numel() == 0)
    variance, mean = torch.var_mean(x.flatten(begin_norm_axis), -1, correction=0)
    return F.layer_norm(x, x.shape[begin_norm_axis:], scale, bias, float(epsilon)), mean, variance


@op
def layer_norm_grad(x, mean, variance, out_grad, begin_norm_axis, scale=None, epsilon=1e-5):
    shape = x.shape[begin_norm_axis:]
    scale = x.new_ones(shape) if scale is None else scale
    factor = torch.rsqrt(variance + epsilon)
    return aten.native_layer_norm_backward(
        out_grad, x, shape, mean, factor, scale, scale, [True] * 3
    )


@op
def rms_norm(x, scale=None, epsilon=1e-5):
    out = F.rms_norm(x, x.shape[-1:], scale, float(epsilon))
    return out, torch.rsqrt(x.square().mean(-1) + epsilon)


@op
def rms_norm_grad(x, inverse_rms, out_grad, scale=None):
    depart("free statistics", not torch.allclose(inverse_rms, rms_norm(x)[1], 1e-7, 0, True))
    scale = x.new_ones(x.shape[-1]) if scale is None else scale
    return gradients(lambda *leaves: rms_norm(*leaves)[0], [x, scale], out_grad)


@op
def batch_norm(x, data_format, mean=None, variance=None, scale=None, bias=None, epsilon=1e-5):
    depart("empty operands", x.numel() == 0)
    axis, measures = 1 if data_format == "NCHW" else -1, mean is None
    x = x.movedim(axis, 1)
    out = aten.native_batch_norm(x, scale, bias, mean, variance, measures, 0, float(epsilon))[0]
    if measures:
        variance, mean = torch.var_mean(x.movedim(1, 0).flatten(1), 1, correction=0)
    return out.movedim(1, axis), mean, variance


@op
def batch_norm_grad(x, mean, variance, out_grad, data_format, scale=None, is_test=0, epsilon=1e-5):
    depart("empty operands", x.numel() == 0)
    axis = 1 if data_format == "NCHW" else -1
    x, out_grad = (each.movedim(axis, 1).contiguous() for each in (x, out_grad))
    statistics = mean, variance, mean, torch.rsqrt(variance + epsilon)
    x_grad, *others = aten.native_batch_norm_backward(
        out_grad, x, scale, *statistics, not is_test, float(epsilon), [True] * 3
    )
    return x_grad.movedim(1, axis), *others


# ---- Products and windows ----


@op
def matmul(x, y, transpose_x=0, transpose_y=0):
    return (x.mT if transpose_x and x.dim() > 1 else x) @ (
        y.mT if transpose_y and y.dim() > 1 else y
    )


@op
def linear(x, weight, bias=None, transpose_weight=0):
    return F.linear(x, weight if transpose_weight else weight.T, bias)


@op
def attention(query, key, value, mask=None, causal=0, scale=None):
    depart("empty operands", 0 in query.shape + key.shape + value.shape)
    if mask is not None:
        mask = mask.expand(*query.shape[:-1], key.shape[-2])
        if causal:  # PyTorch takes one or the other
            seen = torch.ones(mask.shape[-2:], dtype=torch.bool).tril()
            mask, causal = mask.where(seen, False if mask.dtype == torch.bool else -math.inf), 0
    options = {"scale": None if scale is None else float(scale), "enable_gqa": query.dim() > 2}
    return F.scaled_dot_product_attention(query, key, value, mask, 0, bool(causal), **options)


@op
def attention_grad(query, key, value, out_grad, **options):
    return gradients(functools.partial(attention, **options), [query, key, value], out_grad)


def in_nchw(function):
    """Also gives `paddings` its four entries, in the order of F.pad."""

    @functools.wraps(function)
    def apply(x, *others, paddings=(0, 0), data_format="NCHW", **options):
        top, bottom, left, right = np.repeat(paddings, 4 // len(paddings)).tolist()
        axis = 1 if data_format == "NCHW" else 3
        out = function(x.movedim(axis, 1), *others, pads=(left, right, top, bottom), **options)
        return out.movedim(1, axis)

    return apply


@op
@in_nchw
def conv2d(x, filter, pads, groups, bias=None, strides=1, dilations=1):
    depart("empty operands", 0 in x.shape + filter.shape)
    return F.conv2d(F.pad(x, pads), filter, bias, strides, 0, dilations, groups)


@op
def conv2d_input_grad(x, filter, out_grad, **options):
    return linear_gradient(lambda leaf: conv2d(leaf, filter, **options), x, out_grad)


@op
def conv2d_filter_grad(x, filter, out_grad, **options):
    return linear_gradient(lambda leaf: conv2d(x, leaf, **options), filter, out_grad)


@op
@in_nchw
def pool2d(x, kernel_size, pads, strides=None, pooling_type="max", ceil_mode=0, exclusive=1):
    (left, right, top, bottom), (height, width) = pads, kernel_size
    depart("uneven pads", (left, top) != (right, bottom) or 2 * top > height or 2 * left > width)
    window = x, kernel_size, strides or kernel_size, (top, left)
    if pooling_type == "avg":
        return F.avg_pool2d(*window, bool(ceil_mode), not exclusive)
    return F.max_pool2d(*window, ceil_mode=bool(ceil_mode))


@op
def pool2d_grad(x, out_grad, **options):
    depart("tied NaNs", x.isnan().sum() > 1)
    return gradients(functools.partial(pool2d, **options), [x], out_grad)


# ---- Random values ----

# PyTorch's Python API does not reach its Philox on a CPU. Each counter gets a new engine, because
# Tenon's does not carry into its third word.
PHILOX = """
#include <ATen/core/PhiloxRNGEngine.h>
extern "C" void words(uint64_t seed, uint64_t offset, uint64_t count, uint32_t *out) {
  for (uint64_t i = 0; i < count; i++) {
    at::Philox4_32 engine(seed, 0, offset + i);
    for (int k = 0; k < 4; k++) *out++ = engine();
  }
}
"""


@functools.cache
def philox():
    with tempfile.TemporaryDirectory() as folder:
        compiler = os.environ.get("CXX", "c++").split()
        flags = ["-std=c++20", "-shared", "-fPIC", "-xc++", "-"]
        flags += [f"-I{root}/include" for root in (torch.__path__[0], sys.prefix)]
        subprocess.run([*compiler, *flags, f"-o{folder}/p.so"], input=PHILOX, text=True, check=True)
        return ctypes.CDLL(f"{folder}/p.so").words


@op
def random_bits(shape, seed, offset=0, dtype="int32"):
    count = math.prod(shape)
    words = torch.empty(count // 4 + 1, 4, dtype=torch.int32)
    philox()(*map(ctypes.c_uint64, (seed, offset, len(words), words.data_ptr())))
    return words.flatten()[:count].view(shape)


def long_words(shape, seed, offset):
    return random_bits([*shape, 2], seed, offset).flip(-1).view(torch.int64)[..., 0]


@op
def uniform(shape, seed, dtype, offset=0, min=0, max=1):
    words, digits = (long_words, 53) if dtype == "float64" else (random_bits, 24)
    return (words(shape, seed, offset) % 2**digits).double() / 2**digits * (max - min) + min


@op
def randint(shape, seed, dtype, offset=0, low=0, high=2):
    return (low + long_words(shape, seed, offset) % (high - low)).to(getattr(torch, dtype))


@op
def gaussian(shape, seed, dtype, offset=0, mean=0, std=1):
    u, v = uniform([*shape, 2], seed, dtype, offset).unbind(-1)
    return mean + std * torch.sqrt(-2 * torch.log1p(-u)) * torch.cos(2 * math.pi * v)


@op
def dropout_grad(mask, out_grad, p=0.5):
    out = aten.native_dropout_backward(out_grad, mask, 1 / (1 - float(p)) if p < 1 else 0)
    return Partly("hidden NaNs", ~mask & out.isnan(), out.where(mask, out.abs()))


@op
def dropout(x, seed, offset=0, p=0.5):
    mask = uniform(x.shape, seed, "float32", offset) >= p
    return dropout_grad(mask, x, p), mask
