"""A model runs through each adapter of an installed package, whose sources are gone."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from installing import QUICK, git_address, run

PYTHON = Path(os.environ["PEERS"], "bin/python")
LENET = Path("examples/paddle_lenet.py").resolve()
ROUTES = os.environ["ROUTES"].split()

MINILM = """
import torch  # first, or ONNX Runtime loads an older libstdc++ than it needs
import tenon.onnxruntime, tenon.torch, transformers
from huggingface_hub import hf_hub_download

model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
ids = torch.tensor([[101, 7592, 2088, 102]])
feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
expected = model(**feed)[0]

device = tenon.torch.device()
found = model.to(device)(**{name: x.to(device) for name, x in feed.items()})[0]
torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=1e-4)

session = tenon.onnxruntime.session(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
[found] = session.run(None, {name: x.numpy() for name, x in feed.items()})
torch.testing.assert_close(torch.from_numpy(found), expected, rtol=0, atol=1e-4)
print(tenon.__file__)
"""


def wheel(sources):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", sources / "dist", sources, **QUICK)
    return next((sources / "dist").glob("*.whl"))


@pytest.mark.parametrize("route", ROUTES)
def test_each_adapter_runs_a_model(route, sources, tmp_path):
    site = tmp_path / "site"
    package = {"wheel": wheel, "git": git_address}[route](sources)
    run(PYTHON, "-m", "pip", "install", "--no-deps", "--target", site, package, **QUICK)
    shutil.rmtree(sources)
    settings = {"cwd": tmp_path, "PYTHONPATH": str(site), "TENON_FALLBACK": "error"}
    assert run(PYTHON, "-c", MINILM, **settings) == f"{site}/tenon/__init__.py\n"
    assert run(PYTHON, LENET, "--steps=2", **settings).endswith("tenon:0; fallbacks: 0\n")
