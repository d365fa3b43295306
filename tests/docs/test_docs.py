"""Runs each page's `sh` blocks in order, in one shell, in a copy of the built checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TENON_TEST_BUILD"])
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*.md")]


def script_of(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), flags=re.S | re.M))


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=name_of)
def test_the_commands_work_as_written(page, tmp_path):
    checkout = tmp_path / "tenon"
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=shutil.ignore_patterns("build"))
    for part in ("bin", "lib", "obj", "generated", "flags"):
        (checkout / "build").mkdir(exist_ok=True)
        subprocess.run(["cp", "-a", BUILD / part, checkout / "build"], check=True)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    result = subprocess.run(
        ["bash", "-eux", "-c", script_of(page)],
        cwd=checkout,
        env=inherited | {"HOME": str(tmp_path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:]
    shutil.rmtree(checkout)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.S | re.M)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
