"""Runs `tenon conform` for the tests."""

import json
import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ["TENON_TEST_BUILD"])
TENON = BUILD / "bin" / "tenon"


def planted(variant):
    return BUILD / "tests" / "planted" / f"{variant}.so"


def run(folder, *arguments, env=None):
    """Only kernels are checked, unless `env` sets TENON_DERIVE."""
    return subprocess.run(
        [TENON, "conform", *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "TENON_DERIVE": "never", **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )


def conform(folder, *arguments, env=None):
    """The JSON report, with the terminal's report under "text"."""
    done = run(folder, *arguments, "--json", "-", env=env)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["passed"] else 1)
    return {**report, "text": done.stderr}


def replay(folder, command):
    done = subprocess.run(
        ["sh", "-c", f"{command} --json -"], cwd=folder, capture_output=True, check=False
    )
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)


def statuses(report):
    return {entry["name"]: entry["status"] for entry in report["checks"] + report["kernels"]}


def kinds(report):
    return {failure["kind"] for failure in report["failures"]}
