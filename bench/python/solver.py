"""`fit` beside PyTorch's Adam at a fixed λ, and the default regressor on 100,000 rows.

Adam trains the same architecture on the same objective, in float32 and with whole batches, at
three rates and two widths. The run that ends lowest is timed to within 1% of its final objective.
"""

import argparse
import importlib
import itertools
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import kplane as kp
import numpy as np
from harness import print_header, print_machine, print_row

# Rows, features, rank and λ.
CASES = [(1000, 8, 1, 1e-3), (1000, 8, 2, 1e-3), (8000, 8, 2, 3e-4)]
RATES, WIDTHS, STEPS = (3e-3, 1e-2, 3e-2), (64, 256), 2000


def table(count: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a noisy function of five random directions, which no few atoms express."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((count, d))
    a, b, c, e, f = (X @ kp.sample_stiefel(1, 5, d, seed=0)[0].T).T
    y = np.sin(1.5 * a) * np.cos(b) + np.tanh(c * e) + np.exp(-(f**2))
    return X, y + 0.1 * rng.standard_normal(count)


def adam(X, y, m: int, lam: float, rate: float, width: int, device: str) -> tuple[float, ...]:
    """Return the final objective, that and the seconds when it came within 1%, and the atoms."""
    torch = importlib.import_module("torch")
    torch.set_num_threads(kp.get_num_threads())
    torch.manual_seed(0)
    X, y = (torch.tensor(array, dtype=torch.float32, device=device) for array in (X, y))
    shapes = [(m, width, X.shape[1]), (m, width), (width,), (X.shape[1],), ()]
    sizes = [X.shape[1] ** -0.5, 1, 0.01, 0, 0]
    parameters = [
        size * torch.randn(shape, device=device) for size, shape in zip(sizes, shapes, strict=True)
    ]
    free, offsets, weights, slope, level = (array.requires_grad_() for array in parameters)
    optimiser = torch.optim.Adam(parameters, rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    history, start = [], time.perf_counter()
    for _ in range(STEPS):
        rows = []
        for row in free:  # Gram–Schmidt is far quicker than a batched QR at these ranks
            row = row - sum((row * other).sum(1, keepdim=True) * other for other in rows)
            rows.append(row / row.norm(dim=1, keepdim=True))
        parts = [torch.addmm(-t, X, row.T) for row, t in zip(rows, offsets, strict=True)]
        radii = parts[0].abs() if m == 1 else sum(map(torch.square, parts), 1e-12).sqrt()
        residuals = radii @ weights + X @ slope + level - y
        objective = residuals.square().mean() / 2 + lam * weights.abs().sum()
        history.append((objective.item(), time.perf_counter() - start))
        optimiser.zero_grad()
        objective.backward()
        optimiser.step()
        schedule.step()
    final = min(history)[0]
    near = next(point for point in history if point[0] <= 1.01 * final)
    return final, *near, int((weights.abs() > 1e-3 * weights.abs().max()).sum())


def race(case: tuple[int, int, int, float], device: str, rounds: int) -> None:
    count, d, m, lam = case
    X, y = table(count, d)
    runs = (adam(X, y, m, lam, *setting, device) for setting in itertools.product(RATES, WIDTHS))
    goal, _, their_seconds, their_atoms = min(runs)
    green = kp.FractionalLaplacian(m + 1).green(m, normalized=True)
    points = importlib.import_module("cupy").asarray(X) if device == "cuda" else X

    def timed(**options) -> tuple[float, kp.FitResult]:
        start = time.perf_counter()
        result = kp.fit(points, y, green, lam, degree=1, **options)
        return time.perf_counter() - start, result

    whole_seconds, whole = timed(seed=0, max_rounds=rounds)
    tries = [timed(seed=seed, callback=lambda now: now.objective <= goal) for seed in range(3)]
    seconds, first = sorted(tries, key=lambda one: one[0])[1]
    ratio = f"**{their_seconds / seconds:.0f}**" if first.objective <= goal else "not reached"
    print_row(
        f"{count}, {d}, {m}, {lam:g}",
        f"{goal:.4g}, {their_seconds:.2f} s, {their_atoms}",
        f"{seconds:.2f} s, {first.network.size}",
        ratio,
        f"{whole.objective:.4g}, {whole_seconds:.1f} s, {whole.network.size}",
        f"{whole.certificate:.3f}",
    )


def large(peer: bool) -> tuple[float, float, float]:
    """Return the test error, the seconds, and the process's peak memory in MB."""
    X, y = table(120_000, 30)
    model = kp.KPlaneRegressor(random_state=0)
    if peer:
        model = importlib.import_module("tables").mlp(len(X), 0)
    start = time.perf_counter()
    model.fit(X[:100_000], y[:100_000])
    seconds, errors = time.perf_counter() - start, model.predict(X[100_000:]) - y[100_000:]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return float(np.sqrt(np.mean(errors**2))), seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(CASES)))
    parser.add_argument("--large", action="store_true", help="time a large default fit instead")
    parser.add_argument("--rounds", type=int, default=100, help="of the fit that runs to its end")
    options = parser.parse_args()
    if options.large:
        print_machine()
        print_header("100,000 × 30, noise 0.1", "test RMSE", "seconds", "peak MB")
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            for name, result in zip(("kplane", "MLP"), pool.map(large, (False, True)), strict=True):
                print_row(name, *result)
        return
    importlib.import_module("torch")
    print_machine(options.device)
    columns = (
        "Adam: objective, time, atoms",
        "kplane to that objective",
        "ratio",
        "kplane to its end",
    )
    print_header("M, d, m, λ", *columns, "certificate")
    for row in options.rows:
        race(CASES[row], options.device, options.rounds)


if __name__ == "__main__":
    main()
