"""Refinement: planes, weights and the skip connection move together, by L-BFGS."""

import numpy as np

from .. import _core
from .model import Iterate, Model, inverse_root
from .problem import Problem

# The Gram matrix changes as the planes move, so its small eigenvalues are not to be trusted.
_DAMPING = 0.03


def slide(
    problem: Problem, start: Iterate, lam: float, evaluations: int, tol: float, pinned: bool = False
) -> Model:
    """Descend until ten evaluations gain less than `tol` times the penalty.

    With `pinned` the planes stay, which leaves a problem without kinks. The units of the steps are
    chosen here, and cpp/src/training/slide.hpp describes them.
    """
    model, known, sizes = start.model, start.curvature, start.model.sizes
    typical = np.median(known.gram.diagonal() + 1e-12 * known.squares) if start.size else 0
    stretch = 2 * np.sqrt(sizes)
    hessian = stretch[:, None] * known.gram * stretch
    hessian.flat[:: start.size + 1] += _DAMPING * typical * stretch**2 + 2 * lam
    reach = (not pinned) / np.sqrt(sizes**2 * typical + lam * sizes)
    coordinates = [
        model.planes,
        reach.repeat(problem.green.rank)[:, None],
        model.weights / np.sqrt(sizes)[:, None],
        inverse_root(hessian),
        model.coefficients + known.coupling @ model.weights,
        known.skip_root,
        known.rows,
    ]
    points = problem.points if pinned else problem.points_for(model, start.state)
    setting = problem.green._native, points, problem.cost, problem.moves.native
    least_gain = tol * (lam * start.seminorm or start.state.cost)
    end = _core.slide(*setting, coordinates, lam, evaluations, least_gain)
    return model if end is None else Model(end[0].reshape(model.planes.shape), *end[1:])
