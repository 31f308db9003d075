"""The large arrays of a solver stay where its data is. All others are on the host.

CuPy arrays answer NumPy's functions, so each solver is written once.
"""

import contextlib
import importlib.util
import sys
from typing import Any

import numpy as np

from ._libraries import gpu_of
from ._places import ArrayIn, locate
from ._shapes import Float64Array

# A NumPy or CuPy array with a row for each point.
type Rows = Any


class Memory(contextlib.ExitStack):
    """The memory that holds an array: the host's, or through CuPy a GPU's.

    Its GPU is the current one until the end of the `with` block.
    """

    def __init__(self, array: ArrayIn = None) -> None:
        super().__init__()
        self.gpu = gpu_of(array)
        self._library: Any = np
        if self.gpu is not None:
            if "cupy" not in sys.modules and importlib.util.find_spec("cupy") is None:
                raise ValueError('solving on a GPU needs CuPy: install "kplane[cuda]"')
            self._library = importlib.import_module("cupy")
            self.enter_context(self._library.cuda.Device(self.gpu))
        self.placement = locate(self.empty((1,))).native

    def empty(self, shape: tuple[int, ...], dtype: Any = np.float64) -> Rows:
        return self._library.empty(shape, dtype)

    def up(self, array: Any, dtype: Any = np.float64) -> Rows:
        """Return a host array as a C-ordered one in this memory."""
        return self._library.asarray(np.ascontiguousarray(array, dtype))

    def down(self, array: Rows) -> Float64Array:
        result: Float64Array = array if self.gpu is None else array.get()
        return result

    def native(self, array: Rows) -> Any:
        """Return a C-ordered array as the core takes it."""
        return array if self.gpu is None else locate(array).read(array, "an array")
