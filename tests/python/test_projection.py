"""The transform and its adjoint, against exact sums and closed forms."""

import kplane as kp
import numpy as np
import pytest
from truth import Blob, error, exact_views, random_frames, transpose_gap

EVERY_RANK = [
    pytest.param(d, m, marks=[pytest.mark.large] * (d + m > 10))
    for d in range(1, 7)
    for m in range(1, d + 1)
]
SHAPES = {
    1: (301,),
    2: (37, 50),
    3: (13, 10, 17),
    4: (6, 7, 5, 8),
    5: (4, 3, 5, 4, 3),
    6: (3, 2, 3, 2, 3, 4),
}


def random_operator(rng, tol):
    """Any shape, spacing, detector and shifts."""
    d = int(rng.integers(1, 5))
    m, views = int(rng.integers(1, d + 1)), int(rng.integers(1, 20))
    most = {1: 200, 2: 70, 3: 14, 4: 6}[d]
    return kp.KPlaneTransform(
        rng.integers(1, most, d),
        random_frames(rng, views, m, d),
        spacing=rng.uniform(0.6, 1.5, d),
        detector_shape=rng.integers(1, 2 * most, m) if rng.random() < 0.7 else None,
        detector_spacing=rng.uniform(0.6, 2.5, m),
        detector_offset=rng.uniform(-2, 2, (views, m)),
        tol=tol,
    )


@pytest.mark.parametrize(("d", "m"), EVERY_RANK)
def test_every_rank_matches_the_exact_sum_and_has_its_transpose(device, rng, d, m):
    op = kp.KPlaneTransform(SHAPES[d], random_frames(rng, 40 if m == 1 else 2, m, d))
    f = rng.standard_normal(op.shape)
    want = exact_views(op, f)
    for dtype, rounding in ((np.float64, 1e-12), (np.float32, 1e-5)):
        assert error(op(f.astype(dtype)), want) < 2e-4
        assert transpose_gap(op, op.adjoint, f.astype(dtype), rng) < rounding


@pytest.mark.parametrize(("d", "m"), [(1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (4, 2)])
def test_every_tolerance_is_kept_on_noise(device, rng, d, m):
    frames, f = random_frames(rng, 60 if m == 1 else 5, m, d), rng.standard_normal(SHAPES[d])
    want = exact_views(kp.KPlaneTransform(f.shape, frames, detector_offset=0.3), f)
    for tol in 10 ** np.arange(-0.5, -13.01, -0.5):
        op = kp.KPlaneTransform(f.shape, frames, detector_offset=0.3, tol=max(tol, 1e-13))
        assert error(op(f), want) < 2 * tol
        assert error(op(f.astype(np.float32)), want) < 2 * max(tol, 1e-6)


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-4, 1e-7])
def test_tolerance_is_kept_where_slices_run_along_the_grid(device, rng, tol):
    """There every point has the same weights, so their errors add up in step."""
    f = rng.standard_normal((256, 200))
    op = kp.KPlaneTransform(f.shape, kp.frames_from_angles(np.arange(4) * np.pi / 2), tol=tol)
    assert error(op(f), exact_views(op, f)) < 2 * tol


def test_random_geometries(device, rng):
    for _ in range(60 if device == "cpu" else 12):
        op = random_operator(rng, 1e-9)
        f = rng.standard_normal(op.shape)
        want = exact_views(op, f)
        assert abs(op(f) - want).max() < 1e-7 * np.linalg.norm(f)
        assert transpose_gap(op, op.adjoint, f, rng) < 1e-11


@pytest.mark.large
@pytest.mark.parametrize(("shape", "m", "views"), [((300, 420), 1, 25_000), ((70, 64, 50), 2, 400)])
def test_many_tiles_and_chunks_of_views(device, rng, shape, m, views):
    frames, f = random_frames(rng, views, m, len(shape)), rng.standard_normal(shape)
    op = kp.KPlaneTransform(shape, frames, tol=1e-5)
    picked = [0, views // 2, -1]
    few = kp.KPlaneTransform(shape, frames[picked], detector_shape=op.detector_shape)
    assert few.period == op.period
    assert error(op(f)[picked], exact_views(few, f)) < 2e-5
    assert transpose_gap(op, op.adjoint, f, rng) < 1e-12


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e6])
def test_gaussian_in_any_units(device, rng, unit):
    blob = Blob(rng, np.array([2.6, 3, 3.4]) * unit, unit)
    op = kp.KPlaneTransform(
        (50, 41, 36), random_frames(rng, 6, 2, 3), np.array([0.9, 1.1, 1.3]) * unit
    )
    assert error(op(blob.on_grid(op).astype(np.float32)), blob.views(op)) < 1e-4


