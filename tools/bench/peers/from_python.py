"""What is measured through the Python package: the cost of a call, and the sparse update."""

from __future__ import annotations

from typing import Any

import numpy as np
import tenon
import torch
from timing import Figure, take_turns, timer_of

WIDTH = 128
TOUCHED = 8192


def dispatch() -> dict[str, Figure]:
    array = np.arange(4, dtype=np.float32)
    ours, theirs = tenon.from_dlpack(array), torch.from_numpy(array)
    flatten_grad = tenon.ops.flatten_grad
    calls: dict[str, Any] = {
        "tenon": lambda: flatten_grad(ours, ours),
        "tenon_numpy": lambda: flatten_grad(array, array),
        "torch": lambda: theirs.clone(),
    }
    for name, call in calls.items():
        if not np.array_equal(call().numpy(), array):
            raise SystemExit(f"{name}: the copy of 4 elements is wrong")
    return take_turns({name: timer_of(call, 5000) for name, call in calls.items()}, 21)


def sparse_update(height: int) -> dict[str, Any]:
    """One in-place step on random rows, with repeats, of a table of that height."""
    random = np.random.default_rng(height)
    rows = random.integers(height, size=TOUCHED)
    value = random.standard_normal((TOUCHED, WIDTH), np.float32)
    tables = [np.ones((height, WIDTH), np.float32) for _ in range(3)]

    param, rate = tenon.from_dlpack(tables[0]), tenon.from_dlpack(np.array([0.5], np.float32))
    grad = tenon.SelectedRows(rows, height, value)
    first, second, index, source = map(torch.from_numpy, (*tables[1:], rows, value))
    sparse = torch.sparse_coo_tensor(index[None], source, first.shape, check_invariants=True)
    calls: dict[str, Any] = {
        "tenon": lambda: tenon.ops.sgd_dense_param_sparse_grad(param, rate, grad, out=param),
        "sparse add_": lambda: first.add_(sparse, alpha=-0.5),
        "index_add_": lambda: second.index_add_(0, index, source, alpha=-0.5),
    }
    for call in calls.values():
        call()
    if not all(np.allclose(tables[0][rows], table[rows], atol=1e-5) for table in tables[1:]):
        raise SystemExit("the sparse update differs from PyTorch's")
    figures = take_turns({name: timer_of(call, 3) for name, call in calls.items()}, 21)
    ours = figures.pop("tenon")
    route = min(figures, key=lambda name: figures[name]["seconds"])
    return {
        "height": height,
        "width": WIDTH,
        "touched": TOUCHED,
        "tenon": ours,
        "torch": {**figures[route], "route": route},
    }
