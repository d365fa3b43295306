# Written from the op schemas by `make generate`. Do not edit.

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from . import ops as _ops
from ._core import SelectedRows, Tensor
from ._types import ArrayLike, DTypeLike, IntList, Scalar, TensorLike

builtin = _ops

def __getattr__(name: str) -> Callable[..., Any]:
    """An op that a plugin defines."""

def flatten(
    x: TensorLike,
    start_axis: SupportsIndex = 0,
    stop_axis: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Merges a run of axes into one.

    The run includes both ends, and stop_axis may not come before start_axis. Rank 0 gives
    shape [1]. In place, no data moves.

    Parameters
    ----------
    x : TensorLike
        the tensor to reshape.
    start_axis : SupportsIndex
        the first axis to merge.
    stop_axis : SupportsIndex
        the last axis to merge.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        the elements of x, in the same order. To work in place, pass x itself in out.
    """

def flatten_grad(
    x: TensorLike,
    out_grad: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of flatten: out_grad in the shape of x.

    The two need as many elements. In place, no data moves.

    Parameters
    ----------
    x : TensorLike
        the forward op's input.
    out_grad : TensorLike
        the gradient of out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x. To work in place, pass out_grad itself in out.
    """

def stack(
    x: Sequence[TensorLike],
    axis: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Joins tensors along a new axis.

    There is at least one, and all have the same shape and dtype.

    Parameters
    ----------
    x : Sequence[TensorLike]
        the tensors to join.
    axis : SupportsIndex
        where the new axis is in out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        slice i along axis is x[i].
    """

def stack_grad(
    out_grad: TensorLike,
    axis: SupportsIndex = 0,
    *,
    out: Sequence[ArrayLike | None] | None = None,
) -> list[Tensor]:
    """The gradient of stack: splits out_grad into its slices.

    By default there is one output for each slice. Of outputs that the caller supplies,
    absent or empty ones are skipped, and the others keep their places.

    Parameters
    ----------
    out_grad : TensorLike
        the gradient of out.
    axis : SupportsIndex
        the axis to split.
    out : Sequence[ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : list[Tensor]
        entry i is slice i along axis.
    """

def cummax(
    x: TensorLike,
    axis: SupportsIndex = -1,
    dtype: DTypeLike = "int64",
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """The running maximum along an axis, and where it was found.

    Of equal values, +0 and -0 among them, the later wins. A NaN wins over all that
    follows except a later NaN. Rank 0 gives itself and index 0.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the values.
    axis : SupportsIndex
        the axis to run along.
    dtype : DTypeLike
        of indices: int32 or int64; it must hold the extent.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        x at indices, bit for bit.
    indices : Tensor
        positions along axis.
    """

def cummin(
    x: TensorLike,
    axis: SupportsIndex = -1,
    dtype: DTypeLike = "int64",
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """The running minimum along an axis, and where it was found.

    Of equal values, +0 and -0 among them, the later wins. A NaN wins over all that
    follows except a later NaN. Rank 0 gives itself and index 0.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the values.
    axis : SupportsIndex
        the axis to run along.
    dtype : DTypeLike
        of indices: int32 or int64; it must hold the extent.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        x at indices, bit for bit.
    indices : Tensor
        positions along axis.
    """

def cummax_grad(
    x: TensorLike,
    indices: TensorLike,
    out_grad: TensorLike,
    axis: SupportsIndex = -1,
    dtype: DTypeLike | None = None,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of cummax: adds each element of out_grad to zeros, at its index.

    The indices may be in any order, but each must lie within the axis.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : TensorLike
        the forward op's input.
    indices : TensorLike
        int32 or int64, in the shape of x.
    out_grad : TensorLike
        the gradient of out.
    axis : SupportsIndex
        the axis to run along.
    dtype : DTypeLike
        that of indices, which is also the default.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def cummin_grad(
    x: TensorLike,
    indices: TensorLike,
    out_grad: TensorLike,
    axis: SupportsIndex = -1,
    dtype: DTypeLike | None = None,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of cummin: adds each element of out_grad to zeros, at its index.

    The indices may be in any order, but each must lie within the axis.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : TensorLike
        the forward op's input.
    indices : TensorLike
        int32 or int64, in the shape of x.
    out_grad : TensorLike
        the gradient of out.
    axis : SupportsIndex
        the axis to run along.
    dtype : DTypeLike
        that of indices, which is also the default.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def pad3d(
    x: TensorLike,
    paddings: IntList,
    mode: str = "constant",
    pad_value: Scalar = 0,
    data_format: str = "NCDHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Pads or crops the depth, height and width of a rank-5 tensor.

    On an axis of extent n, output position p reads i = p - the leading pad:
      constant   x[i] inside x, and pad_value outside
      reflect    x[min(|i|, 2(n-1) - |i|)]; each pad must be below n
      replicate  x[clamp(i, 0, n-1)]; n must be above 0
      circular   x[i mod n]; n must be above 0
    A negative pad crops, but no extent may become negative.

    Parameters
    ----------
    x : TensorLike
        of rank 5.
    paddings : IntList
        left, right (W), top, bottom (H), front, back (D).
    mode : str
        what lies outside x. One of constant, reflect, replicate, circular.
    pad_value : Scalar
        what constant mode pads with.
    data_format : str
        the order of the axes. One of NCDHW, NDHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        the padded tensor.
    """

def pad3d_grad(
    x: TensorLike,
    out_grad: TensorLike,
    paddings: IntList,
    mode: str = "constant",
    pad_value: Scalar = 0,
    data_format: str = "NCDHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of pad3d: each element sums out_grad over the outputs that read it.

    out_grad has the shape that pad3d gives. In constant mode, bits only move.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : TensorLike
        the forward op's input.
    out_grad : TensorLike
        the gradient of out.
    paddings : IntList
        left, right (W), top, bottom (H), front, back (D).
    mode : str
        what lies outside x. One of constant, reflect, replicate, circular.
    pad_value : Scalar
        what constant mode pads with.
    data_format : str
        the order of the axes. One of NCDHW, NDHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def full(
    shape: IntList,
    value: Scalar,
    dtype: DTypeLike = "float32",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Makes a tensor whose elements all have one value.

    For an integer dtype the value is cut toward zero and must fit. For a float it is
    rounded once, to nearest even. For bool it is "not zero". For any other real dtype,
    a complex value gives its real part.

    Parameters
    ----------
    shape : IntList
        the extents, none negative.
    value : Scalar
        what every element becomes.
    dtype : DTypeLike
        of the elements.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        the filled tensor.
    """

def full_sr(
    shape: IntList,
    value: Scalar,
    dtype: DTypeLike = "float32",
    *,
    out: SelectedRows | None = None,
) -> SelectedRows:
    """Fills the value of a SelectedRows.

    The shape has rank 1 or more. A new output has no rows and the height shape[0]; one
    that the caller supplies keeps its rows and height. value is converted as in full.

    Parameters
    ----------
    shape : IntList
        the extents, none negative.
    value : Scalar
        what every element becomes.
    dtype : DTypeLike
        of the elements.
    out : SelectedRows | None
        where to write, in place of new memory.

    Returns
    -------
    out : SelectedRows
        its value has this shape and is filled.
    """

def full_with_tensor_sr(
    value: TensorLike,
    shape: IntList,
    dtype: DTypeLike = "float32",
    *,
    out: SelectedRows | None = None,
) -> SelectedRows:
    """Fills the value of a SelectedRows from a tensor of one element.

    The shape has rank 1 or more. A new output has no rows and the height shape[0]; one
    that the caller supplies keeps its rows and height. value is converted as in full.

    Parameters
    ----------
    value : TensorLike
        one element of any dtype, read on the host.
    shape : IntList
        the extents, none negative.
    dtype : DTypeLike
        of the elements.
    out : SelectedRows | None
        where to write, in place of new memory.

    Returns
    -------
    out : SelectedRows
        its value has this shape and is filled.
    """

def embedding(
    ids: TensorLike,
    weight: TensorLike,
    padding_idx: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Looks up a row of weight for each id.

    Parameters
    ----------
    ids : TensorLike
        int32 or int64, each a row of weight.
    weight : TensorLike
        the table, [N, D].
    padding_idx : SupportsIndex
        the id that stands for zeros; -1 for none.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of ids, then D.
    """

def embedding_sparse_grad(
    ids: TensorLike,
    weight: TensorLike,
    out_grad: TensorLike,
    padding_idx: SupportsIndex = -1,
    *,
    out: SelectedRows | None = None,
) -> SelectedRows:
    """The gradient of embedding, as a SelectedRows.

    The padding id stays among the rows, with a gradient of zeros.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    ids : TensorLike
        int32 or int64, each a row of weight.
    weight : TensorLike
        the table, [N, D].
    out_grad : TensorLike
        the gradient of out.
    padding_idx : SupportsIndex
        the id that stands for zeros; -1 for none.
    out : SelectedRows | None
        where to write, in place of new memory.

    Returns
    -------
    weight_grad : SelectedRows
        of height N; its rows are ids, flattened.
    """

def merge_selected_rows(
    x: SelectedRows,
    *,
    out: SelectedRows | None = None,
) -> SelectedRows:
    """Sums the repeated rows of a SelectedRows.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : SelectedRows
        with rows in any order.
    out : SelectedRows | None
        where to write, in place of new memory.

    Returns
    -------
    out : SelectedRows
        with each row once, ascending.
    """

def sgd_dense_param_sparse_grad(
    param: TensorLike,
    learning_rate: TensorLike,
    grad: SelectedRows,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """One step of gradient descent on some rows: param[rows[k]] -= rate * value[k].

    Repeated rows are summed first, and each result is rounded once. In place, only
    those rows are touched.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    param : TensorLike
        the table.
    learning_rate : TensorLike
        one element, read on the host; whole for an integer param.
    grad : SelectedRows
        with the height, row shape and dtype of param.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    param_out : Tensor
        the updated table. To work in place, pass param itself in out.
    """

def add(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x + y. Integers wrap, and a float is rounded once.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128, uint16, uint32, uint64.

    Parameters
    ----------
    x : TensorLike
        a tensor or a number.
    y : TensorLike
        likewise, in the same dtype.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in their common shape. To work in place, pass x itself in out.
    """
