"""The kit's reference against PyTorch and PaddlePaddle, on the kit's own small cases.

A case that a peer cannot judge is counted under a departure, and docs/conformance.md lists each.
"""

import collections
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import paddle
import pytest
import torch

EXPORT = Path(os.environ["TENON_TEST_BUILD"]) / "tests" / "export-cases"
DOCS = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()
WIDE = ["int32", "int64", "float32", "float64"]
DTYPES = {"torch": ["int8", "float16", "bfloat16", *WIDE], "paddle": WIDE}


class Departure(Exception):
    pass


def depart(name, condition):
    if condition:
        raise Departure(name)


def load(path):
    if path.is_dir():
        return {part.stem: load(part) for part in path.iterdir()}
    array = np.load(path)
    return array.view(ml_dtypes.bfloat16) if array.dtype.kind == "V" else array


def read_case(folder):
    """The arguments and the expected results. 16-bit floats are widened, as their sums are."""
    values = {path.stem: load(path) for path in folder.iterdir() if path.suffix != ".txt"}
    for line in (folder / "case.txt").read_text().splitlines()[1:]:
        name, text = line.split("=")
        if text.startswith("["):
            values[name] = [int(item) for item in text.strip("[]").split(",") if item]
        else:
            values[name] = int(text) if text.lstrip("-").isdigit() else text
    return values, values.pop("expected")


def each_array(function, value):
    if isinstance(value, dict):
        return {name: each_array(function, item) for name, item in value.items()}
    return function(value) if isinstance(value, np.ndarray) else value


def is_float(array):
    return array.dtype.kind == "f" or array.dtype == ml_dtypes.bfloat16


def widen(array):
    return array.astype(np.float32) if is_float(array) and array.itemsize == 2 else array


def in_order(entries):
    return [entries[str(i)] for i in range(len(entries))]


