"""The training points in one precision, and the passes of atoms over them."""

from typing import Any

import numpy as np

from .. import _core
from .._atoms import atoms, correlate
from .._memory import Memory, Rows
from .._operators import Green
from .._shapes import Float64Array


class Points:
    """`array` is in the memory of the data. Every other array comes from and goes to the host.

    On the host, the core's loops make their passes themselves. For a GPU they call these.
    """

    def __init__(self, sites: Float64Array, dtype: Any, memory: Memory) -> None:
        self.array, self._memory = memory.up(sites, dtype), memory

    def evaluate(self, given: _core.FreeAtoms) -> Float64Array:
        memory = self._memory
        values = memory.empty((len(self.array), given.outputs), self.array.dtype)
        given.evaluate(memory.native(self.array), memory.native(values), memory.placement)
        return memory.down(values).astype(float, copy=False)

    def differentiate(self, given: _core.FreeAtoms, slopes: Float64Array) -> Float64Array:
        memory = self._memory
        sums = memory.empty((given.sum_count,))
        arrays = map(memory.native, (self.array, memory.up(slopes, self.array.dtype), sums))
        given.differentiate(next(arrays), next(arrays), next(arrays), memory.placement, None)
        return memory.down(sums)

    def correlate(self, planes: Float64Array, green: Green, slopes: Float64Array) -> Float64Array:
        data = self.array, self._memory.up(slopes, self.array.dtype)
        found = correlate(*data, planes[..., :-1], planes[..., -1], green, check_finite=False)
        return self._memory.down(found).astype(float)

    def matrix(self, planes: Float64Array, green: Green, rows: slice = np.s_[:]) -> Rows:
        """Return the atoms at some rows, beside the points."""
        return atoms(self.array[rows], planes[..., :-1], planes[..., -1], green, check_finite=False)
