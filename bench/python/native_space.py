"""The stable kernel beside the atoms, analysis beside the transform, and the projector."""

import argparse
import functools
import time

import kplane as kp
import numpy as np
from harness import best_times, finished, print_header, print_machine, print_row, uploader

# Points, atoms, d, m, order, precision, and the spread of the offsets. The points' spread is 1.
KERNELS = [
    (10000, 1024, 16, 1, 2, "float32", 1),
    (10000, 1024, 2, 1, 2, "float64", 1),
    (10000, 1024, 16, 1, 2, "float32", 1e6),
    (10000, 1024, 5, 1, 1.5, "float32", 1),
    (10000, 1024, 5, 1, 1.5, "float32", 1e6),
    (10000, 1024, 5, 1, 1.5, "float64", 30),
    (301, 77, 3, 1, 2, "float64", 1),
    (7, 20011, 9, 1, 1.7, "float32", 10),
    (10000, 1024, 16, 2, 3, "float32", 1),
    (10000, 1024, 2, 2, 4, "float64", 30),
]
# Shape, views, m, order and precision.
ANALYSES = [
    ((512, 512), 720, 1, 2, "float32"),
    ((93, 141), 101, 1, 2.5, "float64"),
    ((512, 512), 1, 2, 4, "float32"),
    ((128, 128, 128), 200, 2, 3, "float32"),
    ((61, 47, 103), 3001, 1, 2, "float64"),
    ((20, 20, 20, 20), 50, 3, 4, "float32"),
]


def time_kernels(rng, up, device):
    print_header("M, N, d, m", "order", "precision", "offsets", "atoms, ms", "kernel, ms", "ratio")
    for points, n, d, m, order, dtype, spread in KERNELS:
        space = kp.NativeSpace(kp.FractionalLaplacian(order), d, m)
        X, offsets = rng.standard_normal((points, d), dtype), spread * rng.standard_normal((n, m))
        given = [up(array) for array in (X, kp.sample_stiefel(n, m, d, seed=0), offsets)]
        out = space.kernel(*given)
        calls = [
            functools.partial(kp.atoms, *given, space.green, out=out),
            functools.partial(space.kernel, *given, out=out),
        ]
        plain, stable = best_times([finished(call, device) for call in calls], 0.5)
        print_row((points, n, d, m), order, dtype, f"{spread:g}", plain, stable, stable / plain)


def time_analyses(rng, up, device):
    print_header("grid", "views", "m", "precision", "forward, ms", "analyze, ms", "ratio")
    for shape, views, m, order, dtype in ANALYSES:
        op = kp.KPlaneTransform(shape, kp.spread_frames(views, m, len(shape)))
        space = kp.NativeSpace(kp.FractionalLaplacian(order), len(shape), m)
        f = up(rng.standard_normal(shape, dtype))
        out = op(f)
        calls = [
            functools.partial(op, f, out=out),
            functools.partial(space.analyze, f, op, out=out),
        ]
        plain, filtered = best_times([finished(call, device) for call in calls], 0.5)
        print_row(shape, views, m, dtype, plain, filtered, filtered / plain)


def time_projections(rng):
    def network(operator, n, d, m, spread):
        atoms = kp.sample_stiefel(n, m, d, seed=0), spread * rng.standard_normal((n, m))
        return kp.Network(operator.green(m), *atoms, rng.standard_normal(n))

    def gaussian(x):
        return np.exp(-np.einsum("ij,ij->i", x, x) / 2)

    power, matern = kp.FractionalLaplacian(3), kp.BesselPotential(5)
    print_header("function, at degree 2", "d", "first call, ms")
    for name, d, f in [
        ("1000 atoms of rank 1", 20, network(power, 1000, 20, 1, 1)),
        ("1000 atoms of rank 2, with offsets near 100", 20, network(power, 1000, 20, 2, 100)),
        ("1000 Matérn atoms of rank 4", 20, network(matern, 1000, 20, 4, 1)),
        ("a million atoms of rank 2", 3, network(power, 10**6, 3, 2, 10)),
        ("128³ samples", 3, rng.standard_normal((128,) * 3)),
        ("a Gaussian, as a callable", 2, gaussian),
        ("a Gaussian, as a callable", 3, gaussian),
    ]:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            kp.PolynomialProjector(d, 2)(f)
            times.append(1e3 * (time.perf_counter() - start))
        print_row(name, d, min(times))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device, rng = parser.parse_args().device, np.random.default_rng(0)
    up = uploader(device)
    print_machine(device)
    time_kernels(rng, up, device)
    print()
    time_analyses(rng, up, device)
    if device == "cpu":
        print()
        time_projections(rng)


if __name__ == "__main__":
    main()
