"""The biorthogonal system, and the projector on each form of function."""

import pickle

import kplane as kp
import numpy as np
import pytest
from native_truth import kappa, projected_atom, taylor_sum
from truth import Blob, coordinates, error, random_frames

OPERATORS = {
    "relu": kp.FractionalLaplacian(2),
    "fractional": kp.FractionalLaplacian(2.6),
    "log": kp.FractionalLaplacian(3),
    "cubic": kp.FractionalLaplacian(4),
    "matern": kp.BesselPotential(4),
    "tabulated matern": kp.BesselPotential(3.3),
    "tension": kp.RadialOperator(lambda w: w**2 + w**4, 1),
    "mixed": kp.RadialOperator(lambda w: w**2.5 + w**3, 2),
}


def random_polynomial(rng, d, degree, outputs=(), **options):
    count = len(kp.Polynomial(d, degree).coefficients)
    return kp.Polynomial(d, degree, rng.standard_normal((count, *outputs)), **options)


def random_network(rng, green, d, n=5, outputs=(), **options):
    offsets, weights = rng.standard_normal((n, green.rank)), rng.standard_normal((n, *outputs))
    return kp.Network(green, random_frames(rng, n, green.rank, d), offsets, weights, **options)


@pytest.mark.parametrize(("d", "degree"), [(1, 5), (2, 4), (3, 3), (7, 2)])
def test_duals_are_the_derivatives_of_kappa(rng, d, degree):
    project = kp.PolynomialProjector(d, degree)
    y = rng.uniform(-1, 1, d)
    for x in rng.standard_normal((6, d)) * np.geomspace(0.1, 60, 6)[:, None]:
        want = taylor_sum(lambda s, x=x: kappa(np.square(x - s * y).sum(), d), degree)
        assert project.duals(x) @ project.basis(y) == pytest.approx(want, rel=1e-9, abs=1e-20)
    assert not project.duals(np.full(d, 301)).any()


def test_the_taylor_basis():
    project = kp.PolynomialProjector(2, 3)
    assert project.exponents[[0, 2, 4, 7]].tolist() == [[0, 0], [0, 1], [1, 1], [2, 1]]
    assert project.basis([[2, 3]]).tolist() == [[1, 2, 3, 2, 6, 4.5, 8 / 6, 6, 9, 4.5]]


@pytest.mark.parametrize(
    ("d", "degree"), [(1, 0), (1, 6), (2, 4), (3, 1), pytest.param(3, 3, marks=pytest.mark.slow)]
)
def test_the_system_is_biorthogonal(d, degree):
    project = kp.PolynomialProjector(d, degree)
    pairings = project.coefficients(project.basis)
    assert abs(pairings - np.eye(len(pairings))).max() < 1e-6


def test_it_is_idempotent_and_its_complement_has_no_projection(rng):
    project, blob = kp.PolynomialProjector(2, 3), Blob(rng, [0.7, 2])
    once = project(blob)
    assert error(project(once.__call__).coefficients, once.coefficients) < 1e-7
    assert error(project(once).coefficients, once.coefficients) < 1e-15
    rest = project.complement(blob)
    assert abs(project(rest).coefficients).max() < 1e-7
    x = rng.standard_normal((9, 2))
    assert error(rest(x) + once(x), blob(x)) < 1e-12


@pytest.mark.parametrize("d", [1, 2, 3])
def test_low_frequencies_give_their_taylor_polynomial_and_high_ones_nothing(rng, d):
    low, high = random_frames(rng, 2, 1, d)[:, 0] * [
        [0.45],
        [rng.uniform(1.1, 9 if d < 3 else 1.3)],
    ]
    x = rng.standard_normal((9, d))
    got = kp.PolynomialProjector(d, 2)(lambda p: np.sin(p @ low + 1) + np.cos(p @ high))
    want = np.sin(1) * (1 - (x @ low) ** 2 / 2) + np.cos(1) * (x @ low)
    assert error(got(x), want) < 1e-7


@pytest.mark.parametrize(("d", "width", "distance"), [(1, 0.03, 30), (2, 0.01, 0.3), (2, 0.3, 40)])
def test_the_quadrature_finds_narrow_bumps(rng, d, width, distance):
    centre = distance * random_frames(rng, 1, 1, d)[0, 0]

    def bump(x):
        return np.exp(-np.square((x - centre) / width).sum(-1) / 2) / (2.5 * width) ** d

    near = coordinates((31,) * d, width / 2).reshape(-1, d) + centre
    want = bump(near) @ kappa(np.square(near).sum(-1), d) * (width / 2) ** d
    assert kp.PolynomialProjector(d, 0).coefficients(bump) == pytest.approx([want], rel=1e-5)


