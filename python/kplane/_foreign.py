"""What the package must know for its adapters, without importing their libraries."""

import os
import sys
from typing import Any

_IMPORTER = os.getpid()


def forked() -> bool:
    """Return whether this is a fork of the process that imported kplane."""
    return os.getpid() != _IMPORTER


def is_tensor(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_lazy(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))
