"""The stable kernel, on every device."""

import kplane as kp
import numpy as np
import pytest
from native_truth import projected_atom, sphere_area, taylor_remainder
from scipy import integrate, stats
from truth import error, random_frames

pytestmark = pytest.mark.usefixtures("device")

# Order, d and m: every shape of profile, both layouts of atoms, and degrees from 1 to 10.
SPACES = [
    (2, 5, 1),
    (1.5, 1, 1),
    (3, 4, 1),
    (4, 2, 1),
    (3, 6, 2),
    (4, 2, 2),
    (3.4, 3, 3),
    (11, 6, 6),
]
spaces = pytest.mark.parametrize(("order", "d", "m"), SPACES)


def space_of(order, d, m):
    return kp.NativeSpace(kp.FractionalLaplacian(order), d, m)


def at_lengths(rng, lengths, m):
    return random_frames(rng, len(lengths), 1, m)[:, 0] * np.reshape(lengths, (-1, 1))


@pytest.mark.parametrize(("order", "d", "m"), [(2, 2, 1), (2.5, 1, 1), (5, 1, 1), (4, 2, 2)])
def test_it_is_the_atom_less_its_projection_in_space(rng, order, d, m):
    space = space_of(order, d, m)
    frames, offsets = random_frames(rng, 2, m, d), at_lengths(rng, [1.3, 19], m)
    x = rng.uniform(-1, 1, d)
    want = [
        space.green(np.linalg.norm(a @ x - t))
        - projected_atom(space.green, a, t, x, space.operator.null_degree)
        for a, t in zip(frames, offsets, strict=True)
    ]
    assert space.kernel(x[None], frames, offsets)[0] == pytest.approx(
        want, abs=1e-9 * 19 ** (order - m)
    )


@pytest.mark.parametrize(
    ("order", "d", "m"),
    [*SPACES, (2, 100, 1), (41.5, 60, 40), (30, 2, 1), (25, 3, 1), (18.5, 3, 2)],
)
def test_at_the_origin_it_is_the_integral_of_the_high_frequencies(rng, order, d, m):
    def integrand(w):
        return w ** (m - 1 - order) * stats.ncx2.sf(24**2, d, (32 * w) ** 2)

    total = integrate.quad(integrand, 0.2, 2, points=[0.6, 0.9])[0] + 2 ** (m - order) / (order - m)
    frames = random_frames(rng, 1, m, d)
    got = space_of(order, d, m).kernel(np.zeros((1, d)), frames, np.zeros((1, m)))
    assert got.item() / (sphere_area(m) / (2 * np.pi) ** m) == pytest.approx(total, rel=1e-9)


@pytest.mark.parametrize("order", [8, 13, 24.5])
def test_a_smooth_kernel_keeps_its_digits_at_the_origin_of_every_atom(order):
    def integrand(w):
        return w**-order * stats.ncx2.sf(24**2, 1, (32 * w) ** 2) / np.pi

    offsets = [0.01, 3, 9, 15.9, 16.1, 70]
    parts = [(0.3, 1.2), (1.2, 300)]
    want = [
        sum(
            integrate.quad(integrand, *ends, weight="cos", wvar=t, epsabs=1e-11)[0]
            for ends in parts
        )
        for t in offsets
    ]
    got = space_of(order, 1, 1).kernel(np.zeros((1, 1)), np.ones((6, 1, 1)), np.c_[offsets])
    assert error(got[0], np.array(want)) < 1e-9


@spaces
@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-10), (np.float32, 2e-3)])
def test_far_away_it_is_the_taylor_remainder_and_fades(rng, order, d, m, dtype, tol):
    space, lengths = space_of(order, d, m), np.array([301, 1e3, 1e5, 1e8])
    degree, power = space.operator.null_degree, order - m
    frames, offsets = random_frames(rng, 4, m, d), at_lengths(rng, lengths, m)
    X = at_lengths(rng, [1, 12, 40, 160], d).astype(dtype)
    constant = space.green(np.e) / np.e**power
    want = [
        [taylor_remainder(power, a @ x, t, degree) for a, t in zip(frames, offsets, strict=True)]
        for x in X.astype(float)
    ]
    # The size of the first term that is left, which falls with |t|.
    size = np.outer(np.linalg.norm(X, axis=1) ** (degree + 1), lengths ** (power - degree - 1))
    got = space.kernel(X, frames, offsets)
    assert got.dtype == dtype
    assert (
        abs(got - constant * np.array(want)) < tol * abs(constant) * size + np.finfo(dtype).tiny
    ).all()


