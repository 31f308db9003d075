"""Turn sampled functions into networks of each rank, and plot the error against their size.

No atom is searched for: they are drawn from the function's density. It writes
out/function_to_network.png.
"""

from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np

SIZE, SPACING = 28, 0.35
ATOMS = [16, 32, 64, 128, 256, 512, 1024]
VIEWS = {1: 400, 2: 150, 3: 1}
NAMES = {1: "rank 1: ridges", 2: "rank 2: tubes", 3: "rank 3: radial"}


def two_bumps(x: np.ndarray) -> np.ndarray:
    first = np.square((x - [0.8, 0.4, 0]) / [0.7, 1, 0.8]).sum(-1)
    second = np.square((x - [-1, -0.6, -0.3]) / [0.8, 0.6, 0.9]).sum(-1)
    return np.exp(-first / 2) - 0.7 * np.exp(-second / 2)


def main() -> None:
    axis = (np.arange(SIZE) - (SIZE - 1) / 2) * SPACING
    samples = two_bumps(np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), -1))
    rng = np.random.default_rng(0)
    fitted, tested = rng.uniform(-3, 3, (2, 12000, 3))
    truth = two_bumps(tested)

    figure, panel = plt.subplots(figsize=(7, 4.8), layout="constrained")
    for m, views in VIEWS.items():
        # At order m + 1 the activation is the norm for every rank.
        space = kp.NativeSpace(kp.FractionalLaplacian(m + 1), 3, m)
        op = kp.KPlaneTransform(samples.shape, kp.spread_frames(views, m, 3), SPACING, tol=1e-7)
        dense = space.to_network(samples, op)
        networks = [*(space.compress(dense, n, fitted, seed=0) for n in ATOMS), dense]
        *errors, whole = (
            np.linalg.norm(net(tested) - truth) / np.linalg.norm(truth) for net in networks
        )
        (line,) = panel.loglog(ATOMS, errors, "o-", label=f"{NAMES[m]}, from {dense.size:,} atoms")
        panel.axhline(whole, color=line.get_color(), linestyle=":")
        print(f"rank {m}: seminorm {space.seminorm(samples, op):.3g}, error {errors[-1]:.2%}")
    panel.set(xlabel="atoms N", ylabel="relative error at unseen points")
    panel.set_title("Two bumps in space as a network\n(dotted: before compression)")
    panel.set_xticks(ATOMS, map(str, ATOMS))
    panel.set_xticks([], minor=True)
    panel.legend(loc="lower left", framealpha=1)

    path = Path("out/function_to_network.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
