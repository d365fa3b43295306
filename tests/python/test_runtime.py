import gc
import json
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenon
from numpy.testing import assert_array_equal
from tenon import ops

X = np.array([3, 1, 4], np.float32)


def test_a_backend_block_selects_for_its_own_thread_and_nests():
    with tenon.backend("XPU_STUB:1") as name, ThreadPoolExecutor(1) as other:
        assert name == ops.flatten(X).device == tenon.current_device() == "xpu_stub:1"
        assert other.submit(ops.flatten, X).result().device == "cpu:0"
        with tenon.backend("cpu"):
            assert ops.flatten(X).device == "cpu:0"
        assert ops.full([1], 0).device == "xpu_stub:1"
    assert ops.flatten(X).device == "cpu:0"


def test_tensors_on_a_device_beat_the_block_unless_only_their_shape_is_read():
    there = tenon.from_dlpack(X).to("xpu_stub")
    with tenon.backend("custom_device"):
        assert ops.stack([there, X]).device == "xpu_stub:0"
        assert ops.flatten_grad(there, X).device == "custom_device:0"
    with pytest.raises(tenon.InvalidArgumentError, match="xpu_stub.*custom_device"):
        ops.stack([there, there.to("custom_device")])


def test_configure_changes_the_selected_backend():
    ops.flatten(X)
    tenon.configure(backend="xpu_stub")
    assert tenon.current_device() == ops.flatten(X).device == "xpu_stub:0"
    with pytest.raises(TypeError, match="os.environ"):
        tenon.configure(num_threads="1")


def test_an_unknown_backend_is_an_error_that_lists_the_others():
    with pytest.raises(tenon.NotFoundError, match="xpu_stub"), tenon.backend("tpu"):
        pass
    with pytest.raises(tenon.NotFoundError, match="xpu_stub"):
        tenon.kernels("tpu")


def test_devices_lists_each_device():
    assert {"cpu:0", "xpu_stub:0", "xpu_stub:1"} <= {each["device"] for each in tenon.devices()}
    assert [each["index"] for each in tenon.devices("xpu_stub")] == [0, 1]


def test_a_fallback_warns_once_at_the_callers_line_and_is_counted(run_python):
    done = run_python(
        """
        import json, warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(3):
                out, _ = tenon.ops.cummax(np.arange(3.0))
        (warning,) = caught
        assert warning.category is tenon.TenonWarning and warning.filename == "<string>"
        assert "cummax" in str(warning.message) and out.device == "xpu_stub:0"
        print(json.dumps(tenon.fallbacks()))
        """,
        TENON_BACKEND="xpu_stub",
    )
    (record,) = json.loads(done.stdout)
    assert record.pop("reason")
    assert record == {"backend": "xpu_stub", "op": "cummax", "dtype": "float64", "count": 3}
    assert done.stderr == ""


def test_a_warning_filter_can_make_a_fallback_an_exception():
    tenon.configure(fallback="warn")
    with tenon.backend("custom_device"), warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(tenon.TenonWarning, match="cummin"):
            ops.cummin(X.astype(np.int16))


def test_forbidden_fallback_and_the_deny_list_hold_inside_a_block():
    tenon.configure(fallback="error", deny_kernels="stack")
    with tenon.backend("xpu_stub"):
        with pytest.raises(tenon.UnsupportedError, match="cummax"):
            ops.cummax(X)
        with pytest.raises(tenon.UnsupportedError, match="TENON_DENY_KERNELS"):
            ops.stack([X])


def test_variables_are_read_at_first_use_and_a_bad_one_raises(run_python):
    done = run_python("""
        import os
        os.environ["TENON_BACKEND"] = "nowhere"
        try:
            tenon.ops.full([1], 0)
        except tenon.Error as error:
            print(error)
    """)
    assert "nowhere" in done.stdout


@pytest.mark.parametrize(("count", "released"), [(4, False), (1 << 22, True)])
def test_the_gil_is_released_for_all_but_tiny_calls(count, released):
    call, x = ops.cummax, np.zeros(count, np.float32)
    call(x)
    gate, ran = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    # With this interval the other thread runs only if a call lets it.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        for _ in range(1000):
            if not ran:
                call(x)
        assert bool(ran) == released
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("backend", ["cpu", "xpu_stub"])
def test_many_threads_share_tensors(backend):
    array = np.arange(50_000, dtype=np.float32)
    shared = tenon.from_dlpack(array, device=backend)

    def work(seed):
        own = array + seed
        for _ in range(20):
            assert_array_equal(ops.stack([shared, own]), [array, own])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


