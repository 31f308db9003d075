"""The transform on a GPU, beside the sparse recipe in CuPy and in PyTorch.

kplane is planned for the recipe's measured error on white noise, and never has a larger one. Its
share of the bandwidth counts only the input and the output. `--device cpu` rehearses all of this.
"""

import argparse
from functools import partial

import kplane as kp
import numpy as np
import torch
from harness import best_times, copy_rate, finished, print_header, print_machine, print_row
from sparse_recipe import Cupy, SparseRecipe, Torch
from transform import CASES, Case, view_error

GPU_CASES = [
    *CASES,
    Case((256, 256), 256, batch=256),
    Case((127, 93), 181, batch=7),
    Case((31, 33, 29), 60, rank=2),
]
WIDTH = 4


def on_host(array) -> np.ndarray:
    return torch.from_dlpack(array).cpu().numpy()


def run(case: Case, device: str, rate: float) -> None:
    f = np.random.default_rng(0).standard_normal((case.batch or 1, *case.shape), np.float32)
    frames = case.frames()
    tight = kp.KPlaneTransform(case.shape, frames, tol=1e-6)
    g = tight(f)
    libraries = [Cupy(device), Torch(device)]
    peers = [SparseRecipe(tight, library, WIDTH) for library in libraries]
    errors = [view_error(on_host(peer(peer.library.array(f))), g) for peer in peers]
    for peer in peers:
        assert view_error(on_host(peer.adjoint(peer.library.array(g))), tight.adjoint(g)) < 1e-2
    assert max(errors) < 1e-2

    up, tol = libraries[0].array, min(errors)
    while True:
        op = kp.KPlaneTransform(case.shape, frames, tol=tol)
        if (error := view_error(on_host(op(up(f))), g)) <= min(errors):
            break
        tol *= 0.9
    cells = []
    for name, data in (("__call__", f), ("adjoint", g), ("fbp", g)):
        calls = [partial(getattr(op, name), up(data), check_finite=False)]
        calls += [partial(getattr(peer, name), peer.library.array(data)) for peer in peers]
        ours, *theirs = best_times([finished(call, device) for call in calls], seconds=0.3)
        share = (f.nbytes + g.nbytes) / ours / 1e6 / rate
        cells.append(f"{ours:.3g} / {min(theirs):.3g} = **{min(theirs) / ours:.1f}**, {share:.1%}")
    print_row(case, f"{error:.1e} / {min(errors):.1e}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(GPU_CASES)))
    options = parser.parse_args()
    print_machine(options.device)
    rate = copy_rate(options.device)
    print(
        f"kplane / the faster peer in ms, the ratio, and the share of a copy's {rate:.0f} GB/s.\n"
    )
    print_header("case", "error", "forward", "adjoint", "fbp")
    for row in options.rows:
        run(GPU_CASES[row], options.device, rate)
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
