"""Builds a framework's adapter on first use, against the framework that is installed."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ._errors import UnavailableError
from ._plugins import NATIVE

SOURCES = Path(NATIVE, "adapters")
_INCLUDE = Path(NATIVE, "include")
_CORE = Path(NATIVE, "lib/libtenon.so.1")
# For each suffix: the variable, its default, the Debian package and the standard.
_COMPILERS = {".c": ("CC", "cc", "gcc", "c11"), ".cpp": ("CXX", "c++", "g++", "c++17")}


def _compiler(suffix: str, framework: str) -> list[str]:
    variable, default, package, standard = _COMPILERS[suffix]
    command = shlex.split(os.environ.get(variable) or default)
    if not shutil.which(command[0]):
        raise UnavailableError(
            f"the adapter for {framework} is built on first use, but there is no compiler named "
            f"{command[0]!r}. Install one (on Debian, {package}), or set {variable}"
        )
    return [*command, f"-std={standard}"]


def _run(command: list[str], framework: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UnavailableError(
            f"the adapter for {framework} does not build with {command[0]}:\n{done.stderr[:3000]}"
        )


def _cache() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "tenon/adapters")


def _compile(
    name: str, framework: str, flags: Sequence[str], libraries: Sequence[str], library: Path
) -> None:
    sources = [*SOURCES.glob("common/*.c"), *SOURCES.glob(f"{name}/*.c*")]
    compilers = {source.suffix: _compiler(source.suffix, framework) for source in sources}
    print(f"tenon: building the adapter for {framework}; this happens once", file=sys.stderr)
    shared = ["-O2", "-fPIC", "-fvisibility=hidden", "-pthread", "-D_GNU_SOURCE"]
    shared += [f"-I{_INCLUDE}", f"-I{SOURCES}"]
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:

        def compiled(source: Path) -> str:
            output = f"{scratch}/{source.parent.name}-{source.name}.o"
            own = flags if source.parent.name == name else []
            _run(
                [*compilers[source.suffix], *shared, *own, "-c", f"{source}", "-o", output],
                framework,
            )
            return output

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(compiled, sources))
        # It finds the core by its soname, among what the package has loaded already.
        link = [
            *compilers.get(".cpp", compilers[".c"]),
            "-shared",
            "-pthread",
            *objects,
            f"{_CORE}",
        ]
        _run([*link, *libraries, "-o", f"{scratch}/library"], framework)
        os.replace(f"{scratch}/library", library)


def build(
    name: str, framework: str, flags: Sequence[str] = (), libraries: Sequence[str] = ()
) -> Path:
    """The library made from the folder `name`, alone in a folder of its own.

    `framework` is a name and version. The cache is keyed by that, the flags and the sources.
    """
    key = hashlib.sha256(repr((framework, flags, libraries, os.uname().machine)).encode())
    for folder in (SOURCES / "common", SOURCES / name, _INCLUDE / "tenon"):
        for path in sorted(folder.glob("*.[ch]*")):
            key.update(path.read_bytes())
    library = _cache() / f"{name}-{key.hexdigest()[:16]}" / f"libtenon_{name}_adapter.so"
    if not library.exists():
        try:
            library.parent.mkdir(parents=True, exist_ok=True)
            with open(f"{library.parent}.lock", "w", encoding="utf-8") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not library.exists():
                    _compile(name, framework, flags, libraries, library)
        except OSError as error:
            raise UnavailableError(
                f"the adapter for {framework} cannot be kept in {_cache()}: {error}. Set "
                "XDG_CACHE_HOME to a folder that can be written"
            ) from error
    return library