def test_a_forked_child_runs_cpu_ops_and_gets_an_error_from_other_devices(run_python):
    run_python(
        """
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x = np.arange(1 << 21, dtype=np.float32)
        tenon.ops.cummax(x)
        there = tenon.from_dlpack(x[:4]).to("xpu_stub")
        if os.fork() == 0:
            assert (tenon.ops.cummax(x)[0].numpy() == x).all()
            try:
                there.numpy()
            except tenon.UnavailableError:
                sys.exit(0)
            sys.exit(1)
        assert os.wait()[1] == 0
        assert there.numpy().tolist() == [0, 1, 2, 3]
        """,
        TENON_NUM_THREADS="3",
    )


def test_python_exits_cleanly_with_live_tensors_and_a_busy_daemon_thread(run_python):
    done = run_python("""
        import threading
        x = np.zeros(1 << 18, np.float32)
        kept = [tenon.from_dlpack(x), tenon.ops.flatten(x).to("xpu_stub"), x.__dlpack__()]
        started = threading.Event()
        def spin():
            while True:
                tenon.ops.full([1 << 20], 0)
                started.set()
        threading.Thread(target=spin, daemon=True).start()
        started.wait()
    """)
    assert done.stderr == ""


def test_the_trace_is_whole_when_python_exits(run_python, tmp_path):
    path = tmp_path / "trace.json"
    run_python(
        """
        import ctypes
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(tenon.ops.cummax(np.zeros(3))))
        """,
        TENON_TRACE=str(path),
    )
    assert "cummax" in json.dumps(json.loads(path.read_text()))


def test_calls_leak_no_python_memory():
    def work():
        for _ in range(300):
            ops.stack_grad(ops.stack([X, X.astype(">f4")]), out=[None, X.astype(">f4")])
            np.from_dlpack(ops.full((1, 2), 1j, np.complex64)).copy()
            repr(ops.merge_selected_rows(tenon.SelectedRows([0, 1, 0], 2, X)))
            with pytest.raises(tenon.Error):
                ops.pad3d(X, [0] * 6, "x", out=X.copy())

    work()
    sys._clear_type_cache()  # which keeps the names that C looked up
    gc.collect()
    before = sys.getallocatedblocks()
    work()
    sys._clear_type_cache()
    gc.collect()
    assert sys.getallocatedblocks() - before < 100


@pytest.fixture(scope="module")
def vendor_site(tmp_path_factory):
    """A folder that holds a vendor's installed package, and one whose entry point is broken."""
    site = tmp_path_factory.mktemp("site")
    (site / "acme").mkdir()
    (site / "acme/__init__.py").touch()
    subprocess.run([sys.executable, "-m", "tenon", "new", "acme_x"], cwd=site, check=True)
    compiler = ["cc", "-shared", "-fPIC", "-I", tenon.get_include()]
    sources = (site / "acme_x").glob("*.c")
    subprocess.run([*compiler, *sources, "-o", site / "acme/libtenon_acme_x.so"], check=True)
    (site / "acme-1.0.dist-info").mkdir()
    (site / "acme-1.0.dist-info/METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (site / "acme-1.0.dist-info/entry_points.txt").write_text(
        "[tenon.plugins]\nabsent = acme:missing\nacme_x = acme\n"
    )
    return f"{site}:{os.environ['PYTHONPATH']}"


def test_an_entry_point_announces_a_plugin_and_a_broken_one_only_warns(run_python, vendor_site):
    script = "print(tenon.ops.flatten_grad(np.zeros((1, 2)), np.ones(2)).device)"
    done = run_python(script, PYTHONPATH=vendor_site, TENON_BACKEND="acme_x")
    assert done.stdout == "acme_x:0\n"
    assert "absent = acme:missing" in done.stderr


def test_the_command_sees_announced_plugins_too(vendor_site):
    command = [sys.executable, "-m", "tenon", "kernels", "--backend", "acme_x", "--json"]
    listed = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": vendor_site})
    assert [row["op"] for row in json.loads(listed)] == ["flatten_grad"]
