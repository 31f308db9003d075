"""Analysis, seminorms, synthesis and compression, and the theorems that join them."""

import gc
import pickle
import weakref

import kplane as kp
import numpy as np
import pytest
from native_truth import filtered_gaussian, gaussian_density, gaussian_seminorm, sphere_area
from truth import Blob, coordinates, detector_points, error, random_frames


def space_of(order, d, m):
    return kp.NativeSpace(kp.FractionalLaplacian(order), d, m)


def gaussian(x):
    return np.exp(-np.square(x).sum(-1) / 2)


def scan(d, m, views, size=48, spacing=0.3, **options):
    frames = np.eye(d)[None] if m == d else kp.spread_frames(views, m, d)
    return kp.KPlaneTransform((size,) * d, frames, spacing, **{"tol": 1e-8, **options})


def sampled(f, op):
    return f(coordinates(op.shape, op.spacing))


@pytest.mark.parametrize(
    ("order", "d", "m"),
    [(1.5, 1, 1), (2, 2, 1), (2.7, 2, 1), (3, 2, 2), (2, 3, 1), (3, 3, 2), (4, 3, 3)],
)
def test_the_density_of_a_gaussian(rng, device, order, d, m):
    size = 26 if d == 3 else 40
    shifts = rng.uniform(-0.3, 0.3, (2, m))
    op = kp.KPlaneTransform(
        (size,) * d, random_frames(rng, 2, m, d), 0.5, None, None, shifts, tol=1e-7
    )
    radii = np.linalg.norm(detector_points(op), axis=-1)
    want = gaussian_density(order, d, m, radii)
    f = sampled(gaussian, op)
    got = space_of(order, d, m).analyze(np.stack([f, -f]), op)
    assert error(got, np.stack([want, -want])) < 2e-3
    # The slow tails do not wrap round into the middle.
    assert error(got[0][radii < 2], want[radii < 2]) < 1e-5
    assert error(space_of(order, d, m).analyze(f.astype("f4"), op), want) < 2e-3


@pytest.mark.parametrize(
    ("operator", "symbol"),
    [
        (kp.BesselPotential(3), lambda w: (1 + w**2) ** 1.5),
        (kp.RadialOperator(lambda w: -(w**2) - w**4, 1), lambda w: -(w**2) - w**4),
    ],
)
@pytest.mark.parametrize("frames", [kp.tilt_frames([0.3, 1, 1.2]), kp.frames_from_angles([0, 0.4])])
def test_any_symbol_gets_the_plain_filter_whatever_the_frames(device, operator, symbol, frames):
    _, m, d = frames.shape
    op = kp.KPlaneTransform((26,) * d, frames, 0.5, tol=1e-7)
    radii = np.linalg.norm(detector_points(op)[0], axis=-1)
    want = filtered_gaussian(lambda w: w * symbol(w), m, radii)
    want *= sphere_area(d) / sphere_area(m) / np.sqrt(2 * np.pi)
    for view in kp.NativeSpace(operator, d, m).analyze(sampled(gaussian, op), op):
        assert error(view, want) < 2e-3


@pytest.mark.parametrize(
    ("order", "d", "m"),
    [(1.2, 1, 1), (2, 2, 1), (4, 2, 1), (2.5, 2, 2), (2, 3, 1), (3, 3, 2), (4, 3, 3)],
)
def test_the_seminorm_counts_the_tails_beyond_any_detector(rng, order, d, m):
    op = kp.KPlaneTransform((40,) * d, random_frames(rng, 3, m, d), 0.3, detector_shape=5, tol=1e-7)
    got = space_of(order, d, m).seminorm(sampled(gaussian, op), op)
    assert got == pytest.approx(gaussian_seminorm(order, d, m), rel=3e-3 if m == 1 else 1e-2)


def test_the_seminorm_of_a_batch_in_chunks_on_any_device(device, monkeypatch):
    monkeypatch.setattr("kplane._native_space._DENSITY_SIZE", 2000)
    op = scan(2, 1, 5, 26, 0.5, weights=[1, 2, 3, 4, 5])
    f = np.multiply.outer([[1, -2, 0]], sampled(gaussian, op))
    want = gaussian_seminorm(2, 2, 1) * np.array([[1, 2, 0]])
    assert space_of(2, 2, 1).seminorm(f, op) == pytest.approx(want, rel=5e-3)


