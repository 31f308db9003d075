"""Draw the tutorials' pictures by running their code, and then the picture of the first page."""

import contextlib
import re
from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
from kplane import plot

DOCS = Path(__file__).resolve().parents[1] / "docs"


def main() -> None:
    names = {}
    with contextlib.chdir(DOCS), plt.rc_context({"savefig.dpi": 80}):
        for page in "tomography", "learning":
            text = Path(f"{page}.md").read_text()
            exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
        Path("model.kpn").unlink()

        op = kp.KPlaneTransform((256, 256), kp.spread_frames(360, 1, 2))
        views = kp.shepp_logan(2, radius=128).views(op)
        _, axes = plt.subplots(1, 3, figsize=(12, 3.3), layout="constrained")
        plot.views(op, views, ax=axes[0]).set_title("a scan")
        plot.slices(op.fbp(views, "hann"), ax=axes[1]).set_title("its reconstruction")
        plot.network(names["net"], names["X"], ax=axes[2]).set_title("a network and its atoms")
        plt.savefig("overview.png")


if __name__ == "__main__":
    main()
