"""The examples run, and the measured scans come out as they should."""

import os
import re
import runpy
import sys
from pathlib import Path

import kplane as kp
import matplotlib.pyplot as plt
import numpy as np
import pytest
from pages import DOCS, run_page

EXAMPLES = Path(__file__).parents[2] / "examples"


def measured(name):
    if "KPLANE_DATA" not in os.environ:
        pytest.skip("KPLANE_DATA does not name a folder of measured data")
    return Path(os.environ["KPLANE_DATA"]).resolve() / name


@pytest.mark.parametrize(
    ("script", "data"),
    [
        ("demo", None),
        ("atom_ranks", None),
        pytest.param("function_to_network", None, marks=pytest.mark.slow),
        pytest.param("fit_each_rank", None, marks=pytest.mark.slow),
        pytest.param("planted_subspace", None, marks=pytest.mark.slow),
        ("data_exchange", "tooth.h5"),
        pytest.param("few_views", "tooth.h5", marks=pytest.mark.slow),
        ("epr_helix", "fusillo.npz"),
    ],
)
def test_example_draws_a_picture(script, data, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, *([str(measured(data))] if data else [])])
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    runpy.run_path(str(EXAMPLES / f"{script}.py"), run_name="__main__")
    plt.close("all")
    (picture,) = tmp_path.glob("out/*.png")
    assert plt.imread(picture)[..., :3].std() > 0.1


def test_the_page_of_theorems_runs_and_names_tests_that_exist():
    page = (DOCS / "native-space.md").read_text()
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", page))
    assert len(named) > 10
    assert named <= set(re.findall(r"def (test_\w+)", tests))
    names = run_page(DOCS / "native-space.md")
    assert names["small"]([[0, 0], [5, 0]]) == pytest.approx([1, 0], abs=0.1)


@pytest.mark.slow
def test_from_few_views_of_the_tooth_tv_is_nearer_than_fbp_to_all_of_them():
    example = runpy.run_path(str(EXAMPLES / "few_views.py"))
    whole, fbp, tv = example["from_every_sixth_view"](measured("tooth.h5")).values()
    assert np.linalg.norm(tv - whole) < 0.5 * np.linalg.norm(fbp - whole)


def test_the_page_on_inversion_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page(DOCS / "inversion.md")
    truth = names["phantom"].sample(names["op"], 3)
    assert np.linalg.norm(names["image"] - truth) < 0.2 * np.linalg.norm(truth)


def test_the_tooth_projects_back_onto_its_measurements():
    example = runpy.run_path(str(EXAMPLES / "data_exchange.py"))
    views, radians = example["read_scan"](measured("tooth.h5"), 2)
    assert kp.find_axis(views, radians) == pytest.approx(295.9, abs=0.5)
    op = kp.KPlaneTransform(
        (2, 640, 640), kp.tilt_frames(radians), detector_shape=(2, 640), detector_offset=(0, 23.6)
    )
    inside = np.hypot(*np.ogrid[-319.5:320, -319.5:320]) < 200
    assert np.linalg.norm(op(op.fbp(views) * inside) - views) < 0.03 * np.linalg.norm(views)
