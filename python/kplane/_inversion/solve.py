"""The choice of a solver and of λ, and the rule that stops a run."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from .._shapes import Float64Array
from .system import Array, System
from .tikhonov import Iterate, conjugate_gradients, projected_gradients
from .total_variation import primal_dual

# Errors on held-out views that differ by less than this share count as equal.
_SLACK = 0.03


class Model(NamedTuple):
    penalty: str
    nonnegative: bool


class Run:
    """The best iterate so far, of each member. Once it has converged, that is the last one."""

    def __init__(self, first: Iterate) -> None:
        self.volume, self.objective = first.volume.copy(), first.objective
        self.steps, self.objectives = list[int](), list[Float64Array]()
        self.change, self.converged = math.inf, False

    def record(self, iterate: Iterate) -> None:
        self.steps.append(iterate.steps)
        self.objectives.append(iterate.objective)
        better = (iterate.objective < self.objective) | self.converged
        self.objective = np.where(better, iterate.objective, self.objective)
        for member in [slice(None)] if better.all() else np.flatnonzero(better).tolist():
            self.volume[member] = iterate.volume[member]


def _iterates(
    system: System, model: Model, lam: float, start: Array, limit: int
) -> Iterator[Iterate]:
    smooth = model.penalty == "tikhonov" or lam == 0
    x = system.zeros() if start is None else start.copy()
    if smooth and not model.nonnegative:
        return conjugate_gradients(system, lam, x)
    if start is None:
        # These few steps settle the low frequencies, which are the slowest for the others.
        ridge = lam if smooth else 1e-3 * system.norm
        x = next(itertools.islice(conjugate_gradients(system, ridge, x), 6, None)).volume
    if smooth:
        return projected_gradients(system, lam, x)
    return primal_dual(system, lam, x, model.nonnegative, limit)


def solve(
    system: System,
    model: Model,
    lam: float,
    start: Array,
    tol: float,
    max_iter: int,
    watch: Callable[[Run], object],
) -> Run:
    """Go on until the last fifth of the run moves each volume by under `tol` of its norm.

    A true answer from `watch` ends the run too.
    """
    iterates = _iterates(system, model, lam, start, max_iter)
    iterate = next(iterates)
    run, anchor, due = Run(iterate), iterate.volume.copy(), 4.0
    run.record(iterate)
    largest = np.zeros(len(anchor))
    floor = 4 * float(np.finfo(system.dtype).eps)
    for iterate in iterates:
        if iterate.steps >= due:
            anchor -= iterate.volume
            squares = system.dot(iterate.volume, iterate.volume)
            largest = np.maximum(largest, squares)
            # A volume that fades to 0 is measured against what it was.
            changes = system.dot(anchor, anchor) / np.maximum(squares, 1e-6 * largest + 1e-300)
            run.change = math.sqrt(changes.max())
            run.converged = run.change <= max(
                tol * min(iterate.steps / iterate.run_up, 1) ** 2, floor
            )
            anchor[...], due = iterate.volume, 1.25 * iterate.steps + 3
        run.record(iterate)
        if watch(run) or run.converged or iterate.steps >= max_iter:
            break
    return run


def choose_lam(
    system: System, model: Model, start: Array, max_iter: int, watch: Callable[[Run], object]
) -> tuple[float, Array]:
    """Return the λ whose fit to most views best predicts the others, and that fit.

    It goes down a ladder from a λ that is too large, each fit starting from the last.
    """
    views = system.data.shape[1]
    per_view = system.roots.max(axis=(0, *range(2, system.roots.ndim)))
    used = np.flatnonzero(np.broadcast_to(system.memory.down(per_view), views))
    count, rung = len(used), 4.0
    if count < 3:
        raise ValueError(
            f'lam="auto" needs at least 3 views to hold some out, got {count}: give lam'
        )
    # Golden steps spread these evenly, whatever period the order of the views has.
    held, order = np.zeros(views), np.argsort((np.arange(count) + 0.5) * (math.sqrt(5) - 1) / 2 % 1)
    held[used[order[: max(count // 7, 1)]]] = 1
    fitted, tested = system.restricted(1 - held), system.restricted(held)

    top = 0.03 * fitted.norm
    if model.penalty == "tv":
        top = 0.03 * float(abs(fitted.transposed(fitted.data)).max()) or top
    errors, best = dict[int, float](), start
    level, direction = 0, 1
    while len(errors) < 12:
        start = solve(fitted, model, top / rung**level, start, 4e-3, max_iter, watch).volume
        residual = tested.residual(start)
        error, least = (
            float(system.dot(residual, residual).sum()),
            min(errors.values(), default=math.inf),
        )
        errors[level] = error
        if error < least:
            best = start
        if level == 1 and error > least:
            level, direction, start = 0, -1, best  # the first λ was too small already
        elif error >= (1 - _SLACK) * least:
            break
        level += direction
    # Prediction alone favours too small a λ, so take the largest that predicts about as well.
    levels = sorted(errors)
    fine = np.linspace(levels[0], levels[-1], 101)
    curve = CubicSpline(levels, np.log([errors[k] + 1e-300 for k in levels]))(fine)
    chosen = top / rung ** fine[np.argmax(curve <= curve.min() + _SLACK)]
    # All the views make the data term that much heavier.
    return float(chosen * count / (count - held.sum())), best
