"""Published models: the same script on Tenon's device and on PyTorch's CPU.

Usage, for the peak memory of one in a process of its own: models.py NAME tenon|torch
"""

from __future__ import annotations

import ctypes
import functools
import gc
import json
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tenon
import tenon.torch
import torch
import transformers as hf
from timing import Figure, take_turns, timer_for, with_plain_malloc

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GPT2 = "distilbert/distilgpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Run = Callable[[], Any]
# ONNX Runtime's threads spin for longer than OpenMP's.
PAUSE_SECONDS = 0.1


def load(kind: Any, name: str, device: Any) -> Any:
    """In evaluation mode, which also trains with dropout off."""
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    torch.manual_seed(0)
    return kind.from_pretrained(name, dtype=torch.float32).to(device)


def tokens(rows: int, length: int, device: Any) -> dict[str, Any]:
    ids = torch.randint(1000, 20000, (rows, length), generator=torch.Generator().manual_seed(0))
    return {"input_ids": ids.to(device), "attention_mask": torch.ones_like(ids).to(device)}


def infer(model: Any, inputs: dict[str, Any]) -> Any:
    with torch.no_grad():
        return model(**inputs)[0].cpu()


def embed(rows: int, length: int, device: Any) -> Run:
    model = load(hf.AutoModel, MINILM, device)
    return functools.partial(infer, model, tokens(rows, length, device))


def generate(name: str, device: Any) -> Run:
    model, inputs = load(hf.AutoModelForCausalLM, name, device), tokens(1, 16, device)
    return lambda: model.generate(
        **inputs, max_new_tokens=16, min_new_tokens=16, do_sample=False
    ).cpu()


def classify(device: Any) -> Run:
    model = load(hf.AutoModelForImageClassification, "microsoft/resnet-50", device)
    return functools.partial(infer, model, {"pixel_values": torch.randn(1, 3, 224, 224).to(device)})


def train(device: Any) -> Run:
    model, inputs = load(hf.AutoModelForCausalLM, GPT2, device), tokens(2, 64, device)
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> Any:
        loss = model(**inputs, labels=inputs["input_ids"]).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach().cpu()

    return lambda: torch.stack([step() for _ in range(3)])


MODELS: dict[str, Callable[[Any], Run]] = {
    "minilm/1x16": functools.partial(embed, 1, 16),
    "minilm/8x128": functools.partial(embed, 8, 128),
    "distilgpt2/generate": functools.partial(generate, GPT2),
    "smollm2/generate": functools.partial(generate, SMOL),
    "resnet50": classify,
    "distilgpt2/train": train,
}


def devices() -> dict[str, Any]:
    return {"tenon": tenon.torch.device(), "torch": torch.device("cpu")}


def in_turns(name: str, runs: dict[str, Run], rounds: int = 7) -> dict[str, Any]:
    """Takes Tenon's run and one peer's."""
    ours, theirs = (torch.as_tensor(run()).cpu().double() for run in runs.values())
    if not torch.allclose(ours, theirs, rtol=1e-3 * ours.frac().any().item(), atol=1e-3):
        raise SystemExit(f"{name}: the results differ by {(ours - theirs).abs().max()}")
    timers = {side: timer_for(run) for side, run in runs.items()}
    return {"name": name, **take_turns(timers, rounds, PAUSE_SECONDS, always=True)}


def on_torch(name: str) -> dict[str, Any]:
    return in_turns(name, {side: MODELS[name](device) for side, device in devices().items()})


def on_onnxruntime(rows: int, length: int) -> dict[str, Any]:
    import onnxruntime
    import tenon.onnxruntime
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    ours = tenon.onnxruntime.session(path)
    theirs = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feed = {name: each.numpy() for name, each in tokens(rows, length, "cpu").items()}
    feed["token_type_ids"] = 0 * feed["input_ids"]
    runs = {
        "tenon": lambda: ours.run(None, feed)[0],
        "onnxruntime": lambda: theirs.run(None, feed)[0],
    }
    return in_turns(f"minilm/{rows}x{length}", runs, 15)


def small_add() -> dict[str, Figure]:
    operands = {side: torch.arange(4.0, device=device) for side, device in devices().items()}
    runs: dict[str, Run] = {
        side: functools.partial(torch.add, x, x) for side, x in operands.items()
    }
    return in_turns("add", runs, 21)


def growth() -> list[dict[str, Any]]:
    """Time, and memory beyond the weights and inputs, as the batch or the sequence grows."""
    device = devices()["tenon"]
    minilm = load(hf.AutoModel, MINILM, device)
    width, layers = minilm.config.hidden_size, minilm.config.num_hidden_layers

    def encoder(rows: int, length: int) -> tuple[Run, int]:
        work = rows * length * layers * width * (12 * width + 2 * length)
        return functools.partial(infer, minilm, tokens(rows, length, device)), work

    def attention(length: int) -> tuple[Run, int]:
        heads = [torch.randn(1, 4, length, 64, device=device) for _ in range(3)]
        attend = torch.nn.functional.scaled_dot_product_attention
        return functools.partial(attend, *heads), length**2

    def added_bytes(run: Run) -> int:
        torch.accelerator.reset_peak_memory_stats()
        before: int = torch.accelerator.memory_allocated()
        run()
        return int(torch.accelerator.max_memory_allocated()) - before

    pairs = {
        "MiniLM, 4 × 48 → 40 × 48 tokens": (encoder(4, 48), encoder(40, 48)),
        "MiniLM, 4 × 48 → 4 × 480 tokens": (encoder(4, 48), encoder(4, 480)),
        "attention, 1,024 → 10,240 tokens": (attention(1024), attention(10240)),
    }
    return [
        {
            "name": name,
            "work": large[1] / small[1],
            "bytes": [added_bytes(small[0]), added_bytes(large[0])],
            **take_turns({"small": timer_for(small[0]), "large": timer_for(large[0])}, 5),
        }
        for name, (small, large) in pairs.items()
    ]


def peak_memory(name: str) -> dict[str, Any]:
    peaks = {
        side: json.loads(
            subprocess.check_output([sys.executable, __file__, name, side], env=with_plain_malloc())
        )
        for side in ("tenon", "torch")
    }
    return {"name": name, **peaks}


def resident_peak() -> int:
    """Since the last call."""
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    Path("/proc/self/clear_refs").write_text("5")
    return int(kibibytes) << 10


if __name__ == "__main__":
    once = MODELS[sys.argv[1]](tenon.torch.device() if sys.argv[2] == "tenon" else "cpu")
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    loading = resident_peak()
    once()
    print(json.dumps({"loading": loading, "running": resident_peak()}))
