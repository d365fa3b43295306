"""The bundled backends pass the whole kit, with every kernel that their profiles require."""

import itertools
import os
import re
import subprocess
from pathlib import Path

import pytest
from kit import BUILD, TENON, conform

TABLE = Path(__file__).parents[2] / "tools/conform/profiles.tsv"
PROFILES = [line.split("\t") for line in TABLE.read_text().splitlines()]
PATHS = list(itertools.product(["baseline", "avx2", "avx512"], "712"))


def assert_passes(report):
    assert report["passed"], report["text"]
    assert not report["warnings"] and report["cases"]["skipped"] == 0, report["text"]


@pytest.mark.parametrize(
    ("backend", "profile", "options"),
    [
        ("custom_device", "custom", []),
        ("xpu_stub", "xpu", ["--lose", "XPU_STUB_FAULT=lose:3"]),
        ("cpu", "cpu", []),
        ("opencl", "gpu", []),
    ],
)
def test_a_bundled_backend_passes(tmp_path, backend, profile, options):
    if not (BUILD / f"lib/tenon/plugins/libtenon_{backend}.so").exists():
        pytest.skip(f"{backend} was left out of the build")
    report = conform(
        tmp_path,
        backend,
        "--require",
        profile,
        "--timeout",
        120,
        "--strict",
        *options,
        env={"TENON_DERIVE": "missing"},
    )
    assert_passes(report)
    for name, op, rule, dtypes in PROFILES:
        if name == backend and rule == "exactly":
            has = {
                kernel["dtype"]
                for kernel in report["kernels"]
                if kernel["op"] == op and "derived" not in kernel
            }
            assert has == set(dtypes.split(",")), op


def test_the_starter_passes_and_derives_every_other_op(tmp_path):
    starter = BUILD / "tests/plugins/starter/libtenon_starter.so"
    options = ["--require", "primitives", "--quick", "--strict", "--timeout", 120]
    report = conform(tmp_path, starter, *options, env={"TENON_DERIVE": "missing"})
    assert_passes(report)
    ops = re.findall(r"^(\w+)\(", subprocess.check_output([TENON, "ops"], text=True), re.MULTILINE)
    assert {kernel["op"] for kernel in report["kernels"]} == set(ops)


def test_the_derivations_pass_on_the_cpu_in_every_dtype(tmp_path):
    report = conform(tmp_path, "cpu", "--quick", env={"TENON_DERIVE": "always"})
    assert_passes(report)
    derived = {(each["op"], each["dtype"]) for each in report["kernels"] if "derived" in each}
    assert {("attention", "bfloat16"), ("cummax", "int8"), ("pad3d", "complex64")} <= derived


def test_a_driver_that_batches_passes(tmp_path):
    options = ["--check", "all", "--op", "stack", "--dtype", "int8"]
    assert_passes(conform(tmp_path, "xpu_stub", *options, env={"XPU_STUB_BATCH": "1"}))


@pytest.mark.parametrize(("isa", "threads"), PATHS[::4] if os.environ.get("SAMPLE") else PATHS)
def test_the_cpu_passes_on_each_path(tmp_path, isa, threads):
    env = {"TENON_CPU_ISA": isa, "TENON_NUM_THREADS": threads}
    report = conform(tmp_path, "cpu", "--require", "cpu", "--quick", env=env)
    if not report["kernels"] and "TENON_CPU_ISA" in report["failures"][0]["message"]:
        assert isa != "baseline"
        pytest.skip(f"this machine lacks {isa}")
    assert f"{isa}, {threads} thread" in report["devices"][0]["detail"]
    assert_passes(report)


def test_the_64_byte_kernels_pass_when_built_without_avx512(tmp_path):
    if " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("they are built for AVX2, which this machine lacks")
    env = {"TENON_CPU_ISA": "avx512", "TENON_NUM_THREADS": "7"}
    wide = BUILD / "tests/plugins/cpu_wide.so"
    report = conform(tmp_path, wide, "--require", "cpu", "--quick", env=env)
    assert "avx512" in report["devices"][0]["detail"]
    assert_passes(report)
