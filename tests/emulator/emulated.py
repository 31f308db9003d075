"""A pytest plugin: `pytest -p emulated` runs the tests that take a device on the emulated GPU."""

import importlib.util
import sys
from pathlib import Path

(_path,) = (Path(__file__).parents[2] / "build/release/tests/emulator").glob("_core.*.so")
_spec = importlib.util.spec_from_file_location("kplane._core", _path)
sys.modules["kplane._core"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["kplane._core"])
importlib.import_module("standins").install()
# The stand-in has no autograd, so its tensors go straight to what the adapter would call.
importlib.import_module("kplane._transform").is_tensor = lambda _: False
