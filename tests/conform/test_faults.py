"""The proof of the kit: each planted fault is caught for its own reason, and replays."""

import re
from pathlib import Path

import pytest
from kit import conform, kinds, planted, replay, statuses

TABLE = (Path(__file__).parent / "planted" / "faults.tsv").read_text().splitlines()
FAULTS = [line.split("\t") for line in TABLE if not line.startswith("#")]


@pytest.mark.parametrize(
    ("fault", "place", "dtype", "kind", "pattern"), FAULTS, ids=[row[0] for row in FAULTS]
)
def test_a_planted_fault_fails_for_its_own_reason(tmp_path, fault, place, dtype, kind, pattern):
    is_kernel = dtype != "-"
    options = ["--op" if is_kernel else "--check", place]
    waits_in_vain = kind == "hang" or fault == "flush-takes-64"
    report = conform(tmp_path, planted(fault), *options, *(["--timeout", 2] * waits_in_vain))

    assert not report["passed"]
    name = f"{place}/{dtype}/" if is_kernel else f"contract/{place}"
    own = [failure for failure in report["failures"] if failure["name"].startswith(name)]
    assert own, report["text"]
    if is_kernel:
        assert own == report["failures"], report["text"]
    failure = own[0]
    assert failure["kind"] == kind, report["text"]
    assert re.search(pattern, f"{failure['message']} {failure.get('case')}"), report["text"]
    assert kind in kinds(replay(tmp_path, failure["replay"]))


def test_the_same_plugin_with_no_fault_passes(tmp_path):
    report = conform(tmp_path, planted("sound"))
    assert report["passed"], report["text"]
    others = {name for name, status in statuses(report).items() if status != "passed"}
    assert others == {f"contract/{name}" for name in ("strided-copies", "lost", "unified")}
    assert {kernel["op"] for kernel in report["kernels"]} == {
        row[1] for row in FAULTS if row[2] != "-"
    }
    assert not list(tmp_path.iterdir())