def extents(x, data_format):
    """The extent that each pad belongs to."""
    spatial = x.shape[2:] if data_format == "NCDHW" else x.shape[1:4]
    return [spatial[2 - i // 2] for i in range(6)]


def nonzero_rank(array):
    return array.reshape(array.shape or (1,))


class Torch:
    tensor = staticmethod(lambda array: torch.from_numpy(array.copy()))

    def gradient(self, forward, x, out_grad):
        """Integers have no autograd, so they go as float64 where that holds them."""
        exact = is_float(out_grad) or np.abs(out_grad.astype(float)).sum() < 2**53
        depart("integer gradients", not exact)
        terms = out_grad if is_float(out_grad) else out_grad.astype(float)
        leaf = self.tensor(np.zeros(x.shape, terms.dtype)).requires_grad_()
        result = torch.autograd.grad(forward(leaf), leaf, self.tensor(terms))[0]
        result = result.to_dense().numpy()
        return result if is_float(out_grad) else result.astype(np.int64).astype(out_grad.dtype)

    def flatten(self, x, start_axis, stop_axis):
        return {"out": torch.flatten(self.tensor(x), start_axis, stop_axis)}

    def flatten_grad(self, x, out_grad):
        return {"x_grad": self.gradient(lambda leaf: leaf.reshape(out_grad.shape), x, out_grad)}

    def stack(self, x, axis):
        return {"out": torch.stack([self.tensor(item) for item in in_order(x)], axis)}

    def stack_grad(self, out_grad, axis):
        return {"x_grad": torch.unbind(self.tensor(out_grad), axis)}

    def cummax(self, x, axis, dtype, scan=torch.cummax):
        out, indices = scan(self.tensor(x), axis)
        return {"out": out, "indices": indices.numpy().astype(dtype)}

    def cummin(self, x, axis, dtype):
        return self.cummax(x, axis, dtype, torch.cummin)

    def cummax_grad(self, x, indices, out_grad, axis, dtype):
        terms, places = self.tensor(nonzero_rank(out_grad)), self.tensor(nonzero_rank(indices))
        result = torch.ops.aten.cummaxmin_backward(terms, terms, places.long(), axis)
        return {"x_grad": result.reshape(x.shape)}

    cummin_grad = cummax_grad

    def pad(self, x, paddings, mode, pad_value, data_format):
        pads = list(zip(paddings, extents(x, data_format)))
        depart("empty padding", x.numel() == 0)
        depart("crops past the end", any(pad <= -extent for pad, extent in pads))
        depart("circular crops", mode == "circular" and min(paddings) < 0)
        depart("second wraps", mode == "circular" and any(pad > extent for pad, extent in pads))
        x = x if data_format == "NCDHW" else x.permute(0, 4, 1, 2, 3)
        value = pad_value.item() if mode == "constant" else None
        depart("wide pad values", isinstance(value, int) and abs(value) > 2**53)
        out = torch.nn.functional.pad(x, paddings, mode, value)
        return out if data_format == "NCDHW" else out.permute(0, 2, 3, 4, 1)

    def pad3d(self, x, **attributes):
        return {"out": self.pad(self.tensor(x), **attributes)}

    def pad3d_grad(self, x, out_grad, pad_value, **attributes):
        def forward(leaf):
            depart("crops past the end", out_grad.size == 0)
            return self.pad(leaf, pad_value=np.float32(0), **attributes)

        return {"x_grad": self.gradient(forward, x, out_grad)}

    def full(self, shape, value, dtype):
        return {"out": torch.full(shape, value.item(), dtype=self.tensor(value).dtype)}

    def embedding(self, ids, weight, padding_idx):
        depart("padding rows", (ids == padding_idx).any())
        return {"out": torch.nn.functional.embedding(self.tensor(ids), self.tensor(weight))}

    def embedding_sparse_grad(self, ids, weight, out_grad, padding_idx):
        depart("padding rows", (ids == padding_idx).any())
        result = torch.ops.aten.embedding_sparse_backward(
            self.tensor(np.atleast_2d(out_grad)),
            self.tensor(nonzero_rank(ids)),
            len(weight),
            -1,
            False,
        )
        rows, value = result._indices()[0], result._values()
        return {"weight_grad": {"rows": rows, "value": value, "height": len(result)}}

    def sparse(self, x):
        shape = (int(x["height"]), *x["value"].shape[1:])
        rows, value = self.tensor(x["rows"])[None], self.tensor(x["value"])
        return torch.sparse_coo_tensor(rows, value, shape, check_invariants=True).coalesce()

    def merge_selected_rows(self, x):
        out = self.sparse(x)
        return {"out": {"rows": out.indices()[0], "value": out.values(), "height": len(out)}}

    def sgd_dense_param_sparse_grad(self, param, learning_rate, grad):
        rate = learning_rate.item()
        depart("wide rates", not is_float(param) and abs(rate) > 100)
        return {"param_out": self.tensor(param).add_(self.sparse(grad), alpha=-rate)}


class Paddle:
    tensor = staticmethod(paddle.to_tensor)

    def gradient(self, forward, x, out_grad):
        leaf = paddle.to_tensor(np.zeros(x.shape, out_grad.dtype), stop_gradient=False)
        paddle.autograd.backward([forward(leaf)], [self.tensor(out_grad)])
        return leaf.grad

    def flatten(self, x, start_axis, stop_axis):
        return {"out": paddle.flatten(self.tensor(x), start_axis, stop_axis)}

    def flatten_grad(self, x, out_grad):
        return {"x_grad": self.gradient(paddle.flatten, x, out_grad.reshape(-1))}

    def stack(self, x, axis):
        return {"out": paddle.stack([self.tensor(item) for item in in_order(x)], axis)}

    def stack_grad(self, out_grad, axis):
        parts = np.moveaxis(np.zeros_like(out_grad), axis, 0)
        leaves = [paddle.to_tensor(np.array(part), stop_gradient=False) for part in parts]
        paddle.autograd.backward([paddle.stack(leaves, axis)], [self.tensor(out_grad)])
        return {"x_grad": [leaf.grad for leaf in leaves]}

    def cummax(self, x, axis, dtype, scan=paddle.cummax):
        return dict(zip(["out", "indices"], scan(self.tensor(x), axis, dtype)))

    def cummin(self, x, axis, dtype):
        return self.cummax(x, axis, dtype, paddle.cummin)

    def cummax_grad(self, x, indices, out_grad, axis, dtype, scan=paddle.cummax, sign=1):
        """Its gradient takes the indices of its own scan, so this needs an x that gives ours."""
        indices, out_grad = nonzero_rank(indices), nonzero_rank(out_grad)
        own = np.indices(indices.shape)[axis]
        leaf = self.tensor((sign * np.where(indices == own, own, -1)).astype(out_grad.dtype))
        leaf.stop_gradient = False
        out, found = scan(leaf, axis, dtype)
        depart("free indices", not np.array_equal(found.numpy(), indices))
        paddle.autograd.backward([out], [self.tensor(out_grad)])
        return {"x_grad": leaf.grad.numpy().reshape(x.shape)}

    def cummin_grad(self, **arguments):
        return self.cummax_grad(**arguments, scan=paddle.cummin, sign=-1)

    def pad(self, x, paddings, mode, pad_value, data_format):
        pads = list(zip(paddings, extents(x, data_format)))
        depart("empty padding", 0 in x.shape)
        depart("crops past the end", any(pad <= -extent for pad, extent in pads))
        value = pad_value.item() if mode == "constant" else 0
        depart("wide pad values", isinstance(value, int) and abs(value) > 2**53)
        return paddle._C_ops.pad3d(x, paddings, mode, float(value), data_format)

    def pad3d(self, x, **attributes):
        return {"out": self.pad(self.tensor(x), **attributes)}

    def pad3d_grad(self, x, out_grad, pad_value, **attributes):
        def forward(leaf):
            return self.pad(leaf, pad_value=np.float32(0), **attributes)

        return {"x_grad": self.gradient(forward, x, out_grad)}

    def full(self, shape, value, dtype):
        return {"out": paddle.full(shape, value.item(), dtype)}

    def embedding(self, ids, weight, padding_idx):
        out = paddle._C_ops.embedding(self.tensor(ids), self.tensor(weight), padding_idx, False)
        return {"out": out}


def compare(actual, expected, slack):
    """Data that moves keeps its value and sign; `slack` is for sums, in another order."""
    if isinstance(expected, dict):
        for name, item in expected.items():
            if not name.isdigit():
                compare(actual[name], item, slack)
            elif item.size:
                compare(actual[int(name)], item, slack)
        return
    actual = np.asarray(actual.numpy() if hasattr(actual, "numpy") else actual)
    assert (actual.shape, actual.dtype) == (expected.shape, widen(expected).dtype)
    if slack is not None and is_float(expected):
        info = ml_dtypes.finfo(expected.dtype)
        rounded = actual.astype(expected.dtype).astype(float)
        error = slack * float(np.finfo(actual.dtype).eps) + float(info.smallest_subnormal)
        np.testing.assert_allclose(rounded, expected.astype(float), float(info.eps), error)
    else:
        np.testing.assert_array_equal(actual, widen(expected))
        zeros = actual == 0
        assert (np.signbit(actual[zeros]) == np.signbit(widen(expected)[zeros])).all()


def slack_for(op, arguments):
    """The size of a sum's rounding errors, in units of the last place of 1; None for no sum."""
    if op in ("cummax_grad", "cummin_grad", "pad3d_grad"):
        terms = arguments["out_grad"]
    elif op in ("merge_selected_rows", "sgd_dense_param_sparse_grad"):
        terms = arguments.get("grad", arguments.get("x"))["value"]
    else:
        return None
    sizes = np.abs(terms[np.isfinite(terms)].astype(float))
    depart("overflowing sums", is_float(terms) and sizes.sum() > np.finfo(terms.dtype).max / 4)
    return (4 + sizes.size**0.5) * sizes.sum()


OPS = [
    (name, op)
    for name, peer in (("torch", Torch), ("paddle", Paddle))
    for op in vars(peer)
    if not op.startswith("_") and op not in ("tensor", "gradient", "pad", "sparse")
]


@pytest.mark.parametrize(("name", "op"), OPS)
@np.errstate(all="ignore")
def test_the_reference_agrees_with_a_peer(tmp_path, name, op):
    only_floats = name == "paddle" and op in ("embedding", "pad3d_grad")
    dtypes = WIDE[2:] if only_floats else DTYPES[name]
    subprocess.run([EXPORT, tmp_path, op, *dtypes], check=True)
    peer = Torch() if name == "torch" else Paddle()
    counts = collections.Counter()
    for folder in sorted(tmp_path.iterdir()):
        arguments, expected = read_case(folder)
        arguments = each_array(widen, arguments)
        try:
            slack = slack_for(op, arguments)
            compare(getattr(peer, op)(**arguments), expected, slack)
            counts["agreed"] += 1
        except Departure as departure:
            assert f"| {departure} |" in DOCS
            counts[str(departure)] += 1
        except Exception as error:
            raise AssertionError((folder / "case.txt").read_text()) from error
    print(name, op, dict(counts))
    assert counts["agreed"] >= max(100, sum(counts.values()) // 4), counts
