"""Random ops. A seed gives the same values on every backend, but not those of PyTorch's CPU."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Generator, Tensor

from .dispatch import call, kernel, require, widened
from .module import _reserve


def _draw(op: str, out: Tensor, generator: Generator | None, *parameters: Any) -> Tensor:
    seed, offset = _reserve(generator, out.device, out.numel())
    return call(op, list(out.shape), seed, offset, *parameters, out.dtype, out=out)


def _unit(like: Tensor, generator: Generator | None) -> Tensor:
    """In [0, 1), in float32 or wider."""
    dtype = torch.float64 if like.dtype == torch.float64 else torch.float32
    return _draw("uniform", like.new_empty(like.shape, dtype=dtype), generator, 0, 1)


@kernel("uniform_")
def uniform(x: Tensor, low: float, high: float, generator: Generator | None) -> Tensor:
    require(low <= high, f"uniform_ expects from <= to, but found from={low} > to={high}")
    real = _draw("uniform", torch.view_as_real(x) if x.is_complex() else x, generator, low, high)
    real.masked_fill_(real == high, low)
    return x


@kernel("normal_")
def normal_(x: Tensor, mean: float, std: float, generator: Generator | None) -> Tensor:
    require(std >= 0, f"normal expects std >= 0.0, but found std {std}")
    real = torch.view_as_real(x) if x.is_complex() else x
    _draw("gaussian", real, generator, mean, std / math.sqrt(1 + x.is_complex()))
    return x


@kernel("normal.Tensor_Tensor", "normal.Tensor_float", "normal.float_Tensor")
def normal(mean: Any, std: Any, generator: Generator | None) -> Tensor:
    require(torch.as_tensor(std >= 0).all(), "normal expects all elements of std >= 0.0")
    return normal_(mean + std, 0, 1, generator).mul_(std).add_(mean)


@kernel("random_.from")
def random(x: Tensor, low: int, high: int | None, generator: Generator | None) -> Tensor:
    if x.is_floating_point():
        high = round(2 / torch.finfo(x.dtype).eps) + 1 if high is None else high
    else:
        is_bool = x.dtype == torch.bool
        least, most = (0, 1) if is_bool else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        high = min(most + 1, 2**63 - 1) if high is None else high
        require(
            least <= low and high - 1 <= most, f"[{low}, {high}) is out of bounds for {x.dtype}"
        )
    require(low < high, f"random_ expects 'from' to be less than 'to', but got {low} and {high}")
    return x.copy_(_draw("randint", x.new_empty(x.shape, dtype=torch.int64), generator, low, high))


kernel("random_.to")(lambda x, high, generator: random(x, 0, high, generator))
kernel("random_")(lambda x, generator: random(x, 0, None, generator))


@kernel("bernoulli_.float", "bernoulli_.Tensor")
def bernoulli(x: Tensor, p: Any, generator: Generator | None) -> Tensor:
    require(isinstance(p, Tensor) or 0 <= p <= 1, "bernoulli_ expects p to be in [0, 1]")
    return x.copy_(_unit(x, generator) < (p.to(x.device) if isinstance(p, Tensor) else p))


kernel("bernoulli.out")(lambda p, generator, out: bernoulli(out.resize_(p.shape), p, generator))


@kernel("exponential_")
def exponential(x: Tensor, rate: float, generator: Generator | None) -> Tensor:
    require(rate > 0, f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    # Never 0, since sampling divides by it.
    return x.copy_(_unit(x, generator).clamp_(min=2**-25).neg_().log1p_().div_(-rate))


@kernel("randperm.generator_out")
def randperm(count: int, generator: Generator | None, out: Tensor) -> Tensor:
    keys = random(out.new_empty(count, dtype=torch.int64), 0, None, generator)
    return out.resize_(count).copy_(keys.argsort())


@kernel("multinomial")
def multinomial(p: Tensor, count: int, replacement: bool, generator: Generator | None) -> Tensor:
    require(p.dim() in (1, 2), "prob_dist must be 1 or 2 dim")
    require(p.is_floating_point(), f"multinomial takes floating-point input, but got {p.dtype}")
    require(count > 0, "cannot sample n_sample <= 0 samples")
    p = widened(p)
    totals = p.sum(-1)
    require(
        (p >= 0).all() & ((totals > 0) & (totals < math.inf)).all(),
        "probability tensor contains either `inf`, `nan` or element < 0, or sums to 0",
    )
    if replacement and count > 1:
        edges = p.cumsum(-1)
        points = 1 - _unit(p.new_empty((*p.shape[:-1], count)), generator)
        return torch.searchsorted(edges, points * edges[..., -1:])
    scores = p / exponential(torch.empty_like(p), 1, generator)
    return scores.argmax(-1, True) if count == 1 else scores.topk(count).indices


@kernel("native_dropout")
def dropout(x: Tensor, p: float, is_training: bool | None) -> tuple[Tensor, ...]:
    chance = 0 if is_training is False else p
    return tuple(call("dropout", x, *_reserve(None, x.device, x.numel()), chance))
