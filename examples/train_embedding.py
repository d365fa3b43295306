"""Trains an embedding table with sparse updates, on the backend that TENON_BACKEND selects.

Each word has a hidden vector. The model sees bags of words, and learns to predict the mean of each
bag's vectors. The table stays on the device, and a step touches only the rows of its batch.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator

import numpy as np
import tenon
from numpy.typing import NDArray

WIDTH = 16
BATCH = 64
BAG = 4
RATE = 32.0

Floats = NDArray[np.float32]


def first_table(height: int) -> Floats:
    return np.random.default_rng(0).standard_normal((height, WIDTH), np.float32) * np.float32(0.1)


def batches(height: int, steps: int) -> Iterator[tuple[NDArray[np.int64], Floats]]:
    """Word ids and targets. A few words are common and most are rare, so ids repeat in a batch."""
    random = np.random.default_rng(1)
    hidden = random.standard_normal((height, WIDTH), np.float32)
    for _ in range(steps):
        ids = (random.zipf(1.3, (BATCH, BAG)) - 1) % height
        yield ids, hidden[ids].mean(axis=1)


def train(height: int, steps: int) -> tuple[list[float], Floats]:
    """Returns the loss before each step, and the trained table."""
    table = tenon.from_dlpack(first_table(height), device=tenon.current_device())
    losses = []
    for ids, targets in batches(height, steps):
        vectors = tenon.ops.embedding(ids, table).numpy()
        errors = vectors.mean(axis=1) - targets
        losses.append(float(np.mean(errors**2)))

        slopes = np.broadcast_to(errors[:, None] * (2 / errors.size / BAG), vectors.shape)
        gradient = tenon.ops.embedding_sparse_grad(ids, table, slopes)
        tenon.ops.sgd_dense_param_sparse_grad(table, RATE, gradient, out=table)
    return losses, table.numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--height", type=int, default=100_000, help="rows in the table")
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    losses, _ = train(arguments.height, arguments.steps)
    print(f"trained {arguments.height} rows on {tenon.current_device()}")
    for step, loss in enumerate(losses, 1):
        if step == 1 or step % 50 == 0:
            print(f"step {step:4}: loss {loss:.4f}")


if __name__ == "__main__":
    main()
