"""Time limits, Ctrl-C and lost devices."""

import pytest


def test_a_wait_with_a_time_limit_leaves_the_work_queued(run_python):
    run_python(
        """
        import pytest
        out = tenon.ops.full([2], 7)
        for limit in (0, 0.01):
            with pytest.raises(tenon.NotReadyError) as caught:
                tenon.synchronize(timeout=limit)
        assert isinstance(caught.value, TimeoutError)
        tenon.synchronize("cpu", timeout=0)
        tenon.synchronize(timeout=100)
        tenon.synchronize(timeout=0)
        assert out.numpy().tolist() == [7, 7]
        for limit in (-1, float("nan")):
            with pytest.raises(tenon.InvalidArgumentError):
                tenon.synchronize(timeout=limit)
        """,
        TENON_BACKEND="xpu_stub",
        XPU_STUB_DELAY="700000",
    )


def test_a_lost_device_says_so_on_every_later_call(run_python):
    run_python(
        """
        import pytest
        out = tenon.ops.full([2], 7)
        upload = lambda: tenon.from_dlpack(np.ones(2), device="xpu_stub")
        fill = lambda: tenon.ops.full([1], 0)
        for call in (out.numpy, out.numpy, tenon.synchronize, upload, fill):
            with pytest.raises(tenon.DeviceLostError):
                call()
        with tenon.backend("cpu"):
            assert tenon.ops.full([1], 3).numpy() == 3
        """,
        TENON_BACKEND="xpu_stub",
        XPU_STUB_FAULT="lose:1",
    )


INTERRUPT = """
    import os, pytest, signal, sys, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tenon.configure(fallback="silent", deny_kernels="cummin")
    large, fallback = np.ones(1 << 24, np.float32), tenon.ops.cummin
    {queue}
    for call in (
        "tenon.synchronize()",
        "tenon.synchronize(timeout=1000)",
        "out.to('cpu')",
        "out.numpy()",
        "tenon.from_dlpack(large, device=out.device)",
        "fallback(out)",
    ):
        print(call, file=sys.stderr)
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            eval(call)
            threading.Event().wait(10)
        with pytest.raises(tenon.NotReadyError):
            tenon.synchronize(timeout=0)
    os._exit(0)
"""
SCANS = """
    x = tenon.ops.full([1 << 26], 1, "uint8")
    out, indices = tenon.ops.cummax(x, 0, "int32")
    tenon.synchronize()
    for _ in range(200):
        tenon.ops.cummax(x, 0, "int32", out=(out, indices))
"""


@pytest.mark.parametrize(
    ("backend", "queue"),
    [
        ("xpu_stub", "for _ in range(30): out = tenon.ops.full([2], 1)"),
        ("opencl", SCANS),
    ],
    ids=["xpu_stub", "opencl"],
)
def test_ctrl_c_is_seen_while_the_queue_is_still_running(run_python, backend, queue):
    run_python(INTERRUPT.format(queue=queue), TENON_BACKEND=backend, XPU_STUB_DELAY="1000000")
