"""The transform as a matrix, for SciPy's solvers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse.linalg import LinearOperator

from ._places import Shape
from ._transform import KPlaneTransform


def as_linear_operator(op: KPlaneTransform, dtype: DTypeLike) -> LinearOperator:
    precision = np.dtype(dtype)
    if precision not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, got {precision}")

    def on_columns(call: Callable[..., Any], source: Shape, target: Shape) -> Callable[..., Any]:
        def product(columns: NDArray[Any]) -> Any:
            if np.iscomplexobj(columns):
                return product(columns.real) + 1j * product(columns.imag)
            rows = np.asarray(columns, np.result_type(columns.dtype, precision)).T
            results = call(rows.reshape(rows.shape[:-1] + source))
            return results.reshape(*rows.shape[:-1], math.prod(target)).T

        return product

    volume, views = op.shape, op._shape_of("views")
    forward, adjoint = on_columns(op, volume, views), on_columns(op.adjoint, views, volume)
    shape = math.prod(views), math.prod(volume)
    return LinearOperator(shape, forward, adjoint, forward, precision, adjoint)
