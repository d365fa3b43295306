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

def embedding_grad(
    ids: TensorLike,
    weight: TensorLike,
    out_grad: TensorLike,
    padding_idx: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of embedding, as a whole table. The padding id's row is zeros.

    Dtypes: float16, bfloat16, float32, float64.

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
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    weight_grad : Tensor
        [N, D].
    """

def arange(
    start: Scalar,
    end: Scalar,
    step: Scalar = 1,
    dtype: DTypeLike = "int64",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """start + i * step, for each i from 0 that stays short of end.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    start : Scalar
        the first value.
    end : Scalar
        the bound.
    step : Scalar
        not 0.
    dtype : DTypeLike
        of the elements, which must fit it.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        of rank 1.
    """

def attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    mask: TensorLike | None = None,
    causal: SupportsIndex = 0,
    scale: Scalar | None = None,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """softmax(matmul(query, key transposed) * scale + mask) times value.

    Neighbouring heads share a key head if there are fewer of those. A query whose keys are
    all masked gives zeros.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    query : TensorLike
        [batch, heads, L, D], or without the first axis or two.
    key : TensorLike
        [batch, key heads, S, D].
    value : TensorLike
        [batch, key heads, S, E].
    mask : TensorLike
        broadcast to [batch, heads, L, S]: bool for which keys count, or terms to add.
    causal : SupportsIndex
        1 if query i sees only the keys up to i.
    scale : Scalar
        by default 1 / sqrt(D).
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        [batch, heads, L, E].
    """

def attention_grad(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    mask: TensorLike | None = None,
    out_grad: TensorLike | None = None,
    causal: SupportsIndex = 0,
    scale: Scalar | None = None,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of attention.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    query : TensorLike
        [batch, heads, L, D], or without the first axis or two.
    key : TensorLike
        [batch, key heads, S, D].
    value : TensorLike
        [batch, key heads, S, E].
    mask : TensorLike
        broadcast to [batch, heads, L, S]: bool for which keys count, or terms to add.
    out_grad : TensorLike
        the gradient of out.
    causal : SupportsIndex
        1 if query i sees only the keys up to i.
    scale : Scalar
        by default 1 / sqrt(D).
    out : tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    query_grad : Tensor
        the gradient of query.
    key_grad : Tensor
        that of key.
    value_grad : Tensor
        that of value.
    """

def add(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x + y. Integers wrap, and a float is rounded once.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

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

def subtract(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x - y, likewise.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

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

def multiply(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x * y, likewise.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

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

def divide(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x / y, within 3 ULP.

    Integers are cut toward zero. One over 0 gives 0, and the lowest over -1 gives itself.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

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

def remainder(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """What is left of x over y, with the sign of y, as in Python.

    An integer over 0 gives 0, and a float gives NaN. A zero has the sign of x.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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

def pow(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x to the power y, within 16 ULP.

    Integers wrap, and a negative power of any but 1 and -1 is 0.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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

def maximum(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The greater. A NaN wins; of +0 and -0, either may.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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

def minimum(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The lesser, likewise.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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

def bitwise_and(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x & y.

    Dtypes: bool, uint8, int8, int16, int32, int64.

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

def bitwise_or(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x | y.

    Dtypes: bool, uint8, int8, int16, int32, int64.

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

def bitwise_xor(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x ^ y.

    Dtypes: bool, uint8, int8, int16, int32, int64.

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

def bitwise_left_shift(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x << y. A negative y, or one of the dtype's width or more, gives 0.

    Dtypes: uint8, int8, int16, int32, int64.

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

def bitwise_right_shift(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x >> y, keeping the sign. Such a y gives 0, or -1 for a negative x.

    Dtypes: uint8, int8, int16, int32, int64.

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

def equal(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x == y.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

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
        bool.
    """

def less_than(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x < y.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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
        bool.
    """

def not_equal(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x != y.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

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
        bool.
    """

def less_equal(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x <= y.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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
        bool.
    """

def greater_than(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x > y.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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
        bool.
    """

def greater_equal(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x >= y.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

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
        bool.
    """

def logical_and(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x and y.

    Dtypes: bool.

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

def logical_or(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x or y.

    Dtypes: bool.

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

def logical_xor(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x or y, but not both.

    Dtypes: bool.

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

def floor_divide(
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """As divide, but rounded toward minus infinity.

    Dtypes: uint8, int8, int16, int32, int64.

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

def where(
    condition: TensorLike,
    x: TensorLike,
    y: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x where condition holds, else y, bit for bit.

    Parameters
    ----------
    condition : TensorLike
        bool.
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

def clip(
    x: TensorLike,
    min: TensorLike | None = None,
    max: TensorLike | None = None,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """minimum(maximum(x, min), max). Either bound may be absent.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        a tensor or a number.
    min : TensorLike
        likewise, in the same dtype.
    max : TensorLike
        likewise, in the same dtype.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in their common shape. To work in place, pass x itself in out.
    """

def lerp(
    x: TensorLike,
    y: TensorLike,
    weight: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x + weight * (y - x). For a weight of 1 and a finite y - x, that is y itself.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        a tensor or a number.
    y : TensorLike
        likewise, in the same dtype.
    weight : TensorLike
        likewise, in the same dtype.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in their common shape. To work in place, pass x itself in out.
    """

def addcmul(
    x: TensorLike,
    y: TensorLike,
    z: TensorLike,
    value: Scalar = 1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x + value * (y * z), a step of an optimiser.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        a tensor or a number.
    y : TensorLike
        likewise, in the same dtype.
    z : TensorLike
        likewise, in the same dtype.
    value : Scalar
        the factor.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in their common shape. To work in place, pass x itself in out.
    """

def addcdiv(
    x: TensorLike,
    y: TensorLike,
    z: TensorLike,
    value: Scalar = 1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x + value * (y / z), likewise.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        a tensor or a number.
    y : TensorLike
        likewise, in the same dtype.
    z : TensorLike
        likewise, in the same dtype.
    value : Scalar
        the factor.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in their common shape. To work in place, pass x itself in out.
    """

def conv2d(
    x: TensorLike,
    filter: TensorLike,
    bias: TensorLike | None = None,
    strides: IntList = (1, 1),
    paddings: IntList = (0, 0),
    dilations: IntList = (1, 1),
    groups: SupportsIndex = 1,
    data_format: str = "NCHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Slides each filter over x, which is padded with zeros, and sums the products.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the images, of rank 4.
    filter : TensorLike
        [out channels, channels / groups, height, width], in either format.
    bias : TensorLike
        a term for each out channel.
    strides : IntList
        height and width.
    paddings : IntList
        height and width; or top, bottom, left, right.
    dilations : IntList
        height and width.
    groups : SupportsIndex
        how many sets of channels stay apart.
    data_format : str
        the order of the axes of x and out. One of NCHW, NHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the format of x.
    """

def conv2d_input_grad(
    x: TensorLike,
    filter: TensorLike,
    out_grad: TensorLike,
    strides: IntList = (1, 1),
    paddings: IntList = (0, 0),
    dilations: IntList = (1, 1),
    groups: SupportsIndex = 1,
    data_format: str = "NCHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of conv2d for x, which is also the transposed convolution.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the images, of rank 4.
    filter : TensorLike
        [out channels, channels / groups, height, width], in either format.
    out_grad : TensorLike
        the gradient of out.
    strides : IntList
        height and width.
    paddings : IntList
        height and width; or top, bottom, left, right.
    dilations : IntList
        height and width.
    groups : SupportsIndex
        how many sets of channels stay apart.
    data_format : str
        the order of the axes of x and out. One of NCHW, NHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def conv2d_filter_grad(
    x: TensorLike,
    filter: TensorLike,
    out_grad: TensorLike,
    strides: IntList = (1, 1),
    paddings: IntList = (0, 0),
    dilations: IntList = (1, 1),
    groups: SupportsIndex = 1,
    data_format: str = "NCHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of conv2d for filter. That for bias is a sum of out_grad.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the images, of rank 4.
    filter : TensorLike
        [out channels, channels / groups, height, width], in either format.
    out_grad : TensorLike
        the gradient of out.
    strides : IntList
        height and width.
    paddings : IntList
        height and width; or top, bottom, left, right.
    dilations : IntList
        height and width.
    groups : SupportsIndex
        how many sets of channels stay apart.
    data_format : str
        the order of the axes of x and out. One of NCHW, NHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    filter_grad : Tensor
        the gradient of filter.
    """

def cast(
    x: TensorLike,
    dtype: DTypeLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Converts each element to a dtype, or with that of x copies its bits.

    To a float it rounds once, to nearest even. From a float to an integer it cuts toward
    zero and saturates, and NaN gives 0. Between integers it wraps. To bool it is "not
    zero", and to any other real dtype a complex gives its real part.

    Parameters
    ----------
    x : TensorLike
        the elements.
    dtype : DTypeLike
        of out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    """

def reshape(
    x: TensorLike,
    shape: IntList,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The elements of x, in the same order, in another shape. In place, no data moves.

    Parameters
    ----------
    x : TensorLike
        the elements.
    shape : IntList
        one extent may be -1, for what is left.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in that shape. To work in place, pass x itself in out.
    """

def transpose(
    x: TensorLike,
    perm: IntList,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """A copy of x with its axes in another order.

    Parameters
    ----------
    x : TensorLike
        the elements.
    perm : IntList
        each axis of x once.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        its axis i is axis perm[i] of x.
    """

def concat(
    x: Sequence[TensorLike],
    axis: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Joins tensors along an axis. They match in dtype, and in all their other extents.

    Parameters
    ----------
    x : Sequence[TensorLike]
        the tensors to join.
    axis : SupportsIndex
        the axis to join along.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        they lie in it in order.
    """

def take_along_axis(
    arr: TensorLike,
    indices: TensorLike,
    axis: SupportsIndex,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Reads arr at indices along an axis, bit for bit. On the other axes the two broadcast.

    Parameters
    ----------
    arr : TensorLike
        of rank 1 or more.
    indices : TensorLike
        int32 or int64, of the rank of arr, each from 0 to below the extent of the axis.
    axis : SupportsIndex
        the axis that they index.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        with the extent of indices along axis.
    """

def put_along_axis(
    arr: TensorLike,
    indices: TensorLike,
    values: TensorLike,
    axis: SupportsIndex,
    reduce: str = "assign",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """arr, with values assigned or added at indices along an axis.

    Of several assigned to one place, the last along the axis stays. In place, only the
    places named are touched.

    Parameters
    ----------
    arr : TensorLike
        of rank 1 or more.
    indices : TensorLike
        int32 or int64, of the rank of arr, each from 0 to below the extent of the axis.
    values : TensorLike
        it and indices broadcast to the shape of arr, but for the extent of indices along
        axis.
    axis : SupportsIndex
        the axis that they index.
    reduce : str
        what a value does. One of assign, add.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of arr. To work in place, pass arr itself in out.
    """

def index_select(
    x: TensorLike,
    index: TensorLike,
    axis: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The slices of x at some positions along an axis.

    Parameters
    ----------
    x : TensorLike
        of rank 1 or more.
    index : TensorLike
        int32 or int64, of rank 1, none negative.
    axis : SupportsIndex
        the axis that it indexes.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        slice i is slice index[i] of x.
    """

def nonzero(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The coordinates of the elements that are not 0, in row-major order. It waits for x.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : TensorLike
        the elements.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        int64 [their count, the rank of x].
    """

def matmul(
    x: TensorLike,
    y: TensorLike,
    transpose_x: SupportsIndex = 0,
    transpose_y: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The matrix product over the last two axes; the others broadcast.

    An operand of rank 1 is a vector, as in NumPy, and ignores its transpose.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        [..., M, K].
    y : TensorLike
        [..., K, N].
    transpose_x : SupportsIndex
        1 if x is [..., K, M].
    transpose_y : SupportsIndex
        1 if y is [..., N, K].
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        [..., M, N].
    """

def linear(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    transpose_weight: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """matmul(x, weight) + bias.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        [..., K].
    weight : TensorLike
        [K, N].
    bias : TensorLike
        [N].
    transpose_weight : SupportsIndex
        1 if weight is [N, K], as in PyTorch.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        [..., N].
    """

def layer_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    bias: TensorLike | None = None,
    epsilon: Scalar = 1e-05,
    begin_norm_axis: SupportsIndex = -1,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, over the last axes.

    scale and bias have the shape of those axes, and the statistics that of the others. The
    variance divides by the count.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    scale : TensorLike
        the factors, in the dtype of x.
    bias : TensorLike
        the terms, likewise.
    epsilon : Scalar
        added under the root.
    begin_norm_axis : SupportsIndex
        the first axis to normalise.
    out : tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    mean : Tensor
        float32 for a 16-bit x.
    variance : Tensor
        float32 for a 16-bit x.
    """

def layer_norm_grad(
    x: TensorLike,
    scale: TensorLike | None = None,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    out_grad: TensorLike | None = None,
    epsilon: Scalar = 1e-05,
    begin_norm_axis: SupportsIndex = -1,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of layer_norm.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    scale : TensorLike
        the factors, in the dtype of x.
    mean : TensorLike
        as the forward op gave it.
    variance : TensorLike
        as the forward op gave it.
    out_grad : TensorLike
        the gradient of out.
    epsilon : Scalar
        added under the root.
    begin_norm_axis : SupportsIndex
        the first axis to normalise.
    out : tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    scale_grad : Tensor
        the gradient of scale, present or not.
    bias_grad : Tensor
        the gradient of bias, present or not.
    """

def rms_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    epsilon: Scalar = 1e-05,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """x / sqrt(mean(x^2) + epsilon) * scale, over the last axis.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    scale : TensorLike
        the factors, in the dtype of x.
    epsilon : Scalar
        added under the root.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    inverse_rms : Tensor
        float32 for a 16-bit x.
    """

def rms_norm_grad(
    x: TensorLike,
    scale: TensorLike | None = None,
    inverse_rms: TensorLike | None = None,
    out_grad: TensorLike | None = None,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """The gradients of rms_norm.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    scale : TensorLike
        the factors, in the dtype of x.
    inverse_rms : TensorLike
        as the forward op gave it.
    out_grad : TensorLike
        the gradient of out.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    scale_grad : Tensor
        the gradient of scale, present or not.
    """

def batch_norm(
    x: TensorLike,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    scale: TensorLike | None = None,
    bias: TensorLike | None = None,
    epsilon: Scalar = 1e-05,
    data_format: str = "NCHW",
    *,
    out: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """As layer_norm, but with statistics, a scale and a bias for each channel.

    It uses mean and variance if they are given, and else those of the batch. To keep
    running statistics, lerp toward the saved ones.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    mean : TensorLike
        float32 for a 16-bit x.
    variance : TensorLike
        likewise.
    scale : TensorLike
        the factors, in the dtype of x.
    bias : TensorLike
        the terms, likewise.
    epsilon : Scalar
        added under the root.
    data_format : str
        whether the channels are axis 1 or the last. One of NCHW, NHWC.
    out : tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    saved_mean : Tensor
        float32 for a 16-bit x.
    saved_variance : Tensor
        float32 for a 16-bit x.
    """

def batch_norm_grad(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    scale: TensorLike | None = None,
    out_grad: TensorLike | None = None,
    is_test: SupportsIndex = 0,
    epsilon: Scalar = 1e-05,
    data_format: str = "NCHW",
    *,
    out: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of batch_norm.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    mean : TensorLike
        as the forward op gave it.
    variance : TensorLike
        as the forward op gave it.
    scale : TensorLike
        the factors, in the dtype of x.
    out_grad : TensorLike
        the gradient of out.
    is_test : SupportsIndex
        1 if the forward op was given its statistics.
    epsilon : Scalar
        added under the root.
    data_format : str
        whether the channels are axis 1 or the last. One of NCHW, NHWC.
    out : tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    scale_grad : Tensor
        the gradient of scale, present or not.
    bias_grad : Tensor
        the gradient of bias, present or not.
    """

def adamw(
    param: TensorLike,
    grad: TensorLike,
    moment1: TensorLike,
    moment2: TensorLike,
    learning_rate: Scalar,
    step: SupportsIndex,
    beta1: Scalar = 0.9,
    beta2: Scalar = 0.999,
    epsilon: Scalar = 1e-08,
    weight_decay: Scalar = 0.01,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of Adam with decoupled weight decay; with a decay of 0, of Adam.

    The moments become m = beta1 m + (1 - beta1) grad and v = beta2 v + (1 - beta2) grad^2.
    param becomes param (1 - rate decay) - rate m' / (sqrt(v') + epsilon), where m' and v'
    are the new moments over 1 - beta^step.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    param : TensorLike
        the parameters.
    grad : TensorLike
        their gradient, in their shape and dtype.
    moment1 : TensorLike
        likewise.
    moment2 : TensorLike
        likewise.
    learning_rate : Scalar
        the rate.
    step : SupportsIndex
        this step's number, from 1.
    beta1 : Scalar
        from 0 to below 1.
    beta2 : Scalar
        likewise.
    epsilon : Scalar
        added to the root.
    weight_decay : Scalar
        the decay.
    out : tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    param_out : Tensor
        after the step. To work in place, pass param itself in out.
    moment1_out : Tensor
        after the step. To work in place, pass moment1 itself in out.
    moment2_out : Tensor
        after the step. To work in place, pass moment2 itself in out.
    """

def pool2d(
    x: TensorLike,
    kernel_size: IntList,
    strides: IntList = (),
    paddings: IntList = (0, 0),
    pooling_type: str = "max",
    ceil_mode: SupportsIndex = 0,
    exclusive: SupportsIndex = 1,
    data_format: str = "NCHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The maximum or the average of each window.

    Each pad is below the kernel's extent. A NaN wins, padding never does, and an overhang
    never counts.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the images, of rank 4.
    kernel_size : IntList
        height and width.
    strides : IntList
        height and width; [] for kernel_size.
    paddings : IntList
        height and width; or top, bottom, left, right.
    pooling_type : str
        what a window gives. One of max, avg.
    ceil_mode : SupportsIndex
        1 to add a last window that overhangs, if it starts in x or before it.
    exclusive : SupportsIndex
        1 if an average does not count the padding.
    data_format : str
        the order of the axes of x and out. One of NCHW, NHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the format of x.
    """

def pool2d_grad(
    x: TensorLike,
    out_grad: TensorLike,
    kernel_size: IntList,
    strides: IntList = (),
    paddings: IntList = (0, 0),
    pooling_type: str = "max",
    ceil_mode: SupportsIndex = 0,
    exclusive: SupportsIndex = 1,
    data_format: str = "NCHW",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of pool2d. Of a window's maxima, the first in row-major order takes it all.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the images, of rank 4.
    out_grad : TensorLike
        the gradient of out.
    kernel_size : IntList
        height and width.
    strides : IntList
        height and width; [] for kernel_size.
    paddings : IntList
        height and width; or top, bottom, left, right.
    pooling_type : str
        what a window gives. One of max, avg.
    ceil_mode : SupportsIndex
        1 to add a last window that overhangs, if it starts in x or before it.
    exclusive : SupportsIndex
        1 if an average does not count the padding.
    data_format : str
        the order of the axes of x and out. One of NCHW, NHWC.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def random_bits(
    shape: IntList,
    seed: SupportsIndex,
    offset: SupportsIndex = 0,
    dtype: DTypeLike = "int32",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Words from Philox4x32-10.

    Element i, in row-major order, is word i % 4 for the counter whose first two words
    are the low and high half of offset + i / 4, and whose others are 0. The key is
    seed, low half first.

    Dtypes: int32.

    Parameters
    ----------
    shape : IntList
        the extents.
    seed : SupportsIndex
        the key, as 64 bits.
    offset : SupportsIndex
        the first counter, as 64 bits; each gives four words.
    dtype : DTypeLike
        of the elements.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in that shape.
    """

def uniform(
    shape: IntList,
    seed: SupportsIndex,
    offset: SupportsIndex = 0,
    min: Scalar = 0,
    max: Scalar = 1,
    dtype: DTypeLike = "float32",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Values from min to max: u * (max - min) + min, which may round to max.

    u is the low 24 bits of a word of random_bits over 2^24. For float64 it is the low 53
    bits of two words, the high half first, over 2^53.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    shape : IntList
        the extents.
    seed : SupportsIndex
        the key, as 64 bits.
    offset : SupportsIndex
        the first counter, as 64 bits; each gives four words.
    min : Scalar
        the least value.
    max : Scalar
        the bound above.
    dtype : DTypeLike
        of the elements.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in that shape.
    """

def randint(
    shape: IntList,
    seed: SupportsIndex,
    offset: SupportsIndex = 0,
    low: SupportsIndex = 0,
    high: SupportsIndex = 2,
    dtype: DTypeLike = "int64",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Integers from low to below high.

    Each is low + remainder(w, high - low), for the int64 w of two words, the high half
    first.

    Dtypes: uint8, int8, int16, int32, int64.

    Parameters
    ----------
    shape : IntList
        the extents.
    seed : SupportsIndex
        the key, as 64 bits.
    offset : SupportsIndex
        the first counter, as 64 bits; each gives four words.
    low : SupportsIndex
        the least value.
    high : SupportsIndex
        the bound above.
    dtype : DTypeLike
        of the elements.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in that shape.
    """

def gaussian(
    shape: IntList,
    seed: SupportsIndex,
    offset: SupportsIndex = 0,
    mean: Scalar = 0,
    std: Scalar = 1,
    dtype: DTypeLike = "float32",
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Normal values: mean + std * sqrt(-2 log(1 - u)) * cos(2 pi v).

    u and v are values 2i and 2i + 1 of uniform.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    shape : IntList
        the extents.
    seed : SupportsIndex
        the key, as 64 bits.
    offset : SupportsIndex
        the first counter, as 64 bits; each gives four words.
    mean : Scalar
        their mean.
    std : Scalar
        their standard deviation.
    dtype : DTypeLike
        of the elements.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in that shape.
    """

def dropout(
    x: TensorLike,
    seed: SupportsIndex,
    offset: SupportsIndex = 0,
    p: Scalar = 0.5,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """Sets elements to 0 at random, and divides the others by 1 - p.

    An element is kept if float32's u, as in uniform, is at least p.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    seed : SupportsIndex
        the key, as 64 bits.
    offset : SupportsIndex
        the first counter, as 64 bits; each gives four words.
    p : Scalar
        the chance of dropping an element.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    mask : Tensor
        bool: which were kept.
    """

def dropout_grad(
    mask: TensorLike,
    out_grad: TensorLike,
    p: Scalar = 0.5,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of dropout: out_grad / (1 - p) where mask holds, else 0.

    For a p of 1, the factor is 0.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    mask : TensorLike
        as dropout gave it.
    out_grad : TensorLike
        the gradient of out.
    p : Scalar
        the chance of dropping an element.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def sum(
    x: TensorLike,
    axis: IntList = (),
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The sum over some axes; 0 of no elements.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : IntList
        the axes to reduce; [] for all.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the dtype of x.
    """

def prod(
    x: TensorLike,
    axis: IntList = (),
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The product over some axes; 1 of no elements.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : IntList
        the axes to reduce; [] for all.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the dtype of x.
    """

def max(
    x: TensorLike,
    axis: IntList = (),
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The maximum over some axes, none empty. A NaN wins; of +0 and -0, either may.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : IntList
        the axes to reduce; [] for all.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the dtype of x.
    """

def min(
    x: TensorLike,
    axis: IntList = (),
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The minimum, likewise.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : IntList
        the axes to reduce; [] for all.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the dtype of x.
    """

def mean(
    x: TensorLike,
    axis: IntList = (),
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The mean over some axes; NaN of no elements.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : IntList
        the axes to reduce; [] for all.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the dtype of x.
    """

def sum_of_squares(
    x: TensorLike,
    axis: IntList = (),
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The sum of x * x over some axes, from which a norm is made.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : IntList
        the axes to reduce; [] for all.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the dtype of x.
    """

def argmax(
    x: TensorLike,
    axis: SupportsIndex = -1,
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The position of the first maximum along an axis. A NaN wins.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : SupportsIndex
        the axis to run along.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        int64.
    """

def argmin(
    x: TensorLike,
    axis: SupportsIndex = -1,
    keepdim: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The position of the first minimum along an axis. A NaN wins.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the elements.
    axis : SupportsIndex
        the axis to run along.
    keepdim : SupportsIndex
        1 to keep the axes, with extent 1.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        int64.
    """

def cumsum(
    x: TensorLike,
    axis: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The running sum along an axis, in the dtype of x.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the terms.
    axis : SupportsIndex
        the axis to run along.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        element i sums the terms up to and including i.
    """

def softmax(
    x: TensorLike,
    axis: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """exp(x) over its sum along an axis, with no overflow.

    A line that holds a NaN or +inf, or only -inf, is all NaN.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the scores.
    axis : SupportsIndex
        the axis to run along.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    """

def log_softmax(
    x: TensorLike,
    axis: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The logarithm of softmax, with no underflow.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the scores.
    axis : SupportsIndex
        the axis to run along.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x.
    """

def softmax_grad(
    out_: TensorLike,
    out_grad: TensorLike,
    axis: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of softmax: out * (out_grad - sum(out_grad * out)).

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    out_ : TensorLike
        the forward op's result.
    out_grad : TensorLike
        the gradient of out.
    axis : SupportsIndex
        the axis to run along.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def log_softmax_grad(
    out_: TensorLike,
    out_grad: TensorLike,
    axis: SupportsIndex = -1,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of log_softmax: out_grad - exp(out) * sum(out_grad).

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    out_ : TensorLike
        the forward op's result.
    out_grad : TensorLike
        the gradient of out.
    axis : SupportsIndex
        the axis to run along.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def cross_entropy(
    logits: TensorLike,
    label: TensorLike,
    ignore_index: SupportsIndex = -100,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """-log_softmax(logits) at each label. Any label but ignore_index must be a class.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    logits : TensorLike
        with the classes along the last axis.
    label : TensorLike
        int32 or int64, in the shape of the other axes.
    ignore_index : SupportsIndex
        the label that gives zeros.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    loss : Tensor
        in the shape of label.
    """

def cross_entropy_grad(
    logits: TensorLike,
    label: TensorLike,
    loss_grad: TensorLike,
    ignore_index: SupportsIndex = -100,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of cross_entropy.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    logits : TensorLike
        with the classes along the last axis.
    label : TensorLike
        int32 or int64, in the shape of the other axes.
    loss_grad : TensorLike
        the gradient of loss.
    ignore_index : SupportsIndex
        the label that gives zeros.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    logits_grad : Tensor
        the gradient of logits.
    """

def argsort(
    x: TensorLike,
    axis: SupportsIndex = -1,
    descending: SupportsIndex = 0,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """Sorts along an axis, and gives where each element was.

    Equal elements, +0 and -0 among them, keep their order in either direction. NaNs are
    equal to each other, and above all else.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        of rank 1 or more.
    axis : SupportsIndex
        the axis to run along.
    descending : SupportsIndex
        1 for the greatest first.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        x at indices.
    indices : Tensor
        int64 positions along axis.
    """

def topk(
    x: TensorLike,
    k: SupportsIndex,
    axis: SupportsIndex = -1,
    largest: SupportsIndex = 1,
    *,
    out: tuple[ArrayLike | None, ArrayLike | None] | None = None,
) -> tuple[Tensor, Tensor]:
    """The first k of what argsort gives.

    Dtypes: bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        of rank 1 or more.
    k : SupportsIndex
        how many.
    axis : SupportsIndex
        the axis to run along.
    largest : SupportsIndex
        1 for the greatest first.
    out : tuple[ArrayLike | None, ArrayLike | None] | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        x at indices.
    indices : Tensor
        int64 positions along axis.
    """

def negative(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """-x. Integers wrap.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64,
    complex128.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def abs(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """|x|. The lowest integer gives itself.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def floor(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The greatest whole number not above x.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def sqrt(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The square root, within 3 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def exp(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """e to the power x, within 4 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def expm1(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """exp(x) - 1, within 4 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def log(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The natural logarithm, within 4 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def log1p(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """log(1 + x), within 4 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def sin(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The sine, within 4 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def cos(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The cosine, within 4 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def tanh(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The hyperbolic tangent, within 5 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def erf(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The error function, within 16 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def bitwise_not(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """~x; for bool, not x.

    Dtypes: bool, uint8, int8, int16, int32, int64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def logical_not(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Not x.

    Dtypes: bool.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def ceil(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The least whole number not below x.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def trunc(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x without its fraction.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def round(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The nearest whole number, and the even one on a tie.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def sign(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """1 or -1 by the sign of x; 0 for a zero or a NaN.

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def reciprocal(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """1 / x, within 3 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def rsqrt(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """1 / sqrt(x), within 8 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def relu(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """maximum(x, 0).

    Dtypes: uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def sigmoid(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """1 / (1 + exp(-x)), within 12 ULP; a denormal result may be 0.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def silu(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x * sigmoid(x), within 16 ULP; a denormal sigmoid may be 0.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def softplus(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """log(1 + exp(x)), with no overflow, within 16 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def isnan(
    x: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """Whether x is a NaN.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        bool.
    """

def gelu(
    x: TensorLike,
    approximate: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x / 2 * (1 + erf(x / sqrt(2))).

    The tanh form has tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) in place of the erf.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    approximate : SupportsIndex
        1 for the tanh form.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def leaky_relu(
    x: TensorLike,
    negative_slope: Scalar = 0.01,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x where that is above 0, else x * negative_slope, within 2 ULP.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    negative_slope : Scalar
        the slope below 0.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def scale(
    x: TensorLike,
    scale: Scalar = 1,
    bias: Scalar = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """x * scale + bias, where a bias of 0 is not added.

    For a 16-bit float, the two numbers keep the precision of float32.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    scale : Scalar
        the factor.
    bias : Scalar
        the term.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    out : Tensor
        in the shape of x. To work in place, pass x itself in out.
    """

def relu_grad(
    out_: TensorLike,
    out_grad: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of relu: 0 where out <= 0, else out_grad.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    out_ : TensorLike
        the forward op's result.
    out_grad : TensorLike
        the gradient of out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def sigmoid_grad(
    out_: TensorLike,
    out_grad: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of sigmoid: out_grad * (1 - out) * out.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    out_ : TensorLike
        the forward op's result.
    out_grad : TensorLike
        the gradient of out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def tanh_grad(
    out_: TensorLike,
    out_grad: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of tanh: out_grad * (1 - out^2).

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    out_ : TensorLike
        the forward op's result.
    out_grad : TensorLike
        the gradient of out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def silu_grad(
    x: TensorLike,
    out_grad: TensorLike,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of silu.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out_grad : TensorLike
        the gradient of out.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """

def gelu_grad(
    x: TensorLike,
    out_grad: TensorLike,
    approximate: SupportsIndex = 0,
    *,
    out: ArrayLike | None = None,
) -> Tensor:
    """The gradient of gelu.

    Dtypes: float16, bfloat16, float32, float64.

    Parameters
    ----------
    x : TensorLike
        the operand.
    out_grad : TensorLike
        the gradient of out.
    approximate : SupportsIndex
        1 for the tanh form.
    out : ArrayLike | None
        where to write, in place of new memory.

    Returns
    -------
    x_grad : Tensor
        the gradient of x.
    """
