"""Solvers of ½‖A x - b‖² + ½ λ ‖x‖². Each starts from x, which it may change, and never ends."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._shapes import Float64Array
from .system import Array, System, ratio


class Iterate(NamedTuple):
    """The volume is valid until the solver goes on.

    `run_up` is how many steps the solver takes to gather speed. Before that, a small movement says
    little about how near the solution is.
    """

    steps: int
    volume: Array
    objective: Float64Array
    run_up: float


def _objective(system: System, lam: float, x: Array, residual: Array) -> Float64Array:
    return (system.dot(residual, residual) + lam * system.dot(x, x)) / 2


def conjugate_gradients(system: System, lam: float, x: Array) -> Iterator[Iterate]:
    """Preconditioned by the convolution that is near AᵀA + λ."""
    dot, each = system.dot, system.each
    # With λ = 0, only the plain gradient stays out of A's null space.
    precondition = system.convolution(1 / (system.symbol + lam)) if lam > 0 else lambda v: v
    residual = system.residual(x)
    direction, before = np.zeros_like(x), np.zeros(len(x))
    for steps in itertools.count():
        yield Iterate(steps, x, _objective(system, lam, x, residual), 10)
        gradient = system.transposed(residual)
        gradient += lam * x
        smoothed = precondition(gradient)
        size = dot(gradient, smoothed)
        direction *= each(ratio(size, before), x)
        direction += smoothed
        views, before = system.forward(direction), size
        # This step is the best along the direction even when rounding has spoilt conjugacy.
        step = ratio(dot(gradient, direction), dot(views, views) + lam * dot(direction, direction))
        x -= each(step, x) * direction
        residual -= each(step, views) * views


def projected_gradients(system: System, lam: float, x: Array) -> Iterator[Iterate]:
    """For x ≥ 0: Nesterov's acceleration, which restarts when the momentum points uphill."""
    dot, each = system.dot, system.each
    step = 1 / (system.norm + lam)
    run_up = 2 / max(step * lam, 5e-5) ** 0.5
    x = np.maximum(x, 0)
    residual = system.residual(x)
    ahead, residual_ahead, pace = x, residual, np.ones(len(x))
    for steps in itertools.count():
        yield Iterate(steps, x, _objective(system, lam, x, residual), run_up)
        moved = system.transposed(residual_ahead)
        moved *= -step
        moved += (1 - step * lam) * ahead
        np.maximum(moved, 0, out=moved)
        change, new_residual = moved - x, system.residual(moved)
        pace = np.where(dot(ahead - moved, change) > 0, 1, pace)
        new_pace = 0.5 + np.sqrt(0.25 + pace**2)
        momentum = (pace - 1) / new_pace
        ahead = moved + each(momentum, x) * change
        residual_ahead = new_residual + each(momentum, residual) * (new_residual - residual)
        x, residual, pace = moved, new_residual, new_pace
