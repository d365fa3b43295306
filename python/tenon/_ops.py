"""Makes tenon.ops, and each of its callables on first use. Type checkers read ops.pyi instead."""

from __future__ import annotations

import sys
from types import ModuleType

from . import _core
from ._errors import NotFoundError, UnknownOpError
from ._plugins import left_out_notice

ops = sys.modules["tenon.ops"] = ModuleType("tenon.ops")
ops.__doc__ = """Every op, built in or defined by a plugin, as a function made from its schema.

Arguments go in order or by name, and None takes the default. A tensor is a tenon.Tensor, a NumPy
array or any DLPack producer. `out=` takes writable arrays for the results: a tuple for an op with
several outputs, and a list, whose entries may be None, for a list output.
"""


def names() -> list[str]:
    from ._schema import python_name

    return [python_name(name) for name in _core.op_names()]


def find(name: str) -> object:
    if name == "__all__":
        return names()
    if name.startswith("_"):
        raise AttributeError(f"module 'tenon.ops' has no attribute {name!r}")
    from ._schema import Schema, python_name

    try:
        schema = Schema.find(name[:-1] if name == python_name(name[:-1]) else name)
    except NotFoundError as error:
        raise UnknownOpError(f"{error}{left_out_notice('foreign')}") from None
    keywords = [*(param.keyword for param in schema.arguments), "out"]
    op = _core.Op(schema.name, tuple(map(sys.intern, keywords)))
    vars(op).update(
        __name__=name,
        __qualname__=name,
        __module__="tenon.ops",
        __doc__=schema.help(),
        __signature__=schema.signature(),
    )
    # Later look-ups find it in the module and never come here.
    return vars(ops).setdefault(name, op)


vars(ops).update(__getattr__=find, __dir__=names)
