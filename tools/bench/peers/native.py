"""The Python side of bridge.c."""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from timing import Timer

Array = NDArray[Any]


@dataclass
class Workload:
    index: int
    name: str
    dtype: str
    shape: list[int]  # of x; for the stacks, of the stacked tensor
    axis: int
    pad: int
    fill: int

    @property
    def words(self) -> list[str]:
        """The op, then the mode and layout if it has them."""
        return self.name.partition("@")[0].split("/")

    @property
    def input_shape(self) -> list[int]:
        if self.words[0] == "flatten_grad":
            return [-1]
        if self.words[0] == "stack":
            return self.shape[: self.axis] + self.shape[self.axis + 1 :]
        if self.words[0] == "pad3d_grad":
            padded = (2, 3, 4) if self.words[2] == "ncdhw" else (1, 2, 3)
            return [n + 2 * self.pad * (i in padded) for i, n in enumerate(self.shape)]
        return self.shape


class Native:
    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build.resolve() / "bench/bridge.so"))
        for names, result in (
            ("problem describe start", ctypes.c_char_p),
            ("time time_ceiling time_copy dispatch", ctypes.c_double),
            ("input result", ctypes.c_void_p),
            ("bytes", ctypes.c_int64),
            ("open", ctypes.c_bool),
        ):
            for name in names.split():
                getattr(self.c, "bridge_" + name).restype = result

    def require(self, succeeded: object) -> None:
        if not succeeded:
            raise SystemExit("tenon: " + self.c.bridge_problem().decode(errors="replace"))

    def workloads(self) -> list[Workload]:
        found: list[Workload] = []
        while text := self.c.bridge_describe(ctypes.c_size_t(len(found))):
            fields = json.loads(text)
            fields["shape"] = fields["shape"][: fields.pop("rank")]
            found.append(Workload(len(found), **fields))
        return found

    def start(self, threads: int | None) -> str:
        machine = self.c.bridge_start(threads and str(threads).encode())
        self.require(machine)
        return str(machine.decode(errors="replace"))

    def open(self, load: Workload) -> tuple[list[Array], list[Array]]:
        """Gives views of Tenon's inputs and of its checked results, the latter flat."""
        self.require(self.c.bridge_open(ctypes.c_size_t(load.index)))
        indexed = load.words[0].startswith("cummax")
        inputs, results = (
            [
                array.view("int64" if indexed and k == 1 else load.dtype)
                for k, array in enumerate(self._arrays(source))
            ]
            for source in (self.c.bridge_input, self.c.bridge_result)
        )
        return [array.reshape(load.input_shape) for array in inputs], results

    @staticmethod
    def _arrays(source: Any) -> list[Array]:
        arrays = []
        size = ctypes.c_int64()
        for k in itertools.count():
            if not (address := source(k, ctypes.byref(size))):
                break
            memory = (ctypes.c_char * size.value).from_address(address)
            arrays.append(np.frombuffer(memoryview(memory), "u1"))
        return arrays

    def seconds(self, timer: str, *arguments: int) -> float:
        seconds = float(getattr(self.c, "bridge_" + timer)(*arguments))
        self.require(seconds >= 0)
        return seconds

    def ceilings(self, timer: str, *arguments: int) -> dict[str, Timer]:
        """A timer for each method of the ceiling."""
        timers: dict[str, Timer] = {}
        while (each := functools.partial(self.seconds, timer, len(timers), *arguments))():
            timers[f"ceiling {len(timers)}"] = each
        return timers
