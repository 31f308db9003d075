"""The installed C library through ctypes, so that it can be timed in the same rounds as the peers.

Each function returns a call that writes into arrays which exist already, as a C program's would.
"""

import ctypes
import subprocess
import sys
import weakref
from collections.abc import Callable
from ctypes import byref, c_double, c_int32, c_int64, c_void_p
from functools import partial

import kplane as kp
import numpy as np

_folder = subprocess.check_output([sys.executable, "-m", "kplane", "--library-dir"], text=True)
library = ctypes.CDLL(f"{_folder.strip()}/libkplane.so")
library.kplane_last_error.restype = ctypes.c_char_p


def _structure(*fields):
    named = [(name, kind) for names, kind in fields for name in names.split()]
    return type("Structure", (ctypes.Structure,), {"_fields_": named})


Array = _structure(("data", c_void_p), ("type axes", c_int32), ("shape strides", c_int64 * 10))
Gradients = _structure(("values points weights offsets frames", Array))
TransformSpec = _structure(
    ("dim rank views", c_int64),
    ("shape frames spacing detector_shape detector_spacing detector_offset weights", c_void_p),
    ("tol", c_double),
    ("method any_matrices", c_int32),
)
AtomsSpec = _structure(
    ("dim rank count", c_int64),
    ("frames offsets", c_void_p),
    ("order", c_double),
    ("operator_kind normalized", c_int32),
)


def _check(status: int) -> None:
    if status:
        raise RuntimeError(library.kplane_last_error().decode())


def _view(array: np.ndarray):
    view = Array(array.ctypes.data, array.itemsize // 4, array.ndim, array.shape)
    view.owner = array
    return view


def _handle(kind: str, *arguments) -> c_void_p:
    handle = c_void_p()
    _check(getattr(library, f"kplane_{kind}_create")(*arguments, None, byref(handle)))
    weakref.finalize(handle, getattr(library, f"kplane_{kind}_destroy"), c_void_p(handle.value))
    return handle


def _tried(name: str, *arguments) -> Callable[[], int]:
    given = [_view(one) if isinstance(one, np.ndarray) else one for one in arguments]
    call = partial(getattr(library, f"kplane_{name}"), *given, None)
    _check(call())
    return call


def set_num_threads(count: int) -> None:
    _check(library.kplane_set_num_threads(c_int64(count)))


def forward(op: kp.KPlaneTransform, f: np.ndarray, out: np.ndarray) -> Callable[[], int]:
    shape, frames = np.array(op.shape), op.frames
    spec = TransformSpec(*frames.shape[::-1], shape.ctypes.data, frames.ctypes.data, tol=op.tol)
    return _tried("forward", _handle("transform", byref(spec)), f, out)


def sample_stiefel(n: int, m: int, d: int) -> Callable[[], int]:
    return _tried("sample_stiefel", np.empty((n, m, d)), c_int64(0))


def atom_task(task: str, network: kp.Network, x: np.ndarray, r: np.ndarray) -> Callable[[], int]:
    """Return one of the tasks of atoms.py, for a network with a normalized Green's function."""
    frames, offsets, weights = network.frames, network.offsets, network.weights
    operator = network.green.operator
    arrays = frames.ctypes.data, offsets.ctypes.data
    kind = isinstance(operator, kp.BesselPotential)
    atoms = _handle(
        "atoms", byref(AtomsSpec(*frames.shape[::-1], *arrays, operator.order, kind, 1))
    )
    if task == "matrix":
        return _tried("atom_matrix", atoms, x, np.empty((len(x), network.size), x.dtype))
    if task == "correlate":
        return _tried("correlate", atoms, x, r, c_int64(1), np.empty(network.size, x.dtype))
    f = _handle("network", atoms, c_void_p(weights.ctypes.data), c_int64(1))
    if task == "values":
        return _tried("network_evaluate", f, x, np.empty_like(r))
    if task == "points":
        return _tried("network_gradient", f, x, np.empty_like(x), Array())
    views = [_view(np.empty_like(part)) for part in (weights, offsets, frames)]
    wanted = Gradients(Array(), Array(), *views)
    wanted.owners = views
    return _tried("network_backward", f, x, r, byref(wanted))
