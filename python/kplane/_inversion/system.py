"""The data term ½‖A x - b‖², in units in which its numbers are near 1.

Arrays have one leading axis, for the batch. Its members are separate problems, so a scalar of a
solver is a host array with an entry for each.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
from scipy.linalg import eigvalsh_tridiagonal

from .. import _core
from .._memory import Memory
from .._shapes import Float64Array
from .._transform import KPlaneTransform

# A NumPy or CuPy array.
type Array = Any

# This multiple of its mean is added to the model of AᵀA. With few views the model has valleys that
# hold only in the middle of the grid, and dividing by those would slow a solver down.
_FLOOR = 2.0


def ratio(top: Float64Array, bottom: Float64Array) -> Float64Array:
    """Return top / bottom, and 0 for a member that has nothing left to do."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


class System:
    """A x = roots · op(x), where `roots` broadcasts against the views."""

    def __init__(self, memory: Memory, op: KPlaneTransform, roots: Array, data: Array) -> None:
        self.memory, self.op, self.roots, self.data = memory, op, roots, data
        self.dtype, self.shape = data.dtype, (data.shape[0], *op.shape)
        self._period = tuple(scipy.fft.next_fast_len(n, real=True) for n in op.shape)

    def restricted(self, kept: Float64Array) -> "System":
        """Return the system of the views for which `kept` is 1."""
        factors = self.memory.up(kept.reshape(-1, *[1] * (self.data.ndim - 2)), self.dtype)
        return System(self.memory, self.op, self.roots * factors, self.data * factors)

    def zeros(self, *axes: int) -> Array:
        """Return volumes, with any further axes after the batch's."""
        array = self.memory.empty((self.shape[0], *axes, *self.op.shape), self.dtype)
        array[...] = 0
        return array

    def forward(self, x: Array, roots: Array = None) -> Array:
        views = self.op(x, check_finite=False)
        views *= self.roots if roots is None else roots
        return views

    def transposed(self, views: Array, roots: Array = None) -> Array:
        return self.op.adjoint(views * (self.roots if roots is None else roots), check_finite=False)

    def residual(self, x: Array) -> Array:
        views = self.forward(x)
        views -= self.data
        return views

    def dot(self, a: Array, b: Array) -> Float64Array:
        """Return each member's product. Only its rows are summed in the arrays' precision."""
        rows = a.shape[0], -1, a.shape[-1]
        sums = np.einsum("bij,bij->bi", a.reshape(rows), b.reshape(rows))
        return self.memory.down(sums.sum(1, dtype=np.float64))

    def each(self, scalars: Float64Array, like: Array) -> Array:
        """Return a factor for each member, which broadcasts against an array."""
        if len(scalars) == 1:
            return float(scalars[0])
        return self.memory.up(scalars.reshape(-1, *[1] * (like.ndim - 1)), self.dtype)

    def convolution(self, response: Array) -> Callable[[Array], Array]:
        """Return what applies a multiplier, shaped like `symbol` or with one for each member.

        It pads the volumes with zeros, and may write to the same array each time.
        """
        if self.memory.gpu is None:
            kind = _core.Circulant32 if self.dtype == np.float32 else _core.Circulant64
            native, result = (
                kind(self.op.shape, self._period, response),
                np.empty(self.shape, self.dtype),
            )

            def on_host(x: Array) -> Array:
                native.apply(np.ascontiguousarray(x), result[: len(x)])
                return result[: len(x)]

            return on_host

        def on_gpu(x: Array) -> Array:
            halved_last = self._period[::-1], tuple(range(x.ndim - 1, 0, -1))
            padded: Array = np.fft.irfftn(np.fft.rfftn(x, *halved_last) * response, *halved_last)
            return padded[(..., *map(slice, self.op.shape))].copy()

        return on_gpu

    def frequencies(self) -> list[Float64Array]:
        """Return those of `symbol`, whose first axis is halved, as an open mesh of radians."""
        half, *whole = self._period
        axes = [np.fft.rfftfreq(half), *map(np.fft.fftfreq, whole)]
        return list(np.meshgrid(*(2 * np.pi * axis for axis in axes), indexing="ij", sparse=True))

    @functools.cached_property
    def symbol(self) -> Array:
        """A positive multiplier that is near AᵀA: the spectrum of its response to one voxel."""
        shape, widest = self.op.shape, self._widest_roots
        impulse = np.zeros((1, *shape), self.dtype)
        impulse[(0, *(n // 2 for n in shape))] = 1
        # One dead pixel could hide that voxel, so each view counts with its mean weight.
        roots = np.sqrt((widest * widest).mean(axis=tuple(range(2, widest.ndim)), keepdims=True))
        blur = self.transposed(self.forward(self.memory.up(impulse, self.dtype), roots), roots)
        blur = self.memory.down(blur)[0]
        for axis, (n, period) in enumerate(zip(shape, self._period, strict=True)):
            window = 1 - abs(np.arange(n) - n // 2) / (n // 2 + 1)
            blur = np.moveaxis(blur, axis, -1) * window.astype(self.dtype)
            blur = np.pad(blur, [(0, 0)] * (len(shape) - 1) + [(0, period - n)])
            blur = np.moveaxis(np.roll(blur, -(n // 2), -1), -1, axis)
        spectrum = scipy.fft.rfftn(blur, axes=range(blur.ndim)[::-1]).real
        # A detector that misses the middle leaves no response, and then any constant will do.
        return self.memory.up(np.maximum(spectrum, 0) + (_FLOOR * blur.flat[0] or 1), self.dtype)

    @functools.cached_property
    def norm(self) -> float:
        """A bound on the eigenvalues of AᵀA."""
        return self._largest_eigenvalue(lambda x: x, 6)

    @functools.cached_property
    def envelope(self) -> Array:
        """The least multiple of `symbol` that AᵀA stays under."""
        return self.symbol * self._largest_eigenvalue(self.convolution(1 / self.symbol), 14)

    @property
    def _widest_roots(self) -> Array:
        """Roots that bound those of every member."""
        return self.roots.max(axis=0, keepdims=True)

    def _largest_eigenvalue(self, convolve: Callable[[Array], Array], steps: int) -> float:
        """Estimate that of AᵀA after a convolution, by Lanczos's method, and add a margin."""
        roots, start = (
            self._widest_roots,
            np.random.default_rng(0).random((1, *self.op.shape), self.dtype),
        )
        vector, before = self.memory.up(start - 0.4, self.dtype), 0
        diagonal, beside = list[float](), list[float]()
        for _ in range(steps):
            dual = convolve(vector)
            length = math.sqrt(max(self.dot(vector, dual)[0], 0))
            if diagonal and length <= 1e-5 * diagonal[0]:
                break
            vector, views = vector / length, self.forward(dual / length, roots)
            diagonal.append(self.dot(views, views)[0])
            beside.append(length)
            vector, before = (
                self.transposed(views, roots) - float(diagonal[-1]) * vector - length * before,
                vector,
            )
        return 1.05 * float(eigvalsh_tridiagonal(diagonal, beside[1:])[-1]) or 1.0
