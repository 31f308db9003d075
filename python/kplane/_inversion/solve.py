"""The choice of a solver and of λ, and the rule that stops a run."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._shapes import Float64Array
from .system import Array, System
from .tikhonov import Iterate, conjugate_gradients, projected_gradients
from .total_variation import primal_dual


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


def _iterates(system: System, model: Model, lam: float, start: Array) -> Iterator[Iterate]:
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
    return primal_dual(system, lam, x, model.nonnegative)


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
    iterates = _iterates(system, model, lam, start)
    iterate = next(iterates)
    run, anchor, due = Run(iterate), iterate.volume.copy(), 4.0
    run.record(iterate)
    largest = np.zeros(len(anchor))
    tol = max(tol, 4 * float(np.finfo(system.dtype).eps))
    for iterate in iterates:
        if iterate.steps >= due:
            anchor -= iterate.volume
            squares = system.dot(iterate.volume, iterate.volume)
            largest = np.maximum(largest, squares)
            # A volume that fades to 0 is measured against what it was.
            changes = system.dot(anchor, anchor) / np.maximum(squares, 1e-6 * largest + 1e-300)
            run.change = math.sqrt(changes.max())
            run.converged = run.change <= tol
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
    count, rung = system.data.shape[1], 4.0
    if count < 3:
        raise ValueError(
            f'lam="auto" needs at least 3 views to hold some out, got {count}: give lam'
        )
    # Golden steps spread these evenly, whatever period the order of the views has.
    held = np.zeros(count)
    held[
        np.argsort((np.arange(count) + 0.5) * (math.sqrt(5) - 1) / 2 % 1)[: max(count // 7, 1)]
    ] = 1
    fitted, tested = system.restricted(1 - held), system.restricted(held)

    lam = 0.1 * fitted.norm
    if model.penalty == "tv":
        lam = (
            0.03 * float(abs(fitted.transposed(fitted.data)).max()) * max(system.op.shape) ** 0
            or lam
        )
    lams, errors, best = list[float](), list[float](), start
    while len(lams) < 12:
        start = solve(fitted, model, lam, start, 1e-2, max_iter, watch).volume
        residual = tested.residual(start)
        lams.append(lam)
        errors.append(float(system.dot(residual, residual).sum()))
        if errors[-1] <= min(errors):
            best = start
        if (
            len(errors) > 1
            and errors[-1] > 0.99 * errors[-2]
            and (len(errors) > 3 or errors[-1] > 1.01 * errors[-2])
        ):
            break
        lam /= rung
    k = int(np.argmin(errors))
    if 0 < k < len(errors) - 1:
        above, here, below = errors[k - 1 : k + 2]
        lams[k] /= rung ** ((above - below) / (2 * (above + below - 2 * here) or 1))
    # All the views make the data term that much heavier.
    return lams[k] * count / (count - held.sum()), best
