"""Trains PaddlePaddle's LeNet on the device that TENON_BACKEND selects.

The images are made up: each class is a fixed pattern under noise.
"""

from __future__ import annotations

import argparse

import numpy as np
import tenon.paddle

PLACE = tenon.paddle.device()

import paddle  # noqa: E402  Paddle takes new devices only as it starts.

BATCH = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--static", action="store_true", help="compile the model with to_static")
    options = parser.parse_args()

    paddle.set_device(PLACE)
    paddle.seed(0)
    model = paddle.vision.models.LeNet()
    optimizer = paddle.optimizer.Adam(1e-3, parameters=model.parameters())
    if options.static:
        model = paddle.jit.to_static(model, full_graph=True)

    random = np.random.default_rng(0)
    patterns = random.standard_normal((10, 1, 28, 28), np.float32)
    for step in range(options.steps):
        labels = random.integers(0, 10, BATCH)
        images = patterns[labels] + random.standard_normal((BATCH, 1, 28, 28), np.float32) / 2
        scores = model(paddle.to_tensor(images))
        loss = paddle.nn.functional.cross_entropy(scores, paddle.to_tensor(labels))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % 10 == 0 or step == options.steps - 1:
            print(f"step {step:3}  loss {loss.item():.4f}")
    print(f"{tenon.current_device()} is {PLACE}; fallbacks: {len(tenon.fallbacks())}")


if __name__ == "__main__":
    main()
