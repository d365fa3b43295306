"""Tenon among a program's own objects, threads and processes."""

import hashlib
import io
import pickle

import numpy as np
import pytest
import tenon
from numpy.testing import assert_array_equal
from tenon import ops

MASKED = np.ma.array([1, 9, 2], mask=[False, True, False])


class Metres(np.ndarray):
    def __array_ufunc__(self, *arguments, **options):
        return NotImplemented


class FileVariable:
    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize("op", ["cummax", "cummin"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((4,), 0), ((3, 700), 1), ((300, 130), 0), ((50, 3), 0), ((1 << 20,), 0)]
)
def test_every_byte_but_zero_is_the_same_true(backend, op, shape, axis):
    raw = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 127, 128, 255]), shape)
    raw.flat[:4] = 0, 2, 1, 255
    best = (np.maximum if op == "cummax" else np.minimum).accumulate(raw != 0, axis)
    leads = np.where((raw != 0) == best, np.indices(shape)[axis], 0)
    tenon.configure(fallback="error", backend=backend)
    out, indices = getattr(ops, op)(raw.view(bool), axis)
    assert_array_equal(out.numpy().view(np.uint8) != 0, best)
    assert_array_equal(indices, np.maximum.accumulate(leads, axis))


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64", "Q", ">u4"])
def test_wide_unsigned_integers_are_moved_filled_and_pickled(dtype):
    top = np.iinfo(dtype).max
    x = np.array([0, top - 1], dtype)
    pair = ops.stack([x, ops.full([2], top, x.dtype)])
    assert pair.dtype == x.dtype.name
    assert memoryview(pair).tolist() == [[0, top - 1], [top, top]]
    assert np.from_dlpack(ops.stack_grad(pair)[0]).tolist() == [0, top - 1]
    padded = ops.flatten(ops.pad3d(x.reshape(1, 1, 1, 1, 2), [1, 0, 0, 0, 0, 0], pad_value=top))
    back = pickle.loads(pickle.dumps(padded.to("xpu_stub")))
    assert back.numpy().tolist() == [top, 0, top - 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.cummax(MASKED),
        lambda: ops.flatten([[MASKED]]),
        lambda: ops.flatten(FileVariable()),
        lambda: ops.stack([MASKED.data, MASKED]),
        lambda: ops.full([3], 0, "int64", out=MASKED.copy()),
        lambda: ops.full([1], np.ma.array(3, mask=True)),
        lambda: ops.cummax([1], np.ma.array(0, mask=True)),
        lambda: tenon.from_dlpack(MASKED),
        lambda: tenon.SelectedRows(MASKED, 10, np.zeros((3, 1))),
        lambda: ops.flatten(np.ones(2).view(Metres)),
    ],
)
def test_an_array_that_means_more_than_its_elements_is_refused(call):
    with pytest.raises(tenon.ExchangeError, match="would be lost"):
        call()


def test_an_array_that_its_library_never_changes_takes_no_result():
    memory = np.zeros(2)
    members = {"__module__": "jaxlib._jax", "__dlpack__": memory.__dlpack__}
    frozen = type("ArrayImpl", (), members)()
    with pytest.raises(tenon.ExchangeError, match="out: its library never changes"):
        ops.full([2], 1, "float64", out=frozen)
    assert ops.flatten(frozen).numpy().tolist() == [0, 0]


def test_subclasses_that_add_no_meaning_pass(tmp_path):
    mapped = np.memmap(tmp_path / "x", np.int64, "w+", shape=(2,))
    ops.flatten(np.ma.array([4, 5], mask=False), out=mapped)
    assert mapped.tolist() == [4, 5]


def test_queued_work_does_not_see_a_later_change_to_its_input(run_python):
    run_python(
        """
        x = np.ones(4, np.float32)
        with tenon.backend("xpu_stub"):
            results = [tenon.ops.flatten(x), tenon.from_dlpack(x).to("xpu_stub")]
        x[:] = 2
        assert all((each.numpy() == 1).all() for each in results)
        """,
        XPU_STUB_DELAY="20000",
    )


