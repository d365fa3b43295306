"""PyTorch's own OpInfo entries in float32, on a Tenon device against PyTorch's CPU.

Usage: opinfo.py DEVICE [--every N --seed S] [--only PATTERN] [--samples N]

Prints each entry that differs or falls back, with the reason, and fails if a difference is not in
known.txt or the figures are short of the targets.
"""

import argparse
import re
import sys
import warnings
from pathlib import Path

import tenon
import tenon.torch
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

AGREEING = 0.98
ON_DEVICE = 420


def is_seeded(entry):
    return (
        "wrapper_set_seed" in entry.op.__code__.co_names if hasattr(entry.op, "__code__") else False
    )


def moved(value, device):
    """The same layout over a copy of the whole storage, which as_strided may look at."""
    if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
        return device
    if not isinstance(value, torch.Tensor):
        return value
    plain = value.detach()
    if plain.layout != torch.strided or plain.is_conj():
        return plain.to(device, copy=True).requires_grad_(value.requires_grad)
    whole = plain.new_empty(0).set_(plain.untyped_storage()).to(device, copy=True)
    copy = whole.as_strided(plain.shape, plain.stride(), plain.storage_offset())
    return copy.detach().requires_grad_(value.requires_grad)


def forward(entry, sample, device):
    given = (sample.input, *sample.args)
    args, kwargs = tree_map(lambda value: moved(value, device), (given, sample.kwargs))
    if entry.name == "tensor_split":  # whose indices must be on the CPU
        args = (args[0], *given[1:])
    inputs = [x for x in tree_leaves((args, kwargs)) if getattr(x, "requires_grad", False)]
    return inputs, entry.op(*args, **kwargs)


def backward(sample, inputs, results):
    results = tree_leaves(sample.output_process_fn_grad(results))
    results = [x for x in results if getattr(x, "requires_grad", False)]
    if not results or not inputs:
        return []
    source = torch.Generator().manual_seed(0)
    seeds = [torch.randn(x.shape, dtype=x.dtype, generator=source).to(x.device) for x in results]
    return torch.autograd.grad(results, inputs, seeds, allow_unused=True)


def compare(ours, theirs):
    for one, other in zip(tree_leaves(ours), tree_leaves(theirs), strict=True):
        one = one.detach().cpu() if isinstance(one, torch.Tensor) else one
        if one is not None or other is not None:
            torch.testing.assert_close(one, other, rtol=1e-4, atol=1e-4, equal_nan=True)


def fallbacks():
    return {(each["op"], each["dtype"]): each["count"] for each in tenon.fallbacks()}


def check(entry, device, most):
    """What fell back on the way forward, and the first difference in each direction."""
    fell, wrong = set(), {}
    torch.manual_seed(0)
    samples = list(entry.sample_inputs("cpu", torch.float32, requires_grad=entry.supports_autograd))
    for sample in samples[:: -(-len(samples) // most) if most and samples else 1]:
        direction = "forward"
        try:
            their_inputs, theirs = forward(entry, sample, torch.device("cpu"))
            before = fallbacks()
            our_inputs, ours = forward(entry, sample, device)
            fell |= {kind[0] for kind, count in fallbacks().items() if count != before.get(kind)}
            compare(ours, theirs)
            direction = "backward"
            compare(backward(sample, our_inputs, ours), backward(sample, their_inputs, theirs))
        except Exception as error:
            wrong.setdefault(direction, " ".join(f"{type(error).__name__}: {error}".split())[:240])
    return fell, wrong


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("device")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    device = tenon.torch.device(options.device)
    lines = Path(__file__).with_name("known.txt").read_text().splitlines()
    known = {line.split()[0] for line in lines if line and not line.startswith("#")}

    entries = [
        entry
        for entry in op_db
        if torch.float32 in entry.supported_dtypes("cpu")
        and not is_seeded(entry)
        and "empty" not in entry.name
    ]
    chosen = [entry for entry in entries if re.search(options.only, entry.full_name)]
    chosen = chosen[options.seed % options.every :: options.every]
    differing, on_device = set(), 0
    for entry in chosen:
        fell, wrong = check(entry, device, options.samples)
        for direction, reason in wrong.items():
            print(f"differs {entry.full_name} {direction}: {reason}", flush=True)
            differing.add(entry.full_name)
        if fell:
            print(f"falls back {entry.full_name}: {', '.join(sorted(fell))}", flush=True)
        on_device += not fell and "forward" not in wrong

    agreeing = len(chosen) - len(differing)
    print(f"Of {len(chosen)} entries, {agreeing} agree, and {on_device} forward with no fallback.")
    if differing - known:
        sys.exit(f"Not in known.txt: {', '.join(sorted(differing - known))}")
    if chosen == entries and (agreeing < AGREEING * len(entries) or on_device < ON_DEVICE):
        sys.exit(f"The targets are {AGREEING:.0%} and {ON_DEVICE}.")


if __name__ == "__main__":
    main()