def test_four_dimensions_are_refused_with_their_size():
    with pytest.raises(kp.TooLargeError, match=r"needs [\d.]+e\+\d+ points"):
        kp.PolynomialProjector(4, 1)(lambda x: x[:, 0])


@pytest.mark.parametrize("d", [3, pytest.param(4, marks=pytest.mark.slow)])
def test_one_coarse_lattice_is_exact_for_polynomials(rng, d):
    line = random_polynomial(rng, d, 1)
    got = kp.PolynomialProjector(d, 1)(line.__call__, step=5)
    assert error(got.coefficients, line.coefficients) < 1e-10


@pytest.mark.parametrize(
    ("shape", "spacing", "widths"),
    [
        ((90,), 0.3, [1]),
        ((50, 61), (0.5, 0.4), [1, 1.5]),
        ((80, 40), (1, 8), [3, 16]),
        ((30, 31, 32), 1, [2, 2, 1.8]),
    ],
)
def test_samples_give_what_their_function_gives(rng, shape, spacing, widths):
    project = kp.PolynomialProjector(len(shape), 2)

    def f(x):
        return np.exp(-np.square((x - 0.6) / widths).sum(-1) / 2)

    samples = f(coordinates(shape, spacing))
    got = project.coefficients(np.stack([samples, -2 * samples]), spacing)
    assert error(got, np.outer(project.coefficients(f), [1, -2])) < 1e-7
    rest = project.complement(samples.astype(">f4"), spacing)
    assert error(rest, project.complement(f)(coordinates(shape, spacing))) < 1e-6


def test_the_adjoint_is_the_transpose(rng):
    project, x = kp.PolynomialProjector(2, 3), coordinates((40, 33), 0.7)
    f, g = rng.standard_normal((2, 40, 33))
    assert np.vdot(project(f, 0.7)(x), g) == pytest.approx(np.vdot(f, project.adjoint(g, 0.7)(x)))
    blob = Blob(rng, [1, 1.3])
    assert error(project.adjoint(blob)(x), project.adjoint(blob(x), 0.7)(x)) < 1e-8


