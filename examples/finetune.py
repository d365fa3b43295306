"""Fine-tunes a language model on a text file, on the backend that TENON_BACKEND selects.

    python examples/finetune.py notes.txt -o tuned
    torchrun --nproc-per-node 2 examples/finetune.py notes.txt -o tuned

Several processes share each batch, and reach the same weights as one if dropout is off. Needs torch
and transformers.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import tenon.torch
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path, help="in UTF-8")
    parser.add_argument("-o", "--output", required=True, help="a folder for the tuned model")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="or a folder")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--batch", type=int, default=4, help="passages in a step, in all")
    parser.add_argument("--length", type=int, default=64, help="tokens in a passage")
    parser.add_argument("--rate", type=float, default=5e-5)
    options = parser.parse_args()
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if options.batch % processes:
        parser.error(f"--batch is {options.batch}, but {processes} processes must share it evenly")

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    ids = torch.tensor(
        tokenizer(options.text.read_text(encoding="utf-8-sig"), verbose=False).input_ids
    )
    if len(ids) < options.length:
        parser.error(f"{options.text} has {len(ids)} tokens, but --length is {options.length}")
    passages = ids.unfold(0, options.length, 1)

    device = tenon.torch.device()
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).to(device)
    trained = model.train()
    if processes > 1:
        torch.distributed.init_process_group("gloo")
        trained = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.rate)
    order = torch.Generator().manual_seed(0)
    for step in range(options.steps):
        chosen = torch.randint(len(passages), (options.batch,), generator=order)
        batch = passages[chosen[rank::processes]].to(device)
        loss = trained(batch, labels=batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if rank == 0:
            print(f"step {step}: loss {loss.item():.4f}")

    if rank == 0:
        model.cpu().save_pretrained(options.output)
        tokenizer.save_pretrained(options.output)
    if processes > 1:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
