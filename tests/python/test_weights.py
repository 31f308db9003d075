"""The quadrature weights that a set of frames gets."""

import kplane as kp
import numpy as np
import pytest
from scipy.spatial import SphericalVoronoi
from truth import random_frames


def degrees_each(degrees, decimals=16):
    frames = kp.frames_from_angles(np.radians(degrees)).round(decimals)
    return 180 * kp.KPlaneTransform((4, 4), frames).weights


def weights_of(normals):
    return kp.KPlaneTransform(
        (2,) * normals.shape[-1], normals.reshape(-1, 1, normals.shape[-1])
    ).weights


def latitude_grid(polar, azimuths):
    polar, azimuth = np.meshgrid(
        np.radians(polar), np.arange(azimuths) * np.pi / azimuths, indexing="ij"
    )
    return np.stack(
        [np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], -1
    )


def test_views_weigh_their_cells_on_the_half_circle():
    assert degrees_each([100, 0, 30]) == pytest.approx([75, 55, 50])
    assert degrees_each([37]) == pytest.approx([180])


def test_repeated_and_opposite_views_share_a_cell():
    assert degrees_each([0, 180, 360, 90], decimals=6) == pytest.approx([30, 30, 30, 90])


@pytest.mark.parametrize(("dropped", "total"), [(7, 180), (8, 172), (60, 120), (165, 15)])
def test_a_few_dropped_views_are_bridged_and_a_wedge_is_not(dropped, total):
    for start in (0, 5):
        weights = degrees_each(np.delete(np.arange(180), np.arange(start, start + dropped)), 6)
        assert weights.sum() == pytest.approx(total, abs=1e-2)


def test_random_angles_have_no_wedge(rng):
    assert degrees_each(rng.uniform(0, 180, 300)).sum() == pytest.approx(180, rel=0.04)


def test_many_turns_with_encoder_noise(rng):
    degrees = np.arange(0, 20 * 180, 2.0) + rng.normal(0, 0.005, 1800)
    assert degrees_each(degrees).reshape(20, 90).sum(0) == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("count", [3, 4, 11, 300])
def test_cells_on_the_sphere_match_scipy(rng, count):
    normals = random_frames(rng, count, 1, 3)[:, 0]
    areas = SphericalVoronoi(np.vstack([normals, -normals])).calculate_areas()[:count] / (2 * np.pi)
    assert abs(weights_of(normals) - areas).sum() < 0.03
    # A random cell now and then looks as if it bordered on a cone.
    assert np.mean(np.isclose(weights_of(normals), areas, rtol=1e-7)) > 0.98
    twice = weights_of(np.vstack([normals, -normals]))
    assert twice == pytest.approx(np.tile(weights_of(normals), 2) / 2)


def test_cells_that_meet_in_one_point_share_the_sphere_evenly():
    angles = np.arange(360) * np.pi / 180
    cone = np.stack([0.6 * np.cos(angles), 0.6 * np.sin(angles), np.full(360, 0.8)], -1)
    assert weights_of(cone) == pytest.approx(1 / 360, rel=1e-7)
    assert weights_of(np.eye(3)) == pytest.approx(1 / 3, rel=1e-9)
    flat = np.pad(kp.frames_from_angles(np.radians([100, 0, 30]))[:, 0], [(0, 0), (0, 1)])
    assert 180 * weights_of(flat) == pytest.approx([75, 55, 50], rel=1e-8)
    assert weights_of(np.eye(3)[:1]) == 1


def test_cells_in_four_dimensions_match_a_count_of_random_points(rng):
    normals, points = random_frames(rng, 40, 1, 4)[:, 0], rng.standard_normal((200_000, 4))
    shares = np.bincount(abs(points @ normals.T).argmax(axis=1), minlength=40) / len(points)
    assert abs(weights_of(normals) - shares).sum() < 0.04


def test_latitude_grid_weighs_by_the_sine():
    polar = (np.arange(30) + 0.5) * 6
    rings = weights_of(latitude_grid(polar, 30)).reshape(30, 30).sum(1)
    assert rings == pytest.approx(np.sin(np.radians(polar)) * np.sin(np.radians(3)), abs=3e-4)


@pytest.mark.parametrize(("cone", "azimuths"), [(30, 45), (30, 200), (60, 45)])
def test_a_missing_cone_stays_empty(cone, azimuths):
    weights = weights_of(latitude_grid(np.arange(cone + 2, 180 - cone, 4), azimuths))
    assert weights.sum() == pytest.approx(np.cos(np.radians(cone)), abs=0.02)


@pytest.mark.parametrize("d", [3, 4, 6])
def test_random_normals_have_no_missing_cone(rng, d):
    assert weights_of(random_frames(rng, 500, 1, d)).sum() == pytest.approx(1, abs=0.01)


def test_a_tilt_series_about_any_axis_weighs_as_its_angles(rng):
    degrees = np.r_[np.arange(-60, 0, 2.0), np.arange(0, 60, 3.0)]
    frames = (
        random_frames(rng, 50, 2, 2)
        @ kp.tilt_frames(np.radians(degrees))
        @ random_frames(rng, 1, 3, 3)
    )
    op = kp.KPlaneTransform((4, 4, 4), frames.astype(np.float32))
    assert 180 * op.weights == pytest.approx(degrees_each(degrees), abs=1e-3)


def test_given_weights_are_used_as_they_are(rng):
    frames, weights = random_frames(rng, 3, 1, 2), np.array([0.5, 0, 2])
    op = kp.KPlaneTransform((9, 9), frames, detector_shape=15, weights=weights)
    g = rng.standard_normal((3, 15))
    assert np.array_equal(op.weights, weights)
    assert op.backproject(g) == pytest.approx(op.adjoint(g * weights[:, None]))
