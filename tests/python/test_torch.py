import inspect
import os

import numpy as np
import pytest
import tenon
import tenon.torch as tt
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.multiprocessing.reductions import StorageWeakRef
from torch.testing import assert_close

MODES = ["constant", "reflect", "replicate", "circular"]
PADS = [1, 2, 0, 1, 1, 0]
VOLUME = (1, 2, 2, 3, 3)

CASES = {
    "flatten": (lambda x: tt.flatten(x, 1, -1), (2, 3, 2)),
    "flatten-rank-0": (tt.flatten, ()),
    "stack": (lambda x: tt.stack([x, x * 2, x.t()], axis=-2), (3, 3)),
    "cummax": (lambda x: tt.cummax(x, 0)[0], (5, 3)),
    "cummax-rank-0": (lambda x: tt.cummax(x)[0], ()),
    "cummin": (lambda x: tt.cummin(x, dtype=torch.int32)[0], (3, 5)),
    "pad3d-crop": (lambda x: tt.pad3d(x, [-1, 4, 0, 0, 0, 0], "circular"), VOLUME),
    **{
        f"pad3d-{mode}-{layout}": (
            lambda x, mode=mode, layout=layout: tt.pad3d(x, PADS, mode, 1.5, layout),
            shape,
        )
        for mode in MODES
        for layout, shape in (("NCDHW", VOLUME), ("NDHWC", (1, 2, 3, 3, 2)))
    },
}


def noise(shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    return torch.randn(shape, generator=generator, dtype=dtype).requires_grad_()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_gradcheck_passes_with_fallback_forbidden(backend, case):
    function, shape = CASES[case]
    tenon.configure(fallback="error")
    with tenon.backend(backend):
        assert gradcheck(function, noise(shape), check_forward_ad=True)
        assert gradgradcheck(function, noise(shape), fast_mode=True)


@pytest.mark.parametrize("backend", ["cpu", "opencl", "xpu_stub", "custom_device"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_values_and_gradients_are_pytorchs(backend, dtype):
    x = noise(VOLUME, dtype)
    with tenon.backend(backend):
        pairs = [
            (tt.flatten(x.transpose(1, 3), 1, 3), x.transpose(1, 3).flatten(1, 3)),
            (tt.stack((x, -x), 2), torch.stack((x, -x), 2)),
            (tt.cummax(x, 3)[0], x.cummax(3)[0]),
            (tt.cummin(x)[0], x.cummin(-1)[0]),
            *((tt.pad3d(x, PADS, m), torch.nn.functional.pad(x, PADS, m)) for m in MODES),
        ]
        assert torch.equal(tt.cummax(x, 3)[1], x.cummax(3)[1])
    for ours, theirs in pairs:
        assert torch.equal(ours, theirs)
        assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))


def test_the_gradient_runs_on_the_device_of_the_forward_pass():
    def count():
        return sum(each["count"] for each in tenon.fallbacks() if each["op"] == "pad3d_grad")

    with tenon.backend("custom_device"):
        out = tt.pad3d(noise(VOLUME), PADS)
    before = count()
    out.sum().backward()
    assert count() == before + 1


def test_later_changes_to_results_and_arguments_do_not_reach_the_gradient():
    x = torch.tensor([1.0, 3.0, 2.0], requires_grad=True)
    values, indices = tt.cummax(x)
    indices.zero_()
    values.mul_(2).sum().backward()
    assert x.grad.tolist() == [2, 4, 0]


def test_lazy_conjugation_and_negation_are_applied():
    x = noise((2, 2), torch.complex128)
    assert torch.equal(tt.flatten(x.conj()), x.conj().flatten())
    assert torch.equal(tt.flatten(x.conj().imag), x.conj().imag.flatten())
    assert gradcheck(tt.flatten, x)
    negated = x.detach().conj().imag
    with pytest.raises(tenon.Error, match="resolve_neg"):
        tenon.ops.flatten(negated)


@pytest.mark.parametrize("name", sorted(set(tt.__all__) - {"device", "report"}))
def test_the_arguments_are_those_of_the_op(name):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.default) for each in parameters if each.name != "out"]

    assert arguments(getattr(tt, name)) == arguments(getattr(tenon.ops, name))


