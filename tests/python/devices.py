"""Runs tests that are written for NumPy on a GPU, by moving each call's data there and back."""

import functools
import importlib
import inspect
import sys

import kplane as kp
import numpy as np

EMULATED = "emulated" in sys.modules
HAS_GPU = bool(sys.modules["kplane._core"].CudaReport().devices)


class Cupy:
    def __init__(self):
        self.module = importlib.import_module("cupy")
        self.type = self.module.ndarray

    def up(self, array):
        return self.module.asarray(array)

    def down(self, array):
        return array.get()

    def new_stream(self):
        """Return a context that makes a new stream current."""
        return self.module.cuda.Stream(non_blocking=True)


class Torch:
    def __init__(self):
        self.module = importlib.import_module("torch")
        self.type = self.module.Tensor

    def up(self, array):
        return self.module.tensor(np.array(array), device="cuda")

    def down(self, array):
        return array.cpu().numpy()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())


LIBRARIES = {"cupy": Cupy, "torch": Torch}

# Each public call that computes on a device, and its arguments that are data.
CALLS = {
    kp: {
        "atoms": "X frames offsets",
        "correlate": "X residuals",
        "project_tangent": "frames directions",
        "retract": "frames steps",
        "sample_stiefel": "",
    },
    kp.KPlaneTransform: dict.fromkeys(
        ["__call__", "adjoint", "normal", "filter", "backproject", "fbp", "fbp_adjoint"],
        "f g points",
    ),
    kp.Network: dict.fromkeys(
        ["__call__", "gradient", "value_and_gradient", "backward"], "X residuals"
    ),
    kp.NativeSpace: {"kernel": "X frames offsets", "analyze": "f", "seminorm": "f"},
    kp.Polynomial: dict.fromkeys(["__call__", "gradient", "basis"], "X"),
    kp.Green: dict.fromkeys(["__call__", "derivative"], "r"),
}


def _staged(call):
    if "device" not in inspect.signature(call).parameters:
        return call
    return (
        functools.partialmethod(call, device=0)
        if "." in call.__qualname__
        else functools.partial(call, device=0)
    )


def _moved(library, call, data):
    def down(result):
        if isinstance(result, tuple):
            return getattr(type(result), "_make", tuple)(map(down, result))
        if call.__name__ == "seminorm":  # which is always on the host
            return result
        assert result is None or isinstance(result, library.type)
        return None if result is None else library.down(result)

    def wrapper(*arguments, **options):
        bound = inspect.signature(call).bind(*arguments, **options)
        given, out = bound.arguments, options.get("out")
        if any(isinstance(value, library.type) for value in given.values()):
            return call(*arguments, **options)  # from within another call
        if not data and out is None:
            given["out"] = np.empty([given[name] for name in "nmd"])
        for name in {*data, "out"} & given.keys():
            given[name] = library.up(given[name])
        result = down(call(*bound.args, **bound.kwargs))
        if out is not None:
            out[...] = result
        return result if out is None else out

    return wrapper


def redirect(monkeypatch, device):
    """Make every public call run on "cupy" or "torch" arrays, or be "staged"."""
    for owner, calls in CALLS.items():
        for name, data in calls.items():
            call = getattr(owner, name)
            moved = (
                _staged(call)
                if device == "staged"
                else _moved(LIBRARIES[device](), call, data.split())
            )
            monkeypatch.setattr(owner, name, moved)
