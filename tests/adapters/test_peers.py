"""SciPy and PyLops take the transform, and it agrees with scikit-image and ASTRA."""

import inspect

import astra
import kplane as kp
import kplane.skimage as ours
import numpy as np
import pylops
import pytest
import skimage.transform as theirs
from scipy.sparse.linalg import lsqr
from skimage.data import shepp_logan_phantom
from truth import error

SHAPES = [(64, 64), (65, 65), (70, 96), (91, 66), (67, 80)]
FILTERS = ["ramp", "shepp-logan", "cosine", "hamming", "hann", None]


def smooth(shape, rng):
    """Two bumps off the centre, inside the inscribed circle."""
    x = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2
    centres = rng.uniform(3, 8, (2, 2)) * [[1, -1], [1, 1]]
    bumps = [np.maximum(1 - ((x - c) ** 2).sum(-1) / 18**2, 0) ** 3 for c in centres]
    return bumps[0] + bumps[1] / 2


@pytest.mark.parametrize("name", ["radon", "iradon"])
def test_the_signatures_are_scikit_images(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(one.name, one.kind, one.default) for one in parameters]

    assert described(ours) == described(theirs)


@pytest.mark.parametrize("circle", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_smooth_images_agree_with_scikit_image(rng, shape, circle):
    image, theta = smooth(shape, rng), rng.uniform(-90, 360, 50)
    sinogram = theirs.radon(image, theta, circle)
    assert error(ours.radon(image, theta, circle), sinogram) < 0.01
    for name in FILTERS:
        options = {"filter_name": name, "circle": circle}
        got, wanted = (one.iradon(sinogram, theta, **options) for one in (ours, theirs))
        assert got.shape == wanted.shape
        assert error(got, wanted) < 0.01


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_defaults_sizes_and_interpolations(rng, interpolation):
    image = smooth((64, 64), rng)
    sinogram = theirs.radon(image)
    assert error(ours.radon(image), sinogram) < 0.01
    options = {"output_size": 51, "interpolation": interpolation}
    assert error(ours.iradon(sinogram, **options), theirs.iradon(sinogram, **options)) < 0.02


def test_sharp_edges_and_noise_differ_as_documented(rng):
    head = shepp_logan_phantom()
    sinogram = theirs.radon(head)
    got = ours.radon(head)
    assert error(got, sinogram) < 0.01
    assert -0.03 * got.max() < got.min() < 0
    assert error(ours.iradon(sinogram), theirs.iradon(sinogram)) < 0.05
    noise = rng.normal(size=(128, 180))
    for name in FILTERS[:-1]:
        ratio = (
            ours.iradon(noise, filter_name=name).std()
            / theirs.iradon(noise, filter_name=name).std()
        )
        assert 0.9 < ratio < 1.01


@pytest.mark.parametrize("dtype", ["u1", "i2", "?", "f2", "f4", ">f8"])
@pytest.mark.parametrize("preserve_range", [True, False])
def test_types_are_scaled_as_scikit_image_scales_them(rng, dtype, preserve_range):
    image = (100 * smooth((64, 64), rng)).astype(dtype)
    got = ours.radon(image, [10, 70], preserve_range=preserve_range)
    native = image.astype(image.dtype.newbyteorder("="))
    wanted = theirs.radon(native, [10, 70], preserve_range=preserve_range)
    assert got.dtype == wanted.dtype == ours.iradon(got).dtype
    assert error(got, wanted) < 0.03


def test_bad_images_name_the_cause():
    with pytest.warns(UserWarning, match="zero outside"):
        ours.radon(np.ones((8, 8)))
    for call, cause in [
        (lambda: ours.radon(np.zeros((2, 3, 4))), "2-D"),
        (lambda: ours.radon(np.full((4, 4), np.nan)), "finite"),
        (lambda: ours.iradon(np.zeros((8, 3)), [0, 1]), "theta"),
        (lambda: ours.iradon(np.zeros((8, 3)), filter_name="box"), "filter_name"),
        (lambda: ours.iradon(np.zeros((8, 3)), interpolation="box"), "interpolation"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_astras_geometry_translates_as_the_table_says(rng):
    """Its pixels are not of unit size, its detector is shifted, and its volume is not square."""
    image, radians, pixel, width, shift = smooth((70, 96), rng), rng.uniform(0, 7, 20), 0.5, 0.7, 3
    volume = astra.create_vol_geom(70, 96, -48 * pixel, 48 * pixel, -35 * pixel, 35 * pixel)
    scan = astra.geom_postalignment(astra.create_proj_geom("parallel", width, 80, radians), shift)
    wanted = astra.OpTomo(astra.create_projector("linear", scan, volume)).FP(image)
    frames = kp.frames_from_angles(radians + np.pi / 2)
    op = kp.KPlaneTransform((70, 96), frames, pixel, 80, width, shift * width, method="direct")
    assert error(op(image), wanted) < 1e-4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lsqr_and_pylops_solve_as_a_dense_matrix_does(rng, dtype):
    op = kp.KPlaneTransform((5, 4, 3), kp.spread_frames(6, 2, 3), tol=1e-6)
    dense, A = op(np.eye(60).reshape(60, 5, 4, 3)).reshape(60, -1).T, op.as_linear_operator(dtype)
    g, columns = rng.normal(size=len(dense)).astype(dtype), rng.normal(size=(60, 3)) * (1 + 2j)
    assert (A.shape, A.dtype, (A.T @ g).dtype) == (dense.shape, dtype, dtype)
    assert A @ columns == pytest.approx(dense @ columns)
    assert A.H @ (dense @ columns) == pytest.approx(dense.T @ dense @ columns)
    wanted = np.linalg.solve(dense.T @ dense + np.eye(60), dense.T @ g)
    assert error(lsqr(A, g, damp=1, atol=1e-9, btol=1e-9)[0], wanted) < 1e-3

    wrapped = pylops.aslinearoperator(A)
    assert pylops.utils.dottest(wrapped, rtol=1e-2)
    solve = pylops.optimization.leastsquares.regularized_inversion
    assert error(solve(wrapped, g, [pylops.Identity(60)], atol=1e-9, btol=1e-9)[0], wanted) < 1e-3
