"""Every other kernel of the adapter, against Paddle's CPU."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from compare import DEVICE, assert_matches, draw, needs, results, to_static
from numpy.testing import assert_allclose, assert_array_equal

CUBE = [2, 3, 4]
IMAGES = [2, 4, 7, 6]


def each(names, *shapes):
    return {
        name: (getattr(paddle, name, None) or getattr(F, name), *shapes) for name in names.split()
    }


def assign(index, value=None):
    def function(x, *given):
        y = x.clone()
        if paddle.in_dynamic_mode():
            y[index] = given[0] if given else value
            return y
        return paddle.static.setitem(y, index, given[0] if given else value)

    return function


def clip_by_global_norm(*grads):
    clip = paddle.nn.ClipGradByGlobalNorm(0.5)
    run = clip._dygraph_clip if paddle.in_dynamic_mode() else clip._pir_clip
    return [grad for _, grad in run([(grad, grad * 2) for grad in grads])]


def batch_norm(training, layout):
    def function(x, mean, variance, scale, bias):
        mean, variance = mean.detach().clone(), variance.detach().abs()
        y = F.batch_norm(x, mean, variance, scale, bias, training, 0.8, data_format=layout)
        return y + (mean.sum() + variance.sum()).detach()

    return function


# Each is a function and its inputs: the shape of a float32 one, or a shape and a dtype.
WITH_GRADIENTS = {
    **each("abs exp relu sigmoid silu tanh gelu square softmax log_softmax", CUBE),
    **each("add subtract multiply divide", [2, 1, 4], [3, 1]),
    "scalars": (lambda x: (2 - x * 3 + 1) / 7 - 1 / x, CUBE),
    "rank_0": (lambda x, y: (x * y).sum() + x.mean(), [], [3]),
    "scale_after_bias": (lambda x: paddle.scale(x, 2, 3, bias_after_scale=False), CUBE),
    "log_sqrt_pow": (lambda x: [x.abs().log(), x.abs().sqrt(), x**3, x**0], CUBE),
    "tensor_exponent": (lambda x, y: x.abs() ** y, CUBE, [4]),
    "gelu_tanh": (lambda x: F.gelu(x, True), CUBE),
    "where": (paddle.where, (CUBE, "bool"), [4], CUBE),
    "add_n": (lambda x, y: paddle.add_n([x, y, x]), CUBE, CUBE),
    "clone": (lambda x: x.clone(), CUBE),
    "reshape": (lambda x: x.reshape([4, -1]).unsqueeze([0, 2]).squeeze(0), CUBE),
    "transpose": (lambda x: x.transpose([2, 0, 1]) * 2, CUBE),
    "expand": (lambda x: x.expand([5, -1, 3, 4]), [2, 1, 4]),
    "slice": (lambda x: [x[1, 1:], x[:, -1], x[..., -9:2], x[1, 2, 3]], CUBE),
    "strided_slice": (lambda x: [x[:, ::2], x[::-1, 2:0:-1, 1::2]], CUBE),
    "concat": (lambda *x: paddle.concat(x, -2), CUBE, [2, 0, 4], [2, 1, 4]),
    "split": (lambda x: [*x.split([1, -1], 1), *x.split(2, -1)], CUBE),
    "unstack": (lambda x: paddle.unstack(x, 1), CUBE),
    "sum": (lambda x: [x.sum(), x.sum([0, -1]), x.sum(1, keepdim=True)], CUBE),
    "mean": (lambda x: [x.mean(), x.mean([0, -1]), x.mean(1, keepdim=True)], CUBE),
    "matmul": (paddle.matmul, [2, 1, 3, 4], [1, 5, 4, 2]),
    "matmul_weight": (paddle.matmul, CUBE, [4, 5]),
    "matmul_flip_x": (lambda x, y: paddle.matmul(x, y, True), CUBE, [3, 5]),
    "matmul_flip_y": (lambda x, y: paddle.matmul(x, y, False, True), CUBE, [5, 4]),
    "matmul_flip_both": (lambda x, y: paddle.matmul(x, y, True, True), CUBE, [2, 5, 3]),
    "matmul_vectors": (lambda m, v, w: [m @ v, w @ m, v @ v], CUBE, [4], [3]),
    "matmul_flip_vectors": (
        lambda m, v, w: [paddle.matmul(m, w, True), paddle.matmul(v, m, False, True)],
        CUBE,
        [4],
        [3],
    ),
    "linear": (F.linear, CUBE, [4, 5], [5]),
    "linear_one_bias": (F.linear, [3, 4], [4, 5], [1]),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, [3, 4], w, b), CUBE, [12], [12]),
    "layer_norm_plain": (lambda x: F.layer_norm(x, [4]), CUBE),
    "batch_norm": (batch_norm(True, "NCHW"), IMAGES, *[[4]] * 4),
    "batch_norm_fixed": (batch_norm(False, "NHWC"), IMAGES, *[[6]] * 4),
    "dropout_in_test": (lambda x: F.dropout(x, 0.3, None, False, mode="downscale_in_infer"), CUBE),
    "mse_loss": (F.mse_loss, CUBE, CUBE),
    "cross_entropy": (F.cross_entropy, [5, 9], ([5], "int64")),
    "cross_entropy_ignoring": (
        lambda x, label: F.cross_entropy(x, label, ignore_index=3),
        [20, 9],
        ([20, 1], "int32"),
    ),
    "cross_entropy_axis": (
        lambda x, label: F.cross_entropy(x, label, axis=1, reduction="none"),
        [2, 9, 3, 4],
        ([2, 3, 4], "int64"),
    ),
    "cross_entropy_soft": (
        lambda x, label: F.cross_entropy(x, F.softmax(label).detach(), soft_label=True),
        CUBE,
        CUBE,
    ),
    "conv2d": (lambda *x: F.conv2d(*x, 2, [1, 2], [1, 2], 2), IMAGES, [6, 2, 3, 2], [6]),
    "conv2d_same": (lambda *x: F.conv2d(*x, None, 2, "SAME", 1, 1, "NHWC"), IMAGES, [3, 6, 3, 2]),
    "conv2d_uneven": (lambda *x: F.conv2d(*x, padding=[0, 1, 2, 0]), IMAGES, [3, 4, 2, 2]),
    "conv2d_depthwise": (lambda *x: F.conv2d(*x, groups=4), IMAGES, [8, 1, 3, 3]),
    "max_pool2d": (lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), IMAGES),
    "max_pool2d_same": (lambda x: F.max_pool2d(x, 2, 2, "SAME", data_format="NHWC"), IMAGES),
    "avg_pool2d": (lambda x: [F.avg_pool2d(x, 3, 2, 1, True, e) for e in (True, False)], IMAGES),
    "adaptive_pool2d": (lambda x: F.adaptive_avg_pool2d(x, [1, 3]), IMAGES),
}
INTEGERS = (CUBE, "int64"), ([4], "int64")
WITHOUT_GRADIENTS = {
    **each("ceil cos erf expm1 floor isnan reciprocal sign sin trunc leaky_relu", CUBE),
    **each("maximum minimum remainder", CUBE, [4]),
    **each("bitwise_and bitwise_or bitwise_xor floor_divide pow", *INTEGERS),
    **each("equal not_equal less_than less_equal greater_than greater_equal", *INTEGERS),
    **each("logical_and logical_or logical_xor", (CUBE, "bool"), ([4], "bool")),
    "not": (lambda x: [~x, paddle.logical_not(x - 3)], (CUBE, "int32")),
    "log1p_rsqrt": (lambda x: [x.abs().log1p(), x.abs().rsqrt()], CUBE),
    "integer_scalars": (lambda x: [x * 3 - 2, x**2, x.clip(2, 5)], (CUBE, "int32")),
    "clip": (lambda x: x.clip(-1), CUBE),
    "global_norm": (clip_by_global_norm, CUBE, [4]),
    "cast": (lambda x: [x.astype("int32"), x.astype("int64").astype("bool")], CUBE),
    "extremes": (lambda x: [x.max(), x.min([0, 2], True), x.prod(1)], CUBE),
    "counts": (lambda x: [x.sum(1), x.any(), x.all(-1), x.any(0, keepdim=True)], (CUBE, "bool")),
    "truth_of_numbers": (lambda x: [x.trunc().all(1), x.trunc().any()], CUBE),
    "argmax": (lambda x: [x.argmax(), x.argmax(1, True), x.argmin(-1, dtype="int32")], CUBE),
    "cumsum": (lambda x: [x.cumsum(), x.cumsum(-2)], CUBE),
    "sort": (lambda x: [x.sort(1), x.argsort(-1, True), *x.topk(2, 1, False)], CUBE),
    "arange": (lambda x: [paddle.arange(5), paddle.arange(1, x, 2)], ([], "int64")),
    "constants": (lambda x: x + paddle.assign(np.float32([1, 2, 3, 4])), CUBE),
    "assign_number": (assign(np.s_[1, ::2], 5), CUBE),
    "assign_tensor": (assign(np.s_[:, -1, 1:]), CUBE, [2, 1]),
    "assign_with_new_axis": (assign(np.s_[:, None, 1, ::-1]), CUBE, [2, 1, 4]),
    "assign_with_leading_ones": (assign(np.s_[0, 1]), CUBE, [1, 1, 4]),
}


def inputs(rng, specs):
    return [draw(rng, *spec) if isinstance(spec, tuple) else draw(rng, spec) for spec in specs]


@pytest.mark.parametrize("name", [*WITH_GRADIENTS, *WITHOUT_GRADIENTS])
def test_matches_the_cpu(rng, static, name):
    function, *specs = WITH_GRADIENTS.get(name) or WITHOUT_GRADIENTS[name]
    assert_matches(function, *inputs(rng, specs), static=static, gradients=name in WITH_GRADIENTS)


def test_a_power_of_0_has_finite_gradients(static):
    assert_matches(paddle.pow, np.float32([0, 0, 0, 2]), np.float32([0, 1, 2.5, 0]), static=static)


def test_a_soft_label_may_pass_over_a_masked_logit(static):
    def loss(logits, label):
        return F.cross_entropy(logits, label.detach(), soft_label=True)

    assert_matches(loss, np.float32([[0, -np.inf, 1]]), np.float32([[0.5, 0, 0.5]]), static=static)


# Each is a function, its input, and the results on Tenon and on Paddle's CPU.
DEPARTURES = {
    "relu": (F.relu, [np.nan], np.nan, 0),
    "sign": (paddle.sign, [np.nan], 0, np.nan),
    "argmax": (lambda x: [x.argmax(), (-x).argmin()], [1, 2, np.nan], 2, 1),
    "cast": (lambda x: x.astype("uint8"), [-1], 0, 255),
    "log_softmax": (lambda x: F.log_softmax(x)[0], [0, 200], -200, -64),
    "cross_entropy": (lambda x: F.cross_entropy(x, paddle.to_tensor([0])), [[0, 200]], 200, 64),
    "batch_norm": (lambda x: paddle.nn.BatchNorm1D(1)(x), [[3]], 0, 3),
}


@pytest.mark.parametrize("name", DEPARTURES)
def test_a_documented_departure(name):
    function, x, ours, theirs = DEPARTURES[name]
    for device, expected in (DEVICE, ours), ("cpu", theirs):
        assert_allclose(results(device, function, [np.float32(x)], False, False), expected, 1e-6)


def test_random_values_follow_the_seed_and_their_distribution():
    def sample():
        shape = [20000]
        tensors = paddle.uniform(shape, min=2, max=4), paddle.normal(1, 3, shape)
        return [x.numpy() for x in (*tensors, paddle.randint(3, 7, shape))]

    paddle.seed(5)
    first, second = sample(), sample()
    paddle.seed(5)
    assert_array_equal(sample(), first)
    assert not any(np.array_equal(a, b) for a, b in zip(first, second))
    uniform, normal, integers = first
    assert_allclose([uniform.min(), uniform.mean(), uniform.max()], [2, 3, 4], atol=0.03)
    assert_allclose([normal.mean(), normal.std()], [1, 3], atol=0.1)
    assert set(integers) == {3, 4, 5, 6}


@pytest.mark.parametrize(("mode", "kept"), [("upscale_in_train", 4 / 3), ("downscale_in_infer", 1)])
def test_dropout_and_its_gradient_share_a_mask(static, mode, kept):
    def drop(x):
        return F.dropout(x, 0.25, mode=mode)

    paddle.seed(5)
    x = paddle.ones([20000])
    x.stop_gradient = False
    y = (to_static(drop) if static else drop)(x)
    y.backward()
    assert_allclose(np.unique(y.numpy()), [0, kept], rtol=1e-6)
    assert_allclose((y.numpy() == 0).mean(), 0.25, atol=0.02)
    assert_allclose(x.grad.numpy(), y.numpy(), rtol=1e-6)


def optimise(device, name, options, start, gradients, dtype="float32"):
    paddle.set_device(device)
    weight = paddle.create_parameter(start.shape, dtype)
    weight.set_value(start.astype(dtype))
    optimizer = getattr(paddle.optimizer, name)(0.05, parameters=[weight], **options)
    for gradient in gradients:
        weight.grad = paddle.to_tensor(gradient.astype(dtype))
        optimizer.step()
    return weight.numpy()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"weight_decay": 0.1}),
        ("Adam", {"beta1": 0.7, "epsilon": 0.1, "weight_decay": 0.1}),
        ("Adam", {"beta1": 0.0}),
        ("AdamW", {"weight_decay": 0.3}),
    ],
)
def test_optimisers_match_the_cpu(rng, name, options):
    call = name, options, draw(rng, [3, 4]), draw(rng, [6, 3, 4])
    assert_allclose(optimise(DEVICE, *call), optimise("cpu", *call), atol=1e-5)


@needs("float16")
def test_adam_steps_a_float16_weight_that_has_no_master(rng):
    call = "Adam", {}, draw(rng, [3, 4]), draw(rng, [3, 3, 4])
    assert_allclose(optimise(DEVICE, *call, "float16"), optimise("cpu", *call), atol=1e-2)


def test_adam_takes_a_sparse_gradient_as_the_dense_one(rng):
    table, batches = draw(rng, [9, 3]), rng.integers(0, 6, [4, 5])

    def train(device, sparse, **options):
        paddle.set_device(device)
        layer = paddle.nn.Embedding(*table.shape, sparse=sparse)
        layer.weight.set_value(table)
        optimizer = paddle.optimizer.Adam(0.1, parameters=layer.parameters(), **options)
        for ids in batches:
            layer(paddle.to_tensor(ids)).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        return layer.weight.numpy()

    assert_allclose(train(DEVICE, True), train("cpu", False), atol=1e-5)
    with pytest.raises(NotImplementedError, match="needs lazy_mode=False"):
        train(DEVICE, True, lazy_mode=True)


@needs("float16")
@pytest.mark.parametrize("name", ["SGD", "AdamW"])
def test_a_master_weight_gathers_steps_too_small_for_float16(name):
    start, gradients = np.full([4], 1024, "float32"), np.ones([30, 4], "float32")
    options = {"multi_precision": True, "weight_decay": 0.0}
    assert_allclose(optimise(DEVICE, name, options, start, gradients, "float16"), 1022.5)
