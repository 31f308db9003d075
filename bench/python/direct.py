"""The direct method beside ASTRA's CPU projector, which has the same weights and one thread."""

import argparse
import importlib
from functools import partial

import kplane as kp
import numpy as np
from harness import best_times, finished, print_header, print_machine, print_row, uploader, versus

# Shape, views and the detector's spacing.
PLANES = [
    ((512, 512), 720, 1),
    ((301, 301), 400, 0.7),
    ((400, 400), 300, 2.5),
]
# Shape, frames and precision.
OTHERS = [
    ((512, 512), kp.spread_frames(720, 1, 2), "float64"),
    ((128, 128, 128), kp.tilt_frames(np.arange(180) * np.pi / 180), "float32"),
    ((128, 128, 128), kp.spread_frames(200, 1, 3), "float32"),
    ((128, 128, 128), kp.spread_frames(20, 2, 3), "float32"),
    ((32, 32, 32, 32), kp.spread_frames(20, 2, 4), "float32"),
    ((32, 32, 32, 32), kp.spread_frames(20, 3, 4), "float32"),
    ((10,) * 6, kp.spread_frames(20, 2, 6), "float32"),
]


def race(shape, views, spacing, rng):
    """Return the difference of the views, and kplane's and ASTRA's times in each direction."""
    astra = importlib.import_module("astra")
    radians = (np.arange(views) + 0.3) * np.pi / views
    # ASTRA's x is axis 1, and its y runs against axis 0.
    frames = kp.frames_from_angles(radians + np.pi / 2)
    op = kp.KPlaneTransform(shape, frames, detector_spacing=spacing, method="direct")
    f = rng.random(shape, np.float32)
    g, theirs, back = op(f), np.empty((views, *op.detector_shape), np.float32), np.empty_like(f)
    scan = astra.create_proj_geom("parallel", spacing, *op.detector_shape, radians)
    peer = astra.OpTomo(astra.create_projector("linear", scan, astra.create_vol_geom(*shape)))
    forward = best_times([partial(op, f), partial(peer.FP, f, out=theirs)], 0.2)
    adjoint = best_times([partial(op.adjoint, g), partial(peer.BP, g, out=back)], 0.2)
    return np.linalg.norm(g - theirs) / np.linalg.norm(g), forward, adjoint


def race_astra(rng):
    print_header("case, float32", "difference", "forward", "adjoint")
    for shape, views, spacing in PLANES:
        difference, *times = race(shape, views, spacing, rng)
        name = f"{shape}, P={views}, detector spacing {spacing}"
        print_row(name, f"{difference:.0e}", *(versus(*pair) for pair in times))


def time_others(rng, up, device):
    print_header("case", "forward, ms", "adjoint, ms", "Fourier method's forward, ms")
    for shape, frames, dtype in OTHERS:
        op, fourier = (
            kp.KPlaneTransform(shape, frames, method=name) for name in ("direct", "fourier")
        )
        f = up(rng.random(shape, dtype))
        calls = [
            partial(op, f),
            partial(op.adjoint, op(f)),
            partial(fourier, f),
        ]
        times = best_times([finished(call, device) for call in calls], 0.3)
        print_row(f"{shape}, m={frames.shape[1]}, P={len(frames)}, {dtype}", *times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--no-astra", action="store_true")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    if not arguments.no_astra:
        importlib.import_module("astra")
    print_machine(arguments.device)
    if not arguments.no_astra:
        race_astra(rng)
        print()
    time_others(rng, uploader(arguments.device), arguments.device)


if __name__ == "__main__":
    main()
