"""Each rule of a shape function gives an error that names the argument, its value and the rule."""

import math
import re

import numpy as np
import pytest
import tenon
from tenon import ops


def f(*shape):
    return np.zeros(shape, np.float32)


def i(*shape):
    return np.zeros(shape, np.int64)


IMAGES, Q = f(1, 4, 3, 3), f(1, 4, 2, 3)

# fmt: off
REFUSED = [
    ("add", [f(2, 3), f(2)], "y has shape [2], but it must broadcast with [2, 3]"),
    ("add", [f(2), i(2)], "y has dtype int64, but it must have that of x, which is float32"),
    ("exp", [i(2)], "x has dtype int64, but the op has a meaning only for float16"),
    ("where", [f(2), f(2), 0], "condition has dtype float32, but it must have the dtype"),
    ("gelu", [f(2), 2], "approximate is 2, but it must be 0 or 1"),
    ("leaky_relu", [f(2), math.inf], "negative_slope is inf, but it must be finite"),
    ("scale", [f(2), 1j], "scale is 0+1j, but it must be real"),
    ("relu_grad", [f(2), f(1)], "out_grad has shape [1], but it must have the shape"),
    ("arange", [0, 3, 0], "step is 0, but it must be above or below that"),
    ("arange", [0, 2.5], "end is 2.5, but it must be whole for an integer dtype"),
    ("arange", [0, 300, 1, "uint8"], "the last value is 299, but uint8 holds only 0 to 255"),
    ("reshape", [f(6), [4, -1]], "shape is [4, -1], but it must hold the 6 elements of x"),
    ("transpose", [f(2, 3), [1, -1]], "perm has axis 1 twice"),
    ("transpose", [f(2, 3), [0]], "perm has 1 entries, but it needs one for each of the 2 axes"),
    ("concat", [[f(2, 3), f(2, 4)]], "x[1] is float32 [2, 4], but it must match x[0]"),
    ("take_along_axis", [f(2, 3), i(3, 1), 1], "indices has shape [3, 1], but off axis 1"),
    ("put_along_axis", [f(2, 3), i(2, 1), f(2, 2), 1], "values has [2, 2], but both must"),
    ("put_along_axis", [f(2) > 0, i(1), f(1) > 0, 0, "add"], "dtype bool, which has no sums"),
    ("index_select", [f(2), f(1)], "index has dtype float32, but indices must be int32 or int64"),
    ("matmul", [f(2, 3), f(2, 3)], "y has [2, 3], but their axes 1 and 0 must have one extent"),
    ("linear", [f(2, 3), f(3, 4), f(3)], "bias has shape [3], but it must have the shape"),
    ("sum", [f(2), [1]], "axis is 1, but x has rank 1, so it must be from -1 to 0"),
    ("max", [f(2, 0), [1]], "x has shape [2, 0], but axis 1 needs an element"),
    ("argmax", [f(0)], "x has shape [0], but axis 0 needs an element"),
    ("topk", [f(3), 4], "k is 4, but it must be from 0 to the extent of the axis, which is 3"),
    ("cross_entropy", [f(2, 3), i(3)], "label has shape [3], but it must have the shape"),
    ("cross_entropy", [f(2, 0), i(2)], "its last axis needs at least one class"),
    ("layer_norm", [f(2, 3), f(2)], "scale has shape [2], but it must have the shape"),
    ("rms_norm", [f(3), None, -1e-5], "epsilon is -1e-05, but it must be at least 0"),
    ("batch_norm", [f(2, 3), f(3)], "variance is absent, but mean and variance go together"),
    ("attention", [Q, f(1, 3, 2, 3), f(1, 3, 2, 3)], "key has 3 heads, but their number must"),
    ("attention", [Q, Q, Q, f(3)], "mask is float32 [3], but it must be bool or float32, and"),
    ("attention_grad", [Q, Q, Q, None, f(2)], "the shape that attention gives, which is [1, 4, 2"),
    ("conv2d", [IMAGES, f(2, 3, 1, 1)], "filter has shape [2, 3, 1, 1] and groups is 1, but"),
    ("conv2d", [IMAGES, f(2, 4, 4, 1)], "the kernel is [4, 1], but with its dilations it must fit"),
    ("conv2d", [IMAGES, f(2, 4, 1, 1), None, [1, 0]], "strides[1] is 0, but it must be from 1"),
    ("pool2d", [IMAGES, [2, 2], [], [2, 0]], "each pad must be below kernel_size, which is [2, 2]"),
    ("pool2d", [IMAGES, [2, 2], [], [0]], "paddings has 1 entries, but it needs 2, or 4"),
    ("adamw", [f(2)] * 4 + [0.1, 0], "step is 0, but steps count from 1"),
    ("adamw", [f(2)] * 4 + [0.1, 1, 1], "beta1 is 1, but it must be at most 0.999999999999999"),
    ("uniform", [[2], 0, 0, 3, 2], "max is 2, but it must be at least 3"),
    ("randint", [[2], 0, 0, 2, 2], "high is 2, but it must be above low, which is 2"),
    ("gaussian", [[2], 0, 0, math.nan], "mean is nan, but it must be finite"),
    ("dropout", [f(2), 0, 0, 1.0000001], "p is 1.0000001, but it must be at most 1"),
]
# fmt: on


@pytest.mark.parametrize(("op", "arguments", "message"), REFUSED)
def test_a_call_that_breaks_a_rule_is_refused(op, arguments, message):
    with pytest.raises(tenon.InvalidArgumentError, match=f"^{op}: .*{re.escape(message)}"):
        getattr(ops, op)(*arguments)
