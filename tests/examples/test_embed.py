"""examples/embed.py gives the published model's embeddings, wholly on the device."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

BUILD = Path(os.environ["TENON_TEST_BUILD"])
EXAMPLE = Path(__file__).parents[2] / "examples/embed.py"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["A cat sits on the mat.", "Stocks fell sharply after the announcement today.", "Hi"]


@pytest.fixture(scope="module")
def expected():
    tokens = AutoTokenizer.from_pretrained(MODEL)(SENTENCES, padding=True, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(MODEL)(**tokens).last_hidden_state
    mask = tokens["attention_mask"][..., None]
    return torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1)).numpy()


@pytest.mark.parametrize("backend", ["cpu", "opencl", "acme"])
def test_it_matches_pytorch_and_downloads_only_the_result(backend, expected, tmp_path):
    env = os.environ | {
        "TENON_BACKEND": backend,
        "TENON_FALLBACK": "error",
        "TENON_TRACE": str(tmp_path / "trace.json"),
    }
    if backend == "acme":
        subprocess.run(
            [BUILD / "bin/tenon", "new", "acme", "--primitives"], cwd=tmp_path, check=True
        )
        subprocess.run(["make", "-s", "-C", tmp_path / "acme"], check=True)
        env["TENON_PLUGIN_PATH"] = str(tmp_path / "acme")
    elif not (BUILD / f"lib/tenon/plugins/libtenon_{backend}.so").exists():
        pytest.skip(f"{backend} was left out of the build")
    subprocess.run(
        [sys.executable, EXAMPLE, "-o", tmp_path / "out.npy", *SENTENCES], env=env, check=True
    )
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=0, atol=1e-4)
    events = [e for e in json.loads((tmp_path / "trace.json").read_text()) if "cat" in e]
    assert {e["args"]["device"] for e in events} == {f"{backend}:0"}
    downloads = [int(e["args"]["bytes"]) for e in events if e["name"] == "copy_out"]
    assert downloads == ([] if backend == "cpu" else [expected.nbytes])