@pytest.mark.parametrize(("own", "degree"), [(4, 2), (1, 3), (-1, 1), (2, -1), (3, 0)])
def test_a_polynomial_is_cut_at_the_degree(rng, own, degree):
    p = random_polynomial(rng, 3, own, (2,), centre=[1, -2, 0.5], scale=[2, 1, 3])
    project, x = kp.PolynomialProjector(3, degree), rng.standard_normal(3)
    steps = np.linspace(-1, 1, 9)
    want = np.polynomial.polynomial.polyfit(steps, p(steps[:, None] * x), 4)[: degree + 1].sum(0)
    assert project(p)(x) == pytest.approx(want, abs=1e-10)
    assert project.complement(p)(x) == pytest.approx(p(x) - want, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "d", "m"),
    [(name, 1, 1) for name in OPERATORS]
    + [("log", 2, 1), ("cubic", 2, 2), ("matern", 2, 2), ("mixed", 2, 2), ("tension", 2, 2)],
)
def test_an_atom_projects_as_a_quadrature_in_space_says(rng, name, d, m):
    green, degree = OPERATORS[name].green(m), int(rng.integers(4))
    frame, x = random_frames(rng, 1, m, d), rng.uniform(-1, 1, d)
    offset = rng.standard_normal((1, m)) * 4
    got = kp.PolynomialProjector(d, degree)(kp.Network(green, frame, offset, [1]))
    want = projected_atom(green, frame[0], offset[0], x, degree)
    assert got(x) == pytest.approx(want, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("name", ["log", "cubic", "matern", "tension"])
@pytest.mark.parametrize(("m", "scale"), [(1, (0.5, 3)), (2, 0.7), (1, 2000)])
def test_shift_scale_and_skip_connection_are_folded_in(rng, name, m, scale):
    options = {"shift": [1, -2], "scale": scale, "polynomial": random_polynomial(rng, 2, 3, (2,))}
    net = random_network(rng, OPERATORS[name].green(m, normalized=True), 2, 3, (2,), **options)
    project, x = kp.PolynomialProjector(2, 2), rng.standard_normal((9, 2))
    got = project(net)
    assert error(got.coefficients, project(net.__call__, tol=1e-5).coefficients) < 1e-4
    assert error(project.complement(net)(x), net(x) - got(x)) < 1e-9


@pytest.mark.parametrize("name", ["fractional", "cubic", "matern", "mixed"])
def test_many_atoms_give_the_sum_of_few_on_any_threads(rng, name, threads):
    green, project = OPERATORS[name].green(2), kp.PolynomialProjector(4, 2)
    frames, weights = random_frames(rng, 2400, 2, 4), rng.standard_normal(2400)
    offsets = rng.standard_normal((2400, 2)) * np.geomspace(0.01, 300, 2400)[:, None]
    whole, *halves = (
        kp.Network(green, frames[part], offsets[part], weights[part])
        for part in (slice(None), slice(0, None, 2), slice(1, None, 2))
    )
    got = project.coefficients(whole)
    assert error(got, sum(map(project.coefficients, halves))) < 1e-10
    threads(1)
    assert (project.coefficients(whole) == got).all()


@pytest.mark.parametrize("d", [20, 100, 1000])
def test_kappa_passes_low_frequencies_in_any_dimension(rng, d):
    # Σ cos(ω t) g(t) ρ(a·x - t) is a wave along a, for the density of that wave.
    t = np.arange(-2000, 2000, 0.5)
    frames = np.tile(random_frames(rng, 1, 1, d), (len(t), 1, 1))
    weights = np.stack([np.cos(0.48 * t), np.cos(1.02 * t)], 1) * np.exp(-((t / 300) ** 2))[:, None]
    net = kp.Network(kp.BesselPotential(2).green(1), frames, t[:, None], weights / 2)
    low, high = kp.PolynomialProjector(d, 0).coefficients(net)[0]
    assert low == pytest.approx(1 / (1 + 0.48**2), rel=1e-5)
    assert abs(high) < 1e-9


def test_degree_minus_one_keeps_nothing(rng):
    project = pickle.loads(pickle.dumps(kp.PolynomialProjector(2, -1)))
    net, x = random_network(rng, OPERATORS["relu"].green(1), 2), rng.standard_normal((4, 2))
    for f in (net, net.__call__, np.ones((3, 3))):
        assert project(f)(x).tolist() == [0] * 4
    assert (project.complement(net)(x) == net(x)).all()
    assert project.adjoint(np.ones((3, 3)))(x).tolist() == [0] * 4


def fails(x):
    if len(x) > 10:
        raise KeyError("the function's own")
    return x[:, 0]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda p: kp.PolynomialProjector(0, 1), ValueError, "dimension"),
        (lambda p: kp.PolynomialProjector(2, -2), ValueError, "degree"),
        (lambda p: kp.PolynomialProjector(10**4, 9), kp.TooLargeError, "monomials"),
        (lambda p: kp.PolynomialProjector(2, 7)(fails), ValueError, "degree 6"),
        (lambda p: kp.PolynomialProjector(101, 0).duals(np.ones(101)), ValueError, "d = 100"),
        (lambda p: p(fails), KeyError, "own"),
        (lambda p: p(lambda x: 1.0), ValueError, "shape"),
        (lambda p: p(lambda x: x.T), ValueError, "shape"),
        (lambda p: p(lambda x: x[:, 0] * 1j), ValueError, "real"),
        (lambda p: p(lambda x: np.where(x[:, 0] > 200, np.nan, 1)), ValueError, "finite.* at x"),
        (lambda p: p(lambda x: x[:, 0], step=1e-3), kp.TooLargeError, r"2.8\d*e\+11 points"),
        (lambda p: p(fails, step=0), ValueError, "step"),
        (lambda p: p(fails, step=7), ValueError, "step"),
        (lambda p: p(fails, tol=0), ValueError, "tol"),
        (lambda p: p(np.ones(5)), ValueError, "shape"),
        (lambda p: p(np.ones((0, 5))), ValueError, "shape"),
        (lambda p: p([[1, np.nan]]), ValueError, "finite"),
        (lambda p: p(np.ones((3, 3)), -1), ValueError, "spacing"),
        (lambda p: p("f"), ValueError, "callable"),
        (lambda p: p(kp.Polynomial(3, 1)), ValueError, "shape"),
        (lambda p: p.duals([[np.inf, 0]]), ValueError, "finite"),
        (lambda p: p.adjoint(kp.Polynomial(2, 1)), ValueError, "fade"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call(kp.PolynomialProjector(2, 1))


def test_atoms_that_a_scale_makes_elliptic_are_refused(rng):
    net = random_network(rng, OPERATORS["log"].green(2), 3, scale=[1, 2, 3])
    with pytest.raises(ValueError, match="same for every feature"):
        kp.PolynomialProjector(3, 1)(net)
