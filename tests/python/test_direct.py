"""Joseph's projector, and transforms by matrices that are not orthonormal."""

import itertools
import pickle

import kplane as kp
import numpy as np
import pytest
from scipy import ndimage
from truth import Blob, centred, detector_points, error, exact_views, random_frames, transpose_gap

pytestmark = pytest.mark.usefixtures("device")


def joseph(op, f):
    """The definition, with SciPy's interpolation."""
    d, m = f.ndim, len(op.detector_shape)
    views = []
    for frame, t in zip(op.frames, detector_points(op), strict=True):
        steps = frame * op.spacing
        chosen = max(
            itertools.combinations(range(d), m), key=lambda s: abs(np.linalg.det(steps[:, s]))
        )
        stepped = [j for j in range(d) if j not in chosen]
        view = 0
        for index in np.ndindex(*(f.shape[j] for j in stepped)):
            along = [centred(f.shape[j])[i] for j, i in zip(stepped, index, strict=True)]
            places = (t - steps[:, stepped] @ along) @ np.linalg.inv(steps[:, chosen]).T
            plane = f.transpose(*stepped, *chosen)[index]
            places = np.moveaxis(places + (np.array(plane.shape) - 1) / 2, -1, 0)
            view += ndimage.map_coordinates(plane, places, order=1, mode="grid-constant")
        views.append(view * np.prod(op.spacing) / abs(np.linalg.det(steps[:, chosen])))
    return np.array(views)


def check(op, rng):
    f = rng.random(op.shape)
    want = joseph(op, f)
    assert error(op(f), want) < 1e-12
    assert error(op(f.astype("f4")), want) < 1e-5
    assert transpose_gap(op, op.adjoint, f, rng) < 1e-13
    assert transpose_gap(op, op.adjoint, f.astype("f4"), rng) < 1e-5
    sparse = (rng.random(want.shape) < 0.2).astype("f4")
    assert op.adjoint(sparse).min() >= 0
    assert op((f < 0.2).astype("f4")).min() >= 0


@pytest.mark.parametrize(("d", "m"), [(d, m) for d in range(1, 6) for m in range(1, d + 1)])
def test_every_rank_is_josephs_sum_and_has_its_transpose(rng, d, m):
    shape = rng.integers(2, [0, 90, 70, 12, 6, 5][d], d)
    detector = rng.uniform(0.8, 1.3, m), rng.uniform(-1, 1, (3, m))
    frames, spacing = random_frames(rng, 3, m, d), rng.uniform(0.8, 1.2, d)
    check(kp.KPlaneTransform(shape, frames, spacing, None, *detector, method="direct"), rng)


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize("step", [0.06, 0.3, 1, 1.9, 5, 14])
def test_a_detector_of_any_spacing_and_size(rng, m, step):
    frames = random_frames(rng, 5, m, 2)
    size = int(rng.integers(20, 150))
    check(kp.KPlaneTransform((67, 130), frames, 1, size, step, step * 1.7, method="direct"), rng)


def test_views_along_the_grid_and_its_diagonals(rng):
    frames = kp.frames_from_angles(np.arange(-4, 4) * np.pi / 4)
    op = kp.KPlaneTransform((33, 35), frames, (1, 1.01), 35, 1.01, method="direct")
    check(op, rng)
    f = rng.random(op.shape)
    assert error(op(f)[6], f.sum(0)) < 1e-13


@pytest.mark.parametrize("axis", range(3))
def test_a_batch_of_tilt_series_about_each_axis(rng, axis):
    frames = np.roll(kp.tilt_frames(rng.uniform(0, 6, 4)), axis, -1)
    op = kp.KPlaneTransform((9, 11, 7), frames, detector_shape=(9, 14), method="direct")
    f = rng.random((2, 3, *op.shape))
    assert error(op(f)[1, 2], joseph(op, f[1, 2])) < 1e-13
    assert transpose_gap(op, op.adjoint, f, rng) < 1e-13


@pytest.mark.large
@pytest.mark.parametrize(
    ("shape", "m", "views"), [((300, 280), 1, 700), ((200, 230), 2, 3), ((40, 50, 60), 2, 9)]
)
def test_large_problems_do_not_depend_on_the_threads(rng, device, threads, shape, m, views):
    op = kp.KPlaneTransform(shape, random_frames(rng, views, m, len(shape)), method="direct")
    f = rng.random(shape)
    assert transpose_gap(op, op.adjoint, f, rng) < 1e-13
    results = []
    for count in (1, 5):
        threads(count)
        results.append(op.normal(f))
    assert error(*results) <= (0 if device == "cpu" else 1e-14)


def test_it_is_near_the_closed_form_and_fbp_inverts_it(rng):
    op = kp.KPlaneTransform((40, 44), kp.spread_frames(40, 1, 2), 0.3, method="direct")
    op, blob = pickle.loads(pickle.dumps(op)), Blob(rng, [1, 1.3], 0.5)
    assert op.method == "direct"
    views = op(blob.on_grid(op))
    assert 1e-3 < error(views, blob.views(op)) < 0.01
    assert error(op.fbp(views), blob.on_grid(op)) < 0.02


def sheared(rng, n, m, d):
    factors = np.eye(m) + 0.5 * np.tril(rng.uniform(-1, 1, (n, m, m)))
    return 30 * factors @ random_frames(rng, n, m, d)


@pytest.mark.parametrize(("d", "m"), [(2, 1), (2, 2), (3, 1), (3, 2)])
def test_matrices_give_the_density_of_their_image(rng, d, m):
    matrices, blob = sheared(rng, 3, m, d), Blob(rng, [1.6] * d, 0.5)
    op = pickle.loads(pickle.dumps(kp.KPlaneTransform.from_matrices((20,) * d, matrices, tol=1e-8)))
    assert (op.frames == matrices).all()
    assert error(op(blob.on_grid(op)), blob.views(op)) < 1e-4
    f = rng.standard_normal(op.shape)
    assert error(op(f), exact_views(op, f)) < 1e-7
    assert transpose_gap(op, op.adjoint, f, rng) < 1e-13
    check(kp.KPlaneTransform.from_matrices((9,) * d, matrices, method="direct"), rng)


@pytest.mark.parametrize("step", [1e-7, 1e30])
def test_a_detector_out_of_all_scale_is_refused(step):
    op = kp.KPlaneTransform((4, 4), np.eye(2)[:, None], 1, 5, step, method="direct")
    with pytest.raises(ValueError, match="detector_spacing"):
        op(np.ones((4, 4)))


def test_matrices_without_full_rank_are_refused():
    for matrices, words in [
        ([[[1, 2, 3], [2, 4, 6]]], "full rank"),
        ([[[0, 0, 0]]], "full rank"),
        ([[[1, np.nan, 0]]], "finite"),
        ([[1, 2, 3]], "shape"),
    ]:
        with pytest.raises(ValueError, match=words):
            kp.KPlaneTransform.from_matrices((4, 4, 4), matrices)
