"""What the solver's pieces pass to one another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from .._shapes import Float64Array

TINY = 1e-300


def lengths(rows: Float64Array) -> Float64Array:
    """Return the Euclidean norms along the last axis."""
    result: Float64Array = np.sqrt(np.einsum("...j,...j->...", rows, rows))
    return result


def unit_rows(rows: Float64Array) -> Float64Array:
    """Return each row of a matrix divided by its norm. Zero rows stay zero."""
    return rows / (lengths(rows)[:, None] + 1e-150)  # squares underflow below that


def inverse_root(matrix: Float64Array) -> Float64Array:
    """Return R with Rᵀ R = matrix⁻¹, for a matrix that is positive definite up to rounding."""
    if not matrix.size:
        return matrix
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        return np.asarray(np.diag(abs(matrix.diagonal()) ** -0.5))
    return np.asarray(lapack.dtrtri(factor, lower=True)[0])


class Model(NamedTuple):
    """A function of the centred points. A plane is a frame with its offset as a last column."""

    planes: Float64Array  # (N, m, d + 1)
    weights: Float64Array  # (N, q)
    coefficients: Float64Array  # (K, q), in the skip connection's basis

    @property
    def sizes(self) -> Float64Array:
        return lengths(self.weights)

    def only(self, kept: NDArray[np.bool_]) -> "Model":
        return Model(self.planes[kept], self.weights[kept], self.coefficients)

    def extended(self, planes: Float64Array) -> "Model":
        """Return the same function, with more atoms whose weights are 0."""
        weights = np.vstack([self.weights, np.zeros((len(planes), self.weights.shape[1]))])
        return Model(np.concatenate([self.planes, planes]), weights, self.coefficients)


def average(models: list[Model], shares: list[float]) -> Model:
    """Return Σ share · model, for models of one problem."""
    return Model(
        np.concatenate([model.planes for model in models]),
        np.vstack([share * model.weights for model, share in zip(models, shares, strict=True)]),
        np.tensordot(shares, [model.coefficients for model in models], 1),
    )


class State(NamedTuple):
    """A model's values, its cost, and that cost's gradients by the values and the coefficients."""

    values: Float64Array
    cost: float
    slopes: Float64Array
    skip_gradient: Float64Array


class Curvature(NamedTuple):
    """A Hessian of the cost, the same for every output, with the skip connection eliminated."""

    rows: Float64Array  # (M, 1): by the values
    skip_root: Float64Array  # (K, K): the inverse root of that by the coefficients
    coupling: Float64Array  # (K, N): the coefficients that best stand in for each atom
    gram: Float64Array  # (N, N): by the weights, while the coefficients follow them
    squares: Float64Array  # (N,): its diagonal if they did not

    def only(self, kept: NDArray[np.bool_]) -> "Curvature":
        parts = self.coupling[:, kept], self.gram[kept][:, kept], self.squares[kept]
        return Curvature(self.rows, self.skip_root, *parts)

    def skip_step(self, gradient: Float64Array) -> Float64Array:
        """Return the inverse of the coefficients' Hessian, times a gradient."""
        step: Float64Array = self.skip_root.T @ (self.skip_root @ gradient)
        return step


class Iterate(NamedTuple):
    """A model without idle atoms, and what is known at it."""

    model: Model
    state: State
    curvature: Curvature
    settled: bool  # whether a Newton step would gain next to nothing

    @property
    def size(self) -> int:
        return len(self.model.planes)

    @property
    def seminorm(self) -> float:
        return float(self.model.sizes.sum())

    def objective(self, lam: float) -> float:
        return self.state.cost + lam * self.seminorm
