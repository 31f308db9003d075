"""The native space of an operator: from functions to densities of atoms, and back."""

import functools
import math
import weakref
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_float64, as_integer
from ._atoms import Operands
from ._compress import compress
from ._network import Network
from ._operators import FractionalLaplacian, Green, Operator, require_operator
from ._places import ArrayIn, ArrayOut, CallOptions, Device, Stream, locate
from ._polynomial import Polynomial
from ._projector import PolynomialProjector
from ._shapes import Float64Array, batch_shape, grid_points
from ._transform import KPlaneTransform

# The samples of a density that `seminorm` holds at once.
_DENSITY_SIZE = 2**25


class Measure(NamedTuple):
    """Σ weights[n] · δ at the plane (frames[n], offsets[n]): the density of a network."""

    frames: Float64Array
    offsets: Float64Array
    weights: Float64Array


class NativeSpace:
    """The functions on R^d whose density u = K L R f over planes of rank m has finite mass.

    A function is a `Network`, or samples on the grid of `op`, a `KPlaneTransform` whose frames are
    the quadrature over planes. Samples must be smooth, and fade towards the edges of their grid.
    Their leading axes are a batch, which becomes the outputs of a network.
    """

    def __init__(self, operator: Operator, d: int, m: int) -> None:
        require_operator(operator)
        self._native = _core.NativeSpace(operator._native, as_integer(d, "d"), as_integer(m, "m"))
        self._green = Green._wrap(self._native.green)
        self._plans = weakref.WeakKeyDictionary[KPlaneTransform, _core.Analysis]()

    @property
    def operator(self) -> Operator:
        """The operator L."""
        return self._green.operator

    @property
    def green(self) -> Green:
        """The activation of this space's networks."""
        return self._green

    @property
    def dim(self) -> int:
        """The dimension d."""
        return self._native.dim

    @property
    def rank(self) -> int:
        """The rank m."""
        return self._green.rank

    @functools.cached_property
    def projector(self) -> PolynomialProjector:
        """The projector P onto the operator's null space."""
        return PolynomialProjector(self.dim, self.operator.null_degree)

    @property
    def offset_range(self) -> float:
        """The |t| below which `kernel` works. Only a `RadialOperator` has a finite one."""
        return self._native.offset_range

    def kernel(
        self,
        X: ArrayIn,
        frames: ArrayIn,
        offsets: ArrayIn,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut:
        """Return the (M, N) stable kernel: each atom ρ(A_n x - t_n) less its projection."""
        place = locate(X, device, stream)
        given = Operands(place, X, frames, offsets, self._green)
        target = given.matrix(place, out)
        self._native.kernel(given.atoms, given.points, target, bool(check_finite), place.native)
        return place.deliver(target, out)

    @overload
    def analyze(self, f: Network) -> Measure: ...
    @overload
    def analyze(
        self,
        f: ArrayIn,
        op: KPlaneTransform,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> ArrayOut: ...
    def analyze(
        self,
        f: Any,
        op: KPlaneTransform | None = None,
        *,
        out: ArrayOut | None = None,
        check_finite: bool = True,
        device: Device = None,
        stream: Stream = None,
    ) -> Any:
        """Return the density u, shaped like ``op(f)``. That of a network is its distinct atoms."""
        if isinstance(f, Network):
            merged = self._in_own_terms(f).merged()
            return Measure(merged.frames, merged.offsets, merged.weights)
        return self._analyze(f, self._checked(op), CallOptions(out, check_finite, device, stream))

    def seminorm(
        self, f: Network | ArrayIn, op: KPlaneTransform | None = None, *, device: Device = None
    ) -> float | Float64Array:
        """Return E_A ∫ |u| dt, over all t: the detector of `op` plays no part."""
        if isinstance(f, Network):
            return self._in_own_terms(f).seminorm
        op = self._checked(op)
        frames, m = op.frames, self.rank
        # The sum of |u| over a line needs close samples, to find where u changes sign.
        step = min(op.spacing) / (4 if m == 1 else 1)
        shadow = KPlaneTransform(op.shape, frames, op.spacing, None, step).detector_shape
        detector = [math.ceil(size * (2 if m <= 2 else 1.25)) for size in shadow]
        batch = math.prod(np.shape(f)[: -self.dim])
        chunk = max(_DENSITY_SIZE // (math.prod(detector) * max(batch, 1)), 1)
        masses = []
        for first in range(0, len(frames), chunk):
            some = frames[first : first + chunk]
            wide = KPlaneTransform(op.shape, some, op.spacing, detector, step, tol=op.tol)
            u = self._analyze(f, wide, CallOptions(device=device))
            u = u.reshape((*u.shape[:-m], math.prod(detector)))
            mass = as_float64(abs(u).sum(-1), "u")
            # Where ∫ u = 0, what is missing from that sum lies in the tails, which have one sign.
            if m < self.dim or self.operator.null_degree >= 0:
                mass += abs(as_float64(u.sum(-1), "u"))
            masses.append(mass)
        seminorm = np.concatenate(masses, -1) @ _shares(op) * step**m
        self._require_resolved(f, op, seminorm, u.dtype.itemsize)
        return _plain(seminorm)

    def norm(
        self, f: Network | ArrayIn, op: KPlaneTransform | None = None, *, device: Device = None
    ) -> float | Float64Array:
        """Return the seminorm plus the Euclidean norm of the Taylor coefficients of P f."""
        seminorm = self.seminorm(f, op, device=device)
        if isinstance(f, Network):
            return seminorm + float(np.linalg.norm(self.projector.coefficients(f)))
        coefficients = self.projector.coefficients(f, self._checked(op).spacing)
        return _plain(seminorm + np.linalg.norm(coefficients, axis=0).reshape(np.shape(seminorm)))

    def synthesize(self, u: Measure | ArrayIn, op: KPlaneTransform | None = None) -> Network:
        """Return the network f - P f of the density u, with an atom for each sample of u."""
        atoms = u if isinstance(u, Measure) else self._measure(u, self._checked(op))
        return self.projector.complement(Network(self._green, *atoms))

    def compress(
        self, network: Network, n_atoms: int, X: ArrayLike | None = None, *, seed: int | None = None
    ) -> Network:
        """Return a network of at most `n_atoms` atoms that is near to a dense one.

        Atoms are drawn in proportion to their |weights|. Their weights and the polynomial are then
        fitted at the points `X`, or by default in the ball that 99% of the weight passes through.
        """
        if not isinstance(network, Network):
            raise ValueError(f"network must be a Network, as from synthesize, got {type(network)}")
        self._require_member(network)
        return compress(network, n_atoms, X, seed)

    def to_network(
        self,
        f: ArrayIn,
        op: KPlaneTransform,
        n_atoms: int | None = None,
        *,
        seed: int | None = None,
    ) -> Network:
        """Return the samples f as a network: synthesis after analysis, plus P f.

        With `n_atoms`, it is compressed to fit over the whole grid.
        """
        measure = self._measure(self._analyze(f, self._checked(op), CallOptions()), op)
        projector = self.projector
        skip = None
        if projector.degree >= 0:
            atoms_part = projector(Network(self._green, *measure)).coefficients
            coefficients = projector(f, op.spacing).coefficients - atoms_part
            skip = Polynomial(self.dim, projector.degree, coefficients)
        dense = Network(self._green, *measure, skip)
        if n_atoms is None:
            return dense
        return compress(dense, n_atoms, None, seed, np.multiply(op.shape, op.spacing))

    def _checked(self, op: KPlaneTransform | None) -> KPlaneTransform:
        if not isinstance(op, KPlaneTransform):
            raise ValueError(f"op must be the KPlaneTransform of the samples' grid, got {op!r}")
        if not op._orthonormal:
            raise ValueError("op must have orthonormal frames, and not come from matrices")
        self._require_shape("op", len(op.detector_shape), len(op.shape))
        return op

    def _require_shape(self, name: str, m: int, d: int) -> None:
        if (m, d) != (self.rank, self.dim):
            raise ValueError(
                f"{name} must have frames of shape (..., {self.rank}, {self.dim}) for this space, "
                f"got (..., {m}, {d})"
            )

    def _require_resolved(
        self, f: ArrayIn, op: KPlaneTransform, seminorm: Float64Array, itemsize: int
    ) -> None:
        """Rounding is white noise, and the filter magnifies it most at the grid's band limit."""
        k, h, cell = self.dim - self.rank, min(op.spacing), math.prod(op.spacing)
        samples = as_float64(f, "f").reshape(*np.shape(seminorm), math.prod(op.shape))
        noise = np.finfo(f"f{itemsize}").eps * np.linalg.norm(samples, axis=-1) * math.sqrt(cell)
        area = (max(np.multiply(op.shape, op.spacing))) ** self.rank
        gain = abs(self.operator.symbol(np.pi / h)) * h ** (-k / 2)
        if np.any(noise * gain * math.sqrt(area) > 0.2 * seminorm):
            raise ValueError(
                f"at spacing {h:g}, the rounding of float{8 * itemsize} samples would make up much "
                f"of the seminorm: use {'float64, or ' * (itemsize == 4)}a coarser grid"
            )

    def _require_member(self, network: Network) -> None:
        self._require_shape("the network", network.rank, network.dim)
        if network.green.operator != self.operator:
            raise ValueError(f"the network must have atoms of {self._green}, got {network.green}")

    def _analyze(self, f: ArrayIn, op: KPlaneTransform, options: CallOptions) -> Any:
        if op not in self._plans:
            self._plans[op] = _core.Analysis(self._native, op._native)
        return op._run(self._plans[op].run, f, "volume", op._views_shape, options)

    def _measure(self, u: ArrayIn, op: KPlaneTransform) -> Measure:
        """Return the quadrature of a sampled density."""
        density, frames = as_float64(u, "the density u"), op.frames
        batch = batch_shape(density.shape, op._views_shape, "the density u")
        if not np.isfinite(density).all():
            raise ValueError("the density u must be finite")
        cells = math.prod(op.detector_shape)
        size = 8 * (density.size + len(frames) * cells * self.rank * (self.dim + 1))
        _core.require_memory(4.0 * size, "a network with an atom for each sample of the density")
        samples = grid_points(op.detector_shape, op.detector_spacing).reshape(cells, self.rank)
        offsets = (op.detector_offset[:, None] + samples).reshape(-1, self.rank)
        shares = np.repeat(_shares(op) * math.prod(op.detector_spacing), cells)
        weights = (density.reshape(*[-1] * bool(batch), len(shares)) * shares).T
        return Measure(np.repeat(frames, cells, axis=0), offsets, weights)

    def _in_own_terms(self, network: Network) -> Network:
        """Return the same atoms with this space's `green`, and with no shift or scale."""
        self._require_member(network)
        skip, degree = network.polynomial, self.operator.null_degree
        if skip is not None and skip.coefficients[math.comb(self.dim + degree, self.dim) :].any():
            raise ValueError(
                f"the network is not in this space: its polynomial has degree {skip.degree}, and "
                f"the operator's null degree is {degree}"
            )
        # Only a power keeps its shape when it is stretched, and only if it is stretched evenly.
        scale, is_power = network.scale, isinstance(self.operator, FractionalLaplacian)
        if not ((scale == 1).all() or (is_power and (self.rank == 1 or np.ptp(scale) == 0))):
            raise ValueError(
                "the network's scale takes its atoms out of this space: use it in its own "
                "coordinates, without shift and scale"
            )
        maps = network.frames / scale
        stretches = np.linalg.norm(maps[:, 0], axis=1)
        offsets = (network.offsets + maps @ network.shift) / stretches[:, None]
        ratio = network.green._native.constant / self._green._native.constant
        factors = ratio * stretches ** (self.operator.order - self.rank)
        weights = (network.weights.T * factors).T
        return Network(self._green, maps / stretches[:, None, None], offsets, weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.operator, self.dim, self.rank)

    def __repr__(self) -> str:
        return f"NativeSpace({self.operator!r}, d={self.dim}, m={self.rank})"


def _shares(op: KPlaneTransform) -> Float64Array:
    """Return the weights of the views as a mean over all frames, even where a wedge is missing."""
    frames, weights = op.frames, op.weights
    views, m, d = frames.shape
    rows = frames.reshape(-1, d)
    # A few frames of a high rank always have a direction in common.
    if 1 < m < d and views > 2 * d and np.linalg.eigvalsh(rows.T @ rows)[-1] > 0.999 * views:
        raise ValueError(
            "op must have frames in all orientations, as from spread_frames, but they all contain "
            "one direction, as in a tilt series"
        )
    return np.asarray(weights / weights.sum())


def _plain(values: Float64Array) -> float | Float64Array:
    return values if np.ndim(values) else float(values)
