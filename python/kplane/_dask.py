"""The package's calls on Dask arrays. They build a graph, and compute nothing.

The chunks of the input are kept where they can be. Dask's `array.chunk-size` bounds the input and
the result of a task together, wherever the problem can be cut that small.
"""

import functools
import itertools
import math
import pickle
import threading
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ._arguments import as_float64, precision_for
from ._calls import NAMES, Call, sides_of
from ._layers import Layers
from ._network import Network
from ._places import CallOptions, Shape
from ._shapes import batch_shape, require_points
from ._transform import KPlaneTransform

type Chunks = tuple[int, ...]

_lock = threading.Lock()


def _ship(plan: KPlaneTransform | Network) -> Any:
    """Return one key of the graph that holds a plan's pickle, for all of its tasks."""
    return dask.delayed(pickle.dumps(plan), pure=True, traverse=False)


# Rebuilding a plan for each block would cost as much as the block.
@functools.lru_cache(maxsize=8)
def _build(shipped: bytes, *layers: int) -> Any:
    plan = pickle.loads(shipped)
    return plan._layers(*layers) if layers else plan


def _plan(shipped: bytes, *layers: int) -> Any:
    with _lock:
        return _build(shipped, *layers)


def _precision(array: Any, name: str, options: CallOptions) -> np.dtype[Any]:
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, got dtype {array.dtype}")
    if options.stream is not None:
        raise ValueError("stream is for arrays on a GPU, and not for Dask arrays")
    return precision_for(array.dtype.kind, array.dtype.itemsize)


def _budget(dtype: np.dtype[Any]) -> int:
    """Return how many values a task should hold."""
    return int(dask.utils.parse_bytes(str(dask.config.get("array.chunk-size")))) // dtype.itemsize


def _cut(chunks: Chunks, most: int) -> Chunks:
    """Return the chunks, with those that are too long cut into pieces."""
    most = max(most, 1)
    pieces = (min(most, size - start) for size in chunks for start in range(0, size, most))
    return tuple(pieces) or (0,)


def _join(chunks: Chunks, least: int) -> Chunks:
    """Return the chunks, with neighbours joined until they are long enough."""
    joined = [0]
    for size in chunks:
        joined += [0] * (joined[-1] >= least)
        joined[-1] += size
    return tuple(joined)


