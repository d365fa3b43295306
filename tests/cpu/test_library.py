"""The CPU plugin as the dynamic loader sees it."""

import os
import subprocess
from pathlib import Path

PLUGIN = Path(os.environ["TENON_TEST_BUILD"]) / "lib/tenon/plugins/libtenon_cpu.so"


def output_of(*command):
    return subprocess.run([*command, PLUGIN], check=True, capture_output=True, text=True).stdout


def symbols(which):
    return [line.split()[-1] for line in output_of("nm", "--dynamic", which).splitlines()]


def test_it_exports_only_its_entry_point():
    assert symbols("--defined-only") == ["tenon_plugin_entry"]


def test_it_imports_nothing_from_the_core():
    imported = symbols("--undefined-only")
    assert imported
    assert [name for name in imported if "tenon" in name] == []
    assert "libtenon.so" not in output_of("readelf", "--dynamic")
