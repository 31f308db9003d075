"""The k-plane transform on grids."""

import itertools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import FLOAT64, as_float64, as_integer
from ._calls import NAMES, WINDOWED, Call, Side, sides_of
from ._foreign import is_lazy, is_tensor
from ._places import ArrayIn, ArrayOut, CallOptions, Data, Device, Shape, Stream, locate
from ._runtime import load_cufft
from ._shapes import batch_shape, require_points
from ._slabs import SlabStream, streams

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

Window = Literal["shepp-logan", "cosine", "hamming", "hann"] | None
Method = Literal["fourier", "direct"]

# Every operator by its key, since a graph of torch.compile can hold a name but not an object.
PLANS: "weakref.WeakValueDictionary[str, KPlaneTransform]" = weakref.WeakValueDictionary()
_keys = map(str, itertools.count())


class KPlaneTransform:
    """The integrals of a d-dimensional grid over the planes ``{x : A x = t}`` of P frames.

    Axis i of an array is coordinate i, and grids are centred. Leading axes are a batch:
    ``(..., *shape)`` maps to ``(..., P, *detector_shape)``. float32 data stays float32.

    Every call takes ``out``, an array of the result's shape and dtype, and ``check_finite=False``,
    which skips the scan for NaN and infinity. One operator may serve several threads at once.

    With an h5py data set or a memory map as the input or as ``out``, a batch or a tilt series goes
    through in slabs, and may be larger than memory.

    PyTorch's tensors give tensors, with gradients through all but `filter` and `backproject`. Dask
    arrays give lazy results.

    Arrays on a GPU are transformed there, on the current stream. ``device`` streams host arrays
    through a GPU, and ``stream`` is for GPU arrays from neither CuPy nor PyTorch.

    Parameters
    ----------
    shape
        The grid, with up to 8 axes.
    frames
        (P, m, d), with orthonormal rows.
    spacing
        Of the grid: a number, or one for each axis.
    detector_shape
        By default, just enough to cover the shadow of the grid in every view.
    detector_spacing
        A number or (m,). By default, the smallest spacing of the grid.
    detector_offset
        The position of the detector's centre: a number, (m,), or (P, m) for a shift of each view.
    weights
        (P,) quadrature weights for backprojection, used as given. By default, from the frames.
    method
        "fourier": the Fourier slice theorem, for the band-limited interpolant of the samples.
        "direct": Joseph's method, which is local and non-negative, and needs no padded grid.
    tol
        The relative L2 error on white noise, from 1e-13 up. float32 stops near 1e-6. With the
        direct method it applies to backprojection alone.
    """

    _orthonormal = True

    def __init__(
        self,
        shape: int | Sequence[int],
        frames: ArrayLike,
        spacing: ArrayLike = 1.0,
        detector_shape: int | Sequence[int] | None = None,
        detector_spacing: ArrayLike | None = None,
        detector_offset: ArrayLike = 0.0,
        weights: ArrayLike | None = None,
        method: Method = "fourier",
        tol: float = 1e-4,
    ) -> None:
        if not isinstance(method, str) or method not in get_args(Method):
            raise ValueError(f"method must be 'fourier' or 'direct', got {method!r}")
        self._method = method
        self._shape = _as_shape(shape, "shape")
        matrices = as_float64(frames, "frames")
        d = len(self._shape)
        if matrices.ndim != 3 or matrices.shape[2] != d:
            raise ValueError(
                f"frames must have shape (P, m, {d}) for a grid of shape {self._shape}, "
                f"got {matrices.shape}"
            )
        views, m = matrices.shape[:2]
        shifts = [(), (m,), (views, m), *([(views,)] if m == 1 else [])]
        self._tol = float(_parameter(tol, "tol", [()]).item())
        self._weights_given = weights is not None
        self._native = _core.Transform(
            self._shape,
            m,
            matrices,
            _parameter(spacing, "spacing", [(), (d,)]),
            () if detector_shape is None else _as_shape(detector_shape, "detector_shape", m),
            _optional(detector_spacing, "detector_spacing", [(), (m,)]),
            _parameter(detector_offset, "detector_offset", shifts),
            _optional(weights, "weights", [(views,)]),
            self._tol,
            method == "direct",
            self._orthonormal,
        )
        self._views_shape = (views, *self._native.detector_shape())
        self._key = next(_keys)
        PLANS[self._key] = self

    @classmethod
    def from_matrices(
        cls, shape: int | Sequence[int], matrices: ArrayLike, *arguments: Any, **options: Any
    ) -> Self:
        """Return the transform whose views are the densities of B x, ∫ f(x) δ(B x - t) dx.

        `matrices` is (P, m, d), and each has full rank. The other arguments are the constructor's,
        with the detector in the units of B x. Its default spacing resolves what the grid does.
        """
        op = cls.__new__(cls)
        op._orthonormal = False
        cls.__init__(op, shape, matrices, *arguments, **options)
        return op

    @property
    def method(self) -> Method:
        """What the transform and its adjoint compute."""
        return self._method

    @property
    def shape(self) -> Shape:
        """The shape of a volume."""
        return self._shape

    @property
    def detector_shape(self) -> Shape:
        """The shape of one view."""
        return self._views_shape[1:]

    @property
    def spacing(self) -> tuple[float, ...]:
        """The grid's spacing along each axis."""
        return tuple(self._native.spacing())

    @property
    def detector_spacing(self) -> tuple[float, ...]:
        """The detector's spacing along each axis."""
        return tuple(self._native.detector_spacing())

    @property
    def tol(self) -> float:
        """The tolerance."""
        return self._tol

    @property
    def period(self) -> Shape:
        """The period of a view's Fourier series, in detector samples. Only the geometry sets it."""
        return tuple(self._native.period())

    @property
    def frames(self) -> NDArray[np.float64]:
        """The (P, m, d) frames, made exactly orthonormal; or the matrices, as given."""
        return _frozen(self._native.frames().reshape(self._views_shape[0], -1, len(self._shape)))

    @property
    def detector_offset(self) -> NDArray[np.float64]:
        """The (P, m) positions of the detector's centre."""
        return _frozen(self._native.detector_offset().reshape(self._views_shape[0], -1))

    @property
    def weights(self) -> NDArray[np.float64]:
        """The (P,) quadrature weights. Those from the frames sum to 1, less any missing wedge."""
        return _frozen(self._native.weights())

    def __call__(
        self,
        f: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return the views of the volume `f`."""
        return self._map(Call("forward"), f, CallOptions(out, check_finite, device, stream))

    def adjoint(
        self,
        g: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Apply the exact transpose of the transform to the views `g`: no weights, no filter."""
        options = CallOptions(out, check_finite, device, stream)
        return self._map(Call("adjoint"), g, options)

    def normal(
        self,
        f: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return ``op.adjoint(op(f))``."""
        views = self(f, check_finite=check_finite, device=device, stream=stream)
        return self.adjoint(views, out=out, check_finite=check_finite, device=device, stream=stream)

    def filter(
        self,
        g: ArrayIn,
        window: Window = None,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Apply the reconstruction filter to the views `g`, corrected for the frames' density.

        `window` tapers it towards the detector's Nyquist frequency, which lowers noise.
        """
        return self._map(
            Call("filter", _as_window(window)), g, CallOptions(out, check_finite, device, stream)
        )

    def backproject(
        self,
        g: ArrayIn,
        points: ArrayIn | None = None,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return the weighted mean of the views `g` at ``t = A x``.

        x runs over the grid, or over `points` of shape (M, d), which gives (..., M). Points may
        have more leading axes than one, and the result then has them too.
        """
        options = CallOptions(out, check_finite, device, stream)
        if points is None:
            return self._map(Call("backproject"), g, options)
        if out is None and (is_lazy(g) or is_lazy(points)):
            from ._dask import backproject_at

            return backproject_at(self, g, points, options)
        x = locate(g, device, stream).read(points, "points", FLOAT64)
        require_points(x.shape, len(self._shape), "points")
        return self._run(self._native.backproject_at, g, "views", x.shape[:-1], options, x)

    def fbp(
        self,
        g: ArrayIn,
        window: Window = None,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Reconstruct a volume from the views `g`, by filtered backprojection.

        This is ``backproject(filter(g, window))``, except that filtered views are kept past the
        edges of a detector that is smaller than the grid's shadow.
        """
        return self._map(
            Call("fbp", _as_window(window)), g, CallOptions(out, check_finite, device, stream)
        )

    def fbp_adjoint(
        self,
        f: ArrayIn,
        window: Window = None,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Apply the exact transpose of `fbp` to the volume `f`."""
        return self._map(
            Call("fbp_adjoint", _as_window(window)),
            f,
            CallOptions(out, check_finite, device, stream),
        )

    def as_linear_operator(self, dtype: DTypeLike = np.float64) -> "LinearOperator":
        """Return the transform as SciPy's matrix, from flattened volumes to flattened views."""
        from ._linear_operator import as_linear_operator

        return as_linear_operator(self, dtype)

    def __repr__(self) -> str:
        accuracy = "direct" if self._method == "direct" else f"tol={self._tol:g}"
        return (
            f"<KPlaneTransform from {self._shape} to {self._views_shape[0]} views of "
            f"{self.detector_shape}, {accuracy}>"
        )

    def _arguments(self) -> list[Any]:
        weights = self.weights if self._weights_given else None
        detector = (self.detector_shape, self.detector_spacing, self.detector_offset)
        return [self._shape, self.frames, self.spacing, *detector, weights, self._method, self._tol]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self) if self._orthonormal else type(self).from_matrices, (*self._arguments(),)

    def _layers(self, grid_axis: int, detector_axis: int, count: int) -> "KPlaneTransform":
        """Return the transform of some layers of a tilt series."""
        shape, frames, spacing, detector, steps, offsets, *rest = self._arguments()
        shape, detector, offsets = list(shape), list(detector), offsets.copy()
        shape[grid_axis] = detector[detector_axis] = count
        offsets[:, detector_axis] = 0
        return KPlaneTransform(shape, frames, spacing, detector, steps, offsets, *rest)

    def _some_views(self, first: int, end: int) -> "KPlaneTransform":
        """Return what serves `_apply` for some of the views, with this operator's own plan."""
        part = KPlaneTransform.__new__(KPlaneTransform)
        part._native = self._native.some_views(first, end - first)
        part._shape, part._views_shape = self._shape, (end - first, *self.detector_shape)
        return part

    def _shape_of(self, side: Side) -> Shape:
        return self._shape if side == "volume" else self._views_shape

    def _map(self, call: Call, values: ArrayIn, options: CallOptions) -> ArrayOut:
        """Run a call in the way that suits its arrays."""
        if type(values) is not np.ndarray and options.out is None:
            if is_tensor(values):
                from .torch._transform import apply as on_tensor

                return on_tensor(self, call, values, options)
            if is_lazy(values):
                from ._dask import apply as on_blocks

                return on_blocks(self, call, values, options)
        if not streams(values, options.out):
            return self._apply(call, values, options)
        stream = SlabStream(self, values, options.out, sides_of(call.name))
        if options.check_finite:
            stream.require_finite()
        for slab in stream:
            stream.write(slab, slab.op._apply(call, stream.read(slab), options._replace(out=None)))
        return options.out

    def _apply(self, call: Call, values: ArrayIn, options: CallOptions) -> ArrayOut:
        """Run a call on arrays in memory."""
        source, target = sides_of(call.name)
        window = [call.window] if call.name in WINDOWED else []
        method = getattr(self._native, call.name)
        return self._run(method, values, source, self._shape_of(target), options, *window)

    def _run(
        self,
        method: Callable[..., None],
        values: ArrayIn,
        side: Side,
        result: Shape,
        options: CallOptions,
        *extra: Data | str | None,
    ) -> ArrayOut:
        """Map the trailing axes of `values` to `result`. `extra` is a window or points."""
        out, check_finite, device, stream = options
        place = locate(values, device, stream)
        data = place.read(values, NAMES[side])
        batch = batch_shape(data.shape, self._shape_of(side), NAMES[side])
        if place.uses_gpu:
            load_cufft()
        points = [one for one in extra if not isinstance(one, str | None)]
        target = place.target(batch + result, data.dtype, out, data, *points)
        method(data, target, math.prod(batch), bool(check_finite), place.native, *extra)
        return place.deliver(target, out)


def _as_shape(shape: int | Sequence[int], name: str, axes: int | None = None) -> Shape:
    """Return a tuple. A single number stands for each of `axes` axes."""
    if not np.iterable(shape):
        return (as_integer(shape, name),) * (axes or 1)
    extents = tuple(as_integer(extent, f"each entry of {name}") for extent in shape)
    if axes is not None and len(extents) != axes:
        raise ValueError(f"{name} must have m = {axes} entries, got {extents}")
    return extents


def _parameter(values: ArrayLike, name: str, shapes: list[Shape]) -> NDArray[np.float64]:
    array = as_float64(values, name)
    if array.shape not in shapes:
        allowed = " or ".join(
            f"have shape {s}" if s else "be a number" for s in dict.fromkeys(shapes)
        )
        raise ValueError(f"{name} must {allowed}, got shape {array.shape}")
    return array


def _optional(values: ArrayLike | None, name: str, shapes: list[Shape]) -> NDArray[np.float64]:
    return np.empty(0) if values is None else _parameter(values, name, shapes)


def _as_window(window: object) -> str | None:
    """Leave the refusal of anything but a known name to the core."""
    return None if window is None else str(window)


def _frozen(array: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mark a copy read-only, since a change to it would not reach the operator."""
    array.flags.writeable = False
    return array
