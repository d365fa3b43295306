"""Single ops, called from Python, beside PyTorch's routes to the same result."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import routes
import tenon
import torch
from native import Native, Workload
from timing import fastest, take_turns, timer_for
from torch.nn import functional

ops = tenon.ops.builtin


@dataclass
class Case:
    name: str
    ours: Any
    theirs: routes.Routes
    flops: int = 0
    bytes: int = 0  # if memory bounds it: what it must read and write


def bound(op: Any, *arguments: Any) -> Any:
    """The call, on Tenon's tensors over the same memory."""

    def shared(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(shared, value)]
        return tenon.from_dlpack(value) if isinstance(value, torch.Tensor) else value

    return functools.partial(op, *map(shared, arguments))


def results_of(call: Any) -> list[Any]:
    made = call()
    made = made.value if isinstance(made, tenon.SelectedRows) else made
    return [each.numpy() for each in (made if isinstance(made, (list, tuple)) else [made])]


def compare(native: Native, case: Case) -> dict[str, Any]:
    ours = results_of(case.ours)
    for route, call in case.theirs.items():
        for mine, other in zip(ours, results_of(call)):
            error = np.abs(mine.astype(float).ravel() - other.ravel()).max()
            if not error <= 1e-4 * max(1, np.abs(other).max()):
                raise SystemExit(f"{case.name}: PyTorch, through {route}, differs by {error}")
    route, theirs = fastest({name: timer_for(call) for name, call in case.theirs.items()})
    copies = native.ceilings("time_copy", case.bytes) if case.bytes else {}
    figures = take_turns({"tenon": timer_for(case.ours), "torch": theirs, **copies}, 9)
    return {
        "name": case.name,
        "flops": case.flops,
        "tenon": figures["tenon"],
        "torch": {**figures["torch"], "route": route},
        "ceiling": min(map(figures.__getitem__, copies), key=lambda f: f["seconds"], default=None),
    }


# ---- Products at the models' shapes ----

# The model, its numbers of rows, the weights' K and N, and which operands lie transposed.
MATRICES = [
    ("minilm", (16, 1024), [(384, 384), (384, 1536), (1536, 384)], "nt"),
    ("gpt2", (1, 16, 128), [(768, 768), (768, 2304), (768, 3072), (3072, 768)], "nn"),
    ("gpt2", (1, 128), [(768, 50257)], "nt"),
    ("gpt2", (128,), [(768, 3072), (3072, 768)], "nt"),
    ("gpt2", (128,), [(50257, 768)], "nn"),
    ("gpt2", (768,), [(128, 3072)], "tn"),
    ("gpt2", (50257,), [(128, 768)], "tn"),
    ("smol", (1, 16), [(576, 192), (576, 576), (576, 1536), (1536, 576)], "nt"),
    ("smol", (1,), [(576, 49152)], "nt"),
]


def matmul(model: str, m: int, k: int, n: int, layout: str) -> Case:
    x = torch.randn(m, k) if layout[0] == "n" else torch.randn(k, m).T
    y = torch.randn(k, n) if layout[1] == "n" else torch.randn(n, k).T
    linear = torch.ops.mkldnn._linear_pointwise.default
    theirs = {"mm": lambda: torch.mm(x, y), "oneDNN": lambda: linear(x, y.T, None, "none", [], "")}
    name = f"matmul/{model}/{m}x{k}x{n}/{layout}"
    return Case(name, bound(ops.matmul, x, y), theirs, 2 * m * k * n)


def resnet_layers() -> Iterator[tuple[int, int, int, int, int]]:
    """Each kind in ResNet-50: channels, filters, the image's side, the filter's, the stride."""
    yield from [(3, 64, 224, 7, 2), (64, 64, 56, 1, 1)]
    for width, side in (64, 56), (128, 28), (256, 14), (512, 7):
        if width > 64:
            yield 2 * width, width, 2 * side, 1, 1
            yield width, width, 2 * side, 3, 2
            yield 2 * width, 4 * width, 2 * side, 1, 2
        yield width, width, side, 3, 1
        yield width, 4 * width, side, 1, 1
        yield 4 * width, width, side, 1, 1


