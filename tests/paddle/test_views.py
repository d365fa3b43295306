"""Views alias as they do on Paddle's CPU."""

import paddle
import pytest
from compare import assert_matches, draw

VIEWS = {
    "reshape": lambda x: x.reshape([-1]),
    "flatten": lambda x: x.flatten(1),
    "unsqueeze": lambda x: x.unsqueeze(1),
    "row": lambda x: x[1],
    "element": lambda x: x[1, 2, 3],
    "columns": lambda x: x[:, :, 1:3],
    "steps": lambda x: x[::-1, ::2],
    "transpose": lambda x: x.transpose([2, 0, 1]),
    "view_of_a_view": lambda x: x.transpose([2, 0, 1])[1:, 0],
    "diagonal": lambda x: x.diagonal(0, 1, 2),
    "as_strided": lambda x: x.as_strided([2, 3], [1, 5], 8),
    "unfold": lambda x: x.unfold(2, 2, 2),
    "split": lambda x: x.split(2, 2)[1],
    "unbind": lambda x: x.unbind(1)[2],
}
WRITES = {
    "scale_": lambda v: v.scale_(2, 1),
    "add_": lambda v: v.add_(paddle.ones(v.shape)),
    "multiply_": lambda v: v.multiply_(v),
    "tanh_": lambda v: v.tanh_(),
    "clip_": lambda v: v.clip_(-1, 1),
    "softmax_": paddle.nn.functional.softmax_,
    "fill_": lambda v: v.fill_(7),
    "zero_": lambda v: v.zero_(),
    "setitem": lambda v: v.__setitem__(..., 3),
    "assign": lambda v: paddle.assign(v * 3, v),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("view", VIEWS)
def test_a_write_through_a_view_reaches_its_base(rng, view, write):
    def function(x):
        part = VIEWS[view](x)
        WRITES[write](part)
        return x, part

    assert_matches(function, draw(rng, [2, 3, 4]), gradients=False)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_sees_a_write_to_its_base(rng, view):
    def function(x):
        part = VIEWS[view](x)
        x.scale_(2)
        return part

    assert_matches(function, draw(rng, [2, 3, 4]), gradients=False)


@pytest.mark.parametrize("view", VIEWS)
def test_gradients_flow_through_a_view(rng, view):
    assert_matches(lambda x: VIEWS[view](x).tanh(), draw(rng, [2, 3, 4]))


def test_operands_may_overlap_the_output(rng):
    def function(x, y):
        x[1:].add_(x[:-1].clone())
        y.add_(y.t())
        return x, y

    assert_matches(function, draw(rng, [6]), draw(rng, [3, 3]), gradients=False)


def test_an_op_in_place_may_change_the_dtype(rng):
    def function(x, y, z):
        return x.cast_("int64"), y.less_than_(z)

    assert_matches(function, *draw(rng, [3, 5]), gradients=False)
