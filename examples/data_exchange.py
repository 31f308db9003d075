"""Reconstruct a parallel-beam scan from a Data Exchange file, and draw its middle slice."""

import argparse
from pathlib import Path

import h5py
import kplane as kp
import matplotlib.pyplot as plt
import numpy as np


def read_scan(path: Path, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the line integrals (angle, row, column) of the middle rows, and angles in radians."""
    with h5py.File(path) as file:
        scan = file["exchange"]
        first = max((scan["data"].shape[1] - rows) // 2, 0)
        counts, dark, white = (
            scan[name][:, first : first + rows].astype(np.float32)
            for name in ("data", "data_dark", "data_white")
        )
        radians = np.radians(scan["theta"][:])
    dark, white = dark.mean(0), white.mean(0)
    # A dead pixel, where the beam adds nothing to the dark current, counts as clear.
    share = np.divide(counts - dark, white - dark, out=np.ones_like(counts), where=white > dark)
    return -np.log(np.maximum(share, 1e-6)), radians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--axis", type=float, help="the rotation axis's column; default: estimated")
    parser.add_argument("--rows", type=int, default=16, help="how many detector rows to use")
    arguments = parser.parse_args()
    views, radians = read_scan(arguments.path, arguments.rows)
    axis = kp.find_axis(views, radians) if arguments.axis is None else arguments.axis

    _, rows, columns = views.shape
    op = kp.KPlaneTransform(
        (rows, columns, columns),
        kp.tilt_frames(radians),
        detector_shape=(rows, columns),
        detector_offset=(0, (columns - 1) / 2 - axis),
    )
    image = op.fbp(views, window="shepp-logan")[rows // 2]

    figure, (left, right) = plt.subplots(1, 2, figsize=(13, 6.2), layout="constrained")
    left.imshow(views[:, rows // 2], cmap="gray", aspect="auto")
    left.axvline(axis, color="tab:orange", linewidth=0.8)
    left.set(title=f"line integrals; axis at column {axis:.1f}", xlabel="column", ylabel="view")
    shown = right.imshow(image, cmap="gray", vmin=0, vmax=np.percentile(image, 99.9))
    right.set(title="filtered backprojection")
    figure.colorbar(shown, label="attenuation per pixel")
    path = Path("out") / f"{arguments.path.stem}.png"
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
