"""What the install tests do as a user would."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np

HOST = Path("examples/host").resolve()
# A user's shell has none of make's state, and no path into the checkout.
HIDDEN = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "BUILD", "PYTHONPATH", "LD_LIBRARY_PATH")
# These builds test packaging, and optimised ones would take several times as long.
QUICK = {"CFLAGS": "-O0"}


def run(*command, cwd=None, status=0, **variables):
    """Returns what the command wrote: its standard output, or its errors if it should fail."""
    inherited = {name: value for name, value in os.environ.items() if name not in HIDDEN}
    done = subprocess.run(
        command, cwd=cwd, env={**inherited, **variables}, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def git_address(sources):
    run("git", "init", "-q", cwd=sources)
    run("git", "add", ".", cwd=sources)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qmt", cwd=sources)
    return f"git+{sources.as_uri()}"


def pkg_config(prefix, *arguments):
    return shlex.split(run("pkg-config", *arguments, PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig"))


def cmake(prefix, project):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    return project / "build"


def check_c_hosts(prefix, folder):
    """Builds the example host through pkg-config and through CMake, and runs both."""
    project = shutil.copytree(HOST, folder / "host")
    flags = pkg_config(prefix, "--cflags", "--libs", "tenon")
    run("cc", "peak.c", *flags, "-o", "peak", cwd=project)
    for program in (project / "peak", cmake(prefix, project) / "peak"):
        assert "day 5: price 2, peak 5 on day 4" in run(program, cwd=folder)


def check_main_job(command, folder, backend="cpu"):
    np.save(folder / "x.npy", np.array([3, 1, 4], np.float32))
    run(command, "run", "cummax", "x=x.npy", "-o", backend, cwd=folder, TENON_BACKEND=backend)
    assert np.load(folder / backend / "out.npy").tolist() == [3, 3, 4]
    assert np.load(folder / backend / "indices.npy").tolist() == [0, 0, 2]
