"""Runs the code of the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_page(path):
    """Run a page's Python blocks in order, and return the names that they define."""
    names = {}
    for code in re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL):
        exec(compile(code, path.name, "exec"), names)
    return names
