"""Every op, built in or defined by a plugin, as a function made from its schema.

Arguments go in order or by name, and None takes the default. A tensor is a tenon.Tensor, a NumPy
array or any DLPack producer. `out=` takes writable arrays for the results: a tuple for an op with
several outputs, and a list, whose entries may be None, for a list output.
"""

from ._ops import find as __getattr__  # noqa: F401
from ._ops import names as __dir__  # noqa: F401
