"""Test objects in any dimension, with their exact transforms."""

import abc
import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_float64, as_integer
from ._places import CPU, Shape
from ._shapes import Float64Array, as_shaped, read_points, require_broadcast
from ._transform import KPlaneTransform

# The samples that are worked on at once.
_BLOCK = 2**18


class _Phantom(abc.ABC):
    """A sum of functions of q = (x - centre)ᵀ Σ⁻¹ (x - centre). Their views have that form too."""

    def __init__(
        self,
        centres: ArrayLike,
        widths: ArrayLike,
        values: ArrayLike = 1.0,
        rotations: ArrayLike | None = None,
    ) -> None:
        self._centres = np.array(as_float64(centres, "centres"), ndmin=2)
        if self._centres.ndim != 2 or not self._centres.size:
            raise ValueError(f"centres must have shape (N, d), got {self._centres.shape}")
        n, d = self._centres.shape
        _broadcast(self._centres, (n, d), "centres")
        self._values, lengths = (
            _broadcast(values, (n,), "values"),
            _broadcast(widths, (n, d), "widths"),
        )
        turns = _broadcast(np.eye(d) if rotations is None else rotations, (n, d, d), "rotations")
        if not (lengths > 0).all():
            raise ValueError(f"widths must be positive, got {lengths.min()}")
        if abs(turns @ turns.mT - np.eye(d)).max() > 1e-4:
            raise ValueError("rotations must have orthonormal rows")
        self._axes = lengths[:, :, None] * turns  # Σ = axesᵀ axes

    @property
    def dim(self) -> int:
        """The dimension d."""
        return int(self._centres.shape[1])

    def __call__(self, X: ArrayLike) -> Float64Array:
        """Return the values at points shaped (..., d)."""
        points = np.asarray(read_points(CPU, as_float64(X, "X"), self.dim))
        _broadcast(points, points.shape, "X")
        return self._view(np.eye(self.dim), list(np.moveaxis(points, -1, 0)))

    def sample(self, op: KPlaneTransform, oversample: int = 1) -> Float64Array:
        """Return the values on the grid of `op`, as means of oversample^d points in each cell."""
        self._require_fit(op)
        if as_integer(oversample, "oversample") < 1:
            raise ValueError(f"oversample must be at least 1, got {oversample}")
        volume = _zeros(op.shape)
        within = (np.arange(oversample) + 0.5) / oversample - 0.5
        for shift in itertools.product(within, repeat=self.dim):
            for rows, x in _blocks(op.shape, op.spacing, np.multiply(shift, op.spacing)):
                volume[rows] += self._view(np.eye(self.dim), x) / oversample**self.dim
        return volume

    def views(self, op: KPlaneTransform) -> Float64Array:
        """Return the exact transform at the detector samples of `op`."""
        self._require_fit(op)
        views = _zeros(op._views_shape)
        for view, matrix, offset in zip(views, op.frames, op.detector_offset, strict=True):
            for rows, t in _blocks(op.detector_shape, op.detector_spacing, offset):
                view[rows] = self._view(matrix, t)
        return views

    @abc.abstractmethod
    def _profile(self, q: Float64Array, k: int) -> Float64Array:
        """Return the integral of the round shape over a k-plane at a squared distance q."""

    def _view(self, matrix: Float64Array, t: list[Float64Array]) -> Float64Array:
        """The coordinates t broadcast against each other."""
        triangles = np.linalg.qr(self._axes @ matrix.T, "r")
        heights = self._values * abs(np.linalg.det(self._axes) / np.linalg.det(triangles))
        total = np.zeros(np.broadcast_shapes(*map(np.shape, t)))
        whiteners, centres = np.linalg.inv(triangles).mT, self._centres @ matrix.T
        for height, rows, centre in zip(heights, whiteners, centres, strict=True):
            apart = [along - middle for along, middle in zip(t, centre, strict=True)]
            q = sum(sum(map(np.multiply, row[: a + 1], apart)) ** 2 for a, row in enumerate(rows))
            total += height * self._profile(np.asarray(q), self.dim - len(t))
        return total

    def _require_fit(self, op: KPlaneTransform) -> None:
        if not isinstance(op, KPlaneTransform) or len(op.shape) != self.dim:
            raise ValueError(f"op must be a KPlaneTransform whose shape has {self.dim} axes")

    def __repr__(self) -> str:
        return f"<{len(self._values)} {type(self).__name__} in d={self.dim}>"


