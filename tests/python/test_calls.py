"""Arrays as users have them, batches, threads and bad input."""

import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import kplane as kp
import numpy as np
import pytest
from truth import error, random_frames

FRAMES = kp.spread_frames(5, 1, 2)


@pytest.fixture
def op():
    return kp.KPlaneTransform((12, 10), FRAMES)


def every_result(op, f):
    g = op(f)
    points = np.linspace(-3, 3, 200 * len(op.shape)).reshape(200, -1)
    return [g, op.adjoint(g), op.filter(g), op.backproject(g, points), op.fbp(g), op.fbp_adjoint(f)]


def all_equal(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_layouts_and_types(rng, op, tmp_path):
    f = rng.integers(0, 100, op.shape).astype(float)
    f.tofile(tmp_path / "f")
    unaligned = np.frombuffer(b"\0" + f.tobytes(), offset=1).reshape(op.shape)
    mapped = np.memmap(tmp_path / "f", float, "r", shape=op.shape)
    strided = np.repeat(f[::-1], 2, axis=1)[::-1, ::2]
    variants = [
        f.tolist(),
        f.astype(np.uint8),
        f.astype(">f8"),
        f.astype(np.longdouble),
        np.ma.array(f),
    ]
    for variant in [*variants, np.asfortranarray(f), unaligned, mapped, strided]:
        assert np.array_equal(op(variant), op(f))
    for dtype in (np.float16, ">f4"):
        assert op(f.astype(dtype)).dtype == np.float32
        assert np.array_equal(op(f.astype(dtype)), op(f.astype(np.float32)))


@pytest.mark.parametrize(("shape", "m"), [((40, 33), 1), ((12, 9, 14), 2)])
def test_a_batch_gives_each_result_and_leaves_its_input(rng, shape, m):
    op = kp.KPlaneTransform(shape, random_frames(rng, 37, m, len(shape)))
    f = rng.standard_normal((3, 7, *shape), np.float32)
    f.flags.writeable = False
    results, before = every_result(op, f), op(f)
    assert np.array_equal(results[0], before)
    for index in ((0, 0), (1, 3), (2, 6)):
        assert all_equal([result[index] for result in results], every_result(op, f[index]))
    assert op(f[:0]).shape == (0, *before.shape[1:])


def test_out(rng, op):
    f = rng.standard_normal(op.shape)
    g = op(f)
    for out in (np.empty_like(g), np.empty_like(g, order="F"), np.empty_like(g, ">f8")):
        assert op(f, out=out) is out
        assert np.array_equal(out, g)
    want = op.filter(g)
    assert np.array_equal(op.filter(g, out=g), want)


@pytest.mark.parametrize(
    ("shape", "m", "views"), [((200, 260), 1, 300), ((40, 50, 44), 2, 40), ((30,) * 3, 1, 900)]
)
def test_results_do_not_depend_on_the_thread_count(rng, threads, shape, m, views):
    frames, f = random_frames(rng, views, m, len(shape)), rng.standard_normal(shape, np.float32)
    results = []
    for count in (1, 2, 7):
        threads(count)
        results.append(every_result(kp.KPlaneTransform(shape, frames), f))
    assert all_equal(results[0], results[1])
    assert all_equal(results[0], results[2])


def test_threads_share_a_fresh_operator(rng):
    frames, volumes = random_frames(rng, 30, 2, 3), rng.standard_normal((8, 24, 20, 22))
    shared, own = (kp.KPlaneTransform(volumes.shape[1:], frames) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        for f, results in zip(
            volumes, pool.map(lambda f: every_result(shared, f), volumes), strict=True
        ):
            assert all_equal(results, every_result(own, f))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_while_another_thread_is_in_a_call(rng):
    op, f = kp.KPlaneTransform((200, 200), kp.spread_frames(200, 1, 2)), rng.random((200, 200))
    want, stop = op.fbp(op(f)), threading.Event()

    def keep_busy():
        while not stop.is_set():
            op(f)

    def child():
        os._exit(0 if np.array_equal(op.fbp(op(f)), want) else 1)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_busy)
        try:
            for _ in range(5):
                process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
                process.start()
                process.join(60)
                assert process.exitcode == 0
        finally:
            stop.set()


def test_ctrl_c_stops_a_call_and_leaves_the_operator_usable():
    op = kp.KPlaneTransform((16, 16), kp.spread_frames(100_000, 1, 2))
    g, out = np.ones((100_000, *op.detector_shape)), np.empty(10**6)
    want = op.backproject(g, [[0, 0]])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start without it
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        op.backproject(g, np.zeros((10**6, 2)), out=out)
    assert out.max() < 0.9 * want
    assert op.backproject(g, [[0, 0]]) == want


def run_python(code, **environment):
    command = [sys.executable, "-c", f"import kplane as kp; {code}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_importing_loads_no_optional_package():
    loaded = run_python("import sys; print(*sys.modules)").stdout.split()
    assert "kplane._transform" in loaded
    assert not {"dask", "matplotlib", "scipy", "skimage", "sklearn", "torch", "tqdm"} & set(loaded)


@pytest.mark.parametrize(
    ("extra", "package"), [("torch", "torch"), ("skimage", "skimage"), ("plot", "matplotlib")]
)
def test_a_missing_package_is_named_with_its_extra(extra, package):
    code = f"import sys; sys.modules['{package}'] = None; import kplane.{extra}"
    assert f"needs {package}: install kplane with its extra [{extra}]" in run_python(code).stderr


def test_environment_variables():
    assert run_python("print(kp.get_num_threads())", OMP_NUM_THREADS="3").stdout == "3\n"
    assert run_python("print(kp.active_isa())", KPLANE_ISA="baseline").stdout == "baseline\n"
    assert "KPLANE_ISA is 'mmx'" in run_python("kp.active_isa()", KPLANE_ISA="mmx").stderr


def test_a_gpu_that_is_not_there_is_a_clear_error():
    code = "kp.show_config(); kp.sample_stiefel(1, 1, 1, device=0)"
    result = run_python(code, CUDA_VISIBLE_DEVICES="")
    problem = result.stdout.split("none: ")[1]
    assert re.search("driver|no CUDA-capable device|built without CUDA", problem)
    assert "DeviceError" in result.stderr
    assert result.stderr.endswith(problem)


@pytest.mark.parametrize("round_off", [lambda a: a.astype(np.float32), lambda a: a.round(6)])
@pytest.mark.parametrize(
    "frames",
    [
        kp.spread_frames(8, 1, 2),
        kp.tilt_frames(np.arange(8) * np.pi / 8),
        kp.spread_frames(9, 3, 4),
    ],
)
def test_rounded_frames_are_ordinary(rng, frames, round_off):
    f = rng.standard_normal((10, 12, 8, 6)[: frames.shape[2]])
    exact, rounded = (
        kp.KPlaneTransform(f.shape, frames),
        kp.KPlaneTransform(f.shape, round_off(frames)),
    )
    assert (
        abs(rounded.frames @ rounded.frames.swapaxes(1, 2) - np.eye(frames.shape[1])).max() < 2e-14
    )
    assert error(rounded(f), exact(f)) < 1e-4


def test_pickle(rng):
    op = kp.KPlaneTransform(
        (9, 8), FRAMES.round(6), (1, 2), 11, 1.5, rng.random(5), rng.random(5), tol=1e-6
    )
    f = rng.standard_normal((9, 8))
    assert all_equal(every_result(pickle.loads(pickle.dumps(op)), f), every_result(op, f))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frames": 1.01 * FRAMES}, "orthonormal"),
        ({"frames": [[[1, 0], [1, 0]]]}, "orthonormal"),
        ({"frames": FRAMES * np.nan}, "frames must be finite"),
        ({"frames": FRAMES[:, 0]}, "frames must have shape"),
        ({"frames": FRAMES[:0]}, "frames must have shape"),
        ({"frames": np.zeros((1, 3, 2))}, "frames must have shape"),
        ({"frames": np.zeros((1, 0, 2))}, "frames must have shape"),
        ({"shape": (4, 4, 4)}, "frames must have shape"),
        ({"shape": (4, 0)}, "shape must be positive"),
        ({"shape": (4, 2.5)}, "shape must be an integer"),
        ({"shape": (2,) * 9, "frames": np.eye(9)[None]}, "shape must have from 1 to 8"),
        ({"shape": (10**6, 10**6)}, "memory"),
        ({"shape": (2**62, 2**62)}, "memory"),
        ({"shape": (10**30, 1)}, "memory"),
        ({"spacing": 0}, "spacing must be positive"),
        ({"spacing": (1, -1)}, "spacing must be positive"),
        ({"spacing": np.inf}, "spacing must be finite"),
        ({"spacing": (1, 1, 1)}, r"spacing must be a number or have shape \(2,\)"),
        ({"detector_spacing": -1}, "detector_spacing must be positive"),
        ({"detector_spacing": 1e-30}, "memory"),
        ({"detector_shape": (4, 4)}, "detector_shape must have m = 1"),
        ({"detector_shape": 0}, "detector_shape must be positive"),
        ({"detector_shape": 10**13}, "memory"),
        ({"detector_offset": np.nan}, "detector_offset must be finite"),
        ({"detector_offset": np.zeros((1, 5))}, "detector_offset must .* shape"),
        ({"detector_offset": 1e18, "detector_shape": 4}, "memory"),
        ({"weights": np.ones(4)}, "weights must have shape"),
        ({"weights": -np.ones(5)}, "weights must not be negative"),
        ({"tol": 0}, "tol"),
        ({"tol": 1e-17}, "tol"),
        ({"tol": 1}, "tol"),
        ({"tol": np.nan}, "tol"),
        ({"method": "magic"}, "method"),
    ],
)
def test_bad_geometry_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kp.KPlaneTransform(**{"shape": (4, 4), "frames": FRAMES} | arguments)


