"""What surrounds a real scan: its rotation axis, phantoms, and stacks that are not in memory."""

import tracemalloc

import kplane as kp
import numpy as np
import pytest
from truth import Blob, ball_views, coordinates, error, random_frames


def scan(rng, count, degrees, columns, axis, noise=0.01, rows=()):
    radians = rng.uniform(0, 6) + np.radians(degrees) * np.arange(count) / count
    frames = kp.tilt_frames(radians) if rows else kp.frames_from_angles(radians)
    offset = [0] * len(rows) + [(columns - 1) / 2 - axis]
    op = kp.KPlaneTransform((*rows, 9, 9), frames, 1, (*rows, columns), 1, offset)
    centres = np.column_stack([np.zeros((25, len(rows))), rng.uniform(-45, 45, (25, 2))])
    views = kp.Ellipsoids(
        centres, rng.uniform(4, 16, centres.shape), rng.uniform(0.5, 1, 25)
    ).views(op)
    return views + views.max() * (0.03 + noise * rng.standard_normal(views.shape)), radians


@pytest.mark.parametrize(
    ("count", "degrees", "columns", "axis", "rows"),
    [
        (90, 180, 220, 101.3, ()),
        (15, -180, 220, 120.8, ()),
        (41, 120, 220, 97.4, (5,)),
        (100, 360, 220, 111.1, ()),
        (201, 360, 110, 14.6, ()),  # half of the object
        (300, 720, 110, 90.2, (3,)),
        (360, 180, 70, 41.7, (4,)),  # an object wider than the field
        (200, 200, 70, 30.2, ()),
    ],
)
def test_the_axis_is_found(rng, count, degrees, columns, axis, rows):
    views, radians = scan(rng, count, degrees, columns, axis, rows=rows)
    order = rng.permutation(count)
    assert kp.find_axis(1e-9 * views[order], radians[order]) == pytest.approx(axis, abs=0.5)


def test_an_axis_that_cannot_be_found_is_refused(rng):
    views, radians = scan(rng, 60, 120, 60, 30)
    for arguments, words in [
        ((views, radians), "half a turn"),
        ((rng.random((60, 200)), 3 * radians), "mirror"),
        ((0 * views, radians), "flat"),
        ((views * np.nan, radians), "finite"),
        ((views, radians[1:]), "shape"),
        ((views[0], radians), "shape"),
        ((views, 0 * radians), "different"),
    ]:
        with pytest.raises(ValueError, match=words):
            kp.find_axis(*arguments)


@pytest.mark.parametrize(("d", "m"), [(1, 1), (2, 1), (3, 1), (3, 2), (3, 3), (5, 2)])
def test_gaussians_have_their_closed_form(rng, d, m):
    blob = Blob(rng, rng.uniform(1, 2, d))
    variances, axes = np.linalg.eigh(blob.covariance)
    phantom = kp.Gaussians([blob.centre] * 2, np.sqrt(variances), [3, -2], axes.T)
    op = kp.KPlaneTransform.from_matrices(
        (4,) * d, rng.standard_normal((3, m, d)), 0.8, 6, 0.7, 0.2
    )
    assert error(phantom.views(op), blob.views(op)) < 1e-9
    assert error(phantom.sample(op), blob.on_grid(op)) < 1e-12
    assert phantom(blob.centre) == pytest.approx(1)


@pytest.mark.parametrize(("d", "m"), [(2, 1), (3, 1), (3, 2), (4, 1), (4, 2)])
def test_ellipsoids_have_the_views_of_their_samples(rng, d, m):
    size = {2: 60, 3: 30, 4: 16}[d]
    turns, widths = random_frames(rng, 2, d, d), size * rng.uniform(0.25, 0.4, (2, d))
    phantom = kp.Ellipsoids(rng.uniform(-1, 1, (2, d)), widths, [1, 0.5], turns)
    op = kp.KPlaneTransform((size,) * d, random_frames(rng, 3, m, d))
    assert error(op(phantom.sample(op, 2)), phantom.views(op)) < 0.04
    if d - m == 1:
        assert error(kp.Ellipsoids(np.zeros(d), 5).views(op), ball_views(op, 5)) < 1e-7


