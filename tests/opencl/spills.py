"""Usage: spills.py FOLDER

Compiles each program in a folder of the backend's cache for an AMD and an NVIDIA GPU, and fails if
a work-item would need memory of its own beyond its registers.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Clang's flags, and what in its assembly shows a stack, a spill, or a call that would hide one.
TARGETS = {
    "amdgcn--amdhsa": (
        ["-mcpu=gfx1030", "-nogpulib"],
        r"(?:private_segment_fixed_size|vgpr_spill_count): +[1-9]\d*|uses_dynamic_stack: +true",
    ),
    "nvptx64--nvidiacl": (["-march=sm_70"], r"__local_depot\d+\[\d+\]"),
}

PLANTED = """
typedef struct { long steps[40]; } params;
kernel void planted(global long *out, params p) {
  p.steps[out[0]] = 1;
  out[1] = p.steps[out[2]];
}
"""


def findings(options: str, source: str) -> list[str]:
    found = []
    for target, (flags, pattern) in TARGETS.items():
        builtins = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"/usr/lib/clc/{target}.bc"]
        command = ["clang-15", "-x", "cl", "-O3", "-S", "-target", target, *flags, *builtins]
        command += [*options.split(), "-o", "-", "-"]
        assembly = subprocess.check_output(command, input=source, text=True)
        found += [f"{target}: {text}" for text in re.findall(pattern, assembly)]
    return found


def check(entry: Path) -> list[str]:
    """An entry has three numbers and then its key, which ends with the options and the source."""
    data = entry.read_bytes()
    key = data[24 : 24 + int.from_bytes(data[:8], sys.byteorder)].decode()
    options, source = key[key.index("-cl-std=") :].split("\n", 1)
    name = re.findall(r'^#line 1 "(.*)"', source, re.MULTILINE)[-1]
    return [f"{name} ({options.strip()}) on {text}" for text in findings(options, source)]


def main() -> None:
    if {text.split(":")[0] for text in findings("-cl-std=CL1.2 -w", PLANTED)} != set(TARGETS):
        sys.exit("spills: the planted stack was not found")
    entries = sorted(Path(sys.argv[1]).iterdir())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = [line for lines in pool.map(check, entries) for line in lines]
    if found or not entries:
        sys.exit("\n".join(sorted(found)) or "spills: there is no program to check")
    print(f"spills: none in {len(entries)} programs, for {' and '.join(TARGETS)}")


if __name__ == "__main__":
    main()