def test_a_seminorm_that_rounding_would_spoil_is_refused():
    space, op = space_of(4, 2, 1), scan(2, 1, 3, 256, 0.05)
    assert space.seminorm(sampled(gaussian, op), op) == pytest.approx(
        gaussian_seminorm(4, 2, 1), rel=5e-3
    )
    with pytest.raises(ValueError, match="use float64"):
        space.seminorm(sampled(gaussian, op).astype("f4"), op)


def test_without_a_null_space_the_seminorm_of_a_wide_bump_is_its_mass():
    op, space = scan(2, 2, 1, 64, 1), kp.NativeSpace(kp.BesselPotential(4), 2, 2)
    f = sampled(lambda x: gaussian(x / 5), op)  # L f is positive
    assert space.norm(f, op) == space.seminorm(f, op) == pytest.approx(50 * np.pi, rel=1e-2)


@pytest.mark.parametrize(("order", "m"), [(2, 1), (2.5, 1), (4, 2)])
def test_the_seminorm_ignores_rigid_motions_and_scales_by_a_power(rng, order, m):
    space, op = space_of(order, 2, m), scan(2, m, 60, 128, 0.2)
    first, moved = (Blob(rng, [0.8, 1.4]) for _ in range(2))
    want = space.seminorm(sampled(first, op), op)
    assert space.seminorm(sampled(moved, op), op) == pytest.approx(want, rel=5e-3)
    narrow = sampled(lambda x: -3 * first(1.6 * x), op)
    assert space.seminorm(narrow, op) == pytest.approx(3 * 1.6 ** (order - m) * want, rel=1e-2)


@pytest.mark.parametrize(
    ("operator", "m"),
    [
        (kp.FractionalLaplacian(2), 1),
        (kp.FractionalLaplacian(4), 1),
        (kp.FractionalLaplacian(4), 2),
        (kp.BesselPotential(4), 1),
        (kp.RadialOperator(lambda w: w**2 + w**4, 1), 2),
    ],
)
def test_a_network_pairs_with_l_of_a_gaussian_as_its_atoms_sample_the_views(rng, operator, m):
    frames, offsets, weights = (
        random_frames(rng, 5, m, 2),
        rng.standard_normal((5, m)),
        rng.random(5),
    )
    count = len(kp.Polynomial(2, operator.null_degree).coefficients)
    skip = kp.Polynomial(2, operator.null_degree, rng.standard_normal(count))
    net = kp.Network(operator.green(m), frames, offsets, weights, skip)
    centre, x = rng.uniform(-1, 1, 2), coordinates((900, 900), 0.02)
    radii = np.linspace(0, 13, 3000)
    filtered = np.interp(
        np.linalg.norm(x, axis=-1), radii, filtered_gaussian(operator.symbol, 2, radii)
    )
    views = (2 * np.pi) ** (1 - m / 2) * gaussian(offsets - frames @ centre)
    assert np.vdot(net(x + centre), filtered) * 0.02**2 == pytest.approx(weights @ views, abs=1e-3)


def test_turning_a_frame_with_its_offset_gives_the_same_atom_and_view(rng):
    space, blob = space_of(3, 3, 2), Blob(rng, [1, 1.2, 1.4], 0.5)
    frame, quarter = random_frames(rng, 1, 2, 3)[0], np.array([[0.0, -1], [1, 0]])
    op = kp.KPlaneTransform((36,) * 3, [frame, quarter @ frame], 0.5, 60, tol=1e-8)
    for views in (op(blob.on_grid(op)), space.analyze(blob.on_grid(op), op)):
        assert error(views[1], np.rot90(views[0])) < 1e-6
    turn, t = random_frames(rng, 1, 2, 2)[0], rng.standard_normal(2)
    twice = kp.Network(space.green, [frame, turn @ frame], [t, turn @ t], [3, -1])
    assert space.analyze(twice).weights == pytest.approx([2])


