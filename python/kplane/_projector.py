"""The biorthogonal projector onto polynomials."""

import functools
import math
from collections.abc import Callable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_float64, as_integer
from ._network import Network
from ._places import CPU, Shape
from ._polynomial import Polynomial
from ._shapes import Float64Array, as_shaped, grid_points, output_shape, per_feature, read_points

# From points shaped (M, d) to values shaped (M,) or (M, q).
type Function = Callable[[Float64Array], ArrayLike]


class PolynomialProjector:
    """P f = Σ ⟨m*_n, f⟩ m_n: the Taylor polynomial at 0 of f, once f is smoothed by a kernel κ.

    P keeps polynomials up to `degree`, and ignores frequencies above 1. It reads f where
    |x| ≤ 300. It works in float64 on the host. `f` may be:

    - a `Network` or a `Polynomial`, in any d;
    - a callable from (M, d) points to (M,) or (M, q) values, for d ≤ 3. The quadrature is refined
      until its error is about `tol` times the largest coefficient. `step` asks for one lattice of
      that spacing instead, which must resolve f;
    - samples on a centred grid with this `spacing`, taken as zero outside it. Leading axes become
      the outputs.
    """

    def __init__(self, d: int, degree: int) -> None:
        self._dim, self._degree = as_integer(d, "d"), as_integer(degree, "degree")
        self._native = _core.PolynomialProjector(self._dim, self._degree)

    @property
    def dim(self) -> int:
        """The number d of variables."""
        return self._dim

    @property
    def degree(self) -> int:
        """The highest degree that is kept, or -1."""
        return self._degree

    @property
    def exponents(self) -> NDArray[np.int64]:
        """The multi-indices n, shaped (K, d), in the order of `Polynomial`."""
        return self._native.exponents().reshape(-1, self._dim)

    def basis(self, X: ArrayLike) -> Float64Array:
        """Return the Taylor basis m_n(x) = xⁿ / n!, shaped (M, K)."""
        return self._at_points(self._native.basis, X)

    def duals(self, X: ArrayLike) -> Float64Array:
        """Return the dual functions m*_n = (-1)^|n| ∂ⁿκ, shaped (M, K). The first is κ."""
        return self._at_points(self._native.duals, X)

    def __call__(
        self,
        f: Function | ArrayLike,
        spacing: ArrayLike = 1.0,
        *,
        step: float | None = None,
        tol: float = 1e-6,
    ) -> Polynomial:
        """Return P f."""
        if isinstance(f, Network | Polynomial):
            return Polynomial._wrap(self._native.project(f._native), f._outputs)
        outputs, arguments = self._integrand(f, spacing, step, tol)
        return Polynomial._wrap(self._native.project(*arguments), outputs)

    def coefficients(
        self,
        f: Function | ArrayLike,
        spacing: ArrayLike = 1.0,
        *,
        step: float | None = None,
        tol: float = 1e-6,
    ) -> Float64Array:
        """Return the Taylor coefficients ⟨m*_n, f⟩ of P f, shaped (K,) or (K, q)."""
        return (self(f, spacing, step=step, tol=tol).coefficients.T * self._native.factorials()).T

    @overload
    def complement(self, f: Network) -> Network: ...
    @overload
    def complement(self, f: Polynomial) -> Polynomial: ...
    @overload
    def complement(
        self, f: Function, *, step: float | None = None, tol: float = 1e-6
    ) -> Function: ...
    @overload
    def complement(self, f: ArrayLike, spacing: ArrayLike = 1.0) -> Float64Array: ...
    def complement(
        self, f: Any, spacing: ArrayLike = 1.0, *, step: float | None = None, tol: float = 1e-6
    ) -> Any:
        """Return f - P f, in the form that f has. Samples give its samples on their grid."""
        if isinstance(f, Network):
            return Network._wrap(self._native.complement(f._native))
        if isinstance(f, Polynomial):
            return Polynomial._wrap(self._native.complement(f._native), f._outputs)
        if callable(f):
            return functools.partial(_difference, f, self(f, step=step, tol=tol))
        samples = as_float64(f, "the samples")
        part = self(samples, spacing)
        points = grid_points(samples.shape[-self._dim :], spacing).reshape(-1, self._dim)
        return samples - part(points).T.reshape(samples.shape)

    def adjoint(
        self,
        g: Function | ArrayLike,
        spacing: ArrayLike = 1.0,
        *,
        step: float | None = None,
        tol: float = 1e-6,
    ) -> Function:
        """Return the function P* g = Σ ⟨m_n, g⟩ m*_n. A callable g must fade by |x| = 300."""
        if isinstance(g, Polynomial):
            raise ValueError("g must fade, so that its moments exist, but is a polynomial")
        outputs, arguments = self._integrand(g, spacing, step, tol)
        moments = self._native.adjoint(*arguments)
        return functools.partial(self._combine_duals, moments.reshape(self._size, *outputs))

    @property
    def _size(self) -> int:
        return _core.Polynomial.monomial_count(self._dim, self._degree)

    def _combine_duals(self, moments: Float64Array, X: ArrayLike) -> Float64Array:
        return np.asarray(self.duals(X) @ moments)

    def _at_points(self, write: Callable[..., None], X: ArrayLike) -> Float64Array:
        points = read_points(CPU, as_float64(X, "X"), self._dim)
        target = CPU.target((*points.shape[:-1], self._size), points.dtype, None)
        write(points, target)
        return np.asarray(target)

    def _integrand(
        self, f: Any, spacing: ArrayLike, step: float | None, tol: float
    ) -> tuple[Shape, tuple[Any, ...]]:
        """Return the shape of f's outputs, and f as the core takes it."""
        d = self._dim
        if not callable(f):
            samples = as_float64(f, "f, unless it is callable,")
            if samples.ndim < d:
                raise ValueError(f"the samples must have a shape of {d} axes, got {samples.shape}")
            count, steps = math.prod(samples.shape[:-d]), per_feature(spacing, d, "spacing")
            return (count,) * (samples.ndim > d), (samples, count, samples.shape[-d:], steps)

        if step is not None and not as_shaped(step, (), "step") > 0:
            raise ValueError(f"step must be positive, got {step}")
        name, probes = "the result of the function", np.full((d + 2, d), 0.3)
        outputs = output_shape(as_float64(f(probes), name), (d + 2,), name)

        def evaluate(flat: Float64Array) -> Float64Array:
            return as_shaped(f(flat.reshape(-1, d)), (flat.size // d, *outputs), name)

        return outputs, (evaluate, math.prod(outputs), step or 0, float(as_shaped(tol, (), "tol")))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._dim, self._degree)

    def __repr__(self) -> str:
        return f"PolynomialProjector(d={self._dim}, degree={self._degree})"


def _difference(f: Function, part: Polynomial, X: Float64Array) -> Any:
    return f(X) - part(X)