@spaces
def test_it_agrees_with_the_projector_at_every_offset(rng, order, d, m):
    space, n = space_of(order, d, m), 70
    lengths = np.geomspace(0.01, 400, n)
    frames, offsets = random_frames(rng, n, m, d), at_lengths(rng, lengths, m)
    X = at_lengths(rng, np.geomspace(0.01, 4, 53), d)
    net = kp.Network(space.green, frames, offsets, np.eye(n))
    got = space.kernel(X, frames, offsets)
    heights = abs(space.green(lengths + 5))
    assert (abs(got - space.projector.complement(net)(X)) < 1e-11 * heights).all()
    single = space.kernel(X.astype("f4"), frames, offsets)
    assert (abs(single - got) < 1e-5 * abs(space.green(6.0))).all()


@spaces
def test_it_grows_no_faster_than_the_null_space_whatever_the_atom(rng, order, d, m):
    space = space_of(order, d, m)
    lengths = np.geomspace(0.1, 1e8, 200)
    frames, offsets = random_frames(rng, 200, m, d), at_lengths(rng, lengths, m)
    radii = np.geomspace(1, 1e6, 60)
    peaks = abs(space.kernel(at_lengths(rng, radii, d), frames, offsets)).max(1)
    bound = (1 + radii) ** space.operator.null_degree
    if m == 1 and order % 2 == 1:
        bound *= np.log(2 + radii)
    # |ρ(2)| stands for the constant, which depends on the space alone.
    assert (peaks < 3 * abs(space.green(2.0)) * bound).all()


def test_turning_a_frame_with_its_offset_changes_nothing(rng):
    space, turns = space_of(4.5, 5, 3), random_frames(rng, 20, 3, 3)
    frames, offsets = random_frames(rng, 20, 3, 5), at_lengths(rng, np.geomspace(0.1, 1e4, 20), 3)
    X = rng.standard_normal((9, 5))
    turned = space.kernel(X, turns @ frames, np.einsum("nab,nb->na", turns, offsets))
    assert turned == pytest.approx(space.kernel(X, frames, offsets), rel=1e-6, abs=1e-20)


@pytest.mark.parametrize(
    ("order", "d", "m"), [(2, 3, 1), (3, 2, 1), (4, 3, 2), (3.5, 3, 3), (6, 2, 1)]
)
def test_a_tabulated_power_gives_the_closed_form_over_its_range(rng, order, d, m):
    exact = space_of(order, d, m)
    space = kp.NativeSpace(kp.RadialOperator(lambda w: w**order, exact.operator.null_degree), d, m)
    assert 300 <= space.offset_range < exact.offset_range == np.inf
    lengths = np.geomspace(0.01, 0.999 * space.offset_range, 60)
    frames, offsets = random_frames(rng, 60, m, d), at_lengths(rng, lengths, m)
    X = rng.standard_normal((7, d)).astype("f4")
    want = exact.kernel(X.astype(float), frames, offsets)
    bound = 1e-11 * abs(exact.green(lengths + 5))
    assert (abs(space.kernel(X.astype(float), frames, offsets) - want) < bound).all()
    assert (abs(space.kernel(X, frames, offsets) - want) < bound + 1e-7 * abs(want)).all()
    with pytest.raises(ValueError, match="range of this tabulated"):
        space.kernel(X, frames, 1.01 * offsets)


def test_with_no_null_space_it_is_the_atom(rng):
    space = kp.NativeSpace(kp.BesselPotential(3), 4, 2)
    atoms = rng.standard_normal((9, 4)), random_frames(rng, 5, 2, 4), rng.standard_normal((5, 2))
    assert (space.kernel(*atoms) == kp.atoms(*atoms, space.green)).all()


@pytest.mark.parametrize(("points", "n"), [(0, 3), (3, 0), (1, 1), (700, 3), (50, 1300)])
def test_any_size_gives_the_same_entries(rng, points, n):
    space = space_of(3, 3, 2)
    X, frames = rng.standard_normal((points, 3)), random_frames(rng, n, 2, 3)
    offsets = 9 * rng.standard_normal((n, 2))
    out = np.empty((points, n))
    assert space.kernel(X, frames, offsets, out=out) is out
    if out.size:
        assert error(space.kernel(X[::-3], frames[::-7], offsets[::-7]), out[::-3, ::-7]) < 1e-14


def test_bad_input_is_named():
    space, frames, X = space_of(4, 2, 1), np.array([[[1.0, 0]]]), np.ones((1, 2))
    for arguments, words in [
        ((X * np.nan, frames, [[0]]), "finite"),
        ((X, frames, [[np.inf]]), "finite"),
        ((X, 2 * frames, [[0]]), "orthonormal"),
        ((np.ones((1, 3)), np.eye(3)[None, :1], [[0]]), "shape"),
        ((X, np.eye(2)[None], [[0, 0]]), "shape"),
        ((np.float32(1e20 * X), frames, [[0]]), "overflows float32"),
    ]:
        with pytest.raises(ValueError, match=words):
            space.kernel(*map(np.asarray, arguments))