class Ellipsoids(_Phantom):
    """A sum of solid ellipsoids, each of one value.

    `centres` is (N, d), `widths` the semi-axes, and the rows of `rotations` (N, d, d) their
    directions. All but the centres broadcast.
    """

    def _profile(self, q: Float64Array, k: int) -> Float64Array:
        ball = math.pi ** (k / 2) / math.gamma(k / 2 + 1)
        return np.asarray((q < 1) * ball * np.maximum(1 - q, 0) ** (k / 2))


class Gaussians(_Phantom):
    """A sum of Gaussians, with heights `values` and standard deviations `widths`.

    The arguments are shaped as for `Ellipsoids`.
    """

    def _profile(self, q: Float64Array, k: int) -> Float64Array:
        return np.asarray((2 * math.pi) ** (k / 2) * np.exp(-q / 2))


# Shepp and Logan (1974), with the contrast of Toft (1996): value; centre and semi-axes, across and
# up; degrees. The last column is the semi-axis along any further axis.
_HEAD = np.array(
    [
        [1.0, 0.0, 0.0, 0.69, 0.92, 0, 0.81],
        [-0.8, 0.0, -0.0184, 0.6624, 0.874, 0, 0.78],
        [-0.2, 0.22, 0.0, 0.11, 0.31, -18, 0.22],
        [-0.2, -0.22, 0.0, 0.16, 0.41, 18, 0.28],
        [0.1, 0.0, 0.35, 0.21, 0.25, 0, 0.41],
        [0.1, 0.0, 0.1, 0.046, 0.046, 0, 0.05],
        [0.1, 0.0, -0.1, 0.046, 0.046, 0, 0.05],
        [0.1, -0.08, -0.605, 0.046, 0.023, 0, 0.05],
        [0.1, 0.0, -0.606, 0.023, 0.023, 0, 0.02],
        [0.1, 0.06, -0.605, 0.023, 0.046, 0, 0.02],
    ]
)


def shepp_logan(d: int = 2, radius: float = 1.0) -> Ellipsoids:
    """Return the Shepp-Logan head, which lies within `radius` of the origin.

    The last two axes hold the usual picture, upright as an image. Along any others each ellipsoid
    is centred, so that the middle slice is that picture.
    """
    if not 2 <= as_integer(d, "d") <= 1000:
        raise ValueError(f"d must be from 2 to 1000, got {d}")
    values, across, up, width, height, degrees, depth = _HEAD.T
    cos, sin, size = (
        np.cos(np.radians(degrees)),
        np.sin(np.radians(degrees)),
        as_shaped(radius, (), "radius"),
    )
    if not 0 < size < np.inf:
        raise ValueError(f"radius must be positive and finite, got {radius}")
    rotations = np.tile(np.eye(d), (len(values), 1, 1))
    rotations[:, -2:, -2:] = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    centres = np.column_stack([*[0 * up] * (d - 2), -up, across])
    widths = np.column_stack([*[depth] * (d - 2), height, width])
    return Ellipsoids(size * centres, size * widths, values, rotations)


def _broadcast(values: ArrayLike, shape: Shape, name: str) -> Float64Array:
    array = as_float64(values, name)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    require_broadcast(array.shape, shape, name)
    return np.broadcast_to(array, shape).copy()


def _zeros(shape: Shape) -> Float64Array:
    _core.require_memory(8.0 * math.prod(shape), "the result")
    return np.zeros(shape)


def _blocks(
    shape: Shape, spacing: tuple[float, ...], centre: Float64Array
) -> Iterator[tuple[slice, list[Float64Array]]]:
    """Yield runs of a grid's first axis, with their coordinates as an open mesh."""
    axes = [
        (np.arange(n) - (n - 1) / 2) * h + c for n, h, c in zip(shape, spacing, centre, strict=True)
    ]
    step = max(_BLOCK // math.prod(shape[1:]), 1)
    for first in range(0, shape[0], step):
        rows = slice(first, first + step)
        yield rows, list(np.meshgrid(axes[0][rows], *axes[1:], indexing="ij", sparse=True))
