"""The solver of ½‖A x - b‖² + λ TV(x), with x ≥ 0 if that is wanted.

It is the primal-dual hybrid gradient method with a near-circulant metric (Ryu, Ko and Won, 2020).
Each term has a dual variable with a step of its own. The primal step is the inverse of a
convolution that bounds Σ step · KᵀK over the terms' operators K, so any steps converge. They are
balanced as the run goes, by how far each dual has moved for the movement of K x.
"""

from collections.abc import Iterator

import numpy as np

from .._shapes import Float64Array
from .system import Array, System, ratio
from .tikhonov import Iterate

RELAXATION = 1.8
# An iterate's objective costs a projection, so only every few are given out.
STRIDE = 5
# The movement of a large dual is judged from this many of its entries.
SAMPLE = 2**16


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

    def add_transposed(self, field: Array, total: Array) -> None:
        """It changes the field."""
        for j, factor in self._axes:
            low, high = self._ends(j)
            part = field[:, j]
            if factor != 1:
                part *= factor
            total -= part
            total[high] += part[low]

    @staticmethod
    def lengths(field: Array, out: Array) -> Array:
        np.square(field[:, 0], out=out)
        for j in range(1, field.shape[1]):
            out += np.square(field[:, j])
        return np.sqrt(out, out=out)


class _PrimalDual:
    """The duals of the differences and of the bound are held divided by their steps."""

    def __init__(self, system: System, lam: float, x: Array, nonnegative: bool) -> None:
        self.system, self.lam, self.x = system, lam, x
        self.differences = Differences(system)
        self.field, self.work = system.zeros(x.ndim - 1), system.zeros(x.ndim - 1)
        self.misfit, self.spare = np.zeros_like(system.data), system.zeros()
        self.push = np.zeros_like(x) if nonnegative else None
        slopes = self.differences.forward(x, self.work)
        typical = np.sqrt(system.dot(slopes, slopes) / (x.size / len(x)))
        self.misfit_step, peak = np.full(len(x), 0.05), float(system.envelope.max())
        self.field_step = 2 * lam / np.where(typical > 0, typical, 1e-2)
        # Beyond this the differences rule all frequencies but 0, which their rounding would swamp.
        self.longest = max(x.shape[1:]) ** 2 * peak * 0.01
        self.field_step = np.minimum(self.field_step, self.longest)
        self.push_step = np.minimum(self.field_step, peak) * nonnegative
        self.marks: list[Array] = []
        self.balance()

    def step(self) -> None:
        gradient = self._step_misfit()
        self.differences.add_transposed(self._step_field(), gradient)
        if self.push is not None:
            move = np.negative(self.push, out=self.spare)
            move = _advance(self.push, np.minimum(self.x, move, out=move))
            move *= self.system.each(self.push_step, move)
            gradient += move
        self.x -= self.precondition(gradient)

    def _step_misfit(self) -> Array:
        move = self.system.residual(self.x)
        move -= self.misfit
        move *= self.system.each(self.misfit_step / (1 + self.misfit_step), move)
        return self.system.transposed(_advance(self.misfit, move))

    def _step_field(self) -> Array:
        move = self.differences.forward(self.x, self.work)
        move += self.field
        radius = self.system.each(self.lam / self.field_step, self.x)
        lengths = self.differences.lengths(move, self.spare)
        np.maximum(lengths, radius, out=lengths)
        move *= np.divide(radius, lengths, out=lengths)[:, None]
        move -= self.field
        move = _advance(self.field, move)
        move *= self.system.each(self.field_step, move)
        return move

    def iterate(self, steps: int) -> Iterate:
        system = self.system
        x = self.x if self.push is None else np.maximum(self.x, 0)
        residual = system.residual(x)
        lengths = self.differences.lengths(self.differences.forward(x, self.work), self.spare)
        variation = system.memory.down(lengths.reshape((len(x), -1)).sum(1, dtype=np.float64))
        return Iterate(steps, x, system.dot(residual, residual) / 2 + self.lam * variation, 60)

    def balance(self) -> None:
        """Set the steps from the movements since the last call."""
        system, each, x = self.system, self.system.each, self.x
        if self.marks:
            moved, misfit, field, push = self.marks
            moved -= x
            gain = self._gain(misfit, self.misfit, system.forward(moved), self.misfit_step)
            self.misfit_step = self.misfit_step * gain
            gain = self._gain(field, self.field, self.differences.forward(moved, self.work))
            gain = np.minimum(gain, self.longest / self.field_step)
            self.field_step = self.field_step * gain
            self.field /= each(gain, self.field)
            if self.push is not None:
                gain = self._gain(push, self.push, moved)
                self.push_step = self.push_step * gain
                self.push /= each(gain, x)
        duals = self.misfit, self.field, self.push
        self.marks = [x.copy(), *(None if a is None else _sample(a).copy() for a in duals)]
        metric = each(self.misfit_step, x) * system.envelope + each(self.push_step, x)
        metric = metric + each(self.field_step, x) * self.differences.symbol
        self.precondition = system.convolution(RELAXATION / metric)

    def _gain(
        self, mark: Array, dual: Array, image: Array, held: Float64Array | float = 1.0
    ) -> Float64Array:
        """Return the factor that takes a step halfway, in its logarithm, to the balanced one."""
        mark -= _sample(dual)
        squares = self.system.dot(mark, mark) * (dual.size / mark.size)
        wanted = np.sqrt(ratio(squares, self.system.dot(image, image))) / held
        return np.where(wanted > 0, np.clip(np.sqrt(wanted), 0.25, 4), 1)


def _sample(array: Array) -> Array:
    """Return entries of each member that lie an odd number apart, and so in no one column."""
    rows = array.reshape((array.shape[0], -1))
    return rows[:, :: rows.shape[1] // SAMPLE | 1]


def _advance(dual: Array, move: Array) -> Array:
    """Move a dual, and return dual + 2 move from before that, in the memory of `move`."""
    move *= RELAXATION
    dual += move
    move *= 2 / RELAXATION - 1
    move += dual
    return move


def primal_dual(
    system: System, lam: float, x: Array, nonnegative: bool, limit: int
) -> Iterator[Iterate]:
    """Start from x, which should be near the solution, and go on for `limit` steps."""
    method, due = _PrimalDual(system, lam, x, nonnegative), 10.0
    for steps in range(limit):
        if steps % STRIDE == 0:
            yield method.iterate(steps)
        # Ever rarer changes of the steps leave the method's convergence alone.
        if steps >= due:
            method.balance()
            due *= 1.6
        method.step()
    yield method.iterate(limit)
