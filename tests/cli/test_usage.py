"""Help, options and `tenon ops`."""

import re

import pytest
from harness import refusal, tenon

COMMANDS = ["devices", "kernels", "ops", "run", "conform", "bench", "doctor", "new"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command):
    text = tenon(command, "--help").stdout
    assert re.search(rf"Examples?:\s.*tenon {command}", text, re.DOTALL)
    assert tenon("help", command).stdout == text
    assert f"\n  {command} " in tenon("--help").stdout


def test_no_command_is_wrong_usage():
    assert tenon(code=2).stderr == tenon("-h").stdout


def test_the_version_names_the_abi():
    assert re.fullmatch(r"tenon \d+\.\d+\.\d+ \(plugin ABI 1\.\d+\)\n", tenon("--version").stdout)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["rnu"], 'unknown command "rnu"; the commands are run, ops'),
        (["--jsno"], "unknown option --jsno"),
        (["--backend"], "--backend needs a value"),
        (["--backend=", "devices"], "--backend needs a value"),
        (["devices", "extra"], 'unexpected argument "extra"'),
        (["devices", "-o", "a"], "unknown option -o"),
        (["doctor", "--json"], "unknown option --json"),
        (["run"], "run needs the name of an op"),
        (["run", "full", "-o"], "-o needs a value"),
        (["run", "full", "-o", ""], "-o needs a folder"),
        (["new"], "new needs a name"),
        (["ops", "pad3"], "pad3d"),
    ],
)
def test_wrong_usage_exits_with_2(words, reason):
    assert reason in refusal(*words, code=2)


@pytest.mark.parametrize(
    "line",
    ["--backend XPU_stub:1 run {}", "run {} --backend=xpu_stub", "run --backend xpu_stub -- {}"],
)
def test_the_backend_option_overrides_the_variable_anywhere_on_the_line(line):
    words = line.format("full shape=1 value=1 dtype=float64").split()
    assert "xpu_stub" in tenon(*words, TENON_BACKEND="nowhere", POSIXLY_CORRECT=1).stderr


@pytest.mark.parametrize("words", [["run", "full", "shape=1", "value=1"], ["kernels", "--json"]])
def test_an_unknown_backend_is_an_error_that_lists_the_others(words):
    message = refusal(*words, TENON_BACKEND="tpu")
    assert "tpu" in message and "xpu_stub" in message


def test_ops_lists_signatures_with_defaults():
    lines = tenon("ops").stdout.splitlines()
    assert "cummax(x, axis=-1, dtype=int64) -> out, indices" in lines
    assert "stack_grad(out_grad, axis=0) -> x_grad[]" in lines


def test_ops_gives_the_rules_of_one():
    text = tenon("ops", "pad3d_grad").stdout
    assert "one of constant, reflect, replicate, circular; default constant" in text
    assert "only its shape is read" in text
    assert re.search(r"Kernels on: cpu, .*xpu_stub\n", text)
    assert "tenon run pad3d_grad x=FILE.npy out_grad=FILE.npy paddings=N,N,... [mode=" in text
