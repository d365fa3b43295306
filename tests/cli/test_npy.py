"""Reading and writing .npy files, against NumPy."""

import gzip
import io
import os
import pickle
import resource
import struct
import threading
from pathlib import Path

import numpy as np
import pytest
from harness import (
    BFLOAT16,
    DTYPES,
    SANITIZED,
    assert_plain_text,
    assert_same_bits,
    load,
    random_bits,
    refusal,
    tenon,
)

X = np.arange(6, dtype="<f4").reshape(2, 3)
# A sanitizer reserves terabytes of address space, so only the time is capped there.
CAPS = {resource.RLIMIT_CPU: 5, **({} if SANITIZED else {resource.RLIMIT_AS: 256 << 20})}


def saved(array, save=np.save):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


def with_header(text, data=b"", version=1):
    size = struct.pack("<H" if version == 1 else "<I", len(text))
    return b"\x93NUMPY" + bytes([version, 0]) + size + text.encode("latin-1") + data


def described(descr="'<f4'", shape="(2, 3)", order="False"):
    text = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n"
    return with_header(text, X.tobytes())


def round_trip(path="x.npy", **options):
    """Merging axis 0 with itself changes nothing."""
    done = tenon("run", "flatten", f"x={path}", "stop_axis=0", "-o", "o", **options)
    assert done.stderr == ""
    return load("o/out.npy")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_bits_in_any_order(dtype, byte_order, order):
    x = random_bits((3, 4, 5), dtype)
    width = dtype.itemsize // (2 if dtype.kind == "c" else 1)
    stored = (
        x.view(f"u{width}").astype(f"{byte_order}u{width}").view(dtype.newbyteorder(byte_order))
    )
    np.save("x.npy", np.array(stored, order=order))
    assert_same_bits(round_trip(), x)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_written_file_is_what_numpy_writes(dtype):
    np.save("x.npy", random_bits((7,), dtype))
    round_trip()
    assert Path("o/out.npy").read_bytes() == Path("x.npy").read_bytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_format_version_is_read(version):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, X, version)
    assert_same_bits(round_trip(), X)


@pytest.mark.parametrize(
    "shape", [(0,), (3, 0, 2), (70, 33), (2, 3, 4, 5), (33, 2, 3, 35), (2,) * 9]
)
def test_fortran_order_is_read_at_any_shape(shape):
    x = random_bits(shape, "i2")
    header = f"{{'descr': '<i2', 'fortran_order': True, 'shape': {shape}}}"
    Path("x.npy").write_bytes(with_header(header, x.tobytes("F")))
    assert_same_bits(round_trip(), x)


def test_rank_zero_is_read_and_written():
    np.save("x.npy", np.array(2.5, ">f8"))
    tenon("run", "cummax", "x=x.npy", "-o", "o")
    assert_same_bits(load("o/out.npy"), np.array(2.5))


def test_bfloat16_is_read_from_plain_void():
    x = X.astype(BFLOAT16)
    np.save("x.npy", x.view("V2"))
    assert b"|V2" in Path("x.npy").read_bytes()
    assert_same_bits(round_trip(), x)


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }       \n",
        "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2, 3)}\n",
        '{"shape":(2,3,),"fortran_order":False,"descr":"<f4"}',
        "{ 'descr' : '=f4' ,\r\n 'fortran_order' : False ,\n\t'shape' : ( 2 , 3 ) }\r\n",
        "{'descr': 'float32', 'fortran_order': False, 'shape': (2, 3)}\n",
        "{'descr': '<f', 'fortran_order': False, 'shape': (2, 3)}" + " " * 9000 + "\n",
    ],
    ids=["long", "unicode", "compact", "spaced", "name", "letter"],
)
def test_headers_of_old_numpy_and_other_writers_are_read(header):
    Path("x.npy").write_bytes(with_header(header, X.tobytes()))
    assert_same_bits(np.load("x.npy"), X)
    assert_same_bits(round_trip(), X)


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_a_large_array_comes_through_a_pipe(path):
    x = random_bits((700, 1001), "f8")
    assert_same_bits(round_trip(path, stdin=saved(np.asfortranarray(x))), x)


def test_a_named_pipe_is_opened_once():
    os.mkfifo("x.npy")
    writer = threading.Thread(target=Path("x.npy").write_bytes, args=[saved(X)], daemon=True)
    writer.start()
    assert_same_bits(round_trip(), X)


def test_arrays_follow_each_other_in_one_pipe():
    tenon("run", "stack", "x=-,-", "-o", "o", stdin=saved(X) + saved(X + 1))
    assert_same_bits(load("o/out.npy"), np.stack([X, X + 1]))


def test_bytes_after_the_array_get_a_warning():
    Path("x.npy").write_bytes(saved(X) + saved(X))
    done = tenon("run", "flatten", "x=x.npy", "-o", "o")
    assert "ignoring the 152 bytes after its first array" in done.stderr
    assert_same_bits(load("o/out.npy"), X.ravel())


@pytest.mark.parametrize(
    "path",
    ["a b.npy", " a.npy ", "данные 数据.npy", "a,b=[c].npy", "-o", "'$(a)\n", "a\udcff.NPY"],
    ids=ascii,
)
def test_any_path_is_read_and_written(path):
    Path(path).write_bytes(saved(X))
    done = tenon("run", "stack", f"x={path}", "-o", f"{path}.out")
    assert_same_bits(load(f"{path}.out/out.npy"), X[None])
    assert_plain_text(done.stdout)