def test_shepp_logan_is_the_usual_picture_and_the_middle_slice_of_any_other():
    head = kp.shepp_logan(radius=100)
    # Skull, brain, the upper blob, and the far ends of the two ventricles, which lean outwards.
    spots = [[-90, 0], [0, 50], [-35, 0], [-25, 30], [-35, -33], [25, 30]]
    assert head(spots) == pytest.approx([1, 0.2, 0.3, 0, 0, 0.2], abs=1e-12)
    x = coordinates((50, 50), 4.1)
    assert error(kp.shepp_logan(4, 100)(np.pad(x, [(0, 0), (0, 0), (2, 0)])), head(x)) < 1e-12


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kp.Ellipsoids([0, 0], [1, 0]), "positive"),
        (lambda: kp.Ellipsoids([0, 0], [1, 2, 3]), "widths must broadcast"),
        (lambda: kp.Gaussians([0, np.nan], 1), "finite"),
        (lambda: kp.Gaussians([0, 0], 1, 1, np.ones((2, 2))), "orthonormal"),
        (lambda: kp.shepp_logan(1), "d must"),
        (lambda: kp.shepp_logan(3).views(kp.KPlaneTransform(4, [[[1]]])), "3 axes"),
    ],
)
def test_bad_phantoms_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.fixture(params=["h5py", "memmap"])
def store(request, tmp_path, monkeypatch):
    """Puts an array on disk, and makes slabs small."""
    monkeypatch.setattr("kplane._slabs.SLAB_SIZE", 3000)
    if request.param == "h5py":
        with pytest.importorskip("h5py").File(tmp_path / "stack.h5", "w") as file:
            yield lambda array: file.create_dataset(str(len(file)), data=array)
        return

    def put(array):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", array)
        return np.load(path, "r+")

    yield put


def tilt(rows=23, layers=23, sign=1, offset=0, axis=0, **options):
    frames = np.roll(kp.tilt_frames(np.linspace(0, 3, 12)) * [[sign], [1]], axis, -1)
    return kp.KPlaneTransform(
        np.roll((layers, 9, 10), axis), frames, 1, (rows, 14), 1, (offset, 0.3), **options
    )


@pytest.mark.parametrize(
    ("op", "batch"),
    [
        (kp.KPlaneTransform((9, 10), kp.spread_frames(7, 1, 2)), (2, 31)),
        (kp.KPlaneTransform((9, 10, 11), kp.spread_frames(7, 2, 3)), (2,)),
        (tilt(), ()),
        (tilt(27, 20, -1, 7.5, method="direct"), (2,)),
        (tilt(16, 30, 1, -9, axis=2), ()),
    ],
)
def test_stored_arrays_stream_to_the_same_result(rng, store, op, batch):
    f = rng.integers(0, 99, batch + op.shape).astype(">u2")
    g = op(f) + 1
    for name, data in [
        ("__call__", f),
        ("fbp_adjoint", f),
        ("adjoint", g),
        ("filter", g),
        ("fbp", g),
    ]:
        want = getattr(op, name)(data)
        out = store(np.full(want.shape, np.nan, "f4"))
        assert getattr(op, name)(store(data), out=out) is out
        assert error(out[...], want) < 1e-6


def test_streaming_holds_a_slab_and_not_the_stack(rng, store):
    op = tilt(900, 900)
    g, out = store(rng.random((12, 900, 14))), store(np.zeros(op.shape))
    tracemalloc.start()
    op.fbp(g, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < g.nbytes / 4


@pytest.mark.parametrize(("penalty", "tol"), [("tikhonov", 1e-3), ("tv", 0.01)])
def test_reconstruction_streams(rng, store, penalty, tol):
    op = tilt(40, 40)
    g = kp.Ellipsoids([[-8, 0, 1], [6, 1, -1]], [9, 3, 3]).views(op)
    mask = rng.random(g.shape) > 0.1
    g, out = np.where(mask, g, np.nan), store(np.zeros(op.shape))
    result = kp.reconstruct(op, store(g), penalty, 0.5, mask=store(mask), out=out)
    assert result.converged
    assert error(out[...], kp.reconstruct(op, g, penalty, 0.5, mask=mask).volume) < tol


def test_a_refused_stream_leaves_out_as_it_was(store):
    op, g = tilt(), np.ones((12, 23, 14))
    out = store(np.full(op.shape, 7.0))
    g[-1, -1, -1] = np.nan
    weights = np.ones_like(g)
    weights[0, -1, 0] = -1
    start = np.zeros(op.shape)
    start[-1] = np.inf
    for call, words in [
        (lambda: op.fbp(store(g), out=out), "finite"),
        (lambda: op.fbp(store(g[1:]), out=out), "shape"),
        (lambda: op.fbp(store(weights), "box", out=out), "window"),
        (lambda: op.filter(store(weights), out=out), "out must have shape"),
        (lambda: kp.reconstruct(op, store(g), lam=1, out=out), "finite"),
        (lambda: kp.reconstruct(op, g, lam=1, mask=g == 1, x0=start, out=out), "x0"),
        (lambda: kp.reconstruct(op, store(weights), lam=1, weights=weights, out=out), "negative"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
        assert (out[...] == 7).all()