def test_wrong_arguments_raise_tenon_errors():
    for call in (lambda: tt.stack([]), lambda: tt.flatten([1.0]), lambda: tt.stack(noise((2,)))):
        with pytest.raises(tenon.Error):
            call()
    with pytest.raises(tenon.Error, match="flatten: x: .*detach"):
        tenon.ops.flatten(noise((2,)))


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.float8_e5m2, torch.complex64])
def test_torch_tensors_pass_both_ways_with_no_copy(dtype):
    x = torch.ones(2, 3).to(dtype)
    back = torch.from_dlpack(tenon.from_dlpack(x))
    assert (back.data_ptr(), back.dtype, back.shape) == (x.data_ptr(), dtype, x.shape)


def test_a_torch_tensor_serves_as_out_and_an_empty_one_passes():
    out = torch.zeros(3, 2).t()
    tenon.ops.full(out.shape, 7, out.dtype, out=out)
    assert (out == 7).all()
    assert tt.stack([torch.zeros(2, 0)] * 2).shape == (2, 2, 0)


def test_paddle_tensors_pass_both_ways(run_python):
    run_python("""
        import paddle
        out, _ = tenon.ops.cummax(paddle.to_tensor([3.0, 1.0, 4.0]), dtype=paddle.int32)
        assert paddle.from_dlpack(out).tolist() == [3, 3, 4]
    """)


def in_rows(tensor):
    rows = tenon.SelectedRows([0, 1, 2], 3, tensor)
    tenon.ops.full_sr([3], 5, out=rows)


@pytest.mark.parametrize(
    "write",
    [
        lambda t: tenon.ops.full([3], 5, out=t),
        lambda t: tenon.ops.full([2], 5, out=t[1:]),
        lambda t: tenon.ops.full([3], 5, out=tenon.from_dlpack(t.detach())),
        lambda t: tenon.ops.stack_grad(torch.ones(1, 3), out=[t]),
        lambda t: tenon.ops.cummax(torch.ones(3), out=(t, None)),
        in_rows,
    ],
)
def test_a_write_to_a_tensor_that_a_graph_saved_gives_pytorchs_error(write):
    saved = torch.zeros(3)
    loss = (noise((3,), torch.float32) * saved).sum()
    tenon.ops.flatten(saved, out=torch.zeros(3))
    loss.backward(retain_graph=True)
    write(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_what_else_a_torch_tensor_carries_is_refused():
    with torch.inference_mode():
        frozen = torch.zeros(3)
        tenon.ops.full([3], 1, out=frozen)
    with pytest.raises(tenon.ExchangeError, match="inference"):
        tenon.ops.full([3], 5, out=frozen)
    with pytest.raises(tenon.ExchangeError, match="pad_value: its gradient"):
        tt.pad3d(noise(VOLUME), PADS, pad_value=noise(()))
    with forward_ad.dual_level(), pytest.raises(tenon.ExchangeError, match="tangent"):
        tenon.ops.flatten(forward_ad.make_dual(torch.ones(2), torch.ones(2)))


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_later_changes_to_arrays_given_as_attributes_do_not_reach_the_gradient(make):
    x, pads, axis = noise(VOLUME), make(PADS), make(4)
    ours = tt.stack([tt.cummax(tt.pad3d(x, pads, "reflect"), axis)[0]] * 2, axis)
    theirs = torch.stack([torch.nn.functional.pad(x, PADS, "reflect").cummax(4)[0]] * 2, 4)
    pads[0], pads[1], axis[...] = 2, 1, 3
    assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))


