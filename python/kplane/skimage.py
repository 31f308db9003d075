"""`radon` and `iradon` with the signatures and the geometry of scikit-image's."""

import math
import warnings
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from ._arguments import RealArray, as_float64, as_host_array, as_integer, precision_for
from ._extras import require_extra
from ._frames import frames_from_angles
from ._runtime import get_num_threads
from ._transform import KPlaneTransform

require_extra("skimage", "skimage")

from skimage.util import img_as_float  # noqa: E402

__all__ = ["iradon", "radon"]

_FILTERS = ("ramp", "shepp-logan", "cosine", "hamming", "hann", None)
# What each kind of interpolation does to a frequency, in cycles a sample.
_RESPONSES = {
    "nearest": np.sinc,
    "linear": lambda f: np.sinc(f) ** 2,
    "cubic": lambda f: np.sinc(f) ** 4 * 3 / (2 + np.cos(2 * np.pi * f)),
}
# Enough zeros for the tails of that response, and for the filter to see no edge values.
_MARGIN = 16


def radon(
    image: ArrayLike,
    theta: ArrayLike | None = None,
    circle: bool = True,
    *,
    preserve_range: bool = False,
) -> RealArray:
    """Return the sinogram of an image, with a column for each angle.

    Parameters
    ----------
    image
        It turns about the pixel ``(rows // 2, columns // 2)``, which falls on the sinogram's row
        ``len(sinogram) // 2``.
    theta
        In degrees. The default is 0, 1, … 179.
    circle
        Whether the image is zero outside its inscribed circle. The sinogram is then as high as the
        shorter side, and otherwise √2 times the longer.
    preserve_range
        If false, integers are scaled as by ``skimage.util.img_as_float``.
    """
    values = _as_image(image, "image", preserve_range)
    angles = _as_angles(np.arange(180) if theta is None else theta)
    bins = math.ceil(math.sqrt(2) * max(values.shape))
    if circle:
        bins = min(values.shape)
        if values.any(where=_outside(values.shape, bins // 2)):
            message = "Radon transform: image must be zero outside the reconstruction circle"
            warnings.warn(message, stacklevel=2)
        top, left = ((extent - bins + 1) // 2 for extent in values.shape)
        values = values[top : top + bins, left : left + bins]
    if len(angles) == 0:
        return np.zeros((bins, 0), values.dtype)
    return np.ascontiguousarray(_transform(values.shape, angles, bins, bins // 2)(values).T)


def iradon(
    radon_image: ArrayLike,
    theta: ArrayLike | None = None,
    output_size: int | None = None,
    filter_name: str | None = "ramp",
    interpolation: str = "linear",
    circle: bool = True,
    preserve_range: bool = True,
) -> RealArray:
    """Return the filtered backprojection of a sinogram, with equal weights for its columns.

    Parameters
    ----------
    radon_image
        A sinogram, as `radon` gives it.
    theta
        In degrees. By default they are even, from 0 up to 180.
    output_size
        The side of the image. By default it is the sinogram's height, over √2 without `circle`.
    filter_name
        "ramp", "shepp-logan", "cosine", "hamming", "hann", or None for no filter.
    interpolation
        "linear", "nearest" or "cubic". The image gets the blur of that interpolation, but none of
        its aliasing.
    circle
        Whether to zero the image outside its inscribed circle.
    preserve_range
        If false, integers are scaled as by ``skimage.util.img_as_float``.
    """
    sinogram = _as_image(radon_image, "radon_image", preserve_range)
    bins, count = sinogram.shape
    angles = _as_angles(np.arange(count) * 180 / count if theta is None else theta)
    if len(angles) != count:
        raise ValueError(f"theta must have an angle for each of {count} columns, got {len(angles)}")
    if interpolation not in _RESPONSES:
        raise ValueError(f"interpolation must be one of {[*_RESPONSES]}, got {interpolation!r}")
    if filter_name not in _FILTERS:
        raise ValueError(f"filter_name must be one of {_FILTERS}, got {filter_name!r}")
    if output_size is None:
        output_size = bins if circle else math.isqrt(bins**2 // 2)
    shape = (as_integer(output_size, "output_size"),) * 2

    views = _blurred(sinogram.T, interpolation)
    op = _transform(shape, angles, views.shape[1], bins // 2 + _MARGIN)
    window: Any = None if filter_name == "ramp" else filter_name
    image: RealArray = op.fbp(views, window) if filter_name else op.backproject(views) * (np.pi / 2)
    if circle:
        image[_outside(shape, shape[0] // 2)] = 0
    return image


def _as_image(image: ArrayLike, name: str, preserve_range: bool) -> RealArray:
    values = as_host_array(image, name)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"{name} must be 2-D and not empty, got shape {values.shape}")
    if not preserve_range and values.dtype.kind != "f":
        values = img_as_float(values)
    values = np.asarray(values, precision_for(values.dtype.kind, values.itemsize))
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, but holds NaN or an infinity")
    return values


def _as_angles(theta: ArrayLike) -> NDArray[np.float64]:
    degrees = as_float64(theta, "theta")
    if degrees.ndim != 1 or not np.isfinite(degrees).all():
        raise ValueError(f"theta must be a sequence of finite angles, got shape {degrees.shape}")
    return np.deg2rad(degrees)


def _outside(shape: tuple[int, ...], radius: int) -> NDArray[np.bool_]:
    rows, columns = (np.arange(extent) - extent // 2 for extent in shape)
    return np.greater.outer(rows**2, radius**2 - columns**2)


def _transform(
    shape: tuple[int, ...], angles: NDArray[np.float64], bins: int, centre: int
) -> KPlaneTransform:
    """Return the transform in which the pixel `shape // 2` falls on the bin `centre`."""
    frames = frames_from_angles(angles + np.pi / 2)
    pivot = [extent // 2 - (extent - 1) / 2 for extent in shape]
    return KPlaneTransform(
        shape,
        frames,
        detector_shape=bins,
        detector_offset=frames @ pivot + (bins - 1) / 2 - centre,
        weights=np.full(len(angles), 1 / len(angles)),
    )


def _blurred(views: RealArray, interpolation: str) -> RealArray:
    """Return the views, with a margin on each side, as an interpolation's main lobe leaves them."""
    count, bins = views.shape
    padded = np.zeros((count, scipy.fft.next_fast_len(bins + 2 * _MARGIN, True)), views.dtype)
    padded[:, _MARGIN : _MARGIN + bins] = views
    spectra = scipy.fft.rfft(padded, workers=get_num_threads())
    spectra *= _RESPONSES[interpolation](scipy.fft.rfftfreq(padded.shape[1])).astype(views.dtype)
    padded = scipy.fft.irfft(spectra, padded.shape[1], workers=get_num_threads())
    padded[:, [0, bins + 2 * _MARGIN - 1]] = 0
    return np.asarray(padded[:, : bins + 2 * _MARGIN])
