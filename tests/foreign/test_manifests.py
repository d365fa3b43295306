import json
import re
from pathlib import Path

import pytest

OPENBLAS = Path("examples/bindings/openblas.json")
TEXT = OPENBLAS.read_text()
ABSENT = object()


def changed(key, value):
    """The OpenBLAS manifest with another value at a key such as ops[0].name."""
    root = parent = json.loads(TEXT)
    *steps, last = [int(s) if s.isdigit() else s for s in re.findall(r"\w+", key)]
    for step in steps:
        parent = parent[step]
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    return json.dumps(root)


@pytest.fixture
def refusal(command, tmp_path):
    """What the user sees on asking for matmul when a manifest has this content."""

    def run(content):
        path = tmp_path / "wrong.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        done = command(path, "ops", "matmul")
        assert (
            done.stdout == command("", "ops", "tenon.matmul").stdout != ""
        ), "only the built-in op is left"
        assert f"{path}: " in done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("library", ABSENT, "is missing"),
        ("library", "libnowhere.so", "libnowhere.so: cannot open"),
        ("library", [], "has 0 entries"),
        ("libary", "x", "is not a key here; those are library"),
        ("LIBRARY", "x", "is given twice"),
        ("constants.NoTrans", 1.5, "must be an integer"),
        ("ops", {}, "is an object, but must be a list"),
        ("ops", [{}] * 1025, "from 1 to 1024"),
        ("ops[0].name", "Mat Mul", "must be a name"),
        ("ops[0].doc", 3, "must be a string"),
        ("ops[0].empty", "maybe", "one of skip, call"),
        ("ops[0].arguments[0].kind", "matrix", "one of tensor, int, scalar"),
        ("ops[0].arguments[0].shape", [1] * 10, "from 0 to 9"),
        ("ops[0].arguments[0].shape[0]", -1, "from 0"),
        ("ops[0].arguments[1].shape[0]", "k + 1", "a number or a name"),
        ("ops[0].arguments[1].shape[0]", "k...", "both one axis and a run"),
        ("ops[0].arguments[1].name", "x", "another argument"),
        ("ops[0].outputs[0].shape[1]", "p", "p is not a dimension"),
        ("ops[0].outputs[0].shape[1]", "p...", "no input has a run"),
        ("ops[0].outputs[0].shape[1]", "max(n", '"," is missing'),
        ("ops[0].outputs[0].shape[1]", "n % 2", "has only integers"),
        ("ops[0].outputs[0].shape[1]", "(" * 5000, "at most 128 characters"),
        ("ops[0].outputs[0].shape[1]", "9" * 30, "does not fit in int64"),
        ("ops[0].outputs[0].initial", "x", "the shape and dtype of out"),
        ("ops[0].kernels[0].dtype", "float", "must be one of bool"),
        ("ops[0].kernels[0].function", "cblas_sgemm", "must be a prototype"),
        ("ops[0].kernels[0].function", "void f(blasint n)", '"blasint n" is not a number'),
        ("ops[0].kernels[0].function", "void f(long double n)", "is not a number"),
        ("ops[0].kernels[0].function", "void f(float **x)", "is not a number"),
        ("ops[0].kernels[0].function", "int f(const char *, ...)", '"..." cannot be bound'),
        ("ops[0].kernels[0].function", "void f(int n", "must be a prototype"),
        ("ops[0].kernels[0].function", f"void f({'int,' * 32}int)", "at most 32 parameters"),
        ("ops[0].kernels[0].call", [1], "has 1 values, but the function has 14"),
        ("ops[0].kernels[0].call[0]", 2**31, 'does not fit in "int order"'),
        ("ops[0].kernels[0].call[0]", 1.5, "is not an integer"),
        ("ops[0].kernels[0].call[0]", None, "is not a pointer"),
        ("ops[0].kernels[0].call[0]", "x", "x is a float32 tensor"),
        ("ops[0].kernels[0].call[0]", "'N'", "needs a const char"),
        ("ops[0].kernels[0].call[7]", "z", "no argument or output of that name"),
        ("ops[0].kernels[0].call[7]", "out", "points to const"),
        ("ops[0].kernels[0].call[12]", "x", "must point to const"),
        ("ops[0].kernels[0].result", "status", "a status is an integer"),
        ("ops[0].kernels[0].result", "out", "must have shape []"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_value_is_reported_with_its_file_and_key(refusal, key, value, message):
    shown = refusal(changed(key, value))
    assert f"wrong.json: {key}: " in shown
    assert message in shown


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("cblas_dgemm", "cblas_qgemm"), r"kernels\[1\].function: .*cblas_qgemm"),
        (TEXT.replace('"float64"', '"float32"'), r"kernels\[1\].call\[7\]: x is a float32"),
        (TEXT.replace('"out", "n"]', 'null, "n"]'), "call: never passes the output out"),
        (TEXT.replace('"RowMajor": 101', '"RowMajor": 1, "RowMajor": 2'), "duplicate"),
        (changed("ops", json.loads(TEXT)["ops"] * 2), r"ops\[1\].name: matmul"),
        (TEXT[:200], r"line \d+, column \d+: not valid JSON"),
        ("", "it is empty"),
        ("[]", "must be an object"),
        (TEXT.encode("utf-16"), "UTF-16; save it as UTF-8"),
        (TEXT.replace("left", "é").encode("latin-1"), "save it as UTF-8"),
        ("[" * 100_000, "nest more than 16 deep"),
        (TEXT + " " * 2**20, "at most 1048576 bytes"),
    ],
    ids=range(12),
)
def test_a_wrong_file_is_reported(refusal, content, message):
    assert re.search(message, refusal(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('// mine\n{"ops": []}', "JSON has no comments"),
        ('{"ops": [], }', "remove the comma"),
        ('{"ops": [1, ]}', "remove the comma"),
        ("{'ops': []}", "straight double quotes"),
        ("{\u201cops\u201d: []}", "straight double quotes"),
        ('{\xa0"ops": []}', "no-break space"),
        (TEXT.replace("void cblas", "void\xa0cblas"), "function: it has a no-break space"),
        (r'{"library": ".\lib\x.so"}', "write a path with /"),
        ("```json\n{}\n```", "Markdown"),
        (r"{\rtf1 {}}", "plain text"),
        (b'{\r"library": "x",\rops: []}', "line 3, column 3"),
    ],
    ids=range(11),
)
def test_what_people_and_editors_do_to_a_manifest_is_named(refusal, content, message):
    assert message in refusal(content)


