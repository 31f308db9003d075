"""Reconstruct an MRI slice and a volume from their projections, and train a network on terrain."""

import time
import timeit
from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook


def mri_slice() -> np.ndarray:
    """Return the 256² slice of a head that matplotlib ships."""
    with cbook.get_sample_data("s1045.ima.gz") as file:
        return np.frombuffer(file.read(), ">u2").reshape(256, 256).astype(np.float32)


def knot_in_shell(n: int) -> np.ndarray:
    """Return a trefoil knot inside a spherical shell, on an n³ grid."""
    axis = np.linspace(-1, 1, n, dtype=np.float32)
    turn = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    ring = 0.42 + 0.18 * np.cos(3 * turn)
    curve = [0.18 * np.sin(3 * turn), ring * np.cos(2 * turn), ring * np.sin(2 * turn)]
    beads = [np.exp(-(((axis[:, None] - along) / 0.09) ** 2)) for along in curve]
    knot = np.einsum("xb,yb,zb->xyz", *beads, optimize=True)
    radius = np.sqrt(axis[:, None, None] ** 2 + axis[:, None] ** 2 + axis**2)
    shell = np.exp(-(((radius - 0.84) / 0.05) ** 2))
    return (knot / knot.max() + 0.4 * shell).astype(np.float32)


def milliseconds(call, data) -> float:
    return 1e3 * min(timeit.repeat(lambda: call(data), number=1, repeat=5))


def flat(volume: np.ndarray) -> np.ndarray:
    """Return an image as it is, and the brightest value along axis 0 of a volume."""
    return volume if volume.ndim == 2 else volume.max(0)


def show(panels, name: str, truth: np.ndarray, frames: np.ndarray) -> None:
    op = kp.KPlaneTransform(truth.shape, frames)
    views = op(truth)
    result = op.fbp(views)

    error = np.linalg.norm(result - truth) / np.linalg.norm(truth)
    forward, inverse = milliseconds(op, truth), milliseconds(op.fbp, views)
    print(f"{name}: forward {forward:.1f} ms, fbp {inverse:.1f} ms, error {error:.2%}")
    size, top = "×".join(map(str, truth.shape)), truth.max()
    shown = "all views" if views.ndim == 2 else "one view"
    panels[0].imshow(flat(truth), cmap="gray", vmin=0, vmax=top)
    panels[0].set_title(f"{name}\n{size}")
    panels[1].imshow(views if views.ndim == 2 else views[0], cmap="gray", aspect="auto")
    panels[1].set_title(f"{shown} of {len(frames)}\nforward: {forward:.1f} ms")
    panels[2].imshow(flat(result), cmap="gray", vmin=0, vmax=top)
    panels[2].set_title(f"reconstruction\nfbp: {inverse:.1f} ms")
    image = panels[3].imshow(flat(abs(result - truth)) / top, cmap="magma", vmin=0)
    panels[3].set_title(f"error, as a share of the peak\nrelative L2: {error:.2%}")
    plt.colorbar(image, shrink=0.8)


def learn(panels) -> None:
    """Learn the elevation map that matplotlib ships from a few of its pixels."""
    truth = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"][:80, :80].astype(float)
    pixels = np.indices(truth.shape).reshape(2, -1).T
    seen = np.random.default_rng(0).random(truth.size) < 0.08
    start = time.perf_counter()
    model = kp.KPlaneRegressor(random_state=0).fit(pixels[seen], truth.ravel()[seen])
    seconds, result = time.perf_counter() - start, model.predict(pixels).reshape(truth.shape)

    error = np.sqrt(np.mean((result - truth).ravel()[~seen] ** 2))
    atoms = f"{model.network_.size} atoms of rank {model.rank_}"
    print(f"terrain from {seen.sum()} points: {atoms} in {seconds:.1f} s, RMSE {error:.1f} m")
    colours = {"cmap": "terrain", "vmin": truth.min(), "vmax": truth.max()}
    panels[0].imshow(truth, **colours)
    panels[0].set_title("terrain from scattered points\n80×80")
    panels[1].scatter(*pixels[seen].T[::-1], 10, truth.ravel()[seen], **colours)
    panels[1].set(title=f"{seen.sum()} training points", xlim=(0, 80), ylim=(80, 0))
    panels[2].imshow(result, **colours)
    panels[2].set_title(f"network: {atoms}\nfit: {seconds:.1f} s")
    plt.colorbar(panels[3].imshow(abs(result - truth), cmap="magma", vmin=0), shrink=0.8)
    panels[3].set_title(f"error in metres\nRMSE on the other pixels: {error:.1f}")


def main() -> None:
    figure, rows = plt.subplots(4, 4, figsize=(13, 14), layout="constrained")
    volume = knot_in_shell(96)
    show(rows[0], "MRI slice from its lines", mri_slice(), kp.spread_frames(480, 1, 2))
    show(rows[1], "volume from its lines", volume, kp.spread_frames(400, 2, 3))
    show(rows[2], "volume from its planes", volume, kp.spread_frames(8000, 1, 3))
    learn(rows[3])
    for panel in rows.flat:
        panel.set_box_aspect(1)
        panel.set_axis_off()
    figure.suptitle(
        f"kplane on {kp.get_num_threads()} threads ({kp.active_isa()}). "
        "Transforms are in float32, and volumes show their brightest value along one axis."
    )
    path = Path("out/demo.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
