"""Laws that hold for any shape, layout, precision and frames. KPLANE_SEED draws other cases."""

import os
import pickle
import subprocess
import sys

import kplane as kp
import numpy as np
import pytest
from cases import (
    any_data,
    any_frames,
    any_geometry,
    any_network,
    any_points,
    network_results,
    scrambled,
    signed_permutation,
    transform_results,
)
from truth import Blob, coordinates, error, random_frames


@pytest.fixture(params=range(20))
def draw(request, rng):
    return rng.spawn(request.param + 1)[-1]


def rounding(array):
    """Dividing by the gridding window magnifies rounding errors, in up to five dimensions."""
    return 1000 * np.finfo(array.dtype).eps


def assert_close(got, want, tol, size=0.0):
    """`size` stands in for the norm of a result that may be next to nothing."""
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert np.linalg.norm(got - want) <= tol * max(np.linalg.norm(want), size)


def accuracy(op, f):
    return max(6 * op.tol, rounding(f))


def test_each_call_has_its_transpose(draw):
    op = kp.KPlaneTransform(**any_geometry(draw))
    f, window = any_data(draw, op.shape), draw.choice([None, "hann"])
    g = draw.standard_normal(op(f).shape, f.dtype)
    for views, volume in (op(f), op.adjoint(g)), (op.fbp_adjoint(f, window), op.fbp(g, window)):
        gap = np.vdot(views.astype(float), g) - np.vdot(volume.astype(float), f)
        size = np.linalg.norm(views) * np.linalg.norm(g) + np.linalg.norm(volume) * np.linalg.norm(
            f
        )
        assert abs(gap) <= rounding(f) * size


def test_every_call_is_linear(draw):
    op = kp.KPlaneTransform(**any_geometry(draw))
    f, (a, b) = any_data(draw, op.shape), draw.standard_normal(2).tolist()
    g = draw.standard_normal(op(f).shape, f.dtype)
    calls = [(op, f), (op.fbp_adjoint, f), (op.adjoint, g), (op.filter, g), (op.fbp, g)]
    for call, x in calls:
        y = draw.standard_normal(x.shape, x.dtype)
        assert_close(call(a * x + b * y), a * call(x) + b * call(y), rounding(f), size=1)


def test_a_view_that_fills_its_period_holds_all_the_mass(draw):
    geometry = any_geometry(draw) | {"method": "fourier", "detector_offset": 0}
    op = kp.KPlaneTransform(**geometry | {"detector_shape": None})
    op = kp.KPlaneTransform(**geometry | {"detector_shape": op.period})
    assert op.detector_shape == op.period
    f = 1 + any_data(draw, op.shape)
    masses = op(f).sum(tuple(range(-len(op.period), 0)), float) * np.prod(op.detector_spacing)
    want = f.sum(tuple(range(-len(op.shape), 0)), float)[..., None] * np.prod(op.spacing)
    assert abs(masses - want).max() <= accuracy(op, f) * f[..., None].size * np.prod(op.spacing)


def test_turning_the_grid_with_the_frames_changes_no_view(draw):
    """Joseph's method breaks ties between axes by their order, so it gets frames with none."""
    geometry = any_geometry(draw)
    if geometry["method"] == "direct":
        geometry["frames"] = random_frames(draw, *geometry["frames"].shape)
    op = kp.KPlaneTransform(**geometry)
    f, turn = draw.standard_normal(op.shape), signed_permutation(draw, len(op.shape))
    order = abs(turn).argmax(axis=1)
    turned = np.flip(f.transpose(order), tuple(np.flatnonzero(turn.sum(axis=1) < 0)))
    changes = {"shape": turned.shape, "frames": op.frames @ turn.T}
    other = kp.KPlaneTransform(**geometry | changes | {"spacing": np.array(op.spacing)[order]})
    assert_close(other(turned), op(f), accuracy(op, f), size=np.linalg.norm(f))


@pytest.mark.parametrize(("method", "tol"), [("fourier", 1e-4), ("direct", 0.06)])
def test_a_rigid_motion_of_a_smooth_function_moves_its_views(draw, method, tol):
    """Both methods are also held to the closed form, and so to each other."""
    d = int(draw.integers(2, 4))
    m = int(draw.integers(1, d + 1))
    frames, blob = any_frames(draw, 3, m, d), Blob(draw, draw.uniform(2.2, 2.8, d))
    turn, shift = random_frames(draw, 1, d, d)[0], draw.uniform(-1, 1, d)
    options = {"detector_shape": 15, "method": method, "tol": 1e-6}
    still = kp.KPlaneTransform(draw.integers(33, 40, d), frames, **options)
    frames = frames @ turn.T
    moved = kp.KPlaneTransform(still.shape, frames, detector_offset=frames @ shift, **options)
    want = blob.views(still)
    assert error(still(blob.on_grid(still)), want) < tol
    assert error(moved(blob((coordinates(still.shape) - shift) @ turn)), want) < tol


