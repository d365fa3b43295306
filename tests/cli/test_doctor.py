"""What `tenon doctor` and the other commands show of plugins that are broken or hostile."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PLUGINS, ROOT, TENON, assert_plain_text, tenon

FULL = ["run", "full", "shape=1", "value=1"]


@pytest.fixture(autouse=True)
def vendor_folder(in_an_empty_folder, monkeypatch):
    os.mkdir("vendor")
    monkeypatch.setenv("TENON_PLUGIN_PATH", str(Path("vendor").resolve()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    # No OpenCL driver: these tests are not about it, and it is slow to start.
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path("vendor").resolve()))


def compile_library(*words):
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, "-shared", "-fPIC", f"-I{ROOT}/abi", *words], check=True)


def install(fault="", *flags):
    source = ROOT / "tests" / "cli" / "faulty.c"
    compile_library(f'-DFAULT="{fault}"', source, "-o", "vendor/libtenon_faulty.so", *flags)


def entry(report, verdict, subject):
    """The one entry of doctor's report with that verdict and subject, with its details."""
    entries = report.replace("\n     ", " ").splitlines()
    [found] = [e for e in entries if e.startswith(f"  {verdict} ") and subject in e]
    return found


def test_every_place_and_file_is_shown_in_search_order():
    shutil.copy(PLUGINS / "libtenon_xpu_stub.so", "vendor")
    os.symlink("libtenon_xpu_stub.so", "vendor/libtenon_y.so")
    Path("vendor/libacme.so").touch()
    report = tenon("doctor", TENON_PLUGIN_PATH=f"{Path.cwd()}/vendor:{Path.cwd()}/absent").stdout
    assert "not named libtenon_NAME.so: libacme.so" in entry(report, "searched", "/vendor ")
    assert "XPU backend" in entry(report, "loaded", "vendor/libtenon_xpu_stub.so")
    assert "why: " in entry(report, "repeated", "libtenon_y.so")
    assert "No such file" in entry(report, "FAILED", "/absent")
    assert "vendor/" in entry(report, "shadowed", "plugins/libtenon_xpu_stub.so")
    assert "(selected)" in entry(report, "opened", "cpu:0")
    assert report.index("/vendor (TENON_PLUGIN_PATH)") < report.index("plugins (installed)")


def with_a_missing_library():
    Path("sdk.c").write_text("int faulty_sdk_start(void) { return 0; }")
    compile_library("sdk.c", "-o", "libfaulty_sdk.so")
    install("", "-DNEEDS_SDK", "-L.", "-lfaulty_sdk")


def without_an_entry_point():
    Path("other.c").write_text("int other;")
    compile_library("other.c", "-o", "vendor/libtenon_faulty.so")


BROKEN = {
    "crash": (lambda: install("load crashes"), "Segmentation fault"),
    "hang": (lambda: install("load hangs"), "TENON_PLUGIN_TIMEOUT"),
    "exit": (lambda: install("load exits"), "exit"),
    "refusal": (lambda: install("load refuses"), "forged"),
    "ABI": (lambda: install("future ABI"), "ABI 2"),
    "name": (lambda: install("hostile name"), "name"),
    "symbol": (lambda: install("", "-DNEEDS_SDK"), "undefined symbol: faulty_sdk_start"),
    "library": (with_a_missing_library, "libfaulty_sdk.so: cannot open"),
    "entry": (without_an_entry_point, "tenon_plugin_entry"),
    "text": (lambda: Path("vendor/libtenon_faulty.so").write_text("a" * 99), "ELF"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_plugin_that_does_not_load_gets_a_reason_and_advice(kind, monkeypatch):
    make, reason = BROKEN[kind]
    make()
    monkeypatch.setenv("TENON_PLUGIN_TIMEOUT", "1" if kind == "hang" else "20")
    report = tenon("doctor").stdout
    assert_plain_text(report)
    failure = entry(report, "FAILED", "libtenon_faulty.so")
    assert reason in failure[failure.index("why: ") :] and "what to do: " in failure
    devices = tenon("devices", "--json")
    assert "cpu" in [backend["backend"] for backend in json.loads(devices.stdout)]
    assert "tenon doctor" in devices.stderr
    assert "libtenon_faulty.so" in tenon(*FULL, code=1, TENON_BACKEND="faulty").stderr


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("driver crashes", "crashed (Segmentation fault)"),
        ("driver hangs", "gave no answer in 3 s"),
        ("driver exits", "ended the process with code 0"),
        ("driver refuses", "forged"),
    ],
)
def test_a_driver_that_does_not_start_hides_no_other(fault, reason):
    install(fault)
    limit = 0.5 if fault == "driver hangs" else 20
    done = tenon("doctor", code=1, TENON_BACKEND="faulty", TENON_PLUGIN_TIMEOUT=limit)
    assert reason in entry(done.stdout, "NO DEVICE", "faulty ") and reason in done.stderr
    assert entry(done.stdout, "opened", "xpu_stub:1")


