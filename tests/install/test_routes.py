"""Each way to install, from a copy of the sources that is gone before anything runs."""

import json
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

from installing import QUICK, check_c_hosts, check_main_job, git_address, run

# Parts of glibc, and the compiler's runtime that comes with it.
EVERYWHERE = r"lib(c|m|mvec|dl|pthread|rt|gcc_s)\.so"

MAIN_JOB = """
import numpy as np, tenon
peak, where = tenon.ops.cummax(np.array([3.0, 1.0, 4.0]))
assert (peak.numpy().tolist(), where.numpy().tolist()) == ([3, 3, 4], [0, 0, 2])
print(peak.device)
"""


def pip_install(folder, requirement, **variables):
    """Installs into a new environment, and returns the folder of its programs."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    run(*pip, "install", "--no-compile", requirement, **variables)
    return folder / "bin"


def backends(programs):
    return {row["backend"] for row in json.loads(run(programs / "tenon", "kernels", "--json"))}


def test_make_install_serves_the_command_and_c_hosts(sources, release, tmp_path):
    run("make", "install", f"PREFIX={tmp_path}/first", cwd=sources, **QUICK)
    run("make", "dist", cwd=sources)
    with (
        tarfile.open(release) as first,
        tarfile.open(sources / "build/dist" / release.name) as again,
    ):
        assert sorted(again.getnames()) == sorted(first.getnames())
    shutil.rmtree(sources)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    check_main_job(prefix / "bin/tenon", tmp_path)
    check_c_hosts(prefix, tmp_path)


def test_a_wheel_from_the_sdist_carries_all_that_it_needs(sources, tmp_path):
    # With neither --sdist nor --wheel, `build` makes the wheel from the sdist.
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", sources, **QUICK)
    shutil.rmtree(sources)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    programs = pip_install(tmp_path / "an environment", wheel)

    assert backends(programs) == {"cpu", "opencl", "xpu_stub", "custom_device"}
    for backend in ("cpu", "opencl"):
        check_main_job(programs / "tenon", tmp_path, backend)
        shown = run(programs / "python", "-c", MAIN_JOB, cwd=tmp_path, TENON_BACKEND=backend)
        assert shown == f"{backend}:0\n"
    assert {"tenon/ops.pyi", "tenon/py.typed"} <= set(zipfile.ZipFile(wheel).namelist())

    (package,) = programs.parent.glob("lib/*/site-packages/tenon")
    manifest = package / "_native/share/tenon/bindings/openblas.json"
    assert "matmul" in run(programs / "tenon", "ops", TENON_BINDINGS=str(manifest))
    for library in [*package.glob("*.so"), *package.glob("_native/lib/tenon/plugins/*.so")]:
        for name, path in re.findall(r"(\S+) => (.*?)(?: \(|$)", run("ldd", library), re.M):
            assert re.match(EVERYWHERE, name) or package in Path(path).parents

    # A plugin from elsewhere goes through the trial helper, which must have stayed executable.
    run(programs / "tenon", "new", "acme", cwd=tmp_path)
    run("make", "-C", tmp_path / "acme")
    shown = run(programs / "tenon", "devices", TENON_PLUGIN_PATH=str(tmp_path / "acme"))
    assert "acme:0" in shown


def test_pip_installs_from_git_with_no_optional_headers(sources, tmp_path):
    absent = tmp_path / "absent"
    (absent / "CL").mkdir(parents=True)
    for header in ("CL/cl.h", "jansson.h", "ffi.h"):
        (absent / header).write_text("#error not installed\n")
    address = git_address(sources)
    programs = pip_install(tmp_path / "environment", address, CPPFLAGS=f"-I{absent}", **QUICK)
    shutil.rmtree(sources)

    assert backends(programs) == {"cpu", "xpu_stub", "custom_device"}
    check_main_job(programs / "tenon", tmp_path)
    assert run(programs / "python", "-c", MAIN_JOB, cwd=tmp_path) == "cpu:0\n"
    errors = run(programs / "python", "-c", MAIN_JOB, status=1, TENON_BACKEND="opencl")
    assert "built without the opencl backend" in errors
    assert "opencl-c-headers" in errors