def conv2d(channels: int, filters: int, side: int, size: int, stride: int) -> Case:
    x, weight = torch.randn(1, channels, side, side), torch.randn(filters, channels, size, size)
    strides, pads = [stride] * 2, [size // 2] * 2
    theirs = {
        "conv2d": lambda: torch.conv2d(x, weight, None, strides, pads),
        "oneDNN": lambda: torch.mkldnn_convolution(x, weight, None, pads, strides, [1, 1], 1),
    }
    name = f"conv2d/{channels}x{side}x{side}/{filters}x{size}x{size}/{stride}"
    flops = 2 * weight.numel() * (side // stride) ** 2
    return Case(name, bound(ops.conv2d, x, weight, None, strides, pads), theirs, flops)


def products() -> Iterator[Case]:
    for model, heights, weights, layout in MATRICES:
        yield from (matmul(model, m, k, n, layout) for m in heights for k, n in weights)
    yield from (conv2d(*layer) for layer in resnet_layers())


# ---- Elementwise ops, reductions, norms and softmax ----


def along_rows(shape: tuple[int, int], is_large: bool) -> Iterator[Case]:
    x, y, row = torch.randn(shape), torch.rand(shape) + 0.5, torch.randn(shape[1])
    image, channels = x.view(1, shape[0], -1, 16), [torch.rand(shape[0]) + 0.5 for _ in range(4)]
    is_positive = x > 0
    # Tenon's op and PyTorch's, their arguments, and the tensors of that size that they must move.
    table: dict[str, tuple[Any, Any, list[Any], float]] = {
        "add": (ops.add, torch.add, [x, y], 3),
        "add/row": (ops.add, torch.add, [x, row], 2),
        "multiply/number": (ops.multiply, torch.mul, [x, 0.5], 2),
        "divide": (ops.divide, torch.div, [x, y], 3),
        "relu": (ops.relu, torch.relu, [x], 2),
        "where": (ops.where, torch.where, [is_positive, x, y], 3.25),
        "less_than": (ops.less_than, torch.lt, [x, y], 2.25),
        "cast/float16": (lambda x: ops.cast(x, "float16"), torch.Tensor.half, [x], 1.5),
        **{
            name: (getattr(ops, name), getattr(torch, name), [y], 0)
            for name in ("sqrt", "exp", "log", "tanh", "erf", "sigmoid")
        },
        "gelu": (ops.gelu, functional.gelu, [x], 0),
        "silu": (ops.silu, functional.silu, [x], 0),
        "sum/all": (ops.sum, torch.sum, [y], 1),
        "sum/rows": (ops.sum, torch.sum, [x, 1], 1),
        "sum/columns": (ops.sum, torch.sum, [x, 0], 1),
        "max/rows": (ops.max, torch.amax, [x, 1], 1),
        "argmax/rows": (ops.argmax, torch.argmax, [x, 1], 1),
        "cumsum/rows": (ops.cumsum, torch.cumsum, [x, 1], 0),
        "softmax": (ops.softmax, torch.softmax, [x, 1], 0),
        "log_softmax": (ops.log_softmax, torch.log_softmax, [x, 1], 0),
        "layer_norm": (
            ops.layer_norm,
            lambda x, *affine: torch.layer_norm(x, shape[1:], *affine),
            [x, row, row],
            2,
        ),
        "rms_norm": (ops.rms_norm, lambda x, w: torch.rms_norm(x, shape[1:], w, 1e-5), [x, row], 2),
        "batch_norm": (ops.batch_norm, functional.batch_norm, [image, *channels], 2),
    }
    for name, (ours, theirs, arguments, moved) in table.items():
        yield Case(
            f"{name}/{shape[0]}x{shape[1]}",
            bound(ours, *arguments),
            {"eager": functools.partial(theirs, *arguments)},
            bytes=int(moved * x.nbytes) * is_large,
        )


def elementwise() -> Iterator[Case]:
    yield from along_rows((1024, 384), False)
    yield from along_rows((8192, 4096), True)


# ---- The released ops at the sizes of the caches ----

PAD, FILL = 2, 3


def released(name: str, shape: list[int], axis: int = 0) -> Case:
    load = Workload(0, name, "float32", shape, axis, PAD, FILL)
    op, *form = load.words
    x, data = (
        torch.randn(shape),
        torch.randn([math.prod(shape)] if op == "flatten_grad" else load.input_shape),
    )
    inputs, arguments = [data], list[Any]()
    if op == "stack":
        inputs = [torch.randn_like(data) for _ in range(shape[axis])]
        arguments = [inputs, axis]
    elif op == "cummax_grad":
        inputs.append(torch.cummax(x, axis).indices)
        arguments = [x, inputs[1], data, axis]
    elif form:
        arguments = [*[x] * (op == "pad3d_grad"), data, [PAD] * 6, form[0], FILL]
    else:
        arguments = {"flatten_grad": [x, data], "full_sr": [shape, FILL]}.get(op, [data, axis])
    theirs = routes.torch_routes(load, [each.numpy() for each in inputs])
    title = "/".join([op, *form[:1], "x".join(map(str, shape))])
    return Case(title, bound(getattr(ops, op), *arguments), theirs)


def sweep() -> Iterator[Case]:
    for count in 10**3, 10**4, 10**5, 10**6:
        yield from (released(op, [count // 50, 50]) for op in ("flatten_grad", "full_sr"))
        for row in 12, 50:
            for op in "stack", "stack_grad":
                yield released(op, [count // row // 4, 4, row], 1)
            for op in "cummax", "cummax_grad":
                yield released(op, [count // row, row], 1)
            for op in "pad3d", "pad3d_grad":
                side = 4 if count < 10**4 else 8
                yield released(f"{op}/reflect/ncdhw", [1, count // row // side**2, side, side, row])


PARTS = {"products": products, "elementwise": elementwise, "sweep": sweep}
