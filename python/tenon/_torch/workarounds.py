"""For code that knows only PyTorch's own devices."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

import torch


def apply() -> None:
    # The fast path of nn.Transformer packs its batch into nested tensors.
    torch.backends.mha.set_fastpath_enabled(False)

    # Printing would run a dozen ops on the device, some of them in float64.
    as_text = torch._tensor_str._tensor_str
    torch._tensor_str._tensor_str = lambda tensor, indent: as_text(
        tensor.cpu() if tensor.is_tenon else tensor, indent
    )

    # In Model.train, transformers looks for kernels to download, and that refuses an unknown type.
    with contextlib.suppress(ImportError, AttributeError):
        hub: Any = importlib.import_module("kernels._internals.layer.kernelize")
        validate = hub._validate_device_type
        hub._validate_device_type = lambda kind: None if kind == "tenon" else validate(kind)
