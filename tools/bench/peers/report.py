"""Turns results into docs/performance.md's tables and chart. Usage: report.py FOLDER"""

from __future__ import annotations

import functools
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

PAGE = Path(__file__).resolve().parents[3] / "docs/performance.md"
PEERS = {"torch": "PyTorch", "paddle": "Paddle"}
COLUMNS = ["Workload", "ms", "GB/s", "Of ceiling", "× PyTorch", "× Paddle"]
Row = dict[str, Any]


def ratio(row: Row, other: str) -> float:
    """How many times as long the other contender takes."""
    return float(row[other]["seconds"] / row["tenon"]["seconds"])


def milliseconds(seconds: float, spread: float) -> str:
    return f"{seconds * 1e3:{',.0f' if seconds >= 0.0999 else '#.3g'}}" + f" ±{spread / 2:.0%}"


def cells(row: Row) -> list[str]:
    seconds = row["tenon"]["seconds"]
    return [
        f"`{row['name']}`",
        milliseconds(seconds, row["tenon"]["spread"]),
        f"{row['bytes'] / seconds / 1e9:.1f}",
        f"{ratio(row, 'ceiling'):.0%}",
        *(f"{ratio(row, peer):.2f}" if row[peer] else "no kernel" for peer in PEERS),
    ]


def table(titles: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if i < text_columns else "--:" for i in range(len(titles))]
    return "\n".join("| " + " | ".join(line) + " |" for line in [titles, rule, *rows])


def mean(rows: list[Row], other: str) -> float:
    return geometric_mean([ratio(row, other) for row in rows if row[other]] or [float("nan")])


def comparison(rows: list[Row]) -> str:
    means = [f"{mean(rows, 'ceiling'):.0%}", *(f"{mean(rows, peer):.2f}" for peer in PEERS)]
    return table(COLUMNS, [*map(cells, rows), ["**Geometric mean**", "", "", *means]])


def beside(peer: str, title: str, row: Row) -> dict[str, str]:
    return {
        "Workload": f"`{row['name']}`",
        "Tenon, ms": milliseconds(row["tenon"]["seconds"], row["tenon"]["spread"]),
        f"{title}, ms": milliseconds(row[peer]["seconds"], row[peer]["spread"]),
        f"× {title}": f"{ratio(row, peer):.2f}",
    }


def product(row: Row) -> dict[str, str]:
    rate = f"{row['flops'] / row['tenon']['seconds'] / 1e9:.0f}"
    return {**beside("torch", "Peer", row), "GFLOP/s": rate, "Peer": row["torch"]["route"]}


def elementwise(row: Row) -> dict[str, str]:
    fraction = f"{ratio(row, 'ceiling'):.0%}" if row["ceiling"] else ""
    return {**beside("torch", "PyTorch", row), "Of ceiling": fraction}


def memory_ratio(row: Row, *phases: str) -> float:
    ours, theirs = (max(row[side][phase] for phase in phases) for side in ("tenon", "torch"))
    return float(ours / theirs)


def memory(row: Row) -> dict[str, str]:
    return {
        "Workload": f"`{row['name']}`",
        "Tenon, MiB": f"{row['tenon']['running'] >> 20}",
        "PyTorch, MiB": f"{row['torch']['running'] >> 20}",
        "Ratio": f"{memory_ratio(row, 'running'):.2f}",
        "With loading": f"{memory_ratio(row, 'running', 'loading'):.2f}",
    }


def slowdown(row: Row) -> float:
    return float(row["large"]["seconds"] / row["small"]["seconds"])


def scaling(row: Row) -> dict[str, str]:
    return {
        "Workload": row["name"],
        "Arithmetic": f"{row['work']:.1f}×",
        "Time": f"{slowdown(row):.1f}×",
        "Memory added, MiB": " → ".join(f"{each / 2**20:.1f}" for each in row["bytes"]),
    }


# For each part that is a list of rows: a row's cells, by their titles.
ROWS: dict[str, Callable[[Row], dict[str, str]]] = {
    "models": functools.partial(beside, "torch", "PyTorch"),
    "onnxruntime": functools.partial(beside, "onnxruntime", "ONNX Runtime"),
    "memory": memory,
    "scaling": scaling,
    "products": product,
    "elementwise": elementwise,
    "clblast": functools.partial(beside, "clblast", "CLBlast"),
    "sweep": functools.partial(beside, "torch", "PyTorch"),
}


def listed(part: str, rows: list[Row]) -> str:
    titled = [*map(ROWS[part], rows)]
    return table([*titled[0]], [[*row.values()] for row in titled])


