"""Atoms ρ(A x - t), and the geometry of their frames."""

import math
from collections.abc import Callable

from . import _core
from ._arguments import FLOAT64
from ._libraries import gpu_of
from ._operators import Green, require_green
from ._places import CPU, ArrayIn, ArrayOut, Data, Device, Place, Stream, locate
from ._shapes import output_shape, read_frames, read_points, require_shape


def read_atoms(place: Place, green: Green, frames: ArrayIn, offsets: ArrayIn) -> tuple[Data, Data]:
    """Return frames and offsets whose shapes suit each other and the Green's function."""
    require_green(green)
    matrices, shifts = read_frames(place, frames), place.read(offsets, "offsets", FLOAT64)
    if matrices.shape[1] != green.rank:
        raise ValueError(
            f"frames must have shape (N, {green.rank}, d) for {green!r}, got {matrices.shape}"
        )
    require_shape(shifts, matrices.shape[:2], "offsets")
    return matrices, shifts


class Operands:
    """The points and atoms of one call. The atoms are on the host, or beside the points."""

    def __init__(
        self, place: Place, X: ArrayIn, frames: ArrayIn, offsets: ArrayIn, green: Green
    ) -> None:
        on_host = gpu_of(frames) is None and gpu_of(offsets) is None
        parameters = read_atoms(CPU if on_host else place, green, frames, offsets)
        self.count, _, d = parameters[0].shape
        self.points = read_points(place, X, d)
        self.atoms = (_core.Atoms if on_host else _core.DeviceAtoms)(green._native, d, *parameters)
        self.inputs = (self.points,) if on_host else (self.points, *parameters)

    def matrix(self, place: Place, out: ArrayOut | None) -> Data:
        """Return where to write a value for each point and atom."""
        shape = (*self.points.shape[:-1], self.count)
        return place.target(shape, self.points.dtype, out, *self.inputs)


def atoms(
    X: ArrayIn,
    frames: ArrayIn,
    offsets: ArrayIn,
    green: Green,
    *,
    out: ArrayOut | None = None,
    check_finite: bool = True,
    device: Device = None,
    stream: Stream = None,
) -> ArrayOut:
    """Return the (M, N) matrix ρ(A_n x_i - t_n), in the precision of `X`.

    `Network` and `correlate` multiply by this matrix and by its transpose without forming it.
    """
    place = locate(X, device, stream)
    given = Operands(place, X, frames, offsets, green)
    target = given.matrix(place, out)
    given.atoms.matrix(given.points, target, bool(check_finite), place.native)
    return place.deliver(target, out)


def correlate(
    X: ArrayIn,
    residuals: ArrayIn,
    frames: ArrayIn,
    offsets: ArrayIn,
    green: Green,
    *,
    out: ArrayOut | None = None,
    check_finite: bool = True,
    device: Device = None,
    stream: Stream = None,
) -> ArrayOut:
    """Return ``atoms(X, frames, offsets, green).T @ residuals``, without that matrix.

    Residuals shaped (M,) or (M, q) give (N,) or (N, q), in the precision of `X`.
    """
    place = locate(X, device, stream)
    given = Operands(place, X, frames, offsets, green)
    points = given.points
    values = place.read(residuals, "residuals", points.dtype)
    outputs = output_shape(values, points.shape[:-1], "residuals")
    target = place.target((given.count, *outputs), points.dtype, out, values, *given.inputs)
    given.atoms.correlate(
        points, values, math.prod(outputs), target, bool(check_finite), place.native
    )
    return place.deliver(target, out)


def project_tangent(
    frames: ArrayIn,
    directions: ArrayIn,
    *,
    out: ArrayOut | None = None,
    check_finite: bool = True,
    stream: Stream = None,
) -> ArrayOut:
    """Return the part of each direction D that is tangent to the Stiefel manifold at its frame A.

    That is D - sym(D Aᵀ) A. Both arguments are shaped (N, m, d), and the result is float64.
    """
    return _on_tangents(
        _core.project_tangent, frames, directions, "directions", out, check_finite, stream
    )


def retract(
    frames: ArrayIn,
    steps: ArrayIn,
    *,
    out: ArrayOut | None = None,
    check_finite: bool = True,
    stream: Stream = None,
) -> ArrayOut:
    """Return the frames moved by the tangent parts of `steps`, and made orthonormal again.

    This is the QR retraction. Both arguments are shaped (N, m, d), and the result is float64.
    """
    return _on_tangents(_core.retract, frames, steps, "steps", out, check_finite, stream)


def _on_tangents(
    kernel: Callable[..., None],
    frames: ArrayIn,
    vectors: ArrayIn,
    name: str,
    out: ArrayOut | None,
    check_finite: bool,
    stream: Stream,
) -> ArrayOut:
    place = locate(frames, None, stream)
    matrices, directions = read_frames(place, frames), place.read(vectors, name, FLOAT64)
    require_shape(directions, matrices.shape, name)
    target = place.target(matrices.shape, FLOAT64, out, matrices, directions)
    kernel(*matrices.shape[1:], matrices, directions, target, bool(check_finite), place.native)
    return place.deliver(target, out)
