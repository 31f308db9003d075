"""Arrays that are not in memory, taken a slab at a time: along a batch, or across a tilt series."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import as_host_array
from ._calls import NAMES, Side
from ._layers import Layers
from ._libraries import gpu_of
from ._shapes import batch_shape

if TYPE_CHECKING:
    from ._transform import KPlaneTransform

type Key = tuple[int | slice, ...]

# The samples of a slab's input and output together.
SLAB_SIZE = 2**26


def _is_stored(array: Any) -> bool:
    """Data sets of h5py and Zarr have chunks, even if that is None."""
    return isinstance(array, np.memmap) or hasattr(array, "chunks")


def streams(values: Any, out: Any) -> bool:
    """Return whether a call has somewhere to stream to, and an array that may need it."""
    return out is not None and (_is_stored(out) or _is_stored(values)) and gpu_of(values) is None


class Slab(NamedTuple):
    op: "KPlaneTransform"
    source: Key  # in the input
    span: Key  # in the output, with the halo
    target: Key  # in the output, without it
    kept: Key  # that part of the slab's own result


class SlabStream:
    """The slabs of one call. Those across a tilt series overlap by `halo` layers.

    A call that needs many arrays takes a `share` of the usual size.
    """

    def __init__(
        self,
        op: "KPlaneTransform",
        values: Any,
        out: Any,
        sides: tuple[Side, Side],
        halo: int = 0,
        share: float = 1,
    ) -> None:
        self._op, self._out, self._sides, self._halo = op, out, sides, halo
        self._name, self._size = NAMES[sides[0]], int(SLAB_SIZE * share)
        self._values = values if _is_stored(values) else as_host_array(values, self._name)
        self.batch = batch_shape(tuple(self._values.shape), op._shape_of(sides[0]), self._name)
        shape = self.batch + op._shape_of(sides[1])
        dtype = getattr(out, "dtype", None)
        is_real = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize in (4, 8)
        if not is_real or gpu_of(out) is not None or tuple(out.shape) != shape:
            raise ValueError(
                f"out must have shape {shape} and hold float32 or float64 on the host, got "
                f"{getattr(out, 'shape', None)} and {dtype}"
            )
        if isinstance(out, np.ndarray):
            if not out.flags.writeable:
                raise ValueError("out must be writeable")
            # A slab could overwrite what a later one reads.
            if isinstance(values, np.ndarray) and np.may_share_memory(values, out):
                self._values = np.array(values)
        self._slabs, self._blanks = list[Slab](), list[Key]()
        self._cut()

    def __iter__(self) -> Iterator[Slab]:
        yield from self._slabs
        for key in self._blanks:
            self._out[key] = 0

    def middle(self) -> Slab | None:
        return self._slabs[len(self._slabs) // 2] if self._slabs else None

    def read(self, slab: Slab) -> NDArray[Any]:
        return as_host_array(self._values[slab.source], self._name)

    def write(self, slab: Slab, result: NDArray[Any]) -> None:
        with np.errstate(over="raise"):
            self._out[slab.target] = result[slab.kept].astype(self._out.dtype, copy=False)

    def require_finite(self, used: Callable[[Slab], Any] = lambda _: True) -> None:
        """Read all of the input first, so that bad data leaves `out` as it was."""
        for slab in self._slabs:
            wanted = used(slab)
            if self._values.dtype.kind == "f" and (wanted & ~np.isfinite(self.read(slab))).any():
                raise ValueError(f"{self._name} must be finite, but holds NaN or an infinity")

    @staticmethod
    def part(array: Any, key: Key, shape: tuple[int, ...]) -> Any:
        """Return a slab of an array that broadcasts to this shape."""
        if _is_stored(array) and tuple(array.shape) == tuple(shape):
            return np.asarray(array[key])
        return None if array is None else np.broadcast_to(array, shape)[key]

    def _cut(self) -> None:
        op, batch = self._op, self.batch
        size = sum(math.prod(op._shape_of(side)) for side in self._sides)
        if size > self._size and (layers := Layers.of(op, self._sides)):
            return self._cut_layers(size, layers)
        _core.require_memory(4.0 * size, "one volume and its views, which do not fall into layers")
        step = max(self._size // size, 1)
        lasts = [(slice(i, i + step),) for i in range(0, batch[-1], step)] if batch else [()]
        keys = [(*index, *last) for index in np.ndindex(batch[:-1]) for last in lasts]
        self._slabs = [Slab(op, key, key, key, ()) for key in keys]

    def _cut_layers(self, size: int, layers: Layers) -> None:
        op, span, begin, end = self._op, layers.span, layers.begin, layers.end
        fewest = min(op.detector_shape[layers.row_axis], op.shape[layers.grid_axis])
        step = max(self._size * fewest // size - 2 * self._halo, self._halo, 1)
        some = functools.cache(functools.partial(op._layers, layers.grid_axis, layers.row_axis))

        def key(side: Side, low: int | None, high: int | None) -> Key:
            return (*[slice(None)] * layers.axis(side), slice(low, high))

        source, target = self._sides
        for index in np.ndindex(self.batch):
            for start in range(begin, end, step):
                stop = min(start + step, end)
                low, high = max(start - self._halo, begin), min(stop + self._halo, end)
                whole, own = span(target, low, high), span(target, start, stop)
                parts = (
                    key(source, *span(source, low, high)),
                    key(target, *whole),
                    key(target, *own),
                )
                kept = key(target, own[0] - whole[0], own[1] - whole[0])
                read, covered, written = (index + part for part in parts)
                self._slabs.append(Slab(some(high - low), read, covered, written, kept))
            low, high = span(target, begin, end) if begin < end else (0, 0)
            self._blanks += [index + key(target, None, low), index + key(target, high, None)]
