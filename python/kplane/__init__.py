"""The k-plane transform in any dimension, and the networks that are optimal for it."""

import importlib
from typing import TYPE_CHECKING, Any

from . import _core
from ._atoms import atoms, correlate, project_tangent, retract
from ._axis import find_axis
from ._core import DeviceError, TooLargeError
from ._frames import frames_from_angles, sample_stiefel, spread_frames, tilt_frames
from ._native_space import Measure, NativeSpace
from ._network import Gradients, Network, ReluNetwork
from ._operators import BesselPotential, FractionalLaplacian, Green, Operator, RadialOperator
from ._phantoms import Ellipsoids, Gaussians, shepp_logan
from ._polynomial import Polynomial
from ._projector import PolynomialProjector
from ._runtime import (
    active_isa,
    available_isas,
    free_device_memory,
    get_num_threads,
    set_num_threads,
    show_config,
)
from ._transform import KPlaneTransform

if TYPE_CHECKING:
    from ._inversion.reconstruct import Reconstruction, reconstruct
    from ._training.estimators import KPlaneClassifier, KPlaneRegressor
    from ._training.fit import FitResult, fit, fit_path

# These load SciPy or scikit-learn, which takes far longer than the rest.
_ON_FIRST_USE = {
    **dict.fromkeys(["Reconstruction", "reconstruct"], "._inversion.reconstruct"),
    **dict.fromkeys(["FitResult", "fit", "fit_path"], "._training.fit"),
    **dict.fromkeys(["KPlaneClassifier", "KPlaneRegressor"], "._training.estimators"),
}

__version__ = _core.version

__all__ = [
    "BesselPotential",
    "DeviceError",
    "Ellipsoids",
    "FitResult",
    "FractionalLaplacian",
    "Gaussians",
    "Gradients",
    "Green",
    "KPlaneClassifier",
    "KPlaneRegressor",
    "KPlaneTransform",
    "Measure",
    "NativeSpace",
    "Network",
    "Operator",
    "Polynomial",
    "PolynomialProjector",
    "RadialOperator",
    "Reconstruction",
    "ReluNetwork",
    "TooLargeError",
    "active_isa",
    "atoms",
    "available_isas",
    "correlate",
    "find_axis",
    "fit",
    "fit_path",
    "frames_from_angles",
    "free_device_memory",
    "get_num_threads",
    "project_tangent",
    "reconstruct",
    "retract",
    "sample_stiefel",
    "set_num_threads",
    "shepp_logan",
    "show_config",
    "spread_frames",
    "tilt_frames",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_ON_FIRST_USE[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_FIRST_USE})