@pytest.mark.parametrize(
    ("operator", "d", "m", "views", "tol"),
    [
        (kp.FractionalLaplacian(2), 2, 1, 40, 5e-3),
        (kp.FractionalLaplacian(4), 2, 1, 40, 1e-3),
        (kp.FractionalLaplacian(2.5), 1, 1, 1, 1e-2),
        (kp.FractionalLaplacian(4), 2, 2, 1, 1e-3),
        (kp.FractionalLaplacian(4), 3, 2, 60, 1e-2),
        (kp.BesselPotential(4), 2, 1, 40, 1e-3),
        (kp.RadialOperator(lambda w: w**2 + w**4, 1), 2, 1, 40, 1e-3),
    ],
)
def test_synthesis_after_analysis_leaves_out_the_projection(rng, operator, d, m, views, tol):
    space, blob = kp.NativeSpace(operator, d, m), Blob(rng, [1, 1.2, 1.1][:d], 0.5)
    op = scan(d, m, views, 56, detector_offset=rng.uniform(-0.2, 0.2, m))
    f, x = blob.on_grid(op), rng.uniform(-2, 2, (200, d))
    u = space.analyze(f, op)
    net = space.synthesize(u, op)
    assert error(net(x) + space.projector(f, op.spacing)(x), blob(x)) < tol
    assert error(space.to_network(f, op)(x), blob(x)) < tol
    assert net.seminorm == pytest.approx(space.seminorm(f, op), rel=0.03)
    # It is the integral of the kernel against u.
    assert space.kernel(x[:3], net.frames, net.offsets) @ net.weights == pytest.approx(
        net(x[:3]), abs=1e-8
    )


def test_a_batch_becomes_outputs_and_a_missing_wedge_does_not_shrink_the_mean(rng):
    space, frames = space_of(2, 2, 1), kp.frames_from_angles(np.linspace(0, 1, 30))
    op = kp.KPlaneTransform((30, 30), frames, 0.4, tol=1e-7)
    f = sampled(gaussian, op)
    net = space.to_network([f, 2 * f], op)
    assert op.weights.sum() < 0.4
    assert net([[0, 0]])[0] == pytest.approx([1, 2], rel=0.03)
    taylor = np.linalg.norm(space.projector.coefficients(gaussian))
    want = (gaussian_seminorm(2, 2, 1) + taylor) * np.array([1, 2])
    assert space.norm([f, 2 * f], op) == pytest.approx(want, rel=3e-3)


@pytest.mark.parametrize(("order", "m", "scale"), [(2, 1, (2, 1, 0.3)), (4, 2, 3), (3.5, 3, 1)])
def test_a_network_is_its_measure_plus_its_projection(rng, order, m, scale):
    space = space_of(order, 3, m)
    atoms = random_frames(rng, 6, m, 3), rng.standard_normal((6, m)), rng.standard_normal(6)
    green = space.operator.green(m, normalized=True)
    net = kp.Network(green, *atoms, kp.Polynomial(3, 1, [1, 2, 3, 4]), shift=[1, 0, 2], scale=scale)
    measure, x = space.analyze(net), rng.standard_normal((20, 3))
    part = space.synthesize(measure)
    assert error(part(x) + space.projector(net)(x), net(x)) < 1e-10
    assert [space.seminorm(net), space.norm(part)] == pytest.approx([sum(abs(measure.weights))] * 2)
    taylor = np.linalg.norm(space.projector.coefficients(net))
    assert space.norm(net) == pytest.approx(space.seminorm(net) + taylor)


@pytest.mark.parametrize(("order", "m"), [(2, 1), (3, 2)])
def test_an_interpolant_costs_no_more_than_the_function_behind_its_data(rng, order, m):
    space, X = space_of(order, 2, m), rng.uniform(-3, 3, (50, 2))
    fitted = kp.fit(X, gaussian(X), space.green, 0, seed=0).network
    assert error(fitted(X), gaussian(X)) < 1e-5
    assert 0.3 < space.seminorm(fitted) / gaussian_seminorm(order, 2, m) <= 1


