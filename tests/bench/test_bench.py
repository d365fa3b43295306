"""What `tenon bench` prints and refuses. No test depends on how fast anything is."""

import json
import os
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
    assert report["dispatch_ns"] > 0


def test_the_table_marks_a_workload_that_fell_back():
    result = bench("--backend", "xpu_stub", "--rounds", "1", "--only", "cummax/rows@l2")
    assert result.returncode == 0, result.stderr
    assert "fell back" in result.stdout


def test_a_wrong_result_is_reported_and_not_timed():
    plugin = BUILD / "tests/plugins/bench_idle.so"
    result = bench("--backend", "idle", "--json", "--only", "@l2", TENON_PLUGIN_PATH=str(plugin))
    assert result.returncode == 1
    assert json.loads(result.stdout)["workloads"] == []
    assert result.stderr.count("of the result is wrong") == 6


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--rounds", "0"], "from 1 to 1000"),
        (["--scale"], "needs a value"),
        (["--fast"], "--fast: unknown option"),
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
