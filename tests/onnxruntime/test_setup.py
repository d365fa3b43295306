"""How the provider is found and built, and that a host in C can use it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tenon
from harness import BUILD, floats, model, python

ROOT = Path(__file__).parents[2]
X = {"x": floats(1, 1)}


@pytest.mark.parametrize("is_chosen", [False, True])
def test_without_headers_it_says_what_to_install(is_chosen, tmp_path):
    """The chosen folder has a header that is too old, and the others have none."""
    (tmp_path / "onnxruntime_c_api.h").write_text("#define ORT_API_VERSION 22\n")
    script = f"""
import sys, tenon
assert "onnxruntime" not in sys.modules
tenon.onnxruntime._SYSTEM_FOLDERS = ()
sys.prefix = {str(tmp_path)!r}
try:
    tenon.onnxruntime.session(b"")
except tenon.UnavailableError as error:
    print(error)
"""
    said = python(script, TENON_ONNXRUNTIME_INCLUDE=str(tmp_path) if is_chosen else "").stdout
    assert all(word in said for word in (str(tmp_path), "onnxruntime-cpp", "1.24"))


def test_the_headers_are_found_below_the_prefix_and_through_links(tmp_path, monkeypatch):
    deep = tmp_path / "store/deep"
    deep.mkdir(parents=True)
    (deep / "onnxruntime_c_api.h").write_text("#define ORT_API_VERSION 30\n")
    include = tmp_path / "include"
    include.mkdir()
    for name, target in [
        ("a", "."),
        ("b", "."),
        ("onnxruntime_c_api.h", "gone"),
        ("z", "../store"),
    ]:
        (include / name).symlink_to(target)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.delenv("TENON_ONNXRUNTIME_INCLUDE", raising=False)
    assert tenon.onnxruntime._find_headers() == deep
    monkeypatch.setenv("TENON_ONNXRUNTIME_INCLUDE", str(include))
    subprocess.run([ROOT / "mk/scripts/onnxruntime-headers.sh", tmp_path / "link"], check=True)
    assert (tmp_path / "link").resolve() == deep


def test_the_example_in_c_runs_a_model(tmp_path):
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.1*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(library)
    example = tmp_path / "run_onnx"
    link = [BUILD / "obj/examples/host/run_onnx.o", library, f"-Wl,-rpath,{tmp_path}"]
    subprocess.run([os.environ.get("CC", "cc"), *link, "-o", example], check=True)
    weight = floats(1, 4)
    (tmp_path / "good.onnx").write_bytes(model("p = MatMul(x, w) y = Tanh(p)", X, w=weight))
    (tmp_path / "other.onnx").write_bytes(model("y = Asin(x)", X))

    def run(device, name):
        return subprocess.run(
            [example, BUILD / "lib/libtenon_onnxruntime.so", device, tmp_path / name],
            env=os.environ | {"TENON_TRACE": str(tmp_path / "trace.json")},
            capture_output=True,
            text=True,
        )

    done = run("acme", "good.onnx")
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_allclose(np.float32(done.stdout.split()[1:]), np.tanh(weight[0]), atol=1e-5)
    assert all(word in (tmp_path / "trace.json").read_text() for word in ("acme:0", "matmul"))
    for device, name, message in [("nowhere", "good", "nowhere"), ("acme", "other", "Asin")]:
        done = run(device, f"{name}.onnx")
        assert done.returncode == 1
        assert message in done.stderr


def test_the_docs_list_the_ops_of_the_table():
    sources = "".join(path.read_text() for path in ROOT.glob("adapters/onnxruntime/ops_*.c"))
    page = (ROOT / "docs/onnxruntime.md").read_text()
    cells = "".join(re.findall(r"^\| \w+ \|(.*?)\|", page, re.M))
    assert set(re.findall(r"`(\w+)`", cells)) == set(re.findall(r'\{"(\w+)",\s+\d+,', sources))


def test_a_session_may_outlive_the_package():
    script = """
import sys
from harness import *
x = {"x": floats(2)}
sys.kept = session(model("y = Mul(x, w)", x, w=floats(99, 2)))
print(sys.kept.run(None, x)[0].shape)
"""
    assert python(script).stdout == "(99, 2)\n"
