"""The adapters beside what they replace: scikit-image, and a layer in plain PyTorch."""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import kplane as kp
import kplane.skimage as ours
import numpy as np
import skimage.transform as theirs
import torch
import zarr
from distributed import Client, LocalCluster
from harness import best_times, print_header, print_machine, print_row, versus
from kplane.torch import KPlaneLayer

# Shape, angles, precision and `circle`.
IMAGES = [
    ((512, 512), 720, "float64", True),
    ((512, 512), 720, "float32", True),
    ((201, 333), 180, "float64", False),
    ((64, 64), 90, "float64", True),
]
# Points, width, d, m and outputs.
LAYERS = [
    (4096, 1024, 16, 1, 1),
    (4096, 1024, 16, 4, 1),
    (2048, 512, 128, 2, 10),
    (5000, 300, 2, 2, 1),
    (256, 256, 8, 2, 1),
    (32, 64, 8, 2, 1),
    (128, 200, 30, 1, 3),
]


def race_skimage(rng):
    print_header("image, angles", "radon", "iradon")
    for shape, count, dtype, circle in IMAGES:
        image, theta = rng.random(shape).astype(dtype), np.arange(count) * 180 / count
        image[ours._outside(shape, min(shape) // 2)] = 0
        cells = []
        for name, data in ("radon", image), ("iradon", ours.radon(image, theta, circle)):
            calls = [getattr(module, name) for module in (ours, theirs)]
            times = best_times([functools.partial(f, data, theta, circle=circle) for f in calls], 0)
            cells.append(versus(*times))
        print_row(f"{shape}, {count}, {dtype}, circle={circle}", *cells)


def plain_layer(layer, x, block):
    """The same function of the same parameters, in blocks of rows that stay in cache."""
    rows = list(layer.planes.unbind(1))
    for a in range(len(rows)):  # Gram-Schmidt, which beats a batched QR at these sizes
        for b in range(a):
            rows[a] = rows[a] - (rows[a][:, :-1] * rows[b][:, :-1]).sum(1, keepdim=True) * rows[b]
        rows[a] = rows[a] / torch.linalg.vector_norm(rows[a][:, :-1], dim=1, keepdim=True)
    planes = torch.cat(rows)
    frames, offsets, values = planes[:, :-1].T, -planes[:, -1], []
    for part in x.split(block):
        gaps = torch.addmm(offsets, part, frames).unflatten(1, (len(rows), -1))
        radii = gaps[:, 0].abs() if len(rows) == 1 else gaps.square().sum(1).clamp_min(1e-30).sqrt()
        values.append(radii @ layer.weights)
    return layer.coefficients[0] + x @ layer.coefficients[1:] - torch.cat(values)


def training_step(forward, layer, x, y):
    optimiser = torch.optim.Adam(layer.parameters(), lr=1e-6, fused=True)

    def step():
        optimiser.zero_grad()
        ((forward(x) - y).square().mean() + 1e-3 * layer.seminorm()).backward()
        optimiser.step()

    return step


def race_layer(_):
    print_header("M, N, d, m, outputs", "eager", "compiled")
    for count, width, d, m, q in LAYERS:
        layer = KPlaneLayer(kp.FractionalLaplacian(m + 1).green(m, normalized=True), d, width, q)
        x, y = torch.randn(count, d), torch.randn(count, q)
        torch.testing.assert_close(layer(x), plain_layer(layer, x, count), rtol=1e-3, atol=1e-3)
        blocks = sorted({count, min(count, 256), min(count, 1024)})
        eager = [functools.partial(plain_layer, layer, block=block) for block in blocks]
        torch.compiler.reset()
        forwards = [layer, *eager, *map(torch.compile, eager[-2:])]
        steps = [training_step(forward, layer, x, y) for forward in forwards]
        ms, *peers = best_times(steps)
        cells = (versus(ms, min(part)) for part in (peers[: len(eager)], peers[len(eager) :]))
        print_row(f"{count}, {width}, {d}, {m}, {q}", *cells)


def time_tensors(rng):
    print_header("grid, views", "op(array), ms", "op(tensor), ms", "with its backward pass, ms")
    for side, count in (32, 30), (512, 720):
        op = kp.KPlaneTransform((side, side), kp.spread_frames(count, 1, 2))
        array = rng.random(op.shape, np.float32)
        tensor, leaf = torch.from_numpy(array), torch.tensor(array, requires_grad=True)
        seeds = op(tensor)
        calls = [functools.partial(op, array), functools.partial(op, tensor)]
        calls.append(
            lambda op=op, leaf=leaf, seeds=seeds: torch.autograd.grad(op(leaf), leaf, seeds)
        )
        print_row(f"{side}², {count}", *best_times(calls))


def time_dask(rng, side=4096, count=6434, layers=24):
    """Layers of a 4096³ scan with as many views as it needs, from Zarr to Zarr."""
    frames, workers = kp.tilt_frames(np.arange(count) * np.pi / count), kp.get_num_threads()
    op = kp.KPlaneTransform((layers, side, side), frames, detector_shape=(layers, side))
    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster):
        data = rng.random((count, layers, side), np.float32)
        views = zarr.create_array(
            Path(folder, "g"), data=data, chunks=(count, 1, side), compressors=None
        )
        layout = {"shape": op.shape, "chunks": (1, side, side), "dtype": "f4", "compressors": None}
        target = zarr.create_array(Path(folder, "f"), **layout)
        start = time.perf_counter()
        da.store(op.fbp(da.from_zarr(views)), target, lock=False)
        seconds = time.perf_counter() - start
    print_header("fbp from Zarr to Zarr", "seconds", "core-seconds a layer")
    print_row(
        f"{layers} of {side}², {count} views, {workers} workers",
        seconds,
        seconds * workers / layers,
    )


def time_import(_):
    code = (
        "import numpy, time; t = time.perf_counter(); import kplane; print(time.perf_counter() - t)"
    )
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)]
    print(f"`import kplane` takes {1e3 * min(times):.0f} ms beyond NumPy.")


def main():
    parts = {
        "skimage": race_skimage,
        "layer": race_layer,
        "tensors": time_tensors,
        "dask": time_dask,
        "import": time_import,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    print_machine()
    for name in parser.parse_args().parts:
        parts[name](np.random.default_rng(0))
        print()


if __name__ == "__main__":
    main()
