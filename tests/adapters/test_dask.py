"""Lazy calls give the results of calls in memory, however their arrays are cut."""

import os
import pickle
import signal
import time

import dask
import dask.array as da
import kplane as kp
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from truth import error

TURN = np.arange(24) * 2 * np.pi / 24
TILTS = kp.tilt_frames(np.linspace(0, 3, 7))
GEOMETRIES = {
    "plane": lambda **k: kp.KPlaneTransform((9, 6), kp.sample_stiefel(31, 1, 2, seed=0), **k),
    "half-field": lambda **k: kp.KPlaneTransform(
        (12, 12), kp.frames_from_angles(TURN), detector_shape=14, detector_offset=5, **k
    ),
    "space": lambda **k: kp.KPlaneTransform((5, 4, 6), kp.sample_stiefel(40, 2, 3, seed=1), **k),
    "tilts": lambda **k: kp.KPlaneTransform((9, 5, 6), TILTS, **k),
    # Its axis is the grid's last, runs backwards, and sticks out of the detector at one end.
    "turned": lambda **k: kp.KPlaneTransform(
        (5, 6, 9), -TILTS[..., ::-1], detector_shape=(9, 10), detector_offset=(2, 0), **k
    ),
}


def never(block):
    raise AssertionError("a lazy call computed its input")


@pytest.mark.parametrize("limit", ["1MiB", "2kB"])
@pytest.mark.parametrize("method", ["fourier", "direct"])
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_every_call_matches_the_one_in_memory(rng, geometry, method, limit):
    op = GEOMETRIES[geometry](method=method, tol=1e-10)
    views = (len(op.frames), *op.detector_shape)
    calls = [(op, op.shape), (op.adjoint, views)]
    if method == "fourier":
        calls += [(op.fbp_adjoint, op.shape), (lambda g: op.fbp(g, "hann"), views)]
        calls += [(op.filter, views), (op.backproject, views)]
    for call, shape in calls:
        values = rng.normal(size=(*[(), (3,), (2, 2)][rng.integers(3)], *shape))
        lazy = da.from_array(values, [rng.integers(n // 3 + 1, n + 1) for n in values.shape])
        with dask.config.set({"array.chunk-size": limit}):
            result = call(lazy)
            call(lazy.map_blocks(never, meta=values))
        wanted = call(values)
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        assert error(result.compute(scheduler="synchronous"), wanted) < 1e-9


def test_calls_split_over_the_batch_the_layers_or_the_views():
    plane, tilts = GEOMETRIES["plane"](), GEOMETRIES["tilts"]()
    assert plane(da.ones((6, 9, 6), chunks=(2, 4, 4))).numblocks == (3, 1, 1)
    assert tilts(da.ones(tilts.shape, chunks=(2, 5, 6))).numblocks == (1, 5, 1)
    with dask.config.set({"array.chunk-size": "2kB"}):
        views = plane(da.ones(plane.shape))
        assert views.numblocks[0] > 2
        assert max(map(len, plane.fbp(views).dask.layers.values())) >= views.numblocks[0]
    assert plane(da.ones((0, 9, 6), dtype="f4")).compute().shape == (0, *views.shape)
    assert plane(da.ones((9, 6), dtype=">i2")).dtype == np.float64


def test_networks_and_backprojection_go_over_blocks_of_points(rng):
    green, op = kp.FractionalLaplacian(2).green(1), GEOMETRIES["plane"]()
    parts = kp.spread_frames(5, 1, 2), rng.normal(size=(5, 1)), rng.normal(size=(5, 3))
    net, X = kp.Network(green, *parts), rng.normal(size=(4, 9, 2))
    lazy = da.from_array(X, (3, 4, 1))
    for got, wanted in zip(net.value_and_gradient(lazy), net.value_and_gradient(X), strict=True):
        assert got.numblocks[:2] == (2, 3)
        assert error(got.compute(), wanted) < 1e-13
    assert error(net(lazy[0][lazy[0, :, 0] > 0]).compute(), net(X[0][X[0, :, 0] > 0])) < 1e-13
    g = rng.normal(size=(3, 31, *op.detector_shape))
    for views, points in (g, lazy), (da.from_array(g, (2, 9, 9)), X):
        assert error(op.backproject(views, points).compute(), op.backproject(g, X)) < 1e-3


def test_bad_arrays_are_refused_before_anything_runs():
    op = GEOMETRIES["plane"]()
    unknown = da.ones((4, 9, 6))[da.ones(4) > 0]
    for values, cause in (
        (da.ones((6, 9)), "shape"),
        (da.ones((9, 6)) * 1j, "real"),
        (unknown, "known"),
    ):
        with pytest.raises(ValueError, match=cause):
            op(values)


def plans_built():
    return kp._dask._build.cache_info().misses if hasattr(kp, "_dask") else 0


# A killed worker leaves its sockets open.
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_a_cluster_goes_from_zarr_to_zarr_past_its_memory_and_a_killed_worker(rng, tmp_path):
    layers, side, limit = 1280, 512, 400e6
    op = kp.KPlaneTransform((layers, side, side), kp.tilt_frames(np.arange(32) * np.pi / 32))
    assert 4 * layers * side**2 > 3 * limit
    assert len(pickle.dumps(op)) < 4000
    views = rng.standard_normal((32, *op.detector_shape), np.float32)
    # As a detector writes them, a chunk holds few views.
    stored = zarr.create_array(
        tmp_path / "views", data=views, chunks=(8, 16, views.shape[2]), compressors=None
    )
    volume = op.fbp(da.from_zarr(stored))
    options = {"shape": op.shape, "chunks": volume.chunksize, "dtype": "f4", "compressors": None}
    target = zarr.create_array(tmp_path / "volume", **options)

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=limit,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, Client(cluster) as client:
        workers = client.run(os.getpid)
        job = client.compute(da.store(volume, target, lock=False, compute=False))
        while target.nchunks_initialized < 10 and not job.done():
            time.sleep(0.02)
        assert not job.done()
        os.kill(next(iter(workers.values())), signal.SIGKILL)
        job.result(timeout=300)
        assert max(client.run(plans_built).values()) == 1

    for first in range(0, layers, 256):
        part = kp.KPlaneTransform((256, side, side), op.frames)
        assert np.array_equal(target[first : first + 256], part.fbp(views[:, first : first + 256]))
