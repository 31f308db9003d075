"""Sums of atoms and their gradients beside eager and compiled PyTorch.

Each peer gets its best block of rows. Gradients are timed both by autograd and written out by hand,
and kplane's time for them includes building the network, as a training step would.

    python bench/python/atoms.py [--rows 0 1 ...] [--tasks values parameters ...] [--device cuda]
"""

import argparse
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import kplane as kp
import numpy as np
import torch
from harness import best_times, finished, print_header, print_machine, print_row

# The blocks of rows for the eager peer and for the compiled one, and the most pairs in a block.
BLOCKS = {
    "cpu": ([125, 250, 500, 1000, 4000, 20_000], [250, 2000], 2**23),
    "cuda": ([4000, 20_000, 100_000], [100_000], 2**28),
}
TASKS = ["values", "parameters", "points", "correlate", "matrix"]


@dataclass(frozen=True)
class Case:
    points: int
    atoms: int
    d: int
    m: int
    profile: str = "r"
    dtype: type = np.float32

    def __str__(self) -> str:
        sizes = f"{self.points}, {self.atoms}, {self.d}, {self.m}"
        return f"{sizes}, {self.profile}, {self.dtype.__name__}"


CASES = [
    Case(100_000, 1024, 16, 1),
    Case(100_000, 1024, 16, 4),
    Case(100_000, 1024, 2, 2, "r² log r"),
    Case(20_000, 1024, 128, 2),
    Case(1030, 61, 8, 2, dtype=np.float64),
]

# For each profile: the operator, its order less the rank, a constant factor of ρ, and the rest as
# functions of the squared radius: ρ, ρ computed in place, and ρ′ / r.
PROFILES = {
    "r": (kp.FractionalLaplacian, 1, -1, torch.sqrt, torch.sqrt_, torch.rsqrt),
    "r³": (
        kp.FractionalLaplacian, 3, 1,
        lambda s: s * s.sqrt(), lambda s: s.sqrt().mul_(s), lambda s: 3 * s.sqrt(),
    ),
    "r² log r": (
        kp.FractionalLaplacian, 2, 0.5,
        lambda s: s * s.log(), lambda s: s.log().mul_(s), lambda s: s.log().add_(1).mul_(2),
    ),
    "r^0.7": (
        kp.FractionalLaplacian, 0.7, -1,
        lambda s: s**0.35, lambda s: s.log_().mul_(0.35).exp_(), lambda s: 0.7 * s**-0.65,
    ),
    "Matérn": (
        kp.BesselPotential, 3, 1,
        lambda s: (1 + s.sqrt()) * (-s.sqrt()).exp(),
        lambda s: s.sqrt_().neg().exp_().mul_(s.add_(1)),
        lambda s: s.sqrt().neg_().exp_().neg_(),
    ),
}  # fmt: skip


class Peer:
    """PyTorch on one block of rows. Radial atoms are given by their centres, which is cheaper."""

    def __init__(self, case: Case) -> None:
        self.m, self.radial = case.m, case.m == case.d
        self.absolute = case.m == 1 and case.profile == "r"
        self.factor, self.profile, self.profile_in_place, self.slope = PROFILES[case.profile][2:]

    def project(self, x, frames, centres, in_place=False):
        """Return the m rows of z, each (rows, N) since that sums fastest, and the squared norm."""
        if self.radial and self.m > 4:
            squares = (x * x).sum(1, keepdim=True) + (centres * centres).sum(0)
            return None, squares.addmm_(x, centres, alpha=-2).clamp_min_(1e-30)
        if self.radial:
            z = [x[:, a, None] - centres[a] for a in range(self.m)]
        else:  # a column of ones takes the offsets into the product
            x = torch.nn.functional.pad(x, (0, 1), value=1)
            z = [x @ frames[a] for a in range(self.m)]
        if self.absolute:
            return z, None
        squares = z[0].square_() if in_place else z[0].square()
        for row in z[1:]:
            squares.addcmul_(row, row)
        return z, squares

    def activate(self, x, frames, centres):
        """Return the matrix of atoms without its constant factor."""
        in_place = not frames.requires_grad
        z, squares = self.project(x, frames, centres, in_place)
        if self.absolute:
            return z[0].abs_() if in_place else z[0].abs()
        return self.profile_in_place(squares) if in_place else self.profile(squares)

    def matrix(self, x, _r, frames, centres, _weights):
        return self.activate(x, frames, centres).mul_(self.factor)

    def values(self, x, _r, frames, centres, weights):
        return self.activate(x, frames, centres) @ (self.factor * weights)

    def correlate(self, x, r, frames, centres, _weights):
        return (self.factor * r) @ self.activate(x, frames, centres)

    def pulls(self, z, squares):
        if self.absolute:
            return [z[0].sign_()]
        slope = self.slope(squares)
        return [slope] if self.radial else [row.mul_(slope) for row in z]

    def parameters(self, x, r, frames, centres, weights):
        z, squares = self.project(x, frames, centres)
        correlations = r @ (z[0].abs() if self.absolute else self.profile(squares))
        weighted = torch.cat([x * r[:, None], r[:, None]], 1).T
        moments = [(weighted @ pull).mul_(weights) for pull in self.pulls(z, squares)]
        return torch.cat([correlations[None], *moments]).mul_(self.factor)

    def points(self, x, _r, frames, centres, weights):
        pulls, weights = self.pulls(*self.project(x, frames, centres)), self.factor * weights
        if self.radial:
            return x * (pulls[0] @ weights)[:, None] - pulls[0] @ (centres * weights).T
        return sum(pull @ (weights * frames[a, :-1]).T for a, pull in enumerate(pulls))


