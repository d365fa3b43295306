"""Published models give what ONNX Runtime's CPU provider does, and the trace shows who ran them."""

import warnings

import numpy as np
import onnxruntime
import pytest
import tenon
from harness import RANDOM, SAMPLE, SEED, assert_match, backends, floats, ops_in, uploaded
from huggingface_hub import hf_hub_download

BACKENDS = backends("opencl", "acme", "cpu")


def turn(offset):
    return [BACKENDS[(SEED + offset) % len(BACKENDS)]] if SAMPLE else BACKENDS


def check(path, backend, feeds, traced, tolerance):
    """Gives the events of the last run."""
    ours = tenon.onnxruntime.session(path, backend)
    theirs = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for feed in feeds:
        outputs, events = traced(lambda feed=feed: ours.run(None, feed))
        expected = theirs.run(None, feed)
        assert_match(outputs, expected, rtol=0, atol=tolerance)
        print(f"{backend}: {outputs[0].shape} within {np.abs(outputs[0] - expected[0]).max():.1e}")
        assert {event["args"]["device"] for event in events} == {f"{backend}:0"}
        assert uploaded(events) <= sum(array.nbytes for array in feed.values())
        assert sum(event["name"] == "copy_out" for event in events) <= 1
    assert tenon.fallbacks() == []
    return events


def counts(events, ops):
    return [sum(event["name"] == op for event in events) for op in ops.split()]


def tokens(batch, length):
    lengths = RANDOM.integers(1, length + 1, (batch, 1))
    lengths[2:3] = 0  # All of this one is padding.
    return {
        "input_ids": RANDOM.integers(0, 30522, (batch, length)),
        "attention_mask": (np.arange(length) < lengths).astype(np.int64),
        "token_type_ids": RANDOM.integers(0, 2, (batch, length)),
    }


@pytest.mark.parametrize("backend", turn(0))
def test_minilm(backend, traced):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    feeds = [tokens(1, 9), tokens(4, 12), tokens(1, 1), tokens(2, 20)]
    events = check(path, backend, feeds, traced, 1e-4)
    assert counts(events, "layer_norm gelu attention linear") == [13, 6, 6, 36]
    # Besides: three embeddings, the mask, and the residual sums. No view is copied.
    assert backend != "acme" or len(ops_in(events)) <= 61 + 24


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    import torch
    from transformers import ResNetForImageClassification

    path = tmp_path_factory.mktemp("resnet") / "resnet50.onnx"
    network = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, 64, 64),),
            path,
            input_names=["pixels"],
            dynamic_axes={"pixels": {0: "batch", 2: "height", 3: "width"}},
            dynamo=False,
        )
    yield path
    path.unlink()


@pytest.mark.parametrize("backend", turn(1))
def test_resnet(backend, resnet, traced):
    feeds = [
        {"pixels": floats(batch, 3, size, size)} for batch, size in [(1, 64), (3, 32), (2, 40)]
    ]
    events = check(resnet, backend, feeds, traced, 1e-3)
    assert counts(events, "conv2d pool2d linear") == [53, 1, 1]
