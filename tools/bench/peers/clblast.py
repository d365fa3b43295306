"""`matmul` on `opencl` beside CLBlast on the same device. Needs libclblast.so.1."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
import tenon
from native import Array
from timing import fastest, take_turns, timer_for

DEVICE = "opencl:0"
# The model, M, K and N, and which operands lie transposed.
SHAPES = [
    ("minilm", 16, 384, 1536, "nt"),
    ("minilm", 1024, 384, 1536, "nt"),
    ("gpt2", 1, 768, 3072, "nn"),
    ("gpt2", 16, 768, 2304, "nn"),
    ("gpt2", 128, 3072, 768, "nn"),
    ("gpt2", 768, 128, 3072, "tn"),
    ("smol", 1, 576, 1536, "nt"),
]

# From CL/cl.h and clblast_c.h.
DEVICE_TYPE_ALL, DEVICE_NAME, MEM_COPY_HOST_PTR = 0xFFFFFFFF, 0x102B, 1 << 5
ROW_MAJOR, TRANSPOSE = 101, {"n": 111, "t": 112}
ZERO = c_size_t(0)


def call(function: Any, *arguments: Any) -> None:
    if code := function(*arguments):
        raise SystemExit(f"{function.__name__} failed with code {code}")


def handles(function: Any, *arguments: Any) -> list[c_void_p]:
    found = (c_void_p * 64)()
    function(*arguments, len(found), found, None)  # A platform with no devices gives an error.
    return [c_void_p(handle) for handle in found if handle]


class Peer:
    """CLBlast with a context and a queue of its own. `owner` releases what it creates."""

    def __init__(self, device_name: str, owner: ExitStack) -> None:
        self.cl, self.blas = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
        self.owner = owner
        device = self.find(device_name)
        self.context = self.create("Context", "Context", None, 1, byref(device), None, None)
        self.queue = self.create("CommandQueue", "CommandQueue", self.context, device, c_uint64())
        owner.callback(self.blas.CLBlastClearCache)

    def find(self, device_name: str) -> c_void_p:
        name = ctypes.create_string_buffer(1024)
        for platform in handles(self.cl.clGetPlatformIDs):
            for device in handles(self.cl.clGetDeviceIDs, platform, c_uint64(DEVICE_TYPE_ALL)):
                call(self.cl.clGetDeviceInfo, device, DEVICE_NAME, c_size_t(len(name)), name, None)
                if name.value.decode().strip() == device_name.strip():
                    return device
        raise SystemExit(f"no OpenCL device is named {device_name}")

    def create(self, kind: str, released_as: str, *arguments: Any) -> c_void_p:
        function, code = self.cl["clCreate" + kind], ctypes.c_int32()
        function.restype = c_void_p
        handle = c_void_p(function(*arguments, byref(code)))
        if not handle:
            raise SystemExit(f"clCreate{kind} failed with code {code.value}")
        self.owner.callback(self.cl["clRelease" + released_as], handle)
        return handle

    def upload(self, array: Array) -> tuple[c_void_p, c_size_t, c_size_t]:
        """A matrix as CLBlast takes it: the buffer, an offset and the length of a row."""
        contents = c_uint64(MEM_COPY_HOST_PTR), c_size_t(array.nbytes), array.ctypes
        buffer = self.create("Buffer", "MemObject", self.context, *contents)
        return buffer, ZERO, c_size_t(array.shape[1])

    def download(self, buffer: c_void_p, like: Array) -> Array:
        array = np.empty_like(like)
        place = ZERO, c_size_t(array.nbytes), array.ctypes
        call(self.cl.clEnqueueReadBuffer, self.queue, buffer, True, *place, 0, None, None)
        return array

    def route(self, routine: str, *arguments: Any) -> Callable[[], None]:
        function = self.blas["CLBlast" + routine]

        def run() -> None:
            call(function, ROW_MAJOR, *arguments, byref(self.queue), None)
            call(self.cl.clFinish, self.queue)

        return run


def require_close(who: str, result: Array, exact: Array) -> None:
    if not (error := np.abs(result - exact).max()) <= 1e-4 * np.abs(exact).max():
        raise SystemExit(f"{who} differs from NumPy by {error}")


def compare(peer: Peer, model: str, m: int, k: int, n: int, layout: str) -> dict[str, Any]:
    name = f"matmul/{model}/{m}x{k}x{n}/{layout}"
    flips = [int(letter == "t") for letter in layout]
    random = np.random.default_rng(0)
    x = random.standard_normal((k, m) if flips[0] else (m, k), np.float32)
    y = random.standard_normal((n, k) if flips[1] else (k, n), np.float32)
    exact = (x.T if flips[0] else x) @ (y.T if flips[1] else y)
    operands = [tenon.from_dlpack(each).to(DEVICE) for each in (x, y)]

    def ours() -> Any:
        product = tenon.ops.builtin.matmul(operands[0], operands[1], flips[0], flips[1])
        tenon.synchronize(DEVICE)
        return product

    require_close(f"{name}: Tenon", ours().numpy(), exact)
    left, right, one = peer.upload(x), peer.upload(y), c_float(1)
    routines = {
        "Sgemm": [*map(TRANSPOSE.get, layout), *map(c_size_t, (m, n, k)), one, *left, *right]
    }
    if m == 1:
        turned = TRANSPOSE["n" if flips[1] else "t"]
        routines["Sgemv"] = [turned, *map(c_size_t, y.shape), one, *right, *left[:2], c_size_t(1)]
    timers = {}
    for routine, arguments in routines.items():
        out, _, pitch = peer.upload(np.zeros_like(exact))
        step = pitch if routine == "Sgemm" else c_size_t(1)
        theirs = peer.route(routine, *arguments, c_float(0), out, ZERO, step)
        theirs()
        require_close(f"{name}: CLBlast's {routine}", peer.download(out, exact), exact)
        timers[routine] = timer_for(theirs)
    figures = take_turns({"tenon": timer_for(ours), "clblast": fastest(timers)[1]}, 9)
    return {"name": name, "flops": 2 * m * k * n, **figures}


def rows() -> Iterator[dict[str, Any]]:
    """Both sides wait for each product. Tenon also allocates its result."""
    with ExitStack() as owner:
        peer = Peer(tenon.devices("opencl")[0]["name"], owner)
        yield from (compare(peer, *shape) for shape in SHAPES)
