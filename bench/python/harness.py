"""What the benchmarks share: interleaved timing, and Markdown tables."""

import functools
import importlib
import itertools
import platform
import sys
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

import kplane as kp

# The packages whose versions are reported if they are loaded, with their modules.
PACKAGES = {name: name for name in ("numpy", "scipy", "ducc0", "finufft", "torch", "lightgbm")}
PACKAGES |= {"astra-toolbox": "astra", "scikit-learn": "sklearn", "scikit-image": "skimage"}


def best_times(calls: Sequence[Callable[[], object]], seconds: float = 1.5) -> list[float]:
    """Return the best time of each call in ms, over at least five interleaved rounds.

    Each turn runs its call twice or more, so that every contender is timed with warm caches and
    after the threads of the one before have gone idle. A call of over 0.1 s runs once a turn, and
    two rounds are enough once they have taken a second and four times `seconds`.
    """
    best = [float("inf")] * len(calls)
    start = time.perf_counter()
    for rounds in itertools.count(1):
        for i, call in enumerate(calls):
            times, total = [], 0.0
            while total < (0.1 if len(times) < 2 else 0.01):
                times.append(seconds_of(call))
                total += times[-1]
            best[i] = min(best[i], *times)
        spent = time.perf_counter() - start
        if (rounds >= 5 and spent >= seconds) or (rounds >= 2 and spent > max(4 * seconds, 1)):
            break
    return [1e3 * value for value in best]


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def versus(ours: float, theirs: float) -> str:
    """Describe two times and their ratio."""
    return f"{rounded(ours)} / {rounded(theirs)} = **{rounded(theirs / ours, 2)}**"


def rounded(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):g}"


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
    """Print the card, or else the processor, its instruction set, the threads and the peers."""
    if device == "cuda":
        return print(sys.modules["torch"].cuda.get_device_name() + "\n")
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.machine()
    peers = [f"{one} {metadata.version(one)}" for one in PACKAGES if PACKAGES[one] in sys.modules]
    print(f"*{name}, {kp.active_isa()}, {kp.get_num_threads()} threads; {', '.join(peers)}.*\n")


def print_header(*names: str) -> None:
    """Start a table."""
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    """Print a row, with floats to three significant digits."""
    texts = [rounded(cell) if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)
