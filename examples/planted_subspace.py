"""A function of two hidden directions in 50 dimensions, and the plane that the regressor finds."""

from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import subspace_angles


def main() -> None:
    rng = np.random.default_rng(0)
    hidden = kp.sample_stiefel(1, 2, 50, seed=0)[0]
    X = rng.standard_normal((3000, 50))
    u, v = hidden @ X.T
    y = np.tanh(2 * u) * v + 0.5 * np.hypot(u, v) + 0.1 * rng.standard_normal(len(X))

    model = kp.KPlaneRegressor(random_state=0).fit(X, y)
    found = model.subspace_[:2]
    angle = np.degrees(subspace_angles(found.T, hidden.T).max())
    summary = (
        f"{model.network_.size} atoms of rank {model.rank_}, {angle:.1f}° from the hidden plane"
    )
    print(summary)

    figure, panels = plt.subplots(1, 3, figsize=(13, 4.4), layout="constrained")
    views = {"two of the 50 features": X[:, :2], "the first two rows of subspace_": X @ found.T}
    for panel, (title, points) in zip(panels, views.items(), strict=False):
        dots = panel.scatter(*points.T, c=y, s=8, cmap="coolwarm", vmin=-2, vmax=2)
        panel.set(title=title, aspect="equal", xlim=(-4, 4), ylim=(-4, 4))
    figure.colorbar(dots, label="target", shrink=0.8)
    shares = model.subspace_importances_[:12]
    panels[2].bar(np.arange(1, len(shares) + 1), shares, log=True)
    panels[2].set(title="subspace_importances_", xlabel="row of subspace_")
    figure.suptitle(summary)
    path = Path("out/planted_subspace.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
