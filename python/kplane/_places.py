"""Where a call runs, and how its data and results get to the core and back.

The first array of a call decides. All its other data must be in the same memory.
"""

import math
import re
from typing import Any, NamedTuple, Protocol

import numpy as np

from . import _core
from ._arguments import RealArray, as_host_array, as_integer, as_native, precision_for
from ._libraries import Library, gpu_of, library_of

Shape = tuple[int, ...]
# Anything that NumPy takes, or an array on a GPU. A result is of the same kind as the data.
type ArrayIn = Any
type ArrayOut = RealArray | Any
# The number of a GPU, "cuda", "cuda:1" or "cpu", or a device of CuPy's or PyTorch's.
type Device = Any
# A cudaStream_t as an integer, or a stream of CuPy's or PyTorch's.
type Stream = Any


class CallOptions(NamedTuple):
    out: ArrayOut | None = None
    check_finite: bool = True
    device: Device = None
    stream: Stream = None


class Data(Protocol):
    """C-ordered float32 or float64, as the core takes it."""

    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...


class Host:
    """Arrays in host memory, for the CPU or to be streamed through a GPU."""

    def __init__(self, gpu: int | None = None) -> None:
        self.uses_gpu = gpu is not None
        self.native = _core.Placement(-1 if gpu is None else gpu, 0, self.uses_gpu)

    def read(self, values: ArrayIn, name: str, dtype: np.dtype[Any] | None = None) -> Data:
        """Return data in `dtype`, or else in its own precision."""
        if type(values) is not np.ndarray:
            _require_on(None, values, name)
        array = as_host_array(values, name)
        if dtype is None:
            return as_native(array, precision_for(array.dtype.kind, array.itemsize))
        with np.errstate(over="ignore"):  # the core reports infinities
            return as_native(array, dtype)

    def target(self, shape: Shape, dtype: np.dtype[Any], out: Any, *inputs: Any) -> Data:
        """Return where the core is to write: `out`, if it is plain and overlaps no input."""
        if out is None:
            size = math.prod(shape) * dtype.itemsize
            if size > 2**20:
                _core.require_memory(size, "the result")
            return np.empty(shape, dtype)
        _require_on(None, out, "out")
        if not isinstance(out, np.ndarray) or not out.flags.writeable:
            raise ValueError("out must be a writeable NumPy array")
        if out.shape != shape or out.dtype.type is not dtype.type:
            raise ValueError(
                f"out must have shape {shape} and dtype {dtype}, got {out.shape} and {out.dtype}"
            )
        direct = out.flags.carray and out.dtype.isnative
        if direct and not any(np.may_share_memory(out, array) for array in inputs):
            return out
        return np.empty(shape, dtype)

    def deliver(self, target: Any, out: Any) -> ArrayOut:
        """Return the result that the core has written to `target`."""
        if out is None or out is target:
            return target
        out[...] = target
        return out


class Gpu:
    """Arrays in the memory of a GPU, for one call. The methods are those of `Host`."""

    uses_gpu = True

    def __init__(self, first: ArrayIn, gpu: int, stream: Stream) -> None:
        self._gpu = gpu
        self._library = library_of(first, gpu)
        self._allocated: dict[Data, Any] = {}
        current = self._library.current_stream()
        chosen = 0 if stream is None else _as_stream(stream)
        self._stream = chosen if current is None else current
        # The library allocates and frees in the order of its current stream. 0 and 1 are one.
        if stream is not None and max(chosen, 1) != max(self._stream, 1):
            raise ValueError(
                "stream must be the current stream for CuPy and PyTorch arrays: make it current"
            )
        self.native = _core.Placement(gpu, self._stream, False)

    def read(self, values: ArrayIn, name: str, dtype: np.dtype[Any] | None = None) -> Data:
        _require_on(self._gpu, values, name)
        library = library_of(values, self._gpu)
        values = library.readable(values, name)
        array = library.export(values, self._stream)
        if array.kind not in "fiub":
            raise ValueError(f"{name} must hold real numbers, got dtype {values.dtype}")
        if dtype is None:
            dtype = precision_for(array.kind, array.itemsize)
        if array.dense and _holds(array, dtype):
            return array
        # A copy in another library could be freed while this stream still reads it.
        converter = library if type(library) is type(self._library) else Library(self._gpu)
        return library.export(converter.convert(values, dtype, name), self._stream)

    def target(self, shape: Shape, dtype: np.dtype[Any], out: Any, *inputs: Any) -> Data:
        if out is not None:
            _require_on(self._gpu, out, "out")
            library = library_of(out, self._gpu)
            array = library.export(out, self._stream)
            if not array.writeable or library.readable(out, "out") is not out:
                raise ValueError("out must be a writeable array")
            if array.shape != shape or not _holds(array, dtype):
                raise ValueError(
                    f"out must have shape {shape} and dtype {dtype}, "
                    f"got {array.shape} and {getattr(out, 'dtype', array.kind)}"
                )
            if array.dense and not any(map(array.overlaps, inputs)):
                return array
            if type(library) is not type(self._library):
                raise ValueError(
                    "out from another library must be C-contiguous and overlap no input"
                )
        result = self._library.empty(shape, dtype)
        array = self._library.export(result, self._stream)
        self._allocated[array] = result
        return array

    def deliver(self, target: Any, out: Any) -> ArrayOut:
        if out is None:
            return self._allocated[target]
        if target in self._allocated:
            self._library.assign(out, self._allocated[target])
        return out


type Place = Host | Gpu
CPU = Host()


def locate(first: ArrayIn, device: Device = None, stream: Stream = None) -> Place:
    """Return the place of a call, from its first array and its options."""
    gpu = gpu_of(first)
    if gpu is not None:
        if device is not None and _as_gpu(device) != gpu:
            raise ValueError(
                f"mixed devices: device is {device!r}, but the data is on {_name(gpu)}"
            )
        return Gpu(first, gpu, stream)
    if stream is not None:
        raise ValueError("stream is for arrays on a GPU, but the data is on the host")
    return CPU if device is None else Host(_as_gpu(device))


def _holds(array: _core.DeviceArray, dtype: np.dtype[Any]) -> bool:
    return array.kind == "f" and array.itemsize == dtype.itemsize


def _name(gpu: int | None) -> str:
    return "the host" if gpu is None else f"cuda:{gpu}"


def _require_on(gpu: int | None, array: ArrayIn, name: str) -> None:
    found = gpu_of(array)
    if found != gpu:
        raise ValueError(
            f"mixed devices: {name} is on {_name(found)}, but the call's data is on {_name(gpu)}"
        )


def _as_gpu(device: Device) -> int | None:
    name = str(getattr(device, "id", device))
    if name in ("cpu", "cuda"):
        return None if name == "cpu" else _core.current_device()
    if match := re.fullmatch(r"(?:cuda:)?([0-9]{1,6})", name):
        return int(match[1])
    raise ValueError(
        f"device must be the number of a GPU, 'cuda', 'cuda:N' or 'cpu', got {device!r}"
    )


def _as_stream(stream: Stream) -> int:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = as_integer(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)), "stream")
    if handle < 0:
        raise ValueError(f"stream must be a CUDA stream or its handle, got {handle}")
    return handle
