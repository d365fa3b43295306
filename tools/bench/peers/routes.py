"""The ways in which each peer can do a workload. Every route gives new, contiguous results."""

from __future__ import annotations

from typing import Any, Callable

import torch  # isort: skip  (first, or Paddle loads an older libstdc++ than it needs)
import paddle
from native import Array, Workload

Routes = dict[str, Callable[[], Any]]


def torch_routes(load: Workload, arrays: list[Array]) -> Routes:
    inputs = [torch.from_numpy(array) for array in arrays]
    op, axis = load.words[0], load.axis
    dtype = getattr(torch, load.dtype)
    if op == "full_sr":
        return {"full": lambda: torch.full(load.shape, load.fill, dtype=dtype)}
    x = inputs[0]
    if op == "flatten_grad":
        return {"clone": lambda: x.view(load.shape).clone()}
    if op == "stack":
        return {"stack": lambda: torch.stack(inputs, axis)}
    if op == "stack_grad":
        dense = torch.contiguous_format
        return {
            "unbind_copy": lambda: torch.unbind_copy(x, axis),
            "movedim, clone": lambda: x.movedim(axis, 0).clone(memory_format=dense).unbind(),
        }
    if op == "cummax":
        return {"cummax": lambda: torch.cummax(x, axis)}
    if op == "cummax_grad":
        return {"scatter_add": lambda: torch.zeros_like(x).scatter_add_(axis, inputs[1], x)}
    return torch_pad_routes(load, x)


def torch_pad_routes(load: Workload, data: Any) -> Routes:
    op, mode, layout = load.words
    last = layout == "ndhwc"
    pads = [load.pad] * 6
    pad = torch.nn.functional.pad
    if mode == "constant":
        widths = [0, 0] * last + pads
        if op == "pad3d":
            return {"pad": lambda: pad(data, widths, value=load.fill)}
        inside = (..., *[slice(load.pad, -load.pad)] * 3, *[slice(None)] * last)
        return {"slice": lambda: data[inside].contiguous()}

    # NDHWC is PyTorch's channels_last_3d: the same memory, with the axes named in NCDHW order.
    def enter(tensor: Any) -> Any:
        return tensor.permute(0, 4, 1, 2, 3) if last else tensor

    def leave(tensor: Any) -> Any:
        return tensor.permute(0, 2, 3, 4, 1).contiguous() if last else tensor

    source = enter(data)
    if op == "pad3d":
        return {"pad": lambda: leave(pad(source, pads, mode))}
    x = enter(torch.zeros(load.shape, dtype=data.dtype))
    if mode == "circular":
        out = pad(x.requires_grad_(), pads, mode)
        return {
            "autograd": lambda: leave(torch.autograd.grad(out, x, source, retain_graph=True)[0])
        }
    name = ("reflection" if mode == "reflect" else "replication") + "_pad3d_backward"
    backward = getattr(torch.ops.aten, name).default
    return {name: lambda: leave(backward(source, x, pads))}


def paddle_routes(load: Workload, arrays: list[Array]) -> Routes:
    kernels = paddle._C_ops
    inputs = [paddle.to_tensor(array, place="cpu") for array in arrays]
    op, axis = load.words[0], load.axis
    if op == "full_sr":
        return {"full": lambda: paddle.full(load.shape, load.fill, load.dtype)}
    data = inputs[0]
    if op == "flatten_grad":
        return {"assign": lambda: kernels.assign(data).reshape_(load.shape)}
    if op == "stack":
        return {"stack": lambda: kernels.stack(inputs, axis)}
    if op == "stack_grad":
        return {"unstack": lambda: kernels.unstack(data, axis, load.shape[axis])}
    if op == "cummax":
        return {"cummax": lambda: kernels.cummax(data, axis, paddle.int64)}
    x = paddle.zeros(load.shape, load.dtype) if op.endswith("_grad") else data
    if op == "cummax_grad":
        return {"cummax_grad": lambda: kernels.cummax_grad(x, inputs[1], data, axis, paddle.int64)}
    attributes = [load.pad] * 6, load.words[1], float(load.fill), load.words[2].upper()
    if op == "pad3d":
        return {"pad3d": lambda: kernels.pad3d(x, *attributes)}
    return {"pad3d_grad": lambda: kernels.pad3d_grad(x, data, *attributes)}


PEERS = {"torch": torch_routes, "paddle": paddle_routes}


def use_threads(count: int) -> None:
    paddle.base.core.set_num_threads(count)
    torch.set_num_threads(count)


def versions() -> dict[str, str]:
    return {"torch": torch.__version__, "paddle": paddle.__version__}
