"""Describes the interface that a tree's headers declare, and compares it with a frozen one.

    python3 tests/compat/interface.py freeze VERSION

writes tests/compat/frozen/VERSION: the headers, and the op schemas of the built command.

abidiff compares shared objects, so each set of headers is compiled into a probe that exports one
variable for each function and each struct member. Both probes come from the same compiler in the
same run, so no dump depends on a machine or a tool's version. A generated program prints the
offsets, and the constants, which leave no trace in a binary's types.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FROZEN = Path(__file__).resolve().parent / "frozen"
CC = os.environ.get("CC", "cc").split()
# These are meant to move from release to release.
MOVING = {"TENON_VERSION", "TENON_ABI_MINOR", "TENON_API"}
# These of views.h never leave a plugin, and grow with the tenon_view inside them.
PLUGINS_OWN = {"tenon_matrix", "tenon_product"}


def copy_headers(include: Path) -> Path:
    (include / "tenon").mkdir(parents=True)
    for header in [*ROOT.glob("abi/tenon/*.h"), *ROOT.glob("core/include/tenon/*.h")]:
        shutil.copy(header, include / "tenon")
    return include


def source_of(include: Path) -> str:
    text = "".join(header.read_text() for header in sorted(include.glob("tenon/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S).replace("\\\n", " ")


def functions(include: Path) -> set:
    return set(re.findall(r"^TENON_API [^;(]*?(\w+)\(", source_of(include), flags=re.M))


def structs(include: Path) -> dict:
    """Each struct's name, and whether it may grow."""
    found = re.findall(r"\bstruct (tenon_\w+) \{\s*(uint32_t struct_size;)?", source_of(include))
    return {name: bool(size) for name, size in found if name not in PLUGINS_OWN}


def constants(include: Path) -> dict:
    """Each constant's name, and whether it is a string."""
    text = source_of(include)
    enums = "".join(re.findall(r"\benum \{(.*?)\}", text, flags=re.S))
    found = dict.fromkeys(re.findall(r"\b(TENON_\w+)\b(?!\()", enums), False)
    for name, value in re.findall(r"^#define (TENON_\w+) +(\S.*)", text, flags=re.M):
        found[name] = '"' in value
    return {name: is_text for name, is_text in found.items() if name not in MOVING}


def compile_against(include: Path, body: str, output: Path, *flags: str):
    lines = [f"#include <tenon/{header.name}>" for header in sorted(include.glob("tenon/*.h"))]
    source = output.with_suffix(".c")
    source.write_text("\n".join(["#include <stdio.h>", *lines, body]))
    command = [*CC, "-std=gnu11", "-g", f"-I{include}", *flags, "-o", output, source]
    return subprocess.run(command, capture_output=True, text=True)


def fields(include: Path, name: str) -> list:
    """The names of a struct's own members."""
    body = re.search(rf"\bstruct {name} \{{(.*?)^\}}", source_of(include), flags=re.S | re.M)[1]
    declarations = re.sub(r"\{.*\}", "", body, flags=re.S).split(";")[:-1]
    return [
        (re.search(r"\(\*(\w+)\)", text) or re.search(r"(\w+)\s*(\[.*\])?$", text))[1]
        for text in declarations
    ]


def breaks(old: Path, new: Path, work: Path) -> list:
    """What the headers under `new` break of those under `old`; empty if nothing."""
    probe = [f"__typeof__({name}) *probe_{name};" for name in sorted(functions(old))]
    report = ["int main(void) {"]
    for name, grows in structs(old).items():
        if not grows:
            report.append(f'printf("sizeof {name} %zu\\n", sizeof(struct {name}));')
        for field in fields(old, name):
            member = f"((struct {name} *)0)->{field}"
            probe.append(f"__typeof__({member}) *probe_{name}_{field};")
            report.append(
                f'printf("{name}.{field} %zu+%zu\\n", offsetof(struct {name}, {field}), '
                f"sizeof({member}));"
            )
    for name, is_text in constants(old).items():
        form = f'%s\\n", {name}' if is_text else f'%lld\\n", (long long){name}'
        report.append(f'printf("{name} {form});')
    report.append("}")

    printed = []
    for side, include in (("old", old), ("new", new)):
        for built in (
            compile_against(include, "\n".join(probe), work / f"{side}.so", "-shared", "-fPIC"),
            compile_against(include, "\n".join(report), work / f"{side}-report"),
        ):
            if built.returncode:
                return [built.stderr]
        printed.append(subprocess.check_output(work / f"{side}-report", text=True).splitlines())
    found = [f"was {a}, is {b}" for a, b in zip(*printed) if a != b]

    # Growth of these structs is allowed; their old members are probed one by one above.
    growing = "|".join(name for name, grows in structs(old).items() if grows)
    rules = work / "growth.abignore"
    rules.write_text(
        f"[suppress_type]\n  name_regexp = ^({growing})$\n  has_data_member_inserted_at = end\n"
    )
    command = ["abidiff", "--no-default-suppression", "--suppressions", rules]
    diff = subprocess.run(
        [*command, work / "old.so", work / "new.so"], capture_output=True, text=True
    )
    return [*found, f"abidiff: {diff.stdout}{diff.stderr}"] if diff.returncode else found


def schemas(build: Path, work: Path) -> dict:
    """The built-in ops of the library in `build`, without their prose."""
    include = copy_headers(work / "schema-headers")
    body = (Path(__file__).parent / "print_schemas.c").read_text()
    lib = build / "lib"
    flags = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-Wl,--no-as-needed", "-ltenon"]
    built = compile_against(include, body, work / "schemas", *flags)
    assert built.returncode == 0, built.stderr
    ops = {}
    for line in subprocess.check_output(work / "schemas", text=True).splitlines():
        op, part, text = line.split(" ", 2)
        ops.setdefault(op, {}).setdefault(part, []).append(text)
    return ops


def freeze(version: str):
    copy_headers(FROZEN / version / "include")
    with tempfile.TemporaryDirectory() as work:
        ops = schemas(ROOT / "build", Path(work))
    (FROZEN / version / "schemas.json").write_text(json.dumps(ops, indent=1) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] != "freeze":
        sys.exit(__doc__)
    freeze(sys.argv[2])