@pytest.mark.parametrize("writable", [True, False])
@pytest.mark.filterwarnings("ignore:The given buffer is not writable")
def test_asarray_does_not_take_our_bytes_for_float32_but_frombuffer_has_them(writable):
    array = np.array([0, 0, 2])
    array.flags.writeable = writable
    tensor = tenon.from_dlpack(array)
    try:
        assert torch.asarray(tensor).tolist() == [0, 0, 2]
    except RuntimeError as error:
        assert "could not retrieve buffer" in str(error)
    assert memoryview(tensor).tolist() == np.frombuffer(tensor, int).tolist() == [0, 0, 2]
    assert torch.frombuffer(tensor, dtype=torch.int64).tolist() == [0, 0, 2]


def test_a_tensor_that_goes_round_and_round_keeps_no_earlier_ones():
    w, grad = torch.zeros(2, 2), tenon.SelectedRows([1], 2, torch.ones(1, 2))
    watches = []
    for _ in range(100):
        w = torch.from_dlpack(tenon.ops.sgd_dense_param_sparse_grad(w, 1.0, grad, out=w))
        watches.append(StorageWeakRef(w.untyped_storage()))
    assert w.tolist() == [[0, 0], [-100, -100]]
    assert sum(not watch.expired() for watch in watches) == 1


@pytest.mark.filterwarnings("ignore")
def test_jit_trace_gives_a_true_trace_or_the_reason():
    x = torch.tensor([[1.0, 3.0, 2.0]])
    assert torch.jit.trace(tt.flatten, x)(-x).tolist() == [-1, -3, -2]
    for function in (tt.cummax, tt.cummin, lambda x: torch.from_dlpack(tenon.ops.flatten(x))):
        with pytest.raises(tenon.Error, match="torch.jit.trace would record"):
            torch.jit.trace(function, x)


@pytest.mark.parametrize("transform", [torch.vmap, torch.func.functionalize, torch.func.grad])
def test_a_transform_of_torch_func_is_named_as_the_cause(transform):
    with pytest.raises(tenon.ExchangeError, match="torch.func"):
        transform(lambda x: tt.cummax(x[1:])[0].sum())(torch.ones(2, 2))


def test_make_fx_does_not_record_our_result_as_a_constant():
    for function in (lambda x: tt.flatten(x), lambda x: torch.from_dlpack(tenon.ops.flatten(x))):
        with pytest.raises(tenon.ExchangeError, match="make_fx would record"):
            make_fx(function)(torch.ones(2))


@pytest.mark.filterwarnings("ignore")
def test_the_functions_work_inside_a_compiled_one():
    compiled = torch.compile(lambda x: tt.cummax(x)[0] * 2, backend="eager")
    assert compiled(torch.tensor([1.0, 3.0, 2.0])).tolist() == [2, 6, 6]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one CPU to bind to")
def test_openmp_binding_is_reported_or_leaves_our_threads_alone(run_python):
    settings = {"OMP_PROC_BIND": "close", "OMP_NUM_THREADS": "2"}
    late = run_python("import torch; tenon.ops.full([1], 0)", **settings)
    assert "OMP_PROC_BIND is set, and OpenMP has bound this thread" in late.stderr
    early = run_python(
        """
        import os
        cpus = os.sched_getaffinity(0)
        tenon.ops.full([1], 0)
        import torch
        before = set(os.listdir("/proc/self/task"))
        tenon.ops.full([1 << 23], 0)
        workers = set(os.listdir("/proc/self/task")) - before
        assert cpus in [os.sched_getaffinity(int(worker)) for worker in workers]
        """,
        TENON_NUM_THREADS="2",
        **settings,
    )
    assert "OMP_PROC_BIND" not in early.stderr


def test_a_write_to_a_tensor_that_paddle_saved_gives_its_error(run_python):
    run_python("""
        import paddle, pytest
        saved = paddle.zeros([3])
        loss = (paddle.to_tensor([1.0, 2.0, 3.0], stop_gradient=False) * saved).sum()
        tenon.ops.full([3], 5, out=saved)
        with pytest.raises(Exception, match="inplace"):
            loss.backward()
    """)
