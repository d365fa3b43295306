"""Makes the callables of tenon.ops on first use."""

from __future__ import annotations

import sys

from . import _core
from ._errors import NotFoundError, UnknownOpError
from ._plugins import left_out_notice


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
    return vars(sys.modules["tenon.ops"]).setdefault(name, op)
