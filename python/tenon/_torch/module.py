"""torch.tenon: what PyTorch and its users expect of a device's module, as in torch.cuda."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

import torch
from torch import Event, Stream, Tensor
from torch.accelerator import current_device_index as current_device
from torch.accelerator import (
    current_stream,
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_peak_memory_stats,
    set_stream,
    synchronize,
)
from torch.accelerator import set_device_index as set_device

__all__ = [
    "Event",
    "Stream",
    "current_device",
    "current_stream",
    "empty_cache",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "set_device",
    "set_stream",
    "synchronize",
]

# Tenon's name for each index.
names: dict[int, str] = {}
default_generators = tuple(torch.ops.tenon.generators())
_initialized = True
_drawing = threading.Lock()


def _index(device: Any) -> int:
    index = device if device is None or isinstance(device, int) else torch.device(device).index
    return int(current_device() if index is None or index < 0 else index)


def is_available() -> bool:
    return True


is_initialized = is_available


def _is_in_bad_fork() -> bool:
    """Seeding touches no driver, so a forked child may do it."""
    return False


def device_count() -> int:
    return len(names)


def get_device_name(device: Any = None) -> str:
    """Tenon's name for it, such as "opencl:0"."""
    return names[_index(device)]


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def device(device: Any) -> Any:
    """A context in which "tenon" means that device."""
    return torch.accelerator.device_index(_index(device))


def stream(stream: Stream | None) -> Any:
    """A context in which work goes to that stream."""
    return contextlib.nullcontext() if stream is None else stream


def manual_seed(seed: int) -> None:
    default_generators[_index(None)].manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    for generator in default_generators:
        generator.manual_seed(seed)


def initial_seed() -> int:
    return int(default_generators[_index(None)].initial_seed())


def get_rng_state(device: Any = None) -> Tensor:
    return default_generators[_index(device)].get_state()


def set_rng_state(new_state: Tensor, device: Any = None) -> None:
    default_generators[_index(device)].set_state(new_state)


def _reserve(generator: torch.Generator | None, device: Any, counters: int) -> tuple[int, int]:
    """The seed and offset for an op that may use so many of Philox's counters."""
    generator = generator or default_generators[_index(device)]
    if generator.device.type != "tenon":
        raise RuntimeError(
            f"Expected a 'tenon' device type for generator but found '{generator.device.type}'"
        )
    with _drawing:
        offset = generator.get_offset()
        generator.set_offset(offset + counters)
    return (generator.initial_seed() + 2**63) % 2**64 - 2**63, offset
