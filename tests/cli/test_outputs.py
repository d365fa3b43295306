"""Outputs appear whole or not at all."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import SANITIZED, TENON, assert_same_bits, load, refusal, snapshot, tenon


def split_into(count, folder="o"):
    np.save("g.npy", np.arange(count, dtype="i4"))
    return ["run", "stack_grad", "out_grad=g.npy", "-o", folder]


def stages(folder):
    return list(Path(folder).glob(".tenon-partial-*"))


def stop_in_mid_write(words, place):
    """Returns the process, stopped with some of its files written."""
    process = subprocess.Popen([TENON, *words], stdout=subprocess.DEVNULL)
    while not any((stage / "x_grad" / "1.npy").exists() for stage in stages(place)):
        assert process.poll() is None
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    return process


def test_missing_parents_are_made_with_the_usual_permissions():
    tenon("run", "full", "shape=1", "value=1", "-o", "a/b/c/")
    os.mkdir("usual")
    Path("usual.npy").touch()
    assert os.stat("a/b/c").st_mode == os.stat("usual").st_mode
    assert os.stat("a/b/c/out.npy").st_mode == os.stat("usual.npy").st_mode


def test_a_rerun_replaces_its_outputs_and_keeps_the_rest():
    tenon("run", "full", "shape=2", "value=1", "-o", "o")
    Path("o/notes.txt").write_text("mine")
    os.chmod("o/out.npy", 0o600)
    tenon("run", "stack", "x=o/out.npy", "-o", "o")
    assert sorted(os.listdir("o")) == ["notes.txt", "out.npy"]
    assert_same_bits(load("o/out.npy"), np.ones((1, 2), "f4"))
    assert os.stat("o/out.npy").st_mode & 0o777 == 0o600


def test_a_shorter_list_leaves_no_tail_but_keeps_the_users_files():
    tenon(*split_into(5))
    Path("o/x_grad/notes.txt").write_text("mine")
    tenon(*split_into(2))
    assert sorted(os.listdir("o/x_grad")) == ["0.npy", "1.npy", "notes.txt"]
    assert Path("o/x_grad/notes.txt").read_text() == "mine"


def test_a_users_folder_inside_an_output_stops_the_run():
    os.makedirs("o/x_grad/work")
    assert "would lose work" in refusal(*split_into(2))


def test_one_output_that_cannot_be_replaced_keeps_the_other_too():
    np.save("x.npy", [1.0, 2.0])
    os.makedirs("o/out.npy")
    Path("o/indices.npy").write_text("earlier")
    assert "o/out.npy: it is not a regular file" in refusal("run", "cummax", "x=x.npy", "-o", "o")


def test_a_linked_folder_is_followed_and_a_linked_output_is_not():
    os.mkdir("real")
    os.symlink("real", "o")
    Path("precious").write_text("mine")
    os.symlink("../precious", "real/out.npy")
    tenon("run", "full", "shape=1", "value=7", "-o", "o")
    assert load("real/out.npy") == [7]
    assert Path("precious").read_text() == "mine"


@pytest.mark.parametrize("folder", ["file", "file/", "file/below", "a" * 300], ids=lambda f: f[:10])
def test_a_place_that_cannot_be_a_folder_is_refused(folder):
    Path("file").write_text("mine")
    assert folder[:4] in refusal("run", "full", "shape=1", "value=1", "-o", folder)


@pytest.mark.parametrize("folder", ["o", "new"])
def test_running_out_of_room_in_the_second_output_changes_nothing(folder):
    np.save("x.npy", [1.0, 2.0])
    tenon("run", "cummax", "x=x.npy", "-o", "o")
    np.save("x.npy", np.zeros(20000, "f4"))
    limits = {resource.RLIMIT_FSIZE: 100_000}
    message = refusal("run", "cummax", "x=x.npy", "-o", folder, limits=limits)
    assert f"cannot write {folder}/indices.npy: File too large" in message


def test_a_full_standard_output_is_a_failure():
    with open("/dev/full", "w") as full:
        words = [TENON, "run", "full", "shape=1", "value=1"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "No space left on device" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_kill_in_mid_write_leaves_the_earlier_outputs(number):
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the tests were started with this signal ignored")
    tenon(*split_into(3))
    before = snapshot("o/x_grad")
    process = stop_in_mid_write(split_into(100_000), "o")
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -number
    assert snapshot("o/x_grad") == before
    assert len(stages("o")) == (number == signal.SIGKILL)
    tenon(*split_into(3))
    assert os.listdir("o") == ["x_grad"]


def test_a_run_does_not_sweep_away_the_work_of_a_live_one():
    process = stop_in_mid_write(split_into(100_000, "slow"), ".")
    try:
        tenon("run", "full", "shape=1", "value=1", "-o", "quick")
        assert (stages(".")[0] / "x_grad" / "1.npy").exists()
    finally:
        process.kill()
        process.wait()
    assert not os.path.exists("slow")


@pytest.fixture
def watched(tmp_path):
    """The environment of a run that logs each sync and rename, and dawdles after a rename."""
    if SANITIZED:
        pytest.skip("a sanitizer's library must be the first one loaded")
    library = tmp_path / "watch.so"
    source = Path(__file__).with_name("watch.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    return {"LD_PRELOAD": str(library)}


def test_runs_that_overlap_leave_the_outputs_of_one(watched):
    def start(length, **variables):
        np.save(f"{length}.npy", np.zeros(length))
        words = [TENON, "run", "cummax", f"x={length}.npy", "-o", "o"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen(words, env={**os.environ, **variables}, **pipes)

    with start(1):
        pass
    with start(2, **watched) as slow:
        assert b"rename\n" in iter(slow.stderr.readline, b"")
        with start(3) as quick:
            pass
        slow.communicate()
    assert slow.returncode == quick.returncode == 0
    assert load("o/out.npy").shape == load("o/indices.npy").shape == (3,)
    assert sorted(os.listdir("o")) == ["indices.npy", "out.npy"]


@pytest.mark.parametrize(("count", "expected"), [(2, ["fsync"] * 5), (300, ["syncfs", "fsync"])])
def test_outputs_are_synced_before_they_replace_older_ones(watched, count, expected):
    tenon(*split_into(1))
    assert tenon(*split_into(count), **watched).stderr.split() == [*expected, "rename", "fsync"]
