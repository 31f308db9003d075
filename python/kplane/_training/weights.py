"""The convex problem in the weights and the skip connection, for atoms that stay where they are."""

import numpy as np
from scipy.linalg import lapack

from .. import _core
from .._shapes import Float64Array
from .model import TINY, Iterate, Model, lengths, unit_rows
from .problem import Problem


def solve_weights(problem: Problem, model: Model, lam: float, steps: int = 8) -> Iterate:
    """Take proximal Newton steps, and drop the atoms whose weights come to 0."""
    state = problem.evaluate(model)
    now = Iterate(model, state, problem.curvature(model.planes, state), False)
    for step in range(steps):
        if step > 0 and not problem.loss.quadratic:
            now = now._replace(curvature=problem.curvature(now.model.planes, now.state))
        goal, gain = _newton_goal(problem, now, lam)
        before, now = now.objective(lam), _backtrack(problem, now, goal, lam)
        stake = lam * now.seminorm or before
        now = now._replace(settled=bool(gain <= 1e-4 * stake + 1e-15 * before + 1e-26))
        if before - now.objective(lam) <= 1e-6 * stake:
            break
    kept = now.model.sizes > 0
    if kept.sum() > problem.most_atoms:  # only rounding makes so many columns look independent
        roles = now.model.sizes * np.sqrt(abs(now.curvature.gram.diagonal()))
        kept = roles.argsort().argsort() >= len(roles) - problem.most_atoms
        return solve_weights(problem, now.model.only(kept), lam, steps)
    return now._replace(model=now.model.only(kept), curvature=now.curvature.only(kept))


def _newton_goal(problem: Problem, now: Iterate, lam: float) -> tuple[Model, float]:
    """Return the minimum of the quadratic model, and about how much lower that is.

    Each atom's weights are given a direction: that of `_turned`, or the best one if they are 0.
    That leaves non-negative sizes, in which the penalty is linear.
    """
    model, known = now.model, now.curvature
    skip_gradient = now.state.skip_gradient
    gradient = problem.correlate(model.planes, now.state.slopes)
    gradient -= known.coupling.T @ skip_gradient
    start = _turned(model.weights, gradient, known.gram, lam)
    sizes, pulls = lengths(start), gradient + known.gram @ (start - model.weights)
    directions = unit_rows(np.where(sizes[:, None] > 0, start, -pulls))
    slopes = lam + (directions * pulls).sum(axis=1)

    units = np.sqrt(known.squares + 1e-30 * known.squares.max(initial=0) + TINY)
    scaled = directions / units[:, None]
    tolerance = 1e-6 * lam / units.max() if len(units) else 0.0
    hessian = known.gram * (scaled @ scaled.T)
    weights = scaled * _sizes(hessian, slopes / units, tolerance, sizes * units)[:, None]
    change, skip_step = weights - model.weights, known.skip_step(skip_gradient)
    coefficients = model.coefficients - skip_step - known.coupling @ change
    rise = np.vdot(gradient, change) + lam * (lengths(weights) - model.sizes).sum()
    return Model(model.planes, weights, coefficients), (
        np.vdot(skip_step, skip_gradient) - rise
    ) / 2


def _sizes(
    hessian: Float64Array, gradient: Float64Array, tolerance: float, start: Float64Array
) -> Float64Array:
    """Rounding can make the Hessian indefinite, and the minimum run away. Damping cures that."""
    for damping in (0, 1e-11, 1e-7):
        hessian.flat[:: len(start) + 1] += damping
        sizes = _core.minimize_nonnegative(hessian, gradient, tolerance, start)
        if (sizes < 1e12 * (1 + start.max(initial=0))).all():
            return sizes
    return start


def _turned(
    weights: Float64Array, gradient: Float64Array, gram: Float64Array, lam: float
) -> Float64Array:
    """Return the minimum with ‖v‖ replaced by the paraboloid that touches it from above.

    That has the right curvature across v, so this is a Newton step for the directions.
    """
    used = lengths(weights) > 0
    if weights.shape[1] == 1 or not used.any():
        return weights
    stiffness, turned = lam / lengths(weights[used]), weights.copy()
    pulls = gradient[used] + stiffness[:, None] * weights[used]
    _, step, failed = lapack.dposv(gram[used][:, used] + np.diag(stiffness), pulls)
    turned[used] -= 0 if failed else step
    return turned


def _backtrack(problem: Problem, now: Iterate, goal: Model, lam: float) -> Iterate:
    """Return the first point on the way to `goal` that is no worse, as the step is halved."""
    state, limit = problem.evaluate(goal), now.objective(lam) * (1 + 1e-14)
    for _ in range(30):
        if (trial := now._replace(model=goal, state=state)).objective(lam) <= limit:
            return trial
        weights = (goal.weights + now.model.weights) / 2
        goal = Model(goal.planes, weights, (goal.coefficients + now.model.coefficients) / 2)
        state = problem.state_of((state.values + now.state.values) / 2, goal.coefficients)
    return now
