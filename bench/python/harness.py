"""What the benchmarks share: interleaved timing, and Markdown tables."""

import functools
import importlib
import platform
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import kplane as kp


def best_times(calls: Sequence[Callable[[], object]], seconds: float = 1.5) -> list[float]:
    """Return the best time of each call in ms, over at least five interleaved rounds.

    Each turn runs its call twice or more, so that every contender is timed with warm caches and
    after the threads of the one before have gone idle.
    """
    best = [float("inf")] * len(calls)
    start, rounds = time.perf_counter(), 0
    while rounds < 5 or time.perf_counter() - start < seconds:
        for i, call in enumerate(calls):
            turn, runs = time.perf_counter(), 0
            while runs < 2 or time.perf_counter() - turn < 0.02:
                before = time.perf_counter()
                call()
                best[i] = min(best[i], time.perf_counter() - before)
                runs += 1
        rounds += 1
    return [1e3 * value for value in best]


def finished(call: Callable[[], object], device: str) -> Callable[[], object]:
    """Return a call that also waits for the device."""

    def waiting() -> object:
        result = call()
        sys.modules["torch"].cuda.synchronize()
        return result

    return waiting if device == "cuda" else call


def uploader(device: str) -> Callable[[object], object]:
    """Return what takes a NumPy array to the device."""
    if device == "cpu":
        return lambda array: array
    return functools.partial(importlib.import_module("torch").tensor, device=device)


def copy_rate(device: str) -> float:
    """Return the GB/s of a large copy, counting the bytes read and the bytes written."""
    source, target = sys.modules["torch"].zeros(2, 2**26, device=device)
    (ms,) = best_times([finished(lambda: target.copy_(source), device)], seconds=0.2)
    return 2 * source.nbytes / ms / 1e6


def print_machine(device: str = "cpu") -> None:
    """Print the card, or else the processor, the instruction set and the thread count."""
    if device == "cuda":
        return print(sys.modules["torch"].cuda.get_device_name() + "\n")
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.machine()
    print(f"{name}, {kp.active_isa()}, {kp.get_num_threads()} threads\n")


def print_header(*names: str) -> None:
    """Start a table."""
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    """Print a row, with floats to three significant digits."""
    texts = [
        f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells
    ]
    print("| " + " | ".join(texts) + " |", flush=True)
