"""Writes all that follows from the schemas in core/ops. With --check, fails if any of it is stale.

It reads their tables as text, because a shape function compiles only once its enums are written.
"""

from __future__ import annotations

import ast
import itertools
import os
import re
import shlex
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator

# tenon_op_at lists the ops of these files first, as release 1.0 did.
FIRST_FILES = ["flatten", "stack", "scan", "pad3d", "full", "sparse"]

AROUND_GENERATED = re.compile(r"(.*begins here[^\n]*\n).*?(^[^\n]*` ends here.*)", re.M | re.S)

# For each kind: the C type of a typed function's parameter, and how it becomes a tenon_value.
C_FORMS = {
    "TENSOR": ("tenon_tensor *", "TENSOR({0})"),
    "TENSOR_LIST": ("tenon_list ", "LIST({0})"),
    "SELECTED_ROWS": ("tenon_selected_rows *", "ROWS({0})"),
    "SCALAR": ("tenon_scalar ", "SCALAR({0})"),
    "INT": ("int64_t ", "INT({0})"),
    "INT_LIST": ("tenon_ints ", "INTS({0}.items, {0}.count)"),
    "STRING": ("int32_t ", "INT({0})"),
    "DTYPE": ("tenon_dtype ", "DTYPE({0})"),
}
# Parameters that release 1.0 spelt otherwise, or left out, by family and argument.
RELEASED_FORMS = {
    ("full", "shape"): ("int32_t rank, const int64_t *shape", "INTS(shape, rank)"),
    ("full_with_tensor", "shape"): ("int32_t rank, const int64_t *shape", "INTS(shape, rank)"),
    ("pad3d", "paddings"): ("const int64_t paddings[6]", "INTS(paddings, 6)"),
    ("pad3d_grad", "paddings"): ("const int64_t paddings[6]", "INTS(paddings, 6)"),
    ("pad3d_grad", "pad_value"): ("", "{0}"),
    ("scan_grad", "dtype"): ("", "{0}"),
}


@dataclass
class Param:
    """The fields of tenon_param, in order."""

    struct_size: str
    kind: str
    name: str
    doc: str
    flags: str = ""
    default_text: str = ""
    choices: str = ""
    in_place: str = ""

    def __post_init__(self) -> None:
        self.kind = self.kind.removeprefix("TENON_KIND_")

    def shown(self) -> str:
        name = self.name + ("[]" if self.kind == "TENSOR_LIST" else "")
        default = self.default_text or ("None" if "OPTIONAL" in self.flags else "")
        return f"{name}={default}" if default else name

    def described(self) -> str:
        notes = [
            self.doc,
            self.choices and "one of " + self.choices.replace(",", ", "),
            self.in_place and f"may be `{self.in_place}` itself",
            "only its shape is read" if "SHAPE_ONLY" in self.flags else "",
        ]
        return f"`{self.name}`: " + "; ".join(filter(None, notes))


@dataclass
class Op:
    """The fields of tn_builtin, after the op's place in its table."""

    row: str
    name: str
    infer: str
    doc: str
    arguments: list[Param]
    outputs: list[Param]
    dtypes: str = ""
    indices: list[str] = field(default_factory=list)
    since: str = ""
    primitive: str = ""
    derive: str = ""
    needs: str = ""
    writes_views: str = ""
    keeps_dtype: str = ""
    family: str = ""
    for_kernels: str = ""

    def __post_init__(self) -> None:
        self.family = self.family or self.name

    def c_arguments(self) -> list[tuple[str, str]]:
        """A typed function never changes, so it lacks the arguments that were added later."""
        forms = []
        for param in self.arguments:
            c_type, value = C_FORMS[param.kind]
            value = f"OPTIONAL_{value}" if "OPTIONAL" in param.flags else value
            regular = (c_type + param.name, value.format(param.name))
            if "ADDED_LATER" not in param.flags:
                forms.append(RELEASED_FORMS.get((self.family, param.name), regular))
        return forms

    def prototype(self, start: str, end: str) -> str:
        params = ["tenon_runtime *runtime", *(text for text, _ in self.c_arguments() if text)]
        params += [f"{C_FORMS[output.kind][0]}*{output.name}" for output in self.outputs]
        params.append("const tenon_options *options")
        return c_list(f"{start}tenon_status tenon_{self.name}(", params, ")" + end)


def fields(node: Any) -> tuple[list[Any], dict[str, Any]]:
    """An initialiser's values: those in order, and those with a designator."""
    named = [item for item in node.exprs if isinstance(item, c_ast.NamedInitializer)]
    in_order = [value_of(item) for item in node.exprs if item not in named]
    return in_order, {item.name[0].name: value_of(item.expr) for item in named}


def value_of(node: Any) -> Any:
    if isinstance(node, c_ast.InitList):
        return fields(node)[0]
    if isinstance(node, c_ast.UnaryOp) and node.op == "&":
        in_order, named = fields(node.expr.init)
        return Param(*in_order, **named)
    text = c_generator.CGenerator().visit(node)
    return ast.literal_eval(text) if text.startswith('"') else text


