"""What other libraries' arrays carry beside their elements. Each is honoured or refused here.

No library is imported: if it is not loaded, no object is one of its own.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ._errors import ExchangeError

_PLAIN = frozenset((bool, int, float, complex, np.ndarray, *np.sctypeDict.values()))
_MAX_RANK = 9
# Their arrays never change, and they may share one's memory with others, but export it unflagged.
_IMMUTABLE = ("jax", "jaxlib", "tensorflow")


def _check_numpy(array: Any) -> None:
    kind = type(array)
    if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        if array.dtype.names is None and array.mask.any():
            raise ExchangeError("its mask would be lost: pass .filled(value), or .data")
    elif kind.__array_ufunc__ is not np.ndarray.__array_ufunc__:
        raise ExchangeError(
            f"a {kind.__name__} has arithmetic of its own, such as units, which would be lost: "
            "pass np.asarray of it to use the bare numbers"
        )


def _check_torch(torch: Any, tensor: Any, writing: bool) -> None:
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise ExchangeError(f"a {type(tensor).__name__} is more than its memory: unwrap it first")
    if writing and tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise ExchangeError("it is an inference tensor, which only inference mode may write")
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise ExchangeError("a transform of torch.func has wrapped it, and those are not supported")
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if tracer and hasattr(tracer, "get_proxy_mode") and tracer.get_proxy_mode():
        raise ExchangeError("make_fx would record the result as a constant")
    if hasattr(tensor, "_tenon_tracked"):  # by tenon.torch
        return
    if tensor.requires_grad:
        raise ExchangeError("its gradient would be lost: use tenon.torch, or call .detach() first")
    if tensor.is_neg():
        raise ExchangeError("DLPack would lose its pending negation: call .resolve_neg() first")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ExchangeError("its tangent would be lost: use tenon.torch, or call .detach() first")
    if torch.jit.is_tracing():
        raise ExchangeError("torch.jit.trace would record the result as a constant")


def check_meaning(source: Any, writing: int = 0, depth: int = 0) -> None:
    if isinstance(source, (list, tuple)):
        if depth < _MAX_RANK and not _PLAIN.issuperset(map(type, source)):
            for item in source:
                check_meaning(item, writing, depth + 1)
    elif isinstance(source, np.ndarray):
        _check_numpy(source)
    elif isinstance(source, getattr(sys.modules.get("torch"), "Tensor", ())):
        _check_torch(sys.modules["torch"], source, bool(writing))
    elif writing and type(source).__module__.partition(".")[0] in _IMMUTABLE:
        raise ExchangeError("its library never changes an array, so it cannot take a result")


def note_write(producer: Any) -> None:
    """Tells autograd, so that a graph which saved the old elements fails instead of using ours."""
    torch: Any = sys.modules.get("torch")
    if isinstance(producer, getattr(torch, "Tensor", ())):
        torch.autograd.graph.increment_version(producer)
    elif hasattr(producer, "_bump_inplace_version"):  # Paddle
        producer._bump_inplace_version()
