"""torch.distributed over gloo: each collective runs on copies on the host."""

from __future__ import annotations

import functools
import threading
import warnings
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

from .dispatch import KEY

# Each writes its first argument.
NAMES = """
    allreduce_ allreduce_coalesced_ broadcast_ reduce_ allgather_ _allgather_base_
    allgather_coalesced_ allgather_into_tensor_coalesced_ gather_ scatter_ reduce_scatter_
    _reduce_scatter_base_ reduce_scatter_tensor_coalesced_ alltoall_ alltoall_base_ barrier
    send recv_ recv_any_source_
""".split()


def staged(op: OpOverload, *arguments: Any, **options: Any) -> Any:
    copies = tree_map_only(Tensor, lambda x: x.cpu().contiguous(), arguments)
    result = op(*copies, **options)
    work = result[1] if isinstance(result, tuple) else result
    if op._opname == "send":
        return work
    done = torch.futures.Future()

    def finish() -> None:
        work.wait()
        targets = tree_leaves(arguments[0])
        for target, copy in zip(targets, tree_leaves(copies[0])):
            target.detach().copy_(copy)
        done.set_result(targets)

    def finish_or_fail() -> None:
        try:
            finish()
        except Exception as error:
            done.set_exception(error)

    # A receive may be posted before the send that its peer is waiting for.
    if op._opname == "recv_":
        threading.Thread(target=finish_or_fail, daemon=True).start()
    else:
        finish()
    if op._opname != "recv_any_source_":  # whose own work knows the sender
        work = torch._C._distributed_c10d._create_work_from_future(done).boxed()
    return (arguments[0], work) if isinstance(result, tuple) else work


if torch.distributed.is_available():
    _library = torch.library.Library("c10d", "IMPL")
    # PyTorch's own kernels ask for a process group that knows the device, and warn when replaced.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _op in (getattr(torch.ops.c10d, name).default for name in NAMES):
            _library.impl(_op, functools.partial(staged, _op), KEY, allow_override=True)
