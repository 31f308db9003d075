"""The largest arrays, requests beyond a memory cap, interruptions, and leaks."""

import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading

import kplane as kp
import numpy as np
import pytest
from truth import Blob, centred, error

MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
needs_20_gb = pytest.mark.skipif(MEMORY < 20e9, reason="needs 20 GB of memory")


@pytest.mark.slow
@needs_20_gb
@pytest.mark.parametrize("method", ["fourier", "direct"])
def test_an_image_of_more_than_2_to_the_31_samples(rng, method):
    """Pages of zeros take no memory until they are written."""
    n, blob = 46_400, Blob(rng, [4, 5])
    f, corner = np.zeros((n, n), np.float32), centred(n)[-50:]
    blob.centre += corner[25]
    f[-50:, -50:] = blob(np.stack(np.meshgrid(corner, corner, indexing="ij"), -1))
    assert (n - 50) * n > 2**31
    op = kp.KPlaneTransform(f.shape, kp.frames_from_angles([0.3, 2.0]), method=method, tol=1e-2)
    assert error(op(f), blob.views(op)) < 0.05


@pytest.mark.slow
@needs_20_gb
def test_a_reconstruction_of_more_than_2_to_the_31_samples(rng):
    radians = np.arange(5) * np.pi / 5
    flat = kp.KPlaneTransform((512, 512), kp.frames_from_angles(radians))
    detector = (8200, *flat.detector_shape)
    op = kp.KPlaneTransform((8200, 512, 512), kp.tilt_frames(radians), detector_shape=detector)
    g = rng.standard_normal((5, *detector), np.float32)
    volume = op.fbp(g)
    assert volume[:-1].size > 2**31
    for layer in 0, 8191, 8199:
        assert error(volume[layer], flat.fbp(g[:, layer])) < 1e-5


@pytest.mark.slow
@needs_20_gb
def test_points_and_a_matrix_of_more_than_2_to_the_31_entries(rng):
    green = kp.FractionalLaplacian(3).green(2)
    frames, offsets = kp.sample_stiefel(65, 2, 64, seed=0), rng.standard_normal((65, 2))
    x = np.zeros((2**25 + 100, 64), np.float32)
    x[-100:] = rng.standard_normal((100, 64))
    want = green(np.linalg.norm(np.einsum("nmd,id->inm", frames, x[-200:]) - offsets, axis=2))
    assert error(kp.atoms(x, frames, offsets, green)[-200:], want) < 1e-5
    assert error(kp.Network(green, frames, offsets, np.ones(65))(x)[-200:], want.sum(1)) < 1e-5


REFUSALS = """
import resource, sys
import kplane as kp, numpy as np

green = kp.FractionalLaplacian(2).green(1)
frames, few = kp.spread_frames(30_000, 1, 2), kp.spread_frames(4, 1, 2)
offsets, points = np.zeros((30_000, 1)), np.zeros((30_000, 2))
small = kp.KPlaneTransform((64, 64), few)
want, reconstruct = small(np.ones((64, 64))), kp.reconstruct
zeros = lambda *shape: np.broadcast_to(np.float32(0), shape)

def from_zeros(name, shape, frames, **options):
    op = kp.KPlaneTransform(shape, frames, **options)
    views = np.zeros((len(frames), *op.detector_shape))
    return reconstruct(op, views) if name == "reconstruct" else getattr(op, name)(views)

requests = [
    lambda: kp.KPlaneTransform((2000,) * 3, kp.spread_frames(4, 2, 3)),
    lambda: kp.KPlaneTransform((64, 64), few, detector_spacing=1e-8),
    lambda: from_zeros("adjoint", (15_000, 15_000), few),
    lambda: from_zeros("fbp", (30_000, 30_000), few, method="direct"),
    lambda: from_zeros("fbp", (5,) * 8, kp.spread_frames(2, 1, 8), tol=1e-12),
    lambda: from_zeros("reconstruct", (8000, 8000), few),
    lambda: small(zeros(10**6, 64, 64)),
    lambda: small.backproject(want, zeros(10**9, 2)),
    lambda: kp.sample_stiefel(10**8, 2, 3),
    lambda: kp.spread_frames(10**8, 2, 3),
    lambda: kp.atoms(points, frames, offsets, green),
    lambda: kp.NativeSpace(kp.FractionalLaplacian(2), 2, 1).kernel(points, frames, offsets),
    lambda: kp.Polynomial(100, 6),
    lambda: kp.PolynomialProjector(100, 6),
    lambda: kp.shepp_logan().sample(kp.KPlaneTransform((30_000, 30_000), few, method="direct")),
]
kind, field = getattr(resource, sys.argv[1]), {"RLIMIT_AS": 0, "RLIMIT_DATA": 5}[sys.argv[1]]
used = int(open("/proc/self/statm").read().split()[field]) * resource.getpagesize()
resource.setrlimit(kind, (used + 2 * 10**9,) * 2)
for number, request in enumerate(requests):
    try:
        request()
        sys.exit(f"request {number} was not refused")
    except MemoryError:
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        assert peak < 400_000, f"request {number} was begun before it was refused"
assert np.array_equal(small(np.ones((64, 64))), want)
"""


