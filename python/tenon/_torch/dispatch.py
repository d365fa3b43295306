"""How an op reaches Python: as a kernel, as a variant of one, or to fall back to the CPU.

A kernel gets every argument of its schema by position, with the defaults filled in.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

from . import module

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

KEY = "PrivateUse1"
aten = torch.ops.aten
library = torch.library.Library("aten", "IMPL")
# While a report is being made: (op, dtype, device, seconds) for each fallback.
fallback_costs: list[list[tuple[str, str, str, float]]] = []

_kernels: dict[OpOverload, Callable[..., Any]] = {}
_call = torch.ops.tenon.call.default
_in_shim = set(torch._C._dispatch_get_registrations_for_dispatch_key(KEY))


class Declined(Exception):  # noqa: N818
    """A kernel does not take this call, and has written nothing. The text says why."""


class BadIndexError(IndexError, RuntimeError):
    """PyTorch raises the first from nll_loss and index_put, and the second from gather."""


def call(op: str, *arguments: Any, out: Any = ()) -> Any:
    """Runs a Tenon op. `out` is its first output, or a tuple of the first ones."""
    # PyTorch cannot tell the type of an empty list.
    values = [tuple(each) if isinstance(each, list) else each for each in arguments]
    try:
        results = _call(op, values, out if isinstance(out, tuple) else (out,))
    except IndexError as error:
        raise BadIndexError(*error.args) from None
    if not results:
        raise Declined(f"Tenon's {op} does not take this dtype or rank")
    return results[0] if len(results) == 1 else results


def require(holds: Any, rule: str, kind: type[Exception] = RuntimeError) -> None:
    if not holds:
        raise kind(rule)


def widened(x: Tensor) -> Tensor:
    """In float32 or wider."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def axis_of(x: Tensor, dim: int) -> int:
    axis: int = torch._prims_common.canonicalize_dim(x.dim(), dim)
    return axis


def overload(name: str) -> OpOverload:
    base, _, suffix = name.removeprefix("aten::").partition(".")
    return getattr(getattr(aten, base), suffix or "default")


@functools.cache
def _parameters(op: OpOverload) -> list[Any]:
    return list(op._schema.arguments)


def by_position(op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    rest = _parameters(op)[len(args) :]
    return [*args, *(kwargs.get(each.name, each.default_value) for each in rest)]


def invoke(function: Callable[..., Any], op: OpOverload, arguments: Sequence[Any]) -> Any:
    """Calls a function that has the op's signature."""
    pairs = list(zip(_parameters(op), arguments))
    return function(
        *(value for each, value in pairs if not each.kwarg_only),
        **{each.name: value for each, value in pairs if each.kwarg_only},
    )


def _has_kernel(op: OpOverload) -> bool:
    found: bool = torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), KEY)
    return found


def _enter(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    return _run(op, by_position(op, args, kwargs))


def kernel(*names: str) -> Callable[[Kernel], Kernel]:
    """Registers a kernel. If the shim has one, this gets only the calls that it declines."""

    def register(function: Kernel) -> Kernel:
        for op in map(overload, names):
            _kernels[op] = function
            if op.name() not in _in_shim:
                library.impl(op, functools.partial(_enter, op), KEY)
        return function

    return register


def in_place(*names: str) -> Callable[[Kernel], Kernel]:
    """Registers a kernel that writes its first argument, and the op that does so to a copy."""

    def register(function: Kernel) -> Kernel:
        copying = [name.replace("_.", ".").removesuffix("_") for name in names]
        kernel(*copying)(lambda x, *rest: function(x.clone(), *rest))
        return kernel(*names)(function)

    return register


def _is_written(parameter: Any) -> bool:
    return bool(parameter.alias_info and parameter.alias_info.is_write)


@functools.cache
def _functional(op: OpOverload) -> OpOverload | None:
    """The op of which this is the in-place or out= variant, if the device has that."""

    def inputs(of: OpOverload) -> list[tuple[str, str]]:
        return [(each.name, str(each.type)) for each in _parameters(of) if not each.is_out]

    packet = getattr(aten, op._opname.removesuffix("_"), None)
    if op.namespace == "aten" and op._schema.is_mutable and packet:
        for each in (getattr(packet, name) for name in packet.overloads()):
            is_match = not each._schema.is_mutable and inputs(each) == inputs(op)
            if is_match and (each in _kernels or _has_kernel(each)):
                return each
    return None


def _as_variant(op: OpOverload, functional: OpOverload, arguments: list[Any]) -> Any:
    count = len(_parameters(functional))
    inputs, outs = arguments[:count], arguments[count:]
    # A sum or a product is taken in the dtype of the tensor that receives it.
    if outs and _parameters(functional)[-1].name == "dtype" and not inputs[0].is_complex():
        inputs[-1] = inputs[-1] or outs[0].dtype
    is_ours = _has_kernel(functional)
    results = invoke(functional, functional, inputs) if is_ours else _run(functional, inputs)
    for target, result in zip(outs or inputs, tree_leaves(results)):
        _device_of(op, [target, result])
        if not torch.can_cast(result.dtype, target.dtype):
            raise RuntimeError(
                f"result type {result.dtype} can't be cast to the output type {target.dtype}"
            )
        (target.resize_(result.shape) if outs else target).copy_(result)
    return tuple(outs) if len(outs) > 1 else (outs or inputs)[0]


def _device_of(op: OpOverload, arguments: Sequence[Any]) -> torch.device:
    found = {
        each if isinstance(each, torch.device) else each.device
        for each in tree_leaves(arguments)
        if isinstance(each, torch.device)
        or (isinstance(each, Tensor) and (each.dim() or not each.is_cpu))
    }
    if len(found) > 1:
        first, second, *_ = sorted(map(str, found))
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{first} and {second}! (in {op._schema.name})"
        )
    return found.pop()


