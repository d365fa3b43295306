"""Trains a small 3-D network in PyTorch, with its padding done by Tenon on the selected backend.

The network learns one step of heat flow in a box whose opposite faces meet, so it pads circularly.
"""

from __future__ import annotations

from collections.abc import Callable

import tenon
import tenon.torch
import torch

Pad = Callable[[torch.Tensor], torch.Tensor]


def wrap(volume: torch.Tensor) -> torch.Tensor:
    return tenon.torch.pad3d(volume, [1, 1, 1, 1, 1, 1], mode="circular")


class Network(torch.nn.Module):
    def __init__(self, pad: Pad) -> None:
        super().__init__()
        self.pad = pad
        self.first = torch.nn.Conv3d(1, 4, 3)
        self.second = torch.nn.Conv3d(4, 1, 3)

    def forward(self, volume: torch.Tensor) -> torch.Tensor:
        # The first layer gets its gradient through the second padding.
        hidden = torch.tanh(self.first(self.pad(volume)))
        return self.second(self.pad(hidden))


def heat_step(volume: torch.Tensor) -> torch.Tensor:
    neighbours = sum(volume.roll(shift, axis) for shift in (-1, 1) for axis in (2, 3, 4))
    return 0.4 * volume + 0.1 * neighbours


def train(pad: Pad, steps: int) -> list[float]:
    """Returns the loss before each step."""
    torch.manual_seed(0)
    network = Network(pad)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    losses = []
    for _ in range(steps):
        volume = torch.randn(4, 1, 6, 6, 6)
        loss = torch.nn.functional.mse_loss(network(volume), heat_step(volume))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    print(f"padding on {tenon.current_device()}")
    for step, loss in enumerate(train(wrap, 60), 1):
        if step == 1 or step % 10 == 0:
            print(f"step {step:2}: loss {loss:.4f}")


if __name__ == "__main__":
    main()
