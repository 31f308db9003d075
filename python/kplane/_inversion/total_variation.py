"""The solver of ½‖A x - b‖² + λ TV(x), with x ≥ 0 if that is wanted.

It is the primal-dual hybrid gradient method with a near-circulant metric (Ryu, Ko and Won, 2020).
Each term has a dual variable with a step of its own. The primal step is the inverse of a
convolution that bounds Σ step · KᵀK over the terms' operators K, so any steps converge. They are
balanced as the run goes, by how far each dual has moved for the movement of K x.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from .._shapes import Float64Array
from .system import Array, System, ratio
from .tikhonov import Iterate

RELAXATION = 1.7
# An iterate's objective costs a projection, so only every few are given out.
STRIDE = 5
ALPHA, GAMMA, BETA, GROWTH = 0.1, 0.1, 1.0, 1.6


class Differences:
    """Forward differences D, in the units of the finest spacing, and 0 at the far faces."""

    def __init__(self, system: System) -> None:
        spacing = system.op.spacing
        self._axes = [(j, min(spacing) / h) for j, h in enumerate(spacing)]
        waves = zip(self._axes, system.frequencies(), strict=True)
        symbol = sum((2 * factor * np.sin(w / 2)) ** 2 for (_, factor), w in waves)
        self.symbol = system.memory.up(symbol, system.dtype)

    @staticmethod
    def _ends(axis: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        whole = (slice(None),) * (1 + axis)
        return (*whole, slice(-1)), (*whole, slice(1, None))

    def forward(self, x: Array, out: Array) -> Array:
        """Write into a field whose far faces are 0."""
        for j, factor in self._axes:
            low, high = self._ends(j)
            part = np.subtract(x[high], x[low], out=out[:, j][low])
            if factor != 1:
                part *= factor
        return out

    def transposed(self, field: Array) -> Array:
        total = np.zeros_like(field[:, 0])
        for j, factor in self._axes:
            low, high = self._ends(j)
            part = field[:, j] if factor == 1 else factor * field[:, j]
            total -= part
            total[high] += part[low]
        return total

    @staticmethod
    def lengths(field: Array) -> Array:
        squares = np.einsum("bj...,bj...->b...", field, field)
        return np.sqrt(squares, out=squares)


class _PrimalDual:
    """The duals of the differences and of the bound are held divided by their steps."""

    def __init__(self, system: System, lam: float, x: Array, nonnegative: bool) -> None:
        self.system, self.lam, self.x = system, lam, x
        self.differences = Differences(system)
        self.field, self.work = system.zeros(x.ndim - 1), system.zeros(x.ndim - 1)
        self.misfit = np.zeros_like(system.data)
        self.push = np.zeros_like(x) if nonnegative else None
        slopes = self.differences.forward(x, self.work)
        typical = np.sqrt(system.dot(slopes, slopes) / (x.size / len(x)))
        self.misfit_step = np.full(len(x), ALPHA)
        self.field_step = BETA * lam / np.where(typical > 0, typical, 1e-2)
        self.push_step = GAMMA * self.field_step * nonnegative
        self.marks: list[Array] = []
        self.balance()

    def step(self) -> None:
        system, x, each = self.system, self.x, self.system.each
        move = system.residual(x)
        move -= self.misfit
        move *= each(self.misfit_step / (1 + self.misfit_step), move)
        gradient = system.transposed(_advance(self.misfit, move))

        move = self.differences.forward(x, self.work)
        move += self.field
        radius, lengths = each(self.lam / self.field_step, x), self.differences.lengths(move)
        np.maximum(lengths, radius, out=lengths)
        move *= np.divide(radius, lengths, out=lengths)[:, None]
        move -= self.field
        pull = self.differences.transposed(_advance(self.field, move))
        pull *= each(self.field_step, x)
        gradient += pull

        if self.push is not None:
            move = np.minimum(x, np.negative(self.push, out=pull), out=pull)
            move = _advance(self.push, move)
            move *= each(self.push_step, x)
            gradient += move
        x -= system.convolve(gradient, self.response)

    def iterate(self, steps: int) -> Iterate:
        system = self.system
        x = self.x if self.push is None else np.maximum(self.x, 0)
        residual = system.residual(x)
        lengths = self.differences.lengths(self.differences.forward(x, self.work))
        variation = system.memory.down(lengths.reshape((len(x), -1)).sum(1, dtype=np.float64))
        return Iterate(steps, x, system.dot(residual, residual) / 2 + self.lam * variation)

    def balance(self) -> None:
        """Set the steps from the movements since the last call."""
        system, each, x = self.system, self.system.each, self.x
        if self.marks:
            moved, misfit, field, push = self.marks
            moved -= x
            slopes = self.differences.forward(moved, self.work)
            self.misfit_step = self.misfit_step * self._gain(
                misfit, self.misfit, system.forward(moved), self.misfit_step
            )
            gain = self._gain(field, self.field, slopes)
            self.field_step, self.field = self.field_step * gain, self.field / each(gain, field)
            if push is not None:
                gain = self._gain(push, self.push, moved)
                self.push_step, self.push = self.push_step * gain, self.push / each(gain, push)
        self.marks = [a if a is None else a.copy() for a in (x, self.misfit, self.field, self.push)]
        metric = each(self.misfit_step, x) * system.envelope + each(self.push_step, x)
        self.response = RELAXATION / (metric + each(self.field_step, x) * self.differences.symbol)

    def _gain(
        self, mark: Array, dual: Array, image: Array, held: Float64Array | float = 1.0
    ) -> Float64Array:
        """Return the factor that takes a step halfway, in its logarithm, to the balanced one."""
        mark -= dual
        wanted = np.sqrt(ratio(self.system.dot(mark, mark), self.system.dot(image, image))) / held
        return np.where(wanted > 0, np.clip(np.sqrt(wanted), 0.25, 4), 1)


def _advance(dual: Array, move: Array) -> Array:
    """Move a dual, and return dual + 2 move from before that, in the memory of `move`."""
    move *= RELAXATION
    dual += move
    move *= 2 / RELAXATION - 1
    move += dual
    return move


def primal_dual(system: System, lam: float, x: Array, nonnegative: bool) -> Iterator[Iterate]:
    """Start from x, which should be near the solution, and never end."""
    method, due = _PrimalDual(system, lam, x, nonnegative), 10.0
    for steps in itertools.count(0, STRIDE):
        yield method.iterate(steps)
        # Ever rarer changes of the steps leave the method's convergence alone.
        if steps >= due:
            method.balance()
            due *= GROWTH
        for _ in range(STRIDE):
            method.step()
