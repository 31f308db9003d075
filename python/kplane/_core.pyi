from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._places import Data

_Doubles = NDArray[np.float64]

version: str

class TooLargeError(ValueError, MemoryError): ...
class DeviceError(RuntimeError): ...

class Placement:
    def __init__(self, device: int, stream: int, staged: bool, /) -> None: ...

class DeviceArray:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]  # of data that is float32 or float64
    kind: str
    itemsize: int
    dense: bool
    writeable: bool
    def __init__(self, capsule: object, /) -> None: ...
    def overlaps(self, other: DeviceArray, /) -> bool: ...

class DeviceInfo:
    name: str
    major: int
    minor: int
    memory: float

class CudaReport:
    runtime_version: int
    driver_version: int
    architectures: str
    devices: list[DeviceInfo]
    device_problem: str
    cufft: str

def current_device() -> int: ...
def free_device_memory() -> None: ...
def set_num_threads(n: int, /) -> None: ...
def get_num_threads() -> int: ...
def available_isas() -> list[str]: ...
def active_isa() -> str: ...
def frame_values(n: int, m: int, d: int, /) -> int: ...
def sample_stiefel(n: int, m: int, d: int, seed: int, out: Data, where: Placement, /) -> None: ...
def spread_frames(n: int, m: int, d: int, /) -> NDArray[np.float64]: ...
def frames_from_angles(radians: NDArray[np.float64], /) -> NDArray[np.float64]: ...
def tilt_frames(radians: NDArray[np.float64], /) -> NDArray[np.float64]: ...

class Transform:
    def __init__(
        self,
        shape: tuple[int, ...],
        rank: int,
        frames: _Doubles,
        spacing: _Doubles,
        detector_shape: tuple[int, ...],
        detector_spacing: _Doubles,
        detector_offset: _Doubles,
        weights: _Doubles,
        tol: float,
        /,
    ) -> None: ...
    def frames(self) -> _Doubles: ...
    def spacing(self) -> list[float]: ...
    def detector_shape(self) -> list[int]: ...
    def detector_spacing(self) -> list[float]: ...
    def detector_offset(self) -> _Doubles: ...
    def weights(self) -> _Doubles: ...
    def period(self) -> list[int]: ...
    def forward(
        self, data: Data, out: Data, batch: int, check: bool, where: Placement, /
    ) -> None: ...
    def adjoint(
        self, data: Data, out: Data, batch: int, check: bool, where: Placement, /
    ) -> None: ...
    def backproject(
        self, data: Data, out: Data, batch: int, check: bool, where: Placement, /
    ) -> None: ...
    def backproject_at(
        self, data: Data, out: Data, batch: int, check: bool, where: Placement, points: Data, /
    ) -> None: ...
    def filter(
        self,
        data: Data,
        out: Data,
        batch: int,
        check: bool,
        where: Placement,
        window: str | None,
        /,
    ) -> None: ...
    def fbp(
        self,
        data: Data,
        out: Data,
        batch: int,
        check: bool,
        where: Placement,
        window: str | None,
        /,
    ) -> None: ...
    def fbp_adjoint(
        self,
        data: Data,
        out: Data,
        batch: int,
        check: bool,
        where: Placement,
        window: str | None,
        /,
    ) -> None: ...

class Operator:
    kind: int
    order: float
    null_degree: int
    samples: _Doubles
    @staticmethod
    def fractional_laplacian(order: float, /) -> Operator: ...
    @staticmethod
    def bessel_potential(order: float, /) -> Operator: ...
    @staticmethod
    def radial(samples: _Doubles, null_degree: int, /) -> Operator: ...
    @staticmethod
    def symbol_frequencies() -> _Doubles: ...
    def symbol(self, frequencies: _Doubles, /) -> _Doubles | float: ...

class Green:
    operator: Operator
    rank: int
    normalized: bool
    def __init__(self, operator: Operator, rank: int, normalized: bool, /) -> None: ...
    def evaluate(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...
    def derivative(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...

class Atoms:
    def __init__(self, green: Green, dim: int, frames: Data, offsets: Data, /) -> None: ...
    def matrix(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...
    def correlate(
        self, x: Data, residuals: Data, outputs: int, out: Data, check: bool, where: Placement, /
    ) -> None: ...

# Not a subclass in fact, but it has the same methods.
class DeviceAtoms(Atoms): ...

class Polynomial:
    dim: int
    degree: int
    outputs: int
    monomials: int
    coefficients: _Doubles
    centre: _Doubles
    scale: _Doubles
    def __init__(
        self,
        dim: int,
        degree: int,
        outputs: int,
        coefficients: _Doubles,
        centre: _Doubles,
        scale: _Doubles,
        /,
    ) -> None: ...
    @staticmethod
    def monomial_count(dim: int, degree: int, /) -> int: ...
    def basis(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...
    def evaluate(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...
    def gradient(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...
    def exponents(self) -> NDArray[np.int64]: ...

class Network:
    green: Green
    size: int
    dim: int
    outputs: int
    output_axis: bool
    frames: _Doubles
    offsets: _Doubles
    weights: _Doubles
    shift: _Doubles
    scale: _Doubles
    polynomial: Polynomial | None
    def __init__(
        self,
        atoms: Atoms,
        weights: _Doubles,
        outputs: int,
        polynomial: Polynomial | None,
        shift: _Doubles,
        scale: _Doubles,
        output_axis: bool,
        /,
    ) -> None: ...
    def evaluate(self, data: Data, out: Data, check: bool, where: Placement, /) -> None: ...
    def gradient(
        self, x: Data, out: Data, values: Data | None, check: bool, where: Placement, /
    ) -> None: ...
    def backward(
        self, x: Data, residuals: Data, out: list[Data | None], check: bool, where: Placement, /
    ) -> None: ...
    def seminorm(self) -> float: ...
    def merged(self, tolerance: float, /) -> Network: ...
    @staticmethod
    def from_relu(
        dim: int,
        hidden_weights: _Doubles,
        hidden_biases: _Doubles,
        output_weights: _Doubles,
        output_biases: _Doubles,
        output_axis: bool,
        /,
    ) -> Network: ...
    def to_relu(self) -> tuple[_Doubles, _Doubles, _Doubles, _Doubles]: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Network: ...
    def save(self, path: bytes, /) -> None: ...
    @staticmethod
    def load(path: bytes, /) -> Network: ...

class FreeAtoms:
    def __init__(self, green: Green, planes: _Doubles, weights: _Doubles, /) -> None: ...
    @property
    def size(self) -> int: ...
    def planes(self) -> _Doubles: ...
    def evaluate(self, points: Data, values: Data, where: Placement, /) -> None: ...
    def differentiate(self, x: Data, residuals: Data, sums: Data, where: Placement, /) -> None: ...
    def pull_back(self, sums: _Doubles, /) -> _Doubles: ...

class Lbfgs:
    def __init__(self, size: int, memory: int, /) -> None: ...
    def trial(self) -> _Doubles: ...
    def advance(self, value: float, gradient: _Doubles, /) -> bool: ...

def minimize_nonnegative(
    hessian: _Doubles, gradient: _Doubles, tolerance: float, start: _Doubles, /
) -> _Doubles: ...
def require_memory(size: float, what: str, /) -> None: ...
def project_tangent(
    m: int, d: int, frames: Data, directions: Data, out: Data, check: bool, where: Placement, /
) -> None: ...
def retract(
    m: int, d: int, frames: Data, directions: Data, out: Data, check: bool, where: Placement, /
) -> None: ...