def in_blocks(step: Callable, join: Callable, block: int, x, r, *parameters):
    blocks = zip(x.split(block), r.split(block), strict=True)
    return join(step(rows, seeds, *parameters) for rows, seeds in blocks)


def by_autograd(values: Callable, x, r, *parameters):
    leaves = [parameter.detach().requires_grad_() for parameter in parameters]
    values(x, r, *leaves).backward(r)
    return leaves[-1].grad[None]


def fastest(calls: list[Callable]) -> Callable:
    """Pick by a short trial, whose first run also compiles."""

    def trial(call: Callable) -> float:
        call()
        return min(timeit.repeat(call, number=1, repeat=2))

    return min(calls, key=trial)


def peers_for(case: Case, task: str, tensors: list[torch.Tensor], device: str) -> list[Callable]:
    """Return the best eager and the best compiled formulation."""
    peer, peers = Peer(case), []
    join = sum if task in ("parameters", "correlate") else lambda parts: torch.cat(list(parts))
    eager, compiled, most_pairs = BLOCKS[device]
    torch.compiler.reset()
    for prepare, blocks in [
        (lambda f: f, eager),
        (partial(torch.compile, dynamic=False), compiled),
    ]:
        steps = [prepare(getattr(peer, task))]
        if task == "parameters":
            steps.append(partial(by_autograd, prepare(peer.values)))
        # With few atoms, blocks of that many more rows stay in cache.
        sizes = [block * max(1, 256 // case.atoms) for block in blocks]
        sizes = sorted(
            {min(size, case.points) for size in sizes if size * case.atoms <= most_pairs}
        )
        calls = [partial(in_blocks, s, join, b, *tensors) for s in steps for b in sizes]
        peers.append(fastest([finished(call, device) for call in calls]))
    return peers


def lay_out(frames, offsets, weights, dtype):
    """Return the peer's frames, centres and weights. It reads only one of the first two."""
    radial = frames.shape[1] == frames.shape[2]
    used = (
        torch.einsum("nmd,nm->dn", frames, offsets)
        if radial
        else torch.cat([frames, -offsets[..., None]], -1).permute(1, 2, 0)
    )
    used, unused = torch.empty(used.shape, dtype=dtype).copy_(used), torch.empty(0, dtype=dtype)
    return *((unused, used) if radial else (used, unused)), weights.to(dtype)


def finish_gradients(frames, offsets, moments):
    """What is left after the peer's sums to give kplane's gradients, which are tangent."""
    if frames.shape[1] == frames.shape[2]:
        pulls, centres = moments[:, 0], torch.einsum("nmd,nm->nd", frames, offsets)
        turned = (frames @ pulls[..., None]) / 2
        return torch.baddbmm(
            offsets[..., None] / 2 * pulls[:, None], turned, centres[:, None], alpha=-1
        )
    overlap = moments @ frames.mT
    return torch.baddbmm(moments, overlap + overlap.mT, frames, alpha=-0.5)


class Race:
    """A random network and its points, with the peers for one task."""

    def __init__(self, case: Case, task: str, device: str) -> None:
        rng = np.random.default_rng(0)
        x = rng.standard_normal((case.points, case.d), case.dtype)
        r = rng.standard_normal(case.points, case.dtype)
        frames = kp.sample_stiefel(case.atoms, case.m, case.d, seed=0)
        offsets, weights = rng.normal(size=(case.atoms, case.m)), rng.normal(size=case.atoms)
        given = torch.from_numpy(frames), torch.from_numpy(offsets), torch.from_numpy(weights)
        self.lay_out = partial(lay_out, *given, getattr(torch, case.dtype.__name__))
        self.finish = partial(finish_gradients, *given[:2], given[0].clone())
        tensors = [one.to(device) for one in (*map(torch.from_numpy, (x, r)), *self.lay_out())]

        operator, excess = PROFILES[case.profile][:2]
        green = operator(case.m + excess).green(case.m, normalized=True)
        self.network, self.data = kp.Network(green, frames, offsets, weights), tensors[:2]
        check = {"check_finite": device == "cpu"}  # on a GPU the scan makes the host wait
        self.ours = {
            "values": lambda x, _: self.network(x, **check),
            "parameters": lambda x, r: (
                kp.Network(green, frames, offsets, weights).backward(x, r, **check).weights
            ),
            "points": lambda x, _: self.network.gradient(x, **check),
            "correlate": lambda x, r: kp.correlate(x, r, frames, offsets, green, **check),
            "matrix": lambda x, _: kp.atoms(x, frames, offsets, green, **check),
        }[task]

        self.peers = peers_for(case, task, tensors, device)
        for call in self.peers:
            theirs = call()[0] if task == "parameters" else call()
            assert (torch.as_tensor(self.ours(*self.data)) - theirs).norm() < 2e-3 * theirs.norm()


def compare(case: Case, task: str, device: str, product_rate: float) -> None:
    race = Race(case, task, device)
    ours = finished(partial(race.ours, *race.data), device)
    mine, *others = best_times([ours, *race.peers], seconds=1.0)
    products = 2 if task in ("parameters", "points") else 1
    flops = 2 * products * case.points * case.atoms * case.d * (1 if case.m == case.d else case.m)
    share = f"{flops / mine / 1e6 / product_rate:.0%}"
    print_row(case, task, mine, *others, min(others) / mine, share)


def measure_product_rate(device: str) -> float:
    """Return the GFLOP/s of a large float32 matrix product."""
    a = np.ones((2048, 2048), np.float32) if device == "cpu" else torch.ones(8192, 8192).to(device)
    (ms,) = best_times([finished(lambda: a @ a, device)], seconds=0.5)
    return 2 * len(a) ** 3 / ms / 1e6


def print_latency() -> None:
    print_header("one point, 100 atoms: d, m", "float32, µs", "float64, µs")
    rng = np.random.default_rng(0)
    for d, m in [(2, 2), (16, 1), (16, 4), (128, 2)]:
        net = kp.Network(
            kp.FractionalLaplacian(m + 1).green(m),
            kp.sample_stiefel(100, m, d, seed=0),
            rng.standard_normal((100, m)),
            rng.standard_normal(100),
            kp.Polynomial(d, 1, rng.standard_normal(d + 1)),
        )
        calls = [partial(net, rng.standard_normal((1, d)).astype(t)) for t in (np.float32, float)]
        print_row(f"{d}, {m}", *(1e3 * min(timeit.repeat(c, number=1000, repeat=9)) for c in calls))


def prepare_torch() -> None:
    torch.set_num_threads(kp.get_num_threads())
    torch._dynamo.config.recompile_limit = 64
    # Freeing a large block makes glibc reuse smaller ones, which spares PyTorch's temporaries
    # their page faults.
    np.empty(32_000_000, np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=range(len(CASES)))
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=TASKS[:2])
    parser.add_argument("--device", choices=list(BLOCKS), default="cpu")
    options = parser.parse_args()
    prepare_torch()
    print_machine(options.device)
    rate = measure_product_rate(options.device)
    print(f"A float32 matrix product runs at {rate:.0f} GFLOP/s.\n")
    columns = "kplane, ms", "PyTorch, ms", "compiled, ms", "ratio", "share of that rate"
    print_header("M, N, d, m, profile, precision", "task", *columns)
    for task in options.tasks:
        for row in options.rows:
            compare(CASES[row], task, options.device, rate)
    if options.device == "cpu":
        print()
        print_latency()


if __name__ == "__main__":
    main()
