"""The loader, the drivers and the program cache, as the `tenon` command meets them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["TENON_TEST_BUILD"])
FILL = ["run", "full", "shape=3", "value=41.5"]


def tenon(*arguments, backend="opencl", **variables):
    env = {**os.environ, "TENON_BACKEND": backend, "TENON_FALLBACK": "error", "TENON_DEBUG": "1"}
    env.update({name: str(value) for name, value in variables.items()})
    command = [BUILD / "bin/tenon", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def fill(**variables):
    result = tenon(*FILL, **variables)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("41.5") == 3
    return result.stderr


def refusal(**variables):
    result = tenon(*FILL, **variables)
    assert result.returncode == 1, result.stderr
    return result.stderr


def test_the_plugin_links_no_opencl():
    plugin = BUILD / "lib/tenon/plugins/libtenon_opencl.so"
    needed = subprocess.check_output(["readelf", "-d", plugin], text=True)
    assert "libc.so" in needed
    assert "OpenCL" not in needed


def test_kernels_cover_whole_ops_and_the_rest_is_derived():
    entries = json.loads(tenon("kernels", "--json", "--derived").stdout)

    def cells(backend, *kinds):
        return {
            (entry["op"], dtype)
            for entry in entries
            if entry["backend"] == backend and entry.get("derived", False) in kinds
            for dtype in entry["dtypes"]
            if not dtype.startswith("float8")
        }

    assert cells("cpu", False, True) <= cells("opencl", False, True)
    own, derived = ({op for op, _ in cells("opencl", kind)} for kind in (False, True))
    assert not own & derived
    assert own >= {"gelu", "gelu_grad", "softmax", "log_softmax", "layer_norm", "rms_norm"}
    assert own >= {"linear", "attention", "conv2d", "adamw", "argmax", "argmin"}


def test_with_no_loader_the_cpu_works_and_opencl_says_what_to_install(tmp_path):
    absent = {"TENON_OPENCL_LIBRARY": tmp_path / "libOpenCL.so.1"}
    fill(backend="cpu", **absent)
    assert "apt-get install ocl-icd-libopencl1" in refusal(**absent)
    assert "cummax" in tenon("kernels", **absent).stdout


def test_a_library_that_is_no_loader_is_refused():
    assert "libm.so.6 has no clBuildProgram" in refusal(TENON_OPENCL_LIBRARY="libm.so.6")


def test_with_no_driver_the_cpu_works_and_opencl_says_what_to_install(tmp_path):
    fill(backend="cpu", OCL_ICD_VENDORS=tmp_path)
    message = refusal(OCL_ICD_VENDORS=tmp_path)
    assert "found no driver" in message
    assert "apt-get install pocl-opencl-icd" in message


def test_a_cpu_run_never_loads_opencl():
    assert "libOpenCL" not in fill(backend="cpu", LD_DEBUG="files")
    assert "libOpenCL" in fill(LD_DEBUG="files")


@pytest.fixture
def mixed_drivers(tmp_path):
    for driver in Path("/etc/OpenCL/vendors").glob("*.icd"):
        shutil.copy(driver, tmp_path)
    (tmp_path / "absent.icd").write_text(f"{tmp_path}/absent.so\n")
    (tmp_path / "mock.icd").write_text(f"{BUILD}/tests/plugins/opencl/mock_driver.so\n")
    return {"OCL_ICD_VENDORS": tmp_path}


def test_gpus_come_first_and_unusable_ones_are_explained(mixed_drivers):
    result = tenon("devices", **mixed_drivers)
    assert result.stdout.index("Mock GPU") < result.stdout.index("Mock CPU")
    assert "Mock relic" not in result.stdout
    assert "'Mock relic': it has OpenCL 1.1" in result.stderr
    assert "'Broken': clGetDeviceIDs failed with CL_OUT_OF_RESOURCES (-5)" in result.stderr


def test_a_good_driver_works_beside_broken_ones(mixed_drivers):
    results = [tenon(*FILL, backend=f"opencl:{i}", **mixed_drivers) for i in range(3)]
    assert any(result.stdout.count("41.5") == 3 for result in results)
    assert any("clCreateContext failed with CL_DEVICE_NOT_AVAILABLE" in r.stderr for r in results)


@pytest.mark.parametrize(
    ("name", "value"),
    [("STYLE", "fast"), ("GROUP", "0"), ("GROUP", "8x"), ("GROUP", "9" * 30), ("FP64", "no")],
)
def test_a_bad_variable_is_named_with_its_value(name, value):
    variable = f"TENON_OPENCL_{name}"
    assert f"{variable} is '{value}', but" in refusal(**{variable: value})


def test_a_build_failure_shows_the_compilers_log():
    message = refusal(TENON_OPENCL_OPTIONS="-Dpieces=1/")
    assert "clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE (-11)" in message
    assert "common.cl:" in message
    assert "expected identifier" in message


@pytest.fixture
def cache(tmp_path):
    """An empty cache for Tenon, while PoCL keeps its warm one."""
    return {
        "XDG_CACHE_HOME": tmp_path,
        "POCL_CACHE_DIR": Path(os.environ["XDG_CACHE_HOME"]) / "pocl/kcache",
    }


def entries(cache):
    return sorted((cache["XDG_CACHE_HOME"] / "tenon/opencl").iterdir())


def test_a_second_run_compiles_nothing(tmp_path):
    def files():
        built = (path for path in tmp_path.rglob("*") if path.suffix in (".bin", ".so"))
        return {path: path.stat().st_mtime_ns for path in built}

    assert "compiled fill" in fill(XDG_CACHE_HOME=tmp_path)
    before = files()
    second = fill(XDG_CACHE_HOME=tmp_path)
    assert "loaded fill from the cache" in second
    assert "compiled" not in second
    assert files() == before


def test_other_options_get_an_entry_of_their_own(cache):
    fill(**cache)
    assert "compiled fill" in fill(TENON_OPENCL_STYLE="gpu", TENON_OPENCL_GROUP=7, **cache)
    assert len(entries(cache)) == 2


DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[:-100],
    "binary flipped": lambda data: data[:-100] + bytes([data[-100] ^ 1]) + data[-99:],
    "another key": lambda data: data.replace(b"-DWIDE", b"-DWILD", 1),
    "huge claim": lambda data: data[:8] + (1 << 50).to_bytes(8, "little") + data[16:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_compiled_again_and_replaced(cache, damage):
    fill(**cache)
    (entry,) = entries(cache)
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert "compiled fill" in fill(**cache)
    assert "compiled" not in fill(**cache)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_something_else_in_an_entrys_place_costs_only_time(cache, make):
    fill(**cache)
    (entry,) = entries(cache)
    entry.unlink()
    make(entry)
    assert "compiled fill" in fill(**cache)
    assert entries(cache) == [entry]


def test_an_unwritable_cache_costs_only_time(cache):
    # A file in the folder's place stops root too.
    (cache["XDG_CACHE_HOME"] / "tenon").touch()
    assert "cannot cache programs" in fill(**cache)


def test_a_cache_folder_that_stops_the_driver_is_named(tmp_path):
    blocked = tmp_path / "file"
    blocked.touch()
    result = tenon(*FILL, XDG_CACHE_HOME=blocked)
    assert result.returncode == 0 or f"cache folder {blocked} cannot be" in result.stderr