# A part, a contender, the title, and the least ratio that the mean and that each row should reach.
TARGETS = [
    ("models", "torch", "Models against PyTorch", 1.5, 1),
    ("onnxruntime", "onnxruntime", "MiniLM against ONNX Runtime's provider", 0.9, 0),
    ("products", "torch", "Products against the better of PyTorch and oneDNN", 0, 0.9),
    ("elementwise", "torch", "Elementwise ops, reductions and norms against PyTorch", 0, 1),
    ("elementwise", "ceiling", "Those that memory bounds, against the ceiling", 0, 0.8),
    ("sweep", "torch", "The ops of 1.0 at cache sizes against PyTorch", 2, 1),
    ("standard", "ceiling", "The 30 workloads against the ceiling", 0, 0.8),
    ("standard", "torch", "The 30 workloads against PyTorch", 3, 1),
    ("standard", "paddle", "The 30 workloads against Paddle", 0, 1),
    ("clblast", "clblast", "OpenCL's `matmul` against CLBlast", 0, 1),
]
Line = tuple[str, str, str, bool]


def verdict(rows: list[Row], other: str, title: str, for_mean: float, for_each: float) -> Line:
    least = min(rows, key=lambda row: ratio(row, other))
    reached = sum(ratio(row, other) >= for_each for row in rows)
    wanted = [f"mean ≥ {for_mean}×"] * bool(for_mean) + [f"each ≥ {for_each}×"] * bool(for_each)
    found = f"mean {mean(rows, other):.2f}×; lowest {ratio(least, other):.2f}× (`{least['name']}`)"
    found += f"; {reached} of {len(rows)} reach it" * (reached < len(rows))
    return title, ", ".join(wanted), found, reached == len(rows) and mean(rows, other) >= for_mean


def growth(runs: list[list[Row]]) -> str:
    rows = [
        [
            f"`{small['name']}`",
            f"{large['seconds'] / small['seconds']:.1f}×",
            f"{small['ceiling_fraction']:.0%} → {large['ceiling_fraction']:.0%}",
            *(
                f"{small[key] / 2**20:.0f} → {large[key] / 2**20:.0f}"
                if small[key] >= 0
                else "unknown"
                for key in ("output_bytes", "added_bytes")
            ),
        ]
        for small, large in zip(*runs)
    ]
    return table(["Workload", "Time", "Of ceiling", "Outputs, MiB", "Peak added, MiB"], rows)


def sparse(cases: list[Row]) -> str:
    rows = [
        [
            f"{case['touched']:,} rows of {case['height']:,} × {case['width']}",
            milliseconds(**case["tenon"]),
            milliseconds(case["torch"]["seconds"], case["torch"]["spread"]),
            f"`{case['torch']['route']}`",
        ]
        for case in cases
    ]
    return table(["Update", "Tenon, ms", "PyTorch, ms", "PyTorch's faster route"], rows)


def opencl(run: Row) -> str:
    rows = [
        [
            f"`{row['name']}`",
            milliseconds(row["seconds"], row["spread"]),
            f"{row['bytes'] / row['seconds'] / 1e9:.1f}",
            f"{row['ceiling_fraction']:.0%}",
        ]
        for row in run["workloads"]
    ]
    rows.append(["**Geometric mean**", "", "", f"{run['geometric_mean']:.0%}"])
    return f"Device: `{run['name']}` (`{run['detail']}`).\n\n" + table(COLUMNS[:4], rows)


