"""The smoothing spline: an atom of full rank on every point, under a quadratic penalty."""

import numpy as np

from .._atoms import atoms
from .model import Model
from .problem import Problem, Sample


class Smoother:
    """Minimises the squared loss + μ · vᵀ K v / 2, with K the atoms' matrix and v ⟂ polynomials.

    Where a few noisy points sample a smooth field, this has less variance than a sparse network.
    One eigendecomposition serves every μ.
    """

    def __init__(self, problem: Problem, sample: Sample) -> None:
        sites, d = problem.sites, problem.dim
        frames = np.tile(np.eye(d), (problem.count, 1, 1))
        self._planes = np.concatenate([frames, sites[..., None]], axis=2)
        self._matrix = atoms(sites, frames, sites, problem.green)
        self._targets, self._roots = sample.targets, np.sqrt(sample.shares)[:, None]
        self._basis = self._roots * problem.skip.basis
        beyond = np.linalg.qr(self._basis, mode="complete").Q[:, self._basis.shape[1] :]
        beyond *= self._roots
        self._strengths, axes = np.linalg.eigh(beyond.T @ self._matrix @ beyond)
        self._axes = beyond @ axes

    def model(self, smoothing: float) -> Model:
        gains = 1 / (abs(self._strengths) + smoothing)
        weights = self._axes @ (gains[:, None] * (self._axes.T @ self._targets))
        coefficients = self._basis.T @ (self._roots * (self._targets - self._matrix @ weights))
        model = Model(self._planes, weights, coefficients)
        return model.only(model.sizes > 0)
