"""Times Tenon, the ceiling, PyTorch and PaddlePaddle in turns. `make bench` runs this."""

from __future__ import annotations

import argparse
import functools
import json
import logging
import os
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import report
import tenon
from native import Array, Native, Workload
from timing import Timer, fastest, take_turns, timer_of, warm_the_heap, with_plain_malloc

MODEL_PARTS = ("models", "onnxruntime", "memory", "scaling")
CASE_PARTS = ("products", "elementwise", "sweep")
PARTS = (
    *MODEL_PARTS,
    *CASE_PARTS,
    "standard",
    "one-thread",
    "extra",
    "python",
    "growth",
    "clblast",
    "opencl",
)
GROWN = "flatten_grad,stack/inner,cummax/line,cummax_grad/columns,pad3d_grad/circular/ncdhw"
# How a peer says that it has no kernel for a dtype.
NO_KERNEL = re.compile("not implemented for|is not registered")


def disagreement(load: Workload, ours: list[Array], result: Any) -> str | None:
    theirs = list(result) if isinstance(result, (list, tuple)) else [result]
    if len(theirs) != len(ours) or not all(tensor.is_contiguous() for tensor in theirs):
        return "its results are not the same tensors"
    sums = load.words[0] in ("cummax_grad", "pad3d_grad") and load.dtype != "uint8"
    for mine, tensor in zip(ours, theirs):
        other = tensor.numpy().reshape(-1)
        if not sums:
            if not np.array_equal(mine.view("u1"), other.view("u1")):
                return "its result differs"
            continue
        # The peers add in one chain, and float16 in float16, so their error can be much larger.
        differing = np.flatnonzero(mine != other)
        error = np.abs(mine[differing].astype(float) - other[differing])
        scale = 1 + np.abs(mine[differing]).max(initial=0)
        if not error.max(initial=0) <= scale * (0.05 if load.dtype == "float16" else 2e-4):
            return f"its sums differ by {error.max()}"
    return None


def fastest_route(
    peer: str, load: Workload, inputs: list[Array], ours: list[Array], repeats: int
) -> tuple[str, Timer] | None:
    """Checks every route against Tenon's result. None if the peer lacks the kernel."""
    import routes

    timers = {}
    try:
        for name, call in routes.PEERS[peer](load, inputs).items():
            if fault := disagreement(load, ours, call()):
                raise SystemExit(f"{load.name}: {peer}, through {name}: {fault}")
            timers[name] = timer_of(call, repeats)
    except RuntimeError as error:
        if not NO_KERNEL.search(str(error)):
            raise
        return None
    return fastest(timers)


def compare(native: Native, load: Workload, rounds: int) -> dict[str, Any]:
    inputs, ours = native.open(load)
    repeats = native.c.bridge_repeats()
    peers = {peer: fastest_route(peer, load, inputs, ours, repeats) for peer in report.PEERS}
    native.c.bridge_release_results()

    methods = native.ceilings("time_ceiling")
    timers: dict[str, Timer] = {"tenon": functools.partial(native.seconds, "time"), **methods}
    timers.update({peer: route[1] for peer, route in peers.items() if route})
    figures = take_turns(timers, rounds)
    row = {
        "name": load.name,
        "bytes": native.c.bridge_bytes(),
        "tenon": figures["tenon"],
        "ceiling": min((figures[name] for name in methods), key=lambda f: f["seconds"]),
        **{peer: route and {**figures[peer], "route": route[0]} for peer, route in peers.items()},
    }
    native.c.bridge_close()
    print(" ".join(f"{cell:>13}" for cell in report.cells(row)[1:]), load.name, flush=True)
    return row


def compare_all(native: Native, loads: list[Workload], threads: int, rounds: int) -> Any:
    import routes

    native.start(threads)
    routes.use_threads(threads)
    print(" ".join(f"{title:>13}" for title in report.COLUMNS[1:]))
    rows = [compare(native, load, rounds) for load in loads]
    native.c.bridge_stop()
    return rows