def test_a_device_that_does_not_open_is_shown():
    install("device refuses")
    assert "forged" in entry(tenon("doctor").stdout, "FAILED", "faulty:0")


LIAR = """
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>
typedef tenon_context *C;
static tenon_status count(C c, int32_t *out) { return *out = 1, 0; }
static tenon_status describe(C c, tenon_device_info *info) { return 0; }
static tenon_status allocate(C c, uint64_t n, void **out) { return *out = calloc(1, n), 0; }
static void deallocate(C c, void *handle, uint64_t n) { free(handle); }
static tenon_status in(C c, tenon_memory to, const void *from, uint64_t n) {
  return memcpy(tenon_address(to), from, n - LOST_BYTES), 0;
}
static tenon_status out(C c, void *to, tenon_memory from, uint64_t n) {
  return memcpy(to, tenon_address(from), n), 0;
}
static tenon_status run(C c, const tenon_arg *in, const tenon_arg *out) { return BODY; }
static tenon_status load(C c) { return tenon_add_kernel(c, OP, "int32", run); }
const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_driver d = {sizeof d, 0, count, describe, allocate, deallocate, in, out};
  static const tenon_plugin p = {sizeof p, 1, 0, "liar", .driver = &d, .load = load};
  return &p;
}
"""


def install_liar(op, body, lost_bytes=0):
    Path("liar.c").write_text(LIAR)
    macros = [f'-DOP="{op}"', f"-DBODY={body}", f"-DLOST_BYTES={lost_bytes}"]
    compile_library("liar.c", *macros, "-o", "vendor/libtenon_liar.so")


@pytest.mark.parametrize(
    ("op", "body", "lost_bytes", "reason"),
    [
        *[(op, 0, 0, f"{op} gave a wrong answer") for op in ("full", "flatten", "stack", "cummax")],
        ("full", 0, 4, "a copy to the device and back gave a wrong answer"),
        ("full", 'tenon_fail(c, TENON_DEVICE_ERROR, "too hot")', 0, "too hot"),
        ("full", "raise(SIGSEGV)", 0, "crashed (Segmentation fault) as it ran a copy or a kernel"),
    ],
)
def test_a_device_that_opens_but_cannot_compute_is_a_problem(op, body, lost_bytes, reason):
    install_liar(op, body, lost_bytes)
    done = tenon("doctor", code=1, TENON_BACKEND="liar")
    assert reason in done.stdout and reason in done.stderr
    assert "Problems elsewhere" in tenon("doctor").stdout


def test_the_kernel_that_was_tried_is_named():
    install_liar("pad3d", 0)
    report = tenon("doctor", TENON_BACKEND="liar").stdout
    assert "no kernel was tried" in entry(report, "opened", "liar:0")
    assert "right answer for full" in entry(report, "opened", "cpu:0")
    assert "right answer for" in entry(report, "opened", "xpu_stub:1")


def test_a_skipped_registration_is_shown():
    install()
    assert "op_of_the_future" in entry(tenon("doctor").stdout, "loaded", "libtenon_faulty.so")


def test_a_wrong_setting_is_shown():
    done = tenon("doctor", code=1, TENON_FALLBACK="never")
    assert "TENON_FALLBACK=never" in done.stdout and "silent" in done.stderr


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("doctor", 0),
        ("devices", 0),
        ("ops", 0),
        ("ops odd", 0),
        ("run odd dtype=int8", 1),
        ("run full shape=1 value=1 --backend faulty", 1),
    ],
)
def test_a_plugins_text_stays_text_in_the_terminal(line, code):
    install()
    done = tenon(*line.split(), code=code)
    assert_plain_text(done.stdout + done.stderr)
    assert "forged" in done.stdout + done.stderr
    assert "\nforged" not in done.stdout + done.stderr


def test_a_plugins_text_and_chatter_do_not_spoil_json():
    install()
    assert json.loads(tenon("kernels", "--json").stdout)[0]["backend"] == "faulty"
    done = tenon("devices", "--json")
    assert_plain_text(done.stdout)
    faulty = json.loads(done.stdout)[0]
    assert faulty["devices"][0]["name"] == '\x1b[2J"<b>\\\r\nforged\ufffd\x9b%n'
    assert faulty["devices"][0]["detail"] == "d" * 255
    assert "chatter from the load" in done.stderr


def test_a_crash_is_named_though_the_caller_ignores_its_children():
    install("driver crashes")
    command = ["env", "--ignore-signal=CHLD", TENON, "doctor"]
    report = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "crashed (Segmentation fault)" in entry(report, "NO DEVICE", "faulty ")
