"""The skip connection: polynomials, in a basis that is orthonormal on the data."""

import math
from functools import partial

import numpy as np

from .._polynomial import Polynomial
from .._running import interruptibly
from .._shapes import Float64Array

MAX_MONOMIALS = 2000


def moments(X: Float64Array, shares: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return each column's mean and deviation. That of a column constant to rounding is 0."""
    mean = X[0] + shares @ (X - X[0])
    largest = abs(X - mean).max(axis=0)
    varies = largest > 8 * np.finfo(float).eps * abs(mean)
    unit = np.where(varies, largest, 1)  # so that squares cannot overflow
    return mean, varies * unit * np.sqrt(shares @ ((X - mean) / unit) ** 2)


class Skip:
    """`basis` is (M, K), for the K dimensions that the polynomials have on the data.

    A ridge on the standardised monomials is Σ stiffness · coefficients² in this basis.
    """

    def __init__(self, X: Float64Array, shares: Float64Array, degree: int) -> None:
        self._degree, d = degree, X.shape[1]
        if degree > 1 and (count := math.comb(d + degree, d)) > MAX_MONOMIALS:
            raise ValueError(
                f"a polynomial of degree {degree} in {d} features has {count} monomials, and the "
                f"limit is {MAX_MONOMIALS}. Pass a lower degree: degree=1 suits an operator whose "
                "order is below the rank plus 2, such as FractionalLaplacian(m + 1).green(m)"
            )
        self._centre, deviation = moments(X, shares)
        self._scale = np.where(deviation > 0, deviation, np.maximum(abs(self._centre), 1))
        monomials = np.asarray(self._polynomial(None).basis(X), float)
        self._to_monomials, self.stiffness = np.zeros((0, 0)), np.zeros((0, 1))
        if degree >= 0:
            self._orthonormalise(monomials[:, 1:], shares)
        self.basis = (self._to_monomials.T @ monomials.T).T  # each function contiguous

    def _orthonormalise(self, monomials: Float64Array, shares: Float64Array) -> None:
        means = shares @ monomials
        centred = np.sqrt(shares)[:, None] * (monomials - means)
        triangle = interruptibly(partial(np.linalg.qr, mode="r"), centred)
        _, sizes, axes = np.linalg.svd(triangle, full_matrices=False)
        # Features far from the origin carry their rounding into the standardised ones.
        rounding = np.finfo(float).eps * (abs(self._centre) / self._scale).max()
        kept = sizes > max(1e-10, min(100 * rounding, 1e-4)) * sizes.max(initial=1)
        columns = axes[kept].T / sizes[kept]
        constant = np.eye(len(means) + 1, 1)
        self._to_monomials = np.hstack([constant, np.vstack([-means @ columns, columns])])
        self.stiffness = np.append(0, sizes[kept] ** -2)[:, None]

    def polynomial(self, coefficients: Float64Array) -> Polynomial | None:
        """Return the polynomial with these coefficients in `basis`."""
        return self._polynomial(self._to_monomials @ coefficients) if self._degree >= 0 else None

    def _polynomial(self, coefficients: Float64Array | None) -> Polynomial:
        d = len(self._centre)
        return Polynomial(d, self._degree, coefficients, centre=self._centre, scale=self._scale)
