"""Networks of atoms with a polynomial skip connection."""

import math
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import FLOAT64, as_float64
from ._atoms import read_atoms
from ._foreign import is_lazy
from ._operators import Green
from ._places import CPU, ArrayIn, ArrayOut, CallOptions, Data, Device, Stream, locate
from ._polynomial import Polynomial
from ._shapes import Float64Array, as_shaped, output_shape, per_feature, read_points, require_shape


class Gradients(NamedTuple):
    """The network's values, and the gradients of Σ residuals · values.

    The parameters' gradients are float64 and shaped like the parameters. Those of the frames are
    tangent to the Stiefel manifold. `points` is None unless it was asked for.
    """

    values: ArrayOut
    weights: ArrayOut
    offsets: ArrayOut
    frames: ArrayOut
    points: ArrayOut | None


class ReluNetwork(NamedTuple):
    """``relu(X @ hidden_weights + hidden_biases) @ output_weights + output_biases``."""

    hidden_weights: Float64Array
    hidden_biases: Float64Array
    output_weights: Float64Array
    output_biases: Float64Array


class Network:
    """f(x) = polynomial(x) + Σ weights[n] · ρ(frames[n] @ u - offsets[n]), u = (x - shift) / scale.

    `frames` is (N, m, d) and `offsets` (N, m). `weights` is (N,), or (N, q) for q outputs. `shift`
    and `scale` are numbers or (d,). A network copies its parameters, never changes, and may be
    shared between threads. It works in the precision of the points and on their device, in
    O(M + N) memory. Its values and gradients at a Dask array of points are lazy.
    """

    def __init__(
        self,
        green: Green,
        frames: ArrayLike,
        offsets: ArrayLike,
        weights: ArrayLike,
        polynomial: Polynomial | None = None,
        *,
        shift: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
    ) -> None:
        parameters = read_atoms(
            CPU, green, as_float64(frames, "frames"), as_float64(offsets, "offsets")
        )
        n, _, d = parameters[0].shape
        weights = as_float64(weights, "weights")
        outputs = output_shape(weights, (n,), "weights")
        if not isinstance(polynomial, Polynomial | None):
            raise ValueError(f"polynomial must be a Polynomial or None, got {polynomial!r}")
        self._hold(
            _core.Network(
                _core.Atoms(green._native, d, *parameters),
                weights,
                math.prod(outputs),
                None if polynomial is None else polynomial._native,
                per_feature(shift, d, "shift"),
                per_feature(scale, d, "scale"),
                bool(outputs),
            )
        )

    def _hold(self, native: _core.Network) -> "Network":
        self._native = native
        self._dim = native.dim
        self._outputs = (native.outputs,) if native.output_axis else ()
        return self

    @classmethod
    def _wrap(cls, native: _core.Network) -> "Network":
        return cls.__new__(cls)._hold(native)

    @property
    def green(self) -> Green:
        """The activation."""
        return Green._wrap(self._native.green)

    @property
    def size(self) -> int:
        """The number N of atoms."""
        return self._native.size

    @property
    def rank(self) -> int:
        """The dimension m of the activation's argument."""
        return self._native.green.rank

    @property
    def dim(self) -> int:
        """The number d of features."""
        return self._dim

    @property
    def frames(self) -> Float64Array:
        """Shaped (N, m, d), and read-only like every parameter."""
        return self._native.frames.reshape(self.size, self.rank, self._dim)

    @property
    def offsets(self) -> Float64Array:
        """Shaped (N, m)."""
        return self._native.offsets.reshape(self.size, self.rank)

    @property
    def weights(self) -> Float64Array:
        """Shaped (N,) or (N, q)."""
        return self._native.weights.reshape(self.size, *self._outputs)

    @property
    def shift(self) -> Float64Array:
        """What is subtracted from the points before they meet the atoms, shaped (d,)."""
        return self._native.shift

    @property
    def scale(self) -> Float64Array:
        """What the shifted points are divided by, shaped (d,)."""
        return self._native.scale

    @property
    def polynomial(self) -> Polynomial | None:
        """The skip connection. It takes x itself, and has its own centre and scale."""
        native = self._native.polynomial
        return None if native is None else Polynomial._wrap(native, self._outputs)

    @property
    def seminorm(self) -> float:
        """Σ |v_n|, or Σ ‖v_n‖₂ with many outputs, where atoms that are equal count as one."""
        return self._native.seminorm()

    def __call__(
        self,
        X: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return f at points shaped (M, d), as (M,) or (M, q)."""
        if out is None and is_lazy(X):
            return self._lazily("__call__", X, (), CallOptions(out, check_finite, device, stream))
        place = locate(X, device, stream)
        points = read_points(place, X, self._dim)
        target = place.target(points.shape[:-1] + self._outputs, points.dtype, out, points)
        self._native.evaluate(points, target, bool(check_finite), place.native)
        return place.deliver(target, out)

    def gradient(
        self,
        X: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return the gradient with respect to x, shaped (M, d) or (M, q, d).

        On top of an atom, to within rounding, that atom's gradient is 0.
        """
        if out is None and is_lazy(X):
            options = CallOptions(out, check_finite, device, stream)
            return self._lazily("gradient", X, (self._dim,), options)
        place = locate(X, device, stream)
        points = read_points(place, X, self._dim)
        shape = (*points.shape[:-1], *self._outputs, self._dim)
        target = place.target(shape, points.dtype, out, points)
        self._native.gradient(points, target, None, bool(check_finite), place.native)
        return place.deliver(target, out)

    def value_and_gradient(
        self,
        X: ArrayIn,
        *,
        out: tuple[ArrayOut, ArrayOut] | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> tuple[ArrayOut, ArrayOut]:
        """Return f and its gradient from one pass."""
        if out is None and is_lazy(X):
            options = CallOptions(out, check_finite, device, stream)
            both = self._lazily("_gradient_and_value", X, (self._dim + 1,), options)
            return both[..., -1], both[..., :-1]
        place = locate(X, device, stream)
        points = read_points(place, X, self._dim)
        shape, (first, second) = points.shape[:-1] + self._outputs, _as_outs(out, 2)
        values = place.target(shape, points.dtype, first, points)
        slopes = place.target((*shape, self._dim), points.dtype, second, points, values)
        self._native.gradient(points, slopes, values, bool(check_finite), place.native)
        return place.deliver(values, first), place.deliver(slopes, second)

    def backward(
        self,
        X: ArrayIn,
        residuals: ArrayIn,
        *,
        points: bool = False,
        out: Gradients | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> Gradients:
        """Return f(X), and the gradients of Σ residuals · f(X), from one pass.

        `residuals` is shaped like f(X). The gradients are with respect to the weights, offsets and
        frames, and with `points=True` to X as well. `out` may be the result of an earlier call.
        """
        place = locate(X, device, stream)
        data = read_points(place, X, self._dim)
        seeds = place.read(residuals, "residuals", data.dtype)
        require_shape(seeds, data.shape[:-1] + self._outputs, "residuals")
        n, m, outs = self.size, self.rank, _as_outs(out, 5)
        layouts = [
            (seeds.shape, data.dtype),
            *((shape, FLOAT64) for shape in [(n, *self._outputs), (n, m), (n, m, self._dim)]),
            *([(data.shape, data.dtype)] if points else []),
        ]
        targets: list[Data] = []
        for layout, given in zip(layouts, outs, strict=False):
            targets.append(place.target(*layout, given, data, seeds, *targets))
        unwanted = [] if points else [None]
        self._native.backward(data, seeds, [*targets, *unwanted], bool(check_finite), place.native)
        return Gradients(*map(place.deliver, targets, outs), *unwanted)

    def _gradient_and_value(self, X: ArrayIn, **options: Any) -> ArrayOut:
        """Return both in one array, which is what a task of Dask's must give."""
        values, slopes = self.value_and_gradient(X, **options)
        return np.concatenate([slopes, values[..., None]], axis=-1)

    def _lazily(self, method: str, X: ArrayIn, axes: tuple[int, ...], options: CallOptions) -> Any:
        from ._dask import evaluate

        return evaluate(self, method, X, self._outputs + axes, options)

    def merged(self, tol: float = 1e-10) -> "Network":
        """Return the network with atoms that are equal up to (UA, Ut) added up.

        `tol` bounds the Euclidean distance between two aligned frames, and between their offsets.
        The first of each set of equal atoms stays, in order, unless its weight comes to 0.
        """
        return self._wrap(self._native.merged(float(as_shaped(tol, (), "tol"))))

    @classmethod
    def from_relu(
        cls,
        hidden_weights: ArrayLike,
        hidden_biases: ArrayLike,
        output_weights: ArrayLike,
        output_biases: ArrayLike = 0.0,
    ) -> "Network":
        """Return ``relu(X @ hidden_weights + hidden_biases) @ output_weights + output_biases``.

        The shapes are scikit-learn's: (d, H), (H,), then (H,) or (H, q), and a number or (q,).
        """
        hidden = as_float64(hidden_weights, "hidden_weights")
        if hidden.ndim != 2:
            raise ValueError(f"hidden_weights must have shape (d, H), got {hidden.shape}")
        d, units = hidden.shape
        biases = as_shaped(hidden_biases, (units,), "hidden_biases")
        weights = as_float64(output_weights, "output_weights")
        outputs = output_shape(weights, (units,), "output_weights")
        constants = per_feature(output_biases, math.prod(outputs), "output_biases")
        return cls._wrap(
            _core.Network.from_relu(d, hidden, biases, weights, constants, bool(outputs))
        )

    def to_relu(self) -> ReluNetwork:
        """Return the same function as a ReLU network with one hidden layer.

        This takes ``FractionalLaplacian(2).green(1)`` and a polynomial of degree at most 1. There
        is a unit for each atom, and two more for each output that has a linear part left over.
        """
        hidden, biases, weights, constants = self._native.to_relu()
        return ReluNetwork(
            hidden.reshape(self._dim, len(biases)),
            biases,
            weights.reshape(len(biases), *self._outputs),
            constants.reshape(self._outputs),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .kpn file. It replaces any old file in one step, or leaves that as it was."""
        self._native.save(_as_path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Network":
        """Read a .kpn file. One that is truncated, damaged, foreign or newer raises ValueError."""
        return cls._wrap(_core.Network.load(_as_path(path)))

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._hold(_core.Network.from_bytes(state))

    def __repr__(self) -> str:
        outputs = "".join(f", outputs={q}" for q in self._outputs)
        skip = "" if self.polynomial is None else f", polynomial of degree {self.polynomial.degree}"
        atoms = f"{self.size} atom{'s' * (self.size != 1)} of {self.green!r}"
        return f"Network({atoms}, d={self._dim}{outputs}{skip}, seminorm={self.seminorm:.6g})"


def _as_outs(out: tuple[Any, ...] | None, count: int) -> tuple[Any, ...]:
    if out is not None and not (isinstance(out, tuple) and len(out) == count):
        raise ValueError(f"out must be a tuple of {count} arrays, like the result")
    return out or (None,) * count


def _as_path(path: Any) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike) or b"\0" in os.fsencode(path):
        raise ValueError(f"path must be the name of a file, got {path!r}")
    return os.fsencode(path)
