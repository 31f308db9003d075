"""Stand-ins for CuPy and PyTorch, with arrays in the emulator's device memory.

They have only what kplane and its tests use. An operation finishes the current stream's work, and
no other's, and then runs in NumPy.
"""

import contextlib
import ctypes
import functools
import sys
import types
import weakref

import numpy as np
from driver import Device, Stream, call, current_stream, fetch

_CUDA = 2
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _free(address, gpu, stream):
    with Device(gpu):
        call("cudaFreeAsync", address, stream)


class Array:
    def __init__(self, values, gpu):
        self._values, self._gpu = values, gpu
        self.shape, self.dtype = values.shape, values.dtype
        self.size, self.ndim = values.size, values.ndim

    def __len__(self):
        return self.shape[0]

    @classmethod
    def empty(cls, shape, dtype=float):
        dtype, gpu = np.dtype(dtype), Device().id
        size = max(int(np.prod(shape, dtype=float)) * dtype.itemsize, 1)
        address = fetch("cudaMalloc", size)
        memory = (ctypes.c_char * size).from_address(address)
        weakref.finalize(memory, _free, address, gpu, current_stream().ptr).atexit = False
        return cls(np.ndarray(shape, dtype, memory), gpu)

    @classmethod
    def asarray(cls, values, dtype=None):
        values = np.asarray(values, dtype)
        array = cls.empty(values.shape, values.dtype)
        array._values[...] = values
        return array

    def _ready(self):
        assert Device().id == self._gpu, "the array's device is not current"
        current_stream().synchronize()
        return self._values

    def __getitem__(self, key):
        return type(self)(self._values[key], self._gpu)

    def __setitem__(self, key, other):
        with Device(self._gpu):
            self._ready()[key] = other if np.isscalar(other) else other._ready()

    def __array__(self, *_, **__):
        raise TypeError("a GPU array does not convert to NumPy implicitly")

    def get(self):
        with Device(self._gpu):
            return self._ready().copy()

    def __dlpack_device__(self):
        return _CUDA, self._gpu

    def __dlpack__(self, *, stream=None, max_version=None):
        assert stream != 0, "DLPack forbids stream 0"
        assert Device().id == self._gpu, "the array's device is not current"
        if stream != -1:
            event = fetch("cudaEventCreateWithFlags", 2)
            call("cudaEventRecord", event, current_stream().ptr)
            call("cudaStreamWaitEvent", stream or 1, event, 0)
        # NumPy writes the capsule, so that kplane's reading of the layout meets an outside writer.
        capsule = self._values.__dlpack__(max_version=max_version)
        name, tensor = (b"dltensor_versioned", 32) if max_version else (b"dltensor", 0)
        address = _capsule_pointer(capsule, name) + tensor
        (ctypes.c_int32 * 2).from_address(address + 8)[:] = self.__dlpack_device__()
        if self._values.size == 0:  # as DLPack asks
            ctypes.c_void_p.from_address(address).value = None
        return capsule


def _in_numpy(function, *arguments, **options):
    """Call NumPy as CuPy would answer: host arrays are refused, and results are on the GPU."""

    def down(value):
        if isinstance(value, np.ndarray):
            raise TypeError("CuPy does not mix its arrays with NumPy's")
        if isinstance(value, list | tuple):
            return type(value)(map(down, value))
        return value._ready() if isinstance(value, Array) else value

    result = function(*down(arguments), **{name: down(value) for name, value in options.items()})
    return options["out"][0] if "out" in options else CupyArray.asarray(result)


class CupyArray(Array, np.lib.mixins.NDArrayOperatorsMixin):
    def astype(self, dtype, order):
        assert order == "C"
        return self.asarray(self._ready(), dtype)

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return _in_numpy(getattr(ufunc, method), *arguments, **options)

    def __array_function__(self, function, _, arguments, options):
        return self.shape if function is np.shape else _in_numpy(function, *arguments, **options)

    def __float__(self):
        return float(self.get())

    @property
    def T(self):
        return CupyArray(self._values.T, self._gpu)

    sum, mean, max, argmin, reshape, copy = (
        functools.partialmethod(
            lambda self, f, *rest, **named: _in_numpy(f, self, *rest, **named), f
        )
        for f in (np.sum, np.mean, np.max, np.argmin, np.reshape, np.copy)
    )


class HostTensor(np.ndarray):
    def resolve_neg(self):
        return self

    def is_floating_point(self):
        return self.dtype.kind == "f"

    def double(self):
        return self.astype(float)

    def numpy(self):
        return np.asarray(self)


class Tensor(Array):
    requires_grad = False

    def requires_grad_(self):
        self.requires_grad = True
        return self

    def detach(self):
        return Tensor(self._values, self._gpu)

    def resolve_neg(self):
        return self

    resolve_conj = resolve_neg

    def copy_(self, other):
        with np.errstate(over="ignore"):
            self[...] = other
        return self

    def cpu(self):
        return self.get().view(HostTensor)


def _on_named_device(make):
    def wrapper(first, dtype=None, *, device):
        with Device(int(device[5:]) if ":" in device else None):
            return make(first, dtype)

    return wrapper


def _module(name, **members):
    vars(sys.modules.setdefault(name, types.ModuleType(name))).update(members)


def install():
    _module(
        "cupy",
        ndarray=CupyArray,
        empty=CupyArray.empty,
        asarray=CupyArray.asarray,
        cuda=types.SimpleNamespace(Device=Device, Stream=Stream, get_current_stream=current_stream),
    )
    _module(
        "torch",
        Tensor=Tensor,
        float32=np.float32,
        float64=np.float64,
        empty=_on_named_device(Tensor.empty),
        tensor=_on_named_device(Tensor.asarray),
        is_grad_enabled=lambda: True,
        cuda=types.SimpleNamespace(
            device=Device,
            Stream=Stream,
            stream=contextlib.contextmanager(_within),
            current_stream=current_stream,
        ),
    )


def _within(stream):
    with stream:
        yield
