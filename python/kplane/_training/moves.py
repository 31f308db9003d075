"""Steps of planes, in units that change the projections of the points about equally."""

import numpy as np

from .._shapes import Float64Array

# Directions with less than this share of the mean variance are not stretched further.
_LEAST_VARIANCE = 1e-2


class Moves:
    """A linear map from steps to changes of the rows of planes, which have d + 1 entries.

    `native` is its matrix, and whether that holds only a diagonal.
    """

    def __init__(self, sites: Float64Array, shares: Float64Array, turning: bool) -> None:
        count, d = sites.shape
        self.turning = turning
        self.spread = float(np.sqrt((shares @ sites**2).mean()))
        units = np.append(np.ones(d), self.spread)
        self.native = units[None], True
        if not turning:
            self.native = self.spread * np.eye(1, d + 1, d), False
        elif count >= 2 * d and self.spread > 0:  # with fewer points the covariance is noise
            unit, matrix = sites / self.spread, np.diag(units)
            variances, axes = np.linalg.eigh(unit.T @ (shares[:, None] * unit))
            matrix[:d, :d] = (axes / np.sqrt(variances + _LEAST_VARIANCE)).T
            self.native = matrix, False
