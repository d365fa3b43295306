"""Takes turns between contenders."""

from __future__ import annotations

import statistics
import time
from typing import Callable

Timer = Callable[[], float]
Figure = dict[str, float]

# A contender this slow is steady enough for three samples, and would take most of the run.
SLOW_SECONDS = 0.06
# Long enough for the previous contender's threads to stop spinning.
PAUSE_SECONDS = 0.002


def timer_of(call: Callable[[], object], repeats: int = 1) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    return timer


def take_turns(timers: dict[str, Timer], rounds: int) -> dict[str, Figure]:
    """Gives each one's median, and its interquartile range as a fraction of that."""
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            if len(samples[name]) < 3 or min(samples[name]) < SLOW_SECONDS:
                time.sleep(PAUSE_SECONDS)
                samples[name].append(timer())
    figures = {}
    for name, seconds in samples.items():
        low, median, high = statistics.quantiles(seconds, method="inclusive")
        figures[name] = {"seconds": median, "spread": (high - low) / median}
    return figures
