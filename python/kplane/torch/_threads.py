"""Runs kplane's loops on PyTorch's threads, so that two pools do not compete for the cores."""

import contextlib
import ctypes
import multiprocessing

import torch

from .. import _core
from .._foreign import forked

_PARALLEL = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
_ADDRESS = _PARALLEL and ctypes.cast(_PARALLEL, ctypes.c_void_p).value


def on_torch_threads() -> contextlib.AbstractContextManager[None]:
    threads = min(torch.get_num_threads(), _core.get_num_threads())
    # GNU's runtime hangs in a forked child of a process that has used it, unless it has one thread.
    if not _ADDRESS or (threads > 1 and (forked() or multiprocessing.parent_process())):
        return contextlib.nullcontext()
    return _core.OpenMpTeam(_ADDRESS, threads)
