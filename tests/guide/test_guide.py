"""Follows docs/plugins.md as a reader would, and tries a plugin written in C++."""

import os
import re
import subprocess
from pathlib import Path

from harness import BUILD, ROOT, tenon, users_environment

CXX_PLUGIN = BUILD / "tests" / "guide" / "libtenon_cxx.so"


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
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        actions[language](block)
    kernels = tenon("kernels", "--backend", "acme", "--json", TENON_PLUGIN_PATH=tmp_path / "acme")
    assert re.findall(r'"op": "(\w+)"', kernels.stdout) == ["flatten_grad", "full", "scale"]


def test_a_cxx_plugin_runs():
    words = ["run", "full", "shape=2", "value=2.5", "--backend", "cxx"]
    done = tenon(*words, TENON_PLUGIN_PATH=CXX_PLUGIN, TENON_FALLBACK="error")
    assert done.stdout == "out: float32 [2]\n[2.5, 2.5]\n"


def test_a_cxx_plugin_passes_the_kit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "full" in tenon("conform", CXX_PLUGIN, "--quick").stdout
