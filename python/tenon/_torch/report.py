"""Which of a model's ops fell back or were derived, and what each cost."""

from __future__ import annotations

from typing import NamedTuple

import torch


class Cost(NamedTuple):
    op: str
    dtype: str
    device: str
    how: str  # "kernel", "derived" or "fallback"
    calls: int
    seconds: float


class Report:
    """Times each op on Tenon's devices within a `with` block, waiting for each in turn.

    Afterwards `costs` has them all, dearest first, and `str` shows those that had no kernel.
    """

    def __init__(self) -> None:
        self.costs: list[Cost] = []
        self._fallbacks: list[tuple[str, str, str, float]] = []

    def __enter__(self) -> Report:
        from .dispatch import fallback_costs

        if fallback_costs:
            raise RuntimeError("a report is being made already")
        fallback_costs.append(self._fallbacks)
        torch.ops.tenon.measure(True)
        return self

    def __exit__(self, *error: object) -> None:
        from .dispatch import fallback_costs

        fallback_costs.clear()
        for op, dtype, device, how, calls, seconds in map(
            str.split, torch.ops.tenon.measure(False)
        ):
            self.costs.append(Cost(op, dtype, device, how, int(calls), float(seconds)))
        for kind in {each[:3] for each in self._fallbacks}:
            times = [each[3] for each in self._fallbacks if each[:3] == kind]
            self.costs.append(Cost(*kind, "fallback", len(times), sum(times)))
        self.costs.sort(key=lambda cost: -cost.seconds)

    def __str__(self) -> str:
        own = [cost for cost in self.costs if cost.how == "kernel"]
        calls, seconds = sum(cost.calls for cost in own), sum(cost.seconds for cost in own)
        rows = [cost for cost in self.costs if cost.how != "kernel"]
        rows.append(Cost(f"({len(own)} others)", "", "", "kernel", calls, seconds))
        total = sum(row.seconds for row in rows) or 1
        layout = "{:32} {:9} {:12} {:9} {:>7} {:>10} {:>6}".format
        lines = [layout("op", "dtype", "device", "how", "calls", "ms", "share")]
        for row in rows:
            lines.append(
                layout(*row[:5], f"{row.seconds * 1000:.2f}", f"{row.seconds / total:.0%}")
            )
        return "\n".join(lines)
