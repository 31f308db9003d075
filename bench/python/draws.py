"""Random sizes for width.py. Counts are uniform in their logarithms."""

import math

import atoms
import numpy as np
import transform

# The most samples of a grid, of its views, and of a whole batch. Cases of 4 GB are drawn apart.
MOST_CELLS, MOST_VIEW_SAMPLES, MOST_IN_BATCH = 4096**2, 1.2e7, 3e7
MOST_PAIRS, MOST_PRODUCTS = 3e7, 1e9
GIGABYTES = 4e9


def count(rng: np.random.Generator, low: float, high: float) -> int:
    return int(math.exp(rng.uniform(math.log(low), math.log(max(high, low) + 1))))


def _next_prime(n: int) -> int:
    return n if all(n % k for k in range(2, math.isqrt(n) + 1)) else _next_prime(n + 1)


def grid(rng: np.random.Generator, d: int, cells: int) -> tuple[int, ...]:
    side, kind = cells ** (1 / d), rng.choice(["power of two", "odd", "prime", "elongated"])
    if kind == "power of two":
        return (2 ** round(math.log2(side)),) * d
    stretch = rng.uniform(-1, 1, d) * (1.5 if kind == "elongated" else 0.2)
    sides = [max(2, round(side * factor)) for factor in np.exp(stretch - stretch.mean())]
    return tuple({"odd": lambda n: n | 1, "prime": _next_prime}.get(kind, int)(n) for n in sides)


def scan(rng: np.random.Generator, d: int, m: int) -> transform.Case:
    while True:
        shape = grid(rng, d, count(rng, 256, MOST_CELLS))
        view = math.hypot(*shape) ** m
        if 3 * view <= MOST_VIEW_SAMPLES:
            break
    views = count(rng, 3, min(10_000, MOST_VIEW_SAMPLES / view))
    batch = count(rng, 2, 256) * int(rng.integers(2))
    batch = min(batch, int(MOST_IN_BATCH / (math.prod(shape) + views * view)))
    dtype, digits = [(np.float32, 5), (np.float64, 10)][rng.integers(2)]
    tol = float(f"{10 ** -rng.uniform(2, digits):.0e}")
    return transform.Case(shape, views, m, batch * (batch > 1), dtype, tol)


def huge_scan(rng: np.random.Generator) -> transform.Case:
    shape = grid(rng, 2, count(rng, 2048**2, 4096**2))
    return transform.Case(shape, count(rng, 30, 1000), batch=int(GIGABYTES / 4 / math.prod(shape)))


def network(rng: np.random.Generator) -> atoms.Case:
    d, size = count(rng, 1, 128), count(rng, 4, 4096)
    m = d if rng.random() < 0.15 else count(rng, 1, min(d, 8))
    points = count(rng, 10, min(MOST_PAIRS, MOST_PRODUCTS / (d * (m if m < d else 1))) / size)
    profile = str(rng.choice(list(atoms.PROFILES)))
    return atoms.Case(points, size, d, m, profile, [np.float32, np.float64][rng.integers(2)])


def huge_network(rng: np.random.Generator) -> atoms.Case:
    d = count(rng, 32, 128)
    return atoms.Case(int(GIGABYTES / 4 / d), count(rng, 8, 32), d, count(rng, 1, 2))


def frames(rng: np.random.Generator) -> tuple[int, int, int]:
    d = count(rng, 1, 500)
    m = count(rng, 1, d)
    return count(rng, 1, min(3e6 / (m * d), 3e8 / (m * m * d))), m, d
