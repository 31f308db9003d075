"""Refinement: planes, weights and the skip connection move together, by L-BFGS."""

import numpy as np

from .. import _core
from .._shapes import Float64Array
from .model import TINY, Iterate, Model, inverse_root, lengths
from .problem import Problem

_HISTORY = 16
# The Gram matrix changes as the planes move, so its small eigenvalues are not to be trusted.
_DAMPING = 0.03


class _Coordinates:
    """Steps from an iterate, in units in which the objective's curvature is about 1.

    The weights are v = ‖w‖ w, so that the penalty λ‖w‖² is smooth in the roots w.
    """

    def __init__(self, problem: Problem, start: Iterate, lam: float, pinned: bool) -> None:
        model, known, sizes = start.model, start.curvature, start.model.sizes
        self._moves, self._planes = problem.moves, model.planes
        self._roots = model.weights / np.sqrt(sizes)[:, None]

        typical = np.median(known.gram.diagonal() + 1e-12 * known.squares) if start.size else 0
        stretch = 2 * np.sqrt(sizes)
        hessian = stretch[:, None] * known.gram * stretch
        hessian[np.diag_indices(start.size)] += _DAMPING * typical * stretch**2 + 2 * lam
        self._root_steps = inverse_root(hessian)
        self._reach = (not pinned) / np.sqrt(sizes**2 * typical + lam * sizes)[:, None, None]
        self._skip_steps = known.skip_root.T

        self._shape = (start.size, problem.green.rank, problem.moves.width)
        self._first = int(np.prod(self._shape))
        self._second = self._first + model.weights.size
        self.size = self._second + model.coefficients.size

    def move(self, step: Float64Array) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Return the planes, the roots, and the change of the coefficients."""
        first, second, q = self._first, self._second, self._roots.shape[1]
        return (
            self._planes + self._moves.apply(self._reach * step[:first].reshape(self._shape)),
            self._roots + self._root_steps.T @ step[first:second].reshape(-1, q),
            self._skip_steps @ step[second:].reshape(-1, q),
        )

    def pull(self, planes: Float64Array, roots: Float64Array, skip: Float64Array) -> Float64Array:
        """Return the gradient by the step, from those by the results of `move`."""
        by_planes = self._reach * self._moves.transpose(planes)
        parts = by_planes, self._root_steps @ roots, self._skip_steps.T @ skip
        return np.concatenate(parts, axis=None)


def slide(
    problem: Problem, start: Iterate, lam: float, evaluations: int, tol: float, pinned: bool = False
) -> Model:
    """Descend until ten evaluations gain less than `tol` times the penalty.

    With `pinned` the planes stay, which leaves a problem without kinks.
    """
    coordinates = _Coordinates(problem, start, lam, pinned)
    known, memory, basis = start.curvature, problem.memory, problem.basis
    points = problem.points if pinned else problem.points_for(start.model, start.state)
    # The skip connection takes back the part of the atoms that it can express.
    free = start.model.coefficients + known.coupling @ start.model.weights
    descent = _core.Lbfgs(coordinates.size, _HISTORY)
    least_gain = tol * (lam * start.seminorm or start.state.cost)
    best, lowest = start.model, [np.inf]
    for _ in range(evaluations):
        planes, roots, change = coordinates.move(descent.trial())
        norms = lengths(roots)[:, None]
        weights = norms * roots
        given = problem.free_atoms(planes, weights)
        values = problem.sum_atoms(given, points).astype(float, order="C")
        taken = known.skip_step(memory.down(basis.T @ (known.rows * values)))
        coefficients = free + change - taken
        values += basis @ memory.up(coefficients)
        state = problem.state_of(values, coefficients)
        value = state.cost + lam * float(np.vdot(roots, roots))

        if value < lowest[-1]:
            best = Model(planes, weights, coefficients)
        lowest.append(min(lowest[-1], value))
        if len(lowest) > 20 and lowest[-11] - lowest[-1] < least_gain:
            break

        by_skip = problem.skip_gradient(state, coefficients)
        slopes = state.slopes - known.rows * (basis @ memory.up(known.skip_step(by_skip)))
        by_planes, by_weights = problem.differentiate(given, points, slopes)
        along = np.einsum("nq,nq->n", by_weights, roots)[:, None] / (norms + TINY)
        by_roots = norms * by_weights + (along + 2 * lam) * roots
        if not descent.advance(value, coordinates.pull(by_planes, by_roots, by_skip)):
            break
    return best._replace(planes=problem.free_atoms(best.planes, best.weights).planes())
