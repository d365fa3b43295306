"""Building an adapter on first use, shown on a small one that needs no framework."""

import ctypes
import multiprocessing
import shutil

import pytest
import tenon
from tenon import _adapters


@pytest.fixture
def source(tmp_path, monkeypatch):
    shutil.copytree(_adapters.SOURCES / "common", tmp_path / "sources/common")
    monkeypatch.setattr(_adapters, "SOURCES", tmp_path / "sources")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    path = tmp_path / "sources/small/small.c"
    path.parent.mkdir()
    path.write_text('__attribute__((visibility("default"))) int answer = 42;')
    return path


def test_processes_that_start_at_once_share_one_build(source, capfd):
    with multiprocessing.get_context("fork").Pool(4) as pool:
        (library,) = set(pool.starmap(_adapters.build, [("small", "Frame 1")] * 4, 1))
    assert ctypes.c_int.in_dll(ctypes.CDLL(library), "answer").value == 42
    assert capfd.readouterr().err.count("building the adapter for Frame 1") == 1
    assert _adapters.build("small", "Frame 2") != library


def test_a_failed_build_says_why_and_is_tried_again(source, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(tenon.UnavailableError, match="no-such-compiler.*on Debian, gcc"):
        _adapters.build("small", "Frame 1")
    monkeypatch.delenv("CC")
    assert _adapters.build("small", "Frame 1").exists()
    source.write_text("#error broken here")
    with pytest.raises(tenon.UnavailableError, match="broken here"):
        _adapters.build("small", "Frame 1")
