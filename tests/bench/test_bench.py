"""What `tenon bench` prints and refuses. No test depends on how fast anything is."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["TENON_TEST_BUILD"])


def bench(*arguments, **environment):
    return subprocess.run(
        [BUILD / "bin/tenon", "bench", *arguments],
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
    )


def bench_idle(*arguments):
    plugin = BUILD / "tests/plugins/bench_idle.so"
    return bench("--backend", "idle", *arguments, TENON_PLUGIN_PATH=str(plugin))


def test_it_lists_the_30_workloads():
    names = ["flatten_grad", "full_sr"]
    for suffix in ("", "_grad"):
        names += [f"stack{suffix}/{axis}" for axis in ("outer", "middle", "inner")]
        names += [f"cummax{suffix}/{axis}" for axis in ("rows", "columns", "line")]
        for mode in ("constant", "reflect", "replicate", "circular"):
            names += [f"pad3d{suffix}/{mode}/{layout}" for layout in ("ncdhw", "ndhwc")]
    assert sorted(bench("--list").stdout.split()) == sorted(names)


def test_json_counts_the_bytes_that_each_op_must_move():
    expected = {
        "cummax/line": 16 * 2**24,
        "pad3d/reflect/ndhwc": 4 * (2**24 + 128 * 36 * 68 * 68),
        "pad3d_grad/constant/ncdhw": 8 * 2**24,
        "full_sr": 4 * 2**25,
    }
    result = bench("--json", "--rounds", "1", "--only", ",".join(expected))
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert {row["name"]: row["bytes"] for row in report["workloads"]} == expected
    for row in report["workloads"]:
        ratio = row["ceiling_seconds"] / row["seconds"]
        assert row["ceiling_fraction"] == pytest.approx(ratio, rel=0.01)
        assert not {"flops", "derived"} & row.keys()
    assert report["dispatch_ns"] > 0


def test_the_table_marks_a_workload_that_fell_back():
    result = bench("--backend", "xpu_stub", "--rounds", "1", "--only", "cummax/rows@l2")
    assert result.returncode == 0, result.stderr
    assert "fell back" in result.stdout


def test_a_wrong_result_is_reported_and_not_timed():
    result = bench_idle("--json", "--only", "@l2")
    assert result.returncode == 1
    assert json.loads(result.stdout)["workloads"] == []
    assert result.stderr.count("of the result is wrong") == 6


def test_every_primitive_is_checked_and_timed():
    result = bench("--primitives", "--json", "--rounds", "1")
    assert result.returncode == 0, result.stderr
    rows = {row["name"]: row for row in json.loads(result.stdout)["workloads"]}
    assert list(rows) == bench("--primitives", "--list").stdout.split()
    twelve = "copy fill unary binary where reduce matmul gather scatter scan sort random"
    assert {name.split("/")[0] for name in rows} == set(twelve.split())
    assert not any(row["derived"] or row["fell_back"] for row in rows.values())
    assert rows["binary/add/row"]["bytes"] == 4 * (2 * 4096 + 1) * 1024
    assert rows["matmul/matmul/plain"]["flops"] == 2 * 256 * 512 * 512


def test_primitives_scale_and_products_show_their_rate():
    result = bench("--primitives", "--rounds", "1", "--scale", "3", "--only", "matmul,scatter")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("GFLOP/s") == 3


def test_the_table_marks_a_primitive_that_has_no_kernel():
    result = bench_idle("--primitives", "--rounds", "1", "--only", "unary/abs,binary/add/float16")
    assert result.returncode == 0, result.stderr
    assert re.search(r"unary/abs .*\(fell back.*\n.*float16 .*\(derived\)", result.stdout)


def test_a_wrong_primitive_is_reported_and_not_timed():
    only = "--primitives", "--only", "fill,exp,where,sum,matmul,gather,scatter,sort,random"
    result = bench_idle("--json", *only)
    assert result.returncode == 1
    assert json.loads(result.stdout)["workloads"] == []
    wrong = re.findall(r"(\S+): element \d+ of the result is wrong", result.stderr)
    assert wrong == bench("--list", *only).stdout.split()


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--rounds", "0"], "from 1 to 1000"),
        (["--scale"], "needs a value"),
        (["--fast"], "--fast: unknown option"),
        (["--primitives", "--extra"], "no variants"),
        (["--primitives", "--only", "stack"], "--list --primitives"),
        (["stack"], "use --only"),
        (["--only", "no\x1bsuch"], "no\\x1bsuch: no workload matches"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words):
    result = bench(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr.lower()


def test_an_unknown_backend_fails_and_lists_the_others():
    result = bench("--backend", "nowhere")
    assert (result.returncode, result.stdout) == (1, "")
    assert "nowhere" in result.stderr and "cpu" in result.stderr
