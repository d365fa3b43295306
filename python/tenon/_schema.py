"""An op's schema as a Python signature, help text and type stub."""

from __future__ import annotations

import inspect
import keyword
import textwrap
from typing import NamedTuple

from . import _core

# In the order of TENON_KIND_*.
TENSOR, TENSOR_LIST, SELECTED_ROWS, SCALAR, INT, INT_LIST, STRING, DTYPE = range(1, 9)

# What a caller may pass for each kind, in the names that the stub imports.
_ACCEPTS = {
    TENSOR: "TensorLike",
    TENSOR_LIST: "Sequence[TensorLike]",
    SELECTED_ROWS: "SelectedRows",
    SCALAR: "Scalar",
    INT: "SupportsIndex",
    INT_LIST: "IntList",
    STRING: "str",
    DTYPE: "DTypeLike",
}
_ACCEPTS_AS_OUT = {
    TENSOR: "ArrayLike",
    TENSOR_LIST: "Sequence[ArrayLike | None]",
    SELECTED_ROWS: "SelectedRows",
}
_GIVES = {TENSOR: "Tensor", TENSOR_LIST: "list[Tensor]", SELECTED_ROWS: "SelectedRows"}


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _wrap(text: str, width: int = 96) -> str:
    """Breaks only long lines, since a schema's rules may be laid out as a table."""
    return "\n".join(textwrap.fill(line, width) for line in text.strip("\n").splitlines())


class Param(NamedTuple):
    name: str
    kind: int
    flags: int
    doc: str | None
    default_text: str | None
    choices: str | None
    in_place: str | None

    @property
    def keyword(self) -> str:
        return "out_" if self.name == "out" else python_name(self.name)

    @property
    def default(self) -> object:
        text = self.default_text
        if text is None:
            return None if self.flags & _core.TENON_PARAM_OPTIONAL else inspect.Parameter.empty
        if self.kind == INT_LIST:
            return tuple(int(item) for item in text.strip("[]() ").replace(",", " ").split())
        if self.kind in (INT, SCALAR):
            for number in (int, float, complex):
                try:
                    return number(text)
                except ValueError:
                    continue
        return text

    def help(self, name: str, type_name: str) -> str:
        notes = [(self.doc or "").rstrip(".")]
        if self.choices:
            notes.append(f"One of {self.choices.replace(',', ', ')}")
        if self.in_place:
            notes.append(f"To work in place, pass {self.in_place} itself in out")
        text = " ".join(f"{note}." for note in notes if note)
        lines = textwrap.wrap(text, 88, initial_indent="    ", subsequent_indent="    ")
        return "\n".join([f"{name} : {type_name}", *lines])


class Schema(NamedTuple):
    name: str
    doc: str | None
    dtypes: str | None
    arguments: list[Param]
    outputs: list[Param]

    @classmethod
    def find(cls, op: str) -> Schema:
        name, doc, dtypes, arguments, outputs = _core.describe_op(op)
        return cls(name, doc, dtypes, [Param(*p) for p in arguments], [Param(*p) for p in outputs])

    def defaults(self) -> list[object]:
        """Python cannot show a required argument after one with a default, so that gets None."""
        values: list[object] = []
        for param in self.arguments:
            follows_default = values and values[-1] is not inspect.Parameter.empty
            missing = param.default is inspect.Parameter.empty
            values.append(None if missing and follows_default else param.default)
        return values

    def signature(self) -> inspect.Signature:
        parameters = [
            inspect.Parameter(param.keyword, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=value)
            for param, value in zip(self.arguments, self.defaults())
        ]
        out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
        return inspect.Signature([*parameters, out])

    def out_type(self) -> str:
        types = [f"{_ACCEPTS_AS_OUT[output.kind]} | None" for output in self.outputs]
        return types[0] if len(types) == 1 else f"tuple[{', '.join(types)}] | None"

    def result_type(self) -> str:
        types = [_GIVES[output.kind] for output in self.outputs]
        return types[0] if len(types) == 1 else f"tuple[{', '.join(types)}]"

    def help(self) -> str:
        summary, _, rules = (self.doc or f"Runs {self.name}.").strip().partition("\n")
        dtypes = f"Dtypes: {self.dtypes.replace(',', ', ')}." if self.dtypes else ""
        # In a stub, three quotes come before the summary.
        prose = [_wrap(summary, 93), *(_wrap(text) for text in (rules, dtypes) if text)]
        out = Param("out", 0, 0, "where to write, in place of new memory", None, None, None)
        arguments = [
            *(p.help(p.keyword, _ACCEPTS.get(p.kind, "object")) for p in self.arguments),
            out.help("out", self.out_type()),
        ]
        outputs = [p.help(p.name, _GIVES[p.kind]) for p in self.outputs]
        return "\n\n".join(
            [
                *prose,
                "\n".join(["Parameters", "----------", *arguments]),
                "\n".join(["Returns", "-------", *outputs]),
            ]
        )

    def stub(self) -> str:
        lines = [f"def {python_name(self.name)}("]
        for param, value in zip(self.arguments, self.defaults()):
            line = f"    {param.keyword}: {_ACCEPTS.get(param.kind, 'object')}"
            if value is None:
                line += " | None = None"
            elif value is not inspect.Parameter.empty:
                shown = repr(value).replace("'", '"')
                line += f" = {'...' if shown in ('nan', 'inf', '-inf') else shown}"
            lines.append(line + ",")
        doc = self.help().replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
        lines += ["    *,", f"    out: {self.out_type()} = None,", f") -> {self.result_type()}:"]
        return "\n".join([*lines, textwrap.indent(f'"""{doc}\n"""', "    ")])


_STUB_HEAD = """\
# Written from the op schemas by `make generate`. Do not edit.

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from . import ops as _ops
from ._core import SelectedRows, Tensor
from ._types import ArrayLike, DTypeLike, IntList, Scalar, TensorLike

builtin = _ops

def __getattr__(name: str) -> Callable[..., Any]:
    \"\"\"An op that a plugin defines.\"\"\"
"""


def stub_file() -> str:
    return "\n".join([_STUB_HEAD, *(Schema.find(op).stub() + "\n" for op in _core.op_names(True))])
