"""Losses of values and targets shaped (M, q). The core has their formulas."""

import numpy as np

from .. import _core
from .._shapes import Float64Array


class Loss:
    """A convex function of the values at each point."""

    quadratic = False

    def __init__(self, kind: int, delta: float = 0.0) -> None:
        self.native = _core.Loss(kind, delta)

    def __call__(self, values: Float64Array, targets: Float64Array) -> Float64Array:
        """Return each row's loss."""
        return self.native(values, targets)[0]

    def curvature(self, values: Float64Array, targets: Float64Array) -> Float64Array:
        """Return a positive stand-in for the second derivative, shaped (M, 1)."""
        return np.ones((len(values), 1))


class Squared(Loss):
    """r² / 2."""

    quadratic = True

    def __init__(self) -> None:
        super().__init__(0)


class Huber(Loss):
    """r² / 2 up to |r| = delta, and linear beyond."""

    def __init__(self, delta: float) -> None:
        super().__init__(1, delta)
        self._delta = delta

    def curvature(self, values: Float64Array, targets: Float64Array) -> Float64Array:
        # Beyond delta the truth is 0, and delta / |r| would give a safe but slow step.
        safe = self._delta / np.maximum(abs(values - targets), self._delta)
        return np.asarray(np.where(safe < 1, 0.1 * safe, safe).mean(axis=1, keepdims=True))


class Logistic(Loss):
    """Cross-entropy. One column is the logit of class 1, and several go through a softmax."""

    def __init__(self) -> None:
        super().__init__(2)

    def curvature(self, values: Float64Array, targets: Float64Array) -> Float64Array:
        chances = self.native(values, np.zeros(values.shape))[1]
        return np.asarray((chances * (1 - chances)).max(axis=1, keepdims=True) + 1e-12)
