"""The PyTorch device: builds and loads adapters/torch, and registers the kernels written here."""

from __future__ import annotations

import importlib
import os
import sys
import threading
from pathlib import Path

import torch

from .. import _adapters, _core
from .._errors import UnavailableError

# Importing one registers its kernels.
_KERNELS = "collectives decomposed elementwise indexing layers random reductions windows".split()
_lock = threading.Lock()


def compile_flags() -> list[str]:
    # conda keeps the headers beside those of its other packages.
    folders = [Path(torch.__file__).parent / "include", Path(sys.prefix, "include")]
    return [
        "-std=c++20",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *[f"-isystem{folder}" for folder in folders if (folder / "ATen").is_dir()][:1],
    ]


def build() -> Path:
    libraries = [f"-L{Path(torch.__file__).parent / 'lib'}", "-lc10", "-ltorch_cpu"]
    return _adapters.build("torch", f"PyTorch {torch.__version__}", compile_flags(), libraries)


def _register(first: str) -> None:
    owner = torch._C._get_privateuse1_backend_name()
    if owner != "privateuseone":
        raise UnavailableError(f"PyTorch has room for one added device type, and {owner!r} has it")
    torch.ops.load_library(os.fspath(build()))
    torch.ops.tenon.start(_core.runtime_address())
    torch.ops.tenon.open(first)

    for part in _KERNELS:
        importlib.import_module(f".{part}", __name__)
    from . import module, workarounds

    torch.utils.rename_privateuse1_backend("tenon")
    torch._register_device_module("tenon", module)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    module.manual_seed_all(torch.initial_seed())
    workarounds.apply()


def index_of(name: str) -> int:
    """Takes the full name of a device that is open."""
    with _lock:
        if not hasattr(torch, "tenon"):
            _register(name)
        from .module import names

        index: int = torch.ops.tenon.open(name)
        names[index] = name
    return index
