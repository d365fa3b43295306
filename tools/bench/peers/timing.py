"""Takes turns between contenders."""

from __future__ import annotations

import os
import resource
import statistics
import time
from typing import Callable

Timer = Callable[[], float]
Figure = dict[str, float]

# A contender this slow is steady enough for three samples, and would take most of the run.
SLOW_SECONDS = 0.06
# Long enough for the previous contender's threads to stop spinning.
PAUSE_SECONDS = 0.002
LEAST_SECONDS = 0.003
FEW_FAULTS = 200
MOST_TRIES = 12


def warm_the_heap(size: int) -> None:
    """Touches memory that malloc then keeps. Aligned blocks fragment the heap, so without this
    the peers go on taking fresh pages for many calls."""
    block = b"\1" * size
    del block


def with_plain_malloc() -> dict[str, str]:
    """The environment for a child. The peers' malloc settings would hide what is resident."""
    return {name: text for name, text in os.environ.items() if "MALLOC_" not in name}


def page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def timer_of(call: Callable[[], object], repeats: int = 1) -> Timer:
    """A timing in which the allocator took fresh pages is done again."""

    def timer() -> float:
        for _ in range(MOST_TRIES):
            faults, start = page_faults(), time.perf_counter()
            for _ in range(repeats):
                call()
            seconds = time.perf_counter() - start
            if page_faults() - faults <= FEW_FAULTS:
                break
        else:
            print("warning: a contender keeps taking page faults")
        return seconds / repeats

    return timer


def timer_for(call: Callable[[], object]) -> Timer:
    """Repeats a call that is too short to be timed once."""
    once = timer_of(call)()
    return timer_of(
        call, 1 + int(LEAST_SECONDS / (min(once, timer_of(call)()) if once < 0.1 else once))
    )


def fastest(timers: dict[str, Timer]) -> tuple[str, Timer]:
    if len(timers) == 1:
        return timers.popitem()
    return min(timers.items(), key=lambda route: min(route[1](), route[1](), route[1]()))


def take_turns(
    timers: dict[str, Timer], rounds: int, pause: float = PAUSE_SECONDS, always: bool = False
) -> dict[str, Figure]:
    """Gives each one's median, and its interquartile range as a fraction of that."""
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            if always or len(samples[name]) < 3 or min(samples[name]) < SLOW_SECONDS:
                time.sleep(pause)
                # A first call pays for writing back what the last contender left in the cache.
                first = timer()
                samples[name].append(timer() if first < SLOW_SECONDS / 2 else first)
    figures = {}
    for name, seconds in samples.items():
        low, median, high = statistics.quantiles(seconds, method="inclusive")
        figures[name] = {"seconds": median, "spread": (high - low) / median}
    return figures