def test_a_link_is_followed():
    np.save("real.npy", X)
    os.symlink("real.npy", "x.npy")
    assert_same_bits(round_trip(), X)


BAD_FILES = {
    "empty": (b"", "it is empty"),
    "text": (b"1,2,3\n4,5,6\n", "not a .npy file"),
    "npz": (saved(X, np.savez), ".npz with unzip"),
    "pickle": (pickle.dumps(X), "Python pickle"),
    "old pickle": (pickle.dumps(X, 0), "Python pickle"),
    "gzip": (gzip.compress(saved(X)), "gunzip"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "re-encoded": (saved(X).decode("latin-1").encode(), "copy it again, as binary"),
    "objects": (saved(np.array([1, "a"], object)), "pickled Python objects"),
    "strings": (saved(np.array(["a"])), "strings"),
    "dates": (saved(np.zeros(2, "M8[D]")), "dates"),
    "long double": (described("'<f16'"), "long doubles"),
    "no such size": (described("'<f3'"), "dtype '<f3' is not one that Tenon supports"),
    "void": (saved(np.zeros(2, "V4")), "raw bytes"),
    "records": (saved(np.zeros(2, [("a", "f4")])), "structured array"),
    "hostile dtype": (described("'\x1b[2J\xff'"), r"\x1b[2J\xff"),
    "rank": (saved(np.zeros((1,) * 10)), "rank 10, but the most that Tenon supports is 9"),
    "version": (with_header("{}", version=4), "version 4.0"),
    "negative": (described(shape="(-2, 3)"), "an extent of 0 or more"),
    "fraction": (described(shape="(2.0, 3)"), "expected ',' or ')'"),
    "huge extent": (described(shape=f"({2**63},)"), "2^63 or more"),
    "wrapping size": (described(shape=f"({2**62}, 4)"), "too large"),
    "wrapping empty": (described(shape=f"(0, {2**62}, 4)"), "too large"),
    "terabyte": (described(shape=f"({2**38},)"), f"claims {2**40} bytes of data, but 24 follow"),
    "huge header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "the limit is 65535"),
    "order": (described(order="0"), "True or False"),
    "missing key": (with_header("{'descr': '<f4', 'shape': ()}"), "lacks the key 'fortran_order'"),
    "extra key": (described(order="False, 'a': 1"), "unknown key 'a'"),
    "repeated key": (described(order="False, 'shape': ()"), "more than one key 'shape'"),
    "nesting": (described(shape="(" * 60000), "an extent"),
}


@pytest.mark.parametrize("source", ["x.npy", "-"])
@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_named_for_what_it_is_within_a_cap_on_memory(kind, source):
    content, reason = BAD_FILES[kind]
    Path("x.npy").write_bytes(content)
    words = ["run", "flatten", f"x={source}", "-o", "o"]
    message = refusal(*words, stdin=content, limits=CAPS, TENON_NUM_THREADS=1)
    assert reason in message
    assert ("flatten: x: x.npy: " if source == "x.npy" else "standard input: ") in message


@pytest.mark.parametrize("length", [1, 6, 7, 8, 9, 10, 60, 127, 128, 129, 151])
def test_a_file_cut_anywhere_is_called_truncated(length):
    Path("x.npy").write_bytes(saved(X)[:length])
    np.save("g.npy", X)
    assert "truncated" in refusal("run", "flatten", "x=x.npy", "-o", "o")
    assert "truncated" in refusal("run", "flatten_grad", "x=x.npy", "out_grad=g.npy")


def test_a_path_that_is_no_file_is_explained():
    os.mkdir("folder")
    os.symlink("loop", "loop")
    assert "nowhere.npy: No such file" in refusal("run", "flatten", "x=nowhere.npy")
    assert "it is a folder" in refusal("run", "flatten", "x=folder")
    assert "symbolic links" in refusal("run", "flatten", "x=loop")
    assert "not a .npy file" in refusal("run", "flatten", "x=/dev/zero")
    assert "limited to 4095 bytes" in refusal("run", "flatten", "x=" + "a" * 5000)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer cannot start under a cap on address space")
def test_a_file_larger_than_memory_is_refused_unless_only_its_shape_is_read():
    with open("x.npy", "wb") as file:
        file.write(with_header(f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({2**30},)}}"))
        file.truncate(file.tell() + 2**30)
    np.save("g.npy", X)
    options = {"limits": CAPS, "TENON_NUM_THREADS": 1}
    assert "out of memory for its 1073741824 bytes" in refusal(
        "run", "flatten", "x=x.npy", **options
    )
    assert "out_grad" in refusal("run", "flatten_grad", "x=x.npy", "out_grad=g.npy", **options)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_file_whose_line_ends_were_converted_is_refused(line_end):
    Path("x.npy").write_bytes(saved(np.arange(20)).replace(b"\n", line_end))
    assert "its line ends were converted" in refusal("run", "flatten", "x=x.npy")


@pytest.mark.parametrize("dtype", ["<u2", ">u4", "<u8"])
def test_a_file_of_wide_unsigned_integers_is_cast(dtype):
    x = np.array([0, 7, np.iinfo(dtype).max], dtype)
    np.save("x.npy", x)
    tenon("run", "cast", "x=x.npy", "dtype=float64", "-o.")
    assert_same_bits(load("out.npy"), x.astype("f8"))
