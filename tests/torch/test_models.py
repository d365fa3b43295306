"""Models from transformers agree with PyTorch's CPU, with fallback forbidden.

With SAMPLE=1 only `cpu` runs the published weights, and the slow backends small random ones.
"""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import tenon
import torch
import transformers as hf
from torch import nn

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GPT2 = "distilbert/distilgpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RESNET = "microsoft/resnet-50"
ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = {**ENCODER, "intermediate_size": 64, "vocab_size": 99}
SMALL = {
    MINILM: TEXT,
    GPT2: {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    SMOL: {**TEXT, "vocab_size": 49152, "num_key_value_heads": 2, "head_dim": 8},
    RESNET: {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1, 1, 1, 1]},
}


def load(kind, name, backend, dtype=torch.float32):
    torch.manual_seed(0)
    if backend == "cpu" or not os.environ.get("SAMPLE"):
        return kind.from_pretrained(name, dtype=dtype)
    return kind.from_config(hf.AutoConfig.from_pretrained(name, **SMALL[name]), dtype=dtype).eval()


def both(run, model, device, **inputs):
    theirs = run(copy.deepcopy(model), inputs)
    return run(model.to(device), {name: x.to(device) for name, x in inputs.items()}), theirs


def close(ours, theirs, tolerance=1e-4):
    torch.testing.assert_close(ours, theirs, check_device=False, rtol=tolerance, atol=tolerance)


def padded(rows=2, length=7):
    ids = torch.randint(3, 99, (rows, length))
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids).tril(length - 2)}


def prompt(name):
    return hf.AutoTokenizer.from_pretrained(name)("The capital of France is", return_tensors="pt")


@torch.no_grad()
def first_output(model, inputs):
    return model(**inputs)[0]


def test_minilm(backend, device):
    close(*both(first_output, load(hf.AutoModel, MINILM, backend), device, **padded()))


def test_resnet(backend, device):
    model = load(hf.AutoModelForImageClassification, RESNET, backend)
    close(*both(first_output, model, device, pixel_values=torch.randn(1, 3, 224, 224)))


@pytest.mark.parametrize("name", [GPT2, SMOL])
def test_greedy_tokens_match_and_sampling_follows_its_seed(name, backend, device):
    def greedy(model, inputs):
        return model.generate(
            **inputs, max_new_tokens=8, min_new_tokens=8, do_sample=False
        ).tolist()

    def sample(seed):
        torch.manual_seed(seed)
        options = {"do_sample": True, "temperature": 2.0, "top_p": 0.9, "repetition_penalty": 1.1}
        return model.generate(**prompt(name).to(device), max_new_tokens=3, **options).tolist()

    model = load(hf.AutoModelForCausalLM, name, backend)
    ours, theirs = both(greedy, model, device, **prompt(name))
    assert ours == theirs
    assert sample(1) == sample(1) != sample(2)


def test_bfloat16(backend, device):
    def run(model, inputs):
        options = {"return_dict_in_generate": True, "output_logits": True}
        return model.generate(**inputs, max_new_tokens=4, do_sample=False, **options).logits[0]

    model = load(hf.AutoModelForCausalLM, SMOL, backend, torch.bfloat16)
    if backend == "acme":
        with pytest.raises(NotImplementedError, match=r"dtype=torch\.float32"):
            run(model.to(device), prompt(SMOL).to(device))
    else:
        ours, theirs = both(run, model, device, **prompt(SMOL))
        assert (ours.cpu() - theirs).norm() < 0.05 * theirs.norm()


def three_steps(model, loss):
    optimizer, losses = torch.optim.AdamW(model.parameters(), 1e-4), []
    for _ in range(3):
        losses.append(loss())
        losses[-1].backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    assert losses[2] < losses[0]
    return losses


def test_distilgpt2_trains(backend, device):
    def train(model, inputs):
        return three_steps(model, lambda: model(**inputs, labels=inputs["input_ids"]).loss)

    model = load(hf.AutoModelForCausalLM, GPT2, backend)
    close(*both(train, model, device, input_ids=torch.randint(5000, (2, 6))))


def test_a_cnn_with_batch_norm_trains(device):
    def train(model, inputs):
        losses = three_steps(
            model, lambda: nn.functional.cross_entropy(model(inputs["x"]), inputs["y"])
        )
        return losses, model[1].running_mean, model[1].running_var

    torch.manual_seed(0)
    features = nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(inplace=True)
    model = nn.Sequential(
        *features, nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(72, 5)
    )
    close(*both(train, model, device, x=torch.randn(4, 3, 10, 10), y=torch.arange(4)))


def test_a_backend_without_the_primitives_fails():
    model = hf.BertModel(hf.BertConfig(**TEXT))
    with pytest.raises(NotImplementedError, match="custom_device:0"):
        both(first_output, model, tenon.torch.device("custom_device"), **padded())