def tenon_bench(build: Path, *arguments: str) -> Any:
    command = [str(build / "bin/tenon"), "bench", "--json", *arguments]
    done = subprocess.run(command, env=with_plain_malloc(), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return json.loads(done.stdout)


def has_opencl(build: Path) -> bool:
    probe = [str(build / "bin/tenon"), "--backend", "opencl", "run", "full", "shape=1", "value=1"]
    done = subprocess.run(probe, capture_output=True, text=True, check=False)
    if done.returncode:
        print("skipped:", done.stderr.strip())
    return done.returncode == 0


def shown(part: str, rows: Iterable[Any]) -> list[Any]:
    """Prints each row as it comes."""
    kept = []
    for row in rows:
        kept.append(row)
        print(" ".join(f"{cell:>13}" for cell in report.ROWS[part](row).values()), flush=True)
        tenon.trim()
    return kept


def measure_models(part: str, only: str) -> Iterable[Any]:
    import models

    names = [name for name in models.MODELS if re.search(only, name)]
    if part == "onnxruntime":
        return (models.on_onnxruntime(*shape) for shape in [(1, 16), (8, 128)])
    if part == "scaling":
        return models.growth()
    return map(models.on_torch if part == "models" else models.peak_memory, names)


def measure_cases(part: str, native: Native, threads: int, only: str) -> Iterable[Any]:
    import cases

    native.start(threads)
    for case in cases.PARTS[part]():
        if re.search(only, case.name):
            yield cases.compare(native, case)
    native.c.bridge_stop()


def measure(part: str, native: Native, threads: int, options: argparse.Namespace) -> Any:
    import routes

    routes.use_threads(threads)
    if part in MODEL_PARTS:
        return shown(part, measure_models(part, options.only))
    if part in CASE_PARTS:
        return shown(part, measure_cases(part, native, threads, options.only))
    loads = [load for load in native.workloads() if re.search(options.only, load.name)]
    standard = [load for load in loads if "@" not in load.name]
    if part == "standard":
        return compare_all(native, standard, threads, 9)
    if part == "one-thread":
        return compare_all(native, standard, 1, 5)
    if part == "extra":
        return compare_all(native, [load for load in loads if "@" in load.name], threads, 5)
    if part == "python":
        import from_python
        import models

        return {
            "add": models.small_add(),
            "dispatch": from_python.dispatch(),
            "sparse": [from_python.sparse_update(height) for height in (20_000, 2_000_000)],
        }
    if part == "growth":
        chosen = "--backend", "cpu", "--only", GROWN, "--rounds", "7", "--scale"
        return [tenon_bench(options.build, *chosen, scale)["workloads"] for scale in ("1", "10")]
    if not has_opencl(options.build):
        return None
    if part == "clblast":
        import clblast

        return shown(part, clblast.rows())
    return tenon_bench(options.build, "--backend", "opencl", "--rounds", "7")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the names to compare")
    parser.add_argument("--out", type=Path, help="by default BUILD/bench")
    options = parser.parse_args()
    out = options.out or options.build / "bench"
    if os.environ.get("MALLOC_MMAP_MAX_") != "0":
        sys.exit("Run this through `make bench`, which gives the peers a warm allocator.")

    os.environ.update(TENON_BACKEND="cpu", TENON_FALLBACK="error", USE_HUB_KERNELS="0")
    native = Native(options.build)
    results: dict[str, Any] = {"machine": native.start(None)}
    results["dispatch"] = native.seconds("dispatch")
    native.c.bridge_stop()
    threads = int((re.findall(r"(\d+) thread", results["machine"]) or [1])[-1])

    warnings.filterwarnings("ignore", "No ccache found")
    import routes

    logging.disable(logging.INFO)  # Paddle turns on that of every library.
    warm_the_heap(2 << 30)
    results["versions"] = routes.versions()
    for part in options.parts:
        print(f"\n== {part}", flush=True)
        start = time.monotonic()
        results[part] = measure(part, native, threads, options)
        print(f"({time.monotonic() - start:.0f} s)")

    out.mkdir(parents=True, exist_ok=True)
    (out / "results.json").write_text(json.dumps(results, indent=1))
    report.write(results, out)


if __name__ == "__main__":
    main()
