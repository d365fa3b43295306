"""Makes tenon.ops, and each of its callables on first use. Type checkers read ops.pyi instead."""

from __future__ import annotations

import sys
from functools import partial
from types import ModuleType

from . import _core
from ._errors import NotFoundError, UnknownOpError
from ._plugins import left_out_notice
from ._start import import_late

ops = sys.modules["tenon.ops"] = ModuleType("tenon.ops")
ops.__doc__ = """Every op, built in or defined by a plugin, as a function made from its schema.

Arguments go in order or by name, and None takes the default. A tensor is a tenon.Tensor, a NumPy
array or any DLPack producer. `out=` takes writable arrays for the results: a tuple for an op with
several outputs, and a list, whose entries may be None, for a list output.
"""


builtin = sys.modules["tenon.ops.builtin"] = ModuleType("tenon.ops.builtin")
builtin.__doc__ = """The built-in ops, even where a plugin's op has kept one's name in tenon.ops."""


def names(prefix: str) -> list[str]:
    python_name = import_late("tenon._schema").python_name
    listed = _core.op_names(bool(prefix))
    return [python_name(name) for name in dict.fromkeys(name.split(".")[-1] for name in listed)]


def find(module: ModuleType, prefix: str, name: str) -> object:
    if name == "__all__":
        return names(prefix)
    if name.startswith("_"):
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    import_late("tenon._schema")
    from ._schema import Schema, python_name

    try:
        schema = Schema.find(prefix + (name[:-1] if name == python_name(name[:-1]) else name))
    except NotFoundError as error:
        if module is ops and name == "builtin":  # unless a plugin has an op of that name
            return vars(ops).setdefault(name, builtin)
        raise UnknownOpError(f"{error}{left_out_notice('foreign')}") from None
    keywords = [*(param.keyword for param in schema.arguments), "out"]
    op = _core.Op(schema.name, tuple(map(sys.intern, keywords)))
    vars(op).update(
        __name__=name,
        __qualname__=name,
        __module__=module.__name__,
        __doc__=schema.help(),
        __signature__=schema.signature(),
    )
    # Later look-ups find it in the module and never come here.
    return vars(module).setdefault(name, op)


for _module, _prefix in ((ops, ""), (builtin, "tenon.")):
    vars(_module).update(
        __getattr__=partial(find, _module, _prefix), __dir__=partial(names, _prefix)
    )
