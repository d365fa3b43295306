"""The four reports agree, and a plugin's text stays text in each."""

import re
import shutil
from xml.etree import ElementTree

from kit import conform, kinds, planted, replay, run


def test_the_matrix_shows_each_state(tmp_path):
    text = run(tmp_path, planted("withdraws"), "--dtype", "uint8,int8,float64").stdout
    assert re.search(r"\n +u8 +i8 +f64\nflatten_grad +ok +\. +w\n", text)
    assert "PASSED" in text.splitlines()[-1]


def test_junit_never_shows_an_untested_kernel_as_passed(tmp_path):
    report = conform(
        tmp_path,
        planted("own-op"),
        "--require",
        "custom",
        "--junit",
        "report.xml",
        "--dtype",
        "uint8,float32",
    )
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    tests = {test.get("name"): [child.tag for child in test] for test in suite.iter("testcase")}
    assert tests["flatten_grad/uint8"] == ["system-out"]
    assert "failure" in tests["flatten_grad/float32"]
    assert "skipped" in tests["echo/float32"]
    assert int(suite.get("tests")) == len(tests) == len(report["checks"] + report["kernels"])
    assert (suite.get("failures"), suite.get("skipped")) == ("1", "1")


def test_hostile_text_stays_text_everywhere(tmp_path):
    folder = tmp_path / "it's $(touch pwned) `touch pwned` <é>\n\x1b[2J"
    folder.mkdir()
    path = shutil.copy(planted("hostile-text"), folder / "a;b.so")
    report = conform(tmp_path, path, "--op", "flatten_grad", "--junit", "r.xml", "--html", "r.html")
    failure = report["failures"][0]

    assert report["plugin"]["path"] == str(path)
    assert '\x1b[31m]]></code><img src=x> "&\ufffd $(id)' in failure["message"]
    assert not re.search("[\x00-\x09\x0b-\x1f]", report["text"])
    assert "]]></code><img src=x>" in ElementTree.parse(tmp_path / "r.xml").find(".//failure").text
    assert not re.search("<img|<script|<b>", (tmp_path / "r.html").read_text())

    assert f"  replay: {failure['replay']}\n" in report["text"]
    assert kinds(replay(tmp_path, failure["replay"])) == {"error"}
    assert not (tmp_path / "pwned").exists()
