"""The ops of release 1.0 that PaddlePaddle's dense API has, on NumPy arrays."""

import numpy as np
import paddle
from peer import check_padding, depart, nonzero_rank


def gradient(forward, x, out_grad):
    leaf = paddle.to_tensor(np.zeros(x.shape, out_grad.dtype), stop_gradient=False)
    paddle.autograd.backward([forward(leaf)], [paddle.to_tensor(out_grad)])
    return leaf.grad


def flatten(x, start_axis, stop_axis):
    return {"out": paddle.flatten(paddle.to_tensor(x), start_axis, stop_axis)}


def flatten_grad(x, out_grad):
    return {"x_grad": gradient(paddle.flatten, x, out_grad.reshape(-1))}


def stack(x, axis):
    return {"out": paddle.stack([paddle.to_tensor(item) for item in x], axis)}


def stack_grad(out_grad, axis):
    parts = np.moveaxis(np.zeros_like(out_grad), axis, 0)
    leaves = [paddle.to_tensor(np.array(part), stop_gradient=False) for part in parts]
    paddle.autograd.backward([paddle.stack(leaves, axis)], [paddle.to_tensor(out_grad)])
    return {"x_grad": [leaf.grad for leaf in leaves]}


def cummax(x, axis, dtype, scan=paddle.cummax):
    return dict(zip(["out", "indices"], scan(paddle.to_tensor(x), axis, dtype)))


def cummin(x, axis, dtype):
    return cummax(x, axis, dtype, paddle.cummin)


def cummax_grad(x, indices, out_grad, axis, dtype, scan=paddle.cummax, sign=1):
    """Its gradient takes the indices of its own scan, so this needs an x that gives ours."""
    indices, out_grad = nonzero_rank(indices), nonzero_rank(out_grad)
    own = np.indices(indices.shape)[axis]
    leaf = paddle.to_tensor((sign * np.where(indices == own, own, -1)).astype(out_grad.dtype))
    leaf.stop_gradient = False
    out, found = scan(leaf, axis, dtype)
    depart("free indices", not np.array_equal(found.numpy(), indices))
    paddle.autograd.backward([out], [paddle.to_tensor(out_grad)])
    return {"x_grad": leaf.grad.numpy().reshape(x.shape)}


def cummin_grad(**arguments):
    return cummax_grad(**arguments, scan=paddle.cummin, sign=-1)


def pad(x, paddings, mode, pad_value, data_format):
    value = check_padding(x, paddings, mode, pad_value, data_format)
    return paddle._C_ops.pad3d(x, paddings, mode, float(0 if value is None else value), data_format)


def pad3d(x, **attributes):
    return {"out": pad(paddle.to_tensor(x), **attributes)}


def pad3d_grad(x, out_grad, pad_value, **attributes):
    def forward(leaf):
        return pad(leaf, pad_value=np.float32(0), **attributes)

    return {"x_grad": gradient(forward, x, out_grad)}


def full(shape, value, dtype):
    return {"out": paddle.full(shape, value.item(), value.dtype.name)}


def embedding(ids, weight, padding_idx):
    out = paddle._C_ops.embedding(
        paddle.to_tensor(ids), paddle.to_tensor(weight), padding_idx, False
    )
    return {"out": out}
