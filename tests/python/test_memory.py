"""What the pool keeps."""

import pytest
import tenon


@pytest.mark.parametrize("device", ["cpu", "xpu_stub"])
def test_the_figures_follow_a_tensor_and_trim_frees_what_is_cached(device):
    with tenon.backend(device):
        tenon.trim()
        before = tenon.memory()["used_bytes"]
        tensor = tenon.ops.full([1 << 20], 0, "uint8")
        assert tenon.memory()["used_bytes"] - before == 1 << 20
    del tensor
    tenon.synchronize()
    figures = tenon.memory(device)
    assert (figures["used_bytes"], figures["cached_bytes"]) == (before, 1 << 20)
    assert figures["peak_bytes"] == before + (1 << 20)
    tenon.trim(device)
    idle = {"used_bytes": before, "cached_bytes": 0, "deferred_bytes": 0, "peak_bytes": before}
    assert tenon.memory(device) == idle


@pytest.mark.parametrize("room", [None, 130])
def test_results_of_many_sizes_stay_within_twice_the_peak_and_the_address_space(run_python, room):
    run_python(
        f"""
        import resource
        def pages(field):
            with open("/proc/self/statm") as file:
                return int(file.read().split()[field]) * resource.getpagesize()
        tenon.ops.full([1], 0)
        resident = pages(1)
        if {room}:
            resource.setrlimit(resource.RLIMIT_AS, (pages(0) + ({room} << 20),) * 2)
        for megabytes in [*range(1, 101, 9), 3, 77, 20, 95, 50]:
            assert tenon.ops.full([megabytes << 20], 1, "uint8").numpy()[-1] == 1
            figures = tenon.memory()
            assert figures["used_bytes"] + figures["cached_bytes"] <= 2 * figures["peak_bytes"]
            assert pages(1) - resident <= 2 * figures["peak_bytes"] + (8 << 20)
        assert 100 << 20 <= figures["peak_bytes"] < 130 << 20
        """,
        TENON_NUM_THREADS="1",
    )
