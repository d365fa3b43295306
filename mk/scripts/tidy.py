"""Runs clang-tidy on each file with the flags that make compiles it with.

Usage: tidy.py COMMANDS FILE...   where COMMANDS is the output of `make --dry-run`.

The static analyser takes most of the time, so with SAMPLE=1 it reads every third file, from the one
that SEED picks. The other checks always read them all.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# For files that a test compiles itself.
DEFAULT_FLAGS = ["-D_GNU_SOURCE", "-I.", "-Itools", "-Iadapters", "-Iabi", "-Icore/include"]
FLAG_PREFIXES = ("-I", "-D", "-U", "-std=", "-isystem", "-m", "-fopenmp-simd")


def read_flags(commands: str, files: set[str]) -> dict[str, list[str]]:
    """The flags of the first command that compiles each file."""
    found: dict[str, list[str]] = {}
    for line in commands.replace("\\\n", " ").splitlines():
        try:
            words = shlex.split(line)
        except ValueError:
            continue
        flags = [
            word
            for before, word in zip(["", *words], words)
            if word.startswith(FLAG_PREFIXES) or before == "-isystem"
        ]
        if any(flag.startswith("-std=") for flag in flags):
            for source in files.intersection(words):
                found.setdefault(source, flags)
    return found


def main() -> int:
    files = sys.argv[2:]
    flags = read_flags(Path(sys.argv[1]).read_text(), set(files))
    analysed = files[int(os.environ["SEED"]) % 3 :: 3] if os.environ.get("SAMPLE") else files

    def passes(source: str) -> bool:
        options = ["--quiet"] if source in analysed else ["--quiet", "--checks=-clang-analyzer-*"]
        command = ["clang-tidy", *options, source, "--", *flags.get(source, DEFAULT_FLAGS)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(passes, files)).count(False)
    print(f"clang-tidy: {len(files)} files, {len(analysed)} analysed, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
