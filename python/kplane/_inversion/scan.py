"""A user's measurements, checked and brought into the units of a `System`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import as_host_array, as_native, precision_for
from .._libraries import CuPy, library_of
from .._memory import Memory
from .._places import ArrayIn, Shape
from .._shapes import batch_shape, require_broadcast
from .._transform import KPlaneTransform
from .system import Array, System


class Scan:
    """With x = f / unit, the system's data term is the user's over `energy`."""

    def __init__(
        self, memory: Memory, op: KPlaneTransform, g: ArrayIn, weights: ArrayIn, mask: ArrayIn
    ) -> None:
        self._memory = memory
        if isinstance(g, np.ma.MaskedArray):
            g, mask = g.data, ~np.ma.getmaskarray(g) & _checked(mask, g.shape, "mask")
        g = self._read(g, "the views g")
        self.batch = batch_shape(g.shape, op._views_shape, "the views g")
        self.shape = self.batch + op.shape
        self.dtype = precision_for(g.dtype.kind, g.dtype.itemsize)
        if memory.gpu is None:
            size = 8 * math.prod(self.shape) + 3 * g.size  # what the leanest solver holds
            _core.require_memory(
                size * self.dtype.itemsize, "reconstructing this volume in one piece"
            )
        shares = measured_shares(weights, mask, g.shape)
        heaviest = float(shares.max(initial=0))
        self.is_blind = not heaviest and g.size > 0
        roots = np.sqrt(shares / (heaviest or 1))
        # The batch's axes become one. Axes that broadcast stay at length 1.
        own = roots.shape[len(self.batch) :]
        if math.prod(roots.shape[: len(self.batch)]) > 1:
            roots = np.broadcast_to(roots, self.batch + own)
        roots = memory.up(roots.reshape(-1, *own), self.dtype)

        data = g.astype(self.dtype, order="C").reshape((-1, *op._views_shape))
        if shares.size > 1 or not heaviest:
            data = np.where(roots > 0, data, self.dtype.type(0)) * roots
        peak = float(abs(data).max()) if g.size else 0
        if not math.isfinite(peak):
            raise ValueError(
                "the views g must be finite, except where the weights or the mask are 0"
            )
        data /= peak or 1
        gain = float(op(memory.up(np.ones(op.shape, self.dtype), self.dtype)).max())
        if not gain > 0:
            raise ValueError("op must see its grid, but the detector misses it in every view")
        self.system = System(memory, op, roots / gain, data)
        self.unit, self.energy = (peak or 1) / gain, heaviest * (peak or 1) * (peak or 1)
        # λ in the user's units, over λ in the system's.
        self.lam_units = {
            "tikhonov": (heaviest or 1) * gain * gain,
            "tv": (heaviest or 1) * gain * (peak or 1),
        }

    def start(self, x0: ArrayIn) -> Array:
        """Return a starting guess in the system's terms."""
        guess = self._read(x0, "x0")
        if guess.shape not in (self.shape, self.system.op.shape):
            raise ValueError(f"x0 must have shape {self.shape}, got {guess.shape}")
        x = self._memory.empty(self.system.shape, self.dtype)
        x[...] = guess.reshape((-1, *self.system.op.shape)) / self.unit
        if not math.isfinite(float(abs(x).max())):
            raise ValueError("x0 must be finite, and of about the size of the solution")
        return x

    def volume(self, x: Array) -> Array:
        """Return a copy in the user's terms."""
        with np.errstate(over="ignore"):
            volume = (x * self.unit).reshape(self.shape)
        if not math.isfinite(float(abs(volume).max())):
            raise ValueError(f"the result is not finite in {self.dtype}: rescale the views")
        return volume

    def _read(self, values: ArrayIn, name: str) -> Array:
        gpu = self._memory.gpu
        if gpu is not None and isinstance(library_of(values, gpu), CuPy):
            if values.dtype.kind not in "fiub":
                raise ValueError(f"{name} must hold real numbers, got dtype {values.dtype}")
            return values
        if gpu is not None and name != "x0":
            raise ValueError(f"{name} on a GPU must be a CuPy array: pass cupy.from_dlpack(g)")
        array = as_host_array(values, name)
        dtype = precision_for(array.dtype.kind, array.itemsize)
        return as_native(array, dtype) if gpu is None else self._memory.up(array, dtype)


def measured_shares(weights: ArrayIn, mask: ArrayIn, shape: Shape) -> NDArray[Any]:
    """Return the product of the two, which broadcasts against views of this shape."""
    return np.asarray(_checked(weights, shape, "weights") * _checked(mask, shape, "mask"))


def _checked(values: ArrayIn, shape: Shape, name: str) -> NDArray[Any]:
    """Return "weights" or a "mask" on the host, with as many axes as the views."""
    array = as_host_array(True if values is None else values, name)
    require_broadcast(array.shape, shape, name)
    array = array.reshape((1,) * (len(shape) - array.ndim) + array.shape)
    if name == "mask":
        if not ((array == 0) | (array == 1)).all():
            raise ValueError("mask must be true where a measurement is used, and false elsewhere")
        return array.astype(bool)
    if not ((array >= 0) & (array < np.inf)).all():
        raise ValueError("weights must be finite and not negative")
    return array
