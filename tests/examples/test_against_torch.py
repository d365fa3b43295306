import runpy

import pytest
import tenon
import torch
from numpy.testing import assert_allclose


@pytest.fixture(params=["cpu", "opencl"], autouse=True)
def backend(request):
    tenon.configure(fallback="error")
    with tenon.backend(request.param):
        yield


def test_embedding_training_matches_pytorchs_sparse_sgd():
    example = runpy.run_path("examples/train_embedding.py")
    height, steps = 5000, 100
    losses, table = example["train"](height, steps)

    first = torch.from_numpy(example["first_table"](height))
    model = torch.nn.Embedding.from_pretrained(first, freeze=False, sparse=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=example["RATE"])
    expected = []
    for ids, targets in example["batches"](height, steps):
        predicted = model(torch.from_numpy(ids)).mean(dim=1)
        loss = torch.nn.functional.mse_loss(predicted, torch.from_numpy(targets))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        expected.append(loss.item())

    assert losses[-1] < losses[0] / 2
    assert_allclose(losses, expected, rtol=1e-4)
    assert_allclose(table, model.weight.detach().numpy(), atol=1e-4)


def test_the_network_learns_as_it_does_with_pytorchs_padding(capsys):
    example = runpy.run_path("examples/train_pad3d.py", run_name="__main__")
    printed = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[1:]]
    assert printed[-1] < printed[0] / 10

    expected = example["train"](lambda x: torch.nn.functional.pad(x, [1] * 6, "circular"), 20)
    assert_allclose(example["train"](example["wrap"], 20), expected, rtol=1e-3)