def test_a_rigid_motion_of_points_and_atoms_changes_no_value(draw):
    net = any_network(draw)
    x, d = any_points(draw, net).astype(float), net.dim
    turn, shift = random_frames(draw, 1, d, d)[0], draw.standard_normal(d) * 10
    inner = random_frames(draw, net.size, net.rank, net.rank)
    frames = inner @ net.frames @ turn.T
    offsets = (inner @ net.offsets[..., None])[..., 0] + frames @ shift
    still = kp.Network(net.green, net.frames, net.offsets, net.weights)
    moved = kp.Network(net.green, frames, offsets, net.weights)
    assert_close(moved(x @ turn.T + shift), still(x), 1e-9)
    assert_close(moved.gradient(x @ turn.T + shift), still.gradient(x) @ turn.T, 1e-7)


def test_sums_of_atoms_are_their_matrix_and_its_transpose(draw):
    net = any_network(draw)
    x = any_points(draw, net)
    atoms = net.frames, net.offsets, net.green
    radii = np.linalg.norm(np.einsum("nmd,id->inm", net.frames, x) - net.offsets, axis=2)
    matrix, residuals = net.green(radii), draw.standard_normal(net(x).shape, x.dtype)
    values, correlations = matrix @ net.weights + net.polynomial(x), matrix.T @ residuals
    size = np.linalg.norm(matrix)
    assert_close(kp.atoms(x, *atoms).astype(float), matrix, rounding(x))
    assert_close(net(x).astype(float), values, rounding(x), size)
    assert_close(kp.correlate(x, residuals, *atoms).astype(float), correlations, rounding(x), size)


def test_layouts_change_no_bit(draw):
    op, net = kp.KPlaneTransform(**any_geometry(draw)), any_network(draw)
    f, x = any_data(draw, op.shape), any_points(draw, net)
    calls = [(op, f), (op.adjoint, op(f)), (op.fbp, op(f)), (net, x), (net.gradient, x)]
    for call, data in calls:
        want = call(data)
        out = scrambled(draw, np.zeros_like(want))
        assert np.array_equal(call(scrambled(draw, data), out=out), want)
        assert np.isnan(out.base).sum() == out.base.size - out.size


def test_thread_counts_change_no_bit(draw, threads):
    geometry, net = any_geometry(draw, cells=30_000, most_dim=4), any_network(draw)
    f, x = any_data(draw, geometry["shape"]), np.tile(any_points(draw, net), (9, 1))
    results = []
    for count in 1, int(draw.integers(2, 20)):
        threads(count)
        results.append(
            transform_results(kp.KPlaneTransform(**geometry), f) + network_results(net, x)
        )
    for got, want in zip(*results, strict=True):
        assert np.array_equal(got, want)


def small_case(draw):
    op, net = kp.KPlaneTransform(**any_geometry(draw, cells=300, most_dim=4)), any_network(draw)
    return op, any_data(draw, op.shape), net, any_points(draw, net)


def assert_same_results(case, of_transform, of_network):
    op, f, net, x = case
    for got, want in zip(of_transform, transform_results(op, f), strict=True):
        assert_close(got, want, accuracy(op, f), size=1)
    # A float32 point within rounding of a kink may fall on either side of it.
    for got, want in zip(of_network, network_results(net, x), strict=True):
        assert_close(got, want, 10 * rounding(x), size=1)


@pytest.mark.parametrize("isa", sorted({*kp.available_isas()} - {kp.active_isa()}))
def test_instruction_sets_agree(rng, isa):
    cases = [small_case(draw) for draw in rng.spawn(20)]
    code = """
import pickle, sys
from cases import network_results, transform_results
cases = pickle.load(sys.stdin.buffer)
results = [(transform_results(*case[:2]), network_results(*case[2:])) for case in cases]
pickle.dump(results, sys.stdout.buffer)
"""
    options = {"env": os.environ | {"KPLANE_ISA": isa}, "cwd": os.path.dirname(__file__)}
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(cases), **options
    )
    for case, results in zip(cases, pickle.loads(output), strict=True):
        assert_same_results(case, *results)


@pytest.mark.gpu
def test_the_gpu_agrees_when_staged(draw):
    op, f, net, x = case = small_case(draw)
    assert_same_results(case, transform_results(op, f, device=0), network_results(net, x, device=0))