def test_a_tensor_of_one_element_is_its_value_and_never_text():
    digit, zero = ops.full([], ord("7"), "uint8"), ops.full([], 0, "bool")
    assert (int(digit), float(digit), complex(digit), bool(zero)) == (55, 55, 55, False)
    assert np.array([digit, digit]).tolist() == [55, 55]
    assert np.array([zero, zero]).tolist() == [False, False]
    with pytest.raises(TypeError, match=r"shape \(2,\)"):
        int(ops.full([2], ord("7"), "uint8"))
    assert ops.full([2], 0) and ops.full([0], 0), "`if tensor:` still tells it from None"


def test_a_tensor_given_as_a_number_keeps_every_bit():
    odd = 2**62 + 1
    assert int(ops.full([], ops.full([], odd, "int64"), "int64")) == odd


def test_a_tensor_still_serves_as_plain_bytes():
    x, file = np.arange(3), io.BytesIO()
    tensor = ops.flatten(x)
    file.write(tensor)
    assert file.getvalue() == np.frombuffer(tensor, x.dtype).tobytes() == x.tobytes()
    assert hashlib.sha256(tensor).digest() == hashlib.sha256(x).digest()


@pytest.mark.parametrize(
    "step",
    [
        "sgd(w, 1.0, grad, out=w).numpy()",
        "np.from_dlpack(sgd(w, 1.0, grad, out=w))",
        "np.asarray(tenon.ops.flatten(w, 0, 0, out=w))[::-1]",
        "tenon.from_dlpack(w[:0]).numpy()",
        "tenon.SelectedRows([0, 1], 2, w).value.numpy()",
    ],
)
def test_an_array_that_goes_round_and_round_takes_constant_memory(run_python, step):
    run_python(f"""
        import sys
        sgd = tenon.ops.sgd_dense_param_sparse_grad
        w, grad = np.zeros((2, 2)), tenon.SelectedRows([1], 2, np.ones((1, 2)))
        blocks = []
        for _ in range(2):
            for _ in range(2000):
                w = {step}
            blocks.append(sys.getallocatedblocks())
        assert blocks[1] - blocks[0] < 500, blocks
        assert w.sum() == {-8000 * ("sgd" in step)}
    """)


def test_a_long_chain_of_different_views_is_freed_without_recursion(run_python):
    run_python("""
        import threading, weakref
        def chain():
            w = np.zeros(5000)
            watches.append(weakref.ref(w))
            while w.size > 1:
                w = tenon.from_dlpack(w[1:]).numpy()
        watches = []
        tenon.current_device()
        threading.stack_size(256 << 10)
        thread = threading.Thread(target=chain)
        thread.start()
        thread.join()
        assert watches[0]() is None
    """)


@pytest.mark.parametrize("module", ["tenon._arrays", "tenon._schema", "ml_dtypes"])
def test_a_fork_during_another_threads_first_call_leaves_a_working_child(run_python, module):
    run_python(f"""
        import os, signal, sys, threading, time, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        importing = threading.Event()
        def stall(frame, event, _):
            if frame.f_globals.get("__name__") == {module!r} and not importing.is_set():
                importing.set()
                time.sleep(0.3)
        def call():
            return tenon.ops.full([1], 2, "bfloat16").numpy()[0]
        threading.settrace(stall)
        threading.Thread(target=call).start()
        assert importing.wait(60)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(int(call()))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
    """)


def test_a_device_tensor_sent_to_a_forked_pool_gives_the_caller_an_error(run_python):
    run_python("""
        import multiprocessing, operator, pytest
        here = tenon.ops.full([1, 2], 3)
        there = here.to("xpu_stub")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for work, sent in [
                (tenon.ops.flatten, there),
                (np.asarray, there),
                (operator.attrgetter("value"), tenon.SelectedRows([0], 1, there)),
            ]:
                with pytest.raises(tenon.UnavailableError, match="forked"):
                    pool.map_async(work, [sent]).get(20)
            assert pool.map(tenon.ops.flatten, [here])[0].numpy().tolist() == [3, 3]
    """)


def test_a_trace_cut_by_the_limit_on_file_sizes_says_so(run_python, tmp_path):
    done = run_python(
        """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        for _ in range(2000):
            tenon.ops.full([1], 0)
        """,
        TENON_TRACE=str(tmp_path / "trace.json"),
    )
    assert "File too large" in done.stderr
