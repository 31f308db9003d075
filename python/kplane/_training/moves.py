"""Steps of planes, in units that change the projections of the points about equally."""

import numpy as np

from .._shapes import Float64Array

# Directions with less than this share of the mean variance are not stretched further.
_LEAST_VARIANCE = 1e-2


class Moves:
    """A linear map from steps, shaped (N, m, width), to changes of planes, (N, m, d + 1)."""

    def __init__(self, sites: Float64Array, shares: Float64Array, turning: bool) -> None:
        count, d = sites.shape
        self.turning = turning
        self.width = d + 1 if turning else 1
        self.spread = float(np.sqrt((shares @ sites**2).mean()))
        self._units = np.append(np.ones(d), self.spread)
        self._matrix: Float64Array | None = None
        if not turning:
            self._matrix = self.spread * np.eye(1, d + 1, d)
        elif count >= 2 * d and self.spread > 0:  # with fewer points the covariance is noise
            unit = sites / self.spread
            variances, axes = np.linalg.eigh(unit.T @ (shares[:, None] * unit))
            self._matrix = np.diag(self._units)
            self._matrix[:d, :d] = (axes / np.sqrt(variances + _LEAST_VARIANCE)).T

    def apply(self, steps: Float64Array) -> Float64Array:
        return steps * self._units if self._matrix is None else _times(steps, self._matrix)

    def transpose(self, changes: Float64Array) -> Float64Array:
        return changes * self._units if self._matrix is None else _times(changes, self._matrix.T)


def _times(rows: Float64Array, matrix: Float64Array) -> Float64Array:
    """One matrix product, where NumPy would make N small ones."""
    product: Float64Array = rows.reshape(-1, len(matrix)) @ matrix
    return product.reshape(*rows.shape[:2], matrix.shape[1])
