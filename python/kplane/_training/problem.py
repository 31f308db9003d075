"""The objective on one data set, and the passes over its points."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from .._memory import Memory, Rows
from .._network import Network
from .._operators import Green
from .._running import side_by_side
from .._shapes import Float64Array
from .losses import Loss
from .model import Curvature, Model, State, inverse_root, lengths
from .moves import Moves
from .points import Points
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
        self.targets, self.shares = np.ascontiguousarray(targets, float), shares[:, None].copy()
        self.basis, self._gram_basis = self.skip.basis, memory.up(self.skip.basis.T).T
        self.points = Points(self.sites, np.float64, memory)
        fits_single = all(1e-9 < size < 1e9 for size in (self.height, self.radius))
        self._single_points = Points(self.sites, np.float32, memory) if fits_single else self.points

    @property
    def cost(self) -> "_core._Cost":
        stiffness = self.ridge * self.skip.stiffness
        return self.loss.native, self.targets, self.shares, self.basis.T, stiffness

    @property
    def most_atoms(self) -> int:
        """The representer theorem's bound. Under a ridge only the constant is free."""
        terms = self.basis.shape[1]
        return int(self.targets.shape[1] * (self.count - (min(terms, 1) if self.ridge else terms)))

    def empty_model(self) -> Model:
        planes, q = np.zeros((0, self.green.rank, self.dim + 1)), self.targets.shape[1]
        return Model(planes, np.zeros((0, q)), np.zeros((self.basis.shape[1], q)))

    def points_for(self, model: Model, state: State) -> Points:
        """Return the points in float32 if its rounding is far below the residuals."""
        rounding = np.finfo(np.float32).eps * self.height * float(np.linalg.norm(model.weights))
        residual = float(abs(state.slopes).sum())
        return self._single_points if max(rounding, 1e-13) < 1e-3 * residual else self.points

    def free_atoms(self, planes: Float64Array, weights: Float64Array) -> _core.FreeAtoms:
        return _core.FreeAtoms(self.green._native, planes, weights)

    def correlate(self, planes: Float64Array, slopes: Float64Array) -> Float64Array:
        return self.points.correlate(planes, self.green, slopes)

    def state_of(self, values: Float64Array, coefficients: Float64Array) -> State:
        return State(values, *_core.differentiate_cost(self.cost, values, coefficients))

    def evaluate(self, model: Model) -> State:
        values = self.points.evaluate(self.free_atoms(model.planes, model.weights))
        return self.state_of(values + self.basis @ model.coefficients, model.coefficients)

    def curvature(self, planes: Float64Array, state: State) -> Curvature:
        rows = self.shares * self.loss.curvature(state.values, self.targets)
        full, k = self._gram(planes, self.memory.up(np.sqrt(rows))), self.basis.shape[1]
        by_skip = full[:k, :k] + np.diagflat(self.ridge * self.skip.stiffness)
        root = inverse_root(by_skip * (1 + 1e-15 * k * np.eye(k)))
        explained = root @ full[:k, k:]
        gram = full[k:, k:] - explained.T @ explained
        return Curvature(rows, root, root.T @ explained, gram, full.diagonal()[k:].copy())

    def _gram(self, planes: Float64Array, roots: Rows) -> Float64Array:
        """Return Bᵀ B for B = roots · [basis, atoms], which is formed a block of rows at a time."""
        width, on_host = len(planes) + self.basis.shape[1], self.memory.gpu is None
        _core.require_memory(48.0 * width * width, "the Gram matrix of the atoms")
        # A block is a fraction of a second's work, so that Ctrl-C is answered.
        block = max(1024, (2**18 if on_host else 2**26) // (width + 1))

        def products(first: int) -> Rows:
            part = slice(first, first + block)
            matrix = self.points.matrix(planes, self.green, part)
            columns = np.concatenate([self._gram_basis[part], matrix], axis=1)
            columns *= roots[part]
            return columns.T @ columns

        tasks = [partial(products, first) for first in range(0, self.count, block)]
        return self.memory.down(sum(side_by_side(tasks, on_host)))

    def network(self, model: Model) -> Network:
        """Return the model for the points as they were given, with values shaped (M, q)."""
        frames, offsets = model.planes[..., :-1], model.planes[..., -1]
        skip = self.skip.polynomial(model.coefficients)
        return Network(self.green, frames, offsets + frames @ self.centre, model.weights, skip)
