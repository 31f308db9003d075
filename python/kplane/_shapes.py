"""The shapes that atoms, polynomials and networks take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import FLOAT64, as_float64
from ._places import ArrayIn, Data, Place, Shape

Float64Array = NDArray[np.float64]


def read_points(place: Place, X: ArrayIn, d: int) -> Data:
    """Return points shaped (..., d)."""
    points = place.read(X, "X")
    require_points(points.shape, d, "X")
    return points


def require_points(shape: Shape, d: int, name: str) -> None:
    if shape[-1:] != (d,):
        raise ValueError(f"{name} must have shape (M, {d}), one point to a row, got {shape}")


def read_frames(place: Place, frames: ArrayIn) -> Data:
    """Return float64 frames shaped (N, m, d)."""
    array = place.read(frames, "frames", FLOAT64)
    if len(array.shape) != 3:
        raise ValueError(f"frames must have shape (N, m, d), got {array.shape}")
    return array


def require_shape(array: Data, shape: Shape, name: str) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")


def require_broadcast(own: Shape, shape: Shape, name: str) -> None:
    sizes = zip(own[::-1], shape[::-1], strict=False)
    if len(own) > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"{name} must broadcast to shape {shape}, got {own}")


def as_shaped(values: ArrayLike, shape: Shape, name: str) -> Float64Array:
    """Return float64 values of exactly this shape."""
    array = as_float64(values, name)
    require_shape(array, shape, name)
    return array


def output_shape(array: Data, rows: Shape, name: str) -> Shape:
    """Return () for an array shaped `rows`, and (q,) for one with a further axis of outputs."""
    if array.shape[: len(rows)] != rows or len(array.shape) > len(rows) + 1:
        raise ValueError(
            f"{name} must have shape {rows}, or that with a last axis of outputs, got {array.shape}"
        )
    return array.shape[len(rows) :]


def batch_shape(shape: Shape, core: Shape, name: str) -> Shape:
    """Return the axes that come before `core`."""
    if shape[-len(core) :] != core:
        raise ValueError(f"{name} must have shape (..., {', '.join(map(str, core))}), got {shape}")
    return shape[: -len(core)]


def per_feature(values: ArrayLike, d: int, name: str) -> Float64Array:
    """Return d values, from that many or from one number."""
    array = as_float64(values, name)
    return as_shaped(np.full(d, array) if array.ndim == 0 else array, (d,), name)


def grid_points(shape: Shape, spacing: ArrayLike) -> Float64Array:
    """Return the points of a centred grid, shaped (*shape, d)."""
    indices = np.moveaxis(np.indices(shape), 0, -1)
    points: Float64Array = (indices - (np.array(shape) - 1) / 2) * np.asarray(spacing)
    return points
