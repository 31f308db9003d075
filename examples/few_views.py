"""Reconstruct from few views with total variation, and draw out/few_views.png.

The first row is a measured scan in a Data Exchange file, from every sixth view. The second is a
phantom in four dimensions, from views that have two.
"""

import argparse
import runpy
from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np

read_scan = runpy.run_path(str(Path(__file__).with_name("data_exchange.py")))["read_scan"]


def from_every_sixth_view(path: Path) -> dict[str, np.ndarray]:
    views, radians = read_scan(path, 1)
    views, columns = views[:, 0], views.shape[-1]
    offset = (columns - 1) / 2 - kp.find_axis(views, radians)
    whole, sparse = (
        kp.KPlaneTransform(
            (columns, columns),
            kp.frames_from_angles(radians[::step]),
            detector_shape=columns,
            detector_offset=offset,
        )
        for step in (1, 6)
    )
    images = {
        f"FBP from all {len(views)} views": whole.fbp(views),
        f"FBP from {len(views[::6])}": sparse.fbp(views[::6]),
        f"TV from {len(views[::6])}": kp.reconstruct(
            sparse, views[::6], "tv", nonnegative=True
        ).volume,
    }
    middle = slice(columns // 6, -columns // 6)
    return {name: image[middle, middle] for name, image in images.items()}


def in_four_dimensions() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    centres = np.vstack([np.zeros(4), rng.uniform(-1, 1, (3, 4)) * [1, 1, 5, 5]])
    widths = np.vstack([[8, 8, 10, 9], rng.uniform(2.5, 4.5, (3, 4))])
    phantom = kp.Ellipsoids(centres, widths, [1, 1, -0.7, 0.6], kp.sample_stiefel(4, 4, 4, seed=0))
    op = kp.KPlaneTransform((24,) * 4, kp.spread_frames(60, 2, 4))
    views = phantom.views(op).astype(np.float32)
    return {
        "a 4-D phantom: its middle slice": phantom.sample(op, 2),
        "FBP from 60 2-D views": op.fbp(views),
        "TV from 60 2-D views": kp.reconstruct(op, views, "tv", nonnegative=True, tol=5e-3).volume,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    rows = from_every_sixth_view(parser.parse_args().path), in_four_dimensions()

    figure, panels = plt.subplots(2, 3, figsize=(12, 8.8), layout="constrained")
    for row, volumes in zip(panels, rows, strict=True):
        reference = next(iter(volumes.values()))
        middle = tuple(n // 2 for n in reference.shape[:-2])
        for panel, (name, volume) in zip(row, volumes.items(), strict=True):
            distance = np.linalg.norm(volume - reference) / np.linalg.norm(reference)
            title = name + f": {distance:.0%} from the first" * (volume is not reference)
            panel.imshow(
                volume[middle], cmap="gray", vmin=0, vmax=np.percentile(reference[middle], 99.9)
            )
            panel.set(title=title, xticks=[], yticks=[])
            print(title)
    path = Path("out/few_views.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
