"""`reconstruct` on kplane's transform, beside the same solver on the ducc0 recipe.

Each is timed to within 0.1% of the objective at which kplane's default run ends. Planning is left
out, and the solver's own set-up is counted.
"""

import time
import tracemalloc

import ducc0  # noqa: F401 (so that its version is reported)
import kplane as kp
import numpy as np
from harness import print_header, print_machine, print_row, versus
from kplane import reconstruct
from recipe import Ducc
from transform import Match

# Shape, frames and precision.
CASES = [
    ((512, 512), kp.spread_frames(720, 1, 2), np.float32),
    ((512, 512), kp.spread_frames(90, 1, 2), np.float32),
    ((151, 203), kp.spread_frames(77, 1, 2), np.float64),
    ((64, 64, 64), kp.spread_frames(40, 2, 3), np.float32),
    ((48, 96, 96), kp.tilt_frames(np.radians(np.arange(-60, 61, 3))), np.float32),
]
MODELS = [("tikhonov", False), ("tikhonov", True), ("tv", True)]


class OnRecipe(kp.KPlaneTransform):
    """The solver gives it batches of one."""

    def __call__(self, f, **_):
        if f.ndim == len(self.shape):
            return self.recipe(f)
        return np.ascontiguousarray(self.recipe(f[0]))[None]

    def adjoint(self, g, **_):
        return np.ascontiguousarray(self.recipe.adjoint(g[0]))[None]


def seconds_to(goal, *arguments, **options):
    start = time.perf_counter()
    result = reconstruct(*arguments, **options, tol=0, callback=lambda r: r.objective <= goal)
    assert result.objective <= goal
    return time.perf_counter() - start


def main():
    print_machine()
    print_header("case", "penalty", "iterations", "seconds: kplane / ducc0", "peak, volumes")
    rng = np.random.default_rng(0)
    for shape, frames, dtype in CASES:
        match = Match(frames, rng.standard_normal(shape, dtype), 3e-4, Ducc)
        op, peer = match.op, OnRecipe(shape, frames)
        peer.recipe = match.peer
        g = kp.shepp_logan(len(shape), min(shape) / 2).views(op)
        g = (g + 0.02 * g.max() * rng.standard_normal(g.shape)).astype(dtype)
        for penalty, nonnegative in MODELS:
            # About what "auto" chooses for this noise.
            lam = (3 if penalty == "tikhonov" else 0.01 * g.max()) * np.sqrt(len(frames))
            tracemalloc.start()
            result = reconstruct(op, g, penalty, lam, nonnegative=nonnegative)
            volumes = tracemalloc.get_traced_memory()[1] / result.volume.nbytes
            tracemalloc.stop()
            times = [
                [
                    seconds_to(
                        1.001 * result.objective, one, g, penalty, lam, nonnegative=nonnegative
                    )
                    for one in (op, peer)
                ]
                for _ in range(2)
            ]
            ours, theirs = np.min(times, axis=0)
            print_row(
                f"{shape}, m={frames.shape[1]}, P={len(frames)}, {dtype.__name__}",
                penalty + ", f ≥ 0" * nonnegative,
                result.iterations,
                versus(ours, theirs),
                round(volumes),
            )


if __name__ == "__main__":
    main()
