"""`tenon devices`, `tenon kernels`, and runs on each bundled backend."""

import csv
import json
import shutil

import numpy as np
import pytest
from harness import BUILD, PLUGINS, ROOT, assert_same_bits, load, random_bits, refusal, tenon


@pytest.fixture(params=["cpu", "opencl", "xpu_stub", "custom_device"])
def backend(request):
    if request.param == "opencl" and not (PLUGINS / "libtenon_opencl.so").exists():
        pytest.skip("this build leaves out the opencl plugin")
    return request.param


def listing(*words, **options):
    return json.loads(tenon(*words, "--json", **options).stdout)


def test_the_bundled_plugins_have_the_version_of_the_release():
    versions = {each["version"] for each in listing("devices") if each["vendor"] == "Tenon"}
    assert versions == {tenon("--version").stdout.split()[1]}


def test_kernels_match_the_registration_table(backend):
    with open(ROOT / "tools" / "conform" / "profiles.tsv") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["backend"] == backend]
    wanted = {row["op"]: set(row["dtypes"].split(",")) for row in rows}
    entries = listing("kernels", "--backend", backend.upper())
    assert entries == [entry for entry in listing("kernels") if entry["backend"] == backend]
    found = {entry["op"]: set(entry["dtypes"]) for entry in entries}
    assert wanted and all(dtypes <= found[op] for op, dtypes in wanted.items())
    if rows[0]["rule"] == "exactly":
        assert found == wanted


def test_the_matrix_marks_what_is_registered():
    lines = tenon("kernels", TENON_BACKEND="xpu_stub:1").stdout.splitlines()
    rows = {line.split()[0]: line.split()[1:] for line in lines if line}
    heads = "bool u8 i8 i16 i32 i64 f16 bf16 f32 f64 c64 c128 u16 u32 u64"
    assert rows["xpu_stub:1"] == heads.split()
    assert "".join(rows["pad3d"]) == "........x......"
    assert "".join(rows["cummax"]) == "." * 15


def test_listing_kernels_starts_no_driver():
    assert listing("kernels", "--backend", "xpu_stub", XPU_STUB_FAULT="no_device")


def test_the_same_command_gives_the_same_bits_on_every_backend(backend):
    x = random_bits((2, 3, 4, 5, 6), "f4")
    np.save("x.npy", x)
    words = ["run", "pad3d", "x=x.npy", "paddings=2,2,2,2,1,1", "mode=replicate", "-o", "o"]
    done = tenon(*words, TENON_BACKEND=backend)
    assert done.stderr.count("\n") == (backend == "custom_device")
    expected = np.pad(x, [(0, 0), (0, 0), (1, 1), (2, 2), (2, 2)], "edge")
    assert_same_bits(load("o/out.npy"), expected)


def test_devices_lists_each_backend_and_marks_the_selected_one():
    found = listing("devices", "--backend", "Xpu_Stub:1", XPU_STUB_MEMORY=4096)
    backends = {entry["backend"]: entry for entry in found}
    assert backends["cpu"]["class"] == "CPU" and backends["cpu"]["devices"][0]["host_memory"]
    assert [d["memory_bytes"] for d in backends["xpu_stub"]["devices"]] == [4096, 4096]
    selected = [(b["backend"], d["index"]) for b in found for d in b["devices"] if d["selected"]]
    assert selected == [("xpu_stub", 1)]
    assert "\n* cpu:0 " in tenon("devices").stdout


@pytest.mark.parametrize("command", ["devices", "doctor"])
def test_a_backend_without_devices_is_a_failure_only_when_it_is_selected(command):
    assert "no XPU was found" in tenon(command, XPU_STUB_FAULT="no_device").stdout
    done = tenon(command, "--backend", "xpu_stub", code=1, XPU_STUB_FAULT="no_device")
    assert "no XPU was found" in done.stderr


@pytest.mark.parametrize("name", ["tpu", "xpu_stub:2", "xpu_stub:x"])
def test_devices_still_lists_the_others_beside_a_wrong_selection(name):
    done = tenon("devices", code=1, TENON_BACKEND=name)
    assert "xpu_stub:1" in done.stdout and "*" not in done.stdout
    assert name.split(":")[0] in done.stderr


def test_an_asynchronous_fault_fails_the_run_and_leaves_no_output():
    words = ["run", "full", "shape=4", "value=1", "-o", "o"]
    message = refusal(*words, TENON_BACKEND="xpu_stub", XPU_STUB_FAULT="launch:1")
    assert "XPU_ERROR_LAUNCH_FAILED" in message


@pytest.mark.parametrize("line", ["run full shape=1 value=1", "devices", "kernels", "doctor"])
def test_a_missing_cpu_plugin_is_named(line):
    for part in ["bin", "lib"]:
        skipped = shutil.ignore_patterns("libtenon_cpu.so", "libtenon_opencl.so")
        shutil.copytree(BUILD / part, part, symlinks=True, ignore=skipped)
    assert "libtenon_cpu.so" in tenon(*line.split(), code=1, program="bin/tenon").stderr
