"""The tree that `make install` staged, after a move."""

import json
import os
import shutil
from pathlib import Path

import pytest
from installing import check_c_hosts, check_main_job, cmake, pkg_config, run

BUILD = Path(os.environ["TENON_TEST_BUILD"])
STAGED = BUILD / "tests/stage/opt/it's here"
TEMPLATE = Path("plugins/custom_device/plugin.c")


@pytest.fixture
def prefix(tmp_path):
    return shutil.copytree(STAGED, tmp_path / "moved", symlinks=True)


def test_the_library_has_a_versioned_soname_and_relative_links(prefix):
    assert "[libtenon.so.1]" in run("readelf", "-d", prefix / "lib/libtenon.so")
    assert os.readlink(prefix / "lib/libtenon.so") == "libtenon.so.1"
    assert os.readlink(prefix / "lib/libtenon.so.1").startswith("libtenon.so.1.")


def test_the_command_runs_with_the_plugins_of_its_own_tree(prefix, tmp_path):
    check_main_job(prefix / "bin/tenon", tmp_path)
    installed = sorted(os.listdir(prefix / "lib/tenon/plugins"))
    assert installed == sorted(os.listdir(BUILD / "lib/tenon/plugins"))
    (prefix / "lib/tenon/plugins/libtenon_cpu.so").unlink()
    assert "cpu" in run(prefix / "bin/tenon", "run", "full", "shape=1", "value=0", status=1)


def test_a_host_builds_through_pkg_config_and_through_cmake(prefix, tmp_path):
    check_c_hosts(prefix, tmp_path)


@pytest.mark.parametrize("tool", ["pkg-config", "cmake"])
def test_a_plugin_builds_and_loads_from_the_plugin_folder(prefix, tmp_path, tool):
    (tmp_path / "acme.c").write_text(TEMPLATE.read_text().replace("custom_device", "acme"))
    if tool == "cmake":
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.13)\nproject(acme C)\nfind_package(Tenon REQUIRED)\n"
            "tenon_add_plugin(acme acme.c)\n"
            'install(TARGETS tenon_acme DESTINATION "${TENON_PLUGIN_DIR}")\n'
        )
        run("cmake", "--install", cmake(prefix, tmp_path))
    else:
        (folder,) = pkg_config(prefix, "--variable=plugindir", "tenon-plugin")
        flags = pkg_config(prefix, "--cflags", "--libs", "tenon-plugin")
        run("cc", tmp_path / "acme.c", *flags, "-o", f"{folder}/libtenon_acme.so")
    assert "libtenon.so" not in run("readelf", "-d", prefix / "lib/tenon/plugins/libtenon_acme.so")
    listed = json.loads(run(prefix / "bin/tenon", "kernels", "--backend", "acme", "--json"))
    assert [row["op"] for row in listed] == ["flatten_grad"]


def test_cmake_refuses_a_request_for_a_later_version(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(p NONE)\nfind_package(tenon 1.99 REQUIRED)\n"
    )
    errors = run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, status=1)
    assert "compatible" in errors


def test_uninstall_removes_all_but_a_vendors_plugin(prefix):
    vendors = prefix / "lib/tenon/plugins/libtenon_acme.so"
    vendors.touch()
    run("make", "uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == [vendors]
    vendors.unlink()
    run("make", "uninstall", f"DESTDIR={prefix.parent}", f"PREFIX=/{prefix.name}")
    assert not list(prefix.rglob("*tenon*"))
