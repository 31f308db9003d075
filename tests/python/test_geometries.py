"""Filtered backprojection of the scans that instruments really make, against closed forms."""

import kplane as kp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from truth import Blob, coordinates, error, transpose_gap

pytestmark = pytest.mark.usefixtures("device")


def turn(count, degrees=360):
    return np.radians(degrees) * np.arange(count) / count


def recovery(op, blob):
    return error(op.fbp(blob.views(op)), blob.on_grid(op))


@pytest.mark.parametrize(("count", "side", "turns"), [(90, 1, 1), (91, -1, 1), (200, 1, 2)])
def test_a_full_turn_that_sees_half_of_the_object(rng, count, side, turns):
    radians = turn(count, 360 * turns) + rng.normal(0, 0.002, count)
    shifts = side * 15.3 + rng.uniform(-1, 1, count)
    # (-A, -t) is the same view, mirrored.
    signs = rng.choice([-1, 1], count)
    frames = signs[:, None, None] * kp.frames_from_angles(radians)
    op = kp.KPlaneTransform((64, 64), frames, 1, 48, None, signs * shifts)
    assert op.weights.sum() == pytest.approx(1)
    assert recovery(op, Blob(rng, [5, 7], 5)) < 5e-3
    assert transpose_gap(op.fbp_adjoint, op.fbp, rng.random(op.shape), rng) < 1e-12


@pytest.mark.parametrize(("rows_first", "wobble"), [(True, 0), (False, 0), (True, 0.3)])
def test_a_tilt_series_that_sees_half_of_the_object(rng, rows_first, wobble):
    flip = slice(None, None, 1 if rows_first else -1)
    frames = (
        kp.tilt_frames(turn(50))
        @ Rotation.from_rotvec(rng.normal(0, wobble, (50, 3)), degrees=True).as_matrix()
    )
    op = kp.KPlaneTransform((14, 36, 36), frames[:, flip], 1, (14, 30)[flip], None, (0, 8)[flip])
    assert recovery(op, Blob(rng, [1.8] * 3, 0.5)) < 0.02
    wide = kp.Gaussians([0, 2, -1], [1.8, 4, 5])
    assert error(op.fbp(wide.views(op)), wide.sample(op)) < 0.02
    assert transpose_gap(op.fbp_adjoint, op.fbp, rng.random(op.shape), rng) < 1e-12


@pytest.mark.parametrize(("count", "degrees"), [(60, 180), (6, 180), (60, 250)])
def test_less_than_a_full_turn_counts_every_line_alike(rng, count, degrees):
    frames, blob = kp.frames_from_angles(turn(count, degrees)), Blob(rng, [2, 3])
    off, centred = (
        kp.KPlaneTransform((40, 40), frames, 1, n, None, t) for n, t in ((50, 7), (64, 0))
    )
    assert error(off.fbp(blob.views(off)), centred.fbp(blob.views(centred))) < 1e-3


def test_a_tilt_series_with_jitter_and_shifts(rng):
    jitter = Rotation.from_rotvec(rng.normal(0, 0.5, (45, 3)), degrees=True).as_matrix()
    frames, shifts = kp.tilt_frames(turn(45, 180)) @ jitter, rng.uniform(-2, 2, (45, 2))
    op = kp.KPlaneTransform((24, 26, 26), frames, detector_offset=shifts)
    assert recovery(op, Blob(rng, [2, 2.5, 3])) < 0.01


def within(op, f, covered):
    """f without the frequencies in directions that no view covers."""
    period = [3 * n for n in op.shape]
    xi = np.stack(np.meshgrid(*map(np.fft.fftfreq, period), indexing="ij"), -1)
    # The mean over a few points of each cell softens the edge of what is missing.
    corners = coordinates((3,) * f.ndim, 1 / (3 * np.array(period))).reshape(-1, f.ndim)
    share = np.mean([covered(xi + corner + 1e-9) for corner in corners], 0)
    axes = range(f.ndim)
    return np.fft.ifftn(np.fft.fftn(f, period, axes) * share).real[tuple(map(slice, op.shape))]


@pytest.mark.large
@pytest.mark.parametrize("degrees", [90, 60])
def test_dual_axis_tilts(rng, degrees):
    first = kp.tilt_frames(np.radians(np.arange(-degrees + 1, degrees, 2)))
    op = kp.KPlaneTransform((28,) * 3, np.concatenate([first, first[..., [1, 0, 2]]]))
    blob, slope = Blob(rng, [2, 2.3, 2.6]), np.tan(np.radians(degrees))
    want = within(
        op, blob.on_grid(op), lambda xi: abs(xi[..., 2]) < slope * abs(xi[..., :2]).max(-1)
    )
    assert error(op.fbp(blob.views(op)), want) < 0.05


@pytest.mark.large
@pytest.mark.parametrize("degrees", [30, 60])
def test_laminography_recovers_all_but_its_missing_cone(rng, degrees):
    # The beam makes this angle with the rotation axis.
    angles = np.column_stack([turn(160), np.full(160, np.radians(degrees))])
    op = kp.KPlaneTransform((28,) * 3, Rotation.from_euler("zx", angles).as_matrix()[:, :2])
    blob, slope = Blob(rng, [2, 2.3, 2.6]), np.tan(np.radians(degrees))
    want = within(
        op, blob.on_grid(op), lambda xi: abs(xi[..., 2]) < slope * np.hypot(xi[..., 0], xi[..., 1])
    )
    assert error(op.fbp(blob.views(op)), want) < 0.05


def rotation_pairs(count):
    """A turn in the plane of axes 0 and 1, for each turn in that of axes 2 and 3."""
    rows = kp.frames_from_angles(turn(count, 180))[:, 0]
    frames = np.zeros((count, count, 2, 4))
    frames[:, :, 0, :2], frames[:, :, 1, 2:] = rows[:, None], rows[None]
    return frames.reshape(-1, 2, 4)


@pytest.mark.large
def test_four_dimensions_from_products_of_two_rotations(rng):
    op = kp.KPlaneTransform((18,) * 4, rotation_pairs(20))
    assert recovery(op, Blob(rng, [1.7, 1.9, 2.1, 2.3], 0.5)) < 0.04


@pytest.mark.parametrize(("d", "m"), [(2, 1), (2, 2), pytest.param(3, 2, marks=pytest.mark.large)])
def test_matrices_are_inverted_as_their_frames_are(rng, d, m):
    frames = kp.spread_frames(3 if m == d else 40 if d == 2 else 200, m, d)
    factors = np.eye(m) + 0.4 * np.tril(rng.uniform(-1, 1, (len(frames), m, m)))
    op = kp.KPlaneTransform.from_matrices((26,) * d, -0.01 * factors @ frames)
    assert recovery(op, Blob(rng, [2, 2.6, 2.3][:d])) < 0.02
    assert (
        transpose_gap(
            lambda f: op.fbp_adjoint(f, "hann"),
            lambda g: op.fbp(g, "hann"),
            rng.random(op.shape),
            rng,
        )
        < 1e-12
    )


@pytest.mark.large
def test_phase_space_from_drifts_and_lenses(rng):
    # Each of the two planes is sheared and turned on its own.
    stretches = rng.uniform(0.7, 1.5, (400, 2, 1))
    op = kp.KPlaneTransform.from_matrices((18,) * 4, stretches * rotation_pairs(20))
    assert recovery(op, Blob(rng, [1.7, 1.9, 2.1, 2.3], 0.5)) < 0.04
