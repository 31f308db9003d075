"""Filtering, backprojection and their composition."""

import kplane as kp
import numpy as np
import pytest
from scipy import integrate, special
from truth import (
    Blob,
    ball_views,
    coordinates,
    detector_points,
    error,
    random_frames,
    transpose_gap,
)

WINDOWS = {
    "shepp-logan": lambda x: np.sinc(x / 2),
    "cosine": lambda x: np.cos(np.pi * x / 2),
    "hamming": lambda x: 0.54 + 0.46 * np.cos(np.pi * x),
    "hann": lambda x: np.cos(np.pi * x / 2) ** 2,
}


def half_turn(n):
    return np.arange(n) * np.pi / n


def fbp_error(rng, shape, widths, frames, **geometry):
    blob, op = Blob(rng, widths), kp.KPlaneTransform(shape, frames, **geometry)
    return error(op.fbp(blob.views(op)), blob.on_grid(op))


def test_filter_in_the_plane_is_the_ram_lak_convolution(device, rng):
    g, n = np.pad(rng.standard_normal(41), 1), np.arange(-42, 43)
    kernel = np.where(n == 0, 0.25, -(n % 2) / np.maximum((np.pi * n) ** 2, 1)) * np.pi / 0.5
    op = kp.KPlaneTransform((8, 8), [[[1, 0]]], detector_shape=43, detector_spacing=0.5)
    assert error(op.filter(g[None])[0], np.convolve(g, kernel, "valid")) < 1e-13


@pytest.mark.parametrize(
    ("d", "m"), [(2, 1), (3, 1), (4, 1), (6, 1), (3, 2), (4, 2), (5, 2), (4, 3)]
)
def test_filter_of_a_gaussian_matches_its_closed_form(device, d, m):
    """The slow tails of odd k show any wrap-around."""
    k, width = d - m, 2.0
    op = kp.KPlaneTransform(
        (2,) * d,
        np.eye(d)[None, :m],
        detector_shape=(33, 40, 30)[:m],
        detector_spacing=(1, 0.8, 1.1)[:m],
    )
    square = (detector_points(op) ** 2).sum(-1) / (2 * width**2)
    constant = (4 * np.pi) ** (-k / 2) / special.gamma(d / 2) * special.gamma(m / 2)
    height = (2 / width**2) ** (k / 2) * special.gamma(d / 2) / special.gamma(m / 2)
    want = constant * height * special.hyp1f1(d / 2, m / 2, -square)
    assert abs(op.filter(np.exp(-square)) - want).max() < 2e-5 * want.max()


@pytest.mark.parametrize("name", WINDOWS)
def test_windows_taper_the_ramp(device, name):
    op = kp.KPlaneTransform((4, 4), [[[0, 1]]], detector_shape=201)
    response = op.filter(np.eye(201)[None, 100], name)[0, 100:105]
    want = [
        integrate.quad(
            lambda x, n=n: np.pi / 2 * x * WINDOWS[name](x) * np.cos(np.pi * x * n), 0, 1
        )[0]
        for n in range(5)
    ]
    assert response == pytest.approx(want, abs=1e-5)


