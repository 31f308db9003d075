"""Losses. Each takes values and targets shaped (M, q), in any memory."""

from typing import Protocol

import numpy as np

from .._memory import Rows


class Loss(Protocol):
    """A convex function of the values at each point."""

    quadratic: bool

    def __call__(self, values: Rows, targets: Rows) -> tuple[Rows, Rows]:
        """Return terms whose sum over each row is its loss, and the derivatives."""

    def curvature(self, values: Rows, targets: Rows) -> Rows:
        """Return a positive stand-in for the second derivative, shaped (M, 1)."""


class Squared:
    """r² / 2."""

    quadratic = True

    def __call__(self, values: Rows, targets: Rows) -> tuple[Rows, Rows]:
        residuals = values - targets
        return 0.5 * residuals * residuals, residuals

    def curvature(self, values: Rows, targets: Rows) -> Rows:
        return np.ones_like(values[:, :1])


class Huber:
    """r² / 2 up to |r| = delta, and linear beyond."""

    quadratic = False

    def __init__(self, delta: float) -> None:
        self.delta = delta

    def __call__(self, values: Rows, targets: Rows) -> tuple[Rows, Rows]:
        residuals = values - targets
        slopes = np.clip(residuals, -self.delta, self.delta)
        return slopes * (residuals - 0.5 * slopes), slopes

    def curvature(self, values: Rows, targets: Rows) -> Rows:
        # Beyond delta the truth is 0, and delta / |r| would give a safe but slow step.
        safe = self.delta / np.maximum(abs(values - targets), self.delta)
        return np.where(safe < 1, 0.1 * safe, safe).mean(axis=1, keepdims=True)


class Logistic:
    """Cross-entropy. One column is the logit of class 1, and several go through a softmax."""

    quadratic = False

    def __call__(self, values: Rows, targets: Rows) -> tuple[Rows, Rows]:
        total = self._log_partition(values)
        slopes = np.exp(values - total) - targets
        if values.shape[1] == 1:
            return total - targets * values, slopes
        return targets * (total - values), slopes

    def curvature(self, values: Rows, targets: Rows) -> Rows:
        chances = np.exp(values - self._log_partition(values))
        return (chances * (1 - chances)).max(axis=1, keepdims=True) + 1e-12

    @staticmethod
    def _log_partition(values: Rows) -> Rows:
        if values.shape[1] == 1:
            return np.logaddexp(values, 0.0)
        top = values.max(axis=1, keepdims=True)
        return top + np.log(np.exp(values - top).sum(axis=1, keepdims=True))
