"""The objective on one data set, and the passes over its points."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from .. import _core
from .._atoms import atoms, correlate
from .._memory import Memory, Rows
from .._network import Network
from .._operators import Green
from .._runtime import get_num_threads
from .._shapes import Float64Array
from .losses import Loss
from .model import Curvature, Model, State, inverse_root, lengths
from .moves import Moves
from .skip import Skip, moments


class Sample(NamedTuple):
    """Points (M, d), targets (M, q), and positive shares (M,) that add up to 1, on the host."""

    X: Float64Array
    targets: Float64Array
    shares: Float64Array

    def only(self, rows: Rows) -> "Sample":
        return Sample(self.X[rows], self.targets[rows], self.shares[rows] / self.shares[rows].sum())


class Problem:
    """The cost Σ shares · loss + `ridge` · |skip connection|² / 2, and the atoms that may lower it.

    With `aligned`, frames are made of coordinate axes, and only their offsets move.
    """

    def __init__(
        self,
        sample: Sample,
        green: Green,
        loss: Loss,
        degree: int,
        memory: Memory,
        aligned: bool = False,
    ) -> None:
        X, targets, shares = sample
        self.green, self.loss, self.memory, self.ridge = green, loss, memory, 0.0
        self.count, self.dim = X.shape
        self.skip = Skip(X, shares, degree)
        self.centre, deviation = moments(X, shares)
        self.sites = (X - self.centre) * (deviation > 0)
        self.radius = float(lengths(self.sites).max())
        # About the largest value that an atom takes on the data.
        self.height = float(abs(green(self.radius * np.array([0.0, 0.5, 2.0]))).max())
        if not self.height < 1e150:
            raise ValueError(f"{green!r} overflows at the scale of X: rescale the features")
        self.moves = Moves(self.sites, shares, turning=green.rank < self.dim and not aligned)
        self.points, self.targets = memory.up(self.sites), memory.up(targets)
        self.shares, self.basis = memory.up(shares[:, None]), memory.up(self.skip.basis)
        fits_single = all(1e-9 < size < 1e9 for size in (self.height, self.radius))
        self._single_points = memory.up(self.sites, np.float32) if fits_single else self.points

    @property
    def most_atoms(self) -> int:
        """The representer theorem's bound. Under a ridge only the constant is free."""
        terms = self.basis.shape[1]
        return int(self.targets.shape[1] * (self.count - (min(terms, 1) if self.ridge else terms)))

    def empty_model(self) -> Model:
        planes, q = np.zeros((0, self.green.rank, self.dim + 1)), self.targets.shape[1]
        return Model(planes, np.zeros((0, q)), np.zeros((self.basis.shape[1], q)))

    def points_for(self, model: Model, state: State) -> Rows:
        """Return the points in float32 if its rounding is far below the residuals."""
        rounding = np.finfo(np.float32).eps * self.height * float(np.linalg.norm(model.weights))
        residual = float(abs(state.slopes).sum())
        return self._single_points if max(rounding, 1e-13) < 1e-3 * residual else self.points

    def free_atoms(self, planes: Float64Array, weights: Float64Array) -> _core.FreeAtoms:
        return _core.FreeAtoms(self.green._native, planes, weights)

    def sum_atoms(self, given: _core.FreeAtoms, points: Rows) -> Rows:
        memory = self.memory
        values = memory.empty(self.targets.shape, points.dtype)
        given.evaluate(memory.native(points), memory.native(values), memory.placement)
        return values

    def differentiate(
        self, given: _core.FreeAtoms, points: Rows, slopes: Rows
    ) -> tuple[Float64Array, Float64Array]:
        """Return the gradients of Σ slopes · values, by the planes and by the weights."""
        memory, n, q = self.memory, given.size, slopes.shape[1]
        sums = memory.empty((n * (q + self.green.rank * (self.dim + 1)),))
        arrays = map(memory.native, (points, slopes.astype(points.dtype, order="C"), sums))
        given.differentiate(next(arrays), next(arrays), next(arrays), memory.placement, None)
        sums = memory.down(sums)
        return given.pull_back(sums), sums[: n * q].reshape(n, q)

    def correlate(self, planes: Float64Array, points: Rows, slopes: Rows) -> Float64Array:
        parts = planes[..., :-1], planes[..., -1], self.green
        return self.memory.down(correlate(points, slopes, *parts, check_finite=False)).astype(float)

    def state_of(self, values: Rows, coefficients: Float64Array) -> State:
        terms, slopes = self.loss(values, self.targets)
        penalty = self.ridge * np.vdot(self.skip.stiffness * coefficients, coefficients) / 2
        cost = float((self.shares.T @ terms).sum()) + float(penalty)
        return State(values, cost, self.shares * slopes)

    def evaluate(self, model: Model) -> State:
        values = self.sum_atoms(self.free_atoms(model.planes, model.weights), self.points)
        values += self.basis @ self.memory.up(model.coefficients)
        return self.state_of(values, model.coefficients)

    def skip_gradient(self, state: State, coefficients: Float64Array) -> Float64Array:
        by_loss = self.memory.down(self.basis.T @ state.slopes)
        return by_loss + self.ridge * self.skip.stiffness * coefficients

    def curvature(self, planes: Float64Array, state: State) -> Curvature:
        rows = self.shares * self.loss.curvature(state.values, self.targets)
        full, k = self._gram(planes, np.sqrt(rows)), self.basis.shape[1]
        by_skip = full[:k, :k] + np.diagflat(self.ridge * self.skip.stiffness)
        root = inverse_root(by_skip * (1 + 1e-15 * k * np.eye(k)))
        explained = root @ full[:k, k:]
        gram = full[k:, k:] - explained.T @ explained
        return Curvature(rows, root, root.T @ explained, gram, full.diagonal()[k:].copy())

    def _gram(self, planes: Float64Array, roots: Rows) -> Float64Array:
        """Return Bᵀ B for B = roots · [basis, atoms], which is formed a block of rows at a time."""
        width, on_host = len(planes) + self.basis.shape[1], self.memory.gpu is None
        _core.require_memory(48.0 * width * width, "the Gram matrix of the atoms")
        frames, offsets = np.ascontiguousarray(planes[..., :-1]), planes[..., -1].copy()
        # A block is a fraction of a second's work, so that Ctrl-C is answered.
        block = max(1024, (2**18 if on_host else 2**26) // (width + 1))

        def products(first: int) -> Rows:
            part = slice(first, first + block)
            matrix = atoms(self.points[part], frames, offsets, self.green, check_finite=False)
            columns = np.concatenate([self.basis[part], matrix], axis=1)
            columns *= roots[part]
            return columns.T @ columns

        firsts = range(0, self.count, block)
        threads = min(get_num_threads(), len(firsts)) if on_host else 1
        if threads == 1:
            return self.memory.down(sum(map(products, firsts)))
        with ThreadPoolExecutor(threads) as pool:
            return self.memory.down(sum(pool.map(products, firsts)))

    def network(self, model: Model) -> Network:
        """Return the model for the points as they were given, with values shaped (M, q)."""
        frames, offsets = model.planes[..., :-1], model.planes[..., -1]
        skip = self.skip.polynomial(model.coefficients)
        return Network(self.green, frames, offsets + frames @ self.centre, model.weights, skip)