def read_ops() -> list[Op]:
    files = [Path(f"core/ops/{name}.c") for name in FIRST_FILES]
    files += sorted(set(Path("core/ops").glob("*.c")) - set(files))
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [
        *compiler,
        "-E",
        "-P",
        "-Iabi",
        "-Icore/include",
        "-Icore",
        "-Icore/common/include",
        *map(str, files),
    ]
    source = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    ops = []
    for table in re.findall(r"^const tn_builtin \w+\[\] =.*?\};$", source, re.M | re.S):
        parsed = CParser().parse(f"typedef int tn_builtin, tenon_param; {table}").ext[-1]
        for position, row in enumerate(parsed.init.exprs):
            in_order, named = fields(row)
            ops.append(Op(f"{parsed.name}[{position}]", *in_order, **named))
    return ops


def c_list(start: str, items: list[str], end: str) -> str:
    """Lines of up to 100 columns, which break only between items."""
    lines = [start]
    for piece in [*(f"{item}, " for item in items[:-1]), items[-1] + end]:
        if len(lines[-1] + piece.rstrip()) > 100:
            lines.append("    ")
        lines[-1] += piece
    return "".join(line.rstrip() + "\n" for line in lines)


def argument_enums(ops: list[Op]) -> str:
    blocks = []
    for family in dict.fromkeys(op.family for op in ops):
        members = [op for op in ops if op.family == family]
        first = members[0]
        names = [param.name for param in first.arguments]
        for op in members:
            if [param.name for param in op.arguments] != names:
                sys.exit(f"{op.name} is in the family {family}, so its arguments must be {names}")
        groups = itertools.groupby(members, lambda op: ", ".join(map(Param.shown, op.outputs)))
        forms = [f"{', '.join(op.name for op in alike)} -> {outputs}" for outputs, alike in groups]
        note = f"/* {'; '.join(forms)}. {first.for_kernels}"
        comment = textwrap.fill(note, 97, subsequent_indent=" * ") + " */\n"
        places = [f"TENON_{family}_{name}".upper() for name in names]
        blocks.append(comment + c_list("enum { ", places, " };"))
    return "\n".join(blocks)


def typed_functions(ops: list[Op]) -> str:
    tables = dict.fromkeys(re.sub(r"\d+]", "]", op.row) for op in ops)
    rows = [*(f"&{op.row}" for op in ops), "NULL"]
    blocks = [
        c_list("extern const tn_builtin ", list(tables), ";"),
        c_list("const tn_builtin *const tn_builtins[] = {", rows, "};"),
    ]
    for op in ops:
        values = [value for _, value in op.c_arguments()]
        blocks.append(
            op.prototype("", " {")
            + c_list("  const tenon_value in[] = {", values, "};")
            + c_list(f"  return CALL({op.name}, ", [output.name for output in op.outputs], ");\n}")
        )
    return "\n".join(blocks)


def dtype_sets(dtypes: str) -> str:
    for members, name in [
        ("uint8,int8,int16,int32,int64", "integers"),
        ("float16,bfloat16,float32,float64", "floats"),
        ("complex64,complex128", "complex"),
    ]:
        dtypes = dtypes.replace(members, name)
    return dtypes.replace(",", ", ")


def reference(ops: list[Op]) -> str:
    rows = ["| Op | Meaning | Arguments and outputs |\n|---|---|---|\n"]
    for op in ops:
        arguments, outputs = (", ".join(map(Param.shown, p)) for p in (op.arguments, op.outputs))
        meaning = re.sub(r"\n  (\w+) +(.*)", r"<br>`\1`: \2.", op.doc).replace("\n", " ")
        meaning += f" For {dtype_sets(op.dtypes)}." if op.dtypes else ""
        meaning += (
            f" Primitive: {op.primitive.removeprefix('TN_').lower()}." if op.primitive else ""
        )
        params = "<br>".join(param.described() for param in op.arguments + op.outputs)
        cells = [f"`{op.name}({arguments})` → `{outputs}`", meaning, params]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n")
    return "".join(rows)


def main() -> None:
    ops = read_ops()
    parts = {
        "abi/tenon/ops.h": argument_enums(ops),
        "core/include/tenon/tenon.h": "".join(op.prototype("TENON_API ", ";") for op in ops),
        "core/ops/generated.c": typed_functions(ops),
        "core/ops/generated.h": c_list("enum { ", [f"TN_OP_{op.name}" for op in ops], " };"),
        "docs/operators.md": f"\n{reference(ops)}\n",
    }
    for name, part in parts.items():
        old = Path(name).read_text(encoding="utf-8")
        before, after = AROUND_GENERATED.findall(old)[0]
        new = before + part + after
        if new != old:
            if sys.argv[1:] == ["--check"]:
                sys.exit(f"{name} does not match the schemas in core/ops; run `make generate`")
            Path(name).write_text(new, encoding="utf-8")


if __name__ == "__main__":
    main()
