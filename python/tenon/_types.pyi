from collections.abc import Sequence
from typing import Any, Protocol, SupportsComplex, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Buffer, TypeAlias

from ._core import Tensor

class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...

class SupportsArray(Protocol):
    def __array__(self) -> Any: ...

class ForeignDType(Protocol):
    @property
    def itemsize(self) -> int: ...

ArrayLike: TypeAlias = Tensor | SupportsDLPack | SupportsArray | Buffer
TensorLike: TypeAlias = ArrayLike | complex | Sequence[Any]
Scalar: TypeAlias = complex | SupportsIndex | SupportsFloat | SupportsComplex
IntList: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer[Any]] | Tensor | SupportsIndex
DTypeLike: TypeAlias = str | type | ForeignDType
