import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
import tenon
from numpy.testing import assert_array_equal

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module", autouse=True)
def bindings(library_manifest):
    os.environ["TENON_BINDINGS"] = f"examples/bindings/openblas.json:{library_manifest}"


def test_matmul_is_an_op_like_any_other():
    assert_array_equal(tenon.ops.matmul(X, y=X.T), X @ X.T)
    assert "from OpenBLAS" in tenon.ops.matmul.__doc__
    assert {"backend": "cpu", "op": "matmul", "dtypes": ["float32", "float64"]} in tenon.kernels()


@pytest.mark.parametrize("k", [0, 3])
def test_matmul_overwrites_whatever_out_held(k):
    out = np.full((2, 2), np.nan, np.float32)
    tenon.ops.matmul(X[:, :k], X.T[:k], out=out)
    assert_array_equal(out, X[:, :k] @ X.T[:k])


def test_matmul_falls_back_from_a_device():
    with pytest.warns(tenon.TenonWarning, match="matmul"):
        out = tenon.ops.matmul(tenon.from_dlpack(X).to("xpu_stub"), X.T)
    assert out.device == "xpu_stub:0"
    assert_array_equal(out, X @ X.T)


def test_an_argument_named_like_a_keyword_gets_an_underscore():
    assert str(inspect.signature(tenon.ops.last)) == "(x, lambda_=0, *, out=None)"
    assert tenon.ops.last(np.arange(5.0), lambda_=2).numpy() == 2


def test_a_wrong_manifest_warns():
    done = subprocess.run(
        [sys.executable, "-c", "import tenon; tenon.kernels()"],
        env={**os.environ, "TENON_BINDINGS": "absent.json"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "TenonWarning" in done.stderr
    assert "absent.json: cannot read it" in done.stderr


def test_a_manifests_op_keeps_its_name_beside_a_later_built_in_one(library_manifest):
    renamed = library_manifest.with_name("renamed.json")
    renamed.write_text(library_manifest.read_text().replace('"name": "scale_add"', '"name": "add"'))
    script = """if True:
        import numpy as np, pickle, tenon
        x = np.float32([1, 2])
        assert tenon.ops.add(x, x, alpha=10).numpy().tolist() == [11, 22]
        builtin = pickle.loads(pickle.dumps(tenon.ops.builtin.add))
        assert builtin is tenon.ops.builtin.add is not tenon.ops.add
        assert "alpha=0.1" not in str(builtin.__signature__)
        assert "alpha=0.1" in str(tenon.ops.add.__signature__)
        assert "last" in dir(tenon.ops) and "last" not in dir(tenon.ops.builtin)
    """
    variables = {**os.environ, "TENON_BINDINGS": str(renamed)}
    subprocess.run([sys.executable, "-c", script], env=variables, check=True)