def summary(results: Row) -> str:
    lines = [
        verdict(compared, other, title, for_mean, for_each)
        for part, other, title, for_mean, for_each in TARGETS
        if (compared := [row for row in results.get(part) or [] if row[other]])
    ]
    if rows := results.get("memory"):
        loaded = max(memory_ratio(row, "running") for row in rows)
        most = max(memory_ratio(row, "running", "loading") for row in rows)
        found = f"up to {loaded:.2f}× once it is loaded, and {most:.2f}× with loading"
        lines.append(("A model's peak memory", "≤ 1.25× PyTorch's", found, most <= 1.25))
    if rows := results.get("scaling"):
        time = max(slowdown(row) / row["work"] for row in rows)
        most = max(row["bytes"][1] / row["bytes"][0] for row in rows)
        found = f"time up to {time:.2f}× the arithmetic's growth; memory up to {most:.1f}×"
        target = "time ≤ 1.1× that, memory ≤ 11×"
        lines.append(("Ten times the batch or sequence", target, found, time <= 1.1 and most <= 11))
    nanoseconds = results["dispatch"] * 1e9
    lines.append(("A call from C", "≤ 150 ns", f"{nanoseconds:.0f} ns", nanoseconds <= 150))
    if python := results.get("python"):
        ns = {name: figure["seconds"] * 1e9 for name, figure in python["dispatch"].items()}
        found = "{tenon:.0f} ns ({tenon_numpy:.0f} ns on NumPy arrays); `clone` {torch:.0f} ns"
        ahead = ns["tenon"] < ns["torch"]
        lines.append(("A call from Python", "below PyTorch's `clone`", found.format(**ns), ahead))
        cost = 1 / ratio(python["add"], "torch")
        found = f"{cost:.2f}× ({python['add']['tenon']['seconds'] * 1e9:.0f} ns)"
        lines.append(("A 4-element `add` in PyTorch", "≤ 1.5× its own", found, cost <= 1.5))
    if runs := results.get("growth"):
        kept = min(b["ceiling_fraction"] / a["ceiling_fraction"] for a, b in zip(*runs))
        target = "keeps ≥ 90% of its fraction"
        lines.append(("Ten times the size", target, f"lowest {kept:.0%}", kept >= 0.9))
    if run := results.get("opencl"):
        fractions = [row["ceiling_fraction"] for row in run["workloads"]]
        found = (
            f"mean {run['geometric_mean']:.0%}, from {min(fractions):.0%} to {max(fractions):.0%}"
        )
        target = "each ≥ 70%"
        lines.append(("OpenCL against its ceiling", target, found, min(fractions) >= 0.7))
    versions = results["versions"]
    return (
        f"Measured on {results['machine']}, with PyTorch {versions['torch']} and PaddlePaddle "
        f"{versions['paddle']}.\n\n"
    ) + table(
        ["What", "Target", "Measured", "Met"],
        [[*texts, "yes" if met else "**no**"] for *texts, met in lines],
        text_columns=4,
    )


def chart(results: Row, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"font.size": 9, "svg.hashsalt": "tenon", "svg.fonttype": "none"})
    rows = results["standard"]
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    axes = figure.subplots()
    contenders = [("tenon", "Tenon", "#1565c0"), ("torch", "PyTorch", "#ef8a2c")]
    for k, (key, title, colour) in enumerate([*contenders, ("paddle", "Paddle", "#a3a3a3")]):
        heights = [
            100 * row["ceiling"]["seconds"] / row[key]["seconds"] if row[key] else 0 for row in rows
        ]
        places = [i + (k - 1) * 0.28 for i in range(len(rows))]
        label = f"{title}: mean {geometric_mean([h for h in heights if h] or [1]):.0f}%"
        axes.bar(places, heights, 0.28, label=label, color=colour, zorder=2)
    axes.axhline(100, color="#333333", linewidth=0.8, linestyle="--", zorder=3)
    names = [row["name"] for row in rows]
    axes.set_xticks(range(len(rows)), names, rotation=50, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.7, len(rows) - 0.3)
    axes.set_ylabel("Speed, % of a plain copy")
    axes.set_title(f"float32 on {results['machine']}", loc="left", pad=10)
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=3, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def write(results: Row, folder: Path) -> None:
    """Writes a copy of the page with these results between its markers."""
    python = results.get("python") or {}
    sections: dict[str, tuple[Any, Any]] = {
        **{part: (functools.partial(listed, part), results.get(part)) for part in ROWS},
        "summary": (summary, results),
        "standard": (comparison, results.get("standard")),
        "one-thread": (comparison, results.get("one-thread")),
        "extra": (comparison, results.get("extra")),
        "sparse": (sparse, python.get("sparse")),
        "growth": (growth, results.get("growth")),
        "opencl": (opencl, results.get("opencl")),
    }

    def section(match: re.Match[str]) -> str:
        render, data = sections[match[1]]
        text = render(data) if data else "Not measured in this run."
        return f"<!-- {match[1]} -->\n{text}\n<!-- end -->"

    page = re.sub(
        r"<!-- ([a-z-]+) -->.*?<!-- end -->", section, PAGE.read_text("utf-8"), flags=re.S
    )
    (folder / "performance.md").write_text(page, "utf-8")
    (folder / "performance.svg").unlink(missing_ok=True)
    if results.get("standard"):
        chart(results, folder / "performance.svg")
    print(f"\n{summary(results)}\n\nThe full report is {folder / 'performance.md'}")


if __name__ == "__main__":
    write(json.loads(Path(sys.argv[1], "results.json").read_text()), Path(sys.argv[1]))
