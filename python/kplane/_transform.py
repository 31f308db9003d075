"""The k-plane transform on grids."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import FLOAT64, as_float64, as_integer
from ._places import ArrayIn, ArrayOut, Data, Device, Shape, Stream, locate
from ._runtime import load_cufft

Window = Literal["shepp-logan", "cosine", "hamming", "hann"] | None


class CallOptions(NamedTuple):
    out: ArrayOut | None = None
    check_finite: bool = True
    device: Device = None
    stream: Stream = None


class KPlaneTransform:
    """The integrals of a d-dimensional grid over the planes ``{x : A x = t}`` of P frames.

    Axis i of an array is coordinate i, and grids are centred. Leading axes are a batch:
    ``(..., *shape)`` maps to ``(..., P, *detector_shape)``. float32 data stays float32.

    Every call takes ``out``, an array of the result's shape and dtype, and ``check_finite=False``,
    which skips the scan for NaN and infinity. One operator may serve several threads at once.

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
    tol
        The relative L2 error on white noise, from 1e-13 up. float32 stops near 1e-6.
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        frames: ArrayLike,
        spacing: ArrayLike = 1.0,
        detector_shape: int | Sequence[int] | None = None,
        detector_spacing: ArrayLike | None = None,
        detector_offset: ArrayLike = 0.0,
        weights: ArrayLike | None = None,
        method: Literal["fourier"] = "fourier",
        tol: float = 1e-4,
    ) -> None:
        if method != "fourier":
            raise ValueError(f"method must be 'fourier', got {method!r}")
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
        )
        self._views_shape = (views, *self._native.detector_shape())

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
        """The (P, m, d) frames, made exactly orthonormal."""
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
        return self._from_volume(
            self._native.forward, f, CallOptions(out, check_finite, device, stream)
        )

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
        return self._from_views(
            self._native.adjoint, g, self._shape, CallOptions(out, check_finite, device, stream)
        )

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
        return self._from_views(
            self._native.filter,
            g,
            self._views_shape,
            CallOptions(out, check_finite, device, stream),
            _as_window(window),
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
            return self._from_views(self._native.backproject, g, self._shape, options)
        x = locate(g, device, stream).read(points, "points", FLOAT64)
        if x.shape[-1:] != (len(self._shape),):
            raise ValueError(f"points must have shape (M, {len(self._shape)}), got {x.shape}")
        return self._from_views(self._native.backproject_at, g, x.shape[:-1], options, x)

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
        return self._from_views(
            self._native.fbp,
            g,
            self._shape,
            CallOptions(out, check_finite, device, stream),
            _as_window(window),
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
        return self._from_volume(
            self._native.fbp_adjoint,
            f,
            CallOptions(out, check_finite, device, stream),
            _as_window(window),
        )

    def __repr__(self) -> str:
        return (
            f"<KPlaneTransform from {self._shape} to {self._views_shape[0]} views of "
            f"{self.detector_shape}, tol={self._tol:g}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        weights = self.weights if self._weights_given else None
        detector = (self.detector_shape, self.detector_spacing, self.detector_offset)
        return type(self), (
            self._shape,
            self.frames,
            self.spacing,
            *detector,
            weights,
            "fourier",
            self._tol,
        )

    def _from_volume(
        self, call: Callable[..., None], f: ArrayIn, options: CallOptions, *extra: str | None
    ) -> ArrayOut:
        return _apply(call, f, "the volume f", self._shape, self._views_shape, options, extra)

    def _from_views(
        self,
        call: Callable[..., None],
        g: ArrayIn,
        shape: Shape,
        options: CallOptions,
        *extra: Data | str | None,
    ) -> ArrayOut:
        return _apply(call, g, "the views g", self._views_shape, shape, options, extra)


def _apply(
    call: Callable[..., None],
    values: ArrayIn,
    name: str,
    core: Shape,
    result: Shape,
    options: CallOptions,
    extra: tuple[Data | str | None, ...],
) -> ArrayOut:
    """Map the trailing axes `core` of `values` to `result`. `extra` is a window or points."""
    out, check_finite, device, stream = options
    place = locate(values, device, stream)
    data = place.read(values, name)
    if data.shape[-len(core) :] != core:
        wanted = ", ".join(map(str, core))
        raise ValueError(f"{name} must have shape (..., {wanted}), got {data.shape}")
    if place.uses_gpu:
        load_cufft()
    batch = data.shape[: -len(core)]
    points = [one for one in extra if not isinstance(one, str | None)]
    target = place.target(batch + result, data.dtype, out, data, *points)
    call(data, target, math.prod(batch), bool(check_finite), place.native, *extra)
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