def test_a_manifests_text_cannot_drive_the_terminal(refusal):
    assert "\x1b" not in refusal(changed("ops[0].name", "\x1b[2J"))


@pytest.mark.parametrize(
    ("path", "message"),
    [("absent.json", "No such file"), ("examples", "Is a directory"), ("/dev/zero", "at most")],
)
def test_a_path_that_is_no_manifest_warns_and_other_ops_still_run(command, path, message):
    done = command(path, "run", "full", "shape=1", "value=1")
    assert done.returncode == 0
    assert re.search(f"{path}: .*{message}", done.stderr)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        re.sub(r'"(ops|kernels|shape|dtype|float32|unset)"', lambda m: m[0].upper(), TEXT),
        changed("ops[0].comment", 'brackets in text do not nest: \\" ' + "[" * 99),
        TEXT.replace("101", "101.0").replace('"RowMajor", "NoTrans"', '1.01e2, "NoTrans"'),
    ],
    ids=["bom-crlf", "upper-case", "comment", "whole-numbers"],
)
def test_a_manifest_reads_the_same_as_people_save_it_and_through_a_pipe(command, content):
    done = command("/dev/stdin", "ops", "matmul", input=content, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == command(OPENBLAS, "ops", "matmul").stdout


def test_a_wrong_manifest_costs_only_its_own_ops(command, library_manifest):
    done = command(f":absent.json:{OPENBLAS}::{library_manifest}:{OPENBLAS}", "ops")
    assert done.returncode == 0
    assert "matmul" in done.stdout
    assert "scale_add" in done.stdout
    (warning,) = done.stderr.splitlines()
    assert "absent.json" in warning


def test_the_first_manifest_to_define_an_op_wins(command, tmp_path):
    second = tmp_path / "second.json"
    second.write_text(changed("ops[0].doc", "The loser."))
    done = command(f"{OPENBLAS}:{second}", "ops", "matmul")
    assert "OpenBLAS" in done.stdout
    assert "second.json: ops[0].name: skipped" in done.stderr