@pytest.mark.parametrize("cap", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_requests_beyond_a_memory_cap_are_refused_before_they_start(cap):
    command = [sys.executable, "-c", REFUSALS, cap]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}  # each thread's stack counts too
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def long_calls():
    """Each takes several looks for an interruption, and gives an array."""
    op = kp.KPlaneTransform((12,) * 4, kp.spread_frames(300, 2, 4), tol=1e-8)
    many = kp.KPlaneTransform((8,) * 3, kp.spread_frames(20_000, 1, 3))
    direct = kp.KPlaneTransform((400, 400), kp.spread_frames(4000, 1, 2), method="direct")
    green = kp.FractionalLaplacian(2.5).green(2)
    net = kp.Network(green, kp.spread_frames(5000, 2, 9), np.ones((5000, 2)), np.ones(5000))
    x = np.random.default_rng(0).standard_normal((300, 4))
    model = kp.KPlaneRegressor(rank=2, random_state=0)
    return {
        "forward": lambda: op(np.ones(op.shape)),
        "planning": lambda: many.fbp(np.ones((20_000, *many.detector_shape))),
        "direct": lambda: direct(np.ones(direct.shape)),
        "atoms": lambda: net(np.ones((20_000, 9))),
        "one frame": lambda: kp.sample_stiefel(1, 1000, 1000, seed=0),
        "folds": lambda: model.fit(x, np.sin(x[:, 0])).predict(x),
    }


@pytest.fixture
def every_millisecond():
    """Runs a handler as the process uses time, from when a call is well under way."""

    def start(handler):
        signal.signal(signal.SIGVTALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.001)

    yield start
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@pytest.mark.parametrize("name", long_calls())
def test_an_interrupted_call_leaves_its_plan_usable(every_millisecond, name):
    def interrupt():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        raise KeyboardInterrupt

    call, earlier = long_calls()[name], set(threading.enumerate())
    every_millisecond(interrupt)
    with pytest.raises(KeyboardInterrupt):
        call()
    for thread in set(threading.enumerate()) - earlier:
        if thread.is_alive() and not thread.daemon:
            thread.join()  # which would hang if a task or an idle worker were left behind
    assert np.array_equal(call(), long_calls()[name]())


@pytest.mark.parametrize("name", ["forward", "one frame"])
def test_a_signal_handler_may_call_the_library_in_the_midst_of_a_kernel(every_millisecond, name):
    call, results = long_calls()[name], []
    want = call()
    every_millisecond(lambda: results.append(OP(IMAGE)))
    assert np.array_equal(call(), want)
    assert results
    assert np.array_equal(results[-1], OP(IMAGE))


class HeapFigures(ctypes.Structure):
    _fields_ = (("figures", ctypes.c_size_t * 10),)


def memory_in_use():
    """Return glibc's bytes, mapped or on the heap, and Python's small blocks."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapFigures
    gc.collect()
    figures = mallinfo().figures
    return np.array([figures[4] + figures[7], sys.getallocatedblocks()])


FRAMES, IMAGE, POINTS = kp.spread_frames(3, 1, 2), np.ones((4, 4)), np.ones((3, 2), np.float32)
OP, GREEN = kp.KPlaneTransform((4, 4), FRAMES), kp.FractionalLaplacian(2).green(1)
NETWORK = kp.Network(GREEN, FRAMES, np.ones((3, 1)), np.ones(3), kp.Polynomial(2, 1, np.ones(3)))


def transform_calls():
    views = OP(IMAGE)
    return OP.adjoint(views), OP.fbp(views), OP.filter(views), OP.backproject(views, POINTS)


def transform_plans():
    op = kp.KPlaneTransform((4, 4), FRAMES, method="direct", tol=1e-2)
    return op.fbp(op(IMAGE))


def network_calls():
    atoms = FRAMES, NETWORK.offsets, GREEN
    return (
        NETWORK.backward(POINTS, NETWORK(POINTS)),
        kp.atoms(POINTS, *atoms),
        kp.sample_stiefel(2, 1, 2),
    )


def network_plans():
    return pickle.loads(pickle.dumps(NETWORK)).gradient(POINTS)


def refusals():
    for call, data in (OP, np.nan * IMAGE), (NETWORK, IMAGE), (kp.Network.load, os.devnull):
        with pytest.raises(ValueError, match=r"finite|shape|empty|file"):
            call(data)


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc")
@pytest.mark.parametrize("count", [2000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "work", [transform_calls, transform_plans, network_calls, network_plans, refusals]
)
def test_nothing_leaks(work, count):
    """The smallest leak would take 32 bytes, or one block, each time."""
    for _ in range(500):
        work()
    before = memory_in_use()
    for _ in range(count):
        work()
    assert (memory_in_use() - before < [16_000, 500]).all()
