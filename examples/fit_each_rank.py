"""One data set in three dimensions, fitted with atoms of rank 1, 2 and 3."""

from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np


def truth(points: np.ndarray) -> np.ndarray:
    """Return a tube along an oblique line, beside a crease."""
    x, y, z = points.T
    return np.exp(-6 * ((x - 0.3 * z + 0.3) ** 2 + (y - 0.2) ** 2)) + 0.4 * abs(x + y - 0.6)


def main() -> None:
    rng = np.random.default_rng(0)
    X, fresh = rng.uniform(-1, 1, (400, 3)), rng.uniform(-1, 1, (10_000, 3))
    y = truth(X) + 0.02 * rng.standard_normal(len(X))
    functions = {"the function behind 400 noisy points": truth}
    for m, name in enumerate(["ridges", "distances to lines", "distances to points"], 1):
        green = kp.FractionalLaplacian(m + 1).green(m, normalized=True)
        net = kp.fit(X, y, green, lam=1e-4 / m**2, degree=1, seed=0).network
        error = np.sqrt(np.mean((net(fresh) - truth(fresh)) ** 2))
        print(f"rank {m}: {net.size} atoms, test RMSE {error:.3f}")
        functions[f"rank {m}: {name}\n{net.size} atoms, test RMSE {error:.3f}"] = net

    axis = np.linspace(-1, 1, 200)
    plane = np.stack(np.meshgrid(axis, axis, [0.0]), axis=-1).reshape(-1, 3)
    figure, panels = plt.subplots(1, 4, figsize=(15, 4.2), layout="constrained", sharey=True)
    for panel, (title, function) in zip(panels, functions.items(), strict=True):
        values = function(plane).reshape(200, 200)
        image = panel.contourf(axis, axis, values, np.linspace(0, 1.4, 15), extend="both")
        panel.set(title=title, xlabel="x", aspect="equal")
    panels[0].set_ylabel("y")
    figure.colorbar(image, label="value in the plane z = 0", shrink=0.8)
    path = Path("out/fit_each_rank.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