@pytest.mark.parametrize(("order", "m", "tol"), [(2, 1, 0.03), (4, 2, 0.003)])
def test_compression_gains_with_the_atoms(rng, order, m, tol):
    space, op, blob = space_of(order, 2, m), scan(2, m, 48), Blob(rng, [0.9, 1.2], 1.5)
    f, x = blob.on_grid(op), blob.centre + rng.uniform(-2, 2, (500, 2))
    dense = space.to_network(f, op)
    few, many = (space.compress(dense, n, seed=1) for n in (24, 300))
    assert (few.size, many.size) == (24, 300)
    assert error(many(x), blob(x)) < min(tol, error(few(x), blob(x)) / 4)
    assert many.seminorm < 4 * dense.seminorm
    assert (space.compress(dense, 24, seed=1).weights == few.weights).all()
    assert error(space.compress(dense, 200, x, seed=1)(x), blob(x)) < tol
    assert error(space.to_network(f, op, 300, seed=1)(x), blob(x)) < 2 * tol


def test_compression_keeps_the_atoms_that_matter(rng):
    space, weights = kp.NativeSpace(kp.BesselPotential(3), 4, 2), np.zeros((50, 2))
    weights[[7, 20, 31]] = 1 + rng.random((3, 2))
    planes, x = (random_frames(rng, 50, 2, 4), rng.standard_normal((50, 2))), rng.random((9, 4))
    for noise in (0, 1e-9):
        net = kp.Network(space.green, *planes, weights + noise, shift=1, scale=[1, 2, 3, 4])
        assert error(space.compress(net, 3)(x), net(x)) < 1e-6
    assert space.compress(net, 50) is net


def test_a_space_pickles_and_does_not_keep_a_transform_alive():
    space, op = pickle.loads(pickle.dumps(space_of(2, 2, 1))), scan(2, 1, 3, 8)
    assert repr(space) == "NativeSpace(FractionalLaplacian(2), d=2, m=1)"
    space.analyze(np.ones((8, 8)), op)
    watcher = weakref.ref(op)
    del op
    gc.collect()
    assert watcher() is None


def ridges(order=2, **options):
    frames = kp.frames_from_angles([0, 1, 2])
    return kp.Network(kp.FractionalLaplacian(order).green(1), frames, [[0]] * 3, [1] * 3, **options)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s, op: space_of(2, 3, 2), "order"),
        (lambda s, op: space_of(4, 2, 3), "m <= d"),
        (lambda s, op: kp.NativeSpace(s.green, 2, 1), "operator"),
        (lambda s, op: s.analyze(np.ones((8, 8))), "op must be"),
        (lambda s, op: s.analyze(np.ones((8, 9)), op), "shape"),
        (lambda s, op: s.analyze(np.full((8, 8), 3e37, "f4"), op), "not finite"),
        (lambda s, op: s.seminorm(np.full((8, 8), np.nan), op), "finite"),
        (lambda s, op: s.seminorm(np.ones((8, 8)), scan(2, 2, 1, 8)), "shape"),
        (lambda s, op: s.synthesize(np.ones((8, 8)), op), "shape"),
        (lambda s, op: s.synthesize(op(np.ones((8, 8))) * np.nan, op), "finite"),
        (lambda s, op: s.seminorm(ridges(3)), "atoms of"),
        (lambda s, op: s.norm(ridges(polynomial=kp.Polynomial(2, 2, [1] * 6))), "degree 2"),
        (lambda s, op: s.compress(ridges(), 0), "n_atoms"),
        (lambda s, op: s.compress(ridges(), 2, np.ones((4, 2))), "at least 10 points"),
        (lambda s, op: s.compress(np.ones(3), 2), "Network"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call(space_of(2, 2, 1), scan(2, 1, 3, 8))


def test_a_tilt_series_is_no_quadrature_over_frames():
    op = kp.KPlaneTransform((6, 6, 6), kp.tilt_frames(np.arange(20) * np.pi / 20))
    space, f = kp.NativeSpace(kp.FractionalLaplacian(3), 3, 2), np.ones(op.shape)
    density = space.analyze(f, op)
    for call, data in (space.seminorm, f), (space.to_network, f), (space.synthesize, density):
        with pytest.raises(ValueError, match="tilt series"):
            call(data, op)