PAIR = {
    "d_model": 32,
    **{f"{side}coder_layers": 1 for side in ("en", "de")},
    **{f"{side}coder_attention_heads": 4 for side in ("en", "de")},
    **{f"{side}coder_ffn_dim": 32 for side in ("en", "de")},
}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "decoder_start_token_id": 0}
SPEECH = {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
OTHERS = {
    "roberta": (TEXT, padded),
    "mpnet": (TEXT, padded),
    "deberta-v2": ({**TEXT, "relative_attention": True}, padded),
    "distilbert": ({"dim": 32, "n_layers": 1, "n_heads": 4, "hidden_dim": 32}, padded),
    "qwen3": ({**TEXT, "num_key_value_heads": 2, "head_dim": 8}, padded),
    "t5": (T5, lambda: {**padded(), "decoder_input_ids": padded()["input_ids"]}),
    "bart": (PAIR, padded),
    "vit": ({**ENCODER, "image_size": 32}, lambda: {"pixel_values": torch.randn(2, 3, 32, 32)}),
    "dinov2": (ENCODER, lambda: {"pixel_values": torch.randn(1, 3, 42, 28)}),
    "swin": (
        {"embed_dim": 6, "depths": [2, 2], "num_heads": [3, 3], "window_size": 2, "image_size": 32},
        lambda: {"pixel_values": torch.randn(1, 3, 32, 32)},
    ),
    "mobilenet_v2": (
        {"depth_multiplier": 0.25},
        lambda: {"pixel_values": torch.randn(1, 3, 32, 32)},
    ),
    "detr": (
        {**PAIR, "backbone_config": {"model_type": "resnet", **SMALL[RESNET]}},
        lambda: {"pixel_values": torch.randn(1, 3, 64, 48)},
    ),
    "wav2vec2": ({**TEXT, **SPEECH}, lambda: {"input_values": torch.randn(2, 2000)}),
    "whisper": (
        {**PAIR, "max_source_positions": 10},
        lambda: {
            "input_features": torch.randn(2, 80, 20),
            "decoder_input_ids": padded()["input_ids"],
        },
    ),
}


@pytest.mark.parametrize("kind", OTHERS)
def test_other_architectures_and_their_gradients(kind, acme):
    def run(model, inputs):
        out = model(**inputs)[0]
        weights = [each for each in model.parameters() if each.requires_grad]
        return out, torch.autograd.grad(out.sin().mean(), weights, materialize_grads=True)

    torch.manual_seed(0)
    settings, inputs = OTHERS[kind]
    model = hf.AutoModel.from_config(hf.AutoConfig.for_model(kind, **settings)).eval()
    close(*both(run, model, acme, **inputs()), tolerance=1e-3)


def test_beam_search(acme):
    def search(model, inputs):
        return model.generate(**inputs, max_new_tokens=5, num_beams=3, no_repeat_ngram_size=2)

    torch.manual_seed(0)
    model = hf.T5ForConditionalGeneration(hf.T5Config(**T5, vocab_size=99)).eval()
    close(*both(search, model, acme, **padded()))


def test_the_examples_tune_alike_on_one_process_and_two_and_then_generate(tmp_path):
    def run(*command):
        environment = os.environ | {"TENON_BACKEND": "acme"}
        done = subprocess.run(
            [sys.executable, *command],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    examples = Path(__file__).parents[2] / "examples"
    settings = {**SMALL[GPT2], "n_embd": 8, "attn_pdrop": 0, "embd_pdrop": 0, "resid_pdrop": 0}
    torch.manual_seed(0)
    first = hf.AutoModelForCausalLM.from_config(hf.AutoConfig.from_pretrained(GPT2, **settings))
    first.save_pretrained(tmp_path / "small")
    hf.AutoTokenizer.from_pretrained(GPT2).save_pretrained(tmp_path / "small")
    tune = [
        examples / "finetune.py",
        examples / "finetune.py",
        "--model",
        "small",
        "--rate",
        "1e-3",
    ]
    tune += ["--steps", "3", "--batch", "2", "--length", "4"]
    run(*tune, "-o", "one")
    launch = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    run("-m", "torch.distributed.run", *launch, "--local-addr=127.0.0.1", *tune, "-o", "two")
    one, two = (hf.AutoModelForCausalLM.from_pretrained(tmp_path / each) for each in ("one", "two"))
    close(one.state_dict(), two.state_dict())
    assert (one.lm_head.weight - first.lm_head.weight).abs().max() > 2e-3
    text = run(
        examples / "generate_text.py", "Hello", "--model", "two", "--tokens", "2", "--report"
    )
    assert text.startswith("Hello") and "derived" in text
