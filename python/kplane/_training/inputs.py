"""Checks of the data and settings of a fit."""

import math
from functools import partial
from typing import Any

import numpy as np

from .._arguments import as_float64, as_integer
from .._operators import FractionalLaplacian, Green, require_green
from .._places import ArrayIn
from .._running import interruptibly
from .._shapes import Float64Array, as_shaped
from .losses import Huber, Logistic, Loss, Squared
from .problem import Sample


def as_number(value: Any, name: str, positive: bool = False) -> float:
    """Return a finite number that is not negative."""
    number = float(as_shaped(value, (), name))
    if not 0 <= number < np.inf or (positive and number == 0):
        raise ValueError(f"{name} must be finite and {'>' if positive else '>='} 0, got {value!r}")
    return number


def as_count(value: Any, name: str, least: int = 0) -> int:
    if (count := as_integer(value, name)) < least:
        raise ValueError(f"{name} must be at least {least}, got {count}")
    return count


def _as_finite(values: ArrayIn, name: str) -> Float64Array:
    array = as_float64(values, name)
    if not (finite := np.isfinite(array)).all():
        row = int(np.argwhere(np.atleast_1d(~finite))[0, 0])
        raise ValueError(
            f"{name} has NaN or infinity in row {row}: drop such rows, or fill them in"
        )
    return array


def read_data(X: ArrayIn, y: ArrayIn) -> tuple[Float64Array, Float64Array]:
    X, y = _as_finite(X, "X"), _as_finite(y, "y")
    if X.ndim != 2 or not X.size:
        raise ValueError(f"X must have shape (M, d) and not be empty, got {X.shape}")
    if y.ndim not in (1, 2) or len(y) != len(X) or not y.size:
        raise ValueError(f"y must have shape ({len(X)},) or ({len(X)}, q), got {y.shape}")
    if not 1e-100 < (largest := float(abs(X).max()) or 1) < 1e100:
        raise ValueError(f"X must be between 1e-100 and 1e100 in size, got {largest:g}: rescale it")
    return X, y


def read_weights(sample_weight: ArrayIn, count: int) -> Float64Array:
    """Return the weights, scaled exactly so that their sum cannot overflow."""
    if sample_weight is None:
        return np.ones(count)
    weights = _as_finite(sample_weight, "sample_weight")
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have shape ({count},), got {weights.shape}")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must not be negative, and its weights not all zero")
    return np.ldexp(weights, -math.frexp(weights.max())[1])


def distinct_rows(X: ArrayIn, y: ArrayIn, sample_weight: ArrayIn) -> Sample:
    """Return the rows in a fixed order, with the weights of equal ones added up.

    So a repeated row counts as a weight does, and is never on both sides of a fold.
    """
    X, y = read_data(X, y)
    weights, d = read_weights(sample_weight, len(X)), X.shape[1]
    table = np.ascontiguousarray(np.column_stack([X, y])[weights > 0]) + 0.0  # -0 becomes 0
    # As bytes, rows sort far faster than with axis=0.
    keys = table.view(f"V{table[0].nbytes}").ravel()
    unique = partial(np.unique, return_index=True, return_inverse=True)
    _, firsts, places = interruptibly(unique, keys)
    totals = np.bincount(places, weights[weights > 0])
    return Sample(table[firsts, :d], table[firsts, d:], totals / totals.sum())


def read_degree(degree: int | None, green: Green, d: int) -> int:
    require_green(green)
    if green.rank > d:
        raise ValueError(f"the rank of {green!r} must be at most the {d} features of X")
    operator = green.operator
    if degree is None:
        return operator.null_degree
    # Below the growth of ρ, η has no bound as atoms go to infinity.
    power = (
        operator.order if isinstance(operator, FractionalLaplacian) else operator.null_degree + 1
    )
    least = max(math.floor(power - green.rank), -1)
    return as_count(degree, f"for {green!r}, degree", least)


def read_labels(y: Float64Array) -> Float64Array:
    """Return the chance of class 1 as (M,), or the chance of each class as (M, q)."""
    if y.ndim == 1 and np.isin(y, (-1, 1)).all():
        return (y + 1) / 2
    if y.ndim == 1 and y.min() >= 0 and 1 < y.max() <= len(y) and (y == y.round()).all():
        return np.asarray(y[:, None] == np.arange(y.max() + 1), float)
    complete = y.size == len(y) or np.allclose(y.sum(axis=1), 1)
    if y.min() >= 0 and y.max() <= 1 and complete:
        return y if y.size == len(y) else y / y.sum(axis=1, keepdims=True)
    raise ValueError(
        "for the logistic loss, y must hold the labels 0, 1, 2, … or ±1, chances of class 1, or "
        "rows of chances that add up to 1. KPlaneClassifier takes any labels"
    )


def read_loss(name: str, delta: float) -> Loss:
    if name not in ("squared", "huber", "logistic"):
        raise ValueError(f"loss must be 'squared', 'huber' or 'logistic', got {name!r}")
    return Huber(delta) if name == "huber" else Squared() if name == "squared" else Logistic()
