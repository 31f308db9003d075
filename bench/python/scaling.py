"""Time and working memory of first calls, at a usual size and at ten times its data."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import kplane as kp
import numpy as np
from harness import print_header, print_machine, print_row, rounded


def transform(name: str, shape: tuple, views: float, m: int, batch: int = 1, **options) -> Callable:
    shape = tuple(map(round, shape))
    op = kp.KPlaneTransform(shape, kp.spread_frames(round(views), m, len(shape)), **options)
    f, g = (np.ones((batch, *s), np.float32) for s in (shape, (round(views), *op.detector_shape)))
    return partial(op, f, out=g) if name == "forward" else partial(op.fbp, g, out=f)


def sums(points: int, atoms: int) -> Callable:
    rng, green = np.random.default_rng(0), kp.FractionalLaplacian(3).green(2)
    net = kp.Network(green, kp.sample_stiefel(atoms, 2, 16), rng.random((atoms, 2)), np.ones(atoms))
    return partial(net, rng.random((points, 16), np.float32), out=np.ones(points, np.float32))


def fit(rows: int) -> Callable:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 8))
    y = np.sin(x[:, 0] * x[:, 1]) + 0.3 * rng.standard_normal(rows)
    return partial(kp.KPlaneRegressor(random_state=0).fit, x, y)


# Each job at k times its usual size.
JOBS = {
    "forward, 1024², 1000 views: all grow": lambda k: transform(
        "forward", (1024 * k**0.5,) * 2, 1000 * k**0.5, 1
    ),
    "fbp of the same": lambda k: transform("fbp", (1024 * k**0.5,) * 2, 1000 * k**0.5, 1),
    "fbp, 512², 2000 views: the views grow": lambda k: transform("fbp", (512, 512), 2000 * k, 1),
    "fbp, 32 of 512², 720 views: the batch grows": lambda k: transform(
        "fbp", (512, 512), 720, 1, 32 * k
    ),
    "fbp, 128³, 100 views, m=2: all grow": lambda k: transform(
        "fbp", (128 * k ** (1 / 3),) * 3, 100 * k ** (1 / 3), 2
    ),
    "forward, 24⁴, 50 views, m=2: all grow": lambda k: transform(
        "forward", (24 * k**0.25,) * 4, 50 * k**0.5, 2
    ),
    "direct forward, 1024², 100 views: the grid grows": lambda k: transform(
        "forward", (1024 * k**0.5,) * 2, 100, 1, method="direct"
    ),
    "1024 atoms at 100,000 points: the points grow": lambda k: sums(100_000 * k, 1024),
    "10,000 atoms at 10,000 points: the atoms grow": lambda k: sums(10_000, 10_000 * k),
    "100,000 Haar frames of 4 × 16": lambda k: partial(
        kp.sample_stiefel, 100_000 * k, 4, 16, out=np.ones((100_000 * k, 4, 16))
    ),
    "a default fit of 10,000 × 8": lambda k: fit(10_000 * k),
}


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(job: str, k: int) -> tuple[float, float]:
    call = JOBS[job](k)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = peak_megabytes(), time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start), peak_megabytes() - before


def main() -> None:
    print_machine()
    print_header("job", "ms", "at ten times", "factor", "working memory, MB", "at ten times")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for job in JOBS:
            (ms, memory), (more_ms, more_memory) = fresh.map(measure, [job] * 2, [1, 10])
            factor = f"**{rounded(more_ms / ms, 2)}**"
            print_row(job, ms, more_ms, factor, round(memory), round(more_memory))


if __name__ == "__main__":
    main()
