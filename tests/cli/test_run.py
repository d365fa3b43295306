"""The arguments and the printed results of `tenon run`."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import BFLOAT16, assert_plain_text, assert_same_bits, load, random_bits, refusal, tenon

X = np.array([[3, 1, 4], [1, 5, 9]], "f4")
VOLUME = np.arange(24, dtype="f4").reshape(1, 1, 2, 3, 4)


@pytest.fixture(autouse=True)
def inputs(in_an_empty_folder):
    np.save("x.npy", X)
    np.save("y.npy", -X)
    np.save("v.npy", VOLUME)


def result(*words, name="out", **options):
    assert tenon("run", *words, "-o", "o", **options).stderr == ""
    return load(f"o/{name}.npy")


def save_rows(rows, value, height):
    os.makedirs("g", exist_ok=True)
    for name, array in {"rows": rows, "value": value, "height": height}.items():
        np.save(f"g/{name}.npy", array)


def test_each_output_is_a_file_of_its_name():
    done = tenon("run", "cummax", "x=x.npy", "dtype=int32", "-o", "peak")
    assert done.stdout == "peak/out.npy: float32 [2, 3]\npeak/indices.npy: int32 [2, 3]\n"
    assert_same_bits(load("peak/out.npy"), np.maximum.accumulate(X, -1))
    assert_same_bits(load("peak/indices.npy"), np.array([[0, 0, 2], [0, 1, 2]], "i4"))


def test_outputs_feed_the_gradient():
    tenon("run", "cummin", "x=x.npy", "-o", "low")
    words = ["cummin_grad", "out_grad=x.npy", "indices=low/indices.npy", "x=x.npy"]
    assert_same_bits(result(*words, name="x_grad"), np.array([[3, 5, 0], [15, 0, 0]], "f4"))


@pytest.mark.parametrize("text", ["1,2,0,1,1,0", "[1, 2, 0, 1, 1, 0]", " ( 1,2,0,1,1,0 ) "])
def test_an_integer_list_may_have_brackets_and_spaces(text):
    expected = np.pad(VOLUME, [(0, 0), (0, 0), (1, 0), (0, 1), (1, 2)], "reflect")
    words = ["pad3d", "x=v.npy", f"paddings={text}", "mode=Reflect", "data_format=ncdhw"]
    assert_same_bits(result(*words), expected)


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        ("9223372036854775807", "int64", np.int64(2**63 - 1)),
        ("-2.9", "INT8", np.int8(-2)),
        ("1+2j", "Complex64", np.complex64(1 + 2j)),
        ("0.1", "float64", np.float64(0.1)),
        ("-inf", "float16", np.float16("-inf")),
        ("-0.0", "float32", np.float32(-0.0)),
        ("1.5", "bfloat16", np.array(1.5, BFLOAT16)),
        ("True", "bool", np.True_),
    ],
)
def test_a_scalar_keeps_its_precision(value, dtype, expected):
    actual = result("full", "shape=[]", f"value={value}", f"dtype={dtype}")
    assert_same_bits(actual, np.asarray(expected))


@pytest.mark.parametrize(
    "words", [["x=x.npy,y.npy"], ["x=[x.npy, y.npy]"], ["x=x.npy", "x=y.npy"], ["x=x.npy,~/y.npy"]]
)
def test_a_tensor_list_is_spelt_in_several_ways(words):
    assert_same_bits(result("stack", *words, "axis=-1", HOME=Path.cwd()), np.stack([X, -X], -1))


def test_a_list_of_thousands_is_written_and_read_back_in_order():
    x = random_bits((2500, 2), "i2")
    np.save("long.npy", x)
    tenon("run", "stack_grad", "out_grad=long.npy", "-o", "parts")
    assert_same_bits(load("parts/x_grad/1234.npy"), x[1234])
    assert_same_bits(result("stack", "x=parts/x_grad"), x)
    os.remove("parts/x_grad/10.npy")
    assert "x_grad/10.npy: No such file" in refusal("run", "stack", "x=parts/x_grad")


def test_an_empty_list_is_an_empty_folder():
    np.save("none.npy", np.zeros((0, 2), "f4"))
    assert tenon("run", "stack_grad", "out_grad=none.npy").stdout == "x_grad: no tensors\n"
    tenon("run", "stack_grad", "out_grad=none.npy", "-o", "o")
    assert os.listdir("o/x_grad") == []


def test_selected_rows_are_written_and_read_as_a_folder():
    table = np.ones((4, 3), "f4")
    np.save("table.npy", table)
    np.save("ids.npy", [2, 2])
    tenon(
        "run", "embedding_sparse_grad", "ids=ids.npy", "weight=table.npy", "out_grad=x.npy", "-o."
    )
    assert_same_bits(load("weight_grad/rows.npy"), np.array([2, 2]))
    assert_same_bits(load("weight_grad/height.npy"), np.array(4))
    assert_same_bits(load("weight_grad/value.npy"), X)
    table[2] -= 0.5 * X.sum(0)
    np.save("rate.npy", [0.5])
    for rate in ["rate.npy", "0.5"]:
        words = ["param=table.npy", f"learning_rate={rate}", "grad=weight_grad/"]
        assert_same_bits(result("sgd_dense_param_sparse_grad", *words, name="param_out"), table)


def test_selected_rows_are_read_as_numpy_users_save_them():
    save_rows(np.array([3, 1], ">i4"), X, [5])
    assert_same_bits(result("merge_selected_rows", "x=g", name="out/value"), X[::-1])
    save_rows([], X[:0], 5)
    assert result("merge_selected_rows", "x=g", name="out/rows").shape == (0,)


@pytest.mark.parametrize(
    ("rows", "height", "reason"),
    [
        ([0.0, 1.0], 5, "rows.npy: it holds float64, but must hold integers"),
        (np.uint64([0, 2**63]), 5, "rows.npy: entry 1: the scalar is 9223372036854775808"),
        ([[0, 1]], 5, "rows.npy: it has rank 2"),
        ([0, 1], [5, 5], "height.npy: it holds 2 numbers"),
        ([0, 7], 5, "7"),
    ],
)
def test_wrong_selected_rows_are_refused(rows, height, reason):
    save_rows(rows, X, height)
    assert reason in refusal("run", "merge_selected_rows", "x=g", "-o", "o")


@pytest.mark.parametrize(
    ("line", "code", "reason"),
    [
        ("cumax x=x.npy", 2, "cummax"),
        ("cummax x=x.npy axsi=0", 2, "axis"),
        ("cummax x.npy", 2, '"x.npy" is not name=value'),
        ("cummax axis=0", 2, "the argument x is missing"),
        ("cummax x=x.npy x=x.npy", 2, "x is given twice"),
        ("cummax x=", 2, "x= has no value"),
        ("cummax x=nowhere axis=one", 2, "cummax: axis: "),
        ("cummax x=x.npy axis=1.5", 2, "1.5"),
        ("cummax x=x.npy axis=99999999999999999999", 2, "99999999999999999999"),
        ("cummax x=x.npy dtype=int33", 2, "int33"),
        ("cummax x=x.npy axis=2", 1, "axis is 2"),
        ("full shape= value=1", 2, "an empty list is []"),
        ("full shape=2 value=1,5", 2, "1,5"),
        ("full shape=2 value=300 dtype=uint8", 1, "300"),
        ("full shape=-1 value=0", 1, "-1"),
        ("full shape=4611686018427387904,4 value=0", 1, "full: "),
        ("stack x=x.npy,v.npy", 1, "[2, 3]"),
        ("stack x=x.npy,,y.npy", 1, "a file name is empty"),
        ("stack x=.", 1, "holds no list"),
        ("merge_selected_rows x=x.npy", 1, "rows.npy, value.npy and height.npy"),
        ("pad3d x=v.npy paddings=1,1", 1, "paddings"),
        ("pad3d x=v.npy paddings=0,0,0,0,0,0 mode=mirror", 1, "reflect"),
        ("pad3d x=v.npy paddings=4,0,0,0,0,0 mode=reflect", 1, "paddings[0] is 4"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_output(line, code, reason):
    assert reason in refusal("run", *line.split(), "-o", "new/out", code=code)


@pytest.mark.parametrize("form", ["{}", "full {}=1", "full {}", "full shape=1 value={}", "-{}"])
def test_what_the_user_typed_stays_text(form):
    words = [word.format("\x1b]0;a\x07\n\udc9b\u202e%n") for word in form.split()]
    assert_plain_text(refusal("run", *words, code=2))


def test_results_are_printed_without_a_folder():
    assert tenon("run", "cummin", "x=y.npy", "axis=0").stdout == (
        "out: float32 [2, 3]\n[[-3, -1, -4],\n [-3, -5, -9]]\n"
        "indices: int64 [2, 3]\n[[0, 0, 0],\n [0, 1, 1]]\n"
    )
    assert tenon("run", "full_sr", "shape=2", "value=1-2.5j", "dtype=complex64").stdout == (
        "out/rows: int64 [0]\n[]\nout/height: int64 []\n2\n"
        "out/value: complex64 [2]\n[1-2.5j, 1-2.5j]\n"
    )
    assert sorted(os.listdir()) == ["v.npy", "x.npy", "y.npy"]


@pytest.mark.parametrize("dtype", ["f2", BFLOAT16, "f4", "f8", "i8"], ids=str)
def test_printed_numbers_read_back_exactly(dtype):
    x = random_bits((1000,), dtype)
    x = x[(x.view(f"u{x.itemsize}") << 1 >> (8 * x.itemsize - 5)) != 31]  # no NaN
    np.save("r.npy", x)
    lines = tenon("run", "flatten", "x=r.npy").stdout.splitlines()[1:]
    assert max(map(len, lines)) <= 100
    numbers = [(int if dtype == "i8" else float)(n) for n in "".join(lines)[1:-1].split(",")]
    assert_same_bits(np.array(numbers).astype(dtype), x)


def test_printed_numbers_are_short():
    np.save("r.npy", np.array([0.1, 100, -0.0, np.nan, -np.inf, 1e-7, 1e30], "f4"))
    printed = tenon("run", "flatten", "x=r.npy").stdout.splitlines()[1]
    assert printed.replace(" ", "") == "[0.1,100,-0,nan,-inf,1e-07,1e+30]"


def test_a_large_result_is_shortened_and_says_so():
    np.save("r.npy", np.arange(2000))
    assert tenon("run", "flatten", "x=r.npy").stdout.splitlines()[1:] == [
        "[   0,    1,    2, ..., 1997, 1998, 1999]",
        "(shortened; -o DIR saves every element)",
    ]


def test_the_largest_unsigned_integers_and_odd_bools_print_as_their_values():
    for array, shown in [
        (np.uint16([65535]), "[65535]"),
        (np.uint32([2**32 - 1]), "[4294967295]"),
        (np.uint64([2**64 - 1]), "[18446744073709551615]"),
        (np.uint8([2, 128]).view(bool), "[true, true]"),
    ]:
        np.save("x.npy", array)
        assert tenon("run", "flatten", "x=x.npy").stdout.splitlines()[1] == shown
    done = tenon("run", "full", "shape=1", f"value={2**64 - 1}", "dtype=uint64")
    assert "[18446744073709551615]" in done.stdout


def test_a_list_pasted_from_a_windows_file_is_read():
    np.save("a.npy", 1)
    np.save("b.npy", 2)
    assert "[1, 2]" in tenon("run", "stack", "x=\ufeffa.npy\r,b.npy\r").stdout
