"""Training gives the losses that Paddle's CPU gives."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from compare import DEVICE, to_static
from numpy.testing import assert_allclose

STEPS = 6


def lenet(rng):
    images = rng.normal(size=[8, 1, 28, 28]).astype("float32")
    return paddle.vision.models.LeNet(), paddle.optimizer.Adam, 1e-3, images


def transformer(rng):
    layer = paddle.nn.TransformerEncoderLayer(16, 4, 32, dropout=0.0)
    return layer, paddle.optimizer.Adam, 1e-2, rng.normal(size=[3, 5, 16]).astype("float32")


def sparse_embedding(rng):
    layer = paddle.nn.Embedding(50, 6, sparse=True)
    return layer, paddle.optimizer.SGD, 2.0, rng.integers(0, 20, [4, 7])


def train(device, build, loss_name, static, seed):
    rng = np.random.default_rng(seed)
    paddle.set_device(device)
    model, optimizer, rate, batch = build(rng)
    for weight in model.parameters():
        weight.set_value(rng.normal(0, 0.15, weight.shape).astype("float32"))
    optimizer = optimizer(rate, parameters=model.parameters())
    model = to_static(model) if static else model
    batch = paddle.to_tensor(batch)
    shape = model(batch).shape
    targets = {
        "mse_loss": rng.normal(size=shape).astype("float32"),
        "cross_entropy": rng.integers(0, shape[-1], shape[:-1]),
    }
    losses = []
    for _ in range(STEPS):
        loss = getattr(F, loss_name)(model(batch), paddle.to_tensor(targets[loss_name]))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        assert loss.place.is_custom_place() == (device != "cpu")
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("loss_name", ["mse_loss", "cross_entropy"])
@pytest.mark.parametrize("build", [lenet, transformer, sparse_embedding])
def test_the_losses_match_the_cpus(rng, static, build, loss_name):
    call = build, loss_name, static, rng.integers(1 << 30)
    losses = train(DEVICE, *call)
    assert losses[-1] < losses[0]
    assert_allclose(losses, train("cpu", *call), rtol=1e-3)


def test_a_layer_trains_with_dropout_and_a_mask_under_the_default_to_static():
    paddle.seed(1)
    model = to_static(paddle.nn.TransformerEncoderLayer(16, 4, 32), full_graph=False)
    optimizer = paddle.optimizer.Adam(1e-2, parameters=model.parameters())
    x, target = paddle.randn([3, 5, 16]), paddle.randn([3, 5, 16])
    mask = paddle.to_tensor(np.tri(5, dtype=bool))
    losses = []
    for _ in range(STEPS):
        loss = F.mse_loss(model(x, mask), target)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())
    assert losses[-1] < 0.9 * losses[0]
