import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

OPENBLAS = "examples/bindings/openblas.json"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("extents", [(1, 1, 1), (3, 5, 2), (65, 130, 33), (4, 0, 3), (0, 2, 3)])
def test_matmul_matches_numpy(run_op, dtype, extents):
    m, k, n = extents
    random = np.random.default_rng(0)
    x = random.standard_normal((m, k), dtype)
    y = random.standard_normal((n, k), dtype).T
    out = run_op(OPENBLAS, "matmul", x=x, y=y)
    assert (out.dtype, out.shape) == (dtype, (m, n))
    assert_allclose(out, x @ y, rtol=0, atol=8 * k * np.finfo(dtype).eps)


def test_matmul_runs_by_fallback_and_shows_its_schema(run_op, command):
    x = np.arange(4.0).reshape(2, 2)
    assert_array_equal(run_op(OPENBLAS, "matmul", "--backend", "xpu_stub", x=x, y=x), x @ x)
    assert "[k, n]: the right matrix" in command(OPENBLAS, "ops", "matmul").stdout


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (
            np.zeros((2, 3)),
            np.zeros((4, 2)),
            r"y must have shape \[k, n\].* k is 4.* x gives k = 3",
        ),
        (np.zeros(3), np.zeros((3, 2)), r"x has rank 1, but must have shape \[m, k\]"),
        (np.zeros((1, 1)), np.zeros((1, 1), "f4"), "y is float32, but must be float64"),
        (np.zeros((1, 1), "i4"), np.zeros((1, 1), "i4"), "int32"),
        (np.zeros((0, 2**31)), np.zeros((2**31, 0)), 'k is 2147483648.* "int k" of cblas_dgemm'),
        (np.zeros((2**40, 0)), np.zeros((0, 9)), "m is 1099511627776, which does not fit"),
    ],
)
def test_matmul_refuses_what_breaks_its_schema_or_its_c_types(run_op, x, y, message):
    with pytest.raises(ValueError, match=message):
        run_op(OPENBLAS, "matmul", x=x, y=y)


def test_values_of_every_width_arrive_exactly(run_op, library_manifest):
    out = run_op(library_manifest, "echo", x=np.zeros(5), step=2)
    assert out.tolist() == [-128, 255, -20, 65535, -7, 4e9, -8e9, ord("N"), 0.5, 5, 1, 1, 0, 0]
    assert run_op(library_manifest, "echo", x=np.zeros(0))[11] == 1, "an empty tensor is not NULL"


@pytest.mark.parametrize("shape", [(), (3,), (2, 1, 3), (2, 0)])
def test_a_run_of_axes_takes_any_rank_and_an_output_can_start_as_a_copy(
    run_op, library_manifest, shape
):
    x, y = np.full(shape, 2, "f4"), np.full(shape, 1, "f4")
    out = run_op(library_manifest, "scale_add", x=x, y=y, alpha=3)
    assert_array_equal(out, np.full(shape, 7, "f4"), strict=True)
    assert_allclose(run_op(library_manifest, "scale_add", x=x, y=y), np.full(shape, 1.2))


def test_numbers_and_text_pass_by_address(run_op, library_manifest):
    assert run_op(library_manifest, "last", x=np.arange(5.0), **{"lambda": 1}) == 3
    assert run_op(library_manifest, "last", x=np.zeros(0)) == 0


def test_narrow_and_complex_results_are_read_at_their_own_width(run_op, library_manifest):
    assert run_op(library_manifest, "narrow_sum", x=np.array([-100, 3], "i1")) == -97
    assert run_op(library_manifest, "rotate", x=np.array([1 + 2j], "c8"), by="2j") == -4 + 2j


def test_a_status_other_than_zero_is_an_error(run_op, library_manifest):
    x = np.array([5, 6], "f4")
    assert run_op(library_manifest, "gather", at=np.array([1, 0], "i4"), x=x).tolist() == [6, 5]
    with pytest.raises(ValueError, match="gather returned -22"):
        run_op(library_manifest, "gather", at=np.array([0], "i4"), x=x[:0])


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("narrow_sum", {"x": np.zeros(32768, "i1")}, 'n is 32768.* "short n"'),
        ("scale_add", {"x": np.zeros((2, 3), "f4"), "y": np.zeros((3, 2), "f4")}, "differ"),
        ("rotate", {"x": np.zeros(2, "c8"), "by": 1}, r"axis 0 of x is 2.* \[1\]"),
        ("gather", {"at": np.zeros(1, "i8"), "x": np.zeros(1, "f4")}, "int64, but must be int32"),
        ("echo", {"x": np.zeros(1), "step": 0}, "undefined"),
        ("echo", {"x": np.zeros(13), "step": -1}, "negative"),
        ("last", {"x": np.zeros(1), "lambda": -(2**63)}, "overflows"),
    ],
)
def test_a_wrong_call_says_which_rule_it_breaks(run_op, library_manifest, op, arguments, message):
    with pytest.raises(ValueError, match=message):
        run_op(library_manifest, op, **arguments)


@pytest.mark.parametrize(
    ("x", "total"),
    [
        (np.uint8([0, 2, 1, 255]).view(bool), 3),
        *((np.array([258, 1], dtype), 4) for dtype in ("uint16", "uint32", "uint64")),
    ],
)
def test_bools_arrive_as_0_or_1_and_wide_unsigned_integers_pass(library_manifest, run_op, x, total):
    more = 2**63
    assert run_op(library_manifest, "add_bytes", x=x, more=more).item() == more + total
