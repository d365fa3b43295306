"""The usual collectives, between two processes on a device."""

import tenon.torch
import torch
import torch.distributed as dist


def exchange(rank, store):
    device = tenon.torch.device("acme")
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)

    def own():
        return torch.tensor([1.0, 2.0], device=device) + 10 * rank

    def empty(count=2):
        return torch.zeros(count, device=device)

    strided = torch.stack([own(), own()], 1)
    (summed,) = dist.all_reduce(strided[:, 0], async_op=True).get_future().wait()
    assert summed.device == device and strided.t().tolist() == [[12, 14], own().tolist()]
    dist.broadcast(x := own(), 1)
    assert x.tolist() == [11, 12]
    dist.reduce(x := own(), 0, dist.ReduceOp.MAX)
    assert rank or x.tolist() == [11, 12]
    dist.all_gather(parts := [empty(), empty()], own())
    dist.all_gather_into_tensor(x := empty(4), own())
    assert torch.cat(parts).tolist() == x.tolist() == [1, 2, 11, 12]
    dist.reduce_scatter_tensor(x := empty(1), own())
    assert x.tolist() == [12 + 2 * rank]
    dist.all_to_all_single(x := empty(), own())
    assert x.tolist() == [1 + rank, 11 + rank]
    dist.gather(own(), parts := None if rank else [empty(), empty()], 0)
    dist.scatter(x := empty(), parts and parts[::-1], 0)
    assert x.tolist() == [11 - 10 * rank, 12 - 10 * rank]
    for work in (dist.irecv(x := empty(), 1 - rank), dist.isend(own(), 1 - rank)):
        work.wait()
    assert x.tolist() == [11 - 10 * rank, 12 - 10 * rank]
    dist.all_gather_object(names := [None, None], f"rank {rank}")
    assert names == ["rank 0", "rank 1"]
    dist.barrier()
    dist.destroy_process_group()


def test_each_gives_what_it_should(tmp_path):
    torch.multiprocessing.spawn(exchange, (tmp_path / "store",), 2)