def _for_cpu(value: Any) -> Any:
    if isinstance(value, torch.Generator):
        seed, offset = module._reserve(value, value.device, 1)
        return torch.Generator().manual_seed((seed + offset * 0x9E3779B97F4A7C15) % 2**64)
    return torch.device("cpu") if isinstance(value, torch.device) else value.cpu()


def on_cpu(op: OpOverload, arguments: list[Any], reason: str) -> Any:
    name, parameters = op._schema.name, _parameters(op)
    if op.is_view:
        raise NotImplementedError(f"{name} makes a view, so it cannot fall back to the CPU")
    # Indices may be on the CPU.
    device = _device_of(op, [v for p, v in zip(parameters, arguments) if p.name != "indices"])
    dtype = next((each.dtype for each in tree_leaves(arguments) if isinstance(each, Tensor)), None)
    torch.ops.tenon.report_fallback(device, name, dtype, reason)
    if fallback_costs:
        module.synchronize(device)
    start = time.perf_counter()

    moved = tree_map_only((Tensor, torch.device, torch.Generator), _for_cpu, arguments)
    # A number that PyTorch had wrapped as a tensor is a number again, for another overload.
    has_number = any(
        str(p.type) == "Tensor" and isinstance(v, (int, float, complex))
        for p, v in zip(parameters, moved)
    )
    results = invoke(op.overloadpacket if has_number else op, op, moved)
    written = {}
    for parameter, ours, theirs in zip(parameters, arguments, moved):
        # Batch norm writes its running statistics, whatever its schema says.
        if _is_written(parameter) or parameter.name.startswith("running_"):
            for target, result in zip(tree_leaves(ours), tree_leaves(theirs)):
                if target is not None:
                    written[id(result)] = target.resize_(result.shape).copy_(result)
    results = tree_map_only(
        Tensor, lambda each: written[id(each)] if id(each) in written else each.to(device), results
    )
    for costs in fallback_costs:
        kind = str(dtype).removeprefix("torch.")
        costs.append((name, kind, module.get_device_name(device), time.perf_counter() - start))
    return results


def _run(op: OpOverload, arguments: list[Any], reason: str = "Tenon has no op for it") -> Any:
    # Autocast has had its say on this op, and has none on the parts.
    with torch._C._DisableAutocast():
        if op in _kernels:
            try:
                return _kernels[op](*arguments)
            except Declined as declined:
                reason = str(declined)
        elif functional := _functional(op):
            return _as_variant(op, functional, arguments)
        return on_cpu(op, arguments, reason)


def _decline(name: str, suffix: str, arguments: list[Any]) -> list[Tensor]:
    op = overload(f"{name}.{suffix}")
    results: list[Tensor] = tree_leaves(_run(op, arguments, "Tenon's op does not take this case"))
    return results


# Between its graphs, torch.compile would take a kernel for more of the user's code.
_frames = torch._C._dynamo.eval_frame
for _function in (_enter, _decline):
    _never = _frames._FrameExecStrategy(_frames._FrameAction.SKIP, _frames._FrameAction.SKIP)
    _frames.set_code_exec_strategy(_function.__code__, _never)

_libraries = torch.library.Library("_", "IMPL"), torch.library.Library("tenon", "IMPL")
_libraries[0].fallback(_enter, KEY)
_libraries[1].impl("decline", _decline, "CompositeImplicitAutograd")