class _Job:
    """One call of a transform on a lazy array."""

    def __init__(self, op: KPlaneTransform, call: Call, values: Any, options: CallOptions) -> None:
        self.op, self.call, self.values, self.options = op, call, values, options
        self.sides = sides_of(call.name)
        self.source, self.target = map(op._shape_of, self.sides)
        self.dtype = _precision(values, NAMES[self.sides[0]], options)
        if math.isnan(values.size):
            raise ValueError("the array's shape must be known: call its compute_chunk_sizes()")
        self.lead = len(batch_shape(values.shape, self.source, NAMES[self.sides[0]]))
        self.size = math.prod(self.source) + math.prod(self.target)

    def rechunked(self, values: Any, size: int, cuts: dict[int, Chunks]) -> Any:
        """Return the array in blocks of whole problems but for `cuts`, each of `size` values."""
        room, batch = _budget(self.dtype) // max(size, 1), list[Chunks]()
        for chunks in reversed(values.chunks[: self.lead]):
            batch.insert(0, _cut(chunks, room))
            room //= max(*batch[0], 1)
        return values.rechunk((*batch, *(cuts.get(j, -1) for j in range(len(self.source)))))

    def map(
        self,
        task: Any,
        blocks: Any,
        result: tuple[Any, ...],
        *arguments: Any,
        cut: int = -1,
        becomes: int = -1,
    ) -> Any:
        """Return task(block, plan, …) for each block, whose axis `cut` `becomes` another."""
        batch = [f"batch{j}" for j in range(self.lead)]
        given = ["cut" if j == cut else f"in{j}" for j in range(len(self.source))]
        made = ["cut" if j == becomes else f"out{j}" for j in range(len(result))]
        sizes = dict(zip(made, result, strict=True))
        return da.blockwise(
            functools.partial(task, call=self.call, options=self.options),
            batch + made,
            *(blocks, batch + given, _ship(self.op), None, *arguments),
            adjust_chunks={"cut": sizes.pop("cut")} if cut >= 0 else None,
            new_axes=sizes,
            align_arrays=False,
            concatenate=True,
            meta=np.empty((0,) * (self.lead + len(result)), self.dtype),
            token=f"kplane-{self.call.name}",
        )

    def whole(self) -> Any:
        return self.map(_whole, self.rechunked(self.values, self.size, {}), self.target)

    def by_layers(self, layers: Layers) -> Any:
        source, target = self.sides
        (own, other), before = map(layers.axis, self.sides), (slice(None),) * self.lead
        seen = slice(*layers.span(source, layers.begin, layers.end))
        values = self.values[(*before, *[slice(None)] * own, seen)]
        each = self.size // (layers.end - layers.begin)
        chunks = _cut(values.chunks[self.lead + own], _budget(self.dtype) // each)
        blocks = self.rechunked(values, each * max(chunks), {own: chunks})
        shape = (*self.target[:other], chunks, *self.target[other + 1 :])
        place = (layers.grid_axis, layers.row_axis, self.lead + own)
        task = functools.partial(_some_layers, place=place)
        result = self.map(task, blocks, shape, cut=own, becomes=other)
        if layers.sign < 0 and source != target:
            result = result.blocks[(*before, *[slice(None)] * other, slice(None, None, -1))]
        low, high = layers.span(target, layers.begin, layers.end)
        widths = [(0, 0)] * result.ndim
        widths[self.lead + other] = (low, self.target[other] - high)
        return da.pad(result, widths) if high - low < self.target[other] else result

    def by_views(self, chunks: Chunks) -> Any:
        starts = da.from_array(np.array([0, *itertools.accumulate(chunks)][:-1]), 1)
        size = self.size * max(chunks) // sum(chunks)
        if self.sides[0] == "volume":
            blocks = self.rechunked(self.values, size + math.prod(self.source), {})
            parts = itertools.pairwise([0, *itertools.accumulate(chunks)])
            results = [
                self.map(
                    functools.partial(_to_some_views, part=part),
                    blocks,
                    (part[1] - part[0], *self.target[1:]),
                )
                for part in parts
            ]
            return da.concatenate(results, axis=self.lead)
        blocks = self.rechunked(self.values, size + math.prod(self.target), {0: chunks})
        task = functools.partial(_from_some_views, lead=self.lead)
        if self.sides[1] == "views":
            return self.map(
                task, blocks, (chunks, *self.target[1:]), starts, ["cut"], cut=0, becomes=0
            )
        partial = self.map(task, blocks, (1, *self.target), starts, ["cut"], cut=0, becomes=0)
        return partial.sum(axis=self.lead, split_every=2)


def _whole(block: Any, shipped: bytes, call: Call, options: CallOptions) -> Any:
    return _plan(shipped)._apply(call, block, options)


def _some_layers(block: Any, shipped: bytes, call: Call, options: CallOptions, place: Shape) -> Any:
    *axes, along = place
    return _plan(shipped, *axes, block.shape[along])._apply(call, block, options)


def _to_some_views(
    block: Any, shipped: bytes, call: Call, options: CallOptions, part: Shape
) -> Any:
    return _plan(shipped)._some_views(*part)._apply(call, block, options)


def _from_some_views(
    block: Any, shipped: bytes, start: NDArray[Any], call: Call, options: CallOptions, lead: int
) -> Any:
    first = int(start[0])
    result = (
        _plan(shipped)._some_views(first, first + block.shape[lead])._apply(call, block, options)
    )
    return result if call.name == "filter" else np.expand_dims(result, lead)


def apply(op: KPlaneTransform, call: Call, values: Any, options: CallOptions) -> Any:
    """Return a call of the transform, cut along the batch and along layers or views."""
    job = _Job(op, call, values, options)
    fits, layers = job.size <= _budget(job.dtype), Layers.of(op, job.sides)
    if layers and layers.begin < layers.end:
        return job.by_layers(layers)
    views, *detector = op._shape_of("views")
    # Each group of views pays for a whole volume, so a group should be as large as that.
    least = 1 if call.name == "filter" else math.ceil(math.prod(op.shape) / math.prod(detector))
    most = max(_budget(job.dtype) // (2 * math.prod(detector)), least)
    chunks = _join(values.chunks[job.lead], least) if job.sides[0] == "views" else (views,)
    chunks = chunks if fits else _cut(chunks, most)
    # A GPU's plans take all of their views at once.
    return job.by_views(chunks) if len(chunks) > 1 and options.device is None else job.whole()


def _scattered(block: Any, shipped: bytes, points: Any, options: CallOptions) -> Any:
    return _plan(shipped).backproject(block, points, **options._asdict())


def backproject_at(op: KPlaneTransform, views: Any, points: Any, options: CallOptions) -> Any:
    """Return the backprojection at points, cut along the batch and along the points."""
    job = _Job(op, Call("backproject"), da.asarray(views), options)
    if not isinstance(points, da.Array):
        points = da.from_array(as_float64(points, "points"))
    require_points(points.shape, len(op.shape), "points")
    blocks = job.rechunked(job.values, math.prod(job.source), {})
    lead, rows = job.lead, range(blocks.ndim, blocks.ndim + points.ndim)
    return da.blockwise(
        functools.partial(_scattered, options=options),
        (*range(lead), *rows[:-1]),
        *(blocks, range(blocks.ndim), _ship(op), None, points, rows),
        concatenate=True,
        meta=np.empty((0,) * (lead + points.ndim - 1), job.dtype),
        token="kplane-backproject",
    )


def _at_points(block: Any, shipped: bytes, method: str, options: CallOptions) -> Any:
    return getattr(_plan(shipped), method)(block, **options._asdict())


def evaluate(network: Network, method: str, points: Any, each: Shape, options: CallOptions) -> Any:
    """Return a network's method, which gives the shape `each` for a point, block by block."""
    dtype = _precision(points, "X", options)
    require_points(points.shape, network.dim, "X")
    rows, axes = range(points.ndim - 1), range(points.ndim, points.ndim + len(each))
    return da.blockwise(
        functools.partial(_at_points, method=method, options=options),
        (*rows, *axes),
        *(points, range(points.ndim), _ship(network), None),
        new_axes=dict(zip(axes, each, strict=True)),
        concatenate=True,
        meta=np.empty((0,) * (len(rows) + len(each)), dtype),
        token="kplane-network",
    )
