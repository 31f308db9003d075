"""What the peers cannot show: the cost of a call from Python, and the other geometries."""

import timeit
from functools import partial

import kplane as kp
import numpy as np
from harness import best_times, print_header, print_machine, print_row


def overhead() -> None:
    op = kp.KPlaneTransform((4, 4), kp.frames_from_angles([0.3, 1.2]))
    f = np.ones(op.shape, np.float32)
    g = op(f)
    print_header("4×4 grid, 2 views", "whole call, native work included, µs")
    for name, data in (("__call__", f), ("adjoint", g), ("fbp", g)):
        seconds = min(timeit.repeat(partial(getattr(op, name), data), number=2000, repeat=7))
        print_row(name.replace("__call__", "forward"), seconds / 2000 * 1e6)


def geometries() -> None:
    tilts = kp.tilt_frames(np.arange(180) * np.pi / 180)
    turn = kp.sample_stiefel(1, 3, 3, seed=0)[0]
    cases = {
        "tilt series about axis 0": ((128,) * 3, tilts),
        "tilt series about axis 2": ((128,) * 3, tilts[:, ::-1, ::-1]),
        "tilt series about an oblique axis": ((128,) * 3, tilts @ turn),
    }
    print_header("case, float32, tol 1e-3", "forward, ms", "adjoint, ms", "fbp, ms")
    for name, (shape, frames) in cases.items():
        op = kp.KPlaneTransform(shape, frames, tol=1e-3)
        f = np.random.default_rng(0).standard_normal(shape, np.float32)
        g = op(f)
        times = best_times([partial(op, f), partial(op.adjoint, g), partial(op.fbp, g)], 0.5)
        print_row(f"{shape[0]}^{len(shape)}, P={len(frames)}, {name.strip()}", *times)


def scattered() -> None:
    print_header("backprojection at 100,000 points", "ms", "ns for a point and view")
    for shape, views, m in (((512, 512), 720, 1), ((96,) * 3, 100, 2)):
        op = kp.KPlaneTransform(shape, kp.spread_frames(views, m, len(shape)), tol=1e-3)
        points = np.random.default_rng(0).uniform(-0.5, 0.5, (100_000, len(shape))) * shape
        (time,) = best_times([partial(op.backproject, op(np.ones(shape, np.float32)), points)], 0.5)
        print_row(f"{shape[0]}^{len(shape)}, P={views}, m={m}", time, 10 * time / views)


if __name__ == "__main__":
    print_machine()
    for table in (overhead, geometries, scattered):
        table()
        print()
