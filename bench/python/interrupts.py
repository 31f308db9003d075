"""How long Ctrl-C can wait in each long call, planning included.

A timer raises a signal every 10 ms, and the wait is the longest gap between runs of its handler.
After `SECONDS` the handler stops the call, as Ctrl-C would.
"""

import contextlib
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import kplane as kp
import numpy as np
from harness import print_header, print_machine, print_row

SECONDS = 4
FOLDER = tempfile.TemporaryDirectory()


def longest_wait(call: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds that the call ran, and the longest wait in it."""
    marks = [time.perf_counter()]

    def handle(*_: object) -> None:
        marks.append(time.perf_counter())
        if marks[-1] - marks[0] > SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    with contextlib.suppress(KeyboardInterrupt):
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    marks.append(time.perf_counter())
    return marks[-1] - marks[0], float(np.diff(marks).max())


def transform(name: str, shape: tuple[int, ...], views: int, m: int, **options) -> Callable:
    frames = kp.sample_stiefel(views, m, len(shape), seed=0)
    detector = kp.KPlaneTransform(shape, frames, **options).detector_shape
    data = np.ones(shape if name == "__call__" else (views, *detector), np.float32)
    call = kp.reconstruct if name == "reconstruct" else getattr(kp.KPlaneTransform, name)
    return lambda: call(kp.KPlaneTransform(shape, frames, **options), data)


def network(n: int, m: int, d: int, order: float = 1) -> kp.Network:
    rng, green = (
        np.random.default_rng(0),
        kp.FractionalLaplacian(m + order).green(m, normalized=True),
    )
    return kp.Network(green, kp.sample_stiefel(n, m, d), rng.random((n, m)), rng.random(n))


def fit(count: int, d: int) -> Callable:
    x = np.random.default_rng(0).standard_normal((count, d))
    return partial(kp.KPlaneRegressor().fit, x, np.sin(x[:, 0] * x[:, 1]))


def rebuilt(net: kp.Network) -> Callable:
    parts = net.green, net.frames, net.offsets, net.weights
    return lambda: kp.Network(*parts)(np.ones((3, net.dim)))


SPACE = kp.NativeSpace(kp.FractionalLaplacian(3.5), 3, 2)
# Each makes its arguments, and returns the call.
CALLS = {
    "forward, 16384², 3000 views": lambda: transform("__call__", (16384, 16384), 3000, 1),
    "forward, 512³, 100 views, m=2": lambda: transform("__call__", (512,) * 3, 100, 2),
    "forward, 12⁵, 1000 views, m=3": lambda: transform("__call__", (12,) * 5, 1000, 3, tol=1e-6),
    "forward, 3⁸, 30 views, m=4": lambda: transform("__call__", (3,) * 8, 30, 4),
    "adjoint, 2 × 10⁷, 3 views": lambda: transform("adjoint", (2, 10**7), 3, 1),
    "fbp, 64², 3 million views": lambda: transform("fbp", (64, 64), 3 * 10**6, 1),
    "fbp, 16³, 2 million views, m=1": lambda: transform("fbp", (16,) * 3, 2 * 10**6, 1),
    "fbp, 16³, 200,000 views, m=2": lambda: transform("fbp", (16,) * 3, 200_000, 2),
    "fbp, 8⁵, 20,000 views, m=2": lambda: transform("fbp", (8,) * 5, 20_000, 2),
    "fbp, 40⁴, 50 views, m=3": lambda: transform("fbp", (40,) * 4, 50, 3),
    "filter, 6000², 2 views, m=2": lambda: transform("filter", (6000, 6000), 2, 2),
    "direct forward, 512³, m=1": lambda: transform("__call__", (512,) * 3, 99, 1, method="direct"),
    "direct adjoint, 512³, m=2": lambda: transform("adjoint", (512,) * 3, 99, 2, method="direct"),
    "reconstruct, 256³, 20 views": lambda: transform("reconstruct", (256,) * 3, 20, 2),
    "sample_stiefel(10⁷, 3, 9)": lambda: partial(kp.sample_stiefel, 10**7, 3, 9),
    "sample_stiefel(1, 4000, 4000)": lambda: partial(kp.sample_stiefel, 1, 4000, 4000),
    "spread_frames(10⁷, 2, 5)": lambda: partial(kp.spread_frames, 10**7, 2, 5),
    "retract, 10⁷ frames": lambda: partial(kp.retract, *[kp.sample_stiefel(10**7, 2, 6)] * 2),
    "building 10⁷ atoms": lambda: rebuilt(network(10**7, 2, 8)),
    "sums of 10⁶ atoms": lambda: partial(network(10**6, 2, 50).gradient, np.ones((10**5, 50))),
    "merging 3 million atoms": lambda: network(3 * 10**6, 2, 5).merged,
    "saving 5 million atoms": lambda: partial(
        network(5 * 10**6, 2, 8).save, Path(FOLDER.name, "f.kpn")
    ),
    "projecting 10⁷ atoms": lambda: partial(SPACE.projector, network(10**7, 2, 3, 1.5)),
    "projecting 400³ samples": lambda: partial(SPACE.projector, np.ones((400,) * 3)),
    "a polynomial of 176,851 terms": lambda: partial(kp.Polynomial(100, 3), np.ones((10**5, 100))),
    "a default fit, 10⁶ × 20": lambda: fit(10**6, 20),
    "a default fit, 1500 × 2": lambda: fit(1500, 2),
}


def main() -> None:
    print_machine()
    print_header("call", "ran for, s", "longest wait, s")
    for name, prepare in CALLS.items():
        if all(word in name for word in sys.argv[1:]):
            print_row(name, *(round(seconds, 2) for seconds in longest_wait(prepare())))


if __name__ == "__main__":
    main()
