"""The Python on every page runs. The GPU's page is in tests/python/test_devices.py."""

from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from pages import run_page

ROOT = Path(__file__).parents[2]
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text() and path.stem != "gpu"
]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_the_code_of_a_page_runs_and_draws_its_pictures(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    assert "kp" in run_page(page)
    plt.close("all")
    shown = {path.name for path in page.parent.glob(f"{page.stem}-*.png")}
    assert {path.name for path in tmp_path.glob("*.png")} == shown
