"""Generates text with a published model, on the backend that TENON_BACKEND selects.

    TENON_BACKEND=opencl python examples/generate_text.py "The capital of France is"

Needs torch and transformers.
"""

from __future__ import annotations

import argparse
import contextlib

import tenon.torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder"
    )
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16", "float16"])
    parser.add_argument("--tokens", type=int, default=24)
    parser.add_argument("--sample", action="store_true", help="in place of the likeliest tokens")
    parser.add_argument("--report", action="store_true", help="list the ops that had no kernel")
    options = parser.parse_args()

    device = tenon.torch.device()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype).to(device)
    prompt = tokenizer(options.prompt, return_tensors="pt").to(device)
    with tenon.torch.report() if options.report else contextlib.nullcontext() as report:
        tokens = model.generate(**prompt, max_new_tokens=options.tokens, do_sample=options.sample)
    print(tokenizer.decode(tokens[0].tolist(), skip_special_tokens=True))
    if report:
        print(report)


if __name__ == "__main__":
    main()