def test_no_shadow_wraps_onto_a_small_detector(device, rng):
    f = np.zeros((64, 64))
    f[-12:, -12:] = np.outer(*[np.hanning(12)] * 2)
    frames = kp.frames_from_angles([np.pi / 4])
    for offset in (-40, -20, 0):
        op = kp.KPlaneTransform(f.shape, frames, detector_shape=16, detector_offset=offset)
        assert abs(op(f)).max() < 0.02


def test_default_detector_holds_all_the_mass(device, rng):
    f = rng.random((20, 31, 12))
    op = kp.KPlaneTransform(f.shape, random_frames(rng, 9, 2, 3), detector_offset=(7.5, -3))
    assert op(f).sum((1, 2)) == pytest.approx(np.full(9, f.sum()), rel=2e-3)


def tilt_series(rng, grid_axis, detector_axis, sign=1):
    frames = np.roll(kp.tilt_frames(rng.uniform(0, np.pi, 7)), grid_axis, axis=2)
    frames[:, 0] *= sign
    return np.roll(frames, detector_axis, axis=1)


@pytest.mark.parametrize("grid_axis", [0, 1, 2])
@pytest.mark.parametrize("detector_axis", [0, 1])
@pytest.mark.parametrize(
    ("sign", "extra", "offset"),
    [(1, 0, 0), (-1, 4, 1), (1, -6, -2), (-1, -3, 0.5), (1, 1, 0), (1, 0, 40)],
)
def test_tilt_series_about_each_axis(device, rng, grid_axis, detector_axis, sign, extra, offset):
    """Rows that line up with the grid's layers take a faster path, with the same result."""
    shape = (19, 12, 21)
    op = kp.KPlaneTransform(
        shape,
        tilt_series(rng, grid_axis, detector_axis, sign),
        detector_shape=np.roll([shape[grid_axis] + extra, 26], detector_axis),
        detector_offset=np.roll([offset, 0.7], detector_axis),
        tol=1e-9,
    )
    f = rng.standard_normal((2, *shape))
    views = op(f, out=np.full((2, 7, *op.detector_shape), np.nan))
    assert abs(views - [exact_views(op, one) for one in f]).max() < 1e-6
    g = rng.standard_normal(views.shape)
    back = op.adjoint(g, out=np.full(f.shape, np.nan))
    assert np.vdot(f, back) == pytest.approx(np.vdot(views, g), abs=1e-8)


def test_two_stacked_axes(device, rng):
    frames = np.zeros((5, 3, 4))
    frames[:, 0, 3], frames[:, 2, 1] = 1, -1
    frames[:, 1:2, ::2] = kp.frames_from_angles(rng.uniform(0, np.pi, 5))
    op = kp.KPlaneTransform((7, 5, 8, 6), frames, tol=1e-9)
    f = rng.standard_normal(op.shape)
    assert error(op(f), exact_views(op, f)) < 2e-9
    assert transpose_gap(op, op.adjoint, f, rng) < 1e-12


def test_normal_operator(device, rng):
    op = kp.KPlaneTransform((6, 5), random_frames(rng, 4, 1, 2))
    matrix = op(np.eye(30).reshape(30, 6, 5)).reshape(30, -1)
    f = rng.standard_normal((6, 5))
    assert error(op.normal(f).ravel(), matrix @ matrix.T @ f.ravel()) < 1e-12


@pytest.mark.parametrize("offset", [1e3, -1e15, 1e39])
def test_a_tilt_series_whose_detector_is_far_along_the_axis_sees_nothing(offset):
    frames = kp.tilt_frames([0.1, 1.0])
    op = kp.KPlaneTransform((3, 4, 4), frames, detector_shape=(3, 6), detector_offset=(offset, 0))
    assert not op(np.ones(op.shape)).any()
    assert not op.adjoint(np.ones((2, 3, 6))).any()
