"""`tenon new`, and the template that it writes."""

import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, ROOT, assert_same_bits, load, refusal, tenon, users_environment

TEMPLATE = (ROOT / "plugins" / "custom_device" / "plugin.c").read_text()


def make(*words):
    return subprocess.run(["make", *words], env=users_environment(), capture_output=True, text=True)


def test_a_new_plugin_runs_its_kernel_and_falls_back_for_the_rest():
    tenon("new", "acme")
    built = make("-C", "acme")
    assert (built.returncode, built.stderr) == (0, "")
    x = np.array([[3, 1], [4, 1]], "f4")
    np.save("x.npy", x)
    np.save("g.npy", x.ravel())
    acme = {"TENON_PLUGIN_PATH": Path("acme").resolve(), "TENON_BACKEND": "acme"}

    tenon("run", "flatten_grad", "x=x.npy", "out_grad=g.npy", "-o.", TENON_FALLBACK="error", **acme)
    assert_same_bits(load("x_grad.npy"), x)
    [warning] = tenon("run", "cummax", "x=x.npy", "-o.", **acme).stderr.splitlines()
    assert "cummax" in warning and "acme" in warning
    assert_same_bits(load("out.npy"), np.maximum.accumulate(x, -1))
    assert "cummax" in refusal(
        "run", "cummax", "x=x.npy", "-o", "o", TENON_FALLBACK="error", **acme
    )


def test_the_project_is_the_template_and_the_abi_headers():
    tenon("new", "My-chip_2")
    assert Path("My-chip_2/plugin.c").read_text() == TEMPLATE.replace("custom_device", "My-chip_2")
    assert TEMPLATE.count("\n") < 150
    for header in (ROOT / "abi" / "tenon").glob("*.h"):
        assert Path("My-chip_2/include/tenon", header.name).read_text() == header.read_text()
    assert make("-C", "My-chip_2").returncode == 0
    words = ["nm", "-D", "--defined-only", "My-chip_2/libtenon_My-chip_2.so"]
    assert subprocess.check_output(words, text=True).split()[2:] == ["tenon_plugin_entry"]


def test_the_primitives_project_is_small_and_derives_the_other_ops():
    tenon("new", "acme", "--primitives")
    files = [path for path in Path("acme").iterdir() if path.is_file()]
    assert sum(path.read_text().count("\n") for path in files) <= 800
    built = make("-C", "acme")
    assert (built.returncode, built.stderr) == (0, "")
    acme = {"TENON_PLUGIN_PATH": Path("acme").resolve(), "TENON_BACKEND": "acme"}
    np.save("x.npy", np.array([[3, 1], [1, 4]], "f4"))
    tenon("run", "argmax", "x=x.npy", "keepdim=true", "-o.", TENON_FALLBACK="error", **acme)
    assert_same_bits(load("out.npy"), np.array([[0], [1]]))

    kernels = json.loads(tenon("kernels", "--json", **acme).stdout)
    both = json.loads(tenon("kernels", "--json", "--derived", **acme).stdout)
    assert [entry for entry in both if "derived" not in entry] == kernels
    assert {"backend": "acme", "op": "gelu", "dtypes": ["float32"], "derived": True} in both
    every_op = re.findall(r"^(\w+)\(", tenon("ops").stdout, re.MULTILINE)
    assert {entry["op"] for entry in both} == set(every_op)

    source = Path("acme/plugin.c")
    source.write_text(source.read_text().replace('{"matmul", NUMBERS, matmul, 0},', ""))
    make("-C", "acme")
    assert "Write the primitive matmul next: it unlocks 7 more" in tenon("doctor", **acme).stdout


def test_make_test_finds_the_command_off_the_path_and_fails_on_a_wrong_kernel():
    place = Path("it's a $place #1").resolve()
    for part in ["bin", "lib"]:
        skipped = shutil.ignore_patterns("libtenon_opencl.so")
        shutil.copytree(BUILD / part, place / part, symlinks=True, ignore=skipped)
    tenon("new", "acme", program=place / "bin" / "tenon")
    passed = make("-C", "acme", "test")
    assert passed.returncode == 0, passed.stdout + passed.stderr

    source = Path("acme/plugin.c")
    source.write_text(source.read_text().replace(" + from.offset", ""))
    assert make("-C", "acme", "clean").returncode == 0
    failed = make("-C", "acme", "test")
    assert failed.returncode != 0 and "offset" in failed.stdout


@pytest.mark.parametrize(
    "create", [os.mkdir, lambda name: Path(name).touch(), lambda name: os.symlink("gone", name)]
)
def test_nothing_is_overwritten(create):
    create("acme")
    assert "acme already exists" in refusal("new", "acme")


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a b", "9lives", 'a"b', "é", "a" * 64])
def test_a_name_that_no_backend_can_have_is_refused(name):
    assert "must start with a letter" in refusal("new", name, code=2)


def test_the_name_of_an_installed_backend_gets_a_warning():
    assert tenon("new", "acme").stderr == ""
    assert "libtenon_cpu.so has this name too" in tenon("new", "CPU").stderr


def test_the_projects_readme_works_as_written():
    tenon("new", "acme")
    script = Path("acme/README.md").read_text().split("```sh")[1].split("```")[0]
    env = {**users_environment(), "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd="acme", env=env, text=True)
    assert "* acme:0" in printed and printed.endswith("[[1, 1, 1],\n [1, 1, 1]]\n")


def test_running_out_of_room_leaves_no_project():
    assert "File too large" in refusal("new", "acme", limits={resource.RLIMIT_FSIZE: 6000})
