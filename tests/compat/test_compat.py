"""What was built for a released interface works on today's core."""

import json
import os
import re
import subprocess
from pathlib import Path

import interface
import pytest

BUILD = Path(os.environ["TENON_TEST_BUILD"])
RELEASES = sorted(interface.FROZEN.iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
ADDED_LATER = 1 << 7
RELEASE_1_0 = "ec690e5"
OUTPUTS = {
    "1.0": "3 3 4 1 5 9 on frozen:0; cummax fell back\n",
    "1.1": "50 11 110 25 on frozen:1\n",
}


def run_frozen(release, include, folder):
    """Builds the release's plugin and host against those headers, and gives the plugin."""
    flags = [*interface.CC, "-std=c11", "-Wall", "-Werror", f"-I{include}"]
    plugin, host, lib = folder / "libtenon_frozen.so", folder / "host", BUILD / "lib"
    shared = ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,--no-undefined"]
    subprocess.run([*flags, *shared, "-o", plugin, release / "plugin.c"], check=True)
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltenon"]
    subprocess.run([*flags, "-o", host, release / "host.c", *link], check=True)
    assert subprocess.check_output([host, plugin], text=True, timeout=120) == OUTPUTS[release.name]
    return plugin


@each_release
def test_a_frozen_plugin_and_host_run_on_this_core(release, tmp_path):
    plugin = run_frozen(release, release / "include", tmp_path)
    subprocess.run([BUILD / "bin/tenon", "conform", plugin, "--quick"], check=True, cwd=tmp_path)


@each_release
def test_their_sources_still_build_against_todays_headers(release, tmp_path):
    run_frozen(release, interface.copy_headers(tmp_path / "today"), tmp_path)


@each_release
def test_the_headers_break_nothing(release, tmp_path):
    today = interface.copy_headers(tmp_path / "today")
    assert interface.breaks(release / "include", today, tmp_path) == []


@each_release
def test_the_library_keeps_its_soname_and_exports(release):
    library = BUILD / "lib/libtenon.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert "tenon_call" in interface.functions(release / "include") <= exported
    assert all(name.startswith("tenon_") for name in exported)
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert "[libtenon.so.1]" in dynamic
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "libm.so.6"}


@each_release
def test_schemas_only_gain_arguments_at_the_end(release, tmp_path):
    today = interface.schemas(BUILD, tmp_path)
    for name, old in json.loads((release / "schemas.json").read_text()).items():
        new, count = today[name], len(old["arguments"])
        assert (new["arguments"][:count], new["outputs"]) == (old["arguments"], old["outputs"])
        for added in new["arguments"][count:]:
            assert int(re.search(r"flags=(\d+)", added)[1]) & ADDED_LATER, added
        [was], [now] = old["dtypes"], new["dtypes"]
        assert now == "-" or set(was.split(",")) <= set(now.split(",")), name


def edited(tmp_path, header, *edits):
    include = interface.copy_headers(tmp_path / "edited")
    path = include / "tenon" / header
    text = path.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    # The headers' own size assertions would catch some of these first.
    path.write_text(re.sub(r"^TENON_ASSERT_SIZE.*", "", text, flags=re.M))
    return interface.breaks(RELEASES[-1] / "include", include, tmp_path)


@pytest.mark.parametrize(
    "header, old, new, named",
    [
        ("plugin.h", "  void *stream; ", "  void *extra;\n  void *stream; ", "context.stream"),
        (
            "plugin.h",
            "uint64_t bytes, void **out_handle",
            "uint32_t bytes, void **out_handle",
            "abidiff",
        ),
        (
            "plugin.h",
            "  void *user_data;\n  int32_t layout;",
            "  void *data;\n  int32_t layout;",
            "user_data",
        ),
        ("plugin.h", "} tenon_memory;", "  uint64_t more;\n} tenon_memory;", "sizeof tenon_memory"),
        ("types.h", "TENON_UNSUPPORTED = 3", "TENON_UNSUPPORTED = 9", "TENON_UNSUPPORTED"),
        ("plugin.h", "  uint64_t work;", "  void *extra;\n  uint64_t work;", "context.work"),
        ("types.h", "TENON_NOT_READY = 8", "TENON_NOT_READY = 10", "TENON_NOT_READY"),
        ("ops.h", "TENON_STACK_X, TENON_STACK_AXIS", "TENON_STACK_AXIS, TENON_STACK_X", "STACK_X"),
        ("tenon.h", "tenon_list x, int64_t axis", "tenon_list x, int32_t axis", "abidiff"),
        ("tenon.h", "TENON_API void tenon_device_trim(tenon_device *device);", "", "device_trim"),
    ],
)
def test_a_deliberate_break_is_caught(tmp_path, header, old, new, named):
    assert named in "".join(edited(tmp_path, header, (old, new)))


def test_growth_by_the_rules_is_no_break(tmp_path):
    slot = ("} tenon_driver;", "  void (*later)(tenon_context *ctx);\n} tenon_driver;")
    field = ("} tenon_view;", "  uint64_t later;\n} tenon_view;\nenum { TENON_LATER = 1 };")
    assert edited(tmp_path, "plugin.h", slot, field) == []


def test_todays_plugins_run_in_the_released_core(tmp_path):
    """Their new slots, layouts and ops are passed over."""
    parts = ["abi", "core", "mk/rules.mk", "scripts", "Makefile"]
    archive = subprocess.run(["git", "archive", RELEASE_1_0, *parts], capture_output=True)
    if archive.returncode:
        pytest.skip(
            "the sources of release 1.0 come from the repository's history, which is absent"
        )
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    targets = ["build/lib/libtenon.so", "build/lib/tenon/tenon-trial"]
    subprocess.run(
        ["make", "-s", "BUILD=build", "CFLAGS=-O0", *targets], cwd=tmp_path, env=env, check=True
    )
    lib, host = tmp_path / "build/lib", tmp_path / "host"
    sources = [Path(__file__).with_name("old_host.c"), f"-I{RELEASES[0] / 'include'}"]
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltenon"]
    subprocess.run([*interface.CC, "-o", host, *sources, *link], check=True)
    plugins = BUILD / "lib/tenon/plugins"
    env |= {"TENON_PLUGIN_PATH": f"{plugins}:{BUILD}/tests/plugins/starter", "XPU_STUB_BATCH": "1"}
    for backend in ("cpu", "xpu_stub", "opencl", "starter"):
        if backend == "starter" or (plugins / f"libtenon_{backend}.so").exists():
            output = subprocess.check_output(
                [host], env=env | {"TENON_BACKEND": backend}, text=True
            )
            assert output == f"1.0.0 with ABI 1.1 on {backend}:0: 7 7 6.5 6.5\n"
