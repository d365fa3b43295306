"""A Tenon device behaves as PyTorch's own do."""

import copy
import io
import itertools
import subprocess
import sys

import pytest
import tenon
import tenon.torch
import torch
from torch import nn


def same(function, device, *inputs, **tolerances):
    ours = function(*(x.to(device) for x in inputs))
    theirs = function(*(x.clone() for x in inputs))
    torch.testing.assert_close(ours, theirs, check_device=False, equal_nan=True, **tolerances)
    return ours, theirs


def test_importing_changes_nothing_and_the_first_call_registers_even_after_a_backward_pass():
    script = """
import torch, tenon.torch
assert not hasattr(torch, "tenon") and not torch.accelerator.is_available()
torch.ones((), requires_grad=True).backward()
assert tenon.torch.device() == torch.device("tenon:0") == tenon.torch.device("CPU:0")
x = torch.ones(2, device="tenon", requires_grad=True)
(x / 4).sum().backward()
print(x.grad)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "tensor([0.2500, 0.2500], device='tenon:0')\n")


def test_several_backends_share_a_process(acme):
    other = tenon.torch.device("cpu")
    assert other != acme and torch.tenon.get_device_name(acme) == "acme:0"
    x = torch.arange(3.0, device=acme, requires_grad=True)
    (x.to(other) ** 2).sum().backward()
    assert x.grad.device == acme and x.grad.tolist() == [0, 2, 4]
    with torch.tenon.device(other):
        assert torch.ones(1, device="tenon").device == other
    with pytest.raises(RuntimeError, match="no device tenon:15"):
        torch.ones(1, device="tenon:15")
    with pytest.raises(tenon.NotFoundError, match="nonesuch"):
        tenon.torch.device("nonesuch")


def test_views_alias(device):
    def write_through_views(x):
        x.t()[1].mul_(2)
        x.unfold(1, 2, 2)[..., 0].add_(x[:, :2])
        x[1:] = x[:-1].clone()
        x.view(torch.int32)[0, 0] = 0
        x.diagonal().fill_(7)
        x[:, 3][torch.tensor([0, -1])] = -1.0
        x.t()[x.t() > 10] = 5
        x[0].expand(2, 4).fill_(3)
        torch.add(x[1], 1, out=x[2])
        torch.linspace(0, 1, 3, out=x[:, 1])
        return x

    same(write_through_views, device, torch.arange(12.0).view(3, 4))


def test_results_are_laid_out_as_on_the_cpu(acme):
    images = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    for function in (torch.exp, lambda x: x + x[:1, :, :1, :1], lambda x: torch.max_pool2d(x, 2)):
        ours, theirs = same(function, acme, images)
        assert ours.stride() == theirs.stride()


def test_types_are_promoted_as_on_the_cpu():
    device = tenon.torch.device("cpu")
    dtypes = [torch.bool, torch.uint8, torch.int32, torch.int64, torch.half, torch.bfloat16]
    tensors = [torch.tensor([1, 0, 3]).to(each) for each in [*dtypes, torch.float, torch.double]]
    functions = [torch.add, torch.mul, torch.div, torch.lt, torch.logical_xor, torch.maximum]
    for x, y, function in itertools.product(tensors, tensors, functions):
        same(function, device, x, y)
        same(function, device, x, y[2])
    for x, number in itertools.product(tensors, [True, 300, 0.1]):
        same(lambda x: (x * number, x + number, x == number), device, x, rtol=0, atol=0)  # noqa: B023
    same(lambda x: x.to(torch.uint8), device, torch.tensor([-1.0, 2.9]))
    with pytest.raises(RuntimeError, match="can't be cast"):
        torch.ones(1, dtype=torch.int64, device=device).mul_(0.5)


def test_narrow_floats_are_not_rounded_on_the_way():
    device = tenon.torch.device("cpu")
    x = torch.tensor([[300.0, 1.01], [700.5, 2.03]])
    same(lambda x: x.clone().addcmul_(x, x, value=1e-3), device, x.half())
    same(lambda x: x.clone().addcdiv_(x.bfloat16(), x.T.bfloat16()), device, x)
    same(lambda x: torch.sum(x.half() * 80, 0, out=x.new_empty(0)), device, x)
    same(lambda x: x.half().std(), device, x)
    same(lambda x: x.cumprod(0), device, torch.full((300,), 1.01).bfloat16())
    mask = torch.full((2, 2), torch.finfo(torch.float32).min)
    attend = nn.functional.scaled_dot_product_attention
    same(lambda x, mask: attend(x, x, x, mask), device, x.half()[None, None], mask)
    with torch.autocast("tenon", torch.bfloat16):
        same(lambda x: (torch.mm(x, x, out=x.new_empty(0)), x.clone().addmm_(x, x)), device, x)


def test_float64_never_passes_through_float32():
    device = tenon.torch.device("cpu")
    same(lambda x: torch.searchsorted(x, 0.1), device, torch.tensor([0.1], dtype=torch.double))
    torch.set_default_dtype(torch.double)
    try:
        same(torch.log2, device, torch.tensor([3]), rtol=1e-14, atol=0)
    finally:
        torch.set_default_dtype(torch.float)


@pytest.mark.parametrize("dim", [None, 0, 1, (0, 1)])
@pytest.mark.parametrize("rows", [[[1e30]], [[1e30], [-1e-30], [3e-23]], [[3.0, 4.0], [5.0, 12.0]]])
def test_norms_agree_with_the_cpu(rows, dim, acme):
    x = torch.tensor(rows)
    ours, theirs = (torch.linalg.vector_norm(each, dim=dim).cpu() for each in (x.to(acme), x))
    torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=0)


def test_bools_accumulate(acme):
    flags, index = torch.tensor([True, False, False]), torch.tensor([1, 1, 2])
    same(lambda x, i: (x.index_add(0, i, x), x.scatter_add(0, i, x)), acme, flags, index)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_antialiased_resizing_and_its_gradient(mode, acme):
    def run(x):
        out = nn.functional.interpolate(x.requires_grad_(), (3, 8), mode=mode, antialias=True)
        return out, torch.autograd.grad(out.square().sum(), x)

    same(run, acme, torch.randn(1, 2, 7, 5))


def test_lazy_conjugates_and_high_ranks_are_copied():
    device = tenon.torch.device("cpu")
    z = torch.tensor([1 + 2j, 3 - 4j])
    same(lambda z: (z.conj().clone(), z.conj().imag.cpu(), z.conj() * z), device, z)
    same(lambda x: x.permute(*reversed(range(11))).contiguous(), device, torch.randn([2] * 11))


def test_storage_grows_and_keeps_its_elements(device):
    x = torch.arange(4.0, device=device)
    assert x.resize_(100)[:4].tolist() == [0, 1, 2, 3]
    x.untyped_storage().resize_(800)
    assert x[:4].tolist() == [0, 1, 2, 3] and x.set_().numel() == 0


def test_saving_loading_and_copying_keep_sharing(device):
    x = torch.arange(6.0, device=device)
    file = io.BytesIO()
    torch.save([x, x[2:]], file)
    for whole, part in (torch.load(io.BytesIO(file.getvalue())), copy.deepcopy([x, x[2:]])):
        part.zero_()
        assert whole.device == device and whole.tolist() == [0, 1, 0, 0, 0, 0]
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")[1].tolist() == [2, 3, 4, 5]
    assert x.sum() == 15


def test_moving_a_model_keeps_its_weights_tied(acme):
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    model[1].weight = model[0].weight
    assert model.to(acme)[1].weight is model[0].weight


def test_pinned_memory_feeds_a_device(device):
    with torch.tenon.device(device):
        batches = list(torch.utils.data.DataLoader(torch.arange(4.0), 2, pin_memory=True))
    assert batches[1][1:].is_pinned() and not torch.ones(2).is_pinned()
    assert batches[1].to(device, non_blocking=True).tolist() == [2, 3]


def test_streams_and_events(device):
    side = torch.Stream(device)
    start, end = (torch.Event(device, enable_timing=True) for _ in range(2))
    x = torch.ones(64, 64, device=device)
    with side:
        assert torch.tenon.current_stream(device) == side
        start.record(side)
        y = x @ x
        x.record_stream(side)
        end.record(side)
    assert torch.tenon.current_stream(device) != side
    torch.tenon.current_stream(device).wait_event(end)
    assert (y + 1).sum() == 65 * 64 * 64
    side.synchronize()
    assert end.query() and side.query() and start.elapsed_time(end) > 0


def test_a_seed_gives_the_same_values_on_every_backend(device, acme):
    def draw(where, **options):
        options["device"] = where
        return [torch.rand(9, **options), torch.randn(9, **options), torch.randperm(9, **options)]

    torch.manual_seed(5)
    first, state, second = draw(device), torch.tenon.get_rng_state(device), draw(device)
    assert not torch.equal(first[0], second[0])
    torch.tenon.set_rng_state(state, device)
    torch.testing.assert_close(draw(device), second)
    own = torch.Generator(acme).manual_seed(5)
    torch.testing.assert_close(draw(acme, generator=own), first, check_device=False)
    with pytest.raises(RuntimeError, match="for generator"):
        torch.rand(1, device=device, generator=torch.Generator())


def test_distributions_have_their_means(acme):
    torch.manual_seed(0)
    x = torch.ones(20000, device=acme)
    chances = torch.tensor([0.0, 1, 3], device=acme)
    for values, mean in [
        (x.clone().uniform_(2, 4), 3),
        (torch.normal(x, 0.5) ** 2, 1.25),
        (x.clone().exponential_(2), 0.5),
        (x.clone().random_(3, 6), 4),
        (torch.bernoulli(x / 4), 0.25),
        (torch.bernoulli(x / 2, out=x.new_empty(0)), 0.5),
        (nn.functional.dropout(x, 0.3), 1),
        (chances.multinomial(20000, True), 1.75),
        (chances.expand(20000, 3).multinomial(1), 1.75),
    ]:
        assert values.float().mean().item() == pytest.approx(mean, abs=0.03)


def test_checkpointing_repeats_the_dropout(acme):
    x = torch.ones(50, device=acme, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(nn.Dropout(), x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, y) and 0 < y.count_nonzero() < 50


def test_autocast_and_the_scaler_train():
    device = tenon.torch.device("cpu")
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(2, 4, 1), nn.BatchNorm1d(4), nn.Linear(3, 3), nn.LayerNorm(3))
    x, scaler = torch.randn(8, 2, 3).to(device), torch.amp.GradScaler("tenon", init_scale=2.0**30)
    optimizer = torch.optim.AdamW(model.to(device).parameters(), 0.05, fused=True)
    losses = []
    for _ in range(30):
        with torch.autocast("tenon", torch.float16):
            assert model[:3](x).dtype == torch.float16
            loss = nn.functional.mse_loss(model(x), torch.ones(8, 4, 3, device=device))
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert loss.dtype == torch.float32 and scaler.get_scale() < 2.0**30
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (torch.optim.SGD, {"maximize": True}),
        (torch.optim.SGD, {"momentum": 0.9, "dampening": 0.2}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        (torch.optim.Adam, {"maximize": True, "weight_decay": 0.1}),
        (torch.optim.AdamW, {}),
    ],
)
@pytest.mark.parametrize("form", ["foreach", "fused"])
def test_optimisers(kind, options, form, acme):
    def run(x):
        optimizer = kind([x], 0.1, **options, **{form: True})
        for _ in range(3):
            x.grad = x.sin()
            optimizer.step()
        return x

    same(run, acme, torch.randn(5))


def test_max_pooling_has_a_second_derivative(acme):
    def run(x):
        out = torch.max_pool2d(x.requires_grad_(), 2).square().sum()
        (grad,) = torch.autograd.grad(out, x, create_graph=True)
        return grad, torch.autograd.grad(grad.square().sum(), x)

    same(run, acme, torch.randn(1, 2, 4, 4))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(8, 4, 2, bidirectional=True),
        lambda: nn.GRU(8, 4),
        lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(),
        lambda: nn.Sequential(nn.RMSNorm(8), nn.GroupNorm(1, 3), nn.ConvTranspose1d(3, 2, 3, 2)),
    ],
    ids=["lstm", "gru", "encoder", "norms"],
)
def test_layers_and_their_gradients(make, acme):
    def run(x):
        torch.manual_seed(0)
        layer = make().to(x.device)
        out = torch.utils._pytree.tree_leaves(layer(x))[0]
        with torch.no_grad():
            again = layer(x)
        return again, torch.autograd.grad(out.sin().sum(), list(layer.parameters()))

    same(run, acme, torch.randn(2, 3, 8), rtol=1e-4, atol=1e-4)


def test_compile_with_aot_eager(acme):
    def run(x):
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True).to(x.device)
        compiled = torch.compile(layer, backend="aot_eager") if x.is_tenon else layer
        out = compiled(x)
        return out, torch.autograd.grad(out.sin().sum(), list(layer.parameters()))

    same(run, acme, torch.randn(2, 3, 8), rtol=1e-4, atol=1e-4)


def test_compile_leaves_the_kernels_alone_between_its_graphs(acme):
    same(torch.compile(lambda x: x[x.nonzero()].var(), backend="aot_eager"), acme, torch.rand(5))


def test_memory_figures(device):
    torch.tenon.reset_peak_memory_stats(device)
    before = torch.tenon.memory_allocated(device)
    x = torch.empty(1 << 20, device=device)
    assert torch.tenon.memory_allocated(device) - before >= 4 << 20
    del x
    assert torch.tenon.memory_allocated(device) == before
    assert torch.tenon.max_memory_allocated(device) - before >= 4 << 20


def test_mistakes_raise_and_the_device_goes_on(device):
    x, wild = torch.ones(2, 3, device=device), torch.tensor([3], device=device)
    other = tenon.torch.device("xpu_stub")
    for kind, text, mistake in [
        (RuntimeError, "same device", lambda: x + torch.ones(3)),
        (RuntimeError, "same device", lambda: x @ torch.ones(3, 2)),
        (RuntimeError, "same device", lambda: torch.cat([x, torch.ones(2, 3).to(other)])),
        (RuntimeError, "same device", lambda: torch.atan2(x, torch.ones(3))),
        (RuntimeError, "same device", lambda: torch.ones(4)[wild]),
        (RuntimeError, "cannot be multiplied", lambda: x @ x),
        (RuntimeError, "broadcast|must match", lambda: x + x.t().contiguous()),
        (RuntimeError, "single memory location", lambda: x[0].expand(2, 3).add_(1)),
        (IndexError, "out of range", lambda: x.sum(2)),
        (IndexError, "3", lambda: x[:, wild].cpu()),
        (IndexError, "index", lambda: x[wild - 3, wild].cpu()),
        (IndexError, "3", lambda: nn.functional.embedding(wild, x).cpu()),
        (torch.OutOfMemoryError, "", lambda: torch.empty(1 << 24, device=other)),
    ]:
        with pytest.raises(kind, match=text or None):
            mistake()
        assert (x + x).sum() == 12


def test_what_the_cpu_refuses_is_refused_with_the_same_exception():
    for mistake in [
        lambda x, i: 1 - (x > 0),
        lambda x, i: i.byte().clamp(max=256),
        lambda x, i: i.byte() ** 256,
        lambda x, i: i.byte().random_(300),
        lambda x, i: torch.normal(x, -x),
        lambda x, i: torch.multinomial(i, 1),
        lambda x, i: torch.multinomial(x, 0),
        lambda x, i: torch.complex(x, x.double()),
        lambda x, i: nn.functional.gelu(x, approximate="erf"),
        lambda x, i: x.masked_fill(x > 0, x[0]),
        lambda x, i: x.masked_scatter(x, x),
        lambda x, i: x.index_add(0, i, x[:, :1]),
        lambda x, i: x.index_copy(0, i, x[:1]),
        lambda x, i: x.gather(0, i[None] + 5),
        lambda x, i: x.scatter(0, i[None], x.long()),
        lambda x, i: nn.functional.cross_entropy(x, i + 5),
        lambda x, i: x[:0].amax(0),
        lambda x, i: x[:0].argmax(),
    ]:
        inputs = torch.ones(2, 3), torch.tensor([1, 0])
        with pytest.raises((IndexError, RuntimeError)) as theirs:
            mistake(*inputs)
        with pytest.raises(theirs.type) as ours:
            mistake(*(each.to(tenon.torch.device("cpu")) for each in inputs))
        assert ours.type is not NotImplementedError


def test_a_missing_dtype_says_what_to_load(acme):
    layer = nn.Linear(2, 2, dtype=torch.bfloat16).to(acme)
    with pytest.raises(NotImplementedError, match=r"no bfloat16.*dtype=torch\.float32"):
        layer(layer.weight)


def test_fallback_is_forbidden(acme):
    with pytest.raises(NotImplementedError, match="aten::linalg_qr.*acme:0"):
        torch.linalg.qr(torch.ones(2, 2, device=acme))


def test_fallback_is_counted_and_reported(acme, fallback_allowed):
    def count():
        return sum(each["count"] for each in tenon.fallbacks() if each["op"] == "aten::atan")

    before = count()
    with tenon.torch.report() as report:
        same(lambda x: x.t()[0].atan_().softmax(0).exp(), acme, torch.randn(2, 2))
    assert count() == before + 1
    assert {(cost.op, cost.how, cost.calls) for cost in report.costs} == {
        ("aten::atan", "fallback", 1),
        ("softmax", "derived", 1),
        ("exp", "kernel", 1),
    }
    assert "softmax" in str(report) and "exp" not in str(report)


def test_the_released_functions_take_device_tensors(device):
    def run(x):
        x.requires_grad_()
        values, indices = tenon.torch.cummax(tenon.torch.stack([x, -x]), 1)
        out = tenon.torch.flatten(tenon.torch.pad3d(values[None, None], [1, 0] * 3, "replicate"))
        (grad,) = torch.autograd.grad(out.square().sum(), x, create_graph=True)
        assert out.device == indices.device == x.device
        return out, indices, grad, torch.autograd.grad(grad.sum(), x)

    same(run, device, torch.randn(3, 2))


def test_the_usual_case_of_an_op_and_the_others_agree_with_the_cpu(device):
    def run(ids, x):
        where = {"device": ids.device}
        sets = [ids[2], ids[2:3], ids[None, 2:3], ids[1:3], ids[:0], x[0, :1]]
        return (
            [torch.isin(ids, each, invert=flag) for each in sets for flag in (False, True)],
            [torch.arange(*ends, **where) for ends in [(0,), (-2, 3), (1, 8, 3), (4, 0, -1)]],
            torch.arange(3, dtype=torch.float32, **where),
            [(each.any(), each.all()) for each in (ids > 2, ids >= 0, ids[:0] > 0, ids)],
            [
                step(x.clone(), y, z, value=value)
                for step in (torch.Tensor.addcmul_, torch.Tensor.addcdiv_)
                for y, z in [(x, x + 9), (x[0], torch.tensor(2.0)), (ids, x + 9)]
                for value in (-0.5, 2, float("inf"))
            ],
        )

    same(run, device, torch.arange(5), torch.randn(3, 5))