def test_bad_data_is_named(op):
    f, g = np.ones(op.shape), np.ones((5, *op.detector_shape))
    holed = np.where(np.arange(120).reshape(12, 10) == 77, np.nan, f)
    for call, cause in [
        (lambda: op(f.T), r"shape \(\.\.\., 12, 10\)"),
        (lambda: op(1.0), "shape"),
        (lambda: op([[1, 2], [3]]), "shape"),
        (lambda: op(holed), "finite, but holds NaN at flat index 77"),
        (lambda: op(np.ma.masked_invalid(holed)), "masked"),
        (lambda: op(f * 1j), "real"),
        (lambda: op(f.astype(np.float32) * 3e38), "too large"),
        (lambda: op(f, out=g.astype(np.float32)), "out must have shape"),
        (lambda: op(f, out=np.broadcast_to(0.0, g.shape)), "writeable"),
        (lambda: op.adjoint(g.T), "shape"),
        (lambda: op.filter(-np.inf * g), "finite"),
        (lambda: op.fbp(g, "ramp"), "window must be"),
        (lambda: op.backproject(g, np.ones((4, 3))), "points must have shape"),
        (lambda: op.backproject(g, [[0, np.nan]]), "points must be finite"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert np.isnan(op(holed, check_finite=False)).any()
    assert np.isfinite(op(f)).all()


def test_units_past_the_range_of_float32(device):
    op = kp.KPlaneTransform((4, 4), FRAMES, spacing=1e-60)
    with pytest.raises(ValueError, match="range of float32"):
        op(np.ones((4, 4), np.float32))
    assert op(np.ones((4, 4)))[0].sum() == pytest.approx(16e-60, rel=0.02, abs=0)
