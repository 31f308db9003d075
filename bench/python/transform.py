"""The transform, its adjoint and fbp beside the NUFFT recipes, at equal accuracy on white noise.

A peer's accuracy comes in steps, so the peer is planned first. kplane is then planned for the error
that the peer is measured to have, and never has a larger one.
"""

import argparse
import importlib
import time
from dataclasses import dataclass
from functools import partial

import kplane as kp
import numpy as np
from harness import best_times, print_header, print_machine, print_row, versus
from recipe import Ducc, Finufft, Recipe


@dataclass
class Case:
    shape: tuple[int, ...]
    views: int
    rank: int = 1
    batch: int = 0
    dtype: type = np.float32
    tol: float = 1e-3

    def __str__(self) -> str:
        size = "×".join(map(str, self.shape))
        batch = f"{self.batch} of " if self.batch else ""
        return f"{batch}{size}, m={self.rank}, P={self.views}, {self.dtype.__name__}, {self.tol:g}"

    def frames(self) -> np.ndarray:
        if len(self.shape) == 2 and self.rank == 1:
            return kp.spread_frames(self.views, self.rank, 2)
        return kp.sample_stiefel(self.views, self.rank, len(self.shape), seed=0)


CASES = [
    Case((512, 512), 720),
    Case((2048, 2048), 1800),
    Case((512, 512), 720, batch=32),
    Case((128, 128, 128), 200, rank=2),
    Case((128, 128, 128), 10000),
]
CALLS = {"forward": "__call__", "adjoint": "adjoint", "fbp": "fbp"}


def view_error(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.linalg.norm((got - want).ravel()) / np.linalg.norm(want.ravel()))


class Match:
    """A peer at a tolerance, and the operator that is at least as accurate on some noise."""

    def __init__(self, frames: np.ndarray, noise: np.ndarray, tol: float, library: type) -> None:
        plan, tight = partial(kp.KPlaneTransform, noise.shape, frames), max(tol / 300, 3e-13)
        exact = plan(tol=tight)
        start = time.perf_counter()
        self.peer = Recipe(exact, library, noise.dtype.type, tol)
        self.peer_planning = 1e3 * (time.perf_counter() - start)
        # The two treat a view's Nyquist terms differently, so each is held to its own sums.
        wide = noise.astype(float)
        self.peer_error = view_error(self.peer(noise), Recipe(exact, Ducc, np.float64, tight)(wide))
        want = exact(wide)
        for tol in self.peer_error * 0.85 ** np.arange(20):
            self.op = plan(tol=tol)
            self.error = view_error(self.op(noise), want)
            if self.error <= self.peer_error:
                return
        raise ArithmeticError(
            f"the error stays at {self.error}, and the peer's is {self.peer_error}"
        )


def run(case: Case) -> None:
    noise = np.random.default_rng(0).standard_normal((case.batch or 1, *case.shape), case.dtype)
    f, frames = noise if case.batch else noise[0], case.frames()
    for library in Ducc, Finufft:
        match = Match(frames, noise[0], case.tol, library)
        g, cells = match.op(f), []
        for name, data in zip(CALLS.values(), (f, g, g), strict=True):
            calls = [partial(getattr(one, name), data) for one in (match.op, match.peer)]
            cells.append(versus(*best_times(calls, seconds=0.5)))
        print_row(case, library.name, f"{match.error:.1e} / {match.peer_error:.1e}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(CASES)))
    rows = parser.parse_args().rows
    for library in Ducc, Finufft:
        importlib.import_module(library.name)
    print_machine()
    print_header("case", "peer", "error", *CALLS)
    for row in rows:
        run(CASES[row])


if __name__ == "__main__":
    main()
