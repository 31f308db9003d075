"""Each family of calls beside its peer, on sizes drawn at random, with the worst ratios first.

Cases take turns on one thread and on all. KPLANE_ISA picks another instruction set.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import atoms
import c_library
import direct
import draws
import ducc0  # noqa: F401 (so that its version is reported)
import haar
import kplane as kp
import numpy as np
import others
import torch
import transform
from harness import best_times, print_header, print_machine, print_row, rounded, seconds_of
from recipe import Ducc
from threadpoolctl import threadpool_limits

CORES = kp.get_num_threads()


class Row(NamedTuple):
    case: str
    ms: float  # kplane's, for the first of the ratios
    ratios: dict[str, float]


def race_transform(case: transform.Case, rng: np.random.Generator) -> Row:
    noise = rng.standard_normal((case.batch or 1, *case.shape), case.dtype)
    f, frames = noise if case.batch else noise[0], case.frames()
    match = transform.Match(frames, noise[0], case.tol, Ducc)
    op, peer, g = match.op, match.peer, match.op(f)
    others = partial(op, torch.from_numpy(f)), c_library.forward(op, f, g)
    ms, tensor, native, theirs = best_times([partial(op, f), *others, partial(peer, f)], 0.2)
    ratios, first = {"forward": theirs / ms}, {}
    for name, data in ("forward", f), ("adjoint", g), ("fbp", g):
        method = transform.CALLS[name]
        if name != "forward":
            calls = [partial(getattr(one, method), data) for one in (op, peer)]
            ours, theirs = best_times(calls, 0.1)
            ratios[name] = theirs / ours
        if name != "adjoint":
            start = time.perf_counter()
            getattr(kp.KPlaneTransform(case.shape, frames, tol=op.tol), method)(data)
            ours = 1e3 * (time.perf_counter() - start)
            first[f"first {name}"] = (match.peer_planning + theirs) / ours
    through = {"PyTorch": ratios["forward"] * ms / tensor, "C": ratios["forward"] * ms / native}
    return Row(str(case), ms, ratios | through | first)


def transforms(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    ranks = [(2, 1), (3, 2), (3, 1), (2, 1), (3, 2), (2, 2), (2, 1), (3, 1), (3, 3), (3, 2), (2, 1)]
    for i in range(cases):
        yield race_transform(draws.scan(rng, *ranks[i % len(ranks)]), rng)


def direct_method(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    for _ in range(cases):
        shape = draws.grid(rng, 2, draws.count(rng, 256, 2048**2))
        views = draws.count(rng, 3, min(10_000, 3e7 / np.prod(shape)))
        _, (ms, forward), (back, adjoint) = direct.race(shape, views, 1, rng)
        yield Row(f"{shape}, {views}", ms, {"forward": forward / ms, "adjoint": adjoint / back})


def other_calls(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    for i in range(cases):
        case, ours, peer = others.RACES[i % len(others.RACES)](rng)
        assert np.linalg.norm(ours() - peer()) <= 0.02 * np.linalg.norm(peer()) + 1e-12
        ms, theirs = best_times([ours, peer], 0.1)
        yield Row(case, ms, {"ratio": theirs / ms})


def race_atoms(case: atoms.Case, task: str) -> Row:
    race = atoms.Race(case, task, "cpu")
    arrays = [tensor.numpy() for tensor in race.data]
    calls = [partial(race.ours, *arrays), partial(race.ours, *race.data)]
    calls.append(c_library.atom_task(task, race.network, *arrays))
    chores = race.lay_out, race.finish
    *ours, eager, compiled, layout, finish = best_times([*calls, *race.peers, *chores], 0.3)
    theirs = min(eager, compiled) + finish * (task == "parameters")
    # In Python these tasks start from the atoms' arrays, and the peer must arrange them too.
    layout *= task in ("parameters", "correlate", "matrix")
    ratios = (theirs + np.array([layout, layout, 0])) / ours
    return Row(
        f"{case}, {task}", ours[0], dict(zip(("NumPy", "PyTorch", "C"), ratios, strict=True))
    )


def sums(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    for i in range(cases):
        yield race_atoms(draws.network(rng), atoms.TASKS[i % len(atoms.TASKS)])


def frames(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    for _ in range(cases):
        size = draws.frames(rng)
        calls = [partial(kp.sample_stiefel, *size, seed=0), c_library.sample_stiefel(*size)]
        calls += [partial(haar.array_frames, np, *size), partial(haar.torch_frames, "cpu", *size)]
        ours, native, *peers = best_times(calls, 0.2)
        yield Row(str(size), ours, {"NumPy": min(peers) / ours, "C": min(peers) / native})


def huge_transforms(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    for _ in range(cases):
        case = draws.huge_scan(rng)
        f = rng.random((case.batch, *case.shape), case.dtype)
        f -= 0.5
        match = transform.Match(case.frames(), f[0], case.tol, Ducc)
        g, times = match.op(f), {}
        for (name, method), data in zip(transform.CALLS.items(), (f, g, g), strict=True):
            times[name] = [
                seconds_of(partial(getattr(one, method), data)) for one in (match.op, match.peer)
            ]
        ratios = {name: theirs / ours for name, (ours, theirs) in times.items()}
        yield Row(str(case), 1e3 * times["forward"][0], ratios)


def huge_sums(rng: np.random.Generator, cases: int) -> Iterator[Row]:
    for _ in range(cases):
        yield race_atoms(draws.huge_network(rng), "values")


# Each family's rows, what its cases list, and how many it runs by default.
FAMILIES = {
    "transform": (transforms, "case", 44),
    "huge-transform": (huge_transforms, "case", 1),
    "direct": (direct_method, "grid, views", 12),
    "atoms": (sums, "M, N, d, m, profile, precision, task", 35),
    "huge-atoms": (huge_sums, "M, N, d, m, profile, precision, task", 1),
    "haar": (frames, "n, m, d", 20),
    "others": (other_calls, "call", 21),
}


def use_threads(count: int) -> None:
    for setter in kp.set_num_threads, torch.set_num_threads, c_library.set_num_threads:
        setter(count)
    threadpool_limits(count)


def report(family: str, seed: int, cases: int | None) -> None:
    race, heading, usual = FAMILIES[family]
    rows, found = race(np.random.default_rng(seed), cases or usual), []
    for i in range(cases or usual):
        use_threads(threads := (CORES, 1)[i % 2])
        found.append((row := next(rows), threads))
        print(threads, row.case, *map(rounded, [row.ms, *row.ratios.values()]), file=sys.stderr)
    columns = {name: [row.ratios[name] for row, _ in found] for name in row.ratios}
    print_header(heading, "threads", "ms", *columns)
    if len(found) > 1:
        for name, summary in ("geometric mean", statistics.geometric_mean), ("worst", min):
            cells = (f"**{rounded(summary(column), 2)}**" for column in columns.values())
            print_row(f"**{name}**", "", "", *cells)
    for row, threads in sorted(found, key=lambda pair: min(pair[0].ratios.values())):
        print_row(row.case, threads, row.ms, *(rounded(one, 2) for one in row.ratios.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=FAMILIES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int)
    options = parser.parse_args()
    atoms.prepare_torch()
    print_machine()
    for family in options.families:
        report(family, options.seed, options.cases)
        print()


if __name__ == "__main__":
    main()
