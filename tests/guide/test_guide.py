"""Follows docs/plugins.md as a reader would, and tries a plugin written in C++."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, tenon, users_environment

CXX_PLUGIN = BUILD / "tests" / "guide" / "libtenon_cxx.so"
BLOCKS = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def write_file(block):
    """The first line names the file."""
    Path(re.match(r"/\* (\S+) \*/\n", block)[1]).write_text(block)


def apply_diff(block):
    name, _, hunks = block.removeprefix("--- ").partition("\n")
    text = Path(name).read_text()
    for hunk in hunks.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(s[1:] for s in lines if s[0] in " " + sign) for sign in "-+")
        assert text.count(old) == 1, f"{name} must hold this once:\n{old}"
        text = text.replace(old, new)
    Path(name).write_text(text)


def run_transcript(block, exports):
    """Each command must succeed and print what is shown, in which ... stands for anything."""
    env = {**users_environment(), "CFLAGS": "-O2 -Wall -Wextra -Werror"}
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        script = "\n".join(["exec 2>&1", *exports, command])
        done = subprocess.run(["sh", "-ec", script], env=env, stdout=subprocess.PIPE, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"{command}\n{done.stdout}"
        if command.startswith("export "):
            exports.append(command)


def test_the_guide_works_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.symlink(BUILD, "build")
    page = (ROOT / "docs" / "plugins.md").read_text()
    exports = []
    actions = {
        "c": write_file,
        "diff": apply_diff,
        "console": lambda block: run_transcript(block, exports),
    }
    for language, block in BLOCKS.findall(page):
        actions[language](block)
    kernels = tenon("kernels", "--backend", "acme", "--json", TENON_PLUGIN_PATH=tmp_path / "acme")
    assert re.findall(r'"op": "(\w+)"', kernels.stdout) == ["flatten_grad", "full", "scale"]


def released(path):
    done = subprocess.run(["git", "-C", ROOT, "show", f"ec690e5:{path}"], capture_output=True)
    if done.returncode:
        pytest.skip("release 1.0 comes from the repository's history, which is absent")
    return done.stdout.decode()


def test_the_released_guides_scale_and_manifests_matmul_keep_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tenon("new", "acme")
    template = released("plugins/custom_device/plugin.c")
    Path("acme/plugin.c").write_text(template.replace("custom_device", "acme"))
    for header in ROOT.glob("tests/compat/frozen/1.0/include/tenon/*.h"):
        Path("acme/include/tenon", header.name).write_text(header.read_text())
    for language, block in BLOCKS.findall(released("docs/plugins.md")):
        if language != "console":
            {"c": write_file, "diff": apply_diff}[language](block)
    Path("openblas.json").write_text(released("examples/bindings/openblas.json"))
    exports = [
        f'export PATH="{BUILD}/bin:$PATH" TENON_BACKEND=acme TENON_FALLBACK=silent',
        f'export TENON_PLUGIN_PATH="$PWD/acme:{BUILD}/tests/plugins/starter"',
        "export TENON_BINDINGS=openblas.json",
    ]
    run_transcript(SIDE_BY_SIDE, exports)


# gaussian and linear are derived from the built-in scale and matmul.
SIDE_BY_SIDE = """\
$ make -s -C acme && tenon run full shape=1,1 value=6 -o . > log
$ TENON_FALLBACK=error tenon run scale x=out.npy factor=0.5
...[[3]]
$ tenon run matmul x=out.npy y=out.npy
...[[36]]
$ tenon ops matmul
...[k, n]: the right matrix...
$ export TENON_BACKEND=starter TENON_FALLBACK=error
$ tenon run tenon.scale x=out.npy scale=0.5 bias=1
...[[4]]
$ tenon run gaussian shape=1 seed=0 mean=5 std=0
...[5]
$ tenon run tenon.matmul x=out.npy y=out.npy transpose_y=true
...[[36]]
$ tenon run linear x=out.npy weight=out.npy
...[[36]]
$ tenon doctor | grep -o 'the built-in op is tenon[.a-z]*' | sort
the built-in op is tenon.matmul...
the built-in op is tenon.scale...
"""


def test_a_cxx_plugin_runs():
    words = ["run", "full", "shape=2", "value=2.5", "--backend", "cxx"]
    done = tenon(*words, TENON_PLUGIN_PATH=CXX_PLUGIN, TENON_FALLBACK="error")
    assert done.stdout == "out: float32 [2]\n[2.5, 2.5]\n"


def test_a_cxx_plugin_passes_the_kit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "full" in tenon("conform", CXX_PLUGIN, "--quick").stdout