@pytest.mark.parametrize(("d", "m"), [(1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (4, 3), (5, 2)])
def test_backprojection_is_the_weighted_mean_of_the_views(device, rng, d, m):
    blob, frames = Blob(rng, np.linspace(2, 2.3, d), 0.5), random_frames(rng, 4, m, d)
    op = kp.KPlaneTransform(
        (9, 8, 7, 6, 5)[:d],
        frames,
        detector_shape=(40, 41, 38)[:m],
        detector_spacing=0.9,
        detector_offset=rng.uniform(-1, 1, (4, m)),
        weights=rng.random(4),
        tol=1e-7,
    )

    def mean(x):
        return sum(w * blob.view(a, x @ a.T) for w, a in zip(op.weights, op.frames, strict=True))

    g, x = blob.views(op), rng.uniform(-6, 6, (300, d))
    assert error(op.backproject(g), mean(coordinates(op.shape))) < 1e-6
    assert error(op.backproject(g, x), mean(x)) < 1e-6
    assert error(op.backproject(g.astype(np.float32), x), mean(x)) < 1e-5


@pytest.mark.parametrize(
    "frames", [kp.spread_frames(700, 1, 3), kp.spread_frames(90, 2, 3), kp.tilt_frames([0, 1, 2])]
)
def test_scattered_points_agree_with_the_grid_on_noise(device, rng, frames):
    m = frames.shape[1]
    op = kp.KPlaneTransform(
        (22, 17, 24), frames, detector_shape=(20, 15)[:m], detector_offset=1, tol=1e-8
    )
    g = rng.standard_normal((2, len(frames), *op.detector_shape))
    assert error(op.backproject(g, coordinates(op.shape)), op.backproject(g)) < 1e-7


def test_points_that_no_view_sees_get_zero(device):
    op = kp.KPlaneTransform((8, 8), kp.frames_from_angles([0.3, 1.2]))
    g = np.ones((2, *op.detector_shape))
    assert np.array_equal(op.backproject(g, [[90, 90], [1e300, 1e300]]), [0, 0])
    assert op.backproject(g, np.empty((0, 2))).shape == (0,)


GEOMETRIES = {
    "plane": lambda rng: ((21, 16), random_frames(rng, 20, 1, 2)),
    "planes": lambda rng: ((9, 8, 7), random_frames(rng, 20, 1, 3)),
    "lines": lambda rng: ((9, 8, 7), random_frames(rng, 60, 2, 3)),
    "rigid": lambda rng: ((9, 8), random_frames(rng, 3, 2, 2)),
    "tilt": lambda rng: ((9, 8, 7), kp.tilt_frames(half_turn(6))),
    "tilt-last": lambda rng: ((9, 8, 7), kp.tilt_frames(half_turn(6))[:, ::-1, ::-1]),
    "tilt-turned": lambda rng: (
        (9, 8, 7),
        random_frames(rng, 6, 2, 2) @ kp.tilt_frames(half_turn(6)),
    ),
    "4-d": lambda rng: ((5, 4, 6, 3), random_frames(rng, 5, 3, 4)),
}


@pytest.mark.parametrize("name", GEOMETRIES)
@pytest.mark.parametrize("window", [None, "hann"])
def test_fbp_is_filter_then_backprojection_and_has_its_transpose(device, rng, name, window):
    shape, frames = GEOMETRIES[name](rng)
    op = kp.KPlaneTransform(shape, frames, tol=1e-10)
    g = rng.standard_normal((2, len(frames), *op.detector_shape))
    assert error(op.fbp(g, window), op.backproject(op.filter(g, window))) < 1e-9
    small = kp.KPlaneTransform(shape, frames, detector_shape=7, detector_offset=2)
    for one in (op, small):
        g = rng.standard_normal((2, len(frames), *one.detector_shape))
        pair = (lambda x, op=one: op.fbp(x, window)), (lambda x, op=one: op.fbp_adjoint(x, window))
        assert transpose_gap(*pair, g, rng) < 1e-12


@pytest.mark.parametrize(
    "degrees",
    [
        np.arange(0, 400, 0.9),
        np.delete(np.arange(180), [3, 4, 90, 131]),
        np.repeat(np.arange(0, 180, 2), np.arange(90) % 3 + 1),
    ],
    ids=["over-full", "dropped", "repeated"],
)
def test_any_angles(device, rng, degrees):
    frames = kp.frames_from_angles(np.radians(rng.permutation(degrees)))
    assert fbp_error(rng, (64, 80), [3, 5], frames, spacing=(1, 0.8)) < 2e-3


@pytest.mark.parametrize("turns", [0, 1, 50], ids=["aligned", "turned", "each-turned"])
def test_tilt_series_about_any_axis_in_space_and_on_the_detector(device, rng, turns):
    frames = kp.tilt_frames(half_turn(50)) @ random_frames(rng, 1, 3, 3)
    if turns:
        frames = random_frames(rng, turns, 2, 2) @ frames
    assert fbp_error(rng, (28,) * 3, [1.8, 2.2, 2.6], frames.round(6)) < 2e-3


@pytest.mark.parametrize("turned", [False, pytest.param(True, marks=pytest.mark.large)])
def test_lines_within_the_layers_of_a_4d_grid(device, rng, turned):
    frames = np.zeros((150, 3, 4))
    frames[:, 0, 0], frames[:, 1:, 1:] = 1, kp.spread_frames(150, 2, 3)
    if turned:
        frames = random_frames(rng, 1, 3, 3) @ frames
    assert fbp_error(rng, (14,) * 4, [1.4, 1.5, 1.5, 1.6], frames) < 0.02


@pytest.mark.parametrize(
    ("d", "m", "views", "bound"),
    [
        (3, 1, 800, 0.05),
        (3, 2, 300, 0.04),
        (4, 2, 1500, 0.08),
        pytest.param(4, 3, 600, 0.06, marks=pytest.mark.large),
        (3, 3, 2, 1e-3),
    ],
)
def test_haar_frames(device, rng, d, m, views, bound):
    assert (
        fbp_error(rng, (16,) * d, np.linspace(1.4, 1.7, d), random_frames(rng, views, m, d)) < bound
    )


def test_a_small_grid_gets_no_noise_from_the_density(device, rng):
    blob, op = Blob(rng, [1.3] * 3, 0.3), kp.KPlaneTransform((9,) * 3, kp.spread_frames(500, 2, 3))
    assert error(op.fbp(blob.views(op)), blob.on_grid(op)) < 2e-3


@pytest.mark.parametrize(("d", "m", "size"), [(3, 2, 13), (4, 2, 8), (4, 3, 4)])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_small_views_are_filtered_together_as_they_are_alone(rng, d, m, size, dtype, tol):
    op = kp.KPlaneTransform((4,) * d, random_frames(rng, 101, m, d), detector_shape=size)
    g = rng.standard_normal((2, 101, *op.detector_shape), dtype)
    alone = [op._some_views(p, p + 1).filter(g[:, p : p + 1]) for p in range(101)]
    assert error(op.filter(g), np.concatenate(alone, axis=1)) < tol


def test_repeating_frames_changes_nothing(device, rng):
    frames = kp.spread_frames(40, 2, 3)
    once, often = (kp.KPlaneTransform((12,) * 3, np.tile(frames, (n, 1, 1))) for n in (1, 25))
    g = rng.standard_normal((40, *once.detector_shape))
    assert error(often.fbp(np.tile(g, (25, 1, 1))), once.fbp(g)) < 2e-3


def test_frames_that_crowd_in_one_direction(device, rng):
    frames = np.linalg.qr(rng.standard_normal((1500, 3, 2)) * [[1], [1], [3]])[0].swapaxes(1, 2)
    assert fbp_error(rng, (20,) * 3, [1.5, 1.8, 2.1], frames) < 0.05


@pytest.mark.parametrize(
    "frames",
    [
        kp.spread_frames(300, 1, 2),
        kp.spread_frames(400, 2, 3),
        kp.frames_from_angles([0.1, 0.1 + np.pi / 2])[:, 0] @ kp.tilt_frames(half_turn(100)),
    ],
    ids=["disc", "ball", "turned-tilt"],
)
def test_level_is_right_inside_and_in_the_corners(device, frames):
    m, d = frames.shape[1:]
    op = kp.KPlaneTransform((48,) * d, frames, detector_shape=(48,) * m)
    f, radius = op.fbp(ball_views(op, 21.3)), np.linalg.norm(coordinates(op.shape), axis=-1)
    assert f[radius < 15].mean() == pytest.approx(1, abs=0.005)
    assert f[radius > 26].mean() == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("frames", [kp.spread_frames(200, 1, 2), kp.spread_frames(300, 2, 3)])
def test_an_object_wider_than_the_field_leaves_no_bright_ring(device, frames):
    m, d = frames.shape[1:]
    op = kp.KPlaneTransform((64,) * d, frames, detector_shape=(64,) * m)
    f, radius = op.fbp(ball_views(op, 48)), np.linalg.norm(coordinates(op.shape), axis=-1)
    assert f.max() < 1.05
    assert f[(radius > 29) & (radius < 33)].max() < f[radius < 5].mean() > 0.5
