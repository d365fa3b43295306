"""Builds the wheel: make installs the native tree inside the package, for the extension to link."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# What make can leave out: the headers that it needs, their Debian packages, and what is lost.
OPTIONAL = {
    "opencl": (["CL/cl.h"], "opencl-c-headers", "the opencl backend"),
    "foreign": (["jansson.h", "ffi.h"], "libjansson-dev libffi-dev", "TENON_BINDINGS"),
    "pthreadpool": ([], "", "threads on the CPU"),
}
# The libraries that the wheel carries, with the Debian package that holds each one's licence.
CARRIED = {"jansson": "libjansson4", "ffi": "libffi8"}


def version() -> str:
    header = Path("core/include/tenon/tenon.h").read_text(encoding="utf-8")
    return str(re.findall(r'#define TENON_VERSION "(.*)"', header)[0])


def has_headers(headers: list[str]) -> bool:
    command = shlex.split(f"{os.environ.get('CC', 'cc')} {os.environ.get('CPPFLAGS', '')}")
    source = "".join(f"#include <{header}>\n" for header in headers).encode()
    probe = subprocess.run([*command, "-E", "-x", "c", "-"], input=source, capture_output=True)
    return probe.returncode == 0


def left_out() -> dict[str, str]:
    """A notice for each part that TENON_WITHOUT names or whose headers are missing."""
    asked = os.environ.get("TENON_WITHOUT", "").replace(",", " ").split()
    for part in set(asked) - set(OPTIONAL):
        sys.exit(f"TENON_WITHOUT names {part}, but may name only {', '.join(OPTIONAL)}")
    notices = {}
    for part, (headers, packages, loss) in OPTIONAL.items():
        if part in asked:
            notices[part] = f"This tenon package was built without {loss}, as TENON_WITHOUT asked."
        elif headers and not has_headers(headers):
            notices[part] = (
                f"This tenon package was built without {loss}, because {' or '.join(headers)} was "
                f"missing. Install {packages} (on Debian), then install tenon again with "
                "pip's --force-reinstall --no-cache-dir."
            )
    return notices


def carry_libraries(native: Path) -> None:
    """Copies the plugins' libraries into the tree, so that it runs where they are not installed.

    Each copy gets a name of its own. Under the system's name, it would stand in for the system's
    library in the whole process: Python's ctypes needs libffi too. The new name is as long as the
    old, so it can replace it in the files.

    patchelf could do the renaming, though not the finding and copying. auditwheel does all three,
    but on a finished wheel, and it runs patchelf. Either would make every `pip install` need a
    program that comes with neither Python nor the compiler, and patchelf's makers do not publish
    it for pip.
    """
    carried = native / "lib/tenon/libraries"
    carried.mkdir()
    for plugin in (native / "lib/tenon/plugins").iterdir():
        listing = subprocess.run(["ldd", plugin], capture_output=True, text=True).stdout
        for soname, stem, path in re.findall(r"(lib(\w+)\.so\S*) => (/.*) \(", listing):
            if stem not in CARRIED:
                continue
            own_name = f"tn-{soname[3:]}"
            old, new = f"{soname}\0".encode(), f"{own_name}\0".encode()
            (carried / own_name).write_bytes(Path(path).read_bytes().replace(old, new))
            plugin.write_bytes(plugin.read_bytes().replace(old, new))
            licence = Path("/usr/share/doc", CARRIED[stem], "copyright")
            if licence.exists():
                shutil.copyfile(licence, carried / f"{stem}.copyright")


def install_native(build: Path, native: Path) -> None:
    if not shutil.which("make") or not shutil.which(shlex.split(os.environ.get("CC", "cc"))[0]):
        sys.exit("Building tenon needs GNU make and a C compiler (Debian: make gcc libc6-dev).")
    notices = left_out()
    # A make that runs pip must not pass its jobs and variables on to this one.
    inherited = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment.setdefault("CFLAGS", "-O2")
    environment["LDFLAGS"] = f"{os.environ.get('LDFLAGS', '')} -Wl,-rpath,\\$$ORIGIN/../libraries"
    shutil.rmtree(native, ignore_errors=True)
    settings = [f"BUILD={build}", f"PREFIX={native}", "DESTDIR=", f"WITHOUT={' '.join(notices)}"]
    if subprocess.run(["make", "install", *settings], env=environment).returncode:
        sys.exit("make failed; its message is above.")

    # A wheel cannot hold links, and the packages for C need them.
    library = native / "lib" / os.readlink(native / "lib/libtenon.so")
    library.resolve().replace(library)
    (native / "lib/libtenon.so").unlink()
    for folder in ("lib/pkgconfig", "lib/cmake", "share/doc"):
        shutil.rmtree(native / folder)
    carry_libraries(native)
    shutil.copytree("adapters", native / "adapters", ignore=shutil.ignore_patterns("*.mk"))
    for part, notice in notices.items():
        (native / f"without-{part}.txt").write_text(notice + "\n", encoding="utf-8")
        print(f"warning: {notice}", file=sys.stderr)


class BuildNative(build_ext):
    def run(self) -> None:
        build = Path(os.path.relpath(self.build_temp), "native")
        staged = Path(self.build_lib, "tenon/_native")
        install_native(build, staged)
        self.library_dirs.insert(0, str(build / "lib"))
        super().run()
        if self.inplace:
            shutil.rmtree("python/tenon/_native", ignore_errors=True)
            shutil.copytree(staged, "python/tenon/_native")


setup(
    version=version(),
    ext_modules=[
        Extension(
            "tenon._core",
            sources=sorted(map(str, Path("python/src").glob("*.c"))),
            depends=sorted(map(str, Path("python/src").glob("*.h"))),
            include_dirs=["abi", "core/include"],
            libraries=["tenon", "m"],
            extra_compile_args=["-std=c11", "-fvisibility=hidden"],
            extra_link_args=["-Wl,-rpath,$ORIGIN/_native/lib"],
        )
    ],
    cmdclass={"build_ext": BuildNative},
    # Setuptools' own default, build/lib, is also make's.
    options={"build": {"build_base": "build/setuptools"}},
)
